"""Transformations that imitate a sensor of lower quality."""

__lazy_modules__ = ["scipy.signal"]

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Literal

import numpy as np
from scipy.signal import get_window

from skts._core import (
    Batch,
    FloatArray,
    IntArray,
    estimator,
    group_rows,
    jit,
    rules,
    to_steps,
)
from skts.augmentation._transformations.curves import interpolate_spline
from skts.augmentation.base import BaseTransformation, Context

type Spans = rules.Span | Sequence[rules.Span]

_KMEANS_ROUNDS = 30


def _draw_sizes(spans: Spans, lengths: IntArray, rng: np.random.Generator) -> IntArray:
    """Return one of the `spans` for each series, in steps, and within its length."""
    if not isinstance(spans, Iterable):
        return np.minimum(to_steps(spans, lengths), lengths)
    options = np.minimum([to_steps(span, lengths) for span in spans], lengths)
    picks = rng.integers(len(options), size=len(lengths))
    return options[picks, np.arange(len(lengths))]


def _update_channels(
    batch: Batch, sizes: IntArray, change: Callable[[FloatArray, int], FloatArray]
) -> None:
    """Replace the series that share a size by ``change(table, size)``.

    The table is contiguous, and has one channel of one series in each row.
    """

    def change_series(block: FloatArray, size: int) -> FloatArray:
        table = np.ascontiguousarray(block.mT).reshape(-1, block.shape[1])
        return change(table, int(size)).reshape(block.mT.shape).mT

    def change_block(rows: IntArray, block: FloatArray) -> FloatArray:
        block_sizes = sizes[rows]
        if (block_sizes == block_sizes[0]).all():
            return change_series(block, block_sizes[0])
        for indices in group_rows(block_sizes):
            block[indices] = change_series(block[indices], block_sizes[indices[0]])
        return block

    batch.update(change_block)


@estimator
class Drift(BaseTransformation):
    """Add a slow random drift to each channel.

    The drift is a smooth random walk that starts at 0.

    Parameters
    ----------
    max_drift : float, default=0.5
        The largest absolute value of the drift, as a share of the channel's range.
    n_knots : int, default=3
        Number of knots of the curve between its two ends. More knots give faster
        changes.
    multiplicative : bool, default=False
        Whether to multiply by ``1 + drift`` instead, which assumes that the data has a
        true zero. The largest absolute value of the drift is then `max_drift`.
    per_channel : bool, default=True
        Whether each channel has its own drift.
    $others

    See Also
    --------
    MagnitudeWarping : Multiplies by a smooth curve.
    Jittering : Adds fast noise.

    Examples
    --------
    >>> from skts.augmentation import Drift
    >>> (old, new), _ = Drift(0.1).fit_resample([[0, 10, 20, 10, 0]])
    >>> round(max(abs(a - b) for a, b in zip(old, new)), 6)
    2.0
    """

    max_drift: rules.NonNegative = 0.5
    n_knots: rules.NonNegativeInt = 3
    multiplicative: bool = False
    per_channel: bool = True

    def _augment(self, batch: Batch, context: Context) -> None:
        n_walks = batch.n_channels if self.per_channel else 1
        moves = context.rng.normal(size=(len(batch), n_walks, self.n_knots + 2))
        moves[..., 0] = 0
        heights = moves.cumsum(axis=2)

        def add_drift(rows: IntArray, block: FloatArray) -> FloatArray:
            walks = interpolate_spline(heights[rows], block.shape[1])
            _add_walks(block, walks, float(self.max_drift), bool(self.multiplicative))
            return block

        batch.update(add_drift)


@jit
def _add_walks(
    block: FloatArray, walks: FloatArray, max_drift: float, is_factor: bool
) -> None:
    """Let each walk peak at `max_drift` of the channel's range, or of each value."""
    for row in range(len(block)):
        for channel in range(block.shape[2]):
            walk = walks[row, min(channel, walks.shape[1] - 1)]
            low = high = block[row, 0, channel]
            peak = 0.0
            for step in range(len(walk)):
                value = block[row, step, channel]
                low, high = min(low, value), max(high, value)
                peak = max(peak, abs(walk[step]))
            rate = max_drift / peak if peak else 0.0
            for step in range(len(walk)):
                if is_factor:
                    block[row, step, channel] *= 1 + walk[step] * rate
                else:
                    block[row, step, channel] += walk[step] * rate * (high - low)


@estimator
class Smoothing(BaseTransformation):
    """Replace each value by a weighted moving average.

    The series is mirrored at its ends to fill the window.

    Parameters
    ----------
    size : int, float or sequence of them, default=7
        Length of the window, in steps or as a share of the series. An even length is
        increased by one. From a sequence, one is drawn for each new series.
    window : {"hann", "hamming", "blackman", "triang", "boxcar"}, default="hann"
        Shape of the weights, as in :func:`scipy.signal.get_window`. The end weights of
        ``"hann"`` and ``"blackman"`` are 0, so they need a `size` above 3.
    $others

    See Also
    --------
    Pooling : Averages blocks that do not overlap.
    FrequencyMasking : Removes random frequencies.

    Examples
    --------
    >>> from skts.augmentation import Smoothing
    >>> Smoothing(3, "boxcar").fit_resample([[0, 0, 3, 0, 0]])[0][1]
    [0.0, 1.0, 1.0, 1.0, 0.0]
    """

    size: Spans = 7
    window: Literal["hann", "hamming", "blackman", "triang", "boxcar"] = "hann"

    def _augment(self, batch: Batch, context: Context) -> None:
        def smooth_table(table: FloatArray, size: int) -> FloatArray:
            weights, length = (
                _make_window_weights(self.window, size | 1),
                table.shape[1],
            )
            _convolve_rows(
                table, weights, np.empty(length + len(weights)), np.empty(length)
            )
            return table

        sizes = _draw_sizes(self.size, batch.lengths, context.rng)
        _update_channels(batch, sizes, smooth_table)


@lru_cache(maxsize=64)
def _make_window_weights(window: str, size: int) -> FloatArray:
    weights = get_window(window, size, fftbins=False)
    return weights / weights.sum()


@jit
def _convolve_rows(
    table: FloatArray, weights: FloatArray, padded: FloatArray, totals: FloatArray
) -> None:
    length, reach = table.shape[1], len(weights) // 2
    middle = padded[reach:]
    for row in range(len(table)):
        series = table[row]
        for step in range(reach):
            padded[reach - 1 - step] = series[step]
            middle[length + step] = series[length - 1 - step]
        for step in range(length):
            middle[step], totals[step] = series[step], 0
        for tap in range(len(weights)):
            weight, shifted = weights[tap], padded[tap:]
            for step in range(length):
                totals[step] += weight * shifted[step]
        for step in range(length):
            series[step] = totals[step]


@estimator
class Pooling(BaseTransformation):
    """Lower the resolution in time, by giving each block of time steps one value.

    Parameters
    ----------
    size : int, float or sequence of them, default=2
        Length of a block, in steps or as a share of the series. The last block may be
        shorter. From a sequence, one is drawn for each new series.
    kind : {"mean", "max", "min"}, default="mean"
        The value that a block gets.
    $others

    See Also
    --------
    Smoothing : Takes a moving average.
    Quantization : Lowers the resolution of the values.

    Examples
    --------
    >>> from skts.augmentation import Pooling
    >>> Pooling().fit_resample([[0, 2, 3, 7, 9]])[0][1]
    [1.0, 1.0, 5.0, 5.0, 9.0]
    """

    size: Spans = 2
    kind: Literal["mean", "max", "min"] = "mean"

    def _augment(self, batch: Batch, context: Context) -> None:
        sizes = _draw_sizes(self.size, batch.lengths, context.rng)
        sign = {"mean": 0, "max": 1, "min": -1}[self.kind]
        _pool_steps(batch.values, batch.offsets, sizes, sign)


@jit
def _pool_steps(
    values: FloatArray, offsets: IntArray, sizes: IntArray, sign: int
) -> None:
    """Pool to the largest of ``sign * values``, or to the mean if `sign` is 0."""
    for row in range(len(sizes)):
        for channel in range(values.shape[1]):
            start, end = offsets[row], offsets[row + 1]
            while start < end:
                stop = min(start + sizes[row], end)
                total, extreme, step = 0.0, -np.inf, start
                while step < stop:
                    value = values[np.uint64(step), channel]
                    total, extreme = total + value, max(extreme, sign * value)
                    step += 1
                pooled = sign * extreme if sign else total / (stop - start)
                while start < stop:
                    values[np.uint64(start), channel] = pooled
                    start += 1


@estimator
class Quantization(BaseTransformation):
    """Lower the resolution of the values, by rounding each channel to a few levels.

    Parameters
    ----------
    n_levels : int or sequence of int, default=10
        Maximum number of levels. From a sequence, one is drawn for each new series.
    strategy : {"uniform", "quantile", "kmeans"}, default="uniform"
        The levels are the centres of bins of equal width, the medians of bins of equal
        frequency, or the centroids of k-means. Equal values always share a bin.
    $others

    See Also
    --------
    Pooling : Lowers the resolution in time.
    Constrained : Rounds new series to levels that you state.

    Examples
    --------
    >>> from skts.augmentation import Quantization
    >>> Quantization(2).fit_resample([[0, 1, 3, 7, 8]])[0][1]
    [2.0, 2.0, 2.0, 6.0, 6.0]
    """

    n_levels: rules.PositiveInt | Sequence[rules.PositiveInt] = 10
    strategy: Literal["uniform", "quantile", "kmeans"] = "uniform"

    def _augment(self, batch: Batch, context: Context) -> None:
        quantize = {
            "uniform": _quantize_uniform,
            "quantile": _quantize_quantile,
            "kmeans": _quantize_kmeans,
        }[self.strategy]
        options = np.atleast_1d(self.n_levels)
        counts = options[(context.rng.random(len(batch)) * len(options)).astype(int)]
        _update_channels(
            batch,
            counts,
            lambda table, count: quantize(np.asarray(table, float), count),
        )


def _quantize_uniform(table: FloatArray, n_levels: int) -> FloatArray:
    _round_to_bin_centers(table, table.min(axis=1), table.max(axis=1), n_levels)
    return table


@jit
def _round_to_bin_centers(
    table: FloatArray, lows: FloatArray, highs: FloatArray, n_bins: int
) -> None:
    for row in range(len(table)):
        low, width = lows[row], (highs[row] - lows[row]) / n_bins
        for step in range(table.shape[1] if width > 0 else 0):
            index = min(np.floor((table[row, step] - low) / width), n_bins - 1)
            table[row, step] = low + (index + 0.5) * width


def _quantize_quantile(table: FloatArray, n_levels: int) -> FloatArray:
    ordered, length = np.sort(table), table.shape[1]
    n_levels = min(n_levels, length)
    edges, levels = np.empty((2, len(table), n_levels))
    _fill_bins(ordered, edges, levels)
    _round_to_levels(table, edges[:, :-1].copy(), levels)
    return table


@jit
def _fill_bins(ordered: FloatArray, edges: FloatArray, medians: FloatArray) -> None:
    """Find each bin's median and upper edge. Equal values go by their middle rank."""
    length, n_bins = ordered.shape[1], medians.shape[1]
    for row in range(len(ordered)):
        values, start, end = ordered[row], 0, 0
        for index in range(n_bins):
            first, share = start, (index + 1) * length // n_bins
            while start < share:
                while end < length and values[end] == values[start]:
                    end += 1
                if start + end > 2 * share:
                    break
                start = end
            medians[row, index] = values[min((first + start) // 2, length - 1)]
            edges[row, index] = values[start] if start < length else np.inf


def _quantize_kmeans(table: FloatArray, n_levels: int) -> FloatArray:
    ordered, n_levels = np.sort(table), min(n_levels, table.shape[1])
    lows, highs = ordered[:, :1], ordered[:, -1:]
    levels = lows + (highs - lows) * (np.arange(n_levels) + 0.5) / n_levels
    _move_levels(ordered, levels)
    _round_to_levels(table, (levels[:, 1:] + levels[:, :-1]) / 2, levels)
    return table


@jit
def _move_levels(ordered: FloatArray, levels: FloatArray) -> None:
    """Run Lloyd's algorithm on sorted values. A level with no values is unchanged."""
    length, last = ordered.shape[1], levels.shape[1] - 1
    for row in range(len(ordered)):
        values, row_levels = ordered[row], levels[row]
        for _ in range(_KMEANS_ROUNDS):
            step, has_moved = 0, False
            for level in range(last + 1):
                edge = np.inf
                if level < last:
                    edge = (row_levels[level] + row_levels[level + 1]) / 2
                first, total = step, 0.0
                while step < length and values[step] < edge:
                    total += values[step]
                    step += 1
                if step > first and row_levels[level] != total / (step - first):
                    row_levels[level], has_moved = total / (step - first), True
            if not has_moved:
                break


@jit
def _round_to_levels(table: FloatArray, edges: FloatArray, levels: FloatArray) -> None:
    for row in range(len(table)):
        for step in range(table.shape[1]):
            level = 0
            for edge in range(edges.shape[1]):
                level += table[row, step] >= edges[row, edge]
            table[row, step] = levels[row, level]
