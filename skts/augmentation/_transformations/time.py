"""Transformations of a series' time axis. All channels move together."""

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np

from skts._core import Batch, FloatArray, IntArray, estimator, jit, rules, to_steps
from skts.augmentation._transformations.curves import interpolate_spline
from skts.augmentation.base import BaseTransformation, Context, draw_distinct_integers

_MIN_STEP_DURATION = 0.01


@estimator
class Permutation(BaseTransformation):
    """Cut each series into segments, and put them in another order.

    Parameters
    ----------
    max_segments : int, default=5
        The number of segments is drawn between 2 and this number. It is never more than
        the length of the series.
    equal_segments : bool, default=True
        Whether the segments are of nearly equal length, or are cut at random.
    $others

    See Also
    --------
    TimeShift : Moves the whole series.
    Reversal : Reverses the order of all time steps.

    References
    ----------
    Um et al., "Data augmentation of wearable sensor data for Parkinson's disease
    monitoring using convolutional neural networks", ICMI 2017.

    Examples
    --------
    >>> from skts.augmentation import Permutation
    >>> Permutation(max_segments=2).fit_resample([[1, 2, 3, 4]])[0]
    [[1.0, 2.0, 3.0, 4.0], [3.0, 4.0, 1.0, 2.0]]
    """

    max_segments: Annotated[int, rules.integer(2)] = 5
    equal_segments: bool = True

    def _augment(self, batch: Batch, context: Context) -> None:
        for rows, _ in batch.iter_parts():
            self._permute_segments(context.moving(batch, rows), context.rng)

    def _permute_segments(self, batches: list[Batch], rng: np.random.Generator) -> None:
        max_count = np.minimum(self.max_segments, batches[0].lengths)
        n_segments = rng.integers(np.minimum(2, max_count), max_count + 1)
        for count in np.unique(n_segments[n_segments > 1]):
            rows = np.flatnonzero(n_segments == count)
            lengths = batches[0].lengths[rows]
            if self.equal_segments:
                cuts = lengths[:, None] * np.arange(1, count) // count
            else:
                cuts = 1 + np.sort(draw_distinct_integers(lengths - 1, count - 1, rng))
            orders = _draw_permutations(len(rows), count, rng)
            orders += count * np.arange(len(rows))[:, None]
            for batch in batches:
                part = batch.take(rows)
                shuffled = part.split(cuts).take(orders.ravel())
                batch.put(rows, Batch(shuffled.values, part.offsets))


def _draw_permutations(n_orders: int, size: int, rng: np.random.Generator) -> IntArray:
    """Draw permutations other than the identity."""
    orders = np.tile(np.arange(size), (n_orders, 1))
    while (unmoved := (orders == np.arange(size)).all(axis=1)).any():
        orders[unmoved] = rng.permuted(orders[unmoved], axis=1)
    return orders


@estimator
class WindowSlicing(BaseTransformation):
    """Crop a random window from each series, and stretch it to the full length.

    Parameters
    ----------
    window_ratio : float or int, default=0.9
        Length of the window, as a share of the series or in steps. It is at least two
        steps, and at most the whole series.
    $others

    See Also
    --------
    WindowWarping : Changes the speed of a window, and keeps the rest.
    TimeShift : Moves the series without stretching it.

    References
    ----------
    Le Guennec, Malinowski and Tavenard, "Data augmentation for time series
    classification using convolutional neural networks", AALTD 2016.

    Examples
    --------
    >>> from skts.augmentation import WindowSlicing
    >>> WindowSlicing(3, random_state=0).fit_resample([[0, 2, 4, 6, 8]])[0][1]
    [4.0, 5.0, 6.0, 7.0, 8.0]
    """

    window_ratio: rules.Span = 0.9

    def _augment(self, batch: Batch, context: Context) -> None:
        slice_windows(batch, to_steps(self.window_ratio, batch.lengths), context)


def slice_windows(batch: Batch, widths: IntArray, context: Context) -> None:
    """Replace each series by a stretched random window of it."""
    widths = np.clip(widths, 2, batch.lengths)
    starts = context.rng.integers(batch.lengths - widths + 1)
    cuts = np.column_stack([starts, starts + widths])
    new_lengths = batch.lengths[:, None] * [0, 1, 0]
    for series in context.moving(batch):
        for rows, part in series.iter_parts():
            window = part.split(cuts[rows]).resample(new_lengths[rows].ravel())
            part.values[:] = window.values


@estimator
class TimeWarping(BaseTransformation):
    """Speed up and slow down each series along a smooth random curve.

    The curve is a cubic spline that gives the duration of each time step. Time never
    runs backwards, both ends stay in place, and all channels move together.

    Parameters
    ----------
    sigma : float, default=0.2
        Standard deviation of the durations at the knots, whose mean is 1.
    n_knots : int, default=4
        Number of knots of the curve between its two ends. More knots give faster
        changes.
    $others

    See Also
    --------
    WindowWarping : Changes the speed of one window only.
    RandomGuidedWarping : Takes the warp from another series of the class.

    References
    ----------
    Um et al., "Data augmentation of wearable sensor data for Parkinson's disease
    monitoring using convolutional neural networks", ICMI 2017.

    Examples
    --------
    >>> from skts.augmentation import TimeWarping
    >>> X, _ = TimeWarping(random_state=0).fit_resample([[0, 1, 2, 3, 4]])
    >>> [round(value, 1) for value in X[1]]
    [0.0, 1.1, 2.0, 3.0, 4.0]
    """

    sigma: rules.NonNegative = 0.2
    n_knots: rules.NonNegativeInt = 4

    def _augment(self, batch: Batch, context: Context) -> None:
        heights = context.rng.normal(0, self.sigma, (len(batch), self.n_knots + 2))

        def warp_block(rows: IntArray, block: FloatArray) -> FloatArray:
            delays = interpolate_spline(heights[rows], block.shape[1])
            warped = block.copy()
            _warp_time(block, delays, np.empty(block.shape[1] + 1, np.uint64), warped)
            return warped

        for series in context.moving(batch):
            series.update(warp_block)


@jit
def _warp_time(
    block: FloatArray, delays: FloatArray, latest: IntArray, out: FloatArray
) -> None:
    """Let step ``t`` come ``1 + delays[t]`` after the one before, and sample evenly.

    `delays` is overwritten by the steps' times. `latest` is scratch space.
    """
    last = block.shape[1] - 1
    for row in range(len(block) if last else 0):
        times, total = delays[row], 0.0
        times[0] = 0
        for step in range(1, last + 1):
            total += max(1 + times[step], _MIN_STEP_DURATION)
            times[step], latest[step] = total, 0
        # Indexing the steps by the next whole time avoids a slow binary search.
        tick, rate = total / last, last / total
        for step in range(1, last):
            latest[np.uint64(math.ceil(times[step] * rate))] = step
        for channel in range(block.shape[2]):
            before = np.uint64(0)
            for step in range(1, last):
                before = max(before, latest[step])
                after = before + np.uint64(1)
                share = (step * tick - times[before]) / (times[after] - times[before])
                rise = block[row, after, channel] - block[row, before, channel]
                out[row, step, channel] = block[row, before, channel] + share * rise


@estimator
class WindowWarping(BaseTransformation):
    """Speed up or slow down a random window of each series.

    The result is stretched back to the series' length, and both ends stay in place.

    Parameters
    ----------
    window_ratio : float or int, default=0.1
        Length of the window, as a share of the series or in steps. The window never
        includes the first or the last step.
    scales : sequence of float, default=(0.5, 2.0)
        Factors for the length of the window. One is drawn for each new series.
    $others

    See Also
    --------
    TimeWarping : Changes the speed smoothly along the whole series.
    WindowSlicing : Keeps only a window.

    References
    ----------
    Le Guennec, Malinowski and Tavenard, "Data augmentation for time series
    classification using convolutional neural networks", AALTD 2016.

    Examples
    --------
    >>> from skts.augmentation import WindowWarping
    >>> sampler = WindowWarping(sampling_strategy="auto")
    >>> X, y = [[0, 1, 0], [0, 2, 0], [1, 0, 1]], ["peak", "peak", "dip"]
    >>> sampler.fit_resample(X, y)[1]
    ['peak', 'peak', 'dip', 'dip']
    """

    window_ratio: rules.Span = 0.1
    scales: Sequence[Annotated[float, rules.real(0, 100, ends="(]")]] = (0.5, 2.0)

    def _augment(self, batch: Batch, context: Context) -> None:
        rng, lengths = context.rng, batch.lengths
        widths = np.minimum(to_steps(self.window_ratio, lengths), lengths - 2).clip(0)
        starts = rng.integers(1, np.maximum(lengths - widths, 2))
        scaled = widths * rng.choice(np.asarray(self.scales), len(batch))
        new_widths = np.where(widths > 0, scaled.astype(np.int64).clip(1), 0)
        cuts = np.column_stack([starts, starts + widths])
        new_lengths = np.column_stack([starts, new_widths, lengths - starts - widths])
        for series in context.moving(batch):
            for rows, part in series.iter_parts():
                pieces = part.split(cuts[rows]).resample(new_lengths[rows].ravel())
                joined = Batch(pieces.values, pieces.offsets[::3].copy())
                part.values[:] = joined.resample(part.lengths).values
