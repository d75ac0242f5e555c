"""What every estimator that takes series must do."""

import pickle
import sys
import threading
import warnings

import numpy as np
import pytest
from imblearn.pipeline import make_pipeline
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks

from skts import SwappedAxesWarning
from skts.augmentation import WindowWarping
from skts.neighbors import KNeighborsDTWClassifier
from tests.discovery import SERIES_CLASSES, expected_failures, make, pad, waves

every_estimator = pytest.mark.parametrize("cls", SERIES_CLASSES)
every_classifier = pytest.mark.parametrize(
    "cls", [cls for cls in SERIES_CLASSES if is_classifier(make(cls))]
)
# What an estimator needs, to have work for its threads.
WITH_THREADS = {"AutoAugmenter": {"estimator": KNeighborsDTWClassifier()}}
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def get_output(estimator, X, y):
    """Fit, and return the most detailed result as one array."""
    if hasattr(estimator, "fit_resample"):
        result = estimator.fit_resample(X, y)[0]
    else:
        result = apply_estimator(estimator.fit(X, y), X)
    values = np.concatenate([np.ravel(item) for item in result])
    return values[~np.isnan(values)] if np.isnan(X[0]).any() else values


def apply_estimator(estimator, X):
    for method in "predict_proba", "transform", "predict":
        if hasattr(estimator, method):
            return getattr(estimator, method)(X)
    return estimator.source_indices_


@parametrize_with_checks(
    [make(cls) for cls in SERIES_CLASSES], expected_failed_checks=expected_failures
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@every_estimator
def test_takes_2d_and_3d(cls):
    tags = get_tags(make(cls)).input_tags
    assert tags.two_d_array
    assert tags.three_d_array
    X, y = waves(n_channels=1)
    flat, deep = get_output(make(cls), X[..., 0], y), get_output(make(cls), X, y)
    assert_allclose(flat.ravel(), deep.ravel())


@every_estimator
def test_padded_and_ragged_input_agree(cls):
    X, y = waves(ragged=True)
    padded = np.pad(pad(X), [(0, 0), (0, 2), (0, 0)], constant_values=np.nan)
    ragged = get_output(make(cls), X, y)
    assert np.isfinite(ragged).all()
    assert_allclose(get_output(make(cls), padded, y), ragged)


@every_estimator
def test_input_is_not_modified(cls):
    X, y = waves()
    result = get_output(make(cls), X, y)
    assert_array_equal(X, waves()[0])
    strided = np.asfortranarray(X)
    strided.flags.writeable = False
    assert_array_equal(get_output(make(cls), strided, y), result)


@every_estimator
def test_result_is_fixed_by_the_seed(cls):
    X, y = waves()

    def result(seed):
        return get_output(make(cls, random_state=seed), X, y)

    assert_array_equal(result(np.random.RandomState(0)), result(0))
    assert_array_equal(*(result(np.random.default_rng(0)) for _ in range(2)))


@pytest.fixture
def started_threads(monkeypatch):
    """Split work into the smallest tasks, and list the threads that then start."""
    for name, module in list(sys.modules.items()):
        for constant, size in vars(module).items() if name.startswith("skts.") else ():
            if "TASK_" in constant and isinstance(size, int):
                monkeypatch.setattr(module, constant, 1)
    threads, start = [], threading.Thread.start
    monkeypatch.setattr(
        threading.Thread, "start", lambda self: (threads.append(self), start(self))
    )
    return threads


@pytest.mark.parametrize(
    "cls", [cls for cls in SERIES_CLASSES if "n_jobs" in make(cls).get_params()]
)
def test_threads_start_and_do_not_change_result(cls, started_threads):
    X, y = waves(counts=(12, 10, 9))
    settings = WITH_THREADS.get(cls.__name__, {})
    result = get_output(make(cls, **settings), X, y)
    assert not started_threads
    with parallel_config("threading"):
        assert_array_equal(get_output(make(cls, n_jobs=2, **settings), X, y), result)
    assert started_threads


@every_estimator
def test_pickles_when_fitted(cls):
    X, y = waves()
    estimator = make(cls).fit(X, y)
    assert_array_equal(
        apply_estimator(pickle.loads(pickle.dumps(estimator)), X),
        apply_estimator(estimator, X),
    )


@every_estimator
@pytest.mark.parametrize(
    "case",
    ["constant", "zero", "one step", "two steps", "tiny classes", "huge", "tiny"],
)
def test_degenerate_data_gives_finite_results(cls, case):
    X, y = waves(n_channels=1)
    X, y = {
        "constant": (np.ones_like(X) * y[:, None, None], y),
        "zero": (X * 0, y),
        "one step": (X[:, 3:4], y),
        "two steps": (X[:, 3:5], y),
        "tiny classes": waves(counts=(1, 2, 3)),
        "huge": (X * 1e12, y),
        "tiny": (X * 1e-12, y),
    }[case]
    assert np.isfinite(get_output(make(cls), X, y)).all()


@every_estimator
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_missing_value_error_names_its_index(cls, bad):
    X, y = waves()
    X[4, 7, 1] = bad
    with pytest.raises(ValueError, match=r"series 4, at step 7 .*TimeSeriesImputer"):
        make(cls).fit(X, y)


@every_estimator
def test_swapped_axes_are_detected(cls):
    X, y = waves(n_channels=1, length=8)
    with pytest.raises(ValueError, match="swapaxes"):
        make(cls).fit(X.swapaxes(1, 2), y)
    with warnings.catch_warnings():
        warnings.simplefilter("error", SwappedAxesWarning)
        with pytest.raises(SwappedAxesWarning, match="swapaxes"):
            make(cls).fit(waves(length=8)[0].swapaxes(1, 2), y)


@every_estimator
def test_every_parameter_is_checked_at_fit(cls):
    for name in make(cls).get_params(deep=False):
        with pytest.raises(ValueError, match=f"'{name}' parameter of {cls.__name__}"):
            make(cls, **{name: object()}).fit(*waves())


@pytest.mark.parametrize(
    "cls", [cls for cls in SERIES_CLASSES if not hasattr(cls, "fit_resample")]
)
def test_another_number_of_channels_is_refused(cls):
    with pytest.raises(ValueError, match="3 channel"):
        apply_estimator(make(cls).fit(*waves()), waves(n_channels=3)[0])


@every_classifier
def test_predictions_do_not_depend_on_units(cls):
    X, y = waves()
    new = waves(seed=1)[0]
    expected = make(cls).fit(X, y).predict(new)
    assert_array_equal(make(cls).fit(X * 1000, y).predict(new * 1000), expected)


@every_classifier
def test_follows_a_resampler_and_keeps_its_labels(cls):
    X, y = waves(ragged=True)
    names = np.array(["Run", "RUN", "walking"])
    pipeline = make_pipeline(WindowWarping(random_state=0), make(cls)).fit(X, names[y])
    probabilities = pipeline.predict_proba(X)
    assert list(pipeline.classes_) == sorted(names)
    assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-5)
    assert_array_equal(pipeline.predict(X), pipeline.classes_[probabilities.argmax(1)])


@every_classifier
def test_failed_fit_keeps_state(cls):
    X, y = waves()
    model = make(cls)
    with pytest.raises(ValueError, match="Unknown label type"):
        model.fit(X, y + 0.5)
    with pytest.raises(NotFittedError):
        model.predict(X)
    expected = model.fit(X, y).predict(X)
    with pytest.raises(ValueError, match="Unknown label type"):
        model.fit(X[:, :, :1], y + 0.5)
    assert_array_equal(model.predict(X), expected)
