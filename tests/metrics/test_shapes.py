"""Every shape of tile gives the same results, whichever processor runs the test."""

import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context

from skts._core import Batch, get_vector_width
from skts._core.tiles import Shape
from skts._elastic import pairs as _pairs
from skts._elastic.pairs import SHAPES, Pairs, choose_shape

ALL_SHAPES = list(dict.fromkeys(shape for row in SHAPES.values() for shape in row))
# Compiling takes seconds a shape, so those of other processors run as plain Python.
COMPILED = list(dict.fromkeys([*SHAPES[get_vector_width()], Shape(8, 4)]))


def compute_results(monkeypatch, shape, radius, n_channels=1, window=None, seed=0):
    """Return what DTW and then soft-DTW give for ragged pairs, traced in blocks."""
    monkeypatch.setattr(_pairs, "choose_shape", lambda *_: shape)
    rng = np.random.default_rng(seed)
    x, y = (
        Batch.from_list([rng.normal(size=(n, n_channels)) for n in lengths])
        for lengths in ([70, 33, 9, 1], [21, 40, 2])
    )
    rows = np.array([[0, 1, 2, 3, 1], [1, 0, 1, 2, 1]])
    pairs, single = Pairs(x, y, *rows, radius), Pairs(x, y, *rows[:, -1:], radius)
    alignment = np.zeros((33, 40))
    with config_context(working_memory=1e-4):
        paths = Pairs(x, y, *rows, radius, window=window).compute_paths()
        values, gradients = pairs.compute_soft_gradients(0.5)
        single.compute_soft_gradients(0.5, alignment)
    pruned = pairs.compute_costs(paths.costs * [1, 0.5, 1.1, 0, 0.99])
    hard = [paths.costs, pruned, *(paths[k].ravel() for k in range(5))]
    soft = [values, gradients.values.ravel(), alignment.ravel()]
    return np.concatenate(hard), np.concatenate(soft)


def run_as_python(monkeypatch):
    for name in "align", "soft_align":
        monkeypatch.setattr(_pairs, name, inspect.unwrap(getattr(_pairs, name)))


@pytest.mark.parametrize("radius", [None, 3])
@pytest.mark.parametrize("shape", COMPILED, ids=str)
def test_compiled_shapes_agree_bit_for_bit(monkeypatch, shape, radius):
    for seed in range(30):
        actual, expected = (
            np.concatenate(compute_results(monkeypatch, single, radius, seed=seed))
            for single in (shape, COMPILED[0])
        )
        assert_array_equal(actual, expected)


@pytest.mark.parametrize("case", [(None, 1, None), (3, 2, 5)])
def test_every_shape_agrees_bit_for_bit_and_with_the_compiled_one(monkeypatch, case):
    compiled = np.concatenate(compute_results(monkeypatch, COMPILED[0], *case))
    run_as_python(monkeypatch)
    first, *others = (
        np.concatenate(compute_results(monkeypatch, s, *case)) for s in ALL_SHAPES
    )
    # NumPy rounds between a multiplication and an addition, and a processor may not.
    assert_allclose(first, compiled, rtol=1e-11, atol=1e-13)
    for shape, other in zip(ALL_SHAPES[1:], others, strict=True):
        assert_array_equal(other, first, err_msg=str(shape))


@pytest.mark.parametrize("width", SHAPES)
def test_only_few_long_pairs_take_fewer_lanes(monkeypatch, width):
    monkeypatch.setattr(_pairs, "get_vector_width", lambda: width)
    lanes = [choose_shape(n_pairs, 1000**2).lanes for n_pairs in (1, width // 2, 100)]
    assert lanes == [1, width // 2, width]
    assert choose_shape(1, 40**2).lanes == width
