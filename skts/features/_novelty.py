"""How far a series is from the training data, and how far is abnormal."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from skts._core import (
    Batch,
    FloatArray,
    IntArray,
    Seed,
    SeriesLike,
    iter_chunks,
    make_rng,
    read_batch,
)
from skts._validation import FoldPlan, Split, read_metadata
from skts.features._intervals import IntervalFeatures
from skts.features._rocket import RocketTransform
from skts.features._spectral import SpectralFeatures

# A distance needs only a sample of each table's columns, and of the training rows.
MAX_NOVELTY_COLUMNS, _MAX_REFERENCES = 320, 1000
# A feature's variance is mostly that within the classes, and partly the total one.
_WITHIN_CLASS_SHARE = 0.8
# A smaller standard deviation, in standardised units, is a rounding error.
_MIN_DEVIATION = 1e-5
# An outlier is this many times farther than this quantile of the held-out series.
_OUTLIER_RATIO, _OUTLIER_QUANTILE = 1.5, 0.99


def sample_originals(plan: FoldPlan, size: int, rng: np.random.Generator) -> IntArray:
    """Draw up to `size` original rows, from each class in turn."""
    order = rng.permutation(np.flatnonzero(plan.is_original))
    order = order[np.argsort(plan.labels[order], kind="stable")]
    ranks = np.arange(len(order)) - plan.labels[order].searchsorted(plan.labels[order])
    return order[np.argsort(ranks, kind="stable")[:size]]


def flag_changed_constants(
    scores: FloatArray, offset: float, batch: Batch, centers: FloatArray, scales: Any
) -> FloatArray:
    """Make a series an outlier if a channel that was constant in training differs.

    Such a channel has no unit, so no feature sees it.
    """
    if scales.all():
        return scores
    values, constants = batch.values[:, scales == 0], centers[scales == 0]
    differs = ~np.isclose(values, constants, rtol=1e-6, atol=0).all(axis=1)
    is_changed = np.logical_or.reduceat(differs, batch.offsets[:-1])
    return np.where(is_changed, np.minimum(scores, 2 * offset), scores)


class _NeighborIndex:
    """Finds the nearest training row, in standardised and weighted features."""

    def __init__(self, table: FloatArray, labels: IntArray, weights: FloatArray):
        members = labels == np.unique(labels)[:, None]
        self.centers = table.mean(axis=0, dtype=float)
        deviations = table - self.centers
        means = members @ deviations / members.sum(axis=1, keepdims=True)
        variances = np.square(deviations).mean(axis=0)
        variances -= _WITHIN_CLASS_SHARE * members.mean(axis=1) @ np.square(means)
        varies = variances > _MIN_DEVIATION**2
        self.factors = varies / np.sqrt(np.where(varies, variances, 1))
        self.roots = np.sqrt(weights).astype(np.float32)
        self.points = self._embed_rows(table)
        self.norms = np.vecdot(self.points, self.points)

    def _embed_rows(self, table: FloatArray) -> FloatArray:
        scores = ((table - self.centers) * self.factors).clip(-1e15, 1e15)
        scores = scores.astype(np.float32)
        # Beyond two deviations a feature grows as a root, so that none dominates.
        return scores * self.roots / np.sqrt(np.sqrt(1 + np.square(scores / 2)))

    def query(self, table: FloatArray) -> tuple[FloatArray, IntArray]:
        """Return each row's distance to its nearest point, and that point's index."""
        distances, indices = np.empty(len(table)), np.empty(len(table), dtype=int)
        for rows in iter_chunks(len(table), _MAX_REFERENCES):
            points = self._embed_rows(table[rows])
            indices[rows] = (self.norms - 2 * (points @ self.points.T)).argmin(axis=1)
            gaps = np.subtract(points, self.points[indices[rows]], dtype=float)
            distances[rows] = np.sqrt(np.vecdot(gaps, gaps))
        return distances, indices


@dataclass(frozen=True, eq=False)
class TableNovelty:
    """Minus the distance to the nearest training row, in typical held-out distances.

    `unit` is their median.
    `held_out_scores` is NaN for an untested row. A score below `offset` is an outlier.
    """

    index: _NeighborIndex
    unit: float
    held_out_scores: FloatArray
    offset: float

    @classmethod
    def fit(
        cls,
        table: FloatArray,
        weights: FloatArray,
        plan: FoldPlan,
        splits: Sequence[Split],
        rng: np.random.Generator,
    ) -> Self:
        """Index the original rows, with `weights` for the columns."""
        labels, references = plan.labels, sample_originals(plan, _MAX_REFERENCES, rng)
        distances = np.full(len(table), np.nan)
        is_class_trained = np.zeros(len(table), dtype=bool)
        for train, test in splits:
            if len(rows := np.intersect1d(train, references)):
                index = _NeighborIndex(table[rows], labels[rows], weights)
                distances[test] = index.query(table[test])[0]
                is_class_trained[test] = np.isin(labels[test], labels[rows])
        # A row whose class was held out with it is no example of a normal distance.
        is_typical = distances > 0
        is_typical &= is_class_trained | ~(is_typical & is_class_trained).any()
        unit, offset = 1.0, -np.inf
        if is_typical.any():
            unit, limit = np.quantile(distances[is_typical], [0.5, _OUTLIER_QUANTILE])
            offset = -_OUTLIER_RATIO * float(limit / unit)
        index = _NeighborIndex(table[references], labels[references], weights)
        return cls(index, unit, -distances / unit, offset)

    def score(self, table: FloatArray) -> FloatArray:
        """Return about -1 for a typical new row, and less for an unusual one."""
        return -self.index.query(table)[0] / self.unit


class NoveltyModel:
    """`TableNovelty` on its own features, for a classifier that has no such score."""

    def __init__(self, random_state: Seed = None) -> None:
        self.random_state = random_state

    def fit(self, X: SeriesLike) -> Self:
        """Fit to the series, and set `offset_` from held-out recordings or blocks."""
        batch, rng = read_batch(X)[0], make_rng(self.random_state)
        self._transforms = [
            RocketTransform(MAX_NOVELTY_COLUMNS, random_state=int(rng.integers(2**32))),
            IntervalFeatures(max_features=MAX_NOVELTY_COLUMNS),
            SpectralFeatures(max_features=MAX_NOVELTY_COLUMNS),
        ]
        widths = np.array([t.fit(batch).n_features_out_ for t in self._transforms])
        metadata = read_metadata(X, None, len(batch))
        plan = FoldPlan.build(metadata, np.zeros(len(batch), dtype=int))
        table, weights = self._compute_table(batch), np.repeat(1 / widths, widths)
        self._novelty = TableNovelty.fit(table, weights, plan, plan.split(), rng)
        self.offset_ = self._novelty.offset
        return self

    def score_samples(self, X: SeriesLike) -> FloatArray:
        """Score series whose channels are those of `fit`, in the same order."""
        batch, first = read_batch(X)[0], self._transforms[0]
        scores = self._novelty.score(self._compute_table(batch))
        return flag_changed_constants(
            scores, self.offset_, batch, first.centers_, first.scales_
        )

    def _compute_table(self, X: SeriesLike) -> FloatArray:
        batch = read_batch(X)[0]
        return np.hstack([t._transform_batch(batch) for t in self._transforms])
