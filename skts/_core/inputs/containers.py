"""Other libraries' containers, handled without importing those libraries."""

import sys
from typing import Any

import numpy as np
import pandas as pd

from skts._core.batch import IntArray
from skts._core.inputs.frames import (
    is_foreign_column,
    is_frame,
    take_frame_rows,
    to_pandas_column,
)


def is_instance(value: Any, library: str, kind: str) -> bool:
    """Return whether `value` is a ``library.kind``, without importing `library`."""
    return isinstance(value, getattr(sys.modules.get(library), kind, ()))


def to_numpy(value: Any) -> Any:
    """Convert a tensor or a polars or PyArrow column. Leave anything else as it is."""
    if is_instance(value, "torch", "Tensor"):
        # NumPy has no bfloat16.
        is_half = value.is_floating_point() and value.element_size() < 4
        return (value.float() if is_half else value).numpy(force=True)
    return to_pandas_column(value).to_numpy() if is_foreign_column(value) else value


def make_tensor_like(like: Any, array: Any) -> Any:
    """Return a tensor on the device of `like`, and of its type if that is a float."""
    dtype = like.dtype if like.is_floating_point() else None
    return sys.modules["torch"].as_tensor(array, dtype=dtype, device=like.device)


def take_rows(entries: Any, rows: IntArray) -> Any:
    """Index series, labels or other per-series entries, keeping their container.

    Rows may repeat, so a pandas result gets a new index.
    """
    if entries is None:
        return None
    if isinstance(entries, np.ndarray):
        return entries[rows]
    if isinstance(entries, pd.Series | pd.DataFrame):
        return entries.iloc[rows].reset_index(drop=True)
    if isinstance(entries, list | tuple):
        return [entries[row] for row in rows]
    if is_instance(entries, "xarray", "DataArray"):
        return entries.isel({get_series_dimension(entries): rows})
    if is_instance(entries, "torch", "Tensor"):
        return entries[np.array(rows)]
    if is_frame(entries) or is_foreign_column(entries):
        return take_frame_rows(entries, rows)
    if isinstance(entries, pd.api.extensions.ExtensionArray):
        return entries[rows]
    return np.asanyarray(entries)[rows]


def get_dimension_names(array: Any) -> dict[str, Any]:
    """Return a DataArray's own names for its series, time and channel dimensions.

    If two of three are named so, the third may have any name. xarray's default
    names go by position. Dimensions that cannot be told are left out.
    """
    roles = "series", "time", "channel"
    if array.dims == ("dim_0", "dim_1", "dim_2")[: array.ndim]:
        return dict(zip(roles, array.dims, strict=False))
    others = [dim for dim in array.dims if dim not in roles]
    if array.ndim == len(roles) and len(others) == 1:
        return {role: role if role in array.dims else others[0] for role in roles}
    return {role: role for role in roles if role in array.dims}


def get_series_dimension(array: Any) -> Any:
    """Return the name of the dimension along which a DataArray has its series."""
    return get_dimension_names(array).get("series", array.dims[0])


def put_series_first(X: Any) -> Any:
    """Return `X` with the series on its first axis, which only a DataArray may lack."""
    is_labelled = is_instance(X, "xarray", "DataArray")
    return X.transpose(get_series_dimension(X), ...) if is_labelled and X.ndim else X


def match_container(like: Any, items: list[Any], keep_index: bool = False) -> Any:
    """Return a list, an object array or a pandas Series, whichever `like` is."""
    if isinstance(like, list | tuple):
        return items
    objects = np.fromiter(items, dtype=object, count=len(items))
    if not isinstance(like, pd.Series):
        return objects
    return pd.Series(objects, like.index if keep_index else None, name=like.name)
