"""Slow, obvious versions of the elastic kernels. They import nothing from skts."""

import math

import numpy as np
from scipy.special import logsumexp


def in_band(i, j, n, m, radius):
    if radius is None:
        return True
    if n > m:
        return in_band(j, i, m, n, radius)
    return i - radius <= j <= i + (m - n) + radius


def local_costs(x, y, window=1):
    x, y = (
        np.pad(s, [(window // 2, (window - 1) // 2), (0, 0)], "edge") for s in (x, y)
    )
    return np.array(
        [
            [
                np.sum((x[i : i + window] - y[j : j + window]) ** 2)
                for j in range(len(y) - window + 1)
            ]
            for i in range(len(x) - window + 1)
        ]
    )


def accumulate(costs, radius=None, gamma=0):
    n, m = costs.shape
    table = np.full((n + 1, m + 1), math.inf)
    table[0, 0] = 0
    for i in range(n):
        for j in range(m):
            if in_band(i, j, n, m, radius):
                before = table[i, j], table[i, j + 1], table[i + 1, j]
                best = min(before)
                if gamma:
                    best -= gamma * math.log(
                        sum(math.exp((best - d) / gamma) for d in before)
                    )
                table[i + 1, j + 1] = costs[i, j] + best
    return table


def cost(x, y, radius=None, gamma=0, window=1):
    return accumulate(local_costs(x, y, window), radius, gamma)[-1, -1]


def path(x, y, radius=None, window=1):
    table = accumulate(local_costs(x, y, window), radius)
    steps = [(len(x), len(y))]
    while steps[-1] != (1, 1):
        i, j = steps[-1]
        steps.append(
            min([(i - 1, j - 1), (i - 1, j), (i, j - 1)], key=table.__getitem__)
        )
    return [(i - 1, j - 1) for i, j in reversed(steps)]


def every_path(n, m):
    if n == m == 1:
        return [[(0, 0)]]
    shorter = [(n - 1, m - 1), (n - 1, m), (n, m - 1)]
    return [
        [*p, (n - 1, m - 1)] for a, b in shorter if a and b for p in every_path(a, b)
    ]


def soft_by_enumeration(x, y, gamma, radius=None):
    """Return the soft-DTW value and expected alignment, from their definitions."""
    n, m = len(x), len(y)
    paths = [p for p in every_path(n, m) if all(in_band(*c, n, m, radius) for c in p)]
    costs = local_costs(x, y)
    energies = np.array([-sum(costs[cell] for cell in p) / gamma for p in paths])
    alignment = np.zeros((n, m))
    for p, energy in zip(paths, energies, strict=True):
        alignment[tuple(np.transpose(p))] += math.exp(energy - logsumexp(energies))
    return -gamma * logsumexp(energies), alignment


def dba_step(center, series, weights, radius=None):
    sums, totals = np.zeros_like(center), np.zeros((len(center), 1))
    for member, weight in zip(series, weights, strict=True):
        for i, j in path(center, member, radius):
            sums[i] += weight * member[j]
            totals[i] += weight
    return sums / totals


def stretch(x, length):
    positions = np.linspace(0, len(x) - 1, length)
    return np.column_stack([np.interp(positions, np.arange(len(x)), c) for c in x.T])
