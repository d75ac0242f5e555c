"""How sample metadata is stored in each container of series or labels.

- A NumPy array becomes a `MetadataArray`.
- A DataArray has coordinates along its series.
- A pandas object has text in its ``attrs``, whose rows its index selects.
- A list, a tensor, a polars object or a pandas extension array gets a subclass.
"""

import base64
import copy
import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin

from skts._core import (
    Container,
    FloatArray,
    IntArray,
    get_series_dimension,
    is_instance,
)
from skts._validation.array import get_row_key, wrap_array
from skts._validation.metadata import FIELDS, ORIGIN, POOL, SOURCE, SampleMetadata

_WINDOW_COORDINATES = "id", "start", "end"
_RESAMPLER_COORDINATES = {
    f"skts_{FIELDS[field]}": field for field in (SOURCE, ORIGIN, POOL)
}
METADATA_COORDINATES = (*_WINDOW_COORDINATES, *_RESAMPLER_COORDINATES)
_ATTRS_KEY = "skts_sample_metadata"


def read_metadata(X: Any, y: Any, n_series: int) -> SampleMetadata:
    """Return what `X` and `y` tell of their rows. `X` has precedence."""
    tables = [
        t for t in map(_read_table, (X, y)) if t is not None and len(t) == n_series
    ]
    if not tables:
        return SampleMetadata.make_unknown(n_series)
    if len(tables) == 1 or tables[0] is tables[1]:
        return SampleMetadata(tables[0])
    return SampleMetadata(np.where(np.isnan(tables[0]), tables[1], tables[0]))


def attach_metadata(container: Any, metadata: SampleMetadata) -> Any:
    """Return `container` with `metadata`. It must be new, since it may be modified."""
    table = metadata.table
    if container is None or isinstance(container, np.ndarray):
        return wrap_array(container, table)
    if isinstance(container, pd.Series | pd.DataFrame):
        return _attach_attrs(container, table)
    if is_instance(container, "xarray", "DataArray"):
        return container.assign_coords(_make_coordinates(container, metadata))
    if type(container).__module__.startswith("pyarrow"):
        # Its types cannot be derived from. The labels then hold the metadata alone.
        is_table = is_instance(container, "pyarrow", "Table")
        return container if is_table else wrap_array(np.asarray(container), table)
    return wrap_container(container, table)


def restore_with_metadata(
    X: Any, layout: Container, samples: Any, rows: IntArray, metadata: SampleMetadata
) -> Any:
    """Return `samples`, which come from `rows` of `X`, in its form with `metadata`."""
    if is_instance(X, "xarray", "DataArray"):  # each construction of one is slow
        return layout.restore(samples, rows, **_make_coordinates(X, metadata))
    return attach_metadata(layout.restore(samples, rows), metadata)


def forward_metadata[Method: Callable[..., Any]](transform: Method) -> Method:
    """Make a transformer's method pass the metadata of `X` on to its result."""

    @functools.wraps(transform)
    def call_method(self: Any, X: Any, *args: Any, **kwargs: Any) -> Any:
        result = transform(self, X, *args, **kwargs)
        # One row depends on no other, and a prediction should not pay for the table.
        if not isinstance(result, np.ndarray | pd.DataFrame) or len(result) < 2:
            return result
        table = _read_table(X)
        return (
            result if table is None else attach_metadata(result, SampleMetadata(table))
        )

    return call_method  # type: ignore[return-value]


class SeriesTransformerMixin(TransformerMixin):
    """scikit-learn's mixin, whose output keeps the sample metadata of the input."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        # This comes after `set_output` has wrapped the methods, so a frame keeps it.
        super().__init_subclass__(**kwargs)
        for name in {"transform", "fit_transform"} & set(vars(cls)):
            setattr(cls, name, forward_metadata(vars(cls)[name]))


def _read_table(container: Any) -> FloatArray | None:
    if container is None or type(container) is np.ndarray:
        return None
    if isinstance(container, pd.Series | pd.DataFrame):
        return _read_attrs(container)
    if is_instance(container, "xarray", "DataArray"):
        return _read_coordinates(container)
    table = getattr(container, "_metadata_table", None)
    return None if table is None else np.asarray(table)


def _make_coordinates(array: Any, metadata: SampleMetadata) -> dict[str, Any]:
    dimension = get_series_dimension(array)
    return {
        name: (dimension, metadata.table[:, field])
        for name, field in _RESAMPLER_COORDINATES.items()
        if name in array.coords or metadata.has_field(field)
    }


def _read_coordinates(array: Any) -> FloatArray | None:
    dimension = get_series_dimension(array)
    columns = {
        name: variable.data
        for name, variable in array.coords.variables.items()
        if name in METADATA_COORDINATES and variable.dims == (dimension,)
    }
    if not columns:
        return None
    windows = map(columns.get, _WINDOW_COORDINATES)
    table = SampleMetadata.from_windows(array.sizes[dimension], *windows).table
    for name, field in _RESAMPLER_COORDINATES.items():
        table[:, field] = columns.get(name, np.nan)
    return table


def _attach_attrs(container: pd.Series | pd.DataFrame, table: FloatArray) -> Any:
    """Store text, because pandas copies `attrs` often and writes them as JSON."""
    container.attrs.pop(_ATTRS_KEY, None)
    checksums = _compute_checksums(container)
    if checksums is not None and container.index.equals(pd.RangeIndex(len(table))):
        stored = np.column_stack([table, checksums]).astype("<f8")
        container.attrs[_ATTRS_KEY] = base64.b64encode(stored.tobytes()).decode()
    return container


def _read_attrs(container: pd.Series | pd.DataFrame) -> FloatArray | None:
    if _ATTRS_KEY not in container.attrs:
        return None
    data = base64.b64decode(container.attrs[_ATTRS_KEY])
    stored: FloatArray = np.frombuffer(data, "<f8").reshape(-1, len(FIELDS) + 1)
    if (checksums := _compute_checksums(container)) is None:
        return None
    # The index is not reliable after `reset_index`, nor a checksum that is repeated.
    if (keys := pd.Index(stored[:, -1])).is_unique:
        stored = stored[keys.get_indexer(checksums)]
    elif container.index.dtype == np.int64:
        stored = stored.take(container.index, 0, mode="clip")
    else:
        return None
    return stored[:, :-1] if np.array_equal(stored[:, -1], checksums) else None


def _compute_checksums(container: pd.Series | pd.DataFrame) -> FloatArray | None:
    """Return a hash of a few values of each row, or None if the cells hold series."""
    columns = [container]
    if container.ndim == 2:
        columns = [container.iloc[:, k * container.shape[1] // 4] for k in (1, 2, 3)]
    hashes = np.zeros(len(container), dtype=np.uint64)
    for column in columns:
        if not len(column) or not pd.api.types.is_scalar(column.iloc[0]):
            return None
        hashes = 3 * hashes + pd.util.hash_array(column.to_numpy(), categorize=False)
    return (hashes >> np.uint64(11)).astype(float)


def wrap_container(container: Any, table: FloatArray | None) -> Any:
    """Return a new list, tensor or other container as a subclass that has `table`.

    Pickles call this function by its name.
    """
    if table is None or len(container) != len(table):
        return container
    base: Any = getattr(container, "_base_class", type(container))
    if base is list:
        is_labels = len(container) and np.isscalar(container[0])
        container = (_LabelList if is_labels else _make_subclass(list))(container)
    else:
        container.__class__ = _make_subclass(base)
    container._metadata_table = np.asarray(table)
    return container


@functools.cache
def _make_subclass(base: Any) -> Any:
    """Derive a class whose metadata survives indexing, copies and pickles."""

    def select_rows(self: Any, key: Any) -> Any:
        result, table = base.__getitem__(self, key), self._metadata_table
        rows = get_row_key(key, len(getattr(self, "shape", "1")))
        if table is None or rows is None or len(table) != len(self):
            return result
        if isinstance(rows, slice):
            is_by_name = isinstance(rows.start, str) or isinstance(rows.stop, str)
            return wrap_container(result, table if is_by_name else table[rows])
        rows = np.asarray(rows)
        is_row_mask = rows.dtype == bool and len(rows) == len(table)
        is_row_key = is_row_mask or rows.dtype.kind in "iu"
        return wrap_container(result, table[rows]) if is_row_key else result

    def copy_rows(self: Any, *args: Any, **kwargs: Any) -> Any:
        return wrap_container(
            getattr(base, copy_name)(self, *args, **kwargs), self._metadata_table
        )

    def reduce_rows(self: Any, protocol: int) -> Any:
        plain, table = getattr(base, copy_name)(self), self._metadata_table
        if base is not list:
            plain.__class__ = base
        if is_tensor and table is not None:  # `torch.load` accepts only its own types
            plain._metadata_table = sys.modules["torch"].tensor(table)
            return plain.__reduce_ex__(protocol)
        return wrap_container, (plain, table)

    def deepcopy_rows(self: Any, memo: Any) -> Any:
        return (
            copy_rows(self)
            if base is not list
            else wrap_container(copy.deepcopy(list(self), memo), self._metadata_table)
        )

    def make_reorder(name: str) -> Any:
        def reorder(self: Any, *args: Any, **kwargs: Any) -> Any:
            self._metadata_table = None
            return getattr(base, name)(self, *args, **kwargs)

        return reorder

    is_tensor = hasattr(base, "__torch_function__")
    copy_name = "clone" if hasattr(base, "clone") else "copy"
    namespace = {
        "_base_class": base,
        "_metadata_table": None,
        "__module__": base.__module__,
        "__getitem__": select_rows,
        "__reduce_ex__": reduce_rows,
        "__copy__": copy_rows,
        "__deepcopy__": deepcopy_rows,
        copy_name: copy_rows,
    }
    if base is list:
        namespace |= {
            name: make_reorder(name) for name in ("sort", "reverse", "__setitem__")
        }
    if is_tensor:
        # As for a Parameter, operations return plain tensors at no extra cost.
        parameter = sys.modules["torch"].nn.Parameter
        namespace["__torch_function__"] = parameter.__torch_function__
        namespace["__repr__"] = lambda self: repr(self.detach())
    return type(base.__name__, (base,), namespace)


class _LabelList(_make_subclass(list)):  # type: ignore[misc]
    """A list of labels. With a shape, scikit-learn selects all its rows in one call."""

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, tuple):
            return super().__getitem__(key)
        rows, table = np.arange(len(self))[key], self._metadata_table
        labels: list[Any] = [list.__getitem__(self, row) for row in np.ravel(rows)]
        if not np.ndim(rows):
            return labels[0]
        is_aligned = table is not None and len(table) == len(self)
        return wrap_container(labels, table[rows] if is_aligned else None)
