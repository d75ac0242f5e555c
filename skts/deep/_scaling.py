"""How networks scale each channel: an optional compression, then standardisation."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from skts._core import (
    Batch,
    FloatArray,
    IntArray,
    compute_channel_scales,
    compute_offsets,
)

type Scaling = Literal["auto", "standard", "arcsinh"]

# The unit of the compression is this quantile of the series' amplitudes.
_UNIT_QUANTILE = 0.25
# The strength of the compression rises from 0 to 1 over this range of the channel's
# standard deviation, in those units.
_LOG_RATIO_RANGE = np.log([8, 64])
# It is limited by the mean gain in the series' log standard deviations, over this.
_FULL_GAIN = 0.4
# Standard deviations above this fraction of the channel's count as no further gain.
_SUFFICIENT_DEVIATION = 0.2
# Series of a few units may hold only noise, so the weight of their gain is low.
_NOISE_AMPLITUDES, _NOISE_WEIGHTS = [4, 6], [0.01, 1]


@dataclass(frozen=True)
class Scaler:
    """Each channel's mean and standard deviation, after any compression."""

    mean: FloatArray
    scale: FloatArray
    varies: NDArray[np.bool_] | bool = True
    compression: Compression | None = None

    @classmethod
    def fit(
        cls, series: Batch, scaling: str | None, weights: FloatArray | None = None
    ) -> Self:
        """Measure `series`. With `scaling` None, the scaler changes no value.

        A constant channel has no unit, so it is mapped to 0.
        """
        if scaling is None:
            return cls(np.zeros(series.n_channels), np.ones(series.n_channels))
        dtype, compression = series.values.dtype, None
        if scaling != "standard":
            compression = Compression.fit(series, weights, scaling == "auto")
        if compression:
            series = replace(series, values=compression.apply(series.values))
        mean, deviation = compute_channel_scales(series, weights)
        varies = deviation > np.finfo(dtype).eps * np.abs(mean)
        return cls(mean, np.where(varies, deviation, np.inf), varies, compression)

    def apply(self, values: FloatArray) -> FloatArray:
        """Standardise values whose last axis holds the channels."""
        if self.compression:
            values = self.compression.apply(values)
        return (values - self.mean) / self.scale

    def invert(self, values: FloatArray, clip: bool = True) -> FloatArray:
        """Return standardised values to the data's units. Constants stay constant.

        With `clip`, compressed channels keep to their range in training.
        """
        values = values * np.where(self.varies, self.scale, 0) + self.mean
        return self.compression.invert(values, clip) if self.compression else values


@dataclass(frozen=True)
class Compression:
    """``arcsinh((x - centre) / unit)`` on some channels, which are the last axis.

    It is linear for quiet series, and logarithmic for large values. `lowest` and
    `highest` bound the compressed training values.
    """

    channels: IntArray
    centre: FloatArray
    unit: FloatArray
    lowest: FloatArray
    highest: FloatArray

    @classmethod
    def fit(
        cls, series: Batch, weights: FloatArray | None, is_adaptive: bool
    ) -> Self | None:
        """Measure `series`. Return None if no channel is compressed."""
        lengths = series.lengths
        weights = np.ones(len(lengths)) if weights is None else weights
        parameters = {
            channel: fitted
            for channel, column in enumerate(series.values.T)
            if (fitted := _fit_channel(column, lengths, weights, is_adaptive))
        }
        if not parameters:
            return None
        return cls(np.array(list(parameters)), *np.transpose(list(parameters.values())))

    def apply(self, values: FloatArray) -> FloatArray:
        """Return compressed values."""
        result, index = values.astype(float), (..., self.channels)
        result[index] = np.arcsinh((result[index] - self.centre) / self.unit)
        return result

    def invert(self, values: FloatArray, clip: bool) -> FloatArray:
        """Invert `apply`. This is exponential, so `clip` keeps the training range."""
        result, index = values.astype(float), (..., self.channels)
        if clip:
            result[index] = result[index].clip(self.lowest, self.highest)
        result[index] = np.sinh(result[index]) * self.unit + self.centre
        return result


def _fit_channel(
    column: FloatArray, lengths: IntArray, weights: FloatArray, is_adaptive: bool
) -> tuple[float, ...] | None:
    """Return one channel's centre, unit and bounds, or None to leave it linear."""

    def compute_quantile(
        values: FloatArray, q: float, mask: NDArray[np.bool_]
    ) -> float:
        values, counts = values[mask], weights[mask]
        return float(np.quantile(values, q, weights=counts, method="inverted_cdf"))

    def pool_deviations(means: FloatArray, deviations: FloatArray) -> float:
        shifts = means - np.average(means, weights=weights * lengths)
        return np.average(shifts**2 + deviations**2, weights=weights * lengths) ** 0.5

    has_weight = weights > 0
    means, deviations = _compute_moments(column, lengths)
    threshold = compute_quantile(deviations, _UNIT_QUANTILE, has_weight)
    centre = compute_quantile(means, 0.5, has_weight & (deviations <= threshold))
    amplitudes = np.hypot(deviations, means - centre)
    # Series that equal the centre, as in a mostly zero channel, have no amplitude.
    is_nonzero = has_weight & (amplitudes > np.finfo(column.dtype).eps * abs(centre))
    if not is_nonzero.any():
        return None
    unit = compute_quantile(amplitudes, _UNIT_QUANTILE, is_nonzero)
    # Not the robust scale: an outlier must raise this, so that it is compressed.
    pooled = pool_deviations(means, deviations)
    strength = 1.0
    if is_adaptive:
        strength = np.interp(np.log(pooled / unit or 1), _LOG_RATIO_RANGE, [0, 1])
        if not strength:
            return None
    centred = column.astype(float) - centre
    if is_adaptive:
        # Compression flattens series that vary around a high level, as a running
        # machine's do beside an idle one's. So it must raise the typical deviation.
        new_means, new_deviations = _compute_moments(
            np.arcsinh(centred / unit), lengths
        )
        after = new_deviations / pool_deviations(new_means, new_deviations)
        gain_weights = np.interp(amplitudes / unit, _NOISE_AMPLITUDES, _NOISE_WEIGHTS)
        gain = _compute_gain(deviations / pooled, after, weights * gain_weights)
        strength = min(strength, gain / _FULL_GAIN)
        if strength < 1e-6:  # at most rounding error, as for a switch
            return None
    # The compressed range is proportional to the strength, on a log scale. So the unit
    # tends to infinity, and the compression to a linear map, as the strength vanishes.
    extremes = centred[has_weight.repeat(lengths)]
    extremes = np.array([extremes.min(), extremes.max()])
    peak = np.abs(extremes).max()
    unit = peak / np.expm1(strength * np.log1p(peak / unit))
    return centre, unit, *np.arcsinh(extremes / unit)


def _compute_gain(before: FloatArray, after: FloatArray, weights: FloatArray) -> float:
    """Return the weighted mean log ratio of the series' relative deviations."""
    varies = (before > 0) & (after > 0)
    before, after = np.minimum([before[varies], after[varies]], _SUFFICIENT_DEVIATION)
    return float(weights[varies] @ np.log(after / before) / weights.sum())


def _compute_moments(
    column: FloatArray, lengths: IntArray
) -> tuple[FloatArray, FloatArray]:
    """Return each series' mean and standard deviation, exact for a constant one."""
    starts = compute_offsets(lengths)[:-1]
    firsts = column[starts].astype(float)
    shifted = column - firsts.repeat(lengths)
    shifts = np.add.reduceat(shifted, starts) / lengths
    squares = np.add.reduceat(shifted**2, starts) / lengths
    return firsts + shifts, np.sqrt((squares - shifts**2).clip(0))
