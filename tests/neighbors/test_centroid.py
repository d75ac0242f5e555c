import numpy as np
import pytest
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV

from skts.augmentation import WindowWarping
from skts.barycenters import dba, soft_dba
from skts.datasets import load_trace
from skts.metrics import cdist_dtw, cdist_soft_dtw
from skts.neighbors import DBACentroidClassifier, SoftDBACentroidClassifier
from tests.discovery import waves

PUBLISHED = {"init": "mean", "tol": 1e-5}
both = pytest.mark.parametrize(
    "cls", [DBACentroidClassifier, SoftDBACentroidClassifier]
)


def score_on_trace(model):
    X_train, y_train, X_test, y_test = load_trace()
    return model.fit(X_train, y_train).score(X_test, y_test)


def test_dba_scores_as_published_on_trace():
    assert score_on_trace(DBACentroidClassifier(**PUBLISHED)) == 0.97


@pytest.mark.parametrize(("gamma", "published"), [(1, 0.74), (10, 0.72)])
def test_soft_dba_scores_as_published_on_trace(gamma, published):
    model = SoftDBACentroidClassifier(gamma=gamma, divergence=False, **PUBLISHED)
    assert score_on_trace(model) == pytest.approx(published, abs=0.0201)


def test_the_default_gamma_does_well_on_trace():
    assert score_on_trace(SoftDBACentroidClassifier()) >= 0.95


def test_grid_search_over_augmentation_and_centroids():
    pipeline = make_pipeline(WindowWarping(random_state=0), DBACentroidClassifier())
    grid = {
        "windowwarping__window_ratio": [0.1, 0.3],
        "windowwarping__n_copies": [0, 2],
    }
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise")
    assert score_on_trace(search) >= 0.9


def test_centroids_and_distances_are_those_of_the_functions():
    X, y = waves(ragged=True)
    classes = [
        [x for x, label in zip(X, y, strict=True) if label == k] for k in range(3)
    ]
    lengths = [
        len(c[~np.isnan(c[:, 0])]) for c in DBACentroidClassifier().fit(X, y).centroids_
    ]
    pairs = list(zip(classes, lengths, strict=True))
    hard = DBACentroidClassifier(radius=3, channel_weights=None, **PUBLISHED).fit(X, y)
    centres = [dba(members, radius=3, length=n) for members, n in pairs]
    assert_allclose(hard.transform(X), cdist_dtw(X, centres, radius=3))
    soft = SoftDBACentroidClassifier(gamma=0.3, channel_weights=None, **PUBLISHED).fit(
        X, y
    )
    centres = [soft_dba(members, gamma=0.3, length=n) for members, n in pairs]
    assert_allclose(
        soft.transform(X), cdist_soft_dtw(X, centres, gamma=0.3, divergence=True)
    )
    assert_allclose(soft.centroids_[2, : len(centres[2])], centres[2])


@both
def test_clustering_finds_the_shapes_within_a_class(cls):
    X, shape = waves(counts=(6, 6, 6), length=40)
    model = cls(2, random_state=0).fit(X, shape == 1)
    nearest = model.transform(X).argmin(axis=1)
    assert_array_equal(model.centroid_classes_, [False, False, True, True])
    assert {*nearest[shape == 0], *nearest[shape == 2]} == {0, 1}
    assert len(set(nearest[shape == 0])) == len(set(nearest[shape == 2])) == 1


@both
@pytest.mark.parametrize("grouping", ["kmeans", "random"])
def test_a_small_class_gets_fewer_centroids(cls, grouping):
    X, y = waves(counts=(1, 2, 7))
    model = cls(3, grouping=grouping, random_state=0).fit(X, y)
    assert model.centroid_classes_.tolist() == [0, 1, 1, 2, 2, 2]
    assert model.transform(X).shape == (10, 6)
    assert model.score(X, y) == 1


@both
def test_a_class_of_no_weight_is_never_predicted(cls):
    X, y = waves()
    model = cls().fit(X, y, sample_weight=y != 1)
    assert model.classes_.tolist() == [0, 1, 2]
    assert_array_equal(model.predict_proba(X)[:, 1], 0)
    assert_array_equal(model.predict(X)[y != 1], y[y != 1])


def test_the_temperature_is_near_the_best_for_new_data(rng):
    losses = np.zeros(4)
    for _ in range(5):
        X, y = rng.normal(size=(2000, 4)), rng.integers(2, size=2000)
        X += y[:, None] * 0.6
        model = DBACentroidClassifier(radius=0).fit(X[:1000], y[:1000])
        learned = model.temperature_
        for index, factor in enumerate([1, 0.25, 0.5, 2]):
            model.temperature_ = learned * factor
            losses[index] += log_loss(y[1000:], model.predict_proba(X[1000:])) / 5
    assert losses[0] < min(losses) + 0.02 < max(losses)


@both
def test_serves_as_a_pipeline_step(cls):
    X, y = waves()
    step = cls().set_output(transform="pandas")
    assert make_pipeline(step, LogisticRegression()).fit(X, y).score(X, y) == 1
    assert step.transform(X).columns[0] == "0_centroid0"
    assert_array_equal(step.predict(X), y)


def test_only_a_table_must_keep_its_length():
    X, y = waves(n_channels=1)
    model = DBACentroidClassifier().fit(X[..., 0], y)
    assert_array_equal(model.predict(X[:, ::2]), y)
    with pytest.raises(ValueError, match="3-D array or a list"):
        model.predict(X[:, ::2, 0])


@pytest.mark.parametrize(("gamma", "radius"), [(1, 2), ("scale", 0)])
def test_a_band_does_not_favour_centroids_of_another_length(gamma, radius):
    X = [np.sin(np.linspace(0, 6, 40))] * 2 + [0.9 * np.sin(np.linspace(0, 6, 60))] * 2
    model = SoftDBACentroidClassifier(gamma=gamma, radius=radius).fit(X, [0, 0, 1, 1])
    assert model.predict(X).tolist() == [0, 0, 1, 1]
    assert model.transform(X).min() >= 0


def test_one_series_of_a_ragged_list_of_lists_is_not_a_table():
    X = [[0, 1, 0], [1, 0, 1, 1]]
    assert DBACentroidClassifier().fit(X, ["a", "b"]).predict(X[:1]).tolist() == ["a"]


@both
def test_features_are_named_by_class(cls):
    X, codes = waves(counts=(6, 4, 1))
    y = np.array(["walk", "idle", "fall"])[codes]
    model = cls(2, random_state=0).set_output(transform="pandas")
    table = model.fit(X, y, sample_weight=y != "idle").transform(X)
    assert list(table) == ["fall_centroid0", "walk_centroid0", "walk_centroid1"]
    assert table["fall_centroid0"].idxmin() == (y == "fall").argmax()


@both
def test_one_outlier_does_not_move_a_centroid(cls):
    X, y = waves(counts=(8, 8))
    corrupted = X.copy()
    corrupted[3, 10] = -9999
    expected, actual = (cls().fit(series, y).centroids_ for series in (X, corrupted))
    assert np.abs(actual - expected).max() < np.ptp(X)


def test_a_peak_of_a_rare_class_is_not_an_outlier(rng):
    X, y = rng.normal(size=(60, 40)), np.arange(60) < 3
    X[y, 20] = 100
    assert DBACentroidClassifier().fit(X, y).centroids_.max() == pytest.approx(100)
