from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

from skts.datasets import _write, make_icu_stays, read_series, write_ts
from tests.discovery import pad


@pytest.fixture
def path(tmp_path):
    return tmp_path / "Walks_TRAIN.ts"


def test_plain_data_gives_a_plain_file(path):
    write_ts(path, [[[1.5, 2], [np.nan, 4]], [[5, 6]]], ["Up", "Down"])
    assert path.read_text().splitlines() == [
        "@problemName Walks",
        "@timeStamps false",
        "@missing true",
        "@univariate false",
        "@dimensions 2",
        "@equalLength false",
        "@classLabel true Down Up",
        "@data",
        "1.5,?:2.0,4.0:Up",
        "5.0:6.0:Down",
    ]


@pytest.mark.parametrize("seed", range(30))
def test_random_series_round_trip(path, seed):
    rng = np.random.default_rng(seed)
    dtype, n_channels = [np.float64, np.float32][seed % 2], rng.integers(1, 4)
    series = [
        (rng.normal(size=(length, n_channels)) * 10.0 ** rng.integers(-30, 30))
        for length in rng.integers(1, 9, rng.integers(1, 6))
    ]
    for values in series:
        values[rng.random(values.shape) < 0.3] = np.nan
    padded = pad(series).astype(dtype)
    write_ts(path, padded if seed % 3 else [values.astype(dtype) for values in series])
    X, y = read_series(path)
    assert_array_equal(X, padded, strict=True)
    assert y is None


@pytest.mark.parametrize(
    "y",
    [
        [3, -1, 2**63 - 1],
        np.array([3, 1, 2], dtype=np.uint8),
        [True, False, True],
        ["1", "2", "1"],
        ["1", "01", "1.0"],
        ["Run", "RUN", "été"],
        ["a b", " a", "a:b,c", "", "%", "%20", "?", "nan", "a\nb\r", "\u2028", "@data"],
        ["#", "(1,2)", "'", '"', "=1+1", "-", "+x", "\ufeff", "a\ufeff", "true"],
        [0.1, 2.0, np.nan, -1e300],
        [1.0, 2.0],
        np.array([0.1, 3], dtype=np.float32),
    ],
    ids=str,
)
def test_labels_round_trip(path, y):
    write_ts(path, np.ones((len(y), 2)), y)
    assert_array_equal(read_series(path)[1], np.array(y), strict=True)


def test_random_labels_round_trip(path, rng):
    alphabet = list("01.eE-+ %:,?#@aAé\t\n")
    for _ in range(100):
        y = ["".join(rng.choice(alphabet, rng.integers(4))) for _ in range(3)]
        write_ts(path, np.ones((3, 2)), y)
        assert read_series(path)[1].tolist() == y


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_pandas_input(path, dtype):
    frame = pd.DataFrame({"a": [1, 2], "b": pd.array([3, None], dtype="Int64")})
    write_ts(path, frame, pd.Series(["1", "x"], dtype=dtype, index=[7, 3]))
    X, y = read_series(path)
    assert_array_equal(X[..., 0], [[1, 3], [2, np.nan]])
    assert y.tolist() == ["1", "x"]


def test_any_bit_pattern_round_trips(path, rng):
    values = rng.bit_generator.random_raw(5000).view(np.float64)
    values = np.append(values[~np.isnan(values)], [np.inf, -np.inf, 5e-324, -0.0])
    write_ts(path, values[None])
    assert read_series(path)[0].tobytes() == values.tobytes()


@pytest.mark.parametrize("dtype", ["S", object])
def test_byte_labels_are_written_as_strings(path, dtype):
    write_ts(path, np.ones((2, 2)), np.array([b"1", "été".encode()], dtype=dtype))
    assert read_series(path)[1].tolist() == ["1", "été"]


def test_labeled_input_is_written_by_dimension_names(path, rng):
    X = rng.normal(size=(2, 5, 3))
    X[0, 1, 2] = np.nan
    frames = [pd.DataFrame(values, columns=list("abc")) for values in X]
    array = xr.DataArray(X.T, dims=["channel", "time", "series"])
    for labeled in array, [frames[0], frames[1][list("cab")]]:
        write_ts(path, labeled)
        assert_array_equal(read_series(path)[0], X)


def test_masked_values_are_missing(path):
    write_ts(path, np.ma.masked_equal([[1, -999, 3]], -999))
    assert_array_equal(read_series(path)[0].ravel(), [1, np.nan, 3])


@pytest.mark.parametrize(
    ("X", "y", "cause"),
    [
        ([], None, "must be"),
        ([1.0, 2.0], None, "single series"),
        ([[1.0], []], None, r"X\[1\] .* at least one step"),
        (np.array([[1j]]), None, "Complex"),
        ([np.ones((3, 1)), np.ones((3, 2))], None, "same channels"),
        ([[1], [2]], [1], "inconsistent"),
        ([[1], [2]], [1, "1"], "all strings"),
        ([[1], [2]], ["a", None], "all strings"),
        ([[1], [2]], [-1, 2**63], "beyond 64 bits"),
    ],
)
def test_bad_input_leaves_an_existing_file(path, X, y, cause):
    path.write_text("precious")
    with pytest.raises(ValueError, match=cause):
        write_ts(path, X, y)
    assert path.read_text() == "precious"


@pytest.mark.parametrize("failure", [OSError, KeyboardInterrupt])
def test_failed_write_keeps_existing_file(path, monkeypatch, failure):
    monkeypatch.setattr(_write, "_format_line", Mock(side_effect=["1", failure]))
    path.write_text("precious")
    with pytest.raises(failure):
        write_ts(path, [[1], [2]])
    assert path.read_text() == "precious"
    assert list(path.parent.iterdir()) == [path]


def test_replacing_keeps_links_and_permissions(path):
    path.touch(mode=0o600)
    link = path.with_name("link.ts")
    link.symlink_to(path)
    write_ts(link, [[1]])
    assert read_series(path)[0].shape == (1, 1, 1)
    assert path.stat().st_mode & 0o777 == 0o600


def test_irregular_records_are_refused(path):
    with pytest.raises(TypeError, match="ToGrid"):
        write_ts(path, *make_icu_stays(1))


def test_bad_paths(path):
    with pytest.raises(FileNotFoundError, match="no directory"):
        write_ts(path / "inner.ts", [[1]])
    with pytest.raises(ValueError, match="is a directory"):
        write_ts(path.parent, [[1]])
    with pytest.raises(TypeError, match="path comes first"):
        write_ts(np.ones((2, 2)), [0, 1], path)
