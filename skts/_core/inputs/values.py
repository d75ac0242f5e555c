"""The checks on the numbers in a set of series, whatever holds them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from sklearn.utils import check_array

from skts._core.batch import Batch, FloatArray, IntArray, compute_offsets
from skts._core.inputs.containers import to_numpy
from skts._core.inputs.frames import is_frame, to_pandas

# Beyond this, sums of squares overflow.
LARGEST_VALUE = 1e100
FLOATS = np.dtype(np.float64), np.dtype(np.float32)


def as_floats(X: Any, name: str) -> FloatArray:
    """Convert to a writable C-contiguous array of float32 or float64."""
    if not _is_floats(X):
        X = _unwrap_container(X, name)
    if not _is_floats(X):
        try:
            X = check_array(
                X,
                dtype=[np.float64, np.float32],
                ensure_all_finite=False,
                ensure_2d=False,
                allow_nd=True,
                ensure_min_samples=0,
                ensure_min_features=0,
                input_name=name,
            )
        except ValueError as error:
            raise ValueError(f"{name} is not an array of numbers: {error}") from None
    # Numba would compile every kernel a second time for read-only arrays.
    return X if X.flags.carray else np.array(X, order="C")


def _is_floats(X: Any) -> bool:
    return type(X) is np.ndarray and X.dtype in FLOATS


def _unwrap_container(X: Any, name: str) -> Any:
    if is_frame(X):
        return _get_frame_values(X, name)
    if isinstance(X, np.ma.MaskedArray):
        return np.where(X.mask, np.nan, X.data)
    X = to_numpy(X)
    if is_time_type(getattr(X, "dtype", None)):
        raise ValueError(f"{name} holds dates or durations. Pass the values alone.")
    return X


def _get_frame_values(frame: Any, name: str) -> Any:
    if isinstance(frame, pd.DataFrame) and _is_floats(values := frame.to_numpy()):
        return values
    frame = to_pandas(frame)
    for column, dtype in zip(frame.columns, frame.dtypes, strict=True):
        if is_time_type(dtype):
            raise ValueError(
                f"The column {column!r} of {name} holds dates or durations. Drop it "
                "or make it the index, or use skts.preprocessing.from_frame."
            )
        if not is_numeric_dtype(dtype):
            try:
                pd.to_numeric(frame[column].to_numpy())
            except (TypeError, ValueError) as error:
                raise ValueError(
                    f"The column {column!r} of {name} is not numeric ({error}). Drop "
                    "it, or encode it as numbers."
                ) from None
    return frame.sparse.to_dense() if is_sparse(frame) else frame


def is_time_type(dtype: Any) -> bool:
    """Return whether `dtype` is one of dates, periods or durations."""
    return getattr(dtype, "kind", "") in ("m", "M") or isinstance(dtype, pd.PeriodDtype)


def is_sparse(frame: pd.DataFrame) -> bool:
    """Return whether all columns of `frame` are sparse."""
    return all(isinstance(dtype, pd.SparseDtype) for dtype in frame.dtypes)


def trim_padding(
    batch: Batch, name: str, channels: Sequence[str] | None = None
) -> Batch:
    """Drop the trailing all-NaN steps, and refuse any other value out of range."""
    if _is_in_range(batch.values):
        return batch
    lengths = compute_observed_lengths(batch)
    if not lengths.all():
        raise ValueError(
            f"Series {lengths.argmin()} of {name} is all NaN. Remove it and its label."
        )
    ends = batch.repeat_per_step(batch.offsets[:-1] + lengths)
    is_kept = np.arange(len(ends)) < ends
    trimmed = Batch(batch.values.compress(is_kept, axis=0), compute_offsets(lengths))
    if not _is_in_range(trimmed.values):
        raise _make_value_error(trimmed, name, channels)
    return trimmed


def compute_observed_lengths(padded: Batch) -> IntArray:
    """Return each series' length without its trailing all-NaN steps."""
    starts, is_observed = padded.offsets[:-1], ~np.isnan(padded.values).all(axis=1)
    ends = np.maximum.reduceat(np.arange(1, len(is_observed) + 1) * is_observed, starts)
    return (ends - starts).clip(0)


def _is_in_range(values: FloatArray) -> bool:
    # The sum of squares takes one pass, and is nearly always sufficient.
    return (
        float(np.vdot(values, values)) <= LARGEST_VALUE**2
        or float(np.abs(values).max()) <= LARGEST_VALUE
    )


def _make_value_error(
    batch: Batch, name: str, channels: Sequence[str] | None
) -> ValueError:
    values, offsets = batch.values, batch.offsets
    is_bad = ~(np.abs(values, dtype=float) <= LARGEST_VALUE)
    position, channel = np.argwhere(is_bad)[0]
    row = np.searchsorted(offsets, position, side="right") - 1
    value = values[position, channel]
    label = channel if channels is None else repr(channels[channel])
    location = f"in series {row}, at step {position - offsets[row]} of channel {label}"
    if np.isfinite(value):
        return ValueError(
            f"{name} contains {value:g} {location}. Values beyond {LARGEST_VALUE:g} "
            "are not supported: rescale the data."
        )
    return ValueError(
        f"{name} contains {'NaN' if np.isnan(value) else 'infinity'} {location}. Only "
        "whole steps of NaN at the end of a series count as padding. Mark gaps as NaN "
        "and fill them first, with tslearn.preprocessing.TimeSeriesImputer."
    )
