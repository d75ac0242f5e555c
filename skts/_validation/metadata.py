"""The record that tells which rows of a data set depend on each other."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from skts._core import FloatArray, IntArray, take_rows

# Pickled arrays hold these columns, so their order is fixed.
FIELDS = "recording", "start", "end", "source", "origin", "pool", "n_sources"
RECORDING, START, END, SOURCE, ORIGIN, POOL, N_SOURCES = range(len(FIELDS))
_ORIGINAL, _COPIED, _MIXED = 0, 1, 2


@dataclass(frozen=True, eq=False)
class SampleMetadata:
    """A float table with a row for each series. NaN means unknown.

    Its columns are the `FIELDS`:

    - ``recording``: a hash of the recording's id.
    - ``start``, ``end``: the series' time span in its recording, without the end.
    - ``source``: the index of the original row in the first resampler's input.
    - ``origin``: whether the row is an original, was made from its source alone, or
      was mixed from several rows.
    - ``pool``: the group that a resampler was given for the row. A mixed row draws
      on its own pool only or, if that is unknown, on any row.
    - ``n_sources``: the number of rows in the first resampler's input.
    """

    table: FloatArray

    @classmethod
    def make_unknown(cls, n_series: int) -> Self:
        """Describe independent original series."""
        return cls(np.full((n_series, len(FIELDS)), np.nan))

    @classmethod
    def from_windows(
        cls,
        n_series: int,
        ids: ArrayLike | None = None,
        starts: ArrayLike | None = None,
        ends: ArrayLike | None = None,
    ) -> Self:
        """Describe original series by their recording ids and their time spans."""
        metadata = cls.make_unknown(n_series)
        if ids is not None:
            # Hashes, unlike codes, agree between arrays that are concatenated later.
            ids = np.asarray(ids)
            ids = ids.astype(object) if ids.dtype.kind in "SUT" else ids
            hashes = pd.util.hash_array(ids, categorize=False)
            metadata.table[:, RECORDING] = hashes >> np.uint64(11)
        if starts is not None and ends is not None:
            metadata.table[:, START] = _to_numbers(starts)
            metadata.table[:, END] = _to_numbers(ends)
        return metadata

    def __len__(self) -> int:
        return len(self.table)

    @property
    def is_original(self) -> NDArray[np.bool_]:
        """Whether each row is real data, and not the product of a resampler."""
        return ~(self.table[:, ORIGIN] > _ORIGINAL)

    @property
    def is_mixed(self) -> NDArray[np.bool_]:
        """Whether each row may draw on other rows than its source."""
        return self.table[:, ORIGIN] == _MIXED

    @property
    def is_resampled(self) -> bool:
        """Whether any row has passed through a resampler."""
        return self.has_field(SOURCE)

    def has_field(self, field: int) -> bool:
        """Tell whether a column is known for any row."""
        return not np.isnan(self.table[:, field]).all()

    def encode_field(self, field: int) -> IntArray:
        """Return a column as codes from 0. Each unknown value gets its own code."""
        return np.unique(self.table[:, field], return_inverse=True, equal_nan=False)[1]

    def encode_sources(self) -> IntArray:
        """Return one code for an original row and all the rows made from it."""
        return self.encode_field(SOURCE) if self.is_resampled else np.arange(len(self))

    def encode_spans(self) -> IntArray:
        """Return the starts and ends on one axis, where recordings follow each other.

        The shape is ``(2, n_series)``. A row without times overlaps no other.
        """
        n_series = len(self)
        times = self.table[:, [START, END]].T
        recordings = np.unique(self.table[:, RECORDING], return_inverse=True)[1]
        spans = np.unique(times, return_inverse=True)[1].reshape(2, n_series)
        spans[1] = np.maximum(spans[1], spans[0] + 1)
        (rows,) = np.nonzero(np.isnan(times).any(axis=0))
        spans[:, rows] = 2 * n_series + rows + [[0], [1]]
        return spans + recordings * (3 * n_series + 1)

    def take(self, rows: IntArray) -> Self:
        """Return the metadata of `rows`."""
        return type(self)(self.table[rows])

    def resample(
        self,
        rows: IntArray,
        n_kept: int,
        mixes_series: bool = False,
        groups: IntArray | None = None,
    ) -> Self:
        """Describe a resampler's output, whose main input rows are `rows`.

        The first `n_kept` output rows are unchanged, and the others are new. `groups`
        has a code for each input row, if the resampler mixed only within groups.
        """
        table = self.table.copy()
        sources = table[:, SOURCE]
        unknown_count = np.count_nonzero(is_unknown := np.isnan(sources))
        if is_first := unknown_count == len(table):
            sources[:], table[:, N_SOURCES] = np.arange(len(table)), len(table)
            table[:, ORIGIN] = _ORIGINAL
        elif unknown_count:
            sources[is_unknown] = np.nanmax(sources) + 1 + np.arange(unknown_count)
            table[is_unknown, ORIGIN] = _ORIGINAL
        if groups is not None and (is_first or self._is_within(groups)):
            table[:, POOL] = groups
        elif mixes_series:
            table[:, POOL] = np.nan
        table = table.take(rows, axis=0)
        origins = table[n_kept:, ORIGIN]
        np.maximum(origins, _MIXED if mixes_series else _COPIED, out=origins)
        return type(self)(table)

    def follow_sources(self, entries: Any) -> Any:
        """Extend entries of a resampler's input, such as groups, to its output.

        Entries of any other length, and None, are returned unchanged.
        """
        if entries is None or not hasattr(entries, "__len__") or not len(self):
            return entries
        is_for_input = np.all(self.table[:, N_SOURCES] == len(entries))
        if not is_for_input:
            return entries
        sources = self.table[:, SOURCE].astype(np.int64)
        if len(entries) == len(self):
            # Entries for the output are equal wherever the source is.
            codes = pd.factorize(np.ravel(entries), use_na_sentinel=False)[0]
            if len(np.unique(sources * len(self) + codes)) == len(np.unique(sources)):
                return entries
        return take_rows(entries, sources)

    def _is_within(self, groups: IntArray) -> bool:
        """Tell whether each row has been made from rows of its own group only."""
        codes = [self.encode_sources()]
        if self.is_mixed.any():
            if np.isnan(self.table[:, POOL]).any():
                return False
            codes.append(self.encode_field(POOL))
        return all(
            len(np.unique(code * len(self) + groups)) == code.max() + 1
            for code in codes
        )


def _to_numbers(times: Any) -> FloatArray:
    """Return times as floats in the same order: dates and durations in seconds."""
    if getattr(times, "dtype", np.dtype(object)).kind not in "iufmM":
        times = pd.Index(times)
    if times.dtype.kind not in "mM":
        return pd.to_numeric(times, errors="coerce").astype(float)
    if not isinstance(times, np.ndarray):
        times = pd.Index(times)
        times = (times.tz_convert(None) if hasattr(times.dtype, "tz") else times).values
    return (times - np.zeros((), times.dtype)) / np.timedelta64(1, "s")
