"""MiniRocket's convolutions, and the share of each that exceeds a bias.

Series come as `channels`, float32 ``(n_channels, total_steps)``, with a batch's
`offsets`. Indices are unsigned, since Numba's check for negative ones blocks SIMD.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
from numpy import float32, int32, uint64
from numpy.typing import NDArray

from skts._core import FloatArray, IntArray, helper, jit

type Taps = tuple[int, int, int]

KERNEL_LENGTH = 9
_RADIUS = KERNEL_LENGTH // 2
# Where each kernel has its three weights of 2, from its middle. The other six are -1,
# so an output is three times the sum of those values, minus the total of all nine.
POSITIONS = np.array(list(combinations(range(-_RADIUS, _RADIUS + 1), 3)))
# Loops run over whole blocks of steps, which leaves them no slow scalar remainder.
_BLOCK = 16


@dataclass(frozen=True, eq=False)
class Convolutions:
    """Dilated kernels, each applied to the sum of some channels.

    Every array has a row for each convolution. Rows of `subsets` list the channels,
    and are filled up with -1.
    """

    kernels: IntArray
    dilations: IntArray
    subsets: IntArray
    is_padded: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.kernels)

    def __getitem__(self, rows: slice) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    def compute_outputs(
        self, channels: FloatArray, starts: IntArray, lengths: IntArray
    ) -> FloatArray:
        """Apply each convolution, padded, to its own series. Rows end in infinity."""
        out = np.full((len(self), lengths.max()), np.inf, dtype=float32)
        _fill_outputs(
            channels, starts, lengths, *self._make_arguments(out.shape[1]), out
        )
        return out

    def compute_positive_shares(
        self,
        channels: FloatArray,
        offsets: IntArray,
        biases: FloatArray,
        bounds: IntArray,
    ) -> FloatArray:
        """Return the share of steps above each bias, ``(n_series, n_biases)``.

        Convolution ``i`` has ``biases[bounds[i]:bounds[i + 1]]``.
        """
        # The last block may run beyond the last bias.
        padded_biases = np.append(biases, np.zeros(_BLOCK, dtype=float32))
        shares = np.empty((len(offsets) - 1, len(padded_biases)), dtype=float32)
        trims = np.where(self.is_padded, 0, _RADIUS * self.dilations)
        arguments = self._make_arguments(np.diff(offsets).max())
        _fill_positive_shares(
            channels, offsets, *arguments, trims, padded_biases, bounds, shares
        )
        return shares[:, : len(biases)]

    def _make_arguments(
        self, length: int
    ) -> tuple[IntArray, IntArray, IntArray, int, FloatArray, FloatArray]:
        """Return what both loops need. A series lies between two margins of zeros."""
        margin = _RADIUS * int(self.dilations.max())
        summed, totals = np.zeros((2, length + 2 * margin + _BLOCK), dtype=float32)
        lags = POSITIONS.take(self.kernels, axis=0) * self.dilations[:, None]
        return lags, self.dilations, self.subsets, margin, summed, totals


@jit
def _sum_channels(
    channels: FloatArray,
    start: int,
    length: int,
    subset: IntArray,
    margin: int,
    summed: FloatArray,
) -> None:
    for step in range(length):
        summed[uint64(margin + step)] = 0
    for channel in subset:
        if channel < 0:
            break
        for step in range(length):
            summed[uint64(margin + step)] += channels[
                uint64(channel), uint64(start + step)
            ]


@jit
def _sum_windows(
    summed: FloatArray, first: int, size: int, dilation: int, totals: FloatArray
) -> None:
    """Sum the nine values around each step.

    Infinity fills up the last block, so that outputs there exceed no bias.
    """
    for step in range(_round_up_to_blocks(size)):
        total = float32(0)
        for position in range(-_RADIUS, _RADIUS + 1):
            total += summed[uint64(first + position * dilation + step)]
        totals[uint64(step)] = total if step < size else float32(np.inf)


@helper
def _round_up_to_blocks(size: int) -> int:
    return (size + _BLOCK - 1) & -_BLOCK


@helper
def _find_taps(lags: IntArray, index: int, first: int) -> Taps:
    """Return where the three weights of 2 lie, at the first step of a convolution."""
    return first + lags[index, 0], first + lags[index, 1], first + lags[index, 2]


@helper
def _compute_output(
    summed: FloatArray, taps: Taps, totals: FloatArray, step: int
) -> float32:
    a, b, c = uint64(taps[0] + step), uint64(taps[1] + step), uint64(taps[2] + step)
    return float32(3) * (summed[a] + summed[b] + summed[c]) - totals[uint64(step)]


@helper
def _count_along_steps(
    summed: FloatArray,
    taps: Taps,
    totals: FloatArray,
    size: int,
    biases: FloatArray,
    low: int,
    high: int,
    shares: FloatArray,
) -> None:
    """Fill ``shares[low:high]``, four at a time. It overwrites a few later entries."""
    for index in range(low, high, 4):
        i, j = uint64(index), uint64(index + 1)
        k, m = uint64(index + 2), uint64(index + 3)
        n_i = n_j = n_k = n_m = int32(0)
        for step in range(_round_up_to_blocks(size)):
            output = _compute_output(summed, taps, totals, step)
            n_i = int32(n_i + (output > biases[i]))
            n_j = int32(n_j + (output > biases[j]))
            n_k = int32(n_k + (output > biases[k]))
            n_m = int32(n_m + (output > biases[m]))
        shares[i] = float32(n_i) / float32(size)
        shares[j] = float32(n_j) / float32(size)
        shares[k] = float32(n_k) / float32(size)
        shares[m] = float32(n_m) / float32(size)


@helper
def _count_along_biases(
    summed: FloatArray,
    taps: Taps,
    totals: FloatArray,
    size: int,
    biases: FloatArray,
    low: int,
    high: int,
    shares: FloatArray,
) -> None:
    """Do the same four steps at a time, which is faster for short series."""
    n_biases = _round_up_to_blocks(high - low)
    for index in range(n_biases):
        shares[uint64(low + index)] = 0
    for step in range(0, size, 4):
        i = _compute_output(summed, taps, totals, step)
        j = _compute_output(summed, taps, totals, step + 1)
        k = _compute_output(summed, taps, totals, step + 2)
        m = _compute_output(summed, taps, totals, step + 3)
        for index in range(n_biases):
            bias = biases[uint64(low + index)]
            count = int32(
                int32(i > bias) + int32(j > bias) + int32(k > bias) + int32(m > bias)
            )
            shares[uint64(low + index)] += float32(count)
    for index in range(n_biases):
        shares[uint64(low + index)] /= float32(size)


@jit
def _fill_outputs(
    channels: FloatArray,
    starts: IntArray,
    lengths: IntArray,
    lags: IntArray,
    dilations: IntArray,
    subsets: IntArray,
    margin: int,
    summed: FloatArray,
    totals: FloatArray,
    out: FloatArray,
) -> None:
    for index in range(len(out)):
        length = lengths[index]
        _sum_channels(channels, starts[index], length, subsets[index], margin, summed)
        _sum_windows(summed, margin, length, dilations[index], totals)
        taps = _find_taps(lags, index, margin)
        for step in range(length):
            out[index, uint64(step)] = _compute_output(summed, taps, totals, step)
        for step in range(length):
            summed[uint64(margin + step)] = 0


@jit
def _fill_positive_shares(
    channels: FloatArray,
    offsets: IntArray,
    lags: IntArray,
    dilations: IntArray,
    subsets: IntArray,
    margin: int,
    summed: FloatArray,
    totals: FloatArray,
    trims: IntArray,
    biases: FloatArray,
    bounds: IntArray,
    shares: FloatArray,
) -> None:
    for row in range(len(shares)):
        start, length = offsets[row], offsets[row + 1] - offsets[row]
        row_shares, last_dilation, last_trim = shares[row], 0, 0
        for index in range(len(lags)):
            # A series shorter than the kernel has no step without padding.
            trim = trims[index] if length > 2 * trims[index] else 0
            first, size = margin + trim, length - 2 * trim
            # With one channel, neighbours share the series and often its totals.
            is_new = index == 0 or len(channels) > 1
            if is_new:
                _sum_channels(channels, start, length, subsets[index], margin, summed)
            dilation = dilations[index]
            if is_new or dilation != last_dilation or trim != last_trim:
                last_dilation, last_trim = dilation, trim
                _sum_windows(summed, first, size, dilation, totals)
            taps = _find_taps(lags, index, first)
            low, high = bounds[index], bounds[index + 1]
            if size < 2 * (high - low):
                _count_along_biases(
                    summed, taps, totals, size, biases, low, high, row_shares
                )
            else:
                _count_along_steps(
                    summed, taps, totals, size, biases, low, high, row_shares
                )
        for step in range(length):
            summed[uint64(margin + step)] = 0
