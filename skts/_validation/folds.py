"""Which rows the folds test, and how much evidence their scores give."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from skts._core import FloatArray, IntArray
from skts._validation.plan import Split
from skts._validation.units import count_units


@dataclass(frozen=True)
class Folds:
    """The folds of a cross-validation. A row is tested only while its class is trained.

    Attributes
    ----------
    batches : list of pairs of arrays
        Folds of one size, a fold in each row: the rows left out of training, and
        which of those are tested.
    n_tests : ndarray of shape (n_rows,)
        The number of folds that test each row.
    n_trained : ndarray of shape (n_rows,)
        The number of groups of its class that are trained on when a row is tested.
    """

    batches: list[tuple[IntArray, NDArray[np.bool_]]]
    n_tests: IntArray
    n_trained: FloatArray

    @classmethod
    def from_groups(
        cls, labels: IntArray, groups: IntArray, is_testable: Any = True
    ) -> Self:
        """Leave out one group at a time, and test its rows that are `is_testable`."""
        n_trained = (count_units(labels, groups)[labels] - 1.0) * is_testable
        order = np.argsort(groups, kind="stable")
        sizes, batches = np.bincount(groups)[groups[order]], []
        for size in np.unique(sizes):
            rows = order[sizes == size].reshape(-1, size)
            rows = rows[n_trained[rows].any(axis=1)]
            batches.append((rows, n_trained[rows] > 0))
        return cls(batches, 1 * (n_trained > 0), n_trained)

    @classmethod
    def from_splits(
        cls, splits: Iterable[Split], labels: IntArray, groups: IntArray
    ) -> Self:
        """Leave out all but the training rows of each split."""
        batches: list[tuple[IntArray, NDArray[np.bool_]]] = []
        n_tests, n_trained = np.zeros_like(labels), np.zeros(len(labels))
        for train, test in splits:
            in_train, in_test = np.zeros((2, len(labels)), dtype=bool)
            in_train[train] = in_test[test] = True
            (left_out,) = np.nonzero(~in_train)
            sizes = count_units(labels, groups, train)[labels[left_out]]
            is_tested = in_test[left_out] & (sizes > 0)
            n_tests[left_out] += is_tested
            n_trained[left_out] += is_tested * sizes
            if is_tested.any():
                batches.append((left_out[None], is_tested[None]))
        return cls(batches, n_tests, n_trained / np.maximum(n_tests, 1))

    def compute_share_losses(self, labels: IntArray, weights: FloatArray) -> FloatArray:
        """Return how far each class's share falls in the folds that test each row."""
        totals = np.bincount(labels, weights)
        losses = np.zeros((len(labels), len(totals)))
        for rows, is_tested in self.batches:
            kept, folds = np.tile(totals, (len(rows), 1)), np.indices(rows.shape)[0]
            np.subtract.at(kept, (folds, labels[rows]), weights[rows])
            kept /= kept.sum(axis=1, keepdims=True).clip(np.finfo(float).tiny)
            losses[rows[is_tested]] += totals / totals.sum() - kept[folds[is_tested]]
        return losses / np.maximum(self.n_tests, 1)[:, None]


@dataclass(frozen=True)
class ValidationRows:
    """The training rows that have held-out scores, and how much they tell.

    Attributes
    ----------
    rows, labels, units : ndarray
        The rows, their classes and their groups.
    shares : ndarray
        Each row's share of the weight of its class.
    sizes : ndarray of shape (n_classes,)
        The number of groups of each class.
    trained_sizes : ndarray of shape (n_classes,)
        How many of those a fold trains on, when it tests that class. 0 if none does.
    class_size : float
        The effective number of independent rows in a class.
    """

    rows: IntArray
    labels: IntArray
    units: IntArray
    shares: FloatArray
    sizes: IntArray
    trained_sizes: FloatArray
    class_size: float

    @classmethod
    def gather(
        cls,
        folds: Folds,
        labels: IntArray,
        weights: FloatArray,
        groups: IntArray,
        copies: IntArray | None = None,
    ) -> Self:
        """Describe what `folds` test. Rows with one number in `copies` are equal."""
        rows = np.flatnonzero(folds.n_tests)
        copies = np.arange(len(labels)) if copies is None else copies
        sizes = count_units(labels, groups)
        n_distinct = count_units(labels, copies, rows)
        labels, weights = labels[rows], weights[rows]
        shares = weights / np.bincount(labels, weights)[labels]
        trained: Any = np.bincount(labels, shares * folds.n_trained[rows], len(sizes))
        # The rows of a group tell more than one row would, and less than separate ones.
        effective = np.sqrt(sizes * n_distinct)[n_distinct > 0]
        class_size = len(effective) / np.sum(1 / effective) if len(rows) else 0.0
        return cls(rows, labels, groups[rows], shares, sizes, trained, class_size)

    @classmethod
    def from_splits(
        cls,
        splits: Iterable[Split],
        labels: IntArray,
        weights: FloatArray,
        groups: IntArray,
    ) -> Self:
        """Describe what `splits` test."""
        folds = Folds.from_splits(splits, labels, groups)
        return cls.gather(folds, labels, weights, groups)

    @cached_property
    def classes(self) -> IntArray:
        """The classes that are tested."""
        return np.unique(self.labels)

    @property
    def size(self) -> float:
        """The effective number of rows."""
        return self.class_size * len(self.classes)

    def compute_class_means(self, values: FloatArray) -> FloatArray:
        """Average a table, whose rows are `rows`, within each class."""
        n_classes = len(self.sizes)
        sums = [np.bincount(self.labels, self.shares * v, n_classes) for v in values.T]
        return np.column_stack(sums)

    def compute_balanced_accuracy(self, scores: FloatArray) -> float:
        """Score a table with a row for every training row. NaN if none is tested."""
        is_correct = scores[self.rows].argmax(axis=1) == self.labels
        if not len(is_correct):
            return np.nan
        return float(np.average(is_correct, weights=self.shares))
