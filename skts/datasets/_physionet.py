"""The files of the PhysioNet/Computing in Cardiology Challenge 2012."""

import io
import re
import tarfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from skts._core import IntArray
from skts.datasets._cells import find_separator, split_cells
from skts.datasets._labels import parse_integer
from skts.datasets._text import Lines, PathLike
from skts.irregular import IrregularSeries, from_long

_STATICS = ["Age", "Gender", "Height", "ICUType"]
_UNITS = {1: "CCU", 2: "CSRU", 3: "MICU", 4: "SICU"}
_STAY_FILE = re.compile(r"\d+\.(txt|csv)", re.I)
_HEADER = re.compile(r"\s*time,parameter,value\n", re.I)
_NUMBER = r"-?+(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?\d++|)"
_ROWS = re.compile(rf"(?:\d++:\d\d,\w*+,{_NUMBER}\n|\n|,,\n)*+", re.ASCII)
_RECORD_ID = re.compile(r",RecordID,(.*)")


def load_physionet2012(
    records: PathLike, outcomes: PathLike | None = None
) -> tuple[list[IrregularSeries], IntArray | None]:
    """Load the intensive care stays of the PhysioNet 2012 challenge as records.

    The task is to predict death in hospital from the first 48 hours of a stay. First
    download the files from https://physionet.org/content/challenge-2012/.

    Every stay is kept, even one with no measurement. A row is left out if it repeats
    another, names no variable, or has a negative value, which means unknown.

    Parameters
    ----------
    records : str or Path
        A directory of stays, such as ``set-a``, or its ``.tar.gz``.
    outcomes : str or Path, default=None
        Its outcomes, such as ``Outcomes-a.txt``. None leaves the stays unlabelled.

    Returns
    -------
    X : list of IrregularSeries, of length n_records
        The stays, sorted by `id`, with times in hours since admission. Their static
        features are Age, Gender, Height and the category ICUType. Weight is a variable.
    y : ndarray of shape (n_records,) or None
        1 for a death in hospital, and 0 otherwise. None if `outcomes` is None.

    See Also
    --------
    make_icu_stays : Generates similar records, with no download.
    skts.irregular.from_long : Builds records from your own table.

    References
    ----------
    Silva et al., "Predicting in-hospital mortality of ICU patients: the
    PhysioNet/Computing in Cardiology Challenge 2012", Computing in Cardiology 39, 2012.

    Examples
    --------
    >>> from skts.datasets import load_physionet2012
    >>> X, y = load_physionet2012("set-a.tar.gz", "Outcomes-a.txt")  # doctest: +SKIP
    """
    stays: dict[int, str] = {}
    for source, content in _iter_stay_files(Path(records).expanduser()):
        id, rows = _check_stay(source, content)
        if stays.setdefault(id, rows) is not rows:
            raise ValueError(f"{source}: another file has the RecordID {id} too.")
    if not stays:
        raise ValueError(
            f"{records} holds no stay. Pass a directory or .tar.gz with one file for "
            "each stay, such as 132539.txt."
        )
    ids = sorted(stays)
    y = None if outcomes is None else _read_outcomes(outcomes, ids)
    frame = _read_rows([stays[id] for id in ids], ids)
    is_static = frame["variable"].isin(_STATICS)
    statics = frame[is_static].groupby(["id", "variable"], observed=True)["value"]
    table = statics.first().unstack().reindex(index=ids, columns=_STATICS)
    table["ICUType"] = table["ICUType"].map(_UNITS)
    return from_long(frame[~is_static], statics=table, ids=ids, duplicates="keep"), y


def _iter_stay_files(path: Path) -> Iterator[tuple[str, bytes]]:
    if path.is_dir():
        for file in sorted(path.rglob("*")):
            if _STAY_FILE.fullmatch(file.name):
                yield str(file), file.read_bytes()
        return
    try:
        with tarfile.open(path) as archive:
            for member in archive:
                is_stay = _STAY_FILE.fullmatch(PurePosixPath(member.name).name)
                if is_stay and (content := archive.extractfile(member)):
                    yield f"{path}/{member.name}", content.read()
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise ValueError(
            f"{path} is neither a directory nor a whole .tar.gz. Download it again, or "
            "unpack it and pass the directory."
        ) from error


def _check_stay(source: str, content: bytes) -> tuple[int, str]:
    """Return a stay's id and its rows, which are then known to parse."""
    with io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", "replace") as file:
        text = file.read() + "\n"
    header = _HEADER.match(text)
    rows = _ROWS.match(text, header.end()) if header else None
    end = rows.end() if rows else 0
    if header is None or end < len(text):
        line = text.count("\n", 0, end) + 1
        expected = "a row such as 07:30,HR,73" if header else "Time,Parameter,Value"
        found = text[end:].partition("\n")[0][:40]
        raise ValueError(f"{source}, line {line}: expected {expected}, not {found!r}.")
    row = _RECORD_ID.search(text)
    if row is None or (id := parse_integer(row[1])) is None:
        raise ValueError(f"{source} has no row that gives its RecordID.")
    return id, text[header.end() :]


def _read_rows(stays: list[str], ids: list[int]) -> pd.DataFrame:
    """Parse all stays at once, which is many times faster than one by one."""
    frame = pd.read_csv(
        io.BytesIO("".join(stays).encode()),
        names=["time", "variable", "value"],
        dtype={"time": "category", "variable": "category", "value": float},
        keep_default_na=False,
        na_values="",
        skip_blank_lines=False,
    )
    frame["id"] = np.repeat(ids, [rows.count("\n") for rows in stays])
    is_named = frame["variable"].notna() & (frame["variable"] != "RecordID")
    frame = frame[is_named & (frame["value"] >= 0)]
    clock = frame["time"].cat
    hours = np.array([int(t[:-3]) + int(t[-2:]) / 60 for t in clock.categories])
    return frame.assign(time=hours[clock.codes])


def _read_outcomes(path: PathLike, ids: list[int]) -> IntArray:
    lines = Lines.read(path, "utf-8")
    lines, (names, *rows) = split_cells(lines, find_separator(lines))
    names = list(map(str.lower, names))
    if not {"recordid", "in-hospital_death"} <= set(names):
        raise lines.make_error(
            0, "expected the columns RecordID and In-hospital_death."
        )
    lines[1:].check_counts(list(map(len, rows)), len(names), "cells")
    deaths: dict[int, int] = {}
    for row, cells in enumerate(rows, 1):
        id = parse_integer(cells[names.index("recordid")])
        death = parse_integer(cells[names.index("in-hospital_death")])
        if id is None or death is None or death not in (0, 1):
            raise lines.make_error(row, "expected a RecordID and an outcome of 0 or 1.")
        if deaths.setdefault(id, death) != death:
            raise lines.make_error(
                row, f"an earlier line gives {id} the other outcome."
            )
    if unknown := [id for id in ids if id not in deaths]:
        raise ValueError(
            f"{path} has no outcome for {len(unknown)} stay(s), such as {unknown[0]}. "
            "Is it the file of another set?"
        )
    return np.array([deaths[id] for id in ids])
