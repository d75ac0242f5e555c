"""Mixing of same-class series in the frequency domain."""

from functools import partial
from typing import Annotated

import numpy as np

from skts._core import Batch, FloatArray, IntArray, estimator, rules, to_steps
from skts.augmentation._mixers.alignment import Aligner
from skts.augmentation._mixers.base import BaseMixer, Strata
from skts.augmentation._transformations.fourier import (
    Spectra,
    compute_frame_spectra,
    join_frames,
    update_spectra,
)
from skts.augmentation._transformations.shifts import shift_series
from skts.augmentation.base import Context

# This share of a channel's largest magnitude is added before the logarithm.
_MAGNITUDE_FLOOR = 1e-3


@estimator
class EqualizedMixture(BaseMixer):
    """Blend two series of a class, after a random delay and random equalisers.

    This is equalized mixture data augmentation (EMDA). An equaliser amplifies or
    attenuates a band of frequencies, and keeps the mean. The weight of the blend is
    uniform in [0, 1].

    Parameters
    ----------
    max_gain : float, default=8.0
        Largest gain or attenuation at the centre of a band, in decibels.
    max_delay : float or int, default=0.1
        Largest delay, as a share of the series or in steps. The partner's first value
        fills the gap.
    $others

    See Also
    --------
    Mixup : Blends two series as they are.
    StochasticFeatureMapping : Takes only the spectrum from the partner.

    References
    ----------
    Takahashi et al., "Deep convolutional neural networks and data augmentation for
    acoustic event recognition", Interspeech 2016.

    Examples
    --------
    >>> from skts.augmentation import EqualizedMixture
    >>> sampler = EqualizedMixture(max_delay=0)
    >>> X, _ = sampler.fit_resample([[0, 5, 1, 0], [1, 1, 4, 0]], ["peak", "peak"])
    >>> round(sum(X[2]), 6)
    6.0
    """

    max_gain: Annotated[float, rules.real(0, 100)] = 8.0
    max_delay: Annotated[float, rules.integer(0) | rules.SHARE] = 0.1

    def _mix_series(self, batch: Batch, context: Context, strata: Strata) -> None:
        rng, partners = context.rng, strata.draw_partners(context.sources)
        for part, x in batch.iter_parts():
            y = context.training.take(partners[part]).resample(x.lengths)
            shift_series(
                y, rng.integers(to_steps(self.max_delay, y.lengths) + 1), "edge"
            )
            self._equalise_series(x, rng)
            self._equalise_series(y, rng)
            shares = x.repeat_per_step(rng.random((len(x), 1)))
            x.values += shares * (y.values - x.values)

    def _equalise_series(self, batch: Batch, rng: np.random.Generator) -> None:
        def equalise_bins(rows: IntArray, bins: Spectra) -> None:
            frequencies = np.arange(1, bins.shape[1] + 1) * 2 / batch.lengths[rows[0]]
            gains = self.max_gain * rng.uniform(-1, 1, (len(bins), 1))
            q_factors = rng.uniform(1, 9, gains.shape)
            centres = rng.uniform(0.01, 0.75, gains.shape)
            spans = q_factors * (frequencies / centres - 1)
            decibels = gains * np.exp(-2 * np.minimum(spans**2, 100))
            bins *= 10 ** (decibels[..., None] / 20)

        update_spectra(batch, equalise_bins, nyquist=True)


@estimator
class StochasticFeatureMapping(BaseMixer):
    """Move the spectrum of a series towards that of another series of its class.

    The log-magnitude spectrograms of the two series are aligned by dynamic time warping
    (DTW). For each frequency, a gain and an offset are fitted that map the source
    series to its partner. The new series keeps the timing, the phases and the mean of
    the source.

    Parameters
    ----------
    frame_length : float or int, default=0.125
        Length of a frame, as a share of the series or in steps. It is at least 8.
    alpha : float, default=1.0
        Ridge penalty, which shrinks the map towards the identity.
    $others

    See Also
    --------
    EqualizedMixture : Blends two filtered series.
    FrequencyWarping : Changes the frequencies, and needs no labels.

    References
    ----------
    Cui, Goel and Kingsbury, "Data augmentation for deep neural network acoustic
    modeling", ICASSP 2014.

    Examples
    --------
    >>> from skts.augmentation import StochasticFeatureMapping
    >>> quiet, loud = [1, -1] * 8, [9, -9] * 8
    >>> X, _ = StochasticFeatureMapping().fit_resample([quiet, loud], [1, 1])
    >>> 5 < max(X[2]) < 9
    True
    """

    frame_length: rules.Span = 0.125
    alpha: rules.Positive = 1.0

    def _mix_series(self, batch: Batch, context: Context, strata: Strata) -> None:
        partners = strata.draw_partners(context.sources)

        def convert_block(rows: IntArray, block: FloatArray) -> FloatArray:
            length = block.shape[1]
            hop = max(min(int(to_steps(self.frame_length, length)), length) // 2, 4)
            other = context.training.take(partners[rows]).to_dense_at(length)
            pair = np.concatenate([block, other], dtype=float)
            means = pair.mean(axis=1, keepdims=True)
            spectra = compute_frame_spectra(pair - means, hop)
            source, target = _compute_log_magnitudes(spectra)
            changes = _fit_magnitude_changes(source, target, self.alpha)
            new = join_frames(spectra[: len(rows)] * np.exp(changes), length)
            return new + (means[: len(rows)] - new.mean(axis=1, keepdims=True))

        batch.update(convert_block)


def _compute_log_magnitudes(spectra: Spectra) -> FloatArray:
    """Return those of the series and of their partners, which follow them."""
    magnitudes = np.abs(spectra).reshape(2, -1, *spectra.shape[1:])
    largest = magnitudes.max(axis=(0, 2, 3), keepdims=True)
    return np.log(magnitudes / np.where(largest > 0, largest, 1) + _MAGNITUDE_FLOOR)


def _fit_magnitude_changes(
    source: FloatArray, target: FloatArray, alpha: float
) -> FloatArray:
    """Regress each bin's gap to the aligned `target` on its own value, by ridge."""
    x, y = (
        Batch.from_dense(magnitudes.reshape(*magnitudes.shape[:2], -1))
        for magnitudes in (source, target)
    )
    i, j = Aligner(radius=None).match(x, y)
    starts = i.searchsorted(x.offsets)
    sizes = np.diff(starts)[:, None]

    sum_by_series = partial(np.add.reduceat, indices=starts[:-1])
    gaps = y.values[j] - x.values[i]
    levels = x.values - x.repeat_per_step(sum_by_series(x.values[i]) / sizes)
    gains = sum_by_series(levels[i] * gaps) / (sum_by_series(levels[i] ** 2) + alpha)
    offsets = sum_by_series(gaps) / (sizes + alpha)
    changes = x.repeat_per_step(gains) * levels + x.repeat_per_step(offsets)
    # No bin may grow beyond the pair's largest magnitude.
    max_changes = np.log1p(_MAGNITUDE_FLOOR) - source
    return np.minimum(changes.reshape(source.shape), max_changes)
