"""Matrices of costs between all series of two batches."""

import numpy as np
from numpy.typing import ArrayLike

from skts._core import (
    Batch,
    FloatArray,
    IntArray,
    check_memory,
    compute_offsets,
    iter_chunks,
    map_threads,
    to_steps,
)
from skts._core.tiles import LANES
from skts._elastic.pairs import TASK_CELLS, Pairs

# Few enough that the bookkeeping of short series stays in the cache.
_TASK_PAIRS = 2**14
# The rounding error of a sum in float32 grows with its number of terms.
_MAX_FLOAT32_LENGTH = 2**12
_MIN_FLOAT32_COST = 1e-25


def compute_cost_matrix(
    x: Batch,
    y: Batch | None,
    gamma: float = 0,
    radius: float | None = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    allow_float32: bool = False,
) -> FloatArray:
    """Return soft-DTW values, or squared DTW distances if `gamma` is 0.

    Without `y`, compare `x` with itself, and compute only one triangle. With
    `allow_float32`, DTW runs in float32 where both batches have that type.
    """
    is_symmetric = y is None
    dtype = _choose_dtype(x, x if y is None else y) if allow_float32 else np.float64
    x = x.astype(dtype)
    y = x if y is None else y.astype(dtype)
    check_memory(8 * len(x) * len(y), "The matrix", "Pass fewer series at a time.")
    out = np.zeros((len(x), len(y)))
    is_in_order = not (is_symmetric or x.is_ragged or y.is_ragged)
    if not is_in_order:
        x_order, y_order = (
            np.argsort(batch.lengths, kind="stable") for batch in (x, y)
        )
    # A series is at distance 0 from itself, unless the distance is soft.
    skipped = (np.arange(len(x)) + (gamma == 0)) * is_symmetric
    row_offsets = compute_offsets(len(y) - skipped)

    def compute_costs(i: IntArray, j: IntArray) -> FloatArray:
        costs = Pairs(x, y, i, j, radius, 1, dtype=dtype).compute_soft_costs(gamma)
        if dtype == np.float32:
            (inexact,) = np.nonzero((costs < _MIN_FLOAT32_COST) | (costs == np.inf))
            if len(inexact):  # squares may have underflowed or overflowed
                rows = np.arange(len(inexact))
                pairs = Pairs(
                    x.take(i[inexact]), y.take(j[inexact]), rows, rows, radius, 1
                )
                costs[inexact] = pairs.compute_costs()
        return costs

    def fill_entries(task: slice) -> None:
        rows, columns = _unravel_range(row_offsets, len(y), task)
        if is_in_order:
            out.ravel()[task] = compute_costs(rows, columns)
            return
        i, j = x_order[rows], y_order[columns]
        out[i, j] = costs = compute_costs(i, j)
        if is_symmetric:
            out[j, i] = costs

    cells = x.values.size / len(x) * len(y.values) / len(y)
    size = min(int(TASK_CELLS / cells / LANES + 1) * LANES, _TASK_PAIRS)
    map_threads(
        fill_entries,
        list(iter_chunks(row_offsets[-1], size)),
        n_jobs,
        verbose,
        "Aligning",
    )
    return out


def _choose_dtype(x: Batch, y: Batch) -> type:
    is_float32 = x.values.dtype == y.values.dtype == np.float32
    is_short = max(x.max_length, y.max_length) <= _MAX_FLOAT32_LENGTH
    fills_lanes = len(x) * len(y) >= LANES
    return np.float32 if is_float32 and is_short and fills_lanes else np.float64


def _unravel_range(
    row_offsets: IntArray, n_columns: int, task: slice
) -> tuple[IntArray, IntArray]:
    """Return the rows and columns of a run of entries. Each row runs to the end."""
    first, last = np.searchsorted(row_offsets, [task.start, task.stop - 1], "right") - 1
    bounds = row_offsets[first : last + 2]
    counts = np.diff(bounds.clip(task.start, task.stop))
    columns = np.arange(task.start, task.stop) + (n_columns - bounds[1:]).repeat(counts)
    return np.arange(first, last + 1).repeat(counts), columns


def compute_self_costs(
    batch: Batch,
    gamma: float,
    radius: float | IntArray | None,
    n_jobs: int | None,
    rows: IntArray | None = None,
) -> FloatArray:
    """Return the soft-DTW value of each series, or of those at `rows`, with itself."""
    rows = np.arange(len(batch)) if rows is None else rows
    if gamma == 0:
        return np.zeros(len(rows))
    return Pairs(batch, batch, rows, rows, radius, n_jobs).compute_soft_costs(gamma)


def compute_self_radii(
    radius: float, x_lengths: ArrayLike, y_lengths: ArrayLike
) -> IntArray:
    """Return bands for the self terms of a divergence, no narrower than the pairs'.

    Unequal lengths widen a pair's band, and more paths lower its soft value.
    """
    length_gaps = np.abs(np.subtract(x_lengths, y_lengths))
    return to_steps(radius, np.maximum(x_lengths, y_lengths)) + length_gaps


def to_divergence(
    costs: FloatArray, x_self_costs: FloatArray, y_self_costs: FloatArray
) -> FloatArray:
    """Subtract from a matrix, in place, the mean of the two series' own costs."""
    x_self_costs, y_self_costs = np.broadcast_arrays(x_self_costs, y_self_costs)
    for rows in iter_chunks(len(costs), _TASK_PAIRS // costs.shape[1]):
        block, self_costs = costs[rows], (x_self_costs[rows] + y_self_costs[rows]) / 2
        block -= self_costs
        block[(block < 0) & (block > -1e-12 * np.abs(self_costs))] = 0  # mere rounding
    return costs
