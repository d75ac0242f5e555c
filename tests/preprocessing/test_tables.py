"""Tables as users have them give what the clean one gives."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GroupKFold, train_test_split

from skts.augmentation import Jittering
from skts.model_selection import AugmentedClassifier
from skts.neighbors import KNeighborsDTWClassifier
from skts.preprocessing import from_frame, make_windows, to_events

pytestmark = pytest.mark.filterwarnings("error")
KEYS = {"id": "machine", "time": "time", "label": "fault"}


def cut_log(log, size="20s", **options):
    return make_windows(log, size, **(KEYS | options))


def format_times(time_format):
    return lambda log: log.assign(time=log["time"].dt.strftime(time_format))


FORMS = {
    "csv with its index": lambda log: pd.read_csv(io.StringIO(log.to_csv())),
    "iso": format_times(" %Y-%m-%dT%H:%M:%S.%f"),
    "day first": format_times("%d.%m.%Y %H:%M:%S"),
    "month first": format_times("%m/%d/%Y %H:%M:%S"),
    "year first": format_times("%Y/%m/%d %H:%M:%S"),
    "seconds": lambda log: log.astype({"time": "M8[s]"}),
    "nanoseconds": lambda log: log.astype({"time": "M8[ns]"}),
    "periods": lambda log: log.assign(time=log["time"].dt.to_period("s")),
    "objects": lambda log: log.astype(object),
    "nullable": lambda log: log.convert_dtypes(),
    "arrow": lambda log: (
        pytest.importorskip("pyarrow") and log.convert_dtypes(dtype_backend="pyarrow")
    ),
    "categories": lambda log: log.astype(dict.fromkeys(KEYS.values(), "category")),
    "booleans": lambda log: log.astype({"switch": "boolean", "fault": float}),
    "numbers as text": lambda log: log.astype({"noise": str}),
    "a note": lambda log: log.assign(note="checked"),
    "interleaved": lambda log: log.sort_values("time"),
    "reversed": lambda log: log[::-1],
    "indexed": lambda log: log.set_index(["time", "machine"]),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_forms_of_one_table(log, form):
    (X, y), (expected, labels) = cut_log(form(log)), cut_log(log)
    xr.testing.assert_allclose(X, expected)
    assert_array_equal(y, labels, strict=True)


def test_the_index_gives_ids_and_times(log):
    expected, unnamed = cut_log(log)[0], {"id": None, "time": None}
    for levels in ["machine", "time"], ["time", "machine"]:
        xr.testing.assert_equal(cut_log(log.set_index(levels), **unnamed)[0], expected)
    xr.testing.assert_equal(cut_log(log.set_index("time"), time=None)[0], expected)
    parts = {
        name: rows.drop(columns="machine") for name, rows in log.groupby("machine")
    }
    xr.testing.assert_equal(cut_log(pd.concat(parts), id=None)[0], expected)


def test_without_times_rows_keep_their_order(log):
    X, _ = cut_log(log.sort_values("time").drop(columns="time"), 20, time=None)
    assert_array_equal(X, cut_log(log)[0])
    assert X["start"].values.tolist() == 2 * list(range(0, 200, 20))
    with pytest.warns(UserWarning, match="pass time='time'"):
        cut_log(log, 20, time=None)


@pytest.mark.parametrize(
    ("first", "period", "unit"),
    [
        (0, 0.1, "s"),
        (1.7e9, 0.1, "s"),
        (17 * 10**11, 100, "ms"),
        (17 * 10**17 + 1, 10**8, "ns"),
    ],
)
def test_numeric_times(log, first, period, unit):
    expected = cut_log(log)[0]
    log["time"] = first + np.tile(np.arange(200), 2) * period
    for size in 20, 20.0 * period, "2s":
        X, y = cut_log(log, size, time_unit=unit)
        assert_array_equal(X, expected)
    assert X["start"].dtype == log["time"].dtype
    assert_allclose(X["start"] - first, log["time"][::20] - first, atol=1e-5)
    assert len(to_events(X, y, min_duration="4s")) == 6
    with pytest.raises(ValueError, match="time_unit="):
        cut_log(log, "2s")


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["01/02/2024 10:00", "01/02/2024 10:01"], "ambiguous.*dayfirst"),
        (["01/02/24 10:00", "01/02/24 10:01"], "cannot be read"),
        (["13/02/2024 10:00", "02/14/2024 10:01"], "cannot be read"),
        (["10:00:00", "10:00:01"], "to_timedelta"),
        (["2024-01-02 10:00", "today"], "'today'"),
        (["2024-01-02 10:00", "soon"], "'soon'"),
        (["2024-01-02 10:00Z", "2024-01-02 10:01"], "has none"),
        ([None, None], "No row has"),
    ],
)
def test_ambiguous_times_are_refused(times, message):
    with pytest.raises(ValueError, match=message):
        from_frame(pd.DataFrame({"t": times, "x": [1, 2]}), time="t")


@pytest.fixture
def autumn(rng):
    times = pd.date_range("2024-10-27", periods=360, freq="min", tz="Europe/Paris")
    return pd.DataFrame({"time": times, "x": rng.normal(size=360)})


def test_zones_survive_a_clock_change_splitting_and_resampling(autumn):
    X, _ = make_windows(autumn, "30min", time="time")
    assert_array_equal(X.values.ravel(), autumn["x"])
    parts = train_test_split(pickle.loads(pickle.dumps(X)), random_state=0)
    for whole in xr.concat(parts, "series"), Jittering().fit_resample(X)[0]:
        events = to_events(whole, np.ones(len(whole)))
        assert str(events["start"].dt.tz) == "Europe/Paris"
        assert events["start"].tolist() == [autumn["time"][0]]
        assert (events["end"] - events["start"]).tolist() == [pd.Timedelta("6h")]


def test_offsets_in_text_may_change(autumn):
    X, _ = make_windows(autumn.astype({"time": str}), "30min", time="time")
    assert_array_equal(X.values.ravel(), autumn["x"])
    assert list(X["start"].data) == autumn["time"][::30].tolist()


def test_a_repeated_local_hour_is_refused(autumn):
    autumn["time"] = autumn["time"].dt.tz_localize(None)
    with pytest.raises(ValueError, match=r"02:00:00 comes twice.*tz_localize"):
        make_windows(autumn, "30min", time="time")


def test_polars_needs_no_pyarrow(log, monkeypatch):
    pl = pytest.importorskip("polars")
    log["time"] = log["time"].dt.tz_localize("Asia/Tokyo")
    log["switch"] = log["switch"].astype("boolean").mask(log.index == 30)
    table = pl.DataFrame(log.astype(object).replace({pd.NA: None}).to_dict("list"))
    table = table.with_columns(pl.col("machine").cast(pl.Categorical))
    expected = cut_log(log)[0]
    for cls in pl.DataFrame, pl.Series:
        monkeypatch.delattr(cls, "to_arrow")
        monkeypatch.delattr(cls, "to_pandas")
    xr.testing.assert_equal(cut_log(table)[0], expected)


def test_float32_stays(log):
    single = log.astype({"ramp": "f4", "noise": "Float32", "switch": bool})
    assert (
        cut_log(single)[0].dtype
        == from_frame(single, id="machine", time="time")[0].dtype
    )
    assert cut_log(single)[0].dtype == np.float32
    assert cut_log(log.astype({"ramp": "f4"}))[0].dtype == np.float64


def test_unreadable_sensor_raises_or_warns(log):
    log["noise"] = log["noise"].astype(str).mask(log.index == 7, "ERR")
    with pytest.raises(ValueError, match=r"'noise' holds 'ERR'.*na_values"):
        cut_log(log)
    with pytest.warns(UserWarning, match=r"\['noise'\] hold no value"):
        assert cut_log(log.assign(noise=np.nan))[0].shape == (20, 20, 2)


def test_several_ids_and_statics(log):
    log = log.assign(site=np.tile(np.repeat([2, 1], 100), 2), age=np.nan)
    log.loc[5, "age"], log["kind"] = 12, log["machine"].str.upper().astype("category")
    X, _ = cut_log(
        log, "100s", id=["machine", "site"], static=["age", "kind"], label=None
    )
    assert X["id"].values.tolist() == ["a/1", "a/2", "b/1", "b/2"]
    assert X[:, 0, 0].values.tolist() == [100, 5, 300, 200]
    assert X["site"].values.tolist() == [1, 2, 1, 2]
    assert X["kind"].values.tolist() == list("AABB")
    assert_array_equal(X["age"], [np.nan, 12, np.nan, np.nan])
    assert len(list(GroupKFold(4).split(X, groups=X["id"]))) == 4


def test_from_frame_pads_and_labels(log):
    log = log[:350].assign(fault=lambda rows: rows["machine"].str.upper())
    X, y = from_frame(log.drop([10, 11]).sample(frac=1, random_state=0), **KEYS)
    assert_allclose(X[..., 0].values.ravel(), np.r_[log["ramp"], [np.nan] * 50])
    assert y.tolist() == ["A", "B"]
    assert_array_equal(X["end"] - X["start"], pd.to_timedelta([200, 150], "s"))


def test_from_frame_needs_one_label_or_a_rule(log):
    with pytest.raises(ValueError, match=r"several values.*make_windows"):
        from_frame(log, **KEYS)
    assert from_frame(log[:250], **KEYS, label_rule="any")[1].tolist() == [1, 0]


def test_from_frame_leaves_long_gaps_empty(log):
    keys, gapped = {"id": "machine", "time": "time"}, log.drop(range(250, 280))
    with pytest.warns(UserWarning, match=r"1 series have long gaps.*'b'"):
        X, _ = from_frame(gapped, **keys)
    assert_array_equal(X[..., 0].values.ravel(), gapped["ramp"].reindex(range(400)))
    X, _ = from_frame(gapped, **keys, max_gap=np.inf)
    assert_allclose(X[..., 0].values.ravel(), log["ramp"])
    log.loc[0, "time"] = pd.Timestamp("1970")
    with pytest.raises(ValueError, match="nearly all gaps: the recording 'a'"):
        from_frame(log, **keys)


def test_recordings_of_one_row(log):
    assert from_frame(log[::200], **KEYS)[0].shape == (2, 1, 3)


@pytest.mark.parametrize("is_augmented", [False, True])
def test_another_period_is_refused_at_predict_time(log, is_augmented):
    model = KNeighborsDTWClassifier()
    model = AugmentedClassifier(Jittering(), model) if is_augmented else model
    X, y = cut_log(log, 20)
    model.fit(X, y)
    with pytest.raises(ValueError, match="period='0 days 00:00:01'"):
        model.predict(cut_log(log[::2], 20)[0])
    with pytest.raises(ValueError, match="period="):
        model.predict([log[:40:2].set_index("time")])
    assert len(model.predict(cut_log(log[::2], 20, period="0 days 00:00:01")[0])) == 18
    drifting = X.assign_coords(time=X["time"] * 1.05)
    assert_array_equal(model.predict(drifting), model.predict(X.values))


def test_machines_that_partly_overlap_need_their_id(log):
    log.loc[200:, "time"] += pd.Timedelta("180s")
    with pytest.raises(ValueError, match="differ in 'machine'"):
        cut_log(log, id=None, channels=["noise"])


@pytest.mark.parametrize("baseline", [0, 1])
def test_a_coarser_period_keeps_pulses(log, baseline):
    log["switch"] = baseline
    log.loc[[12, 120, 244], "switch"] = 1 - baseline
    steps = (
        cut_log(log, period="5s", discrete_channels=["switch"])[0]
        .sel(channel="switch")
        .values.ravel()
    )
    assert_array_equal(np.flatnonzero(steps != baseline), [2, 24, 48])


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_text_is_a_switch_or_one_hot_or_refused(log, dtype):
    def replace_switch(*words):
        return log.assign(
            switch=log["switch"].astype(int).map(dict(enumerate(words))).astype(dtype)
        )

    xr.testing.assert_identical(
        cut_log(replace_switch("OFF", "ON"))[0], cut_log(log)[0]
    )
    if dtype != "category":
        with pytest.raises(ValueError, match=r"'switch' holds text.*discrete_channels"):
            cut_log(replace_switch("idle", "load"))
    X, _ = cut_log(replace_switch("idle", "load"), discrete_channels="switch")
    assert X["channel"].values.tolist()[2:] == ["switch_idle", "switch_load"]
    assert_array_equal(X[..., 3], cut_log(log)[0][..., 2])
    assert_array_equal(X[..., 2], 1 - X[..., 3])


def test_warning_explains_fault_after_last_window(log):
    log["fault"] = log.index == 199
    with pytest.warns(UserWarning, match="after the last whole window"):
        cut_log(log, 30, label_rule="any")
