"""What is known of each training row: its class, its weight and its folds."""

import numbers
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skts._core import FloatArray, IntArray, encode_labels, read_groups, rules
from skts._validation import (
    FoldPlan,
    Folds,
    SampleMetadata,
    Split,
    ValidationRows,
    find_duplicates,
)

N_FOLDS = 10
# With fewer recordings of a class, a fold trains on one, and cannot learn how they
# differ. Its scores would miscalibrate the model that is trained on all of them.
_MIN_RECORDINGS = 3

_SPLITS = rules.Rule(
    "an iterable of (train, test) rows",
    lambda cv: np.iterable(cv) and not isinstance(cv, str),
)
_SPLITTER = rules.with_method("get_n_splits", "a splitter")
type CrossValidation = Annotated[Any, rules.integer(2) | _SPLITTER | _SPLITS] | None


@dataclass(frozen=True, eq=False)
class Targets:
    """The rows whose weight is not zero. The other attributes refer to those alone.

    Attributes
    ----------
    rows, weights : ndarray
        Their indices in the input, and their weights.
    plan : FoldPlan
        Their classes from 0 up, their metadata, and what is held out together.
    duplicates : ndarray
        One code for rows that are exactly equal.
    given_splits : list of splits or None
        The folds that the user's `cv` means.
    """

    rows: IntArray
    weights: FloatArray
    plan: FoldPlan
    duplicates: IntArray
    given_splits: list[Split] | None

    @classmethod
    def read(
        cls,
        samples: Any,
        labels: IntArray,
        weights: FloatArray,
        metadata: SampleMetadata,
        groups: ArrayLike | None,
        cv: Any,
        max_distinct: float = np.inf,
    ) -> Self:
        """Take every row's values, class code, weight and metadata.

        `samples` is a table or a `Batch`. For `max_distinct`, see `find_duplicates`.
        """
        is_count = cv is None or isinstance(cv, numbers.Integral)
        n_splits = cv or N_FOLDS if is_count else N_FOLDS
        if groups is not None:
            groups = read_groups(metadata.follow_sources(groups), len(labels))

        def build_plan(rows: IntArray) -> tuple[FoldPlan, IntArray]:
            codes = encode_labels(labels[rows])[1]
            values = (samples[row] for row in rows)
            duplicates = find_duplicates(values, codes, max_distinct)
            plan = FoldPlan.build(
                metadata.take(rows),
                codes,
                None if groups is None else np.asarray(groups)[rows],
                n_splits=n_splits,
                duplicates=duplicates,
                min_recordings=_MIN_RECORDINGS,
            )
            return plan, duplicates

        rows = np.flatnonzero(weights)
        plan, duplicates = build_plan(rows)
        splits = None
        if cv is not None and (is_count or len(rows) == len(labels)):
            splits = plan.split(cv)
        elif cv is not None:  # the user's folds refer to all the rows
            indices = np.where(weights > 0, np.cumsum(weights > 0) - 1, -1)
            given = build_plan(np.arange(len(labels)))[0].split(cv)
            sides = ((indices[train], indices[test]) for train, test in given)
            splits = [(train[train >= 0], test[test >= 0]) for train, test in sides]
        return cls(rows, weights[rows], plan, duplicates, splits)

    @property
    def labels(self) -> IntArray:
        """The class codes, from 0."""
        return self.plan.labels

    @property
    def leaves_one_out(self) -> bool:
        """Whether `folds` leave out one unit at a time, as only a ridge can."""
        return self.given_splits is None and self.plan.has_independent_units

    @cached_property
    def splits(self) -> list[Split]:
        """The user's folds, or else the default ones."""
        return self.plan.split() if self.given_splits is None else self.given_splits

    @cached_property
    def folds(self) -> Folds:
        """The finest folds that are safe."""
        plan = self.plan
        if self.leaves_one_out:
            return Folds.from_groups(plan.labels, plan.units, plan.is_original)
        return Folds.from_splits(self.splits, plan.labels, plan.units)

    @cached_property
    def validation(self) -> ValidationRows:
        """The rows that `folds` test."""
        return ValidationRows.gather(
            self.folds, self.labels, self.weights, self.plan.units, self.duplicates
        )

    def select_tested(self, mask: np.ndarray) -> ValidationRows:
        """Describe the rows in `mask` that `folds` test."""
        folds = replace(self.folds, n_tests=self.folds.n_tests * mask)
        return ValidationRows.gather(folds, self.labels, self.weights, self.plan.units)
