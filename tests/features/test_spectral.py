"""SpectralFeatures, against SciPy and on signals with a known spectrum."""

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import welch
from scipy.stats import kurtosis

from skts.features import SpectralFeatures

NOISE = np.random.default_rng(0).normal(size=(3, 1024, 2))


def compute_table(X, **parameters):
    model = SpectralFeatures(**parameters).set_output(transform="pandas")
    return model, model.fit_transform(X)


@pytest.mark.parametrize("segment", [32, 128, 512])
def test_spectrum_matches_welch(segment):
    model, table = compute_table(NOISE)
    series = (NOISE - NOISE.mean(axis=1, keepdims=True))[..., 1] / model.scales_[1]
    powers = welch(series, nperseg=segment, detrend=False, return_onesided=False)[1]
    actual = table.filter(regex=f"channel1_power_.*segment{segment}$")
    assert_allclose(actual, np.log(powers[:, 1 : segment // 2 + 1]), atol=1e-3)
    assert_allclose(
        np.exp(table["channel1_kurtosis"]), kurtosis(series, 1, fisher=False), 1e-5
    )


def test_gain_changes_only_power_and_variance():
    model, table = compute_table(NOISE)
    difference = model.transform(10 * NOISE) - table
    has_level = table.columns.str.contains("_power_|_variance")
    assert_allclose(difference.loc[:, has_level], np.log(100), atol=1e-5)
    assert_allclose(difference.loc[:, ~has_level], 0, atol=1e-5)


def test_envelope_spectrum_peaks_at_the_modulation_frequency():
    time = np.arange(4096) / 8000
    X = (1 + 0.8 * np.sin(2 * np.pi * 50 * time)) * np.sin(2 * np.pi * 3000 * time)
    _, table = compute_table(X[None], sampling_rate=8000)
    band = table.filter(like="envelope").iloc[0].idxmax().split("_")[2]
    low, high = map(float, band.removesuffix("Hz").split("-"))
    assert 40 < low < 50 < high < 60


def test_spectrogram_shows_order_and_ignores_silence():
    low, high = np.sin(2 * np.pi * np.array([[0.0625], [0.25]]) * np.arange(1024))
    X = [np.r_[low, high], np.r_[high, low], np.r_[low, high, np.zeros(2048)]]
    model, table = compute_table(X, segment_lengths=32)
    rising, falling, padded = table.values[:, model.feature_groups_ == "spectrogram"]
    assert np.linalg.norm(padded - rising) < 0.3 * np.linalg.norm(falling - rising)


@pytest.mark.parametrize(
    ("times", "band"),
    [
        (np.arange(1024) * np.timedelta64(10, "ms"), "1.5625-4.6875Hz"),
        (np.arange(1024) / 100, "1.5625-4.6875Hz"),
        (np.arange(1024), "0.015625-0.046875/step"),
    ],
)
def test_names_are_in_hertz_if_the_period_is_known(times, band):
    coordinates = {"time": times, "channel": ["x", "y"]}
    _, table = compute_table(xr.DataArray(NOISE, coordinates, ["series", *coordinates]))
    assert table.columns[0] == f"x_power_{band}_segment32"
    assert table.columns.is_unique


def test_max_features_reduces_the_bands():
    model, table = compute_table(NOISE, max_features=500)
    assert model.n_bands_ == 4
    assert table.shape[1] == len(model.feature_groups_) <= 500
    assert_array_equal(model.segment_lengths_, [32, 128, 512])


@pytest.mark.parametrize("length", [1, 2, 3, 31, 33, 700])
def test_short_and_constant_series_give_finite_features(length):
    X = [NOISE[0, :length], np.zeros((length, 2)), NOISE[1, :5], 1e30 * NOISE[2, :40]]
    assert np.isfinite(SpectralFeatures().fit_transform(X)).all()


def test_series_shorter_than_a_segment_keeps_its_power():
    X = [np.sin(np.arange(length)) for length in (512, 100)]
    powers = np.exp(compute_table(X, segment_lengths=512)[1].filter(like="_power_"))
    assert_allclose(*powers.sum(axis=1), rtol=0.05)
