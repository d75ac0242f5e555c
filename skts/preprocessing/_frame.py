"""One series for each recording of a log."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from skts._core import (
    public_function,
    warn,
)
from skts.preprocessing._columns import as_list
from skts.preprocessing._fill import fill_windows
from skts.preprocessing._grid import EPSILON
from skts.preprocessing._labeled import (
    attach_window_metadata,
    read_recording_columns,
    reduce_codes,
)
from skts.preprocessing._labels import LabelRule, Labels, split_label
from skts.preprocessing._log import read_frame
from skts.preprocessing._reader import LogReader, MaxGap
from skts.preprocessing._times import PositiveSpan, TimeUnit

# An output of more steps than this must not be nearly all gaps.
_SMALL_STEP_COUNT = 10**6


@public_function
def from_frame(
    table: Any,
    *,
    id: Hashable | Sequence[Hashable] = None,
    time: Hashable | Sequence[Hashable] = None,
    channels: Sequence[Hashable] | None = None,
    label: Any = None,
    static: Hashable | Sequence[Hashable] = None,
    period: PositiveSpan | None = None,
    max_gap: MaxGap | None = None,
    time_unit: TimeUnit | None = None,
    label_rule: LabelRule | None = None,
    pos_label: Any = None,
    variable: Hashable = None,
    value: Hashable = None,
    discrete_channels: Sequence[Hashable] | None = None,
) -> tuple[xr.DataArray, NDArray[Any] | None]:
    """Turn each recording of a sensor log into one series.

    Use it when each recording, such as a trial or a production cycle, is one example
    with one label. A recording is the part of the log that has one `id`. It is sorted
    by time and put on a grid of evenly spaced time steps, and its short gaps are
    filled. A long gap stays NaN, with a warning. Estimators refuse such a series.

    Read more in :doc:`/logs`.

    Parameters
    ----------
    $log_table
    $others
    label_rule : {"majority", "any", "last"} or float, default=None
        How a recording gets its label from the labels of its rows, as in
        :func:`make_windows`. None requires all its rows to have the same label.

    Returns
    -------
    X : xarray.DataArray of shape (n_recordings, n_timestamps, n_channels)
        The series, sorted by id. Shorter ones are padded with NaN at the end. The
        coordinates ``id``, ``start`` and ``end`` give the recording and the times of
        each series. ``end`` is one period after its last time step.
    y : ndarray of shape (n_recordings,) or None
        The label of each series, or None if `label` is None. Labels that are whole
        numbers become integers.

    See Also
    --------
    make_windows : Cuts each recording into many short series.
    skts.irregular.from_long : For measurements that have no regular sampling rate.

    Examples
    --------
    >>> import pandas as pd
    >>> from skts.preprocessing import from_frame
    >>> log = pd.DataFrame(
    ...     {
    ...         "trial": ["b", "a", "a", "b", "a"],
    ...         "second": [0, 3, 0, 1, 1],
    ...         "force": [7.0, 4.0, 1.0, 8.0, 2.0],
    ...         "grip": ["weak", "firm", "firm", "weak", "firm"],
    ...     }
    ... )
    >>> X, y = from_frame(log, id="trial", time="second", label="grip")
    >>> X.sel(channel="force").values
    array([[ 1.,  2.,  3.,  4.],
           [ 7.,  8., nan, nan]])
    >>> X["id"].values.tolist(), y.tolist()
    (['a', 'b'], ['firm', 'weak'])
    """
    options = dict(locals())
    name, values, events = split_label(label, id, None)
    if events is not None:
        raise ValueError(
            "label is a table of events. Pass it to make_windows as events=."
        )
    frame = read_frame(table, "from_frame")
    reader, log = LogReader.fit(frame, options, {}, name, as_list(static))
    columns = read_recording_columns(log, reader.static)
    y = None
    if label is not None:
        y = _label_recordings(Labels.read(log, name, values), label_rule, pos_label)
    grid, recordings = reader.make_grid(log), np.arange(len(log.ids))
    n_covered = ((grid.last_steps + 1 - grid.first_steps) / grid.ratios).sum()
    # Here a long gap does not end a segment.
    first_steps = np.zeros_like(recordings)
    grid = replace(
        grid, row_offsets=log.offsets, recordings=recordings, first_steps=first_steps
    )
    sizes = np.ceil((grid.last_steps + 1) / grid.ratios - EPSILON).astype(np.int64)
    if sizes.sum() > max(10 * n_covered, _SMALL_STEP_COUNT):
        raise ValueError(
            f"The series would be nearly all gaps: {log.describe(sizes.argmax())} "
            f"spans {sizes.max():,} steps of "
            f"{log.clock.format_duration(grid.sampling.period)}. Look for a wrong "
            "time, give each part its own id, or use make_windows."
        )
    spans = grid.locate_windows(recordings, np.zeros(len(recordings)), sizes)
    hint = "Give a longer period, or use make_windows."
    values = reader.allocate_series(log, len(sizes), int(sizes.max()), hint)
    values[sizes < values.shape[1]] = np.nan
    has_gap = fill_windows(grid, reader.kinds, reader.groups, spans, values, sizes)
    has_gap = has_gap.any(axis=1)
    if has_gap.any():
        warn(
            f"{has_gap.sum():,} series have long gaps, or under half of their "
            f"readings, starting with {log.describe(has_gap.argmax())}. Long gaps "
            "stay NaN, which estimators refuse. Fill them with a longer max_gap, or "
            "cut around them with make_windows."
        )
    ticks = spans.start_ticks, spans.end_ticks
    X = reader.make_data_array(values, columns, recordings, *ticks)
    return X, None if y is None else attach_window_metadata(X, y)


def _label_recordings(labels: Labels, rule: Any, pos_label: Any) -> NDArray[Any]:
    log = labels.log
    if rule is None and pos_label is None:
        remedy = "Cut it with make_windows, or choose one label with label_rule=."
        codes = reduce_codes(log, labels.codes, labels.classes, labels.name, remedy)
    else:
        codes = labels.choose_codes(log.offsets[:-1], log.offsets[1:], rule, pos_label)
    if (codes < 0).any():
        raise ValueError(
            f"The column {labels.name!r} has too few labels in "
            f"{log.describe(codes.argmin())}. Fill them in, or leave that recording "
            "out."
        )
    return labels.decode(codes, rule, "series")
