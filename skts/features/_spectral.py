"""Band energies of each channel, their change over time, and the envelope spectrum."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY
from functools import lru_cache
from itertools import pairwise, product
from typing import Annotated, Any

import numpy as np
from scipy import fft

from skts._core import Batch, FloatArray, IntArray, estimator, rules
from skts.features._base import BaseFeatureTransform, round_features

_DEFAULT_SEGMENT_LENGTHS = 32 * 4 ** np.arange(5)
# The mean spectrum averages all segments, so it supports narrower bands.
_SPECTRUM_BAND_RATIO = 8
# The change over time needs series of at least this many segment lengths.
_MIN_SEGMENTS = 4
_N_PARTS = 6
# The standard deviation of a part's Gaussian weights, as a share of the series.
_PART_WIDTH = 0.45 / _N_PARTS
# Floors under a power: in standardised units, relative to the series' variance, and
# relative to a band's mean. The last one keeps silence from dominating the logarithm.
_MIN_POWER, _VARIANCE_FLOOR, _BAND_FLOOR = 1e-12, 1e-6, 1e-2

type _SegmentLength = Annotated[int, rules.integer(2)]


@estimator
class SpectralFeatures(BaseFeatureTransform):
    """Describe each channel by the energy in its frequency bands.

    The series is cut into overlapping segments of several lengths, and each segment
    gives a spectrum. The features are logarithms of powers, in four groups:

    - ``spectrum``: the mean ``power`` in each band, and the ``relative`` power, which
      does not depend on the overall level;
    - ``variation``: the ``std``, the ``peak`` and the mean absolute ``change`` of each
      band over time;
    - ``spectrogram``: the relative power of each band in six parts of the series. The
      parts hold equal shares of the amplitude, so silence does not move them;
    - ``envelope``: the spectrum of the amplitude envelope, which shows the rate of
      repeated impacts, and the series' ``variance``, ``kurtosis`` and ``crest`` factor.

    These features suit vibration, sound and other oscillating signals. Each channel is
    first standardised, so its unit and offset do not matter. See :doc:`/features`.

    Parameters
    ----------
    segment_lengths : int or sequence of int, default=None
        The numbers of steps in a segment. Long segments resolve frequency, and short
        ones time. None takes those of 32, 128, 512, 2,048 and 8,192 that fit into a
        training series of median length. A shorter series is one segment.
    n_bands : int, default=32
        The largest number of bands for each segment length. Their edges are spaced
        geometrically. The ``spectrum`` group has up to eight times as many.
    max_features : int, default=20000
        `n_bands` is halved until the table is no wider than this, or one band is left.
    sampling_rate : float, default=None
        The number of steps in a second, which names the columns in hertz. None takes
        it from the time coordinate of `X`, if that holds durations, dates or floats
        (as seconds). Otherwise the names are in cycles per step.
    $others

    Attributes
    ----------
    n_features_out_ : int
        The number of features.
    centers_, scales_ : ndarray of shape (n_channels,)
        What is subtracted from each channel, and what it is then divided by.
    segment_lengths_ : ndarray of int
        The segment lengths, in increasing order. Only the first one, and those that
        fit four times into the median length, give a variation and a spectrogram.
    n_bands_ : int
        The number of bands, after halving.
    sampling_rate_ : float or None
        The number of steps in a second, if it is known.
    feature_groups_ : ndarray of str, of shape (n_features_out,)
        The group of each column.

    See Also
    --------
    RocketTransform : Features of shape, for linear classifiers.
    scipy.signal.welch : The mean spectrum, for one segment length.

    Examples
    --------
    >>> import numpy as np
    >>> from skts.features import SpectralFeatures
    >>> time = np.arange(1000) / 8000
    >>> X = np.sin(2 * np.pi * np.array([[500], [2000]]) * time)
    >>> transform = SpectralFeatures(32, sampling_rate=8000).fit(X)
    >>> powers = transform.transform(X)[:, :16]
    >>> transform.get_feature_names_out()[powers.argmax(axis=1)].tolist()
    ['channel0_power_375-625Hz_segment32', 'channel0_power_1875-2125Hz_segment32']
    """

    segment_lengths: _SegmentLength | Sequence[_SegmentLength] | None = None
    _: KW_ONLY
    n_bands: rules.PositiveInt = 32
    max_features: rules.PositiveInt = 20_000
    sampling_rate: rules.Positive | None = None
    n_jobs: int | None = None
    verbose: bool = False

    def _fit(self, batch: Batch) -> None:
        length = int(np.median(batch.lengths))
        segments: Any = self.segment_lengths
        if segments is None:
            segments = _DEFAULT_SEGMENT_LENGTHS[length >= _DEFAULT_SEGMENT_LENGTHS]
            segments = segments if len(segments) else max(length, 2)
        self.segment_lengths_ = np.unique(segments)
        self._max_temporal_segment = max(
            self.segment_lengths_[0], length // _MIN_SEGMENTS
        )
        self.sampling_rate_ = self.sampling_rate or self._infer_sampling_rate()
        self.n_bands_ = self.n_bands
        while True:
            blocks = list(self._iter_blocks())
            widths = [batch.n_channels * (len(edges) - 1) for *_, edges in blocks]
            if sum(widths) <= self.max_features or self.n_bands_ == 1:
                break
            self.n_bands_ //= 2
        self._block_groups, self._block_widths = [block[0] for block in blocks], widths
        self.n_features_out_ = sum(widths)

    @property
    def feature_groups_(self) -> np.ndarray:
        """The group of each column."""
        return np.repeat(self._block_groups, self._block_widths)

    def _infer_sampling_rate(self) -> float | None:
        period = np.asarray(vars(self).get("_period"))
        if period.dtype.kind == "m":
            return float(np.timedelta64(1, "s") / period)
        return float(1 / period) if period.dtype.kind == "f" else None

    def _iter_blocks(self) -> Iterator[tuple[str, str, int, IntArray]]:
        """Yield the group, statistic, segment length and band edges of each block."""
        for segment in self.segment_lengths_.tolist():
            edges = _compute_edges(segment, _SPECTRUM_BAND_RATIO * self.n_bands_)
            for statistic in "power", "relative":
                yield "spectrum", statistic, segment, edges
            edges = _compute_edges(segment, self.n_bands_)
            if segment <= self._max_temporal_segment:
                for statistic in "std", "peak", "change":
                    yield "variation", statistic, segment, edges
                for part in range(_N_PARTS):
                    yield "spectrogram", f"part{part}", segment, edges
        yield "envelope", "envelope", segment, edges
        for statistic in "variance", "kurtosis", "crest":
            yield "envelope", statistic, 0, np.arange(2)

    def _compute_features(self, batch: Batch) -> FloatArray:
        features = np.empty((len(batch), self.n_features_out_))
        for rows, block in batch.iter_blocks():
            columns = self._compute_blocks(np.ascontiguousarray(block.mT))
            features[rows] = np.hstack([c.reshape(len(rows), -1) for c in columns])
        return round_features(features)

    def _compute_blocks(self, series: FloatArray) -> Iterator[FloatArray]:
        """Yield the values of `_iter_blocks`. The last axis of `series` is time."""
        series = series - _compute_mean(series)
        squares = np.square(series)
        variance = _compute_mean(squares) + _MIN_POWER
        floor = _VARIANCE_FLOOR * variance + _MIN_POWER
        for segment in self.segment_lengths_.tolist():
            powers = _compute_powers(series, segment)
            edges = _compute_edges(segment, _SPECTRUM_BAND_RATIO * self.n_bands_)
            spectrum = np.log(_average_bands(powers.mean(axis=2), edges) + floor)
            yield spectrum
            yield spectrum - _compute_mean(spectrum)
            edges = _compute_edges(segment, self.n_bands_)
            if segment <= self._max_temporal_segment:
                yield from _compute_temporal_blocks(powers, edges, floor)
        # The inverse of the half spectrum is the analytic signal.
        length = fft.next_fast_len(series.shape[-1], real=True)
        envelope = np.abs(fft.ifft(fft.rfft(series, length), length))
        envelope = envelope[..., : series.shape[-1]] + _MIN_POWER**0.5
        powers = _compute_powers(envelope / _compute_mean(envelope) - 1, segment)
        yield np.log(_average_bands(powers.mean(axis=2), edges) + _VARIANCE_FLOOR)
        yield np.log(variance)
        squares /= variance
        yield np.log(_compute_mean(np.square(squares)) + _VARIANCE_FLOOR)
        yield np.log(squares.max(axis=-1) + _VARIANCE_FLOOR) / 2

    def _iter_names(self, channels: list[str]) -> Iterator[str]:
        rate, unit = self.sampling_rate_ or 1, "Hz" if self.sampling_rate_ else "/step"
        for _, statistic, segment, edges in self._iter_blocks():
            if not segment:
                yield from (f"{channel}_{statistic}" for channel in channels)
                continue
            limits = np.minimum((edges - 0.5) / segment, 0.5) * rate
            for channel, (low, high) in product(channels, pairwise(limits)):
                band = f"{low:.6g}-{high:.6g}{unit}"
                yield f"{channel}_{statistic}_{band}_segment{segment}"


@lru_cache(maxsize=64)
def _compute_edges(segment: int, n_bands: int) -> IntArray:
    """Return the first FFT bin of each band, and the end. A band has at least one."""
    edges, end = [1], segment // 2 + 1
    while edges[-1] < end:
        ratio = (end / edges[-1]) ** (1 / (n_bands + 1 - len(edges)))
        edges.append(max(edges[-1] + 1, round(edges[-1] * ratio)))
    return np.array(edges)


@lru_cache(maxsize=64)
def _make_window(segment: int) -> FloatArray:
    """Return a periodic Hann window of unit energy."""
    window = np.hanning(segment + 1)[:-1] if segment > 1 else np.ones(1)
    return window / np.linalg.norm(window)


def _compute_mean(values: FloatArray) -> FloatArray:
    return values.sum(axis=-1, keepdims=True) / values.shape[-1]


def _compute_powers(series: FloatArray, segment: int) -> FloatArray:
    """Replace the last axis by ``(n_segments, n_bins)``. Segments overlap by half."""
    size = min(segment, series.shape[-1])
    last_start = series.shape[-1] - size
    n_hops = -(-2 * last_start // size)
    starts = np.arange(n_hops + 1)[:, None] * last_start // max(n_hops, 1)
    segments = series.take(starts + np.arange(size), axis=-1)
    segments *= _make_window(size)
    spectra = fft.rfft(segments, segment)
    return np.square(spectra.real) + np.square(spectra.imag)


def _average_bands(powers: FloatArray, edges: IntArray) -> FloatArray:
    if len(edges) == powers.shape[-1]:
        return powers[..., 1:]
    return np.add.reduceat(powers, edges[:-1], axis=-1) / (edges[1:] - edges[:-1])


def _compute_temporal_blocks(
    powers: FloatArray, edges: IntArray, floor: FloatArray
) -> Iterator[FloatArray]:
    """Yield the variation of each band, and then its level in each part."""
    n_segments, bands = powers.shape[2], _average_bands(powers, edges)
    floors = _BAND_FLOOR / n_segments * bands.sum(axis=2) + floor
    levels = np.log(bands + floors[:, :, None])
    deviations = levels - levels.sum(axis=2, keepdims=True) / n_segments
    yield np.sqrt(np.square(deviations).sum(axis=2) / n_segments)
    yield deviations.max(axis=2)
    changes = np.abs(levels[:, :, 1:] - levels[:, :, :-1])
    yield changes.sum(axis=2) / max(n_segments - 1, 1)

    amplitudes = np.sqrt(powers.sum(axis=-1) + _MIN_POWER)[:, :, None]
    shares = amplitudes / amplitudes.sum(axis=-1, keepdims=True)
    centers = (np.arange(_N_PARTS)[:, None] + 0.5) / _N_PARTS
    distances = (shares.cumsum(axis=-1) - shares / 2 - centers) / _PART_WIDTH
    weights = shares * np.exp(-0.5 * np.square(distances))
    parts = weights @ levels / weights.sum(axis=-1, keepdims=True)
    yield (parts - parts.mean(axis=(2, 3), keepdims=True)).transpose(0, 2, 1, 3)
