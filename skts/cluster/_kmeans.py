"""K-means under DTW and soft-DTW."""

from collections.abc import Iterator
from dataclasses import KW_ONLY
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin
from sklearn.exceptions import ConvergenceWarning

from skts._core import (
    Batch,
    ChannelWeights,
    FloatArray,
    IntArray,
    Seed,
    SeriesEstimator,
    SeriesLike,
    check_weights,
    compute_channel_factors,
    estimator,
    make_rng,
    read_batch,
    rules,
    shared_docs,
    warn,
)
from skts._elastic import (
    GAMMA,
    Geometry,
    Lloyd,
    apply_factors,
    cast_like_input,
    check_same_channels,
    find_max_inlier_length,
    limit_lengths,
    remove_factors,
    resolve_gamma,
)
from skts._validation import SeriesTransformerMixin


@estimator
class BarycenterKMeans(
    ClassNamePrefixFeaturesOutMixin,
    SeriesTransformerMixin,
    ClusterMixin,
    SeriesEstimator,
):
    """K-means clustering of series, by dynamic time warping (DTW) or soft-DTW.

    It repeats two steps: it assigns each series to the nearest centre, and replaces
    each centre by the barycenter of its series. Both steps lower the sum that
    `inertia_` reports. See :doc:`/elastic`.

    Parameters
    ----------
    n_clusters : int, default=3
        The number of clusters.
    metric : {"dtw", "softdtw"}, default="dtw"
        The cost of assigning a series to a centre: the squared DTW distance, or
        soft-DTW.
    $scaled_gamma
    divergence : bool, default=True
        Whether "softdtw" uses the soft-DTW divergence. The plain soft-DTW value may be
        negative, and favours long centres.
    $radius
    $channel_weights
    init : {"k-means++", "random"} or array-like, default="k-means++"
        How the initial centres are drawn from the series. An array of shape
        ``(n_clusters, n_timestamps, n_channels)`` gives the centres themselves.
    n_init : int, default=1
        The number of runs from different initial centres. The best run is kept.
    max_iter : int, default=50
        The maximum number of k-means iterations.
    max_iter_barycenter : int, default=30
        The maximum number of iterations for each barycenter.
    tol : float, default=1e-5
        K-means, and the search for each barycenter, stop when an iteration lowers the
        objective by no more than this share. K-means also stops when no label changes.
    $others

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_timestamps, n_channels)
        The centres, in the data's units. They are as long as the longest series that
        is not an outlier. Centres given as `init` keep their lengths, padded with NaN.
    labels_ : ndarray of shape (n_series,)
        The cluster of each training series.
    inertia_ : float
        The weighted sum of the costs of the training series to their centres, after
        the channels are weighted.
    gamma_ : float
        The smoothing that was used. It is 0 for DTW.
    n_iter_ : int
        The number of iterations of the best run.

    See Also
    --------
    skts.barycenters.dba : The average of one set of series.
    skts.neighbors.DBACentroidClassifier : Finds centres within each known class.
    sklearn.cluster.KMeans : K-means with the Euclidean distance.

    Notes
    -----
    An empty cluster restarts at the series that is farthest from its centre.

    A length is an outlier if it is more than three interquartile ranges above the upper
    quartile. Such a series is shortened while the centres are fitted, so it decides
    neither their length nor the time of the fit. It is labelled at its full length.

    With the divergence, the centres minimise the divergence too. They are therefore a
    little sharper than the averages of :func:`~skts.barycenters.soft_dba`.

    References
    ----------
    Petitjean, Ketterlin and Gançarski, "A global averaging method for dynamic time
    warping, with applications to clustering", Pattern Recognition, 2011.

    Cuturi and Blondel, "Soft-DTW: a differentiable loss function for time-series",
    ICML 2017.

    Arthur and Vassilvitskii, "k-means++: the advantages of careful seeding", SODA 2007.

    Examples
    --------
    >>> from skts.cluster import BarycenterKMeans
    >>> X = [[0, 5, 0, 0], [0, 0, 5, 0], [5, 0, 5, 5], [5, 5, 0, 5]]
    >>> labels = BarycenterKMeans(2, random_state=0).fit_predict(X)
    >>> (labels == labels[0]).tolist()
    [True, True, False, False]
    """

    n_clusters: rules.PositiveInt = 3
    _: KW_ONLY
    metric: Literal["dtw", "softdtw"] = "dtw"
    gamma: Annotated[float | str, GAMMA] = "scale"
    divergence: bool = True
    radius: float | None = None
    channel_weights: ChannelWeights = "scale"
    init: Annotated[
        str | SeriesLike, rules.one_of("k-means++", "random") | rules.ARRAY
    ] = "k-means++"
    n_init: rules.PositiveInt = 1
    max_iter: int = 50
    max_iter_barycenter: rules.NonNegativeInt = 30
    tol: float = 1e-5
    random_state: Seed = None
    n_jobs: int | None = None
    verbose: bool = False

    @shared_docs
    def fit(
        self, X: SeriesLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Cluster the series.

        Parameters
        ----------
        $X
        $ignored_y
        $sample_weight

        Returns
        -------
        $self
        """
        batch, layout = self._read_training(X)
        weights = check_weights(sample_weight, len(batch), "sample_weight")
        if np.count_nonzero(weights) < self.n_clusters:
            raise ValueError(
                f"n_clusters={self.n_clusters} is more than the number of series with "
                f"a weight above zero (n_samples={np.count_nonzero(weights)}). Lower "
                "n_clusters."
            )
        length = find_max_inlier_length(batch, weights)
        series = limit_lengths(batch, length)
        self._factors = compute_channel_factors(
            self.channel_weights, series, layout.channel_names, weights
        )
        series = apply_factors(series, self._factors)
        is_soft = self.metric == "softdtw"
        self.gamma_ = resolve_gamma(self.gamma, series, weights) if is_soft else 0.0
        lloyd = Lloyd(series, weights, self._make_geometry(), length)
        runs = (
            lloyd.run(starts, self.max_iter, self.tol, self.verbose)
            for starts in self._make_starts(lloyd)
        )
        best = min(runs, key=lambda run: run.inertia)
        self._centres, self._n_features_out = best.centres, self.n_clusters
        centres = remove_factors(best.centres, self._factors)
        self.cluster_centers_ = cast_like_input(centres.to_dense(), batch)
        self.labels_, self.inertia_ = best.labels, best.inertia
        if length < batch.max_length:
            costs = self._compute_costs(batch)
            self.labels_ = costs.argmin(axis=1)
            self.inertia_ = float(weights @ costs.min(axis=1))
        self.n_iter_ = best.n_iter
        if (n_nonempty := len(np.unique(self.labels_))) < self.n_clusters:
            warn(
                f"Only {n_nonempty} of {self.n_clusters} clusters contain any series, "
                "because too few series differ under this metric. Lower n_clusters.",
                ConvergenceWarning,
            )
        return self

    @shared_docs
    def predict(self, X: SeriesLike) -> IntArray:
        """Assign each series to the nearest centre.

        Parameters
        ----------
        $X

        Returns
        -------
        labels : ndarray of shape (n_series,)
            The cluster of each series, as a position in `cluster_centers_`.
        """
        return self._compute_costs(self._read_new(X)[0]).argmin(axis=1)

    @shared_docs
    def transform(self, X: SeriesLike) -> FloatArray:
        """Return the distance from each series to each centre.

        Parameters
        ----------
        $X

        Returns
        -------
        distances : ndarray of shape (n_series, n_clusters)
            The DTW distances, or the soft-DTW values or divergences, after the channels
            are weighted.
        """
        series, _ = self._read_new(X)
        return cast_like_input(
            self._make_geometry().to_distances(self._compute_costs(series)), series
        )

    @shared_docs
    def score(
        self, X: SeriesLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """Measure how near the series are to their centres.

        Parameters
        ----------
        $X
        $ignored_y
        $sample_weight

        Returns
        -------
        score : float
            The negative of the inertia of these series, so that higher is better.
        """
        series, _ = self._read_new(X)
        weights = check_weights(sample_weight, len(series), "sample_weight")
        return -float(weights @ self._compute_costs(series).min(axis=1))

    def _make_starts(self, lloyd: Lloyd) -> Iterator[Batch]:
        if isinstance(self.init, str):
            rng = make_rng(self.random_state)
            draw = (
                lloyd.draw_random_starts
                if self.init == "random"
                else lloyd.draw_kmeans_plusplus
            )
            return (draw(self.n_clusters, rng) for _ in range(self.n_init))
        starts, _ = read_batch(self.init, "init", self._channel_names)
        check_same_channels(lloyd.series, starts, "X and init")
        if len(starts) != self.n_clusters:
            raise ValueError(
                f"init holds {len(starts)} centres, but n_clusters={self.n_clusters}. "
                "Pass one centre for each cluster."
            )
        return iter([apply_factors(starts, self._factors)])

    def _compute_costs(self, series: Batch) -> FloatArray:
        series = apply_factors(series, self._factors)
        return self._make_geometry().compute_costs(
            series, self._centres, verbose=self.verbose
        )

    def _make_geometry(self) -> Geometry:
        return Geometry(
            self.gamma_,
            self.divergence,
            self.radius,
            self.max_iter_barycenter,
            self.tol,
            self.n_jobs,
        )
