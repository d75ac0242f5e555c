"""Static features, which have one value for each series, as a numeric table."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count, repeat
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from skts._core.batch import FloatArray

StaticColumns = Mapping[Any, Any]


@dataclass(frozen=True)
class StaticEncoder:
    """One column for each numeric feature, and one for each category of the others.

    `categories` maps each feature to its sorted categories, which are empty for a
    numeric feature. A missing number gives NaN, and a missing or unknown category
    gives zeros. An input column is a list, with NaN for a missing value, or an array.
    """

    categories: dict[Any, tuple[Any, ...]]

    @classmethod
    def fit(cls, columns: StaticColumns, max_categories: int | None = None) -> Self:
        """Infer each feature's type. A feature with only missing values is dropped.

        Strings and pandas categoricals are categories, of which the `max_categories`
        most frequent are kept.
        """
        categories: dict[Any, tuple[Any, ...]] = {}
        for name, column in columns.items():
            values = _to_list(column)
            first = next((value for value in values if value == value), None)
            if first is None:
                continue
            _check_types(name, values, isinstance(first, str))
            categories[name] = ()
            if isinstance(first, str) or getattr(column, "dtype", None) == "category":
                counts = Counter(value for value in values if value == value)
                frequent = dict(counts.most_common(max_categories))
                categories[name] = tuple(sorted(frequent))
        return cls(categories)

    @property
    def names(self) -> list[str]:
        """The name of each output column."""
        names = []
        for name, categories in self.categories.items():
            stem = name if isinstance(name, str) else f"static_{name}"
            names += [f"{stem}_{category}" for category in categories] or [stem]
        return names

    def encode(self, columns: StaticColumns, n_rows: int) -> FloatArray:
        """Return an ``(n_rows, n_columns)`` table. Other `columns` are ignored."""
        if missing := [name for name in self.categories if name not in columns]:
            raise ValueError(
                f"X lacks the static features {missing}, which were used in fit. Pass "
                "them as columns or coordinates, as in fit, or fit without them."
            )
        blocks: list[np.ndarray] = [np.empty((n_rows, 0))]
        for name, categories in self.categories.items():
            values = _to_list(columns[name])
            if categories:
                indices = dict(zip(categories, count()))
                codes = np.fromiter(map(indices.get, values, repeat(-1)), np.int64)
                if -1 in codes:
                    _check_types(name, values, isinstance(categories[0], str))
                blocks.append(codes[:, None] == np.arange(len(categories)))
            else:
                blocks.append(_to_numbers(name, values)[:, None])
        return np.hstack(blocks)


def to_static_columns(
    records: Sequence[Mapping[Any, Any]], names: Sequence[Any]
) -> dict[Any, list[Any]]:
    """Transpose one dict for each row into columns, with NaN for an absent key."""
    return {name: [record.get(name, math.nan) for record in records] for name in names}


def _to_list(column: Any) -> list[Any]:
    """Return Python values, with durations in seconds and NaN for a missing value."""
    if isinstance(column, list):
        return column
    if isinstance(column, np.ndarray) and column.dtype.kind in "biufU":
        return column.tolist()
    series = pd.Series(column)
    if series.dtype.kind == "m":
        series = series.dt.total_seconds()
    return series.astype(object).where(series.notna(), math.nan).tolist()


def _to_numbers(name: Any, values: list[Any]) -> FloatArray:
    numbers = np.array(values)
    if numbers.dtype.kind not in "biuf":
        _check_types(name, values, is_text=False)
    numbers = numbers.astype(float, copy=False)
    if np.isinf(numbers).any():
        raise ValueError(
            f"The static feature {name!r} is infinite in row "
            f"{np.isinf(numbers).argmax()}. Mark a missing value as NaN."
        )
    return numbers


def _check_types(name: Any, values: list[Any], is_text: bool) -> None:
    expected = str if is_text else (Real, np.bool_)
    for value_type in set(map(type, values)):
        if issubclass(value_type, expected):
            continue
        for row, value in enumerate(values):
            if type(value) is value_type and pd.isna(value) is not True:
                raise ValueError(
                    f"The static feature {name!r} is {value!r} in row {row}, but must "
                    f"be a {'string' if is_text else 'number'}. A static feature is a "
                    "string in all rows or a number in all rows, also after fit. "
                    "Convert it, and mark a missing value as None."
                )
