"""What the feature transforms share: units, tasks and the output table."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags

from skts._core import (
    Batch,
    FloatArray,
    IntArray,
    SeriesEstimator,
    SeriesLike,
    check_memory,
    compute_channel_scales,
    map_threads,
    shared_docs,
)
from skts._validation import SeriesTransformerMixin

# A task reads about this many values, and writes at most about this many features.
_TASK_VALUES = 2**15
_TASK_FEATURES = 2**19
# Sums of standardised values must not overflow float32.
_MAX_VALUE = 1e30
# Rounded features are multiples of this, in standardised units.
_RESOLUTION = 2.0**-20


class BaseFeatureTransform(SeriesTransformerMixin, SeriesEstimator, ABC):
    """A transformer that standardises each channel, then describes each series."""

    n_features_out_: int
    n_jobs: int | None
    verbose: bool

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @shared_docs
    def fit(self, X: SeriesLike, y: ArrayLike | None = None) -> Self:
        """Learn the centre and scale of each channel, and choose the features.

        Parameters
        ----------
        $X
        y : array-like of shape (n_series,), default=None
            The labels. The features do not depend on them.

        Returns
        -------
        $self
        """
        batch, _ = self._read_training(X)
        self.centers_, self.scales_ = compute_channel_scales(batch)
        self._fit(batch)
        return self

    @shared_docs
    def transform(self, X: SeriesLike) -> FloatArray:
        """Describe each series by one row of features.

        Parameters
        ----------
        $X

        Returns
        -------
        features : ndarray of shape (n_series, n_features_out)
            The table is float32 if `X` is, and otherwise float64.
        """
        return self._transform_batch(self._read_new(X)[0])

    @shared_docs
    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> NDArray[Any]:
        """Name the columns of `transform`.

        Parameters
        ----------
        $input_features

        Returns
        -------
        names : ndarray of str, of shape (n_features_out,)
            Each name starts with the channels that the feature describes.
        """
        self._check_input_features(input_features)
        unnamed = [f"channel{index}" for index in range(self.n_channels_in_)]
        names = self._iter_names(list(self._channel_names or unnamed))
        return np.array(list(names), dtype=object)

    def _transform_batch(self, batch: Batch) -> FloatArray:
        """Transform series that are already checked."""
        n_series, width = len(batch), self.n_features_out_
        if n_series == 1:
            features = self._compute_features(self._standardize_batch(batch))
            return features.astype(batch.values.dtype, copy=False)
        check_memory(
            n_series * width * batch.values.itemsize,
            f"A table of {n_series:,} x {width:,} features",
            "Ask for fewer features, or pass fewer series at a time.",
        )
        features = np.empty((n_series, width), dtype=batch.values.dtype)

        def run_task(rows: IntArray) -> None:
            series = self._standardize_batch(batch.take(rows))
            features[rows] = self._compute_features(series)

        tasks = _split_tasks(batch, width)
        map_threads(run_task, tasks, self.n_jobs, self.verbose, type(self).__name__)
        return features

    def _standardize_batch(self, batch: Batch) -> Batch:
        return standardize_channels(batch, self.centers_, self.scales_)

    @abstractmethod
    def _fit(self, batch: Batch) -> None:
        """Choose the features, and set `n_features_out_`."""

    @abstractmethod
    def _compute_features(self, batch: Batch) -> FloatArray:
        """Return the features of a few standardised series."""

    @abstractmethod
    def _iter_names(self, channels: list[str]) -> Iterator[str]:
        """Yield the features' names, given those of the channels."""


def standardize_channels(
    batch: Batch, centers: FloatArray, scales: FloatArray
) -> Batch:
    """Return a float64 copy. A channel of scale 0 has no unit, and becomes zero."""
    values = (batch.values - centers) / np.where(scales > 0, scales, np.inf)
    return Batch(values.clip(-_MAX_VALUE, _MAX_VALUE, out=values), batch.offsets)


def round_features(features: FloatArray) -> FloatArray:
    """Round in place, so that no model learns from a constant feature's errors."""
    features /= _RESOLUTION
    return np.multiply(np.rint(features, out=features), _RESOLUTION, out=features)


def _split_tasks(batch: Batch, width: int) -> list[IntArray]:
    """Cut the rows, sorted by length, into tasks."""
    order = np.argsort(batch.lengths, kind="stable")
    n_values = batch.lengths[order] * batch.n_channels
    costs = np.maximum(n_values / _TASK_VALUES, width / _TASK_FEATURES)
    return np.split(order, np.flatnonzero(np.diff(costs.cumsum() // 1)) + 1)
