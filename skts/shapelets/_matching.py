"""Best matches of shapelets near their own positions, by complexity-invariant distance.

The kernel compares one shapelet with a tile of windows at a time: `ROWS` consecutive
starts in each of `LANES` series.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skts._core import (
    Batch,
    FloatArray,
    IntArray,
    helper,
    iter_chunks,
    jit,
    map_threads,
    tiles,
)
from skts._core.tiles import Buffer, Shape, Tile
from skts.shapelets._base import TASK_WORK

LANES, ROWS = 8, 4
_SHAPE = Shape(LANES, ROWS)


@dataclass(frozen=True, eq=False)
class Matcher:
    """Shapelets of one channel each, and the rule by which they match a series.

    Shapelet ``i`` is ``values[firsts[i]:firsts[i] + lengths[i]]``. It is compared with
    the windows of channel ``channels[i]`` that start within `window` steps of
    ``starts[i]``. A series that has none offers its last window, and one shorter than
    the shapelet is extended by its last value. `floors` holds what is added to squared
    complexities in each channel, so that flat windows are at a finite distance.
    """

    values: FloatArray
    firsts: IntArray
    lengths: IntArray
    channels: IntArray
    starts: IntArray
    window: int
    floors: FloatArray

    def __len__(self) -> int:
        return len(self.firsts)

    def __getitem__(self, index: int | np.integer[Any]) -> FloatArray:
        first = self.firsts[index]
        return self.values[first : first + self.lengths[index]]

    def take(self, indices: IntArray | slice) -> Self:
        """Return some of the shapelets, sharing `values`."""
        return replace(
            self,
            firsts=self.firsts[indices],
            lengths=self.lengths[indices],
            channels=self.channels[indices],
            starts=self.starts[indices],
        )

    def with_values(self, values: ArrayLike) -> Self:
        """Return shapelets at the same positions, with new values given end to end.

        A network that trains them calls ``with_values(values).match(batch)``.
        """
        flat = np.array(values, dtype=float).reshape(self.lengths.sum())
        return replace(self, values=flat, firsts=self.lengths.cumsum() - self.lengths)

    def estimate_work(self, batch: Batch) -> float:
        """Return about how many values one shapelet compares in one series."""
        n_starts = min(2 * self.window + 1, batch.max_length)
        return float(n_starts * self.lengths.mean())

    def match(
        self, batch: Batch, n_jobs: int | None = None, verbose: int = 0
    ) -> tuple[FloatArray, IntArray]:
        """Return the best matches' distances and starts, ``(n_series, n_shapelets)``.

        The earliest of equal matches wins.
        """
        batch = batch.astype(float)
        distances = np.empty((len(self), len(batch)))
        positions = np.empty(distances.shape, dtype=np.int64)
        # Lanes are filled once for each run of a channel, and best by equal lengths.
        by_channel = np.argsort(self.channels, kind="stable")
        by_length = np.argsort(batch.lengths, kind="stable")
        descriptors = np.column_stack(
            [
                np.arange(len(self)),
                self.firsts,
                self.lengths,
                self.channels,
                self.starts,
            ]
        )[by_channel]
        width = max(batch.max_length, int(self.lengths.max())) + ROWS

        def run_task(task: tuple[slice, slice]) -> None:
            _search_windows(
                batch.values,
                batch.offsets,
                by_length[task[0]],
                self.values,
                descriptors[task[1]],
                self.window,
                self.floors,
                np.zeros((2 * width + ROWS + 2) * LANES),
                width,
                distances,
                positions,
            )

        n_pairs = int(TASK_WORK / self.estimate_work(batch))
        n_rows = max(n_pairs // len(self) // LANES, 1) * LANES
        tasks = [
            (rows, shapelets)
            for rows in iter_chunks(len(batch), n_rows)
            for shapelets in iter_chunks(len(self), n_pairs // n_rows)
        ]
        map_threads(run_task, tasks, n_jobs, verbose, "Matching shapelets")
        return distances.T, positions.T


@helper
def _load_lane(
    series: FloatArray,
    channel: int,
    n_steps: int,
    steps: Buffer,
    sums: Buffer,
    lane: int,
) -> None:
    """Fill a lane with a channel, and with running sums of its squared changes."""
    previous, total = series[0, channel], 0.0
    for step in range(n_steps):
        value = series[min(step, len(series) - 1), channel]
        total += (value - previous) * (value - previous)
        previous = value
        tiles.store_scalar(steps, step, lane, value)
        tiles.store_scalar(sums, step, lane, total)


@helper
def _reduce_min_rows(scratch: Buffer, tile: Tile) -> Tile:
    tiles.store(scratch, 0, tile)
    for row in range(ROWS):
        tile = tiles.minimum(tile, tiles.repeat(scratch, row))
    return tile


@helper
def _compute_squared_distances(
    shapelet: FloatArray,
    complexity: float,
    floor: float,
    steps: Buffer,
    sums: Buffer,
    start: int,
) -> Tile:
    total = tiles.full(steps, 0.0)
    for step in range(len(shapelet)):
        gap = tiles.load(steps, start + step) - shapelet[step]
        total = tiles.multiply_add(gap, gap, total)
    window_complexity = (
        tiles.load(sums, start + len(shapelet) - 1) - tiles.load(sums, start) + floor
    )
    larger, smaller = (
        tiles.maximum(window_complexity, complexity),
        tiles.minimum(window_complexity, complexity),
    )
    return total * (larger * tiles.reciprocal(smaller))


@jit
def _search_windows(
    values: FloatArray,
    offsets: IntArray,
    rows: IntArray,
    shapelet_values: FloatArray,
    descriptors: IntArray,
    window: int,
    floors: FloatArray,
    memory: FloatArray,
    width: int,
    distances: FloatArray,
    positions: IntArray,
) -> None:
    """Match the shapelets in `descriptors` with the `rows`, sorted by length."""
    buffer = tiles.view_buffer(_SHAPE, memory)
    steps, sums = (
        tiles.slice_buffer(buffer, 0, width),
        tiles.slice_buffer(buffer, width, width),
    )
    lengths, scratch = (
        tiles.slice_buffer(buffer, 2 * width, 1),
        tiles.slice_buffer(buffer, 2 * width + 1, ROWS),
    )
    longest_shapelet = 0
    for position in range(len(descriptors)):
        longest_shapelet = max(longest_shapelet, descriptors[position, 2])
    for group in range(0, len(rows), LANES):
        n_rows = min(LANES, len(rows) - group)
        for lane in range(LANES):
            row = rows[group + min(lane, n_rows - 1)]
            tiles.store_scalar(lengths, 0, lane, offsets[row + 1] - offsets[row])
        shortest = int(tiles.load_scalar(lengths, 0, 0))
        longest = int(tiles.load_scalar(lengths, 0, LANES - 1))
        for position in range(len(descriptors)):
            index, first, length = (
                descriptors[position, 0],
                descriptors[position, 1],
                descriptors[position, 2],
            )
            channel, origin = descriptors[position, 3], descriptors[position, 4]
            if position == 0 or channel != descriptors[position - 1, 3]:
                n_steps = max(longest, longest_shapelet) + ROWS
                for lane in range(n_rows):
                    row = rows[group + lane]
                    series = values[offsets[row] : offsets[row + 1]]
                    _load_lane(series, channel, n_steps, steps, sums, lane)

            shapelet = shapelet_values[first : first + length]
            complexity = floor = floors[channel]
            for step in range(length - 1):
                change = shapelet[step + 1] - shapelet[step]
                complexity += change * change

            last = tiles.maximum(tiles.repeat(lengths, 0) - length, 0.0)
            low = tiles.minimum(last, max(origin - window, 0))
            high = tiles.minimum(last, origin + window)
            best, best_start = tiles.full(_SHAPE, np.inf), low
            for start in range(
                max(min(origin - window, shortest - length), 0),
                max(min(origin + window, longest - length), 0) + 1,
                ROWS,
            ):
                squared = _compute_squared_distances(
                    shapelet, complexity, floor, steps, sums, start
                )
                starts = tiles.arange(_SHAPE, start)
                is_better = (squared < best) & (low <= starts) & (starts <= high)
                best = tiles.where(is_better, squared, best)
                best_start = tiles.where(is_better, starts, best_start)

            minimum = _reduce_min_rows(scratch, best)
            winners = tiles.where(best == minimum, best_start, np.inf)
            tiles.store_first(scratch, 0, _reduce_min_rows(scratch, winners))
            tiles.store_first(scratch, 1, minimum)
            for lane in range(n_rows):
                row = rows[group + lane]
                positions[index, row] = tiles.load_scalar(scratch, 0, lane)
                distances[index, row] = np.sqrt(tiles.load_scalar(scratch, 1, lane))
