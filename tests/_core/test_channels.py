import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skts._core import (
    Batch,
    compute_channel_factors,
    compute_channel_scales,
    find_levels,
)


def test_channel_moments_and_scaling_match_numpy(rng):
    series = [rng.normal(size=(n, 3)) * [1, 1e3, 0] + 300 for n in (1, 31, 32, 100)]
    batch, weights = Batch.from_list(series), np.array([0, 2, 1, 0.5])
    each = np.repeat(weights, batch.lengths)
    mean = np.average(batch.values, 0, each)
    deviation = np.sqrt(np.average((batch.values - mean) ** 2, 0, each))
    assert_allclose(
        batch.compute_channel_moments(weights), [mean, deviation], atol=1e-12
    )
    assert batch.compute_channel_moments()[1][2] == 0
    assert_array_equal(
        batch.scale_channels(np.arange(3.0)).values, batch.values * [0, 1, 2]
    )


def test_factors_follow_names_and_a_weight_of_zero_is_negligible(rng):
    batch = Batch.from_dense(rng.normal(size=(4, 9, 2)) * [1, 1e9])
    assert_allclose(
        compute_channel_factors("scale", batch, None), 1 / batch.values.std(axis=0)
    )
    factors = compute_channel_factors({"b": 0, "a": 2}, batch, ("a", "b"))
    assert factors[0] == 2
    assert 0 < factors[1] * 1e9 < 1e-10
    for bad in [1], [1, -1], [0, 0], {"a": 1}:
        with pytest.raises(ValueError, match="one weight for each"):
            compute_channel_factors(bad, batch, ("a", "b"))


@pytest.mark.parametrize("n_steps", [3, 20, 500])
def test_levels_match_a_count_of_distinct_values(n_steps, rng):
    values = rng.integers([1, 2, 5, 10, 11, 99], size=(n_steps, 6)) * 0.1
    values[1] = np.nan
    distinct = [np.unique(np.delete(column, 1)) for column in values.T]
    max_count = min(10, n_steps // 4)
    actual = {
        channel: levels.tolist() for channel, levels in find_levels(values).items()
    }
    assert actual == {
        c: d.tolist() for c, d in enumerate(distinct) if len(d) <= max_count
    }


def test_rounding_noise_in_a_constant_channel_has_no_weight(rng):
    values = np.c_[rng.normal(size=40), rng.choice([0.3, 0.1 + 0.2], 40)]
    assert (
        compute_channel_factors("scale", Batch.from_dense(values[None]), None)[1]
        < 1e-10
    )


@pytest.mark.parametrize("shape", [(1, 500), (6, 60), (30, 128), (400, 20)])
def test_channel_scales_are_the_moments_of_ordinary_data(shape, rng):
    block = rng.normal(size=(*shape, 4)) * [1, 1e-9, 0, 0] + [300, 0, 0.1, 0]
    block[..., 3] = rng.random(shape) < 0.1
    batch, weights = Batch.from_dense(block), rng.random(shape[0])
    expected = batch.compute_channel_moments(weights)
    assert_array_equal(compute_channel_scales(batch, weights), expected)
    assert expected[1][2] == 0


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("outlier", [-9999, 65535, 1e30])
@pytest.mark.parametrize("shape", [(1, 500), (6, 128), (30, 128), (400, 20)])
def test_one_outlier_barely_moves_the_channel_scales(shape, outlier, dtype, rng):
    block = rng.normal(size=(*shape, 2)).astype(dtype)
    block[..., 1] = block[..., 1] > 1
    centers, scales = compute_channel_scales(Batch.from_dense(block))
    block[0, 0] = outlier
    new_centers, new_scales = compute_channel_scales(Batch.from_dense(block))
    assert_allclose(new_scales, scales, rtol=0.1)
    assert (np.abs(new_centers - centers) < 0.05 * scales).all()


def test_channel_scales_keep_rare_pulses_and_recurring_peaks(rng):
    block = np.zeros((100, 500, 3))
    block[7, 40, 0] = block[[3, 50], 9:12, 1] = 1
    block[..., 2] = rng.normal(size=(100, 500))
    block[::4, 250, 2] = 1000
    expected = block.std(axis=(0, 1))
    assert_allclose(compute_channel_scales(Batch.from_dense(block))[1], expected)
    block[90, 0, 1] = -9999
    scale = compute_channel_scales(Batch.from_dense(block))[1][1]
    assert scale == pytest.approx(expected[1], rel=0.1)


def test_channel_scales_are_equivariant_and_continuous(rng):
    series = [rng.standard_cauchy((n, 2)) for n in (1, 2, 90, 300)]
    centers, scales = compute_channel_scales(Batch.from_list(series))
    converted = Batch.from_list([x * [1e6, -3] + 7 for x in series])
    expected = centers * [1e6, -3] + 7, scales * [1e6, 3]
    assert_allclose(compute_channel_scales(converted), expected)
    batch, trace = Batch.from_dense(rng.normal(size=(5, 40, 1))), []
    for batch.values[3, 0] in np.arange(0, 20, 0.05):
        trace.append(compute_channel_scales(batch)[1][0])
    assert np.abs(np.diff(trace)).max() < 0.005


def test_channel_scales_ignore_series_of_zero_weight_within_bounds(rng):
    batch = Batch.from_list([rng.normal(size=n) * n for n in (1, 50, 9, 900)])
    scales = compute_channel_scales(batch, np.array([1.0, 1, 1, 0]))
    assert_allclose(scales, compute_channel_scales(batch.take(np.arange(3))))
