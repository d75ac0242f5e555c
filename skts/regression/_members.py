"""The members of AutoRegressor, and their weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import nnls

from skts._core import FloatArray
from skts.classification.base import MEMBERS, Clip, Targets, grow_forest, solve_ridge

_ALPHAS = np.array([0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30])
# The penalty towards the default weights, in squared errors of one independent row.
_WEIGHT_PENALTY = 8.0


@dataclass(frozen=True, eq=False)
class _Ridge:
    clip: Clip
    coef: FloatArray
    intercept: float

    def predict(self, table: FloatArray) -> FloatArray:
        return self.clip.clip(table) @ self.coef + self.intercept


@dataclass(frozen=True, eq=False)
class _Trees:
    forest: Any

    def predict(self, table: FloatArray) -> FloatArray:
        return self.forest.sum_outputs(table)[:, 0] / len(self.forest.offsets)


def fit_member(
    name: str,
    table: FloatArray,
    y: FloatArray,
    targets: Targets,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> tuple[_Ridge | _Trees, FloatArray]:
    """Return the fitted member, and its held-out predictions of the tested rows."""
    rows, tested = np.arange(len(y)), targets.validation.rows
    weights = targets.weights / targets.weights.mean()
    if max_features := MEMBERS[name].max_features:
        splits = targets.splits or [(rows, rows[:0])]
        forest, _, sums = grow_forest(
            table, y, weights, splits, max_features, rng, n_jobs
        )
        n_tests = np.bincount(np.concatenate([s[1] for s in splits]), minlength=len(y))
        return _Trees(forest), sums[tested, 0] / np.maximum(n_tests[tested], 1)
    clip = Clip().fit(table)
    path = solve_ridge(
        clip.clip(table), rows, y[:, None], weights, targets.folds, _ALPHAS, weights
    )
    held_out = path.held_out[:, tested, 0].clip(y.min(), y.max())
    best = np.argmin(np.square(held_out - y[tested]) @ weights[tested])
    return _Ridge(clip, path.coef[best, 0], path.intercept[best, 0]), held_out[best]


def fit_weights(
    errors: FloatArray, names: list[str], row_weights: FloatArray, size: float
) -> FloatArray:
    """Weigh the members by their held-out `errors`, in standard deviations of y.

    `errors` has a row for each member, and `size` is the effective number of columns.
    """
    defaults = np.array([MEMBERS[name].weight for name in names], dtype=float)
    if not errors.size:
        return defaults / defaults.sum()
    errors = errors * np.sqrt(row_weights / row_weights.sum())
    losses = np.square(errors).sum(axis=1) + 1e-9
    defaults *= ((np.maximum(1 - losses, 0) + 1 / size) / losses) ** 2
    defaults /= defaults.sum()
    # The last equation, with its large factor, makes the weights sum to 1.
    root, identity = np.sqrt(_WEIGHT_PENALTY / size), np.eye(len(names))
    matrix = [errors.T / np.sqrt(losses.min()), root * identity, [[1e3] * len(names)]]
    vector = [np.zeros(errors.shape[1]), root * defaults, [1e3]]
    weights = nnls(np.vstack(matrix), np.concatenate(vector))[0]
    return weights / weights.sum()
