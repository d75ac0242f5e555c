"""Seeded properties of the windows of flawed logs."""

import pickle
import warnings
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

from skts.preprocessing import WindowExtractor, _fill, make_windows
from skts.preprocessing._stream import (
    CHANNEL_GAP,
    KEPT,
    TIME_GAP,
    WindowStream,
    cut_windows,
)

pytestmark = pytest.mark.filterwarnings("ignore:.* kept .* window")
CHANNELS = ["level", "noise", "switch"]
KEYS = {"id": "machine", "time": "time", "discrete_channels": ["switch"]}
SEEDS = range(10)


def make_flawed_log(rng, n_steps=300, jitter=0.0):
    """Return two machines with missing values, missing rows and long gaps."""
    seconds = np.tile(np.arange(n_steps), 2)
    log = pd.DataFrame(
        {
            "machine": np.repeat(["a", "b"], n_steps),
            "time": seconds + rng.uniform(-jitter, jitter, len(seconds)),
            "level": rng.normal(size=len(seconds)).cumsum(),
            "noise": rng.normal(size=len(seconds)),
            "switch": (rng.random(len(seconds)) < 0.2).cumsum() % 2.0,
        }
    )
    log[CHANNELS] = log[CHANNELS].mask(rng.random((len(log), 3)) < 0.1)
    silence, gap = rng.integers(len(log) - 60, size=2)
    log.loc[silence : silence + 40, "noise"] = np.nan
    log = log.drop(range(gap, gap + 40))
    return log[rng.random(len(log)) > 0.1]


def cut_naively(log, size, step, max_gap):
    for _, rows in log.groupby("machine"):
        for _, part in rows.groupby((rows["time"].diff() > max_gap + 1).cumsum()):
            part = part.set_index(part["time"].astype(int))[CHANNELS]
            grid = part.reindex(range(part.index[0], part.index[-1] + 1))
            for stop in range(size, len(grid) + 1, step):
                past = grid[:stop]
                filled = past.interpolate(limit_direction="both")
                filled["switch"] = past["switch"].ffill().bfill()
                for name, column in past.items():
                    runs = (
                        column.isna().groupby(column.notna().cumsum()).transform("sum")
                    )
                    filled[name] = filled[name].mask(column.isna() & (runs > max_gap))
                if filled[-size:].notna().all(axis=None):
                    yield filled[-size:].to_numpy()


@pytest.mark.parametrize("seed", range(6))
def test_windows_equal_naive_pandas(seed, monkeypatch):
    monkeypatch.setattr(_fill, "_CHUNK_VALUES", 3)
    rng = np.random.default_rng(seed)
    size, step, max_gap = rng.integers([2, 4, 1], [12, 12, 4]).tolist()
    log = make_flawed_log(rng, 100)
    shuffled = pd.concat([log, log.sample(15, random_state=seed)])
    shuffled = shuffled.sample(frac=1, random_state=seed)
    original = shuffled.copy()
    X, _ = make_windows(shuffled, size, step=step, max_gap=max_gap, **KEYS)
    assert_allclose(X, list(cut_naively(log, size, step, max_gap)), atol=1e-12)
    pd.testing.assert_frame_equal(shuffled, original)


def draw_options(rng):
    return KEYS | {
        "size": int(rng.integers(3, 12)),
        "step": int(rng.integers(1, 14)),
        "period": rng.choice([None, None, 0.5, 2.0, 2.5]),
        "max_gap": rng.choice([None, None, 2, np.inf]),
        "origin": ["start", "start", "epoch", 3.0][rng.integers(4)],
    }


@pytest.mark.parametrize("seed", SEEDS)
def test_prefix_of_log_gives_prefix_of_windows(seed):
    rng = np.random.default_rng(seed)
    log, options = make_flawed_log(rng), draw_options(rng)
    X, _ = make_windows(log, **options)
    for n_rows in rng.integers(130, len(log), 3):
        prefix, _ = make_windows(log[:n_rows], **options)
        xr.testing.assert_identical(prefix, X[: len(prefix)])


@pytest.mark.parametrize("seed", SEEDS)
def test_every_row_is_used_or_counted(seed):
    rng = np.random.default_rng(seed)
    log = make_flawed_log(rng)
    log.loc[log.index[7], "time"] = np.nan
    extractor = WindowExtractor(int(rng.integers(3, 12)), step=seed + 1, **KEYS)
    with warnings.catch_warnings(record=True, action="always") as caught:
        X, _ = extractor.fit(log).extract(log)
        unused = extractor.find_unused_rows(log)
    is_used = np.zeros(len(log), bool)
    for name, start, end in zip(
        *(X[key].values for key in ("id", "start", "end")), strict=True
    ):
        is_used |= (log["machine"] == name) & log["time"].between(start, end, "left")
    assert unused.index.equals(log.index[~is_used])
    assert set(unused) - {"outside the windows"} == {
        "no id or time",
        "missing readings",
    }
    assert any(f" {len(unused) - 1} of " in str(warning.message) for warning in caught)


def concatenate_windows(parts):
    spans = pd.concat(
        pd.DataFrame(
            {"id": p.ids, "start": p.starts, "end": p.ends, "status": p.status}
        )
        for p in parts
        if len(p)
    ).reset_index(drop=True)
    order = spans["id"][spans["status"] == KEPT].argsort(kind="stable")
    values = np.concatenate([part.values for part in parts])[order]
    return spans.sort_values("id", kind="stable", ignore_index=True), values


@pytest.mark.filterwarnings("ignore:.* share their time step")
@pytest.mark.parametrize("layout", ["wide", "long"])
@pytest.mark.parametrize("seed", SEEDS)
def test_stream_equals_whole_log_for_any_split(seed, layout):
    rng = np.random.default_rng(seed)
    log, options = make_flawed_log(rng, 200, rng.choice([0, 0.3])), draw_options(rng)
    log = pd.concat([log, log.sample(5, random_state=seed).assign(noise=9.0)])
    if layout == "long":
        log = log.melt(["machine", "time"]).dropna()
        options |= {"variable": "variable", "value": "value"}
    log = log.sort_values("time", kind="stable")
    extractor = WindowExtractor(**options).fit(log)
    stream, parts = WindowStream(extractor), []
    bounds = np.sort([0, len(log), *rng.integers(len(log), size=40), *range(50, 70)])
    for index, (start, stop) in enumerate(pairwise(bounds)):
        parts.append(stream.update(log[start:stop]))
        stream = pickle.loads(pickle.dumps(stream)) if index % 20 == 0 else stream
    spans, values = concatenate_windows([*parts, stream.flush()])
    expected_spans, expected_values = concatenate_windows([cut_windows(extractor, log)])
    pd.testing.assert_frame_equal(spans, expected_spans, check_exact=True)
    assert_array_equal(values, expected_values)
    assert_array_equal(values, extractor.extract(log)[0])


def test_stream_reports_gaps_and_late_rows(log):
    log = log[:200].assign(site="north")
    extractor = WindowExtractor(10, id="machine", time="time", static="site").fit(log)
    stream = WindowStream(extractor)
    assert len(stream.update(log[:10])) == 0
    first = stream.update(log[10:11])
    xr.testing.assert_identical(first.to_data_array(), extractor.extract(log)[0][:1])
    assert len(stream.update(log[3:5])) == 0
    assert stream.n_late_rows == 2
    silent = stream.update(log[11:21].assign(noise=None).drop(columns="switch"))
    assert silent.status.tolist() == [CHANNEL_GAP]
    gap = stream.update(log[100:101])
    assert gap.status.tolist() == [TIME_GAP]
    times = extractor.clock_.to_times(np.r_[gap.starts, gap.ends])
    assert times.tolist() == log["time"][[21, 100]].tolist()


@pytest.mark.parametrize("max_gap", [None, np.inf])
def test_stream_memory_is_bounded_without_times(rng, max_gap):
    table = pd.DataFrame(rng.normal(size=(3000, 2)), columns=["x", "y"])
    extractor = WindowExtractor(20, step=7, max_gap=max_gap).fit(table)
    table.loc[100:, "y"] = np.nan
    stream, sizes, starts = WindowStream(extractor), [], []
    for start in range(0, len(table), 50):
        starts += stream.update(table[start : start + 50]).starts.tolist()
        sizes.append(len(pickle.dumps(stream)))
    assert starts == list(range(0, 2980, 7))
    assert max(sizes) < min(sizes) + 20 * 5 * 8
