"""The members of AutoClassifier, and their weighted sum."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.pipeline import Pipeline

from skts._core import FloatArray
from skts._validation import ValidationRows, fit_member_weights
from skts.classification._bank import MEMBERS, FeatureBank
from skts.classification._ridge import BalancedRidgeClassifier
from skts.classification._steps import _Clip
from skts.classification._targets import Targets
from skts.classification._trees import _CalibratedTrees

# A ridge with more coefficients than this stores them as float32.
_MANY_COEFFICIENTS = 2**18
# The weights behind a row's held-out probabilities are fitted to the other parts.
_N_WEIGHT_PARTS = 3
# A member with less weight is not worth its time in a prediction.
_MIN_WEIGHT = 0.02


def fit_member(
    name: str,
    table: FloatArray,
    targets: Targets,
    bank: FeatureBank,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> Pipeline:
    """Fit a member to its table. If that is all of one transform, prepend its steps."""
    (key, columns), *others = bank.columns[name].items()
    steps: list[tuple[str, Any]] = []
    if not others and isinstance(columns, slice):
        *preprocessing, transformer = bank.steps[key]
        steps += [("preprocessing", step) for step in preprocessing]
        steps.append(("features", transformer))
    if max_features := MEMBERS[name].max_features:
        trees = _CalibratedTrees(max_features, int(rng.integers(2**32)), n_jobs)
        return Pipeline([*steps, ("trees", trees.fit(table, targets))])
    clip, ridge = _Clip().fit(table), BalancedRidgeClassifier()
    ridge.classes_ = np.unique(targets.labels)
    ridge.class_prior_ = np.full(len(ridge.classes_), 1 / len(ridge.classes_))
    ridge.n_features_in_, ridge.held_out_unit_ = table.shape[1], targets.plan.unit
    ridge._fit_targets(clip.clip(table), targets)
    if ridge.coef_.size > _MANY_COEFFICIENTS:
        ridge.coef_ = ridge.coef_.astype(np.float32)
    return Pipeline([*steps, ("clip", clip), ("ridge", ridge)])


def compute_member_logits(member: Pipeline, table: FloatArray) -> FloatArray:
    """Return log-probabilities under equal priors, with no check. It clips `table`."""
    model = member.steps[-1][1]
    if isinstance(model, _CalibratedTrees):
        logits = model.compute_logits(table)
    else:
        table = member.steps[-2][1].clip(table).astype(float)
        logits = table @ model.coef_.T + model.intercept_
        logits = logits * [0, 1] if len(model.coef_) == 1 else logits
    return logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)


@dataclass(frozen=True)
class Weighting:
    """The members' weights, the factor of their average, and its held-out results."""

    weights: FloatArray
    inverse_temperature: float
    held_out_logits: FloatArray
    held_out_score: float
    signal_to_noise: FloatArray


def weigh_members(
    logits: FloatArray, names: Iterable[str], targets: Targets
) -> Weighting:
    """Weigh by held-out `logits`, of shape ``(n_members, n_rows, n_classes)``."""
    is_tested = ~np.isnan(logits).any(axis=(0, 2))
    defaults = np.array([MEMBERS[name].weight for name in names])

    def fit_weights(validation: ValidationRows) -> tuple[FloatArray, float]:
        ratios = _compute_signal_to_noise(logits, validation)
        weights, scale = fit_member_weights(logits, defaults * ratios**2, validation)
        weights *= weights >= _MIN_WEIGHT
        return weights / weights.sum(), scale

    parts = np.zeros(len(is_tested), dtype=int)
    for index, (_, test) in enumerate(targets.splits):
        parts[test] = index % _N_WEIGHT_PARTS
    validation = targets.select_tested(is_tested)
    weights, scale = fit_weights(validation)
    held_out = np.full(logits.shape[1:], np.nan)
    for part in np.unique(parts[is_tested]):
        others = targets.select_tested(is_tested & (parts != part))
        part_weights = fit_weights(others)[0]
        mask = is_tested & (parts == part)
        held_out[mask] = scale * np.tensordot(part_weights, logits[:, mask], 1)
    score = validation.compute_balanced_accuracy(held_out)
    ratios = _compute_signal_to_noise(logits, validation)
    return Weighting(weights, scale, held_out, score, ratios)


def _compute_signal_to_noise(
    logits: FloatArray, validation: ValidationRows
) -> FloatArray:
    """Divide the variance of the probabilities that the labels explain by the rest.

    Accuracy and log loss saturate once every held-out row is correct. This ratio still
    tells a member whose margins are all wide from one with some narrow margins.
    """
    classes = validation.classes
    if len(classes) < 2:
        return np.ones(len(logits))
    expected = (validation.labels[:, None] == classes) - 1 / len(classes)
    weighted = validation.shares[:, None] * expected
    explained = np.zeros(len(logits))
    for index, member_logits in enumerate(logits):
        actual = softmax(member_logits[np.ix_(validation.rows, classes)], axis=1)
        actual -= 1 / len(classes)
        if (covariance := np.vdot(weighted, actual)) > 0:
            variance = (validation.shares @ np.square(actual)).sum()
            explained[index] = covariance**2 / variance / np.vdot(weighted, expected)
    # This much is explained by chance, and is added so that no weight is zero.
    chance = 1 / (validation.size * (len(classes) - 1))
    return (explained + chance) / (1 - explained + 1e-3)
