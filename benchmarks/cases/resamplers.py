"""Resamplers beside their nearest counterparts in other libraries."""

import math
from functools import cache, partial

import numpy as np
import tsaug
from aeon.transformations.collection import imbalance as aeon
from imblearn import FunctionSampler
from imblearn import over_sampling as imblearn
from imblearn.under_sampling import RandomUnderSampler
from tslearn.metrics import dtw_path

from benchmarks.cases.estimators import (
    as_many_new_series,
    augmenter_case,
    is_ragged,
    resampler_case,
    same_new_series,
)
from benchmarks.timing import Case
from skts import augmentation


@cache
def crop(length: int) -> tsaug.Crop:
    return tsaug.Crop(int(0.9 * length), resize=length)


def chain() -> augmentation.Chain:
    return augmentation.Chain(
        [augmentation.Drift(), augmentation.Quantization(), augmentation.Reversal()],
        [1, 1, 0.5],
    )


TSAUG = {
    "Jittering": tsaug.AddNoise().augment,
    "WindowSlicing": lambda X: crop(X.shape[1]).augment(X),
    "MagnitudeWarping": tsaug.Drift().augment,
    "TimeWarping": tsaug.TimeWarp().augment,
    "Drift": tsaug.Drift().augment,
    "TimeMasking": tsaug.Dropout().augment,
    "Smoothing": tsaug.Convolve().augment,
    "Pooling": tsaug.Pool().augment,
    "Quantization": tsaug.Quantize().augment,
    "Reversal": tsaug.Reverse().augment,
    "Chain": (tsaug.Drift() + tsaug.Quantize() + tsaug.Reverse() @ 0.5).augment,
}
# tsaug's levels lie half a bin above the values that they stand for.
EXACT = "Smoothing", "Pooling", "Reversal"


def tsaug_case(name: str, X, y) -> Case:
    ours = chain() if name == "Chain" else getattr(augmentation, name)()
    agree = same_new_series if name in EXACT else as_many_new_series
    return augmenter_case(ours, "tsaug", TSAUG[name], X, y, agree)


OVERSAMPLERS = {
    "Duplication": (aeon.RandomOverSampler(), imblearn.RandomOverSampler()),
    "SMOTE": (aeon.SMOTE(), imblearn.SMOTE()),
    "ADASYN": (aeon.ADASYN(), imblearn.ADASYN()),
    "ElasticSMOTE": (
        aeon.ESMOTE(distance="dtw", distance_params={"window": 0.1}),
        None,
    ),
    "OHIT": (aeon.OHIT(), None),
}


def same_class_counts(ours: tuple, theirs: tuple) -> None:
    """Random outputs cannot be equal, and the peers round their quotas."""
    assert np.isfinite(ours[0]).all()
    np.testing.assert_allclose(np.bincount(theirs[1]), np.bincount(ours[1]), rtol=0.1)


def oversampler_case(name: str, X, y) -> Case:
    ours, (aeons, imblearns) = getattr(augmentation, name)(), OVERSAMPLERS[name]
    if name == "ElasticSMOTE":
        ours.set_params(n_candidates=None)
    case = resampler_case(ours, X, y)
    if is_ragged(X):
        return case
    X = np.atleast_3d(X)
    samplers = {}
    if X.shape[2] == 1 or aeons.get_tag("capability:multivariate"):
        samplers["aeon"] = lambda X, y: aeons.fit_transform(X.mT, y)
    elif name == "OHIT":  # it flattens series anyway
        samplers["aeon"] = lambda X, y: aeons.fit_transform(flat(X)[:, None], y)
    if imblearns is not None:
        samplers["imbalanced-learn"] = lambda X, y: imblearns.fit_resample(flat(X), y)
    for peer, resample in samplers.items():
        case.peers[peer] = partial(resample, X, y)
        case.steps[peer] = FunctionSampler(func=resample, validate=False)
    case.agree = same_class_counts
    return case


def undersampler_case(name: str, X, y) -> Case:
    case = resampler_case(augmentation.Undersampling(), X, y)
    if not is_ragged(X):

        def resample(X, y):
            return RandomUnderSampler().fit_resample(flat(X), y)

        case.peers["imbalanced-learn"] = partial(resample, X, y)
        case.steps["imbalanced-learn"] = FunctionSampler(func=resample, validate=False)
        case.agree = same_class_counts
    return case


def flat(X: np.ndarray) -> np.ndarray:
    return X.reshape(len(X), -1)


def one_path_each(X) -> list[float]:
    """Keep only the distances: holding every path would slow the peer down."""
    pairs = zip(X, [X[-1], *X[:-1]], strict=True)
    return [
        dtw_path(x, y, sakoe_chiba_radius=math.ceil(len(x) / 10))[1] for x, y in pairs
    ]


def one_new_series_a_path(ours: tuple[np.ndarray, np.ndarray], paths: list) -> None:
    assert len(ours[0]) == 2 * len(paths)
    assert np.isfinite(np.concatenate(ours[0])).all()


def mixing_case(name: str, X, y) -> Case:
    """No library mixes patterns, so compare with one alignment for each series."""

    def align_and_repeat(X, y):
        one_path_each(X)
        return np.concatenate([X, X]), np.tile(y, 2)

    case = resampler_case(getattr(augmentation, name)(), X, y)
    case.peers["tslearn dtw_path"] = partial(one_path_each, X)
    case.steps["tslearn dtw_path"] = FunctionSampler(
        func=align_and_repeat, validate=False
    )
    case.agree = one_new_series_a_path
    return case
