"""DTW barycenter averaging (Petitjean et al., 2011), for many barycenters at once."""

import numpy as np

from skts._core import (
    Batch,
    FloatArray,
    IntArray,
    get_working_bytes,
    iter_chunks,
    jit,
    tiles,
    track_progress,
)
from skts._elastic.lanes import Side
from skts._elastic.members import Members
from skts._elastic.pairs import Pairs

_PATH_BYTES = 2**25


def refine_dba(
    starts: Batch,
    series: Batch,
    members: Members,
    *,
    radius: float | None,
    max_iter: int,
    tol: float,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> tuple[Batch, int]:
    """Return float64 barycenters improved from `starts`, and the iterations run.

    Each stops once an iteration lowers its objective by no more than the share `tol`.
    """
    centres = starts.astype(np.float64, copy=True)
    series = series.astype(np.float64)
    previous = np.full(len(centres), np.inf)
    parts = _make_pairs(centres, series, members, radius, n_jobs)
    n_iter, n_moving = 0, len(centres)
    for _ in track_progress(range(max_iter), verbose, "Averaging"):
        n_iter += 1
        objectives = _move_to_matches(centres, series, parts)
        is_moving, previous = objectives * (1 + tol) < previous, objectives
        n_moving, n_moved = int(np.count_nonzero(is_moving)), n_moving
        if n_moving == 0:
            break
        if n_moving < n_moved:
            members = members[np.flatnonzero(is_moving[members.owners])]
            parts = _make_pairs(centres, series, members, radius, n_jobs)
    return centres, n_iter


def _make_pairs(
    centres: Batch,
    series: Batch,
    members: Members,
    radius: float | None,
    n_jobs: int | None,
) -> list[tuple[Members, Pairs]]:
    """Pair the members with their centres, in parts whose paths fit in memory."""
    path_bytes = 8 * (centres.max_length + series.max_length)
    size = min(get_working_bytes(), _PATH_BYTES) // path_bytes
    parts = (members[part] for part in iter_chunks(len(members.rows), size))
    return [
        (part, Pairs(centres, series, part.owners, part.rows, radius, n_jobs))
        for part in parts
    ]


def _move_to_matches(
    centres: Batch, series: Batch, parts: list[tuple[Members, Pairs]]
) -> FloatArray:
    """Move each step to the mean of its matches, and return the former objectives."""
    residuals, totals = np.zeros(centres.values.shape), np.zeros(len(centres.values))
    objectives = np.zeros(len(centres))
    for members, pairs in parts:
        paths = pairs.compute_paths()
        _sum_matches(
            (centres.values, centres.offsets, members.owners),
            (series.values, series.offsets, members.rows),
            members.weights,
            (paths.costs, paths.cells, paths.starts, paths.stops),
            (residuals, totals, objectives),
        )
    _add_means(centres.values, residuals, totals)
    return objectives


@jit
def _sum_matches(
    x: Side,
    y: Side,
    weights: FloatArray,
    paths: tuple[FloatArray, IntArray, IntArray, IntArray],
    sums: tuple[FloatArray, FloatArray, FloatArray],
) -> None:
    """Add up the weighted residuals and the weights of each step's matches."""
    centres, centre_offsets, owners = x
    series, series_offsets, rows = y
    costs, cells, starts, stops = paths
    residuals, totals, objectives = sums
    for pair in range(len(weights)):
        weight, owner = weights[pair], owners[pair]
        objectives[owner] += weight * costs[pair]
        centre_start, series_start = centre_offsets[owner], series_offsets[rows[pair]]
        for cell in range(starts[pair], stops[pair]):
            i = np.uint64(centre_start + cells[np.uint64(cell), 0])
            j = np.uint64(series_start + cells[np.uint64(cell), 1])
            totals[i] += weight
            for channel in range(series.shape[1]):
                tiles.disable_unrolling()
                residual = series[j, channel] - centres[i, channel]
                residuals[i, channel] += weight * residual


@jit
def _add_means(centres: FloatArray, residuals: FloatArray, totals: FloatArray) -> None:
    for step in range(len(centres)):
        for channel in range(centres.shape[1] if totals[step] > 0 else 0):
            centres[step, channel] += residuals[step, channel] / totals[step]
