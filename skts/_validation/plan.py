"""The one splitter behind every validation in skts."""

import numbers
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import PredefinedSplit, check_cv
from sklearn.utils.metadata_routing import get_routing_for_object

from skts._core import IntArray, encode_labels, read_groups, take_rows, warn
from skts._validation.metadata import POOL, RECORDING, START, SampleMetadata
from skts._validation.units import (
    assign_blocks,
    assign_folds,
    count_units,
    merge_units,
    select_units,
)

type Split = tuple[IntArray, IntArray]
type Unit = Literal["groups", "recordings", "blocks", "series"]


@dataclass(frozen=True, eq=False)
class FoldPlan:
    """Which rows are held out together, and the splits that follow from that.

    In every split, only original rows are tested, and no training row is a copy of
    a test row, overlaps it in time or may have been mixed from it.

    Attributes
    ----------
    metadata : SampleMetadata
    labels : ndarray of shape (n_series,)
        The class codes from 0. They are all 0 for a regression.
    units : ndarray of shape (n_series,)
        A code from 0, shared by the rows that are held out together.
    unit : {"groups", "recordings", "blocks", "series"}
        What the units are. A fitted model shows it as ``held_out_unit_``.
    copies : ndarray of shape (n_series,)
        A code shared by an original row, its duplicates and the rows made from them.
    blocks : ndarray of shape (n_series,) or None
        For blocks of time, the index of each row's block within its class.
    n_splits : int
        The default number of folds.
    """

    metadata: SampleMetadata
    labels: IntArray
    units: IntArray
    unit: Unit
    copies: IntArray
    blocks: IntArray | None
    n_splits: int

    @classmethod
    def build(
        cls,
        metadata: SampleMetadata,
        labels: IntArray,
        groups: ArrayLike | None = None,
        *,
        n_splits: int = 5,
        duplicates: IntArray | None = None,
        min_recordings: int = 2,
    ) -> Self:
        """Choose the first unit that is possible: groups, recordings, blocks, series.

        `groups` may be those of a resampler's input. `duplicates` is the result of
        `find_duplicates`; equal series of different groups or times are separate
        observations. Recordings are held out if most classes have `min_recordings`.
        """
        copies = metadata.encode_sources()

        def make_plan(units: IntArray, unit: Unit, blocks: Any = None) -> Any:
            units = merge_units(copies, units)
            return cls(metadata, labels, units, unit, copies, blocks, n_splits)

        if groups is not None:
            codes = read_groups(metadata.follow_sources(groups), len(labels))
            if codes.any():  # the only group cannot be held out
                return make_plan(codes, "groups")
        elif metadata.has_field(POOL) and (codes := metadata.encode_field(POOL)).any():
            return make_plan(codes, "groups")
        if metadata.has_field(RECORDING):
            recordings = metadata.encode_field(RECORDING)
            n_recordings = count_units(labels, recordings)
            is_each_separate = recordings.max() == copies.max()
            if is_each_separate:
                codes = recordings if duplicates is None else duplicates
                return make_plan(merge_units(recordings, codes), "recordings")
            if np.mean(n_recordings[n_recordings > 0] >= min_recordings) > 0.5:
                return make_plan(recordings, "recordings")
        if metadata.has_field(START):
            blocks = assign_blocks(metadata.encode_spans()[0], labels, n_splits)
            units = encode_labels(labels * n_splits + blocks)[1]
            return make_plan(units, "blocks", blocks)
        if duplicates is not None:
            copies = merge_units(copies, duplicates)
        return make_plan(copies, "series")

    def take(self, rows: IntArray) -> Self:
        """Return the plan for a subset, with the units numbered in order of `rows`."""
        return replace(
            self,
            metadata=self.metadata.take(rows),
            labels=self.labels[rows],
            units=pd.factorize(self.units[rows])[0],
            copies=pd.factorize(self.copies[rows])[0],
            blocks=None if self.blocks is None else self.blocks[rows],
        )

    @cached_property
    def is_original(self) -> NDArray[np.bool_]:
        """The rows that may be tested. In a class with no real row, one a source."""
        is_original = self.metadata.is_original
        if not is_original.all():
            (rows,) = np.nonzero(
                np.bincount(self.labels, is_original)[self.labels] == 0
            )
            is_original[rows[np.unique(self.copies[rows], return_index=True)[1]]] = True
        return is_original

    @cached_property
    def class_sizes(self) -> IntArray:
        """The number of units in which each class occurs."""
        return count_units(self.labels, self.units, self.is_original)

    @cached_property
    def has_independent_units(self) -> bool:
        """Whether one unit may be tested against all the other rows, with no purge."""
        if self.metadata.is_mixed.any():
            pools = self._pools
            if pools is None or count_units(pools, self.units).max() > 1:
                return False
        if self._spans is None:
            return True
        order = np.argsort(self._spans[0], kind="stable")
        (starts, ends), units = self._spans[:, order], self.units[order]
        is_overlapping = starts[1:] < np.maximum.accumulate(ends)[:-1]
        return not (is_overlapping & (units[1:] != units[:-1])).any()

    def split(
        self,
        cv: Any = None,
        *,
        rng: np.random.Generator | None = None,
        keep_classes: bool = False,
        X: Any = None,
    ) -> list[Split]:
        """Return the training and test rows of each fold.

        `cv` is None for `n_splits` folds, a number of folds, a splitter of the
        original rows of `X`, or a list of splits. There are fewer folds if there
        are fewer units. `rng` shuffles the units, unless they are blocks. With
        `keep_classes`, every training part has every class, so a class that lies in
        one unit is never tested.
        """
        if cv is None or isinstance(cv, numbers.Integral):
            splits = self._split_units(int(cv or self.n_splits), rng, keep_classes)
        else:
            splits = self._apply_splitter(cv, X)
        plan = self
        if _is_listed(cv):  # such folds are obeyed, even where they separate equal rows
            plan = replace(self, copies=self.metadata.encode_sources())
        purged = [plan.purge(train, test) for train, test in splits]
        n_classes = np.count_nonzero(np.bincount(self.labels)) if keep_classes else 1
        return [
            (train, test)
            for train, test in purged
            if len(test)
            and np.count_nonzero(np.bincount(self.labels[train])) >= n_classes
        ]

    def hold_out(self, fraction: float, rng: np.random.Generator) -> Split:
        """Return one split that tests about `fraction` of each class."""
        units = self.units if self.blocks is None else self.blocks
        originals = self.is_original
        selected = select_units(units[originals], self.labels[originals], fraction, rng)
        is_tested = np.isin(units, selected)
        train, test = self.purge(np.flatnonzero(~is_tested), np.flatnonzero(is_tested))
        if not len(test) or not len(train):
            raise ValueError(
                "Validation cannot hold out any series without losing a class: each "
                "class has one sample, or lies in one group. Add more series or "
                "groups, or set early_stopping=False."
            )
        return train, test

    def purge(self, train: IntArray, test: IntArray) -> Split:
        """Keep the original test rows, and the training rows unrelated to them."""
        test = test[self.is_original[test]]
        is_related = np.zeros(len(self.labels), dtype=bool)
        is_related[self.copies[test]] = True
        is_related = is_related[self.copies]
        if self._spans is not None:
            starts, ends = self._spans
            n_begun = np.sort(starts[test]).searchsorted(ends)
            is_related |= n_begun > np.sort(ends[test]).searchsorted(starts, "right")
        if (is_mixed := self.metadata.is_mixed).any():
            pools = self._pools
            is_shared = pools is None or np.isin(pools, pools[is_related])
            is_related |= is_mixed & is_shared & ~self.is_original
        return train[~is_related[train]], test

    def warn_about_recordings(self, classes: NDArray[Any]) -> None:
        """Warn of classes that validation cannot tell from their recordings."""
        if self.unit == "groups" or not self.metadata.has_field(RECORDING):
            return
        recordings = self.metadata.encode_field(RECORDING)
        counts = count_units(self.labels, recordings)
        is_held_out = self.unit == "recordings"
        has_few = counts < (2 if is_held_out else min(3, recordings.max() + 1))
        has_few &= count_units(self.labels, self.copies) > counts
        if not has_few.any():
            return
        found = ", ".join(
            f"{name!r} occurs in {count} recording(s)"
            for name, count in zip(
                classes[has_few].tolist(), counts[has_few], strict=True
            )
        )
        effect = (
            "Whole recordings are held out, so such a class is never tested."
            if is_held_out
            else "Whole recordings cannot be held out, so the held-out score may "
            "measure how well the model identifies the recording, and not the class."
        )
        warn(f"The class {found}. {effect} Add recordings of each class.")

    @cached_property
    def _spans(self) -> IntArray | None:
        return self.metadata.encode_spans() if self.metadata.has_field(START) else None

    @cached_property
    def _pools(self) -> IntArray | None:
        is_unknown = np.isnan(self.metadata.table[self.metadata.is_mixed, POOL]).any()
        return None if is_unknown else self.metadata.encode_field(POOL)

    def _split_units(
        self, n_folds: int, rng: np.random.Generator | None, keep_classes: bool
    ) -> Iterable[Split]:
        if self.blocks is None:
            folds = assign_folds(self.units, self.labels, n_folds, rng)
        else:
            folds = self.blocks * n_folds // self.n_splits
        if keep_classes and (is_alone := self.class_sizes[self.labels] == 1).any():
            folds = np.where(np.isin(self.units, self.units[is_alone]), -1, folds)
        for fold in np.flatnonzero(np.bincount(folds[folds >= 0])):
            yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)

    def _apply_splitter(self, cv: Any, X: Any) -> Iterable[Split]:
        """Let a splitter split the originals, and let each copy follow its source."""
        indices = np.arange(len(self.labels))
        if _is_listed(cv):
            for train, test in check_cv(cv).split():
                yield indices[train], indices[test]
            return
        # It sees one original of each set of copies, so that it cannot separate them.
        originals = indices[self.is_original]
        firsts = np.unique(self.copies[originals], return_index=True)[1]
        rows = originals[np.sort(firsts)]
        if X is None or len(rows) < len(indices):
            X = rows if X is None else take_rows(X, rows)
        takes_groups = get_routing_for_object(cv).consumes("split", ["groups"])
        groups = self.units[rows] if takes_groups else None
        for train, test in cv.split(X, self.labels[rows], groups):
            yield (
                indices[np.isin(self.copies, self.copies[rows[train]])],
                indices[np.isin(self.copies, self.copies[rows[test]])],
            )


def _is_listed(cv: Any) -> bool:
    return bool(np.iterable(cv)) or isinstance(cv, PredefinedSplit)
