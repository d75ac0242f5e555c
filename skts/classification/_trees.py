"""Extremely randomised trees, calibrated like the ridge."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import log_softmax
from sklearn.base import BaseEstimator

from skts._core import FloatArray, VersionedMixin, make_rng
from skts._validation import Folds, ValidationRows, calibrate_scores
from skts.classification._forest import grow_forest
from skts.classification._targets import Targets


@dataclass(eq=False, repr=False)
class _CalibratedTrees(VersionedMixin, BaseEstimator):
    """A forest whose held-out scores come from the folds.

    Trees make no mistakes on their own rows, and with groups an out-of-bag score would
    leak.
    """

    max_features: str | float
    random_state: int
    n_jobs: int | None

    def fit(self, X: FloatArray, targets: Targets) -> Self:
        """Grow the trees, and calibrate their votes."""
        y, units, rows = targets.labels, targets.plan.units, np.arange(len(X))
        folds = Folds.from_splits(targets.splits, y, units)
        validation = ValidationRows.gather(folds, y, targets.weights, units)
        splits = [(a, b[np.isin(y[b], y[a])]) for a, b in targets.splits]
        trained = [np.unique(y[train]) for train, _ in splits]
        if len(validation.classes) < 2 or len(set().union(*trained)) <= y.max():
            splits.append((rows, rows[:0]))
            trained.append(np.unique(y))
        rng = make_rng(self.random_state)
        self.forest_, n_trees, held_out = grow_forest(
            X, y, targets.weights, splits, self.max_features, rng, self.n_jobs
        )
        # A fold that left out a whole class does not vote on it.
        self.n_voters_ = n_trees * np.bincount(np.concatenate(trained))
        held_out /= np.maximum(folds.n_tests, 1)[:, None]
        calibration = calibrate_scores(held_out, validation)
        self.matrix_, self.offsets_ = calibration.matrix, calibration.offsets
        logits = self.held_out_logits_ = calibration.held_out_logits
        self.held_out_score_ = validation.compute_balanced_accuracy(logits)
        logits[folds.n_tests == 0] = np.nan
        return self

    def compute_logits(self, X: FloatArray) -> FloatArray:
        """Return the logits, under equal class priors."""
        shares = self.forest_.sum_outputs(X) / self.n_voters_
        return shares @ self.matrix_ + self.offsets_

    def predict_log_proba(self, X: FloatArray) -> FloatArray:
        """Return the log-probabilities, under equal class priors."""
        return log_softmax(self.compute_logits(X), axis=1)
