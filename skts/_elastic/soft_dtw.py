"""The soft-DTW recurrence, and its gradient.

A cell holds exp(-D / gamma) as a mantissa and a binary exponent. The soft minimum is
then a sum, with one polynomial a cell, no logarithm and no underflow. `lanes` explains
groups, strips, steps, edges and blocks.
"""

import math

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from skts._core import FloatArray, IntArray, helper, jit, tiles
from skts._core.tiles import Buffer, Shape, Tile, unlikely
from skts._elastic import lanes
from skts._elastic.lanes import HEIGHT, WIDTH, Block, Group, Side, Workspace

_OUTSIDE = -1e300  # the exponent outside the band; finite, so that it can be subtracted
_MIN_EXPONENT = -400  # products of two such powers of two are still normal numbers
_LOG_2 = math.log(2)
_EXP2 = tuple(
    Chebyshev.interpolate(np.exp2, 10, (-0.5, 0.5)).convert(kind=Polynomial).coef[::-1]
)

# An array of ``(total_steps, n_channels)``, and the offset of each pair in it.
type Gradients = tuple[FloatArray, IntArray]


@jit
def soft_align(
    shape: Shape,
    x: Side,
    y: Side,
    radii: IntArray,
    memory: FloatArray,
    sizes: lanes.Sizes,
    gamma: float,
    costs: FloatArray,
    trace_memory: FloatArray,
    x_gradients: Gradients,
    y_gradients: Gradients,
    alignment: FloatArray,
) -> None:
    """Write each pair's soft-DTW value into `costs`.

    Given `trace_memory`, also write the gradients for `x`, and for `y` unless its array
    is empty. Unless `alignment` is empty, it receives the first pair's expected
    alignment.
    """
    work, trace = (
        lanes.make_workspace(shape, memory, sizes),
        tiles.view_buffer(shape, trace_memory),
    )
    n_traced = (len(trace_memory) - tiles.LANES) // (2 * shape.rows * shape.lanes)
    needs_y = len(y_gradients[0]) > 0
    for first in range(0, len(costs), shape.lanes):
        group = lanes.load_group(work, x, y, radii, first, 0)
        n_pairs = min(shape.lanes, len(costs) - first)
        lanes.fill_buffer(work.edge, group.width + 2 * shape.rows, 1.0)
        lanes.fill_buffer(work.second_edge, group.width + 2 * shape.rows, _OUTSIDE)
        if n_traced:
            lanes.fill_buffer(work.x_gradient, work.n_channels * work.x_stride, 0.0)
            lanes.fill_buffer(work.y_gradient, work.n_channels * work.y_stride, 0.0)
            lanes.fill_buffer(work.alignment_edge, work.y_stride, 0.0)
            for lane in range(n_pairs):
                tiles.store_scalar(
                    work.alignment_edge,
                    lanes.get_last_column_index(work, lane),
                    lane,
                    1,
                )
        block_size, n_visits = lanes.plan_blocks(group, n_traced)
        for visit in range(n_visits):
            block = lanes.enter_block(work, group, block_size, visit)
            _sweep_block(work, group, block, gamma, trace, n_traced > 0)
            for lane in range(n_pairs if block.start == 0 else 0):
                end = lanes.get_last_column_index(work, lane)
                exponent = tiles.load_scalar(work.second_edge, end, lane)
                mantissa = tiles.load_scalar(work.edge, end, lane)
                costs[first + lane] = -gamma * (math.log(mantissa) + exponent * _LOG_2)
            if n_traced and block.is_backward_pass:
                _sweep_backward(work, group, block, trace, needs_y, alignment)
        for lane in range(n_pairs if n_traced else 0):
            height = int(tiles.load_scalar(work.limits, HEIGHT, lane))
            width = int(tiles.load_scalar(work.limits, WIDTH, lane)) * needs_y
            (x_out, x_starts), (y_out, y_starts) = x_gradients, y_gradients
            for channel in range(work.n_channels):
                bottom_up = channel * work.x_stride + height - 1
                for i in range(height):
                    half = tiles.load_scalar(work.x_gradient, bottom_up - i, lane)
                    x_out[np.uint64(x_starts[first + lane] + i), channel] = 2 * half
                column_1 = channel * work.y_stride + shape.rows
                for j in range(width):
                    half = tiles.load_scalar(work.y_gradient, column_1 + j, lane)
                    y_out[np.uint64(y_starts[first + lane] + j), channel] = -2 * half


@helper
def _sweep_block(
    work: Workspace,
    group: Group,
    block: Block,
    gamma: float,
    trace: Buffer,
    is_traced: bool,
) -> None:
    """Carry the edge down, and trace each cell's shares from above and the left."""
    limits, mantissas, exponents = work.limits, work.edge, work.second_edge
    rows, lag = limits.rows, limits.rows - 1
    rate = -1 / (gamma * _LOG_2)
    for strip in range(block.stop - 1, block.start - 1, -1):
        first, last, clear_from, clear_to = lanes.get_step_range(group, strip, rows)
        offset = lanes.get_trace_offset(group, block, strip, rows)
        mantissa, exponent = tiles.full(limits, 1), tiles.full(limits, _OUTSIDE)
        diagonal_mantissa = tiles.append(mantissa, mantissas, first + lag - 1)
        diagonal_exponent = tiles.append(exponent, exponents, first + lag - 1)
        for step in range(first, last + 1):
            is_border = (step <= clear_from) | (step > clear_to)
            if unlikely(is_border):
                is_corner = lanes.is_corner(limits, strip, step)
                diagonal_mantissa = tiles.where(is_corner, 1, diagonal_mantissa)
                diagonal_exponent = tiles.where(is_corner, 0, diagonal_exponent)
            factor, integer_part = _exp2(
                lanes.compute_local_cost(work, strip * rows, step) * rate
            )
            up_mantissa = tiles.append(mantissa, mantissas, step + lag)
            up_exponent = tiles.append(exponent, exponents, step + lag)
            top = tiles.maximum(tiles.maximum(diagonal_exponent, exponent), up_exponent)
            up = _scale_mantissa(up_mantissa, up_exponent - top)
            left = _scale_mantissa(mantissa, exponent - top)
            total = (
                up + left + _scale_mantissa(diagonal_mantissa, diagonal_exponent - top)
            )
            if unlikely(is_traced):
                inverse = tiles.reciprocal(total)
                tiles.store(trace, (offset + step) * 2 * rows, up * inverse)
                tiles.store(trace, (offset + step) * 2 * rows + rows, left * inverse)
            total = total * factor
            mantissa = tiles.get_mantissa(total)
            exponent = top + integer_part + tiles.get_exponent(total)
            if unlikely(is_border):
                is_inside = lanes.is_in_band(limits, strip, step)
                exponent = tiles.where(is_inside, exponent, _OUTSIDE)
            tiles.store_first(mantissas, step, mantissa)
            tiles.store_first(exponents, step, exponent)
            diagonal_mantissa, diagonal_exponent = up_mantissa, up_exponent


@helper
def _exp2(power: Tile) -> tuple[Tile, Tile]:
    """Return ``2 ** power`` as a factor near 1 and a whole exponent."""
    integer_part = tiles.rint(power)
    fraction = power - integer_part
    factor = tiles.multiply_add(_EXP2[0], fraction, _EXP2[1])
    for degree in range(2, len(_EXP2)):
        factor = tiles.multiply_add(factor, fraction, _EXP2[degree])
    return factor, integer_part


@helper
def _scale_mantissa(mantissa: Tile, exponent: Tile) -> Tile:
    return tiles.ldexp(mantissa, tiles.maximum(exponent, _MIN_EXPONENT))


@helper
def _sweep_backward(
    work: Workspace,
    group: Group,
    block: Block,
    trace: Buffer,
    needs_y: bool,
    alignment: FloatArray,
) -> None:
    """Pass the expected alignment up, and sum ``x - y`` weighted by it."""
    edge, rows, lag = work.alignment_edge, trace.rows, trace.rows - 1
    for strip in range(block.start, block.stop):
        first, last, _, _ = lanes.get_step_range(group, strip, rows)
        offset = lanes.get_trace_offset(group, block, strip, rows)
        upward = leftward = diagonal = tiles.full(edge, 0)
        for step in range(last, first - 1, -1):
            weight = tiles.prepend(upward, edge, step) + leftward
            weight = tiles.where(weight > 2.0**_MIN_EXPONENT, weight, 0)
            if unlikely(step < rows):  # rounding must leave nothing before column 1
                weight = tiles.where(tiles.arange(edge, step) > lag, weight, 0)
            up = weight * tiles.load(trace, (offset + step) * 2 * rows)
            leftward = weight * tiles.load(trace, (offset + step) * 2 * rows + rows)
            upward, diagonal = up + diagonal, weight - up - leftward
            tiles.store_last(edge, step + lag, upward)
            for channel in range(work.n_channels):
                row = channel * work.x_stride + strip * rows
                column = channel * work.y_stride + step
                gap = tiles.load(work.x, row) - tiles.load(work.y, column)
                total = tiles.multiply_add(
                    weight, gap, tiles.load(work.x_gradient, row)
                )
                tiles.store(work.x_gradient, row, total)
                if needs_y:
                    total = tiles.load(work.y_gradient, column)
                    total = tiles.multiply_add(weight, gap, total)
                    tiles.store(work.y_gradient, column, total)
            if unlikely(len(alignment) > 0):
                for row in range(rows):
                    i, j = len(alignment) - 1 - strip * rows - row, step - rows + row
                    if i >= 0 and 0 <= j < alignment.shape[1]:
                        expectation = tiles.get_item(weight, row * edge.lanes)
                        alignment[np.uint64(i), np.uint64(j)] = expectation
        tiles.store_last(edge, first + lag - 1, diagonal)
