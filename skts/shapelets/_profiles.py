"""Distance profiles: the Manhattan distances from a shapelet to each window.

A series' windows are laid out once for a family of shapelets, in blocks of consecutive
starts. A block holds the first value of each of its windows, then the second, and so on
for each channel.
"""

import numpy as np

from skts._core import FloatArray, IntArray, helper, jit, tiles
from skts._core.tiles import Buffer, Shape, Tile

BLOCK_SIZE = 16
BLOCK = Shape(1, BLOCK_SIZE)

# A family's length, dilation, normalisation and flatness limits, and scratch memory.
type WindowLayout = tuple[int, int, bool, FloatArray, FloatArray]
# A block's first step, the series' last, and the dilation.
type _Steps = tuple[int, int, int]


@helper
def _load_point(source: Buffer, steps: _Steps, point: int) -> Tile:
    first, last, dilation = steps
    return tiles.load(source, min(first + point * dilation, last))


@helper
def _normalize_block(
    source: Buffer, steps: _Steps, length: int, flat: float, block: Buffer
) -> None:
    """Write one channel of a block, z-normalised. A flat window becomes zeros."""
    # Measured from its first value, a constant window deviates by exactly 0.
    origin = _load_point(source, steps, 0)
    mean = variance = tiles.full(block, 0)
    for point in range(length - 1, 0, -1):
        tiles.disable_unrolling()
        mean = mean + (_load_point(source, steps, point) - origin)
    mean = mean * (1 / length)
    for point in range(length):
        tiles.disable_unrolling()
        gap = _load_point(source, steps, point) - origin - mean
        tiles.store(block, point * BLOCK_SIZE, gap)
        variance = variance + gap * gap
    deviation = tiles.sqrt(variance * (1 / length))
    inverse = tiles.reciprocal(tiles.maximum(deviation, flat))
    factor = tiles.where(deviation > flat, inverse, 0)
    for point in range(length):
        tiles.disable_unrolling()
        index = point * BLOCK_SIZE
        tiles.store(block, index, tiles.load(block, index) * factor)


@jit
def lay_out_windows(
    channels: FloatArray, first: int, end: int, layout: WindowLayout
) -> int:
    """Write the windows of the steps from `first` to `end`, and return their number.

    A series too short for any is extended by its last value. The spare windows of the
    last block are infinitely far from every shapelet.
    """
    length, dilation, normalized, flat_limits, memory = layout
    source = tiles.view_buffer(BLOCK, channels.ravel())
    windows, index = tiles.view_buffer(BLOCK, memory), 0
    n_starts = max(end - first - (length - 1) * dilation, 1)
    for start in range(first, first + n_starts, BLOCK_SIZE):
        for channel in range(len(channels)):
            offset = channel * channels.shape[1]
            steps = offset + start, offset + end - 1, dilation
            block = tiles.slice_buffer(windows, index, length * BLOCK_SIZE)
            if normalized:
                _normalize_block(source, steps, length, flat_limits[channel], block)
            else:
                for point in range(length):
                    tiles.disable_unrolling()
                    values = _load_point(source, steps, point)
                    tiles.store(block, point * BLOCK_SIZE, values)
            index += length * BLOCK_SIZE
    is_spare = tiles.arange(BLOCK, 0) > (n_starts - 1) % BLOCK_SIZE
    index -= BLOCK_SIZE
    tiles.store(
        windows, index, tiles.where(is_spare, -np.inf, tiles.load(windows, index))
    )
    return n_starts


@helper
def compute_block_distances(
    windows: Buffer, start: int, shapelets: FloatArray, index: int
) -> Tile:
    """Return a shapelet's distances to the block of windows from `start` on."""
    n_values, distances = shapelets.shape[1], tiles.full(windows, 0)
    for point in range(n_values):
        tiles.disable_unrolling()
        values = tiles.load(windows, start * n_values + point * BLOCK_SIZE)
        gaps = values - shapelets[np.uint64(index), point]
        distances = distances + tiles.absolute(gaps)
    return distances


# --- Fitting ---


@helper
def _partition_values(values: FloatArray, low: int, high: int, pivot: float) -> int:
    """Move the values below `pivot` to the front, and return where they end."""
    split = np.uint64(low)
    for index in range(low, high):
        tiles.disable_unrolling()
        value = values[np.uint64(index)]
        values[np.uint64(index)], values[split] = values[split], value
        split += np.uint64(value < pivot)
    return int(np.int64(split))


@helper
def _select_rank(values: FloatArray, high: int, rank: int) -> None:
    """Do as ``values[:high].partition(rank)``, by quickselect without branches."""
    low = 0
    while high - low > 1:
        # The smaller of two values suits the low ranks that thresholds usually have.
        third = (high - low) // 3
        pivot = min(values[low + third], values[high - 1 - third])
        split = _partition_values(values, low, high, pivot)
        if split == low:  # the pivot is the minimum, so its copies are split off
            split = _partition_values(values, low, high, np.nextafter(pivot, np.inf))
            if split == low or rank < split:
                return
        low, high = (low, split) if rank < split else (split, high)


@jit
def cut_shapelets(
    channels: FloatArray,
    offsets: IntArray,
    layout: WindowLayout,
    windows: tuple[IntArray, IntArray],
    shapelets: FloatArray,
) -> None:
    """Copy the `windows`, given as series and starts, into `shapelets`."""
    buffer, span = tiles.view_buffer(BLOCK, layout[4]), (layout[0] - 1) * layout[1]
    for index in range(len(shapelets)):
        first = offsets[windows[0][index]] + windows[1][index]
        lay_out_windows(channels, first, first + span + 1, layout)
        for point in range(shapelets.shape[1]):
            shapelets[index, point] = tiles.load_scalar(buffer, point * BLOCK_SIZE, 0)


@jit
def compute_percentiles(
    channels: FloatArray,
    offsets: IntArray,
    layout: WindowLayout,
    members: tuple[FloatArray, IntArray, IntArray],
    percents: FloatArray,
    profile: FloatArray,
    percentiles: FloatArray,
) -> None:
    """Write ascending `percents` of each shapelet's profile on one series.

    `members` holds the shapelets, their series, and the order that sorts these.
    `profile` is aligned scratch memory.
    """
    shapelets, rows, order = members
    windows = tiles.view_buffer(BLOCK, layout[4])
    output, row, n_starts = tiles.view_buffer(BLOCK, profile), -1, 0
    for index in order:
        if rows[index] != row:
            row = rows[index]
            first, end = offsets[row], offsets[row + 1]
            n_starts = lay_out_windows(channels, first, end, layout)
        for start in range(0, n_starts, BLOCK_SIZE):
            distances = compute_block_distances(windows, start, shapelets, index)
            tiles.store(output, start, distances)
        n_candidates = n_starts
        for position in range(len(percents) - 1, -1, -1):
            rank = (n_starts - 1) * percents[position] / 100
            floor = int(rank)
            ceiling = floor + (rank > floor)
            _select_rank(profile, n_candidates, ceiling)
            below, n_candidates = 0.0, ceiling + 1
            for start in range(floor + 1):
                tiles.disable_unrolling()
                below = max(below, profile[start])
            gap = profile[ceiling] - below
            percentiles[position, index] = below + gap * (rank - floor)
