"""Which windows were dropped, and why."""

from dataclasses import dataclass, field
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from skts._core import IntArray, warn
from skts.preprocessing._grid import Grid, Spans


@dataclass(eq=False)
class DropReport:
    """The windows of a log that were dropped, under the name of each cause."""

    grid: Grid
    messages: list[str] = field(default_factory=list)
    dropped: dict[str, Spans] = field(default_factory=dict)

    def drop(
        self, spans: Spans, mask: NDArray[np.bool_], cause: str, text: str
    ) -> Spans:
        """Record the windows in `mask`, and return the others."""
        if mask.any():
            self.dropped[cause] = spans.select(mask)
            self.messages.append(f"{mask.sum():,} window(s) {text}")
        return spans.select(~mask)

    def drop_channel_gaps(self, spans: Spans, has_gap: NDArray[np.bool_]) -> Spans:
        """Record the windows in which a channel has a gap, and return the others."""
        if not has_gap.any():
            return spans
        names = list(compress(self.grid.log.sensors, has_gap.any(axis=0)))
        text = (
            f"have a long run of missing values, or under half of their readings, in "
            f"{names} (max_gap= fills longer gaps, and channels= leaves columns out)"
        )
        return self.drop(spans, has_gap.any(axis=1), "missing readings", text)

    def count_time_gaps(self, spans: Spans, size: int, step: int) -> None:
        """Count the windows that long gaps and short recordings prevent."""
        grid = self.grid
        has_gap = grid.recordings[1:] == grid.recordings[:-1]
        lasts = np.flatnonzero(np.append(~has_gap, True))
        room = (grid.last_steps + 1 - grid.count_steps(size))[lasts]
        counts = np.bincount(spans.recordings, minlength=len(lasts))
        expected = (room // (step * grid.ratios[lasts])).astype(np.int64) + 1
        is_split = np.bincount(grid.recordings) > 1
        n_lost = np.maximum(expected - counts, 0)[is_split].sum()
        if n_lost:
            gaps = (grid.first_steps[1:] - grid.last_steps[:-1] - 1) / grid.ratios[1:]
            self.messages.append(
                f"{n_lost:,} window(s) would lie in or across {has_gap.sum():,} long "
                f"gap(s) in the times, of up to {gaps[has_gap].max():,.0f} time steps "
                "(max_gap= fills longer gaps)"
            )
        if (is_short := (counts == 0) & ((room < 0) | (n_lost == 0))).any():
            self.messages.append(
                f"{is_short.sum():,} recording(s) are shorter than a window, starting "
                f"with {self.grid.log.describe(is_short.argmax())}"
            )

    def warn_or_raise(self, owner: str, kept: Spans, size: int) -> None:
        """Warn of the dropped windows, or raise an error if none is kept."""
        log, causes = self.grid.log, "; ".join(self.messages)
        if not len(kept):
            raise ValueError(
                f"The table gives no window of {size:,} steps, at a period of "
                f"{log.clock.format_duration(self.grid.sampling.period)}: {causes}. "
                "Check the size and the period."
            )
        if causes:
            n_unused = np.count_nonzero(~self._mark_rows(kept))
            warn(
                f"{owner} kept {len(kept):,} window(s) and dropped others: {causes}. "
                f"{n_unused:,} of {len(log.ticks):,} rows are in no window."
            )

    def explain_rows(self, kept: Spans) -> NDArray[np.object_]:
        """Return why each row of the table is in no kept window, or else None."""
        causes = np.full(len(self.grid.log.ticks), "outside the windows", object)
        for cause, spans in [*self.dropped.items(), (None, kept)]:
            causes[self._mark_rows(spans)] = cause
        by_row = np.full(len(self.grid.log.frame), "no id or time", object)
        by_row[self.grid.log.get_table_rows(slice(None))] = causes
        return by_row

    def _mark_rows(self, spans: Spans) -> NDArray[np.bool_]:
        """Return whether each sorted row is in one of these windows."""
        begins = np.maximum(spans.begins, np.append(0, spans.ends[:-1]))
        bounds: IntArray = np.column_stack([begins, spans.ends]).ravel()
        lengths = np.diff(bounds, prepend=0, append=len(self.grid.log.ticks))
        return (np.arange(len(lengths)) % 2 == 1).repeat(lengths)
