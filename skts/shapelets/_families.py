"""Families: dilated shapelets of one length, dilation and normalisation."""

from dataclasses import dataclass

import numpy as np

from skts._core import Batch, FloatArray, IntArray
from skts._core.tiles import LANES, allocate_aligned
from skts.shapelets._profiles import (
    BLOCK_SIZE,
    WindowLayout,
    compute_percentiles,
    cut_shapelets,
)
from skts.shapelets._screening import allocate_memory, match_shapelets

FEATURES = "min", "argmin", "count"
# As fractions of the data's scale: the deviation of a window that counts as flat, and
# the difference between two distances that rounding cannot explain.
_FLAT = 1e-8
_RESOLUTION = 1e-12


def to_channels(batch: Batch, factors: FloatArray | None) -> FloatArray:
    """Return the weighted values as padded rows, which a block may read past."""
    n_steps, n_channels = batch.values.shape
    size = n_channels * (n_steps + BLOCK_SIZE)
    channels = allocate_aligned(size)[:size].reshape(n_channels, -1)
    channels[:, :n_steps] = batch.values.T
    if factors is not None:
        channels *= factors[:, None]
    return channels


@dataclass(frozen=True)
class Family:
    """The windows that some shapelets share. `units` holds each channel's spread.

    Series come as the result of `to_channels`, and their `offsets`. Shapelets are rows
    of values, one channel after another.
    """

    length: int
    dilation: int
    normalized: bool
    units: FloatArray

    @property
    def span(self) -> int:
        """Number of steps from a window's first value to its last."""
        return (self.length - 1) * self.dilation

    def make_shapelets(
        self,
        channels: FloatArray,
        batch: Batch,
        windows: tuple[IntArray, IntArray],
        partners: IntArray,
        percents: FloatArray,
    ) -> tuple[FloatArray, FloatArray]:
        """Return the `windows`, given as series and starts, as shapelets.

        Also return ascending `percents` of each one's distances to its partner series.
        """
        width = self._count_padded_starts(batch.max_length)
        inputs = channels, batch.offsets, self._make_layout(width)
        shapelets = np.empty((len(partners), len(channels) * self.length))
        cut_shapelets(*inputs, windows, shapelets)
        members = shapelets, partners, partners.argsort()
        percentiles = np.empty((len(percents), len(partners)))
        compute_percentiles(
            *inputs, members, percents, allocate_aligned(width), percentiles
        )
        return shapelets, percentiles

    def compute_features(
        self,
        shapelets: FloatArray,
        thresholds: FloatArray,
        channels: FloatArray,
        offsets: IntArray,
        max_length: int,
    ) -> FloatArray:
        """Return the `FEATURES` of each shapelet in turn, in a row for each series."""
        n_shapelets, n_values = shapelets.shape
        width = self._count_padded_starts(max_length)
        features = np.empty((len(offsets) - 1, n_shapelets, len(FEATURES)))
        unit = n_values if self.normalized else self.length * self.units.sum()
        match_shapelets(
            channels,
            offsets,
            self._make_layout(width),
            (shapelets, thresholds, _RESOLUTION * float(unit)),
            allocate_memory(shapelets, width),
            features,
        )
        return features.reshape(len(features), -1)

    def _count_padded_starts(self, length: int) -> int:
        return -(-max(length - self.span, 1) // BLOCK_SIZE) * BLOCK_SIZE

    def _make_layout(self, n_starts: int) -> WindowLayout:
        memory = np.empty(len(self.units) * self.length * n_starts + LANES)
        return self.length, self.dilation, self.normalized, _FLAT * self.units, memory
