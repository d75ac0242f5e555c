"""A table of events, which are intervals or points in time, as labels of a log."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skts._core import IntArray, is_frame, to_pandas, warn
from skts.preprocessing._grid import Spans
from skts.preprocessing._labels import Labels
from skts.preprocessing._log import (
    Log,
    encode_column,
    encode_recordings,
    join_keys,
    to_plain_array,
)
from skts.preprocessing._reader import LogReader
from skts.preprocessing._times import Clock, Span, read_time_columns


@dataclass(eq=False)
class Events:
    """The events of the recordings of a `log`, with times and `period` in ticks.

    A point has its start as its end. `table` has the events' other columns.
    """

    log: Log
    period: float
    recordings: IntArray
    starts: NDArray[Any]
    ends: NDArray[Any]
    labels: NDArray[Any] | None
    table: pd.DataFrame

    @classmethod
    def read(cls, events: Any, log: Log, reader: LogReader, label: Hashable) -> Self:
        """Read a table of events. Those of recordings outside `log` are left out."""
        if not is_frame(events):
            raise TypeError(
                "events must be a DataFrame with the columns id, start, end and label. "
                f"Got a {type(events).__name__} instead."
            )
        table = to_pandas(events)
        if any(table.index.names):
            table = table.reset_index(allow_duplicates=True)
        table = table.loc[:, ~table.columns.duplicated()].reset_index(drop=True)
        id_names = _find_columns(table, "id", reader.id)
        recordings = _match_recordings(table, id_names, log)
        table, recordings = table[recordings >= 0], recordings[recordings >= 0]
        start_names = _find_columns(table, "start", reader.time)
        if not start_names:
            raise ValueError(
                f"events needs a column 'start', but has {list(table.columns)}. Rename "
                "its columns to id, start, end and label. A point needs no end."
            )
        starts, is_missing = _read_ticks(table, start_names, log.clock)
        _check_complete(table, is_missing, "start")
        ends = starts
        if "end" in table.columns:
            ends, is_missing = _read_ticks(table, ["end"], log.clock)
            ends = np.where(is_missing, starts, ends)
        for row in table.index[ends < starts]:
            raise ValueError(f"The event in row {row} ends before it starts.")
        label, labels = label if label in table.columns else "label", None
        if label in table.columns:
            codes, classes = encode_column(table[label])
            _check_complete(table, codes < 0, label)
            labels = to_plain_array(classes)[codes]
        table = table.drop(
            columns=[*id_names, *start_names, "end", label], errors="ignore"
        )
        return cls(log, reader.sampling.period, recordings, starts, ends, labels, table)

    @classmethod
    def from_labels(cls, labels: Labels, background: Any, period: float) -> Self:
        """Make an event of each run of rows whose label is not `background`."""
        log, (starts, stops) = labels.log, labels.find_runs()
        background = choose_background(labels.classes, background)
        is_event = np.append(labels.classes != background, False)[labels.codes[starts]]
        starts, stops = starts[is_event], stops[is_event]
        ends = log.ticks[stops - 1] + log.ticks.dtype.type(period)
        values = labels.classes[labels.codes[starts]]
        fields = log.get_recordings(starts), log.ticks[starts], ends, values
        return cls(log, period, *fields, pd.DataFrame())

    def encode(self, background: Any) -> tuple[IntArray, NDArray[Any], int]:
        """Return each event's code, the sorted classes, and the background's code."""
        labels = np.ones(len(self.starts), int) if self.labels is None else self.labels
        background = choose_background(labels, background)
        codes, classes = encode_column(pd.Series([*labels.tolist(), background]))
        return codes[:-1], to_plain_array(classes), codes[-1]

    def to_frame(self, background: Any) -> pd.DataFrame:
        """Return the events outside the background, in the form of `to_events`."""
        codes, classes, background_code = self.encode(background)
        rows = np.lexsort((self.starts, self.recordings))
        rows = rows[codes[rows] != background_code]
        columns = {
            "id": self.log.ids[self.recordings[rows]],
            "start": self.log.clock.to_times(self.starts[rows]),
            "end": self.log.clock.to_times(self.ends[rows]),
            "label": classes[codes[rows]],
        }
        return pd.DataFrame(columns)

    def label_rows(self, background: Any) -> tuple[Labels, Any]:
        """Return the label of each row, and that of the background.

        An event that contains no row labels the row at or before its start.
        """
        codes, classes, background_code = self.encode(background)
        log, period = self.log, self.period
        begins = log.find_rows(self.recordings, self.starts)
        ends = log.find_rows(self.recordings, self.ends)
        rows = log.find_rows(self.recordings, self.starts + period / 1000, "right") - 1
        is_short = begins == ends
        is_inside = (rows >= log.offsets[self.recordings]) & (
            self.starts - log.ticks[rows] < 2 * period
        )
        begins = np.where(is_short, rows, begins)
        ends = np.where(is_short, rows + is_inside, ends)
        if len(codes) and not (ends > begins).any():
            warn(
                f"None of the {len(codes):,} event(s) lies within the times of its "
                "recording. Check that the events and the log use one unit and zone."
            )
        row_codes = np.full(len(log.ticks), background_code, codes.dtype)
        for event in np.flatnonzero((codes != background_code) & (ends > begins)):
            labeled = row_codes[begins[event] : ends[event]]
            others = labeled[(labeled != background_code) & (labeled != codes[event])]
            if len(others):
                raise ValueError(
                    f"The event in row {self.table.index[event]} of events overlaps "
                    f"one with the label {classes.tolist()[others[0]]!r}, but a time "
                    "can have only one label. Shorten or remove one of them."
                )
            labeled[:] = codes[event]
        return Labels(log, row_codes, classes, "label"), classes.tolist()[
            background_code
        ]

    def label_horizons(
        self, spans: Spans, horizon: Span, background: Any
    ) -> tuple[IntArray, NDArray[Any]]:
        """Return each window's code by the event within `horizon`, and the classes.

        The code is -1 for a window that overlaps an event, or whose future is unknown.
        """
        codes, classes, background_code = self.encode(background)
        log, period, chosen = self.log, self.period, np.empty(len(spans), np.int64)
        ticks = log.clock.to_steps(horizon, period, "horizon") * period
        bounds = spans.recordings.searchsorted(np.arange(len(log.offsets)))
        order = np.lexsort((self.starts, self.recordings))
        order = order[codes[order] != background_code]
        event_bounds = self.recordings[order].searchsorted(np.arange(len(bounds)))
        margin = period / 1000  # for rounding
        for recording in np.flatnonzero(np.diff(bounds)):
            windows = slice(*bounds[recording : recording + 2])
            events = order[slice(*event_bounds[recording : recording + 2])]
            base = log.ticks[log.offsets[recording + 1] - 1]
            begin = spans.start_ticks[windows] - base + margin
            end = spans.end_ticks[windows] - base - margin
            onsets = self.starts[events] - base
            offsets = np.maximum(self.ends[events] - base, onsets + period / 2)
            following = onsets.searchsorted(end)
            is_due = np.append(onsets, np.inf)[following] < end + ticks
            latest_offsets = np.maximum.accumulate(np.r_[-np.inf, offsets])
            is_known = (following < len(events)) | (end + ticks <= period)
            is_known &= latest_offsets[following] < begin
            next_codes = np.append(codes[events], 0)[following]
            found = np.where(is_due, next_codes, background_code)
            chosen[windows] = np.where(is_known, found, -1)
        return chosen, classes


def choose_background(labels: NDArray[Any], background: Any) -> Any:
    """Return the label of the time outside events, which has the type of `labels`."""
    is_text = bool(len(labels)) and isinstance(labels[0], str)
    if background is None:
        return "normal" if is_text else labels.dtype.kind != "b" and 0
    if len(labels) and isinstance(background, str) != is_text:
        raise ValueError(
            f"background={background!r} cannot go with labels such as "
            f"{labels[:1].tolist()[0]!r}. Give both as text, or both as numbers."
        )
    return background


def _find_columns(
    table: pd.DataFrame, name: str, log_names: list[Hashable]
) -> list[Hashable]:
    """Return the column `name`, or else those that the log has in its place."""
    if name in table.columns and name not in log_names:
        return [name]
    return log_names if set(log_names) <= set(table.columns) else []


def _match_recordings(table: pd.DataFrame, names: list[Hashable], log: Log) -> IntArray:
    """Return each event's recording, or -1 if the log does not have it."""
    if not names or not len(table):
        if len(log.ids) > 1 and len(table):
            raise ValueError(
                f"The log has {len(log.ids):,} recordings, so events needs a column "
                "'id' that names the recording of each event."
            )
        return np.zeros(len(table), np.int64)
    codes, keys = encode_recordings([table[name] for name in names], len(table))
    _check_complete(table, codes < 0, "id")
    ids = join_keys(keys)
    if not log.id_columns and len(ids) == 1:
        return np.zeros(len(table), np.int64)
    recordings = pd.Index(log.ids).get_indexer(ids)
    if recordings.max() < 0 or not log.id_columns:
        message = (
            f"The events have ids such as {ids[:3].tolist()}, and the log has "
            f"{log.ids[:3].tolist()}. Check id=, and that both have the same type."
        )
        if not log.id_columns or isinstance(ids[0], str) != isinstance(log.ids[0], str):
            raise ValueError(message)
        warn(message)  # the log may hold only recordings that are free of events
    return recordings[codes]


def _read_ticks(
    table: pd.DataFrame, names: list[Hashable], clock: Clock
) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """Return the times in these columns, and which are missing."""
    columns = [table[name] for name in names]
    times, _ = read_time_columns(columns, clock.time_format, not clock.is_numeric)
    return clock.count_ticks(times, "events"), times.isna().to_numpy()


def _check_complete(
    table: pd.DataFrame, is_missing: NDArray[np.bool_], name: Hashable
) -> None:
    for row in table.index[is_missing]:
        raise ValueError(
            f"The event in row {row} has no {name!r}. Fill it in, or drop that row."
        )
