"""The anti-aliasing filter, against SciPy and a naive linear prediction."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import resample_poly

from skts.preprocessing._decimation import decimate


def predict_naively(samples, n_extra):
    """Continue `samples` by a line and Burg's autoregressive model."""
    steps = np.arange(len(samples) + n_extra)
    line = np.polyval(np.polyfit(steps[: len(samples)], samples, 1), steps)
    values = list(samples - line[: len(samples)])
    forward = backward = np.array(values)
    polynomial = np.ones(1)
    for _ in range(min(8, len(samples) // 4)):
        forward, backward = forward[1:], backward[:-1]
        gain = -2 * forward @ backward / (forward @ forward + backward @ backward)
        forward, backward = forward + gain * backward, backward + gain * forward
        polynomial = np.r_[polynomial, 0] + gain * np.r_[0, polynomial[::-1]]
    for _ in range(n_extra):
        values.append(-polynomial[1:] @ values[: -len(polynomial) : -1])
    return (values + line)[len(samples) :]


@pytest.mark.parametrize(("size", "ratio"), [(2, 3), (7, 3), (40, 5), (30, 9)])
def test_filter_equals_resample_poly_of_predicted_extension(rng, size, ratio):
    windows = rng.normal(size=(3, size * ratio, 3)).cumsum(axis=1)
    n_extra, shift = 10 * ratio, ratio // 2
    n_samples = max(n_extra, 64)

    def filter_naively(series):
        before = predict_naively(series[:n_samples][::-1], n_extra)[::-1]
        after = predict_naively(series[-n_samples:], n_extra)
        extended = np.r_[before, series, after]
        return resample_poly(extended[shift:], 1, ratio)[10 : 10 + size]

    expected = np.apply_along_axis(filter_naively, 1, windows)
    assert_allclose(decimate(windows, size, np.full(3, -1)), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("n_steps", "size"), [(2, 1), (3, 2), (25, 10), (147, 40), (70_000, 7000)]
)
def test_ramp_stays_exact_at_any_ratio(n_steps, size):
    ramp = 5 + 2 * np.arange(n_steps, dtype=float)[None, :, None]
    middles = (np.arange(size) + 0.5) * n_steps / size - 0.5
    assert_allclose(decimate(ramp, size, np.array([-1])).ravel(), 5 + 2 * middles)
