"""Nearest neighbours under the Euclidean distance."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from skts._core import Batch, FloatArray, IntArray, get_working_bytes, iter_chunks, jit
from skts.augmentation._mixers.base import NO_ROW, Strata, draw_row_choices
from skts.augmentation.base import Context, deduplicate_series

_CHUNK_BYTES = 2**24
_CENTRE_ROWS = 64
# Single precision cannot rank squared distances below this share of a squared norm.
_MIN_GAP = 1e-3


def to_table(series: Batch, length: int | None = None) -> FloatArray:
    """Return a row for each series, stretched to `length`, or to the longest."""
    return series.to_dense_at(length or series.max_length).reshape(len(series), -1)


def iter_row_chunks(n_rows: int, n_columns: int) -> Iterator[slice]:
    """Cut the rows of a float64 matrix into chunks of modest size."""
    return iter_chunks(
        n_rows, min(get_working_bytes(), _CHUNK_BYTES) // (8 * n_columns)
    )


class NeighborSearch:
    """The rows of a table, standardised once for any number of searches."""

    def __init__(self, table: FloatArray, dtype: type = np.float32) -> None:
        self._table, self._dtype = table, dtype
        centre = table[:: len(table) // _CENTRE_ROWS + 1].mean(axis=0, dtype=float)
        unit = float(max(table.max() - centre.min(), centre.max() - table.min()))
        self._centre, self._factor = centre, 1 / (unit or 1.0)
        self._members = self._standardise_rows(table)
        self._penalties = np.vecdot(self._members, self._members).astype(float) / 2

    def find_nearest(
        self, queries: FloatArray, count: int, own_rows: IntArray | None = None
    ) -> IntArray:
        """Return each query's nearest rows in order, except its own in `own_rows`."""
        count = min(count, len(self._table) - (own_rows is not None))
        own_rows = np.full(len(queries), NO_ROW) if own_rows is None else own_rows
        # Single precision is twice as fast, and nearly always enough.
        found, is_unsure = self._rank_rows(queries, count, own_rows)
        if is_unsure.any():
            unsure = queries[is_unsure], count, own_rows[is_unsure]
            found[is_unsure] = self._double_precision_search._rank_rows(*unsure)[0]
        return found

    @cached_property
    def _double_precision_search(self) -> NeighborSearch:
        return NeighborSearch(self._table, np.float64)

    def _standardise_rows(self, rows: FloatArray) -> FloatArray:
        out: FloatArray = np.empty(rows.shape, self._dtype)
        _shift_and_scale(rows, self._centre, self._factor, out)
        return out

    def _rank_rows(
        self, queries: FloatArray, count: int, own_rows: IntArray
    ) -> tuple[IntArray, NDArray[np.bool_]]:
        """Rank by products, and tell where the distances are small beside the norms."""
        members = self._members
        # NumPy halves the work when an array is multiplied by its own transpose.
        queries = members if queries is self._table else self._standardise_rows(queries)
        found = np.empty((len(queries), count), np.int64)
        scores = np.empty(len(queries))
        for part in iter_row_chunks(len(queries), len(members)):
            products = queries[part] @ members.T
            found[part], best = select_top_k(
                products, self._penalties, own_rows[part], count
            )
            scores[part] = best[:, -1]
        return found, scores >= np.vecdot(queries, queries) / 2 * (1 - _MIN_GAP)


def find_nearest(
    queries: FloatArray, table: FloatArray, count: int, own_rows: IntArray | None = None
) -> IntArray:
    """Search a table once: see `NeighborSearch.find_nearest`."""
    return NeighborSearch(table).find_nearest(queries, count, own_rows)


@jit
def _shift_and_scale(
    table: FloatArray, centre: FloatArray, factor: float, out: FloatArray
) -> None:
    for row in range(len(table)):
        for column in range(len(centre)):
            out[row, column] = (table[row, column] - centre[column]) * factor


def draw_near_partners(
    batch: Batch,
    context: Context,
    strata: Strata,
    count: int,
    factors: FloatArray | None,
    verbose: int,
) -> IntArray:
    """Draw a partner for each series from its `count` same-class neighbours."""
    series, sources, inverse = deduplicate_series(batch, context)
    neighbors = np.full((len(series), min(count, strata.sizes.max())), NO_ROW)
    for members, rows in strata.split(sources, verbose):
        stratum = context.training.take(members).scale_channels(factors)
        queries = table = to_table(stratum)
        if not context.is_unchanged or len(rows) < len(members):
            weighted = series.take(rows).scale_channels(factors)
            queries = to_table(weighted, stratum.max_length)
        found = find_nearest(queries, table, count, members.searchsorted(sources[rows]))
        neighbors[rows, : found.shape[1]] = members[found]
    return draw_row_choices(neighbors[inverse], context.rng)


def select_top_k(
    scores: FloatArray, penalties: FloatArray, skipped: IntArray, count: int
) -> tuple[IntArray, FloatArray]:
    """Return each row's best columns and ``scores - penalties``. Ties go left."""
    columns = np.empty((len(scores), count), dtype=np.int64)
    best = np.full(columns.shape, -np.inf)
    _fill_top_k(scores, penalties, skipped, best, columns)
    return columns, best


@jit
def _fill_top_k(
    scores: FloatArray,
    penalties: FloatArray,
    skipped: IntArray,
    best: FloatArray,
    columns: IntArray,
) -> None:
    last = columns.shape[1] - 1
    for row in range(len(scores)):
        bar = -np.inf
        for column in range(len(penalties)):
            score = scores[row, column] - penalties[column]
            if score > bar and column != skipped[row]:
                index = last
                while index > 0 and best[row, index - 1] < score:
                    best[row, index] = best[row, index - 1]
                    columns[row, index] = columns[row, index - 1]
                    index -= 1
                best[row, index], columns[row, index] = score, column
                bar = best[row, last]
