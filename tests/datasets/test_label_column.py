"""Which column of a table holds the labels, and which is a row index."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from skts.datasets import read_series

LABEL_ERROR = r"line 1: .*label=0.*label=-1.*label=False.*make_windows"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.csv"


def assert_reads(path, X, y, **options):
    X_read, y_read = read_series(path, **options)
    assert_array_equal(X_read[..., 0], X)
    assert_array_equal(y_read, y)


@pytest.mark.parametrize("mean", [0.3, 2, 20, 5000])
@pytest.mark.parametrize("is_cumulative", [False, True])
def test_counts_without_header_need_label(path, rng, mean, is_cumulative):
    X, y = rng.poisson(mean, (40, 12)), np.arange(40) % 3
    X = X.cumsum(axis=1) if is_cumulative else X
    for table, label in (X, False), (np.c_[y, X], 0), (np.c_[X, y], -1):
        np.savetxt(path, table, "%d")
        with pytest.raises(ValueError, match=LABEL_ERROR):
            read_series(path)
        assert_reads(path, X, None if label is False else y, label=label)


def test_archive_file_has_label_first(tmp_path, rng):
    X, y = rng.poisson(5, (18, 30)), np.arange(1, 19)
    np.savetxt(tmp_path / "Fungi_TRAIN.tsv", np.c_[y, X], "%d", delimiter="\t")
    assert_reads(tmp_path / "Fungi_TRAIN.tsv", X, y)


@pytest.mark.parametrize(
    "names",
    [
        ["t0", "t1", "t2"],
        ["T0", "T1", "T2"],
        ["lag_3", "lag_2", "lag_1"],
        ["08:00", "08:15", "08:30"],
        [f"V{step}" for step in range(65)],
    ],
    ids=lambda names: names[0],
)
@pytest.mark.parametrize("classes", [[0, 1], ["up", "down"]])
@pytest.mark.parametrize("label_name", ["gait", "Class"])
def test_label_beside_step_names_is_found(path, rng, names, classes, label_name):
    X, y = rng.normal(size=(12, len(names))), np.tile(classes, 6)
    for position in 0, len(names):
        table = pd.DataFrame(X, columns=names)
        table.insert(position, label_name, y)
        for index in False, True:
            table.to_csv(path, index=index)
            assert_reads(path, X, y)


@pytest.mark.parametrize(
    "header",
    [
        "baseline,week1,week2",
        "ax,ay,az",
        "sensor_1,sensor_2,sensor_3",
        "Jan,Feb,Mar",
        "t0,t1,age",
        "t1,t10,t2",
        "t2,t1,t0",
        "time,year,y",
    ],
)
def test_explicit_options_are_obeyed_whatever_the_names(path, rng, header):
    X, y = rng.normal(size=(60, 3)).cumsum(axis=0), np.arange(60) // 30
    table = pd.DataFrame(X, columns=header.split(",")).assign(label=y)
    table.to_csv(path, index=False)
    with pytest.raises(ValueError, match=LABEL_ERROR):
        read_series(path)
    assert_reads(path, X, y, label="label", header=True, index=False, sep=",")
    if not header.startswith("time"):
        assert_reads(path, X, y, label="label")


@pytest.mark.parametrize("label", [1, -1, False])
@pytest.mark.parametrize(
    "index", [range(9), [40, 3, 17, 8, 25, 31, 2, 11, 29], list("abcdefghi")]
)
def test_saved_row_index_is_neither_label_nor_step(path, rng, label, index):
    X, y = rng.normal(size=(9, 5)), np.arange(9) % 2
    frame = pd.DataFrame(X, index=index)
    if label:
        frame.insert(0 if label == 1 else 5, "label", y)
    frame.to_csv(path, header=False)
    if "a" not in index:
        with pytest.raises(ValueError, match=LABEL_ERROR):
            read_series(path)
    options = {"label": label}
    if index != range(9):
        with pytest.raises(ValueError, match="index=True"):
            read_series(path, **options)
        options["index"] = True
    assert_reads(path, X, y if label else None, **options)


def test_first_step_is_not_taken_for_label(path, rng):
    for first_step in np.zeros(30), rng.normal(size=30):
        np.savetxt(path, np.c_[first_step, rng.normal(size=(30, 20))])
        with pytest.raises(ValueError, match=LABEL_ERROR):
            read_series(path)


def test_id_before_label_is_refused(path, rng):
    rows = np.arange(20)
    np.savetxt(path, np.c_[rows // 5, rows % 2, rng.normal(size=(20, 5))])
    with pytest.raises(ValueError, match=LABEL_ERROR):
        read_series(path)
    with pytest.raises(ValueError, match="index=True"):
        read_series(path, label=1)


def test_label_and_sep_are_obeyed(path):
    path.write_text("t0:t1:gait:t2\n1:2:7:3\n4:5:8:6\n")
    for label in "gait", 2, -2, np.int64(2):
        assert_reads(path, [[1, 2, 3], [4, 5, 6]], [7, 8], label=label, sep=":")
    for label in "class", 4, -5, True:
        with pytest.raises(ValueError, match=r"not among the columns \(t0, t1, gait"):
            read_series(path, label=label, sep=":")
    path.write_text("a;b,1,2\nc;d,3,5\n")
    assert_reads(path, [[1, 2], [3, 5]], ["a;b", "c;d"], sep=",")
    path.write_text("@classLabel false\n@data\n1,2")
    with pytest.raises(ValueError, match="neither label nor sep"):
        read_series(path, label=0)


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize(
    "times",
    [range(1, 51), np.arange(50) / 10, pd.date_range("2024", periods=50, freq="min")],
    ids=["steps", "seconds", "dates"],
)
def test_log_with_times_is_refused(path, rng, times, header):
    log = pd.DataFrame(rng.normal(size=(50, 3)), pd.Index(times, name="time"))
    log.assign(label=np.arange(50) // 25).to_csv(path, header=header)
    with pytest.raises(ValueError, match=LABEL_ERROR):
        read_series(path)
    if header:
        with pytest.raises(ValueError, match="make_windows"):
            read_series(path, label="label")


def test_log_with_label_before_times_is_refused(path, rng):
    log = pd.DataFrame(rng.normal(size=(200, 7)), np.repeat(["walk", "run"], 100))
    log[0] = 10**9 + 50 * np.arange(200)
    log.to_csv(path, header=False)
    with pytest.raises(ValueError, match=LABEL_ERROR):
        read_series(path)


def test_arff_log_is_refused(path):
    for first in "when date", "ax numeric":
        top = f"@attribute {first}\n@attribute ay numeric\n@attribute class {{a}}\n"
        path.write_text(top + "@data\n1,2,a")
        with pytest.raises(ValueError, match="make_windows"):
            read_series(path)


def test_real_recordings_are_refused(data_home):
    paths = list(data_home.glob("recordings/*/*"))
    assert paths
    for path in paths:
        with pytest.raises(ValueError, match="make_windows"):
            read_series(path)
