"""Standardisation of each channel over a whole training set."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from skts._core import (
    Batch,
    FloatArray,
    SeriesEstimator,
    SeriesLike,
    compute_channel_scales,
    estimator,
    jit,
    shared_docs,
)
from skts._validation import SeriesTransformerMixin, forward_metadata


@estimator
class ChannelScaler(SeriesTransformerMixin, SeriesEstimator):
    """Standardise each channel with statistics of the whole training set.

    Use it before a method that compares channels in different units, such as a
    distance function. The classifiers and resamplers of skts do not need it. Every
    series is shifted and scaled by the same amounts, so the differences in level and
    amplitude between series are kept. Far outliers are clipped before the mean and the
    standard deviation are computed, so that one wrong value cannot flatten a channel.

    Parameters
    ----------
    robust : bool, default=False
        Whether to use the median and the interquartile range, which are robust to
        outliers, in place of the mean and the standard deviation. A channel whose
        interquartile range is zero, such as a rare alarm, keeps its standard deviation.

    Attributes
    ----------
    center_ : ndarray of shape (n_channels,)
        The value that is subtracted from each channel.
    scale_ : ndarray of shape (n_channels,)
        The value by which each channel is then divided. It is 1 for a constant channel.

    See Also
    --------
    tslearn.preprocessing.TimeSeriesScalerMeanVariance : Scales each series by itself.
    sklearn.preprocessing.StandardScaler : Scales each column of a table.

    Examples
    --------
    >>> import numpy as np
    >>> from skts.preprocessing import ChannelScaler
    >>> X = np.array([[[1.0, 1000], [1, 3000]], [[3, 1000], [3, 3000]]])
    >>> ChannelScaler().fit_transform(X)[0]
    array([[-1., -1.],
           [-1.,  1.]])
    """

    _: KW_ONLY
    robust: bool = False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @shared_docs
    def fit(self, X: SeriesLike, y: ArrayLike | None = None) -> Self:
        """Learn each channel's centre and scale from all time steps of all series.

        Parameters
        ----------
        $X
        $ignored_y

        Returns
        -------
        $self
        """
        batch, layout = self._read_training(X)
        center, scale = compute_channel_scales(batch)
        if self.robust:
            quartiles = [
                np.percentile(column, [25, 50, 75]) for column in batch.values.T
            ]
            low, center, high = np.transpose(quartiles)
            scale = np.where(high > low, high - low, scale)
        self.center_, self.scale_ = center, np.where(scale > 0, scale, 1.0)
        self._gives_table = layout.is_table
        return self

    @shared_docs
    def transform(self, X: SeriesLike) -> SeriesLike:
        """Standardise the series.

        Parameters
        ----------
        $X

        Returns
        -------
        X_scaled : array-like of shape (n_series, n_timestamps, n_channels)
            The standardised series, in the same container and layout as `X`.
        """
        return self._rescale_series(X, inverse=False)

    @forward_metadata
    @shared_docs
    def inverse_transform(self, X: SeriesLike) -> SeriesLike:
        """Convert standardised series back to their original units.

        Parameters
        ----------
        $X

        Returns
        -------
        X_original : array-like of shape (n_series, n_timestamps, n_channels)
            The series in their original units, in the same container and layout as `X`.
        """
        return self._rescale_series(X, inverse=True)

    def _rescale_series(self, X: SeriesLike, inverse: bool) -> SeriesLike:
        batch, layout = self._read_new(X, any_length=True)
        values = np.empty_like(batch.values)
        _standardize(batch.values, self.center_, self.scale_, inverse, values)
        result = layout.restore(Batch(values, batch.offsets))
        # scikit-learn's transformers answer a list of rows with an array.
        is_rows = layout.is_table and isinstance(result, list)
        return np.array(result) if is_rows else result

    # Without this method, `set_output` leaves series that are no table alone.
    @available_if(lambda self: vars(self).get("_gives_table", True))
    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> NDArray[Any]:
        """Return the names of the columns. This needs a fit on a 2-D table.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The names of the input columns. None uses those seen in `fit`.

        Returns
        -------
        names : ndarray of str, of shape (n_timestamps,)
            The same names as those of the input.
        """
        return self._check_input_features(input_features)


@jit
def _standardize(
    values: FloatArray,
    center: FloatArray,
    scale: FloatArray,
    inverse: bool,
    out: FloatArray,
) -> None:
    for step in range(len(values)):
        for channel in range(values.shape[1]):
            value, shift, factor = (
                values[step, channel],
                center[channel],
                scale[channel],
            )
            result = value * factor + shift if inverse else (value - shift) / factor
            out[step, channel] = result
