"""Labelled windows from a log."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import KW_ONLY
from functools import partial
from itertools import compress
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skts._core import (
    FloatArray,
    IntArray,
    SeriesEstimator,
    estimator,
    public_function,
    shared_docs,
)
from skts.preprocessing._columns import as_list, get_column, has_column
from skts.preprocessing._grid import Spans
from skts.preprocessing._intervals import Events, choose_background
from skts.preprocessing._labeled import (
    attach_window_metadata,
    read_recording_columns,
)
from skts.preprocessing._labels import LabelRule, Labels, split_label
from skts.preprocessing._log import Log, read_frame
from skts.preprocessing._reader import LogReader, MaxGap
from skts.preprocessing._report import DropReport
from skts.preprocessing._schedule import Origin, Schedule
from skts.preprocessing._times import PositiveSpan, TimeUnit


@estimator
class WindowExtractor(SeriesEstimator):
    """Learn the layout of a sensor log once, and cut any such log into windows.

    `fit` learns the channels, their kinds, the sampling period and the format of the
    times. `extract` applies them unchanged, so a short buffer of new rows is read in
    the same way as the training log. A window depends only on its own rows and, where
    it starts within a gap, on the last reading before it.

    Read more in :doc:`/logs`.

    Parameters
    ----------
    $window_size
    $window_step
    $window_label_rule
    $window_origin
    $others

    Attributes
    ----------
    channels_ : list of str
        The name of each channel of the windows.
    discrete_channels_ : list of str
        The channels that keep to their own values, and are never interpolated.
    categories_ : dict of list
        The categories of each column that became one-hot channels.
    period_ : pandas.Timedelta or number
        The time between two steps of a window.
    time_format_ : str or None
        The format of the dates, if they were text or digits.
    window_size_ : int
        The number of time steps in a window.
    step_size_ : int
        The number of time steps from the start of one window to the next.
    clock_ : object
        The conversion between times and numbers, called ticks, for the event detector.
    period_ticks_ : float
        The period in ticks.

    See Also
    --------
    make_windows : Fits an extractor and applies it, in one call.

    Examples
    --------
    >>> from skts.datasets import make_machine_log
    >>> from skts.preprocessing import WindowExtractor
    >>> log = make_machine_log(2, random_state=0)
    >>> extractor = WindowExtractor("60s", id="machine", time="time", label="fault")
    >>> extractor.fit(log).discrete_channels_
    ['valve']
    >>> X, y = extractor.extract(log[:130].drop(columns="fault"))
    >>> X.shape, y
    ((2, 60, 4), None)
    """

    size: PositiveSpan
    _: KW_ONLY
    step: PositiveSpan | None = None
    id: Hashable | Sequence[Hashable] = None
    time: Hashable | Sequence[Hashable] = None
    channels: Sequence[Hashable] | None = None
    label: Any = None
    static: Hashable | Sequence[Hashable] = None
    period: PositiveSpan | None = None
    max_gap: MaxGap | None = None
    time_unit: TimeUnit | None = None
    label_rule: LabelRule | None = None
    pos_label: Any = None
    background: Any = None
    horizon: PositiveSpan | None = None
    variable: Hashable = None
    value: Hashable = None
    discrete_channels: Sequence[Hashable] | None = None
    origin: Origin = "start"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = tags.input_tags.three_d_array = False
        return tags

    @shared_docs
    def fit(self, table: Any, events: Any = None) -> Self:
        """Learn the channels, the sampling period and the format of the times.

        Parameters
        ----------
        $log_table
        events : DataFrame, default=None
            The events that label `table`, if it has no column of labels. Nothing is
            learned from them.

        Returns
        -------
        $self
        """
        self._check_parameters()
        self._fit_reader(read_frame(table, type(self).__name__), events)
        return self

    def _fit_reader(self, frame: pd.DataFrame, events: Any) -> Log:
        name, values, events = split_label(self.label, self.id, events)
        if name is not None and values is None and events is None:
            get_column(frame, name, "label")
        reader, log = LogReader.fit(
            frame, vars(self), {"size": self.size}, name, as_list(self.static)
        )
        self._reader = reader
        self._schedule = Schedule.fit(reader, self.size, self.step, self.origin)
        self.window_size_, self.step_size_ = self._schedule.size, self._schedule.step
        self.clock_, self.time_format_ = reader.clock, reader.clock.time_format
        self.period_ticks_ = reader.sampling.period
        period = np.array([self.period_ticks_])
        self.period_ = pd.Index(reader.clock.to_durations(period)).tolist()[0]
        self.channels_ = reader.channel_names
        self.discrete_channels_ = list(compress(self.channels_, reader.groups >= 0))
        self.categories_ = {
            s.name: list(s.categories) for s in reader.sources if s.categories
        }
        return log

    @shared_docs
    def extract(
        self, table: Any, events: Any = None
    ) -> tuple[xr.DataArray, NDArray[Any] | None]:
        """Cut a log into windows, with what `fit` has learned.

        Parameters
        ----------
        $log_table
        $event_table

        Returns
        -------
        $windows
        y : ndarray of shape (n_windows,) or None
            The label of each window, or None if `events` is None and `table` has no
            column of labels.
        """
        return self._extract_windows(self._read_log(table), events, type(self).__name__)

    @shared_docs
    def find_unused_rows(self, table: Any, events: Any = None) -> pd.Series:
        """List the rows that are in none of the windows of `extract`.

        Parameters
        ----------
        $log_table
        $event_table

        Returns
        -------
        causes : Series of str
            The cause for each such row, under the row's index in `table`. It is ``"no
            id or time"``, ``"missing readings"``, ``"no label"``, or ``"outside the
            windows"`` for rows next to a long gap or after the last window.
        """
        report, kept, *_ = self._select_windows(log := self._read_log(table), events)
        return pd.Series(report.explain_rows(kept), log.frame.index, "str").dropna()

    @shared_docs
    def read_events(self, table: Any, events: Any = None) -> pd.DataFrame:
        """Return the true events of a log, from its column of labels or from `events`.

        Parameters
        ----------
        $log_table
        $event_table

        Returns
        -------
        events : DataFrame of shape (n_events, 4)
            The columns ``id``, ``start``, ``end`` and ``label``, as :func:`to_events`
            gives them, without the label `background`. A point ends at its start.
        """
        found = self._read_annotations(self._read_log(table), events)
        if found is None:
            raise ValueError("The table has no column of labels. Pass events.")
        return self._convert_to_events(found).to_frame(self.background)

    def _read_log(self, table: Any) -> Log:
        check_is_fitted(self)
        return self._reader.read(read_frame(table, type(self).__name__))

    def _read_annotations(self, log: Log, events: Any) -> Labels | Events | None:
        name, values, events = split_label(self.label, self.id, events)
        if events is not None:
            return Events.read(events, log, self._reader, name)
        if values is None and not has_column(log.frame, name):
            return None
        labels = Labels.read(log, name, values)
        if not len(labels.classes):
            raise ValueError(f"The column {name!r} holds no label. Drop it.")
        return labels

    def _convert_to_events(self, annotations: Labels | Events) -> Events:
        if isinstance(annotations, Events):
            return annotations
        return Events.from_labels(annotations, self.background, self.period_ticks_)

    def _extract_windows(
        self, log: Log, events: Any, owner: str
    ) -> tuple[xr.DataArray, NDArray[Any] | None]:
        columns = read_recording_columns(log, self._reader.static)
        report, spans, values, y = self._select_windows(log, events)
        report.warn_or_raise(owner, spans, self.window_size_)
        ticks = spans.start_ticks, spans.end_ticks
        X = self._make_data_array(values, columns, spans.recordings, *ticks)
        return X, None if y is None else attach_window_metadata(X, y)

    def _select_windows(
        self, log: Log, events: Any
    ) -> tuple[DropReport, Spans, FloatArray, NDArray[Any] | None]:
        """Return the dropped windows, and the spans, values and labels of the rest."""
        labels = self._read_annotations(log, events)
        report = DropReport(grid := self._reader.make_grid(log))
        spans, _ = self._schedule.list_windows(grid, grid.first_steps, grid.last_steps)
        report.count_time_gaps(spans, self.window_size_, self.step_size_)
        if labels is not None:
            if self.horizon is None:
                codes, decode = self._apply_label_rule(labels, spans)
                text = (
                    "have no label in most rows (if an empty label means normal, fill "
                    "it in with fillna)"
                )
            elif self.label_rule is None and self.pos_label is None:
                found = self._convert_to_events(labels)
                codes, classes = found.label_horizons(
                    spans, self.horizon, self.background
                )
                decode = classes.take
                text = "overlap an event, or have a horizon beyond their recording"
            else:
                raise ValueError(
                    "horizon labels a window by the next event, so label_rule and "
                    "pos_label do not apply. Leave them out."
                )
            spans = report.drop(spans, codes < 0, "no label", text)
        values, has_gap = self._reader.fill_windows(grid, spans, self.window_size_)
        spans = report.drop_channel_gaps(spans, has_gap)
        if labels is None or not len(spans):
            return report, spans, values, None
        return report, spans, values, decode(codes[codes >= 0][~has_gap.any(axis=1)])

    def _apply_label_rule(
        self, labels: Labels | Events, spans: Spans
    ) -> tuple[IntArray, Callable[..., Any]]:
        """Return each window's code by `label_rule`, and the decoder of the codes."""
        rule, positives, background = self.label_rule, self.pos_label, self.background
        if isinstance(labels, Events):
            if rule is None and np.array_equal(labels.starts, labels.ends):
                rule = "any"
            labels, background = labels.label_rows(background)
        needs_positives = positives is None and rule not in (None, "majority", "last")
        if needs_positives and background is not None:
            background = choose_background(labels.classes, background)
            positives = labels.classes[labels.classes != background]
        codes = labels.choose_codes(spans.begins, spans.ends, rule, positives)
        if rule is None:
            labels.check_events_survive(spans.begins, spans.ends, codes)
        return codes, partial(labels.decode, rule=rule, unit="window")

    def _make_data_array(self, *arguments: Any) -> xr.DataArray:
        """Run `LogReader.make_data_array`, and add what `to_events` needs."""
        X = self._reader.make_data_array(*arguments)
        X.attrs["step"] = self.step_size_
        X.attrs |= {} if self.origin in ("start", "end") else {"origin": "clock"}
        X.attrs |= {"label_rule": "last"} if self.label_rule == "last" else {}
        return X


@public_function
def make_windows(
    table: Any,
    size: PositiveSpan,
    *,
    step: PositiveSpan | None = None,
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
    events: Any = None,
    background: Any = None,
    horizon: PositiveSpan | None = None,
    variable: Hashable = None,
    value: Hashable = None,
    discrete_channels: Sequence[Hashable] | None = None,
    origin: Origin = "start",
) -> tuple[xr.DataArray, NDArray[Any] | None]:
    """Cut a sensor log into labelled windows of equal length.

    Each window is one series, which any estimator of skts accepts. A recording is the
    part of the log that has one `id`. It is sorted by time and put on a grid of evenly
    spaced time steps, and its short gaps are filled. No window crosses a long gap or
    joins two recordings. A warning says how many windows were dropped, and why.

    This function fits a :class:`WindowExtractor` to `table`, and applies it. Keep such
    an extractor to cut later rows in the same way.

    Read more in :doc:`/logs`.

    Parameters
    ----------
    $log_table
    $window_size
    $window_step
    $window_label_rule
    $event_table
    $window_origin
    $others

    Returns
    -------
    $windows
    y : ndarray of shape (n_windows,) or None
        The label of each window, or None if `label` and `events` are None. Labels that
        are whole numbers become integers.

    See Also
    --------
    WindowExtractor : Learns the layout of a log once.
    make_event_windows : Cuts one window around each event.
    from_frame : Makes one series from each whole recording.
    to_events : Joins the labels of windows into events.

    Examples
    --------
    >>> import pandas as pd
    >>> from skts.preprocessing import make_windows
    >>> log = pd.DataFrame(
    ...     {
    ...         "time": pd.date_range("2024-05-01", periods=8, freq="10s"),
    ...         "pressure": [1.0, 2, None, 4, 5, 6, 7, 8],
    ...         "state": ["ok"] * 5 + ["leak"] * 3,
    ...     }
    ... )
    >>> X, y = make_windows(log, "40s", step="20s", time="time", label="state")
    >>> X.sel(channel="pressure").values
    array([[1., 2., 3., 4.],
           [3., 4., 5., 6.],
           [5., 6., 7., 8.]])
    >>> y.tolist()
    ['ok', 'ok', 'leak']
    """
    options = dict(locals())
    del options["table"], options["events"]
    extractor = WindowExtractor(**options)
    log = extractor._fit_reader(read_frame(table, "make_windows"), events)
    return extractor._extract_windows(log, events, "make_windows")
