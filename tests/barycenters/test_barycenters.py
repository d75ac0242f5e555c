import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context

from skts.barycenters import dba, soft_dba
from skts.metrics import cdist_dtw, cdist_soft_dtw
from tests import naive
from tests.discovery import waves

both = pytest.mark.parametrize("average", [dba, soft_dba])


@pytest.mark.parametrize("radius", [None, 2])
@pytest.mark.parametrize("memory", [1024, 1e-3])
def test_dba_matches_naive_within_bounds(radius, memory, rng):
    X = waves(ragged=True)[0]
    weights = rng.random(len(X))
    centre = np.average([naive.stretch(x, 20) for x in X], axis=0, weights=weights)
    for _ in range(2):
        centre = naive.dba_step(centre, X, weights, radius)
    with config_context(working_memory=memory):
        actual = dba(X, weights=weights, length=20, radius=radius, max_iter=2)
    assert_allclose(actual, centre)


def test_dba_matches_tslearn():
    from tslearn.barycenters import dtw_barycenter_averaging

    X = waves()[0]
    assert_allclose(dba(X, max_iter=4), dtw_barycenter_averaging(X, max_iter=4))


def test_dba_objective_is_non_increasing():
    X = waves(ragged=True)[0]
    objectives = [np.sum(cdist_dtw([dba(X, max_iter=n)], X) ** 2) for n in range(8)]
    assert np.all(np.diff(objectives) <= 1e-12)
    assert objectives[-1] < 0.9 * objectives[0]


@pytest.mark.parametrize("gamma", [0.1, 1])
def test_soft_dba_is_no_worse_than_tslearns(gamma):
    from tslearn.barycenters import softdtw_barycenter

    X = waves(counts=(8,))[0]
    centres = [soft_dba(X, gamma=gamma), softdtw_barycenter(X, gamma=gamma)]
    actual, expected = cdist_soft_dtw(centres, X, gamma=gamma).sum(axis=1)
    assert actual <= expected


@pytest.mark.parametrize("radius", [None, 1])
def test_soft_dba_converges_to_zero_gradient(radius, rng):
    X = waves(counts=(4,), length=10, ragged=True)[0]
    weights = rng.random(4)
    centre = soft_dba(X, gamma=0.5, weights=weights, radius=radius, tol=1e-12)

    def objective(b):
        costs = [naive.cost(b, x, radius, 0.5) / len(x) for x in X]
        return weights @ costs

    for step in rng.normal(0, 1e-4, (4, *centre.shape)):
        assert abs(objective(centre + step) - objective(centre - step)) < 1e-8


@pytest.mark.parametrize("gamma", [1e-4, 1e3])
@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_soft_dba_stays_within_the_data_at_any_scale(gamma, scale):
    X = waves(counts=(5,))[0] * scale
    assert np.abs(soft_dba(X, gamma=gamma)).max() <= np.abs(X).max()


@both
def test_barycenter_is_equivariant_to_units(average):
    X = waves(counts=(5,))[0]
    assert_allclose(average(X * 1000) / 1000, average(X), atol=1e-6)


@both
def test_integer_weights_equal_repeated_series(average):
    X = waves(counts=(3,), ragged=True)[0]
    weighted = average(X, weights=[2, 1, 0], max_iter=5)
    assert_allclose(weighted, average([X[0], X[0], X[1]], max_iter=5), atol=1e-9)


@both
def test_init_and_length_options(average):
    X = waves(ragged=True)[0]
    medoid = X[(cdist_dtw(X) ** 2).sum(axis=1).argmin()]
    assert_array_equal(average(X, init="medoid", max_iter=0), medoid)
    assert_array_equal(average(X, init=X[0], max_iter=0), X[0])
    assert average(X, max_iter=1).shape == (max(map(len, X)), 2)
    assert average(X, init=X[0], length=7, max_iter=1).shape == (7, 2)
    assert_array_equal(X[0], waves(ragged=True)[0][0])


@both
def test_constant_and_short_series(average):
    assert_allclose(average(np.full((3, 5), 0.1)), 0.1)
    assert_allclose(average([[1.0], [3.0]]), [[2]])
    assert average(np.ones((2, 3), "float32")).dtype == "float32"


@both
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [1, 2]}, "one value for each of the 3"),
        ({"weights": [1, -1, 1]}, "not negative"),
        ({"weights": [0, 0, 0]}, "all zero"),
        ({"init": "median"}, "'init' parameter"),
        ({"init": np.ones((4, 2))}, "1 and 2 channels"),
    ],
)
def test_invalid_input_is_refused(average, options, message):
    with pytest.raises(ValueError, match=message):
        average(np.ones((3, 4)), **options)
