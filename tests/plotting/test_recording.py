import importlib

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skts.preprocessing import make_windows, to_events

plt = pytest.importorskip("matplotlib.pyplot")
plot_recording = importlib.import_module("skts.plotting").plot_recording

# As formulas, these would not parse.
NAME, FAULT = r"$\cost$", r"_$\leak$"
KEYS = {"id": "id", "time": "t"}
TIMES = {
    "numbers": lambda t: t,
    "durations": lambda t: pd.to_timedelta(t, "s"),
    "dates": lambda t: pd.to_datetime(t, unit="D"),
    "zoned": lambda t: pd.to_datetime(t, unit="D", utc=True).dt.tz_convert(
        "Asia/Tokyo"
    ),
}


@pytest.fixture(autouse=True)
def use_agg_backend():
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.fixture
def log():
    t = np.r_[:40, 60:100]
    state = np.where((t >= 10) & (t < 20), FAULT, "ok")
    rows = pd.DataFrame({"t": t, NAME: t * 2.0, "state": state})
    return pd.concat([rows.assign(id="a", state="ok"), rows.assign(id=NAME)])[::-1]


def get_bar_extents(panel):
    boxes = [
        path.get_extents() for bars in panel.collections for path in bars.get_paths()
    ]
    return sorted((round(box.y0 + 0.4), box.x0, box.x1) for box in boxes)


@pytest.mark.filterwarnings("ignore:make_windows kept")
@pytest.mark.parametrize("convert", TIMES.values(), ids=TIMES)
def test_rows_and_events_are_drawn_at_their_times(log, convert):
    log["t"] = convert(log["t"])
    X, y = make_windows(log, 10, label="state", **KEYS)
    events = to_events(X, np.roll(y, 1), background="ok")
    event_panel, channel = plot_recording(
        log, events, label="state", recording=NAME, **KEYS
    )
    event_panel.figure.canvas.draw()
    expected = [(0, 0, 10), (0, 10, 20), (0, 20, 40), (0, 60, 100), (1, 20, 30)]
    assert_allclose(get_bar_extents(event_panel), expected)
    assert [bar[1:] for bar in get_bar_extents(channel)] == [(20, 30)]
    assert_array_equal(channel.lines[0].get_ydata(), 2 * np.r_[:40, np.nan, 60:100])
    assert {text.get_text() for text in event_panel.get_legend().get_texts()} == {
        "ok",
        FAULT,
    }


def test_without_events_and_on_given_axes(log):
    log = log.drop(columns="state")
    ax = plt.subplots()[1]
    assert plot_recording(log, **KEYS, ax=ax).tolist() == [ax]
    no_events = pd.DataFrame(columns=["id", "start", "end", "label"])
    assert get_bar_extents(plot_recording(log, no_events, **KEYS)[0]) == []


def test_unknown_ids_raise(log):
    log = log.drop(columns="state")
    with pytest.raises(ValueError, match="no recording 'c'"):
        plot_recording(log, **KEYS, recording="c")
    events = pd.DataFrame({"id": ["c"], "start": 0, "end": 5, "label": 1})
    with pytest.raises(ValueError, match="ids such as 'c'"):
        plot_recording(log, true_events=events, **KEYS)


def test_line_breaks_at_gap_and_long_labels_do_not_overlap():
    names = [f"Volume flow rate of pump {index}" for index in range(4)]
    table = pd.DataFrame(1.0, np.r_[:50, 100:150], names).reset_index(names="t")
    panels = plot_recording(table, time="t")
    times, values = panels[0].lines[0].get_data()
    assert times[np.isnan(values)].tolist() == [49]
    panels[0].figure.canvas.draw()
    boxes = [panel.yaxis.label.get_window_extent() for panel in panels]
    assert boxes[1].count_overlaps(boxes) == 1


def test_unknown_events_and_points_do_not_turn_a_fault_grey(log):
    events = pd.DataFrame({"start": [5, 30, 70], "end": [25, 35, None]})
    events["label"] = [1, "unknown", 1]
    panels = plot_recording(log.drop(columns="state"), events, **KEYS)
    assert [bar[1:] for bar in get_bar_extents(panels[0])] == [
        (5, 25),
        (30, 35),
        (70, 70),
    ]
    assert len(panels[1].collections) == 2
