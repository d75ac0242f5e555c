import datetime

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_array_equal, assert_equal

from skts._core import read_batch, take_rows
from tests.containers import (
    CONTAINERS,
    NAMED,
    NAMES,
    data_array,
    frames,
    log,
    polars,
    torch,
)
from tests.discovery import pad, waves

X = waves(counts=(3, 2), length=6)[0]
SOURCES = np.array([4, 0, 0])
every_container = pytest.mark.parametrize("kind", CONTAINERS)
every_named = pytest.mark.parametrize("kind", NAMED)


def assert_same(actual, expected):
    assert type(actual) is type(expected)
    if isinstance(actual, list):
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair)
    elif isinstance(actual, xr.DataArray):
        xr.testing.assert_identical(actual, expected)
    elif isinstance(actual, pd.DataFrame):
        pd.testing.assert_frame_equal(actual, expected)
    else:
        assert getattr(actual, "schema", None) == getattr(expected, "schema", None)
        assert getattr(actual, "dtype", None) == getattr(expected, "dtype", None)
        assert (
            actual.equals(expected)
            if hasattr(actual, "equals")
            else actual.equal(expected)
        )


@every_container
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_container_round_trips(kind, dtype):
    given = CONTAINERS[kind](X.astype(dtype))
    batch, layout = read_batch(given)
    assert_array_equal(batch.to_dense(), X.astype(dtype), strict=True)
    assert layout.channel_names == (tuple(NAMES) if kind in NAMED else None)
    assert_same(layout.restore(batch), given)
    assert_same(layout.restore(batch.take(SOURCES), SOURCES), take_rows(given, SOURCES))
    doubled = layout.restore(batch.scale_channels(np.array([2, 2])))
    assert_array_equal(read_batch(doubled)[0].values, 2 * batch.values)
    assert_same(given, CONTAINERS[kind](X.astype(dtype)))


@every_container
def test_padding_round_trips(kind):
    series = [x[: 6 - row] for row, x in enumerate(X)]
    batch, layout = read_batch(CONTAINERS[kind](pad(series)))
    assert_equal(list(batch), series)
    restored = layout.restore(batch.take(SOURCES), SOURCES)
    assert_equal(list(read_batch(restored)[0]), [series[row] for row in SOURCES])


@pytest.mark.parametrize(
    "kind", ["DataArray, time first", "cells of arrays", "polars lists"]
)
def test_statics_follow_their_sources(kind):
    batch, layout = read_batch(CONTAINERS[kind](X))
    assert_array_equal(
        layout.restore(batch.take(SOURCES), SOURCES)["age"], [24, 20, 20]
    )


@every_named
def test_channels_are_matched_by_name(kind):
    wider = np.dstack([X[..., 1], np.full(X.shape[:2], np.nan), X[..., 0]])
    given = NAMED[kind](wider, ["pressure", "label", "flow"])
    batch, layout = read_batch(given, channels=tuple(NAMES))
    assert_array_equal(batch.to_dense(), X)
    again, layout = read_batch(layout.restore(batch))
    assert layout.channel_names == tuple(NAMES)
    assert_array_equal(again.to_dense(), X)
    with pytest.raises(ValueError, match=r"lacks the channel\(s\) \['speed'\]"):
        read_batch(given, channels=("flow", "speed"))
    with pytest.raises(ValueError, match="step 0 of channel 'label'"):
        read_batch(given)


def test_listed_frames_may_differ_in_order_and_have_unused_text():
    given = frames(X)
    given[2] = given[2][NAMES[::-1]]
    assert_array_equal(read_batch(given)[0].to_dense(), X)
    labeled = [frame.assign(state="ok") for frame in given]
    assert_array_equal(read_batch(labeled, channels=tuple(NAMES))[0].to_dense(), X)
    with pytest.raises(ValueError, match=r"'state' of X\[0\] is not numeric"):
        read_batch(labeled)


def test_default_labels_are_positions():
    batch, layout = read_batch([pd.DataFrame(x)[[1, 0]] for x in X])
    assert layout.channel_names is None
    assert_array_equal(batch.to_dense(), X)
    assert_array_equal(read_batch(xr.DataArray(X))[0].to_dense(), X)


def test_data_array_needs_no_channel_dimension():
    given = data_array(X).sel(channel="pressure").T
    batch, layout = read_batch(given)
    assert_array_equal(batch.to_dense(), X[..., 1:])
    assert layout.channel_names == ("pressure",)
    assert_same(layout.restore(batch), given)


def test_third_dimension_may_have_any_name():
    given = data_array(X).rename(series="pump").T
    assert_array_equal(read_batch(take_rows(given, SOURCES))[0].to_dense(), X[SOURCES])


def test_table_index_is_reset_after_resampling():
    table = pd.DataFrame(X[..., 0], index=list("abcde"))
    batch, layout = read_batch(table)
    assert_same(layout.restore(batch), table)
    assert_same(layout.restore(batch.take(SOURCES), SOURCES), take_rows(table, SOURCES))


def test_polars_tables_and_tensors_keep_their_type():
    table = polars().DataFrame(X[..., 0].astype("float32"), orient="row")
    half = torch().tensor(X, requires_grad=True).bfloat16()
    for given in table, half:
        batch, layout = read_batch(given)
        assert batch.values.dtype == np.float32
        assert_same(layout.restore(batch), given)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: xr.DataArray(X, dims=["a", "b", "time"]), "X.rename"),
        (lambda: data_array(X)[0], r"expand_dims.*make_windows"),
        (lambda: data_array(X)[:, ::-1], "sortby"),
        (lambda: data_array(X).to_dataset("channel"), "to_dataarray"),
        (lambda: data_array(X, ["a", "a"]), "several channels named 'a'"),
        (
            lambda: [x.reset_index() for x in frames(X)],
            r"'index' of X\[0\] holds dates",
        ),
        (lambda: [polars().from_pandas(log().reset_index())], "holds dates"),
        (lambda: polars().DataFrame(X[0]).lazy(), "collect"),
        (lambda: pd.DataFrame({"a": [[1, 2]], "b": [[1]]}), "'b' has 1 steps"),
        (lambda: pd.DataFrame({"a": [[1, 2], None]}), r"X\['a'\]\[1\] is None"),
        (lambda: polars().DataFrame({"a": [[1, 2], None]}), r"X\['a'\]\[1\] is None"),
        (lambda: pd.DataFrame({"a": [["on"]]}), r"X\['a'\]\[0\] is not an array of"),
        (lambda: pd.DataFrame({"a": list(X), "b": list(X)}), "have 2 channels"),
        (lambda: pd.DataFrame(X[0]).assign(label="a"), "'label' of X is not numeric"),
    ],
)
def test_refusals_name_their_cause(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        read_batch(make())


def add_id_levels(table, names):
    index = pd.MultiIndex.from_product([range(3), range(20)], names=names)
    return table.set_axis(index)


LOGS = {
    "dates": log,
    "time zone": lambda: log().tz_localize("UTC"),
    "periods": lambda: log().to_period(),
    "durations": lambda: log().set_axis(log().index - log().index[0]),
    "dates as text": lambda: log().set_axis(log().index.astype(str)),
    "seconds": lambda: log().set_axis(pd.Index(np.arange(60.0), name="Time (s)")),
    "numbered sensors": lambda: log().set_axis(["s1", "s2", "s3"], axis=1),
    "thermometers": lambda: log().set_axis(["T1", "T2", "T3"], axis=1),
    "lettered sensors": lambda: log().set_axis(list("abc"), axis=1),
    "unnamed sensors": lambda: log().set_axis(range(3), axis=1),
    "dust": lambda: log().set_axis(["PM1", "PM2.5", "PM10"], axis=1),
    "small t": lambda: log().set_axis(["t1", "t2", "t3"], axis=1),
    "mixed stems": lambda: log().set_axis(["Q1", "H1", "W1"], axis=1),
    "many unnamed": lambda: pd.DataFrame(1.0, log().index, range(16)),
    "epoch": lambda: log().reset_index(drop=True).assign(epoch=range(60)),
    "daily unnamed sensors": lambda: pd.DataFrame(
        1.0, pd.date_range("2024", periods=5), range(4)
    ),
    "24 unnamed sensors": lambda: pd.DataFrame(1.0, log().index, range(24)),
    "one sensor": lambda: log()[["flow"]],
    "id and time": lambda: add_id_levels(log(), ["id", "time"]),
    "unnamed levels": lambda: add_id_levels(log(), None),
    "sktime": lambda: add_id_levels(
        log().add_prefix("var_"), ["instances", "timepoints"]
    ),
    "date column": lambda: log().reset_index(names="when"),
    "text column": lambda: log().reset_index(names="when").astype({"when": str}),
    "numeric column": lambda: add_id_levels(log(), ["id", "t"]).reset_index(),
    "polars dates": lambda: polars().from_pandas(log().reset_index(names="when")),
    "polars numbers": lambda: polars().from_pandas(log().assign(timestamp=range(60))),
}


@pytest.mark.parametrize("make", LOGS.values(), ids=LOGS)
def test_log_is_refused(make):
    with pytest.raises(ValueError, match=r"make_windows.*from_frame.*to_numpy"):
        read_batch(make())


@pytest.mark.parametrize(
    "steps",
    [
        range(24),
        [f"t{step}" for step in range(24)],
        [f"hour_{step}" for step in range(24)],
        [f"load_h{step:02}" for step in range(24)],
        [f"{step:02}:00" for step in range(24)],
        [datetime.time(step) for step in range(24)],
        pd.timedelta_range(0, periods=24, freq="h"),
    ],
)
def test_daily_profiles_are_one_series_a_row(steps):
    table = pd.DataFrame(1.0, pd.date_range("2024", periods=5), steps)
    assert read_batch(table)[0].to_dense().shape == (5, len(steps), 1)
    with pytest.raises(ValueError, match=r"'day' of X .* make it the index|to_numpy"):
        read_batch(table.reset_index(names="day"))


@pytest.mark.parametrize(
    "names",
    [list("abcdefghijklmnopqrstuvwxyz"), ["col_0", "col_1"], ["time_0", "time_1"]],
)
def test_table_without_times_is_one_series_a_row(names):
    assert len(read_batch(pd.DataFrame(1.0, range(5), names))[0]) == 5


def test_times_of_listed_frames_are_checked():
    for backwards in log()[::-1], log()["flow"][::-1]:
        with pytest.raises(ValueError, match=r"times of X\[0\] are not in order"):
            read_batch([backwards])
    timed = log().reset_index(drop=True).assign(time=range(60))
    for frame in timed, polars().from_pandas(timed):
        with pytest.raises(ValueError, match=r"'time' of X.* holds times"):
            read_batch([frame])
        assert read_batch([frame], channels=("flow",))[0].n_channels == 1
        with pytest.raises(ValueError, match="Sort the rows"):
            read_batch([frame[::-1]], channels=("flow",))
    assert read_batch([timed.rename(columns={"time": "T"})])[0].n_channels == 4


@pytest.mark.parametrize("name", ["time_ms", "reaction_time", "cycle", "uptime"])
def test_listed_frames_may_have_a_sensor_with_a_time_like_name(name):
    assert read_batch(frames(X, ["flow", name]))[1].channel_names == ("flow", name)


def test_rows_of_labels_keep_their_container():
    y = np.arange(5) * 10
    for make in list, np.array, pd.Series, pd.array, polars().Series, torch().tensor:
        taken = take_rows(make(y), SOURCES)
        assert type(taken) is type(make(y))
        assert_array_equal(taken, [40, 0, 0])


@pytest.mark.parametrize("n_channels", [1, 2])
def test_ragged_list_columns_round_trip(n_channels):
    series = [x[: 6 - row, :n_channels].squeeze() for row, x in enumerate(X)]
    column = polars().Series("signal", [cell.tolist() for cell in series])
    for table in column.to_frame(), column.to_frame().to_arrow():
        batch, layout = read_batch(table)
        restored = layout.restore(batch)
        assert type(restored) is type(table)
        assert polars().DataFrame(restored).equals(column.to_frame())
