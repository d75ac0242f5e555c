import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skts.metrics import cdist_soft_dtw, dtw, dtw_path, soft_dtw, soft_dtw_alignment
from tests import naive
from tests.discovery import pad, waves


@pytest.mark.parametrize("gamma", [1e-3, 1, 50])
def test_agrees_with_tslearn(gamma):
    from tslearn import metrics

    X = waves(counts=(3, 3), ragged=True)[0]
    values = metrics.cdist_soft_dtw(pad(X), gamma=gamma)
    divergences = metrics.cdist_soft_dtw_normalized(pad(X), gamma=gamma)
    assert_allclose(cdist_soft_dtw(X, gamma=gamma), values, rtol=1e-9, atol=1e-13)
    for Y in None, X:
        ours = cdist_soft_dtw(X, Y, gamma=gamma, divergence=True)
        assert_allclose(ours, divergences, rtol=1e-9)
        assert_array_equal(ours.diagonal(), 0)
    alignment, value = soft_dtw_alignment(X[0], X[1], gamma=gamma)
    assert_allclose(
        alignment, metrics.soft_dtw_alignment(X[0], X[1], gamma)[0], atol=1e-9
    )
    assert value == soft_dtw(X[0], X[1], gamma=gamma) == pytest.approx(values[0, 1])


@pytest.mark.parametrize("shape", [(1, 1), (1, 4), (3, 1), (4, 4), (6, 3), (5, 6)])
@pytest.mark.parametrize("radius", [None, 0, 1])
def test_matches_the_enumeration_of_paths_within_bounds(shape, radius, rng):
    x, y = (rng.normal(size=(length, 2)) for length in shape)
    value, alignment = naive.soft_by_enumeration(x, y, 0.8, radius)
    ours = soft_dtw_alignment(x, y, gamma=0.8, radius=radius)
    assert_allclose(ours[0], alignment, atol=1e-13)
    assert ours[1] == pytest.approx(value, rel=1e-12)


@pytest.mark.parametrize("gamma", [1e-4, 1, 1e3])
@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_is_accurate_at_any_scale(gamma, scale, rng):
    x, y = rng.normal(size=(2, 30, 1)) * scale
    alignment, value = soft_dtw_alignment(x, y, gamma=gamma)
    assert value == pytest.approx(naive.cost(x, y, gamma=gamma), rel=1e-9)
    assert np.all((alignment >= 0) & (alignment <= 1 + 1e-12))
    assert_allclose(alignment[[0, -1], [0, -1]], 1)
    forced = soft_dtw(x, y, gamma=gamma, radius=0)
    assert forced == pytest.approx(np.sum((x - y) ** 2), rel=1e-12, abs=0)


def test_no_smoothing_is_squared_dtw(rng):
    x, y = rng.normal(size=9), rng.normal(size=12)
    alignment, value = soft_dtw_alignment(x, y, gamma=0)
    assert value == soft_dtw(x, y, gamma=0) == pytest.approx(dtw(x, y) ** 2)
    assert list(map(tuple, np.argwhere(alignment).tolist())) == dtw_path(x, y)[0]


@pytest.mark.parametrize("gamma", [-1, np.nan, np.inf, "scale"])
def test_invalid_gamma_is_refused(gamma):
    with pytest.raises(ValueError, match="'gamma' parameter"):
        soft_dtw([1, 2], [1, 2], gamma=gamma)
