"""Windows from a log that arrives whole, or a few rows at a time."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from itertools import accumulate, compress, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from skts._core import FloatArray, IntArray, compute_offsets
from skts.preprocessing._columns import Sensor
from skts.preprocessing._grid import (
    N_STATE_FIELDS,
    ROW_TIME,
    STEP,
    Grid,
    Spans,
    assign_steps,
    get_bases,
)
from skts.preprocessing._labeled import read_recording_columns
from skts.preprocessing._log import Log, NoValidRowError, read_frame, to_plain_array
from skts.preprocessing._sampling import SHORT_GAP
from skts.preprocessing._time_checks import find_crowded_recordings, find_shared_rows

if TYPE_CHECKING:
    from skts.preprocessing._windows import WindowExtractor

# A window, a window that was dropped for a channel, and a long gap between two rows.
KEPT, CHANNEL_GAP, TIME_GAP = range(3)
# The columns of a buffer, with times after its base. The channels follow.
_STEP, _TIME, _IS_FIRST, _TICK, _N_FIELDS = range(5)
_NO_TABLE = pd.DataFrame()


@dataclass(eq=False)
class Windows:
    """Spans of time, sorted by recording and start, each with a `status`.

    `starts` and `ends` are ticks of the extractor's clock. `values` has the windows
    whose status is `KEPT`. `columns` has the id and the static values of each
    recording.
    """

    extractor: WindowExtractor
    columns: dict[Hashable, Any]
    values: FloatArray
    recordings: IntArray
    starts: NDArray[Any]
    ends: NDArray[Any]
    status: IntArray

    def __len__(self) -> int:
        return len(self.status)

    @property
    def ids(self) -> NDArray[Any]:
        """The id of each span's recording."""
        return self.columns["id"][self.recordings]

    def to_data_array(self) -> xr.DataArray:
        """Return the kept windows as `WindowExtractor.extract` does."""
        is_kept = self.status == KEPT
        fields = self.recordings[is_kept], self.starts[is_kept], self.ends[is_kept]
        return self.extractor._make_data_array(self.values, self.columns, *fields)


def cut_windows(extractor: WindowExtractor, table: Any) -> Windows:
    """Cut a whole log with a fitted extractor, ignoring any labels."""
    grid = extractor._reader.make_grid(extractor._read_log(table))
    columns = read_recording_columns(grid.log, extractor._reader.static)
    spans, _ = extractor._schedule.list_windows(grid, grid.first_steps, grid.last_steps)
    return _collect_windows(extractor, grid, spans, columns)


def _collect_windows(
    extractor: WindowExtractor, grid: Grid, spans: Spans, columns: dict[Hashable, Any]
) -> Windows:
    """Fill `spans`, and insert a span for each long gap between two segments."""
    reader, size = extractor._reader, extractor.window_size_
    values, has_gap = reader.fill_windows(grid, spans, size)
    status = np.where(has_gap.any(axis=1), CHANNEL_GAP, KEPT)
    fields = [spans.recordings, spans.start_ticks, spans.end_ticks, status]
    if len(grid.recordings) > len(grid.bases):
        after = np.flatnonzero(np.diff(grid.recordings) == 0) + 1
        rows, recordings = grid.row_offsets[after], grid.recordings[after]
        starts = grid.times[rows - 1] + grid.sampling.period / grid.ratios[after]
        ticks = grid.to_ticks(recordings, np.array([starts, grid.times[rows]]))
        gaps = recordings, *ticks, TIME_GAP
        indices = spans.segments.searchsorted(after)
        fields = [np.insert(a, indices, b) for a, b in zip(fields, gaps, strict=True)]
    return Windows(extractor, columns, values, *fields)


@dataclass(eq=False)
class _Buffer:
    """The rows of one recording that later windows may need, and its grid's state."""

    id: Any
    base: int
    rate_index: int
    columns: dict[Hashable, Any] = field(default_factory=dict)
    state: FloatArray = field(default_factory=lambda: np.full(N_STATE_FIELDS, np.nan))
    chunks: list[FloatArray] = field(default_factory=list)
    first_step: int = 0  # of the first segment among the rows
    min_step: int = 0  # at which a window may still start
    due_step: int = 0  # before which no further window ends


class WindowStream:
    """Cut a log that arrives in parts into the windows that the whole log gives.

    A window is returned once a later row arrives, since its last step may get further
    rows until then. A row that is older than its recording's latest is ignored, and
    counted in `n_late_rows`. Each recording keeps the rows of at most two windows.
    The rows of its first window show whether it is faster than the recordings in `fit`.
    """

    def __init__(self, extractor: WindowExtractor) -> None:
        check_is_fitted(extractor)
        if extractor._schedule.origin == "end":
            raise ValueError(
                "origin='end' aligns windows to the last row, which a stream does not "
                "have. Use origin='start', or a time on the clock."
            )
        self.extractor, self.n_late_rows = extractor, 0
        self._sampling = extractor._reader.sampling
        self._buffers: dict[Any, _Buffer] = {}

    def update(self, rows: Any) -> Windows:
        """Add rows of any recordings, and return the windows that became final."""
        frame = rows if isinstance(rows, pd.DataFrame) else read_frame(rows, "update")
        reader = self.extractor._reader
        names = [source.name for source in reader.sources if reader.variable is None]
        present = {*frame.columns.tolist(), *frame.index.names}
        absent = [name for name in names if name not in present]
        # A silent sensor may have no column, but the first rows must have some sensor.
        if absent and (self._buffers or len(absent) < len(names)):
            frame = frame.reindex(columns=[*frame.columns, *absent])
        try:
            log = reader.read(frame, is_part=True)
        except NoValidRowError:
            return self._cut_buffers([], is_final=False)
        buffers = self._get_buffers(log)
        if not log.clock.has_times:
            counts = np.nan_to_num([buffer.state[ROW_TIME] + 1 for buffer in buffers])
            log.ticks = log.ticks + counts.astype(np.int64).repeat(np.diff(log.offsets))
        return self._cut_buffers(self._append_rows(log, buffers), is_final=False)

    def flush(self) -> Windows:
        """End every recording, and return the remaining windows."""
        ids = pd.factorize(pd.Index(list(self._buffers)), sort=True)[1]
        windows = self._cut_buffers(
            [self._buffers[name] for name in ids], is_final=True
        )
        self._buffers, self._sampling = {}, self.extractor._reader.sampling
        return windows

    def _get_buffers(self, log: Log) -> list[_Buffer]:
        """Return the buffer of each recording of `log`, and create the new ones."""
        static, ids = self.extractor._reader.static, log.ids.tolist()
        buffers = [self._buffers[name] for name in ids if name in self._buffers]
        values = [buffer.columns[name] for buffer in buffers for name in static]
        if len(buffers) == len(ids) and not any(map(pd.isna, values)):
            return buffers
        columns = read_recording_columns(log, static)
        bases, indices = get_bases(log), self._sampling.get_rate_indices(log.ids)
        for index, name in enumerate(ids):
            new = _Buffer(name, bases[index], indices[index])
            known = self._buffers.setdefault(name, new).columns
            for column, entries in columns.items():
                if pd.isna(known.get(column)):
                    known[column] = entries[index]
        return [self._buffers[name] for name in ids]

    def _append_rows(self, log: Log, buffers: list[_Buffer]) -> list[_Buffer]:
        """Add each recording's rows to its buffer, and return those that are due."""
        states = np.array([buffer.state for buffer in buffers])
        bases = np.array([buffer.base for buffer in buffers])
        indices = np.array([buffer.rate_index for buffer in buffers])
        fields = assign_steps(log, self._sampling, bases, indices, states)
        table = np.empty((len(log.ticks), _N_FIELDS + len(log.sensors)))
        table[:, _STEP], table[:, _TIME], table[:, _IS_FIRST] = fields
        table[:, _TICK] = log.ticks - bases.repeat(log.offsets[1:] - log.offsets[:-1])
        table[:, _N_FIELDS:] = log.read_values(slice(None))
        steps, _, is_first = fields
        has_gaps = np.logical_or.reduceat(is_first & (steps > 0), log.offsets[:-1])
        due, offsets = [], log.offsets
        if (is_late := steps < 0).any():
            self.n_late_rows += int(is_late.sum())
            table, offsets = table[~is_late], compute_offsets(~is_late)[offsets]
        for buffer, state, has_gap, (start, stop) in zip(
            buffers, states, has_gaps.tolist(), pairwise(offsets.tolist()), strict=True
        ):
            buffer.state[:] = state
            if stop > start:
                buffer.chunks.append(table[start:stop].copy())
                if has_gap or state[STEP] > buffer.due_step:
                    due.append(buffer)
        return due

    def _join_buffers(self, buffers: list[_Buffer]) -> tuple[Grid, FloatArray]:
        """Return the rows of `buffers` as a log on its grid, and as one array."""
        reader = self.extractor._reader
        table = np.concatenate([chunk for b in buffers for chunk in b.chunks])
        counts = [sum(map(len, buffer.chunks)) for buffer in buffers]
        offsets = np.array([0, *accumulate(counts)])
        fields = [(b.first_step, b.base, b.rate_index) for b in buffers]
        first_steps, bases, indices = np.array(fields).T
        ticks = to_plain_array(table[:, _TICK]) + bases.repeat(counts)
        ids = _make_column([buffer.id for buffer in buffers])
        log = Log(_NO_TABLE, [("id", ids)], ids, offsets, None, ticks, reader.clock)
        names = (name for source in reader.sources for name in source.channel_names)
        for index, name in enumerate(names, _N_FIELDS):
            log.sensors[name] = Sensor(table[:, index], False)
        steps, times = table[:, _STEP].astype(np.int64), table[:, _TIME].copy()
        table[offsets[:-1], _IS_FIRST] = True
        first_rows = table[:, _IS_FIRST].nonzero()[0]
        segment_steps = steps[first_rows]
        segment_steps[first_rows.searchsorted(offsets[:-1])] = first_steps
        row_offsets = np.concatenate([first_rows, offsets[-1:]])
        segments = row_offsets, log.get_recordings(first_rows), segment_steps
        return Grid(log, self._sampling, steps, times, *segments, bases, indices), table

    def _cut_buffers(self, buffers: list[_Buffer], is_final: bool) -> Windows:
        reader, schedule = self.extractor._reader, self.extractor._schedule
        if not buffers:
            ticks: NDArray[Any] = np.empty(0, reader.sampling.tick_dtype)
            values: FloatArray = np.empty(
                (0, schedule.size, len(reader.kinds)), reader.dtype
            )
            empty = np.empty(0, int)
            return Windows(
                self.extractor, {"id": empty}, values, empty, ticks, ticks, empty
            )
        grid, table = self._join_buffers(buffers)
        if grid.is_outpaced():
            is_backlog = self._find_backlogs(grid)
            candidates = compress(buffers, ~is_backlog)
            if self._adapt_rates([b for b in candidates if b.min_step == b.first_step]):
                grid, table = self._join_buffers(buffers)
            self._check_rates(grid, buffers, is_backlog)
        bounds = grid.row_offsets.searchsorted(grid.log.offsets)
        min_steps, last_steps, lasts = (
            grid.first_steps.copy(),
            grid.last_steps,
            bounds[1:] - 1,
        )
        min_steps[bounds[:-1]] = [buffer.min_step for buffer in buffers]
        last_steps[lasts] -= not is_final
        spans, due_steps = schedule.list_windows(grid, min_steps, last_steps)
        min_steps = np.maximum(
            min_steps, last_steps + 2 - grid.count_steps(schedule.size)
        )
        for buffer, last in zip(buffers, lasts.tolist(), strict=True):
            rows = table[grid.row_offsets[last] : grid.row_offsets[last + 1]]
            buffer.chunks = [_trim_rows(rows, min_steps[last])]
            buffer.first_step, buffer.min_step = grid.first_steps[last], min_steps[last]
            buffer.due_step = due_steps[last]
        columns = {
            name: _make_column([buffer.columns[name] for buffer in buffers])
            for name in buffers[0].columns
        }
        return _collect_windows(self.extractor, grid, spans, columns)

    def _find_backlogs(self, grid: Grid) -> NDArray[np.bool_]:
        """Return whether each recording has shared readings, but in a few steps only.

        Delayed rows that are stamped on arrival do that, and give no sampling rate.
        """
        log, rows = find_shared_rows(grid)
        recordings = np.unique([log.get_recordings(rows), grid.steps[rows]], axis=1)[0]
        counts = np.bincount(recordings, minlength=len(log.ids))
        limit = min(SHORT_GAP, self.extractor._schedule.size // 2)
        return (counts > 0) & (counts <= limit)

    def _adapt_rates(self, buffers: list[_Buffer]) -> bool:
        """Infer the rates of untrimmed `buffers`, and return whether any changed."""
        if not buffers:
            return False
        log = self._join_buffers(buffers)[0].log
        if (sampling := self._sampling.add_faster_rates(log)) is self._sampling:
            return False
        self._sampling = sampling
        for buffer, index in zip(
            buffers, sampling.get_rate_indices(log.ids), strict=True
        ):
            vars(buffer).update(
                vars(_Buffer(buffer.id, buffer.base, index, buffer.columns))
            )
        self._append_rows(log, buffers)
        return True

    def _check_rates(
        self, grid: Grid, buffers: list[_Buffer], is_backlog: NDArray[np.bool_]
    ) -> None:
        """Refuse a recording whose readings would be averaged, and delete its rows."""
        log, rows = find_shared_rows(grid)
        rows = rows[~is_backlog[log.get_recordings(rows)]]
        for index in find_crowded_recordings(log, rows, grid.sampling, SHORT_GAP + 1):
            buffer = self._buffers.pop(buffers[index].id)
            raise ValueError(
                f"In the recording {buffer.id!r}, many readings share a time step of "
                f"{log.clock.format_duration(grid.sampling.period)}, as when it "
                "is sampled faster than before. Its rows since its last window were "
                "dropped, and its next rows start it again at their own rate. Give "
                "each rate and each machine its own id. If the timestamps are too "
                "coarse to separate the rows, fit with their true period=."
            )


def _make_column(values: list[Any]) -> NDArray[Any]:
    is_object = any(isinstance(value, str) for value in values)
    return np.array(values, object if is_object else None)


def _trim_rows(rows: FloatArray, min_step: int) -> FloatArray:
    """Keep the rows from `min_step` on, and each channel's last reading before it."""
    steps = rows[:, _STEP]
    earlier = rows[: steps.searchsorted(min_step)]
    latest = np.where(np.isfinite(earlier), earlier[:, :1], -1).max(axis=0, initial=-1)
    return rows[(steps >= min_step) | (steps[:, None] == latest).any(axis=1)]
