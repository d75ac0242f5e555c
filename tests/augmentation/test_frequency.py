import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skts.augmentation import (
    AmplitudePhasePerturbation,
    EqualizedMixture,
    FrequencyMasking,
    FrequencyWarping,
    StochasticFeatureMapping,
    Surrogates,
)
from skts.augmentation._transformations.fourier import compute_phasors
from skts.augmentation._transformations.frequency import (
    _perturb_bands,
    _spread_over_bins,
)
from tests.augmentation.naive import generate_series

both_parities = pytest.mark.parametrize("length", [101, 102])


def compute_spectra(X):
    return np.fft.rfft(X, axis=1)


@both_parities
@pytest.mark.parametrize(
    "sampler",
    [
        AmplitudePhasePerturbation(1.0),
        FrequencyWarping(),
        FrequencyWarping(frame_length=16),
        FrequencyMasking(),
        Surrogates(),
        Surrogates("iaaft"),
        StochasticFeatureMapping(),
    ],
    ids=repr,
)
def test_mean_is_kept(sampler, length, rng):
    X = 5 + rng.normal(size=(4, length, 2))
    assert_allclose(
        generate_series(sampler, X, [0] * 4)[0].mean(axis=1), X.mean(axis=1)
    )


@both_parities
def test_perturbation_changes_one_band_with_phases_shared(length, rng):
    X = rng.normal(size=(400, length, 2))
    old, new = (
        compute_spectra(X),
        compute_spectra(generate_series(AmplitudePhasePerturbation(), X)[0]),
    )
    is_changed = ~np.isclose(old, new).all(axis=2)
    assert_array_equal(np.flatnonzero(is_changed.any(axis=0)), range(1, 51))
    assert {(row.sum(), np.ptp(row.nonzero())) for row in is_changed} == {(5, 4)}
    old, new = old[is_changed], new[is_changed]
    turns = np.angle(new / old)[(np.abs(new) > 1e-9).all(axis=1)]
    assert_allclose(turns[:, 0], turns[:, 1], atol=1e-9)
    assert turns.std() == pytest.approx(0.1, rel=0.1)
    assert np.abs(new).mean() == pytest.approx(np.abs(old).mean(), rel=0.05)


@pytest.mark.parametrize("length", [1, 2, 3, 16, 17, 40, 101])
def test_no_frequency_warp_is_identity_within_bounds(length, rng):
    X = rng.normal(size=(3, length, 1))
    assert_allclose(generate_series(FrequencyWarping(0, frame_length=16), X)[0], X)


@pytest.mark.parametrize("length", [500, 4000])
def test_warping_moves_tone_by_up_to_tenth(length):
    X = np.sin(2 * np.pi * 0.2 * np.arange(length))[None]
    new, _ = generate_series(FrequencyWarping(), X, n_copies=200)
    factors = np.abs(compute_spectra(new)).argmax(axis=1) / length / 0.2
    assert_allclose(np.quantile(factors, [0, 0.5, 1]), [0.9, 1, 1.1], atol=0.025)


@pytest.mark.parametrize("max_warp", [0.02, 0.1])
@pytest.mark.parametrize("length", [51, 200, 600])
def test_warping_does_not_fade_ends_or_seams(max_warp, length, rng):
    new, _ = generate_series(FrequencyWarping(max_warp), rng.normal(size=(500, length)))
    assert_allclose([part.std() for part in np.array_split(new, 10, 1)], 1, atol=0.08)


def test_warping_does_not_wrap_one_end_around_to_other():
    X = np.tanh(np.linspace(-9, 9, 200))[None]
    assert (
        np.abs(generate_series(FrequencyWarping(), X, n_copies=20)[0] - X).max() < 0.2
    )


def test_frames_keep_events_of_long_series_in_place():
    steps = np.arange(8000)
    X = (np.sin(steps) * np.exp(-(((steps - 1000) / 50) ** 2)))[None]
    new, _ = generate_series(FrequencyWarping(), X, n_copies=20)
    assert_allclose(np.abs(new).argmax(axis=1), 1000, atol=60)


def test_bin_interpolation_matches_naive_within_bounds(rng):
    old, targets = rng.normal(size=(2, 5, 2)) * (1 + 2j), rng.uniform(0, 4, (2, 5))
    targets[:, -1], new = 4, np.zeros_like(old)
    _spread_over_bins(old, targets, new)
    weights = (1 - np.abs(targets[..., None] - np.arange(5))).clip(0)
    assert_allclose(new, np.einsum("soc,son->snc", old, weights))


@both_parities
@pytest.mark.parametrize("contiguous", [True, False])
def test_masking_only_zeroes_bins(contiguous, length, rng):
    X = rng.normal(size=(500, length, 2))
    new = compute_spectra(
        generate_series(FrequencyMasking(contiguous=contiguous), X)[0]
    )
    is_zero = (np.abs(new) < 1e-9).all(axis=2)
    assert_allclose(new[~is_zero], compute_spectra(X)[~is_zero])
    assert is_zero[:, 1:].any(axis=0).all()
    if contiguous:
        sizes = {(row.sum(), np.ptp(row.nonzero()) + 1) for row in is_zero}
        assert sizes == {(k, k) for k in range(1, 6 if length == 101 else 7)}
    else:
        assert is_zero[:, 1:].mean() == pytest.approx(0.1, abs=0.01)


@both_parities
def test_random_phases_keep_all_cross_spectra(length, rng):
    X = rng.normal(size=(3, length, 2))
    old, new = compute_spectra(X), compute_spectra(generate_series(Surrogates(), X)[0])
    cross = [values[..., None] * values[..., None, :].conj() for values in (old, new)]
    assert_allclose(*cross, atol=1e-9)
    assert np.abs(np.mean(new / old)) < 0.2


@both_parities
def test_iaaft_keeps_values_and_nearly_spectrum(length, rng):
    X = rng.normal(size=(3, length, 2)).cumsum(axis=1)
    new, _ = generate_series(Surrogates("iaaft"), X)
    assert_array_equal(np.sort(new, axis=1), np.sort(X, axis=1))
    old, amplitudes = (
        np.abs(compute_spectra(X))[:, 1:],
        np.abs(compute_spectra(new))[:, 1:],
    )
    assert np.linalg.norm(amplitudes - old) < 0.1 * np.linalg.norm(old)
    assert np.mean(new == X) < 0.2


def test_equalized_mixture_without_gain_blends_with_delayed_partner(rng):
    x, y = X = rng.normal(size=(2, 30))
    new, sources = generate_series(EqualizedMixture(max_gain=0), X, [0, 0], 40)
    delayed = np.array([np.pad(y, (delay, 0), "edge")[:30] for delay in range(6)])
    shares = (new[sources == 0, None] - x) / (delayed - x)
    rows, delays = np.nonzero(np.ptp(shares, axis=2) < 1e-6)
    assert_array_equal(rows, range(40))
    assert set(delays) == {0, 1, 2, 3}


def test_equalisers_change_amplitudes_by_at_most_their_gain(rng):
    X = np.tile(rng.normal(size=200), (2, 1))
    new, _ = generate_series(EqualizedMixture(max_delay=0), X, [0, 0], 200)
    ratios = compute_spectra(new) / compute_spectra(X[:1])
    assert_allclose(ratios.imag, 0, atol=1e-9)
    decibels = 20 * np.log10(ratios.real)
    assert -8 <= decibels.min() < -6 < 6 < decibels.max() <= 8


@pytest.mark.parametrize("length", [2, 7, 50, 101])
def test_feature_mapping_to_itself_is_identity(length, rng):
    X = np.tile(rng.normal(size=(length, 2)), (2, 1, 1))
    assert_allclose(generate_series(StochasticFeatureMapping(), X, [0, 0])[0], X)


def test_feature_mapping_transfers_magnitudes_and_keeps_phases():
    low, high = np.sin(2 * np.pi * np.outer([32, 160], np.arange(512)) / 512)
    X = np.array([4 * low + high, -low - 4 * high])
    new, _ = generate_series(StochasticFeatureMapping(), X, [0, 0])
    assert_allclose([new[0] @ low / 256, new[0] @ high / 256], [1, 4], rtol=0.15)


def test_phasors_match_numpy_within_bounds(rng):
    turns = np.append(rng.normal(0, 3, 500), np.arange(-8, 9) / 8)
    assert_allclose(compute_phasors(turns), np.exp(2j * np.pi * turns), atol=1e-13)


def test_band_perturbation_matches_naive_within_bounds(rng):
    bins = rng.normal(size=(3, 9, 2)) + 1j * rng.normal(size=(3, 9, 2))
    bins[0, 1] = 0
    starts, noise = np.array([0, 2, 5]), rng.normal(0, 2, (3, 4, 2))
    angles, expected = rng.normal(size=(3, 4)), bins.copy()
    for row, start in enumerate(starts):
        band = bins[row, start : start + 4]
        sizes = (abs(band).mean(axis=0) + abs(band).std(axis=0) * noise[row]).clip(0)
        phases = np.angle(band) + angles[row, :, None]
        expected[row, start : start + 4] = sizes * np.exp(1j * phases)
    _perturb_bands(bins, starts, np.exp(1j * angles), noise)
    assert_allclose(bins, expected)
