"""The fitted sampling of a log: the grid of each recording, and its limits on gaps."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from skts._core import FloatArray, IntArray, warn
from skts.preprocessing._log import Log
from skts.preprocessing._period import (
    Timing,
    compute_median_intervals,
    compute_rate_tolerance,
    infer_each_timing,
    infer_rounded_timing,
    infer_timing,
    sample_intervals,
)
from skts.preprocessing._times import Span

# The number of consecutive missing readings that are filled by default.
SHORT_GAP = 5
# Periods within this fraction of each other need no resampling.
_PERIOD_TOLERANCE = 0.01


@dataclass(frozen=True, eq=False)
class Rate:
    """The grid that the rows of a recording are assigned to.

    The grid has a step every `period` ticks, and `ratio` steps for each step of the
    output. If the rows' clock `is_regular` and no slower than the output, the grid
    `follows_rows`, whose timestamps were rounded to `resolution` ticks. `max_row_gap`
    and, for each channel, `max_gaps` are the most consecutive steps that are filled.
    `min_densities` are the fewest readings that a window needs, for each of its steps.
    """

    period: float
    ratio: float
    is_regular: bool
    follows_rows: bool
    resolution: float
    max_row_gap: float
    max_gaps: FloatArray
    min_densities: FloatArray


@dataclass(eq=False)
class Sampling:
    """The `period` of the output in ticks, and the `rates` of the recordings.

    A recording has the first rate, unless its id is in `rate_indices`. The readings of
    the channel `reference` set the clock. None means that all rows do. `limits` has the
    arguments of `_make_rate` that all rates share. Periods that differ by more than the
    fraction `tolerance` are different rates. Windows start and end at ticks of the type
    `tick_dtype`.
    """

    period: float
    rates: list[Rate]
    rate_indices: dict[Any, int]
    reference: Hashable
    limits: tuple[FloatArray, Any, float]
    tolerance: float
    is_period_given: bool
    tick_dtype: type

    @classmethod
    def fit(
        cls,
        log: Log,
        period: Span | None,
        max_gap: Span | None,
        sizes: dict[str, Span],
        is_long: bool,
    ) -> Self:
        """Infer the sampling. The parameters in `sizes` add up to a window."""
        clock = log.clock
        given = None if period is None else clock.to_ticks(period, "period")
        if given == 0:
            raise ValueError(f"period={period!r} must be longer than zero.")
        reference = log.find_reference()
        timing, others = _infer_timings(log, reference, given, is_long)
        output_period = given or timing.period
        size = sum(clock.to_steps(s, output_period, name) for name, s in sizes.items())
        if max_gap is not None:
            max_gap = np.floor(clock.to_steps(max_gap, output_period, "max_gap") + 0.01)
        limits = _compute_channel_intervals(log, reference), max_gap, size or np.inf
        rates = [_make_rate(timing, output_period, *limits)]
        reference = None if timing.resolution and not is_long else reference
        tolerance = compute_rate_tolerance(timing.jitter)
        is_whole = output_period.is_integer() or not clock.is_numeric
        tick_dtype = int if is_whole and clock.dtype.kind != "f" else float
        fields = reference, limits, tolerance, bool(given), tick_dtype
        sampling = cls(output_period, rates, {}, *fields)
        return sampling._add_rates(log, others)

    def add_faster_rates(self, log: Log) -> Self:
        """Give each recording that outpaces its grid its own rate, in a copy.

        The output keeps its period. A slower recording keeps the fitted grid, on which
        its missing readings are counted.
        """
        if self.rates[0].resolution:  # the intervals of rounded times give no rate
            return self
        readings = log.select_readings(self.reference)
        periods = np.array([rate.period * rate.is_regular for rate in self.rates])
        limits = periods[self.get_rate_indices(log.ids)] * (1 - self.tolerance)
        medians = compute_median_intervals(readings.ticks, readings.offsets)
        timings = infer_each_timing(readings, medians, medians < limits, self.period)
        faster = {
            i: t for i, t in timings.items() if t.is_regular and t.period < limits[i]
        }
        return self._add_rates(log, faster)

    def _add_rates(self, log: Log, timings: dict[int, Timing]) -> Self:
        """Return a copy with the timing of these recordings, or `self` if none."""
        if not timings:
            return self
        if not self.is_period_given:
            first, describe = min(timings), log.clock.format_duration
            warn(
                f"Most rows are {describe(self.period)} apart, so {len(timings)} "
                "recording(s) with another rate were resampled to that period: in "
                f"{log.describe(first)} they are {describe(timings[first].period)} "
                "apart. Choose the period with period=."
            )
        unique = dict.fromkeys(timings.values())
        rates = [_make_rate(timing, self.period, *self.limits) for timing in unique]
        indices = {timing: i for i, timing in enumerate(unique, len(self.rates))}
        ids = log.ids[list(timings)].tolist()
        added = dict(zip(ids, map(indices.__getitem__, timings.values()), strict=True))
        return replace(
            self, rates=self.rates + rates, rate_indices=self.rate_indices | added
        )

    def get_rate_indices(self, ids: NDArray[Any]) -> IntArray:
        """Return the index of each recording's rate."""
        return np.array([self.rate_indices.get(name, 0) for name in ids.tolist()])


def _infer_timings(
    log: Log, reference: Hashable, given_period: float | None, is_long: bool
) -> tuple[Timing, dict[int, Timing]]:
    """Return the timing of most rows, and that of each recording with another rate."""
    if not log.clock.has_times:
        return Timing(1.0, 1.0), {}
    readings = log.select_readings(reference)
    medians = compute_median_intervals(readings.ticks, readings.offsets, 1)
    timing = infer_timing(readings, medians, given_period)
    is_typical = abs(medians / timing.period - 1) < 0.5
    # Missing values would break the pattern of rounded timestamps.
    rows = readings if is_long else log
    intervals = sample_intervals(rows, is_typical)
    rounded = infer_rounded_timing(intervals, log.clock.second, given_period)
    # The rows may include those of slower sensors, or copies of other rows.
    if rounded and len(rows.ticks) < 1.1 * len(readings.ticks):
        is_copied = rounded.period < rounded.resolution and not _differ_in_ties(log)
        timing = timing if is_copied and not is_long else rounded
    if not timing.is_regular:
        return timing, {}
    typical = np.nanmedian(medians[is_typical]) if timing.resolution else timing.period
    tolerance = compute_rate_tolerance(timing.jitter)
    is_other = (abs(medians / typical - 1) > tolerance) & (len(medians) > 1)
    is_other &= np.diff(readings.offsets) > 4
    others = infer_each_timing(readings, medians, is_other, given_period)
    return timing, {
        index: other
        for index, other in others.items()
        if abs(other.period / timing.period - 1) > tolerance
    }


def _differ_in_ties(log: Log) -> bool:
    """Return whether rows with equal times are readings of their own, not copies."""
    rows = np.flatnonzero(log.ticks[1:] == log.ticks[:-1])[:1000]
    differences = abs(log.read_values(rows + 1) - log.read_values(rows))
    return bool(2 * (differences > 0).any(axis=1).sum() > len(rows))


def _compute_channel_intervals(log: Log, reference: Hashable) -> FloatArray:
    """Return the median interval of each channel that is slower than `reference`."""
    intervals = np.zeros(len(log.sensors))
    n_missing = log.sensors[reference].n_missing
    for channel, (name, sensor) in enumerate(log.sensors.items()):
        if 4 * (sensor.n_missing - n_missing) > len(log.frame) - n_missing:
            readings = log.select_readings(name)
            medians = compute_median_intervals(readings.ticks, readings.offsets)
            known = medians[medians > 0]
            intervals[channel] = np.median(known) if len(known) else 0
    return intervals


def _make_rate(
    timing: Timing,
    output_period: float,
    channel_intervals: FloatArray,
    max_gap: Any,
    size: float,
) -> Rate:
    ratio = output_period / timing.period
    is_faster = ratio > 1 + _PERIOD_TOLERANCE
    is_bursty = is_faster and timing.mean_interval > 2 * timing.period
    is_regular = timing.is_regular and not is_bursty
    row_interval = timing.period if is_regular else timing.mean_interval
    if not is_regular:
        ratio = max(output_period // row_interval, 1)
    follows_rows = is_regular and ratio > 1 - _PERIOD_TOLERANCE
    if ratio < 1 + _PERIOD_TOLERANCE or abs(ratio - round(ratio)) < 1e-3 * ratio:
        ratio = max(round(ratio), 1)
    period = output_period / ratio
    # In steps of the grid. A gap is at least one step of the output.
    row_interval = max(row_interval / period, ratio)
    is_slow = channel_intervals / period > 1.5 * row_interval
    intervals = np.where(is_slow, channel_intervals / period, row_interval)
    if max_gap is None:
        max_gaps = np.round((SHORT_GAP + 1) * intervals) - 1
        half_window = np.floor((max(size // 2, 1) + 1) * ratio) - 1
        max_row_gap = min(round((SHORT_GAP + 1) * row_interval) - 1, half_window)
        max_gaps[~is_slow] = max_row_gap
        # Rows that follow no clock often share a step.
        min_densities = (0.5 if is_regular else 0.125) / intervals
    else:
        max_row_gap = np.floor((max_gap + 1) * ratio) - 1
        max_gaps, min_densities = np.full_like(intervals, max_row_gap), 0 * intervals
    grid = period, float(ratio), is_regular, follows_rows, timing.resolution
    return Rate(*grid, float(max_row_gap), max_gaps, min_densities)
