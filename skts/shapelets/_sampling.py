"""The random choices behind dilated shapelets."""

import math

import numpy as np
from numpy.typing import NDArray

from skts._core import Batch, IntArray, compute_offsets, jit
from skts.shapelets._families import Family


def draw_windows(
    batch: Batch, family: Family, size: int, reach: int, rng: np.random.Generator
) -> tuple[IntArray, IntArray]:
    """Return the series and starts of up to `size` windows.

    Each is uniform over those still free, and blocks the windows that are fewer than
    `reach` dilations away.
    """
    start_offsets = compute_offsets(np.maximum(batch.lengths - family.span, 0))
    n_windows = int(start_offsets[-1])
    # A window that is kept blocks fewer than 2 * reach, so this many are enough.
    n_candidates = min(size * max(2 * reach, 1), n_windows)
    candidates = rng.choice(n_windows, n_candidates, replace=False)
    windows, is_blocked = np.empty((2, size), int), np.zeros(n_windows, bool)
    n_kept = _keep_free_windows(
        candidates, start_offsets, family.dilation, reach, is_blocked, windows
    )
    return windows[0, :n_kept], windows[1, :n_kept]


@jit
def _keep_free_windows(
    candidates: IntArray,
    offsets: IntArray,
    dilation: int,
    reach: int,
    is_blocked: NDArray[np.bool_],
    windows: IntArray,
) -> int:
    """Fill the rows of `windows` with series and starts, and return their number.

    The windows of series ``i`` are numbered from ``offsets[i]`` on.
    """
    n_kept = 0
    for candidate in candidates:
        if n_kept == windows.shape[1]:
            break
        if is_blocked[candidate]:
            continue
        row = np.searchsorted(offsets, candidate, side="right") - 1
        windows[0, n_kept], windows[1, n_kept] = row, candidate - offsets[row]
        n_kept += 1
        for shift in range(1 - reach, reach):
            if offsets[row] <= candidate + shift * dilation < offsets[row + 1]:
                is_blocked[candidate + shift * dilation] = True
    return n_kept


class PartnerSampler:
    """Draws another series of a series' class, or the series itself if it is alone."""

    def __init__(self, codes: IntArray) -> None:
        counts = np.bincount(codes)
        self._by_class = np.argsort(codes, kind="stable")
        self._firsts = (counts.cumsum() - counts)[codes]
        self._n_others = np.maximum(counts - 1, 1)[codes]
        self._lasts = self._by_class[self._firsts + counts[codes] - 1]

    def draw_partners(self, rows: IntArray, rng: np.random.Generator) -> IntArray:
        """Return a partner for each of the `rows`."""
        ranks = rng.integers(self._n_others[rows])
        partners = self._by_class[self._firsts[rows] + ranks]
        # The last member stands in for the row itself.
        return np.where(partners == rows, self._lasts[rows], partners)


def round_down_to_prime(numbers: IntArray) -> IntArray:
    """Round positive numbers down to a prime, or 1."""
    sieve = np.arange(numbers.max() + 1)
    for factor in range(2, math.isqrt(numbers.max()) + 1):
        sieve[factor * factor :: factor] = 0
    return np.maximum.accumulate(sieve)[numbers]
