"""The flat forest, against scikit-learn's trees."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.tree import ExtraTreeClassifier

from skts.classification._forest import Forest, grow_forest
from skts.classification._migrations import _flatten_tree

X, X_NEW = np.random.default_rng(0).normal(size=(2, 100, 4)).astype(np.float32)


def test_class_shares_match_scikit_learn_within_bounds():
    y = np.arange(100) % 3 * 2
    train, new = (np.where(table > 1, np.nan, table) for table in (X, X_NEW))
    trees = [
        ExtraTreeClassifier(max_depth=depth, random_state=0).fit(train, y)
        for depth in (1, 4, None)
    ]
    sums = Forest.join(list(map(_flatten_tree, trees)), 5).sum_outputs(new)
    assert_allclose(sums[:, ::2], sum(t.predict_proba(new) for t in trees), 1e-6)
    assert not sums[:, 1::2].any()


def predict(train, y, new, weights=1.0, max_features=0.5):
    rows, rng = np.arange(len(y)), np.random.default_rng(0)
    weights, splits = np.full(len(y), weights), [(rows, rows[:0])]
    forest, n_trees, _ = grow_forest(train, y, weights, splits, max_features, rng, None)
    return forest.sum_outputs(new) / n_trees


@pytest.mark.parametrize("is_regression", [False, True])
def test_grown_forest_agrees_with_scikit_learn_within_bounds(is_regression):
    y = X[:, 0] / 4 if is_regression else np.digitize(X[:, 0] + X[:, 1], [-1, 0.5])
    options = {"max_features": 0.5, "random_state": 0}
    if is_regression:
        expected = ExtraTreesRegressor(**options).fit(X, y).predict(X_NEW)[:, None]
    else:
        peer = ExtraTreesClassifier(class_weight="balanced", **options)
        expected = peer.fit(X, y).predict_proba(X_NEW)
    assert np.abs(predict(X, y, X_NEW) - expected).mean() < 0.035
    assert_allclose(
        predict(X, y, X), y[:, None] if is_regression else np.eye(3)[y], 1e-6
    )


def test_split_takes_the_feature_that_separates_the_classes():
    y = np.arange(100) % 2
    train, new = (np.column_stack([table, y]) for table in (X, X_NEW))
    assert_allclose(predict(train, y, new, max_features=1.0), np.eye(2)[y])


def test_inseparable_rows_give_weighted_means():
    constant, weights = np.ones((3, 2)), np.array([1.0, 1, 2])
    assert_allclose(predict(constant, np.array([0.0, 4, 8]), constant, weights), 5)
    assert_allclose(predict(constant, np.array([0, 0, 1]), constant), 0.5)
