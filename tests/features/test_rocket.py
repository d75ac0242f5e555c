from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skts.features import RocketTransform
from tests.containers import frames
from tests.discovery import waves

WEIGHTS = [
    [2 if index in high else -1 for index in range(9)]
    for high in combinations(range(9), 3)
]


def compute_naive_output(x, kernel, dilation, is_padded):
    weights = np.zeros(8 * dilation + 1)
    weights[::dilation] = WEIGHTS[kernel]
    if is_padded or len(x) < len(weights):
        x = np.pad(x, 4 * dilation)
    return np.correlate(x, weights)


def iter_naive_outputs(model, x, always_pad=False):
    """Yield, for each feature, the output that its name describes."""
    x = (x - model.centers_) / model.scales_
    paddings = np.repeat(model._convolutions.is_padded, np.diff(model._bounds))
    for name, is_padded in zip(model.get_feature_names_out(), paddings, strict=True):
        channels, dilation, kernel, _ = name.split("_")
        summed = sum(x[:, int(item[7:])] for item in channels.split("+"))
        kernel, dilation = int(kernel[6:]), int(dilation[8:])
        yield compute_naive_output(summed, kernel, dilation, is_padded or always_pad)


@pytest.mark.parametrize(
    ("lengths", "n_channels", "n_features"),
    [
        ([70, 64, 17, 9, 1], 1, 500),
        ([50, 33, 8], 3, 500),
        ([20, 16], 12, 100),
        ([12, 15, 2], 1, 1700),
        ([10, 12], 2, 1500),
        ([30], 1, 1),
    ],
)
def test_features_match_naive_implementation(lengths, n_channels, n_features):
    rng = np.random.default_rng(0)
    X = [rng.normal(5, 3, (length, n_channels)) for length in lengths]
    model = RocketTransform(n_features, random_state=0).fit(X)
    new = [rng.normal(5, 3, x.shape) for x in X]
    features = model.transform(new)
    assert features.shape == (len(X), n_features)
    for x, row in zip(new, features, strict=True):
        pairs = zip(iter_naive_outputs(model, x), model.biases_, strict=True)
        # float32 may decide a near tie either way.
        slack = np.array([1e-5, -1e-5])
        low, high = np.transpose(
            [(out[:, None] > bias + slack).mean(axis=0) for out, bias in pairs]
        )
        assert np.all((low - 1e-6 < row) & (row < high + 1e-6))


def test_biases_are_quantiles_of_a_training_series():
    X = waves((2,), length=40, ragged=True)[0]
    model = RocketTransform(300, random_state=0).fit(X)
    levels = np.arange(1, 301) * (1 + 5**0.5) / 2 % 1
    quantiles = [
        list(map(np.quantile, iter_naive_outputs(model, x, always_pad=True), levels))
        for x in X
    ]
    is_source = np.abs(quantiles - model.biases_) < 1e-4
    assert is_source.any(axis=0).all()
    assert is_source.sum(axis=1).min() > 100


def test_dilations_span_the_median_length():
    rng = np.random.default_rng(0)
    X = [rng.normal(size=length) for length in (81, 81, 900)]
    names = RocketTransform(random_state=0).fit(X).get_feature_names_out()
    assert len(set(names)) == 10_000
    assert {int(name.split("_")[1][8:]) for name in names} == set(range(1, 11))


@pytest.mark.parametrize(("unit", "offset"), [(0.1, 1013), (1e9, 0), (1e-9, -3e-7)])
@pytest.mark.parametrize("n_channels", [1, 2])
def test_ties_are_invariant_to_units(unit, offset, n_channels):
    counts = np.round(2 * waves((3, 3), n_channels=n_channels)[0])
    converted = counts.copy()
    converted[..., 0] = unit * counts[..., 0] + offset
    model = RocketTransform(400, random_state=0)
    assert_array_equal(model.fit_transform(converted), model.fit_transform(counts))


def test_constant_channel_is_excluded():
    X = waves()[0]
    X[..., 0] = 7
    model = RocketTransform(100, random_state=0).fit(frames(X))
    assert all(name.startswith("pressure_") for name in model.get_feature_names_out())
    assert_allclose(model.transform(X * [5, 1]), model.transform(X))
