"""The base of the resamplers that draw on other series of a source's class."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from skts._core import (
    Batch,
    ChannelWeights,
    IntArray,
    compute_channel_factors,
    group_rows,
    track_progress,
    warn,
)
from skts.augmentation._transformations.time import WindowWarping
from skts.augmentation.base import (
    BaseResampler,
    Context,
    augment_where,
    draw_distinct_integers,
)

NO_ROW = -1


class Strata:
    """The originals, in strata of one class and one group, which no method mixes.

    Draws hold rows of the training set, and end in `NO_ROW` where there are too few.
    """

    def __init__(self, context: Context) -> None:
        self._rng = context.rng
        keys = context.groups * len(context.classes) + context.labels
        # In this order each group is a run, and each stratum a run within its group's.
        self._order = np.argsort(keys, kind="stable")
        indices = np.empty_like(self._order)
        indices[self._order] = np.arange(len(keys))
        self._positions = np.array([indices, indices + 1])
        self._strata = _find_runs(keys)
        self._groups = _find_runs(context.groups)
        self.sizes = self._strata[1] - self._strata[0]

    def draw_same_class(self, sources: IntArray, count: int) -> IntArray:
        """Draw up to `count` other members of each source's stratum."""
        return self._draw_outside_gap(
            self._strata[:, sources], self._positions[:, sources], count
        )

    def draw_other_classes(self, sources: IntArray, count: int) -> IntArray:
        """Draw up to `count` members of other classes from each source's group."""
        return self._draw_outside_gap(
            self._groups[:, sources], self._strata[:, sources], count
        )

    def draw_partners(self, sources: IntArray) -> IntArray:
        """Draw one other member of each source's stratum, which must have one."""
        starts = self._strata[0].take(sources)
        indices = starts + self._rng.integers(self.sizes.take(sources) - 1)
        return self._order.take(indices + (indices >= self._positions[0].take(sources)))

    def get_group_members(self, source: int) -> IntArray:
        """Return the members of a source's group, whatever their class."""
        return self._order[slice(*self._groups[:, source])]

    def split(
        self, sources: IntArray, verbose: int = 0
    ) -> Iterator[tuple[IntArray, IntArray]]:
        """Yield each stratum's sorted members, and their positions in `sources`."""
        runs = group_rows(self._strata[0, sources])
        for rows in track_progress(runs, verbose, "Classes"):
            yield self._order[slice(*self._strata[:, sources[rows[0]]])], rows

    def _draw_outside_gap(self, run: IntArray, gap: IntArray, count: int) -> IntArray:
        gap_sizes = gap[1] - gap[0]
        picks = _draw_distinct_offsets(run[1] - run[0] - gap_sizes, count, self._rng)
        indices = run[0, :, None] + picks
        indices += gap_sizes[:, None] * (indices >= gap[0, :, None])
        return np.where(picks == NO_ROW, NO_ROW, self._order[indices])


def _find_runs(keys: IntArray) -> IntArray:
    """Return where the run of each key starts and stops, once the keys are sorted."""
    counts = np.bincount(keys)
    stops = counts.cumsum()
    return np.array([stops - counts, stops]).take(keys, axis=1)


def _draw_distinct_offsets(
    sizes: IntArray, count: int, rng: np.random.Generator
) -> IntArray:
    """Draw up to `count` distinct numbers below each size."""
    columns = np.arange(min(count, int(sizes.max())))
    picks = np.where(columns < sizes[:, None], columns, NO_ROW)
    if (has_choice := sizes > count).any():
        picks[has_choice] = draw_distinct_integers(sizes[has_choice], count, rng)
    return picks


def draw_row_choices(choices: IntArray, rng: np.random.Generator) -> IntArray:
    """Draw one entry other than `NO_ROW` from each row."""
    columns = rng.integers((choices != NO_ROW).sum(axis=1))
    return choices[np.arange(len(choices)), columns]


class BaseMixer(BaseResampler):
    """A resampler that mixes within a class, and window-warps a class of one.

    A subclass that compares series has the parameter `channel_weights`, and finds the
    factor of each channel in `_factors`.
    """

    channel_weights: ChannelWeights = None
    tracks_steps = True
    _needs_labels = _keeps_groups_apart = True

    @abstractmethod
    def _mix_series(self, batch: Batch, context: Context, strata: Strata) -> None:
        """Do as `_augment` does, for sources whose strata hold two series or more."""

    def _fit_state(self, context: Context) -> None:
        self._strata = Strata(context)
        self._factors = compute_channel_factors(
            self.channel_weights, context.training, context.channel_names
        )

    def _augment(self, batch: Batch, context: Context) -> None:
        is_singleton = self._find_singletons(context)
        if is_singleton.any():
            reason = self._explain_singletons(context.sources[is_singleton], context)
            warn(f"{reason} It used window warping there instead.")
            augment_where(is_singleton, WindowWarping()._augment, batch, context)
        mix = partial(self._mix_series, strata=self._strata)
        augment_where(~is_singleton, mix, batch, context)

    def _find_singletons(self, context: Context) -> NDArray[np.bool_]:
        """Tell the new series that the method cannot make."""
        return self._strata.sizes[context.sources] == 1

    def _explain_singletons(self, sources: IntArray, context: Context) -> str:
        scope = " in some group" if context.groups.any() else ""
        if not len(context.classes):
            return f"{type(self).__name__} needs two series, and found only one{scope}."
        labels = np.unique(context.labels[sources])
        names = ", ".join(map(repr, context.classes[labels].tolist()))
        return (
            f"{type(self).__name__} needs two series of a class, and found only "
            f"one{scope} of class {names}."
        )
