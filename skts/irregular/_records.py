"""The one internal form of many records, and the input contract that gives it."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise, repeat
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skts._core import (
    FloatArray,
    IntArray,
    compute_offsets,
    iter_chunks,
    jit,
    take_rows,
)
from skts.irregular._series import (
    CODE,
    IrregularSeries,
    Name,
    Statics,
    find_positions,
    sort_names,
)

# A list, tuple, object array or pandas Series of IrregularSeries.
type RecordsLike = Any

_CHUNK_TRIPLETS = 2**16


@dataclass(eq=False)
class Records:
    """Records end to end, with no padding.

    Record ``i`` has the triplets ``offsets[i]:offsets[i + 1]`` of `times`, `codes` and
    `values`, in order of time, and the features ``statics[i]``. A code is a position
    in `names`.
    """

    times: FloatArray
    codes: IntArray
    values: FloatArray
    offsets: IntArray
    names: tuple[Name, ...]
    statics: list[Statics]
    ids: list[Hashable]

    @classmethod
    def from_list(cls, series: Sequence[IrregularSeries]) -> Self:
        """Join records, with a copy of their triplets."""
        names = collect_names(series)
        recode = cache(lambda record_names: find_positions(record_names, names))
        codes = [
            record._code_bytes
            if record._names is names
            else recode(record._names)[record._codes].tobytes()
            for record in series
        ]
        sizes = np.fromiter(map(len, codes), np.int64, len(codes))
        join = bytearray().join
        return cls(
            np.frombuffer(join([record._time_bytes for record in series])),
            np.frombuffer(join(codes), CODE),
            np.frombuffer(join([record._value_bytes for record in series])),
            compute_offsets(sizes // CODE.itemsize),
            names,
            [record._statics for record in series],
            [record._id for record in series],
        )

    def to_list(self) -> list[IrregularSeries]:
        """Return the records, sorted by time and without any NaN value."""
        known = self.filter_triplets(~np.isnan(self.values))
        order = argsort_by_time(known.times, known.offsets)
        ends = list(pairwise(known.offsets.tolist()))

        def split_column(column: NDArray[Any], dtype: Any) -> list[bytes]:
            column = column[order].astype(dtype, copy=False)
            return [column[start:stop].tobytes() for start, stop in ends]

        arrays, names = (known.times, known.codes, known.values), repeat(self.names)
        fields = *map(split_column, arrays, (float, CODE, float)), names, self.statics
        return list(map(IrregularSeries._from_parts, *fields, self.ids))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[IrregularSeries]:
        return iter(self.to_list())

    def join(self, other: Self) -> Self:
        """Return these records followed by the `other` ones."""
        return self.from_list([*self, *other])

    @property
    def lengths(self) -> IntArray:
        """Number of triplets of each record."""
        return np.diff(self.offsets)

    def view(self, rows: slice) -> Self:
        """Return consecutive records, sharing their memory."""
        start, stop, _ = rows.indices(len(self))
        offsets = self.offsets[start : stop + 1]
        triplets = slice(offsets[0], offsets[-1])
        subset = self._select_triplets(triplets, offsets - offsets[0])
        return replace(subset, statics=self.statics[rows], ids=self.ids[rows])

    def take(self, rows: IntArray) -> Self:
        """Return a copy of the records at `rows`."""
        offsets = compute_offsets(self.lengths[rows])
        subset = self._select_triplets(self._find_triplets(rows), offsets)
        statics, ids = take_rows(self.statics, rows), take_rows(self.ids, rows)
        return replace(subset, statics=statics, ids=ids)

    def put(self, rows: IntArray, new: Self) -> None:
        """Overwrite the times and values at `rows`: all that a resampler may change."""
        triplets = self._find_triplets(rows)
        self.times[triplets], self.values[triplets] = new.times, new.values

    def _find_triplets(self, rows: IntArray) -> IntArray:
        lengths = self.lengths[rows]
        offsets = compute_offsets(lengths)
        triplets = np.repeat(self.offsets[rows] - offsets[:-1], lengths)
        triplets += np.arange(offsets[-1])
        return triplets

    def filter_triplets(self, is_kept: NDArray[np.bool_]) -> Self:
        """Return every record with only some of its triplets; itself if with all."""
        if is_kept.all():
            return self
        kept = np.flatnonzero(is_kept)
        return self._select_triplets(kept, np.searchsorted(kept, self.offsets))

    def _select_triplets(self, index: slice | IntArray, offsets: IntArray) -> Self:
        times, codes, values = self.times[index], self.codes[index], self.values[index]
        return replace(self, times=times, codes=codes, values=values, offsets=offsets)

    def select_variables(self, names: Sequence[Name]) -> Self:
        """Return the triplets of these variables alone, coded by their positions."""
        if self.names == tuple(names):
            return self
        codes = find_positions(self.names, names)[self.codes]
        return replace(self, codes=codes, names=tuple(names)).filter_triplets(
            codes >= 0
        )

    def find_observed_names(self) -> tuple[Name, ...]:
        """Return the names of the variables that have a triplet."""
        is_observed = np.zeros(len(self.names), dtype=bool)
        _mark_observed(self.codes, is_observed)
        return tuple(self.names[code] for code in np.flatnonzero(is_observed))

    def compute_moments(self) -> tuple[FloatArray, FloatArray]:
        """Return each variable's mean and standard deviation, or 0 if it has none."""
        sums = np.zeros((len(self.names), 4))
        _sum_by_variable(self.codes, self.values, sums)
        counts, firsts, totals, squares = sums.T
        counts = counts.clip(1)
        variances = squares / counts - (totals / counts) ** 2
        return firsts + totals / counts, np.sqrt(variances.clip(0))

    def compute_time_span(self) -> tuple[float, float]:
        """Return the earliest and the latest time, or zeros if there is none."""
        times = self.times if len(self.times) else np.zeros(1)
        return float(times.min()), float(times.max())


def compute_safe_scales(means: FloatArray, deviations: FloatArray) -> FloatArray:
    """Return what to divide by to standardise: the deviation, or a constant's size."""
    sizes = np.abs(means)
    # Averaging equal values can leave a deviation, which must not be magnified.
    is_varying = deviations > 8 * np.finfo(float).eps * sizes
    return np.where(is_varying, deviations, np.where(sizes, sizes, 1))


def check_records(X: RecordsLike) -> list[IrregularSeries]:
    """Return a user's records as a list."""
    hint = "Build the list with from_long, or with a loader of skts.datasets."
    if not isinstance(X, list | tuple | np.ndarray | pd.Series):
        raise TypeError(
            f"X must be a list of IrregularSeries. Got a {type(X).__name__}. "
            + ("Pass [X]." if isinstance(X, IrregularSeries) else hint)
        )
    if not len(X):
        raise ValueError("X is empty, but needs at least one record.")
    if set(map(type, X)) != {IrregularSeries}:
        for row, record in enumerate(X):
            if not isinstance(record, IrregularSeries):
                raise TypeError(
                    f"X must be a list of IrregularSeries, but X[{row}] is a "
                    f"{type(record).__name__}. {hint}"
                )
    return list(X)


def read_records(X: RecordsLike) -> Records:
    """Check a user's records, and convert them."""
    return Records.from_list(check_records(X))


def collect_names(series: Sequence[IrregularSeries]) -> tuple[Name, ...]:
    """Return the sorted variables that some records have, and perhaps others."""
    first = series[0]._names
    others = {record._names for record in series if record._names is not first}
    others.discard(first)
    return sort_names(set(first).union(*others)) if others else first


def iter_record_chunks(
    series: Sequence[IrregularSeries],
) -> Iterator[tuple[slice, Records]]:
    """Yield rows and their records, few enough at a time to stay in the cache."""
    sample = series[:: len(series) // 100 + 1]
    size = _CHUNK_TRIPLETS * len(sample) // (1 + sum(map(len, sample)))
    for rows in iter_chunks(len(series), size):
        yield rows, Records.from_list(series[rows])


def argsort_by_time(times: FloatArray, offsets: IntArray) -> IntArray:
    """Return the stable order that sorts each record's triplets by time."""
    order = np.arange(len(times))
    is_sorted = np.ones(len(offsets) - 1, dtype=bool)
    _find_unsorted(times, offsets, is_sorted)
    for row in np.flatnonzero(~is_sorted).tolist():
        start, stop = offsets[row], offsets[row + 1]
        order[start:stop] = start + times[start:stop].argsort(kind="stable")
    return order


@jit
def _find_unsorted(
    times: FloatArray, offsets: IntArray, is_sorted: NDArray[np.bool_]
) -> None:
    for row in range(len(is_sorted)):
        for index in range(offsets[row] + 1, offsets[row + 1]):
            if times[index] < times[index - 1]:
                is_sorted[row] = False
                break


@jit
def _mark_observed(codes: IntArray, is_observed: NDArray[np.bool_]) -> None:
    for code in codes:
        is_observed[code] = True


@jit
def _sum_by_variable(codes: IntArray, values: FloatArray, sums: FloatArray) -> None:
    for index in range(len(codes)):
        code = codes[index]
        if sums[code, 0] == 0:
            sums[code, 1] = values[index]
        # Measured from its first value, a constant deviates by exactly 0.
        offset_value = values[index] - sums[code, 1]
        sums[code, 0] += 1
        sums[code, 2] += offset_value
        sums[code, 3] += offset_value * offset_value
