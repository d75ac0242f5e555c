"""Distances between states: their plots, and their percentiles."""

import math
from typing import Any

import numpy as np

from skts._core import FloatArray, IntArray, helper, jit
from skts.image._summaries import interpolate_percentiles

_INFINITY_BITS = int(np.float64(np.inf).view(np.int64))


@helper
def _fill_distances(states: FloatArray, origin: int, out: FloatArray) -> None:
    """Fill `out` with the distances to the first states, which are columns."""
    if len(states) == 1:
        value = states[0, origin]
        for j in range(len(out)):
            out[j] = abs(states[0, j] - value)
        return
    out[:] = 0
    for coordinate in range(len(states)):
        value = states[coordinate, origin]
        for j in range(len(out)):
            gap = states[coordinate, j] - value
            out[j] += gap * gap
    for j in range(len(out)):
        out[j] = math.sqrt(out[j])


@jit
def _list_pairs(states: FloatArray, distances: FloatArray) -> None:
    for i in range(1, states.shape[1]):
        _fill_distances(states, i, distances[i * (i - 1) // 2 : i * (i + 1) // 2])


@jit
def draw_plots(
    states: FloatArray,
    radii: FloatArray,
    is_joint: bool,
    row: FloatArray,
    images: FloatArray,
    slots: IntArray,
) -> None:
    """Draw distances where a radius is 0, and otherwise whether they are below it."""
    n_series, n_plots, n_coordinates, side = states.shape
    for series in range(n_series):
        for plot in range(n_plots):
            plot_states, radius = states[series, plot], radii[series, plot]
            image = images[slots[series] + (0 if is_joint else plot)]
            is_merged = is_joint and plot > 0
            if n_coordinates == 1 and not is_merged:
                for i in range(side):
                    value = plot_states[0, i]
                    for j in range(side):
                        distance = abs(plot_states[0, j] - value)
                        image[i, j] = distance < radius if radius else distance
                continue
            for i in range(side):
                _fill_distances(plot_states, i, row)
                if not is_merged:
                    for j in range(side):
                        image[i, j] = row[j] < radius if radius else row[j]
                elif radius:
                    for j in range(side):
                        image[i, j] *= row[j] < radius
                else:
                    for j in range(side):
                        image[i, j] = max(image[i, j], row[j])


@helper
def _find_gaps_around(ordered: FloatArray, pivot: float) -> tuple[int, float, float]:
    """Count the pairs at most `pivot` apart, and find the gaps either side of it."""
    # Gaps are compared by their bits, since extremes of floats do not vectorise.
    count, below, above = 0, 0, _INFINITY_BITS
    for offset in range(1, len(ordered)):
        n_near, later = 0, ordered[offset:]
        for i in range(len(later)):
            gap = abs(later[i] - ordered[i])  # never -0.0
            is_near = gap <= pivot
            bits: Any = np.float64(gap).view(np.int64)
            n_near += is_near
            below = max(below, bits if is_near else 0)
            above = min(above, _INFINITY_BITS if is_near else bits)
        if not n_near:
            break
        count += n_near
    return count, np.int64(below).view(np.float64), np.int64(above).view(np.float64)


@jit
def _search_gaps(ordered: FloatArray, rank: int, gaps: FloatArray) -> None:
    """Find each sorted row's `rank`-th smallest gap and the next, listing none."""
    side = ordered.shape[1]
    for row in range(len(ordered)):
        low, high = 0.0, ordered[row, side - 1] - ordered[row, 0]
        n_low, n_high, n_rounds = 0, side * (side - 1) // 2, 0
        while low < high:
            n_rounds += 1
            # Interpolating is quick, and halving now and then keeps it from stalling.
            fraction = (rank - n_low) / (n_high - n_low) if n_rounds % 4 else 0.5
            pivot = low + fraction * (high - low)
            count, below, above = _find_gaps_around(
                ordered[row], pivot if pivot < high else low
            )
            if count == rank:
                low, high = below, above
                break
            if count > rank:
                n_high, high = count, below
            else:
                n_low, low = count, above
        gaps[0, row], gaps[1, row] = low, high


def _find_ranked_distances(states: FloatArray, rank: int) -> FloatArray:
    """Return each plot's `rank`-th smallest distance between two states, and the next.

    The 0th is 0, and the largest has no next one to rely on.
    """
    n_plots, n_coordinates, side = states.shape
    distances = np.empty((2, n_plots))
    if n_coordinates == 1 and rank > 0:
        _search_gaps(np.sort(states[:, 0]), rank, distances)
        return distances
    pairs = np.empty(2 + side * (side - 1) // 2)
    for plot in range(n_plots):
        pairs[0], pairs[-1] = 0, np.inf
        _list_pairs(np.ascontiguousarray(states[plot]), pairs[1:-1])
        pairs.partition(rank + 1)
        distances[:, plot] = pairs[: rank + 1].max(), pairs[rank + 1]
    return distances


def compute_distance_percentile(states: FloatArray, percent: float) -> FloatArray:
    """Return a percentile of each of the plots ``(n_plots, n_coordinates, side)``."""
    side = states.shape[2]

    def get_ranked(ranks: IntArray) -> FloatArray:
        # Sorted, a plot holds `side` zeros, and then each pair twice.
        pair_ranks = np.maximum((ranks - side) // 2 + 1, 0)
        return _find_ranked_distances(states, pair_ranks[0])[pair_ranks - pair_ranks[0]]

    return interpolate_percentiles(get_ranked, side**2, percent)


def compute_max_distance(states: FloatArray) -> FloatArray:
    """Return the maximum of each of the plots ``(n_plots, n_coordinates, side)``."""
    if states.shape[1] == 1:
        return np.ptp(states[:, 0], axis=1)
    return compute_distance_percentile(states, 100)
