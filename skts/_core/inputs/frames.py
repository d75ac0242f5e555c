"""Tables and columns of any library that narwhals supports, to pandas and back."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from narwhals.dependencies import is_into_dataframe, is_into_series

_NUMPY_TYPES = {nw.Float32, nw.Float64, nw.Int8, nw.Int16, nw.Int32, nw.Int64}
_NUMPY_TYPES |= {nw.UInt8, nw.UInt16, nw.UInt32, nw.UInt64}


def is_frame(value: Any) -> bool:
    """Return whether `value` is a table of a library that narwhals supports."""
    if isinstance(value, pd.DataFrame | np.ndarray):
        return isinstance(value, pd.DataFrame)
    return is_into_dataframe(value)


def get_column_names(table: Any) -> list[Any]:
    """Return the names of a table's columns."""
    if isinstance(table, pd.DataFrame):
        return list(table.columns)
    return nw.from_native(table, eager_only=True).columns


def is_foreign_column(value: Any) -> bool:
    """Return whether `value` is a column of a table library other than pandas."""
    return not isinstance(value, pd.Series | np.ndarray) and is_into_series(value)


def to_pandas(table: Any) -> pd.DataFrame:
    """Convert a table to pandas, with no Arrow dtype and no need for PyArrow.

    Integers and booleans with nulls get pandas' nullable dtypes, so they keep every
    digit. Time zones and categories are kept, and a list becomes a cell with an array.
    """
    if not isinstance(table, pd.DataFrame):
        columns = nw.from_native(table, eager_only=True).iter_columns()
        return pd.DataFrame({c.name: _convert_column(c) for c in columns}, copy=False)
    is_arrow = [isinstance(dtype, pd.ArrowDtype) for dtype in table.dtypes]
    if any(is_arrow):
        table = table.copy(deep=False)
        for index in np.flatnonzero(is_arrow):
            column = to_pandas_column(table.iloc[:, index])
            table.isetitem(index, column.set_axis(table.index))
    return table


def to_numeric_matrix(table: Any) -> tuple[Any, list[str]]:
    """Return a table's values, or None unless all are numbers, and its column names.

    This is many times faster than `to_pandas`, which converts each column.
    """
    frame = nw.from_native(table, eager_only=True)
    schema = frame.schema
    is_numeric = schema and _NUMPY_TYPES.issuperset(map(type, schema.values()))
    return frame.to_numpy() if is_numeric else None, list(schema)


def to_pandas_column(column: Any) -> pd.Series:
    """Convert one column as `to_pandas` does."""
    return _convert_column(nw.from_native(column, series_only=True))


def _convert_column(column: nw.Series[Any]) -> pd.Series:
    return pd.Series(_convert_values(column), name=column.name, copy=False)


def _convert_values(column: nw.Series[Any]) -> Any:
    dtype = column.dtype
    if dtype in (nw.Int128, nw.UInt128):  # NumPy has no such type
        values = pd.array(column.to_list(), dtype=object)
        return pd.to_numeric(values, dtype_backend="numpy_nullable")
    if (dtype.is_integer() or dtype == nw.Boolean) and column.null_count():
        is_integer = dtype.is_integer()
        masked = pd.arrays.IntegerArray if is_integer else pd.arrays.BooleanArray
        values = column.fill_null(0 if is_integer else False).to_numpy()
        return masked(values, column.is_null().to_numpy())
    if isinstance(dtype, nw.Datetime) and dtype.time_zone:
        utc = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        return pd.DatetimeIndex(utc.to_numpy(), tz="UTC").tz_convert(dtype.time_zone)
    if dtype in (nw.Categorical, nw.Enum):
        categories = dtype.categories if isinstance(dtype, nw.Enum) else None
        return pd.Categorical(column.to_list(), categories)
    if dtype == nw.Date:
        column = column.cast(nw.Datetime("us"))
    elif dtype.is_decimal():
        column = column.cast(nw.Float64)
    elif dtype in (nw.Time, nw.Struct):
        return np.fromiter(column.to_list(), object, len(column))
    values = column.to_numpy()
    if dtype in (nw.List, nw.Array):
        return np.fromiter(map(_stack_cell, values), object, len(values))
    return values


def _stack_cell(cell: Any) -> Any:
    """Make a 2-D array of a list of lists, which arrives as an array of arrays."""
    if isinstance(cell, np.ndarray) and cell.dtype == object:
        shapes = {getattr(step, "shape", None) for step in cell}
        if len(shapes) == 1 and None not in shapes:
            return np.stack(list(cell))
    return cell


def has_nested_cells(column: Any) -> bool:
    """Return whether the dtype of `column` is a list or an array."""
    return nw.from_native(column, series_only=True).dtype in (nw.List, nw.Array)


def take_frame_rows(table: Any, rows: Any) -> Any:
    """Index the rows of a table or a column, in its own library."""
    return nw.from_native(table, eager_only=True, allow_series=True)[rows].to_native()


def drop_columns(table: Any, names: list[Any]) -> Any:
    """Return a table of the same library without these columns."""
    if isinstance(table, pd.DataFrame):
        return table.drop(columns=names)
    return nw.from_native(table, eager_only=True).drop(names).to_native()


def replace_columns(table: Any, order: list[str], columns: dict[str, Any]) -> Any:
    """Return the columns in `order`, from `columns` or else from `table`."""
    new = {k: nw.from_native(column, series_only=True) for k, column in columns.items()}
    frame = nw.from_native(table, eager_only=True)
    return frame.with_columns(**new).select(order).to_native()


def make_frame_like(like: Any, values: Any, columns: Any) -> Any:
    """Return a 2-D array as a table of the same library as `like`."""
    backend = nw.from_native(like, eager_only=True).implementation
    return nw.from_numpy(values, list(columns), backend=backend).to_native()


def make_column_like(like: Any, values: Any) -> Any:
    """Return values as a column with the library and name of `like`.

    If `like` holds lists or arrays, `values` is a list of arrays, and the result has
    the same nesting. An array of fixed size is padded with nulls.
    """
    column = nw.from_native(like, series_only=True)
    backend, dtype = column.implementation, column.dtype
    if not dtype.is_nested():
        return nw.new_series(column.name, values, backend=backend).to_native()
    is_single = values[0].dtype == np.float32
    dtype = _replace_leaf(dtype, nw.Float32() if is_single else nw.Float64())
    size = dtype.size if isinstance(dtype, nw.Array) else 0
    if any(len(cell) < size for cell in values):
        values = [_pad_cell(cell, size) for cell in values]
    elif values[0].ndim > 1 and backend.is_pyarrow():
        values = list(map(list, values))
    elif values[0].ndim > 1 and len(set(map(len, values))) == 1:
        values = np.stack(values)
    elif values[0].ndim > 1:
        values = [nw.new_series("", v, backend=backend).to_native() for v in values]
    cells = nw.new_series(column.name, values, backend=backend)
    return cells.cast(dtype).to_native()


def _replace_leaf(dtype: Any, leaf: Any) -> Any:
    if not dtype.is_nested():
        return leaf
    inner = _replace_leaf(dtype.inner, leaf)
    return nw.Array(inner, dtype.size) if dtype == nw.Array else nw.List(inner)


def _pad_cell(cell: Any, size: int) -> Any:
    padding = None if cell.ndim == 1 else [None] * cell.shape[1]
    return cell.tolist() + [padding] * (size - len(cell))
