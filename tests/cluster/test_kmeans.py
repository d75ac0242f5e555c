import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from skts.barycenters import dba
from skts.cluster import BarycenterKMeans
from skts.metrics import cdist_dtw, cdist_soft_dtw
from tests.discovery import waves

every_metric = pytest.mark.parametrize(
    "metric",
    [
        {},
        {"metric": "softdtw"},
        {"metric": "softdtw", "gamma": 1, "divergence": False},
    ],
    ids=["dtw", "divergence", "plain soft"],
)


def compute_costs_to_centres(model, X):
    return cdist_soft_dtw(
        X,
        model.cluster_centers_,
        gamma=model.gamma_,
        divergence=model.divergence,
        radius=model.radius,
    )


@every_metric
@pytest.mark.parametrize("radius", [None, 3])
def test_finds_clusters_and_reports_its_true_objective(metric, radius, rng):
    X, y = waves(counts=(8, 8, 8), length=40, ragged=radius is None)
    weights = rng.uniform(0.5, 2, len(y))
    model = BarycenterKMeans(radius=radius, n_init=3, random_state=0, **metric)
    model.set_params(channel_weights=None).fit(X, sample_weight=weights)
    costs = compute_costs_to_centres(model, X)
    assert adjusted_rand_score(y, model.labels_) == 1
    assert model.cluster_centers_.shape == (3, max(map(len, X)), 2)
    assert model.inertia_ == pytest.approx(weights @ costs.min(axis=1))
    assert model.score(X, sample_weight=weights) == pytest.approx(-model.inertia_)
    assert_array_equal(model.predict(X), model.labels_)
    assert_allclose(model.transform(X), costs if metric else np.sqrt(costs))


@every_metric
def test_inertia_is_non_increasing(metric, rng):
    X = rng.normal(size=(30, 15)).cumsum(axis=1)
    models = [BarycenterKMeans(4, init=X[:4], max_iter=n, **metric) for n in range(5)]
    inertias = [model.fit(X).inertia_ for model in models]
    assert np.all(np.diff(inertias) <= 0)
    assert inertias[2] < inertias[1] < inertias[0]


@every_metric
def test_empty_clusters_are_refilled(metric):
    X, y = waves(ragged=True)
    starts = [X[0], X[0] + 1e3, X[0] - 1e3]
    model = BarycenterKMeans(init=starts, **metric).fit(X)
    assert set(model.labels_) == {0, 1, 2}
    assert adjusted_rand_score(y, model.labels_) > 0.5


@every_metric
@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_fit_succeeds_on_identical_series(metric, init):
    with pytest.warns(ConvergenceWarning, match="Lower n_clusters"):
        model = BarycenterKMeans(init=init, **metric).fit(np.ones((5, 6)))
    assert_allclose(model.cluster_centers_, 1)


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_starts_are_distinct_series(init):
    X = waves(counts=(2, 2), ragged=True)[0]
    for seed in range(5):
        model = BarycenterKMeans(4, init=init, max_iter=0, random_state=seed).fit(X)
        assert model.inertia_ == 0


def test_the_best_start_is_kept(rng):
    X = rng.normal(size=(40, 10))
    models = [BarycenterKMeans(5, n_init=n, random_state=0) for n in (1, 3, 10)]
    model, three, ten = (model.fit(X).inertia_ for model in models)
    assert model >= three >= ten
    assert model > ten


@pytest.mark.parametrize("n_iter", [1, 3])
def test_centres_are_barycenters_of_that_many_iterations(n_iter):
    X = waves()[0]
    model = BarycenterKMeans(1, init=X[:1], max_iter=1, max_iter_barycenter=n_iter)
    model.set_params(channel_weights=None)
    assert_allclose(
        model.fit(X).cluster_centers_[0], dba(X, init=X[0], max_iter=n_iter)
    )


def test_integer_weights_equal_repeated_series(rng):
    X = waves()[0]
    counts = rng.integers(3, size=len(X))
    weighted = BarycenterKMeans(init=X[:3]).fit(X, sample_weight=counts)
    repeated = BarycenterKMeans(init=X[:3]).fit(X.repeat(counts, axis=0))
    assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_)
    spreads = X.repeat(counts, axis=0).std(axis=(0, 1))
    distances = cdist_dtw(X / spreads, repeated.cluster_centers_ / spreads)
    assert_allclose(weighted.transform(X), distances, atol=1e-9)


def test_invalid_input_is_refused():
    X = waves()[0]
    with pytest.raises(ValueError, match="Lower n_clusters"):
        BarycenterKMeans(20).fit(X)
    with pytest.raises(ValueError, match="init holds 2 centres"):
        BarycenterKMeans(init=X[:2]).fit(X)


def test_inertia_is_not_negative_with_a_band_and_unequal_lengths():
    X = [np.sin(np.linspace(0, 6, length)) for length in (60, 80, 100, 120)]
    options = {"metric": "softdtw", "radius": 1, "random_state": 0}
    start, end = (BarycenterKMeans(2, max_iter=n, **options).fit(X) for n in (0, 5))
    assert 0 <= end.inertia_ < start.inertia_
    assert end.score(X) == pytest.approx(-end.inertia_)


def test_a_start_is_matched_by_the_names_of_its_channels():
    names = {"channel": ["a", "b"]}
    X = xr.DataArray(waves()[0] * [1, 50], names, ("series", "time", "channel"))
    starts = X[:2], X[:2, :, ::-1]
    fits = (BarycenterKMeans(2, init=start, max_iter=1).fit(X) for start in starts)
    assert_array_equal(*(model.cluster_centers_ for model in fits))
    assert_array_equal(*(dba(X, init=start[0], max_iter=1) for start in starts))
