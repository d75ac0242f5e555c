import tracemalloc

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy.stats import zscore

from skts.metrics import dtw, find_matches


def find_matches_naively(query, recording, n_matches):
    """Take the best match of a full matrix, block its steps, and repeat."""
    local = ((query[:, None] - recording) ** 2).sum(axis=2)
    matches = []
    while len(matches) < n_matches:
        cells = {(-1, j - 1): (0.0, j) for j in range(len(recording))}
        for i, j in np.ndindex(local.shape):
            keys = [(i - 1, j - 1), (i - 1, j), (i, j - 1)] if i else [(-1, j - 1)]
            cost, start = min(cells[key] for key in keys if key in cells)
            cells[i, j] = cost + local[i, j], start
        cost, last = min((cells[i, j][0], j) for j in range(len(recording)))
        if cost == np.inf:
            break
        matches.append((cells[i, last][1], last + 1, cost**0.5))
        local[:, cells[i, last][1] : last + 1] = np.inf
    return matches


def make_pattern(length, skew=1.0):
    time = np.linspace(0, 1, length) ** skew
    return np.sin(14 * time) * np.exp(-2 * time) + time


@pytest.mark.parametrize("n_channels", [1, 2])
@pytest.mark.parametrize("length", [1, 2, 4, 7, 18])
def test_raw_matches_equal_naive_within_bounds(length, n_channels, rng):
    query, recording = (rng.normal(size=(n, n_channels)) for n in (length, 45))
    matches = find_matches(query, recording, n_matches=99, normalize=False)
    assert_allclose(matches, find_matches_naively(query, recording, 99))


def test_best_raw_match_equals_tslearn(rng):
    from tslearn.metrics import dtw_subsequence_path

    query, recording = rng.normal(size=70).cumsum(), rng.normal(size=5000).cumsum()
    path, distance = dtw_subsequence_path(query, recording)
    best = find_matches(query, recording, normalize=False).iloc[0]
    assert_allclose(best, [path[0][1], path[-1][1] + 1, distance])


def test_raw_match_may_be_far_longer_than_the_query():
    recording = np.repeat([9, 0, 1, 2, 9], [20, 1, 500, 1, 20])
    matches = find_matches([0, 1, 2], recording, n_matches=1, normalize=False)
    assert matches.to_numpy().tolist() == [[20, 522, 0]]


@pytest.mark.parametrize("length", [3, 9, 50])
def test_scaled_copies_match_exactly_within_bounds(length, rng):
    query, recording = rng.normal(size=(length, 2)), rng.normal(size=(600, 2))
    starts = [0, 301, 301 + length, 600 - length]
    for start, factor in zip(starts, [1e-3, 1, 7, 1e4], strict=True):
        recording[start : start + length] = query * factor + [100, -5 * factor]
    recording[150:220], recording[250] = 3, -1e30
    matches = find_matches(query, recording, max_distance=1e-6).sort_values("start")
    assert_array_equal(matches[["start", "end"]], np.add.outer(starts, [0, length]))


def test_normalized_search_finds_warped_events_in_a_random_walk(rng):
    recording = rng.normal(size=20_000).cumsum()
    events = [(1000, 60, 1.3), (5000, 100, 0.7), (9000, 125, 1.5), (15_000, 180, 1)]
    for start, length, skew in events:
        pattern = make_pattern(length, skew) + rng.normal(0, 0.02, length)
        recording[start : start + length] = (
            pattern * rng.uniform(3, 30) + recording[start]
        )
    matches = find_matches(make_pattern(100), recording, n_matches=4)
    expected = [(start, start + length) for start, length, _ in events]
    assert_allclose(matches.sort_values("start")[["start", "end"]], expected, atol=12)


@pytest.mark.parametrize("seed", range(4))
def test_normalized_matches_are_disjoint_sorted_and_unit_free(seed):
    rng = np.random.default_rng(seed)
    query, recording = (rng.normal(size=(n, 2)).cumsum(axis=0) for n in (21, 400))
    matches = find_matches(query, recording, n_matches=99)
    assert matches.distance.is_monotonic_increasing
    assert (np.diff(matches.sort_values("start").iloc[:, :2].stack()) >= 0).all()
    assert (matches.end - matches.start).between(11, 42).all()
    for start, end, distance in matches.itertuples(index=False):
        assert_allclose(distance, dtw(zscore(query), zscore(recording[start:end])))
    converted = find_matches(query * 3 - 1, recording * [1e-6, 50] + 8, n_matches=99)
    assert_frame_equal(converted, matches)


@pytest.fixture
def log(rng):
    times = pd.date_range("2024-03-31", periods=300, freq="min", tz="Europe/Paris")
    columns = {"a": rng.normal(size=300), "b": rng.normal(size=300), "note": "ok"}
    return pd.DataFrame({"stamp": times, **columns})


def test_times_and_channels_are_read_from_every_container(log):
    indexed, texts = log.set_index("stamp"), log.astype({"stamp": str})
    array = xr.DataArray(indexed[["b", "a"]], dims=["time", "channel"]).T
    for query, recording, options in [
        (log[40:60], log, {"channels": log.columns[1:3]}),
        (log[["b", "a"]][40:60], indexed, {}),
        (log["b"][40:60], log, {"time": "stamp"}),
        (log["b"].to_numpy()[40:60], indexed["b"], {}),
        (log[["a"]][40:60], texts, {}),
        (log[["a", "b"]][40:60], array, {}),
    ]:
        best = find_matches(query, recording, **options).iloc[0]
        assert (best.start, best.end) == (log.stamp[40], log.stamp[60])


def test_polars_tables_and_numeric_times_are_read(log):
    pl = pytest.importorskip("polars")
    table = pl.DataFrame({"seconds": np.arange(300) / 4, "a": log.a.to_numpy()})
    best = find_matches(table[8:20], table, time="seconds").iloc[0]
    assert (best.start, best.end) == (2, 5)
    series = pd.Series(log.a.to_numpy(), index=np.arange(300) / 4)
    assert find_matches(series.iloc[8:20], series).start[0] == 2


@pytest.mark.parametrize("stop", [100, 300])
def test_end_is_one_period_after_the_last_row_before_a_gap(log, stop):
    log.loc[100:, "stamp"] += pd.Timedelta(days=1)
    best = find_matches(log[["a"]][stop - 20 : stop], log).iloc[0]
    assert best.end == log.stamp[stop - 1] + pd.Timedelta(minutes=1)


def test_no_match_gives_an_empty_table(log):
    matches = find_matches(
        [1, 5, 2], log, channels="a", max_distance=0, normalize=False
    )
    assert matches.shape == (0, 3)
    assert matches.start.dtype == log.stamp.dtype


def test_invalid_input_is_refused(log):
    query = log[["a"]][:10]
    for arguments, options, message in [
        ((log[["a"]], query), {}, "short example first"),
        (([1, 1], log.a), {}, "normalize=False"),
        ((query, log[::-1]), {}, "not in order"),
        ((query, log.assign(sent=log.stamp)), {}, "Choose one with time="),
        ((query, log), {"time": "clock"}, "not a column"),
        ((query, log[["b"]]), {}, r"no columns \['a'\]"),
        ((query, log.assign(a=log.a.shift())), {}, "NaN"),
        ((np.eye(2), log.a), {}, "2 and 1 channels"),
        ((query, log), {"n_matches": 0}, "n_matches"),
    ]:
        with pytest.raises(ValueError, match=message):
            find_matches(*arguments, **options)


def test_memory_does_not_grow_with_the_product_of_the_lengths(rng):
    query, recording = rng.normal(size=400), rng.normal(size=20_000)
    for normalize in False, True:
        find_matches(query, recording, normalize=normalize)
        tracemalloc.start()
        find_matches(query, recording, normalize=normalize)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < query.size * recording.size
