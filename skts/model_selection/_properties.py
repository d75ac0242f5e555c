"""The properties of a data set that the survey relates to the gain from augmenting."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skts._core import (
    FloatArray,
    IntArray,
    SeriesLike,
    jit,
    read_batch,
    read_labels,
    shared_docs,
)

# Building an index of text takes a third as long as the rest of a call.
_NAMES = pd.Index(
    [
        "n_series",
        "series_per_class",
        "length",
        "variance",
        "intra_class_variance",
        "imbalance_degree",
    ]
)


@shared_docs
def dataset_properties(X: SeriesLike, y: ArrayLike) -> pd.Series:
    """Describe a training set by the six properties of Iwana and Uchida's survey.

    In that survey, the gain from augmentation falls with the number of series, and
    rises with both variances. To compare the variances with those of the survey, scale
    `X` to [-1, 1] first.

    Parameters
    ----------
    $X
    $y

    Returns
    -------
    properties : pandas.Series of shape (6,)
        - ``n_series``, ``series_per_class``: the number of series, and the mean size
          of a class.
        - ``length``: the mean number of time steps.
        - ``variance``: the variance across series, averaged over steps and channels.
          Series of unequal length are first stretched to the mean length.
        - ``intra_class_variance``: the same within each class, averaged over classes.
        - ``imbalance_degree``: 0 if the classes are balanced. Otherwise it is between
          m - 1 and m, where m classes are smaller than the mean.

    See Also
    --------
    compare_augmenters : Measures the gain on your data.
    AutoAugmenter : Chooses an augmentation from the training data.

    References
    ----------
    Iwana and Uchida, "An empirical survey of data augmentation for time series
    classification with neural networks", PLOS ONE 2021.

    Ortigosa-Hernández, Inza and Lozano, "Measuring the class-imbalance extent of
    multi-class problems", Pattern Recognition Letters 2017.

    Examples
    --------
    >>> from skts.model_selection import dataset_properties
    >>> properties = dataset_properties([[0, 0], [2, 2], [4, 4], [6, 6]], list("aabb"))
    >>> properties[["variance", "intra_class_variance"]].tolist()
    [5.0, 1.0]
    """
    series, _ = read_batch(X)
    classes, labels = read_labels(y, len(series), "dataset_properties")
    length = series.lengths.mean()
    table = (
        series.astype(np.float64).to_dense_at(round(length)).reshape(len(series), -1)
    )
    counts = np.bincount(labels)
    # Measured from a member of the class, the sums lose no precision to an offset.
    origins = table[labels.argsort(stable=True)[counts.cumsum() - counts]]
    sums = np.zeros((2, *origins.shape))
    _sum_by_class(table, labels, origins, *sums)
    shifts, squares = sums / counts[:, None]
    within = (squares - shifts**2).mean(axis=1)
    # The law of total variance spares another pass over the series.
    means, shares = origins - origins[0] + shifts, counts / len(series)
    between = ((means - shares @ means) ** 2).mean(axis=1)
    sizes = len(series), len(series) / len(classes), length
    variances = shares @ (within + between), within.mean()
    imbalance = _compute_imbalance_degree(counts)
    return pd.Series(np.array([*sizes, *variances, imbalance]), _NAMES.view())


@jit
def _sum_by_class(
    table: FloatArray,
    labels: IntArray,
    origins: FloatArray,
    sums: FloatArray,
    squares: FloatArray,
) -> None:
    """Add the rows' deviations from `origins`, and their squares, to their classes."""
    for row, label in enumerate(labels):
        for column in range(table.shape[1]):
            deviation = table[row, column] - origins[label, column]
            sums[label, column] += deviation
            squares[label, column] += deviation * deviation


def _compute_imbalance_degree(counts: IntArray) -> float:
    """Return Ortigosa-Hernández et al.'s measure, under the Hellinger distance."""
    n_small = np.count_nonzero(counts < counts.mean())
    if not n_small:
        return 0.0
    worst = np.ones(len(counts))
    worst[:n_small], worst[n_small] = 0, n_small + 1
    actual, maximum = (
        np.linalg.norm(np.sqrt(c / c.mean()) - 1) for c in (counts, worst)
    )
    return float(actual / maximum + n_small - 1)
