"""How the kernels lay out a group of pairs, and the order in which they sweep it.

One matrix is a chain of dependent cells, but different pairs are independent. So each
pair of a *group* takes one *lane* of a vector, and a cell below stands for that same
cell of every pair in the group::

              one vector:  [ pair 0 | pair 1 | pair 2 | pair 3 ]

The matrices are swept from the top, in *strips* of a few rows. Within a strip each row
lags one column behind the row above, so that a *step* computes a whole tile (#) of
independent cells. It needs only the two tiles before it (1 and 2), which are still in
registers, and the *edge* (e), the bottom row of the strip above, which is in memory::

                       column 1 2 3 4 5 6 7 8 9   (steps of y)
              strip 1, row 5  . . . . . . . . .   <- the first step of x
                       row 4  e e e e e e e e e
              strip 0, row 3  . . . . 2 1 #
                       row 2  . . . 2 1 #
                       row 1  . . 2 1 #
                       row 0  . 2 1 #             <- the last step of x
                                    step 7

Rows and strips count from the bottom, so that all lanes end together: a shorter `x`
merely starts later. With ``lag = rows - 1``, the bottom row of a tile is in column
``step - lag``, and buffers keep column ``j`` at index ``j + lag``.

Fewer pairs take fewer lanes and more rows. One lane is the sweep of a single matrix
along its anti-diagonals.

Paths and gradients need a *trace* of every tile for the way back. Where it cannot hold
them all, strips are taken in *blocks*: the way down saves each block's edge as a
*checkpoint*, and the way back sweeps the block again from there.
"""

from typing import NamedTuple

import numpy as np

from skts._core import FloatArray, IntArray, helper, tiles
from skts._core.tiles import Buffer, Mask, Shape, Tile

# Beyond any step or radius, and still exact as a float.
UNBOUNDED = 1 << 40

# The vectors of `Workspace.limits`. A cell is in its lane's band if its row plus its
# column is from LOW to HIGH. X_ROW and Y_ROW tell which series a lane holds, from 1.
HEIGHT, WIDTH, LOW, HIGH, CUTOFF, X_ROW, Y_ROW, _N_LIMITS = range(8)

# The strides of x and y, the number of checkpoints, and of channels after the first.
Sizes = tuple[int, int, int, int | None]
# One side of some pairs: a batch's values and offsets, and their rows.
Side = tuple[FloatArray, IntArray, IntArray]


class Workspace(NamedTuple):
    """The buffers of a group. A stride leads from one channel to the next."""

    limits: Buffer
    x: Buffer
    x_gradient: Buffer
    y: Buffer
    y_gradient: Buffer
    edge: Buffer
    second_edge: Buffer  # window costs for shapeDTW, exponents for soft-DTW
    alignment_edge: Buffer
    checkpoints: Buffer
    x_stride: int
    y_stride: int
    n_channels: int
    minus_one: float


class Group(NamedTuple):
    """The extremes of the lanes: of any band, and of what all the bands share."""

    n_strips: int
    min_height: int
    width: int
    low: int
    high: int
    shared_low: int
    shared_high: int
    max_steps: int


class Block(NamedTuple):
    """The strips from `start` to before `stop`, and when they are being swept."""

    start: int
    stop: int
    is_backward_pass: bool


def allocate_workspace(
    shape: Shape, height: int, width: int, n_channels: int, n_checkpoints: int = 0
) -> tuple[FloatArray, Sizes]:
    """Return the memory and the sizes of a workspace for the largest pair."""
    rows = shape.rows
    x_stride, y_stride = (height // rows + 2) * rows, (width // rows + 3) * rows
    n_y_buffers = 2 * n_channels + 3 + 2 * n_checkpoints
    n_vectors = _N_LIMITS + 2 * n_channels * x_stride + n_y_buffers * y_stride
    memory = np.zeros(n_vectors * shape.lanes + tiles.LANES, shape.dtype)
    # None has one channel compiled apart, without the loop over channels.
    return memory, (x_stride, y_stride, n_checkpoints, n_channels - 1 or None)


@helper
def make_workspace(
    shape: Shape, memory: FloatArray, sizes: Sizes, minus_one: float = -1.0
) -> Workspace:
    """Divide up what `allocate_workspace` returned. See `compute_local_cost`."""
    x_stride, y_stride, n_checkpoints, extra_channels = sizes
    buffer, n_channels = tiles.view_buffer(shape, memory), _add_one(extra_channels)
    x_size, y_size = n_channels * x_stride, n_channels * y_stride
    edges = _N_LIMITS + 2 * x_size + 2 * y_size
    return Workspace(
        limits=tiles.slice_buffer(buffer, 0, _N_LIMITS),
        x=tiles.slice_buffer(buffer, _N_LIMITS, x_size),
        x_gradient=tiles.slice_buffer(buffer, _N_LIMITS + x_size, x_size),
        y=tiles.slice_buffer(buffer, _N_LIMITS + 2 * x_size, y_size),
        y_gradient=tiles.slice_buffer(buffer, edges - y_size, y_size),
        edge=tiles.slice_buffer(buffer, edges, y_stride),
        second_edge=tiles.slice_buffer(buffer, edges + y_stride, y_stride),
        alignment_edge=tiles.slice_buffer(buffer, edges + 2 * y_stride, y_stride),
        checkpoints=tiles.slice_buffer(
            buffer, edges + 3 * y_stride, 2 * n_checkpoints * y_stride
        ),
        x_stride=x_stride,
        y_stride=y_stride,
        n_channels=n_channels,
        minus_one=minus_one,
    )


@helper
def _add_one(count: int | None) -> int:
    return 1 if count is None else 1 + count


@helper
def load_group(
    work: Workspace, x: Side, y: Side, radii: IntArray, first: int, overhang: int
) -> Group:
    """Load the pairs from `first` on. Spare lanes repeat the last pair.

    The series are longer than their matrices by shapeDTW's `overhang`.
    """
    (x_values, x_offsets, x_rows), (y_values, y_offsets, y_rows) = x, y
    limits, rows = work.limits, work.limits.rows
    height = width = high = 0
    min_height = low = shared_high = UNBOUNDED
    shared_low = -UNBOUNDED
    for lane in range(limits.lanes):
        pair = np.uint64(min(first + lane, len(radii) - 1))
        x_row, y_row = x_rows[pair], y_rows[pair]
        x_start, y_start = x_offsets[np.uint64(x_row)], y_offsets[np.uint64(y_row)]
        n = x_offsets[np.uint64(x_row + 1)] - x_start
        m = y_offsets[np.uint64(y_row + 1)] - y_start
        if tiles.load_scalar(limits, X_ROW, lane) != x_row + 1:
            for channel in range(work.n_channels):
                bottom_up = channel * work.x_stride + n - 1
                _copy_to_lane(
                    x_values, x_start, n, channel, work.x, bottom_up, -1, lane
                )
        if tiles.load_scalar(limits, Y_ROW, lane) != y_row + 1:
            for channel in range(work.n_channels):
                column_1 = channel * work.y_stride + rows
                _copy_to_lane(y_values, y_start, m, channel, work.y, column_1, 1, lane)
        n, m = n - overhang, m - overhang
        lowest, highest = min(n, m) - radii[pair], max(n, m) + radii[pair]
        tiles.store_scalar(limits, X_ROW, lane, x_row + 1)
        tiles.store_scalar(limits, Y_ROW, lane, y_row + 1)
        tiles.store_scalar(limits, HEIGHT, lane, n)
        tiles.store_scalar(limits, WIDTH, lane, m)
        tiles.store_scalar(limits, LOW, lane, lowest)
        tiles.store_scalar(limits, HIGH, lane, highest)
        min_height, height = min(min_height, n), max(height, n)
        low, high, width = min(low, lowest), max(high, highest), max(width, m)
        shared_low, shared_high = max(shared_low, lowest), min(shared_high, highest)
    n_strips = (height + rows - 1) // rows
    max_steps = min(width, high - low + rows) + rows - 1
    return Group(
        n_strips, min_height, width, low, high, shared_low, shared_high, max_steps
    )


@helper
def _copy_to_lane(
    values: FloatArray,
    start: int,
    length: int,
    channel: int,
    buffer: Buffer,
    index: int,
    direction: int,
    lane: int,
) -> None:
    for step in range(length):
        # Unsigned indices spare Numba's check for negative ones.
        value = values[np.uint64(start + step), np.uint64(channel)]
        tiles.store_scalar(buffer, index + direction * step, lane, value)


@helper
def get_last_column_index(work: Workspace, lane: int) -> int:
    """Return the index at which an edge keeps a lane's last column."""
    return int(tiles.load_scalar(work.limits, WIDTH, lane)) + work.edge.rows - 1


@helper
def get_step_range(group: Group, strip: int, rows: int) -> tuple[int, int, int, int]:
    """Return a strip's first and last steps, then those clear of corners and bands."""
    bottom, lag = strip * rows, rows - 1
    first = max(1, group.low - bottom - lag)
    last = min(group.width, group.high - bottom) + lag
    clear_from = group.shared_low - bottom + lag
    if has_first_row(group, strip, rows):
        clear_from = max(clear_from, rows)
    return first, last, clear_from, group.shared_high - bottom - lag


@helper
def has_first_row(group: Group, strip: int, rows: int) -> bool:
    """Tell whether a lane starts in this strip, or below it."""
    return (strip + 1) * rows >= group.min_height


@helper
def is_in_first_row(limits: Buffer, strip: int) -> Mask:
    """Tell which cells of a strip are in the first row of their matrix."""
    heights = tiles.arange(limits, strip * limits.rows + 1)
    return heights == tiles.repeat(limits, HEIGHT)


@helper
def is_in_first_column(limits: Buffer, step: int) -> Mask:
    """Tell which cells of a tile are in the first column."""
    return tiles.arange(limits, 0) == limits.rows - step


@helper
def is_corner(limits: Buffer, strip: int, step: int) -> Mask:
    """Tell which cells of a tile are the first of their matrix."""
    return is_in_first_row(limits, strip) & is_in_first_column(limits, step)


@helper
def is_in_band(limits: Buffer, strip: int, step: int) -> Mask:
    """Tell which cells of a tile are within their band."""
    bottom_sum = strip * limits.rows + step - (limits.rows - 1)
    sums = 2 * tiles.arange(limits, 0) + bottom_sum
    return (tiles.repeat(limits, LOW) <= sums) & (sums <= tiles.repeat(limits, HIGH))


@helper
def compute_local_cost(work: Workspace, row: int, step: int) -> Tile:
    """Return the squared distances in the tile whose bottom is in `row`."""
    # This is exactly x - y. Unless LLVM can see that `minus_one` is constant, it runs
    # on the multipliers. On AMD's processors, the adders are busy with the minima.
    x, y = tiles.load(work.x, row), tiles.load(work.y, step)
    gap = tiles.multiply_add(y, work.minus_one, x)
    cost = gap * gap
    for _ in range(work.n_channels - 1):
        tiles.disable_unrolling()
        row, step = row + work.x_stride, step + work.y_stride
        gap = tiles.load(work.x, row) - tiles.load(work.y, step)
        cost = tiles.multiply_add(gap, gap, cost)
    return cost


@helper
def fill_buffer(buffer: Buffer, size: int, value: float) -> None:
    """Set the first `size` vectors, rounded up to whole tiles."""
    for index in range(0, size, buffer.rows):
        tiles.store(buffer, index, value)


@helper
def plan_blocks(group: Group, n_traced: int) -> tuple[int, int]:
    """Return the strips in a block, given the tiles in a trace, and the visits."""
    size = n_traced // group.max_steps if n_traced else group.n_strips
    return size, 2 * ((group.n_strips - 1) // size) + 1


@helper
def enter_block(work: Workspace, group: Group, size: int, visit: int) -> Block:
    """Return a visit's block, with its edges in place. Three go 2, 1, 0, 1, 2."""
    top = (group.n_strips - 1) // size
    block, is_backward_pass = abs(top - visit), visit >= top
    for index in range(0, work.y_stride if block else 0, work.edge.rows):
        first = 2 * (block - 1) * work.y_stride + index
        second = first + work.y_stride
        if is_backward_pass:
            tiles.store(work.edge, index, tiles.load(work.checkpoints, first))
            tiles.store(work.second_edge, index, tiles.load(work.checkpoints, second))
        else:
            tiles.store(work.checkpoints, first, tiles.load(work.edge, index))
            tiles.store(work.checkpoints, second, tiles.load(work.second_edge, index))
    stop = min((block + 1) * size, group.n_strips)
    return Block(block * size, stop, is_backward_pass)


@helper
def get_trace_offset(group: Group, block: Block, strip: int, rows: int) -> int:
    """Return what to add to a step of this strip to find its tile in the trace."""
    return (strip - block.start) * group.max_steps - get_step_range(group, strip, rows)[
        0
    ]
