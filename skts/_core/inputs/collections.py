"""Separate series, whose lengths may differ: lists, object arrays and columns."""

from dataclasses import replace
from itertools import chain, repeat
from typing import Any

import numpy as np
import pandas as pd

from skts._core.batch import Batch, FloatArray, IntArray
from skts._core.inputs.column_names import is_time_name
from skts._core.inputs.containers import is_instance, make_tensor_like, match_container
from skts._core.inputs.data_arrays import read_single_data_array
from skts._core.inputs.frames import (
    has_nested_cells,
    is_foreign_column,
    is_frame,
    make_column_like,
    make_frame_like,
    to_numeric_matrix,
    to_pandas,
    to_pandas_column,
)
from skts._core.inputs.layout import (
    Layout,
    Names,
    SeriesLike,
    get_layout,
    infer_period,
    match_channels,
)
from skts._core.inputs.values import FLOATS, as_floats, is_time_type


def is_collection(X: SeriesLike) -> bool:
    """Return whether `X` holds separate series, not one rectangular array."""
    if isinstance(X, np.ndarray | pd.Series):
        if X.dtype.kind != "O" or X.ndim != 1:
            return False
    elif not isinstance(X, list | tuple):
        return is_foreign_column(X) and len(X) > 0 and has_nested_cells(X)
    if not any(np.iterable(x) and not isinstance(x, str | bytes | dict) for x in X):
        return False
    is_nested_list = all(isinstance(x, list | tuple) for x in chain([X], X))
    return not is_nested_list or len(set(map(len, X))) > 1


def read_collection(
    X: SeriesLike, name: str, expected_channels: Names
) -> tuple[Batch, Layout]:
    """Read series one by one. Those that name their channels are matched by name."""
    is_foreign = is_foreign_column(X)
    cells = to_pandas_column(X) if is_foreign else X
    items = list(cells.to_numpy() if isinstance(cells, pd.Series) else cells)
    if _are_uniform_arrays(items):
        padded, names = Batch.from_list(items), None
    else:
        padded, names = _read_items(items, name, expected_channels)
    has_channel_axis = np.ndim(items[0]) == 2

    def restore(batch: Batch, sources: IntArray | None = None) -> SeriesLike:
        series: list[Any] = [x if has_channel_axis else x[:, 0] for x in batch]
        if is_foreign:
            return make_column_like(X, series)
        if isinstance(items[0], list | tuple):
            series = [values.tolist() for values in series]
        elif not isinstance(items[0], np.ndarray):
            likes = items if sources is None else [items[row] for row in sources]
            series = list(map(_restore_series, series, likes, repeat(names)))
        return match_container(X, series, keep_index=sources is None)

    layout, first = get_layout(padded, restore, has_channel_axis, names), items[0]
    if isinstance(first, pd.Series | pd.DataFrame) and _is_time_index(first.index):
        layout = replace(layout, period=infer_period(first.index.values))
    return padded, layout


def read_series_values(
    x: Any, name: str, expected_channels: Names
) -> tuple[FloatArray, Names]:
    """Return one series as ``(length, n_channels)``, and its channels' names."""
    x, names = _select_channels(x, name, expected_channels)
    array = as_floats(x, name)
    if array.ndim not in (1, 2) or array.size == 0:
        raise ValueError(
            f"{name} has shape {array.shape}, but a series must be (n_timestamps,) or "
            "(n_timestamps, n_channels), with at least one step."
        )
    return array.reshape(len(array), -1), names


def _is_time_index(index: pd.Index) -> bool:
    return is_time_type(index.dtype) or is_time_name(index.name)


def _check_times(x: Any, name: str, expected_channels: Names) -> None:
    """Refuse steps that are out of order, and times that would become a channel."""
    if _is_time_index(x.index) and not x.index.is_monotonic_increasing:
        raise ValueError(
            f"The times of {name} are not in order. Sort them with sort_index()."
        )
    for column in filter(is_time_name, x) if isinstance(x, pd.DataFrame) else ():
        times = pd.Index(np.ravel(x[column].to_numpy()))
        is_sorted = times.is_monotonic_increasing or times.is_monotonic_decreasing
        is_clock = is_sorted and times.is_unique
        is_clock |= str(column).lower() in ("time", "timestamp")
        if is_clock and not (expected_channels and times.is_monotonic_increasing):
            raise ValueError(
                f"The column {column!r} of {name} holds times. Sort the rows by it, "
                "and drop it or make it the index. If it is a channel, rename it."
            )


def _select_channels(x: Any, name: str, expected_channels: Names) -> tuple[Any, Names]:
    if type(x) is np.ndarray:
        return x, None
    if is_instance(x, "xarray", "DataArray"):
        return read_single_data_array(x, name, expected_channels)
    if is_frame(x) and not isinstance(x, pd.DataFrame):
        values, columns = to_numeric_matrix(x)
        if values is not None and not any(map(is_time_name, columns)):
            positions, names = match_channels(columns, expected_channels, name)
            return values[:, positions], names
        x = to_pandas(x)
    if isinstance(x, pd.Series | pd.DataFrame):
        _check_times(x, name, expected_channels)
    if not isinstance(x, pd.DataFrame):
        return x, None
    positions, names = match_channels(x.columns, expected_channels, name)
    if positions != list(range(x.shape[1])):
        x = x.iloc[:, positions]
    return x, names


def _are_uniform_arrays(items: list[Any]) -> bool:
    """Return whether all `items` are float arrays with the same channels."""
    if any(type(x) is not np.ndarray or not x.size for x in items):
        return False
    (dtype, ndim, _), *others = {(x.dtype, x.ndim, x.shape[1:]) for x in items}
    return not others and dtype in FLOATS and ndim in (1, 2)


def _read_items(
    items: list[Any], name: str, expected_channels: Names
) -> tuple[Batch, Names]:
    series: list[FloatArray] = []
    names = None
    for row, x in enumerate(items):
        if x is None or x is pd.NA or isinstance(x, float):
            raise ValueError(f"{name}[{row}] is {x}, not a series. Remove that row.")
        values, item_names = read_series_values(x, f"{name}[{row}]", expected_channels)
        names = names or item_names
        if item_names and names and item_names != names:
            if set(item_names) != set(names):
                raise ValueError(
                    f"The series of {name} have different columns: {name}[{row}] has "
                    f"{list(item_names)}, and others {list(names)}. "
                    "Give every series the same columns."
                )
            values = values[:, list(map(item_names.index, names))]
        if series and values.shape[1] != series[0].shape[1]:
            raise ValueError(
                f"{name}[{row}] has {values.shape[1]} channels and {name}[0] has "
                f"{series[0].shape[1]}. Every series needs the same channels, on its "
                f"last axis; if they come first, pass [x.T for x in {name}]."
            )
        series.append(values)
    return Batch.from_list(series), names


def _restore_series(values: FloatArray, like: Any, names: Names) -> Any:
    """Put one series in its source's container, with the source's times."""
    if is_instance(like, "torch", "Tensor"):
        return make_tensor_like(like, values)
    if not isinstance(like, pd.DataFrame) and is_frame(like):
        return make_frame_like(like, values, names)
    if not isinstance(like, pd.DataFrame) and is_foreign_column(like):
        return make_column_like(like, values)
    if is_instance(like, "xarray", "DataArray"):
        selected = read_single_data_array(like, "X", names)[0]
        return selected[: len(values)].copy(data=values).transpose(*like.dims)
    if not isinstance(like, pd.Series | pd.DataFrame):
        return values
    index = like.index if len(like) == len(values) else like.index[: len(values)]
    if isinstance(like, pd.Series):
        return pd.Series(values, index, name=like.name, copy=False)
    positions = match_channels(like.columns, names, "X")[0]
    is_in_order = positions == list(range(like.shape[1]))
    columns = like.columns if is_in_order else like.columns[positions]
    return pd.DataFrame(values, index, columns, copy=False)
