"""Recurrence plots."""

from dataclasses import KW_ONLY
from typing import Annotated, Literal

import numpy as np
from numpy.typing import ArrayLike

from skts._core import (
    Batch,
    ChannelWeights,
    FloatArray,
    IntArray,
    compute_channel_factors,
    estimator,
    rules,
)
from skts.image._state_distances import (
    compute_distance_percentile,
    compute_max_distance,
    draw_plots,
)
from skts.image._summaries import compute_segment_means, split_segments
from skts.image.base import BaseImageEncoder, to_pyts_steps

_PERCENT = rules.real(0, 100)
_RADII = rules.POSITIVE | rules.sequence_of(rules.POSITIVE)
_THRESHOLD = rules.one_of("point", "distance") | _RADII


@estimator
class RecurrencePlot(BaseImageEncoder):
    """Encode a series as a recurrence plot, which shows when its states repeat.

    A state holds `dimension` values that are `time_delay` time steps apart. Pixel
    ``(i, j)`` is the distance between states ``i`` and ``j``, or it says whether they
    are close. For a smaller image, the states are first averaged over `image_size`
    segments. Read more in :doc:`/images`.

    Parameters
    ----------
    dimension : int or float, default=1
        The number of values in a state (an int), or that number as a share of the
        longest training series (a float).
    time_delay : int or float, default=1
        The number of time steps between the values of a state, or that number as a
        share of the longest training series.
    threshold : float, array-like, "point", "distance" or None, default=None
        None draws the Euclidean distances. Otherwise a pixel is 1 where the distance
        is zero or below a radius: this number (or one for each channel), the
        `percentage`-th percentile of the plot's distances (``"point"``), or that
        percentage of the largest (``"distance"``).
    percentage : float or array-like, default=10
        The percentage that a `threshold` of ``"point"`` or ``"distance"`` uses. It may
        have one value for each channel.
    $flatten
    image_size : int or float, default=1.0
        The side of the images, in pixels (an int) or as a share of the number of states
        of the longest training series (a float).
    channels : {"separate", "joint", "state"}, default="separate"
        ``"separate"`` draws one plot for each channel. ``"joint"`` draws where all
        channels recur at once or, with no `threshold`, the largest of their distances.
        ``"state"`` draws one plot of states that hold all the channels.
    $others

    Attributes
    ----------
    $image_attributes
    lags_ : ndarray of shape (dimension,)
        The time steps from the start of a state to each of its values.

    See Also
    --------
    GramianAngularField : Shows where a series is high and where it is low.
    MarkovTransitionField : Shows how a series moves between levels.
    skts.deep.ImageCNNClassifier : A network that classifies recurrence plots.

    Notes
    -----
    The distances of one channel are in its units, and so is a number that is given as
    its `threshold`. `channel_weights` applies only where one distance combines several
    channels: with ``channels="state"``, and with ``"joint"`` without a `threshold`.

    References
    ----------
    Eckmann, Kamphorst and Ruelle, "Recurrence plots of dynamical systems",
    Europhysics Letters, 1987.

    Examples
    --------
    >>> from skts.image import RecurrencePlot
    >>> RecurrencePlot().fit_transform([[0, 3, 1]])
    array([[[0., 3., 1.],
            [3., 0., 2.],
            [1., 2., 0.]]])
    """

    dimension: rules.Span = 1
    time_delay: rules.Span = 1
    threshold: Annotated[ArrayLike, _THRESHOLD] | None = None
    percentage: Annotated[ArrayLike, _PERCENT | rules.sequence_of(_PERCENT)] = 10
    flatten: bool = False
    _: KW_ONLY
    image_size: rules.Span = 1.0
    channels: Literal["separate", "joint", "state"] = "separate"
    channel_weights: ChannelWeights = "scale"

    def _fit_encoding(self, batch: Batch) -> int:
        n_plots = 1 if self.channels == "state" else batch.n_channels
        for name in "threshold", "percentage":
            if (size := np.asarray(getattr(self, name)).size) not in (1, n_plots):
                raise ValueError(
                    f"{name} has {size} values, but channels={self.channels!r} makes "
                    f"{n_plots} plot(s) of X. Pass one value, or one for each plot."
                )
        dimension = to_pyts_steps(self.dimension, batch.max_length)
        delay = to_pyts_steps(self.time_delay, batch.max_length)
        self.lags_ = np.arange(dimension) * delay
        # The kernel must draw as many plots as were named, whatever is set later.
        self._n_plots, self._is_joint = n_plots, self.channels == "joint"
        self._factors = None
        if self.channels == "state" or (self._is_joint and self.threshold is None):
            names = self._channel_names
            self._factors = compute_channel_factors(self.channel_weights, batch, names)
        self._count_states(int(batch.lengths.min()))
        return to_pyts_steps(self.image_size, self._count_states(batch.max_length))

    def _count_states(self, length: int) -> int:
        if length <= self.lags_[-1]:
            raise ValueError(
                f"A state spans {self.lags_[-1] + 1} time steps, but X has a series "
                f"of only {length}. Lower dimension or time_delay."
            )
        return int(length - self.lags_[-1])

    def _name_images(self) -> list[str]:
        if self.channels == "separate":
            return self._name_channels("recurrence")
        return [f"recurrence_{self.channels}"]

    def _draw_images(
        self, curves: FloatArray, images: FloatArray, slots: IntArray
    ) -> None:
        n_series, _, length = curves.shape
        n_plots, side = self._n_plots, self.image_size_
        bounds = split_segments(self._count_states(length), side)
        lagged = (bounds[:, None] + self.lags_[:, None]).reshape(2, -1)
        means = compute_segment_means(curves, lagged)
        if self._factors is not None:
            means *= self._factors[:, None]
        states = means.reshape(n_series, n_plots, -1, side)
        radii = np.zeros((n_series, n_plots))
        if self.threshold is not None:
            # Equal states recur, even where ties bring a percentile down to 0.
            radii[:] = np.maximum(self._compute_radii(states), np.finfo(float).tiny)
        draw_plots(states, radii, self._is_joint, np.empty(side), images, slots)

    def _compute_radii(self, states: FloatArray) -> FloatArray:
        if not isinstance(self.threshold, str):
            return np.asarray(self.threshold, dtype=float)
        percents = np.full(states.shape[1], self.percentage, dtype=float)
        radii = [
            compute_distance_percentile(plots, percent)
            if self.threshold == "point"
            else percent / 100 * compute_max_distance(plots)
            for plots, percent in zip(states.swapaxes(0, 1), percents, strict=True)
        ]
        return np.column_stack(radii)
