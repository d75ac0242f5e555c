import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from skts.features import IntervalFeatures

NAIVE = {
    "mean": np.mean,
    "std": np.std,
    "min": np.min,
    "q25": lambda x: np.quantile(x, 0.25),
    "median": np.median,
    "q75": lambda x: np.quantile(x, 0.75),
    "max": np.max,
    "trend": lambda x: np.polyfit(np.linspace(0, 1, len(x)), x, 1)[0],
    "mean_abs_change": lambda x: np.abs(np.diff(x)).mean(),
    "std_change": lambda x: np.diff(x).std(),
    "min_change": lambda x: np.diff(x).min(),
    "max_change": lambda x: np.diff(x).max(),
}


def compute_naive_feature(x, name):
    channel, *statistic, part = name.split("_")
    start, end = (float(item) / 100 * len(x) for item in part[:-1].split("-"))
    values = x[int(start) :, int(channel[7:])][: math.ceil(end - start)]
    return NAIVE["_".join(statistic)](values if len(values) > 1 else values.repeat(2))


def test_features_match_their_names():
    rng = np.random.default_rng(0)
    X = [rng.normal(5, 3, (length, 2)) for length in (32, 19, 1, 32, 3, 21)]
    model = IntervalFeatures().fit(X)
    names = model.get_feature_names_out()
    assert len(set(names)) == 2 * (1 + 3 + 7) * len(NAIVE)
    for x, row in zip(X, model.transform(X), strict=True):
        x = (x - model.centers_) / model.scales_
        assert_allclose(
            row, [compute_naive_feature(x, name) for name in names], atol=1e-6
        )


@pytest.mark.parametrize(
    ("length", "n_channels", "settings", "depth"),
    [
        (500, 1, {}, 4),
        (500, 1, {"max_depth": 0}, 0),
        (7, 1, {}, 0),
        (8, 1, {}, 1),
        (500, 30, {}, 2),
        (500, 2, {"max_features": 96}, 1),
        (500, 2, {"max_features": 1}, 0),
    ],
)
def test_depth_is_limited_by_length_and_width(length, n_channels, settings, depth):
    X = np.random.default_rng(0).normal(size=(2, length, n_channels))
    model = IntervalFeatures(**settings)
    n_intervals = sum(2 ** (level + 1) - 1 for level in range(depth + 1))
    assert model.fit_transform(X).shape == (2, 12 * n_channels * n_intervals)
    assert model.depth_ == depth


def test_rounding_errors_do_not_become_features():
    X = np.random.default_rng(0).normal(size=(20, 50))
    X = (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, keepdims=True)
    assert_allclose(IntervalFeatures().fit_transform(X)[:, :2], [[0, 1]] * 20, rtol=0)
