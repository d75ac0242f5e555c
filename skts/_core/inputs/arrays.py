"""Rectangular input without labels: arrays, nested lists and tensors."""

from collections.abc import Callable
from typing import Any

import numpy as np

from skts._core.batch import Batch, IntArray
from skts._core.inputs.layout import Layout, SeriesLike
from skts._core.inputs.values import as_floats

_SHAPES = (
    "(n_series, n_timestamps, n_channels), (n_series, n_timestamps), or a list of "
    "arrays"
)


def read_array(
    X: SeriesLike,
    name: str,
    wrap_array: Callable[..., SeriesLike] | None = None,
) -> tuple[Batch, Layout]:
    """Read a 2-D or 3-D array. ``wrap_array(array, sources)`` restores its type."""
    array = as_floats(X, name)
    if array.ndim not in (2, 3):
        raise ValueError(
            f"{name} has shape {array.shape}, but must be {_SHAPES}. Reshape your "
            f"data; for a single series, pass [{name}]."
        )
    if array.size == 0:
        raise ValueError(
            f"{name} is empty: it has {len(array)} sample(s) and {array.shape[1]} "
            f"feature(s) (shape={array.shape}) while a minimum of 1 is required."
        )
    shape, is_table = array.shape[1:], array.ndim == 2

    def restore(batch: Batch, sources: IntArray | None = None, **extra: Any) -> Any:
        dense = batch.to_dense(shape[0]).reshape(len(batch), *shape)
        if wrap_array is not None:
            return wrap_array(dense, sources, **extra)
        return dense.tolist() if isinstance(X, list | tuple) else dense

    layout = Layout(array[0].nbytes, restore, shape[0], is_table, not is_table)
    return Batch.from_dense(np.atleast_3d(array)), layout
