import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import zscore
from sklearn.neighbors import KNeighborsClassifier

from skts.datasets import load_ucr
from skts.metrics import cdist_dtw
from skts.neighbors import KNeighborsDTWClassifier, _search
from tests.discovery import waves


@pytest.mark.parametrize("radius", [None, 0, 5, 0.1])
@pytest.mark.parametrize("shape", ["equal", "ragged", "channels", "other length"])
@pytest.mark.parametrize("k", [1, 4])
def test_search_is_exact_ties_included(radius, shape, k, rng):
    X = (
        rng.normal(size=(70, 90, 3 if shape == "channels" else 1))
        .cumsum(axis=1)
        .round()
    )
    X[30:35], X[60:] = X[:5], X[:10] + (np.arange(10) % 2)[:, None, None]
    X = [x[: rng.integers(20, 91)] for x in X] if shape == "ragged" else X
    queries = X[50:, :70] if shape == "other length" else X[50:]
    model = KNeighborsDTWClassifier(k, radius=radius, channel_weights=None)
    model.fit(X[:50], np.arange(50) % 3)
    distances, rows = model.kneighbors(queries)
    matrix = cdist_dtw(queries, X[:50], radius=radius)
    assert_array_equal(rows, matrix.argsort(axis=1, kind="stable")[:, :k])
    assert_array_equal(distances, np.sort(matrix, axis=1)[:, :k])


@pytest.mark.parametrize("length", [5, 48])
@pytest.mark.parametrize("most_ordered", [0, 100])
def test_every_search_path_is_exact_within_bounds(
    length, most_ordered, rng, monkeypatch
):
    monkeypatch.setattr(_search, "_MAX_ORDERED_COUNT", most_ordered)
    X = rng.normal(size=(8, length)).cumsum(axis=1).round().repeat(2, axis=0)
    model = KNeighborsDTWClassifier(3, radius=4).fit(X[2:], np.arange(14) % 2)
    expected = cdist_dtw(X[1:3], X[2:], radius=4).argsort(kind="stable")[:, :3]
    assert_array_equal(model.kneighbors(X[1:3], return_distance=False), expected)


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_votes_as_scikit_learn_does(weights, rng):
    X, y = rng.normal(size=(40, 12)), rng.integers(3, size=30)
    actual = KNeighborsDTWClassifier(5, weights=weights).fit(X[:30], y)
    reference = KNeighborsClassifier(5, weights=weights, metric="precomputed")
    reference.fit(cdist_dtw(X[:30]), y)
    assert_allclose(
        actual.predict_proba(X), reference.predict_proba(cdist_dtw(X, X[:30]))
    )


def test_keeps_its_own_copy_of_the_training_series():
    X, y = waves()
    model = KNeighborsDTWClassifier().fit(X, y)
    X[:] = 0
    assert_array_equal(model.predict(waves()[0]), y)


def test_too_many_neighbours():
    with pytest.raises(ValueError, match="Lower n_neighbors"):
        KNeighborsDTWClassifier(14).fit(*waves())


@pytest.mark.parametrize("name", ["GunPoint", "CBF", "ItalyPowerDemand", "Lightning7"])
def test_gives_the_archives_error(name, data_home):
    X_train, y_train, X_test, y_test = load_ucr(name, data_home=data_home / "ucr")
    published = pd.read_csv(data_home / "published/ucr_summary.csv", index_col="Name")
    model = KNeighborsDTWClassifier().fit(zscore(X_train, axis=1), y_train)
    error = 1 - model.score(zscore(X_test, axis=1), y_test)
    assert error == pytest.approx(float(published.loc[name, "DTW (w=100)"]), abs=5.1e-5)


@pytest.mark.parametrize("radius", [None, 5])
@pytest.mark.parametrize(("unit", "spike"), [(1, 0), (1e-60, 0), (1e60, 0), (1, 1e9)])
def test_float32_screening_keeps_near_ties(monkeypatch, unit, spike, radius, rng):
    monkeypatch.setattr(_search, "_MIN_SCREENED_CELLS", 0)
    monkeypatch.setattr(_search, "_CELLS_PER_CONVERSION", 0)
    X = unit * (rng.normal(size=50) + rng.normal(0, 1e-8, (60, 50)) + 1000)
    X[7, 3] += spike
    queries = X[:6] + unit * rng.normal(size=(6, 50))
    model = KNeighborsDTWClassifier(3, radius=radius).fit(X, np.arange(60) % 2)
    expected = cdist_dtw(queries, X, radius=radius).argsort(kind="stable")[:, :3]
    assert_array_equal(model.kneighbors(queries)[1], expected)
