"""Static features: declared columns and coordinates with one value for each series."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd

from skts._core import (
    FloatArray,
    SeriesLike,
    StaticEncoder,
    get_series_dimension,
    is_frame,
    is_instance,
    read_static_columns,
    rules,
)
from skts._validation import METADATA_COORDINATES

_NAMES = rules.Rule(
    "a list of names",
    lambda names: (
        isinstance(names, list | tuple | np.ndarray | pd.Index)
        and all(isinstance(name, str | int) for name in names)
    ),
)
type StaticNames = Annotated[Any, _NAMES] | None
_MAX_CATEGORIES = 100


def fit_static_encoder(X: SeriesLike, names: Any) -> StaticEncoder:
    """Encode the features in `names` or, for None, those that `X` marks as static."""
    columns, marks = _read_columns(X)
    if names is None:
        if undeclared := [name for name in columns if marks.get(name) is None]:
            raise ValueError(
                f"X has {undeclared} beside its series, which may be features or may "
                f"identify a recording. Pass static_features={undeclared}, or the part "
                "of it to learn from, or static_features=[] to use none. To hold out "
                f"recordings together, also pass groups=X[{undeclared[0]!r}] to fit."
            )
        names = [name for name in columns if marks[name]]
    names = [str(name) for name in names]
    if missing := [name for name in names if name not in columns]:
        raise ValueError(
            f"static_features names {missing}, but X has only {list(columns)} beside "
            "its series. Static features are coordinates along 'series' of a "
            "DataArray, or columns of a DataFrame whose other cells hold series."
        )
    return StaticEncoder.fit({name: columns[name] for name in names}, _MAX_CATEGORIES)


def encode_statics(X: SeriesLike, encoder: StaticEncoder, n_series: int) -> FloatArray:
    """Return a table with a row for each series, which may have no columns."""
    if not encoder.categories:
        return np.empty((n_series, 0))
    return encoder.encode(_read_columns(X)[0], n_series)


def _read_columns(X: SeriesLike) -> tuple[dict[str, Any], dict[str, bool | None]]:
    """Return the columns beside the series, and whether `X` marks them as static."""
    columns, marks = read_static_columns(X)
    if is_instance(X, "xarray", "DataArray"):
        marks |= dict.fromkeys([get_series_dimension(X), *METADATA_COORDINATES], False)
    elif not is_frame(X):
        marks |= dict.fromkeys(["series", "channel"], False)
    return {str(n): columns[n] for n in columns}, {str(n): marks[n] for n in columns}


@dataclass(frozen=True)
class StaticScaler:
    """Compress outliers, and replace a missing value by the median and an indicator."""

    medians: FloatArray
    scales: FloatArray
    has_missing: np.ndarray

    @classmethod
    def fit(cls, table: FloatArray) -> Self:
        """Measure each column by its median distance from its median, if not zero."""
        frame = pd.DataFrame(table)
        medians = frame.median().fillna(0).to_numpy()
        distances = (frame - medians).abs()
        scales = distances[distances > 0].median().fillna(np.inf).to_numpy()
        return cls(medians, 1.5 * scales, np.isnan(table).any(axis=0))

    def transform(self, table: FloatArray) -> FloatArray:
        """Return the scaled columns, and then the indicators."""
        is_missing = np.isnan(table)
        values = np.arcsinh((table - self.medians) / self.scales)
        values[is_missing] = 0
        return np.hstack([values, is_missing[:, self.has_missing]], dtype=np.float32)
