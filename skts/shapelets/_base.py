"""What the shapelet transforms share."""

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags

from skts._core import Batch, FloatArray, SeriesEstimator, compute_channel_scales
from skts._validation import SeriesTransformerMixin

# A task of this many comparisons of two values takes a few hundredths of a second.
TASK_WORK = 2**28
# A channel whose weighted scale is below this fraction of the largest is ignored.
_IGNORED = 1e-9


class BaseShapeletTransform(SeriesTransformerMixin, SeriesEstimator):
    """A transformer from series to a table, in the precision of its input."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def compute_channel_units(batch: Batch) -> FloatArray:
    """Return each channel's scale, or that of all channels if it is constant."""
    scales = compute_channel_scales(batch)[1]
    return np.where(scales > 0, scales, np.linalg.norm(scales) or 1.0)


def find_used_channels(batch: Batch, factors: FloatArray | None) -> NDArray[np.bool_]:
    """Tell the channels that vary in training and have a weight."""
    if factors is None:
        return np.ones(batch.n_channels, dtype=bool)
    scales = factors * compute_channel_scales(batch)[1]
    return scales >= _IGNORED * scales.max()
