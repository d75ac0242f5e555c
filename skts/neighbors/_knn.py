"""The nearest-neighbour classifier under DTW."""

from dataclasses import KW_ONLY
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skts._core import (
    ChannelWeights,
    FloatArray,
    IntArray,
    SeriesClassifierMixin,
    SeriesEstimator,
    SeriesLike,
    compute_channel_factors,
    estimator,
    rules,
    shared_docs,
)
from skts._elastic import apply_factors, cast_like_input
from skts.neighbors._search import NeighbourSearch


@estimator
class KNeighborsDTWClassifier(SeriesClassifierMixin, SeriesEstimator):
    """Nearest-neighbour classifier under dynamic time warping (DTW).

    It finds the training series that are nearest to a new series, and lets them vote
    for their classes. See :doc:`/elastic`.

    Parameters
    ----------
    n_neighbors : int, default=1
        The number of training series that vote.
    weights : {"uniform", "distance"}, default="uniform"
        Whether the votes count equally, or by the inverse of their distance.
    $radius
    $channel_weights
    $n_jobs
    $verbose

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.

    See Also
    --------
    DBACentroidClassifier : Compares with a few averages, so it predicts faster.
    skts.metrics.cdist_dtw : The full matrix of distances.
    sklearn.neighbors.KNeighborsClassifier : The same for a table of features.

    Notes
    -----
    The search is exact. It saves time by abandoning alignments that cannot beat the
    best distance so far and, for equal lengths, by Keogh's lower bound.

    Of two equally near training series, the earlier one is chosen. A tied vote goes to
    the first class in `classes_`.

    References
    ----------
    Keogh and Ratanamahatana, "Exact indexing of dynamic time warping", Knowledge and
    Information Systems, 2005.

    Examples
    --------
    >>> from skts.neighbors import KNeighborsDTWClassifier
    >>> model = KNeighborsDTWClassifier().fit([[0, 5, 0, 0], [5, 0, 5, 5]], ["a", "b"])
    >>> model.predict([[0, 0, 5, 0]]).tolist()
    ['a']
    """

    n_neighbors: rules.PositiveInt = 1
    _: KW_ONLY
    weights: Literal["uniform", "distance"] = "uniform"
    radius: float | None = None
    channel_weights: ChannelWeights = "scale"
    n_jobs: int | None = None
    verbose: bool = False

    @shared_docs
    def fit(self, X: SeriesLike, y: ArrayLike) -> Self:
        """Store a copy of the training series.

        Parameters
        ----------
        $X
        $y

        Returns
        -------
        $self
        """
        series, layout = self._read_training(X)
        self.classes_, self._labels = self._read_labels(y, len(series))
        self._check_neighbor_count(self.n_neighbors)
        self._factors = compute_channel_factors(
            self.channel_weights, series, layout.channel_names
        )
        self._search = NeighbourSearch(
            apply_factors(series, self._factors), self.radius
        )
        return self

    @shared_docs
    def kneighbors(
        self,
        X: SeriesLike,
        n_neighbors: int | None = None,
        return_distance: bool = True,
    ) -> tuple[FloatArray, IntArray] | IntArray:
        """Find the nearest training series of each series.

        Parameters
        ----------
        $X
        n_neighbors : int, default=None
            The number of neighbours. None takes the estimator's `n_neighbors`.
        return_distance : bool, default=True
            Whether to return the distances too.

        Returns
        -------
        distances : ndarray of shape (n_series, n_neighbors)
            The DTW distances after the channels are weighted, nearest first. They are
            left out if `return_distance` is False.
        indices : ndarray of shape (n_series, n_neighbors)
            The positions of the neighbours in the training set.
        """
        distances, rows = self._find_nearest(X, n_neighbors)
        return (distances, rows) if return_distance else rows

    @shared_docs
    def predict_proba(self, X: SeriesLike) -> FloatArray:
        """Return each class's share of the votes.

        Parameters
        ----------
        $X

        Returns
        -------
        $probabilities
        """
        distances, rows = self._find_nearest(X, None)
        votes = np.ones(rows.shape)
        if self.weights == "distance":
            # Relative to the nearest, so that an exact match outvotes all others.
            np.divide(distances[:, :1], distances, out=votes, where=distances > 0)
        shares = np.zeros((len(rows), len(self.classes_)))
        np.add.at(shares, (np.arange(len(rows))[:, None], self._labels[rows]), votes)
        return shares / shares.sum(axis=1, keepdims=True)

    @shared_docs
    def predict(self, X: SeriesLike) -> NDArray[Any]:
        """Predict the class with the most votes.

        Parameters
        ----------
        $X

        Returns
        -------
        $predictions
        """
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def _find_nearest(
        self, X: SeriesLike, count: int | None
    ) -> tuple[FloatArray, IntArray]:
        queries, _ = self._read_new(X)
        count = self.n_neighbors if count is None else count
        self._check_neighbor_count(count)
        costs, rows = self._search.find_nearest(
            apply_factors(queries, self._factors), count, self.n_jobs, self.verbose
        )
        return cast_like_input(np.sqrt(costs), queries), rows

    def _check_neighbor_count(self, count: int) -> None:
        rules.check(type(self).__name__, rules.get_rules(type(self)), n_neighbors=count)
        if count > len(self._labels):
            raise ValueError(
                f"n_neighbors={count} is more than the number of training series "
                f"(n_samples={len(self._labels)}). Lower n_neighbors."
            )
