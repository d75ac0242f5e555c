"""Spectra of blocks of series. Time and frequency are on axis 1, channels last."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from skts._core import Batch, FloatArray, IntArray, jit

type Spectra = NDArray[np.complex128]


def to_spectra(block: FloatArray) -> Spectra:
    """Return the bins from the mean up to the Nyquist frequency."""
    return np.fft.rfft(np.asarray(block, dtype=float), axis=1)


def compute_phasors(turns: FloatArray) -> Spectra:
    """Return ``exp(2j * pi * turns)``, several times faster than `np.exp` does."""
    phasors = np.empty(turns.shape, dtype=complex)
    _fill_phasors(turns.ravel(), phasors.reshape(-1).view(float))
    return phasors


@jit
def _fill_phasors(turns: FloatArray, out: FloatArray) -> None:
    for index in range(len(turns)):
        # Taylor series of a quarter of the angle, which is then doubled twice.
        angle = (turns[index] - np.rint(turns[index])) * (np.pi / 2)
        square, cosine, sine = angle * angle, 1.0, 1.0
        for order in range(16, 0, -2):
            cosine = 1 - cosine * square * (1 / (order * (order - 1)))
            sine = 1 - sine * square * (1 / (order * (order + 1)))
        sine *= angle
        for _ in range(2):
            cosine, sine = cosine * cosine - sine * sine, 2 * cosine * sine
        out[2 * index], out[2 * index + 1] = cosine, sine


def update_spectra(
    batch: Batch, change: Callable[[IntArray, Spectra], None], nyquist: bool = False
) -> None:
    """Let ``change(rows, bins)`` edit the bins in place, all but the mean.

    The Nyquist bin has no phase, and is left out unless `nyquist`.
    """

    def change_block(rows: IntArray, block: FloatArray) -> FloatArray:
        length = block.shape[1]
        n_bins = (length - 1 + nyquist) // 2
        if not n_bins:
            return block
        spectra = to_spectra(block)
        change(rows, spectra[:, 1 : n_bins + 1])
        return np.fft.irfft(spectra, length, axis=1, out=block)

    batch.update(change_block)


def to_frames(block: FloatArray, hop: int) -> FloatArray:
    """Return ``(series, frames, steps, channels)``, two hops around every hop."""
    n_series, length, n_channels = block.shape
    padding = [(0, 0), (hop, hop + -length % hop), (0, 0)]
    halves = np.pad(block, padding, "reflect").reshape(n_series, -1, hop, n_channels)
    return np.concatenate([halves[:, :-1], halves[:, 1:]], axis=2)


def compute_frame_spectra(block: FloatArray, hop: int) -> Spectra:
    """Return ``(series, frames, bins, channels)``, for Hann frames of two hops."""
    return fft.rfft(to_frames(block, hop) * _make_hann_window(hop), axis=2)


def join_frames(spectra: Spectra, length: int) -> FloatArray:
    """Invert `compute_frame_spectra`, by least squares if the spectra were changed."""
    hop = spectra.shape[2] - 1
    window = _make_hann_window(hop)
    frames = fft.irfft(spectra, axis=2) * (window / (window**2 + (1 - window) ** 2))
    halves = frames[:, :-1, hop:] + frames[:, 1:, :hop]
    return halves.reshape(len(halves), -1, halves.shape[3])[:, :length]


def _make_hann_window(hop: int) -> FloatArray:
    return np.hanning(2 * hop + 1)[:-1, None]
