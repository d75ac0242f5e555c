import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import entropy, zscore

from skts._core import read_batch
from skts.shapelets import PIPShapeletTransform, _pip
from skts.shapelets._discovery import (
    draw_balanced_sample,
    find_best_splits,
    find_pip_spans,
)
from skts.shapelets._matching import Matcher
from tests.containers import NAMES, frames
from tests.discovery import waves


def find_spans_naively(x, n_pips):
    points = np.column_stack([zscore(np.arange(len(x))), x])
    pips, spans = [0, len(x) - 1], []

    def distance(step):
        if step in pips:
            return -1
        left = points[max(pip for pip in pips if pip < step)]
        chord = points[min(pip for pip in pips if pip > step)] - left
        area = np.linalg.det([chord, points[step] - left])
        return round(abs(area) / np.linalg.norm(chord), 9)

    while len(pips) < min(n_pips, len(x)):
        new = max(range(len(x)), key=distance)
        pips = sorted([*pips, new])
        spans += [(a, b) for a, b in zip(pips, pips[2:], strict=False) if a <= new <= b]
    return spans


def match_naively(shapelet, origin, x, window, floor):
    x = np.pad(x, (0, max(len(shapelet) - len(x), 0)), mode="edge")
    last = len(x) - len(shapelet)
    starts = [index for index in range(last + 1) if abs(index - origin) <= window] or [
        last
    ]

    def distance(start):
        pair = shapelet, x[start : start + len(shapelet)]
        low, high = sorted(np.sqrt(floor + np.sum(np.diff(item) ** 2)) for item in pair)
        return np.linalg.norm(pair[0] - pair[1]) * high / low

    return min((distance(start), start) for start in starts)


def compute_gain_naively(distances, is_positive):
    def bits(flags):
        return len(flags) * entropy([flags.sum(), (~flags).sum()], base=2)

    sides = [distances <= threshold for threshold in np.unique(distances)[:-1]]
    after = [bits(is_positive[near]) + bits(is_positive[~near]) for near in sides]
    return (bits(is_positive) - min(after, default=bits(is_positive))) / len(
        is_positive
    )


@pytest.mark.parametrize(("length", "n_pips"), [(3, 3), (6, 6), (40, 8), (61, 30)])
@pytest.mark.parametrize("decimals", [0, 8])
def test_spans_match_naive_within_bounds(rng, length, n_pips, decimals):
    x = rng.normal(size=length).round(decimals)
    assert list(map(tuple, find_pip_spans(x, n_pips))) == find_spans_naively(x, n_pips)


def test_a_series_with_no_inner_point_is_one_span():
    assert find_pip_spans(np.array([1.0, 2.0]), 2).tolist() == [[0, 2]]


def test_gains_match_naive_within_bounds(rng):
    distances = rng.integers(6, size=(40, 15)).astype(float)
    distances[0] = 1
    candidate_codes, codes = rng.integers(3, size=40), np.repeat([0, 1, 2], [1, 7, 7])
    expected = [
        compute_gain_naively(row, codes == code)
        for row, code in zip(distances, candidate_codes, strict=True)
    ]
    gains = find_best_splits(distances, candidate_codes, codes)[:, 0]
    assert_allclose(gains, expected, atol=1e-9)


@pytest.mark.parametrize(("window", "steps"), [(0, 0), (3, 3), (0.25, 6), (None, 99)])
def test_matches_equal_naive_within_bounds(rng, window, steps):
    X, y = waves(ragged=True)
    transform = PIPShapeletTransform(3, window=window, channel_weights=None).fit(X, y)
    floors = 1e-3 * np.concatenate(X).var(axis=0)
    new = [rng.normal(size=(length, 2)) for length in (1, 2, 5, 9, 24, 40)]
    new += [np.ones((24, 2)), *X[:4]]
    expected = np.array(
        [
            match_naively(s.values, s.start, x[:, s.channel], steps, floors[s.channel])
            for x in new
            for s in transform.shapelets_
        ]
    )
    assert_allclose(transform.transform(new).ravel(), expected[:, 0])
    assert_array_equal(transform.locate(new).ravel(), expected[:, 1])


def test_each_class_keeps_its_best_candidate():
    X, y = waves(counts=(4, 4), length=14, n_channels=1)
    X = X[..., 0] + np.random.default_rng(1).normal(size=(8, 14))
    best, n_candidates = [0, 0], 0
    for x, label in zip(X, y, strict=True):
        for a, b in find_spans_naively(x / X.std(), 5):
            actual = [match_naively(x[a:b], a, z, 2, 1e-3 * X.var())[0] for z in X]
            best[label] = max(
                best[label], compute_gain_naively(np.array(actual), y == label)
            )
            n_candidates += 1
    transform = PIPShapeletTransform(1, window=2).fit(X, y)
    gains = {item.label: item.gain for item in transform.shapelets_}
    assert_allclose([gains[0], gains[1]], best, atol=1e-9)
    assert transform.n_candidates_ == n_candidates


def test_shapelet_attributes_are_consistent():
    X, y = waves(ragged=True)
    y = np.array(["a", "B", "c"])[y]
    transform = PIPShapeletTransform(4).set_output(transform="pandas").fit(X, y)
    table, positions = transform.transform(X), transform.locate(X)
    gains = [item.gain for item in transform.shapelets_]
    assert gains == sorted(gains, reverse=True)
    assert table.shape == (len(X), 12)
    for rank, item in enumerate(transform.shapelets_):
        name = f"shapelet{rank}_channel{item.channel}_steps{item.start}to{item.end}"
        distances = table[name].to_numpy()
        assert_array_equal(
            item.values, X[item.series][item.start : item.end, item.channel]
        )
        assert item.label == y[item.series]
        assert (distances[item.series], positions[item.series, rank]) == (0, item.start)
        for split in distances, distances > item.threshold:
            assert item.gain == pytest.approx(
                compute_gain_naively(split, y == item.label)
            )


def test_overlapping_candidates_are_selected_last():
    X, y = waves(length=80)
    few = PIPShapeletTransform(2, window=5).fit(X, y).shapelets_
    for label in range(3):
        a, b = (item for item in few if item.label == label)
        assert a.channel != b.channel or a.end <= b.start or b.end <= a.start
    assert len(PIPShapeletTransform(90, window=5).fit(X, y).shapelets_) == 270


def test_auto_window_widens_for_a_pattern_that_moves(rng):
    X, y = rng.normal(0, 0.05, (24, 120)), np.arange(24) % 2
    for x, label, start in zip(X, y, rng.integers(5, 105, 24), strict=True):
        x[start : start + 8] += (2 * label - 1) * np.hanning(8)
    assert PIPShapeletTransform().fit(X, y).window_ >= 50


def test_max_candidates_is_seeded_and_stratified(rng):
    X, y = waves(counts=(60, 2), length=40)
    tables = []
    for seed in 0, 0, 1:
        transform = PIPShapeletTransform(5, max_candidates=20, random_state=seed)
        tables.append(transform.fit_transform(X, y))
        assert transform.n_candidates_ == 20
        assert sum(item.label for item in transform.shapelets_) == 5
    assert_array_equal(tables[0], tables[1])
    assert not np.array_equal(tables[0], tables[2])
    codes = np.repeat([0, 1, 2], [50, 2, 30])
    assert list(np.bincount(codes[draw_balanced_sample(codes, 22, rng)])) == [10, 2, 10]


@pytest.mark.parametrize("unit", [1e-9, 1000])
def test_distances_are_equivariant_to_units(unit):
    X, y = waves(n_channels=1)
    X = (X * 3).round()
    expected = PIPShapeletTransform().fit_transform(X, y)
    scaled = PIPShapeletTransform().fit_transform(X * unit, y)
    assert_allclose(scaled / unit, expected, atol=1e-9)


def test_small_tasks_give_the_same_result(monkeypatch):
    X, y = waves(ragged=True)
    expected = PIPShapeletTransform(window=4).fit_transform(X, y)
    for module in "_pip", "_matching":
        monkeypatch.setattr(f"skts.shapelets.{module}.TASK_WORK", 3000)
    actual = PIPShapeletTransform(window=4, n_jobs=2).fit_transform(X, y)
    assert_array_equal(actual, expected)


def test_more_series_take_no_more_passes_over_the_data(monkeypatch):
    passes, match = [], Matcher.match

    def count_calls(self, batch):
        passes.append(len(batch))
        return match(self, batch)

    monkeypatch.setattr(Matcher, "match", count_calls)
    monkeypatch.setattr("skts.shapelets._pip._TASK_DISTANCES", 100)
    for size in 10, 50:
        transform = PIPShapeletTransform(window=2, max_candidates=200, random_state=0)
        transform.fit(*waves(counts=(size, size)))
    assert 0 < passes.count(100) < 2 * passes.count(20)


def test_a_large_set_is_shortlisted_on_a_sample_and_scored_in_full(monkeypatch, rng):
    X, y = rng.normal(0, 0.1, (200, 40)), np.arange(200) < 5
    X[y, 20:24] += 3
    sizes, match = [], Matcher.match

    def record_call(self, batch, *args):
        sizes.append(len(self) * len(batch))
        return match(self, batch, *args)

    monkeypatch.setattr(Matcher, "match", record_call)
    monkeypatch.setattr(_pip, "_N_SCORED", 20)
    model = PIPShapeletTransform(2, window=5, random_state=0).fit(X, y)
    assert sum(sizes) < 30 * model.n_candidates_
    for shapelet, distances in zip(model.shapelets_, model.transform(X).T, strict=True):
        assert shapelet.gain == pytest.approx(
            compute_gain_naively(distances, y), abs=1e-8
        )
    best = next(shapelet for shapelet in model.shapelets_ if shapelet.label)
    assert best.gain == pytest.approx(entropy([5, 195], base=2), abs=1e-8)


def test_shapelets_with_new_values_match_elsewhere():
    X, y = waves()
    matcher = PIPShapeletTransform(1, window=None).fit(X, y).matcher_
    positions = zip(matcher.lengths, matcher.channels, strict=True)
    values = np.concatenate(
        [X[5, 1 : 1 + length, index] for length, index in positions]
    )
    distances, positions = matcher.with_values(values).match(read_batch(X)[0])
    assert_array_equal([distances[5], positions[5]], [[0] * 3, [1] * 3])


def test_one_class_is_refused():
    with pytest.raises(ValueError, match="only one class"):
        PIPShapeletTransform().fit(*waves(counts=(4,)))


def test_several_channels_give_distances_in_standard_deviations():
    X, y = waves()
    converted = X * [1, 100] + [273.15, 1e5]
    transform = PIPShapeletTransform(3).fit(converted, y)
    standard = PIPShapeletTransform(3, channel_weights=None)
    expected = standard.fit_transform(X / X.std(axis=(0, 1)), y)
    assert_allclose(transform.transform(converted), expected, atol=1e-9)
    for item, other in zip(transform.shapelets_, standard.shapelets_, strict=True):
        source = converted[item.series, item.start : item.end, item.channel]
        assert_array_equal(item.values, source)
        assert_allclose(item.threshold, other.threshold)


@pytest.mark.parametrize("channel", NAMES)
def test_columns_are_named_after_the_channels_that_have_weight(channel):
    X, y = waves()
    weights = {name: name == channel for name in NAMES}
    transform = PIPShapeletTransform(channel_weights=weights).fit(frames(X), y)
    assert {name.split("_")[1] for name in transform.get_feature_names_out()} == {
        channel
    }
