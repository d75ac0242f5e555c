"""Drift, smoothing, pooling, quantization, reversal, shifts and masks."""

import statistics

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import convolve1d
from scipy.signal import get_window
from scipy.stats import rankdata
from sklearn.cluster import KMeans

from skts._core import Batch
from skts.augmentation import (
    Drift,
    Pooling,
    Quantization,
    Reversal,
    Smoothing,
    TimeMasking,
    TimeShift,
)
from skts.augmentation._transformations.shifts import shift_series
from tests.augmentation.naive import generate_series


@pytest.fixture(params=[1, 3])
def ragged_series(request, rng):
    return [rng.normal(size=(n, request.param)) for n in (40, 1, 2, 3, 8, 8, 41)]


def make_pairs(sampler, X):
    return zip(X, generate_series(sampler, X)[0], strict=True)


def test_drift_starts_at_zero_and_peaks_at_its_share_of_range(rng):
    X = rng.normal(size=(5, 80, 2)) * [1, 100]
    walks = (generate_series(Drift(0.3), X)[0] - X) / np.ptp(X, axis=1, keepdims=True)
    assert_allclose(walks[:, 0], 0, atol=1e-12)
    assert_allclose(np.abs(walks).max(axis=1), 0.3)
    assert np.abs(np.diff(walks, 2, axis=1)).max() < 0.01
    assert not np.allclose(walks[..., 0], walks[..., 1])


def test_shared_multiplicative_drift_within_bounds(rng):
    X = rng.normal(size=(5, 80, 2))
    walks = (
        generate_series(Drift(0.3, multiplicative=True, per_channel=False), X)[0] / X
        - 1
    )
    assert_allclose(np.abs(walks).max(axis=1), 0.3)
    assert_allclose(walks[..., 0], walks[..., 1], atol=1e-12)


@pytest.mark.parametrize("window", ["hann", "triang"])
def test_smoothing_matches_scipy_within_bounds(window, ragged_series):
    for old, new in make_pairs(Smoothing(7, window), ragged_series):
        weights = get_window(window, min(7, len(old)) | 1, fftbins=False)
        assert_allclose(new, convolve1d(old, weights / weights.sum(), axis=0))


@pytest.mark.parametrize("kind", ["mean", "max", "min"])
def test_pooling_matches_naive_within_bounds(kind, ragged_series):
    for old, new in make_pairs(Pooling(3, kind), ragged_series):
        runs = [old[step // 3 * 3 :][:3] for step in range(len(old))]
        assert_allclose(new, [getattr(run, kind)(axis=0) for run in runs])


@pytest.mark.parametrize("sampler", [Pooling([4, 0.5]), Quantization([10, 2])])
def test_each_new_series_draws_its_own_size(sampler):
    new, _ = generate_series(sampler, np.arange(40.0)[None], n_copies=20)
    assert {len(set(values)) for values in new} == {2, 10}


def test_uniform_levels_are_middles_of_bins_within_bounds(ragged_series):
    for old, new in make_pairs(Quantization(4), ragged_series):
        for values, rounded in zip(old.T, new.T, strict=True):
            middles = np.linspace(values.min(), values.max(), 9)[1::2]
            assert_allclose(
                rounded, middles[np.abs(values[:, None] - middles).argmin(1)]
            )


def test_quantile_levels_are_medians_of_equal_bins_within_bounds(rng):
    X = rng.lognormal(size=(3, 45, 2))
    new, _ = generate_series(Quantization(5, "quantile"), X)
    medians = np.median(np.sort(X, axis=1).reshape(3, 5, 9, 2), axis=2)
    assert_allclose(np.take_along_axis(new, X.argsort(axis=1), 1), medians.repeat(9, 1))


@pytest.mark.parametrize("n_levels", [1, 2, 3, 10, 60])
def test_quantile_bins_take_ties_by_middle_rank_within_bounds(n_levels, rng):
    for old, new in make_pairs(
        Quantization(n_levels, "quantile"), rng.poisson(1, (40, 60))
    ):
        bins = (rankdata(old) - 1) // (60 // n_levels)
        medians = [statistics.median_high(old[bins == values]) for values in bins]
        assert_array_equal(new, medians)


@pytest.mark.parametrize("strategy", ["uniform", "quantile", "kmeans"])
@pytest.mark.parametrize("n_levels", [2, 10])
def test_quantization_keeps_two_values_apart(strategy, n_levels):
    X = 1 - np.tri(99, 100)
    new, _ = generate_series(Quantization(n_levels, strategy), X)
    assert_allclose(np.abs(new - X), 0.5 / n_levels * (strategy == "uniform"))


def test_common_value_is_its_own_quantile_level():
    X = np.r_[np.zeros(83), 1:18][None]
    new, _ = generate_series(Quantization(strategy="quantile"), X)
    assert_array_equal(new[0], np.repeat([0, 4, 13], [83, 7, 10]))


def test_kmeans_levels_match_scikit_learn_within_bounds(rng):
    for old, new in make_pairs(Quantization(4, "kmeans"), rng.normal(size=(3, 90, 1))):
        start = np.linspace(old.min(), old.max(), 9)[1::2, None]
        kmeans = KMeans(4, init=start, tol=0).fit(old)
        assert_allclose(new, kmeans.cluster_centers_[kmeans.labels_])


@pytest.mark.parametrize("strategy", ["uniform", "quantile", "kmeans"])
def test_quantization_keeps_constants_within_bounds(strategy):
    X = [np.full(length, 3.0) for length in (1, 2, 30)]
    for old, new in make_pairs(Quantization(strategy=strategy), X):
        assert_array_equal(new, old)


def test_reversal_within_bounds(ragged_series):
    for old, new in make_pairs(Reversal(), ragged_series):
        assert_array_equal(new, old[::-1])


@pytest.mark.parametrize(
    ("fill", "mode"), [("edge", "edge"), ("wrap", "wrap"), (0, "constant")]
)
def test_time_shift_takes_every_shift_but_none(fill, mode, rng):
    X = rng.normal(size=(1, 20, 2))
    new, _ = generate_series(TimeShift(fill=fill), X, n_copies=40)
    padded = np.pad(X[0], [(2, 2), (0, 0)], mode)
    expected = {padded[start : start + 20].tobytes() for start in (0, 1, 3, 4)}
    assert {values.tobytes() for values in new} == expected


@pytest.mark.parametrize(
    ("fill", "mode"), [("edge", "edge"), ("wrap", "wrap"), (0, "constant")]
)
@pytest.mark.parametrize("delay", [-50, -3, 0, 2, 8, 50])
def test_shifts_of_any_size_match_padding_within_bounds(
    fill, mode, delay, ragged_series
):
    batch = Batch.from_list(ragged_series)
    shift_series(batch, np.full(len(batch), delay), fill)
    for x, new in zip(ragged_series, batch, strict=True):
        padded = np.pad(x, [(50, 50), (0, 0)], mode)
        assert_array_equal(new, padded[50 - delay :][: len(x)])


@pytest.mark.parametrize("fill", ["forward", "backward", "mean", -7])
@pytest.mark.parametrize("size", [1, 5])
def test_masking_covers_its_fraction_within_bounds(fill, size, rng):
    for old, new in make_pairs(
        TimeMasking(0.3, size, fill), rng.normal(size=(30, 50, 2))
    ):
        is_hidden = (old != new).all(axis=1)
        assert is_hidden.sum() == 15
        assert_array_equal(new[~is_hidden], old[~is_hidden])
        runs = np.flatnonzero(np.diff(is_hidden, prepend=False, append=False))
        assert not (np.diff(runs)[::2] % size).any()
        for step in np.flatnonzero(is_hidden):
            nearby = {"forward": step - 1, "backward": step + 1}.get(fill)
            others = old.mean(axis=0) if fill == "mean" else fill
            assert_allclose(new[step], others if nearby is None else new[nearby])


@pytest.mark.parametrize("fill", ["forward", "backward", 0])
def test_masking_leaves_one_step_within_bounds(fill, ragged_series):
    for old, new in make_pairs(TimeMasking(1.0, fill=fill), ragged_series):
        assert (old == new).all(axis=1).sum() == 1


def test_masking_per_channel(rng):
    X = rng.normal(size=(4, 100, 2))
    is_hidden = generate_series(TimeMasking(per_channel=True), X)[0] != X
    assert_array_equal(is_hidden.sum(axis=1), 5)
    assert (is_hidden[..., 0] != is_hidden[..., 1]).any(axis=1).all()
