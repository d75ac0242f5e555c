"""The features of dilated shapelets: screened in float32, and finished in float64.

Profiles are first estimated in float32, with a bound on the rounding error. Where that
bound leaves the best start or the count in doubt, the blocks concerned are computed
again in float64. So the features are those of float64 throughout.

For a window w and a shapelet s, ``|w - s| = 2 max(w, s) - w - s``, which takes two
operations for each value in place of three. An estimate is ``sum(max(w, s)) - sum(w) /
2``, so it is half of the distance plus ``sum(s)``. Both are measured from the minimum
of the family's shapelets: then s is not negative, an offset in the data costs no
precision, and the relative error is below ``1.5 * (n_values + 1) * epsilon``.
"""

from typing import NamedTuple

import numpy as np

from skts._core import FloatArray, IntArray, helper, jit, tiles
from skts._core.tiles import LANES, Buffer, Shape, Tile
from skts.shapelets import _profiles

# The number of shapelets that are estimated together. More would spill registers.
_GROUP_SIZE = 4
_BLOCK_SIZE = _profiles.BLOCK_SIZE
_FLOAT32_BLOCK = Shape(1, _BLOCK_SIZE, itemsize=4)
_EPSILON = float(np.finfo(np.float32).eps)
# Beyond these, float32 may underflow, overflow, or round a start.
_MIN_MARGIN, _MAX_ESTIMATE, _MAX_STARTS = 1e-30, 1e30, 2**22


class _Workspace(NamedTuple):
    """A family's shapelets and a series' windows, with their float32 versions."""

    shapelets: FloatArray
    windows: Buffer
    origin: FloatArray
    rounded_shapelets: Buffer
    rounded_windows: Buffer
    estimates: Buffer
    resolution: float


def allocate_memory(shapelets: FloatArray, width: int) -> tuple[FloatArray, ...]:
    """Return the `memory` of `match_shapelets`, for up to `width` padded starts."""
    n_shapelets, n_values = shapelets.shape
    return (
        shapelets.min(axis=0),
        np.zeros((n_shapelets + _GROUP_SIZE) * n_values + LANES, np.float32),
        np.empty((n_values + 1) * width + LANES, np.float32),
        np.empty(_GROUP_SIZE * width + LANES, np.float32),
        np.empty((n_shapelets, 2)),
    )


@helper
def _compute_margin(work: _Workspace, estimate: float) -> float:
    """Return how far rounding may have moved an estimate."""
    if not abs(estimate) < _MAX_ESTIMATE:
        return np.inf
    tolerance = 2 * (len(work.origin) + 2) * _EPSILON
    return tolerance * abs(estimate) + work.resolution + _MIN_MARGIN


@helper
def _round_shapelets(
    work: _Workspace, thresholds: FloatArray, bounds: FloatArray
) -> None:
    """Interleave the shapelets of each group in float32, and fill their `bounds`.

    An estimate below the first bound is a match, and one above the second is none.
    """
    n_shapelets, n_values = work.shapelets.shape
    for index in range(n_shapelets):
        member, total = index % _GROUP_SIZE, 0.0
        for point in range(n_values):
            tiles.disable_unrolling()
            value = work.shapelets[index, point] - work.origin[point]
            position = (index - member) * n_values + point * _GROUP_SIZE + member
            tiles.store_scalar(work.rounded_shapelets, position, 0, value)
            total += value
        limit = (thresholds[index] + total) / 2
        margin = _compute_margin(work, limit)
        bounds[index, 0], bounds[index, 1] = limit - margin, limit + margin


@helper
def _round_windows(work: _Workspace, n_starts: int) -> None:
    """Copy each block in float32, followed by -1/2 of the sums of its windows."""
    n_values = len(work.origin)
    for start in range(0, n_starts, _BLOCK_SIZE):
        first, total = start * (n_values + 1), tiles.full(work.windows, 0)
        for point in range(n_values):
            tiles.disable_unrolling()
            values = tiles.load(work.windows, start * n_values + point * _BLOCK_SIZE)
            values = values - work.origin[point]
            tiles.store(work.rounded_windows, first + point * _BLOCK_SIZE, values)
            total = tiles.multiply_add(values, -0.5, total)
        tiles.store(work.rounded_windows, first + n_values * _BLOCK_SIZE, total)


@helper
def _add_maxima(work: _Workspace, total: Tile, values: Tile, position: int) -> Tile:
    value = tiles.load_scalar(work.rounded_shapelets, position, 0)
    return total + tiles.maximum_by_bits(values, value)


@helper
def _estimate_group(work: _Workspace, first_shapelet: int, n_starts: int) -> None:
    """Write the estimates of each block, for each shapelet of a group in turn."""
    n_values = len(work.origin)
    for start in range(0, n_starts, _BLOCK_SIZE):
        first = start * (n_values + 1)
        # One tile for all four would be scheduled so that registers spill.
        a = b = c = d = tiles.load(work.rounded_windows, first + n_values * _BLOCK_SIZE)
        for point in range(n_values):
            tiles.disable_unrolling()
            values = tiles.load(work.rounded_windows, first + point * _BLOCK_SIZE)
            position = first_shapelet * n_values + point * _GROUP_SIZE
            a = _add_maxima(work, a, values, position)
            b = _add_maxima(work, b, values, position + 1)
            c = _add_maxima(work, c, values, position + 2)
            d = _add_maxima(work, d, values, position + 3)
        tiles.store(work.estimates, _locate_estimates(0, start), a)
        tiles.store(work.estimates, _locate_estimates(1, start), b)
        tiles.store(work.estimates, _locate_estimates(2, start), c)
        tiles.store(work.estimates, _locate_estimates(3, start), d)


@helper
def _locate_estimates(index: int, start: int) -> int:
    return start * _GROUP_SIZE + index % _GROUP_SIZE * _BLOCK_SIZE


@helper
def _count_matches(
    work: _Workspace, index: int, n_starts: int, low: float, high: float
) -> tuple[float, float]:
    """Return a shapelet's least estimate, and its count: negative if in doubt."""
    best = tiles.full(work.estimates, np.inf)
    n_below_low = n_below_high = tiles.full(work.estimates, 0)
    for start in range(0, n_starts, _BLOCK_SIZE):
        tiles.disable_unrolling()
        estimates = tiles.load(work.estimates, _locate_estimates(index, start))
        best = tiles.minimum(estimates, best)
        n_below_low = n_below_low + tiles.where(estimates < low, 1, 0)
        n_below_high = n_below_high + tiles.where(estimates <= high, 1, 0)
    counts = tiles.where(n_below_low < n_below_high, -np.inf, n_below_low)
    return tiles.reduce_min(best), tiles.reduce_sum(counts)


@helper
def _find_start(work: _Workspace, index: int, n_starts: int, limit: float) -> float:
    """Return the start whose estimate is within `limit`: `n_starts` or more if many."""
    codes = tiles.arange(work.estimates, n_starts)
    code_sums = tiles.full(work.estimates, 0)
    for start in range(0, n_starts, _BLOCK_SIZE):
        tiles.disable_unrolling()
        estimates = tiles.load(work.estimates, _locate_estimates(index, start))
        code_sums = code_sums + tiles.where(estimates <= limit, codes, 0)
        codes = codes + _BLOCK_SIZE
    return tiles.reduce_sum(code_sums) - n_starts


@helper
def _match_in_float64(
    work: _Workspace, index: int, n_starts: int, threshold: float, limit: float
) -> tuple[float, float, float]:
    """Return the features, from the blocks that have an estimate within `limit`."""
    best, best_start, counts = np.inf, 0.0, tiles.full(work.windows, 0)
    for start in range(0, n_starts, _BLOCK_SIZE):
        estimates = tiles.load(work.estimates, _locate_estimates(index, start))
        if limit < np.inf and not tiles.is_any(estimates <= limit):
            continue
        distances = _profiles.compute_block_distances(
            work.windows, start, work.shapelets, index
        )
        counts = counts + tiles.where(distances + work.resolution < threshold, 1, 0)
        minimum = tiles.reduce_min(distances)
        if minimum + work.resolution < best:
            starts = tiles.arange(work.windows, start)
            is_best = distances <= minimum + work.resolution
            best_start = tiles.reduce_min(tiles.where(is_best, starts, np.inf))
        best = min(best, minimum)
    return best, best_start, tiles.reduce_sum(counts)


@helper
def _compute_distance(work: _Workspace, index: int, start: int) -> float:
    n_values, lane, distance = len(work.origin), start % _BLOCK_SIZE, 0.0
    for point in range(n_values):
        tiles.disable_unrolling()
        position = (start - lane) * n_values + point * _BLOCK_SIZE + lane
        value = tiles.load_scalar(work.windows, position, 0)
        distance += abs(value - work.shapelets[index, point])
    return distance


@jit
def match_shapelets(
    channels: FloatArray,
    offsets: IntArray,
    layout: _profiles.WindowLayout,
    members: tuple[FloatArray, FloatArray, float],
    memory: tuple[FloatArray, ...],
    features: FloatArray,
) -> None:
    """Write the least distance, its start and the count for each series and shapelet.

    `members` holds the shapelets, their thresholds, and the resolution within which
    two distances count as equal.
    """
    shapelets, thresholds, resolution = members
    origin, shapelet_memory, window_memory, estimate_memory, bounds = memory
    work = _Workspace(
        shapelets=shapelets,
        windows=tiles.view_buffer(_profiles.BLOCK, layout[4]),
        origin=origin,
        rounded_shapelets=tiles.view_buffer(_FLOAT32_BLOCK, shapelet_memory),
        rounded_windows=tiles.view_buffer(_FLOAT32_BLOCK, window_memory),
        estimates=tiles.view_buffer(_FLOAT32_BLOCK, estimate_memory),
        resolution=resolution,
    )
    _round_shapelets(work, thresholds, bounds)
    for row in range(len(features)):
        table, first_step, end = features[row], offsets[row], offsets[row + 1]
        n_starts = _profiles.lay_out_windows(channels, first_step, end, layout)
        _round_windows(work, n_starts)
        # Each stage has a loop of its own, so that the shapelets' latencies overlap.
        # Between stages, column 0 holds the least estimate, and then -1 if pending.
        for first in range(0, len(table), _GROUP_SIZE):
            _estimate_group(work, first, n_starts)
            stop = min(first + _GROUP_SIZE, len(table))
            for index in range(first, stop):
                table[index, 0], table[index, 2] = _count_matches(
                    work, index, n_starts, bounds[index, 0], bounds[index, 1]
                )
            for index in range(first, stop):
                limit = table[index, 0] + 3 * _compute_margin(work, table[index, 0])
                is_reliable = limit < np.inf and n_starts <= _MAX_STARTS
                start = _find_start(work, index, n_starts, limit)
                if is_reliable and start < n_starts and table[index, 2] >= 0:
                    table[index, 0], table[index, 1] = -1, start
                    continue
                limit = max(limit, bounds[index, 1]) if is_reliable else np.inf
                table[index, 0], table[index, 1], table[index, 2] = _match_in_float64(
                    work, index, n_starts, thresholds[index], limit
                )
        for index in range(len(table)):
            if table[index, 0] < 0:
                table[index, 0] = _compute_distance(work, index, int(table[index, 1]))
