"""The units of validation: sets of rows that are held out together."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from skts._core import IntArray


def count_units(labels: IntArray, units: IntArray, rows: Any = slice(None)) -> IntArray:
    """Return the number of units in which each class occurs, among `rows`."""
    n_classes = labels.max() + 1
    pairs = np.sort(units[rows] * n_classes + labels[rows])
    is_first = np.ones(len(pairs), dtype=bool)
    np.not_equal(pairs[1:], pairs[:-1], out=is_first[1:])
    return np.bincount(pairs[is_first] % n_classes, minlength=n_classes)


def find_duplicates(
    samples: Iterable[np.ndarray], labels: IntArray, max_distinct: float = np.inf
) -> IntArray:
    """Return one code for samples that are exactly equal and of one class.

    If the number of distinct samples reaches `max_distinct`, each gets its own code.
    """
    seen: dict[tuple[int, int], int] = {}
    codes = []
    for sample, label in zip(samples, labels.tolist(), strict=True):
        codes.append(seen.setdefault((hash(sample.tobytes()), label), len(seen)))
        if len(seen) >= max_distinct:
            return np.arange(len(labels))
    return np.array(codes, dtype=np.int64)


def merge_units(first: IntArray, second: IntArray) -> IntArray:
    """Return one code for rows that are connected by codes of either array."""
    n_rows, n_first = len(first), first.max() + 1
    if n_first == n_rows or second.max() + 1 == n_rows:
        return second if n_first == n_rows else first
    size = n_first + second.max() + 1
    graph = coo_array((np.ones(n_rows), (first, n_first + second)), (size, size))
    return connected_components(graph, directed=False)[1][first].astype(np.int64)


def assign_blocks(starts: IntArray, labels: IntArray, n_blocks: int) -> IntArray:
    """Cut each class into consecutive blocks, and return each window's block index.

    An episode is a run of windows of one class. If a class has an episode for each
    block, only those that are longer than two blocks are cut.
    """
    # Copies of a window have its start, and so its block.
    keys = starts * (labels.max() + 1) + labels
    _, firsts, windows = np.unique(keys, return_index=True, return_inverse=True)
    labels = labels[firsts]
    is_start = np.diff(labels, prepend=-1) != 0
    episodes = is_start.cumsum() - 1
    offsets = np.arange(len(labels)) - np.flatnonzero(is_start)[episodes]
    block_sizes = -(-np.bincount(labels)[labels] // n_blocks)
    is_long = np.bincount(episodes)[episodes] > 2 * block_sizes
    is_start |= is_long & (offsets % block_sizes == 0)
    is_start |= count_units(labels, episodes)[labels] < n_blocks
    pieces = is_start.cumsum() - 1
    labels, sizes = labels[is_start], np.bincount(pieces)
    by_class = pd.Series(sizes).groupby(labels)
    middles = by_class.cumsum() - (sizes + 1) // 2
    blocks = middles * n_blocks // np.bincount(labels, sizes).astype(int)[labels]
    # No block of a class is skipped, if the class has a piece for each.
    ranks, counts = by_class.cumcount(), np.bincount(labels)[labels]
    gapless = ranks + (blocks - ranks).clip(upper=0).groupby(labels).cummin()
    gapless = np.maximum(gapless, n_blocks - counts + ranks)
    return np.where(counts < n_blocks, blocks, gapless)[pieces[windows]]


def assign_folds(
    units: IntArray, labels: IntArray, n_folds: int, rng: np.random.Generator | None
) -> IntArray:
    """Assign whole units to folds in turn, so that each class is in many folds."""
    ranks = np.argsort(np.argsort(count_units(labels, units), kind="stable"))
    rarest = np.full(units.max() + 1, len(ranks))
    np.minimum.at(rarest, units, ranks[labels])
    ties = np.arange(len(rarest)) if rng is None else rng.permutation(len(rarest))
    return (np.argsort(np.lexsort((ties, rarest))) % n_folds)[units]


def select_units(
    units: IntArray, labels: IntArray, fraction: float, rng: np.random.Generator
) -> IntArray:
    """Return units that hold about `fraction` of each class, and never all of one."""
    counts = np.zeros((units.max() + 1, labels.max() + 1), dtype=np.int64)
    np.add.at(counts, (units, labels), 1)
    sizes = counts.sum(axis=0)
    targets, totals = np.maximum(fraction * sizes, 1), np.zeros_like(sizes)
    selected, errors = [], {}
    for unit in rng.permutation(np.unique(units)):
        increased = totals + counts[unit]
        if np.all((increased < sizes) | (sizes == 0)):
            errors[unit] = np.abs(increased - targets).sum()
            if errors[unit] < np.abs(totals - targets).sum():
                totals = increased
                selected.append(unit)
    if errors and not selected:  # every unit is too large, so take the closest
        selected.append(min(errors, key=errors.__getitem__))
    return np.array(selected, dtype=np.int64)
