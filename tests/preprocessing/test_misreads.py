"""Tables that are easy to misread give the right windows, or an error that helps."""

import datetime
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GroupKFold

from skts.preprocessing import WindowExtractor, from_frame, make_windows, to_events
from skts.preprocessing.base import WindowStream

pytestmark = pytest.mark.filterwarnings("error")
KEYS = {"id": "machine", "time": "time", "label": "fault"}


def make_table(times, rng):
    return pd.DataFrame({"time": times, "x": rng.normal(size=len(times))})


def test_zoned_start_has_local_days(rng):
    times = pd.date_range("2024-10-26", periods=73, freq="h", tz="Europe/Paris")
    X, _ = make_windows(make_table(times, rng), 1, time="time")
    X = xr.concat([pickle.loads(pickle.dumps(X[:9])), X[9:]], "series")
    assert X["start"].dtype == times.dtype
    days = X["start"].dt.floor("D")
    assert days.values.tolist() == times.normalize().tolist()
    assert_array_equal(X["start"].dt.hour, times.hour)
    assert len(list(GroupKFold(3).split(X, groups=days))) == 3


@pytest.mark.parametrize(
    "times",
    [
        pd.date_range("2024-10-01", periods=61, freq="D", tz="Europe/Paris"),
        pd.date_range("2024-03-03", periods=61, freq="W", tz="America/New_York"),
        pd.date_range("2019-01-01", periods=61, freq="MS"),
        pd.date_range("2019-01-31", periods=61, freq="ME", tz="Europe/Paris"),
        pd.date_range("2000-01-01", periods=61, freq="QS"),
        pd.date_range("1700-01-01", periods=481, freq="YS", unit="ns"),
        pd.date_range("1700-01-01", periods=601, freq="200D", unit="ns"),
    ],
    ids=lambda times: times.freqstr,
)
def test_calendar_rows_keep_their_own_times(times, rng):
    table = make_table(times[:-1], rng)
    X, _ = make_windows(table, 6, time="time")
    assert_array_equal(X.values.ravel(), table["x"])
    assert pd.Index(X["start"].data).tolist() == times[:-1:6].tolist()
    assert pd.Index(X["end"].data).tolist() == times[6::6].tolist()
    assert from_frame(table, time="time")[0].shape == (1, len(table), 1)


def test_daily_text_with_changing_offsets_keeps_its_own_times(rng):
    times = pd.date_range("2024-10-01", periods=60, freq="D", tz="Europe/Paris")
    X, _ = make_windows(make_table(times.astype(str), rng), 6, time="time")
    assert X["start"].values.tolist() == times[::6].tolist()


def test_large_ids_with_a_null_stay_distinct(rng):
    pl = pytest.importorskip("polars")
    ids = [2**60] * 10 + [2**60 + 1] * 10 + [None]
    table = pl.DataFrame({"id": ids, "x": rng.normal(size=21)})
    with pytest.warns(UserWarning, match="no id"):
        X, _ = make_windows(table, 10, id="id")
    assert X["id"].values.tolist() == [2**60, 2**60 + 1]


def test_polars_and_arrow_equal_pandas(log):
    pl, pa = pytest.importorskip("polars"), pytest.importorskip("pyarrow")
    expected, _ = make_windows(log, 20, **KEYS)
    table = pl.from_pandas(log).with_columns(
        clock=pl.col("time").dt.time(),
        day=pl.col("time").dt.date(),
        serial=pl.lit(2**100, pl.Int128),
        tags=pl.lit([1, 2]),
    )
    options = KEYS | {"channels": ["ramp", "noise", "switch"]}
    for other, changes in [
        (pa.table(log), {"channels": None}),
        (table.drop("serial"), {"channels": None}),
        (table, {}),
        (table, {"time": ["day", "clock"]}),
    ]:
        X, _ = make_windows(other, 20, **(options | changes))
        xr.testing.assert_identical(X, expected)
    with pytest.raises(ValueError, match="'machine' holds text"):
        make_windows(pa.table(log), 20, time="time")


def test_buffer_of_one_window_equals_whole_log(rng):
    table = pd.DataFrame(
        {"t": range(600), "x": (20 + rng.normal(0, 0.1, 600)).round(1)}
    )
    options = {"time": "t", "period": 10}
    X, _ = make_windows(table, 6, **options)
    extractor = WindowExtractor(6, **options).fit(table)
    for index, start in enumerate(range(0, 600, 60)):
        buffer = table[start : start + 60]
        assert_array_equal(make_windows(buffer, 6, **options)[0], X[[index]])
        assert_array_equal(extractor.extract(buffer)[0], X[[index]])


def test_extractor_applies_what_it_learned(log):
    log["state"] = pd.Categorical(np.where(log["fault"], "trip", "run"))
    log["time"] = log["time"].dt.strftime("%d/%m/%Y %H:%M:%S")
    extractor = WindowExtractor("20s", step="10s", **KEYS).fit(log)
    assert extractor.channels_ == ["ramp", "noise", "switch", "state_run", "state_trip"]
    assert extractor.discrete_channels_ == ["switch", "state_run", "state_trip"]
    assert extractor.categories_ == {"state": ["run", "trip"]}
    assert extractor.period_ == pd.Timedelta("1s")
    assert (extractor.window_size_, extractor.step_size_) == (20, 10)
    assert extractor.time_format_ == "%d/%m/%Y %H:%M:%S"
    new = log[:20].iloc[:, ::-1].drop(columns="fault").astype({"state": str})
    new = new.assign(time=new["time"].str.replace("25/03", "01/04"), extra=1.0)
    X, y = extractor.extract(new)
    assert y is None
    assert X["start"].dt.month.item() == 4
    assert_array_equal(X, extractor.extract(log)[0][:1])
    for changed, message in [
        (new.assign(state="idle"), "'idle'.*seen in fit"),
        (new.drop(columns="noise"), "'noise'.*no such column"),
        (new.assign(time=range(20)), "are numbers, but must be dates"),
        (pd.concat([new, new.assign(noise=5.0)]).sort_index(), "share their time step"),
    ]:
        with pytest.raises(ValueError, match=message):
            extractor.extract(changed)


def test_later_readings_never_reach_a_window(log):
    log["ramp"] = log["ramp"].where(log.index % 30 == 0)
    changed = log.assign(ramp=log["ramp"].where(log.index < 80, -log["ramp"]))
    X, X_changed = (
        make_windows(t, 20, **KEYS, channels=["ramp", "noise"])[0]
        for t in (log, changed)
    )
    assert_array_equal(X[:4], X_changed[:4])


def test_labels_indexed_by_id_are_aligned(rng):
    names = [f"run{number}" for number in range(1, 25)]
    labels = pd.Series(rng.integers(2, size=24), names)
    table = pd.DataFrame({"run": np.repeat(names, 5), "x": labels.repeat(5).to_numpy()})
    for label in labels, labels.rename_axis("run").reset_index():
        X, y = from_frame(table, id="run", label=label)
        assert_array_equal(y, X[:, 0, 0])
    with pytest.raises(ValueError, match="index has every id"):
        from_frame(table, id="run", label=labels[1:])


@pytest.mark.parametrize(
    "make_column",
    [
        lambda log, rng: log.index,
        lambda log, rng: 1.7e9 + log.index % 200,
        lambda log, rng: 1000 * (log.index % 200) + rng.integers(50, size=len(log)),
        lambda log, rng: (log.index % 200 / 60).to_numpy().round(1),
        lambda log, rng: 199 - log.index % 200,
    ],
)
@pytest.mark.parametrize("order", ["machine", "time"])
def test_second_clock_is_refused(log, rng, make_column, order):
    log = log.drop([7, 30, 260])
    log = log.assign(other=make_column(log, rng)).sort_values(order, kind="stable")
    with pytest.raises(ValueError, match=r"'other' changes in proportion.*channels="):
        make_windows(log, 20, **KEYS)
    assert make_windows(log, 20, **KEYS, channels=["noise", "other"])[0].shape[2] == 2


def test_row_numbers_of_a_shuffled_table_are_refused(log):
    table = log.sample(frac=1, random_state=0).reset_index(drop=True).reset_index()
    with pytest.raises(ValueError, match="'index' changes in proportion"):
        make_windows(table, 20, **KEYS)


def test_counters_and_calendar_features_are_channels(log, rng):
    log["energy"] = 10**9 + rng.integers(10, size=400).cumsum()
    log = log.assign(phase=log.index % 24).astype({"ramp": "f4", "noise": "f4"})
    X, _ = make_windows(log, 20, **KEYS)
    assert_array_equal(X.sel(channel="energy").values.ravel(), log["energy"])


@pytest.mark.parametrize("offsets", [(0, 0, 0), (0, 200, 300), (0, 333, 666)])
@pytest.mark.parametrize("dtype", ["str", "category"])
def test_long_table_needs_variable_and_value(log, offsets, dtype):
    names = ["noise", "ramp", "switch"]
    table = log.melt(["machine", "time"], names, "tag").astype({"value": float})
    table["time"] += pd.to_timedelta(np.repeat(offsets, 400) * 0.7, "ms")
    table = table.astype({"tag": dtype}).sort_values("time")
    keys = {"id": "machine", "time": "time"}
    X, _ = make_windows(table, 20, **keys, variable="tag", value="value")
    assert_array_equal(X, make_windows(log, 20, **keys, channels=names)[0])
    assert X["channel"].values.tolist() == names
    for channels in None, ["value"]:
        with pytest.raises(ValueError, match=r"'tag'.*variable=.*value="):
            make_windows(table, 20, **keys, channels=channels)


@pytest.mark.parametrize(
    "make_column",
    [
        lambda log: log["noise"].map("{:.1f} °C".format),
        lambda log: log["noise"].map("1 {:05.1f}".format),
        lambda log: np.where(log.index == 77, "trip", "run"),
    ],
)
def test_text_sensor_is_refused_unless_left_out(log, make_column):
    log["text"] = make_column(log)
    with pytest.raises(ValueError, match=r"'text' holds.*channels="):
        make_windows(log, 20, **KEYS)
    assert len(make_windows(log, 20, **KEYS, channels=["noise"])[0]) == 20


def test_default_rule_refuses_to_lose_short_faults(rng):
    rows = np.arange(2000)
    table = pd.DataFrame(
        {"x": rng.normal(size=2000), "y": (rows % 100 < 3) | (rows < 40)}
    )
    with pytest.raises(ValueError, match=r"19 of the 20 events.*label_rule='any'"):
        make_windows(table, 20, label="y")
    assert make_windows(table, 20, label="y", label_rule="any")[1].sum() == 21
    assert make_windows(table, 20, label="y", label_rule="majority")[1].sum() == 2


@pytest.mark.parametrize(
    ("rate", "new_rate", "size"),
    [(48000, 12000, 1024), (48000, 12000, 100), (44100, 12000, 500), (48000, 600, 60)],
)
def test_lower_rate_removes_tones_above_its_nyquist_frequency(rate, new_rate, size):
    times = np.arange(rate // 4) / rate
    high, low = (np.sin(2 * np.pi * new_rate * f * times) for f in (2 / 3, 1 / 8))
    table = pd.DataFrame({"t": times, "high": high, "low": low, "level": 0.1})
    X, _ = make_windows(table, size, time="t", period=1 / new_rate)
    assert abs(X.sel(channel="high")).max() < 0.01
    middles = X["start"] + X["time"] + (1 / new_rate - 1 / rate) / 2
    error = X.sel(channel="low") - np.sin(2 * np.pi * new_rate / 8 * middles)
    assert abs(error).max() < (0.25 if rate == 44100 else 0.01)
    assert (X.sel(channel="level") == 0.1).all()
    whole, _ = from_frame(table, time="t", period=1 / new_rate)
    assert abs(whole.sel(channel="high")[:, :-1]).max() < 0.01


@pytest.mark.parametrize("rate", [110, 250, 400])
def test_extract_filters_recording_faster_than_those_in_fit(rng, rate):
    training = make_table(np.arange(500) / 100, rng).assign(id="a")
    faster = make_table(np.arange(5 * rate) / rate, rng).assign(id="b")
    table, keys = pd.concat([training, faster]), {"id": "id", "time": "time"}
    expected, _ = make_windows(table, 50, period=0.01, **keys)
    extractor = WindowExtractor(50, period=0.01, **keys).fit(training)
    xr.testing.assert_identical(extractor.extract(table)[0], expected)
    assert_array_equal(extractor.extract(faster.assign(id="a"))[0], expected[10:])
    assert_array_equal(extractor.extract(training)[0], expected[:10])
    with pytest.warns(UserWarning, match="another rate"):
        X, _ = WindowExtractor(50, **keys).fit(training).extract(table)
    assert_array_equal(X, expected)


@pytest.mark.parametrize(
    ("zone", "start"),
    [("Africa/Cairo", "2024-10-28"), ("America/Santiago", "2024-04-04")],
)
def test_repeated_hour_before_midnight_is_refused(rng, zone, start):
    times = pd.date_range(start, periods=150, freq="h", tz=zone).tz_localize(None)
    with pytest.raises(ValueError, match="23:00:00 comes twice"):
        make_windows(make_table(times, rng), 20, time="time")


@pytest.mark.parametrize("variant", ["drop_first", "missing rows"])
def test_incomplete_dummies_keep_one_state(rng, variant):
    states = pd.Series(rng.choice(list("abcd"), 600))
    table = pd.get_dummies(states, drop_first=variant == "drop_first")
    if variant == "missing rows":
        table = table.astype(float)
        table.iloc[5::97] = np.nan
    X, _ = make_windows(table, 6, period=5)
    assert np.isin(X, [0, 1]).all()
    assert X.sum("channel").max() == 1


def test_reset_index_with_removed_rows_is_refused(rng):
    table = pd.DataFrame({"x": rng.normal(size=600)})[rng.random(600) < 0.7]
    with pytest.raises(ValueError, match="'index'"):
        make_windows(table.reset_index(), 20)


def test_complex_column_is_refused(log):
    with pytest.raises(ValueError, match=r"'noise'.*not a number"):
        make_windows(log.assign(noise=log["noise"] + 1j), 20, **KEYS)


@pytest.mark.parametrize("rate", [90, 104, 110])
def test_close_rates_are_not_averaged(rng, rate):
    times = {"a": np.arange(2000) / 100, "b": np.arange(1000) / rate}
    table = pd.concat({name: make_table(times[name], rng) for name in times})
    with pytest.warns(UserWarning, match="Most rows are 0.01 apart"):
        X, _ = make_windows(table, 20, time="time")
    assert_allclose(X["start"][:100], times["a"][::20])


def test_each_recording_is_filtered_from_its_own_rate():
    parts = {}
    for rate in 48000, 12000:
        times = np.arange(rate // 10) / rate
        tone = np.sin(2 * np.pi * (8000 if rate == 48000 else 1000) * times)
        parts[rate] = pd.DataFrame({"t": times, "x": tone})
    X, _ = make_windows(pd.concat(parts), 600, time="t", period=1 / 12000)
    assert_array_equal(X[:2].values.ravel(), parts[12000]["x"])
    assert X[2:].std() < 0.03


@pytest.mark.parametrize(("offset", "length"), [(0, 300), (3, 300), (5, 40), (7, 900)])
def test_restarted_clock_is_refused(rng, offset, length):
    table = make_table(np.r_[0:3000:10, offset + 10 * np.arange(length)], rng)
    with pytest.raises(ValueError, match=r"restarts.* id="):
        make_windows(table, 20, time="time")
    table["run"] = (table["time"].diff() < 0).cumsum()
    X, _ = make_windows(table, 20, time="time", id="run")
    assert_array_equal(X.values.ravel(), table["x"])


def test_late_rows_and_unordered_files_are_one_run(log):
    expected, _ = make_windows(log, 20, **KEYS)
    for parts in (
        [log[100:], log[:100]],
        [log.drop(log.index[::7]), log[::7]],
        [log, log],
        [log[log["noise"] > 0], log[log["noise"] <= 0]],
    ):
        xr.testing.assert_identical(
            make_windows(pd.concat(parts), 20, **KEYS)[0], expected
        )


@pytest.mark.parametrize(
    ("rate", "resolution"),
    [
        (75, 0.01),
        (128, 0.01),
        (60, 0.01),
        (256, 0.01),
        (800, 1e-3),
        (1600, 1e-3),
        (1024, 1e-3),
        (2048, 1e-3),
    ],
)
@pytest.mark.parametrize("round_down", [False, True])
@pytest.mark.parametrize("kind", ["seconds", "dates"])
def test_rounded_timestamps_give_every_row_once(
    rng, rate, resolution, round_down, kind
):
    units = np.arange(8 * rate) / rate / resolution + 0.3
    times = (np.floor(units) if round_down else units.round()) * resolution
    if kind == "dates":
        times = pd.Timestamp("2024") + pd.to_timedelta((times * 1000).round(), "ms")
    table = make_table(times, rng)
    X, _ = make_windows(table, "1s", time="time", time_unit="s")
    assert_array_equal(X[..., 0], table["x"].to_numpy().reshape(8, rate))


def test_timestamps_of_whole_seconds_need_the_period(rng):
    table = make_table(pd.to_datetime(np.arange(300) // 10, unit="s"), rng)
    with pytest.raises(ValueError, match="true sampling period as period="):
        make_windows(table, 20, time="time")
    X, _ = make_windows(table, "2s", time="time", period="100ms")
    assert_array_equal(X.values.ravel(), table["x"])
    assert_array_equal(X["start"], table["time"][::20])


def test_randomly_missing_rows_are_not_rounded_timestamps(rng):
    table = make_table(np.arange(2000) / 100, rng)[rng.random(2000) > 0.25]
    assert WindowExtractor(10, time="time").fit(table).period_ == 0.01


def test_times_in_digits_and_in_the_index(rng):
    times = pd.date_range("2024-03-15", periods=240, freq="10min")
    table = make_table(times, rng)
    shuffled = table.sample(frac=1, random_state=0)
    digits = shuffled["time"].dt.strftime("%Y%m%d%H%M").astype(int)
    day_first = shuffled["time"].dt.strftime("%d/%m/%Y %H:%M").rename(None)
    for other, time in [
        (shuffled.assign(time=digits), "time"),
        (shuffled[["x"]].set_index(day_first), None),
        (shuffled[["x"]].rename_axis("time"), None),
    ]:
        X, _ = make_windows(other, 20, time=time)
        assert_array_equal(X.values.ravel(), table["x"])
    with pytest.raises(ValueError, match=r"index 'tick'.*time="):
        make_windows(shuffled[["x"]].rename_axis("tick"), 20)


def test_windows_that_are_mostly_filled_are_dropped(rng):
    table = make_table(np.r_[:300, 300:500:5], rng)
    with pytest.warns(UserWarning, match="9 window.*under half of their readings"):
        assert len(make_windows(table, 20, time="time")[0]) == 15
    assert len(make_windows(table, 20, time="time", max_gap=4)[0]) == 24


@pytest.mark.parametrize("frequency", ["h", "15min"])
@pytest.mark.parametrize("is_sorted", [False, True])
@pytest.mark.parametrize("is_long", [False, True])
def test_doubled_hour_is_refused_with_advice_that_works(
    rng, frequency, is_sorted, is_long
):
    times = pd.date_range("2024-10-26", periods=200, freq=frequency, tz="Europe/Paris")
    table = make_table(times.tz_localize(None), rng).assign(y=rng.normal(size=200))
    expected, keys, options = table[["x", "y"]], ["time"], {"time": "time"}
    if is_long:
        table, keys = table.melt("time"), ["time", "variable"]
        options |= {"variable": "variable", "value": "value"}
    table = table.sort_values("time", kind="stable") if is_sorted else table
    with pytest.raises(ValueError, match=r"02:00:00 comes twice.*ambiguous=~table"):
        make_windows(table, 20, **options)
    is_first = ~table.duplicated(keys).to_numpy()
    table["time"] = table["time"].dt.tz_localize("Europe/Paris", ambiguous=is_first)
    assert_array_equal(
        make_windows(table, 20, **options)[0].values.reshape(-1, 2), expected
    )


def test_shared_id_is_not_reported_as_clock_change(rng):
    times = pd.date_range("2024-10-27", periods=200, freq="min")
    with pytest.raises(ValueError, match=r"share their time step.* own id"):
        make_windows(make_table(times.repeat(2), rng), 20, time="time")


@pytest.mark.parametrize("dtype", [bool, int, float, None])
def test_one_hot_channels_stay_one_hot_at_a_longer_period(rng, dtype):
    states = pd.DataFrame({"state": pd.Categorical(rng.choice(list("abc"), 600))})
    table = pd.get_dummies(states, dtype=dtype) if dtype else states
    table = table.assign(t=range(600), x=rng.normal(size=600)).drop([50, 51])
    X, _ = make_windows(table, 10, time="t", period=5)
    assert X["is_discrete"].values.tolist() == [True, True, True, False]
    assert set(np.unique(X[..., :3])) == {0, 1}
    assert (X[..., :3].sum("channel") == 1).all()


def test_label_may_be_a_series_an_array_or_a_table(log):
    expected, y_expected = make_windows(log, 20, **KEYS)
    shuffled = log.sample(frac=1, random_state=0)
    features = shuffled.drop(columns="fault")
    for table, label in [
        (shuffled, shuffled["fault"]),
        (features, shuffled[["fault"]]),
        (features, shuffled["fault"].to_numpy()),
        (features, log["fault"]),
        (features, WindowExtractor(20, **KEYS).fit(log).read_events(log)),
    ]:
        X, y = make_windows(table, 20, **(KEYS | {"label": label}))
        xr.testing.assert_identical(X, expected)
        assert_array_equal(y, y_expected)


@pytest.mark.parametrize(
    "split",
    [
        lambda dt: (dt.strftime("%d/%m/%Y"), dt.strftime("%H.%M.%S")),
        lambda dt: (dt.strftime("%Y%m%d").astype(int), dt.strftime("%I:%M:%S %p")),
        lambda dt: (dt.date, dt.time),
        lambda dt: (dt.normalize(), dt.floor("s") - dt.normalize()),
        lambda dt: (dt.year, dt.month, dt.day, dt.hour, dt.minute, dt.second),
    ],
)
def test_time_split_over_columns(log, split):
    log["time"] += datetime.timedelta(hours=13, minutes=58)
    parts = {f"part {index}": part for index, part in enumerate(split(log["time"].dt))}
    table = log.drop(columns="time").assign(**parts)
    X, _ = make_windows(table, "20s", **(KEYS | {"time": list(parts)}))
    xr.testing.assert_identical(X, make_windows(log, "20s", **KEYS)[0])


def test_integer_regression_target_gives_no_warning(log):
    log["life"] = 199 - log.index % 200
    _, y = make_windows(log, 20, **(KEYS | {"label": "life"}), label_rule="last")
    assert_array_equal(y, log["life"][19::20])


@pytest.mark.parametrize("zone", [None, "Europe/Paris", "Asia/Kolkata"])
@pytest.mark.parametrize("origin", ["start_day", "epoch", "2020-01-01"])
def test_origin_aligns_windows_to_local_midnight(rng, zone, origin):
    times = pd.date_range("2024-10-22 05:00", periods=240, freq="h", tz=zone)
    table = make_table(times, rng).drop(range(50, 59))
    with pytest.warns(UserWarning, match="1 long gap"):
        X, _ = make_windows(table, "1D", time="time", origin=origin)
    starts = pd.Index(X["start"].data)
    assert set(starts.hour) == {0}
    assert starts.day.tolist() == [23, *range(25, 32)]
    assert_array_equal(X[:, 0, 0], table.set_index("time")["x"][starts])
    assert len(to_events(X, np.ones(len(X)))) == 2


def test_origin_at_the_end_uses_the_newest_rows(rng):
    table = make_table(np.arange(100), rng)
    X, _ = make_windows(table, 60, step=30, time="time", origin="end")
    assert_allclose(X[..., 0], [table["x"][10:70], table["x"][40:]])
    with pytest.raises(ValueError, match="origin='noon' must be one of"):
        make_windows(table, 60, time="time", origin="noon")


@pytest.mark.parametrize(
    ("time_format", "frequency"),
    [
        ("%y%m%d%H%M", "10min"),
        ("%y%m%d%H%M%S", "s"),
        ("%y%m%d", "D"),
        ("%d%m%Y", "D"),
        ("%Y%j", "3D"),
        ("%H%M%S", "s"),
        ("%H%M", "min"),
    ],
)
def test_ambiguous_digit_times_are_refused(rng, time_format, frequency):
    times = pd.date_range("2024-03-15 09:58", periods=200, freq=frequency)
    table = make_table(times.strftime(time_format).astype(int), rng).drop([7, 50])
    with pytest.raises(ValueError, match=r"more evenly.*to_datetime.*time_unit="):
        make_windows(table, 20, time="time")
    with pytest.raises(ValueError, match="more evenly"):
        make_windows(table.assign(time=table["time"] + 0.5), 20, time="time")
    WindowExtractor(20, time="time", time_unit="s").fit(table.sort_values("time"))


@pytest.mark.parametrize("first", [0, 235900, 2403150000])
@pytest.mark.parametrize("period", [1, 10, 50, 100])
def test_plain_integer_times_are_not_dates(rng, first, period):
    table = make_table(first + period * np.arange(50), rng).drop([7, 30, 31])
    assert WindowExtractor(5, time="time").fit(table).period_ == period


def test_integer_tags_on_one_even_clock_are_refused(rng):
    table = make_table(pd.date_range("2024", periods=300, freq="h"), rng)
    tagged = table.assign(tag=101 + table.index % 3)
    with pytest.raises(ValueError, match=r"'tag' take turns.*variable=.*channels="):
        make_windows(tagged, 10, time="time")
    assert make_windows(tagged, 10, time="time", channels=["x", "tag"])[0].shape[2] == 2
    hourly = table.assign(hour=table["time"].dt.hour)
    assert make_windows(hourly, 10, time="time")[0].shape == (30, 10, 2)


def test_slow_integer_sensor_beside_one_channel_is_a_channel(rng):
    counts = rng.poisson(0.15, 2000).cumsum()
    table = pd.DataFrame({"count": counts, "x": rng.normal(size=2000)})
    assert_array_equal(make_windows(table, 20)[0][..., 0].values.ravel(), counts)


@pytest.mark.parametrize("dtype", [bool, int, float])
def test_dummies_stay_one_hot_in_any_column_order(rng, dtype):
    states = pd.DataFrame(rng.choice(list("abc"), (600, 2)), columns=["p", "q"])
    table = pd.get_dummies(states, dtype=dtype)
    table = table.assign(alarm=table.index == 77, x=rng.normal(size=600))
    order = ["alarm", "p_a", "q_b", "x", "p_c", "q_a", "p_b", "q_c"]
    X, _ = make_windows(table[order], 10, period=5)
    for name in "pq":
        one_hot = X.sel(channel=[f"{name}_{state}" for state in "abc"])
        assert np.isin(one_hot, [0, 1]).all()
        assert (one_hot.sum("channel") == 1).all()
    assert np.flatnonzero(X.sel(channel="alarm")).tolist() == [77 // 5]


def stream_values(extractor, table, n_rows):
    stream = WindowStream(extractor)
    parts = [stream.update(table[i : i + n_rows]) for i in range(0, len(table), n_rows)]
    return np.concatenate([part.values for part in [*parts, stream.flush()]])


def test_counter_that_outgrows_float32_after_fit_stays_exact(rng):
    table = pd.DataFrame(
        {"x": rng.random(100, "f4"), "n": rng.poisson(3, 100).cumsum()}
    )
    extractor = WindowExtractor(10, channels=["x", "n"]).fit(table)
    assert extractor.extract(table)[0].dtype == np.float32
    table["n"] += 2**24
    for X in extractor.extract(table)[0].values, stream_values(extractor, table, 30):
        assert_array_equal(X[..., 1].ravel(), table["n"])


@pytest.mark.parametrize("rate", [104, 110, 250])
@pytest.mark.parametrize(("period", "n_rows"), [(0.01, 7), (0.02, 90), (0.005, 1000)])
def test_stream_filters_recording_faster_than_those_in_fit(rng, rate, period, n_rows):
    extractor = WindowExtractor(8, step=5, time="time", period=period)
    extractor.fit(make_table(np.arange(500) / 100, rng))
    faster = make_table(np.arange(rate) / rate, rng)
    expected, _ = make_windows(faster, 8, step=5, time="time", period=period)
    assert_array_equal(extractor.extract(faster)[0], expected)
    assert_array_equal(stream_values(extractor, faster, n_rows), expected)


@pytest.mark.parametrize(("first", "n_delayed"), [(0, 8), (0, 40), (100, 15)])
def test_stream_accepts_backlog_of_rows(rng, first, n_delayed):
    times = np.arange(300.0)
    extractor = WindowExtractor(20, time="time").fit(make_table(times, rng))
    times = times.copy()
    times[first : first + n_delayed] = (
        first + n_delayed - 1 + np.arange(n_delayed) / 1e3
    )
    table = make_table(times, rng)
    with warnings.catch_warnings(action="ignore"):  # of the shared step and the gap
        expected, _ = extractor.extract(table)
    for n_rows in 1, 7:
        assert_array_equal(stream_values(extractor, table, n_rows), expected)


def test_stream_refuses_recording_that_becomes_faster(rng):
    table = make_table(np.r_[:200:4, 200:400], rng)
    stream = WindowStream(WindowExtractor(10, time="time", period=4).fit(table[:50]))
    assert len(stream.update(table[:50])) == 4
    with pytest.raises(ValueError, match=r"share a time step.*faster.*own id"):
        stream.update(table[50:150])
    expected, _ = make_windows(table[150:], 10, time="time", period=4)
    assert_array_equal(stream.update(table[150:]).values, expected)


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (
            pd.date_range("2024-10-26", periods=200, freq="15min", tz="Europe/Paris"),
            "comes twice",
        ),
        (pd.date_range("2024", periods=100, freq="s").repeat(2), "own id"),
        (pd.to_datetime(np.r_[0:1000:10, 0:1000:10], unit="ms"), "own id"),
        (pd.to_datetime(np.r_[0:1000:10, 3:1000:10], unit="ms"), "own id"),
    ],
)
def test_long_table_with_alternating_tags_is_not_averaged(rng, times, message):
    table = make_table(times.tz_localize(None).repeat(2), rng)
    table["tag"] = ["a", "b"] * len(times)
    with pytest.raises(ValueError, match=message):
        make_windows(table, 10, time="time", variable="tag", value="x")
    sparse = table.pivot(columns="tag", values="x").assign(time=table["time"])
    with pytest.raises(ValueError, match=message):
        make_windows(sparse, 10, time="time")


@pytest.mark.parametrize("rate", [75, 128])
def test_long_table_with_rounded_timestamps_gives_every_row_once(rng, rate):
    table = make_table((np.arange(8 * rate) / rate).round(2), rng)
    table["y"] = rng.normal(size=len(table))
    options = {"time": "time", "variable": "variable", "value": "value"}
    X, _ = make_windows(table.melt("time", ["y", "x"]), rate, **options)
    assert_array_equal(X.values.reshape(-1, 2), table[["x", "y"]])
    rows = table.melt("time", ignore_index=False).sort_index(kind="stable")
    extractor = WindowExtractor(rate, **options).fit(rows)
    assert_array_equal(stream_values(extractor, rows, 45), X)
