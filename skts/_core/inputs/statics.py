"""The columns and coordinates of the input that have one value for each series."""

from typing import Any

import pandas as pd

from skts._core.inputs.containers import get_series_dimension, is_instance
from skts._core.inputs.frames import drop_columns, is_frame, to_pandas
from skts._core.inputs.layout import SeriesLike
from skts._core.inputs.nested import find_series_columns


def read_static_columns(X: SeriesLike) -> tuple[dict[Any, Any], dict[Any, Any]]:
    """Return the columns beside the series, and their ``static`` attributes.

    A column that has no such attribute has None.
    """
    columns, marks = {}, {}
    if is_instance(X, "xarray", "DataArray"):
        for name, coord in X.coords.variables.items():
            if coord.dims == (get_series_dimension(X),):
                columns[name], marks[name] = coord.data, coord.attrs.get("static")
    elif is_frame(X) and (channels := find_series_columns(X)):
        for name, column in to_pandas(drop_columns(X, channels)).items():
            columns[name], marks[name] = column.array, None
    elif isinstance(X, list | tuple) and is_instance(X[0], "xarray", "DataArray"):
        for name in X[0].coords:
            if all(name in getattr(x, "coords", ()) and not x[name].ndim for x in X):
                columns[name] = pd.Series([x[name].to_numpy()[()] for x in X])
                marks[name] = X[0][name].attrs.get("static")
    return columns, marks
