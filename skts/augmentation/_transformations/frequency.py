"""Transformations of a series' spectrum. They keep its mean."""

from dataclasses import KW_ONLY
from typing import Annotated, Literal

import numpy as np
from scipy import fft

from skts._core import Batch, FloatArray, IntArray, estimator, jit, rules, to_steps
from skts.augmentation._transformations.fourier import (
    Spectra,
    compute_phasors,
    to_frames,
    to_spectra,
    update_spectra,
)
from skts.augmentation.base import BaseTransformation, Context, iter_series_chunks


@estimator
class AmplitudePhasePerturbation(BaseTransformation):
    """Change the amplitudes and the phases in a random band of frequencies.

    The new amplitudes are drawn from a Gaussian with the mean and the standard
    deviation of the band's amplitudes, and are clipped at 0. Gaussian noise is added to
    the phases. All channels share the band and that noise.

    Parameters
    ----------
    band_ratio : float or int, default=0.1
        Width of the band, as a share of the frequency bins or in bins.
    phase_sigma : float, default=0.1
        Standard deviation of the changes of phase, in radians.
    $others

    See Also
    --------
    FrequencyMasking : Removes a band.
    Surrogates : Keeps the amplitudes, and randomises all phases.

    References
    ----------
    Gao et al., "RobustTAD: robust time series anomaly detection via decomposition and
    convolutional neural networks", MiLeTS 2020.

    Examples
    --------
    >>> from skts.augmentation import AmplitudePhasePerturbation
    >>> X, _ = AmplitudePhasePerturbation(0.5).fit_resample([[0, 1, 5, 2, 1, 1, 0]])
    >>> round(sum(X[1]), 6)
    10.0
    """

    band_ratio: rules.Span = 0.1
    phase_sigma: rules.NonNegative = 0.1

    def _augment(self, batch: Batch, context: Context) -> None:
        rng = context.rng

        def perturb_bins(rows: IntArray, bins: Spectra) -> None:
            width = min(int(to_steps(self.band_ratio, bins.shape[1])), bins.shape[1])
            starts = rng.integers(bins.shape[1] - width + 1, size=len(bins))
            turns = rng.normal(0, self.phase_sigma / (2 * np.pi), (len(bins), width))
            noise = rng.standard_normal((len(bins), width, bins.shape[2]))
            _perturb_bands(bins, starts, compute_phasors(turns), noise)

        update_spectra(batch, perturb_bins)


@jit
def _perturb_bands(
    bins: Spectra, starts: IntArray, phasors: Spectra, noise: FloatArray
) -> None:
    """Redraw each band's amplitudes from unit `noise`, and rotate its phases."""
    n_series, width, n_channels = noise.shape
    amplitudes = np.empty(width)
    for row in range(n_series):
        for channel in range(n_channels):
            band = bins[row, starts[row] : starts[row] + width, channel]
            for index, value in enumerate(band):
                amplitudes[index] = np.sqrt(value.real**2 + value.imag**2)
            mean, spread = amplitudes.mean(), amplitudes.std()
            for index in range(width):
                old = amplitudes[index]
                new = max(mean + spread * noise[row, index, channel], 0.0)
                scaled = band[index] * (new / old) if old > 0 else complex(new)
                band[index] = scaled * phasors[row, index]


@estimator
class FrequencyWarping(BaseTransformation):
    """Raise or lower the frequencies of each series by a random factor.

    This is vocal tract length perturbation (VTLP). Frequencies up to about 0.6 of the
    Nyquist frequency are multiplied by the factor, and the higher ones are mapped
    linearly onto the remaining range. All channels share the factor. The linear trend
    from the first value to the last is kept.

    Parameters
    ----------
    max_warp : float, default=0.1
        The factor is uniform between ``1 - max_warp`` and ``1 + max_warp``.
    frame_length : int, default=512
        Longer series are warped in overlapping frames of this many steps, so that
        their events stay in place.
    $others

    See Also
    --------
    TimeWarping : Warps the time axis.
    AmplitudePhasePerturbation : Perturbs one band of frequencies.

    References
    ----------
    Jaitly and Hinton, "Vocal tract length perturbation (VTLP) improves speech
    recognition", ICML workshop 2013.

    Examples
    --------
    >>> from skts.augmentation import FrequencyWarping
    >>> X, _ = FrequencyWarping(0.2).fit_resample([[0, 1, 5, 2, 1, 1, 0]])
    >>> round(sum(X[1]), 6)
    10.0
    """

    max_warp: rules.ProperFraction = 0.1
    frame_length: Annotated[int, rules.integer(4)] = 512

    tracks_steps = False

    def _augment(self, batch: Batch, context: Context) -> None:
        factors = 1 + self.max_warp * context.rng.uniform(-1, 1, (len(batch), 1))

        def warp_block(rows: IntArray, block: FloatArray) -> FloatArray:
            length, hop = block.shape[1], self.frame_length // 2
            # A gap between the two ends would wrap around, so it is subtracted.
            line = np.linspace(0, 1, length)[:, None] * (block[:, -1:] - block[:, :1])
            rest = block - line
            means = rest.mean(axis=1, keepdims=True)
            if length > self.frame_length:
                new = _warp_frames(rest - means, factors[rows], hop)
            else:
                new = _warp_whole(rest - means, factors[rows])
            return new + line + (means - new.mean(axis=1, keepdims=True))

        batch.update(warp_block)


def _warp_frames(block: FloatArray, factors: FloatArray, hop: int) -> FloatArray:
    """Warp frames of two hops, and fade from each to the next at an even power."""
    frames = to_frames(block, hop)
    series = frames.reshape(-1, *frames.shape[2:])
    new = _warp_whole(series, factors.repeat(frames.shape[1], 0)).reshape(frames.shape)
    outgoing, incoming = new[:, :-1, hop:], new[:, 1:, :hop]
    shares = np.sin(np.pi / 2 * np.arange(hop) / hop)[:, None] ** 2
    # Warped frames are out of phase, and cancel in part as far as they differ.
    gaps = ((incoming - outgoing) ** 2).sum(axis=2, keepdims=True)
    powers = (incoming**2 + outgoing**2).sum(axis=2, keepdims=True)
    mismatch = np.minimum(gaps / np.where(powers > 0, powers, 1), 1)
    joined = outgoing + shares * (incoming - outgoing)
    joined /= np.sqrt(1 - 2 * mismatch * shares * (1 - shares))
    return joined.reshape(len(block), -1, block.shape[2])[:, : block.shape[1]]


def _warp_whole(block: FloatArray, factors: FloatArray) -> FloatArray:
    """Warp series amid their mirror images, since a warp fades a frame's ends."""
    length = block.shape[1]
    margin, total = 3 * length // 2, 4 * length
    padding = [(0, 0), (margin, total - length - margin), (0, 0)]
    spectra = to_spectra(np.pad(block, padding, "reflect"))
    new = fft.irfft(_warp_spectra(spectra, factors, total), total, axis=1)
    return new[:, margin : margin + length]


def _warp_spectra(spectra: Spectra, factors: FloatArray, frame_length: int) -> Spectra:
    """Warp ``(series, bins, channels)``, by a factor for each series."""
    bins = np.arange(spectra.shape[1])
    top, knees = bins[-1], bins[-1] * 0.6 * np.minimum(factors, 1) / factors
    slopes = (top - factors * knees) / np.maximum(top - knees, 1e-9)
    targets = np.where(bins <= knees, factors * bins, top - slopes * (top - bins))
    # With phases measured from a frame's middle, it stretches about that point.
    phases = np.exp(1j * np.pi * bins * (frame_length - 1) / frame_length)[:, None]
    warped = np.zeros(spectra.shape, dtype=complex)
    _spread_over_bins(np.ascontiguousarray(spectra * phases), targets, warped)
    return warped * phases.conj()


@jit
def _spread_over_bins(spectra: Spectra, targets: FloatArray, out: Spectra) -> None:
    """Divide each coefficient between the two bins around its target."""
    n_series, n_bins, n_channels = spectra.shape
    for row in range(n_series):
        for old in range(n_bins):
            below = int(targets[row, old])
            above, share = min(below + 1, n_bins - 1), targets[row, old] - below
            for channel in range(n_channels):
                value = spectra[row, old, channel]
                out[row, below, channel] += (1 - share) * value
                out[row, above, channel] += share * value


@estimator
class FrequencyMasking(BaseTransformation):
    """Remove random frequencies from each series.

    All channels lose the same frequencies. The mean of each channel is kept.

    Parameters
    ----------
    mask_ratio : float, default=0.1
        The largest share of the frequency bins that the band covers. With
        ``contiguous=False``, it is the probability that each bin is removed.
    contiguous : bool, default=True
        Whether to remove one band of random width, or independent bins.
    $others

    See Also
    --------
    TimeMasking : Masks time steps.
    AmplitudePhasePerturbation : Perturbs a band, and does not remove it.

    References
    ----------
    Park et al., "SpecAugment: a simple data augmentation method for automatic speech
    recognition", Interspeech 2019.

    Examples
    --------
    >>> from skts.augmentation import FrequencyMasking
    >>> FrequencyMasking(1.0, contiguous=False).fit_resample([[0, 1, 5, 2]])[0][1]
    [2.0, 2.0, 2.0, 2.0]
    """

    mask_ratio: rules.Probability = 0.1
    contiguous: bool = True

    def _augment(self, batch: Batch, context: Context) -> None:
        rng = context.rng

        def mask_bins(rows: IntArray, bins: Spectra) -> None:
            n_series, n_bins, _ = bins.shape
            if self.contiguous:
                max_width = int(to_steps(float(self.mask_ratio), n_bins))
                widths = rng.integers(min(max_width, 1), max_width + 1, (n_series,))
                starts = rng.integers(n_bins - widths + 1)
                _zero_bands(bins, starts, widths)
            else:
                bins[rng.random((n_series, n_bins)) < self.mask_ratio] = 0

        update_spectra(batch, mask_bins, nyquist=True)


@jit
def _zero_bands(bins: Spectra, starts: IntArray, widths: IntArray) -> None:
    for row in range(len(bins)):
        bins[row, starts[row] : starts[row] + widths[row]] = 0


@estimator
class Surrogates(BaseTransformation):
    """Draw series with the power spectrum of the source series, and random phases.

    Surrogates destroy local shapes, so they suit classes that differ in their spectra.

    Parameters
    ----------
    kind : {"phase", "iaaft"}, default="phase"
        ``"phase"`` shifts each phase by a random angle. The angle is the same in all
        channels, which keeps their cross-spectra. ``"iaaft"`` is the iterative
        amplitude-adjusted Fourier transform: it reorders the values of each channel
        until their spectrum is close to that of the source.
    max_iter : int, default=100
        Maximum number of iterations of ``"iaaft"``, which stops when the order of the
        values no longer changes.
    $others

    See Also
    --------
    AmplitudePhasePerturbation : Makes a small change to one band.
    MixtureAutoregression : Simulates noise around the mean series of a class.

    References
    ----------
    Schreiber and Schmitz, "Improved surrogate data for nonlinearity tests", Physical
    Review Letters 1996.

    Examples
    --------
    >>> from skts.augmentation import Surrogates
    >>> X, _ = Surrogates("iaaft").fit_resample([[0, 1, 5, 2, 1]])
    >>> sorted(X[1])
    [0.0, 1.0, 1.0, 2.0, 5.0]
    """

    kind: Literal["phase", "iaaft"] = "phase"
    max_iter: int = 100
    _: KW_ONLY
    verbose: bool = False

    tracks_steps = False

    def _augment(self, batch: Batch, context: Context) -> None:
        def shift_phases(rows: IntArray, bins: Spectra) -> None:
            bins *= compute_phasors(context.rng.random((*bins.shape[:2], 1)))

        def reorder_block(rows: IntArray, block: FloatArray) -> FloatArray:
            channels = block.mT.reshape(-1, block.shape[1]).astype(float)
            new = _draw_iaaft(channels, self.max_iter, context.rng)
            return new.reshape(block.mT.shape).mT

        for part in iter_series_chunks(batch, self.verbose, "Drawing"):
            if self.kind == "phase":
                update_spectra(batch.view(part), shift_phases)
            else:
                batch.view(part).update(reorder_block)


def _draw_iaaft(
    table: FloatArray, max_iter: int, rng: np.random.Generator
) -> FloatArray:
    amplitudes, values = np.abs(fft.rfft(table)), np.sort(table)
    result, active_rows = rng.permuted(table, axis=1), np.arange(len(table))
    for _ in range(max_iter):
        old = result[active_rows]
        spectra = fft.rfft(old)
        sizes = np.abs(spectra)
        spectra *= amplitudes[active_rows] / np.where(sizes > 0, sizes, 1)
        order = fft.irfft(spectra, table.shape[1]).argsort()
        result[active_rows[:, None], order] = values[active_rows]
        active_rows = active_rows[(result[active_rows] != old).any(axis=1)]
        if not len(active_rows):
            break
    return result
