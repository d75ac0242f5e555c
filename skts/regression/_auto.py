"""The general-purpose regressor of series."""

from dataclasses import KW_ONLY, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_array, column_or_1d

from skts._core import (
    FloatArray,
    Seed,
    SeriesEstimator,
    SeriesLike,
    check_sample_count,
    check_weights,
    estimator,
    make_rng,
    shared_docs,
    track_progress,
    track_tasks,
)
from skts._validation import read_metadata
from skts.classification.base import (
    CrossValidation,
    FeatureBank,
    StaticNames,
    Targets,
    encode_statics,
    fit_static_encoder,
)
from skts.regression._members import fit_member, fit_weights


@estimator
class AutoRegressor(RegressorMixin, SeriesEstimator):
    """A regressor of series that needs no tuning.

    It has the features and the members of
    :class:`~skts.classification.AutoClassifier`, as ridge regressions and forests, and
    weighs them by their held-out errors. Predictions stay within the range of the
    training targets. See :doc:`/regression`.

    Parameters
    ----------
    $static_features
    $series_cv
    $others

    Attributes
    ----------
    summary_ : DataFrame
        A row for each member, with its ``weight`` and its ``held_out_score``. That is
        its coefficient of determination on training series that it was not fitted to.
    held_out_score_ : float
        The same score for the whole ensemble.
    held_out_predictions_ : ndarray of shape (n_series,)
        The predictions behind that score. NaN for a series that was not held out.
    held_out_unit_ : {"groups", "recordings", "blocks", "series"}
        What was held out together.
    static_names_in_ : ndarray of str
        The static features that the model uses, and that `predict` therefore needs.

    See Also
    --------
    skts.classification.AutoClassifier : The same ensemble, for class labels.

    Examples
    --------
    >>> import numpy as np
    >>> from skts.regression import AutoRegressor
    >>> rates = np.random.default_rng(0).uniform(0.2, 0.6, 50)
    >>> X = np.sin(rates[:, None] * np.arange(64))
    >>> model = AutoRegressor(random_state=0).fit(X[:30], rates[:30])
    >>> model.score(X[30:], rates[30:]) > 0.95
    True
    """

    _: KW_ONLY
    static_features: StaticNames = None
    cv: CrossValidation = None
    random_state: Seed = None
    n_jobs: int | None = None
    verbose: bool = False

    @shared_docs
    def fit(
        self,
        X: SeriesLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit the members, and learn their weights from held-out errors.

        Parameters
        ----------
        $X
        y : array-like of shape (n_series,)
            The numeric target of each series.
        sample_weight : array-like of shape (n_series,), default=None
            The weight of each series. Zero removes a series.
        groups : array-like of shape (n_series,), default=None
            Series of one group, such as one machine or one patient, are held out
            together. None takes the recordings from the sample metadata.

        Returns
        -------
        $self
        """
        batch, _ = self._read_training(X)
        n_series, rng = len(batch), make_rng(self.random_state)
        values, metadata = _read_target(y, n_series), read_metadata(X, y, n_series)
        self._encoder = fit_static_encoder(X, self.static_features)
        self.static_names_in_ = np.array(list(self._encoder.categories), dtype=object)
        weights = metadata.follow_sources(sample_weight)
        weights = check_weights(weights, n_series, "sample_weight")
        labels = np.zeros(n_series, dtype=int)
        targets = Targets.read(batch, labels, weights, metadata, groups, self.cv)
        rows, self.held_out_unit_ = targets.rows, targets.plan.unit
        statics, values = encode_statics(X, self._encoder, n_series)[rows], values[rows]
        if len(rows) < n_series:
            batch, targets = batch.take(rows), replace(targets, rows=rows.argsort())
        self._center = np.average(values, weights=targets.weights)
        variance = np.average((values - self._center) ** 2, weights=targets.weights)
        self._scale = np.sqrt(variance) or 1.0
        values = (values - self._center) / self._scale
        self._range = values.min(), values.max()

        bank = FeatureBank.fit(batch, self._channel_names, statics, rng, self.n_jobs)
        self._bank, self._members, held_out = bank, {}, {}
        names, validation = list(bank.columns), targets.validation
        tables = bank.iter_tables(batch, statics, names)
        tasks = track_tasks(self, range(len(names)), "member")
        for _ in track_progress(tasks, self.verbose, "Members", len(names)):
            name, table = next(tables)
            member = fit_member(name, table, values, targets, rng, self.n_jobs)
            self._members[name], held_out[name] = member
        errors = np.array([held_out[name] for name in names]) - values[validation.rows]
        weights = fit_weights(errors, names, validation.shares, validation.size)
        self._weights = dict(zip(names, weights, strict=True))
        errors = np.vstack([errors, weights @ errors])
        tested = values[validation.rows]
        total = np.square(tested - tested @ validation.shares) @ validation.shares
        scores = 1 - errors**2 @ validation.shares / (total or np.nan)
        self.summary_ = pd.DataFrame(
            {"weight": weights, "held_out_score": scores[:-1]},
            pd.Index(names, name="member"),
        )
        self.held_out_score_ = float(scores[-1])
        self.held_out_predictions_ = np.full(n_series, np.nan)
        predictions = self._center + self._scale * (tested + errors[-1])
        self.held_out_predictions_[rows[validation.rows]] = predictions
        return self

    @shared_docs
    def predict(self, X: SeriesLike) -> FloatArray:
        """Predict the target of each series.

        Parameters
        ----------
        $X

        Returns
        -------
        y : ndarray of shape (n_series,)
            The predictions.
        """
        batch, _ = self._read_new(X)
        statics = encode_statics(X, self._encoder, len(batch))
        names = [name for name, weight in self._weights.items() if weight > 0]
        values = np.zeros(len(batch))
        tables = self._bank.iter_chunked_tables(batch, statics, names, self.verbose)
        for rows, name, table in tables:
            predictions = self._members[name].predict(table).clip(*self._range)
            values[rows] += self._weights[name] * predictions
        return self._center + self._scale * values


def _read_target(y: Any, n_series: int) -> FloatArray:
    if y is None:
        raise ValueError(
            "AutoRegressor requires y to be passed, but the target y is None."
        )
    if np.asarray(y).dtype.kind in "mMSU":
        raise ValueError(
            f"y must hold numbers, but has dtype {np.asarray(y).dtype}. Convert "
            "durations to seconds, and use AutoClassifier for class labels."
        )
    values = check_array(y, dtype=float, ensure_2d=False, input_name="y")
    check_sample_count(values, n_series, "y")
    return column_or_1d(np.asarray(values), warn=True)
