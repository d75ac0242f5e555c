"""New series from a mixture of autoregressions about each class's mean."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from skts._core import (
    Batch,
    FloatArray,
    IntArray,
    draw_unit_noise,
    estimator,
    jit,
    rules,
)
from skts.augmentation._mixers.class_model import BaseClassModel, put_stretched
from skts.augmentation._mixers.gaussian import center_table
from skts.augmentation._mixers.neighbors import iter_row_chunks
from skts.augmentation.base import Context

_BURN_IN = 100
_MAX_FITTED_STEPS = 10_000
# The largest spectral radius of the recursion of the second moments.
_MAX_SPECTRAL_RADIUS = 0.99
_EPS = 1e-8


@estimator
class MixtureAutoregression(BaseClassModel):
    """Add simulated autoregressive noise to the mean series of the class.

    At each time step, the noise follows one of a few autoregressive models, which is
    picked at random. The models are fitted by expectation-maximisation to the residuals
    of each channel around the mean series.

    Parameters
    ----------
    n_components : int, default=2
        Number of autoregressive models.
    order : int, default=3
        Number of earlier steps on which a step depends.
    max_iter : int, default=20
        Number of iterations of expectation-maximisation.
    $others

    See Also
    --------
    GaussianSampler : Models the covariance between all time steps.
    STLBootstrap : Resamples the remainder of a single series.

    Notes
    -----
    An unstable mixture is damped, and the noise is scaled to the variance of the
    residuals. Series of unequal length are stretched to the longest of their class. The
    source series gives only its length.

    References
    ----------
    Kang, Hyndman and Li, "GRATIS: generating time series with diverse and controllable
    characteristics", Statistical Analysis and Data Mining 2020.

    Examples
    --------
    >>> from skts.augmentation import MixtureAutoregression
    >>> from skts.datasets import load_trace
    >>> MixtureAutoregression(order=2).fit_resample(*load_trace()[:2])[0].shape
    (200, 275, 1)
    """

    n_components: rules.PositiveInt = 2
    order: Annotated[int, rules.integer(1, 30)] = 3
    max_iter: rules.PositiveInt = 20

    def _sample_classes(self, batch: Batch, context: Context) -> None:
        for _, rows, model in self._iter_class_models(context, self._fit_class):
            mean, spreads, mixtures = model
            for part in iter_row_chunks(len(rows), mean.size + _BURN_IN):
                new = np.tile(mean, (len(rows[part]), 1, 1))
                for channel, mixture in mixtures.items():
                    simulated = mixture.simulate(len(new), len(mean), context.rng)
                    new[..., channel] += spreads[channel] * simulated
                put_stretched(batch, rows[part], new)

    def _fit_class(
        self, members: IntArray, context: Context
    ) -> tuple[FloatArray, FloatArray, dict[int, Mixture]]:
        """Return the mean series, and each channel's spread and mixture about it."""
        stratum = context.training.take(members)
        mean, residuals = center_table(stratum.to_dense_at(stratum.max_length))
        spreads = np.sqrt(np.mean(residuals**2, axis=(0, 1)))
        mixtures = {}
        for channel in np.flatnonzero(spreads).tolist():
            scaled = residuals[..., channel] / spreads[channel]
            mixtures[channel] = self._fit_channel(scaled, context.rng)
        return mean, spreads, mixtures

    def _fit_channel(self, residuals: FloatArray, rng: np.random.Generator) -> Mixture:
        missing = max(self.order + 1 - residuals.shape[1], 0)
        padded = np.pad(residuals, [(0, 0), (missing, 0)])
        windows = sliding_window_view(padded, self.order + 1, axis=1)[..., ::-1]
        n_windows = windows.shape[0] * windows.shape[1]
        picks = rng.choice(n_windows, min(n_windows, _MAX_FITTED_STEPS), replace=False)
        steps = windows[np.divmod(picks, windows.shape[1])].T
        mixture = Mixture.fit(steps[0], steps[1:], self.n_components, self.max_iter)
        return mixture.standardise()


@dataclass(frozen=True)
class Mixture:
    """Autoregressions, each with a weight, intercept, coefficients and variance."""

    weights: FloatArray
    intercepts: FloatArray
    coefs: FloatArray
    variances: FloatArray

    @classmethod
    def fit(
        cls, targets: FloatArray, lags: FloatArray, n_components: int, n_iter: int
    ) -> Self:
        """Fit values of about unit spread. Row ``k`` of `lags` is ``k + 1`` back."""
        inputs = np.vstack([np.ones_like(targets), lags])
        ridge = _EPS * np.eye(len(inputs))
        shares = np.ones((n_components, len(targets))) / n_components
        for iteration in range(n_iter):
            sizes = shares.sum(axis=1) + _EPS
            weighted = shares[:, None] * inputs
            fits = np.linalg.solve(
                weighted @ inputs.T + ridge, weighted @ targets[:, None]
            )
            squares = (targets - fits[..., 0] @ inputs) ** 2
            variances = np.vecdot(shares, squares) / sizes + _EPS
            if iteration == 0:  # break the symmetry, with low and high variances
                variances *= 4.0 ** np.linspace(-1, 1, n_components + 2)[1:-1]
            scores = np.log(sizes / np.sqrt(variances))[:, None]
            scores = scores - squares / (2 * variances[:, None])
            shares = np.exp((scores - scores.max(axis=0)).clip(-100))
            shares /= shares.sum(axis=0)
        return cls(sizes / sizes.sum(), fits[:, 0, 0], fits[:, 1:, 0], variances)

    def standardise(self) -> Mixture:
        """Return a stable version, whose values have mean 0 and variance 1."""
        order = self.coefs.shape[1]
        growth = np.abs(np.linalg.eigvals(self._build_moment_matrix(self.coefs))).max()
        damping = np.sqrt(_MAX_SPECTRAL_RADIUS / max(growth, _MAX_SPECTRAL_RADIUS))
        coefs = self.coefs * damping ** np.arange(1, order + 1)
        intercepts = self.intercepts - self.weights @ self.intercepts
        shocks = np.zeros(order**2)
        shocks[0] = self.weights @ (intercepts**2 + self.variances)
        system = np.eye(order**2) - self._build_moment_matrix(coefs)
        variance = np.linalg.solve(system, shocks)[0]
        intercepts /= np.sqrt(variance)
        return Mixture(self.weights, intercepts, coefs, self.variances / variance)

    def _build_moment_matrix(self, coefs: FloatArray) -> FloatArray:
        """Return the matrix that advances the lags' second moments by one step.

        Switching between stable components can be unstable, which this reveals.
        """
        shift = np.eye(coefs.shape[1])[:-1]
        companions = [np.vstack([component, shift]) for component in coefs]
        products = [np.kron(matrix, matrix) for matrix in companions]
        return np.average(products, axis=0, weights=self.weights)

    def simulate(
        self, n_series: int, length: int, rng: np.random.Generator
    ) -> FloatArray:
        """Return series that start after a burn-in."""
        shape = n_series, _BURN_IN + length
        picks = self.weights.cumsum()[:-1].searchsorted(rng.random(shape))
        values = draw_unit_noise(rng, shape) * np.sqrt(self.variances)[picks]
        values += self.intercepts[picks]
        _add_lags(values, picks, self.coefs)
        return values[:, _BURN_IN:]


@jit
def _add_lags(values: FloatArray, picks: IntArray, coefs: FloatArray) -> None:
    for row in range(len(values)):
        for step in range(values.shape[1]):
            for lag in range(min(step, coefs.shape[1])):
                earlier = values[row, step - lag - 1]
                values[row, step] += coefs[picks[row, step], lag] * earlier
