"""One window around each event of a log."""

from collections.abc import Hashable, Sequence
from typing import Annotated, Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from skts._core import (
    FloatArray,
    IntArray,
    get_column_names,
    is_frame,
    public_function,
    rules,
)
from skts.preprocessing._columns import as_list, has_column
from skts.preprocessing._grid import EPSILON, Grid
from skts.preprocessing._intervals import Events
from skts.preprocessing._labeled import (
    RESERVED_NAMES,
    attach_window_metadata,
    read_recording_columns,
    take_entries,
)
from skts.preprocessing._log import read_frame
from skts.preprocessing._reader import LogReader, MaxGap
from skts.preprocessing._report import DropReport
from skts.preprocessing._schedule import count_output_steps
from skts.preprocessing._times import PositiveSpan, Span, TimeUnit


@public_function
def make_event_windows(
    table: Any,
    events: Annotated[Any, rules.Rule("a DataFrame", is_frame)],
    *,
    before: Span,
    after: Span,
    id: Hashable | Sequence[Hashable] = None,
    time: Hashable | Sequence[Hashable] = None,
    channels: Sequence[Hashable] | None = None,
    label: Hashable = None,
    static: Hashable | Sequence[Hashable] = None,
    period: PositiveSpan | None = None,
    max_gap: MaxGap | None = None,
    time_unit: TimeUnit | None = None,
    variable: Hashable = None,
    value: Hashable = None,
    discrete_channels: Sequence[Hashable] | None = None,
) -> tuple[xr.DataArray, NDArray[Any] | None]:
    """Cut one window around each event of a sensor log, such as each heartbeat.

    The log is read as in :func:`make_windows`. An event is dropped if its window would
    leave the recording or touch a long gap, and a warning counts such events. Events of
    recordings that are not in `table` are ignored.

    Read more in :ref:`event-windows`.

    Parameters
    ----------
    $log_table
    events : DataFrame
        One row for each event, with the columns ``id``, ``start`` and ``label``. One
        recording needs no ``id``. The first two may also have the names given as `id`
        and `time`. Any other column becomes a coordinate of `X`.
    before : int, float or duration
        How long before the start of its event a window starts: a number of time steps
        (an int), a duration such as ``"250ms"``, or a float in the unit of numeric
        times.
    after : int, float or duration
        How long after the start of its event a window ends.
    label : column name, default=None
        The column of `events` from which `y` is made. None uses ``label``, if it
        exists.
    static : column name or list of them, default=None
        The static features: columns of `events`, or columns of `table` that have one
        value in each recording.
    $others

    Returns
    -------
    X : xarray.DataArray of shape (n_windows, n_timestamps, n_channels)
        The windows, in the order of `events`. The coordinates ``id``, ``start`` and
        ``end`` give the recording and the times of each. ``time`` is 0 at the event.
    y : ndarray of shape (n_windows,) or None
        The label of each event, or None if `events` has no labels.

    See Also
    --------
    make_windows : Cuts windows at regular intervals, and labels them by events too.

    Examples
    --------
    >>> import pandas as pd
    >>> from skts.preprocessing import make_event_windows
    >>> log = pd.DataFrame({"voltage": [0, 1, 9, 2, 0, 0, 1, 7, 6, 1]})
    >>> beats = pd.DataFrame({"start": [2, 7], "label": ["normal", "wide"]})
    >>> X, y = make_event_windows(log, beats, before=1, after=3)
    >>> X.sel(channel="voltage").values
    array([[1., 9., 2., 0.],
           [1., 7., 6., 1.]])
    >>> y.tolist()
    ['normal', 'wide']
    """
    options = dict(locals())
    frame, static = read_frame(table, "make_event_windows"), as_list(static)
    log_static = [name for name in static if has_column(frame, name)]
    sizes = {"before": before, "after": after}
    reader, log = LogReader.fit(frame, options, sizes, label, log_static)
    n_before = count_output_steps(reader, before, "before")
    n_after = count_output_steps(reader, after, "after")
    if not (size := n_before + n_after):
        raise ValueError("before and after are both zero. Make one of them longer.")
    found = Events.read(events, log, reader, label)
    columns = read_recording_columns(log, log_static)
    columns = {name: take_entries(c, found.recordings) for name, c in columns.items()}
    for name, column in found.table.items():
        if name not in RESERVED_NAMES:
            columns[name] = column.array
    missing = [name for name in static if name not in columns]
    if missing or (label is not None and label not in get_column_names(events)):
        raise ValueError(
            f"{(missing or [label])[0]!r} was given as label or static, but events has "
            "no such column. Correct the name, or leave it out of the call."
        )

    report = DropReport(grid := reader.make_grid(log))
    segments, positions = _locate_events(grid, found, n_before)
    starts = np.floor(positions + EPSILON)
    is_inside = starts >= grid.first_steps[segments]
    is_inside &= starts <= (grid.last_steps + 1 - grid.count_steps(size))[segments]
    if not is_inside.all():
        report.messages.append(
            f"{np.sum(~is_inside):,} window(s) would leave their recording, or cross a "
            "long gap in the times"
        )
    rows = np.lexsort((positions, segments))
    rows = rows[is_inside[rows]]
    spans = grid.locate_windows(segments[rows], positions[rows], size)
    values, has_gap = reader.fill_windows(grid, spans, size)
    spans, rows = report.drop_channel_gaps(spans, has_gap), rows[~has_gap.any(axis=1)]
    report.warn_or_raise("make_event_windows", spans, size)
    order = rows.argsort() if np.any(np.diff(rows) < 0) else slice(None)
    fields = rows[order], spans.start_ticks[order], spans.end_ticks[order]
    reader.static = static  # with those of `events`
    X = reader.make_data_array(values[order], columns, *fields, first_step=-n_before)
    if found.labels is None:
        return X, None
    return X, attach_window_metadata(X, found.labels[rows[order]])


def _locate_events(
    grid: Grid, events: Events, n_before: int
) -> tuple[IntArray, FloatArray]:
    """Return the segment of each event, and the position at which its window starts."""
    rows = grid.log.find_rows(events.recordings, events.starts, "right") - 1
    rows = np.maximum(rows, grid.log.offsets[events.recordings])
    segments = grid.row_offsets.searchsorted(rows, side="right") - 1
    ratios = grid.ratios[segments]
    elapsed = events.starts - grid.bases[events.recordings] - grid.times[rows]
    steps = grid.steps[rows] + np.rint(elapsed * ratios / grid.sampling.period)
    return segments, steps - n_before * ratios
