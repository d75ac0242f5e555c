"""From a table's lines to its cells, as a spreadsheet or a program saved them."""

import csv
import re

from skts.datasets._text import Lines, parse_number

type Rows = list[list[str]]

# A number whose mark cannot be a thousands separator.
_UNAMBIGUOUS_DECIMAL = r"(?:\d{{4}}|(?<!\d)0?)[{0}]|[{0}](?!\d{{3}}(?![\deE]))"


def is_number(cell: str) -> bool:
    """Return whether `cell` is a number, with either decimal mark."""
    return cell == "?" or parse_number(cell.replace(",", ".")) is not None


def get_column(rows: Rows, index: int) -> list[str]:
    """Return the cells at one position, in the rows that reach it."""
    return [row[index] for row in rows if index < len(row)]


def find_separator(lines: Lines) -> str:
    """Return the separator of the cells in the last lines."""
    texts = [re.sub('"[^"]*"', "0", text)[:200] for text in lines.texts[-5:]]
    for sep in "\t;":
        if 2 * sum(sep in text for text in texts) >= len(texts):
            return sep

    def count_numbers(sep: str) -> int:
        return sum(is_number(cell) for text in texts for cell in text.split(sep))

    return max(",| ", key=count_numbers)  # these also occur inside cells


def split_cells(lines: Lines, sep: str) -> tuple[Lines, Rows]:
    """Return the lines and their cells, without titles and empty rows and columns."""
    # pandas.read_csv would pad a truncated row silently, and gives no line numbers.
    rows: Rows = []
    texts = (text.strip(" ") for text in lines.texts)
    try:
        for row in csv.reader(texts, delimiter=sep, skipinitialspace=True, strict=True):
            is_padded = sep != " " and " " in lines.texts[len(rows)]
            rows.append(list(map(str.strip, row)) if is_padded else row)
    except csv.Error as error:
        problem = f"the quotes do not enclose a whole cell ({error}). Correct them."
        raise lines.make_error(len(rows), problem) from None
    if len(rows) < len(lines):
        line = next(i for i, text in enumerate(lines.texts) if text.count('"') % 2)
        raise lines.make_error(line, "a quoted cell has a line break. Remove it.")
    lines, rows = lines.select(list(map(any, rows))), list(filter(any, rows))
    start = next((i for i, row in enumerate(rows) if not _is_title(row, rows)), 0)
    lines, rows = lines[start:], rows[start:]
    # R names every column but its row index, in quotes.
    is_short = lines.texts[0][0] == '"' and len(rows[0]) == len(rows[-1]) - 1
    if is_short and not any(map(is_number, rows[0])):
        rows[0].insert(0, "")
    columns = range(max(map(len, rows)))
    left = next(i for i in columns if any(get_column(rows, i)))
    right = next(i for i in reversed(columns) if any(get_column(rows, i)))
    return lines, [row[left : right + 1] for row in rows]


def _is_title(row: list[str], rows: Rows) -> bool:
    """Return whether `row` has one cell of text, which labels no other row."""
    text, *others = filter(None, row)
    return not others and not is_number(text) and get_column(rows, 0).count(text) < 2


def find_decimal_mark(lines: Lines, rows: Rows, sep: str) -> str:
    """Return the decimal mark, unless it could also be a thousands separator."""
    texts = list(map(" ".join, rows))
    mark = "," if any("," in text for text in texts) else "."
    is_decimal = re.compile(_UNAMBIGUOUS_DECIMAL.format(mark)).search
    has_both = mark == "," and any("." in text for text in texts)  # refused later
    if (mark == "," or sep == ";") and not has_both and not any(map(is_decimal, texts)):
        for row in (row for row, text in enumerate(texts) if mark in text):
            raise lines.make_error(
                row,
                f"the {mark!r} in its numbers may mark decimals or thousands. Pass "
                f"decimal={mark!r}, or save the file with no thousands separators.",
            )
    return mark


def replace_decimal_commas(lines: Lines, rows: Rows) -> Rows:
    """Turn decimal commas into points."""
    for row in (row for row, cells in enumerate(rows) if "." in "".join(cells)):
        raise lines.make_error(
            row,
            "the file has both points and commas in its numbers. Save it with one "
            "decimal mark and no thousands separators.",
        )
    return [[cell.replace(",", ".") for cell in cells] for cells in rows]
