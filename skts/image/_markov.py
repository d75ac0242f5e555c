"""Markov transition fields."""

from dataclasses import KW_ONLY
from typing import Annotated, Literal

import numpy as np
from scipy.special import ndtri

from skts._core import Batch, FloatArray, IntArray, estimator, helper, jit, rules
from skts.image._summaries import interpolate_percentiles, split_segments
from skts.image.base import BaseImageEncoder, Scope, to_pyts_steps

# pyts merges quantiles this close. Here it shrinks with a series' range, below 1.
_TIED_EDGES = 1e-8


@helper
def _learn_transitions(
    curve: FloatArray, edges: FloatArray, bins: IntArray, probabilities: FloatArray
) -> None:
    """Fill each step's bin, and the chance of going from each bin to each other."""
    bins[:] = 0
    for edge in edges:
        for step in range(len(curve)):
            bins[step] += edge < curve[step]
    probabilities[:] = 0
    for step in range(len(curve) - 1):
        probabilities[bins[step], bins[step + 1]] += 1
    for source in range(len(probabilities)):
        total = 0.0
        for target in range(len(probabilities)):
            total += probabilities[source, target]
        for target in range(len(probabilities)):
            probabilities[source, target] /= max(total, 1.0)


@jit
def _draw_fields(
    curves: FloatArray,
    edges: FloatArray,
    bounds: IntArray,
    bins: IntArray,
    probabilities: FloatArray,
    profiles: FloatArray,
    images: FloatArray,
    slots: IntArray,
) -> None:
    """Average the field over blocks, first along its rows and then down its columns.

    The field has only one distinct row for each bin. Averaged, these are `profiles`.
    """
    n_bins, side = profiles.shape
    for series in range(len(curves)):
        for channel in range(curves.shape[1]):
            curve, image = curves[series, channel], images[slots[series] + channel]
            _learn_transitions(curve, edges[series, channel], bins, probabilities)
            for j in range(side):
                start, end = np.uint64(bounds[0, j]), np.uint64(bounds[1, j])
                fraction = 1 / (end - start)
                for source in range(n_bins):
                    total = 0.0
                    for step in range(start, end):
                        total += probabilities[source, bins[step]]
                    profiles[source, j] = total * fraction
            for i in range(side):
                start, end = bounds[0, i], bounds[1, i]
                first = start
                for step in range(start, end):
                    if step + 1 < end and bins[step + 1] == bins[step]:
                        continue
                    fraction, source = (step + 1 - first) / (end - start), bins[step]
                    if first == start:
                        for j in range(side):
                            image[i, j] = fraction * profiles[source, j]
                    else:
                        for j in range(side):
                            image[i, j] += fraction * profiles[source, j]
                    first = step + 1


@estimator
class MarkovTransitionField(BaseImageEncoder):
    """Encode each channel of a series as a Markov transition field (MTF).

    The values are sorted into bins. Pixel ``(i, j)`` is the probability that the series
    moves, in one time step, from the bin of time step ``i`` to the bin of time step
    ``j``. A smaller image holds the means of blocks of these pixels. Read more in
    :doc:`/images`.

    Parameters
    ----------
    image_size : int or float, default=1.0
        The side of the images, in pixels (an int) or as a share of the longest training
        series (a float).
    n_bins : int, default=8
        The number of bins. A value on an edge goes to the lower bin.
    strategy : {"quantile", "uniform", "normal"}, default="quantile"
        Whether the bins hold equally many values, are equally wide, or are equally
        likely under a normal distribution.
    overlapping : bool, default=False
        Whether the blocks may overlap, so that they are equally large.
    $flatten
    scope : {"series", "training"}, default="series"
        ``"series"`` sets the bins of each channel of each series from its own values,
        except that ``"normal"`` bins are those of the standard normal distribution.
        ``"training"`` sets them from the channel's values in the whole training set.
        This keeps differences of level and amplitude.
    $others

    Attributes
    ----------
    $image_attributes
    bin_edges_ : ndarray of shape (n_channels, n_bins - 1) or None
        The inner edges of the bins, if `scope` is ``"training"``.

    See Also
    --------
    GramianAngularField : Shows where a series is high and where it is low.
    RecurrencePlot : Shows when a series returns to an earlier state.
    CompoundImage : Stacks the images of several encoders.

    References
    ----------
    Wang and Oates, "Imaging time-series to improve classification and imputation",
    IJCAI 2015.

    Examples
    --------
    >>> from skts.image import MarkovTransitionField
    >>> MarkovTransitionField(n_bins=2).fit_transform([[1, 2, 3, 4]])
    array([[[0.5, 0.5, 0.5, 0.5],
            [0.5, 0.5, 0.5, 0.5],
            [0. , 0. , 1. , 1. ],
            [0. , 0. , 1. , 1. ]]])
    """

    image_size: rules.Span = 1.0
    n_bins: Annotated[int, rules.integer(2)] = 8
    strategy: Literal["quantile", "uniform", "normal"] = "quantile"
    overlapping: bool = False
    flatten: bool = False
    _: KW_ONLY
    scope: Scope = "series"

    def _fit_encoding(self, batch: Batch) -> int:
        self.bin_edges_ = None
        if self.scope == "training":
            channels = np.ascontiguousarray(batch.values.T, dtype=float)
            edges = self._compute_edges(channels)
            if self.strategy == "normal":
                edges = channels.mean(1)[:, None] + channels.std(1)[:, None] * edges
            self.bin_edges_ = edges
        return to_pyts_steps(self.image_size, batch.max_length)

    def _name_images(self) -> list[str]:
        return self._name_channels("mtf")

    def _draw_images(
        self, curves: FloatArray, images: FloatArray, slots: IntArray
    ) -> None:
        edges = np.empty((*curves.shape[:2], self.n_bins - 1))
        edges[:] = (
            self._compute_edges(curves) if self.bin_edges_ is None else self.bin_edges_
        )
        _draw_fields(
            curves,
            edges,
            split_segments(curves.shape[2], self.image_size_, self.overlapping),
            np.empty(curves.shape[2], dtype=np.uint32),
            np.empty((self.n_bins, self.n_bins)),
            np.empty((self.n_bins, self.image_size_)),
            images,
            slots,
        )

    def _compute_edges(self, curves: FloatArray) -> FloatArray:
        """Return the inner edges of the bins of the last axis."""
        if self.strategy == "normal":
            return ndtri(np.linspace(0, 1, self.n_bins + 1)[1:-1])
        if self.strategy == "uniform":
            minimum, maximum = (
                curves.min(-1, keepdims=True),
                curves.max(-1, keepdims=True),
            )
            return minimum + np.arange(1, self.n_bins) * (
                (maximum - minimum) / self.n_bins
            )
        ordered = np.sort(curves)
        edges = interpolate_percentiles(
            lambda ranks: np.moveaxis(ordered[..., ranks], -2, 0),
            curves.shape[-1],
            np.linspace(0, 100, self.n_bins + 1)[1:-1],
        )
        tolerance = _TIED_EDGES * np.minimum(ordered[..., -1:] - ordered[..., :1], 1)
        is_tied = np.diff(edges, append=np.inf) <= tolerance
        # A tied edge moves up to the next distinct one, leaving an empty bin.
        downwards = np.where(is_tied, np.inf, edges)[..., ::-1]
        return np.minimum.accumulate(downwards, axis=-1)[..., ::-1]
