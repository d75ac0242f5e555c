"""The labelled array that holds a log's series."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from skts._core import IntArray
from skts._validation import attach_metadata, read_metadata
from skts.preprocessing._log import Log

DIMENSIONS = "series", "time", "channel"
RESERVED_NAMES = *DIMENSIONS, "id", "start", "end", "is_discrete"


class ZonedDataArray(xr.DataArray):
    """A DataArray whose ``dt`` accessor supports time zones, as xarray's does not."""

    __slots__ = ()

    @property
    def dt(self) -> Any:  # type: ignore[override]
        """Access the local dates and times of a zoned coordinate, as in pandas."""
        is_zoned = isinstance(self.dtype, pd.DatetimeTZDtype) and self.ndim == 1
        return _ZonedAccessor(self) if is_zoned else xr.DataArray.dt(self)


class _ZonedAccessor:
    def __init__(self, array: xr.DataArray) -> None:
        self._array = array

    def __getattr__(self, name: str) -> Any:
        def wrap(result: Any) -> Any:
            if not isinstance(result, pd.Series):
                return result
            variable = make_variable(self._array.dims[0], pd.Index(result))
            return type(self._array)(variable, self._array.coords, name=name)

        member = getattr(pd.Series(self._array.data).dt, name)
        if callable(member):
            return lambda *args, **kwargs: wrap(member(*args, **kwargs))
        return wrap(member)


def make_variable(dimension: Hashable, values: Any, **attrs: Any) -> xr.Variable:
    """Return a coordinate that keeps the time zone of `values`."""
    if isinstance(values.dtype, pd.DatetimeTZDtype):
        # xarray keeps a zone only from an index, and can concatenate only once loaded.
        return xr.Variable([dimension], pd.Index(values), attrs).load()
    return xr.Variable([dimension], np.asarray(values), attrs)


def attach_window_metadata(X: xr.DataArray, y: NDArray[Any]) -> NDArray[Any]:
    """Return `y` with the recording and the time span of each series of `X`."""
    return attach_metadata(y, read_metadata(X, None, len(y)))


def reduce_codes(
    log: Log, codes: IntArray, values: Any, name: Hashable, remedy: str
) -> IntArray:
    """Return each recording's one code of a column, or -1 if it has none."""
    firsts = log.offsets[:-1]
    highest = np.maximum.reduceat(codes, firsts)
    lowest = np.minimum.reduceat(np.where(codes < 0, codes.max(), codes), firsts)
    for recording in np.flatnonzero(lowest < highest):
        first, second = values[[lowest[recording], highest[recording]]].tolist()
        raise ValueError(
            f"The column {name!r} has several values in {log.describe(recording)}, "
            f"such as {first!r} and {second!r}. {remedy}"
        )
    return highest.astype(np.int64)


def read_recording_columns(log: Log, static: list[Hashable]) -> dict[Hashable, Any]:
    """Return each recording's id, its id columns if several, and its static values."""
    columns: dict[Hashable, Any] = {"id": log.ids}
    for name, column in log.id_columns if len(log.id_columns) > 1 else []:
        if pd.notna(name) and name not in RESERVED_NAMES:
            columns[name] = column
    for name in static:
        if name in RESERVED_NAMES:
            raise ValueError(
                f"A static column cannot be called {name!r}, since the result has a "
                "coordinate of that name. Rename the column."
            )
        codes, values = log.encode(name, "static")
        remedy = (
            "A static column must have one value in each recording. Make it a channel, "
            "or add it to id=."
        )
        codes = reduce_codes(log, codes, values, name, remedy)
        columns[name] = pd.Series(values).reindex(codes).to_numpy()
    return columns


def take_entries(column: Any, rows: IntArray) -> Any:
    """Index a column. Text gets NumPy's type, which xarray copies much faster."""
    is_text = pd.api.types.infer_dtype(column, skipna=False) == "string"
    is_text = is_text and not pd.isna(column).any()
    return (np.asarray(column).astype(str) if is_text else column)[rows]
