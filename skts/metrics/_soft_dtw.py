"""Soft-DTW (Cuturi and Blondel, 2017) and its divergence (Blondel et al., 2021)."""

import numpy as np
from numpy.typing import ArrayLike

from skts._core import FloatArray, SeriesLike, check_memory, public_function, rules
from skts._elastic import (
    cast_like_input,
    compute_cost_matrix,
    compute_self_costs,
    to_divergence,
)
from skts.metrics._inputs import read_pair, read_sets


@public_function
def soft_dtw(
    x: ArrayLike,
    y: ArrayLike,
    *,
    gamma: rules.NonNegative = 1.0,
    radius: float | None = None,
) -> float:
    """Return the soft-DTW value of two series, a smooth version of DTW.

    Dynamic time warping (DTW) takes the cost of the best alignment. Soft-DTW takes a
    soft minimum of the costs of all alignments. See :doc:`/elastic`.

    Parameters
    ----------
    $two_series
    $gamma
    $radius

    Returns
    -------
    value : float
        It is in the data's units squared, unlike :func:`dtw`, and may be negative.

    See Also
    --------
    dtw : The distance along the best alignment.
    cdist_soft_dtw : The values, or the divergences, between many series.
    soft_dtw_alignment : Also returns the expected alignment.

    References
    ----------
    Cuturi and Blondel, "Soft-DTW: a differentiable loss function for time-series",
    ICML 2017.

    Examples
    --------
    >>> from skts.metrics import soft_dtw
    >>> soft_dtw([0, 0], [3, 4], gamma=0)
    25.0
    >>> round(soft_dtw([1, 2, 3], [1, 2, 3]), 3)
    -1.19
    """
    return float(read_pair(x, y, radius).compute_soft_costs(gamma)[0])


@public_function
def soft_dtw_alignment(
    x: ArrayLike,
    y: ArrayLike,
    *,
    gamma: rules.NonNegative = 1.0,
    radius: float | None = None,
) -> tuple[FloatArray, float]:
    """Return the expected alignment of two series under soft-DTW, and its value.

    Parameters
    ----------
    $two_series
    $gamma
    $radius

    Returns
    -------
    alignment : ndarray of shape (len(x), len(y))
        Entry ``[i, j]`` is the probability that ``x[i]`` is matched with ``y[j]``.
    value : float
        The value of :func:`soft_dtw`.

    See Also
    --------
    soft_dtw : The value alone, which needs less time and memory.
    dtw_path : The single best alignment.

    References
    ----------
    Cuturi and Blondel, "Soft-DTW: a differentiable loss function for time-series",
    ICML 2017.

    Examples
    --------
    >>> from skts.metrics import soft_dtw_alignment
    >>> soft_dtw_alignment([0, 2], [0, 1, 2], gamma=0.1)[0].round(2)
    array([[1. , 0.5, 0. ],
           [0. , 0.5, 1. ]])
    """
    pair = read_pair(x, y, radius)
    shape = pair.x.max_length, pair.y.max_length
    check_memory(8 * shape[0] * shape[1], "The alignment", "Shorten the series first.")
    alignment = np.zeros(shape)
    if gamma == 0:
        paths = pair.compute_paths()
        alignment[tuple(paths[0].T)], costs = 1, paths.costs
    else:
        costs, _ = pair.compute_soft_gradients(gamma, alignment)
    return cast_like_input(alignment, pair.x, pair.y), float(costs[0])


@public_function
def cdist_soft_dtw(
    X: SeriesLike,
    Y: SeriesLike = None,
    *,
    gamma: rules.NonNegative = 1.0,
    divergence: bool = False,
    radius: float | None = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> FloatArray:
    """Return the soft-DTW value of each series of `X` with each series of `Y`.

    Parameters
    ----------
    $X
    $other_series
    $gamma
    divergence : bool, default=False
        Whether to return the divergence ``s(x, y) - (s(x, x) + s(y, y)) / 2`` in place
        of the soft-DTW value ``s(x, y)``. It is zero for equal series.
    $radius
    $n_jobs
    $verbose

    Returns
    -------
    values : ndarray of shape (n_series, n_others)
        They are in the data's units squared, unlike those of :func:`cdist_dtw`. The
        matrix is square if `Y` is None.

    See Also
    --------
    soft_dtw : The value for two series.
    cdist_dtw : The same matrix under DTW.

    Notes
    -----
    With both a `radius` and unequal lengths, the divergence may be negative, because
    ``s(x, y)`` then has a wider band than the other two terms. The estimators of skts
    avoid this by widening the band of those terms by the difference in length.

    References
    ----------
    Cuturi and Blondel, "Soft-DTW: a differentiable loss function for time-series",
    ICML 2017.

    Blondel, Mensch and Vert, "Differentiable divergences between time series",
    AISTATS 2021.

    Examples
    --------
    >>> from skts.metrics import cdist_soft_dtw
    >>> cdist_soft_dtw([[1, 2, 3], [1, 3, 3]], divergence=True).round(2)
    array([[0.  , 0.71],
           [0.71, 0.  ]])
    """
    x, y = read_sets(X, Y)
    costs = compute_cost_matrix(x, y, gamma, radius, n_jobs, verbose)
    if divergence and y is None:
        self_costs = costs.diagonal().copy()
        to_divergence(costs, self_costs[:, None], self_costs)
    elif divergence and y is not None:
        x_self_costs, y_self_costs = (
            compute_self_costs(batch, gamma, radius, n_jobs) for batch in (x, y)
        )
        to_divergence(costs, x_self_costs[:, None], y_self_costs)
    return cast_like_input(costs, x, y)
