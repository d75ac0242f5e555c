"""The values that each channel can take."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from skts._core import Batch, FloatArray, find_levels, jit
from skts.augmentation.base._states import States

# A channel saturates if this share of its values is within that share of its range.
_SATURATED_SHARE, _EDGE_FRACTION = 0.01, 0.05
_MIN_SATURATED = 3
_UNBOUNDED = -np.inf, np.inf
_SAMPLE_STEPS = 2**14


def find_discrete_channels(
    series: Batch, declared: Sequence[int] = ()
) -> dict[int, FloatArray]:
    """Return the sorted levels of each channel that a resampler must keep discrete.

    Those are the `declared` channels, and the channels of few values. If all channels
    have few values, only one-hot channels count, since nothing else could change.
    """
    levels = find_levels(series.values) if series.n_channels > 1 else {}
    if len(levels) == series.n_channels:
        states = States.find(series.values, levels)
        is_one_hot = states is not None and states.is_high.any(axis=1).all()
        one_hot = states.channels.tolist() if states and is_one_hot else []
        levels = {
            channel: values
            for channel, values in levels.items()
            if channel in one_hot or (one_hot and len(values) == 1)
        }
    for channel in set(declared) - set(levels):
        levels[channel] = np.unique(series.values[:, channel])
    return levels


def round_to_levels(values: FloatArray, levels: Mapping[int, FloatArray]) -> None:
    """Move each value of the given channels to the nearest of their sorted levels."""
    for channel, channel_levels in levels.items():
        middles = channel_levels[:-1] + np.diff(channel_levels) / 2
        values[:, channel] = channel_levels[middles.searchsorted(values[:, channel])]


@dataclass(frozen=True)
class Limits:
    """By channel: bounds, sorted levels, and even grids as an origin and a step."""

    bounds: dict[int, tuple[float, float]] = field(default_factory=dict)
    levels: dict[int, FloatArray] = field(default_factory=dict)
    grids: dict[int, tuple[float, float]] = field(default_factory=dict)

    def enforce(self, values: FloatArray) -> None:
        """Move each value to the nearest possible one."""
        for channel, (origin, step) in self.grids.items():
            bounds = (np.array(self.bounds.get(channel, _UNBOUNDED)) - origin) / step
            counts = np.rint((values[:, channel] - np.float64(origin)) / step)
            # A bound that lies on the grid must stay, despite rounding.
            counts = counts.clip(np.ceil(bounds[0] - 0.01), np.floor(bounds[1] + 0.01))
            values[:, channel] = origin + step * counts
        for channel, (low, high) in self.bounds.items():
            _clip_values(values[:, channel], low, high)
        round_to_levels(values, self.levels)


@jit
def _clip_values(values: FloatArray, low: float, high: float) -> None:
    for step in range(len(values)):
        values[step] = min(max(values[step], low), high)


def infer_bounds(series: Batch) -> dict[int, tuple[float, float]]:
    """Return the bounds: the extremes that repeat, or at which a channel saturates."""
    found = {}
    for channel, values in enumerate(series.values.T):
        low, high = float(values.min()), float(values.max())
        edge = _EDGE_FRACTION * (high - low)
        n_needed = max(_SATURATED_SHARE * len(values), _MIN_SATURATED)
        has_floor, has_ceiling = (
            np.count_nonzero(is_near) >= n_needed
            or np.count_nonzero(values == extreme) >= _MIN_SATURATED
            for extreme, is_near in (
                (low, values <= low + edge),
                (high, values >= high - edge),
            )
        )
        bounds = low if has_floor else -np.inf, high if has_ceiling else np.inf
        if bounds != _UNBOUNDED:
            found[channel] = bounds
    return found


def infer_grids(series: Batch) -> dict[int, tuple[float, float]]:
    """Return the channels that hold whole numbers, or whole multiples in any unit."""
    found = {}
    for channel, values in enumerate(series.values.T):
        distinct = np.unique(values[:: len(values) // _SAMPLE_STEPS + 1]).astype(float)
        if len(distinct) < 2:
            continue
        span = distinct[-1] - distinct[0]
        finest = span / np.rint(span / np.diff(distinct).min())
        for origin, step in (distinct[0], finest), (0.0, 1.0):
            # Any floats are whole multiples of their own last digit.
            noise = np.spacing(np.abs(distinct).max().astype(values.dtype))
            if step > 4 * noise and all(
                _is_on_grid(sample, origin, step, noise)
                for sample in (distinct, values)
            ):
                found[channel] = float(origin), float(step)
                break
    return found


def _is_on_grid(values: FloatArray, origin: float, step: float, noise: float) -> bool:
    counts = (values - np.float64(origin)) / step
    return bool(np.abs(counts - np.rint(counts)).max() <= min(4 * noise / step, 0.1))
