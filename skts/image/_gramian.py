"""Gramian angular fields."""

import math
from dataclasses import KW_ONLY
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from skts._core import Batch, FloatArray, IntArray, estimator, jit, rules
from skts.image._summaries import compute_segment_means, split_segments
from skts.image.base import BaseImageEncoder, Scope, to_pyts_steps

_SUMMATION = "summation", "s"
_PAIR = rules.sequence_of(rules.real(-1, 1), 2)
_RANGE = rules.Rule(
    "a pair (low, high) with -1 <= low < high <= 1",
    lambda pair: _PAIR.accepts(pair) and pair[0] < pair[1],
)
_TINY, _EPSILON = np.finfo(float).tiny, np.finfo(float).eps
# Another scaler's rounding may leave values this far beyond 1, in float32.
_OVERSHOOT = 1e-6


@jit
def _scale_curves(
    means: FloatArray,
    curves: FloatArray,
    limits: FloatArray | None,
    low: float,
    high: float,
) -> None:
    """Map each channel's `limits`, or else each curve's extremes, to the range.

    The `means` are those of the segments of `curves`.
    """
    for series in range(len(means)):
        for channel in range(means.shape[1]):
            curve = means[series, channel]
            minimum = maximum = curve[0]
            if limits is None:
                for value in curve:
                    minimum, maximum = min(minimum, value), max(maximum, value)
                sources = curves[series, channel]
            else:
                minimum, maximum = limits[0, channel], limits[1, channel]
                sources = limits[1, channel : channel + 1]
            # Values that differ by rounding alone must not be stretched to a pattern.
            is_flat = False
            for step in range(len(sources)):
                rounding = 10 * _EPSILON * abs(sources[step]) + _TINY
                is_flat |= maximum - minimum <= rounding
            slope = 0.0 if is_flat else (high - low) / (maximum - minimum)
            shift = low - slope * minimum
            for step in range(len(curve)):
                curve[step] = min(max(slope * curve[step] + shift, low), high)


@jit
def _draw_fields(
    cosines: FloatArray,
    sin: FloatArray,
    is_summation: bool,
    images: FloatArray,
    slots: IntArray,
) -> None:
    n_series, n_channels, side = cosines.shape
    for series in range(n_series):
        for channel in range(n_channels):
            cos, image = cosines[series, channel], images[slots[series] + channel]
            for i in range(side):
                sin[i] = math.sqrt(1 - cos[i] * cos[i])
            for i in range(side):
                a, b = (cos[i], sin[i]) if is_summation else (sin[i], cos[i])
                for j in range(side):
                    image[i, j] = a * cos[j] - b * sin[j]


@estimator
class GramianAngularField(BaseImageEncoder):
    """Encode each channel of a series as a Gramian angular field.

    Each channel is averaged over `image_size` segments and scaled to `sample_range`.
    These values are read as the cosines of angles. Pixel ``(i, j)`` of the summation
    field (GASF) is ``cos(angle[i] + angle[j])``, and that of the difference field
    (GADF) is ``sin(angle[i] - angle[j])``. Read more in :doc:`/images`.

    Parameters
    ----------
    image_size : int or float, default=1.0
        The side of the images, in pixels (an int) or as a share of the longest training
        series (a float).
    sample_range : (float, float) or None, default=(-1, 1)
        The range of the scaled values. A constant series goes to its low end. With
        None, the values are not scaled, and they must lie in [-1, 1].
    method : {"summation", "s", "difference", "d"}, default="summation"
        Which field to draw.
    overlapping : bool, default=False
        Whether the segments may overlap, so that they are equally long.
    $flatten
    scope : {"series", "training"}, default="series"
        ``"series"`` scales each channel of each series by its own minimum and maximum.
        ``"training"`` uses those of the channel in the whole training set, and clips
        new values beyond them. This keeps differences of level and amplitude.
    $others

    Attributes
    ----------
    $image_attributes
    data_range_ : ndarray of shape (2, n_channels) or None
        The minimum and maximum of each channel in the training set. It is None if each
        series is scaled by itself.

    See Also
    --------
    MarkovTransitionField : Shows how a series moves between levels.
    RecurrencePlot : Shows when a series returns to an earlier state.
    CompoundImage : Stacks the images of several encoders.

    References
    ----------
    Wang and Oates, "Imaging time-series to improve classification and imputation",
    IJCAI 2015.

    Examples
    --------
    >>> from skts.image import GramianAngularField
    >>> GramianAngularField().fit_transform([[0, 1, 2]]) + 0
    array([[[ 1.,  0., -1.],
            [ 0., -1.,  0.],
            [-1.,  0.,  1.]]])
    """

    image_size: rules.Span = 1.0
    sample_range: Annotated[tuple[float, float], _RANGE] | None = (-1, 1)
    method: Annotated[str, rules.one_of(*_SUMMATION, "difference", "d")] = "summation"
    overlapping: bool = False
    flatten: bool = False
    _: KW_ONLY
    scope: Scope = "series"

    def inverse_transform(self, X: ArrayLike) -> FloatArray:
        """Recover series from the diagonals of their summation fields.

        A series and its negative have the same field, so `sample_range` must lie on
        one side of 0, as ``(0, 1)`` does.

        Parameters
        ----------
        X : array-like of shape (n_series, n_channels, image_size, image_size)
            The images, in any shape that `transform` returns.

        Returns
        -------
        series : ndarray of shape (n_series, image_size, n_channels)
            The means of the segments, without a channel axis if the series had none.
            They are in the units of the data if `scope` is ``"training"``, and
            otherwise in `sample_range`.
        """
        check_is_fitted(self)
        is_scaled = self.sample_range is not None
        ends = np.asarray(self.sample_range if is_scaled else self.data_range_)
        low, high = ends.min(), ends.max()
        is_negative = low < -_OVERSHOOT
        if self.method not in _SUMMATION or (is_negative and high > _OVERSHOOT):
            raise ValueError(
                "Only a summation field of values of one sign can be inverted. Use "
                "method='summation' and sample_range=(0, 1)."
            )
        images = check_array(X, allow_nd=True, dtype=[np.float64, np.float32])
        side = self.image_size_
        shape = self.n_channels_in_, side, side
        size = self.n_channels_in_ * side**2
        if (
            images.shape[1:] not in (shape, shape[1:], (size,))
            or images[0].size != size
        ):
            raise ValueError(
                f"X has shape {images.shape}, but transform gives each series "
                f"{shape[0]} image(s) of {side} x {side} pixels. Pass such images."
            )
        diagonals = images.reshape(-1, *shape).diagonal(axis1=2, axis2=3).mT
        series = np.sqrt(np.clip((diagonals + 1) / 2, 0, 1)) * (
            -1 if is_negative else 1
        )
        if is_scaled and self.data_range_ is not None:
            minimum, maximum = self.data_range_
            series = minimum + (series - low) / (high - low) * (maximum - minimum)
        if images.ndim == 3 or (images.ndim == 2 and not self._has_channel_axis):
            series = series[..., 0]
        return np.ascontiguousarray(series, dtype=images.dtype)

    def _fit_encoding(self, batch: Batch) -> int:
        self.data_range_ = None
        if self.scope == "training" or self.sample_range is None:
            channels = np.ascontiguousarray(batch.values.T, dtype=float)
            self.data_range_ = np.array([channels.min(axis=1), channels.max(axis=1)])
        return to_pyts_steps(self.image_size, batch.max_length)

    def _name_images(self) -> list[str]:
        return self._name_channels("gasf" if self.method in _SUMMATION else "gadf")

    def _draw_images(
        self, curves: FloatArray, images: FloatArray, slots: IntArray
    ) -> None:
        bounds = split_segments(curves.shape[2], self.image_size_, self.overlapping)
        cosines = compute_segment_means(curves, bounds)
        if self.sample_range is not None:
            _scale_curves(
                cosines, curves, self.data_range_, *map(float, self.sample_range)
            )
        elif (largest := np.abs(cosines).max()) <= 1 + _OVERSHOOT:
            cosines.clip(-1, 1, out=cosines)
        else:
            raise ValueError(
                f"X reaches an absolute value of {largest:.7g}, but sample_range=None "
                "needs values between -1 and 1. Scale X, or set sample_range=(-1, 1)."
            )
        sines = np.empty(self.image_size_)
        _draw_fields(cosines, sines, self.method in _SUMMATION, images, slots)
