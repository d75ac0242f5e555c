"""The barycenter of one set of series."""

from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike

from skts._core import (
    Batch,
    FloatArray,
    Names,
    SeriesLike,
    check_weights,
    public_function,
    read_named_set,
    read_named_single,
    rules,
    to_steps,
)
from skts._elastic import (
    GAMMA,
    Members,
    cast_like_input,
    check_same_channels,
    compute_cost_matrix,
    compute_euclidean_means,
    divide_by_length,
    refine_dba,
    refine_soft_dba,
    resolve_gamma,
)

type _Init = Annotated[str | ArrayLike, rules.one_of("mean", "medoid") | rules.ARRAY]


@public_function
def dba(
    X: SeriesLike,
    *,
    weights: ArrayLike | None = None,
    init: _Init = "mean",
    length: rules.Span | None = None,
    radius: float | None = None,
    max_iter: int = 100,
    tol: float = 1e-5,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> FloatArray:
    """Average series by DTW barycenter averaging (DBA), which keeps their shape.

    Each iteration aligns every series to the current average by dynamic time warping
    (DTW). It then moves each time step of the average to the mean of the values that
    are matched to it. This lowers the objective, the weighted sum of squared DTW
    distances, to a local minimum that depends on `init`. See :doc:`/elastic`.

    Parameters
    ----------
    $X
    $barycenter
    $radius
    max_iter : int, default=100
        The maximum number of iterations.
    tol : float, default=1e-5
        The search stops when an iteration lowers the objective by no more than this
        share.
    $n_jobs
    $verbose

    Returns
    -------
    barycenter : ndarray of shape (length, n_channels)
        The average series.

    See Also
    --------
    soft_dba : A smoother average.
    skts.cluster.BarycenterKMeans : Clusters series around such averages.
    skts.neighbors.DBACentroidClassifier : Classifies by the average of each class.

    References
    ----------
    Petitjean, Ketterlin and Gançarski, "A global averaging method for dynamic time
    warping, with applications to clustering", Pattern Recognition, 2011.

    Examples
    --------
    >>> from skts.barycenters import dba
    >>> dba([[0, 4, 0, 0, 0], [0, 0, 0, 4, 0]], init="medoid").ravel()
    array([0., 4., 0., 0., 0.])
    """
    series, members, names = _read_members(X, weights)
    start = _make_start(series, members, names, init, length, radius, n_jobs, verbose)
    centre, _ = refine_dba(
        start,
        series,
        members,
        radius=radius,
        max_iter=max_iter,
        tol=tol,
        n_jobs=n_jobs,
        verbose=verbose,
    )
    return cast_like_input(centre.values, series)


@public_function
def soft_dba(
    X: SeriesLike,
    *,
    gamma: Annotated[float | str, GAMMA] = "scale",
    weights: ArrayLike | None = None,
    init: _Init = "mean",
    length: rules.Span | None = None,
    radius: float | None = None,
    max_iter: int = 100,
    tol: float = 1e-5,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> FloatArray:
    """Average series under soft-DTW, which keeps their shape and smooths their noise.

    The L-BFGS optimiser lowers the objective, the weighted sum of soft-DTW values, to a
    local minimum that depends on `init`. See :doc:`/elastic`.

    Parameters
    ----------
    $X
    $scaled_gamma
    $barycenter
    $radius
    max_iter : int, default=100
        The maximum number of iterations of L-BFGS.
    tol : float, default=1e-5
        The search stops when an iteration lowers the objective by no more than this
        share.
    $n_jobs
    $verbose

    Returns
    -------
    barycenter : ndarray of shape (length, n_channels)
        The average series.

    See Also
    --------
    dba : The average under DTW.
    skts.metrics.soft_dtw : The value whose sum is minimised.
    skts.neighbors.SoftDBACentroidClassifier : Classifies by the average of each class.

    Notes
    -----
    With unequal lengths, the weight of each series is divided by its length, or by half
    the length of the barycenter if that is more.

    References
    ----------
    Cuturi and Blondel, "Soft-DTW: a differentiable loss function for time-series",
    ICML 2017.

    Examples
    --------
    >>> from skts.barycenters import soft_dba
    >>> soft_dba([[1, 2, 3, 4], [1, 2, 4, 5]], gamma=1).ravel().round(1)
    array([1.3, 2. , 3.5, 4.4])
    """
    series, members, names = _read_members(X, weights)
    start = _make_start(series, members, names, init, length, radius, n_jobs, verbose)
    centre, _ = refine_soft_dba(
        start,
        series,
        divide_by_length(members, series, start),
        gamma=resolve_gamma(gamma, series.take(members.rows), members.weights),
        radius=radius,
        max_iter=max_iter,
        tol=tol,
        n_jobs=n_jobs,
        verbose=verbose,
    )
    return cast_like_input(centre.values, series)


def _read_members(
    X: SeriesLike, weights: ArrayLike | None
) -> tuple[Batch, Members, Names]:
    series, names = read_named_set(X)
    weights = check_weights(weights, len(series), "weights")
    return (
        series,
        Members.from_labels(np.zeros(len(series), dtype=np.int64), weights),
        names,
    )


def _make_start(
    series: Batch,
    members: Members,
    names: Names,
    init: str | ArrayLike,
    length: float | None,
    radius: float | None,
    n_jobs: int | None,
    verbose: bool,
) -> Batch:
    longest = series.lengths[members.rows].max(keepdims=True)
    steps = to_steps(1.0 if length is None else length, longest)
    if not isinstance(init, str):
        start = read_named_single(init, "init", names)[0]
        check_same_channels(series, start, "X and init")
    elif init == "medoid":
        candidates = series.take(members.rows)
        totals = (
            compute_cost_matrix(candidates, None, 0, radius, n_jobs, verbose)
            @ members.weights
        )
        start = candidates.take(totals.argmin(axis=0, keepdims=True))
    else:
        return compute_euclidean_means(series, members, steps)
    return start if length is None else start.resample(steps)
