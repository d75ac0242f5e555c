"""Which columns of a table are channels, and how their values are read."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skts._core import FloatArray, IntArray, is_time_column, to_pandas, warn

# The names under which pandas and polars read the row numbers that `to_csv` saves.
ROW_NUMBER_NAME = re.compile(r"(Unnamed: \d+)?")
_NUMERIC_TYPES = "boolean", "decimal", "floating", "integer", "mixed-integer-float"
_NUMBER_TEXT = r"\s*[-+]?[\d.,]+([eE][-+]?\d+)?\s*"
_SAMPLE_SIZE = 200
_SWITCH_VALUES = {"on": 1, "off": 0, "true": 1, "false": 0, "open": 1, "closed": 0}


def as_list(names: Any) -> list[Hashable]:
    """Return None, one name or several as a list."""
    if names is None:
        return []
    return list(names) if pd.api.types.is_list_like(names) else [names]


def has_column(frame: pd.DataFrame, name: Hashable) -> bool:
    """Return whether a column or a level of the index has this name."""
    return name is not None and (name in frame.columns or name in frame.index.names)


def get_column(frame: pd.DataFrame, name: Hashable, role: str) -> pd.Series:
    """Return a column or a level of the index. `role` is the parameter naming it."""
    if name in frame.columns:
        if (column := frame[name]).ndim > 1:
            raise ValueError(f"The table has several columns {name!r}. Rename them.")
        if isinstance(column.dtype, pd.ArrowDtype):
            return to_pandas(column.to_frame()).iloc[:, 0]
        return column
    if has_column(frame, name):
        return pd.Series(frame.index.get_level_values(name), copy=False)
    names = [*frame.columns, *filter(None, frame.index.names)]
    raise ValueError(
        f"{name!r} was given as {role}, but the table has no such column. Its columns "
        f"are {names}. Correct the name, or leave it out of the call."
    )


@dataclass(frozen=True)
class Source:
    """A column, or a variable of a long table, that gives one channel or several.

    With `categories`, it gives a one-hot channel for each.
    """

    name: Hashable
    dtype: np.dtype[Any]
    is_discrete: bool = False
    categories: tuple[Any, ...] = ()

    @property
    def channel_names(self) -> list[Hashable]:
        """The names of its channels, as `pandas.get_dummies` makes them."""
        return [f"{self.name}_{value}" for value in self.categories] or [self.name]


@dataclass(eq=False)
class Sensor:
    """A channel's values in the table's order. NaN and infinity are missing.

    With `codes`, the value of a row is multiplied by ``factors[code]``. So one-hot
    channels, and the variables of a long table, need no array of their own.
    """

    array: NDArray[Any]
    is_discrete: bool
    codes: IntArray | None = None
    factors: FloatArray | None = None

    def take(self, rows: Any) -> NDArray[Any]:
        """Return the values at these rows of the table."""
        if self.codes is None or self.factors is None:
            return self.array[rows]
        return self.array[rows] * self.factors[self.codes[rows]]

    @property
    def values(self) -> NDArray[Any]:
        """The value in each row of the table."""
        return self.take(slice(None))

    @property
    def has_value(self) -> NDArray[np.bool_]:
        """Whether each row of the table has a value."""
        if self.codes is None or self.factors is None:
            return np.isfinite(self.array)
        return np.isfinite(self.array) & np.isfinite(self.factors)[self.codes]

    @cached_property
    def n_missing(self) -> int:
        """The number of rows that have no value."""
        return len(self.array) - int(np.count_nonzero(self.has_value))


def infer_sources(
    frame: pd.DataFrame, channels: Any, discrete_channels: Any, excluded: list[Hashable]
) -> list[Source]:
    """Describe `channels`, or else each column of readings that is not `excluded`."""
    declared, sources = as_list(discrete_channels), []
    for name in frame.columns if channels is None else as_list(channels):
        if channels is None and (
            name in excluded or ROW_NUMBER_NAME.fullmatch(str(name))
        ):
            continue
        column = get_column(frame, name, "channels")
        dtype, is_discrete = _infer_dtype(column), name in declared
        is_category = isinstance(column.dtype, pd.CategoricalDtype)
        if dtype is np.dtype(bool) or (dtype is not None and not is_category):
            sources.append(Source(name, dtype, is_discrete or dtype.kind == "b"))
        elif is_discrete or (is_category and not is_time_column(column)):
            categories = tuple(column.astype("category").cat.categories.tolist())
            sources.append(Source(name, np.dtype(bool), True, categories))
        elif channels is not None:
            sources.append(Source(name, np.dtype(float)))
    return _check_sources(sources, declared, frame)


def infer_long_sources(
    frame: pd.DataFrame,
    channels: Any,
    discrete_channels: Any,
    variable: Hashable,
    value: Hashable,
) -> list[Source]:
    """Describe the variables in `channels`, or else all those of a long table."""
    names = get_column(frame, variable, "variable").dropna().unique().tolist()
    if unknown := [name for name in as_list(channels) if name not in names]:
        raise ValueError(
            f"channels lists {unknown}, but the column {variable!r} holds {names[:20]}."
        )
    dtype = _infer_dtype(get_column(frame, value, "value")) or np.dtype(float)
    declared = as_list(discrete_channels)
    sources = [
        Source(name, dtype, name in declared or dtype.kind == "b")
        for name in as_list(channels) or pd.factorize(pd.Index(names), sort=True)[1]
    ]
    return _check_sources(sources, declared, frame)


def _check_sources(
    sources: list[Source], declared: list[Hashable], frame: pd.DataFrame
) -> list[Source]:
    names = [source.name for source in sources]
    channels = pd.Index([str(name) for s in sources for name in s.channel_names])
    if channels.has_duplicates:
        raise ValueError(
            f"The channel {channels[channels.duplicated()][0]!r} occurs twice. List "
            "each column once in channels, and give the columns distinct names."
        )
    if unknown := [name for name in declared if name not in names]:
        raise ValueError(
            f"discrete_channels lists {unknown}, but the channels are {names}."
        )
    if not sources:
        raise _make_no_channel_error(frame)
    return sources


def _make_no_channel_error(frame: pd.DataFrame) -> ValueError:
    return ValueError(
        "The table has no channel, because no numeric or boolean column is left. Its "
        f"columns are {frame.dtypes.astype(str).to_dict()}. Check the sep= and "
        "decimal= with which the file was read."
    )


def _infer_dtype(column: pd.Series) -> np.dtype[Any] | None:
    """Return the dtype of a column's readings, or None if it holds something else."""
    if column.dtype.kind in "biuf":
        return np.dtype(getattr(column.dtype, "numpy_dtype", None) or column.dtype.type)
    if column.dtype.kind != "O":  # reading complex numbers fails, with advice
        return np.dtype(float) if column.dtype.kind == "c" else None
    if (inferred := pd.api.types.infer_dtype(column)) in _NUMERIC_TYPES:
        return np.dtype({"boolean": bool, "integer": int}.get(inferred, float))
    sample = column.dropna().iloc[:: len(column) // _SAMPLE_SIZE + 1]
    words = pd.Series(list({str(word).strip().lower() for word in sample} - {""}))
    if not len(words):
        return np.dtype(float)
    if words.isin(_SWITCH_VALUES).all():
        return np.dtype(bool)
    # A sensor with one stray word is still a sensor, and reading it then fails.
    n_numbers = words.str.fullmatch(_NUMBER_TEXT).sum()
    return np.dtype(float) if n_numbers > max(len(words) / 2, 4) else None


def read_sensors(
    frame: pd.DataFrame, sources: list[Source], variable: Any = None, value: Any = None
) -> dict[Hashable, Sensor]:
    """Read each channel. `variable` and `value` are None unless the table is long."""
    if variable is not None:
        names = pd.Index([source.name for source in sources])
        codes = names.get_indexer(get_column(frame, variable, "variable").array)
        column = get_column(frame, value, "value")
        values = _read_numbers(column if codes.min() >= 0 else column.where(codes >= 0))
        factors = np.where(np.eye(len(names), len(names) + 1), 1.0, np.nan)
        return {
            source.name: Sensor(values, source.is_discrete, codes, factors[index])
            for index, source in enumerate(sources)
        }
    sensors = {}
    for source in sources:
        column = get_column(frame, source.name, "a channel")
        if not source.categories:
            sensors[source.name] = Sensor(_read_numbers(column), source.is_discrete)
            continue
        codes = pd.Index(source.categories).get_indexer(column.array)
        for row in np.flatnonzero((codes < 0) & column.notna().to_numpy()):
            raise ValueError(
                f"The column {source.name!r} holds {column.iloc[row]!r}, which is not "
                f"among the categories {list(source.categories)} that were seen in "
                "fit. Fit on a categorical column whose dtype lists all of them."
            )
        ones = np.broadcast_to(True, len(codes))
        identity = np.eye(len(source.categories))
        for name, unit in zip(source.channel_names, identity, strict=True):
            sensors[name] = Sensor(ones, True, codes, np.append(unit, np.nan))
    return sensors


def remove_empty_sensors(
    frame: pd.DataFrame, sensors: dict[Hashable, Sensor], are_declared: bool
) -> None:
    """Delete the channels that hold no value from `sensors`."""
    empty = [name for name, sensor in sensors.items() if sensor.n_missing == len(frame)]
    if empty and are_declared:
        raise ValueError(f"The channels {empty} hold no value. Leave them out.")
    if len(empty) == len(sensors):
        raise _make_no_channel_error(frame)
    if empty:
        warn(f"The columns {empty} hold no value, so they are not channels.")
    for name in empty:
        del sensors[name]


def _read_numbers(column: pd.Series) -> NDArray[Any]:
    if isinstance(dtype := column.dtype, np.dtype) and dtype.kind in "biuf":
        return column.values
    if dtype.kind in "biuf" or pd.api.types.infer_dtype(column) in _NUMERIC_TYPES:
        return column.to_numpy(float, na_value=np.nan)
    codes, texts = pd.factorize(column.array)
    words = [str(text).strip().lower() or "nan" for text in texts.tolist()]
    words = [str(_SWITCH_VALUES.get(word, word)) for word in words]
    try:
        return np.append(np.array(words, dtype=float), np.nan)[codes]
    except ValueError:
        is_invalid = pd.isna(pd.to_numeric(words, errors="coerce"))
    text = texts[(is_invalid & (np.array(words) != "nan")).argmax()]
    raise ValueError(
        f"The column {column.name!r} holds {text!r}, which is not a number. Read the "
        "file with the right na_values and decimal. If the column holds states, list "
        "it in discrete_channels=. Otherwise leave it out with channels=."
    )
