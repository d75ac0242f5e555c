import numpy as np
import pandas as pd
import pytest
import xarray as xr
from imblearn.pipeline import make_pipeline
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

from skts.augmentation import Jittering
from skts.classification import AutoClassifier
from skts.features import IntervalFeatures
from skts.inspection import channel_importance
from skts.irregular import IrregularSeries, SummaryFeatures
from tests.containers import CONTAINERS, NAMED, NAMES, data_array, frames
from tests.discovery import pad

Y = np.arange(20) % 2
X = np.random.default_rng(0).normal(size=(20, 12, 2))
X[..., 1] += 10 * Y[:, None]
RAGGED = [x[: 6 + row // 3] for row, x in enumerate(X)]


def make_tree(first=None):
    first = IntervalFeatures(max_depth=0) if first is None else first
    return make_pipeline(first, DecisionTreeClassifier(random_state=0))


def compute_importance(model, X, y=Y, **options):
    return channel_importance(model, X, y, n_repeats=2, random_state=0, **options)


def record_scorer_inputs(X):
    """Return what the scorer is given: `X`, then each channel's two shuffles."""
    recorded = []
    compute_importance(
        RidgeClassifier(), X, scoring=lambda _, X, y: recorded.append(X) or 0
    )
    return recorded


@pytest.mark.parametrize("kind", CONTAINERS)
def test_informative_channel_is_found_in_every_container(kind):
    provided = CONTAINERS[kind](X)
    table = compute_importance(make_tree().fit(provided, Y), provided)
    channels = table[~table["static"]]
    assert channels.index.tolist() == (NAMES if kind in NAMED else [0, 1])
    assert_array_equal(channels, compute_importance(make_tree().fit(X, Y), X))
    assert channels["importance"].iloc[1] > 0.3
    assert np.count_nonzero(table["importance"]) == 1


def test_importance_equals_score_decrease():
    means = FunctionTransformer(lambda X: X.mean(axis=1))
    target, weights = X[..., 0].mean(axis=1), 1.0 + Y
    model = make_pipeline(means, LinearRegression()).fit(X, target)
    scores = [
        model.score(inputs, target, weights) for inputs in record_scorer_inputs(X)
    ]
    decreases = scores[0] - np.reshape(scores[1:], (2, 2))
    table = compute_importance(model, X, target, sample_weight=weights)
    assert_allclose(table["importance"], decreases.mean(axis=1))
    assert_allclose(table["std"], decreases.std(axis=1))


def test_permutation_moves_whole_channels():
    shuffled = record_scorer_inputs(X)[1]
    assert_array_equal(shuffled[..., 1], X[..., 1])
    assert sorted(shuffled[..., 0].tolist()) == sorted(X[..., 0].tolist())
    assert (shuffled[..., 0] != X[..., 0]).all()


def test_permutation_preserves_lengths_and_values():
    shuffled = record_scorer_inputs(RAGGED)[1]
    assert_array_equal(record_scorer_inputs(pad(RAGGED))[1], pad(shuffled))
    for expected, new in zip(RAGGED, shuffled, strict=True):
        assert_array_equal(new[:, 1], expected[:, 1])
        assert any(
            np.isin(new[:, 0], x[:, 0]).all() for x in RAGGED if x is not expected
        )


def test_missing_values_are_passed_to_estimator():
    incomplete = X.copy()
    incomplete[::3, 4, 1] = np.nan
    model = make_tree(FunctionTransformer(lambda X: np.nanmean(X, axis=1))).fit(
        incomplete, Y
    )
    assert compute_importance(model, incomplete)["importance"].idxmax() == 1


@pytest.mark.parametrize("kind", ["DataArray", "cells of arrays", "polars lists"])
def test_static_features_have_rows(kind):
    provided, is_old = NAMED[kind](X), np.arange(20) > 9
    ages = FunctionTransformer(lambda X: np.asarray(X["age"])[:, None])
    table = compute_importance(make_tree(ages).fit(provided, is_old), provided, is_old)
    assert table.index[table["importance"] > 0].tolist() == ["age"]
    assert table.loc["age", "static"]
    assert_array_equal(provided["age"], 20 + np.arange(20))


def test_static_coordinates_of_separate_series_have_rows():
    series, is_old = list(data_array(X)), np.arange(20) > 9
    ages = FunctionTransformer(lambda X: [[x["age"].item()] for x in X])
    table = compute_importance(make_tree(ages).fit(series, is_old), series, is_old)
    assert table.index[table["importance"] > 0].tolist() == ["age"]


def test_fitted_channel_names_select_and_label_channels():
    pipeline = make_pipeline(Jittering(random_state=0), *make_tree())
    search = GridSearchCV(pipeline, {}, cv=2).fit(frames(X), Y)
    wider = [x[NAMES[::-1]].assign(note="text") for x in frames(X)]
    assert_frame_equal(
        compute_importance(search, wider), compute_importance(search, frames(X))
    )
    assert_frame_equal(
        compute_importance(search, X), compute_importance(search, frames(X))
    )


@pytest.mark.parametrize("signal", ["pH", "age"])
def test_records_are_shuffled_by_variable(signal):
    records = [
        IrregularSeries(
            [0, 1],
            ["HR", "pH"],
            [70, label * (signal == "pH")],
            {"age": label * (signal == "age")},
        )
        for label in Y
    ]
    table = compute_importance(make_tree(SummaryFeatures()).fit(records, Y), records)
    assert table["static"].to_dict() == {"HR": False, "pH": False, "age": True}
    assert table.index[table["importance"] > 0].tolist() == [signal]


def test_2d_table_is_one_channel():
    table = pd.DataFrame(X[..., 1]).add_prefix("t")
    result = compute_importance(RidgeClassifier().fit(table, Y), table)
    assert result.index.tolist() == [0]
    assert result.loc[0, "importance"] > 0.3


def test_result_does_not_depend_on_n_jobs():
    model = make_tree().fit(RAGGED, Y)
    with parallel_config("threading"):
        assert_frame_equal(
            compute_importance(model, RAGGED, n_jobs=2),
            compute_importance(model, RAGGED),
        )


def test_invalid_arguments_raise():
    model = make_tree().fit(X, Y)
    with pytest.raises(ValueError, match="at least two"):
        compute_importance(model, X[:1], Y[:1])
    with pytest.raises(ValueError, match="'scoring' parameter"):
        compute_importance(model, X, scoring=["accuracy", "f1"])


def test_byte_labels_and_statics_along_a_dimension_of_any_name():
    coordinates = {"run": np.arange(20), "load": ("run", Y + X[:, 0, 0] / 10)}
    noise = xr.DataArray(X[..., :1], coordinates, ("run", "time", "channel"))
    y = np.array([b"ok", b"worn"])[Y]
    model = AutoClassifier(static_features=["load"], random_state=0).fit(noise, y)
    table = channel_importance(model, noise, y, random_state=0)
    assert table.index.tolist() == [0, "load"]
    assert table.loc["load", "importance"] > 0.1
