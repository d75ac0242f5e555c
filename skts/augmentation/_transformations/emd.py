"""Empirical mode decomposition (Huang et al., 1998)."""

import numpy as np

from skts._core import FloatArray, IntArray, helper, jit

_MAX_SIFTS = 50
_SIFT_TOLERANCE = 0.2
# Below this share of a row's range, a rise is rounding error on a plateau.
_MIN_RISE = 1e-12
# Each mode has about half the extrema of the one before, so these are seldom needed.
_EXTRA_MODES = 2


def compute_empirical_modes(table: FloatArray) -> FloatArray:
    """Return ``(n_rows, n_modes, length)``, fastest first, and 0 beyond a row's last.

    What the modes leave of a row is its trend.
    """
    n_rows, length = table.shape
    modes = np.zeros((n_rows, length.bit_length() + _EXTRA_MODES, length))
    residues = np.subtract(table, table.mean(axis=1, keepdims=True), order="C")
    ranges = np.ptp(residues, axis=1, keepdims=True)
    residues /= np.where(ranges > 0, ranges, 1)
    knots, scratch = np.empty((2, length + 2), np.int64), np.empty((3, length + 2))
    _sift_modes(residues, modes, knots, scratch)
    modes *= ranges[:, None]
    return modes


@jit
def _sift_modes(
    residues: FloatArray, modes: FloatArray, knots: IntArray, scratch: FloatArray
) -> None:
    length, envelopes = residues.shape[1], scratch[2]
    for row in range(len(residues)):
        residue = residues[row]
        for index in range(modes.shape[1]):
            mode = modes[row, index]
            n_maxima, n_minima = _find_extrema(residue, knots)
            if n_maxima + n_minima < 3:
                break
            for step in range(length):
                mode[step] = residue[step]
            for _ in range(_MAX_SIFTS):
                for step in range(length):
                    envelopes[step] = 0
                _add_envelope(mode, knots[0], n_maxima, scratch)
                _add_envelope(mode, knots[1], n_minima, scratch)
                change = energy = 0.0
                for step in range(length):
                    mean = envelopes[step] / 2
                    change, energy = change + mean**2, energy + mode[step] ** 2
                    mode[step] -= mean
                if change < _SIFT_TOLERANCE * energy:
                    break
                n_maxima, n_minima = _find_extrema(mode, knots)
                if n_maxima + n_minima < 3:
                    break
            for step in range(length):
                residue[step] -= mode[step]


@helper
def _find_extrema(series: FloatArray, knots: IntArray) -> tuple[int, int]:
    """Count the inner maxima and minima, and list them in `knots` from column 1 on.

    A plateau counts once, at its middle.
    """
    n_maxima = n_minima = level_from = 0
    slope = 0.0
    for step in range(1, len(series)):
        rise = series[step] - series[step - 1]
        if abs(rise) < _MIN_RISE:
            continue
        if rise < 0 < slope:
            knots[0, 1 + n_maxima] = (level_from + step - 1) // 2
            n_maxima += 1
        elif slope < 0 < rise:
            knots[1, 1 + n_minima] = (level_from + step - 1) // 2
            n_minima += 1
        slope, level_from = rise, step
    return n_maxima, n_minima


@helper
def _add_envelope(
    series: FloatArray, knots: IntArray, count: int, scratch: FloatArray
) -> None:
    """Add a monotone cubic through the extrema, the outer two mirrored about the ends.

    Unlike a spline, it stays between the heights of its knots, however far apart they
    are (Fritsch and Butland, 1984).
    """
    heights, slopes, out = scratch[0], scratch[1], scratch[2]
    last = count + 1
    for knot in range(1, last):
        heights[knot] = series[knots[knot]]
    knots[0], knots[last] = -knots[1], 2 * (len(series) - 1) - knots[count]
    heights[0], heights[last] = heights[1], heights[count]
    slopes[0] = slopes[last] = 0
    for knot in range(1, last):
        before, after = knots[knot] - knots[knot - 1], knots[knot + 1] - knots[knot]
        left = (heights[knot] - heights[knot - 1]) / before
        right = (heights[knot + 1] - heights[knot]) / after
        slopes[knot] = 0
        if left * right > 0:
            weighted = (2 * after + before) * right + (after + 2 * before) * left
            slopes[knot] = 3 * (before + after) * left * right / weighted
    for knot in range(last):
        width, slope = knots[knot + 1] - knots[knot], slopes[knot]
        chord = (heights[knot + 1] - heights[knot]) / width
        square = (3 * chord - 2 * slope - slopes[knot + 1]) / width
        cubic = (slope + slopes[knot + 1] - 2 * chord) / width**2
        for step in range(max(knots[knot], 0), min(knots[knot + 1], len(series))):
            offset = step - knots[knot]
            out[step] += heights[knot] + offset * (
                slope + offset * (square + offset * cubic)
            )
