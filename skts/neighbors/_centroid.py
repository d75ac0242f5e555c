"""Nearest-centroid classifiers, whose centroids are elastic barycenters."""

from dataclasses import KW_ONLY, replace
from typing import Annotated

from skts._core import (
    Batch,
    FloatArray,
    estimator,
)
from skts._elastic import (
    GAMMA,
    Geometry,
    Members,
    divide_by_length,
    resolve_gamma,
)
from skts.neighbors._centroid_base import BaseCentroidClassifier


@estimator
class DBACentroidClassifier(BaseCentroidClassifier):
    """Nearest-centroid classifier under dynamic time warping (DTW).

    It summarises each class by one or a few centroids, which it finds by DTW barycenter
    averaging (DBA), and predicts the class of the nearest. See :doc:`/elastic`.

    Parameters
    ----------
    $centroids
    $radius
    $channel_weights
    max_iter : int, default=100
        The maximum number of iterations of DBA.
    tol : float, default=0.05
        DBA stops when an iteration lowers its objective by no more than this share.
        More iterations add spikes to the centroids, and do not improve accuracy.
    $others

    Attributes
    ----------
    $centroid_attributes

    See Also
    --------
    SoftDBACentroidClassifier : The same with smoother centroids.
    KNeighborsDTWClassifier : Compares a series with every training series.
    skts.plotting.plot_centroids : Draws the centroids.

    Notes
    -----
    A value far outside the range of the other series, such as -9999, is clipped before
    averaging, if its class has three series or more.

    A series more than twice as long as its centroid is shortened before averaging. If a
    class has only one series, and that is more than twice the median length of all
    series, its centroid takes that median length.

    The temperature is fitted on a sample of up to about 128 series of each class. Each
    half of the sample is compared with centroids of the other half.

    `predict_proba` raises the probability of the nearest class until it is the highest,
    so that it agrees with `predict`. It does not if the held-out log loss would then be
    worse than that of the class shares, as when a rare class resembles the others. With
    balanced classes, the two methods always agree.

    References
    ----------
    Petitjean et al., "Dynamic time warping averaging of time series allows faster and
    more accurate classification", ICDM 2014.

    Examples
    --------
    >>> from skts.neighbors import DBACentroidClassifier
    >>> X = [[0, 5, 0, 0], [0, 0, 5, 0], [5, 0, 5, 5], [5, 5, 0, 5]]
    >>> model = DBACentroidClassifier().fit(X, ["peak", "peak", "dip", "dip"])
    >>> model.predict([[4, 4, 1, 4]]).tolist()
    ['dip']
    """

    _: KW_ONLY
    tol: float = 0.05

    def _get_geometry(self) -> Geometry:
        return Geometry(0, False, self.radius, self.max_iter, self.tol, self.n_jobs)


@estimator
class SoftDBACentroidClassifier(BaseCentroidClassifier):
    """Nearest-centroid classifier under soft-DTW, whose centroids are smooth.

    It is :class:`DBACentroidClassifier` with soft-DTW in place of dynamic time warping
    (DTW). The notes on lengths and probabilities there apply here too.

    Parameters
    ----------
    $centroids
    $scaled_gamma
    divergence : bool, default=True
        Whether to find the nearest centroid by the soft-DTW divergence. The plain
        soft-DTW value favours long centroids.
    $radius
    $channel_weights
    max_iter : int, default=100
        The maximum number of iterations of the L-BFGS optimiser.
    tol : float, default=1e-3
        It stops when an iteration lowers its objective by no more than this share.
    $others

    Attributes
    ----------
    $centroid_attributes
    gamma_ : float
        The smoothing that was used.

    See Also
    --------
    DBACentroidClassifier : The same under DTW, which is faster.
    skts.barycenters.soft_dba : The average that gives each centroid.

    References
    ----------
    Cuturi and Blondel, "Soft-DTW: a differentiable loss function for time-series",
    ICML 2017.

    Blondel, Mensch and Vert, "Differentiable divergences between time series",
    AISTATS 2021.

    Examples
    --------
    >>> from skts.neighbors import SoftDBACentroidClassifier
    >>> X = [[0, 5, 0, 0], [0, 0, 5, 0], [5, 0, 5, 5], [5, 5, 0, 5]]
    >>> model = SoftDBACentroidClassifier().fit(X, ["peak", "peak", "dip", "dip"])
    >>> model.predict([[4, 4, 1, 4]]).tolist()
    ['dip']
    """

    _: KW_ONLY
    gamma: Annotated[float | str, GAMMA] = "scale"
    divergence: bool = True
    tol: float = 1e-3

    def _fit_scale(self, series: Batch, weights: FloatArray) -> None:
        self.gamma_ = resolve_gamma(self.gamma, series, weights)

    def _get_geometry(self) -> Geometry:
        return Geometry(
            self.gamma_,
            self.divergence,
            self.radius,
            self.max_iter,
            self.tol,
            self.n_jobs,
        )

    def _refine_centres(
        self, starts: Batch, series: Batch, members: Members
    ) -> tuple[Batch, int]:
        plain = replace(self._get_geometry(), divergence=False)
        members = divide_by_length(members, series, starts)
        return plain.refine_centres(starts, series, members, self.verbose)
