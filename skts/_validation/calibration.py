"""The one calibrator: from held-out scores to probabilities."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import brentq, minimize

from skts._core import FloatArray, IntArray
from skts._validation.folds import ValidationRows
from skts._validation.units import assign_folds, count_units

_GAP_LIMITS = 0.02, 0.98
# Each class's reliability is shrunk to the pooled one, which counts as this many rows.
_PRIOR_ROWS = 3
# The reliability of one example, where no class has two to measure it.
_DEFAULT_RELIABILITY = 0.25
# The L2 penalty towards the default parameters, relative to the log loss of one row.
_PENALTY = 2.0
# More rows of a class than this would only slow the search for the parameters.
_MAX_ROWS = 5000
# The range of the logarithm of a temperature, relative to the mean score difference.
_LOG_TEMPERATURE_RANGE = -12, 6


@dataclass(frozen=True)
class Calibration:
    """The map ``scores @ matrix + offsets`` to logits, under equal class priors.

    `held_out_logits` has a row for every training row. Its matrix scaling was fitted
    to other rows, so the tested rows can be scored without bias.
    """

    matrix: FloatArray
    offsets: FloatArray
    held_out_logits: FloatArray


def calibrate_scores(held_out: FloatArray, validation: ValidationRows) -> Calibration:
    """Calibrate estimates of one-hot labels, with a row for every training row."""
    matrix, offsets = _standardize_scores(held_out, validation)
    logits = held_out @ matrix + offsets
    if len(validation.classes) < 2:
        return Calibration(matrix, offsets, logits)
    loss = _LogLoss(validation)
    scale = loss.fit_scale(loss.select_margins(logits))
    matrix, offsets, logits = scale * matrix, scale * offsets, scale * logits
    # Without a signal, left-out rows score below chance. Matrix scaling would take
    # that for one, and reverse the ranking.
    if scale > loss.min_scale:
        margins = loss.select_margins(logits)
        slopes, shifts = loss.fit_matrix(margins)
        matrix, offsets = matrix @ slopes, offsets @ slopes + shifts
        halves = assign_folds(validation.units, validation.labels, 2, None)
        for half in 0, 1:
            rows = validation.rows[halves == half]
            slopes, shifts = loss.fit_matrix(margins, halves != half)
            logits[rows] = logits[rows] @ slopes + shifts
    if prior_weight := _compute_prior_weight(validation):
        untested = _remove_evidence(validation)
        prior_matrix, prior_offsets = _standardize_scores(held_out, untested)
        matrix += prior_weight * (prior_matrix - matrix)
        offsets += prior_weight * (prior_offsets - offsets)
        logits += prior_weight * (held_out @ prior_matrix + prior_offsets - logits)
    return Calibration(matrix, offsets, logits)


def fit_member_weights(
    logits: FloatArray, defaults: FloatArray, validation: ValidationRows
) -> tuple[FloatArray, float]:
    """Return the members' weights, which sum to 1, and a factor for their average.

    `logits` is ``(n_members, n_rows, n_classes)``. With few tested rows, the weights
    stay near their `defaults`.
    """
    defaults = defaults / defaults.sum()
    if len(validation.classes) < 2:
        return defaults, 1.0
    loss = _LogLoss(validation)
    logits = np.stack([loss.select_margins(member) for member in logits])
    weights = loss.fit_weights(logits, defaults)
    weights = weights / weights.sum() if weights.any() else defaults
    scale = loss.fit_scale(np.tensordot(weights, logits, 1))
    prior_weight = _compute_prior_weight(validation)
    return weights + prior_weight * (defaults - weights), scale + prior_weight * (
        1 - scale
    )


def compute_probabilities(
    scores: FloatArray, temperature: float, priors: FloatArray | float = 1
) -> FloatArray:
    """Return a softmax over the classes. A higher score is more probable."""
    odds = priors * np.exp((scores - scores.max(axis=1, keepdims=True)) / temperature)
    return odds / odds.sum(axis=1, keepdims=True)


def fit_temperature(
    scores: FloatArray,
    labels: IntArray,
    weights: FloatArray,
    class_size: float,
    priors: FloatArray | None = None,
) -> float:
    """Return the temperature of `compute_probabilities` with the least log loss.

    `scores` has a row for each held-out series. `class_size` is the effective number
    of independent ones in a class, as in `ValidationRows`.
    """
    n_series, n_classes = scores.shape
    priors = np.full(n_classes, 1 / n_classes) if priors is None else priors
    weights = weights / weights.sum()
    gaps = scores.max(axis=1, keepdims=True) - scores
    unit = float((weights @ gaps).sum()) / n_classes
    if unit == 0:
        return 1.0
    gaps /= unit
    smoothing = _compute_smoothing(class_size, n_classes)
    label_gaps = gaps[np.arange(n_series), labels]
    observed = weights @ ((1 - smoothing) * label_gaps + smoothing * (gaps @ priors))

    def compute_slope(log_temperature: float) -> float:
        """Return the loss's slope, up to a positive factor."""
        odds = np.exp(gaps * -np.exp(-log_temperature))
        return float(weights @ ((odds * gaps) @ priors / (odds @ priors)) - observed)

    lowest, highest = _LOG_TEMPERATURE_RANGE
    if compute_slope(highest) <= 0:
        return unit * float(np.exp(highest))
    if compute_slope(lowest) >= 0:
        return unit * float(np.exp(lowest))
    return unit * float(np.exp(brentq(compute_slope, lowest, highest, xtol=1e-10)))


def balance_weights(labels: IntArray, weights: FloatArray) -> FloatArray:
    """Rescale the weights to give each class the same total, and all a total of 1."""
    totals = np.bincount(labels, weights)
    return weights / totals[labels] / len(totals)


def _compute_smoothing(class_size: float, n_classes: int) -> float:
    """Return the part of a label that is spread over all classes, by Platt's rule.

    A few rows without an error do not prove certainty.
    """
    return n_classes / (n_classes - 1) / (class_size + 2)


def _compute_prior_weight(validation: ValidationRows) -> float:
    """Return how much of a calibration is the default one.

    The rows of a group fail together, so however many they are, they are one trial.
    The weight is 1 for one group in each class, and 0 for independent rows.
    """
    n_groups = count_units(validation.labels, validation.units)[validation.classes]
    group_count = len(n_groups) / np.sum(1 / n_groups)
    weight = (1 - group_count / validation.class_size) / max(group_count - 1, 1) ** 2
    return weight if weight > 1e-9 else 0.0


def _remove_evidence(validation: ValidationRows) -> ValidationRows:
    """Describe the same classes as if no row had been tested."""
    empty = validation.rows[:0]
    return replace(
        validation,
        rows=empty,
        labels=empty,
        units=empty,
        shares=validation.shares[:0],
        sizes=np.maximum(validation.sizes, round(validation.class_size)),
        class_size=0.0,
    )


def _standardize_scores(
    held_out: FloatArray, validation: ValidationRows
) -> tuple[FloatArray, FloatArray]:
    """Return the map that measures scores from their boundaries, in their spreads."""
    midpoints, spreads = _estimate_boundaries(held_out[validation.rows], validation)
    matrix = (np.eye(len(spreads)) - 1 / len(spreads)) / spreads[:, None]
    return matrix, -midpoints @ matrix


def _estimate_boundaries(
    scores: FloatArray, validation: ValidationRows
) -> tuple[FloatArray, FloatArray]:
    """Return, for each class's score, the boundary and the spread of other classes.

    A new member of a small class scores lower than one of a large class, so each
    boundary lies midway between what members and others are expected to score.
    """
    sizes, trained = validation.sizes, validation.trained_sizes
    n_classes = len(sizes)
    is_tested = np.isin(np.arange(n_classes), validation.classes)
    others: Any = is_tested[:, None] & ~np.eye(n_classes, dtype=bool)
    has_others = others.any(axis=0)
    others = others / np.maximum(others.sum(axis=0), 1)
    means = validation.compute_class_means(scores)
    lows = np.sum(others * means, axis=0)

    # The gap was measured with part of the class left out. The Spearman-Brown formula
    # gives the reliability of one example, and from that the gap of the whole class.
    measured = np.clip(means.diagonal() - lows, *_GAP_LIMITS)
    individual = measured / (trained * (1 - measured) + measured)
    is_known = is_tested & has_others
    pooled = np.exp(np.log(individual[is_known]).mean()) if is_known.any() else None
    reliabilities = np.stack(
        [individual, np.full(n_classes, pooled or _DEFAULT_RELIABILITY)]
    )
    gaps = np.average(
        sizes * reliabilities / (1 + (sizes - 1) * reliabilities),
        axis=0,
        weights=np.stack([is_known * trained, np.full(n_classes, _PRIOR_ROWS)]),
    )
    if not is_tested.any():
        gaps[:] = gaps.mean()
        lows[:] = (1 - gaps) / n_classes
    elif not has_others.all():  # one class is tested, so it mirrors the others' gaps
        gaps[is_tested] = gaps[~is_tested].mean()
        lows[is_tested] = (means.diagonal() - gaps)[is_tested]

    variances = np.sum(
        others * validation.compute_class_means((scores - lows) ** 2), axis=0
    )
    variances[~has_others] = variances[has_others].mean() if has_others.any() else 0
    # A prior worth one row keeps the variance of a small sample above zero.
    prior = (n_classes - 1) / n_classes**2
    variances = (validation.size * variances + prior) / (validation.size + 1)
    midpoints, spreads = lows + gaps / 2, (variances * variances.mean()) ** 0.25

    # Classes of one size need the same correction, so much of what differs is noise.
    alike = sizes[:, None] == sizes
    class_share = np.where(is_tested, trained / (trained + 2 * _PRIOR_ROWS), 1)
    pooling = (
        np.diag(class_share) + alike * ((1 - class_share) / alike.sum(axis=1))[:, None]
    )
    return pooling @ midpoints, pooling @ spreads


class _LogLoss:
    """The class-balanced log loss of held-out logits, among the tested classes."""

    def __init__(self, validation: ValidationRows) -> None:
        self.size, self.classes = validation.size, validation.classes
        self.class_size, self.n_all_classes = (
            validation.class_size,
            len(validation.sizes),
        )
        # About one standard error. A floor keeps the ranking when the signal is weak.
        self.min_scale = self.size**-0.5
        members = [np.flatnonzero(validation.labels == code) for code in self.classes]
        self.sample = np.concatenate([m[:: -(-len(m) // _MAX_ROWS)] for m in members])
        self.rows, n_classes = validation.rows[self.sample], len(self.classes)
        self.labels = self.classes.searchsorted(validation.labels[self.sample])
        self.weights = balance_weights(self.labels, validation.shares[self.sample])
        smoothing = _compute_smoothing(self.class_size, n_classes)
        is_label = np.arange(n_classes)[:, None] == self.labels
        self.targets = (1 - smoothing) * is_label + smoothing / n_classes

    def select_margins(self, logits: FloatArray) -> FloatArray:
        """Return the part of a table that counts, with the classes down its rows."""
        part = logits.T[np.ix_(self.classes, self.rows)]
        return part - part.mean(axis=0)

    def fit_scale(self, logits: FloatArray) -> float:
        """Return the best factor for the logits, by temperature scaling."""
        temperature = fit_temperature(
            logits.T, self.labels, self.weights, self.class_size
        )
        return max(1 / temperature, self.min_scale)

    def fit_weights(self, logits: FloatArray, defaults: FloatArray) -> FloatArray:
        """Return the best non-negative weights for a sum of tables of logits."""
        flat = logits.reshape(len(logits), -1)
        return self._minimize_loss(
            lambda weights: (weights @ flat).reshape(logits.shape[1:]),
            lambda errors: flat @ errors.ravel(),
            defaults,
            _PENALTY * max(len(defaults) / 3, 1),
            bounds=[(0, None)] * len(defaults),
        )

    def fit_matrix(
        self, logits: FloatArray, is_used: Any = None
    ) -> tuple[FloatArray, FloatArray]:
        """Return the best linear map of all classes' logits, as slopes and shifts.

        With many rows it recovers a class that lies between others, which least
        squares on one-hot labels would mask. `is_used` selects validation rows.
        """
        slopes, shifts = np.eye(self.n_all_classes), np.zeros(self.n_all_classes)
        columns = slice(None) if is_used is None else is_used[self.sample]
        if len(np.unique(self.labels[columns])) < len(self.classes):
            return slopes, shifts
        logits = logits[:, columns]
        inputs = np.vstack([logits, np.ones(logits.shape[1])])
        shape = len(inputs), len(logits)
        change = self._minimize_loss(
            lambda change: logits + change.reshape(shape).T @ inputs,
            lambda errors: (inputs @ errors.T).ravel(),
            np.zeros(shape).ravel(),
            # Each class has as many slopes as there are classes, but no more rows.
            _PENALTY * max(len(self.classes) / 3, 1),
            columns,
        ).reshape(shape)
        # `select` subtracts the mean of the tested classes' logits.
        slopes[np.ix_(self.classes, self.classes)] += change[:-1] - change[:-1].mean(0)
        shifts[self.classes] = change[-1]
        return slopes, shifts

    def _minimize_loss(
        self,
        to_logits: Callable[[FloatArray], FloatArray],
        to_gradient: Callable[[FloatArray], FloatArray],
        defaults: FloatArray,
        penalty: float,
        columns: Any = slice(None),
        bounds: list[tuple[float, None]] | None = None,
    ) -> FloatArray:
        targets = self.targets[:, columns]
        weights = balance_weights(self.labels[columns], self.weights[columns])
        strength = penalty / (self.size * self.weights[columns].sum())

        def compute_loss(parameters: FloatArray) -> tuple[float, FloatArray]:
            logits = to_logits(parameters)
            logits -= logits.max(axis=0)
            odds = np.exp(logits)
            totals = odds.sum(axis=0)
            loss = weights @ (np.log(totals) - (targets * logits).sum(axis=0))
            gradient = to_gradient((odds / totals - targets) * weights)
            change = parameters - defaults
            return loss + strength * change @ change, gradient + 2 * strength * change

        return minimize(
            compute_loss, defaults, jac=True, method="L-BFGS-B", bounds=bounds
        ).x
