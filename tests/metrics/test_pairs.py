"""The lane engine against naive recurrences, on seeded random batches."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context

from skts._core import Batch
from skts._elastic import pairs as _pairs
from skts._elastic.pairs import Pairs, compute_soft_dtw_gradients
from tests import naive

seeds = pytest.mark.parametrize("seed", range(12))


def make_random_case(seed, longest=22, unsplit=False):
    """Return two batches, some pairs of them, and a radius."""
    rng = np.random.default_rng(seed)
    n_channels, is_ragged = [1, 1, 3][seed % 3], seed % 2
    batches = []
    for _ in range(2):
        lengths = rng.integers(1, longest, 5 if is_ragged else 1).repeat(
            1 if is_ragged else 5
        )
        series = [rng.normal(size=(length, n_channels)) for length in lengths]
        batches.append(Batch.from_list([s.round() if unsplit else s for s in series]))
    rows = rng.integers(5, size=(2, rng.integers(1, 20)))
    return *batches, *rows, [None, 0, 1, 4][seed // 3 % 4]


def iter_pairs(function, x, y, x_rows, y_rows, radius, **options):
    return [
        function(x[i], y[j], radius, **options)
        for i, j in zip(x_rows, y_rows, strict=True)
    ]


@seeds
@pytest.mark.parametrize("window", [None, 2, 5])
def test_costs_match_naive_within_bounds(seed, window):
    case = make_random_case(seed)
    expected = iter_pairs(naive.cost, *case, window=window or 1)
    assert_allclose(Pairs(*case, window=window).compute_costs(), expected, rtol=1e-12)


@seeds
@pytest.mark.parametrize("window", [None, 4])
@pytest.mark.parametrize("memory", [1024, 1e-4], ids=["whole", "in blocks"])
def test_paths_and_their_ties_match_naive_within_bounds(seed, window, memory):
    case = make_random_case(seed, longest=30, unsplit=True)
    with config_context(working_memory=memory):
        paths = Pairs(*case, window=window).compute_paths()
    expected = iter_pairs(naive.path, *case, window=window or 1)
    assert [
        list(map(tuple, paths[k].tolist())) for k in range(len(expected))
    ] == expected
    assert_array_equal(paths.costs, Pairs(*case, window=window).compute_costs())


@pytest.mark.parametrize("seed", range(48))
def test_cutoffs_abandon_only_what_exceeds_them_within_bounds(seed):
    case = make_random_case(seed, longest=90, unsplit=seed % 5 == 0)
    exact = Pairs(*case).compute_costs()
    rng = np.random.default_rng(seed)
    for factors in [1], [0.1, 0.5], [0, 0.99, 1, 1.1], [0.3, np.inf]:
        cutoffs = rng.choice(factors, len(exact)) * np.maximum(exact, 1e-9)
        expected = np.where(exact <= cutoffs, exact, np.inf)
        assert_array_equal(Pairs(*case).compute_costs(cutoffs), expected)


@seeds
@pytest.mark.parametrize("gamma", [1e-3, 0.7, 100])
def test_soft_costs_match_naive_within_bounds(seed, gamma):
    case = make_random_case(seed)
    expected = iter_pairs(naive.cost, *case, gamma=gamma)
    assert_allclose(Pairs(*case).compute_soft_costs(gamma), expected, rtol=1e-11)


@seeds
@pytest.mark.parametrize("memory", [1024, 1e-4], ids=["whole", "in blocks"])
def test_gradients_match_finite_differences_within_bounds(seed, memory):
    x, y, x_rows, *rest = make_random_case(seed, longest=40)
    with config_context(working_memory=memory):
        values, gradients = Pairs(x, y, x_rows, *rest).compute_soft_gradients(0.5)
    assert_array_equal(values, Pairs(x, y, x_rows, *rest).compute_soft_costs(0.5))
    perturbation = Batch(
        np.random.default_rng(0).normal(0, 1e-6, x.values.shape), x.offsets
    )
    above, below = (
        Pairs(Batch(x.values + step, x.offsets), y, x_rows, *rest).compute_soft_costs(
            0.5
        )
        for step in (perturbation.values, -perturbation.values)
    )
    slopes = [np.vdot(gradients[k], perturbation[row]) for k, row in enumerate(x_rows)]
    assert_allclose(slopes, (above - below) / 2, rtol=1e-5, atol=1e-12)


@pytest.mark.parametrize("seed", [4, 5])
def test_results_do_not_depend_on_tasks_or_threads(seed, monkeypatch):
    x, y, *_ = make_random_case(seed)
    rows = np.random.default_rng(0).integers(5, size=(2, 100))

    def compute_results(n_jobs):
        pairs = Pairs(x, y, *rows, n_jobs=n_jobs)
        paths = pairs.compute_paths()
        steps = np.concatenate([paths[k] for k in range(100)])
        return pairs.compute_costs(), steps, pairs.compute_soft_gradients(1)[1].values

    unsplit = compute_results(1)
    monkeypatch.setattr(_pairs, "TASK_CELLS", 1)
    for part, expected in zip(compute_results(2), unsplit, strict=True):
        assert_array_equal(part, expected)


@pytest.mark.parametrize("radius", [None, 2])
def test_gradients_of_y_equal_those_of_the_swapped_pairs_within_bounds(radius, rng):
    x, y = (
        Batch.from_list([rng.normal(size=(n, 2)) for n in lengths])
        for lengths in ([30, 1, 9, 17, 5], [12, 6, 9, 40, 1])
    )
    with config_context(working_memory=1e-4):
        values, *gradients = compute_soft_dtw_gradients(x, y, 0.5, radius)
    expected_values, *expected = compute_soft_dtw_gradients(y, x, 0.5, radius)
    assert_allclose(values, expected_values)
    for actual, swapped in zip(gradients, reversed(expected), strict=True):
        assert_allclose(actual.values, swapped.values, atol=1e-10)
