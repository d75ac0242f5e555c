"""The same series in every labelled or foreign container."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

NAMES = ["flow", "pressure"]


def polars():
    return pytest.importorskip("polars")


def pyarrow():
    return pytest.importorskip("pyarrow")


def torch():
    return pytest.importorskip("torch")


def data_array(X, names=NAMES):
    ages = ("series", 20 + np.arange(len(X)))
    coords = {"channel": names, "time": np.arange(X.shape[1]), "age": ages}
    return xr.DataArray(X, coords, ("series", "time", "channel"), attrs={"hz": 1})


def frames(X, names=NAMES):
    return [
        pd.DataFrame(x, pd.date_range(str(2000 + row), periods=len(x)), names)
        for row, x in enumerate(X)
    ]


def columns(X, names, cell=np.array):
    cells = {name: [cell(x[:, index]) for x in X] for index, name in enumerate(names)}
    return {"age": 20 + np.arange(len(X)), **cells, "type": ["pump"] * len(X)}


def polars_arrays(X, names=NAMES):
    return polars().DataFrame(
        columns(X, names) | {name: X[..., index] for index, name in enumerate(names)}
    )


def polars_lists(X, names=NAMES):
    return polars_arrays(X, names).with_columns(polars().col(names).arr.to_list())


NAMED = {
    "DataArray": data_array,
    "DataArray, time first": lambda X, names=NAMES: data_array(X, names).transpose(
        "time", "channel", "series"
    ),
    "list of DataArrays": lambda X, names=NAMES: [x.T for x in data_array(X, names)],
    "list of DataFrames": frames,
    "list of polars frames": lambda X, names=NAMES: [
        polars().DataFrame(x, schema=names, orient="row") for x in X
    ],
    "cells of arrays": lambda X, names=NAMES: pd.DataFrame(columns(X, names)),
    "cells of Series": lambda X, names=NAMES: pd.DataFrame(
        columns(X, names, pd.Series)
    ),
    "polars lists": polars_lists,
    "polars arrays": polars_arrays,
    "Arrow lists": lambda X, names=NAMES: pyarrow().table(columns(X, names)),
    "list of Arrow tables": lambda X, names=NAMES: [
        pyarrow().table(list(x.T), names) for x in X
    ],
}
UNNAMED = {
    "tensor": lambda X: torch().tensor(X),
    "list of tensors": lambda X: list(torch().tensor(X)),
    "cells of 2-D arrays": lambda X: pd.DataFrame(
        {"age": 20 + np.arange(len(X)), "signal": list(X)}
    ),
    "polars 2-D arrays": lambda X: polars().DataFrame(
        {"age": 20 + np.arange(len(X)), "signal": X}
    ),
    "Arrow lists of lists": lambda X: pyarrow().table({"signal": [list(x) for x in X]}),
    "polars lists of lists": lambda X: (
        polars().Series(X).arr.to_list().list.eval(polars().element().arr.to_list())
    ),
}
CONTAINERS = NAMED | UNNAMED


def log(n_rows=60):
    """Return a table with one row for each time step."""
    values = np.random.default_rng(0).normal(size=(n_rows, 3))
    times = pd.date_range("2024", periods=n_rows, freq="s")
    return pd.DataFrame(values, times, ["flow", "pressure", "current"])
