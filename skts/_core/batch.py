"""The one internal form of a set of series."""

import numbers
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skts._core.jit import jit
from skts._core.resources import iter_chunks

type FloatArray = NDArray[np.floating[Any]]
type IntArray = NDArray[np.integer[Any]]

# Blocks of this many values, and a few temporaries of theirs, stay in the cache.
_BLOCK_VALUES = 2**15
# Sums are kept apart for this many steps, so that the loop over them is vectorised.
_STEPS_AT_ONCE = 32


def to_steps(span: float, lengths: ArrayLike) -> IntArray:
    """Turn an int (steps) or a float (a share, rounded up) into steps per length."""
    if isinstance(span, numbers.Integral):
        return np.full(np.shape(lengths), span, dtype=np.int64)
    # 0.07 * 100 is slightly above 7, and must not round up to 8.
    return np.ceil(np.multiply(lengths, float(span) * (1 - 1e-12))).astype(np.int64)


def compute_offsets(lengths: ArrayLike) -> IntArray:
    """Return where consecutive runs of these lengths start, and the last one ends."""
    offsets = np.zeros(np.size(lengths) + 1, dtype=np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=offsets[1:])
    return offsets


def group_rows(keys: IntArray) -> list[IntArray]:
    """Return the positions of each distinct key, in the keys' order."""
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)


def compute_block_moments(block: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the means and standard deviations over time of a 3-D array."""
    # Measured from its first value, a constant series deviates by exactly 0.
    centred = np.subtract(block.mT, block.mT[..., :1], dtype=float, order="C")
    shift = centred.mean(axis=2, keepdims=True)
    centred -= shift
    deviations = np.sqrt(np.vecdot(centred, centred) / block.shape[1])
    return block[:, 0] + shift[..., 0], deviations


@dataclass(eq=False)
class Batch:
    """Series of any lengths, end to end in one array, with no padding.

    Series ``i`` is ``values[offsets[i]:offsets[i + 1]]``. `values` is a C-contiguous
    ``(total_steps, n_channels)`` array of finite float32 or float64. A batch read
    from a user's array may share its memory: `take` gives one that is safe to change.
    """

    values: FloatArray
    offsets: IntArray

    @classmethod
    def from_dense(cls, block: FloatArray) -> Self:
        """Wrap an ``(n_series, length, n_channels)`` array that has no padding."""
        n_series, length, n_channels = block.shape
        values = np.ascontiguousarray(block).reshape(-1, n_channels)
        batch = cls(values, np.arange(n_series + 1) * length)
        batch.max_length = length if n_series else 0  # known, so not searched for
        return batch

    @classmethod
    def from_list(cls, series: Sequence[FloatArray]) -> Self:
        """Join ``(length, n_channels)`` arrays, or ``(length,)`` ones."""
        values = np.ascontiguousarray(np.concatenate(series))
        values = values[:, None] if values.ndim == 1 else values
        return cls(values, compute_offsets(list(map(len, series))))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int | np.integer[Any]) -> FloatArray:
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    def __iter__(self) -> Iterator[FloatArray]:
        bounds = pairwise(self.offsets.tolist())
        return (self.values[start:stop] for start, stop in bounds)

    @property
    def n_channels(self) -> int:
        """Number of channels of every series."""
        return int(self.values.shape[1])

    @cached_property
    def lengths(self) -> IntArray:
        """Number of steps of each series."""
        return self.offsets[1:] - self.offsets[:-1]

    @cached_property
    def max_length(self) -> int:
        """Number of steps of the longest series."""
        return int(self.lengths.max(initial=0))

    @property
    def is_ragged(self) -> bool:
        """Whether the lengths differ."""
        return len(self.values) != len(self) * self.max_length

    def astype(self, dtype: Any, copy: bool = False) -> Batch:
        """Return these series in `dtype`: a copy if that is another one, or `copy`."""
        if self.values.dtype == dtype and not copy:
            return self
        return Batch(self.values.astype(dtype), self.offsets)

    def to_dense(self, width: int | None = None, fill: float = np.nan) -> FloatArray:
        """Return ``(n_series, width, n_channels)``, a view if nothing is padded."""
        width = self.max_length if width is None else width
        shape = len(self), width, self.n_channels
        if len(self.values) == len(self) * width:
            return self.values.reshape(shape)
        padded = np.full(shape, fill, dtype=self.values.dtype)
        padded[np.arange(width) < self.lengths[:, None]] = self.values
        return padded

    def to_dense_at(self, length: int) -> FloatArray:
        """Return ``(n_series, length, n_channels)``, stretching series that differ."""
        is_ready = not self.is_ragged and self.max_length == length
        return (self if is_ready else self.resample(length)).to_dense()

    def join(self, other: Batch) -> Batch:
        """Return these series followed by the `other` ones."""
        offsets = np.concatenate([self.offsets, other.offsets[1:] + self.offsets[-1]])
        return Batch(np.concatenate([self.values, other.values]), offsets)

    def view(self, rows: slice) -> Batch:
        """Return consecutive series, sharing their memory."""
        if not self.is_ragged:
            return Batch.from_dense(self.to_dense()[rows])
        start, stop, _ = rows.indices(len(self))
        offsets = self.offsets[start : stop + 1]
        return Batch(self.values[offsets[0] : offsets[-1]], offsets - offsets[0])

    def iter_parts(self) -> Iterator[tuple[slice, Batch]]:
        """Yield rows and their `view`, few enough at a time to stay in the cache."""
        size = 4 * _BLOCK_VALUES * len(self) // self.values.size
        for rows in iter_chunks(len(self), size):
            yield rows, self.view(rows)

    def split(self, cuts: IntArray) -> Batch:
        """Return each series' pieces, cut before the steps in its row of `cuts`."""
        starts = self.offsets[:-1, None]
        offsets = np.append(np.hstack([starts, starts + cuts]), self.offsets[-1])
        return Batch(self.values, offsets)

    def take(self, rows: IntArray) -> Batch:
        """Return a copy of the series at `rows`."""
        if not self.is_ragged:
            return Batch.from_dense(self.to_dense().take(rows, axis=0))
        offsets = compute_offsets(self.lengths[rows])
        values = np.empty((offsets[-1], self.n_channels), dtype=self.values.dtype)
        starts = self.offsets[:-1][rows]
        _copy_runs(self.values, starts, values, offsets[:-1], self.lengths[rows])
        return Batch(values, offsets)

    def put(self, rows: IntArray, new: Batch) -> None:
        """Overwrite the series at `rows` with `new` ones of the same lengths."""
        if not np.array_equal(self.lengths[rows], new.lengths):
            raise ValueError("New series must have the lengths of those they replace.")
        if self.is_ragged:
            starts = self.offsets[:-1][rows]
            _copy_runs(new.values, new.offsets[:-1], self.values, starts, new.lengths)
        elif len(rows):
            self.to_dense()[rows] = new.to_dense()

    def repeat_per_step(self, per_series: NDArray[Any]) -> NDArray[Any]:
        """Repeat each series' entry for each of its steps, to match `values`."""
        return np.repeat(per_series, self.lengths, axis=0)

    def iter_blocks(
        self, max_values: int = _BLOCK_VALUES
    ) -> Iterator[tuple[IntArray, FloatArray]]:
        """Yield rows of equal length, a few at a time, and their 3-D array.

        The array is a view unless the batch is ragged.
        """
        if len(self) and not self.is_ragged:
            for part in iter_chunks(len(self), max_values // self[0].size):
                yield np.arange(part.start, part.stop), self.to_dense()[part]
            return
        for rows in group_rows(self.lengths) if len(self) else []:
            length = self.lengths[rows[0]]
            for part in iter_chunks(
                len(rows), max_values // (length * self.n_channels)
            ):
                steps = self.offsets[rows[part], None] + np.arange(length)
                yield rows[part], self.values.take(steps, axis=0)

    def update(self, function: Callable[[IntArray, FloatArray], FloatArray]) -> None:
        """Replace each block by ``function(rows, block)``, which may reuse it."""
        for rows, block in self.iter_blocks():
            if self.is_ragged:
                steps = self.offsets[rows, None] + np.arange(block.shape[1])
                self.values[steps] = function(rows, block)
            else:
                block[:] = function(rows, block)

    def resample(self, lengths: ArrayLike) -> Batch:
        """Stretch each series linearly to a new length, keeping both its ends."""
        offsets = compute_offsets(np.broadcast_to(lengths, len(self)))
        values = np.empty((offsets[-1], self.n_channels), dtype=self.values.dtype)
        _resample_series(self.values, self.offsets, values, offsets)
        return Batch(values, offsets)

    def compute_moments(self) -> tuple[FloatArray, FloatArray]:
        """Return each series' mean and standard deviation, for each channel."""
        means, deviations = np.empty((2, len(self), self.n_channels))
        for rows, block in self.iter_blocks():
            means[rows], deviations[rows] = compute_block_moments(block)
        return means, deviations

    def compute_channel_moments(
        self, weights: FloatArray | None = None, bounds: FloatArray | None = None
    ) -> tuple[FloatArray, FloatArray]:
        """Return each channel's mean and standard deviation over all the series.

        `weights` has one entry for each series. Values are clipped to `bounds`, of
        shape ``(2, n_channels)``. Rounding errors count as no deviation. To scale
        channels, use the robust `compute_channel_scales`.
        """
        weights = np.ones(len(self)) if weights is None else weights.astype(float)
        references = np.empty((3, _STEPS_AT_ONCE, self.n_channels))
        references[1], references[2] = (-np.inf, np.inf) if bounds is None else bounds
        # Measured from one of its values, a constant channel deviates by exactly 0.
        references[0] = origin = self[weights.argmax()][0].clip(*references[1:, 0])
        sums = np.zeros((2, _STEPS_AT_ONCE, self.n_channels))
        _sum_powers(
            self.values.ravel(),
            self.offsets * self.n_channels,
            weights,
            references.reshape(3, -1),
            *sums.reshape(2, -1),
        )
        shift, square = sums.sum(axis=1) / (weights @ self.lengths)
        deviations = np.sqrt((square - shift**2).clip(0))
        rounding = np.finfo(self.values.dtype).eps * np.abs(origin)
        return origin + shift, deviations * (deviations > rounding)

    def compute_spread(
        self, weights: FloatArray | None = None, default: float = 1
    ) -> float:
        """Return the data's unit: the root of the channels' summed variances.

        `weights` has one entry for each series. Constant data gives `default`.
        """
        return (
            float(np.linalg.norm(self.compute_channel_moments(weights)[1])) or default
        )

    def scale_channels(self, factors: FloatArray | None) -> Batch:
        """Return a copy with each channel times its factor; for None, these series."""
        if factors is None:
            return self
        values = np.empty_like(self.values)
        _scale_values(
            self.values.ravel(), np.tile(factors, _STEPS_AT_ONCE), values.ravel()
        )
        return Batch(values, self.offsets)


@jit
def _scale_values(flat: FloatArray, factors: FloatArray, out: FloatArray) -> None:
    for start in range(0, len(flat), len(factors)):
        source, new = flat[start : start + len(factors)], out[start:]
        for index in range(len(source)):
            new[index] = source[index] * factors[index]


@jit
def _sum_powers(
    flat: FloatArray,
    offsets: IntArray,
    weights: FloatArray,
    references: FloatArray,
    sums: FloatArray,
    squares: FloatArray,
) -> None:
    origins, lows, highs = references[0], references[1], references[2]
    for row in range(len(weights)):
        weight, end = weights[row], offsets[row + 1]
        for start in range(offsets[row], end, len(origins)):
            part = flat[start : min(start + len(origins), end)]
            for index in range(len(part)):
                gap = min(max(part[index], lows[index]), highs[index]) - origins[index]
                sums[index] += weight * gap
                squares[index] += weight * gap * gap


@jit
def _copy_runs(
    values: FloatArray,
    starts: IntArray,
    out: FloatArray,
    out_starts: IntArray,
    lengths: IntArray,
) -> None:
    n_channels = values.shape[1]
    for run in range(len(lengths)):
        start, out_start = starts[run] * n_channels, out_starts[run] * n_channels
        for index in range(lengths[run] * n_channels):
            out.flat[np.uint64(out_start + index)] = values.flat[
                np.uint64(start + index)
            ]


@jit
def _resample_series(
    values: FloatArray, offsets: IntArray, out: FloatArray, out_offsets: IntArray
) -> None:
    for row in range(len(offsets) - 1):
        first, last = offsets[row], offsets[row + 1] - 1
        new_first, new_last = out_offsets[row], out_offsets[row + 1] - 1
        if new_last < new_first:
            continue
        ratio = (last - first) / max(new_last - new_first, 1)
        for channel in range(values.shape[1]):
            out[new_last, channel] = values[last, channel]
            out[new_first, channel] = values[first, channel]
            # Unsigned indices spare Numba's check for negative ones.
            for step in range(1, new_last - new_first):
                floor = int(step * ratio)
                before = values[np.uint64(first + floor), channel]
                after = values[np.uint64(min(first + floor + 1, last)), channel]
                value = before + (step * ratio - floor) * (after - before)
                out[np.uint64(new_first + step), channel] = value
