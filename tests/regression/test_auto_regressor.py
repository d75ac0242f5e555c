"""AutoRegressor: its accuracy, its units and its held-out predictions."""

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from sklearn.metrics import r2_score

from skts.regression import AutoRegressor

RNG = np.random.default_rng(0)
NOISE, SLOPES = RNG.normal(size=(80, 30, 2)), RNG.uniform(-1, 1, 80)
X = NOISE + SLOPES[:, None, None] * np.linspace(-4, 4, 30)[:, None]


@pytest.fixture(autouse=True)
def small_ensemble(monkeypatch):
    monkeypatch.setattr("skts.classification._forest._N_TREES", 10)
    monkeypatch.setattr("skts.classification._bank._N_FEATURES", 1000)


def fit(*arguments, static_features=None, **options):
    model = AutoRegressor(static_features=static_features, random_state=0)
    return model.fit(*arguments, **options)


def test_trend_is_learned_and_held_out_score_matches_its_predictions():
    model = fit(X[:40], SLOPES[:40])
    assert model.score(X[40:], SLOPES[40:]) > 0.97
    expected = r2_score(SLOPES[:40], model.held_out_predictions_)
    assert model.held_out_score_ == pytest.approx(expected)
    assert model.summary_["weight"].sum() == pytest.approx(1)
    assert model.predict(10 * X).max() <= SLOPES[:40].max() + 1e-9


def test_predictions_follow_the_unit_of_the_target():
    expected = 1e6 + 1000 * fit(X[:20], SLOPES[:20]).predict(X)
    assert_allclose(fit(X[:20], 1e6 + 1000 * SLOPES[:20]).predict(X), expected, atol=5)


def test_zero_weight_equals_row_removal():
    model = fit(X[:30], SLOPES[:30], sample_weight=np.arange(30) >= 10)
    assert_allclose(model.predict(X), fit(X[10:30], SLOPES[10:30]).predict(X))
    assert np.isnan(model.held_out_predictions_[:10]).all()


def test_groups_are_held_out_whole():
    groups = np.arange(80) % 20
    copies = NOISE[groups] + 0.01 * NOISE[::-1]
    assert fit(copies, SLOPES[groups]).held_out_score_ > 0.9
    model = fit(copies, SLOPES[groups], groups=groups)
    assert model.held_out_score_ < 0.3
    assert model.held_out_unit_ == "groups"


def test_static_feature_is_used():
    data = xr.DataArray(
        NOISE, {"age": ("series", SLOPES)}, ("series", "time", "channel")
    )
    model = fit(data[:40], SLOPES[:40], static_features=["age"])
    assert model.score(data[40:], SLOPES[40:]) > 0.9


@pytest.mark.parametrize("n_series", [1, 2, 5])
def test_constant_target_is_predicted(n_series):
    assert_allclose(fit(X[:n_series], np.full(n_series, 7)).predict(X[:3]), 7)


@pytest.mark.parametrize("dtype", ["m8[s]", "U3"])
def test_non_numeric_target_is_refused(dtype):
    with pytest.raises(ValueError, match="y must hold numbers"):
        fit(X, np.arange(80).astype(dtype))


def test_held_out_score_is_relative_to_the_tested_rows():
    y, rows = np.r_[10 * SLOPES[:20], SLOPES[20:30]], np.arange(30)
    model = AutoRegressor(cv=[(rows[:20], rows[20:])], random_state=0).fit(X[:30], y)
    expected = r2_score(y[20:], model.held_out_predictions_[20:])
    assert model.held_out_score_ == pytest.approx(expected)
