"""Gaussians over flattened series, kept in low-rank form."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skts._core import FloatArray

# A variance this far below the largest is rounding error.
NEGLIGIBLE = 1e-10
# The cost of the shrinkage grows with the columns, and is estimated on a sample.
_SHRINKAGE_COLUMNS = 1024


def center_table(table: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the mean row, and float64 deviations, exactly 0 in a constant column."""
    deviations = np.subtract(table, table[0], dtype=float)
    shift = deviations.mean(axis=0)
    deviations -= shift
    return table[0] + shift, deviations


def scale_to_unit_spread(deviations: FloatArray, n_channels: int) -> FloatArray:
    """Divide each channel by its spread, in place, and return each column's divisor."""
    spreads = np.sqrt(np.mean(deviations.reshape(-1, n_channels) ** 2, axis=0))
    units = np.tile(spreads, deviations.shape[1] // n_channels)
    deviations /= np.where(units > 0, units, 1)
    return units


def _compute_gram(deviations: FloatArray) -> FloatArray:
    """Return the covariance, or a smaller matrix that has its non-zero eigenvalues."""
    short = deviations if len(deviations) < deviations.shape[1] else deviations.T
    return short @ short.T / len(deviations)


def _estimate_shrinkage(deviations: FloatArray) -> float:
    """Return Ledoit and Wolf's weight: the covariance's error, over its spread."""
    norms = np.vecdot(deviations, deviations)
    squares = np.sum(_compute_gram(deviations) ** 2)
    error = (np.mean(norms**2) - squares) / len(deviations)
    spread = squares - norms.mean() ** 2 / deviations.shape[1]
    return float(np.clip(error / spread, 0, 1)) if spread > 0 else 0.0


def compute_principal_axes(
    deviations: FloatArray, min_variance: float = 0
) -> tuple[FloatArray, FloatArray]:
    """Return the variances above `min_variance`, descending, and their unit axes."""
    is_wide = len(deviations) < deviations.shape[1]
    variances, vectors = np.linalg.eigh(_compute_gram(deviations))
    threshold = max(variances[-1] * NEGLIGIBLE, min_variance)
    kept = np.flatnonzero(variances > threshold)[::-1]
    axes = vectors.T[kept]
    if is_wide:
        axes = axes @ deviations
        axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    return variances[kept], axes


@dataclass(frozen=True)
class Gaussian:
    """`variances` along `axes`, plus `floor` in every direction, all in `units`."""

    mean: FloatArray
    variances: FloatArray
    axes: FloatArray
    floor: float = 0
    units: FloatArray | float = 1

    @classmethod
    def fit_shrunk(
        cls, table: FloatArray, n_channels: int, rng: np.random.Generator
    ) -> Self:
        """Fit by Ledoit and Wolf's shrinkage, with each channel in its own unit."""
        mean, deviations = center_table(table)
        units = scale_to_unit_spread(deviations, n_channels)
        columns = np.flatnonzero(units)
        if len(columns) > _SHRINKAGE_COLUMNS:
            columns = rng.choice(columns, _SHRINKAGE_COLUMNS, replace=False)
        shrinkage = 0.0
        # With two series the estimate is 0, up to rounding.
        if len(columns) > 1 and len(table) > 2:
            shrinkage = _estimate_shrinkage(deviations[:, columns])
        variances, axes = compute_principal_axes(deviations)
        return cls(mean, (1 - shrinkage) * variances, axes, shrinkage, units)

    def transform_noise(self, noise: FloatArray) -> FloatArray:
        """Turn rows of unit noise into draws. Their Mahalanobis norms are kept."""
        min_deviation = np.sqrt(self.floor)
        gains = np.sqrt(self.variances + self.floor) - min_deviation
        draws = (noise @ self.axes.T * gains) @ self.axes
        draws += min_deviation * noise
        draws *= self.units
        draws += self.mean
        return draws
