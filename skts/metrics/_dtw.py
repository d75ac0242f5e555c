"""Dynamic time warping."""

import math

import numpy as np
from numpy.typing import ArrayLike

from skts._core import FloatArray, SeriesLike, public_function
from skts._elastic import cast_like_input, compute_cost_matrix, compute_single_cost
from skts.metrics._inputs import read_pair, read_sets, to_plain_series


@public_function
def dtw(x: ArrayLike, y: ArrayLike, *, radius: float | None = None) -> float:
    """Return the dynamic time warping (DTW) distance between two series.

    DTW aligns the two series in time before it compares them, so series of the same
    shape are close even if one is later or slower. The distance is the square root of
    the sum of squared differences along the best alignment. All channels share that
    alignment, and their values are compared as they are. See :doc:`/elastic`.

    Parameters
    ----------
    $two_series
    $radius

    Returns
    -------
    distance : float
        The distance, in the data's units.

    See Also
    --------
    dtw_path : Also returns the alignment.
    cdist_dtw : The distances between many series, faster than a loop.
    soft_dtw : A smooth version of DTW.

    References
    ----------
    Sakoe and Chiba, "Dynamic programming algorithm optimization for spoken word
    recognition", 1978.

    Examples
    --------
    >>> from skts.metrics import dtw
    >>> dtw([0, 0], [3, 4])
    5.0
    """
    first, second = to_plain_series(x), to_plain_series(y)
    if first is None or second is None or first.shape[1] != second.shape[1]:
        return math.sqrt(read_pair(x, y, radius).compute_costs()[0])
    return math.sqrt(compute_single_cost(first, second, radius))


@public_function
def dtw_path(
    x: ArrayLike, y: ArrayLike, *, radius: float | None = None
) -> tuple[list[tuple[int, int]], float]:
    """Return the best alignment of two series under DTW, and their distance.

    Parameters
    ----------
    $two_series
    $radius

    Returns
    -------
    path : list of (int, int)
        The warping path. Each pair ``(i, j)`` matches ``x[i]`` with ``y[j]``.
    distance : float
        The value of :func:`dtw`.

    See Also
    --------
    dtw : The distance alone, which is faster.
    soft_dtw_alignment : The average over all alignments.
    skts.plotting.plot_alignment : Draws the alignment.

    Notes
    -----
    The path is traced backwards from the end. Where several moves are equally good,
    it prefers a step in both series, and then a step in `x`.

    References
    ----------
    Sakoe and Chiba, "Dynamic programming algorithm optimization for spoken word
    recognition", 1978.

    Examples
    --------
    >>> from skts.metrics import dtw_path
    >>> dtw_path([1, 2, 3], [1, 2, 2, 3])
    ([(0, 0), (1, 1), (1, 2), (2, 3)], 0.0)
    """
    paths = read_pair(x, y, radius).compute_paths()
    return list(zip(*paths[0].T.tolist(), strict=True)), math.sqrt(paths.costs[0])


@public_function
def cdist_dtw(
    X: SeriesLike,
    Y: SeriesLike = None,
    *,
    radius: float | None = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> FloatArray:
    """Return the DTW distance from each series of `X` to each series of `Y`.

    Parameters
    ----------
    $X
    $other_series
    $radius
    $n_jobs
    $verbose

    Returns
    -------
    distances : ndarray of shape (n_series, n_others)
        The value of :func:`dtw` for each pair. The matrix is square if `Y` is None.
        float32 series of up to 4,096 steps are aligned in float32, which is twice as
        fast, with a relative error near 1e-6.

    See Also
    --------
    dtw : The distance between two series.
    cdist_soft_dtw : The same matrix under soft-DTW.
    skts.neighbors.KNeighborsDTWClassifier : Finds neighbours without the full matrix.

    References
    ----------
    Sakoe and Chiba, "Dynamic programming algorithm optimization for spoken word
    recognition", 1978.

    Examples
    --------
    >>> from skts.metrics import cdist_dtw
    >>> cdist_dtw([[0, 0], [3, 4], [3, 3, 4]])
    array([[0.        , 5.        , 5.83095189],
           [5.        , 0.        , 0.        ],
           [5.83095189, 0.        , 0.        ]])
    """
    x, y = read_sets(X, Y)
    costs = compute_cost_matrix(x, y, 0, radius, n_jobs, verbose, allow_float32=True)
    return cast_like_input(np.sqrt(costs, out=costs), x, y)
