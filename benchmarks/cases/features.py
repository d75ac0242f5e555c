"""Feature transforms and their classifiers, beside aeon's and scikit-learn's."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from aeon.classification.convolution_based import MultiRocketHydraClassifier
from aeon.regression.convolution_based import MultiRocketHydraRegressor
from aeon.transformations.collection.convolution_based import MiniRocket
from aeon.transformations.collection.shapelet_based import (
    RandomDilatedShapeletTransform,
)
from scipy.signal import spectrogram
from sklearn.base import clone
from sklearn.linear_model import RidgeClassifier, RidgeClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.cases.estimators import (
    Transformer,
    channels_first,
    classifier_case,
    is_ragged,
    transformer_case,
)
from benchmarks.timing import Case
from skts.classification import AutoClassifier, BalancedRidgeClassifier
from skts.features import IntervalFeatures, RocketTransform, SpectralFeatures
from skts.inspection import channel_importance
from skts.regression import AutoRegressor
from skts.shapelets import DilatedShapeletTransform


def assert_similar_features(ours: np.ndarray, theirs: np.ndarray) -> None:
    """Random biases cannot be equal, but the features' number and spread agree."""
    np.testing.assert_allclose(ours.shape, theirs.shape, rtol=0.001)
    quartiles = (np.quantile(table, [0.25, 0.5, 0.75]) for table in (ours, theirs))
    np.testing.assert_allclose(*quartiles, atol=0.05)


def aeon_case(ours: Any, peer: Any, X: Any, y: Any, agree: Callable) -> Case:
    def fit_peer(X: Any, y: Any) -> Callable:
        fitted = clone(peer).fit(channels_first(X), y)
        return lambda X: fitted.transform(channels_first(X))

    case = transformer_case(ours, X, y)
    case.peers["aeon"] = partial(peer.fit_transform, channels_first(X), y)
    case.steps["aeon"], case.agree = Transformer(fit_peer), agree
    return case


def rocket_case(name: str, X: Any, y: Any) -> Case:
    ours = RocketTransform(random_state=0)
    if is_ragged(X):
        return transformer_case(ours, X, y)
    return aeon_case(ours, MiniRocket(random_state=0), X, y, assert_similar_features)


def assert_similar_means(ours: np.ndarray, theirs: np.ndarray) -> None:
    """Random shapelets cannot be equal, but their number and mean features agree."""
    assert ours.shape == theirs.shape
    means = (table.reshape(-1, 3).mean(axis=0) for table in (ours, theirs))
    np.testing.assert_allclose(*means, rtol=0.1)


def dilated_case(name: str, X: Any, y: Any, **parameters: float) -> Case:
    ours = DilatedShapeletTransform(random_state=0, **parameters)
    peer = RandomDilatedShapeletTransform(random_state=0, **parameters)
    return aeon_case(ours, peer, X, y, assert_similar_means)


def interval_case(name: str, X: Any, y: Any) -> Case:
    return transformer_case(IntervalFeatures(), X, y)


def spectral_case(name: str, X: Any, y: Any) -> Case:
    """Return a case whose floor is SciPy's spectrogram for each segment length."""
    case = transformer_case(SpectralFeatures(), X, y)
    segments = SpectralFeatures().fit(X).segment_lengths_
    blocks = X if is_ragged(X) else [X]
    case.floor = lambda: [
        spectrogram(block, nperseg=size, noverlap=size // 2, axis=-2)
        for block in blocks
        for size in np.minimum(segments, block.shape[-2])
    ]
    return case


def importance_case(name: str, X: Any, y: Any) -> Case:
    """Return a case whose floor is the scores: one, and five for each channel."""
    model = make_pipeline(IntervalFeatures(max_depth=0), RidgeClassifier()).fit(X, y)
    return Case(
        partial(channel_importance, model, X, y, random_state=0),
        floor=lambda: [model.score(X, y) for _ in range(1 + 5 * X[0].shape[1])],
    )


def assert_same_shape(ours: np.ndarray, theirs: np.ndarray) -> None:
    """Check the shapes. benchmarks.studies.classifiers compares the accuracy."""
    assert ours.shape == theirs.shape


def ridge_case(name: str, X: Any, y: np.ndarray) -> Case:
    """Take each series' steps for its features."""
    shortest = min(map(len, X))
    table = np.array([x[:shortest] for x in X]) if is_ragged(X) else X
    table = table.reshape(len(X), -1)
    ours = BalancedRidgeClassifier()
    alphas = np.multiply(ours.alphas, table.shape[1])
    peer = make_pipeline(
        StandardScaler(), RidgeClassifierCV(alphas, class_weight="balanced")
    )
    peers = {"RidgeClassifierCV": lambda X, y: peer.fit(X, y).predict}
    case = classifier_case(ours, peers, table, y, assert_same_shape)
    case.X = table
    return case


def auto_case(name: str, X: Any, y: np.ndarray) -> Case:
    def fit_peer(X: Any, y: np.ndarray) -> Callable:
        peer = MultiRocketHydraClassifier(class_weight="balanced", random_state=0)
        peer.fit(channels_first(X), y)
        return lambda X: peer.predict(channels_first(X))

    has_peer = find_spec("torch") and not is_ragged(X)  # aeon's Hydra needs PyTorch
    peers = {"aeon's MultiRocketHydra": fit_peer} if has_peer else {}
    return classifier_case(
        AutoClassifier(random_state=0), peers, X, y, assert_same_shape
    )


def regressor_case(name: str, X: Any, y: np.ndarray) -> Case:
    """Predict each series' standard deviation."""

    def fit_peer(X: Any, y: np.ndarray) -> Callable:
        peer = MultiRocketHydraRegressor(random_state=0).fit(channels_first(X), y)
        return lambda X: peer.predict(channels_first(X))

    has_peer = find_spec("torch") and not is_ragged(X)
    peers = {"aeon's MultiRocketHydra": fit_peer} if has_peer else {}
    target = np.array([np.std(x[: len(x) // 2], dtype=float) for x in X])
    model = AutoRegressor(random_state=0)
    case = classifier_case(model, peers, X, target, assert_same_shape)
    case.steps = {}  # the grid search of the harness is for class labels
    return case
