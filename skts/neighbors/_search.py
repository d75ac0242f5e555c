"""Exact nearest neighbours under DTW.

Candidates are tried in growing rounds, in the order of a rough distance, so that the
best so far soon gives a tight cutoff. The kernel then skips every cell beyond it and,
at equal lengths, a lower bound skips many candidates altogether. Large rounds are
screened in float32 first, with a margin for its rounding.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from skts._core import (
    Batch,
    FloatArray,
    IntArray,
    iter_chunks,
    jit,
    map_threads,
    to_steps,
)
from skts._core.tiles import LANES
from skts._elastic import Pairs, compute_cost_matrix

# Rough distances compare means of this many steps.
_DOWNSAMPLING_FACTOR = 8
# Below this length, pruning costs more than it saves.
_MIN_PRUNED_LENGTH = 48
# Among more candidates, the first few give a tight cutoff in a random order.
_MAX_ORDERED_COUNT = 2**13
# A pass in float32 must repay its set-up, and the conversion of each training step.
_MIN_SCREENED_CELLS = 2**24
_TASK_CELLS = 2**30
_CELLS_PER_CONVERSION = 200
_FLOAT32_EPSILON = 2.0**-23
_TASK_PAIRS = 2**17


class NeighbourSearch:
    """The training series, prepared for queries."""

    def __init__(self, training: Batch, radius: float | None) -> None:
        self.training = training.astype(np.float64, copy=True)
        self.radius = radius
        self.coarse = self.envelopes = None
        if training.max_length < _MIN_PRUNED_LENGTH:
            return
        if len(training) <= _MAX_ORDERED_COUNT:
            self.coarse = _downsample_series(self.training)
        if not training.is_ragged:
            self.envelopes = _compute_envelopes(
                self.training, 1.0 if radius is None else radius
            )

    def find_nearest(
        self, queries: Batch, k: int, n_jobs: int | None, verbose: int
    ) -> tuple[FloatArray, IntArray]:
        """Return the `k` least squared distances of each query, and their rows."""
        queries = queries.astype(np.float64)

        def search_rows(rows: slice) -> tuple[FloatArray, IntArray]:
            costs = self._compute_costs(queries.view(rows), k, inner_jobs)
            order = _select_smallest(costs, k)
            return np.take_along_axis(costs, order, axis=1), order

        cells = queries.max_length * self.training.values.size
        size = min(_TASK_CELLS // cells, _TASK_PAIRS // len(self.training))
        tasks = list(iter_chunks(len(queries), size))
        # Few or huge tasks share out their own pairs, which also keeps Ctrl-C quick.
        n_jobs, inner_jobs = (n_jobs, 1) if size and len(tasks) > 1 else (1, n_jobs)
        costs, rows = zip(
            *map_threads(search_rows, tasks, n_jobs, verbose, "Searching"), strict=True
        )
        return np.concatenate(costs), np.concatenate(rows)

    def _compute_costs(self, queries: Batch, k: int, n_jobs: int | None) -> FloatArray:
        """Return a matrix that is exact for the `k` nearest, and for their ties."""
        training = self.training
        if training.max_length < _MIN_PRUNED_LENGTH or len(training) <= 2 * k:
            return compute_cost_matrix(queries, training, 0, self.radius, n_jobs)
        order = self._order_candidates(queries, n_jobs)
        bounds = np.take_along_axis(self._compute_lower_bounds(queries), order, axis=1)
        costs = np.full(order.shape, np.inf)
        cutoffs = np.full(len(queries), np.inf)
        start, stop = 0, k
        length = training.max_length
        band = min(
            2 * int(to_steps(1.0 if self.radius is None else self.radius, length)) + 1,
            length,
        )
        min_cells = max(
            _MIN_SCREENED_CELLS, _CELLS_PER_CONVERSION * len(training.values)
        )
        min_screened = max(min_cells // (queries.max_length * band), 4 * LANES)
        while start < len(training):
            # The margin allows for rounding, which differs between bound and distance.
            rows, ranks = np.nonzero(
                bounds[:, start:stop] <= cutoffs[:, None] * (1 + 1e-9)
            )
            columns = order[rows, start + ranks]
            if start and len(rows) >= min_screened:
                is_kept = self._screen_candidates(
                    queries, rows, columns, cutoffs[rows], n_jobs
                )
                rows, columns = rows[is_kept], columns[is_kept]
            pairs = Pairs(queries, training, rows, columns, self.radius, n_jobs)
            costs[rows, columns] = pairs.compute_costs(cutoffs[rows])
            cutoffs = _find_kth_smallest(costs, k)
            start, stop = stop, stop + LANES * stop
        return costs

    def _screen_candidates(
        self,
        queries: Batch,
        rows: IntArray,
        columns: IntArray,
        cutoffs: FloatArray,
        n_jobs: int | None,
    ) -> NDArray[np.bool_]:
        """Tell which pairs may be within their cutoffs, by a pass in float32."""
        origin = self.training.values[0]
        x, y = queries.values - origin, self.training.values - origin
        unit = max(x.max(), -x.min(), y.max(), -y.min()) or 1.0
        x, y = (
            Batch((values / unit).astype(np.float32), batch.offsets)
            for values, batch in ((x, queries), (y, self.training))
        )
        # Each term of a path may be off by the rounding of its values, and of the sum.
        n_terms = (x.max_length + y.max_length + 4) * x.n_channels
        limits = np.sqrt(cutoffs) / unit + 2 * _FLOAT32_EPSILON * np.sqrt(n_terms)
        limits = limits**2 * (1 + _FLOAT32_EPSILON) ** n_terms
        pairs = Pairs(x, y, rows, columns, self.radius, n_jobs, dtype=np.float32)
        return pairs.compute_costs(limits) < np.inf

    def _order_candidates(self, queries: Batch, n_jobs: int | None) -> IntArray:
        """Return each query's candidates, in the order in which to try them."""
        if self.coarse is None:
            # In a set sorted by class, the first ones would all be of one class.
            shuffled = np.random.default_rng(0).permutation(len(self.training))
            return np.tile(shuffled, (len(queries), 1))
        radius = self.radius
        if isinstance(radius, int | np.integer):
            radius = -(-int(radius) // _DOWNSAMPLING_FACTOR)
        return compute_cost_matrix(
            _downsample_series(queries), self.coarse, 0, radius, n_jobs
        ).argsort()

    def _compute_lower_bounds(self, queries: Batch) -> FloatArray:
        bounds = np.zeros((len(queries), len(self.training)))
        is_aligned = (
            not queries.is_ragged and queries.max_length == self.training.max_length
        )
        if self.envelopes is not None and is_aligned:
            _add_keogh(
                queries.values.reshape(len(queries), -1), *self.envelopes, bounds
            )
        return bounds


def _find_kth_smallest(costs: FloatArray, k: int) -> FloatArray:
    return costs.min(axis=1) if k == 1 else np.partition(costs, k - 1)[:, k - 1]


def _select_smallest(costs: FloatArray, k: int) -> IntArray:
    """Return the columns of each row's `k` least costs, in order. Ties keep theirs."""
    if k == 1:
        return costs.argmin(axis=1, keepdims=True)
    rows, columns = np.nonzero(costs <= _find_kth_smallest(costs, k)[:, None])
    order = np.lexsort([costs[rows, columns], rows])
    firsts = rows.searchsorted(np.arange(len(costs)))
    return columns[order[firsts[:, None] + np.arange(k)]]


def _downsample_series(series: Batch) -> Batch:
    lengths = -(-series.lengths // _DOWNSAMPLING_FACTOR)
    fine = series.resample(lengths * _DOWNSAMPLING_FACTOR)
    means = fine.values.reshape(-1, _DOWNSAMPLING_FACTOR, series.n_channels).mean(
        axis=1
    )
    return Batch(means, fine.offsets // _DOWNSAMPLING_FACTOR)


def _compute_envelopes(series: Batch, radius: float) -> tuple[FloatArray, FloatArray]:
    """Return the extremes within the band of each step, with a column a series."""
    size = 2 * min(int(to_steps(radius, series.max_length)), series.max_length) + 1
    lowest, highest = (
        extreme(series.to_dense(), size, axis=1, mode="nearest")
        .reshape(len(series), -1)
        .T
        for extreme in (minimum_filter1d, maximum_filter1d)
    )
    return np.ascontiguousarray(lowest), np.ascontiguousarray(highest)


@jit
def _add_keogh(
    queries: FloatArray, lowest: FloatArray, highest: FloatArray, out: FloatArray
) -> None:
    """Add Keogh's bound: each step's squared distance to the candidate's envelope."""
    for row in range(len(queries)):
        for step in range(queries.shape[1]):
            value = queries[row, step]
            for column in range(out.shape[1]):
                gap = value - min(
                    max(value, lowest[step, column]), highest[step, column]
                )
                out[row, column] += gap * gap
