"""Readers and the writer beside aeon's and others', on files made of the series."""

import tempfile
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from aeon.datasets import (
    load_from_ts_file,
    save_to_ts_file,
)
from tslearn.utils import save_time_series_txt

from benchmarks.cases.estimators import channels_first
from benchmarks.cases.records import as_records
from benchmarks.timing import Case, same_values
from skts import datasets


def assert_same_series(ours: Any, theirs: Any) -> None:
    """Allow for aeon's channels before time, and its lower-case labels."""
    for padded, series in zip(ours[0], theirs[0], strict=True):
        same_values(series.T, padded[: series.shape[1]])
        assert np.isnan(padded[series.shape[1] :]).all()
    labels = [np.char.lower(y.astype(str)) for y in (ours[1], theirs[1])]
    np.testing.assert_array_equal(*labels)


@cache
def get_scratch_directory() -> tempfile.TemporaryDirectory:
    """Return a directory that lasts until the process ends."""
    return tempfile.TemporaryDirectory()


def make_directory() -> Path:
    return Path(tempfile.mkdtemp(dir=get_scratch_directory().name))


def reading_case(name: str, X, y) -> Case:
    directory = make_directory()
    paths = [directory / f"{directory.name}_{split}.ts" for split in ("TRAIN", "TEST")]
    for path in paths:
        datasets.write_ts(path, [x.round(6) for x in X], y)
    if name == "read_series":
        peers = {"aeon": partial(load_from_ts_file, str(paths[0]))}
        return Case(partial(datasets.read_series, paths[0]), peers, assert_same_series)
    return Case(
        partial(datasets.load_ucr, directory.name, data_home=directory.parent),
        {"aeon": lambda: [load_from_ts_file(str(path)) for path in paths]},
        lambda ours, theirs: assert_same_series(ours[2:], theirs[1]),
    )


def writing_case(name: str, X, y) -> Case:
    directory, swapped = make_directory(), channels_first(X)

    def assert_same_files(*_: None) -> None:
        assert_same_series(datasets.read_series(directory / "ours.ts"), (swapped, y))
        assert_same_series(datasets.read_series(directory / "data.ts"), (swapped, y))

    peers = {
        "aeon": partial(
            save_to_ts_file, swapped, y, label_type="classification", path=directory
        ),
        "tslearn": partial(save_time_series_txt, directory / "tslearn.txt", X),
    }
    return Case(
        partial(datasets.write_ts, directory / "ours.ts", X, y),
        peers,
        assert_same_files,
    )


def assert_same_stays(ours: Any, theirs: list[pd.DataFrame]) -> None:
    assert [record.id for record in ours[0]] == sorted(
        record["Value"][0] for record in theirs
    )


def stays_case(name: str, X, y) -> Case:
    directory = make_directory()
    for stay in as_records(X):
        rows = ["Time,Parameter,Value", f"00:00,RecordID,{stay.id}", "00:00,Age,60"]
        triplets = zip(stay.times, stay.variables, abs(stay.values), strict=True)
        rows += [
            f"{t // 1:02.0f}:{t % 1 * 59:02.0f},{v},{x:.2f}" for t, v, x in triplets
        ]
        (directory / f"{stay.id}.txt").write_text("\n".join(rows))
    peers = {"pandas.read_csv": lambda: list(map(pd.read_csv, directory.iterdir()))}
    return Case(
        partial(datasets.load_physionet2012, directory), peers, assert_same_stays
    )


def timestamps_case(name: str, X, y) -> Case:
    def format_pairs(channel: np.ndarray) -> str:
        values = abs(channel)  # aeon drops the signs
        return ",".join(f"({step},{value:.6f})" for step, value in enumerate(values))

    def assert_same_sums(ours, theirs) -> None:
        same_values(
            [record.values.sum() for record in ours[0]], [x.sum() for x in theirs[0]]
        )

    is_univariate, is_even = X[0].shape[1] == 1, len(set(map(len, X))) == 1
    lines = ["@problemName walks", "@timeStamps true", f"@univariate {is_univariate}"]
    lines += [f"@equalLength {is_even}", "@classLabel true 0 1", "@data"]
    lines += [
        ":".join([*map(format_pairs, x.T), str(c)]) for x, c in zip(X, y, strict=True)
    ]
    path = make_directory() / "walks.ts"
    path.write_text("\n".join(lines))
    peers = {"aeon": partial(load_from_ts_file, str(path))}
    return Case(partial(datasets.read_irregular, path), peers, assert_same_sums)
