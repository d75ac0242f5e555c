"""Slow and obvious versions, which share no code with skts."""

import numpy as np
from scipy.spatial.distance import cdist


def generate_series(sampler, X, y=None, n_copies=1):
    """Return the new series, and the row that each comes from."""
    sampler.set_params(n_copies=n_copies, sampling_strategy=None, random_state=0)
    X_new, _ = sampler.fit_resample(X, y)
    return X_new[len(X) :], sampler.source_indices_[len(X) :]


def make_shape_windows(series, size):
    padded = np.pad(series, [(size // 2, (size - 1) // 2), (0, 0)], "edge")
    return np.array([padded[t : t + size].ravel() for t in range(len(series))])


def align(x, y, window=1):
    """Return the matched steps of each, and the distance, in a band of a tenth."""
    costs = cdist(
        make_shape_windows(x, window), make_shape_windows(y, window), "sqeuclidean"
    )
    radius = -(-max(len(x), len(y)) // 10)
    low, high = sorted([0, len(y) - len(x)])
    best = {(-1, -1): (0, [])}
    for i, j in np.ndindex(costs.shape):
        if low - radius <= j - i <= high + radius:
            earlier = {(i - 1, j - 1), (i - 1, j), (i, j - 1)} & best.keys()
            cost, path = min(best[cell] for cell in earlier)
            best[i, j] = cost + costs[i, j], [*path, (i, j)]
    cost, path = best[len(x) - 1, len(y) - 1]
    return *np.transpose(path), cost**0.5


def dba(start, members, weights, n_iter):
    for _ in range(n_iter):
        sums, totals = np.zeros(start.shape), np.zeros((len(start), 1))
        for member, weight in zip(members, weights, strict=True):
            for i, j in zip(*align(start, member)[:2], strict=True):
                sums[i] += weight * member[j]
                totals[i] += weight
        start = sums / totals
    return start
