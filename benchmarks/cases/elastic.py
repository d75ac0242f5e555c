"""Soft-DTW, k-means and nearest neighbours beside tslearn, aeon and dtaidistance."""

from collections.abc import Callable
from functools import partial

import numpy as np
from aeon.classification.distance_based import KNeighborsTimeSeriesClassifier
from aeon.distances import soft_dtw_distance, soft_dtw_pairwise_distance
from dtaidistance.subsequence.subsequencesearch import subsequence_search
from tslearn import metrics, neighbors
from tslearn.barycenters import dtw_barycenter_averaging, softdtw_barycenter
from tslearn.clustering import TimeSeriesKMeans
from tslearn.utils import to_time_series_dataset

from benchmarks.cases.dtw import (
    compute_dtai_matrix,
    run_dtai_dba,
    to_aeon_window,
    to_dtai_series,
)
from benchmarks.cases.estimators import (
    Learner,
    Transformer,
    channels_first,
    classifier_case,
    rows_of,
)
from benchmarks.timing import Case, same_values
from skts.barycenters import dba, soft_dba
from skts.cluster import BarycenterKMeans
from skts.metrics import cdist_soft_dtw, soft_dtw, soft_dtw_alignment
from skts.neighbors import (
    DBACentroidClassifier,
    KNeighborsDTWClassifier,
    SoftDBACentroidClassifier,
)

ROUNDS, DBA_ITERATIONS, SOFT_ITERATIONS, CENTROID_ITERATIONS = 2, 30, 10, 10


def assert_same_magnitudes(ours, theirs) -> None:
    """Aeon returns absolute values."""
    same_values(abs(ours), abs(theirs))


def make_soft_distance_case(name: str, X, _) -> Case:
    x, y = X
    pair = [x.astype(float), y.astype(float)]
    peers = {
        "tslearn": partial(metrics.soft_dtw, *pair),
        "aeon": partial(soft_dtw_distance, *channels_first(pair)),
    }
    return Case(partial(soft_dtw, x, y), peers, assert_same_magnitudes)


def make_soft_alignment_case(name: str, X, _) -> Case:
    x, y = X
    peer = partial(metrics.soft_dtw_alignment, x.astype(float), y.astype(float))
    return Case(
        partial(soft_dtw_alignment, x, y),
        {"tslearn": peer},
        lambda ours, theirs: same_values(ours[0], theirs[0]),
    )


def make_soft_matrix_case(name: str, X, y) -> Case:
    X, Y = X[: len(X) // 2], X[len(X) // 2 :]
    padded = to_time_series_dataset(X), to_time_series_dataset(Y)
    swapped = channels_first(X), channels_first(Y)
    peers = {
        "tslearn": partial(metrics.cdist_soft_dtw, *padded),
        "aeon": partial(soft_dtw_pairwise_distance, *swapped),
    }
    return Case(partial(cdist_soft_dtw, X, Y), peers, assert_same_magnitudes)


def assert_no_worse(cost: Callable, ours: np.ndarray, theirs: np.ndarray) -> None:
    """Allow for optimisers that differ in their last steps, and end a little apart."""
    assert cost(ours) <= cost(theirs) + 0.01 * abs(cost(theirs))


def make_soft_dba_case(name: str, members, y) -> Case:
    def objective(centre: np.ndarray) -> float:
        return cdist_soft_dtw([centre], members).mean()

    peer = partial(softdtw_barycenter, to_time_series_dataset(members), gamma=1)
    ours = partial(soft_dba, members, gamma=1)
    return Case(ours, {"tslearn": peer}, partial(assert_no_worse, objective))


def run_dtai_kmeans(X, starts: np.ndarray, n_rounds: int) -> np.ndarray:
    """Dtaidistance's own k-means takes no starts, so this joins its two C routines."""
    centres = starts
    for _ in range(n_rounds):
        labels = compute_dtai_matrix(X, centres).argmin(axis=1)
        centres = [
            run_dtai_dba(rows_of(X, labels == k), centre, DBA_ITERATIONS, 1e-9)
            for k, centre in enumerate(centres)
        ]
    compute_dtai_matrix(X, centres)  # the final assignment, which the others make too
    return np.array(centres)


def make_kmeans_case(name: str, X, y, metric: str = "dtw") -> Case:
    longest = max(map(len, X))
    starts = np.array([x[np.arange(longest) * len(x) // longest] for x in X[:3]])
    iterations = DBA_ITERATIONS if metric == "dtw" else SOFT_ITERATIONS
    shared = {"metric": metric, "max_iter": ROUNDS, "tol": 0}
    shared |= {"n_clusters": len(starts), "max_iter_barycenter": iterations}
    ours = BarycenterKMeans(gamma=1, divergence=False, init=starts, **shared).fit(X)
    shared["max_iter"] = n_rounds = ours.n_iter_

    def inertia(centres: np.ndarray) -> float:
        return cdist_soft_dtw(X, centres, gamma=ours.gamma_).min(axis=1).sum()

    def tslearn(X) -> np.ndarray:
        model = TimeSeriesKMeans(init=starts.astype(float), **shared)
        return model.fit(to_time_series_dataset(X)).cluster_centers_

    peers = {"tslearn": partial(tslearn, X)}
    steps = {"skts": ours, "tslearn": TimeSeriesKMeans(init=starts, **shared)}
    if metric == "dtw":
        peers["dtaidistance"] = partial(run_dtai_kmeans, X, starts, n_rounds)
        steps["dtaidistance"] = Transformer(
            lambda X, _: partial(
                compute_dtai_matrix, Y=run_dtai_kmeans(X, starts, n_rounds)
            )
        )
    return Case(
        lambda: ours.fit(X).cluster_centers_,
        peers,
        partial(assert_no_worse, inertia),
        steps=steps,
    )


def make_neighbor_peers(radius: int | None = None) -> dict[str, Learner]:
    def tslearn(X, y):
        band = {} if radius is None else {"sakoe_chiba_radius": radius}
        model = neighbors.KNeighborsTimeSeriesClassifier(
            1, metric="dtw", metric_params=band
        ).fit(to_time_series_dataset(X), y)
        return lambda queries: model.predict(to_time_series_dataset(queries))

    def aeon(X, y):
        band = {"window": to_aeon_window(radius, len(X[0]))}
        model = KNeighborsTimeSeriesClassifier(distance_params=band)
        model.fit(channels_first(X), y)
        return lambda queries: model.predict(channels_first(queries))

    def dtaidistance(X, y, use_lb: bool):
        """Run its search, which abandons early, with or without lower bounds."""
        options = {"use_c": True} | ({} if radius is None else {"window": radius + 1})
        series = [to_dtai_series(x) for x in X]

        def nearest(query: np.ndarray) -> int:
            search = subsequence_search(query, series, dict(options), use_lb=use_lb)
            return search.best_match().idx

        return lambda queries: y[[nearest(to_dtai_series(query)) for query in queries]]

    return {
        "tslearn": tslearn,
        "aeon": aeon,
        "dtaidistance": partial(dtaidistance, use_lb=False),
        "dtaidistance, bounds": partial(dtaidistance, use_lb=True),
    }


def fit_nearest_centroid(average: Callable, distances: Callable, X, y) -> Callable:
    """Be the classifier that a user builds from a peer's average and distance."""
    classes = np.unique(y)
    centroids = [average(rows_of(X, y == label)) for label in classes]
    return lambda queries: classes[distances(queries, centroids).argmin(axis=1)]


def compute_dtai_average(members) -> np.ndarray:
    is_array = isinstance(members, np.ndarray)
    start = members.mean(axis=0) if is_array else dba(members, max_iter=0)
    return run_dtai_dba(members, start, CENTROID_ITERATIONS, 1e-5)


TSLEARN_CENTROIDS = partial(
    fit_nearest_centroid,
    partial(dtw_barycenter_averaging, max_iter=CENTROID_ITERATIONS),
    metrics.cdist_dtw,
)


def assert_mostly_equal(ours: np.ndarray, theirs: np.ndarray) -> None:
    """Centroids differ by their stopping rules, and so may the closest calls."""
    assert np.mean(ours == theirs) >= 0.8


def make_elastic_case(name: str, X, y) -> Case:
    if name == "KNeighborsDTWClassifier":
        peers = make_neighbor_peers()
        if X[0].shape[1] > 1:
            del peers["dtaidistance, bounds"]  # they are for one channel
        return classifier_case(KNeighborsDTWClassifier(), peers, X, y)
    if name == "DBACentroidClassifier":
        ours = DBACentroidClassifier(max_iter=CENTROID_ITERATIONS)
        dtaidistance = partial(
            fit_nearest_centroid, compute_dtai_average, compute_dtai_matrix
        )
        peers = {"tslearn": TSLEARN_CENTROIDS, "dtaidistance": dtaidistance}
    else:
        shared = {"gamma": 1, "max_iter": CENTROID_ITERATIONS}
        ours = SoftDBACentroidClassifier(divergence=False, **shared)
        average = partial(softdtw_barycenter, **shared)
        peers = {
            "tslearn": partial(fit_nearest_centroid, average, metrics.cdist_soft_dtw)
        }
    return classifier_case(ours, peers, X, y, assert_mostly_equal)


def make_search_case(name: str, X, y, radius: int | None = None) -> Case:
    """Time only the prediction of the last hundred series."""
    X, y, queries = X[:-100], y[:-100], X[-100:]
    peers = {
        peer: partial(learn(X, y), queries)
        for peer, learn in make_neighbor_peers(radius).items()
    }
    ours = KNeighborsDTWClassifier(radius=radius).fit(X, y)
    return Case(partial(ours.predict, queries), peers)
