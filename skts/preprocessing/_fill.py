"""The values of windows, with short gaps filled from their own and earlier rows."""

import numpy as np
from numpy.typing import NDArray

from skts._core import FloatArray, IntArray, helper, jit
from skts.preprocessing._decimation import decimate
from skts.preprocessing._grid import EPSILON, Grid, Spans

# How a channel is filled: by interpolation, in whole numbers, or with its last value.
CONTINUOUS, INTEGER, DISCRETE = range(3)
# A chunk of this many values stays in the cache.
_CHUNK_VALUES = 2**16


def fill_windows(
    grid: Grid,
    kinds: IntArray,
    groups: IntArray,
    spans: Spans,
    out: FloatArray,
    sizes: IntArray | None = None,
) -> NDArray[np.bool_]:
    """Write windows into `out`, and return which channels of each have a long gap.

    `groups` has the discrete variable of each channel, or -1. Windows with a long gap
    are left out, and the next ones move up. But with `sizes`, each window has its own
    number of output steps, and all are kept, with NaN in long gaps.
    """
    segments, begins, ends = spans.segments, spans.begins, spans.ends
    has_gap = np.zeros((len(segments), len(kinds)), dtype=bool)
    starts = (spans.positions + EPSILON).astype(np.int64)
    rate_indices = grid.rate_indices[spans.recordings]
    budget, first, n_kept = _CHUNK_VALUES // len(kinds), 0, 0
    while first < len(segments):
        rate = grid.sampling.rates[rate_indices[first]]
        size = out.shape[1] if sizes is None else sizes[first]
        length = round(size * rate.ratio)
        low = grid.row_offsets[segments[first]]
        earliest = int(max(starts[first] - rate.max_gaps.max() - 1, 0))
        low += grid.steps[low : begins[first]].searchsorted(earliest)
        high = low + max(budget, 4 * (ends[first] - low))
        stop = ends.searchsorted(high, side="right")
        if n_same := (rate_indices[first:stop] != rate_indices[first]).argmax():
            stop = first + n_same  # a chunk has one rate
        if rate.ratio > 1:
            count = max(4 * budget // length, 1) if sizes is None else 1
            stop = min(stop, first + count)
        chunk, rows = slice(first, stop), slice(low, ends[stop - 1])
        target = out[n_kept : n_kept + stop - first]
        windows = (
            np.empty((len(target), length, len(kinds))) if rate.ratio > 1 else target
        )
        is_sized = sizes is not None and rate.ratio == 1
        lengths = sizes[chunk] if is_sized else np.full(len(target), length)  # type: ignore[index]
        _fill_windows(
            grid.log.read_values(rows),
            grid.steps[rows],
            grid.row_offsets[segments[first] : segments[stop - 1] + 2] - low,
            grid.first_steps[segments[first] :],
            segments[chunk] - segments[first],
            begins[chunk] - low,
            ends[chunk] - low,
            starts[chunk],
            lengths,
            kinds,
            rate.max_gaps,
            rate.min_densities,
            windows,
            has_gap[chunk],
        )
        if sizes is None and has_gap[chunk].any():
            windows = windows[~has_gap[chunk].any(axis=1)]
            target = target[: len(windows)]
        if rate.ratio > 1:
            target[:, :size] = decimate(windows, size, groups)
        elif len(target) < stop - first:
            target[:] = windows
        first, n_kept = stop, n_kept + len(target)
    return has_gap


@jit
def _fill_windows(
    values: FloatArray,
    steps: IntArray,
    row_offsets: IntArray,
    first_steps: IntArray,
    segments: IntArray,
    begins: IntArray,
    ends: IntArray,
    starts: IntArray,
    lengths: IntArray,
    kinds: IntArray,
    max_gaps: FloatArray,
    min_densities: FloatArray,
    windows: FloatArray,
    has_gap: NDArray[np.bool_],
) -> None:
    n_channels = len(kinds)
    _merge_steps(values, steps, row_offsets, kinds)
    # For each channel, its latest reading among the first `n_scanned` rows.
    latest, n_scanned = np.full(n_channels, -1), 0
    edges = np.empty((ends - begins).max() + 1, np.int64)
    for window in range(len(starts)):
        begin, end, out = begins[window], ends[window], windows[window]
        segment, start, length = segments[window], starts[window], lengths[window]
        if end - begin == length and _copy_finite(values[begin:end], out):
            continue
        n_edges = _scatter_rows(values[begin:end], steps[begin:end], start, out, edges)
        for channel in range(n_channels):
            for row in range(begin - 1, n_scanned - 1, -1):
                if np.isfinite(values[row, channel]):
                    latest[channel] = row
                    break
            previous_index, previous = first_steps[segment] - start - 1, np.nan
            if latest[channel] >= max(row_offsets[segment], 0):
                previous_index = steps[latest[channel]] - start
                previous = values[latest[channel], channel]
            count, is_complete = end - begin, True
            for edge in range(n_edges):
                row = begin + edges[edge]
                index, value = length, previous  # the last reading is held to the end
                if row < end:
                    index, value = steps[row] - start, values[row, channel]
                    if not np.isfinite(value):
                        count -= 1
                        continue
                is_after_run = edge > 0 and edges[edge] > edges[edge - 1] + 1
                if index > max(previous_index + 1, 0) and not is_after_run:
                    if index - previous_index - 1 > max_gaps[channel]:
                        previous = np.nan
                    elif np.isnan(previous):
                        previous = value
                    is_complete &= not np.isnan(previous)
                    slope = (value - previous) / (index - previous_index)
                    for missing in range(max(previous_index + 1, 0), index):
                        change = slope * (missing - previous_index)
                        if kinds[channel] != CONTINUOUS:
                            change = np.rint(change) * (kinds[channel] == INTEGER)
                        out[missing, channel] = previous + change
                previous_index, previous = index, value
            is_sparse = count < int(length * min_densities[channel] + EPSILON)
            has_gap[window, channel] = is_sparse or not is_complete
        n_scanned = begin


@helper
def _scatter_rows(
    values: FloatArray, steps: IntArray, start: int, out: FloatArray, edges: IntArray
) -> int:
    """Copy rows to their steps, and return how many `edges` were listed.

    These are the rows that are not inside a run of complete rows at consecutive steps,
    followed by the number of rows.
    """
    n_edges, was_complete, was_continued = 0, False, False
    for row in range(len(values)):
        is_complete = True
        for channel in range(values.shape[1]):
            if abs(values[row, channel]) < np.inf:
                out[steps[row] - start, channel] = values[row, channel]
            else:
                is_complete = False
        is_continued = was_complete and is_complete and steps[row] == steps[row - 1] + 1
        n_edges -= is_continued and was_continued  # the previous row is inside a run
        edges[n_edges], was_complete, was_continued = row, is_complete, is_continued
        n_edges += 1
    edges[n_edges] = len(values)
    return n_edges + 1


@helper
def _copy_finite(values: FloatArray, out: FloatArray) -> bool:
    """Copy `values` to the first rows of `out`, and return whether all are finite."""
    source, target, n_invalid = values.ravel(), out.ravel(), 0
    for index in range(len(source)):
        target[index] = source[index]
        n_invalid += not abs(source[index]) < np.inf
    return n_invalid == 0


@helper
def _merge_steps(
    values: FloatArray, steps: IntArray, row_offsets: IntArray, kinds: IntArray
) -> None:
    """Leave each step's mean, or latest discrete value, in its last row alone."""
    segment, first = 0, 0
    for row in range(1, len(steps) + 1):
        if row < len(steps) and steps[row] == steps[first]:
            while row_offsets[segment] < row:
                segment += 1
            if row_offsets[segment] > row:
                continue
        for channel in range(len(kinds) if row - first > 1 else 0):
            merged, count = np.nan, 0
            for member in range(first, row):
                value, values[member, channel] = values[member, channel], np.nan
                if np.isfinite(value):
                    count += 1
                    is_mean = count > 1 and kinds[channel] != DISCRETE
                    merged = merged + (value - merged) / count if is_mean else value
            values[row - 1, channel] = merged
        first = row
