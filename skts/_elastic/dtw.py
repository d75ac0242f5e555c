"""The DTW recurrence, with its options: tracing, shapeDTW, pruning and a free start.

`lanes` explains groups, strips, steps, edges and blocks.
"""

import numpy as np

from skts._core import FloatArray, IntArray, helper, jit, tiles
from skts._core.tiles import Buffer, Shape, Tile, unlikely
from skts._elastic import lanes
from skts._elastic.lanes import (
    CUTOFF,
    HEIGHT,
    UNBOUNDED,
    WIDTH,
    Block,
    Group,
    Side,
    Workspace,
)

# While pruning, a sweep that is found alive goes on this far before the next check.
_STEPS_UNCHECKED = 8


@jit
def align(
    shape: Shape,
    x: Side,
    y: Side,
    radii: IntArray,
    memory: FloatArray,
    sizes: lanes.Sizes,
    window: int | None,
    costs: FloatArray,
    trace: IntArray,
    cells: IntArray,
    starts: IntArray,
    last_rows: FloatArray,
    free_start: bool,
) -> None:
    """Replace each pair's cutoff in `costs` by its squared distance, if that is less.

    Otherwise any value above the cutoff is left. Unless `trace` is empty, paths are
    written backwards into `cells`, and each of `starts` moves from a path's end to its
    beginning. Unless `last_rows` is empty, it receives each matrix's last row. With
    `free_start`, a path may start at any step of `y`.
    """
    # Narrow shapes have no register to spare for an opaque constant.
    minus_one = -1.0 if shape.lanes < 4 or len(memory) else 0.0
    work = lanes.make_workspace(shape, memory, sizes, minus_one)
    overhang = 0 if window is None else window - 1
    for first in range(0, len(costs), shape.lanes):
        group = lanes.load_group(work, x, y, radii, first, overhang)
        n_pairs = min(shape.lanes, len(costs) - first)
        for lane in range(shape.lanes):
            tiles.store_scalar(
                work.limits, CUTOFF, lane, costs[first + min(lane, n_pairs - 1)]
            )
        lanes.fill_buffer(work.edge, group.width + 2 * shape.rows, np.inf)
        block_size, n_visits = lanes.plan_blocks(group, len(trace))
        for visit in range(n_visits):
            block = lanes.enter_block(work, group, block_size, visit)
            _sweep_block(work, group, block, window, trace, free_start)
            for lane in range(n_pairs if block.is_backward_pass else 0):
                pair = first + lane
                if block.start == 0:
                    end = lanes.get_last_column_index(work, lane)
                    costs[pair] = tiles.load_scalar(work.edge, end, lane)
                    for j in range(end + 1 - shape.rows if len(last_rows) else 0):
                        cost = tiles.load_scalar(work.edge, shape.rows + j, lane)
                        last_rows[pair, j] = cost
                if len(trace):
                    starts[pair] = _backtrack_block(
                        work.limits, group, block, lane, trace, cells, starts[pair]
                    )


@helper
def _sweep_block(
    work: Workspace,
    group: Group,
    block: Block,
    window: int | None,
    trace: IntArray,
    free_start: bool,
) -> None:
    """Carry the edge down through a block. The former `cell` is the left neighbour."""
    limits, edge = work.limits, work.edge
    rows, lag = edge.rows, edge.rows - 1
    prunes = tiles.is_any(tiles.repeat(limits, CUTOFF) < np.inf)
    live_from, live_to = 1, 0 if prunes else UNBOUNDED
    for strip in range(block.stop - 1, block.start - 1, -1):
        first, last, clear_from, in_band_to = lanes.get_step_range(group, strip, rows)
        first, clear_to = max(first, live_from), min(in_band_to, live_to + rows)
        if free_start and lanes.has_first_row(group, strip, rows):
            clear_from = last + 1
        offset = lanes.get_trace_offset(group, block, strip, rows)
        cell, cost = tiles.full(edge, np.inf), tiles.full(edge, 0)
        diagonal = tiles.append(cell, edge, first + lag - 1)
        diagonal = tiles.where(lanes.is_corner(limits, strip, first), 0, diagonal)
        diagonal_cost = tiles.append(cost, work.second_edge, first + lag - 1)
        step = first
        while step <= last:
            if window is None and clear_from <= step < min(clear_to, last):
                span = strip, step, (min(clear_to, last) + 1 - step) // 2 * 2
                if len(trace):
                    cell, diagonal = _sweep_interior(
                        work, span, cell, diagonal, trace, offset
                    )
                else:
                    cell, diagonal = _sweep_interior(
                        work, span, cell, diagonal, None, 0
                    )
                step += span[2]
                continue

            if window is None:
                cost = lanes.compute_local_cost(work, strip * rows, step)
            else:
                up_cost = tiles.append(cost, work.second_edge, step + lag)
                cost = _compute_window_cost(
                    work, group, strip, step, window, diagonal_cost
                )
                diagonal_cost = up_cost
                tiles.store_first(work.second_edge, step, cost)
            best, diagonal, moves = _choose_moves(edge, step, cell, diagonal)
            cell = best + cost
            tiles.store_first(edge, step, cell)
            if unlikely(len(trace) > 0):
                trace[np.uint64(offset + step)] = moves

            if (step < clear_from) | (step > clear_to):
                cell = tiles.where(lanes.is_in_band(limits, strip, step), cell, np.inf)
                tiles.store_first(edge, step, cell)
                if step < rows:
                    is_corner = lanes.is_corner(limits, strip, step + 1)
                    diagonal = tiles.where(is_corner, 0, diagonal)
                elif step > live_to + rows:
                    if not _is_live(tiles.minimum(cell, diagonal), limits):
                        last = step - 1
                        break
                    clear_to = min(in_band_to, step + _STEPS_UNCHECKED)
                if unlikely(free_start):
                    has_started = tiles.arange(limits, step + 1) > lag
                    is_start = lanes.is_in_first_row(limits, strip) & has_started
                    diagonal = tiles.where(is_start, 0, diagonal)
            step += 1
        if prunes:
            live_from, live_to = _find_live_columns(work, group, strip, first, last)
            if live_from > live_to:
                return


@helper
def _sweep_interior(
    work: Workspace,
    span: tuple[int, int, int],
    cell: Tile,
    diagonal: Tile,
    trace: IntArray | None,
    offset: int,
) -> tuple[Tile, Tile]:
    """Take steps that need no check. `span` is a strip, a step and an even count."""
    strip, first, n_steps = span
    # Two steps swap `cell` and `diagonal` without a move, given enough registers.
    edge, unroll = work.edge, 2 if work.edge.lanes >= 4 else 1
    for index in range(n_steps // unroll):
        for shift in range(unroll):
            step = first + index * unroll + shift
            best, diagonal, moves = _choose_moves(edge, step, cell, diagonal)
            if trace is not None:
                trace[np.uint64(offset + step)] = moves
            # Computed last, the cost takes no registers from the moves.
            cell = best + lanes.compute_local_cost(work, strip * edge.rows, step)
            tiles.store_first(edge, step, cell)
    return cell, diagonal


@helper
def _choose_moves(
    edge: Buffer, step: int, left: Tile, diagonal: Tile
) -> tuple[Tile, Tile, np.int64]:
    """Return each cell's least predecessor, the next diagonal, and the moves.

    The moves hold a bit for each cell that comes from the left, and from bit 32 on one
    for each that prefers above to the diagonal. Ties favour the diagonal, then above.
    """
    up = tiles.append(left, edge, step + edge.rows - 1)
    is_up = tiles.to_bits(up < diagonal)
    best = tiles.minimum(up, diagonal)
    is_left = tiles.to_bits(left < best)
    return tiles.minimum(best, left), up, is_left | np.int64(is_up) << 32


# --- Tracing ---


@helper
def _backtrack_block(
    limits: Buffer,
    group: Group,
    block: Block,
    lane: int,
    trace: IntArray,
    cells: IntArray,
    start: int,
) -> int:
    """Extend the path at `start` through the block, and return its new start."""
    rows, top = limits.rows, int(tiles.load_scalar(limits, HEIGHT, lane)) - 1
    if block.start == 0:
        start -= 1
        cells[start, 0], cells[start, 1] = (
            top,
            tiles.load_scalar(limits, WIDTH, lane) - 1,
        )
    i, j = int(cells[start, 0]), int(cells[start, 1])
    for strip in range((top - i) // rows, block.stop):
        offset = lanes.get_trace_offset(group, block, strip, rows) + rows
        row = top - i - strip * rows
        while row < rows and i + j > 0:
            shift = row * limits.lanes + lane
            moves = int(trace[np.uint64(offset + j - row)]) >> shift
            is_left, is_up = moves & 1, moves >> 32 & 1
            i, row = i - 1 + is_left, row + 1 - is_left
            j, start = j - 1 + (is_up & ~is_left), start - 1
            cells[np.uint64(start), 0], cells[np.uint64(start), 1] = i, j
    return start


# --- shapeDTW ---


@helper
def _compute_window_cost(
    work: Workspace, group: Group, strip: int, step: int, window: int, diagonal: Tile
) -> Tile:
    """Return the local costs summed over a window, as a moving sum along a diagonal."""
    limits, row = work.limits, strip * work.limits.rows
    newest = lanes.compute_local_cost(work, row, step + window - 1)
    dropped = lanes.compute_local_cost(work, row + window, step - 1)
    cost = tiles.maximum(diagonal + (newest - dropped), 0)
    if unlikely(step <= limits.rows or lanes.has_first_row(group, strip, limits.rows)):
        # The first cell of each diagonal starts its sum.
        full_sum = newest
        for back in range(1, window):
            full_sum = full_sum + lanes.compute_local_cost(
                work, row + back, step + window - 1 - back
            )
        cost = tiles.where(lanes.is_in_first_row(limits, strip), full_sum, cost)
        cost = tiles.where(lanes.is_in_first_column(limits, step), full_sum, cost)
    return cost


# --- Pruning: a cell is alive while it is within its lane's cutoff ---


@helper
def _is_live(cell: Tile, limits: Buffer) -> bool:
    return tiles.is_any(cell <= tiles.repeat(limits, CUTOFF))


@helper
def _find_live_columns(
    work: Workspace, group: Group, strip: int, first: int, last: int
) -> tuple[int, int]:
    """Return the first and last live columns of the edge that these steps wrote."""
    limits, edge, lag = work.limits, work.edge, work.edge.rows - 1
    while first <= last and not _is_live(tiles.repeat(edge, last), limits):
        last -= 1
    if strip * edge.rows >= group.min_height:  # a lane has yet to start
        return 1, max(last - lag, 1)
    while first < last and not _is_live(tiles.repeat(edge, first), limits):
        first += 1
    return first - lag, last - lag
