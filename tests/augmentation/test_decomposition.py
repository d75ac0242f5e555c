import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import PchipInterpolator
from scipy.signal import find_peaks
from statsmodels.nonparametric.smoothers_lowess import lowess

from skts.augmentation import (
    Chain,
    EMDPerturbation,
    ICAPerturbation,
    Reversal,
    STLBootstrap,
)
from skts.augmentation._transformations import decomposition
from skts.augmentation._transformations.emd import compute_empirical_modes
from tests.augmentation.naive import generate_series
from tests.discovery import waves


def compute_naive_modes(series):
    def maxima(x):
        rises = np.diff(x, prepend=x[0])
        return find_peaks(np.where(np.abs(rises) < 1e-11, 0, rises).cumsum())[0]

    def envelope(x):
        peaks, end = maxima(x), len(x) - 1
        peaks = [-peaks[0], *peaks, 2 * end - peaks[-1]]
        heights = [x[abs(p) if p <= end else 2 * end - p] for p in peaks]
        return PchipInterpolator(peaks, heights)(range(len(x)))

    def oscillates(x):
        return len(maxima(x)) + len(maxima(-x)) >= 3

    while oscillates(series):
        mode = series
        for _ in range(50):
            mean = (envelope(mode) - envelope(-mode)) / 2
            mode, is_settled = mode - mean, mean @ mean < 0.2 * mode @ mode
            if is_settled or not oscillates(mode):
                break
        yield mode
        series = series - mode


@pytest.mark.parametrize("length", [1, 2, 5, 9, 40, 200])
def test_modes_match_naive_within_bounds(length, rng):
    table = rng.normal(size=(6, length))
    table[:2] = table[:2].cumsum(axis=1).round()  # plateaus
    for series, modes in zip(table, compute_empirical_modes(table), strict=True):
        expected = np.reshape(
            list(compute_naive_modes(series - series.mean())), (-1, length)
        )
        assert_allclose(modes[: len(expected)], expected, atol=1e-9)
        assert_allclose(modes[len(expected) :], 0, atol=1e-9)


def test_emd_scales_each_oscillation_by_its_own_factor():
    steps = np.arange(600)
    parts = np.array([np.sin(steps / 2), 2 * np.sin(steps / 15), 5 + 0 * steps])
    new, _ = generate_series(EMDPerturbation(), parts.sum(axis=0)[None], n_copies=500)
    factors = np.linalg.lstsq(parts.T, new.T)[0]
    assert_allclose(factors.mean(axis=1), 1, atol=0.02)
    assert_allclose(np.cov(factors), np.diag([0.01, 0.01, 0]), atol=0.002)


@pytest.mark.parametrize("slope", [0, 1e-3])
def test_emd_adds_no_oscillation_in_flat_segments(slope, rng):
    X = np.zeros((50, 300)) + slope * np.arange(300)
    X[:, 100:130], X[:, 250] = rng.normal(size=(50, 30)), 1
    changes = generate_series(EMDPerturbation(), X)[0] - X
    assert np.abs(changes[:, :90]).max() < 0.5
    assert (np.abs(changes).max(axis=1) < 0.25 * np.ptp(X, axis=1)).all()


def test_emd_keeps_monotone_series_unchanged(rng):
    X = rng.random((3, 50)).cumsum(axis=1)
    assert_array_equal(generate_series(EMDPerturbation(), X)[0], X)


@pytest.mark.parametrize(
    ("sampler", "function"),
    [(EMDPerturbation(), "compute_empirical_modes"), (STLBootstrap(), "_apply_lowess")],
)
def test_each_source_is_decomposed_once(sampler, function, monkeypatch):
    counts, decompose = [], getattr(decomposition, function)
    monkeypatch.setattr(
        decomposition, function, lambda x: counts.append(len(x)) or decompose(x)
    )
    X, _ = waves(length=60, n_channels=1, ragged=True)
    new, _ = generate_series(sampler, X, n_copies=7)
    assert sum(counts) == len(X)
    assert len({values.tobytes() for values in new}) == 7 * len(X)


def test_in_chain_changed_series_is_decomposed():
    X = np.arange(20.0)[None] - 5
    new, _ = generate_series(Chain([Reversal(), STLBootstrap()]), X)
    assert_allclose(new, X[:, ::-1], atol=1e-9)


def test_ica_scales_independent_sources_and_keeps_rest(rng):
    steps = np.arange(40)
    shapes = np.array([np.sin(steps / 3), np.sin(steps / 3) + steps / 20])
    shares = rng.uniform(-1, 1, (2000, 2))
    X = 3 + shares @ shapes + rng.normal(0, 1e-3, (2000, 40))
    new, _ = generate_series(ICAPerturbation(n_components=2), X, [0] * 2000)
    changes = np.linalg.lstsq(shapes.T, (new - X).T)[0].T
    assert_allclose(changes @ shapes, new - X, atol=1e-3)
    is_large, is_small = np.abs(shares) > 0.5, np.abs(shares) < 0.05
    assert (changes / shares)[is_large].std() == pytest.approx(0.1, rel=0.1)
    assert changes[is_small].std() < 0.01


@pytest.mark.parametrize("length", [3, 6, 7, 8, 50])
def test_trend_without_season_is_lowess(length, rng):
    x = rng.normal(size=length)
    expected = lowess(x, np.arange(length), min(6 / length, 1), it=0)[:, 1]
    assert_allclose(decomposition._apply_lowess(x[None, :, None]).ravel(), expected)


@pytest.mark.parametrize(("period", "size"), [(1, 8), (6, 12), (50, 8)])
def test_bootstrap_adds_shared_blocks_of_remainder(period, size, rng):
    X, sampler = rng.normal(size=(1, 96, 2)), STLBootstrap(period)
    fits, remainders, _, _ = sampler._decompose_block(X)
    assert_allclose(fits + remainders, X)
    for new in generate_series(sampler, X, n_copies=5)[0]:
        is_match = np.isclose((new - fits[0])[:, None], remainders[0], atol=1e-12)
        steps = is_match.all(axis=2).nonzero()[1]
        assert len(steps) == 96
        jumps = np.flatnonzero(np.diff(steps) != 1)
        assert np.gcd.reduce(np.diff(jumps)) == size


def test_stl_finds_periodic_season(rng):
    clean = np.tile([3, -1, 0, -2], 50) + np.linspace(-5, 5, 200)
    X = clean + rng.normal(0, 0.1, (1, 200))
    new, _ = generate_series(STLBootstrap(4), X, n_copies=20)
    assert (new - clean).std() == pytest.approx(0.1, rel=0.2)


def test_box_cox_keeps_noise_in_proportion_to_positive_level(rng):
    level = np.geomspace(1, 1000, 400)
    X = level * rng.lognormal(0, 0.1, (1, 400))
    even, plain = (
        generate_series(STLBootstrap(box_cox=flag), X, n_copies=20)[0] / level
        for flag in (True, False)
    )
    assert even[:, :100].std() == pytest.approx(0.1, rel=0.3)
    assert plain[:, :100].std() > 1


def test_box_cox_follows_units_and_never_goes_negative(rng):
    X = rng.gamma(0.3, size=(20, 60, 2))
    sampler = STLBootstrap(box_cox=True)
    small, large = (generate_series(sampler, X * unit)[0] for unit in (1, 1e6))
    assert small.min() >= 0
    assert_allclose(large / 1e6, small, atol=1e-9)
