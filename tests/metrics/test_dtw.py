import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skts import SwappedAxesWarning
from skts._elastic import matrix as _matrix
from skts.metrics import cdist_dtw, dtw, dtw_path
from tests import naive
from tests.discovery import pad, waves


@pytest.mark.parametrize("radius", [None, 0, 3])
@pytest.mark.parametrize("ragged", [False, True])
def test_values_and_paths_equal_tslearns(radius, ragged):
    from tslearn import metrics

    X = waves(ragged=ragged)[0]
    expected = metrics.cdist_dtw(pad(X), sakoe_chiba_radius=radius)
    assert_allclose(cdist_dtw(X, radius=radius), expected, rtol=1e-13)
    assert_allclose(cdist_dtw(X[:3], pad(X), radius=radius), expected[:3], rtol=1e-13)
    for x, y in zip(X[:5], X[5:], strict=False):
        path, distance = metrics.dtw_path(x, y, sakoe_chiba_radius=radius)
        assert dtw_path(x, y, radius=radius) == (
            path,
            pytest.approx(distance, rel=1e-13),
        )
        assert dtw(x, y, radius=radius) == pytest.approx(distance, rel=1e-13)


def test_distance_is_the_minimum_over_all_paths(rng):
    x, y = rng.normal(size=(4, 2)), rng.normal(size=(5, 2))
    costs = naive.local_costs(x, y)
    min_cost = min(sum(costs[cell] for cell in path) for path in naive.every_path(4, 5))
    assert dtw(x, y) ** 2 == pytest.approx(min_cost)


def test_float_radius_is_a_fraction_of_the_longer_series(rng):
    x, y, z = np.arange(100.0), np.arange(50.0, 146), rng.normal(size=300)
    assert dtw(y, x, radius=0.07) == dtw(y, x, radius=7) != dtw(y, x, radius=8)
    assert cdist_dtw([x, y, z], radius=0.07)[0, 1] == dtw(x, y, radius=7)
    assert dtw(x, y, radius=1.0) == dtw(x, y) != dtw(x, y, radius=1)


@pytest.mark.parametrize("ragged", [False, True])
def test_matrix_is_the_same_in_any_number_of_tasks(monkeypatch, ragged):
    X = waves(ragged=ragged)[0]
    expected = np.array([[dtw(x, y) for y in X] for x in X])
    monkeypatch.setattr(_matrix, "_TASK_PAIRS", 5)
    assert_array_equal(cdist_dtw(X, n_jobs=2), expected)
    assert_array_equal(cdist_dtw(X, X[:7], n_jobs=2), expected[:, :7])
    assert_array_equal(cdist_dtw(X[:1]), [[0]])


@pytest.mark.parametrize("radius", [None, 1, 1.0, 0.1, 10**30])
@pytest.mark.parametrize("length", [7, 600])
def test_fast_path_equals_general_path(rng, radius, length):
    x, y = rng.normal(size=length), rng.normal(size=length + 3)
    expected = cdist_dtw([x] * 8, [y], radius=radius)[0, 0]
    for form in x, x[:, None], list(x), np.append(x, np.nan), x.repeat(2)[::2]:
        assert dtw(form, y, radius=radius) == expected


def test_float32_stays_float32():
    X = waves()[0]
    assert cdist_dtw(X.astype("float32")).dtype == "float32"
    assert cdist_dtw(X.astype("float32"), X).dtype == "float64"


def test_a_distance_needs_memory_linear_in_the_length(rng):
    x, y = rng.normal(size=(2, 8000))
    dtw(x, y)
    tracemalloc.start()
    dtw(x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500 * len(x)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dtw([1, 2], [1, 2], radius=-1), "'radius' parameter"),
        (lambda: dtw([1, 2], [1, 2], radius=2.5), "'radius' parameter"),
        (lambda: dtw([1, np.nan, 2], [1, 2]), "x contains NaN in series 0, at step 1"),
        (lambda: dtw(np.ones(2), np.array([np.nan, 2])), "y contains NaN"),
        (lambda: dtw(np.ones(2), np.array([1e101])), "rescale the data"),
        (lambda: dtw(np.ones(0), np.ones(2)), "at least one step"),
        (lambda: dtw(np.ones((3, 2)), np.ones(3)), "2 and 1 channels"),
        (lambda: dtw([], [1]), "at least one step"),
        (lambda: dtw(np.ones((3, 2)), [1, 2]), "2 and 1 channels"),
        (lambda: cdist_dtw(np.ones((2, 3, 2)), np.ones((2, 3))), "2 and 1 channels"),
    ],
)
def test_invalid_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_matrix_beyond_memory_is_refused():
    with pytest.raises(MemoryError, match="GiB"):
        cdist_dtw(np.zeros((3_000_000, 1)))


def test_verbose_shows_a_bar(capsys):
    cdist_dtw(waves()[0], verbose=True)
    assert "100%" in capsys.readouterr().err


def test_swapped_axes_raise_a_warning():
    with pytest.warns(SwappedAxesWarning, match="swapaxes"):
        cdist_dtw(np.ones((3, 1, 20)))


@pytest.mark.parametrize("radius", [None, 3])
@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
@np.errstate(over="ignore", invalid="ignore")  # when the kernels run as Python
def test_float32_lanes_agree_with_float64_within_bounds(unit, radius, rng):
    X = [np.float32(unit * (rng.normal(size=n) + 1000)) for n in (1, 5, 40, 40, 33, 70)]
    X.append(X[2].copy())
    expected = cdist_dtw([x.astype(float) for x in X], radius=radius)
    for actual in cdist_dtw(X, radius=radius), cdist_dtw(X, X, radius=radius):
        assert actual.dtype == np.float32
        assert_allclose(actual, expected, rtol=1e-6)
