"""Records from a long table, which has one observation a row."""

from collections.abc import Hashable, Sequence
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from skts._core import (
    TIME_UNIT,
    FloatArray,
    IntArray,
    compute_offsets,
    count_time,
    is_frame,
    jit,
    parse_times,
    public_function,
    rules,
    to_pandas,
)
from skts.irregular._records import Records
from skts.irregular._series import (
    IrregularSeries,
    Statics,
    as_numbers,
    clean_statics,
    encode_variables,
)

_TABLE = rules.Rule("a DataFrame", is_frame)
_COLUMNS = rules.instance_of((list, tuple, pd.Index), "a list of columns")


@public_function
def from_long(
    frame: Annotated[Any, _TABLE],
    *,
    id: Hashable = "id",
    time: Hashable = "time",
    variable: Hashable = "variable",
    value: Hashable = "value",
    statics: Annotated[Sequence[Hashable] | pd.DataFrame, _COLUMNS | _TABLE]
    | None = None,
    ids: ArrayLike | None = None,
    time_unit: Annotated[str, TIME_UNIT] = "h",
    origin: Hashable = None,
    duplicates: Literal["mean", "last", "keep"] = "mean",
) -> list[IrregularSeries]:
    """Build irregular series from a table in long format.

    A table in long format has one measurement in each row. The rows may be in any
    order. A row whose value is missing gives no triplet, but its record is kept. A
    value that has no id, time or variable raises an error.

    Read more in :doc:`/irregular`.

    Parameters
    ----------
    frame : DataFrame
        The measurements, in a table of pandas, polars or PyArrow.
    id : hashable, default="id"
        The column that identifies the record, such as a patient's number.
    time : hashable, default="time"
        The column of times: numbers, durations, dates, or dates as text. Either
        every date has a time zone, or none has.
    variable : hashable, default="variable"
        The column that names the measured variable, with strings or integers.
    value : hashable, default="value"
        The column of values.
    statics : list or DataFrame, default=None
        The static features. A list names columns of `frame` that have one value in each
        record. A DataFrame has one row for each record, with the ids in its index or in
        the column `id`. Strings and pandas categoricals are categories.
    ids : array-like of shape (n_records,), default=None
        The records to return, in this order. Pass the index of your labels, so that the
        records and the labels match. An id with no row gives an empty record. None
        returns every id of `frame`, sorted as in ``frame.groupby(id)``.
    time_unit : {"W", "D", "h", "min", "s", "ms", "us", "ns"}, default="h"
        The unit in which durations and dates are counted.
    origin : hashable, default=None
        The column from which times are counted, such as the date of admission. It has
        one value in each record, of the same kind as the times. None counts dates from
        each record's earliest row, and leaves other times as they are.
    duplicates : {"mean", "last", "keep"}, default="mean"
        What to do if a record has several values of a variable at the same time: take
        their mean, take the last in `frame`, or keep each distinct value.

    Returns
    -------
    X : list of IrregularSeries, of length n_records
        The records, each with its `id`.

    See Also
    --------
    IrregularSeries : The type of a record.
    skts.datasets.read_irregular : Reads records from a ``.ts`` file.
    skts.preprocessing.from_frame : For sensors that have a regular sampling rate.

    Examples
    --------
    >>> import pandas as pd
    >>> from skts.irregular import from_long
    >>> frame = pd.DataFrame(
    ...     [
    ...         ("Ann", "2024-05-01 09:30", "HR", 88, "F"),
    ...         ("Bob", "2024-06-07 23:00", "pH", 7.4, "M"),
    ...         ("Ann", "2024-05-01 08:00", "HR", 72, "F"),
    ...     ],
    ...     columns=["patient", "time", "variable", "value", "sex"],
    ... )
    >>> ann, bob = from_long(frame, id="patient", statics=["sex"])
    >>> ann.times, ann.values, ann.statics
    (array([0. , 1.5]), array([72., 88.]), {'sex': 'F'})
    """
    frame = to_pandas(frame)
    statics = to_pandas(statics) if is_frame(statics) else statics
    columns = [id, time, variable, value] + [origin] * (origin is not None)
    if statics is not None and not isinstance(statics, pd.DataFrame):
        columns += list(statics)
    for column in columns:
        if list(frame.columns).count(column) != 1:
            raise ValueError(
                f"frame needs one column {column!r}, but has {list(frame.columns)}. "
                "Name yours with id=, time=, variable= and value=, and turn an index "
                "into columns with frame.reset_index()."
            )
    rows, index = _find_records(frame[id], frame[value], ids)
    if (rows < 0).any():
        frame, rows = frame[rows >= 0], rows[rows >= 0]
    values = as_numbers(frame[value], f"The column {value!r}")
    kept: IntArray = np.flatnonzero(~np.isnan(values))
    codes, names = encode_variables(frame[variable])
    _require_entries(frame[variable], kept, codes < 0)
    timestamps = _read_times(frame[time])
    _require_entries(frame[time], kept, timestamps.isna().to_numpy())
    if origin is not None:
        starts = _read_origins(frame[origin], rows, index)
        _require_entries(frame[origin], kept, starts.isna().to_numpy())
        timestamps = _subtract_origins(timestamps, starts)
    times = as_numbers(count_time(timestamps, rows, time_unit), f"The column {time!r}")
    ranks = pd.factorize(times, sort=True)[0]
    kept, values = _merge_duplicates(kept, [rows, ranks, codes], values, duplicates)
    offsets = np.searchsorted(rows[kept], np.arange(len(index) + 1))
    features = _read_statics(statics, frame, id, rows, index)
    return Records(
        times[kept], codes[kept], values, offsets, names, features, index.tolist()
    ).to_list()


def _read_times(column: pd.Series) -> pd.Series:
    """Return a column as float64, durations or dates."""
    times = parse_times(column)
    if times.dtype.kind in "mM":
        return times
    return pd.Series(as_numbers(times, f"The column {column.name!r}"), column.index)


def _subtract_origins(times: pd.Series, origins: pd.Series) -> pd.Series:
    if _describe_kind(times) != _describe_kind(origins):
        raise ValueError(
            f"The times are {_describe_kind(times)} and the origins "
            f"{_describe_kind(origins)}, but they must be of one kind. Use "
            "pandas.to_datetime to make dates, and .dt.tz_localize to give them a zone."
        )
    return times - origins


def _describe_kind(times: pd.Series) -> str:
    if times.dtype.kind == "M":
        return f"dates {'without' if times.dt.tz is None else 'with'} a time zone"
    return "durations" if times.dtype.kind == "m" else "numbers"


def _find_records(
    column: pd.Series, values: pd.Series, ids: ArrayLike | None
) -> tuple[IntArray, pd.Index]:
    """Return each row's record, or -1 if it is not wanted, and the records' ids."""
    rows, found = pd.factorize(column, sort=True)
    _require_entries(column, np.flatnonzero(rows < 0), values.notna().to_numpy())
    if ids is None:
        return rows, found
    requested_ids = pd.Index(ids)
    _check_index(requested_ids, found, "ids")
    return np.append(requested_ids.get_indexer(found), -1)[rows], requested_ids


def _require_entries(
    column: pd.Series, rows: IntArray, is_missing: NDArray[np.bool_]
) -> None:
    """Refuse any of these rows whose value comes with a gap in `column`."""
    for row in rows[is_missing[rows]]:
        raise ValueError(
            f"Row {column.index[row]} has a value but no {column.name!r}. Fill it in, "
            "or drop such rows with frame.dropna(subset=...)."
        )


def _check_index(index: pd.Index, ids: pd.Index, name: str) -> None:
    if index.has_duplicates:
        raise ValueError(f"{name} repeats the id {index[index.duplicated()][0]!r}.")
    if len(ids) and not index.isin(ids).any():
        raise ValueError(
            f"{name} holds {index[:3].tolist()}, and none of the records' ids, such as "
            f"{ids[:3].tolist()}. Give both the same type, such as str or int."
        )


def _reduce_to_records(
    columns: pd.DataFrame, rows: IntArray, index: pd.Index
) -> pd.DataFrame:
    """Return each record's one value of each column."""
    groups = columns.groupby(rows)
    for column, counts in groups.nunique().items():
        if counts.max() > 1:
            raise ValueError(
                f"The column {column!r} has several values in record "
                f"{index[counts.idxmax()]}, but a static feature or an origin must "
                "have only one. Make it a variable, or give each of its values its own "
                "id."
            )
    return groups.first().reindex(range(len(index)))


def _read_origins(column: pd.Series, rows: IntArray, index: pd.Index) -> pd.Series:
    """Return the origin of each row's record."""
    origins = _reduce_to_records(_read_times(column).to_frame(column.name), rows, index)
    return origins.iloc[rows, 0].set_axis(column.index)


def _merge_duplicates(
    kept: IntArray, keys: list[IntArray], values: FloatArray, duplicates: str
) -> tuple[IntArray, FloatArray]:
    """Return the rows that give the triplets, in the keys' order, and their values."""
    order = kept
    for key in reversed(keys):
        order = _sort_by_key(order, key)
    is_first = np.zeros(len(order) + 1, dtype=bool)
    is_first[[0, -1]] = True
    for key in keys:
        is_first[1:-1] |= np.diff(key[order]) != 0
    values = values[order]
    # Few rows are duplicates, so only those go through pandas.
    repeats = np.flatnonzero(~(is_first[:-1] & is_first[1:]))
    is_kept, group_numbers = is_first[:-1], is_first[repeats].cumsum()
    table = pd.DataFrame({"set": group_numbers, "value": values[repeats]})
    if duplicates == "keep":
        is_kept[repeats] = ~table.duplicated()
    else:
        merge = table.groupby("set")["value"].transform
        # The limits keep rounding out of the mean of equal values.
        values[repeats] = np.clip(merge(duplicates), merge("min"), merge("max"))
    return order[is_kept], values[is_kept]


def _sort_by_key(rows: IntArray, key: IntArray) -> IntArray:
    """Sort rows by small non-negative keys, in linear time."""
    keys, result = key[rows].astype(np.int64, copy=False), np.empty_like(rows)
    _scatter_by_key(rows, keys, compute_offsets(np.bincount(keys)), result)
    return result


@jit
def _scatter_by_key(
    rows: IntArray, keys: IntArray, next_slots: IntArray, result: IntArray
) -> None:
    for index in range(len(rows)):
        result[next_slots[keys[index]]] = rows[index]
        next_slots[keys[index]] += 1


def _read_statics(
    statics: Any, frame: pd.DataFrame, id: Hashable, rows: IntArray, index: pd.Index
) -> list[Statics]:
    if statics is None or not np.shape(statics)[-1]:
        return [{}] * len(index)
    if isinstance(statics, pd.DataFrame):
        table = statics.set_index(id) if id in statics else statics
        table = _look_up_statics(table, index)
    else:
        table = _reduce_to_records(frame[list(dict.fromkeys(statics))], rows, index)
    for column in table.select_dtypes("category"):
        table[column] = table[column].map(_format_category, na_action="ignore")
    return list(map(clean_statics, table.to_dict("records")))


def _look_up_statics(statics: pd.DataFrame, index: pd.Index) -> pd.DataFrame:
    """Return the row of each record, in a table that is indexed by id."""
    _check_index(statics.index, index, "The index of statics")
    for column in statics.columns[statics.columns.duplicated()]:
        raise ValueError(f"statics has several columns {column!r}. Rename them.")
    is_range = statics.index.equals(pd.RangeIndex(len(statics)))
    is_found = index.isin(statics.index)
    if is_range and statics.index.name is None and not is_found.all():
        raise ValueError(
            f"statics has no row for the id {index[is_found.argmin()]}, and its index "
            "looks like row numbers. Pass statics.set_index(...) of its column of ids."
        )
    return statics.reindex(index)


def _format_category(category: Any) -> str:
    # One gap turns a column's integers into floats, which must not rename them.
    is_whole = isinstance(category, float | np.floating) and category.is_integer()
    return str(int(category) if is_whole else category)
