"""AutoClassifier with unlabelled series."""

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skts.classification import AutoClassifier, _self_training
from skts.datasets import make_cylinder_bell_funnel

X, Y = make_cylinder_bell_funnel(130, noise=2, random_state=0)
RANKS = np.array([np.sum(Y[:row] == label) for row, label in enumerate(Y)])
LABELED, POOL, TEST = RANKS < 3, (RANKS >= 3) & (RANKS < 50), RANKS >= 50


@pytest.fixture(autouse=True)
def small_ensemble(monkeypatch):
    monkeypatch.setattr("skts.classification._forest._N_TREES", 10)
    monkeypatch.setattr("skts.classification._bank._N_FEATURES", 1000)


def fit(pool=None, y=Y[LABELED]):
    return AutoClassifier(random_state=0).fit(X[LABELED], y, X_unlabeled=pool)


def test_balanced_pool_raises_the_accuracy():
    model = fit(X[POOL])
    assert model.score(X[TEST], Y[TEST]) > fit().score(X[TEST], Y[TEST]) + 0.02
    assert model.summary_["weight"].sum() == pytest.approx(1)
    assert model.held_out_proba_.shape == (9, 3)


@pytest.mark.parametrize(
    "pool",
    [
        X[POOL & (Y == 0)],
        np.sin(np.arange(40)[:, None, None] + 0.3 * np.arange(128)[:, None]),
        [],
    ],
)
def test_imbalanced_unknown_or_empty_pool_changes_nothing(pool):
    assert_allclose(fit(pool).predict_proba(X[TEST]), fit().predict_proba(X[TEST]))


def test_labels_do_not_return_through_copies_in_the_pool(monkeypatch):
    monkeypatch.setattr(_self_training, "_DEFAULT_WEIGHTS", (0.85, 0.85))
    noise = np.random.default_rng(0).normal(size=(60, 30))
    model = AutoClassifier(random_state=0)
    model.fit(noise, np.arange(60) % 2, X_unlabeled=np.tile(noise, (2, 1)))
    assert model.summary_["held_out_score"]["self-training"] < 0.7
    assert model.held_out_score_ < 0.7


def test_unlabeled_windows_that_overlap_a_test_window_are_purged(monkeypatch):
    def make_windows(values, starts):
        coordinates = {"start": ("series", starts), "end": ("series", starts + 10)}
        return xr.DataArray(values, coordinates, ("series", "time", "channel"))

    def record_rows(gram, one_hot, shares, rows):
        folds.append(set(rows.tolist()))
        return train(gram, one_hot, shares, rows)[0], 0.0

    folds, train = [], _self_training._run_self_training
    monkeypatch.setattr(_self_training, "_run_self_training", record_rows)
    starts = 100 * np.arange(9)
    pool = make_windows(X[POOL][:18], np.r_[starts + 5, starts + 50])
    model = AutoClassifier(random_state=0)
    model.fit(make_windows(X[LABELED], starts), Y[LABELED], X_unlabeled=pool)
    assert len(folds) > 2
    for rows in folds[1:]:
        tested = set(range(9)) - rows
        assert set(range(9, 27)) - rows == {row + 9 for row in tested}


def test_pool_reaches_the_classifier_in_a_search():
    pipeline = make_pipeline(AutoClassifier(random_state=0))
    search = GridSearchCV(pipeline, {}, cv=2, error_score="raise")
    search.fit(X[LABELED], Y[LABELED], autoclassifier__X_unlabeled=X[POOL])
    assert "self-training" in search.best_estimator_[-1].summary_.index


def test_pool_with_other_channels_is_refused():
    with pytest.raises(ValueError, match="X_unlabeled has 2 channel"):
        fit(X[POOL].repeat(2, axis=2))


def test_pool_does_not_override_a_decisive_static_feature():
    noise, y = np.random.default_rng(0).normal(size=(120, 30)), np.arange(120) % 2
    data = xr.DataArray(noise, {"code": ("series", y)}, ("series", "time"))
    model = AutoClassifier(static_features=["code"], random_state=0)
    model.fit(data[:6], y[:6], X_unlabeled=data[6:60])
    assert model.score(data[60:], y[60:]) == 1
