import pickle
from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skts.datasets import load_trace
from skts.shapelets import DilatedShapeletTransform
from skts.shapelets._sampling import PartnerSampler, round_down_to_prime
from tests.discovery import waves


def fit_transformer(X, y, max_shapelets=150, **parameters):
    return DilatedShapeletTransform(max_shapelets, random_state=0, **parameters).fit(
        X, y
    )


def cut_window_naively(x, start, shapelet):
    steps = start + shapelet.dilation * np.arange(len(shapelet.values))
    window = x[np.minimum(steps, len(x) - 1)]
    if not shapelet.normalized:
        return window
    deviations = np.where(np.ptp(window, axis=0) > 0, window.std(axis=0), np.inf)
    return (window - window.mean(axis=0)) / deviations


def compute_distances_naively(x, shapelet):
    n_starts = max(len(x) - (len(shapelet.values) - 1) * shapelet.dilation, 1)
    windows = [cut_window_naively(x, start, shapelet) for start in range(n_starts)]
    return np.abs(windows - shapelet.values).sum(axis=(1, 2))


@pytest.mark.parametrize("n_channels", [1, 3])
def test_features_match_naive_within_bounds(rng, n_channels):
    X, y = waves(length=40, n_channels=n_channels, ragged=True)
    X[0][5:20] = 0.1
    transform = fit_transformer(X, y, shapelet_lengths=[3, 0.25], channel_weights=None)
    new = [rng.normal(size=(length, n_channels)) for length in (1, 6, 50)]
    new += [np.full((20, n_channels), 0.1), X[0], X[1].round()]
    features = transform.transform(new).reshape(len(new), -1, 3)
    for x, actual in zip(new, features, strict=True):
        for shapelet, three in zip(transform.shapelets_, actual, strict=True):
            distances = compute_distances_naively(x, shapelet)
            first = np.argmax(distances < distances.min() + 1e-10)
            count = np.sum(distances < shapelet.threshold - 1e-10)
            assert_allclose(three, [distances.min(), first, count], atol=1e-9)
    assert_array_equal(transform.locate(new), features[..., 1])


@pytest.mark.parametrize(
    "convert",
    [
        lambda X, noise: X + 1e-8 * noise,  # ties in float32, but not in float64
        lambda X, noise: (X + 1e-8 * noise) * 1e-42,  # underflow
        lambda X, noise: (X + 1e-8 * noise) * 1e38,  # overflow
        lambda X, noise: noise + 1e4 * X[:, :1],  # levels far apart
    ],
)
def test_float32_screening_does_not_change_the_features(rng, convert):
    X = np.tile(rng.normal(size=(4, 7, 1)), (1, 8, 1))
    X = convert(X, rng.normal(size=X.shape))
    transform = fit_transformer(X, None, 40, proba_normalization=0.5)
    for x, row in zip(X, transform.transform(X), strict=True):
        for item, three in zip(transform.shapelets_, row.reshape(-1, 3), strict=True):
            distances = compute_distances_naively(x, item)
            unit = 1 if item.normalized else X.std()
            count = np.sum(distances < item.threshold - 1.1e-11 * unit)
            assert three[0] == pytest.approx(distances.min(), abs=1e-10 * unit)
            assert distances[int(three[1])] < distances.min() + 3e-11 * unit
            assert three[2] == count


@pytest.mark.parametrize("percent", [0, 37, 100])
def test_thresholds_are_percentiles_with_ties(rng, percent):
    X = rng.integers(3, size=(1, 70, 1)).astype(float)
    transform = fit_transformer(X, None, 30, threshold_percentiles=(percent, percent))
    for item in transform.shapelets_:
        expected = np.percentile(compute_distances_naively(X[0], item), percent)
        assert item.threshold == pytest.approx(expected, abs=1e-12)


def test_shapelets_and_thresholds_match_naive_within_bounds():
    X, y = waves(counts=(2, 2, 1), length=60, ragged=True)
    shares = []
    for item in fit_transformer(
        X, y, threshold_percentiles=(20, 40), channel_weights=None
    ).shapelets_:
        source = X[item.series]
        assert item.start + (len(item.values) - 1) * item.dilation < len(source)
        assert_allclose(
            item.values, cut_window_naively(source, item.start, item), atol=1e-12
        )
        assert item.label == y[item.series]
        (partner,) = set(np.flatnonzero(y == item.label)) - {item.series} or {
            item.series
        }
        low, high = np.percentile(compute_distances_naively(X[partner], item), [20, 40])
        shares.append((item.threshold - low) / (high - low))
    assert 0 <= min(shares) < 0.1
    assert 0.9 < max(shares) <= 1


@pytest.mark.parametrize(("alpha", "reach"), [(0, 1), (0.5, 6), (1, 10)])
def test_alpha_similarity_limits_overlap_within_bounds(alpha, reach):
    X, y = waves(counts=(2, 1), length=41)
    shapelets = fit_transformer(
        X, y, 5000, alpha_similarity=alpha, proba_normalization=1
    ).shapelets_
    for series, dilation in np.ndindex(3, 3):
        dilation += 1
        starts = [
            s.start for s in shapelets if (s.series, s.dilation) == (series, dilation)
        ]
        blocked = dilation * np.arange(1 - reach, reach)
        assert not any(a - b in blocked for a, b in combinations(starts, 2))
        assert set(np.add.outer(starts, blocked).flat) >= set(range(41 - 10 * dilation))


def test_dilations_and_normalisation_follow_their_distributions():
    shapelets = fit_transformer(*waves(counts=(50, 50), length=161), 3000).shapelets_
    octaves = np.bincount([item.dilation.bit_length() - 1 for item in shapelets])
    assert len(shapelets) == 3000
    assert_allclose(octaves / 3000, [0.25] * 4, atol=0.03)
    assert np.mean([item.normalized for item in shapelets]) == pytest.approx(
        0.8, abs=0.03
    )


def test_prime_dilations():
    assert list(round_down_to_prime(np.array([1, 2, 4, 9, 25, 29]))) == [
        1,
        2,
        3,
        7,
        23,
        29,
    ]
    shapelets = fit_transformer(*waves(length=130), use_prime_dilations=True).shapelets_
    assert {item.dilation for item in shapelets} == {1, 2, 3, 5, 7, 11}


def test_partners_are_the_other_members_of_the_class(rng):
    codes, rows = np.array([1, 0, 1, 2, 1]), np.repeat(np.arange(5), 30)
    pairs = set(zip(rows, PartnerSampler(codes).draw_partners(rows, rng), strict=True))
    assert pairs == {(0, 2), (0, 4), (2, 0), (2, 4), (4, 0), (4, 2), (1, 1), (3, 3)}


def test_one_short_series_does_not_shorten_the_shapelets():
    X, y = waves(length=60)
    shapelets = fit_transformer([X[0, :2], *X[1:]], y).shapelets_
    assert {len(item.values) for item in shapelets} == {11}


@pytest.mark.parametrize("unit", [1e-12, 0.1, 1000])
def test_features_are_equivariant_to_units_with_ties(unit):
    X, y = waves(length=40, n_channels=1)
    X = (2 * X).round()
    transform = fit_transformer(X, y)
    scales = [(1 if item.normalized else unit, 1, 1) for item in transform.shapelets_]
    scaled = fit_transformer(X * unit, y).transform(X * unit) / np.ravel(scales)
    assert_allclose(scaled, transform.transform(X), atol=1e-9)


def test_small_tasks_give_the_same_result(monkeypatch):
    X, y = waves(ragged=True)
    expected = fit_transformer(X, y).transform(X)
    monkeypatch.setattr("skts.shapelets._dilated.TASK_WORK", 1)
    assert_array_equal(fit_transformer(X, y, n_jobs=2).transform(X), expected)


def test_names_its_columns_without_labels():
    X, _ = waves(length=20)
    table = fit_transformer(X, None, 1).set_output(transform="pandas").transform(X)
    kinds = "min", "argmin", "count"
    assert list(table) == [f"shapelet0_dilation1_{kind}" for kind in kinds]


def test_get_feature_names_out_does_not_modify_the_model():
    transform = fit_transformer(*waves(length=60))
    before = pickle.dumps(transform)
    names = transform.get_feature_names_out()
    assert pickle.dumps(transform) == before
    for index, item in enumerate(transform.shapelets_):
        assert names[3 * index] == f"shapelet{index}_dilation{item.dilation}_min"


def test_refit_resets_the_cached_shapelets():
    with pytest.raises(NotFittedError):
        _ = DilatedShapeletTransform().shapelets_
    transform = fit_transformer(*waves(), 5)
    assert len(transform.shapelets_) == 5
    assert len(transform.set_params(max_shapelets=3).fit(*waves()).shapelets_) == 3


def test_shapelets_longer_than_every_series_are_refused():
    with pytest.raises(ValueError, match=r"25 values.*has 24"):
        fit_transformer(*waves(), shapelet_lengths=25)


def test_classifies_trace():
    X_train, y_train, X_test, y_test = load_trace()
    transform = DilatedShapeletTransform(300, random_state=0)
    pipeline = make_pipeline(transform, StandardScaler(), RidgeClassifierCV())
    assert pipeline.fit(X_train, y_train).score(X_test, y_test) == 1


@pytest.mark.parametrize(("unit", "zero"), [(1e-9, 0), (0.1, 273.15), (100, 1e5)])
def test_several_channels_give_features_without_units_even_with_ties(unit, zero):
    X, y = waves(length=40)
    X = (2 * X).round()
    converted = X * [1, unit] + [0, zero]
    transform = fit_transformer(converted, y)
    assert_allclose(
        transform.transform(converted), fit_transformer(X, y).transform(X), atol=1e-9
    )
    for item in transform.shapelets_:
        window = cut_window_naively(converted[item.series], item.start, item)
        assert_allclose(item.values, window, atol=1e-9 * item.normalized)


def test_a_channel_of_weight_zero_is_left_out():
    X, y = waves(length=40)
    transform = fit_transformer(X, y, channel_weights=[2, 0])
    single = fit_transformer(2 * X[..., :1], y).transform(2 * X[..., :1])
    assert_allclose(transform.transform(X), single, atol=1e-9)


@pytest.mark.parametrize("shape", [13, (13, 1), (13, 2)])
def test_a_regression_target_counts_as_one_class(rng, shape):
    X, _ = waves()
    expected = fit_transformer(X, None).transform(X)
    assert_array_equal(
        fit_transformer(X, rng.normal(size=shape)).transform(X), expected
    )
    with pytest.raises(ValueError, match="inconsistent numbers"):
        fit_transformer(X[1:], rng.normal(size=shape))


def test_max_dilation_limits_the_dilations(rng):
    model = DilatedShapeletTransform(200, max_dilation=3, random_state=0)
    model.fit(rng.normal(size=(4, 900)))
    assert {shapelet.dilation for shapelet in model.shapelets_} == {1, 2}
