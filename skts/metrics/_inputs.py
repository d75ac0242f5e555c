"""The series that users pass to a distance."""

import numpy as np
from numpy.typing import ArrayLike

from skts._core import (
    LARGEST_VALUE,
    Batch,
    FloatArray,
    Names,
    SeriesLike,
    read_named_set,
    read_named_single,
)
from skts._elastic import Pairs, check_same_channels

_FLOAT, _LARGEST_SQUARE = np.dtype(np.float64), LARGEST_VALUE**2
_FIRST = np.zeros(1, dtype=np.int64)


def read_pair(x: ArrayLike, y: ArrayLike, radius: float | None) -> Pairs:
    """Check two series, and pair them."""
    first, names = read_named_single(x, "x")
    second = align_channels(first, names, *read_named_single(y, "y"), "x and y")
    return Pairs(first, second, _FIRST, _FIRST, radius)


def to_plain_series(x: ArrayLike) -> FloatArray | None:
    """Return a valid float64 array as ``(length, n_channels)``, and otherwise None.

    Reading a short series in the general way would take longer than aligning it.
    """
    if type(x) is not np.ndarray or x.dtype != _FLOAT or not x.flags.carray:
        return None
    if not (0 < x.ndim < 3 and x.size and np.vdot(x, x) <= _LARGEST_SQUARE):
        return None
    return x[:, None] if x.ndim == 1 else x


def read_sets(X: SeriesLike, Y: SeriesLike) -> tuple[Batch, Batch | None]:
    """Check one set of series, or two."""
    x, names = read_named_set(X)
    if Y is None:
        return x, None
    return x, align_channels(x, names, *read_named_set(Y, "Y"), "X and Y")


def align_channels(
    x: Batch, x_names: Names, y: Batch, y_names: Names, argument_names: str
) -> Batch:
    """Return `y`, with its channels in the order of `x` if both have names."""
    if x_names is None or y_names is None or x_names == y_names:
        check_same_channels(x, y, argument_names)
        return y
    if set(x_names) != set(y_names):
        raise ValueError(
            f"{argument_names} have the channels {list(x_names)} and {list(y_names)}. "
            "Channels are matched by name, so give both the same channels."
        )
    return Batch(y.values.take(list(map(y_names.index, x_names)), axis=1), y.offsets)
