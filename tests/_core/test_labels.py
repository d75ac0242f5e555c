import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.dummy import DummyClassifier

from skts._core.inputs.labels import read_groups, read_labels
from skts.datasets import write_ts
from skts.inspection import channel_importance
from skts.neighbors import KNeighborsDTWClassifier
from tests.containers import data_array
from tests.discovery import waves

HUGE = [2**60 + 1, 2**60 + 2]


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        (pd.Series(HUGE, dtype="Int64"), HUGE),
        (pd.Series([True, False], dtype="boolean"), [False, True]),
        (pd.Series(["b", "a"], dtype="category"), ["a", "b"]),
        (np.array([2, 1], dtype=object), [1, 2]),
        (np.array(["b", "a"], dtype="T"), ["a", "b"]),
        (["1", "01"], ["01", "1"]),
        ([2.0, 1.0], [1.0, 2.0]),
    ],
)
def test_labels_keep_their_type(y, classes):
    assert repr(read_labels(y, 2, "f")[0].tolist()) == repr(classes)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a", np.nan], "label of series 1 is missing"),
        (pd.Series([1, None], dtype="Int64"), "label of series 1 is missing"),
        ([1, "a"], "Unknown label type: mixed"),
        (np.array([1, 2], "datetime64[D]"), "Unknown label type: datetime64"),
        ([0.5, 1], "Unknown label type: continuous"),
    ],
)
def test_bad_labels(y, message):
    with pytest.raises(ValueError, match=message):
        read_labels(y, 2, "f")


def test_groups():
    assert read_groups(["b", "a", "b"], 3).tolist() == [1, 0, 1]
    with pytest.raises(ValueError, match="group of series 1 is missing"):
        read_groups(["a", None], 2)


def test_whole_numbers_are_classes_with_a_warning_if_most_are_unique():
    fault_codes = np.repeat(np.arange(100, 330, 10), 2)
    assert len(read_labels(fault_codes, 46, "fit")[0]) == 23
    with pytest.warns(UserWarning, match="could represent a regression problem"):
        read_labels(np.arange(126), 126, "fit")


@pytest.mark.parametrize("ids", [[f"run{i}" for i in range(13)], range(100, 113)])
def test_labels_indexed_by_id_in_another_order_are_refused(ids):
    X, labels = waves()
    X = data_array(X).assign_coords(id=("series", list(ids)))
    y = pd.Series(labels, list(ids))
    model = KNeighborsDTWClassifier().fit(X, y)
    for method in model.fit, model.score:
        with pytest.raises(ValueError, match=r'y.loc\[X\["id"\].values\]'):
            method(X, y=y.iloc[[*range(1, 13), 0]])
    rows = [5, 2, 7, 0]
    assert model.score(X[rows], pd.Series(labels).iloc[rows]) == 1


def test_functions_refuse_labels_in_another_order_than_ids(tmp_path):
    coords = {"id": ("series", ["a", "b"])}
    X = xr.DataArray(np.eye(2), coords, ("series", "time"))
    y = pd.Series([1, 0], ["b", "a"])
    with pytest.raises(ValueError, match="another order"):
        write_ts(tmp_path / "series.ts", X, y)
    with pytest.raises(ValueError, match="another order"):
        channel_importance(DummyClassifier().fit(X, y), X, y)
