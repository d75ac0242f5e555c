import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

from skts.classification import AutoClassifier
from skts.features import IntervalFeatures
from skts.inspection import compute_attributions
from tests.containers import CONTAINERS

Y = np.arange(30) % 2
X = np.random.default_rng(0).normal(size=(30, 40, 2))
X[Y == 1, 20:24, 1] += 8
FLATTEN = FunctionTransformer(lambda X: np.reshape(X, (len(X), -1)))


def make_tree():
    return make_pipeline(
        IntervalFeatures(max_depth=0), DecisionTreeClassifier(random_state=0)
    )


def test_linear_model_gets_exact_shapley_values():
    model = make_pipeline(FLATTEN, LinearRegression()).fit(X, X[:, 3, 0] + Y)
    options = {"reference": X[:4], "n_segments": 40, "n_repeats": 4}
    result = compute_attributions(model, X[5:7], **options)
    expected = model[-1].coef_.reshape(40, 2) * (X[5:7] - X[:4].mean(axis=0))
    assert_allclose(result, expected, atol=1e-12)
    assert_allclose(result["output"], model.predict(X[5:7]))
    with config_context(working_memory=0.1):
        assert_allclose(
            compute_attributions(model, X[5:7], **options), expected, 1, 1e-9
        )


def test_planted_pattern_is_found_by_auto_classifier():
    model = AutoClassifier(random_state=0).fit(X[4:], Y[4:])
    result = compute_attributions(model, X[[1]], reference=X[Y == 0], random_state=0)
    assert result["label"].item() == 1
    assert result[0, 20:24, 1].sum() > 0.7 * abs(result).sum()
    assert_allclose(result["output"], model.predict_proba(X[[1]])[:, 1], rtol=1e-5)
    assert_allclose(result.sum(), result["output"] - result["reference_output"])


def test_redundant_patterns_share_the_attribution():
    series = np.zeros((1, 20, 1))
    series[0, [2, 16]] = 1
    pool = np.r_[0 * series, series]
    maximum = FunctionTransformer(lambda X: X.max(axis=1))
    model = make_pipeline(maximum, DecisionTreeClassifier()).fit(pool, ["ok", "peak"])
    result = compute_attributions(model, series, reference=pool[:1], n_segments=20)
    assert_allclose(result, series / 2)


@pytest.mark.parametrize("kind", CONTAINERS)
def test_every_container_gives_the_same_attributions(kind):
    convert = CONTAINERS[kind]
    model = make_tree().fit(convert(X), Y)
    result = compute_attributions(
        model, convert(X[:2]), reference=convert(X[2::2]), label=1, n_repeats=1
    )
    result = result.transpose("series", "time", "channel")
    assert_allclose(result[1, 20:24, 1].sum(), 1)
    assert_allclose(abs(result).sum(), 1)


def test_result_has_the_shape_of_tables_and_ragged_series():
    table = pd.DataFrame(X[..., 1]).add_prefix("t")
    model = RidgeClassifier().fit(table, Y)
    result = compute_attributions(model, table[:2], reference=table[::2])
    assert result.shape == (2, 40)
    assert_allclose(result["output"], abs(model.decision_function(table[:2])))
    ragged = [X[1, :30], X[3]]
    result = compute_attributions(make_tree().fit(X, Y), ragged, reference=X[::2])
    assert_array_equal(result.notnull().sum("time"), [[30, 30], [40, 40]])


def test_single_data_array_keeps_its_channels_and_statics():
    coordinates = {"channel": ["a", "b"], "load": ("series", 1.0 * Y)}
    windows = xr.DataArray(X, coordinates, ("series", "time", "channel"))
    wider = windows.reindex(channel=["b", "extra", "a"], fill_value=0)
    result = compute_attributions(
        make_tree().fit(windows, Y), wider[1], reference=wider[::2]
    )
    assert result.dims == ("time", "channel")
    assert_allclose(result.sum("time"), [1, 0, 0], atol=1e-12)
    load = FunctionTransformer(lambda X: X["load"].to_numpy()[:, None])
    model = make_pipeline(load, LinearRegression()).fit(windows, Y)
    result = compute_attributions(model, windows[1], reference=windows[::2])
    assert_allclose([result["reference_output"], abs(result).sum()], [1, 0], atol=1e-9)


def test_invalid_arguments_raise():
    model = make_tree().fit(X, Y)
    with pytest.raises(ValueError, match="no class 'leak'"):
        compute_attributions(model, X[:1], reference=X, label="leak")
    with pytest.raises(ValueError, match=r"pass \[series\]"):
        compute_attributions(model, X[:1], reference=X[0])
