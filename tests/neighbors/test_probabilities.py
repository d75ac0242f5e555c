import numpy as np
import pytest
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_score

from skts.augmentation import Duplication, Jittering, WindowWarping
from skts.datasets import load_ucr
from skts.neighbors import DBACentroidClassifier, SoftDBACentroidClassifier
from tests.discovery import waves

both = pytest.mark.parametrize(
    "cls", [DBACentroidClassifier, SoftDBACentroidClassifier]
)


def make_noise(counts, rng):
    return rng.normal(size=(sum(counts), 16)), np.repeat(range(len(counts)), counts)


def compute_excess_loss(model, X, y):
    """Return the log loss beyond that of the class shares."""
    probabilities = model.predict_proba(X)
    nearest = model.transform(X).argmin(axis=1)
    final = model[-1] if hasattr(model, "steps") else model
    assert_array_equal(model.predict(X), final.centroid_classes_[nearest])
    shares = np.bincount(y) / len(y)
    return log_loss(y, probabilities) + shares @ np.log(shares)


@both
def test_log_loss_with_four_series_per_class_beats_chance(cls, data_home, rng):
    X_train, y_train, X_test, y_test = load_ucr("ECG200", data_home=data_home / "ucr")
    losses = []
    for _ in range(8):
        few = np.concatenate(
            [rng.permutation(np.flatnonzero(y_train == k))[:4] for k in (-1, 1)]
        )
        probabilities = cls().fit(X_train[few], y_train[few]).predict_proba(X_test)
        losses.append(log_loss(y_test, probabilities))
        assert probabilities.max() < 0.99
    assert np.mean(losses) < np.log(2)


@both
@pytest.mark.parametrize("counts", [(1, 1), (4, 4), (40, 4), (20, 1), (30, 10, 3)])
@pytest.mark.parametrize("n_centroids", [1, 3])
def test_noise_is_about_as_good_as_the_class_shares(cls, counts, n_centroids, rng):
    model, test = (
        cls(n_centroids, random_state=0),
        make_noise(np.multiply(counts, 10), rng),
    )
    losses = [
        compute_excess_loss(model.fit(*make_noise(counts, rng)), *test)
        for _ in range(12)
    ]
    assert np.mean(losses) < 0.06


@pytest.mark.parametrize("sampler", [Duplication, Jittering, WindowWarping])
def test_copies_from_a_pipeline_do_not_count_as_held_out(sampler, rng):
    model = make_pipeline(sampler(n_copies=4, random_state=0), DBACentroidClassifier())
    test = make_noise((100, 100), rng)
    losses = [
        compute_excess_loss(model.fit(*make_noise((5, 5), rng)), *test)
        for _ in range(8)
    ]
    assert np.mean(losses) < 0.06


def test_exact_duplicates_are_held_out_together(rng):
    test, losses = make_noise((100, 100), rng), []
    for _ in range(8):
        X, y = (part.repeat(5, axis=0) for part in make_noise((5, 5), rng))
        model = DBACentroidClassifier().fit(X, y)
        losses.append(compute_excess_loss(model, *test))
    assert np.mean(losses) < 0.06


def test_a_group_is_held_out_together(rng):
    test, losses = make_noise((100, 100), rng), []
    for _ in range(8):
        X, y = make_noise((3, 3), rng)
        groups = np.arange(6).repeat(10)
        X, y = X[groups] + rng.normal(0, 0.5, (60, 16)), y[groups]
        fits = (DBACentroidClassifier().fit(X, y, groups=g) for g in (groups, None))
        losses.append([compute_excess_loss(model, *test) for model in fits])
    grouped, ungrouped = np.mean(losses, axis=0)
    assert grouped < 0.06 < ungrouped


def test_routed_groups_are_for_the_splitter_by_default():
    X, y = waves(counts=(6, 6))
    with config_context(enable_metadata_routing=True):
        scores = cross_val_score(
            DBACentroidClassifier(),
            X,
            y,
            cv=GroupKFold(3),
            params={"groups": range(12)},
        )
    assert_array_equal(scores, 1)


@both
def test_confidence_in_separate_classes_grows_with_their_size(cls):
    X, y = waves(counts=(10, 10), seed=1)
    confidences = []
    for count in 1, 2, 5, 30:
        model = cls().fit(*waves(counts=(count, count)))
        assert model.score(X, y) == 1
        confidences.append(model.predict_proba(X).max())
    assert np.all(np.diff([0.5, *confidences, 1]) > 0)
    assert confidences[1] < 0.8 < 0.95 < confidences[3]


@both
@pytest.mark.parametrize("count", [1, 2])
def test_a_distinct_rare_class_is_predicted(cls, count):
    model = cls().fit(*waves(counts=(60, count)))
    assert model.score(*waves(counts=(10, 10), seed=1)) == 1


def test_balanced_weights_always_predict_the_nearest_centroid(rng):
    X, y = make_noise((40, 4), rng)
    model = DBACentroidClassifier().fit(X, y, sample_weight=1 / np.bincount(y)[y])
    X = make_noise((200,), rng)[0]
    nearest = model.transform(X).argmin(axis=1)
    assert_array_equal(model.predict(X), model.centroid_classes_[nearest])


def test_probabilities_rank_series_as_the_distances_do(rng):
    X, y = make_noise((300, 60), rng)
    X += 0.5 * y[:, None]
    model = DBACentroidClassifier(radius=0).fit(X[::2], y[::2])
    margins = -np.diff(model.transform(X))[:, 0]
    assert roc_auc_score(y, model.predict_proba(X)[:, 1]) == roc_auc_score(y, margins)


@pytest.mark.parametrize("ragged", [False, True])
def test_order_does_not_matter_and_weights_count_like_repeats(ragged, rng):
    X, y = waves(counts=(80, 50, 3), ragged=ragged)
    X = [x + rng.normal(size=x.shape) for x in X]
    counts = rng.integers(1, 4, len(y))
    rows = rng.permutation(np.arange(len(y)).repeat(counts))
    weighted = DBACentroidClassifier().fit(X, y, sample_weight=counts)
    repeated = DBACentroidClassifier().fit([X[row] for row in rows], y[rows])
    assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X))
