"""The ``.ts`` format of sktime and aeon."""

import re
from itertools import chain

import numpy as np
import pandas as pd

from skts._core import Batch, FloatArray, compute_offsets, count_time, parse_times
from skts.datasets._labels import Contents, check_classes
from skts.datasets._text import (
    Lines,
    find_mode,
    parse_cells,
    parse_number,
    parse_rows,
    stack_channels,
)

# The format has no types, so ours go in a comment, which other readers skip.
_TYPES = re.compile(
    r"# skts values=(float(?:32|64))"
    r"(?: labels=(str|bool|u?int(?:8|16|32|64)|float(?:16|32|64)))?"
)
_COLON_OUTSIDE_PAIRS = re.compile(r":(?![^()]*\))")
_PAIR = r"\([^(),]*+,[^(),]*+\)"
_PAIRS = re.compile(rf"\s*+(?:{_PAIR}\s*+(?:,\s*+{_PAIR}\s*+)*+)?")


def split_header(lines: Lines, comments: str) -> tuple[Lines, Lines]:
    """Return the lines before and after ``@data``, stripped and without comments."""
    lines = lines.with_texts([text.strip() for text in lines.texts])
    for row, text in enumerate(lines.texts):
        if text.lower() == "@data":
            data = lines[row + 1 :]
            return lines[:row], data.select([t[0] not in comments for t in data.texts])
        if text[0] not in "@#%":
            raise lines.make_error(
                row,
                f"expected a header line that starts with @, but found {text[:40]!r}. "
                f"Start a comment with {comments[0]}, and put @data before the series.",
            )
    raise lines.make_error(-1, "the file ends before a line that reads @data.")


class TsFile:
    """A ``.ts`` file, split into its labels and the text of each series' channels."""

    def __init__(self, lines: Lines) -> None:
        self.header, data = split_header(lines, "#%")
        self.dtype, self.label_type = "float64", None
        self.tags: dict[str, tuple[int, list[str]]] = {}
        for row, text in enumerate(self.header.texts):
            if types := _TYPES.fullmatch(text):
                self.dtype, self.label_type = types.groups()
            elif text[0] == "@":
                name, *words = text.split()
                self.tags[name[1:].lower()] = row, words
        self.has_times = self._get_flag("timeStamps")
        self.labels: Lines | None = None
        data = self._take_labels(data)
        split = _COLON_OUTSIDE_PAIRS.split if self.has_times else lambda t: t.split(":")
        series = list(map(split, data.texts))
        declared = self._get_count("dimensions") or self._get_count("dimension")
        declared = declared or int(self._get_flag("univariate"))
        # aeon ends every channel with a colon, even where no label follows.
        ends_in_colons = not any(channels[-1] for channels in series)
        if self.labels is None and ends_in_colons and len(series[0]) != declared:
            series = [channels[:-1] for channels in series]
        counts = list(map(len, series))
        self.n_channels = declared or find_mode(counts)
        data.check_counts(counts, self.n_channels, "channel(s)")
        self.channels = data.with_texts(list(chain(*series)), self.n_channels)

    def _get_flag(self, name: str) -> bool:
        row, words = self.tags.get(name.lower(), (0, ["false"]))
        if not words or words[0].lower() not in ("true", "false"):
            raise self.header.make_error(
                row, f"@{name} must be followed by true or false."
            )
        return words[0].lower() == "true"

    def _get_count(self, name: str) -> int:
        row, words = self.tags.get(name.lower(), (0, ["0"]))
        if len(words) != 1 or not words[0].isdecimal():
            raise self.header.make_error(
                row, f"@{name} must be followed by a whole number."
            )
        return int(words[0])

    def _take_labels(self, data: Lines) -> Lines:
        if not self.tags.keys() & {"classlabel", "targetlabel"}:
            raise data.make_error(
                0,
                "the header does not say whether the series have labels. Add "
                "'@classLabel true', '@classLabel false' or '@targetLabel true'.",
            )
        if not self._get_flag("classLabel") and not self._get_flag("targetLabel"):
            return data
        parts = [text.rpartition(":") for text in data.texts]
        for row, (_, colon, _) in enumerate(parts):
            if not colon:
                raise data.make_error(
                    row, "the line does not end in a colon and label. Is it truncated?"
                )
        self.labels = data.with_texts([part[2].strip() for part in parts])
        if self._get_flag("targetLabel"):
            self.label_type = self.label_type or "float64"
        else:
            label_type = check_classes(self.labels, self.tags["classlabel"][1][1:])
            self.label_type = self.label_type or label_type
        return data.with_texts([part[0] for part in parts])

    def read_regular(self) -> Contents:
        """Return the series as a padded array, without their timestamps."""
        if self.has_times:
            times, rows = self.read_pairs("s")
            self._require_even_steps(Batch(times[:, None], rows.offsets))
        else:
            texts = [text or "?" for text in self.channels.texts]
            rows = parse_rows(self.channels.with_texts(texts))
        if self._get_flag("equalLength"):
            length = self._get_count("seriesLength") or find_mode(rows.lengths)
            self.channels.check_counts(rows.lengths, length, "values, as in the header")
        X = stack_channels(rows.astype(self.dtype), self.n_channels)
        return Contents(X, self.labels, self.label_type)

    def read_pairs(self, time_unit: str) -> tuple[FloatArray, Batch]:
        """Return the time of each value, and each channel's values as a row.

        Dates become the time since their series' first, in `time_unit`.
        """
        for row, text in enumerate(self.channels.texts):
            if not _PAIRS.fullmatch(text):
                raise self.channels.make_error(
                    row, "expected (time,value) pairs. Is the line truncated?"
                )
        counts = np.array([text.count("(") for text in self.channels.texts])
        offsets = compute_offsets(counts)
        if not counts.any():
            return np.empty(0), Batch(np.empty((0, 1)), offsets)
        lines = self.channels.filter(counts > 0)
        rows = [
            text.replace("(", "").replace(")", "").replace("?", "nan").split(",")
            for text in lines.texts
        ]
        values = parse_cells(lines, (row[1::2] for row in rows)).values
        cells = list(chain.from_iterable(row[::2] for row in rows))
        timestamps = self.channels.with_texts(cells, counts)
        if parse_number(cells[0]) is None:
            dates = parse_times(pd.Series(cells), timestamps.make_error)
            times = count_time(dates, timestamps.numbers, time_unit).to_numpy()
        else:
            times = parse_cells(lines, (row[::2] for row in rows)).values[:, 0]
        for index in np.flatnonzero(~np.isfinite(times)):
            problem = "is missing or infinite. Fill it in, or remove its pair."
            raise timestamps.make_error(index, f"the timestamp of a value {problem}")
        return times, Batch(values, offsets)

    def _require_even_steps(self, times: Batch) -> None:
        """Require one step for the whole file, and one start for a series' channels."""
        if not times.max_length:
            raise self.channels.make_error(0, "no series has any value.")
        grid = times.to_dense()[..., 0]
        steps = np.diff(grid)
        step = next(iter(steps[~np.isnan(steps)]), 1.0)
        slack = 1e-6 * step + 4 * np.spacing(np.nanmax(np.abs(grid)))
        starts = np.fmin.reduce(grid[:, 0].reshape(-1, self.n_channels), axis=1)
        is_uneven = ((np.abs(steps - step) > slack) | (steps <= 0)).any(axis=1)
        is_uneven |= grid[:, 0] - starts.repeat(self.n_channels) > slack
        if is_uneven.any():
            raise self.channels.make_error(
                is_uneven.argmax(),
                "the timestamps are not evenly spaced, with one step for all series "
                "and channels, so an array would lose them. Use read_irregular, and "
                "skts.irregular.ToGrid if you need an array.",
            )
