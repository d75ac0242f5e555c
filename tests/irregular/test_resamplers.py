import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skts.augmentation import Chain, Constrained
from skts.irregular import IrregularSeries, TripletMasking, TripletNoise
from skts.irregular._masks import draw_geometric_mask

N = 20_000


def test_value_noise_follows_each_variables_spread(rng):
    names = np.arange(N) % 3
    values = rng.normal(size=N) * np.array([1, 100, 0])[names] + 0.1
    source = IrregularSeries(np.arange(N), names, values)
    new = TripletNoise(0.2, 0, random_state=0).fit_resample([source])[0][1]
    assert_array_equal(new.times, source.times)
    noise = [(new.values - values)[names == name].std() for name in range(3)]
    assert_allclose(noise, [0.2, 20, 0], rtol=0.04)


def test_time_noise_moves_whole_triplets_within_the_span():
    times = np.arange(N, dtype=float)
    source = IrregularSeries(times, times % 2, times)
    new = TripletNoise(0, 0.01, random_state=0).fit_resample([source])[0][1]
    assert_array_equal(np.sort(new.values), times)
    assert_array_equal(new.variables, new.values % 2)
    assert_allclose((new.times - new.values).std(), 0.01 * times.std(), rtol=0.04)
    assert (new.times[0], new.times[-1]) == (0, N - 1)


@pytest.mark.parametrize(
    ("options", "mean_run"),
    [
        ({"rate": 0.3}, 1 / 0.7),
        ({"rate": 0.3, "sampling": "geometric"}, 3),
        ({"rate": 0.8, "sampling": "geometric"}, 5),
        ({"rate": 0.5, "sampling": "geometric", "mean_run": 1}, 1),
        ({"rate": 0.5, "sampling": "geometric", "mean_run": 2, "bin_width": 4}, 8),
    ],
)
def test_rate_and_length_of_masked_runs(options, mean_run):
    source = IrregularSeries(range(N), ["a"] * N, range(N))
    sampler = TripletMasking(**{"bin_width": 1} | options, random_state=0)
    new = sampler.fit_resample([source])[0][1]
    assert_array_equal(new.values, new.times)
    assert 1 - len(new) / N == pytest.approx(options["rate"], abs=0.02)
    gaps = np.diff(new.times) - 1
    assert gaps[gaps > 0].mean() == pytest.approx(mean_run, rel=0.06)


def test_geometric_mask_matches_a_naive_chain_within_bounds(rng):
    """Unsorted triplets, some in one bin and some far apart, of two variables."""
    bins, codes = np.array([4.5, 0.2, 1.0, 0.9, 0.5]), np.int32([0, 0, 0, 0, 1])
    tiled = np.tile(bins, N), np.tile(codes, N), np.arange(N + 1) * 5
    ours = draw_geometric_mask(*tiled, 0.4, 5, rng).reshape(N, 5)
    chains = [rng.random((N, 2)) < 0.4]
    for _ in range(4):
        chance = np.where(chains[-1], 1 - 1 / 5, 0.4 / (5 * 0.6))
        chains.append(rng.random((N, 2)) < chance)
    naive = np.array(chains)[bins.astype(int), :, codes].T
    assert_array_equal(ours[:, 1], ours[:, 3])
    # Each record beside the next, whose chains must be its own.
    ours, naive = (np.hstack([m[1:], m[:-1]]).astype(float) for m in (ours, naive))
    assert_allclose(ours.T @ ours / N, naive.T @ naive / N, atol=0.02)


def test_runs_too_short_for_the_rate_are_refused(records):
    with pytest.raises(ValueError, match="Raise mean_run to 9 "):
        TripletMasking(0.9, "geometric", mean_run=3).fit(records)


@pytest.mark.parametrize("inner", [TripletNoise(), Chain([TripletNoise()])])
def test_constrained_refuses_a_resampler_of_records(inner):
    record = IrregularSeries([0, 1], ["HR", "HR"], [70, 80])
    with pytest.raises(ValueError, match="TripletNoise takes irregular records"):
        Constrained(inner).fit_resample([record])
