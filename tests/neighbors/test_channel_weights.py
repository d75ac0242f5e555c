import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from skts.cluster import BarycenterKMeans
from skts.datasets import load_ucr
from skts.neighbors import (
    DBACentroidClassifier,
    KNeighborsDTWClassifier,
    SoftDBACentroidClassifier,
)
from tests.discovery import waves

every_model = pytest.mark.parametrize(
    "model",
    [
        DBACentroidClassifier(),
        DBACentroidClassifier(2, random_state=0),
        SoftDBACentroidClassifier(max_iter=10),
        KNeighborsDTWClassifier(3, weights="distance"),
        BarycenterKMeans(random_state=0),
        BarycenterKMeans(metric="softdtw", max_iter_barycenter=5, random_state=0),
    ],
    ids=repr,
)


def compute_outputs(model, X, y):
    model = clone(model).fit(X[::2], y[::2])
    return getattr(model, "predict_proba", None) or model.transform, model


def get_centres(model):
    return getattr(model, "centroids_", getattr(model, "cluster_centers_", None))


@pytest.fixture
def make_noisy_waves(rng):
    """Three channels, of which the last is constant. float32 holds them exactly."""
    X, y = waves(counts=(8, 8, 8))
    X = np.round((X + rng.normal(0, 0.5, X.shape)) * 256) / 256
    return np.dstack([X, np.full(X.shape[:2], 3.0)]), y


@every_model
@pytest.mark.parametrize(
    ("a", "b", "dtype"),
    [
        ([1000, 1, 1], [0, 0, 0], float),
        ([1e-9, 1e9, 7], [0, -1e14, 1e12], float),
        ([1, 1024, 1], [2**15, 0, -3], "float32"),
    ],
)
def test_units_and_offsets_do_not_matter(model, a, b, dtype, make_noisy_waves):
    X, y = make_noisy_waves
    moved = (X * a + b).astype(dtype)
    (before, plain), (after, other) = (
        compute_outputs(model, X, y),
        compute_outputs(model, moved, y),
    )
    assert_array_equal(other.predict(moved), plain.predict(X))
    assert_allclose(after(moved), before(X), rtol=1e-4, atol=1e-6)
    if get_centres(plain) is not None:
        assert get_centres(other).dtype == dtype
        assert_allclose((get_centres(other) - b) / a, get_centres(plain), atol=4e-3)


@every_model
@pytest.mark.parametrize("a", [1e-8, 1e8])
def test_units_of_a_single_channel_do_not_matter(model, a, make_noisy_waves):
    X, y = make_noisy_waves[0][..., :1], make_noisy_waves[1]
    moved = a * (X + 1e4)
    (before, plain), (after, other) = (
        compute_outputs(model, X, y),
        compute_outputs(model, moved, y),
    )
    assert_array_equal(other.predict(moved), plain.predict(X))
    if hasattr(model, "predict_proba"):
        assert_allclose(after(moved), before(X), atol=1e-5)


@every_model
@pytest.mark.parametrize("weights", [[2, 0.5, 1], {0: 2, 2: 1, 1: 0.5}, [1, 0, 0]])
def test_given_weights_multiply_the_channels(model, weights, make_noisy_waves):
    X, y = make_noisy_waves
    scaled = X * [weights[channel] for channel in range(3)]
    actual, _ = compute_outputs(clone(model).set_params(channel_weights=weights), X, y)
    plain, _ = compute_outputs(clone(model).set_params(channel_weights=None), scaled, y)
    assert_allclose(actual(X), plain(scaled), atol=1e-5)


def test_given_centres_are_in_the_units_of_the_data(make_noisy_waves):
    X = make_noisy_waves[0] * [1000, 1, 1] + 300
    model = BarycenterKMeans(init=X[:3], max_iter=0).fit(X)
    assert_allclose(model.cluster_centers_, X[:3])
    assert model.labels_[:3].tolist() == [0, 1, 2]


@pytest.mark.parametrize("cls", [DBACentroidClassifier, KNeighborsDTWClassifier])
def test_one_large_channel_of_racket_sports(cls, data_home):
    X_train, y_train, X_test, y_test = load_ucr(
        "RacketSports", data_home=data_home / "uea"
    )
    units = [1000, 1, 1, 1, 1, 1]
    predicted = cls().fit(X_train * units, y_train).predict(X_test * units)
    assert_array_equal(predicted, cls().fit(X_train, y_train).predict(X_test))
    assert np.mean(predicted == y_test) > 0.75
