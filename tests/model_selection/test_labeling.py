import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skts.datasets import make_cylinder_bell_funnel
from skts.model_selection import _labeling, select_samples_to_label
from skts.preprocessing import make_windows
from tests.discovery import waves


def test_gains_equal_the_naive_variance_reduction(rng):
    points, labeled = rng.normal(size=(15, 4)), [2, 5]

    def sum_variances(rows):
        precision = (
            np.eye(4) + points[rows].T @ points[rows] / _labeling._NOISE_VARIANCE
        )
        return np.trace(points @ np.linalg.inv(precision) @ points.T)

    design = _labeling._SequentialDesign(points, np.array(labeled), np.zeros(2, int))
    for row in 7, 0:
        design.add_row(row)
        labeled.append(row)
    expected = [
        sum_variances(labeled) - sum_variances([*labeled, i]) for i in range(15)
    ]
    assert_allclose(design.compute_gains(), expected)


@pytest.mark.parametrize("max_fitted_series", [2000, 120])
def test_rare_classes_are_found_without_labels(monkeypatch, max_fitted_series):
    monkeypatch.setattr(_labeling, "_MAX_FITTED_SERIES", max_fitted_series)
    X, y = waves(counts=(190, 5, 5), ragged=True)
    assert set(y[select_samples_to_label(X, 8, random_state=0)]) == {0, 1, 2}


def test_labels_direct_the_choice_to_rare_classes():
    X, y = make_cylinder_bell_funnel([200, 10, 10], length=48, random_state=0)
    labeled = np.r_[np.flatnonzero(y == 0)[:6], np.argmax(y == 1), np.argmax(y == 2)]
    names = np.array(["a", "b", "c"])[y]
    options = {"labeled_indices": labeled, "random_state": 0}
    selected = select_samples_to_label(X, 10, labels=names[labeled], **options)
    unguided = select_samples_to_label(X, 10, **options)
    assert len({*selected, *labeled}) == 18
    assert np.count_nonzero(y[selected]) > 2 * np.count_nonzero(y[unguided])


def test_choice_does_not_depend_on_units():
    X, _ = waves(counts=(20, 5, 5))
    assert_array_equal(
        select_samples_to_label(X * [1e3, 1e-3] + 5, 6, random_state=0),
        select_samples_to_label(X, 6, random_state=0),
    )


@pytest.mark.filterwarnings("ignore:Only")
@pytest.mark.parametrize("n_samples", [5, 100])
def test_selected_windows_do_not_overlap(rng, n_samples):
    log = pd.DataFrame({"pump": np.repeat([1, 2], 200), "flow": rng.normal(size=400)})
    X, _ = make_windows(log, 20, step=2, id="pump")
    X = X[rng.permutation(len(X))]
    selected = select_samples_to_label(
        X, n_samples, labeled_indices=[0], random_state=0
    )
    assert len(selected) >= 5
    windows = X[np.r_[0, selected]]
    for pump in 1, 2:
        starts = np.sort(windows["start"][windows["id"] == pump])
        assert (np.diff(starts) >= 20).all()


def test_duplicates_are_selected_once():
    with pytest.warns(UserWarning, match="Only 2 of n_samples=3"):
        selected = select_samples_to_label([[0, 0, 0], [0, 0, 0], [1, 2, 1]], 3)
    assert sorted(selected) == [0, 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labeled_indices": range(12)}, "has 1 unlabelled"),
        ({"labeled_indices": [True] * 13}, "flatnonzero"),
        ({"labeled_indices": [13]}, "from 0 to 12"),
        ({"labeled_indices": [1, 1]}, "twice"),
        ({"labels": [0, 1]}, "one label for each index"),
    ],
)
def test_invalid_arguments_raise(options, message):
    with pytest.raises(ValueError, match=message):
        select_samples_to_label(waves()[0], 2, **options)
