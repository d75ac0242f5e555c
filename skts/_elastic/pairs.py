"""The engine behind every elastic method: many alignments, as a batch of pairs."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from skts._core import (
    Batch,
    FloatArray,
    IntArray,
    compute_offsets,
    get_vector_width,
    get_working_bytes,
    iter_chunks,
    map_threads,
    to_steps,
)
from skts._core.tiles import LANES, Shape
from skts._elastic.dtw import align
from skts._elastic.lanes import UNBOUNDED, Side, Sizes, allocate_workspace
from skts._elastic.soft_dtw import soft_align

# Several milliseconds of DTW: worth a thread, and quick to stop.
TASK_CELLS = 2**26
# A soft trace that outgrows the cache is slower than sweeping twice.
_SOFT_TRACE_BYTES = 12 * 2**20
_TRACE_BYTES = 2**26

# The tiles for many pairs, a few and one, by the number of float64 in a register. Each
# takes four registers, so that the sweep's three tiles fit the sixteen of AVX2.
SHAPES = {
    8: (Shape(8, 4), Shape(4, 8), Shape(1, 32)),
    4: (Shape(4, 4), Shape(2, 8), Shape(1, 16)),
    2: (Shape(2, 4), Shape(1, 8), Shape(1, 8)),
}
FLOAT32_SHAPES = {
    width: Shape(min(2 * width, LANES), 4, itemsize=4) for width in SHAPES
}
# Smaller matrices gain too little from a shape of their own to be worth compiling it.
_MIN_CELLS_TO_SPECIALIZE = 2**18

_FIRST, _NO_CUTOFF = np.array([0]), np.array([np.inf])
_NO_CELLS = np.empty((0, 2), np.int32)
_NO_STARTS = np.empty(0, np.int64)
_NO_VALUES = np.empty((0, 0))
_NO_OPTIONS = np.empty(0, np.int64), _NO_CELLS, _NO_STARTS, _NO_VALUES, False
_NO_GRADIENTS = Batch(_NO_VALUES, _FIRST)


def choose_shape(n_pairs: int, n_cells: int) -> Shape:
    """Return the tile for this processor, and for pairs of so many cells each."""
    many, few, single = SHAPES[get_vector_width()]
    if n_pairs > few.lanes or n_cells < _MIN_CELLS_TO_SPECIALIZE:
        return many
    return few if n_pairs > 1 else single


@dataclass(frozen=True)
class Paths:
    """The best alignments of some pairs. ``paths[k]`` is an array of ``(i, j)``."""

    costs: FloatArray
    cells: IntArray
    starts: IntArray
    stops: IntArray

    def __getitem__(self, pair: int) -> IntArray:
        return self.cells[self.starts[pair] : self.stops[pair]]


class _Task(NamedTuple):
    """The pairs of one call of a kernel, and the longest of their series."""

    pairs: IntArray | slice
    x: Side
    y: Side
    radii: IntArray
    height: int
    width: int

    def prepare_arguments(
        self, trace_cells: int
    ) -> tuple[tuple[Shape, Side, Side, IntArray, FloatArray, Sizes], int]:
        """Return a kernel's first arguments, and the number of tiles to trace.

        Past `trace_cells`, memory grows with the root of the number of rows.
        """
        shape = choose_shape(len(self.radii), self.height * self.width)
        if self.x[0].dtype == np.float32:
            shape = FLOAT32_SHAPES[get_vector_width()]
        n_strips, max_steps = -(-self.height // shape.rows), self.width + shape.rows
        block_size = n_checkpoints = 0
        if trace_cells:
            n_fitting = trace_cells // (shape.lanes * shape.rows * max_steps)
            block_size = min(max(n_fitting, math.isqrt(n_strips)), n_strips)
            n_checkpoints = (n_strips - 1) // block_size
        n_channels = self.x[0].shape[1]
        memory = allocate_workspace(
            shape, self.height, self.width, n_channels, n_checkpoints
        )
        return (shape, self.x, self.y, self.radii, *memory), block_size * max_steps


class Pairs:
    """The pairs ``(x[x_rows[k]], y[y_rows[k]])``, ready to be aligned.

    `radius` is the band, in steps, as a share of each pair's longer series, or as steps
    for each pair. With a `window`, costs and paths are shapeDTW's, over that many
    steps around each cell. Results are float64, on the squared scale, and in the
    order of the pairs. Without a window, float64 series are not copied, so they may be
    changed in place and aligned again. A `dtype` of float32 halves the time and the
    precision of `compute_costs`, and supports no other method.
    """

    def __init__(
        self,
        x: Batch,
        y: Batch,
        x_rows: IntArray,
        y_rows: IntArray,
        radius: float | IntArray | None = None,
        n_jobs: int | None = None,
        window: int | None = None,
        dtype: type = np.float64,
    ) -> None:
        # The lanes hold indices of rows and steps as floats, which must be exact.
        is_huge = (
            dtype == np.float32
            and max(len(x), len(y), x.max_length, y.max_length) >= 2**22
        )
        self._dtype = np.float64 if is_huge else dtype
        self.x, self.y, self._n_jobs, self._window = x, y, n_jobs, window
        self._x_rows = np.ascontiguousarray(x_rows, np.int64)
        self._y_rows = np.ascontiguousarray(y_rows, np.int64)
        self._is_ragged = x.is_ragged or y.is_ragged
        self._radii = np.empty(len(x_rows), np.int64)
        if isinstance(radius, np.ndarray):
            self._radii[:] = radius
        elif self._is_ragged and radius is not None and radius <= 1:
            self._radii[:] = to_steps(radius, np.maximum(self._heights, self._widths))
        else:
            self._radii[:] = _resolve_radius(radius, max(x.max_length, y.max_length))

    def __len__(self) -> int:
        return len(self._radii)

    def compute_costs(self, cutoffs: FloatArray | None = None) -> FloatArray:
        """Return the squared DTW distances.

        A pair that exceeds its cutoff is abandoned as infinite (not with a window).
        """
        costs = self._align_pairs(np.inf if cutoffs is None else cutoffs)
        return costs if cutoffs is None else np.where(costs > cutoffs, np.inf, costs)

    def compute_paths(self) -> Paths:
        """Return the best paths."""
        stops = self._path_offsets[1:]
        cells, starts = np.empty((self._path_offsets[-1], 2), np.int32), stops.copy()
        # A tile of 16 cells takes 8 bytes.
        trace_cells = 2 * min(get_working_bytes(), _TRACE_BYTES) + 1
        costs = self._align_pairs(np.inf, trace_cells, cells, starts)
        return Paths(costs, cells, starts, stops)

    def compute_last_rows(self, free_start: bool = False) -> FloatArray:
        """Return the cost of `x` to each prefix of `y`, padded with infinity.

        With `free_start`, it is the least cost to any subsequence that ends at that
        step. The pairs must have no band and no window.
        """
        last_rows = np.full((len(self), self._widths.max()), np.inf)
        self._align_pairs(np.inf, last_rows=last_rows, free_start=free_start)
        return last_rows

    def compute_soft_costs(self, gamma: float) -> FloatArray:
        """Return the soft-DTW values. A `gamma` of 0 gives `compute_costs`."""
        return self._soft_align_pairs(gamma) if gamma else self.compute_costs()

    def compute_soft_gradients(
        self,
        gamma: float,
        alignment: FloatArray = _NO_VALUES,
        y_gradients: Batch = _NO_GRADIENTS,
    ) -> tuple[FloatArray, Batch]:
        """Return the soft-DTW values, and the gradient of each for its `x`.

        For a single pair, a zeroed `alignment` receives the expected alignment.
        `y_gradients`, with a series for each pair, receives the gradients for `y`.
        """
        offsets = compute_offsets(self._heights)
        gradients = Batch(np.empty((offsets[-1], self.x.n_channels)), offsets)
        trace_cells = min(get_working_bytes(), _SOFT_TRACE_BYTES) // 16 + 1
        costs = self._soft_align_pairs(
            gamma, trace_cells, gradients, y_gradients, alignment
        )
        return costs, gradients

    def _align_pairs(
        self,
        cutoffs: FloatArray | float,
        trace_cells: int = 0,
        cells: IntArray = _NO_CELLS,
        starts: IntArray = _NO_STARTS,
        last_rows: FloatArray = _NO_VALUES,
        free_start: bool = False,
    ) -> FloatArray:
        costs = np.empty(len(self._radii))
        costs[:] = cutoffs

        def run_task(task: _Task) -> None:
            inputs, n_traced = task.prepare_arguments(trace_cells)
            traced = task.pairs if n_traced else slice(0)
            task_costs, task_starts = costs[task.pairs], starts[traced]
            trace = np.empty(n_traced, np.int64)
            profiled = task.pairs if len(last_rows) else slice(0)
            task_rows = last_rows[profiled]
            outputs = task_costs, trace, cells, task_starts, task_rows
            align(*inputs, self._window, *outputs, free_start)
            costs[task.pairs], starts[traced] = task_costs, task_starts
            last_rows[profiled] = task_rows

        map_threads(run_task, self._tasks, self._n_jobs)
        return costs

    def _soft_align_pairs(
        self,
        gamma: float,
        trace_cells: int = 0,
        x_gradients: Batch = _NO_GRADIENTS,
        y_gradients: Batch = _NO_GRADIENTS,
        alignment: FloatArray = _NO_VALUES,
    ) -> FloatArray:
        costs, gamma = np.empty(len(self)), float(gamma)

        def run_task(task: _Task) -> None:
            inputs, n_traced = task.prepare_arguments(trace_cells)
            shape, task_costs = inputs[0], costs[task.pairs]
            x_out, y_out = (
                (out.values, out.offsets[:-1][task.pairs if len(out) else slice(0)])
                for out in (x_gradients, y_gradients)
            )
            trace = np.empty(2 * n_traced * shape.lanes * shape.rows + LANES)
            soft_align(*inputs, gamma, task_costs, trace, x_out, y_out, alignment)
            costs[task.pairs] = task_costs

        map_threads(run_task, self._tasks, self._n_jobs)
        # Values are accurate relative to gamma. With one path only, they are the plain
        # cost, which may be far smaller.
        if len(single_path := self._single_path_pairs):
            rows = self._x_rows[single_path], self._y_rows[single_path]
            costs[single_path] = Pairs(self.x, self.y, *rows, 0).compute_costs()
        return costs

    @cached_property
    def _heights(self) -> IntArray:
        return self.x.lengths[self._x_rows]

    @cached_property
    def _widths(self) -> IntArray:
        return self.y.lengths[self._y_rows]

    @cached_property
    def _path_offsets(self) -> IntArray:
        return compute_offsets(self._heights + self._widths - 1)

    @cached_property
    def _single_path_pairs(self) -> IntArray:
        is_diagonal = (self._heights == self._widths) & (self._radii == 0)
        return np.flatnonzero(is_diagonal | (self._heights == 1) | (self._widths == 1))

    @cached_property
    def _tasks(self) -> list[_Task]:
        x, y = (
            _pad_edges(batch.astype(self._dtype), self._window)
            for batch in (self.x, self.y)
        )
        overhang = self._window - 1 if self._window else 0
        tasks = []
        for pairs in self._split_tasks() if len(self) else []:
            height, width = x.max_length, y.max_length
            if self._is_ragged:
                height = int(self._heights[pairs].max()) + overhang
                width = int(self._widths[pairs].max()) + overhang
            x_side = x.values, x.offsets, self._x_rows[pairs]
            y_side = y.values, y.offsets, self._y_rows[pairs]
            radii = self._radii[pairs]
            tasks.append(_Task(pairs, x_side, y_side, radii, height, width))
        return tasks

    def _split_tasks(self) -> list[Any]:
        """Cut the pairs into tasks of similar cost, with like lengths together."""
        if not self._is_ragged:
            height, width = self.x.max_length, self.y.max_length
            band = min(width, 2 * int(self._radii[0]) + 1 + abs(height - width))
            n_groups = TASK_CELLS // (height * band * LANES * self.x.n_channels)
            return list(iter_chunks(len(self), max(n_groups, 1) * LANES))
        if len(self) == 1:
            return [slice(None)]
        order = np.argsort((self._heights << 32) + self._widths, kind="stable")
        firsts = order[::LANES]
        heights, widths = self._heights[firsts], self._widths[firsts]
        bands = np.minimum(widths, 2 * self._radii[firsts] + 1 + abs(heights - widths))
        task_indices = (
            np.cumsum(heights * bands * (LANES * self.x.n_channels)) // TASK_CELLS
        )
        cuts = np.flatnonzero(task_indices[1:] != task_indices[:-1]) + 1
        return [order[a:b] for a, b in pairwise([0, *cuts * LANES, len(self)])]


def compute_soft_dtw_gradients(
    x: Batch,
    y: Batch,
    gamma: float,
    radius: float | None = None,
    n_jobs: int | None = None,
) -> tuple[FloatArray, Batch, Batch]:
    """Return the soft-DTW value of each ``(x[k], y[k])``, and its two gradients."""
    rows, y_gradients = np.arange(len(x)), Batch(np.empty(y.values.shape), y.offsets)
    pairs = Pairs(x, y, rows, rows, radius, n_jobs)
    return *pairs.compute_soft_gradients(gamma, y_gradients=y_gradients), y_gradients


def compute_single_cost(x: FloatArray, y: FloatArray, radius: float | None) -> float:
    """Return the squared DTW distance of two float64 series, with the least set-up."""
    shape, x_offsets, y_offsets, radii = _plan_single(len(x), len(y), radius)
    memory, sizes = allocate_workspace(shape, len(x), len(y), x.shape[1])
    x_side, y_side = (x, x_offsets, _FIRST), (y, y_offsets, _FIRST)
    costs = _NO_CUTOFF.copy()
    align(shape, x_side, y_side, radii, memory, sizes, None, costs, *_NO_OPTIONS)
    return costs.item()


@lru_cache(typed=True)
def _plan_single(
    height: int, width: int, radius: float | None
) -> tuple[Shape, IntArray, IntArray, IntArray]:
    shape, band = (
        choose_shape(1, height * width),
        _resolve_radius(radius, max(height, width)),
    )
    return shape, np.array([0, height]), np.array([0, width]), np.array([band])


def _resolve_radius(radius: float | None, length: int) -> int:
    """Return a radius in steps. The kernels never check for one of `UNBOUNDED`."""
    if radius is None or radius >= max(length, 2):
        return UNBOUNDED
    return int(to_steps(radius, length))


def _pad_edges(batch: Batch, window: int | None) -> Batch:
    """Return the series with their ends repeated to centre a window on every step."""
    if window is None:
        return batch
    repeats = np.ones(len(batch.values), dtype=np.int64)
    repeats[batch.offsets[:-1]] += window // 2
    repeats[batch.offsets[1:] - 1] += (window - 1) // 2
    values = np.repeat(batch.values, repeats, axis=0)
    return Batch(values, compute_offsets(batch.lengths + window - 1))
