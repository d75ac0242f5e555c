"""A log: the rows of a table, sorted by recording and time."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skts._core import (
    FloatArray,
    IntArray,
    is_frame,
    is_time_column,
    rules,
    to_pandas,
    warn,
)
from skts.preprocessing._columns import (
    Sensor,
    as_list,
    get_column,
    infer_sources,
    read_sensors,
    remove_empty_sensors,
)
from skts.preprocessing._times import Clock, read_time_columns

# The name of each id column, with its value in each recording.
type Keys = list[tuple[Hashable, NDArray[Any]]]

_MIN_RUN_ROWS = 20_000


@dataclass(eq=False)
class Log:
    """Recordings, end to end. Recording ``i`` is rows ``offsets[i]:offsets[i + 1]``.

    The columns stay in the table's order, which spares a copy: `take` sorts them.
    `ids` has the one name of each recording that its `id_columns` give.
    """

    frame: pd.DataFrame
    id_columns: Keys
    ids: NDArray[Any]
    offsets: IntArray
    order: IntArray | None
    ticks: NDArray[Any]
    clock: Clock
    sensors: dict[Hashable, Sensor] = field(default_factory=dict)

    @property
    def keys(self) -> pd.DataFrame:
        """The id columns, with a row for each recording."""
        return pd.DataFrame(dict(self.id_columns), range(len(self.ids)))

    def get_table_rows(self, rows: Any) -> Any:
        """Return the positions of these sorted rows in the table."""
        return rows if self.order is None else self.order[rows]

    def get_recordings(self, rows: IntArray) -> IntArray:
        """Return the recording of each of these sorted rows."""
        return self.offsets.searchsorted(rows, side="right") - 1

    def take(self, values: NDArray[Any], rows: Any = slice(None)) -> NDArray[Any]:
        """Return a column's values at these sorted rows."""
        return values[self.get_table_rows(rows)]

    def read_values(self, rows: Any) -> FloatArray:
        """Return the ``(n_rows, n_channels)`` values at these sorted rows."""
        values = np.empty((len(self.ticks[rows]), len(self.sensors)))
        table_rows = self.get_table_rows(rows)
        for channel, sensor in enumerate(self.sensors.values()):
            values[:, channel] = sensor.take(table_rows)
        return values

    def find_reference(self) -> Hashable:
        """Return the first of the channels with the most readings."""
        return min(self.sensors, key=lambda name: self.sensors[name].n_missing)

    def select_readings(self, channel: Hashable) -> Log:
        """Return the rows in which `channel` has a value, or all if it has none.

        A recording may be left with no rows.
        """
        sensor = self.sensors[channel]
        if sensor.n_missing in (0, len(sensor.array)):
            return self
        rows = np.flatnonzero(self.take(sensor.has_value))
        order, offsets = self.get_table_rows(rows), rows.searchsorted(self.offsets)
        return replace(self, offsets=offsets, order=order, ticks=self.ticks[rows])

    def encode(self, name: Hashable, role: str) -> tuple[IntArray, NDArray[Any]]:
        """Return a column's code in each sorted row, or -1, and its sorted values."""
        codes, values = encode_column(get_column(self.frame, name, role))
        return self.take(codes), values

    def find_rows(
        self, recordings: IntArray, ticks: NDArray[Any], side: Any = "left"
    ) -> IntArray:
        """Return the sorted row at which each time falls within its recording."""
        rows = np.empty(len(ticks), np.int64)
        for group, indices in pd.Series(recordings).groupby(recordings).indices.items():
            start, stop = self.offsets[group : group + 2]
            times = self.ticks[start:stop]
            rows[indices] = start + times.searchsorted(ticks[indices], side)
        return rows

    def describe(self, recording: int | np.integer[Any]) -> str:
        """Return the name of a recording for a message."""
        if not self.id_columns:
            return "the whole table"
        return f"the recording {self.ids.tolist()[recording]!r}"


def read_frame(table: Any, owner: str) -> pd.DataFrame:
    """Return the `table` parameter of `owner` as a pandas DataFrame."""
    if not is_frame(table):
        raise rules.InvalidParameterError(
            f"The 'table' parameter of {owner} must be a DataFrame of pandas, polars "
            f"or PyArrow. Got a {type(table).__name__} instead. Read a file with "
            "pandas.read_csv. Join several tables with pandas.concat, and add a column "
            "that identifies each, to pass as id."
        )
    return to_pandas(table)


def read_log(
    table: Any, owner: str, id: Any, time: Any, channels: Any, others: list[Hashable]
) -> Log:
    """Read a table with no check of its content. `others` are not channels."""
    log = sort_rows(frame := read_frame(table, owner), id, time)
    excluded = [*as_list(id), *as_list(time), *others]
    log.sensors = read_sensors(frame, infer_sources(frame, channels, None, excluded))
    remove_empty_sensors(frame, log.sensors, channels is not None)
    return log


def sort_rows(
    frame: pd.DataFrame,
    id: Any,
    time: Any,
    time_unit: str | None = None,
    clock: Clock | None = None,
) -> Log:
    """Read the ids and the times. Without `clock`, infer it."""
    if not len(frame):
        raise NoValidRowError("The table has no rows.")
    id_columns, time_columns = _find_keys(frame, as_list(id), as_list(time))
    if clock and clock.has_times != bool(time_columns):
        raise ValueError(
            "Only one of this table and the table in fit has its times in the index. "
            "Give both the same layout, or name the column with time=."
        )
    codes, keys = encode_recordings(id_columns, len(frame))
    ticks, is_valid = None, codes >= 0
    if time_columns:
        infer_digits = clock is None and time_unit is None
        time_format = clock.time_format if clock else None
        times, time_format = read_time_columns(time_columns, time_format, infer_digits)
        is_valid &= ~np.asarray(times.array.isna())
        clock = clock or Clock.fit(times, time_unit, time_format)
        ticks = clock.count_ticks(times)
    if is_valid.all():
        order = sort_by_group(codes, ticks)
    else:
        rows = _find_valid_rows(is_valid)
        order = sort_by_group(codes[rows], None if ticks is None else ticks[rows])
        order = rows if order is None else rows[order]
    codes = codes if order is None else codes[order]
    boundaries = np.flatnonzero(codes[1:] != codes[:-1]) + 1
    offsets = np.concatenate([[0], boundaries, [len(codes)]])
    keys = [(name, key[codes[offsets[:-1]]]) for name, key in keys]
    if ticks is None:
        ticks = np.arange(len(codes)) - np.repeat(offsets[:-1], np.diff(offsets))
    elif order is not None:
        ticks = ticks[order]
    clock = clock or Clock(np.dtype(np.int64), None, has_times=False)
    return Log(frame, keys, join_keys(keys), offsets, order, ticks, clock)


def _find_keys(
    frame: pd.DataFrame, ids: list[Hashable], times: list[Hashable]
) -> tuple[list[pd.Series], list[pd.Series]]:
    """Return the columns of ids and of times. The index has those not named."""
    id_columns = [get_column(frame, name, "id") for name in ids]
    time_columns = [get_column(frame, name, "time") for name in times]
    is_nested = isinstance(frame.index, pd.MultiIndex)
    is_range = isinstance(frame.index, pd.RangeIndex) and frame.index.name != "time"
    if is_range or (times and not is_nested):
        return id_columns, time_columns
    names = frame.index.names
    unused = [
        pd.Series(frame.index.get_level_values(level), copy=False)
        for level, name in enumerate(names)
        if name is None or name not in [*ids, *times]
    ]
    candidates = [
        index
        for index, level in enumerate(unused)
        if level.name == "time" or is_time_column(level)
    ]
    if not times and (candidates or (is_nested and unused)):
        time_columns = [unused.pop(candidates[-1] if candidates else -1)]
    elif is_nested and not set(times) & set(names) and names[-1] is None:
        unused.pop()  # the row numbers that pandas.concat leaves under its keys
    return id_columns or (unused if is_nested else []), time_columns


def encode_column(column: pd.Series) -> tuple[IntArray, NDArray[Any]]:
    """Return each row's code, or -1, and the column's sorted values."""
    entries = column.array
    if len(entries) == 1 and isinstance(entries[0], str):  # one row of a stream
        return np.zeros(1, np.int8), np.array([entries[0]], object)
    run_starts = _find_run_starts(entries)
    codes, values = (entries if run_starts is None else entries[run_starts]).factorize()
    # Sorting the few values is cheaper than `sort=True`, and the codes get narrower.
    is_ordered = isinstance(values, pd.Categorical)
    ranks, values = pd.factorize(
        values if is_ordered else np.asarray(values), sort=True
    )
    codes = np.append(ranks, -1).astype(np.min_scalar_type(-len(ranks) - 1))[codes]
    if run_starts is not None:
        codes = codes.repeat(np.diff(run_starts, append=len(column)))
    values = np.asarray(values)
    if values.dtype == object and len(values) and not isinstance(values[0], str):
        values = pd.Series(values).infer_objects().to_numpy()
    return codes, values


def _find_run_starts(entries: Any) -> IntArray | None:
    """Return where the runs of equal entries start, if that saves hashing them all."""
    if len(entries) < _MIN_RUN_ROWS or entries.dtype.name == "object":
        return None
    if len(entries[:8].unique()) > 1 or entries.isna().any():
        return None
    return np.flatnonzero(np.r_[True, np.asarray(entries[1:] != entries[:-1], bool)])


def to_plain_array(values: NDArray[Any]) -> NDArray[Any]:
    """Return ids or labels with whole numbers as integers."""
    # One missing entry turns a column of integers into floats.
    is_whole = values.dtype.kind == "f" and np.all(
        (abs(values) < 2**53) & (values == values.round())
    )
    return values.astype(np.int64) if is_whole else values


def encode_recordings(columns: list[pd.Series], n_rows: int) -> tuple[IntArray, Keys]:
    """Return each row's recording, or -1, and each recording's id columns."""
    if not columns:
        return np.zeros(n_rows, dtype=np.int8), []
    codes, values = encode_column(columns[0])
    keys = [values]
    for column in columns[1:]:
        inner, values = encode_column(column)
        pairs = codes.astype(np.int64) * len(values) + inner
        pairs = pd.arrays.IntegerArray(pairs, (codes < 0) | (inner < 0))
        codes, found = encode_column(pd.Series(pairs))
        outer, inner = np.divmod(found.astype(np.int64), len(values))
        keys = [key[outer] for key in keys] + [values[inner]]
    return codes, [
        (column.name, to_plain_array(key))
        for column, key in zip(columns, keys, strict=True)
    ]


def join_keys(keys: Keys) -> NDArray[Any]:
    """Return one id for each recording, such as "pump/2" for two columns."""
    if len(keys) < 2:
        return keys[0][1] if keys else np.zeros(1, dtype=int)
    rows = list(zip(*(pd.Index(key) for _, key in keys), strict=True))
    names = ["/".join(map(str, row)) for row in rows]
    is_unique = len(set(names)) == len(rows)
    return np.array(names if is_unique else list(map(str, rows)), dtype=object)


def _find_valid_rows(is_valid: NDArray[np.bool_]) -> IntArray:
    """Return the rows that have an id and a time, and warn of the others."""
    if not is_valid.any():
        raise NoValidRowError("No row has both an id and a time. Check those columns.")
    warn(
        f"{np.count_nonzero(~is_valid):,} row(s) have no id or no time, and were left "
        f"out. The first is at position {is_valid.argmin()}."
    )
    return np.flatnonzero(is_valid)


class NoValidRowError(ValueError):
    """A table has no row with both an id and a time."""


def sort_by_group(codes: IntArray, ticks: NDArray[Any] | None) -> IntArray | None:
    """Return the order of rows by code and time, or None if they are in that order."""
    if len(codes) == 1:  # one row of a stream
        return None
    order = None if np.all(codes[1:] >= codes[:-1]) else codes.argsort(kind="stable")
    if ticks is None:
        return order
    grouped, times = (codes, ticks) if order is None else (codes[order], ticks[order])
    is_boundary = grouped[1:] != grouped[:-1]
    if np.all((times[1:] >= times[:-1]) | is_boundary):
        return order
    if np.all((times[1:] <= times[:-1]) | is_boundary):  # the newest row comes first
        return len(codes) - 1 - codes[::-1].argsort(kind="stable")
    # Rows with equal times keep their order, but a stable sort is several times slower.
    for kind in "quicksort", "stable":
        order = ticks.argsort(kind=kind)
        order = order[codes[order].argsort(kind="stable")]
        if np.all((np.diff(ticks[order]) != 0) | is_boundary):
            break
    return order
