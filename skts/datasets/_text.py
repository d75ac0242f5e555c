"""What the formats share: numbered lines, rows of numbers, and errors that point."""

import os
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from skts._core import Batch, FloatArray, IntArray

type PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Lines:
    """Pieces of a file's text, each with the number of the line that it is on."""

    source: str
    texts: list[str]
    numbers: IntArray

    @classmethod
    def read(cls, path: PathLike, encoding: str) -> Self:
        """Return the lines of a file that are not blank."""
        path = Path(path).expanduser()
        texts: list[str] = []
        try:
            with path.open(encoding=encoding) as file:
                # Files that were joined keep each one's byte-order mark.
                texts.extend(line.removeprefix("\ufeff").rstrip("\n") for line in file)
        except UnicodeDecodeError as error:
            line = len(texts) + error.object.count(b"\n", 0, error.start) + 1
            raise ValueError(
                f"{path}, line {line}: this is not {encoding} text. Save the file as "
                "plain UTF-8 text, or pass its encoding, such as encoding='cp1252' or "
                "'utf-16'."
            ) from None
        lines = cls(str(path), texts, np.arange(1, len(texts) + 1))
        return lines.select([text != "" and not text.isspace() for text in texts])

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, rows: slice) -> Self:
        return type(self)(self.source, self.texts[rows], self.numbers[rows])

    def select(self, is_kept: Sequence[bool]) -> Self:
        """Return some of the lines, at least one."""
        if not any(is_kept):
            raise ValueError(f"{self.source} holds no data.")
        return self.filter(is_kept)

    def filter(self, is_kept: Sequence[bool] | NDArray[np.bool_]) -> Self:
        """Return some of the lines, or none."""
        texts = list(compress(self.texts, is_kept))
        return type(self)(self.source, texts, self.numbers.compress(is_kept))

    def with_texts(self, texts: list[str], each: int | IntArray = 1) -> Self:
        """Return `texts` as pieces of these lines, of which every line gave `each`."""
        return type(self)(self.source, texts, self.numbers.repeat(each))

    def make_error(self, row: int | np.integer, problem: str) -> ValueError:
        """Return an error that names the file and the line of piece `row`."""
        return ValueError(f"{self.source}, line {self.numbers[row]}: {problem}")

    def check_counts(
        self, counts: Sequence[int] | IntArray, count: int, item_name: str
    ) -> None:
        """Require the same number of something in every piece."""
        for row in map(int, np.flatnonzero(np.not_equal(counts, count))):
            raise self.make_error(
                row,
                f"expected {count} {item_name}, but found {counts[row]}. Is the line "
                "truncated, or not a series?",
            )


def find_mode(counts: Sequence[int] | IntArray) -> int:
    """Return the most frequent count, and the earliest of several."""
    return int(counts[int(np.bincount(counts)[counts].argmax())])


def parse_number(cell: str) -> float | None:
    """Return the number that `cell` represents, if any."""
    try:
        return None if "_" in cell else float(cell)
    except ValueError:
        return None


def parse_cells(
    lines: Lines, rows: Iterable[list[str]], missing: Set[str] = frozenset()
) -> Batch:
    """Turn the cells of each of the `lines` into a row of numbers."""
    parsed = []
    for row, cells in enumerate(rows):
        if missing and not missing.isdisjoint(cells):
            cells = ["nan" if cell in missing else cell for cell in cells]
        try:
            parsed.append(np.array(cells, dtype=float))
        except ValueError:
            index = list(map(parse_number, cells)).index(None)
            raise lines.make_error(
                row,
                f"value {index + 1} is {cells[index].strip()[:40]!r}, which is not a "
                "number. Write a missing value as ? or NaN.",
            ) from None
    return Batch.from_list(parsed)


def parse_rows(lines: Lines) -> Batch:
    """Read each piece as numbers between commas, with ``?`` for a missing one."""
    rows = (text.replace("?", "nan").split(",") for text in lines.texts)
    return parse_cells(lines, rows)


def stack_channels(rows: Batch, n_channels: int) -> FloatArray:
    """Turn rows, of which each series has `n_channels`, into one padded array."""
    block = rows.to_dense().reshape(-1, n_channels, rows.max_length)
    return np.ascontiguousarray(block.mT)
