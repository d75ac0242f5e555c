"""The general-purpose classifier of series."""

from collections.abc import Sized
from dataclasses import KW_ONLY, replace
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import softmax

from skts._core import (
    Batch,
    FloatArray,
    Seed,
    SeriesLike,
    estimator,
    make_rng,
    read_batch,
    rules,
    shared_docs,
    take_rows,
    track_progress,
    track_tasks,
)
from skts._validation import SampleMetadata, read_metadata
from skts.classification._augmentation import augment_training_set
from skts.classification._bank import FeatureBank
from skts.classification._base import BaseBalancedClassifier
from skts.classification._ensemble import (
    compute_member_logits,
    fit_member,
    weigh_members,
)
from skts.classification._novelty import compute_novelty_weights, sample_novelty_columns
from skts.classification._self_training import SelfTraining, fit_self_training
from skts.classification._static_features import (
    StaticNames,
    encode_statics,
    fit_static_encoder,
)
from skts.classification._targets import Targets
from skts.features.base import TableNovelty, flag_changed_constants

_NOVELTY = "novelty"


@estimator
class AutoClassifier(BaseBalancedClassifier):
    """An accurate classifier for few or imbalanced series, which needs no tuning.

    It is an ensemble of ridge classifiers and extremely randomised trees. Its members
    see convolutions, shapelets, interval statistics, spectra, the levels of the
    channels and their covariances. Their logits are averaged, with weights that are
    learned from held-out scores. See :doc:`/classification`.

    Series may have several channels, in any units, and unequal lengths.

    Parameters
    ----------
    $static_features
    augmenter : resampler, default=None
        Adds synthetic series to the training set. Each stays in the fold of its source
        series.
    $class_prior
    $series_cv
    $others

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    class_prior_ : ndarray of shape (n_classes,)
        The priors, which sum to 1.
    summary_ : DataFrame
        A row for each member, with its ``weight`` and its ``held_out_score``. That is
        its balanced accuracy on training series that it was not fitted to. With
        `X_unlabeled`, the last row is the ``self-training`` model.
    held_out_score_ : float
        The same score for the whole ensemble. With few series it is a little too high,
        because the decision boundaries are fitted to the same scores.
    held_out_proba_ : ndarray of shape (n_series, n_classes)
        Each training series' probabilities under `class_prior`, from members that were
        not fitted to it. NaN for a series that was not held out, such as a synthetic
        one or the only one of its class.
    held_out_score_samples_ : ndarray of shape (n_series,)
        Each training series' `score_samples`, against the rest of the training data.
    offset_ : float
        A series whose `score_samples` is lower is far outside the training data. It is
        1.5 times the first percentile of the held-out scores.
    held_out_unit_ : {"groups", "recordings", "blocks", "series"}
        What was held out together.
    members_ : dict of Pipeline
        The fitted members, whose classes are indices into `classes_`. Those that have
        a step ``"features"`` take series with standardised channels.
    centers_, scales_ : ndarray of shape (n_channels,)
        What is subtracted from each channel, and what it is then divided by.
    static_names_in_ : ndarray of str
        The static features that the model uses, and that `predict` therefore needs.

    See Also
    --------
    BalancedRidgeClassifier : The linear members, for any table of features.
    skts.preprocessing.make_windows : Cuts a sensor log into series.
    skts.inspection.channel_importance : Tells which channels the model uses.

    Notes
    -----
    Above 3,000 series the members get fewer features, down to a fifth at 15,000 series.
    The features of the linear members are clipped to their range in training.

    With an `augmenter`, the original series are split into at most five folds by
    default. A resampler that mixes series then combines only series of one fold.

    References
    ----------
    Geurts, Ernst and Wehenkel, "Extremely randomized trees", Machine Learning, 2006.

    For the features, see :class:`~skts.features.RocketTransform`,
    :class:`~skts.features.IntervalFeatures`,
    :class:`~skts.features.SpectralFeatures` and
    :class:`~skts.shapelets.DilatedShapeletTransform`.

    Examples
    --------
    >>> from skts.classification import AutoClassifier
    >>> from skts.datasets import load_trace
    >>> X_train, y_train, X_test, y_test = load_trace()
    >>> model = AutoClassifier(random_state=0).fit(X_train[:20], y_train[:20])
    >>> model.score(X_test, y_test) > 0.95
    True
    >>> model.summary_.columns.tolist()
    ['weight', 'held_out_score']
    """

    _: KW_ONLY
    static_features: StaticNames = None
    augmenter: Annotated[
        Any, rules.NONE | rules.with_method("fit_resample", "a resampler")
    ] = None
    class_prior: Any = "balanced"
    cv: Any = None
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
        X_unlabeled: SeriesLike | None = None,
    ) -> Self:
        """Fit the members, and learn their weights from held-out scores.

        Parameters
        ----------
        $X
        y : array-like of shape (n_series,)
            The class labels. A class may have a single series.
        sample_weight : array-like of shape (n_series,), default=None
            The weight of each series within its class. Zero removes a series.
        groups : array-like of shape (n_series,), default=None
            Series of one group, such as one machine or one patient, are held out
            together. None takes the recordings from the sample metadata.
        X_unlabeled : array-like of shape (n_unlabeled, ...), default=None
            Series without labels, for self-training. They are ignored if their classes
            do not seem to have the shares of those in `y`. At most 400 are drawn.

        Returns
        -------
        $self
        """
        batch, _ = self._read_training(X)
        n_series, rng = len(batch), make_rng(self.random_state)
        self._encoder = fit_static_encoder(X, self.static_features)
        self.static_names_in_ = np.array(list(self._encoder.categories), dtype=object)
        statics = encode_statics(X, self._encoder, n_series)
        metadata = read_metadata(X, y, n_series)
        targets = self._read_targets(batch, metadata, y, sample_weight, groups)
        rows, unlabeled = targets.rows, self._read_unlabeled(X_unlabeled)
        if len(rows) < n_series:
            X, batch, statics = take_rows(X, rows), batch.take(rows), statics[rows]
            targets = replace(targets, rows=np.arange(len(rows)))
        if self.augmenter is not None:
            batch, targets, sources = augment_training_set(
                self.augmenter, X, self.classes_, targets, rng
            )
            rows, statics = rows[sources], statics[sources]

        logits, scores = self._fit_members(batch, statics, targets, rng)
        self._self_training: SelfTraining | None = None
        if unlabeled is not None:
            self._add_self_training(batch, targets, logits, unlabeled, rng)
        self.held_out_proba_ = np.full((n_series, len(self.classes_)), np.nan)
        self.held_out_score_samples_ = np.full(n_series, np.nan)
        is_original = targets.plan.is_original
        probabilities = softmax(logits + np.log(self.class_prior_), axis=1)
        self.held_out_proba_[rows[is_original]] = probabilities[is_original]
        self.held_out_score_samples_[rows[is_original]] = scores[is_original]
        return self

    @shared_docs
    def score_samples(self, X: SeriesLike) -> FloatArray:
        """Tell how similar each series is to the training data, whatever its class.

        The score is minus the distance to the nearest training series, in the members'
        features. The unit is the typical distance of a held-out training series.

        Parameters
        ----------
        $X

        Returns
        -------
        scores : ndarray of shape (n_series,)
            About -1 for a series like the training ones, and lower for an unusual one.
            A score below `offset_` is far outside the training data.
        """
        return self._compute_outputs(X, with_logits=False)[1]

    def _predict_proba_and_scores(self, X: SeriesLike) -> tuple[FloatArray, FloatArray]:
        """Return `predict_proba` and `score_samples`, from one pass of features."""
        logits, scores = self._compute_outputs(X)
        return softmax(logits, axis=1), scores

    def _compute_logits(self, X: SeriesLike) -> FloatArray:
        return self._compute_outputs(X, with_scores=False)[0]

    def _fit_members(
        self,
        batch: Batch,
        statics: FloatArray,
        targets: Targets,
        rng: np.random.Generator,
    ) -> tuple[FloatArray, FloatArray]:
        """Fit and weigh the members. Return the held-out logits and novelty scores."""
        bank = FeatureBank.fit(batch, self._channel_names, statics, rng, self.n_jobs)
        self._bank, self.centers_, self.scales_ = bank, bank.centers, bank.scales
        self.members_: dict[str, Any] = dict.fromkeys(bank.columns)
        bank.columns[_NOVELTY] = sample_novelty_columns(bank, rng)
        tables = bank.iter_tables(batch, statics, bank.columns)
        tasks = track_tasks(self, range(len(self.members_)), "member")
        for _ in track_progress(tasks, self.verbose, "Members", len(self.members_)):
            name, table = next(tables)
            member = fit_member(name, table, targets, bank, rng, self.n_jobs)
            self.members_[name] = member
        models = [member[-1] for member in self.members_.values()]
        logits = np.stack([model.held_out_logits_ for model in models])
        weighting = weigh_members(logits, self.members_, targets)
        for model in models:
            model.held_out_logits_ = model.held_out_logits_.astype(np.float32)
        self._weights = dict(zip(self.members_, weighting.weights, strict=True))
        self._inverse_temperature = weighting.inverse_temperature
        self.held_out_score_ = weighting.held_out_score
        scores = [model.held_out_score_ for model in models]
        self.summary_ = pd.DataFrame(
            {"weight": weighting.weights, "held_out_score": scores},
            pd.Index(list(self.members_), name="member"),
        )

        _, table = next(tables)  # the bank completes the last of its members last
        ratios = dict(zip(self.members_, weighting.signal_to_noise, strict=True))
        weights = compute_novelty_weights(bank.columns[_NOVELTY], ratios)
        novelty = TableNovelty.fit(table, weights, targets.plan, targets.splits, rng)
        self._novelty, self.offset_ = novelty, novelty.offset
        return weighting.held_out_logits, novelty.held_out_scores

    def _read_unlabeled(self, X: SeriesLike) -> tuple[Batch, SampleMetadata] | None:
        if X is None or (isinstance(X, Sized) and not len(X)):
            return None
        batch, layout = read_batch(X, "X_unlabeled", self._channel_names)
        if batch.n_channels != self.n_channels_in_:
            raise ValueError(
                f"X_unlabeled has {batch.n_channels} channel(s), but X has "
                f"{self.n_channels_in_}. Pass both in the same layout."
            )
        self._check_lengths(batch, layout)
        self._check_period(layout.period)
        return batch, read_metadata(X, None, len(batch))

    def _add_self_training(
        self,
        batch: Batch,
        targets: Targets,
        logits: FloatArray,
        unlabeled: tuple[Batch, SampleMetadata],
        rng: np.random.Generator,
    ) -> None:
        """Blend a self-trained ridge into the model, and into its held-out `logits`."""
        result = self._self_training = fit_self_training(
            self._bank, self._weights, batch, targets, logits, unlabeled, rng
        )
        weight, score = 0.0, np.nan
        if result is not None:
            weight, held_out = result.weight, result.held_out_logits
            is_tested = ~np.isnan(logits + held_out).any(axis=1)
            score = targets.select_tested(is_tested).compute_balanced_accuracy(held_out)
            logits[is_tested] += weight * (held_out - logits)[is_tested]
            validation = targets.select_tested(~np.isnan(logits).any(axis=1))
            self.held_out_score_ = validation.compute_balanced_accuracy(logits)
            self._inverse_temperature *= 1 - weight
        self.summary_["weight"] *= 1 - weight
        self.summary_.loc["self-training"] = weight, score

    def _compute_outputs(
        self, X: SeriesLike, *, with_logits: bool = True, with_scores: bool = True
    ) -> tuple[FloatArray, FloatArray]:
        """Return the logits and the novelty scores. One that is not asked for is 0."""
        batch, _ = self._read_new(X)
        if with_scores and _NOVELTY not in self._bank.columns:
            raise ValueError(
                "score_samples needs the training data, which this AutoClassifier did "
                "not store, since an earlier version of skts fitted it. Fit it again."
            )
        statics = encode_statics(X, self._encoder, len(batch))
        logits = np.zeros((len(batch), len(self.classes_)))
        scores: FloatArray = np.zeros(len(batch))
        student = self._self_training
        student_tables = () if student is None else student.coefs
        names = [n for n, w in self._weights.items() if w > 0 or n in student_tables]
        names = names * with_logits + [_NOVELTY] * with_scores
        tables = self._bank.iter_chunked_tables(batch, statics, names, self.verbose)
        for rows, name, table in tables:
            if name == _NOVELTY:
                scores[rows] = self._novelty.score(table)
                continue
            if student is not None and name in student_tables:
                logits[rows] += student.weight * student.compute_logits(name, table)
            term = compute_member_logits(self.members_[name], table)
            logits[rows] += self._inverse_temperature * self._weights[name] * term
        if with_scores:
            scores = flag_changed_constants(
                scores, self.offset_, batch, self.centers_, self.scales_
            )
        return logits + np.log(self.class_prior_), scores
