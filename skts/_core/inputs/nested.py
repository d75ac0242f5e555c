"""A DataFrame whose cells hold series: those columns are channels, others static."""

from dataclasses import replace
from functools import cache
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from skts._core.batch import Batch, IntArray
from skts._core.inputs.collections import is_collection, read_collection
from skts._core.inputs.containers import take_rows
from skts._core.inputs.frames import get_column_names, replace_columns
from skts._core.inputs.layout import Layout, Names, get_layout, match_channels


def find_series_columns(frame: Any) -> list[Any]:
    """Return the columns whose cells hold series."""
    if not isinstance(frame, pd.DataFrame):
        schema = nw.from_native(frame, eager_only=True).schema
        return [name for name in schema if isinstance(schema[name], nw.List | nw.Array)]
    return [
        column
        for column, dtype in zip(frame.columns, frame.dtypes, strict=True)
        if dtype.kind == "O" and is_collection(frame[column])
    ]


def read_nested(
    X: Any, columns: list[Any], name: str, expected_channels: Names
) -> tuple[Batch, Layout]:
    """Read the `columns` of series, or one column whose series have all channels."""
    all_columns = get_column_names(X)
    statics = [column for column in all_columns if column not in columns]

    @cache
    def read_column(column: Any) -> tuple[Batch, Layout]:
        expected = expected_channels if len(columns) == 1 else None
        return read_collection(X[column], f"{name}[{column!r}]", expected)

    def restore_only_column(batch: Batch, sources: IntArray | None = None) -> Any:
        cells = {columns[0]: read_column(columns[0])[1].restore(batch, sources)}
        return _replace_cells(X, all_columns, cells, sources)

    if len(columns) == 1 and (only := read_column(columns[0]))[1].has_channel_axis:
        return only[0], replace(only[1], restore=restore_only_column)
    positions, names = match_channels(columns, expected_channels, name)
    channels = [columns[position] for position in positions]
    padded = _stack_channels({key: read_column(key)[0] for key in channels}, name)
    order = all_columns if channels == columns else channels + statics

    def restore(batch: Batch, sources: IntArray | None = None) -> Any:
        by_channel = batch.values.T.copy()[..., None]
        cells = {
            column: read_column(column)[1].restore(
                Batch(values, batch.offsets), sources
            )
            for column, values in zip(channels, by_channel, strict=True)
        }
        return _replace_cells(X, order, cells, sources)

    return padded, get_layout(padded, restore, True, names)


def _stack_channels(channels: dict[Any, Batch], name: str) -> Batch:
    first_column, first = next(iter(channels.items()))
    for column, channel in channels.items():
        if channel.n_channels > 1:
            raise ValueError(
                f"The series in {name}[{column!r}] have {channel.n_channels} channels. "
                "Give each channel a column, or keep only one column of series."
            )
        if (differs := channel.lengths != first.lengths).any():
            row = differs.argmax()
            raise ValueError(
                f"In row {row} of {name}, {column!r} has {channel.lengths[row]} steps "
                f"and {first_column!r} has {first.lengths[row]}. The channels of a "
                "series must have the same length. If they are sampled at different "
                "times, use skts.irregular."
            )
    values = np.hstack([batch.values for batch in channels.values()])
    return Batch(values, first.offsets)


def _replace_cells(
    X: Any, order: list[Any], cells: dict[Any, Any], sources: IntArray | None
) -> Any:
    """Return the columns in `order`: new `cells`, and the sources' static values."""
    frame = X if sources is None else take_rows(X, sources)
    if not isinstance(frame, pd.DataFrame):
        return replace_columns(frame, order, cells)
    frame = frame[order]
    for column, series in cells.items():
        frame[column] = series.to_numpy()
    return frame
