"""A recording's channels over time, with its true and predicted events."""

from collections.abc import Hashable, Sequence
from typing import Annotated, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skts._core import parse_times, public_function, rules
from skts.plotting._panels import (
    PLAIN_TEXT,
    Axes,
    AxesLike,
    Panels,
    add_plain_legend,
    create_panels,
    label_row,
)
from skts.preprocessing.base import (
    SHORT_GAP,
    Log,
    compute_median_intervals,
    read_log,
    to_plain_array,
)

_COLUMNS = ["start", "label"]
_EVENTS = rules.Rule(
    f"a DataFrame with the columns {_COLUMNS}, and optionally id and end",
    lambda events: isinstance(events, pd.DataFrame) and set(_COLUMNS) <= set(events),
)
# Matplotlib's cycle, from red on, without its grey.
_COLORS = "C3", "C0", "C2", "C1", "C4", "C5", "C6", "C8", "C9"
_BACKGROUND_COLOR = "0.85"
_UNKNOWN_LABEL = "unknown"


@public_function
def plot_recording(
    table: Any,
    events: Annotated[pd.DataFrame, _EVENTS] | None = None,
    *,
    id: Hashable | Sequence[Hashable] = None,
    time: Hashable = None,
    channels: Sequence[Hashable] | None = None,
    label: Hashable = None,
    true_events: Annotated[pd.DataFrame, _EVENTS] | None = None,
    recording: Any = None,
    ax: AxesLike = None,
) -> Panels:
    """Draw one recording of a sensor log, with its true and predicted events.

    The top panel shows the events, and each channel has a panel below it. Lines are
    interrupted at long gaps. If there are several labels, the one with the longest
    total duration is grey. The label "unknown" is dark, and is not counted. The others
    also shade the channels: at the predicted events if `events` is given, and
    otherwise at the true ones.

    Parameters
    ----------
    table : pandas or polars DataFrame
        The sensor log, with one row for each time step.
    events : DataFrame, default=None
        The predicted events, from :func:`skts.preprocessing.to_events` or
        :class:`skts.events.EventDetector`.
    id, time, channels : column names, default=None
        As in :func:`skts.preprocessing.make_windows`.
    label : column name, default=None
        The column of true labels. Consecutive rows with one label form a true event.
    true_events : DataFrame, default=None
        The true events in the form of `events`, in place of `label`.
    recording : id, default=None
        The id of the recording to draw. None is the first.
    $ax

    Returns
    -------
    panels : ndarray of Axes, of shape (n_channels,) or (1 + n_channels,)
        The panel of events, if there are any to draw, and one for each channel.

    See Also
    --------
    skts.preprocessing.make_windows : Cuts the log into windows.
    skts.preprocessing.to_events : Joins the labels of windows into events.

    Examples
    --------
    >>> from skts.datasets import make_machine_log
    >>> from skts.plotting import plot_recording
    >>> log = make_machine_log(1, random_state=0)
    >>> axes = plot_recording(log, id="machine", time="time", label="fault")
    >>> [panel.get_ylabel() for panel in axes[1:]]
    ['pressure', 'temperature', 'vibration', 'valve']
    """
    if label is not None and true_events is not None:
        raise ValueError("Give the true events as label or as true_events, not both.")
    label_columns = [label] * (label is not None)
    log = read_log(table, "plot_recording", id, time, channels, label_columns)
    index = _find_recording(log, recording)
    rows = slice(*log.offsets[index : index + 2])
    tracks = {} if label is None else {"true": _extract_true_events(log, rows, label)}
    for track, track_events in ("true", true_events), ("predicted", events):
        if track_events is not None:
            tracks[track] = _select_events(track_events, log, log.ids[index])

    n_panels = len(log.sensors) + bool(tracks)
    inches = 9, 1.2 if n_panels > 2 else 2
    panels = create_panels(ax, n_panels, 1, inches, sharex=True)
    for panel, name in zip(panels[bool(tracks) :], log.sensors, strict=True):
        _draw_channel(panel, log, rows, name)
    if tracks:
        _draw_events(panels, tracks)
    if log.keys.shape[1]:
        panels[0].set_title(str(log.ids[index]), loc="left", **PLAIN_TEXT)
    _format_time_axis(panels[-1], log, time)
    return panels


def _find_recording(log: Log, recording: Any) -> int:
    ids, keys = log.ids.tolist(), list(log.keys.itertuples(index=False, name=None))
    for candidates in ids, keys:
        if recording in candidates:
            return candidates.index(recording)
    if recording is not None:
        raise ValueError(
            f"There is no recording {recording!r}. The ids begin {ids[:5]}."
        )
    return 0


def _compute_sampling_interval(ticks: NDArray[Any]) -> Any:
    interval = compute_median_intervals(ticks, np.array([0, len(ticks)]), 1)[0]
    return ticks.dtype.type(np.nan_to_num(interval, nan=1))


def _find_gaps(ticks: NDArray[Any]) -> NDArray[np.bool_]:
    """Return whether a long gap follows each tick but the last."""
    return np.diff(ticks) > (SHORT_GAP + 1.5) * _compute_sampling_interval(ticks)


def _to_axis_values(times: Any) -> NDArray[Any]:
    """Convert times to Matplotlib's fast types: UTC dates, or seconds."""
    index = pd.Index(times)
    if index.dtype.kind == "m":
        return index.total_seconds().to_numpy()
    return (index.tz_convert(None) if getattr(index, "tz", None) else index).to_numpy()


def _draw_channel(panel: Axes, log: Log, rows: slice, name: Hashable) -> None:
    sensor = log.sensors[name]
    values = log.take(sensor.values, rows).astype(float)
    ticks, values = log.ticks[rows][np.isfinite(values)], values[np.isfinite(values)]
    if len(ticks):
        breaks = np.flatnonzero(_find_gaps(ticks)) + 1
        times = log.clock.to_times(np.insert(ticks, breaks, ticks[breaks - 1]))
        panel.plot(
            _to_axis_values(times),
            np.insert(values, breaks, np.nan),
            color="0.2",
            linewidth=0.7,
            drawstyle="steps-post" if sensor.is_discrete else "default",
        )
    label_row(panel, str(name))


def _extract_true_events(log: Log, rows: slice, label: Hashable) -> pd.DataFrame:
    codes, classes = log.encode(label, "label")
    codes, ticks = codes[rows], log.ticks[rows]
    is_last = np.append((codes[1:] != codes[:-1]) | _find_gaps(ticks), True)
    is_labeled = codes[is_last] >= 0
    starts = ticks[np.roll(is_last, 1)]
    ends = ticks[is_last] + _compute_sampling_interval(ticks)
    return pd.DataFrame(
        {
            "start": log.clock.to_times(starts[is_labeled]),
            "end": log.clock.to_times(ends[is_labeled]),
            "label": to_plain_array(classes)[codes[is_last][is_labeled]],
        }
    )


def _select_events(events: pd.DataFrame, log: Log, id: Any) -> pd.DataFrame:
    starts = parse_times(events["start"]) if len(events) else events["start"]
    has_ends = "end" in events and events["end"].notna().any()
    ends = parse_times(events["end"]).fillna(starts) if has_ends else starts
    events = events.assign(start=starts, end=ends)
    if "id" not in events or (not log.keys.shape[1] and events["id"].nunique() == 1):
        return events
    if len(events) and not events["id"].isin(log.ids).any():
        raise ValueError(
            f"The events have ids such as {events['id'].tolist()[0]!r}, and the table "
            f"has {log.ids[:5].tolist()}. Pass the same table and id= as to "
            "make_windows."
        )
    return events[events["id"] == id]


def _draw_events(panels: Panels, tracks: dict[str, pd.DataFrame]) -> None:
    durations = pd.concat(
        pd.Series(_to_axis_values(events.end - events.start), list(events.label), float)
        for events in tracks.values()
    )
    totals = durations.groupby(level=0, sort=False).sum().sort_values(ascending=False)
    totals = totals.drop(_UNKNOWN_LABEL, errors="ignore")
    colors = {totals.index[0]: _BACKGROUND_COLOR} if len(totals) > 1 else {}
    for index, label in enumerate(totals.index[len(colors) :]):
        colors[label] = _COLORS[index % len(_COLORS)]
    colors[_UNKNOWN_LABEL] = "0.35"
    event_panel, handles = panels[0], {}
    for track, events in enumerate(tracks.values()):
        for label, label_events in events.groupby("label", observed=True):
            starts = _to_axis_values(label_events["start"])
            widths = _to_axis_values(label_events["end"]) - starts
            spans, color = list(zip(starts, widths, strict=True)), colors[label]
            band = track - 0.4, 0.8
            handles[label] = event_panel.broken_barh(spans, band, color=color)
            is_shaded = track == len(tracks) - 1 and color != _BACKGROUND_COLOR
            for panel in panels[1:] if is_shaded else []:
                limits = low, high = panel.get_ylim()
                panel.broken_barh(spans, (low, high - low), facecolor=color, alpha=0.2)
                panel.set_ylim(limits)
    event_panel.set_yticks(range(len(tracks)), list(tracks))
    event_panel.set_ylim(len(tracks) - 0.5, -0.5)
    if handles:
        style = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
        add_plain_legend(event_panel, handles.values(), handles, **style)


def _format_time_axis(panel: Axes, log: Log, time: Hashable) -> None:
    from matplotlib import dates  # after `_panels` has checked for the extra

    name, zone = "time" if time is None else str(time), None
    if log.clock.dtype.kind == "M":
        zone = getattr(log.clock.dtype, "tz", None)
        locator = dates.AutoDateLocator(tz=zone)
        panel.xaxis.set_major_locator(locator)
        panel.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, tz=zone))
    unit = "s" if log.clock.dtype.kind == "m" else zone
    panel.set_xlabel(f"{name} ({unit})" if unit else name).update(PLAIN_TEXT)
