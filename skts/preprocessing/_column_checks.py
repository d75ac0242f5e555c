"""The refusal of columns that would be lost, or taken for channels, without a sign."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skts._core import is_time_column, warn
from skts.preprocessing._columns import ROW_NUMBER_NAME, Source, as_list
from skts.preprocessing._log import Log, encode_column

SAMPLE_SIZE = 10_000
MIN_ROWS = 20
# The names that pandas.DataFrame.reset_index gives to an unnamed index.
_RESET_INDEX_NAMES = "index", "level_0"
_CALENDAR_FIELDS = "hour", "day_of_week", "day", "month", "quarter"
LAYOUT_ADVICE = (
    "If it identifies recordings, name it in id=. If it identifies sensors, name it in "
    "variable=, and the column of readings in value=."
)


def check_columns(
    log: Log,
    sources: list[Source],
    excluded: list[Hashable],
    options: Mapping[str, Any],
) -> None:
    """Refuse a column whose information would be lost, or mixed into the channels."""
    is_inferred = options["channels"] is None
    declared = as_list(options["channels"]) + as_list(options["discrete_channels"])
    names = [source.name for source in sources]
    if not log.clock.has_times:
        _check_unused_times(log, excluded)
    for name, column in log.frame.items() if options["variable"] is None else []:
        if name in excluded or name in declared or ROW_NUMBER_NAME.fullmatch(str(name)):
            continue
        if column.dtype.kind not in "Oiu" or is_time_column(column):
            continue
        if column.dtype == object and np.ndim(column.iloc[0]):
            continue
        if column.dtype.kind == "O" and is_inferred and name not in names:
            _check_constant(log, column)
        elif is_inferred or column.dtype.kind == "O":
            has_one_other_channel = len(set(names) - {name}) == 1
            _check_interleaving(log, column, has_one_other_channel)


def _check_unused_times(log: Log, excluded: list[Hashable]) -> None:
    index = log.frame.index
    is_row_number = index.name is None and index.dtype.kind != "f"
    if index.dtype.kind in "iuf" and not is_row_number and index.name not in excluded:
        intervals = np.delete(
            np.diff(log.take(index.to_numpy())), log.offsets[1:-1] - 1
        )
        if not (
            np.all(intervals > 0) and np.allclose(intervals, intervals[:1], 0.1, 0)
        ):
            raise ValueError(
                f"The index {index.name or ''!r} holds numbers that do not increase "
                "evenly. If they are times or ids, give the index a name and pass that "
                "as time= or id=. Otherwise pass table.reset_index(drop=True)."
            )
    for name, column in log.frame.items():
        if name not in excluded and is_time_column(column):
            warn(
                "The rows are taken as evenly spaced, in the table's order. To sort "
                f"them and to find gaps, pass time={name!r}."
            )
            return


def _check_constant(log: Log, column: pd.Series) -> None:
    """Refuse text that changes within a recording, since it may be a sensor."""
    is_dict = isinstance(column.iloc[0], dict)
    codes, values = encode_column(column.astype(str) if is_dict else column)
    codes = log.take(codes)
    for row in np.setdiff1d(np.flatnonzero(np.diff(codes)) + 1, log.offsets)[:1]:
        before, after = (values[c] if c >= 0 else None for c in codes[[row - 1, row]])
        raise ValueError(
            f"The column {column.name!r} holds text that changes within a recording, "
            f"such as {before!r} and {after!r}. If it holds readings, "
            "convert it to numbers. If it holds states, pass "
            f"discrete_channels=[{column.name!r}]. {LAYOUT_ADVICE} Otherwise drop it, "
            "or list the other columns in channels=."
        )


def _check_interleaving(
    log: Log, column: pd.Series, has_one_other_channel: bool
) -> None:
    """Refuse a column whose few values take turns, each on a clock of its own."""
    rows = slice(min(log.offsets[1], SAMPLE_SIZE // 10))
    sample = column.iloc[log.get_table_rows(rows)]
    codes, ticks = pd.factorize(sample)[0], log.ticks[rows]
    if len(codes) < MIN_ROWS or codes.max() >= len(codes) / 4:
        return
    if (change_rate := np.mean(np.diff(codes) != 0)) < 0.1:
        return
    # On one even clock, it may be a counter or, beside several channels, a state.
    is_tag = has_one_other_channel and (column.dtype.kind == "O" or change_rate > 0.9)
    if count_regular(ticks) > 0.8 * len(ticks) and not is_tag:
        return
    if log.clock.dtype.kind == "M" and column.dtype.kind in "iu":
        dates = log.clock.to_times(ticks)
        if any(np.array_equal(sample, getattr(dates, f)) for f in _CALENDAR_FIELDS):
            return
    n_regular = sum(count_regular(ticks[codes == code]) for code in set(codes))
    if n_regular > 0.9 * (len(ticks) - codes.max() - 1):
        raise ValueError(
            f"The values of the column {column.name!r} take turns, so the table mixes "
            f"the rows of several sources. {LAYOUT_ADVICE} If it is a sensor, list it "
            "in channels=."
        )


def count_regular(ticks: NDArray[Any]) -> int:
    """Count the intervals that are within a fifth of their median."""
    intervals = np.diff(ticks).astype(float)
    median = np.median(intervals) if len(intervals) else 0
    return int(np.count_nonzero(abs(intervals - median) < 0.2 * median))


def check_clock_channels(log: Log) -> None:
    """Refuse a channel that only counts the time or the rows."""
    recordings = np.flatnonzero(np.diff(log.offsets) >= MIN_ROWS // 2)[:50]
    if np.diff(log.offsets)[recordings].sum() < MIN_ROWS:
        return
    names = list(log.sensors)
    candidates = [name for name in names if not log.sensors[name].is_discrete]
    for recording in recordings:
        start, stop = log.offsets[recording : recording + 2]
        rows = np.arange(start, min(stop, start + SAMPLE_SIZE))
        table_rows = log.get_table_rows(rows)
        axes = log.ticks[rows] - log.ticks[start], rows, table_rows
        candidates = [
            name
            for name in candidates
            if _is_affine(values := log.sensors[name].take(table_rows), axes)
            or (name in _RESET_INDEX_NAMES and _are_row_labels(values))
        ]
        if not candidates:
            return
    if others := [name for name in names if name not in candidates]:
        raise ValueError(
            f"The column {candidates[0]!r} changes in proportion to the time or the "
            "row number, so a model would learn from it when a window was recorded. If "
            f"it holds the times, pass it as time=. Otherwise pass channels={others}, "
            "or add it to that list if it is a sensor."
        )


def _are_row_labels(values: NDArray[Any]) -> bool:
    return values.dtype.kind == "i" and pd.Index(values).is_unique


def _is_affine(values: NDArray[Any], axes: tuple[NDArray[Any], ...]) -> bool:
    """Return whether `values` is a sloped line of an axis, up to its own rounding."""
    is_known = np.isfinite(values)
    if 2 * is_known.sum() < len(values):
        return False
    known = values[is_known]
    known = (known - known[0] if known.dtype.kind == "i" else known).astype(float)
    changes = abs(np.diff(known))
    if not (total := np.ptp(known)):
        return False
    tolerance = max(total / len(known), changes[changes > 0].min())
    tolerance = min(tolerance, total / (20 if len(known) >= 100 else 100))
    for axis in axes:
        elapsed = (axis[is_known] - axis[is_known][0]).astype(float)
        line = known[0] + elapsed * ((known[-1] - known[0]) / (elapsed[-1] or 1))
        if abs(known - line).max() <= tolerance:
            return True
    return False
