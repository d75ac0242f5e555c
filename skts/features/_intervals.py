"""Summary statistics of each channel, over a series and its parts."""

import math
from collections.abc import Iterator
from dataclasses import KW_ONLY
from functools import lru_cache
from itertools import product

import numpy as np

from skts._core import Batch, FloatArray, IntArray, estimator, jit, rules
from skts.features._base import BaseFeatureTransform, round_features

STATISTICS = (
    *("mean", "std", "min", "q25", "median", "q75", "max", "trend"),
    *("mean_abs_change", "std_change", "min_change", "max_change"),
)
_MIN_STEPS = 4


@estimator
class IntervalFeatures(BaseFeatureTransform):
    """Describe each channel by statistics of the whole series and of its parts.

    The intervals are the whole series, its halves, its quarters and so on, with one
    more interval centred on each border between two of them. They are shares of each
    series' own length. Each interval of each channel gives twelve features:

    - level and spread: ``mean`` and ``std``;
    - quantiles: ``min``, ``q25``, ``median``, ``q75`` and ``max``;
    - ``trend``, the rise of the least-squares line across the interval;
    - change from step to step: ``mean_abs_change``, ``std_change``, ``min_change``
      and ``max_change``.

    These features suit a forest, and data in which the level of a sensor tells the
    class. Each channel is first standardised, so its unit and offset do not matter. A
    channel that is constant in training gives zeros. See :doc:`/features`.

    Parameters
    ----------
    max_depth : int, default=4
        How many times the series is halved, at most. 0 describes only the whole series.
        Halving stops before the parts of a training series of median length have
        fewer than four steps.
    max_features : int, default=5000
        Halving also stops before the table is wider than this. The whole series is
        always described.
    $others

    Attributes
    ----------
    n_features_out_ : int
        The number of features.
    centers_, scales_ : ndarray of shape (n_channels,)
        What is subtracted from each channel, and what it is then divided by.
    depth_ : int
        The number of times that the series is halved.
    intervals_ : ndarray of shape (n_intervals, 2)
        The start and end of each interval, as shares of the series. The columns of
        the output run by channel, then by interval, then by statistic.

    See Also
    --------
    RocketTransform : Features of shape, for linear classifiers.
    skts.irregular.SummaryFeatures : Statistics of irregular records.

    References
    ----------
    The intervals are those of Dempster, Schmidt and Webb, "QUANT: a minimalist
    interval method for time series classification", 2024.

    Examples
    --------
    >>> from skts.datasets import load_trace
    >>> from skts.features import IntervalFeatures
    >>> X_train, _, X_test, _ = load_trace()
    >>> transform = IntervalFeatures().fit(X_train)
    >>> transform.transform(X_test).shape
    (100, 684)
    >>> transform.get_feature_names_out()[[0, 13]].tolist()
    ['channel0_mean_0-100%', 'channel0_std_0-50%']
    """

    _: KW_ONLY
    max_depth: rules.NonNegativeInt = 4
    max_features: rules.PositiveInt = 5000
    n_jobs: int | None = None
    verbose: bool = False

    def _fit(self, batch: Batch) -> None:
        per_interval = batch.n_channels * len(STATISTICS)
        length = np.median(batch.lengths)
        self.depth_, self.intervals_ = 0, _make_intervals(0)
        for depth in range(1, self.max_depth + 1):
            intervals = np.vstack([self.intervals_, _make_intervals(depth)])
            is_too_wide = len(intervals) * per_interval > self.max_features
            if is_too_wide or length < _MIN_STEPS * 2**depth:
                break
            self.depth_, self.intervals_ = depth, intervals
        self.n_features_out_ = len(self.intervals_) * per_interval

    def _compute_features(self, batch: Batch) -> FloatArray:
        features = np.empty((len(batch), self.n_features_out_))
        for rows, block in batch.iter_blocks():
            series, first = block.mT.reshape(-1, block.shape[1]), 0
            table = np.empty((len(series), len(self.intervals_), len(STATISTICS)))
            for depth in range(self.depth_ + 1):
                windows = series.take(_compute_steps(block.shape[1], depth), axis=1)
                _fill_statistics(windows, np.sort(windows), first, table)
                first += windows.shape[1]
            features[rows] = table.reshape(len(rows), -1)
        return round_features(features)

    def _iter_names(self, channels: list[str]) -> Iterator[str]:
        parts = [f"{start:g}-{end:g}%" for start, end in 100 * self.intervals_]
        for channel, part, statistic in product(channels, parts, STATISTICS):
            yield f"{channel}_{statistic}_{part}"


def _make_intervals(depth: int) -> FloatArray:
    """Return the start and end of each part after `depth` halvings, as shares."""
    n_halves = 2 ** (depth + 1)
    return (np.arange(n_halves - 1)[:, None] + [0, 2]) / n_halves


@lru_cache(maxsize=64)
def _compute_steps(length: int, depth: int) -> IntArray:
    """Return the steps of each interval, ``(n_intervals, n_steps)``, rounded up."""
    size = -(-length // 2**depth)
    starts = (_make_intervals(depth)[:, :1] * length).astype(int)
    return np.minimum(starts, length - size) + np.arange(size)


@jit
def _fill_statistics(
    windows: FloatArray, ordered: FloatArray, first: int, out: FloatArray
) -> None:
    """Write `STATISTICS` from interval `first` on. `ordered` is `windows`, sorted."""
    size = windows.shape[2]
    n_changes, middle = max(size - 1, 1), (size - 1) / 2
    for row in range(windows.shape[0]):
        for interval in range(windows.shape[1]):
            values, result = windows[row, interval], out[row, first + interval]
            mean = values.sum() / size
            mean_change = (values[-1] - values[0]) / n_changes
            squares = (values[0] - mean) ** 2
            moment = -middle * (values[0] - mean)
            absolute_changes = change_squares = 0.0
            min_change = max_change = values[min(1, size - 1)] - values[0]
            for step in range(1, size):
                value = values[np.uint64(step)]
                change = value - values[np.uint64(step - 1)]
                squares += (value - mean) ** 2
                moment += (step - middle) * (value - mean)
                absolute_changes += abs(change)
                change_squares += (change - mean_change) ** 2
                min_change = change if change < min_change else min_change
                max_change = change if change > max_change else max_change
            result[0], result[1] = mean, math.sqrt(squares / size)
            for quartile in range(5):
                index, remainder = divmod(quartile * (size - 1), 4)
                low = ordered[row, interval, index]
                high = ordered[row, interval, index + (remainder > 0)]
                result[2 + quartile] = low + remainder / 4 * (high - low)
            result[7] = 12 * moment / (size * (size + 1))
            result[8] = absolute_changes / n_changes
            result[9] = math.sqrt(change_squares / n_changes)
            result[10], result[11] = min_change, max_change
