"""Where the windows of a grid start."""

import datetime
import numbers
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd

from skts._core import FloatArray, IntArray, parse_times, rules, warn
from skts.preprocessing._grid import EPSILON, Grid, Spans
from skts.preprocessing._reader import LogReader
from skts.preprocessing._times import Clock, Span, localize_times

_KEYWORDS = "start", "end", "start_day", "epoch"
_ORIGIN = rules.instance_of(
    (str, numbers.Real, datetime.date, datetime.timedelta, np.datetime64),
    f"one of {_KEYWORDS}, or a time",
)
type Origin = Annotated[Any, _ORIGIN]
# A step that is this fraction of a period before a boundary still starts its window.
_EARLY_MARGIN = 0.25


@dataclass(frozen=True)
class Schedule:
    """Windows of `size` output steps, which start every `step` of them.

    `origin` is a keyword, or the tick at which a window starts on the local clock.
    """

    size: int
    step: int
    origin: Any
    clock: Clock

    @classmethod
    def fit(cls, reader: LogReader, size: Span, step: Span | None, origin: Any) -> Self:
        """Convert the parameters to steps and ticks."""
        clock, n_steps = reader.clock, count_output_steps(reader, size, "size")
        stride = n_steps if step is None else count_output_steps(reader, step, "step")
        if not (isinstance(origin, str) and origin in _KEYWORDS):
            origin = _read_origin(origin, clock)
        elif origin == "start_day":
            clock.to_ticks("1D", "origin='start_day', with a day")
        return cls(n_steps, stride, 0 if origin == "epoch" else origin, clock)

    def list_windows(
        self, grid: Grid, min_steps: IntArray, last_steps: IntArray
    ) -> tuple[Spans, IntArray]:
        """Locate each segment's windows that lie from `min_steps` to `last_steps`.

        Also return the earliest step at which a further window of each can end.
        """
        lengths, strides = grid.count_steps(self.size), self.step * grid.ratios
        max_starts, times = last_steps + 1 - lengths, None
        if self.origin in ("start", "end"):
            origins = grid.first_steps if self.origin == "start" else max_starts
            lows = np.ceil((min_steps - origins - EPSILON) / strides).astype(int)
            highs = np.ceil((max_starts + 1 - origins - EPSILON) / strides).astype(int)
            counts = np.maximum(highs - lows, 0)
            segments: Any = np.arange(len(counts)).repeat(counts)
            ranks = np.arange(len(segments)) + (highs - counts.cumsum())[segments]
            positions: Any = origins[segments] + ranks * strides[segments]
            next_starts = origins + np.maximum(lows, highs) * strides + EPSILON
        else:
            segments, positions, times = self._align_windows(grid)
            is_new = positions >= min_steps[segments]
            is_pending = is_new & (positions > max_starts[segments])
            next_starts = last_steps.astype(float)
            np.minimum.at(next_starts, segments[is_pending], positions[is_pending])
            segments, positions, times = (
                array[is_new & ~is_pending] for array in (segments, positions, times)
            )
        spans = grid.locate_windows(segments, positions, self.size, times)
        return spans, next_starts.astype(np.int64) + lengths - 1

    def _align_windows(self, grid: Grid) -> tuple[IntArray, FloatArray, FloatArray]:
        """Return the segment, the first step and the time of each clock boundary."""
        parts, stride = [], self.step * grid.sampling.period
        for segment, period in enumerate(grid.sampling.period / grid.ratios):
            rows = slice(*grid.row_offsets[segment : segment + 2])
            times, margin = grid.times[rows], _EARLY_MARGIN * period
            base = grid.bases[grid.recordings[segment]]
            limits = times[0] - period, times[-1] + margin
            boundaries = self._list_boundaries(base, *limits, stride)
            found = times.searchsorted(boundaries - margin).clip(max=len(times) - 1)
            n_skipped = np.floor(
                (times[found] - boundaries + margin) / period + EPSILON
            )
            starts = grid.steps[rows][found] - n_skipped
            parts.append((np.full(len(starts), segment), starts, boundaries))
        return tuple(map(np.concatenate, zip(*parts, strict=True)))  # type: ignore[return-value]

    def _list_boundaries(
        self, base: Any, low: float, high: float, stride: float
    ) -> FloatArray:
        """Return the boundaries from `low` to `high`, all in ticks after `base`."""
        clock, origin = self.clock, self.origin
        zone = None if clock.calendar else clock.zone
        hour = 3600 * (clock.second or 0)
        offset = 0
        if zone:
            first = clock.to_times(np.array([base]))[0]
            offset = round(first.utcoffset().total_seconds() * hour / 3600)
        if origin == "start_day":
            day = round(24 * hour)
            origin = (base + offset) // day * day
        # The remainder keeps the phase exact, however far away the origin is.
        modulus = int(stride) if stride.is_integer() else stride
        phase = float((origin - base - offset) % modulus)
        is_local = zone and stride > hour
        extra = 2 * hour if is_local else 0
        lowest = np.ceil((low - extra - phase) / stride)
        highest = (high + extra - phase) // stride
        boundaries = phase + stride * np.arange(lowest, highest + 1)
        if is_local:
            local = np.rint(boundaries).astype(np.int64) + base + offset
            dates = localize_times(pd.Index(local.view(clock.dtype.base)), zone)
            boundaries = np.unique(clock.count_ticks(dates) - base) * 1.0
        return boundaries[(low <= boundaries) & (boundaries <= high)]


def _read_origin(origin: Any, clock: Clock) -> Any:
    """Return a time in ticks of the local clock."""
    try:
        times = pd.Series([origin])
        times = times if clock.is_numeric else parse_times(times)
        if clock.is_numeric and times.dtype.kind in "iuf":
            return origin
        if clock.zone and times.dt.tz:
            times = times.dt.tz_convert(clock.zone).dt.tz_localize(None)
        local = Clock(clock.dtype.base, clock.second, clock.calendar)
        return int(local.count_ticks(times, "origin")[0])
    except (ValueError, AttributeError) as error:
        raise ValueError(
            f"origin={origin!r} must be one of {_KEYWORDS}, or a time of the same kind "
            "as those of the log."
        ) from error


def count_output_steps(reader: LogReader, span: Span, name: str) -> int:
    """Convert the parameter `name` to a whole number of steps."""
    clock, period = reader.clock, reader.sampling.period
    steps = clock.to_steps(span, period, name)
    rate = f"the period is {clock.format_duration(period)}"
    if (steps and not round(steps)) or (not steps and name in ("size", "step")):
        raise ValueError(
            f"{name}={span!r} is less than one step, since {rate}. Give a longer "
            f"{name}, or a shorter period."
        )
    if abs(round(steps) - steps) > 0.1 * steps:
        warn(f"{name}={span!r} was rounded to {round(steps)} step(s), since {rate}.")
    return round(steps)
