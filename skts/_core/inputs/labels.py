"""Labels, groups and whatever else comes once for each series."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from skts._core.batch import IntArray
from skts._core.inputs.containers import is_instance, to_numpy

_TEXT = "string", "bytes"
_NUMERIC = "integer", "boolean", "floating"


def as_entries(entries: ArrayLike) -> NDArray[Any]:
    """Convert to an array in which every entry keeps its type."""
    array = entries if type(entries) is np.ndarray else np.asarray(to_numpy(entries))
    if array.dtype.kind == "T":
        return array.astype(object)
    if array.dtype.kind in "SU" and not isinstance(entries, np.ndarray):
        # NumPy would turn a NaN or a number among strings into text.
        objects = np.asarray(entries, dtype=object)
        return array if _infer_kind(objects) in _TEXT else objects
    if array.dtype == object and _infer_kind(array) in _NUMERIC:
        return np.array(array.tolist())
    return array


def as_text(labels: ArrayLike) -> Any:
    """Decode labels that are bytes, which scikit-learn's scores refuse."""
    entries = as_entries(labels)
    is_bytes = _infer_kind(entries) == "bytes"
    return np.strings.decode(entries.astype(bytes), "latin-1") if is_bytes else labels


def _infer_kind(objects: NDArray[Any]) -> str:
    return pd.api.types.infer_dtype(objects.ravel(), skipna=False)


def read_labels(
    y: ArrayLike | None, n_series: int, name: str
) -> tuple[NDArray[Any], IntArray]:
    """Return the sorted classes, and each series' position among them.

    As in scikit-learn, whole numbers are classes, with a warning if most are unique.
    `name` is the caller's, for error messages.
    """
    if y is None:
        raise ValueError(
            f"{name} requires y to be passed, but the target y is None. Pass one "
            "class label for each series."
        )
    labels = as_entries(y)
    if not is_class_target(labels):
        labels = column_or_1d(labels, warn=True)
    check_sample_count(labels, n_series, "y")
    if not is_class_target(labels):
        _refuse_missing(labels, "label")
        assert_all_finite(labels, input_name="y")
        kind = {"O": "mixed", "f": "continuous"}.get(labels.dtype.kind, labels.dtype)
        raise ValueError(
            f"Unknown label type: {kind}. {name} needs class labels, either all "
            "strings or all whole numbers."
        )
    classes, codes = encode_labels(labels)
    if 2 * len(classes) > len(codes):  # the check is slow, and warns only then
        check_classification_targets(codes)
    return classes, codes


def encode_labels(labels: NDArray[Any]) -> tuple[NDArray[Any], IntArray]:
    """Return the distinct labels in order, and each one's position among them."""
    if labels.dtype.kind == "i" and labels.size:
        # A sort takes a fraction of the time of the hash table in `unique`.
        ordered = np.sort(labels, axis=None)
        classes = np.concatenate([ordered[:1], ordered[1:][ordered[1:] > ordered[:-1]]])
    else:
        classes = np.unique(labels)
    return classes, classes.searchsorted(labels)


def read_groups(groups: ArrayLike | None, n_series: int) -> IntArray:
    """Return each series' group as a number. Without groups, all are in group 0."""
    if groups is None:
        return np.zeros(n_series, dtype=np.int64)
    names = column_or_1d(as_entries(groups))
    check_sample_count(names, n_series, "groups")
    _refuse_missing(names, "group")
    return pd.factorize(names, sort=True)[0]


def is_class_target(labels: NDArray[Any]) -> bool:
    """Return whether `labels` is a 1-D array of class labels."""
    if labels.ndim != 1 or labels.dtype.kind in "biuSU":
        return labels.ndim == 1
    if labels.dtype == object:
        return _infer_kind(labels) in _TEXT
    is_finite = labels.dtype.kind == "f" and np.isfinite(labels).all()
    return bool(is_finite and (labels == labels.round()).all())


def _refuse_missing(entries: NDArray[Any], entry_name: str) -> None:
    if (is_missing := pd.isna(entries)).any():
        raise ValueError(
            f"The {entry_name} of series {is_missing.argmax()} is missing (NaN or "
            "None). Fill it in, or remove that series."
        )


def check_label_order(X: Any, y: Any) -> None:
    """Refuse a Series of labels that is indexed by the ids of `X`, in another order."""
    if not isinstance(y, pd.Series) or isinstance(y.index, pd.RangeIndex):
        return
    if not is_instance(X, "xarray", "DataArray") or "id" not in X.coords:
        return
    ids, index = X["id"].to_numpy().ravel().tolist(), y.index.tolist()
    # Integers may be the row numbers that a split left, so all of them must be ids.
    is_integer = y.index.dtype.kind in "iu"
    are_ids = set(ids) == set(index) if is_integer else not set(ids).isdisjoint(index)
    if are_ids and ids != index:
        raise ValueError(
            f"y is indexed by the ids of X, but in another order: {index[:3]} against "
            f'{ids[:3]}. Labels are paired by position, so pass y.loc[X["id"].values], '
            "or y.to_numpy() if the order is right."
        )


def check_sample_count(entries: NDArray[Any], n_series: int, name: str) -> None:
    """Require one entry for each series."""
    if entries.shape[:1] != (n_series,):
        raise ValueError(
            f"X and {name} have inconsistent numbers of samples: X has {n_series} "
            f"series and {name} has shape {entries.shape}. Pass one entry for each. "
            "scikit-learn's splitters need the series along the first dimension."
        )
