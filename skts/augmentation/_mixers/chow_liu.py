"""Gaussian trees, and the fit of their mixtures by expectation-maximisation.

The nodes are the columns of a table of flattened series: a channel at a time step.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skts._core import FloatArray, IntArray, iter_chunks, jit
from skts.augmentation._mixers.gaussian import NEGLIGIBLE

# A tree fitted to fewer series could only copy them, or draw on the line between two.
MIN_TREE_SERIES = 3
# Added to the variances of the likelihood alone, so that constant nodes stay constant.
_VARIANCE_FLOOR = 1e-6
_MIN_WEIGHT = 1e-6
_TOLERANCE = 0.01
# Prim's algorithm keeps the best link of each block, and so scans few nodes in a round.
_BLOCK = 64
# About a tenth of a second, after which Ctrl-C can take effect.
_PRODUCTS_PER_CALL = 2**28


@dataclass(frozen=True)
class GaussianTree:
    """A Gaussian in which each node is a linear function of its parent, plus noise.

    `order` puts each node after its parent. The root is its own parent, with slope 0.
    `variances` are those of the noise.
    """

    mean: FloatArray
    order: IntArray
    parents: IntArray
    slopes: FloatArray
    variances: FloatArray

    @classmethod
    def fit(
        cls, table: FloatArray, weights: FloatArray, n_channels: int, max_lag: int
    ) -> Self:
        """Return the likeliest tree for weighted rows, of about unit spread."""
        rows = np.flatnonzero(weights > _MIN_WEIGHT)
        shares = weights[rows] / weights[rows].sum()
        units = table[rows]
        mean = shares @ units
        units -= mean
        units *= np.sqrt(shares)[:, None]
        variances = np.einsum("ij,ij->j", units, units)
        variances[variances < NEGLIGIBLE] = 0
        spreads = np.sqrt(variances)
        inverses = 1 / np.where(spreads > 0, spreads, np.inf)
        units *= inverses
        order, parents = build_chow_liu_tree(units, n_channels, max_lag)
        correlations = np.einsum("ij,ij->j", units, units.take(parents, axis=1))
        correlations[order[0]] = 0
        unexplained = 1 - correlations**2
        unexplained[unexplained < NEGLIGIBLE] = 0
        slopes = correlations * spreads * inverses[parents]
        return cls(mean, order, parents, slopes, variances * unexplained)

    def compute_log_density(self, table: FloatArray) -> FloatArray:
        """Return the logarithm of the density at each row."""
        residuals = table - self.mean
        residuals -= self.slopes * residuals.take(self.parents, axis=1)
        variances = self.variances + _VARIANCE_FLOOR
        squares = np.square(residuals, out=residuals) @ (1 / variances)
        return np.asarray(-(squares + np.log(2 * np.pi * variances).sum()) / 2)

    def transform_noise(self, noise: FloatArray) -> FloatArray:
        """Turn rows of unit noise into draws."""
        draws = noise * np.sqrt(self.variances)
        _add_parents(draws, self.order, self.parents, self.slopes)
        draws += self.mean
        return draws


def fit_mixture(
    table: FloatArray, start: FloatArray, n_channels: int, max_lag: int, max_iter: int
) -> tuple[list[GaussianTree], FloatArray]:
    """Return the trees, and their responsibilities, ``(n_trees, n_rows)``.

    `start` holds the first responsibilities. A tree with too few members is dropped.
    """
    responsibilities = start
    for _ in range(max_iter):
        sizes = responsibilities.sum(axis=1)
        is_kept = (sizes.round() >= MIN_TREE_SERIES) | (sizes == sizes.max())
        before, sizes = responsibilities[is_kept], sizes[is_kept]
        trees = [GaussianTree.fit(table, row, n_channels, max_lag) for row in before]
        scores = np.array([tree.compute_log_density(table) for tree in trees])
        scores += np.log(sizes)[:, None]
        responsibilities = np.exp((scores - scores.max(axis=0)).clip(-100))
        responsibilities /= responsibilities.sum(axis=0)
        if np.abs(responsibilities - before).max() < _TOLERANCE:
            break
    return trees, responsibilities


def build_chow_liu_tree(
    units: FloatArray, n_channels: int, max_lag: int
) -> tuple[IntArray, IntArray]:
    """Return the order and the parents of the tree with the most mutual information.

    The product of two columns of `units` is their correlation, with whose square their
    mutual information rises. Prim's algorithm needs the correlations of one node at a
    time, so their matrix is never stored. No edge spans more than `max_lag` steps.
    """
    n_nodes = units.shape[1]
    order, parents = np.zeros((2, n_nodes), dtype=np.int64)
    # In float32, links that differ only by rounding tie, in any units of the data.
    links = np.full(n_nodes, -1, dtype=np.float32)
    block_links = links[::_BLOCK].copy()
    n_products = len(units) * min((2 * max_lag + 1) * n_channels, n_nodes)
    for part in iter_chunks(n_nodes, _PRODUCTS_PER_CALL // n_products):
        _grow_tree(units, n_channels, max_lag, order[part], parents, links, block_links)
    return order, parents


@jit
def _grow_tree(
    units: FloatArray,
    n_channels: int,
    max_lag: int,
    joined: IntArray,
    parents: IntArray,
    links: FloatArray,
    block_links: FloatArray,
) -> None:
    """Fill `joined` with the next nodes to join the tree.

    `links` holds each node's highest squared correlation with a node of the tree: -1
    if none is within reach, and -2 once it has joined.
    """
    scratch = np.empty(len(links))
    for rank in range(len(joined)):
        first = int(block_links.argmax()) * _BLOCK
        node = first + int(links[first : first + _BLOCK].argmax())
        joined[rank], links[node] = node, -2
        step = node // n_channels
        low = max(step - max_lag, 0) * n_channels
        high = min((step + max_lag + 1) * n_channels, len(links))
        correlations = scratch[: high - low]
        correlations[:] = 0
        for row in range(len(units)):
            unit, others = units[row, node], units[row, low:high]
            for index in range(len(others)):
                correlations[index] += unit * others[index]
        near_links, near_parents = links[low:high], parents[low:high]
        for index in range(len(correlations)):
            link = np.float32(correlations[index] ** 2)
            if -2 < near_links[index] < link:
                near_links[index], near_parents[index] = link, node
        for block in range(low // _BLOCK, (high - 1) // _BLOCK + 1):
            best = np.float32(-2)
            for link in links[block * _BLOCK : (block + 1) * _BLOCK]:
                best = max(best, link)
            block_links[block] = best


@jit
def _add_parents(
    draws: FloatArray, order: IntArray, parents: IntArray, slopes: FloatArray
) -> None:
    for row in range(len(draws)):
        for node in order:
            draws[row, node] += slopes[node] * draws[row, parents[node]]
