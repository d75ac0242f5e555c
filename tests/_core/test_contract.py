import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal, assert_equal
from scipy import sparse

from skts._core import read_batch
from skts._core.inputs.contract import check_training
from tests.discovery import pad

TABLE = np.arange(6.0).reshape(2, 3)
RAGGED = [np.arange(3.0), np.arange(2.0)]
FORMS = {
    "2-D": TABLE,
    "3-D": TABLE.reshape(1, 3, 2),
    "padded 2-D": np.array([[1, 2, np.nan], [1, np.nan, np.nan]]),
    "padded 3-D": pad([np.ones((3, 2)), np.ones((1, 2))]),
    "float32": TABLE.astype("float32"),
    "nested lists": TABLE.tolist(),
    "3-D nested lists": TABLE.reshape(1, 3, 2).tolist(),
    "ragged lists": [[1.0, 2.0], [3.0]],
    "arrays": RAGGED,
    "arrays of one length": list(TABLE),
    "2-D arrays": [x[:, None] for x in RAGGED],
    "object array": np.array(RAGGED, dtype=object),
    "Series of arrays": pd.Series(RAGGED, name="trace"),
    "DataFrame": pd.DataFrame(TABLE, columns=["a", "b", "c"]),
}


@pytest.mark.parametrize("X", FORMS.values(), ids=FORMS)
def test_every_format_round_trips(X):
    batch, layout = read_batch(X)
    restored = layout.restore(batch)
    assert type(restored) is type(X)
    assert getattr(restored, "dtype", None) == getattr(X, "dtype", None)
    assert [type(series) for series in restored] == [type(series) for series in X]
    assert_equal(list(restored), list(X))


@pytest.mark.parametrize("seed", range(20))
def test_all_forms_of_the_same_series_agree(seed):
    rng = np.random.default_rng(seed)
    n_channels = rng.integers(1, 4)
    series = [
        rng.normal(size=(n, n_channels)) for n in rng.integers(1, 9, rng.integers(1, 6))
    ]
    forms = [series, pad(series), list(pad(series)), [x.tolist() for x in series]]
    for X in [*forms, np.asfortranarray(pad(series)), pad(series).astype(">f8")]:
        batch = read_batch(X)[0]
        assert_equal(list(batch), series)
        assert batch.values.flags.c_contiguous
        assert batch.values.dtype == np.float64


def test_memory_maps_and_nullable_frames(tmp_path):
    np.save(tmp_path / "X.npy", TABLE)
    assert_array_equal(
        read_batch(np.load(tmp_path / "X.npy", "r"))[0].to_dense()[..., 0], TABLE
    )
    frame = pd.DataFrame([[1, 2], [3, None]], dtype="Int64")
    assert read_batch(frame)[0].lengths.tolist() == [2, 1]


def test_masked_values_are_missing():
    X = np.ma.masked_equal([[1, 2, -9], [1, -9, 3]], -9)
    assert read_batch(X[:1])[0].lengths.tolist() == [2]
    with pytest.raises(ValueError, match="series 1, at step 1"):
        read_batch(X)


def test_list_of_arrays_is_never_a_table():
    assert read_batch(TABLE.tolist())[1].is_table
    assert not read_batch(list(TABLE))[1].is_table


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([1, 2, 3], r"single series, pass \[X\]"),
        ([], r"shape \(0,\)"),
        (np.ones((2, 3, 4, 5)), r"shape \(2, 3, 4, 5\)"),
        (np.ones((2, 3, 0)), "empty"),
        ([np.ones(3), np.ones(0)], r"X\[1\] has shape \(0,\)"),
        ([np.ones((3, 2)), np.ones((3, 4))], r"X\[1\] has 4 channels"),
        ([[1, 2], [np.nan, np.nan]], "Series 1 of X is all NaN"),
        ([[1, 2], [np.nan, 1]], "NaN in series 1, at step 0"),
        ([[1, np.nan], [1, -np.inf]], "infinity in series 1, at step 1"),
        ([[[1, 2], [3, np.nan]]], "at step 1 of channel 1"),
        ([[1, 1e200]], "rescale"),
        ([["a", "b"]], "could not convert|numeric"),
        (np.ones((2, 2), complex), "Complex"),
        (np.ones((2, 2), "datetime64[s]"), "dates"),
    ],
)
def test_bad_input(X, message):
    with pytest.raises(ValueError, match=message):
        read_batch(X)


def test_sparse_input_is_refused():
    with pytest.raises(TypeError, match="dense"):
        read_batch(sparse.csr_array(TABLE))


def test_frames_of_dates_or_of_other_columns_are_refused():
    with pytest.raises(ValueError, match="dates"):
        read_batch(
            pd.DataFrame({"day": pd.date_range("2020", periods=2), "x": [1.0, 2]})
        )
    frame = pd.DataFrame(TABLE)
    with pytest.raises(ValueError, match="different columns"):
        read_batch([frame.add_prefix("a"), frame.add_prefix("b")])


def test_underflowing_data_is_refused_at_fit():
    with pytest.raises(ValueError, match="rescale"):
        check_training(*read_batch(TABLE * 1e-160))
