"""Segment means and percentiles, which round as those of pyts do.

The images jump or turn steeply at ties and extremes, so the last bit shows.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from skts._core import FloatArray, IntArray, jit, tiles


@lru_cache
def split_segments(length: int, size: int, overlapping: bool = False) -> IntArray:
    """Return the starts and ends, as two rows, of `size` segments of a series.

    Where there are fewer steps than segments, each step is repeated. The result is
    cached, so it must not be changed.
    """
    if size >= length:
        starts = (2 * np.arange(size) + 1) * length // (2 * size)
        return np.array([starts, starts + 1])
    if overlapping:
        width = -(-length // size)
        overlaps = np.linspace(0, size * width - length, size).astype(int)
        starts = np.arange(size) * width - overlaps
        return np.array([starts, starts + width])
    bounds = (np.arange(size + 1) * (length / size)).astype(int)
    bounds[-1] = length
    return np.array([bounds[:-1], bounds[1:]])


def compute_segment_means(curves: FloatArray, bounds: IntArray) -> FloatArray:
    """Return the mean of each segment of the last axis."""
    means = np.empty((*curves.shape[:-1], bounds.shape[1]))
    _average_segments(curves, bounds, means)
    return means


@jit
def _average_segments(curves: FloatArray, bounds: IntArray, means: FloatArray) -> None:
    for row in range(len(curves)):
        for channel in range(curves.shape[1]):
            for segment in range(bounds.shape[1]):
                start, end = bounds[0, segment], bounds[1, segment]
                total = first = curves[row, channel, np.uint64(start)]
                is_flat = True
                for step in range(start + 1, end):
                    tiles.disable_unrolling()
                    value = curves[row, channel, np.uint64(step)]
                    total += value
                    is_flat &= value == first
                # Flat segments of different widths must not round differently.
                mean = total / (end - start)
                means[row, channel, segment] = first if is_flat else mean


def interpolate_percentiles(
    get_ranked: Callable[[IntArray], FloatArray], n_values: int, percents: ArrayLike
) -> FloatArray:
    """Interpolate linearly between values, which `get_ranked` looks up by rank."""
    ranks = (n_values - 1) * np.divide(percents, 100)
    floors = np.floor(ranks).astype(int)
    below, above = get_ranked(np.array([floors, np.minimum(floors + 1, n_values - 1)]))
    fraction, gap = ranks - floors, above - below
    return np.where(
        fraction < 0.5, below + gap * fraction, above - gap * (1 - fraction)
    )
