"""A DataFrame with one series a row, and the refusal of sensor logs."""

import string
from typing import Any

import pandas as pd

from skts._core.batch import Batch, FloatArray, IntArray
from skts._core.inputs.arrays import read_array
from skts._core.inputs.column_names import are_step_names, is_time_name
from skts._core.inputs.dates import is_time_column
from skts._core.inputs.frames import make_frame_like, to_numeric_matrix, to_pandas
from skts._core.inputs.layout import Layout
from skts._core.inputs.values import is_sparse

_HOURS_OF_DAY = [list(map(str, range(start, start + 24))) for start in (0, 1)]


def read_table(X: Any, name: str) -> tuple[Batch, Layout]:
    """Read a table of any library, unless it has one row for each time step."""
    table = X
    if not isinstance(X, pd.DataFrame):
        values, names = to_numeric_matrix(X)
        table = (
            to_pandas(X)
            if values is None
            else pd.DataFrame(values, columns=names, copy=False)
        )
    _refuse_log(table, name)

    def wrap_array(array: FloatArray, sources: IntArray | None) -> Any:
        if table is not X:
            return make_frame_like(X, array, table.columns)
        index = X.index if sources is None and len(array) == len(X) else None
        frame = pd.DataFrame(array, index, X.columns, copy=False)
        return frame.astype(pd.SparseDtype(array.dtype, 0)) if is_sparse(X) else frame

    return read_array(table, name, wrap_array)


def _refuse_log(table: pd.DataFrame, name: str) -> None:
    column = _find_time_column(table)
    if column is None and not _has_time_index(table.index):
        return
    others = [str(other) for other in table.columns if other != column]
    if _are_steps(others, table.index):
        if column is None:
            return
        raise ValueError(
            f"The column {column!r} of {name} holds dates or times, and the other "
            "columns are time steps. Drop it, or make it the index."
        )
    location = "its index" if column is None else f"the column {column!r}"
    time = "" if column is None else f", time={column!r}"
    raise ValueError(
        f"{name} seems to have one row for each time step: it has dates or times in "
        f"{location}, and columns such as {others[:3]}. Convert it with "
        f"skts.preprocessing.make_windows({name}, size{time}), or from_frame({name}, "
        f"id=...{time}) for one series for each id. If it is one series, pass "
        f"[{name}]. If each row really is a series, pass {name}.to_numpy()."
    )


def _are_steps(names: list[str], index: pd.Index) -> bool:
    if names in _HOURS_OF_DAY:
        is_daily = isinstance(index, pd.DatetimeIndex) and index.is_normalized
        return is_daily or index.inferred_type == "date"
    # t1, t2, t3 could be thermometers.
    return are_step_names(names) and names[0].lower() not in ("t1", "h1")


def _find_time_column(table: pd.DataFrame) -> Any:
    """Return a column that holds times, by its dtype, its text or its name."""
    names = list(map(str, table.columns))
    # Where the columns are lettered, "t" is only the one after "s".
    is_lettered = "".join(names) in string.ascii_letters
    for position, (column, dtype) in enumerate(table.dtypes.items()):
        if isinstance(column, str) and is_time_name(column) and not is_lettered:
            return column
        if dtype.kind not in "biuf" and is_time_column(table.iloc[:, position]):
            return column
    return None


def _has_time_index(index: pd.Index) -> bool:
    # pd.concat of recordings leaves their steps as an unnamed inner level.
    if index.nlevels > 1 and index.names[-1] is None:
        return True
    levels = map(index.get_level_values, range(index.nlevels))
    return any(
        is_time_name(level.name)
        or (level.dtype.kind not in "biuf" and is_time_column(pd.Series(level)))
        for level in levels
    )
