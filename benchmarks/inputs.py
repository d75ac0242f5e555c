"""The series that are timed. None needs a data file."""

from typing import Any

import numpy as np

from benchmarks.harness import random_walks
from skts import datasets

Data = tuple[Any, np.ndarray]


def walks(
    n: int, length: int, channels: int = 1, ragged: bool = False, dtype: type = float
) -> Data:
    """Return random walks. Every fourth is of class 1, and tends to rise."""
    y = (np.arange(n) % 4 == 1).astype(int)
    X = random_walks(n, length, channels)
    X += y[:, None, None] * np.linspace(-1, 1, length)[:, None]
    if ragged:
        cuts = np.random.default_rng(0).integers(length // 2, length + 1, n)
        cuts[0] = length
        return [x[:cut] for x, cut in zip(X, cuts, strict=True)], y
    return X.astype(dtype), y


def trace(n: int = 200, label: int | None = None) -> Data:
    """Return Trace's 100 training and 100 test series, or a training class."""
    train, y_train, test, y_test = datasets.load_trace()
    if label is not None:
        return train[y_train == label], y_train[y_train == label]
    return np.concatenate([train, test])[:n], np.concatenate([y_train, y_test])[:n]


def bells(n: int, length: int) -> Data:
    """Return noisy series, which leave a search little to skip."""
    return datasets.make_cylinder_bell_funnel(n // 3, length=length, random_state=0)


def stays(n: int) -> Data:
    return datasets.make_icu_stays(n // 2, random_state=0)
