import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree
from scipy.special import softmax
from scipy.stats import multivariate_normal

from skts.augmentation import GaussianSampler, GaussianTreeSampler
from skts.augmentation._mixers import chow_liu
from skts.augmentation._mixers.chow_liu import GaussianTree, fit_mixture
from tests.augmentation.naive import generate_series
from tests.discovery import waves


def fit_naive_tree(table, weights, n_channels=1, max_lag=np.inf):
    """Return the mean, the covariance and the edges of the Chow-Liu tree."""
    full = np.cov(table.T, aweights=weights, bias=True)
    spreads = np.sqrt(full.diagonal())
    correlations = full / np.outer(spreads, spreads)
    information = -np.log(1 - np.triu(correlations, 1) ** 2) / 2
    steps = np.arange(len(full)) // n_channels
    information[abs(steps - steps[:, None]) > max_lag] = 0
    tree = minimum_spanning_tree(-information)
    # In a tree, correlations multiply along the path.
    implied = np.eye(len(full))
    for start, row in enumerate(implied):
        order, parents = breadth_first_order(tree, start, directed=False)
        for node in order[1:]:
            row[node] = row[parents[node]] * correlations[node, parents[node]]
    edges = set(map(frozenset, zip(*tree.nonzero(), strict=True)))
    return np.average(table, 0, weights), implied * np.outer(spreads, spreads), edges


def get_edges(parents):
    return {frozenset(pair) for pair in enumerate(parents) if pair[0] != pair[1]}


def sample_random_tree(n_rows, n_nodes, rng):
    """Return draws of unit variance from a random tree, and its parents."""
    table, parents = rng.normal(size=(n_rows, n_nodes)), np.arange(n_nodes)
    order = rng.permutation(n_nodes)
    for rank, node in enumerate(order[1:], start=1):
        parents[node] = rng.choice(order[:rank])
        slope = rng.choice([-0.8, 0.8])
        table[:, node] = slope * table[:, parents[node]] + 0.6 * table[:, node]
    return table, parents


@pytest.mark.parametrize(
    ("length", "n_channels", "max_lag"),
    [(1, 2, 1), (9, 1, 9), (130, 1, 130), (130, 1, 1), (43, 3, 2), (2, 70, 1)],
)
def test_tree_matches_naive(length, n_channels, max_lag, rng, monkeypatch):
    monkeypatch.setattr(chow_liu, "_PRODUCTS_PER_CALL", 1000)
    monkeypatch.setattr(chow_liu, "_VARIANCE_FLOOR", 0)
    table = rng.normal(size=(12, length * n_channels))
    weights = rng.random(12) * (np.arange(12) > 1)
    mean, covariance, edges = fit_naive_tree(table, weights, n_channels, max_lag)
    tree = GaussianTree.fit(table, weights, n_channels, max_lag)
    assert get_edges(tree.parents) == edges
    root = tree.transform_noise(np.eye(len(mean))) - mean
    assert_allclose(root.T @ root, covariance, atol=1e-10)
    expected = multivariate_normal(mean, covariance).logpdf(table)
    assert_allclose(tree.compute_log_density(table), expected)


def test_expectation_maximisation_matches_naive(rng):
    table, start = rng.normal(size=(60, 4)), rng.dirichlet([0.3] * 3, 60).T
    expected = start
    for _ in range(4):
        scores = [
            multivariate_normal(*fit_naive_tree(table, row_values)[:2]).logpdf(table)
            + np.log(row_values.mean())
            for row_values in expected
        ]
        expected = softmax(scores, axis=0)
    assert_allclose(fit_mixture(table, start, 1, 4, 4)[1], expected, atol=1e-4)


def test_planted_trees_with_equal_means_and_variances_are_recovered(rng):
    (first, first_parents), (second, other_parents) = (
        sample_random_tree(n_rows, 12, rng) for n_rows in (700, 300)
    )
    start = rng.dirichlet([1, 1], 1000).T
    trees, shares = fit_mixture(np.vstack([first, second]), start, 1, 12, 100)
    large, small = np.argsort(-shares.sum(axis=1))
    assert get_edges(trees[large].parents) == get_edges(first_parents)
    assert get_edges(trees[small].parents) == get_edges(other_parents)
    assert shares[large].mean() == pytest.approx(0.7, abs=0.02)


def test_new_series_follow_planted_mode_of_their_source(rng):
    modes = [
        sample_random_tree(n, 12, rng)[0] + level
        for n, level in [(600, 0), (300, 9), (300, -9)]
    ]
    X = np.vstack(modes)
    new, sources = generate_series(
        GaussianTreeSampler(3, max_lag=None), X, [0] * 1200, 10
    )
    for level, mode in zip([0, 1, -1], modes, strict=True):
        drawn = new[np.round(X[sources].mean(axis=1) / 9) == level]
        assert_allclose(drawn.mean(axis=0), mode.mean(axis=0), atol=0.1)
        assert_allclose(np.cov(drawn.T), np.cov(mode.T), atol=0.2)


def test_gap_between_two_small_modes_stays_empty(rng):
    X = np.repeat([-3, 3], 6)[:, None] + rng.normal(0, 0.3, (12, 50))
    trees, gaussian = (
        np.abs(generate_series(cls(), X, [0] * 12, 20)[0].mean(axis=1)).min()
        for cls in (GaussianTreeSampler, GaussianSampler)
    )
    assert gaussian < 1 < 2 < trees


@pytest.mark.parametrize("size", [2, 3, 6, 7, 20])
def test_small_classes_keep_constant_steps_and_get_no_copies(size):
    X, y = waves((size,))
    X[0] += 2  # k-means gives it a cluster of its own
    X[:, :4], X[:, 12, 0], X[..., 1] = 0.3, -1, 7
    new = generate_series(GaussianTreeSampler(5), X, y, 10)[0]
    is_constant = np.ptp(X, axis=0) == 0
    assert_array_equal(new[:, is_constant], np.tile(X[0, is_constant], (len(new), 1)))
    assert len(np.unique(np.vstack([X, new]).round(8), axis=0)) == 11 * size


def test_class_of_equal_series_gives_that_series():
    X = np.tile(np.arange(5.0), (9, 1))
    assert_array_equal(generate_series(GaussianTreeSampler(), X, [0] * 9)[0], X)


@pytest.mark.parametrize("size", [2, 3, 8, 30])
def test_tied_correlations_are_unit_invariant(size):
    X, y = waves((size,), n_channels=3)
    X[..., 2] = X[..., 0] > 0
    scale, offset = np.array([1e3, 1e-4, 7]), np.array([1e5, -3, 273])
    plain, changed = (
        generate_series(GaussianTreeSampler(), values, y, 3)[0]
        for values in (X, X * scale + offset)
    )
    assert_allclose((changed - offset) / scale, plain, atol=1e-6)
    assert set(plain[..., 2].flat) == {0, 1}


def test_lagged_channel_dependence_is_preserved(rng):
    leader = rng.normal(size=(40, 33))
    X = np.stack([leader[:, 3:], -2 * leader[:, :-3]], axis=2)
    near, far = (
        generate_series(GaussianTreeSampler(max_lag=lag), X, [0] * 40)[0]
        for lag in (2, 3)
    )
    assert_allclose(far[:, 3:, 1], -2 * far[:, :-3, 0], atol=1e-6)
    assert np.std(near[:, 3:, 1] + 2 * near[:, :-3, 0]) > 1


def test_memory_does_not_grow_with_square_of_length(rng):
    X, sampler = rng.normal(size=(6, 3000)), GaussianTreeSampler(max_lag=None)
    sampler.fit_resample(X[:, :9], [0] * 6)
    tracemalloc.start()
    sampler.fit_resample(X, [0] * 6)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * X.nbytes
