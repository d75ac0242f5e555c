"""The sampling period of times that jitter, repeat, skip or were rounded."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skts._core import FloatArray, IntArray
from skts.preprocessing._log import Log

# Recordings whose median intervals are this close may have one rate.
_RATE_TOLERANCE = 0.2
# Fewer intervals than this may all be gaps, and give no rate.
_MIN_INTERVAL_COUNT = 4
_MEDIAN_SAMPLE_SIZE = 255
_MEAN_SAMPLE_SIZE = 2**16
# A quartz clock keeps to its nominal rate within this fraction.
_CLOCK_ERROR = 2e-4
# The number of consecutive intervals over which rounding errors must cancel.
_BLOCK_SIZE = 64


@dataclass(frozen=True)
class Timing:
    """How rows were sampled, in ticks.

    `resolution` is that of timestamps which were rounded to about a period or more,
    and otherwise 0. `mean_interval` leaves out long gaps, and `jitter` is the standard
    deviation of the intervals as a fraction of `period`.
    """

    period: float
    mean_interval: float
    jitter: float = 0.0
    resolution: float = 0.0

    @property
    def is_regular(self) -> bool:
        """Whether the rows follow a clock."""
        return self.jitter <= 0.35


def compute_rate_tolerance(jitter: float) -> float:
    """Return the fraction by which periods may differ and still be the same rate."""
    return float(np.clip(4 * jitter, 0.03, _RATE_TOLERANCE))


def compute_median_intervals(
    ticks: NDArray[Any], offsets: IntArray, min_count: int = _MIN_INTERVAL_COUNT
) -> FloatArray:
    """Return each recording's median interval, or NaN if under `min_count` exist."""
    intervals = np.diff(ticks, append=ticks[-1:])
    intervals[offsets[1:] - 1] = 0
    skipped = np.flatnonzero(intervals <= 0)
    bounds = offsets - skipped.searchsorted(offsets)
    counts = np.diff(bounds)
    sizes = np.minimum(counts, _MEDIAN_SAMPLE_SIZE)
    firsts, recordings = sizes.cumsum() - sizes, np.repeat(np.arange(len(sizes)), sizes)
    ranks = np.arange(len(recordings)) - firsts[recordings]
    positions = ranks * counts[recordings] // sizes[recordings]
    positions += bounds[recordings]
    # From positions among the positive intervals to positions among all.
    positions += (skipped - np.arange(len(skipped))).searchsorted(positions, "right")
    sample = intervals[positions]
    sample = np.append(sample[np.lexsort((sample, recordings))], np.nan)
    return sample[np.where(counts >= min_count, firsts + (sizes - 1) // 2, -1)]


def infer_timing(log: Log, medians: FloatArray, given_period: float | None) -> Timing:
    """Infer how most rows were sampled, from each recording's `medians` interval."""
    second = log.clock.second or 1.0  # the unit in which the period is a round number
    if not (is_known := medians > 0).any():
        return Timing(given_period or second, given_period or second)
    sizes = np.diff(log.offsets)
    median = float(
        np.quantile(
            medians[is_known], 0.5, weights=sizes[is_known], method="inverted_cdf"
        )
    )
    is_typical = abs(medians / median - 1) < _RATE_TOLERANCE
    intervals = sample_intervals(log, is_typical)
    if np.ptp(medians[is_typical]) > compute_rate_tolerance(0) * median:
        # Consecutive intervals differ by jitter, and not by the rates of recordings.
        changes = abs(np.diff(intervals[abs(intervals - median) < 0.75 * median]))
        jitter = changes.sum() / max(len(changes), 1) / median
        is_typical = abs(medians / median - 1) < compute_rate_tolerance(jitter)
        intervals = sample_intervals(log, is_typical)
    # Jitter cancels in the mean of consecutive intervals, and not in their median.
    mean, deviation, error = median, 0.0, 0.0
    for _ in range(3):
        single = intervals[abs(intervals - mean) < 0.75 * mean]
        if len(single):
            mean, deviation = float(single.mean()), float(single.std())
            n_recordings = np.ceil(len(intervals) / sizes[is_typical].mean())
            n_runs = n_recordings + np.count_nonzero(intervals) - len(single)
            error = 3 * deviation * np.sqrt(n_runs) / len(single)
    max_interval = 6 * max(median, given_period or 0)
    short = intervals[(intervals > 0) & (intervals <= max_interval)]
    timing = float(short.mean()) if len(short) else median, float(deviation / mean)
    if not Timing(mean, *timing).is_regular:
        return Timing(_round_period(median, median / 10, second), *timing)
    tolerance = error + min(deviation, _CLOCK_ERROR * mean) + 1e-12 * mean
    is_exact = log.ticks.dtype.kind == "i" and np.mean(intervals == median) > 0.5
    if is_exact and abs(median - mean) <= tolerance:
        return Timing(median, *timing)
    return Timing(_round_period(mean, tolerance, second), *timing)


def infer_each_timing(
    log: Log, medians: FloatArray, mask: NDArray[np.bool_], given_period: float | None
) -> dict[int, Timing]:
    """Run `infer_timing` on each of the recordings in `mask` alone."""
    timings = {}
    for index in np.flatnonzero(mask).tolist():
        recording = replace(log, offsets=log.offsets[index : index + 2])
        timings[index] = infer_timing(recording, medians[[index]], given_period)
    return timings


def sample_intervals(log: Log, is_selected: NDArray[np.bool_]) -> FloatArray:
    """Return the first intervals within the selected recordings."""
    ticks, offsets = log.ticks, log.offsets
    first = offsets[is_selected.argmax()]
    bounds = offsets.clip(first, first + _MEAN_SAMPLE_SIZE) - first
    recordings = np.repeat(np.arange(len(is_selected)), np.diff(bounds))
    is_inner = is_selected[recordings[1:]] & (np.diff(recordings) == 0)
    return np.diff(ticks[first : first + bounds[-1]])[is_inner].astype(float)


def infer_rounded_timing(
    intervals: FloatArray, second: float | None, given_period: float | None
) -> Timing | None:
    """Return the timing of a clock whose timestamps are rounded to about a period.

    Its intervals are 0 and 1, or 1 and 2, times the resolution. Unlike repeated or
    missing rows, they alternate so evenly that the errors cancel in every block.
    """
    positive = intervals[intervals > 0]
    if len(intervals) < 24 or not len(positive):
        return None
    resolution = float(positive[positive < 1.5 * np.quantile(positive, 0.05)].mean())
    units = np.rint(intervals / resolution)
    if np.mean(abs(intervals / resolution - units) > 0.01) > 0.01:
        return None
    single = units[units <= 2]
    mean = float(single.mean())
    has_ties = mean < 0.99
    timing = mean * resolution, 0.0, resolution
    if has_ties and given_period and abs(timing[0] / given_period - 1) < 0.05:
        return Timing(given_period, *timing)
    if has_ties:
        # Several machines, or several variables, have this pattern too.
        excess = 1 / mean - round(1 / mean)
        is_multiple = mean < 2 / 3 and -0.1 < excess < 0.01 + 1 / mean**2 / len(single)
        if is_multiple or (second and resolution >= second):
            return None
    else:
        # So has a logger that skips a few rows at regular intervals.
        min_mean = 1.03 if resolution < 0.011 * (second or 1) else 1.15
        is_declared = given_period and abs(resolution / given_period - 1) < 0.01
        if mean < min_mean or len(single) < 100 or is_declared:
            return None
    size = min(_BLOCK_SIZE, len(single) // 4)
    totals = single.cumsum()
    max_deviation = max(0.51, 0.35 * (np.sqrt(size) * single.std()))
    if not size or np.std(totals[size:] - totals[:-size]) > max_deviation:
        return None
    error = resolution * np.sqrt(1 + len(units) - len(single)) / len(single)
    tolerance = error + _CLOCK_ERROR * timing[0]
    return Timing(_round_period(timing[0], tolerance, second or 1.0), *timing)


def _round_period(period: float, tolerance: float, second: float) -> float:
    """Return the period nearby that has the fewest digits, or whose rate has."""
    for digits in range(1, 12):
        rounded = float(f"{period / second:.{digits}g}") * second
        rate = float(f"{second / period:.{digits}g}")
        for candidate in rounded, second / rate:
            if abs(candidate - period) <= tolerance:
                return candidate
    return float(period)
