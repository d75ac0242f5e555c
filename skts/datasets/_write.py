"""Writes the ``.ts`` format."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import column_or_1d

from skts._core import (
    FloatArray,
    SeriesLike,
    check_label_order,
    check_sample_count,
    compute_observed_lengths,
    read_padded,
    shared_docs,
)
from skts.datasets._labels import EMPTY, infer_labels
from skts.datasets._text import PathLike
from skts.irregular import IrregularSeries

# What would end a label, a line or a cell, or is not safe to show.
_RESERVED = re.compile(r"[\s\x00-\x1f\x7f:,%?@#()\"'=]|^[-+](?!\d+$)")


@shared_docs
def write_ts(path: PathLike, X: SeriesLike, y: ArrayLike | None = None) -> None:
    """Write series and their labels to a file in the ``.ts`` format.

    :func:`read_series` reads back exactly the same values and labels, and aeon and
    sktime can read the file too. Unlike the input of an estimator, `X` may have missing
    values, as NaN. An existing file is replaced only when the new one is complete.

    Parameters
    ----------
    path : str or Path
        The file to write.
    $X
    y : array-like of shape (n_series,), default=None
        Class labels as strings, integers or bools, or a regression target as floats.
        Bytes are written as UTF-8 strings.

    See Also
    --------
    read_series : Reads the file.
    load_ucr : Reads a training file and a test file from one directory.

    Notes
    -----
    The format has no data types. If `X` is float32, or if the labels ``"1"`` and
    ``"2"`` are strings, a comment in the file says so, and other libraries skip it.
    Spaces and separators in a label are percent-encoded, so other libraries read
    ``"fast walk"`` as ``"fast%20walk"``.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skts.datasets import read_series, write_ts
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "walks.ts")
    ...     write_ts(path, [[0.1, 0.2, 0.3], [1 / 3, 0.5]], ["01", "fast: uphill"])
    ...     X, y = read_series(path)
    >>> X.shape, y.tolist()
    ((2, 3, 1), ['01', 'fast: uphill'])
    """
    if not isinstance(path, str | os.PathLike):
        raise TypeError("The path comes first: call write_ts(path, X, y).")
    check_label_order(X, y)
    target = Path(path).expanduser().resolve()
    series = _strip_padding(X)
    (length, n_channels), dtype = series[0].shape, series[0].dtype
    is_even = all(len(item) == length for item in series)
    labels, label_tag, label_type = _format_labels(y, len(series))
    header = [
        f"@problemName {_escape_label(re.sub('_(TRAIN|TEST)$', '', target.stem))}",
        "@timeStamps false",
        f"@missing {_format_flag(any(np.isnan(item).any() for item in series))}",
        f"@univariate {_format_flag(n_channels == 1)}",
        *[f"@dimensions {n_channels}"] * (n_channels > 1),
        f"@equalLength {_format_flag(is_even)}",
        *[f"@seriesLength {length}"] * is_even,
        label_tag,
        "@data",
    ]
    if label_type or dtype != np.float64:
        types = f" labels={label_type}" if label_type else ""
        header.insert(0, f"# skts values={dtype}{types}")
    _write_atomically(target, chain(header, map(_format_line, series, labels)))


def _format_line(series: FloatArray, label: list[str]) -> str:
    # repr gives the shortest digits that read back as the same float.
    values = ":".join(",".join(map(repr, channel)) for channel in series.T.tolist())
    return ":".join([values.replace("nan", "?"), *label])


def _format_flag(condition: bool) -> str:
    return "true" if condition else "false"


def _escape_label(text: str) -> str:
    encoded = _RESERVED.sub(lambda match: quote(match[0]).replace("-", "%2D"), text)
    return encoded or EMPTY


def _strip_padding(X: SeriesLike) -> list[FloatArray]:
    if isinstance(X, list) and any(isinstance(item, IrregularSeries) for item in X):
        raise TypeError(
            "write_ts takes regular series. Put the records on a grid with "
            "skts.irregular.ToGrid, or save each one's to_frame()."
        )
    padded = read_padded(X, "X", None)[0]
    lengths = compute_observed_lengths(padded).clip(1)
    # If all series are padded, one keeps its padding, and so X its width.
    if lengths.max() < padded.max_length:
        lengths[padded.lengths.argmax()] = padded.max_length
    return [item[:length] for item, length in zip(padded, lengths, strict=True)]


def _format_labels(
    y: ArrayLike | None, n_series: int
) -> tuple[list[list[str]], str, str | None]:
    """Return each line's last cell, the header's tag, and any type to declare."""
    if y is None:
        return [[]] * n_series, "@classLabel false", None
    labels = column_or_1d(np.asarray(y, dtype=None if hasattr(y, "dtype") else object))
    check_sample_count(labels, n_series, "y")
    kind = pd.api.types.infer_dtype(labels, skipna=False)
    if kind == "bytes":
        return _format_labels([label.decode() for label in labels], n_series)
    if kind not in ("string", "boolean", "integer", "floating", "mixed-integer-float"):
        raise ValueError(
            f"y holds {kind} values, but must be all strings, all integers, all bools "
            "or all floats, and only a float may be missing."
        )
    if labels.dtype == object:
        labels = np.array(labels.tolist())
    if kind == "string":
        texts = {label: _escape_label(label) for label in np.unique(labels).tolist()}
        is_plain = list(texts) == infer_labels(list(texts.values())).tolist()
        label_type = None if is_plain else "str"
    elif labels.dtype.kind == "f" and kind != "integer":
        label_type = None if labels.dtype == np.float64 else labels.dtype.name
        return [[repr(float(item))] for item in labels], "@targetLabel true", label_type
    elif labels.dtype.kind in "biu" and int(labels.max()) < 2**63:
        texts = {label: str(int(label)) for label in np.unique(labels).tolist()}
        label_type = None if labels.dtype == np.int64 else labels.dtype.name
    else:
        raise ValueError("y has integers beyond 64 bits. Pass them as strings.")
    cells = [[texts[label]] for label in labels.tolist()]
    return cells, f"@classLabel true {' '.join(texts.values())}", label_type


def _write_atomically(target: Path, lines: Iterable[str]) -> None:
    if not target.parent.is_dir():
        raise FileNotFoundError(
            f"There is no directory {target.parent}. Make it first."
        )
    if target.exists() and not target.is_file():
        raise ValueError(f"{target} is a directory or a device. Pass a file's path.")
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(f"{target} is write-protected. Pass another path.")
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".skts") as directory:
        temporary_path = Path(directory, target.name)
        with temporary_path.open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(f"{line}\n" for line in lines)
        if target.exists():
            shutil.copymode(target, temporary_path)
        temporary_path.replace(target)
