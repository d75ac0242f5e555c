"""An `xarray.DataArray`, read by the names of its dimensions."""

import sys
from dataclasses import replace
from typing import Any

import numpy as np

from skts._core.batch import Batch, FloatArray, IntArray
from skts._core.inputs.arrays import read_array
from skts._core.inputs.containers import get_dimension_names
from skts._core.inputs.layout import Layout, Names, infer_period, match_channels


def read_data_array(
    X: Any, name: str, expected_channels: Names
) -> tuple[Batch, Layout]:
    """Read the dimensions series, time and (optionally) channel, in any order."""
    dims = get_dimension_names(X)
    if len(dims) != X.ndim or not {"series", "time"} <= dims.keys():
        raise ValueError(
            f"{name} has the dimensions {X.dims}, but needs 'series', 'time' and, for "
            f"several channels, 'channel'. Name them with {name}.rename. For one "
            f'series, pass {name}.expand_dims("series"); to cut a recording, use '
            "skts.preprocessing.make_windows."
        )
    _check_time_order(X, dims["time"], name)
    channel_dim = dims.get("channel", "channel")
    X, names = _select_channels(X, channel_dim, expected_channels, name)
    axes = X.get_axis_num(list(dims.values()))

    def wrap_array(array: FloatArray, sources: IntArray | None, **extra: Any) -> Any:
        coords = X.coords
        if sources is not None:
            rows = {dims["series"]: sources}
            coords = coords.to_dataset().isel(rows, missing_dims="ignore").coords
        if extra:  # `assign_coords` would align the indexes, which is slow
            variables = {**coords.variables, **extra}
            coords = sys.modules["xarray"].Coordinates(variables, coords.xindexes)
        values = array.transpose(np.argsort(axes))
        return type(X)(values, coords, X.dims, X.name, X.attrs)

    batch, layout = read_array(X.to_numpy().transpose(axes), name, wrap_array)
    is_time_first = X.dims[0] == dims["time"]
    times = X.coords.variables.get(dims["time"])
    return batch, replace(
        layout,
        is_table=False,
        channel_names=names,
        is_time_first=is_time_first,
        period=None if times is None else infer_period(times.values),
    )


def read_single_data_array(
    x: Any, name: str, expected_channels: Names
) -> tuple[Any, Names]:
    """Return one series with time as its first dimension, and its channels' names."""
    if "time" in x.dims:
        x = x.transpose("time", ...)
        _check_time_order(x, "time", name)
    elif "channel" in x.dims:
        x = x.transpose(..., "channel")
    if "series" in x.dims:
        raise ValueError(
            f"{name} must be one series, but has the dimensions {x.dims}. Choose one "
            "with isel(series=0)."
        )
    channel_dim = x.dims[1] if x.ndim > 1 else "channel"
    return _select_channels(x, channel_dim, expected_channels, name)


def _select_channels(
    X: Any, dim: Any, expected_channels: Names, name: str
) -> tuple[Any, Names]:
    if dim not in X.coords:
        return X, None
    labels = np.atleast_1d(X.coords.variables[dim].values).tolist()
    positions, names = match_channels(labels, expected_channels, name)
    is_in_order = positions == list(range(len(labels)))
    return (X if is_in_order else X.isel({dim: positions})), names


def _check_time_order(X: Any, dim: Any, name: str) -> None:
    if dim not in X.coords:
        return
    times = X.coords.variables[dim].values
    if times.dtype.kind in "iufmM" and np.any(times[1:] < times[:-1]):
        raise ValueError(
            f"The times of {name} are not in order. Pass {name}.sortby({dim!r}). If a "
            "splitter has shuffled them, put the series first, with "
            f'{name}.transpose("series", ...).'
        )
