"""A NumPy array whose sample metadata follows its rows."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from skts._core import FloatArray
from skts._validation.metadata import FIELDS


class MetadataArray(np.ndarray):
    """An array with the table of a `SampleMetadata`, aligned with its first axis.

    An operation that is not known to keep the rows aligned drops the table.
    """

    _metadata_table: FloatArray | None = None

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __reduce_ex__(self, protocol: Any) -> Any:
        if self._metadata_table is None:
            return np.asarray(self).__reduce_ex__(protocol)
        return wrap_array, (np.asarray(self), self._metadata_table)

    def __copy__(self) -> Any:
        return self.copy("K")

    def __deepcopy__(self, memo: Any) -> Any:
        return wrap_array(np.asarray(self).__deepcopy__(memo), self._metadata_table)

    def __iter__(self) -> Any:
        return iter(np.asarray(self))

    def __getitem__(self, key: Any) -> Any:
        result, table = np.asarray(self)[key], self._metadata_table
        rows = None if table is None else get_row_key(key, self.ndim)
        return (
            result if table is None or rows is None else wrap_array(result, table[rows])
        )

    def __setitem__(self, key: Any, value: Any) -> None:
        np.asarray(self)[key] = value
        if self._metadata_table is None or not isinstance(value, np.ndarray):
            return
        rows, moved = (
            get_row_key(key, self.ndim),
            getattr(value, "_metadata_table", None),
        )
        first, *others = key if isinstance(key, tuple) and key else (key,)
        if rows is not None and moved is not None and len(moved) == len(self[key]):
            self._metadata_table = self._metadata_table.copy()
            self._metadata_table[rows] = moved
        elif isinstance(first, int | np.integer) and all(k is ... for k in others):
            self._metadata_table = None  # a shuffle in place swaps single rows

    def __array_wrap__(
        self, array: Any, context: Any = None, return_scalar: bool = False
    ) -> Any:
        if return_scalar:
            return np.asarray(array)[()]
        if array is self:
            return self
        is_elementwise = context is not None and context[0].signature is None
        is_aligned = is_elementwise and array.ndim == self.ndim
        return self._wrap_result(array, is_aligned)

    def __array_function__(self, function: Any, types: Any, args: Any, kw: Any) -> Any:
        result = super().__array_function__(function, types, args, kw)
        if function is np.copy:
            return self._wrap_result(result)
        if function in (np.delete, np.roll) and args[0] is self and len(args) > 1:
            return self._select_rows(result, function, *args[1:], **kw)
        if function in (np.concatenate, np.vstack, np.hstack, np.append):
            parts = args[:2] if function is np.append else args[0]
            return wrap_array(result, _join_tables(parts, result))
        if type(result) is tuple:
            return tuple(map(_unwrap_if_empty, result))
        return _unwrap_if_empty(result)

    def take(self, indices: Any, axis: Any = None, *args: Any, **kwargs: Any) -> Any:
        """Take elements along an axis, as for any array."""
        result = np.asarray(self).take(indices, axis, *args, **kwargs)
        take_rows = partial(np.take, mode=kwargs.get("mode", "wrap"))
        return self._select_rows(result, take_rows, indices, axis)

    def repeat(self, repeats: Any, axis: Any = None) -> Any:
        """Repeat elements along an axis, as for any array."""
        result = np.asarray(self).repeat(repeats, axis)
        return self._select_rows(result, np.repeat, repeats, axis)

    def compress(self, condition: Any, axis: Any = None, out: Any = None) -> Any:
        """Select elements along an axis, as for any array."""
        return self.take(np.flatnonzero(condition), axis, out)

    def swapaxes(self, axis1: Any, axis2: Any) -> Any:
        """Exchange two axes, as for any array."""
        if axis1 == axis2:  # a shuffle in place must write through this very object
            return self
        result = np.asarray(self).swapaxes(axis1, axis2)
        return self._wrap_result(result, bool(axis1 % self.ndim and axis2 % self.ndim))

    def transpose(self, *axes: Any) -> Any:
        """Permute the axes, as for any array."""
        result = np.asarray(self).transpose(*axes)
        return self._wrap_result(result, bool(axes) and np.ravel(axes)[0] == 0)

    def sort(self, *args: Any, **kwargs: Any) -> None:
        """Sort in place, which ends the alignment with the metadata."""
        self._metadata_table = None
        super().sort(*args, **kwargs)

    def partition(self, *args: Any, **kwargs: Any) -> None:
        """Partition in place, which ends the alignment with the metadata."""
        self._metadata_table = None
        super().partition(*args, **kwargs)

    def _select_rows(
        self, result: Any, function: Any, key: Any, axis: Any = None
    ) -> Any:
        """Wrap the result of ``function(self, key, axis)``, which moves elements."""
        table = self._metadata_table
        if table is None or np.ndim(axis) or np.ndim(result) != self.ndim:
            return wrap_array(result, None)
        if self.ndim == 1 or axis in (0, -self.ndim):
            return wrap_array(result, function(table, key, 0))
        return self._wrap_result(result, axis is not None)

    def _wrap_result(self, result: Any, is_aligned: bool = True) -> Any:
        return wrap_array(result, self._metadata_table if is_aligned else None)


def _keep_rows(name: str) -> Callable[..., Any]:
    """Return a method that moves no row, if its result has as many rows."""

    def call_method(self: MetadataArray, *args: Any, **kwargs: Any) -> Any:
        return self._wrap_result(getattr(np.asarray(self), name)(*args, **kwargs))

    return call_method


for _name in "astype", "copy", "flatten", "ravel", "reshape", "round", "squeeze":
    setattr(MetadataArray, _name, _keep_rows(_name))


def wrap_array(array: Any, table: FloatArray | None) -> Any:
    """Return a view with `table`, or a plain array if that is None or does not fit.

    Pickles call this function by its name.
    """
    if not isinstance(array, np.ndarray):
        return array
    if table is None or array.shape[:1] != table.shape[:1]:
        return np.asarray(array)
    view = array.view(MetadataArray)
    view._metadata_table = table
    return view


def get_row_key(key: Any, ndim: int) -> Any:
    """Return what `key` selects on the first axis, if the result starts with that."""
    first, *others = key if isinstance(key, tuple) and key else (key,)
    n_arrays = sum(isinstance(other, np.ndarray | list) for other in others)
    if first is ...:
        first = slice(None) if sum(k is not None for k in others) < ndim else None
    if isinstance(first, slice):
        # Array indices that are separated by a slice put their axis first.
        n_slices = sum(isinstance(k, slice) or k is None or k is ... for k in others)
        return None if n_arrays and n_slices and len(others) > 2 else first
    return first if np.ndim(first) == 1 and not n_arrays else None


def _join_tables(parts: Any, result: Any) -> FloatArray | None:
    """Return the table of arrays that were concatenated into `result`."""
    tables = [getattr(part, "_metadata_table", None) for part in parts]
    known = [table for table in tables if table is not None]
    if not known or len(known[0]) == len(result):
        return known[0] if known else None
    unknown = np.full((1, len(FIELDS)), np.nan)
    return np.concatenate(
        [
            unknown.repeat(len(np.atleast_1d(part)), 0) if table is None else table
            for part, table in zip(parts, tables, strict=True)
        ]
    )


def _unwrap_if_empty(value: Any) -> Any:
    is_empty = isinstance(value, MetadataArray) and value._metadata_table is None
    return np.asarray(value) if is_empty else value
