import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score, recall_score

from skts._elastic.pairs import Pairs
from skts.barycenters import soft_dba
from skts.cluster import BarycenterKMeans
from skts.datasets import make_cylinder_bell_funnel
from skts.neighbors import DBACentroidClassifier, SoftDBACentroidClassifier
from tests import naive
from tests.discovery import waves


def make_ragged_shapes(seed):
    X, y = make_cylinder_bell_funnel(30, random_state=seed)
    lengths = np.random.default_rng(seed).integers(100, 129, len(y))
    return [naive.stretch(x, n) for x, n in zip(X, lengths, strict=True)], y


def get_lengths(centres):
    return (~np.isnan(centres[..., 0])).sum(axis=1)


@pytest.fixture
def count_cells(monkeypatch):
    """Collect the size of every batch of alignments, as a measure of the work."""
    sizes, init = [], Pairs.__init__

    def record_cells(self, x, y, x_rows, y_rows, *args, **kwargs):
        sizes.append(x.lengths[x_rows] @ y.lengths[y_rows])
        init(self, x, y, x_rows, y_rows, *args, **kwargs)

    monkeypatch.setattr(Pairs, "__init__", record_cells)
    return sizes


@pytest.mark.parametrize(
    "model",
    [
        DBACentroidClassifier(),
        DBACentroidClassifier(init="mean"),
        DBACentroidClassifier(3, random_state=0),
        DBACentroidClassifier(3, grouping="random", random_state=0),
        SoftDBACentroidClassifier(),
    ],
    ids=repr,
)
@pytest.mark.parametrize("length", [2, 5000])
def test_length_outlier_does_not_change_its_class_centroid(model, length, count_cells):
    (X, y), (X_test, y_test) = make_ragged_shapes(0), make_ragged_shapes(1)
    before = clone(model).fit(X, y)
    usual = sum(count_cells)
    X[0] = naive.stretch(X[0], length)
    model = clone(model).fit(X, y)
    assert sum(count_cells) - usual < 1.5 * usual
    assert set(get_lengths(model.centroids_)) <= set(range(100, 129))
    recalls = [
        recall_score(y_test, m.predict(X_test), average=None) for m in (before, model)
    ]
    assert np.all(recalls[1] > recalls[0] - 0.07)
    assert recalls[1].mean() > 0.9


@pytest.mark.parametrize("length", [2, 5000])
def test_a_class_of_two_takes_the_more_usual_length(length):
    X, y = waves(counts=(5, 2))
    X = list(X)
    X[y.argmax()] = naive.stretch(X[y.argmax()], length)
    assert_array_equal(get_lengths(DBACentroidClassifier().fit(X, y).centroids_), 24)


def test_a_class_of_long_series_keeps_their_length():
    X, y = waves(counts=(9, 3))
    X = [naive.stretch(x, 500) if label else x for x, label in zip(X, y, strict=True)]
    assert get_lengths(DBACentroidClassifier().fit(X, y).centroids_).tolist() == [
        24,
        500,
    ]


def test_two_long_series_do_not_decide_k_means(count_cells):
    X, y = waves(counts=(200, 200, 200))
    model = BarycenterKMeans(random_state=0).fit(X)
    usual = sum(count_cells)
    X = [naive.stretch(x, 5000) for x in X[:2]] + list(X[2:])
    model.fit(X)
    assert sum(count_cells) - usual < 1.5 * usual
    assert model.cluster_centers_.shape == (3, 24, 2)
    assert adjusted_rand_score(y, model.labels_) == 1
    assert model.inertia_ == pytest.approx(-model.score(X))


def test_a_very_short_series_does_not_dominate_a_soft_average():
    X = [np.zeros(100)] * 20 + [np.ones(1)]
    assert soft_dba(X, gamma=0.01).mean() < 0.1


@pytest.mark.parametrize("n_copies", [1, 3])
def test_a_class_of_one_long_series_is_still_predicted(n_copies):
    X, y = waves(counts=(9, 1))
    rows = np.append(np.flatnonzero(y == 0), np.flatnonzero(y).repeat(n_copies))
    X = [naive.stretch(X[row], 600) if y[row] else X[row] for row in rows]
    model = DBACentroidClassifier().fit(X, y[rows], groups=rows)
    assert model.score(*waves(counts=(9, 9), seed=1)) > 0.9
