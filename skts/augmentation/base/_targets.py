"""The kinds of `y` that a resampler takes, and how each follows the new series."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from skts._core import (
    Batch,
    Container,
    FloatArray,
    IntArray,
    Layout,
    Samples,
    as_entries,
    check_sample_count,
    encode_labels,
    is_class_target,
    is_frame,
    is_instance,
    make_column_like,
    make_frame_like,
    make_tensor_like,
    match_container,
    put_series_first,
    read_labels,
    take_rows,
)
from skts.augmentation.base._steps import find_nearest_steps

_MAX_ONE_HOT_CLASSES = 12


@dataclass(frozen=True)
class Target:
    """A user's `y`. Without classes, `classes` is empty and `labels` is all zero."""

    classes: NDArray[Any]
    labels: IntArray
    entries: NDArray[Any] | None = None
    is_per_step: bool = False

    @property
    def regression(self) -> FloatArray | None:
        """The finite numbers to predict for each series, if `y` holds such."""
        entries = self.entries
        if entries is None or len(self.classes) or entries.dtype.kind not in "iuf":
            return None
        return entries.astype(float) if np.isfinite(entries).all() else None

    def as_regression(self) -> Target:
        """Return the same numbers, read as a regression target."""
        return Target(np.empty(0), np.zeros_like(self.labels), self.entries)


def read_target(
    y: ArrayLike | None,
    series: Samples,
    layout: Container,
    sampler: Any,
    needs_labels: bool,
    blends: bool = False,
) -> Target:
    """Tell class labels from a regression target, and from a label for each step.

    Refuse a target that cannot follow the new series of `sampler`.
    """
    entries = None
    if is_per_step := y is not None and _is_per_step(y, series, layout, needs_labels):
        _check_step_labels(sampler, needs_labels)
    elif y is not None:
        entries = _flatten_target(as_entries(y))
        check_sample_count(entries, len(series), "y")
        if is_class_target(entries):
            return Target(*encode_labels(entries), entries)
    target = Target(np.empty(0), np.zeros(len(series), np.int64), entries, is_per_step)
    if not needs_labels or (blends and target.regression is not None):
        return target
    if entries is not None and entries.ndim > 1:
        raise ValueError(
            "Multilabel and multioutput targets are not supported. Pass one class "
            "label for each series."
        )
    return Target(*read_labels(entries, len(series), type(sampler).__name__), entries)


def _check_step_labels(sampler: Any, needs_labels: bool) -> None:
    if needs_labels:
        reason = "needs one class label for each series"
    elif not sampler.tracks_steps:
        reason = "does not track where the steps of a new series come from"
    else:
        return
    raise ValueError(
        f"y has a label for each step, but {type(sampler).__name__} {reason}. Pass one "
        "label for each series, or use a resampler such as TimeWarping or Jittering, "
        "with n_copies and no sampling_strategy."
    )


def _is_ragged_form(y: Any) -> bool:
    """Tell a list or an object array whose entries are sequences themselves."""
    if not isinstance(y, list | tuple):
        is_column = isinstance(y, np.ndarray | pd.Series) and y.ndim == 1
        if not is_column or y.dtype != object:
            return False
    return len(y) > 0 and np.ndim(next(iter(y))) > 0


def _is_per_step(
    y: Any, series: Samples, layout: Container, needs_labels: bool
) -> bool:
    if isinstance(y, np.ndarray) and y.ndim == 1 and y.dtype.kind != "O":
        return False
    if (
        not (isinstance(series, Batch) and isinstance(layout, Layout))
        or layout.width < 2
    ):
        return False
    y = put_series_first(y)
    if _is_ragged_form(y):
        lengths = [len(entry) if np.ndim(entry) else 0 for entry in y]
        if len(set(lengths)) > 1:
            _check_step_counts(lengths, series)
            return True
        shape: tuple[int, ...] = len(lengths), lengths[0]
    else:
        shape = tuple(getattr(y, "shape", ()))
    if shape[:2] != (len(series), layout.width) and (
        series.is_ragged or shape[:2] != (len(series), series.max_length)
    ):
        return False
    # One-hot classes can have that shape by chance, but then each column is a class.
    table = np.asarray(list(y) if _is_ragged_form(y) else y)
    may_be_classes = needs_labels or shape[1] <= _MAX_ONE_HOT_CLASSES
    return not (may_be_classes and _is_one_hot(table) and table.any(axis=0).all())


def _check_step_counts(lengths: list[int], series: Batch) -> None:
    check_sample_count(np.array(lengths), len(series), "y")
    for row in np.flatnonzero(lengths != series.lengths)[:1]:
        raise ValueError(
            f"y has {lengths[row]} label(s) for series {row}, which has "
            f"{series.lengths[row]} steps. Pass one label for each series, or one for "
            "each of its steps."
        )


def _is_one_hot(table: NDArray[Any]) -> bool:
    if table.ndim != 2 or table.dtype.kind not in "biuf":
        return False
    is_one = table == 1
    return bool(np.all(is_one | (table == 0)) and np.all(is_one.sum(axis=1) == 1))


def _flatten_target(entries: NDArray[Any]) -> NDArray[Any]:
    """Flatten a column or a one-hot matrix, and leave any other target as it is."""
    if entries.ndim == 2 and entries.shape[1] == 1:
        return entries[:, 0]
    return entries.argmax(axis=1) if _is_one_hot(entries) else entries


def move_step_labels(y: Any, rows: IntArray, origins: Batch) -> Any:
    """Return `y` at `rows`, with the labels of the last, new series rearranged.

    `origins` holds the position among their steps that each of their steps came from.
    """
    taken, n_kept = take_rows(put_series_first(y), rows), len(rows) - len(origins)
    if _is_ragged_form(y):
        arrays = [np.array(entry) for entry in taken]
        unpadded = [
            entry[:n] for entry, n in zip(arrays[n_kept:], origins.lengths, strict=True)
        ]
        labels = np.concatenate(unpadded)
        moved = labels[find_nearest_steps(origins, labels)]
        pieces = np.split(moved, origins.offsets[1:-1])
        for target, new in zip(unpadded, pieces, strict=True):
            target[:] = new
        return match_container(taken, list(map(_replace_values, taken, arrays)))
    values = np.array(np.asarray(taken))
    is_step = np.arange(values.shape[1]) < origins.lengths[:, None]
    labels = values[n_kept:][is_step]
    values[n_kept:][is_step] = labels[find_nearest_steps(origins, labels)]
    moved = _replace_values(taken, values)
    return moved.transpose(*y.dims) if is_instance(y, "xarray", "DataArray") else moved


def blend_regression(y: Any, rows: IntArray, new: FloatArray) -> Any:
    """Return `y` at `rows`, with `new` as the target of the last ones."""
    taken = take_rows(y, rows)
    values = np.asarray(taken)
    values = values.astype(values.dtype if values.dtype.kind == "f" else float)
    values[len(rows) - len(new) :] = new.reshape(len(new), *values.shape[1:])
    return _replace_values(taken, values)


def _replace_values(like: Any, values: NDArray[Any]) -> Any:
    """Return other values of the same shape, in the container of `like`."""
    if isinstance(like, list | tuple):
        return values.tolist()
    if isinstance(like, pd.DataFrame):
        return pd.DataFrame(values, like.index, like.columns)
    if isinstance(like, pd.Series):
        return pd.Series(values, like.index, name=like.name)
    if is_instance(like, "xarray", "DataArray"):
        return like.copy(data=values)
    if is_instance(like, "torch", "Tensor"):
        return make_tensor_like(like, values)
    if is_frame(like):
        return make_frame_like(like, values, like.columns)
    if is_instance(like, "polars", "Series"):
        return make_column_like(like, values)
    return values
