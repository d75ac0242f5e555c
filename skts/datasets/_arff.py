"""Weka's ARFF format."""

import re

import numpy as np

from skts._core import FloatArray, find_common_prefix
from skts.datasets._labels import Contents, check_classes, parse_integer
from skts.datasets._table import LABEL_NAMES, make_label_error, resolve_label_column
from skts.datasets._text import Lines, find_mode, parse_cells, stack_channels
from skts.datasets._ts import split_header

_QUOTED = r"""'(?:[^'\\]++|\\.)*'|"(?:[^"\\]++|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{.*\}}|\w+)", re.I)
# An unquoted % starts a comment, unless it ends a cell such as 50%.
_CODE = re.compile(rf"""(?:[^%'"]+|{_QUOTED}|['"]|(?<=\d)%(?=\s*(?:[,}}%]|$)))*""")
_WEIGHT = re.compile(r"(.*[^\s,])[\s,]+\{\s*([^\s{}]+)\s*\}")
_ESCAPE = re.compile(r"\\(u[\da-fA-F]{4}|[0-7]{1,3}|.)")
_CONTROL_CHARACTERS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_NUMERIC = "numeric", "real", "integer"


def read_arff(lines: Lines, label: str | int | None) -> Contents:
    """Read one attribute a step, or a relational one that holds a row a channel."""
    texts = [_CODE.findall(text)[0] if "%" in text else text for text in lines.texts]
    lines = lines.with_texts(texts).select([text.strip() != "" for text in texts])
    header, data = split_header(lines, "%")
    attributes, types, n_nested = _read_attributes(header)
    label_column = _find_label_column(attributes, types, label, n_nested > 0)
    data, weights = _split_weights(data)
    rows = [
        _expand_sparse_row(data, row, types) if text[0] == "{" else _split_cells(text)
        for row, text in enumerate(data.texts)
    ]
    data.check_counts(list(map(len, rows)), len(types), "cells")
    labels = label_type = None
    is_missing = np.zeros(len(rows), dtype=bool)
    if label_column is not None:
        cells = [row.pop(label_column) for row in rows]
        is_missing = np.array(cells) == "?"
        labels = data.with_texts(list(map(_unquote_cell, cells))).filter(~is_missing)
        if (kind := types[label_column]) not in _NUMERIC:
            label_type = check_classes(
                labels, list(map(_unquote_cell, _get_classes(kind)))
            )
        elif None in map(parse_integer, labels.texts):
            label_type = "float64"
    n_channels, n_steps = 1, n_nested or len(rows[0])
    if n_nested:
        series = [row[0][1:-1].removesuffix(r"\n").split(r"\n") for row in rows]
        n_channels = find_mode(list(map(len, series)))
        data.check_counts(list(map(len, series)), n_channels, "channel(s)")
        data = data.with_texts([text for texts in series for text in texts], n_channels)
        rows = list(map(_split_cells, data.texts))
    values = parse_cells(data, rows, {"?"})
    data.check_counts(values.lengths, n_steps, "values")
    X = stack_channels(values, n_channels)
    return Contents(X, labels, label_type, is_missing, weights)


def _read_attributes(header: Lines) -> tuple[Lines, list[str], int]:
    """Return the outer attributes' names and types, and the count of nested ones."""
    names, types, is_outer = [], [], [False] * len(header)
    n_nested, is_nested = 0, False
    for row, text in enumerate(header.texts):
        is_nested &= text[:4].lower() != "@end"
        if text[:10].lower() != "@attribute":
            continue
        if not (match := _ATTRIBUTE.match(text)):
            raise header.make_error(row, "an attribute needs a name and a type.")
        kind = match[2] if match[2][0] == "{" else match[2].lower()
        if is_nested and kind in _NUMERIC:
            n_nested += 1
            continue
        names.append(_unquote_cell(match[1]))
        types.append(kind)
        is_outer[row], is_nested = True, kind == "relational"
    return header.select(is_outer).with_texts(names), types, n_nested


def _find_label_column(
    attributes: Lines, types: list[str], label: str | int | None, is_relational: bool
) -> int | None:
    """Return the label's position, and require all other attributes to be steps."""
    names = attributes.texts
    if label is None:
        nominal = [
            i for i, kind in enumerate(types) if kind[0] == "{" or kind == "string"
        ]
        numeric = [i for i, kind in enumerate(types) if kind in _NUMERIC]
        named = [i for i in numeric if is_relational or names[i].lower() in LABEL_NAMES]
        column = max(nominal or named, default=None)
    else:
        column = resolve_label_column(attributes, names, len(names), label)
    steps = [index for index in range(len(names)) if index != column]
    for index in steps:
        is_bag = types[index] == "relational" and index == steps[0]
        if not (is_bag if is_relational else types[index] in _NUMERIC):
            raise attributes.make_error(
                index,
                f"the attribute {names[index]} is neither the label nor a numeric time "
                "step. Remove it. Read a sensor log with scipy.io.arff.loadarff, and "
                "pass its DataFrame to skts.preprocessing.make_windows.",
            )
    step_names = [names[index] for index in steps]
    if label is None and not is_relational and find_common_prefix(step_names) is None:
        reason = f"the attributes {', '.join(step_names)[:80]} may not all be steps"
        raise make_label_error(attributes, reason)
    return column


def _split_weights(data: Lines) -> tuple[Lines, FloatArray]:
    """Remove the instance weights, such as ``,{5}``, from the ends of the lines."""
    matches = [_WEIGHT.fullmatch(t) if t[-1] == "}" else None for t in data.texts]
    if not any(matches):
        return data, np.ones(len(data))
    weights = parse_cells(data, ([match[2] if match else "1"] for match in matches))
    texts = [m[1] if m else text for m, text in zip(matches, data.texts, strict=True)]
    return data.with_texts(texts), weights.values[:, 0]


def _expand_sparse_row(data: Lines, row: int, types: list[str]) -> list[str]:
    """Fill in the omitted cells of ``{1 5.5, 3 b}``: zero, or the first class."""
    cells = [next(iter(_get_classes(kind)), "0") for kind in types]
    tokens = _split_cells(data.texts[row][1:-1])
    indices = [int(token) if token.isdecimal() else len(types) for token in tokens[::2]]
    is_closed = data.texts[row][-1] == "}"
    if not is_closed or len(tokens) % 2 or max(indices, default=0) >= len(types):
        problem = "expected a sparse row, as in {0 1.5, 3 b}. Is the line truncated?"
        raise data.make_error(row, problem)
    for index, value in zip(indices, tokens[1::2], strict=True):
        cells[index] = value
    return cells


def _get_classes(kind: str) -> list[str]:
    return _split_cells(kind[1:-1]) if kind[0] == "{" else []


def _split_cells(text: str) -> list[str]:
    """Split a line at the commas, tabs and spaces that are not in quotes."""
    if "'" not in text and '"' not in text:
        return text.replace(",", " ").split()
    return re.findall(rf"{_QUOTED}|[^\s,]+", text)


def _unquote_cell(cell: str) -> str:
    if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\"":
        return _ESCAPE.sub(_decode_escape, cell[1:-1])
    return cell


def _decode_escape(match: re.Match[str]) -> str:
    code = match[1]
    if len(code) == 5:
        return chr(int(code[1:], 16))
    if code[0] in "01234567":
        return chr(int(code, 8))
    return _CONTROL_CHARACTERS.get(code, code)
