"""The input contract: from whatever users pass to a `Batch`, and back."""

import numpy as np
from numpy.typing import ArrayLike

from skts._core.batch import Batch, FloatArray
from skts._core.inputs.arrays import read_array
from skts._core.inputs.collections import (
    is_collection,
    read_collection,
    read_series_values,
)
from skts._core.inputs.containers import is_instance, make_tensor_like
from skts._core.inputs.data_arrays import read_data_array
from skts._core.inputs.frames import is_frame
from skts._core.inputs.layout import Layout, Names, SeriesLike, get_layout
from skts._core.inputs.nested import find_series_columns, read_nested
from skts._core.inputs.tables import read_table
from skts._core.inputs.values import LARGEST_VALUE, trim_padding
from skts._core.messages import warn

SWAP_ADVICE = (
    "If yours has channels before time, as in aeon, sktime and pyts, pass "
    "np.swapaxes(X, 1, 2), or [x.T for x in X] for a list."
)
SINGLE_ADVICE = "If it is one series, pass X[None], or [X] for a DataFrame."
_UNSUPPORTED_TYPES = [
    ("xarray", "Dataset", 'to_dataarray("channel")'),
    ("polars", "LazyFrame", "collect()"),
]


class SwappedAxesWarning(UserWarning):
    """Warns that the series have more channels than time steps.

    skts takes arrays of shape ``(n_series, n_timestamps, n_channels)``. aeon, sktime
    and pyts put the channels before time, so their arrays usually cause this warning.
    Convert them with ``np.swapaxes(X, 1, 2)``.

    If your series really have more channels than time steps, name the channels, or
    call ``warnings.simplefilter("ignore", skts.SwappedAxesWarning)``.

    See Also
    --------
    numpy.swapaxes : Exchanges two axes of an array.
    """


def read_batch(
    X: SeriesLike, name: str = "X", channels: Names = None
) -> tuple[Batch, Layout]:
    """Check a set of series in any accepted form, and convert it.

    If `channels` are given and `X` names its own, those are taken, in that order. A
    `Batch` has been checked already, and passes through.
    """
    if isinstance(X, Batch):
        return X, get_layout(X, lambda batch, sources=None: batch, True, None)
    padded, layout = read_padded(X, name, channels)
    return trim_padding(padded, name, layout.channel_names), layout


def read_padded(X: SeriesLike, name: str, channels: Names) -> tuple[Batch, Layout]:
    """Convert as `read_batch` does, but keep padding and do not check the values."""
    if type(X) is np.ndarray and X.ndim > 1:
        return read_array(X, name)
    if is_instance(X, "xarray", "DataArray"):
        return read_data_array(X, name, channels)
    if is_collection(X):
        return read_collection(X, name, channels)
    if is_frame(X):
        if columns := find_series_columns(X):
            return read_nested(X, columns, name, channels)
        return read_table(X, name)
    if is_instance(X, "torch", "Tensor"):
        return read_array(X, name, lambda array, _: make_tensor_like(X, array))
    for library, kind, remedy in _UNSUPPORTED_TYPES:
        if is_instance(X, library, kind):
            raise TypeError(f"{name} is a {library}.{kind}. Pass {name}.{remedy}.")
    return read_array(X, name)


def read_named_single(
    x: ArrayLike, name: str = "x", channels: Names = None
) -> tuple[Batch, Names]:
    """Return one series, ``(length,)`` or ``(length, n_channels)``, and its names."""
    values, names = read_series_values(x, name, channels)
    return trim_padding(Batch.from_dense(values[None]), name, names), names


def read_named_set(
    X: SeriesLike, name: str = "X", channels: Names = None
) -> tuple[Batch, Names]:
    """Return a function's series, and their channels' names. One step is valid."""
    batch, layout = read_batch(X, name, channels)
    if batch.max_length == 1 < batch.n_channels:
        warn(_describe_swapped_axes(batch), SwappedAxesWarning)
    return batch, layout.channel_names


def check_training(batch: Batch, layout: Layout) -> None:
    """Refuse training data that has channels before time, or is too small to square."""
    refuse_column(batch, layout)
    if batch.max_length == 1 < batch.n_channels:
        raise ValueError(_describe_swapped_axes(batch))
    # Names on the channels show that the axes are meant as they are.
    if batch.max_length < batch.n_channels and layout.channel_names is None:
        warn(_describe_swapped_axes(batch), SwappedAxesWarning)
    # The middle of the first series nearly always settles it, and spares a pass.
    sample = batch.values.item(batch.offsets[1] // 2, 0)
    is_below_minimum = abs(sample) < 1 / LARGEST_VALUE
    if is_below_minimum and 0 < float(np.abs(batch.values).max()) < 1 / LARGEST_VALUE:
        raise ValueError(
            f"All values of X are below {1 / LARGEST_VALUE:g}, which is not "
            "supported: rescale the data."
        )


def refuse_column(batch: Batch, layout: Layout) -> None:
    """Refuse one series given as a column, which would be many series of one step."""
    if layout.is_table and layout.width == 1 < len(batch):
        raise ValueError(
            f"X has shape ({len(batch)}, 1): {len(batch)} series of 1 feature(s), or "
            f"time steps. {SINGLE_ADVICE}"
        )


def _describe_swapped_axes(batch: Batch) -> str:
    return (
        f"The longest series has {batch.max_length} step(s) and {batch.n_channels} "
        f"channels. skts takes (n_series, n_timestamps, n_channels). {SWAP_ADVICE}"
    )


def check_weights(weights: ArrayLike | None, n_series: int, name: str) -> FloatArray:
    """Return one non-negative weight for each series; None gives equal ones."""
    array = np.asarray(1 if weights is None else weights, dtype=float)
    if array.shape not in ((), (n_series,)):
        raise ValueError(
            f"{name} has shape {array.shape}, but needs one value for each of the "
            f"{n_series} series."
        )
    if not np.all(np.isfinite(array) & (array >= 0)):
        raise ValueError(f"{name} must be finite and not negative.")
    if not array.any():
        raise ValueError(f"{name} is all zero. Give some series a non-zero weight.")
    return np.full(n_series, array)
