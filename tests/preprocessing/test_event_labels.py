"""Labels from a table of events."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

from skts._validation import read_metadata
from skts.preprocessing import WindowExtractor, make_event_windows, make_windows

KEYS = {"id": "machine", "time": "time"}


@pytest.fixture
def faults(log):
    start, end = log["time"][[63, 107]]
    return pd.DataFrame({"id": ["a", "b"], "start": start, "end": end, "label": 1})


@pytest.mark.parametrize("rule", [None, "any", "last", 0.25])
def test_intervals_equal_a_label_column(log, faults, rule):
    options = KEYS | {"step": 3, "label_rule": rule}
    expected, y_expected = make_windows(log, 20, label="fault", **options)
    for events in (
        faults,
        faults.drop(columns="label").astype({"start": str, "end": str})[::-1],
        faults.rename(columns={"id": "machine", "start": "time"}).set_index("machine"),
        pd.concat([faults, faults, faults.assign(id="elsewhere")]),
    ):
        X, y = make_windows(log.drop(columns="fault"), 20, events=events, **options)
        xr.testing.assert_identical(X, expected)
        assert_array_equal(y, y_expected, strict=True)


def test_read_events_from_either_source(log, faults):
    extractor = WindowExtractor(20, label="fault", **KEYS).fit(log)
    for events in None, faults[::-1]:
        pd.testing.assert_frame_equal(extractor.read_events(log, events), faults)


def test_points_label_every_window_that_contains_them(log):
    times = log["time"][[19, 40]] + pd.Timedelta("0.4s")
    points = pd.DataFrame({"start": times, "label": ["spike", "drop"]})
    _, y = make_windows(log[:100], 20, step=10, time="time", events=points)
    assert y.tolist() == [*["spike"] * 2, "normal", *["drop"] * 2, *["normal"] * 4]
    _, y = make_windows(log[:100], 20, time="time", events=points[:0], background="ok")
    assert y.tolist() == ["ok"] * 5


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda events: events.drop(columns="id"), "needs a column 'id'"),
        (lambda events: events.drop(columns="start"), "needs a column 'start'"),
        (lambda events: events.assign(id=[1, 2]), "same type"),
        (lambda events: events.assign(label=[1, None]), "row 1 has no 'label'"),
        (lambda events: events.assign(id="a", label=[1, 2]), "overlaps"),
        (lambda events: events.assign(start=3), "are numbers, but must be dates"),
        (lambda events: events.assign(label="leak"), "background=0 cannot"),
        (
            lambda events: events.rename(columns={"start": "end", "end": "start"}),
            "ends before it starts",
        ),
    ],
)
def test_bad_events_name_their_cause(log, faults, change, message):
    with pytest.raises(ValueError, match=message):
        make_windows(log, 20, events=change(faults), background=0, **KEYS)


@pytest.mark.parametrize("source", ["events", "label"])
def test_horizon_labels_the_windows_before_an_event(log, faults, source):
    options = {"events": faults} if source == "events" else {"label": "fault"}
    with pytest.warns(UserWarning, match="overlap an event"):
        X, y = make_windows(log, 10, step=1, horizon="30s", **options, **KEYS)
    ends = (X["end"].values - log["time"][0].to_numpy()) / pd.Timedelta("1s")
    assert ends.tolist() == 2 * [*range(10, 64), *range(117, 171)]
    assert_array_equal(y, (ends <= 63) & (ends + 30 > 63))


def test_horizon_of_a_run_to_failure(rng):
    table = pd.DataFrame({"cycle": range(1, 101), "x": rng.normal(size=100)})
    failure = pd.DataFrame({"cycle": [100]})
    with pytest.warns(UserWarning, match="1 window"):
        X, y = make_windows(table, 10, step=1, time="cycle", events=failure, horizon=30)
    assert_array_equal(y, 100 - (X["end"] - 1) <= 30)


def test_labels_carry_the_recording_and_span_of_each_window(log):
    X, y = make_windows(log, 20, label="fault", **KEYS)
    expected = read_metadata(X[::3], None, 7).table
    assert_array_equal(read_metadata(None, y.copy()[::3], 7).table, expected)


def test_event_windows_are_slices_in_the_order_of_the_events(log):
    rows = [350, 20, 1, 25, 199, 110]
    events = log.loc[rows, ["machine", "time"]].assign(
        kind=list("abcdef"), size=range(6), split="train"
    )
    log = log.assign(age=np.repeat([3, 8], 200))
    log.loc[100:112, "noise"] = np.nan
    options = KEYS | {"label": "kind", "static": ["size", "age"]}
    with pytest.warns(UserWarning, match=r"2 window.* leave .* 1 window.*\['noise'\]"):
        X, y = make_event_windows(log, events, before="3s", after=5, **options)
    assert y.tolist() == ["a", "b", "d"]
    kept = np.array([350, 20, 25])
    assert_array_equal(X.sel(channel="ramp"), kept[:, None] + np.arange(-3, 5))
    assert_array_equal(X["start"], log["time"][kept - 3])
    assert_array_equal(X["time"], pd.to_timedelta(range(-3, 5), "s"))
    assert X["size"].values.tolist() == [0, 1, 3]
    assert X["age"].values.tolist() == [8, 3, 3]
    assert [X[name].attrs["static"] for name in ("size", "age", "split")] == [
        True,
        True,
        False,
    ]
    with pytest.raises(ValueError, match=r"'sise'.*no such column"):
        make_event_windows(log, events, before=1, after=1, static="sise", **KEYS)


def test_event_windows_at_a_longer_period(log):
    events = log.loc[[41, 302], ["machine", "time"]]
    X, y = make_event_windows(log, events, before="4s", after="8s", period="2s", **KEYS)
    assert y is None
    expected = np.array([[41.5], [302.5]]) + np.arange(-4, 8, 2)
    np.testing.assert_allclose(X.sel(channel="ramp"), expected)


def test_ecg_beats(data_home):
    data = np.load(data_home / "fields" / "ecg.npz")
    signals, records = data["signals"][:3], data["records"][:3]
    beats = pd.read_csv(data_home / "fields" / "ecg_beats.csv")
    ecg = pd.DataFrame(signals.T, columns=records).rename_axis("sample")
    ecg = ecg.melt(var_name="record", ignore_index=False)
    with pytest.warns(UserWarning, match="would leave their recording"):
        X, y = make_event_windows(
            ecg, beats, before=90, after=144, id="record", time="sample"
        )
    beats = beats[beats["record"].isin(records) & beats["sample"].between(90, 215856)]
    rows = pd.Index(records).get_indexer(beats["record"])[:, None]
    steps = beats["sample"].to_numpy()[:, None] + np.arange(-90, 144)
    assert_array_equal(X[..., 0], signals[rows, steps])
    assert_array_equal(y, beats["label"])
    assert_array_equal(X["split"], beats["split"])


def test_temperature_intervals(data_home):
    table = pd.read_csv(data_home / "fields" / "temperature.csv")
    events = pd.read_csv(
        data_home / "fields" / "temperature_events.csv", parse_dates=[0, 1]
    )
    with pytest.warns(UserWarning, match="12 of 22,695 rows share their time step"):
        X, y = make_windows(table, "12h", step="1h", time="timestamp", events=events)
    middles = X["start"].values[:, None] + np.timedelta64(6, "h")
    is_inside = (events["start"].values <= middles) & (middles <= events["end"].values)
    assert_array_equal(y, np.where(is_inside.any(axis=1), "anomaly", "normal"))
