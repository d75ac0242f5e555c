"""From the labels in a file to an array of the right type."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from skts._core import FloatArray
from skts.datasets._text import Lines, parse_number, parse_rows

# Stands for the empty string, which has no percent-encoding of its own.
EMPTY = "%"
MISSING_LABEL = "the label is missing. Add it, or remove the series."


class Contents(NamedTuple):
    """A file's series, and its labels as written. See `read_labels` for their type.

    `labels` leaves out the rows that `is_missing` marks.
    """

    X: FloatArray
    labels: Lines | None
    label_type: str | None = None
    is_missing: NDArray[np.bool_] | bool = False
    weights: FloatArray | None = None


def collect_labels(files: Sequence[Contents]) -> NDArray[Any]:
    """Return the labels of some files, end to end, with NaN or None where missing."""
    label_type = next((file.label_type for file in files if file.label_type), None)
    labels = read_labels([file.labels for file in files if file.labels], label_type)
    masks = (np.broadcast_to(file.is_missing, len(file.X)) for file in files)
    is_missing = np.concatenate(list(masks))
    if not is_missing.any():
        return labels
    is_numeric = labels.dtype.kind in "if"
    y = np.full(len(is_missing), np.nan if is_numeric else None)
    y[~is_missing] = labels
    return y


def read_labels(files: Sequence[Lines], label_type: str | None) -> NDArray[Any]:
    """Return the labels of some files, end to end.

    `label_type` is a NumPy type that the files declare, "str" for percent-encoded
    text, "text" for plain text, or None to go by the labels themselves.
    """
    if label_type is not None and label_type.startswith("float"):
        return np.concatenate(list(map(_read_targets, files)), dtype=label_type)
    texts = [text for labels in files for text in labels.texts]
    if label_type == "str":
        return np.array(["" if text == EMPTY else unquote(text) for text in texts])
    if label_type == "text":
        return np.array(texts)
    return np.asarray(infer_labels(texts), dtype=label_type)


def infer_labels(texts: list[str]) -> NDArray[Any]:
    """Return integers if every label is a whole number, and otherwise strings."""
    numbers = {text: parse_integer(text) for text in set(texts)}
    is_ambiguous = len(set(numbers.values())) < len(numbers) and any(
        re.fullmatch(r"[-+]?0\d.*|\d+[eE]\d+", text) for text in numbers
    )  # 1 and 1.0 are one class, but codes such as 01 and 1, or 1E1 and 10, are two
    if is_ambiguous or None in numbers.values():
        return np.array(texts)
    return np.array([numbers[text] for text in texts], dtype=np.int64)


def parse_integer(text: str) -> int | None:
    """Return the 64-bit integer that `text` represents, in any notation."""
    if parse_number(text) is None:
        return None
    number = Decimal(text)
    fits = number.is_finite() and -(2**63) <= number < 2**63
    return int(number) if fits and number == int(number) else None


def check_classes(labels: Lines, declared: Sequence[str] = ()) -> str | None:
    """Require a label on each line, and one of those that the header declares.

    Return the labels' type: "text" if numbers would merge two declared labels.
    """
    known = {_canonicalize_label(name): name for name in declared}
    exact, joined_labels = set(declared), f" {' '.join(declared)} "
    first_forms: dict[str, str] = {}
    for text in dict.fromkeys(labels.texts):
        # A .ts header has no way to tell a label with spaces from several labels.
        is_exact = text in exact or f" {text} " in joined_labels
        name = text if is_exact else known.get(_canonicalize_label(text))
        first = first_forms.setdefault(name or _normalize_label(text), text)
        if not text or (name is None and text.lower() in ("?", "nan")):
            problem = MISSING_LABEL
        elif name is None and declared:
            problem = (
                f"the label {text[:40]!r} is not among those in the header "
                f"({', '.join(declared)[:200]}). Is the line truncated?"
            )
        elif first == text:
            continue
        elif name:
            problem = (
                f"the label {text!r} is spelled {first!r} on an earlier line. Use one "
                "spelling, or declare both in the header."
            )
        else:
            problem = (
                f"the label {text!a} looks like {first!a} on an earlier line, but its "
                "spaces or accents are other characters. Use one spelling."
            )
        raise labels.make_error(labels.texts.index(text), problem)
    return "text" if len(known) < len(exact) else None


def _normalize_label(label: str) -> str:
    return " ".join(unicodedata.normalize("NFC", label).split())


def _canonicalize_label(label: str) -> str | int:
    number = parse_integer(label)
    return _normalize_label(label).casefold() if number is None else number


def _read_targets(targets: Lines) -> FloatArray:
    rows = parse_rows(targets)
    targets.check_counts(rows.lengths, 1, "regression target")
    return rows.values[:, 0]
