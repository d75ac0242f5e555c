"""How every estimator reads sensor data: containers, names, units and mistakes."""

import functools
import pickle
import warnings

import numpy as np
import pytest
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier, is_regressor
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score

from skts import SwappedAxesWarning
from skts._core import read_batch
from skts.augmentation import Jittering
from skts.cluster import BarycenterKMeans
from skts.image import RecurrencePlot
from skts.neighbors import KNeighborsDTWClassifier
from skts.preprocessing import ChannelScaler
from tests import test_common
from tests.containers import CONTAINERS, NAMED, NAMES, data_array, frames, log
from tests.discovery import SERIES_CLASSES, make, pad, waves

MODELS = [cls for cls in SERIES_CLASSES if not hasattr(cls, "fit_resample")]
every_estimator = pytest.mark.parametrize("cls", SERIES_CLASSES)
every_model = pytest.mark.parametrize("cls", MODELS)
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

X, Y = waves()
NEW = waves(seed=1)[0]


def apply_estimator(model, X):
    """Return a model's most detailed result, as an array."""
    result = test_common.apply_estimator(model, X)
    return (
        result if isinstance(result, np.ndarray) else read_batch(result)[0].to_dense()
    )


@functools.cache
def fitted(cls):
    """Return a model of named channels, for tests that leave it as it is."""
    return make(cls).fit(frames(X), Y)


@every_model
def test_names_do_not_change_the_fit(cls):
    model = make(cls).fit(data_array(X).drop_vars("age").T, Y)
    assert model.channel_names_in_.tolist() == NAMES
    assert b"xarray" not in pickle.dumps(model)
    expected = apply_estimator(model, NEW)
    assert_array_equal(apply_estimator(model.fit(X, Y), NEW), expected)
    assert not hasattr(model, "channel_names_in_")


@every_model
@pytest.mark.parametrize("kind", CONTAINERS)
def test_every_container_gives_the_same_result(cls, kind):
    model = fitted(cls)
    assert_array_equal(
        apply_estimator(model, CONTAINERS[kind](NEW)), apply_estimator(model, NEW)
    )


@every_model
@pytest.mark.parametrize("kind", ["DataArray", "list of DataFrames", "cells of arrays"])
def test_channels_are_matched_by_name(cls, kind):
    model = fitted(cls)
    wider = NAMED[kind](NEW[..., [1, 1, 0]], ["pressure", "label", "flow"])
    assert_array_equal(apply_estimator(model, wider), apply_estimator(model, NEW))
    with pytest.raises(ValueError, match=r"lacks the channel\(s\) \['pressure'\]"):
        apply_estimator(model, NAMED[kind](NEW, ["flow", "speed"]))


@pytest.mark.parametrize("cls", [cls for cls in MODELS if cls is not RecurrencePlot])
@pytest.mark.parametrize(
    ("unit", "zero", "dtype"),
    [(1000, 0, "float64"), (0.01, 1013, "float64"), (5, 273.15, "float32")],
)
def test_results_are_invariant_to_channel_scale_and_offset(cls, unit, zero, dtype):
    def convert_units(X):
        return (X * [1, unit] + [0, zero]).astype(dtype)

    model = make(cls).fit(convert_units(X), Y)
    found, expected = (
        apply_estimator(model, convert_units(NEW)),
        apply_estimator(fitted(cls), NEW),
    )
    assert_allclose(found, expected, rtol=0.01, atol=0.01)
    if hasattr(model, "predict") and not is_regressor(model):
        assert_array_equal(model.predict(convert_units(NEW)), fitted(cls).predict(NEW))


@every_estimator
def test_log_is_refused(cls):
    with pytest.raises(ValueError, match="make_windows"):
        make(cls).fit(log(), np.arange(60) % 2)


@every_estimator
def test_one_series_as_a_column_is_refused(cls):
    with pytest.raises(ValueError, match=r"X\[None\]"):
        make(cls).fit(X[0, :, :1], np.arange(24) % 2)


@every_model
def test_single_window_error_has_hint(cls):
    with pytest.raises(ValueError, match=r"X\[None\]") as refusal:
        apply_estimator(fitted(cls), X[0])
    assert "swapaxes" not in str(refusal.value)


@pytest.mark.parametrize("ragged", [False, True])
def test_column_is_refused_at_predict_time(ragged):
    series, y = waves(n_channels=1, ragged=ragged)
    with pytest.raises(ValueError, match=r"X\[None\]"):
        KNeighborsDTWClassifier().fit(series, y).predict(series[0])


# Scaling a channel has the same meaning at any length.
@pytest.mark.parametrize("cls", [cls for cls in MODELS if cls is not ChannelScaler])
def test_length_far_from_the_training_one_is_refused(cls):
    model, recording = fitted(cls), NEW.reshape(-1, 2)
    assert len(apply_estimator(model, [recording[:6], recording[:96]])) == 2
    for series in recording[None, :97], X[:, :5], pad([X[0], X[1, :5]]):
        with pytest.raises(ValueError, match="make_windows"):
            apply_estimator(model, series)


def test_training_on_several_lengths_allows_any():
    series = [X[0, :, 0], X[1, :3, 0]]
    for given in series, pad([x[:, None] for x in series])[..., 0]:
        model = KNeighborsDTWClassifier().fit(given, [0, 1])
        assert model.predict([*series, np.tile(series[0], 5)]).tolist()[:2] == [0, 1]


@every_estimator
@pytest.mark.parametrize("dtype", ["S", object])
def test_byte_labels_are_kept(cls, dtype):
    labels = np.array([b"idle", b"run", b"fault"], dtype=dtype)[Y]
    estimator = make(cls)
    if hasattr(cls, "fit_resample"):
        assert set(estimator.fit_resample(X, labels)[1]) == set(labels)
    elif not is_regressor(estimator) and is_classifier(estimator.fit(X, labels)):
        assert set(estimator.predict(X)) <= set(estimator.classes_) == set(labels)


@every_estimator
def test_fitting_methods_are_atomic(cls, monkeypatch):
    def interrupt(*args, **kwargs):
        raise KeyboardInterrupt

    estimator = make(cls)
    before = dict(vars(estimator))
    # Output is built last, when the fit itself is over.
    monkeypatch.setattr(cls, "transform", interrupt, raising=False)
    monkeypatch.setattr("skts._core.inputs.collections.match_container", interrupt)
    for method in "fit_resample", "fit_transform":
        if hasattr(estimator, method):
            with pytest.raises(KeyboardInterrupt):
                getattr(estimator, method)(list(X), Y)
    assert vars(estimator) == before


@every_estimator
def test_warning_of_swapped_axes_points_at_the_caller(cls):
    estimator, swapped = make(cls), waves(length=8)[0].swapaxes(1, 2)
    methods = "fit_resample", "fit_transform", "fit"
    method = next(getattr(estimator, m) for m in methods if hasattr(estimator, m))
    with warnings.catch_warnings(record=True, action="always") as caught:
        method(swapped, Y)
    assert SwappedAxesWarning in {item.category for item in caught}
    assert {item.filename for item in caught} == {__file__}


def search(X, y=Y):
    pipeline = make_pipeline(Jittering(random_state=0), KNeighborsDTWClassifier())
    grid = {"jittering__sigma": [0.1, 30], "kneighborsdtwclassifier__n_neighbors": [3]}
    search = GridSearchCV(pipeline, grid, cv=GroupKFold(3), error_score="raise")
    return search.fit(X, y, groups=np.arange(len(y)) % 3)


@pytest.mark.parametrize("kind", [kind for kind in CONTAINERS if "first" not in kind])
def test_search_over_a_pipeline_takes_every_container(kind):
    found, expected = search(CONTAINERS[kind](X)), search(X)
    scores = (item.cv_results_["mean_test_score"] for item in (found, expected))
    assert_array_equal(*scores)
    assert_array_equal(found.predict(CONTAINERS[kind](NEW)), expected.predict(NEW))


@pytest.mark.parametrize("first", ["time", "channel"])
@pytest.mark.parametrize("length", [24, len(X)])
def test_splitting_along_another_dimension_than_series_is_refused(first, length):
    given = data_array(X[:, :length]).transpose(first, ...)
    with pytest.raises(ValueError, match="inconsistent numbers"):
        search(given)
    with pytest.raises(ValueError, match=r"transpose|lacks the channel"):
        cross_val_score(
            BarycenterKMeans(),
            given,
            cv=2 if first == "channel" else 3,
            error_score="raise",
        )
