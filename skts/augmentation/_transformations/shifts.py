"""Transformations that move or mask whole time steps."""

import math
from typing import Annotated, Literal

import numpy as np

from skts._core import Batch, FloatArray, IntArray, estimator, jit, rules, to_steps
from skts.augmentation.base import BaseTransformation, Context

type Constant = Annotated[float, rules.real(-1e38, 1e38)]  # what float32 can hold


@estimator
class Reversal(BaseTransformation):
    """Reverse each series in time.

    Parameters
    ----------
    $others

    See Also
    --------
    Permutation : Reorders segments.
    Rotation : Flips the sign of the values.

    Examples
    --------
    >>> from skts.augmentation import Reversal
    >>> Reversal().fit_resample([[1, 2, 4]])[0]
    [[1.0, 2.0, 4.0], [4.0, 2.0, 1.0]]
    """

    def _augment(self, batch: Batch, context: Context) -> None:
        for series in context.moving(batch):
            old = np.empty(series.max_length, series.values.dtype)
            _reverse_steps(
                series.values.ravel(), series.offsets, series.n_channels, old
            )


@jit
def _reverse_steps(
    flat: FloatArray, offsets: IntArray, n_channels: int, old: FloatArray
) -> None:
    for row in range(len(offsets) - 1):
        series = flat[offsets[row] * n_channels : offsets[row + 1] * n_channels]
        last = len(series) - n_channels
        if n_channels == 1:  # these loops are vectorised, unlike swaps
            for step in range(len(series)):
                old[step] = series[step]
            for step in range(len(series)):
                series[step] = old[np.uint64(last - step)]
            continue
        for start in range(0, len(series) // n_channels // 2 * n_channels, n_channels):
            for channel in range(n_channels):
                early = np.uint64(start + channel)
                mirrored = np.uint64(last - start + channel)
                series[early], series[mirrored] = series[mirrored], series[early]


@estimator
class TimeShift(BaseTransformation):
    """Move each series earlier or later, by at least one time step.

    Parameters
    ----------
    max_shift : float or int, default=0.1
        Largest shift, as a share of the series or in steps.
    fill : {"edge", "wrap"} or float, default="edge"
        What fills the gap. ``"edge"`` repeats the nearest value, and ``"wrap"`` takes
        the steps that were pushed out at the other end. A number is a constant in the
        data's units.
    $others

    See Also
    --------
    WindowSlicing : Crops and stretches the series.
    TimeWarping : Changes the timing, and keeps both ends in place.

    Examples
    --------
    >>> from skts.augmentation import TimeShift
    >>> X, _ = TimeShift(1, n_copies=9, random_state=0).fit_resample([[1, 2, 3]])
    >>> sorted(set(map(tuple, X[1:])))
    [(1.0, 1.0, 2.0), (2.0, 3.0, 3.0)]
    """

    max_shift: rules.Span = 0.1
    fill: Literal["edge", "wrap"] | Constant = "edge"

    def _augment(self, batch: Batch, context: Context) -> None:
        limits = np.minimum(to_steps(self.max_shift, batch.lengths), batch.lengths - 1)
        delays = context.rng.integers(np.minimum(limits, 1), limits + 1)
        delays *= context.rng.choice([-1, 1], len(batch))
        for series in context.moving(batch):
            shift_series(series, delays, self.fill)

    @property
    def tracks_steps(self) -> bool:  # type: ignore[override]
        """Whether the gap is filled from the series. A number comes from no step."""
        return isinstance(self.fill, str)


def shift_series(batch: Batch, delays: IntArray, fill: str | float) -> None:
    """Delay each series, filling the gap as `TimeShift` does."""
    width, wraps = batch.n_channels, fill == "wrap"
    constant = math.nan if isinstance(fill, str) else float(fill)
    runs, old = batch.offsets * width, np.empty(batch.max_length * width)
    _shift_runs(batch.values.ravel(), runs, delays * width, width, wraps, constant, old)


@jit
def _shift_runs(
    flat: FloatArray,
    offsets: IntArray,
    moves: IntArray,
    n_channels: int,
    wraps: bool,
    constant: float,
    old: FloatArray,
) -> None:
    """Move each run of values. A `constant` of NaN stands for the nearest step."""
    for row in range(len(moves)):
        series, move = flat[offsets[row] : offsets[row + 1]], moves[row]
        size = len(series)
        for index in range(size):
            old[index] = series[index]
        first, stop = min(max(move, 0), size), max(min(size + move, size), 0)
        moved, kept = series[first:stop], old[max(-move, 0) :]
        for index in range(len(moved)):
            moved[index] = kept[index]
        edge = 0 if move > 0 else size - n_channels
        for index in range(0 if move > 0 else stop, first if move > 0 else size):
            if wraps:
                series[index] = old[(index - move) % size]
            elif math.isnan(constant):
                series[index] = old[edge + index % n_channels]
            else:
                series[index] = constant


@estimator
class TimeMasking(BaseTransformation):
    """Mask random time steps or blocks of them, as if the sensor had dropped out.

    Parameters
    ----------
    mask_ratio : float, default=0.05
        Share of the steps to mask, rounded up to whole blocks. The blocks never
        overlap, and at least one step is kept.
    size : int or float, default=1
        Length of a block, in steps or as a share of the series.
    fill : {"forward", "backward", "mean"} or float, default="forward"
        What replaces a block: the value before it, the value after it, the channel's
        mean, or a number in the data's units.
    per_channel : bool, default=False
        Whether each channel has its own blocks.
    $others

    See Also
    --------
    FrequencyMasking : Masks frequencies.
    Pooling : Lowers the resolution in time everywhere.

    Examples
    --------
    >>> from skts.augmentation import TimeMasking
    >>> X, _ = TimeMasking(0.5, fill=0).fit_resample([[1, 2, 3, 4, 5, 6]])
    >>> X[1].count(0)
    3
    """

    mask_ratio: rules.Probability = 0.05
    size: rules.Span = 1
    fill: Literal["forward", "backward", "mean"] | Constant = "forward"
    per_channel: bool = False

    def _augment(self, batch: Batch, context: Context) -> None:
        def mask_channels(rows: IntArray, block: FloatArray) -> FloatArray:
            ordered = block[:, ::-1] if self.fill == "backward" else block
            parts = (
                np.dsplit(ordered, block.shape[2]) if self.per_channel else [ordered]
            )
            for part in parts if block.shape[1] > 1 else []:
                self._mask_block(part, context.rng)
            return block

        batch.update(mask_channels)

    def _mask_block(self, block: FloatArray, rng: np.random.Generator) -> None:
        n_series, length, n_channels = block.shape
        size = min(int(to_steps(self.size, length)), length - 1)
        n_masked = int(to_steps(float(self.mask_ratio), length))
        count = min(-(-n_masked // size), (length - 1) // size)
        # The number of visible steps before each block. A repeated value needs one.
        is_repeated = self.fill in ("forward", "backward")
        n_visible = length - count * size
        gaps = np.sort(rng.integers(int(is_repeated), n_visible + 1, (n_series, count)))
        if is_repeated:
            fills = np.empty((0, 0))
        elif self.fill == "mean":
            fills = block.mean(axis=1, dtype=float)
        else:
            fills = np.full((n_series, n_channels), self.fill, dtype=float)
        _fill_blocks(block, gaps, size, fills)


@jit
def _fill_blocks(
    block: FloatArray, gaps: IntArray, size: int, fills: FloatArray
) -> None:
    """Overwrite blocks with `fills`, or if that is empty, with the step before."""
    for row in range(len(block)):
        for index in range(gaps.shape[1]):
            start = gaps[row, index] + index * size
            for channel in range(block.shape[2]):
                fill = (
                    fills[row, channel]
                    if len(fills)
                    else block[row, start - 1, channel]
                )
                for step in range(start, start + size):
                    block[row, step, channel] = fill
