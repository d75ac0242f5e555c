"""A ridge classifier whose boundaries are corrected for rare classes."""

from dataclasses import KW_ONLY, replace
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from skts._core import FloatArray, estimator, iter_chunks, rules, shared_docs
from skts._validation import (
    Folds,
    balance_weights,
    calibrate_scores,
    count_units,
    read_metadata,
)
from skts.classification._base import BaseBalancedClassifier
from skts.classification._least_squares import RidgePath, solve_ridge
from skts.classification._targets import Targets

_DTYPES = [np.float64, np.float32]
_DECIMALS = 10
_CHUNK_VALUES = 2**18


@estimator
class BalancedRidgeClassifier(BaseBalancedClassifier):
    """A ridge classifier for any table of features, with rare classes or few rows.

    With many features, a linear model ranks new rows well, but puts its decision
    boundary too near a minority class. Class weights barely move it. This classifier
    scores each training row as if it had been left out, which needs no refit. From
    those held-out scores it chooses the penalty, places the boundary of each class,
    and calibrates its probabilities. See :doc:`/classification`.

    It standardises the features itself, so it needs no scaler.

    Parameters
    ----------
    alphas : float or sequence of float, default=(0.01, 0.03, 0.1, 0.3, 1, 3)
        The penalties to choose from. To get the `alpha` of scikit-learn's ridge,
        multiply one by the number of features.
    $class_prior
    cv : int, splitter or iterable, default=None
        The folds that give the held-out scores. None leaves out one group, recording
        or row at a time, or makes ten folds where rows must be purged. An int gives
        that many folds. See :doc:`/validation`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    class_prior_ : ndarray of shape (n_classes,)
        The priors, which sum to 1.
    alpha_ : float
        The penalty with the least held-out squared error.
    coef_ : ndarray of shape (n_classes, n_features), or (1, n_features) for two classes
        The weights of `decision_function`, in the features' own units.
    intercept_ : ndarray of shape (n_classes,) or (1,)
        Its constant terms.
    held_out_logits_ : ndarray of shape (n_samples, n_classes)
        Each training row's logits under equal priors, from the fit that left it out.
        NaN for a row that cannot be left out, such as the only one of its class.
    held_out_score_ : float
        The balanced accuracy of those logits.
    held_out_unit_ : {"groups", "recordings", "blocks", "series"}
        What was held out together.

    See Also
    --------
    AutoClassifier : Takes series, and combines this classifier with trees.
    sklearn.linear_model.RidgeClassifierCV : Has no correction and no probabilities.

    Notes
    -----
    Time grows with the longer side of the table, and with the square of the shorter.
    Temporary memory stays within scikit-learn's ``working_memory``. Where both sides
    are too long for that (over 4,300 by default), the classifier averages ridge
    regressions on subsets of the columns.

    References
    ----------
    The calibration is the temperature scaling and matrix scaling of Guo, Pleiss, Sun
    and Weinberger, "On calibration of modern neural networks", ICML 2017.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from skts.classification import BalancedRidgeClassifier
    >>> X, digit = load_digits(return_X_y=True)
    >>> model = BalancedRidgeClassifier().fit(X[:100], digit[:100] == 0)
    >>> model.predict(X[100:103]).tolist(), digit[100:103].tolist()
    ([False, True, False], [4, 0, 5])
    """

    alphas: Annotated[ArrayLike, rules.POSITIVE | rules.sequence_of(rules.POSITIVE)] = (
        0.01,
        0.03,
        0.1,
        0.3,
        1,
        3,
    )
    _: KW_ONLY
    class_prior: Any = "balanced"
    cv: Any = None

    @shared_docs
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit the regression, and calibrate it on held-out scores.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features, as a dense table without missing values.
        y : array-like of shape (n_samples,)
            The class labels. A class may have a single row.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row within its class. Zero removes a row.
        groups : array-like of shape (n_samples,), default=None
            Rows of one group, such as one machine or one patient, are left out
            together. None takes the recordings from the sample metadata. If the table
            has more columns than distinct rows, a row is left out with its duplicates.

        Returns
        -------
        $self
        """
        self._check_parameters()
        table = self._read_table(X, reset=True)
        metadata = read_metadata(X, y, len(table))
        # With more distinct rows than columns, equal rows may be separate
        # observations, and a linear model cannot memorise them.
        targets = self._read_targets(
            table, metadata, y, sample_weight, groups, max_distinct=table.shape[1]
        )
        return self._fit_targets(table, targets)

    def _fit_targets(self, table: FloatArray, targets: Targets) -> Self:
        """Fit to checked input, once `classes_` and `class_prior_` are set."""
        rows, labels, duplicates = targets.rows, targets.labels, targets.duplicates
        alphas, validation = (
            np.atleast_1d(self.alphas).astype(float),
            targets.validation,
        )
        scaled = balance_weights(labels, targets.weights) * (duplicates.max() + 1)
        path, fold_weights = _solve_path(table, targets, scaled, alphas)
        one_hot, tested = np.eye(len(self.classes_))[labels], validation.rows
        # Here a class counts by its size, to which copies add nothing.
        counts = scaled * count_units(labels, duplicates)[labels]
        errors = [
            counts[tested] @ np.square(scores - one_hot)[tested].sum(axis=1)
            for scores in path.held_out
        ]
        best = np.argmin(errors)
        self.alpha_ = float(alphas[best])

        shifts, spreads = _estimate_fold_bias(targets, fold_weights)
        # Constant features leave only rounding errors, which depend on the label.
        scores = (path.held_out[best] + shifts).round(_DECIMALS)
        calibration = calibrate_scores(scores, validation)
        matrix, offsets = calibration.matrix, calibration.offsets
        logits = calibration.held_out_logits
        logits = logits - logits.mean(axis=1, keepdims=True)
        centers = scaled[tested] @ logits[tested] / (scaled[tested].sum() or 1)
        logits = (centers + (logits - centers) / spreads).round(_DECIMALS)
        self.held_out_score_ = validation.compute_balanced_accuracy(logits)
        self.held_out_logits_ = np.full((len(table), len(offsets)), np.nan)
        self.held_out_logits_[rows[tested]] = logits[tested]
        coef = matrix.T @ path.coef[best]
        intercept = path.intercept[best] @ matrix + offsets + np.log(self.class_prior_)
        if len(coef) == 2:
            coef, intercept = np.diff(coef, axis=0), np.diff(intercept)
        self.coef_, self.intercept_ = coef, intercept
        return self

    def _read_table(self, X: ArrayLike, reset: bool) -> FloatArray:
        if getattr(X, "ndim", 2) == 3:
            raise ValueError(
                "BalancedRidgeClassifier takes a table of features, but X has three "
                "dimensions. For series, put skts.features.RocketTransform before it "
                "in a pipeline, or use AutoClassifier."
            )
        return validate_data(self, X, reset=reset, dtype=_DTYPES)

    def _compute_logits(self, X: ArrayLike) -> FloatArray:
        check_is_fitted(self)
        table = self._read_table(X, reset=False)
        logits = np.zeros((len(table), len(self.classes_)))
        # In chunks, since a float32 table is converted.
        for rows in iter_chunks(len(table), _CHUNK_VALUES // table.shape[1]):
            scores = table[rows] @ self.coef_.T + self.intercept_
            logits[rows, -len(self.coef_) :] = scores
        return logits

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = False
        return tags


def _solve_path(
    table: FloatArray, targets: Targets, weights: FloatArray, alphas: FloatArray
) -> tuple[RidgePath, FloatArray]:
    """Return the solution for each penalty, and the rows' weights in the folds."""
    rows, labels, folds = targets.rows, targets.labels, targets.folds
    originals = targets.weights * targets.plan.is_original
    in_folds = ~targets.plan.metadata.is_mixed | targets.leaves_one_out
    for train, test in [] if in_folds.all() else targets.splits:
        in_folds[train] = in_folds[test] = True
    if in_folds.all():
        path = solve_ridge(table, rows, labels, weights, folds, alphas, originals)
        return path, weights
    no_folds = replace(folds, batches=[])
    path = solve_ridge(table, rows, labels, weights, no_folds, alphas, originals)
    # Every fold purges a resampler's mixed rows. Their originals take that weight, or
    # else the boundary would be corrected for an imbalance that is gone.
    kept, indices = np.flatnonzero(in_folds), in_folds.cumsum() - 1
    totals, labels = np.bincount(labels, weights), labels[kept]
    factors = totals[labels] / np.bincount(labels, weights[kept])[labels]
    weights = np.bincount(kept, weights[kept] * factors, len(rows))
    splits = [(indices[train], indices[test]) for train, test in targets.splits]
    folds = Folds.from_splits(splits, labels, targets.plan.units[kept])
    held_out = solve_ridge(
        table, rows[kept], labels, weights[kept], folds, alphas, originals[kept]
    ).held_out
    path.held_out[:, kept, : held_out.shape[2]] = held_out
    return path, weights


def _estimate_fold_bias(
    targets: Targets, weights: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return how far the folds lower each score's mean, and its relative spread.

    Leaving a row out lowers its own class's share, and with that both. The model that
    predicts has no such bias. A wide table follows the shares by count, and a narrow
    one those by `weights`, so the smaller change is taken.
    """
    labels, duplicates = targets.labels, targets.duplicates
    originals = targets.weights * targets.plan.is_original
    totals = np.bincount(duplicates, originals)[duplicates]
    counts = originals / np.where(totals > 0, totals, 1)
    by_count = targets.folds.compute_share_losses(labels, counts)
    by_weight = targets.folds.compute_share_losses(labels, weights)
    shifts = np.where(np.abs(by_count) < np.abs(by_weight), by_count, by_weight)
    shares = np.bincount(labels, counts) / counts.sum()
    return shifts, np.sqrt(1 - np.minimum(by_count / shares, 0.5))
