"""Transfer of within-class variation to a series of any class."""

from dataclasses import KW_ONLY
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from skts._core import (
    Batch,
    ChannelWeights,
    FloatArray,
    IntArray,
    compute_channel_factors,
    estimator,
    group_rows,
    jit,
    rules,
)
from skts.augmentation._mixers.alignment import Aligner
from skts.augmentation._mixers.base import BaseMixer, Strata
from skts.augmentation.base import Context

# Warps are smooth, so longer series are aligned at this length, in constant time.
_WARP_STEPS = 256
_EVIDENCE_PAIRS = 64
_RADIUS, _SMOOTHING = 0.1, 0.05
_STRENGTHS = {"timing": 1.0, "values": 0.6}
# Means and deviations that agree to this share of the deviation count as normalised.
_TOLERANCE, _SAMPLE_SERIES = 0.01, 32


@estimator
class VariationTransfer(BaseMixer):
    """Apply the difference between two series of one class to a series of any class.

    A class of two series says little about how its series vary, but the majority
    classes say much. For each new series, the method draws a random pair of series that
    share a class, and applies their difference to the source series. The change is
    therefore about as strong as the variation in the data. The shape of another class
    is never copied. The method assumes that all classes vary in similar ways.

    Parameters
    ----------
    kind : {"timing", "values"}, default="timing"
        ``"timing"`` aligns the pair by dynamic time warping (DTW), smooths the
        alignment, and applies it as a time warp. ``"values"`` adds the difference of
        the pair, rescaled to the standard deviation of the source series.
    strength : float, default=1.0
        A factor on the change. With 1, new series vary about as much as a class does.
    keep_statistics : bool, default=False
        Whether new series keep the noise level of their sources, so that a model cannot
        tell them from the originals by it. A warp then copies noisy values, which
        interpolation would smooth, and a difference is smoothed before it is added. A
        channel that is z-normalised in the training set stays z-normalised.
    decay_size : int, default=None
        In a class of ``n`` series, more than this number, the strength is multiplied by
        ``sqrt(decay_size / n)``, because a large class already shows much of its
        variation. None gives every class the full strength.
    $others

    See Also
    --------
    skts.model_selection.AutoAugmenter : Combines both kinds, and sets the strength.
    skts.augmentation.RandomGuidedWarping : Takes the timing from the source's class.

    Notes
    -----
    Where a series is flat, the alignment follows the noise. Noisy series therefore get
    a small time warp even if they have the same timing.

    Examples
    --------
    >>> from skts.augmentation import VariationTransfer
    >>> X = [[0, 1, 0, 0], [0, 3, 0, 0], [0, 0, 0, 2]]
    >>> sampler = VariationTransfer("values", sampling_strategy="auto")
    >>> new = sampler.fit_resample(X, ["early", "early", "late"])[0][-1]
    >>> [old != value for old, value in zip(X[2], new)]
    [False, True, False, False]
    """

    kind: Literal["timing", "values"] = "timing"
    strength: rules.NonNegative = 1.0
    _: KW_ONLY
    keep_statistics: bool = False
    decay_size: rules.PositiveInt | None = None
    channel_weights: ChannelWeights = "scale"

    def _fit_state(self, context: Context) -> None:
        super()._fit_state(context)
        if self.keep_statistics:
            self._is_normalised = _find_normalised_channels(context.training)

    def _find_singletons(self, context: Context) -> NDArray[np.bool_]:
        with_pairs = context.groups[self._strata.sizes > 1]
        return ~np.isin(context.groups[context.sources], with_pairs)

    def _explain_singletons(self, sources: IntArray, context: Context) -> str:
        scope = " in some group" if context.groups.any() else ""
        return (
            f"VariationTransfer needs two series of one class, and found none{scope}."
        )

    def _mix_series(self, batch: Batch, context: Context, strata: Strata) -> None:
        firsts, seconds = draw_pairs(context, strata, context.sources)
        # A random factor keeps new series distinct where there are few pairs.
        factors = context.rng.uniform(0.5, 1.5, (len(batch), 1))
        factors *= self.strength * _STRENGTHS[self.kind]
        if self.decay_size is not None:
            sizes = np.bincount(context.labels)[context.labels[context.sources], None]
            factors *= np.sqrt(self.decay_size / sizes).clip(max=1)
        keeps_moments = self.keep_statistics and self._is_normalised.any()
        for rows, part in batch.iter_parts():
            pair = (
                context.training.take(side[rows]).scale_channels(self._factors)
                for side in (firsts, seconds)
            )
            moments = part.compute_moments() if keeps_moments else None
            if self.kind == "timing":
                times = _compute_warped_times(part, factors[rows], *pair)
                for series in context.moving(batch, rows):
                    _interpolate_at(
                        times, series.values, series.offsets, self.keep_statistics
                    )
            else:
                _add_difference(part, factors[rows], self.keep_statistics, *pair)
            if moments:
                _restore_moments(part, *moments, self._is_normalised)

    @staticmethod
    def _measure_variation(context: Context) -> dict[str, float]:
        """Return how a sample of the same-class pairs differ."""
        strata = Strata(context)
        n_pairs = int((strata.sizes - 1).sum()) // 2
        if not n_pairs:
            return {"n_pairs": 0, "timing": np.nan, "values": np.nan}
        members = context.rng.choice(np.flatnonzero(strata.sizes > 1), _EVIDENCE_PAIRS)
        factors = compute_channel_factors("scale", context.training, None)
        first, second = (
            context.training.take(rows).scale_channels(factors)
            for rows in draw_pairs(context, strata, members)
        )
        timing = np.abs(compute_timing_shifts(first, second)).mean()
        values = np.abs(
            compute_value_shifts(first, second, first.lengths).values
        ).mean()
        return {"n_pairs": n_pairs, "timing": float(timing), "values": float(values)}


def draw_pairs(
    context: Context, strata: Strata, sources: IntArray
) -> tuple[IntArray, IntArray]:
    """Draw a same-class pair from each source's group, which must hold one."""
    firsts = np.empty_like(sources)
    for rows in group_rows(context.groups[sources]):
        members = strata.get_group_members(sources[rows[0]])
        firsts[rows] = context.rng.choice(members[strata.sizes[members] > 1], len(rows))
    return firsts, strata.draw_partners(firsts)


def compute_timing_shifts(first: Batch, second: Batch) -> FloatArray:
    """Return how far each `second` lags its `first` over time, as a share of length."""
    length = min(max(first.max_length, second.max_length), _WARP_STEPS)
    x, y = (Batch.from_dense(series.to_dense_at(length)) for series in (first, second))
    i, j = Aligner(_RADIUS).match(x, y)
    lags = (np.bincount(i, j - i) / np.bincount(i)).reshape(len(x), length)
    return gaussian_filter1d(lags, _SMOOTHING * length) / max(length - 1, 1)


def compute_value_shifts(first: Batch, second: Batch, lengths: IntArray) -> Batch:
    """Return each pair's difference, in units of the pair's spread in that channel."""
    x, y = (series.astype(np.float64).resample(lengths) for series in (first, second))
    (x_mean, x_spread), (y_mean, y_spread) = x.compute_moments(), y.compute_moments()
    spread = np.sqrt((x_spread**2 + y_spread**2) / 2 + (x_mean - y_mean) ** 2 / 4)
    gaps = (x.values - y.values) / x.repeat_per_step(np.where(spread > 0, spread, 1))
    return Batch(gaps, x.offsets)


def _find_normalised_channels(series: Batch) -> NDArray[np.bool_]:
    """Tell the channels in which a sample of the series shares a mean and deviation."""
    rows = np.arange(0, len(series), len(series) // _SAMPLE_SERIES + 1)
    means, spreads = series.take(rows).compute_moments()
    gaps = np.maximum(np.ptp(means, axis=0), np.ptp(spreads, axis=0))
    return gaps < _TOLERANCE * spreads.min(axis=0)


def _restore_moments(
    batch: Batch, means: FloatArray, spreads: FloatArray, is_chosen: NDArray[np.bool_]
) -> None:
    """Give each series these means and deviations, in the chosen channels."""
    new_means, new_spreads = batch.compute_moments()
    is_scaled = is_chosen & (new_spreads > 0)
    gains = np.divide(spreads, new_spreads, np.ones_like(spreads), where=is_scaled)
    batch.values *= batch.repeat_per_step(gains)
    batch.values += batch.repeat_per_step(is_chosen * (means - gains * new_means))


def _add_difference(
    batch: Batch, factors: FloatArray, smooths: bool, first: Batch, second: Batch
) -> None:
    shifts = compute_value_shifts(first, second, batch.lengths)
    if smooths:
        shifts.update(_apply_moving_average)
    scales = batch.repeat_per_step(factors * batch.compute_moments()[1])
    batch.values += scales * shifts.values


def _apply_moving_average(rows: IntArray, block: FloatArray) -> FloatArray:
    width = 2 * round(_SMOOTHING * block.shape[1] / 2) + 1
    return uniform_filter1d(block, width, axis=1)


def _compute_warped_times(
    batch: Batch, factors: FloatArray, first: Batch, second: Batch
) -> FloatArray:
    """Return the position in ``batch.values`` from which each step is read."""
    shifts = compute_timing_shifts(first, second) * factors
    shifts *= batch.lengths[:, None] - 1
    times = Batch.from_dense(shifts[..., None]).resample(batch.lengths).values[:, 0]
    times += np.arange(len(times))
    starts, stops = map(batch.repeat_per_step, (batch.offsets[:-1], batch.offsets[1:]))
    return np.maximum.accumulate(times.clip(starts, stops - 1))  # the warp is monotone


@jit
def _interpolate_at(
    times: FloatArray, values: FloatArray, offsets: IntArray, keeps_noise: bool
) -> None:
    """Replace `values` by their linear interpolation at `times`.

    With `keeps_noise`, the nearest step is taken whole where the series changes its
    direction, unless that would repeat a step.
    """
    old = values.copy()
    for row in range(len(offsets) - 1):
        first, last, previous = offsets[row], offsets[row + 1] - 1, -1
        for step in range(first, last + 1):
            left, nearest = int(times[step]), int(times[step] + 0.5)
            right, share = min(left + 1, last), times[step] - left
            may_copy, previous = keeps_noise and nearest != previous, nearest
            for channel in range(old.shape[1]):
                start, end = old[left, channel], old[right, channel]
                before = start - old[max(left - 1, first), channel]
                after = old[min(right + 1, last), channel] - end
                rise = end - start
                is_monotone = (
                    min(before, rise, after) > 0 or max(before, rise, after) < 0
                )
                if may_copy and not is_monotone:
                    values[step, channel] = old[nearest, channel]
                else:
                    values[step, channel] = start + share * rise
