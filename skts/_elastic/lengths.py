"""Lengths of barycenters that a few long or short series cannot decide.

A long series costs time, and outweighs the others in an average, in proportion to its
length. So the estimators also shorten such series before they average them.
"""

import numpy as np

from skts._core import Batch, FloatArray, IntArray


def compute_median_lengths(
    series: Batch, labels: IntArray, weights: FloatArray, groups: IntArray
) -> IntArray:
    """Return the median length of each class. Labels count from 0, with none missing.

    Where a class has two middle lengths, as one of two series has, the length between
    them that is nearest to the median of all series is taken. A class of one series and
    its copies, which share a group, takes that median if it is over twice as long. DTW
    would find it far from every other series.
    """
    lengths = np.full(labels.max() + 1, series.max_length)
    if series.is_ragged:
        (overall,) = _compute_quantiles(series.lengths, weights, 0.5)
        for label in range(len(lengths)):
            is_member = labels == label
            middle = _compute_quantiles(
                series.lengths[is_member], weights[is_member], 0.499, 0.501
            )
            is_single = (
                np.ptp(groups[is_member]) == np.ptp(series.lengths[is_member]) == 0
            )
            is_outlier = is_single and middle[0] > 2 * overall
            lengths[label] = overall if is_outlier else overall.clip(*middle)
    return lengths


def find_max_inlier_length(series: Batch, weights: FloatArray) -> int:
    """Return the greatest length within Tukey's outer fence."""
    if not series.is_ragged:
        return series.max_length
    lower, upper = _compute_quantiles(series.lengths, weights, 0.25, 0.749)
    is_inlier = (weights > 0) & (series.lengths <= upper + 3 * (upper - lower))
    return int(series.lengths[is_inlier].max())


def limit_lengths(series: Batch, limits: IntArray | int) -> Batch:
    """Return float64 series, of which those over their limit are resampled to it."""
    series = series.astype(np.float64)
    if (series.lengths <= limits).all():
        return series
    return series.resample(np.minimum(series.lengths, limits))


def _compute_quantiles(
    lengths: IntArray, weights: FloatArray, *levels: float
) -> IntArray:
    quantiles = np.quantile(lengths, levels, method="inverted_cdf", weights=weights)
    return quantiles.astype(np.int64)
