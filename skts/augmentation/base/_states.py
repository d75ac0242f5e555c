"""Two-level channels that exclude each other, such as one-hot encoded categories."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from skts._core import FloatArray, IntArray, iter_chunks

# An invalid step moves to one of the most frequent states, which bounds the search.
_MAX_CANDIDATE_STATES = 1024
_CHUNK_STEPS = 2**12


@dataclass(frozen=True)
class States:
    """The combinations of levels that occur in mutually exclusive channels.

    Attributes
    ----------
    channels : ndarray of int
        The two-level channels that are never high together with some other one.
    levels : ndarray of shape (2, n_channels)
        Their low and high levels.
    is_high : ndarray of shape (n_states, n_channels)
        The distinct combinations, the most frequent first.
    """

    channels: IntArray
    levels: FloatArray
    is_high: NDArray[np.bool_]

    @classmethod
    def find(cls, values: FloatArray, levels: Mapping[int, FloatArray]) -> Self | None:
        """Return the states in `values`, or None if no two channels are exclusive."""
        binary = [channel for channel in levels if len(levels[channel]) == 2]
        if len(binary) < 2:
            return None
        bounds = np.transpose([levels[channel] for channel in binary])
        is_high = values[:, binary] > bounds.mean(axis=0)
        changes = np.append(True, (is_high[1:] != is_high[:-1]).any(axis=1))
        runs = is_high[changes].astype(np.float32)
        is_disjoint = (runs.T @ runs == 0) & ~np.eye(len(binary), dtype=bool)
        if not (is_exclusive := is_disjoint.any(axis=0)).any():
            return None
        is_high = is_high[changes][:, is_exclusive]
        _, firsts, inverse = np.unique(_pack_rows(is_high), True, True)
        lengths = np.diff(np.flatnonzero(changes), append=len(values))
        order = np.argsort(-np.bincount(inverse, lengths), kind="stable")
        channels = np.array(binary)[is_exclusive]
        return cls(channels, bounds[:, is_exclusive], is_high[firsts[order]])

    def find_invalid_steps(self, values: FloatArray) -> IntArray:
        """Return the steps whose nearest levels form none of the states."""
        is_high = values[:, self.channels] > self.levels.mean(axis=0)
        return np.flatnonzero(~np.isin(_pack_rows(is_high), _pack_rows(self.is_high)))

    def round_invalid_steps(self, values: FloatArray) -> None:
        """Move each invalid step of `values` to the nearest state, in place."""
        steps, (low, high) = self.find_invalid_steps(values), self.levels
        candidates = self.is_high[:_MAX_CANDIDATE_STATES]
        for chunk in iter_chunks(len(steps), _CHUNK_STEPS):
            index = np.ix_(steps[chunk], self.channels)
            scores = ((values[index] - low) / (high - low) - 0.5) @ candidates.T
            # Rounding makes ties independent of the channels' units.
            best = scores.round(6).argmax(axis=1)
            values[index] = np.where(candidates[best], high, low)


def _pack_rows(is_high: NDArray[np.bool_]) -> NDArray[Any]:
    """Return one sortable key for each row."""
    packed = np.ascontiguousarray(np.packbits(is_high, axis=1))
    return packed.view(f"S{packed.shape[1]}")[:, 0]
