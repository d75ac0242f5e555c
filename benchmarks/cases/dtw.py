"""DTW and DBA beside tslearn, aeon, dtaidistance and tsdistances."""

from functools import partial

import numpy as np
from aeon.clustering.averaging import elastic_barycenter_average
from aeon.distances import dtw_alignment_path, dtw_distance, dtw_pairwise_distance
from dtaidistance import dtw as dtai
from dtaidistance import dtw_barycenter, dtw_ndim
from tslearn import metrics as tslearn
from tslearn.barycenters import dtw_barycenter_averaging
from tslearn.utils import to_time_series_dataset

from benchmarks.cases import tsdistances_peer
from benchmarks.cases.estimators import channels_first, is_ragged
from benchmarks.timing import Case
from skts.barycenters import dba
from skts.metrics import cdist_dtw, dtw, dtw_path, find_matches


def to_dtai_series(x: np.ndarray) -> np.ndarray:
    """Dtaidistance takes float64, and is faster without an axis of one channel."""
    return np.ascontiguousarray(x if x.shape[1] > 1 else x[:, 0], dtype=float)


def get_dtai_module(x: np.ndarray):
    return dtw_ndim if x.shape[1] > 1 else dtai


def compute_dtai_matrix(X, Y, radius=None) -> np.ndarray:
    n, all_series = len(X), [to_dtai_series(x) for x in (*X, *Y)]
    block, window = (
        ((0, n), (n, len(all_series))),
        None if radius is None else radius + 1,
    )
    options = {"block": block, "window": window, "compact": True, "parallel": False}
    return np.reshape(
        get_dtai_module(X[0]).distance_matrix_fast(all_series, **options), (n, -1)
    )


def run_dtai_dba(members, start, max_iter: int, tol: float | None = None) -> np.ndarray:
    series, centre = [to_dtai_series(x) for x in members], to_dtai_series(start).copy()
    series = series if is_ragged(members) else np.array(series)
    centre = dtw_barycenter.dba_loop(series, centre, max_iter, tol, use_c=True)
    return np.reshape(centre, start.shape)


def to_aeon_window(radius: int | None, length: int) -> float | None:
    """Aeon takes a share, and rounds it down."""
    return None if radius is None else (radius + 0.5) / length


def make_matrix_case(name: str, X, y, radius: int | None = None) -> Case:
    X, Y = X[: len(X) // 2], X[len(X) // 2 :]
    padded = to_time_series_dataset(X), to_time_series_dataset(Y)
    swapped = channels_first(X), channels_first(Y)
    window = to_aeon_window(radius, len(X[0]))
    peers = {
        "tslearn": partial(tslearn.cdist_dtw, *padded, sakoe_chiba_radius=radius),
        "aeon": lambda: np.sqrt(dtw_pairwise_distance(*swapped, window=window)),
        "dtaidistance": partial(compute_dtai_matrix, X, Y, radius),
    }
    if radius is None and tsdistances_peer.supports(X):  # its band is another shape
        peers["tsdistances"] = tsdistances_peer.DistanceMatrix(X, Y)
    return Case(partial(cdist_dtw, X, Y, radius=radius), peers)


def make_distance_case(name: str, X, _) -> Case:
    x, y = X
    swapped = channels_first([x.astype(float), y.astype(float)])
    flat = to_dtai_series(x), to_dtai_series(y)
    peers = {
        "tslearn": partial(tslearn.dtw, *flat),
        "aeon": lambda: dtw_distance(*swapped) ** 0.5,
        "dtaidistance": partial(get_dtai_module(x).distance_fast, *flat),
    }
    return Case(partial(dtw, x, y), peers)


def assert_same_path(ours, theirs) -> None:
    assert ours[0] == [tuple(cell) for cell in theirs]


def make_path_case(name: str, X, _) -> Case:
    x, y = X
    swapped = channels_first([x.astype(float), y.astype(float)])
    flat = to_dtai_series(x), to_dtai_series(y)
    peers = {
        "tslearn": lambda: tslearn.dtw_path(*flat)[0],
        "aeon": lambda: dtw_alignment_path(*swapped)[0],
        "dtaidistance": partial(dtai.warping_path_fast, *flat),
    }
    return Case(partial(dtw_path, x, y), peers, assert_same_path)


def make_matches_case(name: str, X, _, normalize: bool = False) -> Case:
    """Search the other series, end to end, for the first one."""
    query, recording = X[0], np.concatenate(X[1:])
    ours = partial(find_matches, query, recording, n_matches=1, normalize=normalize)
    if normalize:
        return Case(ours)

    def search_with_tslearn() -> list:
        path, distance = tslearn.dtw_subsequence_path(query, recording)
        return [[path[0][1], path[-1][1] + 1, distance]]

    def assert_same_match(actual, expected) -> None:
        np.testing.assert_allclose(actual, expected, rtol=1e-5)

    return Case(ours, {"tslearn": search_with_tslearn}, assert_same_match)


def make_dba_case(name: str, members, y) -> Case:
    start, padded = dba(members, max_iter=0), to_time_series_dataset(members)
    peers = {
        "tslearn": partial(
            dtw_barycenter_averaging, padded, None, start, max_iter=5, tol=0
        ),
        "dtaidistance": partial(run_dtai_dba, members, start, 5),
    }
    if not is_ragged(members):
        swapped = channels_first(members.astype(float))  # it fails on float32
        peers["aeon"] = lambda: (
            elastic_barycenter_average(swapped, max_iters=5, tol=0).T
        )
    return Case(partial(dba, members, max_iter=5, tol=0), peers)


def make_threads_case(name: str, X, y) -> Case:
    return Case(partial(cdist_dtw, X, n_jobs=2), {"n_jobs=1": partial(cdist_dtw, X)})
