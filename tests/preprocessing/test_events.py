import numpy as np
import pandas as pd
import pytest

from skts.preprocessing import make_windows, to_events

pytestmark = pytest.mark.filterwarnings("ignore:make_windows kept")


def make_test_windows(times, size=10, **options):
    return make_windows(
        pd.DataFrame({"t": times, "x": 0.0}), size, time="t", **options
    )[0]


def list_events(X, labels, **options):
    events = to_events(X, list(labels), **options)
    return events[["start", "end", "label"]].to_numpy().tolist()


def test_events_of_each_recording_in_any_order(log, rng):
    X, y = make_windows(log, "10s", id="machine", time="time", label="fault")
    order = rng.permutation(len(X))
    events = to_events(X[order], y[order], background=0)
    assert events.columns.tolist() == ["id", "start", "end", "label"]
    assert events.to_numpy().tolist() == [
        [name, log["time"][60], log["time"][110], 1] for name in "ab"
    ]


def test_events_never_join_recordings():
    table = pd.DataFrame({"id": np.repeat([1, 2], 20), "t": range(40), "x": 0})
    X, _ = make_windows(table, 10, id="id", time="t")
    assert list_events(X, "aaaa") == [[0, 20, "a"], [20, 40, "a"]]


def test_overlapping_windows():
    X = make_test_windows(range(26), step=4)
    assert list_events(X, "aabba") == [[0, 11, "a"], [11, 19, "b"], [19, 26, "a"]]
    assert list_events(X, "aabba", overlap="keep") == [
        [0, 14, "a"],
        [8, 22, "b"],
        [16, 26, "a"],
    ]


@pytest.mark.parametrize("step", [5, 10, 25])
def test_events_stop_at_gaps_and_only_there(step):
    X = make_test_windows(np.r_[:60, 68:128], step=step)
    assert list_events(X, "a" * len(X), min_duration=30) == [
        [0, 60, "a"],
        [68, 128, "a"],
    ]


def test_missing_window_splits_events():
    assert list_events(make_test_windows(range(30))[[0, 2]], "aa") == [
        [0, 10, "a"],
        [20, 30, "a"],
    ]


def test_min_duration_removes_and_merges_short_events():
    X = make_test_windows(range(100))
    assert list_events(X, "aabaacbcbb", min_duration=20) == [
        [0, 50, "a"],
        [60, 100, "b"],
    ]
    assert list_events(X, "aabcbcaaab", min_duration=20) == [
        [0, 20, "a"],
        [60, 90, "a"],
    ]


def test_intermittent_fault_is_one_event():
    labels = [0] * 10 + [1, 1, 0] * 3 + [1, 1] + [0] * 4 + [1, 0, 1] + [0] * 2
    found = list_events(
        make_test_windows(range(300)), labels, min_duration=30, background=0
    )
    assert found == [[100, 210, 1]]


@pytest.mark.parametrize("step", [1, 5])
def test_label_rule_last_aligns_events_to_last_rows(step):
    table = pd.DataFrame({"x": 0.0, "y": np.repeat([0, 1, 0], 200)})
    X, y = make_windows(table, 60, step=step, label="y", label_rule="last")
    ((start, end, _),) = list_events(X, y, background=0)
    assert max(abs(start - 200), abs(end - 400)) <= step // 2


@pytest.mark.parametrize(("labels", "background"), [("010", 0), ([0, 1, 0], "0")])
def test_a_background_of_another_type_is_refused(labels, background):
    with pytest.raises(ValueError, match="both as text"):
        list_events(make_test_windows(range(30)), labels, background=background)


def test_no_event_gives_an_empty_table():
    X = make_test_windows(range(30))
    assert list_events(X, "aab", min_duration=50) == list_events(X[:0], "") == []


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0, 1], "each of the 3"),
        ([0.2, 0.9, 0.4], "threshold"),
        ([0, None, 1], "missing"),
    ],
)
def test_bad_labels(labels, message):
    with pytest.raises(ValueError, match=message):
        to_events(make_test_windows(range(30)), labels)


def test_plain_arrays_are_refused():
    with pytest.raises(ValueError, match="make_windows"):
        to_events(make_test_windows(range(30)).values, [0, 1, 0])


def test_times_stored_as_objects_give_equal_events():
    times = pd.date_range("2024-03-01", periods=40, freq="min", tz="Europe/Paris")
    log = pd.DataFrame({"time": times, "x": np.sin(np.arange(40))})
    X, _ = make_windows(log, 10, time="time")
    objects = {
        name: ("series", np.array(list(X[name].data), dtype=object))
        for name in ("start", "end")
    }
    events = to_events(X.assign_coords(objects), [0, 1, 1, 0])
    pd.testing.assert_frame_equal(events, to_events(X, [0, 1, 1, 0]))
    assert events["start"].tolist() == times[[0, 10, 30]].tolist()
