"""Small pipeline steps of the ensemble's members."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin

from skts._core import (
    Batch,
    FloatArray,
    SeriesLike,
    compute_offsets,
    iter_chunks,
    read_batch,
)
from skts.features.base import round_features

# Features of standardised channels that differ by less than this differ by rounding.
_RESOLUTION = 1e-5
# Covariances are taken within blocks of this many channels, to keep the cost linear.
_BLOCK_CHANNELS = 32
# Added to the eigenvalues of the reference covariance, and to those relative to it.
_MIN_VARIANCE, _MIN_RELATIVE_VARIANCE = 1e-6, 1e-2


class _Clip(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Limit each feature to its range in training.

    A linear model would extrapolate from one feature that is far out of that range.
    """

    def fit(self, X: FloatArray, y: None = None) -> Self:
        """Learn the ranges."""
        self.n_features_in_ = X.shape[1]
        self.low_, high = X.min(axis=0), X.max(axis=0)
        self.high_ = np.where(high - self.low_ > _RESOLUTION, high, self.low_)
        return self

    def transform(self, X: FloatArray) -> FloatArray:
        """Return a clipped copy of `X`."""
        return self.clip(np.array(X))

    def clip(self, X: FloatArray) -> FloatArray:
        """Clip `X` in place."""
        return np.minimum(np.maximum(X, self.low_, out=X), self.high_, out=X)


class _Difference(BaseEstimator):
    """Replace each value by its change since the previous step, and the first by 0."""

    def fit(self, X: SeriesLike, y: None = None) -> Self:
        """Learn nothing."""
        return self

    def transform(self, X: SeriesLike) -> Batch:
        """Return the changes."""
        batch = read_batch(X)[0]
        changes = np.empty_like(batch.values)
        np.subtract(batch.values[1:], batch.values[:-1], out=changes[1:])
        changes[batch.offsets[:-1]] = 0
        return Batch(changes, batch.offsets)


class _Downsample(BaseEstimator):
    """Average each run of `factor` steps."""

    def __init__(self, factor: int) -> None:
        self.factor = factor

    def fit(self, X: SeriesLike, y: None = None) -> Self:
        """Learn nothing."""
        return self

    def transform(self, X: SeriesLike) -> Batch:
        """Return the shorter series. The last run of each may have fewer steps."""
        batch = read_batch(X)[0]
        runs = [np.arange(0, length, self.factor) for length in batch.lengths]
        offsets = compute_offsets(list(map(len, runs)))
        starts = np.concatenate(runs) + batch.offsets[:-1].repeat(np.diff(offsets))
        means = np.add.reduceat(batch.values, starts)
        means /= np.diff(starts, append=len(batch.values))[:, None]
        return Batch(means, offsets)


class _Covariances(BaseEstimator):
    """The matrix logarithm of the channels' covariance, relative to its training mean.

    The diagonal is near each log variance, and the rest near the correlations. Unlike
    those, it is nearly linear in the log power of a source that reaches many channels.
    """

    def fit(self, X: SeriesLike, y: None = None) -> Self:
        """Learn the whitening matrix of each block of channels."""
        batch = read_batch(X)[0]
        self.whitenings_ = []
        for channels in iter_chunks(batch.n_channels, _BLOCK_CHANNELS):
            covariances = _compute_covariances(batch, channels)
            # A series with a spike counts no more than a series of median variance.
            traces = np.trace(covariances, axis1=1, axis2=2) + _MIN_VARIANCE
            covariances /= np.maximum(traces / np.median(traces), 1)[:, None, None]
            variances, axes = np.linalg.eigh(covariances.mean(axis=0))
            self.whitenings_.append(axes / np.sqrt(variances + _MIN_VARIANCE) @ axes.T)
        return self

    def transform(self, X: SeriesLike) -> FloatArray:
        """Return the upper triangle of each block."""
        batch, tables = read_batch(X)[0], []
        blocks = iter_chunks(batch.n_channels, _BLOCK_CHANNELS)
        for channels, whitening in zip(blocks, self.whitenings_, strict=True):
            covariances = whitening @ _compute_covariances(batch, channels) @ whitening
            variances, axes = np.linalg.eigh(covariances)
            logarithms = np.log(np.maximum(variances, 0) + _MIN_RELATIVE_VARIANCE)
            indices = np.arange(len(whitening))
            is_upper = indices[:, None] <= indices
            tables.append((axes * logarithms[:, None] @ axes.mT)[:, is_upper])
        return round_features(np.hstack(tables)).astype(np.float32)


def _compute_covariances(batch: Batch, channels: slice) -> FloatArray:
    size = channels.stop - channels.start
    covariances = np.empty((len(batch), size, size))
    for rows, block in batch.iter_blocks():
        values = block[..., channels].astype(float)
        values -= values.sum(axis=1, keepdims=True) / block.shape[1]
        covariances[rows] = values.mT @ values / block.shape[1]
    return covariances
