"""What the speed benchmarks and the studies share."""

import argparse
import os
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Memory

FIGURES = Path(__file__).parents[1] / "doc" / "figures"
# Makes a study resumable. Delete the directory after changing skts.
CACHE = FIGURES.parents[1] / ".study_cache"
cached = Memory(CACHE, verbose=0).cache


def process_megabytes() -> int:
    """Return the peak memory of this whole process, on Linux."""
    import resource

    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6)


def data_home() -> Path:
    if "SKTS_DATA" not in os.environ:
        raise SystemExit(
            "Set SKTS_DATA to the data directory: see benchmarks/README.md."
        )
    return Path(os.environ["SKTS_DATA"])


def study_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--save", action="store_true", help="update the manual's tables"
    )
    return parser


def random_walks(*shape: int, seed: int = 0) -> np.ndarray:
    """Return z-normalised random walks, with time on the second axis."""
    walks = np.random.default_rng(seed).normal(size=shape).cumsum(axis=1)
    return (walks - walks.mean(1, keepdims=True)) / walks.std(1, keepdims=True)


def report(name: str, table: pd.DataFrame, save: bool) -> None:
    """Print a table and, if `save`, make it the manual's ``figures/NAME.csv``."""
    print(f"\n{name}\n{table.fillna('').to_string(index=False)}\n")
    if save:
        table.to_csv(FIGURES / f"{name}.csv", index=False)


def rounded(value: float, digits: int = 3) -> str:
    return np.format_float_positional(value, digits, fractional=False, trim="-")
