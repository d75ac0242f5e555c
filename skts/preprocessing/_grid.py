"""The evenly spaced grid of a log: the step of each row, and the steps of each window.

The step and the time of a row depend only on that row and earlier ones.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skts._core import FloatArray, IntArray, jit
from skts.preprocessing._log import Log
from skts.preprocessing._sampling import Sampling

# A position this far below a step, through rounding, is in that step.
EPSILON = 1e-6
# The number of rows over which the phase of a clock is averaged.
_PHASE_MEMORY = 12
# The fraction of a period by which the time of a step may move toward its row's.
_MAX_SHIFT = 0.2
# The fields of a recording's state, which is NaN before its first row.
STEP, ROW_TIME, _CLOCK_STEP, _CLOCK_TIME, _ANCHOR_STEP, _ANCHOR_TIME, _COUNT = range(7)
N_STATE_FIELDS = 7


@dataclass(eq=False)
class Spans:
    """Windows on a grid, sorted by segment and position.

    A position is a step, with a fraction if the rates' ratio has one. A window has the
    rows from its entry in `begins` to that in `ends`.
    """

    recordings: IntArray
    segments: IntArray
    positions: FloatArray
    begins: IntArray
    ends: IntArray
    start_ticks: NDArray[Any]
    end_ticks: NDArray[Any]

    def __len__(self) -> int:
        return len(self.segments)

    def select(self, mask: NDArray[np.bool_]) -> Spans:
        """Return the windows at which `mask` is true."""
        return self if mask.all() else Spans(*(a[mask] for a in vars(self).values()))


@dataclass(eq=False)
class Grid:
    """The rows of a `log`, in segments that long gaps separate.

    `steps` has each row's step in its recording, and `times` the time of that step in
    ticks after the recording's entry in `bases`. Segment ``i`` belongs to
    ``recordings[i]``, starts at ``first_steps[i]``, and has the rows from
    ``row_offsets[i]`` to ``row_offsets[i + 1]``.
    """

    log: Log
    sampling: Sampling
    steps: IntArray
    times: FloatArray
    row_offsets: IntArray
    recordings: IntArray
    first_steps: IntArray
    bases: NDArray[Any]
    rate_indices: IntArray

    @property
    def last_steps(self) -> IntArray:
        """The step of each segment's last row."""
        return self.steps[self.row_offsets[1:] - 1]

    @cached_property
    def ratios(self) -> FloatArray:
        """The number of steps in one step of the output, for each segment."""
        ratios = np.array([rate.ratio for rate in self.sampling.rates])
        return ratios[self.rate_indices[self.recordings]]

    def count_steps(self, size: Any) -> IntArray:
        """Return the number of steps in `size` output steps, for each segment."""
        return np.rint(size * self.ratios).astype(np.int64)

    def is_outpaced(self) -> bool:
        """Return whether rows share a step, or a segment's steps follow too closely."""
        if (self.steps[1:] == self.steps[:-1]).any():
            return True
        firsts, lasts = self.row_offsets[:-1], self.row_offsets[1:] - 1
        period = self.sampling.period * (1 - self.sampling.tolerance)
        durations = (self.times[lasts] - self.times[firsts]) * self.ratios
        return bool(
            (durations < (self.steps[lasts] - self.steps[firsts]) * period).any()
        )

    def to_ticks(self, recordings: IntArray, times: FloatArray) -> NDArray[Any]:
        """Convert times on the grid to ticks."""
        if self.sampling.tick_dtype is int:
            return self.bases[recordings] + np.rint(times).astype(np.int64)
        return self.bases[recordings] + times

    def locate_windows(
        self,
        segments: IntArray,
        positions: FloatArray,
        size: Any,
        start_times: FloatArray | None = None,
    ) -> Spans:
        """Locate windows of `size` output steps, sorted by segment and position.

        Without `start_times`, a window's times follow from those of its rows.
        """
        rows, times = np.empty((2, len(segments)), int), np.empty((2, len(segments)))
        ratios, period = self.ratios, self.sampling.period
        sizes = size * ratios, self.count_steps(size), period / ratios
        arrays = self.steps, self.times, self.row_offsets
        _locate_windows(*arrays, *sizes, segments, positions, rows, times)
        if start_times is not None:
            times = np.array([start_times, start_times + size * period])
        recordings = self.recordings[segments]
        ticks = self.to_ticks(recordings, times)
        return Spans(recordings, segments, positions, *rows, *ticks)


def get_bases(log: Log) -> NDArray[Any]:
    """Return the tick from which each recording's times fit a float exactly."""
    return log.ticks[log.offsets[:-1]].astype(np.int64)


def make_grid(log: Log, sampling: Sampling) -> Grid:
    """Put all the rows of a log on the grid."""
    bases, indices = get_bases(log), sampling.get_rate_indices(log.ids)
    states = np.full((len(bases), N_STATE_FIELDS), np.nan)
    steps, times, is_first = assign_steps(log, sampling, bases, indices, states)
    first_rows = np.flatnonzero(is_first)
    segments = np.append(first_rows, len(steps)), log.get_recordings(first_rows)
    return Grid(
        log, sampling, steps, times, *segments, steps[first_rows], bases, indices
    )


def assign_steps(
    log: Log,
    sampling: Sampling,
    bases: NDArray[Any],
    rate_indices: IntArray,
    states: FloatArray,
) -> tuple[IntArray, FloatArray, NDArray[np.bool_]]:
    """Return each row's step, that step's time, and whether it starts a segment.

    `states` is updated in place, so that a later call continues each recording. A row
    that is older than its recording's latest gets the step -1.
    """
    n_rows, sensor = len(log.ticks), log.sensors.get(sampling.reference)
    # On entry to the kernel, this marks the rows that set the clock.
    if sensor is not None and sensor.n_missing:
        flags = log.take(sensor.has_value)
    else:
        flags = np.ones(n_rows, dtype=bool)
    rates = np.array(
        [
            (rate.period, rate.follows_rows, rate.resolution, rate.max_row_gap)
            for rate in sampling.rates
        ]
    )[rate_indices]
    steps, times = np.empty(n_rows, np.int64), np.empty(n_rows)
    # One compiled version serves arrays that pandas has made read-only or not.
    ticks = np.ascontiguousarray(log.ticks).view()
    ticks.flags.writeable = False
    _assign_steps(ticks, log.offsets, bases, rates, states, flags, steps, times)
    return steps, times, flags


@jit
def _assign_steps(
    ticks: NDArray[Any],
    offsets: IntArray,
    bases: IntArray,
    rates: FloatArray,
    states: FloatArray,
    flags: NDArray[np.bool_],
    steps: IntArray,
    times: FloatArray,
) -> None:
    """Count steps against a running mean of the phase, which resists jitter and drift.

    The clock is that estimate, at the latest reference row. The anchor gives the steps
    their times, which are the rows' own unless those jitter or were rounded.
    """
    for recording in range(len(bases)):
        period, follows_rows = rates[recording, 0], rates[recording, 1] > 0
        resolution, max_gap = rates[recording, 2], rates[recording, 3]
        max_interval = (max_gap + 1.5) * period + resolution * (resolution > period)
        max_shift, frequency = _MAX_SHIFT * period, 1 / period
        memory = _PHASE_MEMORY * max(resolution * frequency, 1.0)
        tolerance = max(resolution * frequency + 0.15, 0.6)
        state = states[recording]
        step, row_time, count = state[STEP], state[ROW_TIME], state[_COUNT]
        clock_step, clock_time = state[_CLOCK_STEP], state[_CLOCK_TIME]
        anchor_step, anchor_time = state[_ANCHOR_STEP], state[_ANCHOR_TIME]
        for row in range(offsets[recording], offsets[recording + 1]):
            time = float(ticks[row] - bases[recording])
            is_reference = flags[row] and follows_rows
            flags[row] = not time - row_time <= max_interval
            if time < row_time:
                steps[row] = -1
                continue
            if flags[row]:
                elapsed = np.rint((time - anchor_time) * frequency)
                step = 0.0 if np.isnan(step) else max(anchor_step + elapsed, step + 1)
                clock_step, clock_time, count = step - 1, time - period, 0.0
                anchor_step, anchor_time = step, time
            elif time > row_time or (is_reference and tolerance > 1):
                elapsed = (time - clock_time) * frequency
                # The phase is uncertain at first, so the next step gets more weight.
                margin = tolerance + 0.2 * (count < memory)
                if is_reference and abs(elapsed - 1) <= margin:
                    step = max(clock_step + 1, step)
                else:
                    step = max(clock_step + np.floor(elapsed + 0.5), step)
            step_time = anchor_time + (step - anchor_step) * period
            if is_reference and step > clock_step:
                count = min(count + 1, memory)
                clock_time += (step - clock_step) * period
                if time != clock_time:
                    clock_time += (time - clock_time) / count
                clock_step, error = step, time - step_time
                if abs(error) > resolution:
                    if abs(error) <= max_shift:
                        step_time = time
                    else:
                        step_time += np.sign(error) * max_shift
                    anchor_step, anchor_time = step, step_time
            steps[row], times[row], row_time = step, step_time, time
        state[STEP], state[ROW_TIME], state[_COUNT] = step, row_time, count
        state[_CLOCK_STEP], state[_CLOCK_TIME] = clock_step, clock_time
        state[_ANCHOR_STEP], state[_ANCHOR_TIME] = anchor_step, anchor_time


@jit
def _locate_windows(
    steps: IntArray,
    times: FloatArray,
    row_offsets: IntArray,
    spans: FloatArray,
    lengths: IntArray,
    periods: FloatArray,
    segments: IntArray,
    positions: FloatArray,
    rows: IntArray,
    window_times: FloatArray,
) -> None:
    begin = end = 0
    for window in range(len(segments)):
        segment, position = segments[window], positions[window]
        start, limit = int(position + EPSILON), row_offsets[segment + 1]
        begin = max(begin, row_offsets[segment])
        while steps[begin] < start:
            begin += 1
        end = max(end, begin)
        while end < limit and steps[end] < start + lengths[segment]:
            end += 1
        rows[0, window], rows[1, window] = begin, end
        first = begin - (steps[begin] > start)
        elapsed = position - steps[first], position + spans[segment] - steps[end - 1]
        window_times[0, window] = times[first] + elapsed[0] * periods[segment]
        window_times[1, window] = times[end - 1] + elapsed[1] * periods[segment]
