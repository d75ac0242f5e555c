"""Following each step through a resampler, for discrete channels and step labels."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skts._core import Batch, IntArray
from skts.augmentation.base._context import Context
from skts.augmentation.base._limits import round_to_levels
from skts.augmentation.base._states import States

# A longer jump between two new steps is a cut, not a change of speed.
_MAX_SKIPPED_STEPS = 8


def make_step_indices(batch: Batch) -> Batch:
    """Return series whose one channel is each step's position in ``batch.values``."""
    return Batch(np.arange(len(batch.values), dtype=float)[:, None], batch.offsets)


def find_nearest_steps(origins: Batch, marks: NDArray[Any]) -> IntArray:
    """Round moved positions to whole steps, without skipping a brief run of `marks`.

    `marks` has an entry for each step before the move.
    """
    nearest = np.rint(origins.values[:, 0]).astype(np.int64)
    marks = marks.reshape(len(marks), np.size(marks[0]))
    steps, jumps = nearest.copy(), np.diff(nearest)
    jumps[origins.offsets[1:-1] - 1] = 0
    jump_indices = np.flatnonzero((abs(jumps) > 1) & (abs(jumps) <= _MAX_SKIPPED_STEPS))
    is_lost = np.bincount(nearest, minlength=len(marks)) == 0
    for distance in range(1, int(abs(jumps[jump_indices]).max(initial=0))):
        jump_indices = jump_indices[abs(jumps[jump_indices]) > distance]
        skipped = nearest[jump_indices] + distance * np.sign(jumps[jump_indices])
        is_run = is_lost[skipped]
        for side in nearest[jump_indices], nearest[jump_indices + 1]:
            is_run &= (marks[skipped] != marks[side]).any(axis=1)
        steps[jump_indices[is_run]] = skipped[is_run]
    return steps


def carry_steps(
    augment: Callable[..., None], batch: Batch, context: Context[Any]
) -> None:
    """Run `augment`, and take each step's discrete values from where it came."""
    discrete, origins = list(context.levels), make_step_indices(batch)
    before = batch.values[:, discrete]
    augment(batch, context.replace(origins=origins))
    steps = find_nearest_steps(origins, before)
    batch.values[:, discrete] = before[steps]
    if context.origins is not None:
        context.origins.values[:] = context.origins.values[steps]


def keep_levels(
    augment: Callable[..., None], batch: Batch, context: Context[Any]
) -> None:
    """Run `augment`, and round the discrete channels to their levels.

    One-hot channels take only the combinations that the source series have.
    """
    levels = context.levels
    if context.is_repeated:  # series that `fit` has not seen may have other levels
        levels = {
            channel: np.union1d(levels[channel], batch.values[:, channel])
            for channel in levels
        }
    states = States.find(batch.values, levels)
    augment(batch, context)
    if states is not None:
        states.round_invalid_steps(batch.values)
    round_to_levels(batch.values, levels)
