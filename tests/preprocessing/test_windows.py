import tracemalloc

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

from skts.preprocessing import make_windows

KEYS = {"id": "machine", "time": "time", "label": "fault"}
CHANNELS = ["ramp", "noise", "switch"]
SECOND = pd.Timedelta("1s")


@pytest.fixture
def log(log):
    return log.assign(ramp=np.arange(400.0))


def cut_log(log, size="20s", **options):
    return make_windows(log, size, **(KEYS | {"channels": CHANNELS} | options))


def test_windows_are_slices_of_each_recording(log):
    X, y = cut_log(log, step="7s")
    firsts = [first + index for first in (0, 200) for index in range(0, 181, 7)]
    assert X.dims == ("series", "time", "channel")
    assert X["channel"].values.tolist() == CHANNELS
    assert_array_equal(X, [log[CHANNELS][index : index + 20] for index in firsts])
    assert_array_equal(
        y, [log["fault"][index : index + 20].mean() > 0.5 for index in firsts]
    )
    assert_array_equal(X["id"], log["machine"][firsts])
    assert_array_equal(X["start"], log["time"][firsts])
    assert_array_equal(X["end"], log["time"][firsts] + 20 * SECOND)
    assert_array_equal(X["time"], pd.to_timedelta(range(20), "s"))
    assert cut_log(log, label=None)[1] is None


@pytest.mark.parametrize(
    "size", [20, np.int32(20), 20 * SECOND, np.timedelta64(20, "s")]
)
def test_size_accepts_counts_and_durations(log, size):
    xr.testing.assert_identical(cut_log(log, size)[0], cut_log(log)[0])


@pytest.mark.parametrize("jitter", [0.01, 0.2, 0.35])
@pytest.mark.parametrize("drift", [0, 1e-4, -0.004, 0.02])
def test_jitter_and_drift_preserve_values(rng, jitter, drift):
    seconds = np.arange(6000) * (1 + drift) + rng.uniform(-jitter, jitter, 6000)
    times = pd.Timestamp("2024") + pd.to_timedelta(seconds, "s")
    values = rng.normal(size=6000)
    X, _ = make_windows(pd.DataFrame({"x": values}, times), 50)
    assert_array_equal(X.values.ravel(), values)
    assert abs(X["start"].values - times[::50]).max() < SECOND / 2 + jitter * SECOND


@pytest.mark.parametrize("rate", [30, 50, 128, 256])
def test_rates_whose_times_are_rounded_to_milliseconds(rate):
    times = pd.to_timedelta(np.round(np.arange(40 * rate) * 1000 / rate), "ms")
    X, _ = make_windows(pd.DataFrame({"x": np.arange(40.0 * rate)}, times), "10s")
    assert_array_equal(X[..., 0], np.arange(40 * rate).reshape(4, -1))


def test_times_without_a_clock_get_their_median_interval(rng):
    times = rng.exponential(1, 3000).cumsum()
    table = pd.DataFrame({"t": times, "x": times})
    with pytest.warns(UserWarning, match="share their time"):
        X, _ = make_windows(table, 14.0, time="t", max_gap=np.inf)
    period = float(X["time"][1])
    assert period == pytest.approx(np.log(2), rel=0.3)
    # The steps after a window's last reading hold that reading.
    assert (X - X["start"] - X["time"]).max() <= period
    assert abs(X - X["start"] - X["time"]).median() <= period / 4


def test_repeated_times_are_averaged_in_any_order(log):
    repeated = log[30:33].assign(noise=log["noise"] + 2)
    X, _ = cut_log(pd.concat([log, repeated]))
    assert_allclose(X[1, 10:13, 1], log["noise"][30:33] + 1)
    assert set(np.unique(X[..., 2])) == {0, 1}
    xr.testing.assert_allclose(cut_log(pd.concat([repeated, log]))[0], X)


def test_missing_id_parameter_is_refused(log):
    with pytest.raises(ValueError, match=r"'machine' take turns.* id="):
        cut_log(log, id=None)
    with pytest.raises(ValueError, match=r"200 of 400 rows share.* own id"):
        cut_log(log.drop(columns="machine").sort_values("time"), id=None)


def test_windows_start_again_after_a_long_gap(log):
    with pytest.warns(UserWarning, match=r"kept 18 .* 2 window.* 1 long gap.* 30 "):
        X, _ = cut_log(log.drop(range(45, 75)))
    assert X[:4, 0, 0].values.tolist() == [0, 20, 75, 95]
    X, _ = cut_log(log.drop(range(45, 75)), "100s", max_gap="30s", label=None)
    assert_allclose(X[..., 0], cut_log(log, "100s", label=None)[0][..., 0])
    with pytest.warns(UserWarning, match="1 long gap"):
        cut_log(log.drop(range(45, 75)), max_gap="29s")


def test_large_gap_allocates_no_memory(log):
    log.loc[0, "time"] = pd.Timestamp("1970")
    with pytest.warns(UserWarning, match="1 long gap"):
        assert len(cut_log(log)[0]) == 19
    log.loc[0, "time"] = pd.Timestamp("1700")
    with pytest.warns(UserWarning, match="1 long gap"):
        X, _ = cut_log(log.astype({"time": "M8[ns]"}))
    assert_array_equal(X["start"][:9], log["time"][1:181:20])


def test_dropped_windows_are_explained(log):
    log.loc[22:35, "noise"] = np.inf
    log["fault"] = log["fault"].mask(log.index.isin(range(160, 175)))
    reasons = r"shorter.*'b'.* 1 window\(s\) have no label.* 1 window.*\['noise'\]"
    with pytest.warns(UserWarning, match=reasons):
        X, y = cut_log(log[:210])
    assert X[:, 0, 0].values.tolist() == [0, 40, 60, 80, 100, 120, 140, 180]
    assert y.tolist() == [0, 0, 1, 1, 0, 0, 0, 0]
    assert y.dtype.kind == "i"


def test_rows_without_an_id_or_a_time_are_left_out(log):
    expected = cut_log(log.drop([5, 50]))[0]
    log.loc[5, "machine"], log.loc[50, "time"] = None, pd.NaT
    with pytest.warns(UserWarning, match=r"2 row\(s\) have no id or no time"):
        xr.testing.assert_identical(cut_log(log)[0], expected)


def test_a_slow_sensor_is_filled_at_its_own_rate(log):
    log["ramp"] = log["ramp"].where(log.index % 20 == 0)
    X, _ = cut_log(log, "50s")
    assert_allclose(X[0, :, 0], np.arange(50).clip(max=40))
    assert_allclose(X[1, :, 0], np.arange(50, 100).clip(max=80))


def test_sensors_in_rows_of_their_own(log):
    late = log[::10].drop(columns=["noise", "switch"])
    late["time"] += 0.4 * SECOND
    X, _ = cut_log(pd.concat([log.drop(columns="ramp"), late]), channels=CHANNELS)
    assert_allclose(X[:, :11], cut_log(log)[0][:, :11])


def test_recordings_of_other_rates_get_one_period(log):
    with pytest.warns(UserWarning, match="in the recording 'b' they are 4s apart"):
        X, _ = cut_log(pd.concat([log[:200], log[200::4]]))
    assert_allclose(X[:, :17, 0], cut_log(log)[0][:19, :17, 0])


def test_longer_period_preserves_ramps_and_rare_labels(log):
    log["fault"] = (log.index == 41).astype(int)
    X, y = cut_log(log, period="5s", label_rule="any")
    assert_allclose(X[..., 0].values.ravel(), np.arange(2, 400, 5))
    assert np.flatnonzero(y).tolist() == [2]


def test_counts_stay_whole():
    counts = pd.DataFrame({"count": pd.array([1, None, 4, 9], dtype="Int64")})
    assert make_windows(counts, 4)[0].values.ravel().tolist() == [1, 3, 4, 9]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"label_rule": "majority"}, "aaab"),
        ({"label_rule": "last"}, "acbb"),
        ({"label_rule": "any", "pos_label": "c"}, "accb"),
        ({"label_rule": "any", "pos_label": ["b", "c"]}, "acbb"),
        ({"label_rule": 0.4, "pos_label": "c"}, "acab"),
        ({"label_rule": 1.0, "pos_label": "a"}, "acbb"),
    ],
)
@pytest.mark.filterwarnings("ignore:The class")
def test_label_rules(options, expected):
    table = pd.DataFrame({"x": range(20), "y": list("aaaaaaaaccaacbbbbbbb")})
    assert "".join(make_windows(table, 5, label="y", **options)[1]) == expected


def test_class_without_windows_warns(log):
    log["fault"] = (log.index % 50 == 0).astype(int)
    with pytest.warns(UserWarning, match=r"class\(es\) \[1\] .* no window"):
        cut_log(log, label_rule="majority")


def test_duplicate_rows_count_once_in_labels(log):
    assert_array_equal(
        cut_log(pd.concat([log, log[100:107], log[100:107]]))[1], cut_log(log)[1]
    )


def test_a_regression_target_takes_the_last_row(log):
    y = cut_log(log, label="noise", label_rule="last", channels="ramp")[1]
    assert_array_equal(y, log["noise"][19::20])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": "1h"}, "no window of 3,600 steps.* shorter than a window"),
        ({"size": "10ms"}, "less than one step"),
        ({"size": 0}, "'size' parameter"),
        ({"size": 2.5}, "no unit"),
        ({"size": "20"}, "not a duration"),
        ({"step": "-5s"}, "not a duration"),
        ({"period": "0s"}, "longer than zero"),
        ({"id": "pump"}, "no such column.*'machine'.*leave it out"),
        (
            {"static": "switch", "channels": "ramp"},
            "several values in the recording 'a'",
        ),
        ({"label": "noise", "channels": "ramp"}, "not classes"),
        ({"label": "machine", "label_rule": "any"}, "needs pos_label"),
        ({"label_rule": "any", "pos_label": "1"}, "No row has pos_label"),
        ({"pos_label": 1}, "needs label_rule"),
        ({"channels": ["machine"]}, "'a', which is not a number"),
        ({"channels": ["ramp", "ramp"]}, "twice"),
        ({"channels": ["ramp", "fault"]}, "'fault' is the label"),
    ],
)
def test_bad_calls_name_their_cause(log, options, message):
    with pytest.raises(ValueError, match=message):
        cut_log(log, **options)


def test_non_table_input_error_suggests_conversion(log):
    for table in "log.csv", [log, log], {"a": log}:
        with pytest.raises(TypeError, match=r"Got a \w+ instead.*read_csv.*concat"):
            make_windows(table, 20)


def test_memory_stays_near_the_output(rng):
    table = pd.DataFrame(rng.normal(size=(300_000, 8))).rename(columns=str)
    table = table.assign(time=table.index)[table.index % 40 != 7]
    make_windows(table[:500], 50, time="time")
    tracemalloc.start()
    X, _ = make_windows(table, 50, time="time")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * X.nbytes
