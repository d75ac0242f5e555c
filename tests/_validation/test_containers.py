"""Sample metadata follows its rows in every container, or is dropped."""

import copy
import pickle

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from numpy.testing import assert_array_equal
from sklearn.utils import shuffle

from skts._validation import SampleMetadata, attach_metadata, read_metadata
from skts._validation.metadata import RECORDING, SOURCE, START

N = 12
ROWS = np.arange(N)
METADATA = SampleMetadata.make_unknown(N).resample(ROWS, N)


def make_tensor(values):
    return pytest.importorskip("torch").tensor(values)


CONTAINERS = {
    "array": np.array,
    "list": np.ndarray.tolist,
    "pandas": pd.Series,
    "text": lambda values: pd.Series(values.astype(str)),
    "frame": lambda values: pd.DataFrame({"a": values, "b": values}),
    "categorical": pd.Categorical,
    "polars": pl.Series,
    "polars frame": lambda values: pl.DataFrame({"a": values, "b": values}),
    "xarray": lambda values: xr.DataArray(values, dims="series"),
    "tensor": make_tensor,
}


def read_sources(container):
    return read_metadata(None, container, len(container)).table[:, SOURCE]


def read_row_numbers(container):
    return np.asarray(container).reshape(len(container), -1)[:, 0].astype(int)


def load_from_disk(container, path):
    joblib.dump(container, path / "stored")
    return joblib.load(path / "stored")


@pytest.mark.parametrize("kind", CONTAINERS)
def test_metadata_survives_copies_pickles_and_shuffles(kind, tmp_path):
    plain = CONTAINERS[kind](ROWS)
    container = attach_metadata(CONTAINERS[kind](ROWS), METADATA)
    for result in (
        container,
        container.clone() if hasattr(container, "clone") else container.copy(),
        copy.copy(container),
        copy.deepcopy(container),
        pickle.loads(pickle.dumps(container)),
        load_from_disk(container, tmp_path),
        container[2:9],
        shuffle(container, random_state=0),
        shuffle(shuffle(container, random_state=1), n_samples=5, random_state=2),
    ):
        assert isinstance(result, type(plain))
        assert_array_equal(read_sources(result), read_row_numbers(result))


def test_arrow_labels_become_an_array_with_metadata():
    labels = pytest.importorskip("pyarrow").chunked_array([ROWS])
    assert_array_equal(read_sources(attach_metadata(labels, METADATA)), ROWS)


def make_array():
    return attach_metadata(ROWS[:, None, None] + np.zeros((N, N, N)), METADATA)


@pytest.mark.parametrize(
    "operation",
    [
        lambda X: X[::-1],
        lambda X: X[ROWS % 2 == 0, 1:],
        lambda X: X[[3, 1], ...],
        lambda X: X[..., 0],
        lambda X: X[:, [0, 2]],
        lambda X: X[:, None],
        lambda X: X * 1 + 0,
        lambda X: X.astype("f4").reshape(N, -1),
        lambda X: X.swapaxes(1, 2).transpose(0, 2, 1),
        lambda X: np.take(X, [4, 2], axis=0),
        lambda X: np.take(X, ROWS[::-1], axis=1),
        lambda X: np.concatenate([X[5:], X[:3]]),
        lambda X: np.concatenate([X, X], axis=2),
        lambda X: np.copy(X),
        lambda X: np.roll(X, 1, axis=0),
        lambda X: np.delete(X, [1, 4], axis=0),
        lambda X: np.delete(X, 1, 2),
        lambda X: np.repeat(X, 2, axis=0),
        lambda X: np.compress(ROWS > 4, X, axis=0),
        lambda X: np.flip(X, axis=0),
    ],
)
def test_array_operations_keep_rows_aligned(operation):
    result = operation(make_array())
    assert_array_equal(read_sources(result), read_row_numbers(result))


def apply_in_place(operation):
    def apply(X):
        operation(X)
        return X

    return apply


@pytest.mark.parametrize(
    "operation",
    [
        lambda X: X[0],
        lambda X: X.T,
        lambda X: X.swapaxes(0, 1),
        lambda X: X.sum(axis=0),
        lambda X: X[None][0],
        lambda X: X[:, 0] @ X[:, 0],
        lambda X: np.sort(X, axis=0),
        lambda X: np.unique(X),
        apply_in_place(np.random.default_rng(0).shuffle),
    ],
)
def test_array_operations_that_move_rows_drop_metadata(operation):
    assert np.isnan(read_sources(operation(make_array()))).all()


def test_assignment_moves_metadata_with_rows():
    X = make_array()
    X[:] = X[::-1].copy()
    assert_array_equal(read_sources(X), ROWS[::-1])


def test_an_array_with_metadata_prints_and_reduces_as_a_plain_one():
    y = attach_metadata(ROWS.copy(), METADATA)
    assert repr(y) == repr(ROWS)
    assert type(y.sum()) is type(y[0]) is np.int64
    assert type(np.unique(y)) is np.ndarray


def test_a_new_index_keeps_or_drops_metadata_but_never_misaligns_it():
    y = attach_metadata(pd.Series(ROWS % 2, name="label"), METADATA)
    assert np.isnan(read_sources(y[::-1].reset_index(drop=True))).all()
    pd.testing.assert_series_equal(y, pd.Series(ROWS % 2, name="label"))
    X = attach_metadata(CONTAINERS["frame"](ROWS), METADATA)
    assert_array_equal(read_sources(X[::-1].reset_index(drop=True)), ROWS[::-1])


def test_other_keys_and_changes_of_length_work_as_on_plain_containers():
    frame = attach_metadata(CONTAINERS["polars frame"](ROWS), METADATA)
    assert frame["a":"b"].shape == frame[[True, True]].shape == (N, 2)
    assert len(frame[[]]) == 0
    labels = attach_metadata(ROWS.tolist(), METADATA)
    labels.append(N)
    assert sorted(shuffle(labels)) == list(range(N + 1))


def test_torch_loads_a_tensor_with_its_metadata(tmp_path):
    torch = pytest.importorskip("torch")
    torch.save(attach_metadata(make_tensor(ROWS), METADATA), tmp_path / "labels")
    assert_array_equal(read_sources(torch.load(tmp_path / "labels")), ROWS)


def test_entries_follow_their_sources_where_the_lengths_agree():
    rows = np.array([0, 3, 0, 3])
    metadata = SampleMetadata.make_unknown(4).resample(rows, 2)
    assert_array_equal(metadata.follow_sources(np.arange(4)), rows)
    assert_array_equal(metadata.follow_sources(rows), rows)


def test_concatenated_originals_stay_independent():
    y = np.concatenate([attach_metadata(ROWS.copy(), METADATA), ROWS])
    metadata = read_metadata(None, y, 2 * N)
    assert len(set(metadata.encode_sources())) == 2 * N


@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
def test_coordinates_give_recordings_and_times(zone):
    times = pd.date_range("2024-03-31", periods=4, freq="h", tz=zone)
    columns = {"id": list("aabb"), "start": times, "end": times + times.freq}
    X = xr.DataArray(
        np.zeros((3, 4)),
        {name: ("series", column) for name, column in columns.items()},
        ("time", "series"),
    )
    metadata = read_metadata(X, None, 4)
    assert len(set(metadata.table[:, RECORDING])) == 2
    assert_array_equal(np.diff(metadata.table[:, START]), 3600)
