import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.interpolate import CubicSpline

from skts._core import make_rng
from skts.augmentation import (
    Jittering,
    MagnitudeWarping,
    Permutation,
    Rotation,
    Scaling,
    TimeWarping,
    WindowSlicing,
    WindowWarping,
)
from tests import naive
from tests.discovery import waves

RAMP = np.arange(50.0)[:, None] * [1, -2]


def generate_copies(sampler, x, n=200):
    sampler.set_params(n_copies=n, random_state=0)
    return sampler.fit_resample(np.asarray(x)[None])[0][1:]


@pytest.mark.parametrize(
    "sampler",
    [
        Jittering(0),
        Scaling(0),
        MagnitudeWarping(0),
        TimeWarping(0),
        WindowSlicing(1.0),
        WindowWarping(scales=[1]),
    ],
    ids=repr,
)
def test_zero_strength_is_identity(sampler):
    X = waves(ragged=True)[0]
    assert_array_equal(
        np.concatenate(sampler.fit_resample(X)[0]), np.concatenate(X * 2)
    )


@pytest.mark.parametrize(
    ("distribution", "reference"),
    [
        ("gaussian", stats.norm()),
        ("laplace", stats.laplace(scale=0.5**0.5)),
        ("uniform", stats.uniform(-(3**0.5), 12**0.5)),
    ],
)
def test_noise_is_independent_and_has_its_distribution(distribution, reference):
    sampler = Jittering(2, relative=False, distribution=distribution)
    noise = (generate_copies(sampler, RAMP[:49], 301) - RAMP[:49]).ravel() / 2
    assert stats.kstest(noise, reference.cdf).pvalue > 0.01
    for power in noise, noise**2:
        spectrum = np.abs(np.fft.rfft(stats.zscore(power))) ** 2
        assert np.abs(np.fft.irfft(spectrum)[1:] / len(noise)).max() < 0.04


def test_jitter_follows_each_channel_or_each_value():
    assert_allclose(
        (generate_copies(Jittering(), RAMP) - RAMP).std((0, 1)), RAMP.std(0) / 10, 0.03
    )
    ratios = generate_copies(Jittering(multiplicative=True), RAMP[1:]) / RAMP[1:]
    assert_allclose([ratios.mean(), ratios.std()], [1, 0.1], atol=0.003)


@pytest.mark.parametrize("kind", ["flip", "spatial"])
def test_rotation_keeps_each_steps_norm_and_varies_within_bounds(kind, rng):
    x = rng.normal(size=(10, 6))
    new = generate_copies(Rotation(kind), x)
    assert_allclose(np.linalg.norm(new, axis=2) / np.linalg.norm(x, axis=1), 1)
    assert len(np.unique(np.abs(new[:, 0]), axis=0)) > 100


def test_spatial_rotation_is_proper_and_bounded():
    matrices = generate_copies(Rotation("spatial", 30), np.eye(3))
    angles = np.degrees(np.arccos((np.trace(matrices, axis1=1, axis2=2) - 1) / 2))
    assert_allclose(np.linalg.det(matrices), 1)
    assert 25 < angles.max() <= 30
    with pytest.raises(ValueError, match="an x, a y and a z"):
        generate_copies(Rotation("spatial"), RAMP)


@pytest.mark.parametrize("about", ["mean", "zero"])
def test_scaling_is_constant_over_time_within_bounds(about):
    x = np.arange(1.0, 51)[:, None] * [1, -2]
    level = x.mean(axis=0) * (about == "mean")
    ratios = (generate_copies(Scaling(about=about), x, 1000) - level) / (x - level)
    assert_allclose(np.ptp(ratios, axis=1), 0, atol=1e-13)
    assert_allclose([ratios.mean(), ratios.std()], [1, 0.1], atol=0.01)


@pytest.mark.parametrize("about", ["mean", "zero"])
def test_magnitude_warping_multiplies_by_spline(about):
    x = np.arange(1.0, 52)[:, None] ** 2 * [1, 3]
    level = x.mean(axis=0) * (about == "mean")
    curves = (generate_copies(MagnitudeWarping(about=about), x) - level) / (x - level)
    knots = np.arange(0, 51, 10)
    assert_allclose(CubicSpline(knots, curves[:, knots], axis=1)(np.arange(51)), curves)
    assert curves[:, knots].std() == pytest.approx(0.2, abs=0.01)
    assert not np.allclose(curves[..., 0], curves[..., 1])


@pytest.mark.parametrize("equal", [True, False])
@pytest.mark.parametrize("length", [2, 3, 50])
def test_permutation_reorders_few_segments(equal, length):
    new = generate_copies(Permutation(equal_segments=equal), RAMP[:length])
    assert_array_equal(np.sort(new[..., 0]), np.tile(np.arange(length), (200, 1)))
    assert_array_equal(new[..., 1], -2 * new[..., 0])
    n_joins = (np.diff(new[..., 0]) != 1).sum(axis=1)
    assert set(n_joins) == set(range(1, min(5, length)))


def test_slicing_stretches_every_possible_window_within_bounds():
    new = generate_copies(WindowSlicing(), RAMP)
    starts = new[:, 0, 0].astype(int)
    assert set(starts) == set(range(6))
    assert_allclose(new, [naive.stretch(RAMP[s : s + 45], 50) for s in starts])


@pytest.mark.parametrize("sigma", [0.2, 5])
@pytest.mark.parametrize("length", [2, 3, 40])
def test_time_warping_matches_its_definition_within_bounds(sigma, length, rng):
    x, steps = rng.normal(size=(length, 2)), np.arange(length)
    heights = make_rng(0).normal(1, sigma, (200, 6))
    durations = CubicSpline(np.linspace(0, length - 1, 6), heights, axis=1)(steps)
    for new, duration in zip(
        generate_copies(TimeWarping(sigma), x), durations, strict=True
    ):
        times = np.maximum(duration, 0.01).cumsum()
        times = (times - times[0]) / (times[-1] - times[0]) * (length - 1)
        assert_allclose(new.T, [np.interp(steps, times, c) for c in x.T], atol=1e-9)


@pytest.mark.parametrize("length", [3, 4, 20])
def test_window_warping_gives_every_warp_of_its_definition_within_bounds(length, rng):
    x, width = rng.normal(size=(length, 2)), -(-length // 10)
    warps = [
        np.vstack([x[:s], naive.stretch(x[s : s + width], size), x[s + width :]])
        for s in range(1, length - width)
        for size in (max(width // 2, 1), 2 * width)
    ]
    expected = np.array([naive.stretch(warp, length) for warp in warps])
    matches = np.isclose(
        generate_copies(WindowWarping(), x, 500)[:, None], expected
    ).all((2, 3))
    assert matches.any(axis=0).all()
    assert matches.any(axis=1).all()


@pytest.mark.parametrize("cls", [WindowSlicing, TimeWarping, WindowWarping])
def test_warps_keep_constants_and_range_within_bounds(cls, rng):
    for length in 1, 2, 30:
        x = rng.normal(size=length)
        new = generate_copies(cls(), x)
        assert x.min() <= new.min() <= new.max() <= x.max()
        assert_array_equal(generate_copies(cls(), np.full(length, 0.1)), 0.1)
