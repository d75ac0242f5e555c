"""The table of speeds. A row is known by its name, kind, input and processor."""

from pathlib import Path

import pandas as pd
from llvmlite import binding

from benchmarks.harness import rounded

KEY = ["Name", "Kind", "Input", "Processor"]
COLUMNS = ["Name", "Kind", "Input", "skts, ms", "skts, MB", "Fastest peer", "Peer, ms"]
COLUMNS += ["Peer, MB", "Ratio", "Target", "Floor, ms", "Empty cache, ms"]
COLUMNS += ["Processor", "Version"]
SHOWN = [
    name for name in COLUMNS if name not in ("Kind", "Floor, ms", "Empty cache, ms")
]


def processor() -> str:
    """Return the widest vectors of this processor, and LLVM's name for it."""
    has_feature = binding.get_host_cpu_features().get
    vectors = (
        "AVX-512"
        if has_feature("avx512f")
        else "AVX2"
        if has_feature("avx2")
        else "128-bit"
    )
    return f"{vectors} ({binding.get_host_cpu_name()})"


def as_table(rows: list[dict]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=COLUMNS).astype(object)
    table = table.where(table.notna(), "")
    return table.map(lambda cell: cell if isinstance(cell, str) else rounded(cell))


def read(path: Path) -> pd.DataFrame:
    if not path.exists():
        return as_table([])
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def updated(table: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([table, new]).drop_duplicates(KEY, keep="last")


def save(new: pd.DataFrame, directory: Path, order: list[tuple[str, str, str]]) -> None:
    """Put new rows into the manual's table, and write the two parts that it shows.

    `order` has the name, kind and input of every benchmark. Rows of others are dropped.
    """
    table = updated(read(directory / "speed.csv"), new)
    table = pd.DataFrame(order, columns=KEY[:3]).merge(table)
    table.to_csv(directory / "speed.csv", index=False)
    headlines, usual_rows = (
        table[table["Kind"] == kind] for kind in ("headline", "usual")
    )
    headlines[SHOWN].to_csv(directory / "speed_headline.csv", index=False)
    latest = usual_rows.drop_duplicates("Name", keep="last")
    latest[SHOWN].to_csv(directory / "speed_usual.csv", index=False)
