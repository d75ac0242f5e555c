"""What the classifiers share: their targets, class priors and predictions."""

import numbers
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_softmax, softmax

from skts._core import (
    FloatArray,
    SeriesClassifierMixin,
    SeriesEstimator,
    check_weights,
    rules,
    shared_docs,
    warn,
)
from skts._validation import SampleMetadata, count_units
from skts.classification._targets import CrossValidation, Targets

_PRIOR_DICT = rules.Rule(
    "a dict of positive numbers",
    lambda prior: (
        isinstance(prior, Mapping) and all(map(rules.POSITIVE.accepts, prior.values()))
    ),
)
type ClassPrior = (
    Literal["balanced", "empirical"]
    | Sequence[rules.Positive]
    | Annotated[Any, _PRIOR_DICT]
)


class BaseBalancedClassifier(SeriesClassifierMixin, SeriesEstimator, ABC):
    """A classifier that learns with equal class priors, and then applies the user's."""

    class_prior: ClassPrior
    cv: CrossValidation

    @shared_docs
    def decision_function(self, X: Any) -> FloatArray:
        """Return the logits, whose softmax is `predict_proba`.

        Parameters
        ----------
        $series_or_table

        Returns
        -------
        logits : ndarray of shape (n_samples, n_classes) or (n_samples,)
            With two classes, there is one value: the log-odds of the second class.
        """
        logits = self._compute_logits(X)
        return logits[:, 1] - logits[:, 0] if logits.shape[1] == 2 else logits

    @shared_docs
    def predict_proba(self, X: Any) -> FloatArray:
        """Return the probability of each class, under `class_prior`.

        Parameters
        ----------
        $series_or_table

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
            The columns are in the order of `classes_`.
        """
        return softmax(self._compute_logits(X), axis=1)

    @shared_docs
    def predict_log_proba(self, X: Any) -> FloatArray:
        """Return the logarithm of `predict_proba`.

        Parameters
        ----------
        $series_or_table

        Returns
        -------
        log_probabilities : ndarray of shape (n_samples, n_classes)
            The columns are in the order of `classes_`.
        """
        return log_softmax(self._compute_logits(X), axis=1)

    @shared_docs
    def predict(self, X: Any) -> NDArray[Any]:
        """Predict the most probable class, under `class_prior`.

        Parameters
        ----------
        $series_or_table

        Returns
        -------
        y : ndarray of shape (n_samples,)
            The predicted class of each example.
        """
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    @abstractmethod
    def _compute_logits(self, X: Any) -> FloatArray:
        """Check new examples, and return a logit for each class."""

    def _read_targets(
        self,
        samples: Any,
        metadata: SampleMetadata,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        groups: ArrayLike | None,
        max_distinct: float = np.inf,
    ) -> Targets:
        """Set `classes_`, `class_prior_` and `held_out_unit_`, and plan the folds.

        `samples` is a table or a `Batch`. Weight zero removes a row.
        """
        classes, labels = self._read_labels(y, len(samples))
        sample_weight = metadata.follow_sources(sample_weight)
        weights = check_weights(sample_weight, len(samples), "sample_weight")
        totals = np.bincount(labels, weights)
        present = np.flatnonzero(totals)
        if len(present) < 2:
            raise ValueError(
                f"{type(self).__name__} needs examples of at least two classes, but "
                f"got one class: {classes[present].tolist()[0]!r}."
            )
        targets = Targets.read(
            samples, labels, weights, metadata, groups, self.cv, max_distinct
        )
        # A resampler's new rows say nothing of how common a class is.
        totals[present] = np.bincount(
            targets.labels, targets.weights * targets.plan.is_original
        )
        prior = self._read_prior(classes, totals)[present]
        self.classes_, self.class_prior_ = classes[present], prior / prior.sum()
        self.held_out_unit_ = targets.plan.unit
        if self.cv is None or isinstance(self.cv, numbers.Integral):
            targets.plan.warn_about_recordings(self.classes_)
        n_originals = count_units(
            targets.labels, targets.duplicates, targets.plan.is_original
        )
        if len(targets.validation.classes) < 2 and n_originals.min() > 1:
            warn(
                "The probabilities are not calibrated, because fewer than two classes "
                "occur in both the training part and the test part of a fold. Each "
                "class should occur in several groups, recordings or separate events."
            )
        return targets

    def _read_prior(self, classes: NDArray[Any], totals: NDArray[Any]) -> FloatArray:
        prior, names = self.class_prior, classes.tolist()
        if isinstance(prior, str):
            return totals if prior == "empirical" else np.ones(len(names))
        if isinstance(prior, Mapping | pd.Series):
            prior = dict(prior.items())
            prior = [prior[name] for name in names if name in prior]
        if len(prior) != len(names):
            raise ValueError(
                f"class_prior needs a value for each of the classes {names}. Got "
                f"{self.class_prior!r}."
            )
        return np.array(prior, dtype=float)
