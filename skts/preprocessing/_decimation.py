"""Lowering the sampling rate of windows, each from its own values alone."""

__lazy_modules__ = ["scipy.signal"]

import functools
import math

import numpy as np
from scipy.signal import firwin

from skts._core import FloatArray, IntArray, helper, jit, tiles
from skts._core.tiles import LANES, Buffer, Shape, Tile

# The filter of scipy.signal.resample_poly, which spans 10 output steps on each side.
_HALF_WIDTH, _FILTER_WINDOW = 10, ("kaiser", 5.0)
# A higher ratio of rates is first reduced to half of this by averaging.
_MAX_RATIO = 32
# The order of the autoregressive model that extends a window, and its fewest samples.
_MODEL_ORDER, _MIN_MODEL_STEPS = 8, 64
# A tile holds one time step of several series. For one or two series of more steps than
# this, the unused lanes of the wide tile would cost much memory.
_WIDE, _NARROW, _MAX_WIDE_STEPS = Shape(LANES, 1), Shape(2, 1), 2**16


def decimate(windows: FloatArray, size: int, groups: IntArray) -> FloatArray:
    """Reduce ``(n_windows, n_steps, n_channels)`` to `size` steps.

    An output step stands for the middle of the steps that it replaces. `groups` has the
    discrete variable of each channel, or -1. A variable keeps one of its states.
    """
    n_windows, n_steps, n_channels = windows.shape
    if n_steps == size or not n_windows:
        return windows[:, :size]
    out = np.empty((n_windows, size, n_channels))
    edges = np.arange(size + 1) * n_steps // size
    channels = np.flatnonzero(groups < 0)
    if (is_missing := np.isnan(windows)).any():
        _filter_windows(
            np.apply_along_axis(_interpolate_gaps, 1, windows), channels, out
        )
        out[np.logical_or.reduceat(is_missing, edges[:-1], axis=1)] = np.nan
    elif len(channels):
        _filter_windows(windows, channels, out)
    for group in set(groups.tolist()) - {-1}:
        _select_states(windows, edges, np.flatnonzero(groups == group), out)
    return out


def _interpolate_gaps(series: FloatArray) -> FloatArray:
    known, steps = np.flatnonzero(~np.isnan(series)), np.arange(len(series))
    return np.interp(steps, known, series[known]) if len(known) else series


def _filter_windows(windows: FloatArray, channels: IntArray, out: FloatArray) -> None:
    """Write the low-pass filtered `channels` of `windows` into `out`."""
    size = out.shape[1]
    if windows.shape[1] > _MAX_RATIO * size:
        n_bins = _MAX_RATIO // 2 * size
        edges = np.arange(n_bins + 1) * windows.shape[1] // n_bins
        levels = windows[:, :1]  # so that a constant channel stays exactly constant
        sums = np.add.reduceat(windows - levels, edges[:-1], axis=1)
        windows = sums / np.diff(edges)[:, None] + levels
    windows, n_steps = np.ascontiguousarray(windows), windows.shape[1]
    n_extra = math.ceil(_HALF_WIDTH * n_steps / size)
    n_samples = min(max(n_extra, _MIN_MODEL_STEPS), n_steps)
    taps, firsts = _design_filter(n_steps, size, n_extra)
    is_narrow = len(windows) * len(channels) <= 2 and n_steps > _MAX_WIDE_STEPS
    shape = _NARROW if is_narrow else _WIDE
    signal = tiles.allocate_aligned(shape.lanes * (n_steps + 2 * n_extra + 2))
    scratch = tiles.allocate_aligned(
        shape.lanes * (3 * n_samples + n_extra + _MODEL_ORDER + 1)
    )
    sizes = n_samples, n_extra
    _filter_series(shape, windows, channels, taps, firsts, *sizes, signal, scratch, out)


@functools.lru_cache(maxsize=2)
def _design_filter(
    n_steps: int, size: int, n_extra: int
) -> tuple[FloatArray, IntArray]:
    """Return the taps of each phase, and each output's first step in the extension.

    Output ``i`` has the phase ``i % len(taps)``. A phase has an even number of taps.
    """
    up, down = (count // math.gcd(size, n_steps) for count in (size, n_steps))
    n_taps = 2 * _HALF_WIDTH * down + 1 + (down - up) % 2
    taps = up * firwin(n_taps, 1 / down, window=_FILTER_WINDOW)
    taps = np.pad(taps, (0, -n_taps % (2 * up))).reshape(-1, up).T
    # The position of each output's first tap, at `up` times the rate of the input.
    positions = np.arange(size) * down + (down - up - n_taps + 1) // 2 + n_extra * up
    firsts, phases = np.divmod(positions + up - 1, up)
    return np.ascontiguousarray(taps[up - 1 - phases[:up]]), firsts


@jit
def _filter_series(
    shape: Shape,
    windows: FloatArray,
    channels: IntArray,
    taps: FloatArray,
    firsts: IntArray,
    n_samples: int,
    n_extra: int,
    signal_memory: FloatArray,
    scratch_memory: FloatArray,
    out: FloatArray,
) -> None:
    """Extend each series at both ends by linear prediction, and filter it.

    Mirroring would break the phase of a tone, and that break passes the filter. The
    line through a series' end points bypasses the filter, so ramps stay exact.
    """
    signal = tiles.view_buffer(shape, signal_memory)
    scratch = tiles.view_buffer(shape, scratch_memory)
    n_steps, n_series = windows.shape[1], len(windows) * len(channels)
    levels, slopes, ratio = (
        np.zeros(shape.lanes),
        np.zeros(shape.lanes),
        n_steps / len(firsts),
    )
    lane_windows, lane_channels = (
        np.empty(shape.lanes, np.int64),
        np.empty(shape.lanes, np.int64),
    )
    for block in range(0, n_series, shape.lanes):
        n_lanes = min(shape.lanes, n_series - block)
        for lane in range(n_lanes):
            lane_windows[lane], index = divmod(block + lane, len(channels))
            lane_channels[lane] = channels[index]
            series = windows[lane_windows[lane], :, channels[index]]
            level, slope = series[0], (series[-1] - series[0]) / (n_steps - 1)
            levels[lane], slopes[lane] = level, slope
            for step in range(n_steps):
                value = series[step] - level - slope * step
                tiles.store_scalar(signal, n_extra + step, lane, value)
        for edge, direction in (n_extra, -1), (n_extra + n_steps - 1, 1):
            first = edge - direction * (n_samples - 1)
            _extend_signal(shape, signal, scratch, first, direction, n_samples, n_extra)
        for step, first in enumerate(firsts):
            weights = taps[step % len(taps)]
            even = odd = tiles.full(shape, 0.0)  # two sums hide the latency of each
            for tap in range(0, len(weights), 2):
                index = first + tap
                even = tiles.multiply_add(weights[tap], tiles.load(signal, index), even)
                sample = tiles.load(signal, index + 1)
                odd = tiles.multiply_add(weights[tap + 1], sample, odd)
            tiles.store(scratch, 0, even + odd)
            for lane in range(n_lanes):
                line = levels[lane] + slopes[lane] * ((step + 0.5) * ratio - 0.5)
                value = tiles.load_scalar(scratch, 0, lane) + line
                out[lane_windows[lane], step, lane_channels[lane]] = value


@helper
def _extend_signal(
    shape: Shape,
    signal: Buffer,
    scratch: Buffer,
    first: int,
    direction: int,
    n_samples: int,
    n_extra: int,
) -> None:
    """Continue `n_samples` steps from `first` by a line and an autoregressive model."""
    order, middle = min(_MODEL_ORDER, n_samples // 4), (n_samples - 1) / 2
    errors = tiles.slice_buffer(scratch, 0, 2 * n_samples)
    residuals = tiles.slice_buffer(scratch, 2 * n_samples, n_samples + n_extra)
    coefficients = tiles.slice_buffer(scratch, 3 * n_samples + n_extra, order + 1)
    mean = slope = tiles.full(shape, 0.0)
    for step in range(n_samples):
        sample = tiles.load(signal, first + direction * step)
        mean, slope = mean + sample, tiles.multiply_add(sample, step - middle, slope)
    mean, slope = mean * (1 / n_samples), slope * (12 / (n_samples**3 - n_samples))
    for step in range(n_samples):
        line = tiles.multiply_add(slope, step - middle, mean)
        tiles.store(
            residuals, step, tiles.load(signal, first + direction * step) - line
        )
    _fit_burg(shape, residuals, errors, coefficients, n_samples, order)
    for step in range(n_samples, n_samples + n_extra):
        value = tiles.full(shape, 0.0)
        for lag in range(order, 0, -1):  # the newest sample is ready last
            weight = tiles.load(coefficients, lag)
            value = tiles.multiply_add(weight, tiles.load(residuals, step - lag), value)
        tiles.store(residuals, step, value)
        line = tiles.multiply_add(slope, step - middle, mean)
        tiles.store(signal, first + direction * step, value + line)


@helper
def _fit_burg(
    shape: Shape,
    samples: Buffer,
    errors: Buffer,
    coefficients: Buffer,
    n_samples: int,
    order: int,
) -> None:
    """Write the weight of each lag from 1 to `order` into `coefficients`, by Burg.

    `errors` holds the forward and the backward error of each step, side by side.
    """
    zero = reflection = tiles.full(shape, 0.0)
    for step in range(2 * n_samples):
        tiles.store(errors, step, tiles.load(samples, step // 2))
    for lag in range(1, order + 1):
        # One pass applies the previous reflection, and sums the terms of the next.
        product = forward_energy = backward_energy = zero
        _, earlier = _update_errors(errors, lag - 1, lag - 1, reflection)
        for step in range(lag, n_samples):
            later, backward = _update_errors(errors, step, lag - 1, reflection)
            product = tiles.multiply_add(later, earlier, product)
            forward_energy = tiles.multiply_add(later, later, forward_energy)
            backward_energy = tiles.multiply_add(earlier, earlier, backward_energy)
            earlier = backward
        energy = forward_energy + backward_energy + 1e-300
        reflection = product * tiles.reciprocal(energy) * -2.0
        reflection = tiles.where(energy < np.inf, reflection, zero)
        for index in range(1, lag // 2 + 1):
            low = tiles.load(coefficients, index)
            high = tiles.load(coefficients, lag - index)
            tiles.store(coefficients, index, low + reflection * high)
            tiles.store(coefficients, lag - index, high + reflection * low)
        tiles.store(coefficients, lag, zero - reflection)


@helper
def _update_errors(
    errors: Buffer, step: int, lag: int, reflection: Tile
) -> tuple[Tile, Tile]:
    """Apply `reflection` to the errors that are `lag` steps apart, and return them."""
    forward_index, backward_index = 2 * step, 2 * (step - lag) + 1
    later, earlier = (
        tiles.load(errors, forward_index),
        tiles.load(errors, backward_index),
    )
    forward = tiles.multiply_add(reflection, earlier, later)
    backward = tiles.multiply_add(reflection, later, earlier)
    tiles.store(errors, forward_index, forward)
    tiles.store(errors, backward_index, backward)
    return forward, backward


@jit
def _select_states(
    windows: FloatArray, edges: IntArray, channels: IntArray, out: FloatArray
) -> None:
    """Give each output step the latest state that differs from the one before it.

    So a pulse that begins and ends within an output step is kept.
    """
    for window, values in enumerate(windows):
        # The first output step has none before it, and takes its rarer state.
        count = 0
        for step in range(edges[1]):
            count += _is_equal(values, step, 0, channels)
        initial = 0 if 2 * count >= edges[1] else edges[1] - 1
        for index in range(len(edges) - 1):
            before = edges[index] - 1 if index else initial
            step = edges[index + 1] - 1
            while step > edges[index] and _is_equal(values, step, before, channels):
                step -= 1
            for channel in channels:
                out[window, index, channel] = values[step, channel]


@helper
def _is_equal(values: FloatArray, step: int, other: int, channels: IntArray) -> bool:
    for channel in channels:  # noqa: SIM110 (Numba compiles no generator here)
        if values[step, channel] != values[other, channel]:
            return False
    return True
