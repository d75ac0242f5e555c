"""Finds every public estimator and function, so that a new one is tested unasked."""

import importlib
import importlib.util
import inspect
import pkgutil

import numpy as np
from sklearn.base import BaseEstimator, clone

import skts

NEEDS = {"deep": "torch", "plotting": "matplotlib"}
PACKAGES = [
    importlib.import_module(f"skts.{found.name}")
    for found in pkgutil.iter_modules(skts.__path__)
    if not found.name.startswith("_")
    and importlib.util.find_spec(NEEDS.get(found.name, "numpy"))
]
_EXPORTED = (getattr(package, name) for package in PACKAGES for name in package.__all__)
PUBLIC = list(dict.fromkeys(_EXPORTED))
CLASSES = [
    item for item in PUBLIC if inspect.isclass(item) and issubclass(item, BaseEstimator)
]


def _get_setting(cls, name):
    """Read what the tests of a class's package say of it, in their `common.py`.

    ARGUMENTS: required parameters, and those that make it quick.
    EXPECTED_FAILURES: scikit-learn's checks that cannot apply, each with the reason.
    OWN_INPUT: names of classes that take something other than series.
    """
    module = f"tests.{cls.__module__.split('.')[1]}.common"
    try:
        return getattr(importlib.import_module(module), name, {})
    except ModuleNotFoundError as error:
        if not module.startswith(error.name):
            raise
        return {}


def make(cls, **parameters):
    estimator = clone(cls(**_get_setting(cls, "ARGUMENTS").get(cls.__name__, {})))
    known = estimator.get_params(deep=False)
    parameters = {"random_state": 0} | parameters
    return estimator.set_params(**{k: v for k, v in parameters.items() if k in known})


def expected_failures(estimator):
    cls = type(estimator)
    return _get_setting(cls, "EXPECTED_FAILURES").get(cls.__name__, {})


SERIES_CLASSES = [c for c in CLASSES if c.__name__ not in _get_setting(c, "OWN_INPUT")]
RESAMPLERS = [cls for cls in SERIES_CLASSES if hasattr(cls, "augment")]


def waves(counts=(6, 4, 3), length=24, n_channels=2, ragged=False, seed=0):
    """Return noisy sines whose frequency tells the class, with shuffled labels."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    X = []
    for label in y:
        time = np.linspace(0, 1, length - (rng.integers(length // 2) if ragged else 0))
        phases = 2 * np.pi * (label + 1) * time[:, None] + np.arange(n_channels)
        X.append(np.sin(phases) + rng.normal(0, 0.1, phases.shape))
    return (X if ragged else np.array(X)), y


def pad(series):
    padded = np.full((len(series), max(map(len, series)), series[0].shape[1]), np.nan)
    for row, item in zip(padded, series, strict=True):
        row[: len(item)] = item
    return padded
