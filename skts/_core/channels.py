"""Channels: their names, scales, weights in a distance, and levels."""

import numbers
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike

from skts._core import rules
from skts._core.batch import Batch, FloatArray, IntArray
from skts._core.jit import jit

type Channel = Annotated[int | str, rules.CHANNEL]
type ChannelWeights = str | ArrayLike | Mapping[Channel, float] | None

MAX_LEVELS = 10
# In a tiny sample, any channel has few values. Levels must recur this often.
_STEPS_PER_LEVEL = 4
# Stands for a weight of zero: lost in any distance, yet it can be divided out again.
_NEGLIGIBLE = 2.0**-40
# Outliers are sought among at least this many blocks of steps. A tenth may hold one.
_MIN_BLOCK_COUNT = 32
_BLOCKS_PER_OUTLIER = 10


def find_channel_index(
    channel: Channel, names: Sequence[Any] | None, n_channels: int
) -> int:
    """Return the position of a channel that is given by name or by position."""
    known_names = [] if names is None else list(names)
    if isinstance(channel, str) and channel in known_names:
        return known_names.index(channel)
    if isinstance(channel, numbers.Integral) and 0 <= channel < n_channels:
        return int(channel)
    positions = f"a position from 0 to {n_channels - 1}"
    if known_names:
        remedy = f"Give one of the names {known_names}, or {positions}."
    else:
        remedy = f"The series have {n_channels} unnamed channel(s): give {positions}."
    raise ValueError(f"There is no channel {channel!r}. {remedy}")


def format_channel_label(position: int, names: Sequence[Any] | None) -> str:
    """Return what to call a channel in a plot or an error."""
    return f"channel {position}" if names is None else str(names[position])


def compute_channel_scales(
    series: Batch, sample_weight: FloatArray | None = None
) -> tuple[FloatArray, FloatArray]:
    """Return each channel's center and scale, both robust to outliers.

    They are the mean and the standard deviation of the values, after winsorizing at
    `_compute_outlier_bounds`. Most data lies within those bounds and is not changed. A
    constant channel has scale 0. `sample_weight` has one entry for each series.
    """
    if sample_weight is not None and not sample_weight.all():
        rows = np.flatnonzero(sample_weight)
        series, sample_weight = series.take(rows), sample_weight[rows]
    return series.compute_channel_moments(
        sample_weight, _compute_outlier_bounds(series)
    )


def clip_outliers(series: Batch, labels: IntArray) -> Batch:
    """Winsorize values that are outliers both among all series and in their class.

    A peak that half of a class reaches is its pattern. So is any in a class of two.
    """
    low, high = bounds = _compute_outlier_bounds(series)
    steps = np.nonzero((series.values < low) | (series.values > high))[0]
    if not len(steps):
        return series
    series = series.astype(series.values.dtype, copy=True)
    for label in np.unique(labels[series.offsets.searchsorted(steps, "right") - 1]):
        members = series.take(rows := np.flatnonzero(labels == label))
        if len(rows) > 2:
            minima, maxima = (
                np.median(
                    extreme.reduceat(members.values, members.offsets[:-1]), axis=0
                )
                for extreme in (np.minimum, np.maximum)
            )
            limits = np.vstack([bounds, 2 * minima - maxima, 2 * maxima - minima])
            members.values.clip(
                limits.min(axis=0), limits.max(axis=0), out=members.values
            )
            series.put(rows, members)
    return series


def _compute_outlier_bounds(series: Batch) -> FloatArray:
    """Return the lower and upper bounds, as an array of shape ``(2, n_channels)``.

    The usual range of a channel leaves out the blocks with the most extreme values, and
    the bounds lie one such range beyond it. A block is a series, or part of one if
    there are few. So a peak that recurs in many series is no outlier, however narrow.
    """
    offsets = series.offsets
    if len(series) < _MIN_BLOCK_COUNT:
        splits = -(-_MIN_BLOCK_COUNT // len(series))
        starts = series.lengths[:, None] * np.arange(splits) // splits
        offsets = np.unique(np.append(offsets[:-1, None] + starts, offsets[-1]))
    block_count = len(offsets) - 1
    extremes = np.empty((2, series.n_channels, block_count))
    _find_block_extremes(series.values, offsets, *extremes)
    extremes.sort()
    minima, maxima = extremes
    bounds = np.stack([minima[:, 0], maxima[:, -1]])
    max_trimmed = min(-(-block_count // _BLOCKS_PER_OUTLIER), (block_count - 1) // 4)
    # A switch may be constant in the usual blocks. Then fewer blocks are left out.
    for trimmed in (min(1, max_trimmed), max_trimmed):
        low, high = minima[:, trimmed], maxima[:, -1 - trimmed]
        varies = high - low > 4 * np.finfo(series.values.dtype).eps * np.abs(high)
        np.copyto(bounds, [2 * low - high, 2 * high - low], where=varies)
    return bounds


@jit
def _find_block_extremes(
    values: FloatArray, offsets: IntArray, minima: FloatArray, maxima: FloatArray
) -> None:
    for block in range(len(offsets) - 1):
        steps = values[offsets[block] : offsets[block + 1]]
        for channel in range(values.shape[1]):
            low = high = steps[0, channel]
            for step in range(len(steps)):
                low = min(low, steps[step, channel])
                high = max(high, steps[step, channel])
            minima[channel, block], maxima[channel, block] = low, high


def compute_channel_factors(
    channel_weights: ChannelWeights,
    series: Batch,
    names: Sequence[Any] | None,
    sample_weight: FloatArray | None = None,
) -> FloatArray | None:
    """Return the positive factor of each channel before a distance, or None for none.

    See the shared docstring entry ``channel_weights``.
    """
    is_default = isinstance(channel_weights, str)
    if channel_weights is None or (is_default and series.n_channels == 1):
        return None
    centers, scales = compute_channel_scales(series, sample_weight)
    units = np.where(scales > 0, scales, np.abs(centers) + 1)
    factors: FloatArray
    if is_default:
        factors = (scales > 0) / units
    else:
        factors = _read_channel_weights(channel_weights, names, series.n_channels)
    min_factors = _NEGLIGIBLE * ((factors * scales).max() or 1) / units
    return np.where(factors > 0, factors, min_factors)


def _read_channel_weights(
    weights: Any, names: Sequence[Any] | None, n_channels: int
) -> FloatArray:
    if hasattr(weights, "items"):
        by_position = {
            find_channel_index(channel, names, n_channels): weight
            for channel, weight in weights.items()
        }
        weights = [by_position[position] for position in sorted(by_position)]
    factors = np.asarray(weights, dtype=float)
    is_valid = np.isfinite(factors) & (factors >= 0)
    if factors.shape != (n_channels,) or not is_valid.all() or not factors.any():
        raise ValueError(
            f"channel_weights is {factors.tolist()}, but needs one weight for each of "
            f"the {n_channels} channel(s): none negative, and not all zero."
        )
    return factors


def find_levels(values: FloatArray) -> dict[int, FloatArray]:
    """Return the sorted levels of each discrete column of ``(n_steps, n_channels)``.

    A discrete column, such as a switch or a code, has a few values that recur many
    times. NaN is ignored.
    """
    max_count = min(MAX_LEVELS, len(values) // _STEPS_PER_LEVEL)
    levels = np.empty((values.shape[1], max_count + 1), dtype=values.dtype)
    counts = _collect_levels(values, levels)
    return {
        channel: np.sort(levels[channel, :count])
        for channel, count in enumerate(counts.tolist())
        if 0 < count <= max_count
    }


@jit
def _collect_levels(values: FloatArray, levels: FloatArray) -> Any:
    """Fill each row of `levels` with a column's distinct values, until it is full."""
    counts = np.zeros(len(levels), dtype=np.int64)
    for channel in range(len(levels)):
        count, previous = 0, np.nan
        for step in range(len(values)):
            value = values[step, channel]
            if value == previous or np.isnan(value):
                continue
            previous, index = value, 0
            while index < count and levels[channel, index] != value:
                index += 1
            if index == count:
                levels[channel, count] = value
                count += 1
                if count == levels.shape[1]:
                    break
        counts[channel] = count
    return counts
