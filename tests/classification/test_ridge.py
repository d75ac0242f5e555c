"""The ridge classifier, against plain refits and on data whose truth is known."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import RandomOverSampler
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn import config_context
from sklearn.datasets import load_iris
from sklearn.linear_model import Ridge, RidgeClassifierCV
from sklearn.metrics import balanced_accuracy_score, log_loss, recall_score
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from skts._validation import Folds
from skts.augmentation import ADASYN, SMOTE, Jittering, Mixup
from skts.classification import BalancedRidgeClassifier
from skts.classification._least_squares import solve_ridge
from skts.features import IntervalFeatures, RocketTransform
from skts.model_selection import AugmentedClassifier


def make_blobs(counts, n_features, distance=3.0, seed=0):
    """Return Gaussian classes whose centres are about `distance` apart."""
    centers = np.random.default_rng(0).normal(size=(len(counts), n_features))
    centers *= distance / np.sqrt(2) / np.linalg.norm(centers, axis=1, keepdims=True)
    rng = np.random.default_rng(seed + 1)
    y = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    return centers[y] + rng.normal(size=(len(y), n_features)), y


@parametrize_with_checks([BalancedRidgeClassifier()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n_features", [3, 20, 160])
@pytest.mark.parametrize("kind", ["rows", "groups", "halves", "in time"])
def test_closed_form_scores_equal_refits(n_features, kind):
    X, y = make_blobs((40, 24, 16), n_features)
    rng, rows = np.random.default_rng(0), np.arange(len(y))
    weights, alphas = rng.uniform(0.5, 2, len(y)), np.array([0.02, 3])
    groups = rows if kind == "rows" else rng.integers(9, size=len(y))
    groups = groups % 2 if kind == "halves" else groups
    if kind == "in time":
        splits = list(TimeSeriesSplit(2, test_size=6).split(X))
        folds = Folds.from_splits(splits, y, rows)
    else:
        splits = [(groups != item, groups == item) for item in set(groups)]
        folds = Folds.from_groups(y, groups)
    path = solve_ridge(X, rows, y, weights, folds, alphas, weights)

    variances = np.cov(X.T, aweights=weights, ddof=0).diagonal()
    Z, one_hot = X / np.sqrt(variances * n_features), np.eye(3)[y]
    for index, alpha in enumerate(alphas):
        whole = Ridge(alpha).fit(Z, one_hot, weights).predict(Z)
        assert_allclose(
            X @ path.coef[index].T + path.intercept[index], whole, atol=1e-9
        )
        for train, test in splits:
            refit = Ridge(alpha).fit(Z[train], one_hot[train], weights[train])
            assert_allclose(
                path.held_out[index, test], refit.predict(Z[test]), atol=1e-9
            )


@pytest.mark.parametrize("counts", [(60, 4), (40, 40, 4, 3), (40, 20, 1)])
def test_rare_classes_do_better_than_with_class_weights(counts):
    X, y = make_blobs(counts, 500, distance=9)
    X_new, y_new = make_blobs([200] * len(counts), 500, distance=9, seed=1)
    actual, reference = (
        balanced_accuracy_score(y_new, model.fit(X, y).predict(X_new))
        for model in (
            BalancedRidgeClassifier(),
            RidgeClassifierCV(class_weight="balanced"),
        )
    )
    assert actual > reference + 0.05


@pytest.mark.parametrize("counts", [(1,) * 8, (30, 1), (1, 30, 1), (9, 9, 1)])
def test_a_class_of_one_is_predicted(counts):
    X, y = make_blobs(counts, 50, distance=20)
    X_new, y_new = make_blobs([50] * len(counts), 50, distance=20, seed=1)
    model = BalancedRidgeClassifier().fit(X, y)
    assert recall_score(y_new, model.predict(X_new), average=None).min() > 0.9
    assert log_loss(y_new, model.predict_proba(X_new)) < 0.7 * np.log(len(counts))
    is_alone = np.array(counts)[y] == 1
    assert_array_equal(np.isnan(model.held_out_logits_).any(axis=1), is_alone)


@pytest.mark.parametrize(
    ("prior", "odds"),
    [("balanced", 1), ("empirical", 0.1), ([1, 4], 4), ({1: 0.2, 0: 0.8}, 0.25)],
)
def test_probabilities_are_those_of_bayes_rule(prior, odds):
    rng, y = np.random.default_rng(0), np.repeat([0, 1], [10_000, 1000])
    X = rng.normal(size=(len(y), 1)) + 2 * y[:, None]
    model = BalancedRidgeClassifier(class_prior=prior).fit(X, y)
    x = np.linspace(-2, 4, 13)
    expected = expit(2 * (x - 1) + np.log(odds))
    assert_allclose(model.predict_proba(x[:, None])[:, 1], expected, atol=0.03)
    assert_allclose(model.decision_function(X), X @ model.coef_[0] + model.intercept_)


def test_a_class_between_two_others_is_not_masked():
    X, y = load_iris(return_X_y=True)
    assert RidgeClassifierCV().fit(X, y).score(X, y) < 0.87
    assert BalancedRidgeClassifier().fit(X, y).score(X, y) > 0.92


def test_units_and_constant_columns_do_not_matter():
    X, y = make_blobs((20, 5, 9), 10)
    changed = np.column_stack([X * np.logspace(-9, 9, 10), np.full(len(y), 0.1)])
    changed[:, 5] += 1e6
    actual, expected = (
        BalancedRidgeClassifier().fit(item, y).predict_proba(item)
        for item in (changed, X)
    )
    assert_allclose(actual, expected, atol=1e-5)


def test_constant_features_give_the_priors():
    y = np.repeat([0, 1], [30, 10])
    model = BalancedRidgeClassifier().fit(np.ones((40, 3)), y)
    assert_allclose(model.predict_proba(np.ones((1, 3))), 0.5, atol=0.05)


NOISE, FRESH = np.random.default_rng(0).normal(size=(2, 60, 200))
COIN = np.arange(60) % 2


def compute_confidence(model):
    return model.predict_proba(FRESH).max(axis=1).mean()


@pytest.mark.parametrize("cv", [None, 4, GroupKFold(3)])
def test_groups_are_left_out_whole(cv):
    groups = np.arange(180) % 60
    X = NOISE[groups] + np.random.default_rng(1).normal(0, 0.1, (180, 200))
    assert BalancedRidgeClassifier().fit(X, COIN[groups]).held_out_score_ == 1
    model = BalancedRidgeClassifier(cv=cv).fit(X, COIN[groups], groups=groups)
    assert model.held_out_score_ < 0.7
    assert compute_confidence(model) < 0.7


@pytest.mark.parametrize("cls", [Jittering, SMOTE, Mixup])
@pytest.mark.parametrize("cv", [None, 3, KFold(3)])
def test_no_row_is_validated_against_its_copies(cls, cv):
    sampler, ridge = cls(n_copies=3, random_state=0), BalancedRidgeClassifier(cv=cv)
    for model in (
        AugmentedClassifier(sampler, ridge).fit(NOISE, COIN).estimator_,
        make_pipeline(sampler, FunctionTransformer(np.copy), ridge).fit(NOISE, COIN)[
            -1
        ],
    ):
        assert model.held_out_score_ < 0.7
        assert compute_confidence(model) < 0.7


def test_duplicates_from_any_library_act_as_weights():
    X, y = make_blobs((20, 4), 100)
    sampler = RandomOverSampler(random_state=0)
    model = make_pipeline(sampler, BalancedRidgeClassifier())
    sampler.fit_resample(X, y)
    repeats = np.bincount(sampler.sample_indices_)
    expected = BalancedRidgeClassifier().fit(X, y, repeats).predict_proba(X)
    assert_allclose(model.fit(X, y).predict_proba(X), expected, atol=1e-6)


def test_equal_rows_of_a_narrow_table_are_separate_observations():
    y = np.arange(200) % 2
    model = BalancedRidgeClassifier().fit(y[:, None], y)
    assert model.predict_proba([[1]])[0, 1] > 0.95


def test_classes_that_lie_in_one_group_each_give_a_warning():
    X, y = make_blobs((10, 10), 30, distance=10)
    with pytest.warns(UserWarning, match="several groups"):
        model = BalancedRidgeClassifier().fit(X, y, groups=y)
    assert np.isnan(model.held_out_score_)
    assert model.score(X, y) == 1


@pytest.mark.parametrize("cv", [None, TimeSeriesSplit(2)])
def test_weight_zero_removes_a_row(cv):
    X, y = make_blobs((20, 12, 3), 10)
    is_kept, positions = y < 2, np.cumsum(y < 2) - 1
    splits = cv and [[positions[s[is_kept[s]]] for s in fold] for fold in cv.split(X)]
    weighted = BalancedRidgeClassifier(cv=cv).fit(X, y, sample_weight=is_kept)
    expected = BalancedRidgeClassifier(cv=splits).fit(X[is_kept], y[is_kept])
    assert_allclose(weighted.predict_proba(X), expected.predict_proba(X))


@pytest.mark.parametrize("shape", [(20_000, 200), (200, 20_000), (1500, 1500)])
@pytest.mark.parametrize("cv", [None, 3])
def test_scratch_memory_stays_within_working_memory(shape, cv):
    X, y = make_blobs((shape[0] * 9 // 10, shape[0] // 10), shape[1], distance=30)
    X = X.astype(np.float32)
    with config_context(working_memory=12):
        tracemalloc.start()
        model = BalancedRidgeClassifier(cv=cv).fit(X, y)
        accuracy = model.score(X, y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 12 * 2**20
    assert min(accuracy, model.held_out_score_) > 0.95
    assert len(pickle.dumps(model)) < X.nbytes / 10


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"alphas": [1, 0]}, "'alphas' parameter"),
        ({"cv": "loo"}, "'cv' parameter"),
        ({"class_prior": [1, -1]}, "'class_prior' parameter"),
        ({"class_prior": [1, 2, 3]}, r"each of the classes \[0, 1\]"),
        ({"class_prior": {"0": 1, 1: 1}}, r"each of the classes \[0, 1\]"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        BalancedRidgeClassifier(**parameters).fit(NOISE, COIN)


def test_series_are_refused_with_the_remedy():
    with pytest.raises(ValueError, match="RocketTransform"):
        BalancedRidgeClassifier().fit(NOISE[..., None], COIN)


@pytest.mark.parametrize("cls", [SMOTE, ADASYN])
def test_interpolated_rows_neither_leak_nor_move_the_boundary(cls):
    X, y = make_blobs((60, 12), 200, distance=0)
    ridge = BalancedRidgeClassifier(class_prior="empirical")
    model = make_pipeline(cls(random_state=0), ridge).fit(X, y)
    assert np.isfinite(ridge.held_out_logits_).all(axis=1).sum() == len(y)
    assert ridge.held_out_score_ < 0.7
    assert_allclose(ridge.class_prior_, [5 / 6, 1 / 6])
    model.set_params(balancedridgeclassifier__class_prior="balanced")
    fresh = make_blobs((200, 200), 200, seed=1)
    expected = (
        BalancedRidgeClassifier().fit(*make_blobs((60, 12), 200)).predict(fresh[0])
    )
    predicted = model.fit(*make_blobs((60, 12), 200)).predict(fresh[0])
    assert predicted.mean() == pytest.approx(expected.mean(), abs=0.08)


@pytest.mark.parametrize("features", [IntervalFeatures(), RocketTransform(500)])
def test_features_do_not_hide_interpolated_series(features):
    X, y = make_blobs((40, 10), 32, distance=0)
    ridge = BalancedRidgeClassifier()
    make_pipeline(SMOTE(random_state=0), features, ridge).fit(X, y)
    assert_array_equal(np.isfinite(ridge.held_out_logits_[:, 0]), np.arange(80) < 50)


def test_collinear_rows_are_originals(rng):
    levels = rng.integers(3, size=(2000, 6)).astype(float)
    levels[-1] = 1
    for X in levels, rng.random((2000, 1)) * rng.random(30), rng.random((2000, 2)):
        ridge = BalancedRidgeClassifier().fit(X, np.arange(2000) % 2)
        assert np.isfinite(ridge.held_out_logits_).all()


def test_a_series_of_priors_is_read_by_label():
    X, y = make_blobs((4, 12), 5)
    ridge = BalancedRidgeClassifier(class_prior=pd.Series(y).value_counts())
    assert_allclose(ridge.fit(X, y).class_prior_, [0.25, 0.75])


def test_a_single_group_is_no_group():
    X, y = make_blobs((20, 4), 100)
    ridge = BalancedRidgeClassifier().fit(X, y, groups=["pump"] * len(y))
    assert_array_equal(ridge.coef_, BalancedRidgeClassifier().fit(X, y).coef_)


@pytest.mark.parametrize("counts", [(100,) * 3, (3,) * 7, (4, 4), (50, 5, 5, 9)])
@pytest.mark.parametrize("n_varying", [0, 1, 3])
@pytest.mark.parametrize("cv", [None, 10])
def test_constant_features_do_not_score_above_chance(counts, n_varying, cv, rng):
    y = rng.permutation(np.arange(len(counts)).repeat(counts))
    X = np.ones((len(y), 5))
    X[:n_varying] += rng.normal(size=(n_varying, 5))
    model = BalancedRidgeClassifier(cv=cv).fit(X, y, groups=np.arange(len(y)))
    assert model.held_out_score_ < 1 / len(counts) + (0.3 if n_varying else 0.01)
