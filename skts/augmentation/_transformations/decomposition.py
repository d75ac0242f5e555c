"""Resamplers that take series apart, and vary the parts."""

__lazy_modules__ = [
    "statsmodels.nonparametric.smoothers_lowess",
    "statsmodels.tsa.seasonal",
    "tqdm",
]

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY
from functools import lru_cache

import numpy as np
from scipy.ndimage import correlate1d
from scipy.special import boxcox, inv_boxcox
from statsmodels.nonparametric.smoothers_lowess import lowess
from statsmodels.tsa.seasonal import STL
from tqdm import tqdm

from skts._core import (
    Batch,
    FloatArray,
    IntArray,
    estimator,
    group_rows,
    iter_chunks,
    rules,
)
from skts.augmentation._transformations.emd import compute_empirical_modes
from skts.augmentation.base import BaseTransformation, Context, deduplicate_series

_TREND_POINTS = 6
_CHUNK_VALUES = 2**17


def _update_by_source(
    batch: Batch,
    context: Context,
    decompose: Callable[[FloatArray], Sequence[FloatArray]],
    recompose_series: Callable[..., FloatArray],
    verbose: int,
) -> None:
    """Set series to ``recompose_series(*decompose(block))``, decomposing each once.

    Blocks are float64, and they and their parts hold a series in each row.
    """
    series, _, inverse = deduplicate_series(batch, context)
    copies = group_rows(inverse)
    with tqdm(total=len(series), desc="Decomposing", disable=not verbose) as bar:
        for block_rows, block in series.iter_blocks():
            parts = decompose(np.asarray(block, dtype=float))
            rows = np.concatenate([copies[index] for index in block_rows])
            owners = block_rows.searchsorted(inverse[rows])
            for run in iter_chunks(len(rows), _CHUNK_VALUES // block[0].size):
                new = recompose_series(*(part[owners[run]] for part in parts))
                batch.put(rows[run], Batch.from_dense(new))
            bar.update(len(block_rows))


@estimator
class EMDPerturbation(BaseTransformation):
    """Scale each oscillation of a series by its own random factor.

    The oscillations are the intrinsic mode functions that empirical mode decomposition
    (EMD) finds in each channel. The remaining trend is kept, so a monotone series does
    not change.

    Parameters
    ----------
    sigma : float, default=0.1
        Standard deviation of the factors, whose mean is 1.
    $others

    See Also
    --------
    STLBootstrap : Splits a series into trend, season and remainder.
    ICAPerturbation : Scales the independent components of a class.

    Notes
    -----
    The envelopes are monotone cubics, because the usual cubic splines overshoot where a
    series is flat.

    References
    ----------
    Huang et al., "The empirical mode decomposition and the Hilbert spectrum for
    nonlinear and non-stationary time series analysis", Proceedings of the Royal
    Society A 1998.

    Examples
    --------
    >>> from skts.augmentation import EMDPerturbation
    >>> X, _ = EMDPerturbation().fit_resample([[4, 6, 4, 6, 4, 6]])
    >>> round(X[1][0] + X[1][1], 6)
    10.0
    """

    sigma: rules.NonNegative = 0.1
    _: KW_ONLY
    verbose: bool = False

    def _augment(self, batch: Batch, context: Context) -> None:
        def decompose(block: FloatArray) -> tuple[FloatArray, FloatArray]:
            n_series, length, n_channels = block.shape
            modes = compute_empirical_modes(block.mT.reshape(-1, length))
            return block, modes.reshape(n_series, n_channels, -1, length)

        def recompose_series(block: FloatArray, modes: FloatArray) -> FloatArray:
            changes = context.rng.normal(0, self.sigma, modes.shape[:3])
            return block + (changes[:, :, None] @ modes)[:, :, 0].mT

        _update_by_source(batch, context, decompose, recompose_series, self.verbose)


@estimator
class STLBootstrap(BaseTransformation):
    """Keep the trend and the season of a series, and bootstrap the remainder.

    The series is split by seasonal-trend decomposition with LOESS (STL). A moving block
    bootstrap then draws a new remainder. All channels share the blocks, which have two
    periods, or 8 steps if there is no season.

    Parameters
    ----------
    period : int, default=1
        Number of time steps in a season. If it is 1, or if a series has no more than
        two seasons, the trend is a local linear fit to six points, with no season.
    box_cox : bool, default=False
        Whether to stabilise the variance of a strictly positive channel first, by a
        Box-Cox transformation. Guerrero's method chooses its power in [0, 1]. This
        assumes that the data has a true zero.
    $others

    See Also
    --------
    EMDPerturbation : Decomposes a series without a known period.
    Jittering : Adds independent noise.

    References
    ----------
    Bergmeir, Hyndman and Benítez, "Bagging exponential smoothing methods using STL
    decomposition and Box-Cox transformation", International Journal of Forecasting
    2016.

    Examples
    --------
    >>> from skts.augmentation import STLBootstrap
    >>> X, _ = STLBootstrap(period=3).fit_resample([[-1, 4, 2] * 5])
    >>> [round(value) for value in X[1][:6]]
    [-1, 4, 2, -1, 4, 2]
    """

    period: rules.PositiveInt = 1
    box_cox: bool = False
    _: KW_ONLY
    verbose: bool = False

    def _augment(self, batch: Batch, context: Context) -> None:
        def recompose_series(*parts: FloatArray) -> FloatArray:
            fits, remainders, powers, units = parts
            n_series, length, _ = fits.shape
            size = 2 * self.period if self._has_season(length) else min(8, length // 2)
            steps = _draw_bootstrap_steps(n_series, length, max(size, 1), context.rng)
            new = fits + remainders[np.arange(n_series)[:, None], steps]
            # Below -1 / power, a value has no inverse.
            lowest = -1 / np.maximum(powers, 1e-9)
            restored = units * inv_boxcox(np.maximum(new, lowest), powers)
            return np.where(units > 0, restored, new)

        _update_by_source(
            batch, context, self._decompose_block, recompose_series, self.verbose
        )

    def _has_season(self, length: int) -> bool:
        return self.period > 1 and length > 2 * self.period

    def _decompose_block(self, block: FloatArray) -> tuple[FloatArray, ...]:
        """Return fits, remainders, and Box-Cox powers and units (0 if not used)."""
        is_positive = (block.min(axis=1, keepdims=True) > 0) & self.box_cox
        units = block.mean(axis=1, keepdims=True) * is_positive
        powers: FloatArray = np.ones(units.shape)
        if is_positive.any():
            scaled = np.divide(block, units, np.ones(block.shape), where=is_positive)
            powers = _estimate_guerrero_powers(scaled, max(self.period, 2))
            block = np.where(is_positive, boxcox(scaled, powers), block)
        if self._has_season(block.shape[1]):
            fits = np.apply_along_axis(_fit_trend_and_season, 1, block, self.period)
        else:
            fits = _apply_lowess(block)
        return fits, block - fits, powers, units


def _estimate_guerrero_powers(block: FloatArray, size: int) -> FloatArray:
    """Return the powers under which runs of `size` steps have the most even spread."""
    n_series, length, n_channels = block.shape
    if length < 2 * size:
        return np.ones((n_series, 1, n_channels))
    runs = block[:, length % size :].reshape(n_series, -1, size, n_channels)
    spreads, logs = runs.std(axis=2), np.log(runs.mean(axis=2))
    powers, variations = np.linspace(1, 0, 21), []
    for power in powers:
        ratios = spreads * np.exp((power - 1) * logs)
        means = ratios.mean(axis=1)
        variations.append(ratios.std(axis=1) / np.where(means > 0, means, 1))
    return powers[np.argmin(variations, axis=0)][:, None]


def _fit_trend_and_season(series: FloatArray, period: int) -> FloatArray:
    # A flat smoother far longer than the series makes the season periodic.
    span = 10 * len(series) + 1
    fit = STL(series, period, span, seasonal_deg=0, seasonal_jump=len(series)).fit()
    return fit.trend + fit.seasonal


def _apply_lowess(block: FloatArray) -> FloatArray:
    """Apply LOWESS, which is one linear filter everywhere but near the ends."""
    weights = _build_lowess_matrix(min(block.shape[1], _TREND_POINTS + 1))
    if len(weights) == block.shape[1]:
        return weights @ block
    half = len(weights) // 2
    fits = correlate1d(block, weights[half], axis=1)
    fits[:, :half] = weights[:half] @ block[:, : len(weights)]
    fits[:, -half:] = weights[-half:] @ block[:, -len(weights) :]
    return fits


@lru_cache
def _build_lowess_matrix(length: int) -> FloatArray:
    if length < 3:
        return np.eye(length)
    steps, share = np.arange(length), min(_TREND_POINTS / length, 1)
    fits = [lowess(unit, steps, share, it=0)[:, 1] for unit in np.eye(length)]
    return np.column_stack(fits)


def _draw_bootstrap_steps(
    n_series: int, length: int, size: int, rng: np.random.Generator
) -> IntArray:
    """Return the steps of a moving block bootstrap, whose first block is cut short."""
    starts = rng.integers(length - size + 1, size=(n_series, length // size + 2))
    indices = np.arange(length) + rng.integers(size, size=(n_series, 1))
    return np.take_along_axis(starts, indices // size, axis=1) + indices % size
