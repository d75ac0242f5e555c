"""The refusal of times that would be misread, or whose rows would be averaged."""

import functools
import zoneinfo
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from skts._core import FloatArray, IntArray, warn
from skts.preprocessing._column_checks import (
    LAYOUT_ADVICE,
    MIN_ROWS,
    SAMPLE_SIZE,
    count_regular,
)
from skts.preprocessing._columns import get_column
from skts.preprocessing._grid import Grid
from skts.preprocessing._log import Log, to_plain_array
from skts.preprocessing._sampling import SHORT_GAP, Sampling

# The digits of each date or time of day that may as well be a plain number.
_AMBIGUOUS_FORMATS = {
    6: ["%H%M%S", "%y%m%d", "%d%m%y", "%m%d%y"],
    7: ["%Y%j"],
    8: ["%y%m%d%H", "%d%m%Y", "%m%d%Y"],
    9: ["%H%M%S%f"],
    10: ["%y%m%d%H%M"],
    12: ["%y%m%d%H%M%S"],
    17: ["%Y%m%d%H%M%S%f"],
}


def check_digit_times(log: Log) -> None:
    """Refuse numeric times that are more evenly spaced as dates or times of day."""
    if log.clock.second or not log.clock.has_times:
        return
    ticks = np.sort(np.floor(log.ticks[: 10 * SAMPLE_SIZE]))
    numbers = to_plain_array(ticks[np.diff(ticks, prepend=-1) > 0])
    intervals = np.diff(numbers)
    if numbers.dtype.kind == "f" or np.all(intervals == intervals[:1]):
        return
    for width, formats in _AMBIGUOUS_FORMATS.items():
        for time_format in formats:
            # A number has lost its leading zeros, of which a time of day may have many.
            min_width = 1 if time_format.startswith("%H") else width - 1
            if not min_width <= len(str(numbers[-1])) <= width:
                continue
            dates = _parse_digits(numbers, time_format, width)
            if dates is not None and dates.diff().nunique() < len(set(intervals)):
                raise ValueError(
                    f"The times, such as {numbers[-1]}, are more evenly spaced in the "
                    f"format {time_format!r} than as plain numbers. If they have that "
                    "format, convert them with pandas.to_datetime(table[time]"
                    f".astype('Int64').astype(str).str.zfill({width}), "
                    f"format={time_format!r}). If they are plain numbers, give their "
                    "unit, such as time_unit='s'."
                )


def _parse_digits(numbers: IntArray, time_format: str, width: int) -> Any:
    """Return the sorted dates, or None unless all `numbers` have that format."""
    for sample in numbers[:: len(numbers) // MIN_ROWS + 1], numbers:
        texts = [f"{number:0{width}}" for number in sample.tolist()]
        dates = pd.to_datetime(texts, format=time_format, errors="coerce")
        if dates.hasnans:
            return None
    return dates.sort_values()


def _find_conflicts(log: Log, rows: IntArray) -> IntArray:
    """Return the sorted rows that differ from the next in a channel of both."""
    differs = np.zeros(len(rows), dtype=bool)
    pairs = log.get_table_rows(rows), log.get_table_rows(rows + 1)
    for sensor in log.sensors.values() if len(rows) else []:
        first, second = map(sensor.take, pairs)
        differs |= (first < second) | (first > second)
    return rows[differs]


def check_restarts(log: Log) -> None:
    """Refuse a recording whose clock goes back, and covers the same times again."""
    if log.order is None or not log.clock.has_times:
        return
    sample = np.flatnonzero(log.order < SAMPLE_SIZE)
    in_table_order = sample[np.lexsort((log.order[sample], log.get_recordings(sample)))]
    if np.sum(np.diff(in_table_order) < 0) > 0.3 * len(sample):
        return  # the rows are shuffled, so their order tells nothing
    # Where sensors have rows of their own, only one sensor's rows can conflict.
    log = log.select_readings(log.find_reference())
    order = log.get_table_rows(slice(None))
    # A run is a stretch of the table in which a recording's times do not decrease.
    switches = np.flatnonzero(order[1:] < order[:-1]) + 1
    switches = switches[~np.isin(switches, log.offsets)]
    n_switches = np.bincount(log.get_recordings(switches))
    for recording in np.flatnonzero(n_switches > SHORT_GAP)[:50]:
        start, stop = log.offsets[recording : recording + 2]
        ranks = order[start:stop].argsort()
        ticks, runs = log.ticks[start:stop], np.empty_like(ranks)
        runs[ranks] = np.r_[0, np.cumsum(np.diff(ticks[ranks]) < 0)]
        sizes = np.bincount(runs)
        rows = _find_conflicts(log, start + np.flatnonzero(np.diff(runs))) - start
        involved = np.bincount(np.r_[runs[rows], runs[rows + 1]], minlength=len(sizes))
        covered = np.flatnonzero((involved >= sizes) & (sizes >= MIN_ROWS // 2))
        # A subset of one run, such as rows that were sent late, is sparse or irregular.
        usual_interval = np.median(np.diff(ticks[runs == sizes.argmax()]))
        if any(
            np.median(np.diff(times)) < 2 * usual_interval
            and count_regular(times) / len(times)
            > count_regular(ticks) / len(ticks) - 0.15
            for times in (ticks[runs == run] for run in covered[:10])
        ):
            _check_daylight_saving(log, start + rows)
            ties = start + rows[ticks[rows] == ticks[rows + 1]]
            _check_hidden_id(log, ties, log.ticks)
            raise ValueError(
                f"In {log.describe(recording)}, the times go back and then cover the "
                "same span with other readings, as when a logger restarts. Give each "
                "run its own id, such as table['run'] = (table[time].diff() < 0)"
                ".cumsum() for numeric times, and add that column to id=. If the rows "
                "are of one run, sort the table by time."
            )


def find_shared_rows(grid: Grid) -> tuple[Log, IntArray]:
    """Return the log, and its rows that share a step with a next row of other values.

    In that log, the rows of a step that hold the same channels are adjacent.
    """
    log, is_shared = grid.log, grid.steps[1:] == grid.steps[:-1]
    is_shared[log.offsets[1:-1] - 1] = False
    sensors = log.sensors.values()
    if is_shared.any() and all(sensor.n_missing for sensor in sensors):
        # A bit for each channel that has a value.
        masks = np.zeros(len(log.ticks), np.int64)
        for channel, sensor in enumerate(sensors):
            masks |= log.take(sensor.has_value) << np.int64(channel % 63)
        codes, distinct = pd.factorize(masks)
        keys = np.r_[0, np.cumsum(~is_shared)] * len(distinct) + codes
        order = keys.argsort(kind="stable")
        log = replace(log, order=log.get_table_rows(order), ticks=log.ticks[order])
        is_shared &= (masks[order[1:]] & masks[order[:-1]]) > 0
    return log, _find_conflicts(log, np.flatnonzero(is_shared))


def find_crowded_recordings(
    log: Log, rows: IntArray, sampling: Sampling, min_count: int
) -> IntArray:
    """Return the recordings with too many `rows` of `find_shared_rows` to average."""
    is_tie = log.ticks[rows] == log.ticks[rows + 1]
    if sampling.is_period_given and 2 * is_tie.sum() > len(rows):
        return rows[:0]
    # Rows that follow no clock often share a step.
    rows = rows if sampling.rates[0].is_regular else rows[is_tie]
    counts = np.bincount(log.get_recordings(rows), minlength=len(log.ids))
    return np.flatnonzero((counts > 0.3 * np.diff(log.offsets)) & (counts >= min_count))


def check_shared_steps(grid: Grid) -> None:
    """Refuse to average different machines, or the two hours of a clock change."""
    log, sampling, rate = grid.log, grid.sampling, grid.sampling.rates[0]
    if rate.resolution > rate.period:
        ties = np.flatnonzero(np.diff(log.ticks[:SAMPLE_SIZE]) == 0)
        _check_hidden_id(log, _find_conflicts(log, ties), log.ticks)
    log, rows = find_shared_rows(grid)
    if not len(rows):
        return
    ties = rows[log.ticks[rows] == log.ticks[rows + 1]]
    conflicts = rows if rate.is_regular else ties
    _check_daylight_saving(log, conflicts)
    crowded = find_crowded_recordings(log, rows, sampling, 3)
    # Recordings that overlap conflict in consecutive steps, unlike resent rows.
    reported = conflicts if sampling.is_period_given else rows
    is_overlap = len(reported) > SHORT_GAP and np.median(np.diff(reported)) <= 2
    if not (is_overlap or len(crowded) or len(ties) > max(0.3 * len(log.ticks), 2)):
        return
    _check_hidden_id(log, conflicts, grid.steps)
    problem = (
        f"{len(rows):,} of {len(log.ticks):,} rows share their time step with a row "
        "that has other values"
    )
    advice = (
        "If the table holds several recordings, give each its own id. If it holds "
        "several sensors, pass variable= and value=. If its timestamps are too coarse "
        "to separate the rows, give the true sampling period as period=."
    )
    for recording in crowded:
        raise ValueError(f"{problem}, starting in {log.describe(recording)}. {advice}")
    warn(f"{problem}, and were averaged with it. {advice}")


def _check_daylight_saving(log: Log, rows: IntArray) -> None:
    if not isinstance(log.clock.dtype, np.dtypes.DateTime64DType) or not len(rows):
        return
    hours = log.clock.to_times(log.ticks[rows]).floor("h")
    # All zones set their clocks back within these hours.
    for hour in hours[(hours.hour < 5) | (hours.hour > 21)].unique():
        recordings = log.get_recordings(rows[hours == hour][:1]).repeat(3)
        bounds = hour + pd.to_timedelta([-1, 0, 1], "h")
        counts = np.diff(log.find_rows(recordings, log.clock.count_ticks(bounds)))
        if not (counts[1] >= 1.5 * counts[0] > 0 and _is_repeated_hour(hour)):
            continue
        raise ValueError(
            f"The hour from {hour} comes twice, with different values, as when "
            "daylight saving time ends. Give the times their zone: "
            "pandas.to_datetime(table[time]).dt.tz_localize(zone, "
            "ambiguous=~table.duplicated([id, time]).to_numpy()), where the first of "
            "two equal times is the earlier. If the rows are in the order of "
            "recording, ambiguous='infer' on each recording works too."
        )


def _is_repeated_hour(hour: pd.Timestamp) -> bool:
    """Return whether this local hour came twice in any zone of the IANA database."""
    first = hour.to_pydatetime().replace(minute=59)
    second = first.replace(fold=1)
    return any(zone.utcoffset(first) > zone.utcoffset(second) for zone in _load_zones())


@functools.cache
def _load_zones() -> list[Any]:
    return list(map(zoneinfo.ZoneInfo, zoneinfo.available_timezones()))


def _check_hidden_id(log: Log, rows: IntArray, steps: FloatArray | IntArray) -> None:
    """Look for a column of names or codes that separates the rows of each step."""
    if not len(rows):
        return
    rows = np.union1d(rows[:SAMPLE_SIZE], rows[:SAMPLE_SIZE] + 1)
    sample = log.frame.iloc[log.get_table_rows(rows)]
    slots = {"recording": log.get_recordings(rows), "step": steps[rows]}
    max_count = len(rows) * min(1 / 3, 2 / len(set(slots["step"])))
    for name in [*sample.columns.unique(), *filter(None, sample.index.names)]:
        column = get_column(sample, name, "id")
        if column.dtype.kind not in "Oiu":
            continue
        keys = pd.DataFrame(slots | {"key": column.astype(str).array})
        if 1 < keys["key"].nunique() <= max_count and not keys.duplicated().any():
            raise ValueError(
                "Rows with the same time have different values, and they differ in "
                f"{name!r}. {LAYOUT_ADVICE}"
            )
