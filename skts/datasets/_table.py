"""Tables of one series a row. An explicit option is obeyed; a doubt is an error."""

import re
from collections import Counter
from itertools import compress

import numpy as np

from skts._core import are_step_names, find_common_prefix, is_time_name
from skts.datasets import _cells
from skts.datasets._cells import Rows, get_column, is_number
from skts.datasets._labels import MISSING_LABEL, Contents, check_classes, parse_integer
from skts.datasets._text import Lines, find_mode, parse_cells, parse_number

LABEL_NAMES = {"label", "class", "target", "category", "y"}
_INDEX_NAMES = {"id", "index", "unnamed: 0"}
_MISSING = {"", "?", "NA", "na", "N/A", "n/a", "#N/A", "null", "Null", "NULL"}
_SUMMARY = re.compile(r"(grand )?(total|sum|mean|average|median|min|max)s?:?", re.I)
_ERROR_CELL = re.compile(r"#(N/A|NV|[A-Z/0]+[!?])")
_ARCHIVE_FILE = re.compile(r"_(TRAIN|TEST)(\.\w+)?$")
_DATE_OR_CLOCK = re.compile(r"\d+[-/.]\d+[-/.]\d|\d+:\d\d")
# Up to this many numbered columns, such as s1 to s8, could be sensors.
_MAX_SENSORS = 64
_LOG_HINT = (
    "If the file is a sensor log, with one row for each time step, read it with "
    "pandas.read_csv, and pass that to skts.preprocessing.make_windows or from_frame."
)


def read_table(
    lines: Lines,
    label: str | int | None = None,
    sep: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    index: bool | None = None,
) -> Contents:
    """Read rows of a label and its values. An option that is None is inferred."""
    sep = sep or _cells.find_separator(lines)
    lines, rows = _cells.split_cells(lines, sep)
    first_line, names = lines[:1], []
    if header is None:
        header = isinstance(label, str) or _has_header(first_line, rows)
    if header:
        names, *rows = rows
        lines = lines.select([row > 0 for row in range(len(lines))])
    width = len(names) or find_mode(list(map(len, rows)))
    lines.check_counts(list(map(len, rows)), width, "cells, with NaN as any padding")
    _check_rows(lines, rows, names, has_label=label is not False)
    is_label_first = label is not False and label in (0, -width)
    if index is None and names[:1] == [""] and not is_label_first:
        index = True
    label_column = (
        _infer_label_column(first_line, names, rows, bool(index))
        if label is None
        else resolve_label_column(first_line, names, width, label)
    )
    if index and label_column == 0:
        problem = "index=True needs a later column as label, or False."
        raise first_line.make_error(0, problem)
    if index is None and label_column != 0:
        index = _infer_index(first_line, names, rows, 2 if label_column == 1 else 1)
    labels = None
    if label_column is not None:
        labels = lines.with_texts([row.pop(label_column).strip() for row in rows])
    rows = [row[1:] for row in rows] if index else rows
    if (decimal or _cells.find_decimal_mark(lines, rows, sep)) == ",":
        rows = _cells.replace_decimal_commas(lines, rows)
        labels = labels and labels.with_texts(list(map(_use_point, labels.texts)))
    X = parse_cells(lines, rows, _MISSING).to_dense()
    if labels:
        _check_labels(labels)
    return Contents(X, labels)


def resolve_label_column(
    first_line: Lines, names: list[str], width: int, label: str | int
) -> int | None:
    """Return the position of the column that an explicit `label` names."""
    if label is False:
        return None
    if isinstance(label, str) and label in names:
        return names.index(label)
    if isinstance(label, str | bool) or not -width <= label < width:
        columns = ", ".join(names)[:200] or f"0 to {width - 1}"
        problem = f"label={label!r} is not among the columns ({columns})."
        raise first_line.make_error(0, problem)
    return int(label) % width


def make_label_error(first_line: Lines, reason: str) -> ValueError:
    """Return the one refusal of a file whose column of labels is in doubt."""
    return first_line.make_error(
        0,
        f"{reason}. Pass label=0 for the first column, label=-1 for the last, another "
        "position or a name, or label=False for none. All other columns are then read "
        f"as time steps. {_LOG_HINT}",
    )


def _has_header(first_line: Lines, rows: Rows) -> bool:
    """Return whether the first row names the columns."""
    first, *others = rows
    if not any(map(is_number, first[1:])):
        return not _MISSING.issuperset(first[1:])
    # A word that labels no other row could be the name of the column of labels.
    words = {
        position: first[position]
        for position in {0, 1, len(first) - 1}
        if first[position] not in _MISSING and not is_number(first[position])
        if first[position] not in get_column(others, position) or first in others
    }
    if any(word.lower() in LABEL_NAMES - {"y"} for word in words.values()):
        return True
    numbers = list(map(_use_point, filter(is_number, first)))
    is_axis = len(numbers) > 2 and find_common_prefix(numbers) is not None
    is_range = first[not first[0] :] == list(map(str, range(len(numbers))))
    is_only_word = 0 in words and all(map(is_number, get_column(others, 0)))
    is_short = len(first) > 2 and not any(first[2:])
    may_be_title = words and (is_axis or is_short or is_only_word)
    if others and (may_be_title or (is_axis and is_range)):
        raise first_line.make_error(
            0,
            "this may be a title, a header row or a series. Remove a title. Pass "
            "header=True for a header row, or header=False for a series.",
        )
    return False


def _infer_label_column(
    first_line: Lines, names: list[str], rows: Rows, index: bool
) -> int:
    """Return the column named as the label, or else the only end that holds classes."""
    first, last = int(index), len(rows[0]) - 1
    candidates = [i for i, name in enumerate(names) if name.lower() in LABEL_NAMES]
    if not candidates and first < last:
        candidates = [i for i in (first, last) if _holds_words(get_column(rows, i))]
    if not candidates and not names and _ARCHIVE_FILE.search(first_line.source):
        candidates = [0] * _holds_integers(get_column(rows, 0))
    if not candidates and first < last:
        is_integer = {
            i: _holds_integers(get_column(rows, i))
            for i in (first, first + 1, last - 1, last)
        }
        candidates = [
            end
            for end, neighbor in ((first, first + 1), (last, last - 1))
            if is_integer[end] and not is_integer[neighbor]
            if len(rows) < 6 or 1 < len(set(get_column(rows, end))) < len(rows)
            if end == first or _MISSING.isdisjoint(get_column(rows, end))
        ]
    if len(candidates) != 1 or (not names and candidates != [first]):
        raise make_label_error(
            first_line, "no single column is clearly that of the labels"
        )
    is_step = [i >= first and i != candidates[0] for i in range(last + 1)]
    steps = list(compress(names, is_step))
    prefix = find_common_prefix(map(_use_point, steps))
    is_numbered = prefix == "" or (prefix is not None and len(steps) > _MAX_SENSORS)
    is_numbered &= not _DATE_OR_CLOCK.match(rows[0][0])
    if steps and not is_numbered and not are_step_names(steps):
        listing = ", ".join(steps if len(steps) < 7 else [*steps[:4], "...", steps[-1]])
        reason = f"the columns {listing} may not all be time steps"
        raise make_label_error(first_line, reason)
    first_step = get_column(rows, is_step.index(True) if any(is_step) else 0)
    if _DATE_OR_CLOCK.match(rows[0][candidates[0]]) or _is_counter(first_step):
        raise make_label_error(first_line, "a column holds times or row numbers")
    return candidates[0]


def _infer_index(
    first_line: Lines, names: list[str], rows: Rows, next_step: int
) -> bool:
    """Return whether the first column numbers the rows. Raise if ambiguous."""
    first, name = get_column(rows, 0), names[0] if names else ""
    counts = [list(map(str, range(start, len(rows) + start))) for start in (0, 1)]
    if len(rows) > 2 and first in counts and not is_time_name(name):
        return True
    is_id = _holds_integers(first) and not _holds_integers(get_column(rows, next_step))
    is_named = name.lower() in _INDEX_NAMES or (name != "t" and is_time_name(name))
    if is_named or _holds_words(first) or (is_id and len(set(first)) > 2):
        raise first_line.make_error(
            0,
            f"the first column ({', '.join(first[:3])}) may be an index. Pass "
            f"index=True to leave it out, or index=False to keep it. {_LOG_HINT}",
        )
    return False


def _use_point(cell: str) -> str:
    return cell.replace(",", ".") if is_number(cell) else cell


def _holds_words(cells: list[str]) -> bool:
    values = set(cells) - _MISSING
    return bool(values) and not any(map(is_number, values))


def _holds_integers(cells: list[str]) -> bool:
    values = (_use_point(cell) for cell in set(cells) - _MISSING - {"NaN", "nan"})
    return all(parse_integer(value) is not None for value in values)


def _is_counter(cells: list[str]) -> bool:
    """Return whether `cells` increase by a constant amount."""
    steps = np.diff(np.array([parse_number(_use_point(c)) for c in cells], float))
    return len(cells) > 9 and steps[0] > 0 and np.allclose(steps, steps[0], 1e-3, 0)


def _check_rows(lines: Lines, rows: Rows, names: list[str], has_label: bool) -> None:
    for row, cells in enumerate(rows):
        if cells == names:
            raise lines.make_error(row, "the header row is repeated. Remove it.")
        if has_label and not any(cells[1:]):
            problem = "has no values. Is it a note, or truncated? Remove the line."
            raise lines.make_error(row, f"{cells[0][:40]!r} {problem}")


def _check_labels(labels: Lines) -> None:
    """Refuse missing labels, and last rows of totals."""
    check_classes(labels)
    counts = Counter(labels.texts)
    words = [text for text in counts if not is_number(text)]
    # Among words, NA or null may name a class.
    are_missing = len(words) < len(counts) and _MISSING.issuperset(words)
    for text in words if are_missing else filter(_ERROR_CELL.fullmatch, words):
        raise labels.make_error(labels.texts.index(text), MISSING_LABEL)
    # Where each row has a word of its own, only the last can be told from a class.
    for row in range(len(labels))[::-1][: 1 if len(words) == len(labels) else None]:
        if counts[text := labels.texts[row]] > 1:
            break
        if _SUMMARY.fullmatch(text):
            raise labels.make_error(row, f"{text!r} is a summary row. Remove it.")
