"""Faults that users of similar libraries have met, and that no other test rules out."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import silhouette_samples

from skts import augmentation
from skts.cluster import BarycenterKMeans
from skts.datasets import read_series
from skts.image import MarkovTransitionField
from skts.metrics import cdist_dtw, cdist_soft_dtw, dtw, dtw_path
from skts.neighbors import KNeighborsDTWClassifier
from skts.shapelets import DilatedShapeletTransform, PIPShapeletTransform
from tests.discovery import make, pad, waves


@pytest.mark.parametrize("name", ["TimeWarping", "WindowWarping", "WindowSlicing"])
def test_related_series_can_share_one_warp(name):
    """As channels of one series, or in two calls with one seed."""
    X = waves(n_channels=2)[0]
    sampler = getattr(augmentation, name)(random_state=0)
    joint_result = sampler.fit_resample(X)[0]
    for channel in range(2):
        assert_allclose(
            sampler.fit_resample(X[..., channel])[0], joint_result[..., channel]
        )


def test_series_with_gaps_cluster_after_the_step_that_the_error_names():
    from tslearn.preprocessing import TimeSeriesImputer

    series, y = waves(counts=(5, 5), length=40, ragged=True)
    X = pad(series)
    X[0, 3], X[1, 5, 0] = np.nan, np.nan
    model = BarycenterKMeans(2, random_state=0)
    with pytest.raises(ValueError, match="TimeSeriesImputer"):
        model.fit(X)
    pipeline = make_pipeline(TimeSeriesImputer(), model)
    labels = pipeline.fit(X).predict(X)
    assert_array_equal(labels == labels[0], y == y[0])


@pytest.mark.parametrize("metric", ["dtw", "softdtw"])
def test_k_means_does_not_hold_a_cost_matrix_for_each_series(rng, metric):
    X = rng.normal(size=(240, 200)).cumsum(axis=1)
    model = BarycenterKMeans(
        2, metric=metric, max_iter=1, max_iter_barycenter=1, random_state=0
    )
    model.fit(X[:20, :10])
    tracemalloc.start()
    model.fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes * X.shape[1] / 5


@pytest.mark.parametrize("gamma", [0.1, 10])
def test_soft_dtw_divergences_give_silhouettes_in_range(gamma):
    X, y = waves(ragged=True)
    assert cdist_soft_dtw(X, gamma=gamma).min() < 0
    divergences = cdist_soft_dtw(X, gamma=gamma, divergence=True)
    scores = silhouette_samples(divergences, y, metric="precomputed")
    assert np.abs(scores).max() <= 1


@pytest.mark.parametrize("radius", [0, 2, 0.1])
def test_banded_distance_is_equal_in_every_function(rng, radius):
    x, y = rng.normal(size=(31, 2)), rng.normal(size=(12, 2))
    path, distance = dtw_path(x, y, radius=radius)
    rows, columns = np.transpose(path)
    neighbors = KNeighborsDTWClassifier(radius=radius, channel_weights=None)
    neighbors.fit([y], ["only"])
    routes = [
        np.linalg.norm(x[rows] - y[columns]),
        dtw(x, y, radius=radius),
        dtw(y, x, radius=radius),
        cdist_dtw([x, y], radius=radius)[0, 1],
        cdist_soft_dtw([x], [y], gamma=0, radius=radius)[0, 0] ** 0.5,
        neighbors.kneighbors([x])[0][0, 0],
    ]
    assert_allclose(routes, distance)


@pytest.mark.parametrize("strategy", ["quantile", "uniform", "normal"])
def test_constant_series_does_not_affect_other_images(strategy):
    X = waves()[0]
    encoder = MarkovTransitionField(strategy=strategy)
    images = encoder.fit_transform(np.concatenate([X, np.zeros_like(X[:1])]))
    assert_array_equal(images[:-1], encoder.fit_transform(X))
    assert_allclose(images[-1], 1)


@pytest.mark.parametrize("scope", ["series", "training"])
def test_zero_padding_with_tied_quantiles_is_binned(scope):
    x = np.pad([3.0, 5, 4], (0, 21))
    image = MarkovTransitionField(n_bins=4, scope=scope).fit_transform([x])[0]
    bins = (x > 0).astype(int)
    expected = np.array([[1, 0], [1 / 3, 2 / 3]])[np.ix_(bins, bins)]
    assert_allclose(image, expected)


@pytest.mark.parametrize(
    "transform",
    [
        DilatedShapeletTransform(1200, random_state=0),
        PIPShapeletTransform(600, max_candidates=1500, random_state=0),
    ],
    ids=["dilated", "pip"],
)
def test_over_a_thousand_series_and_shapelets(transform):
    X, y = waves(counts=(550, 550), length=16, ragged=True)
    features = transform.fit_transform(X, y)
    assert len(transform.shapelets_) == 1200
    assert_allclose(transform.transform(X[-1:]), features[-1:])


@pytest.mark.parametrize("cls", [DilatedShapeletTransform, PIPShapeletTransform])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_nearly_flat_windows_far_from_zero_give_true_distances(rng, cls, dtype):
    X, y = waves(length=40)
    X = (X + 1000).astype(dtype)
    X[:, 10:30] = 1000.1
    jittered = X.copy()
    jittered[:, 10:30] += np.spacing(X[:, 10:30]) * rng.integers(2, size=(1, 20, 2))
    transform = make(cls).fit(jittered, y)
    assert (transform.transform(X) >= 0).all()
    features = transform.transform(jittered)
    distances = features.reshape(len(X), len(transform.shapelets_), -1)[..., 0]
    assert_allclose(distances.min(axis=0), 0, atol=1e-3)


def test_model_is_safe_under_nested_threads():
    X, y = waves(counts=(40, 40), length=60)
    shapelets = DilatedShapeletTransform(300, random_state=0, n_jobs=2).fit(X, y)
    neighbors = KNeighborsDTWClassifier(3, n_jobs=2).fit(X, y)

    def run_task(seed):
        new = waves(counts=(20, 20), length=60, seed=seed)[0]
        return np.hstack([shapelets.transform(new), neighbors.kneighbors(new)[0]])

    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(
            list(pool.map(run_task, range(8))), list(map(run_task, range(8)))
        )


def test_numbered_classes_of_a_file_work_with_balanced_class_weights(tmp_path):
    """scikit-learn's forests fail on the strings "1" and "2"."""
    path = tmp_path / "numbered.ts"
    path.write_text("@classLabel true 1 2\n@data\n" + "0,1:1\n" * 6 + "9,8:2\n" * 3)
    X, y = read_series(path)
    forest = RandomForestClassifier(9, class_weight="balanced", random_state=0)
    assert forest.fit(X[..., 0], y).predict([[0, 1], [9, 8]]).tolist() == [1, 2]
