import numpy as np
from numpy.testing import assert_allclose

from skts.datasets import load_trace
from skts.metrics import cdist_dtw
from skts.neighbors import DBACentroidClassifier
from tests import naive


def test_a_small_class_of_short_series_starts_at_its_exact_medoid(rng):
    X, y = rng.normal(size=(25, 12, 1)), rng.integers(3, size=25)
    weights = rng.random(25)
    model = DBACentroidClassifier(max_iter=0).fit(X, y, sample_weight=weights)
    for label, centroid in enumerate(model.centroids_):
        members = X[y == label]
        costs = [[naive.cost(a, b, None, 0) for b in members] for a in members]
        assert_allclose(centroid, members[np.argmin(costs @ weights[y == label])])


def test_a_large_class_starts_near_its_medoid(rng):
    X = rng.normal(size=(400, 100, 1)).cumsum(axis=1)
    start = DBACentroidClassifier(max_iter=0).fit(X, np.zeros(400)).centroids_
    totals = (cdist_dtw(X) ** 2).sum(axis=1)
    assert (cdist_dtw(start, X) ** 2).sum() < np.quantile(totals, 0.2)


def test_default_centroid_keeps_a_steep_drop():
    X, y, _, _ = load_trace()

    def count_drop_steps(model):
        centroid = model.fit(X, y).centroids_[1, :, 0]
        return np.sum(np.abs(centroid[: centroid.argmin()] + 0.6) < 1)

    assert count_drop_steps(DBACentroidClassifier()) < 8
    assert count_drop_steps(DBACentroidClassifier(init="mean")) > 20
