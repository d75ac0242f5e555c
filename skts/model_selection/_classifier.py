"""A resampler and a classifier, as one classifier."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import KW_ONLY
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    process_routing,
)
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from skts._core import (
    FloatArray,
    IntArray,
    SeriesClassifierMixin,
    SeriesEstimator,
    SeriesLike,
    check_sample_count,
    check_weights,
    estimator,
    make_rng,
    propagate_callbacks,
    read_batch,
    rules,
    shared_docs,
)
from skts._validation import attach_metadata, read_metadata
from skts.augmentation.base import BaseResampler
from skts.model_selection._folds import count_series
from skts.model_selection._resampled_fit import ResampledFit
from skts.model_selection._routing import find_fit_keyword, is_routing
from skts.model_selection._samplers import mixes_series, resamples_by_group

_SAMPLER = rules.with_method("fit_resample", "a resampler")
_OWN_SAMPLER = rules.instance_of(BaseResampler, "a resampler of skts")


def _estimator_has(method: str) -> Callable[[AugmentedClassifier], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), method)


@estimator
class AugmentedClassifier(SeriesClassifierMixin, MetaEstimatorMixin, SeriesEstimator):
    """Resample the training set, then fit a classifier.

    Unlike imbalanced-learn's pipeline, it is a plain scikit-learn estimator. It gives
    each new series the weight and the group of its source, and can also augment at test
    time.

    It prevents data leakage in a classifier that validates on part of its training
    data, also behind another library's resampler. The original series are split first,
    as by :class:`WindowKFold`, and each new series stays on the side of its source. A
    classifier that chooses the validation rows itself, as with ``oob_score=True``, is
    refused. See :doc:`/validation`.

    Parameters
    ----------
    sampler : resampler, "passthrough" or None
        The resampler that makes the new training series.
    estimator : classifier
        The classifier. It may be a pipeline, whose last step gets the weights and the
        groups unless metadata routing is on.
    n_test_copies : int, default=0
        Number of augmented versions of each series for test-time augmentation. A
        prediction averages the probabilities of the series and of these versions, or
        else their decision values, or else their votes. The versions are seeded, but
        depend on the position of a series in `X`.
    test_sampler : resampler, default=None
        The resampler that makes those versions. It must not need labels. None takes
        `sampler`.

    Attributes
    ----------
    sampler_ : resampler
        The fitted resampler.
    estimator_ : classifier
        The fitted classifier.
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    held_out_unit_ : {"groups", "recordings", "blocks", "series"} or None
        What the classifier's validation held out. None if it does not validate, or if
        it splits independent series by its own rule.

    See Also
    --------
    AutoAugmenter : A resampler that chooses its own method.
    compare_augmenters : Measures the gain of each of several resamplers.
    imblearn.pipeline.Pipeline : A pipeline that takes resamplers.

    Examples
    --------
    >>> from skts.augmentation import WindowWarping
    >>> from skts.model_selection import AugmentedClassifier
    >>> from skts.neighbors import DBACentroidClassifier
    >>> model = AugmentedClassifier(WindowWarping(n_copies=2), DBACentroidClassifier())
    >>> X, y = [[0, 5, 0, 0], [0, 0, 5, 0], [5, 0, 5, 5]], ["peak", "peak", "dip"]
    >>> model.fit(X, y, sample_weight=[1, 1, 2]).predict([[5, 5, 0, 5]]).tolist()
    ['dip']
    """

    sampler: Annotated[Any, _SAMPLER] | Literal["passthrough"] | None
    estimator: Annotated[Any, rules.with_method("fit", "a classifier")]
    _: KW_ONLY
    n_test_copies: rules.NonNegativeInt = 0
    test_sampler: Annotated[BaseResampler, _OWN_SAMPLER] | None = None

    __metadata_request__fit: ClassVar = {"sample_weight": True, "groups": True}

    @shared_docs
    def fit(
        self,
        X: SeriesLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        **params: Any,
    ) -> Self:
        """Resample, and fit the classifier to the originals and the new series.

        Parameters
        ----------
        $X
        $y
        sample_weight : array-like of shape (n_series,), default=None
            A new series takes its source's weight. A series of weight zero is removed
            before resampling. Where weights cannot reach the classifier, whole numbers
            repeat their series instead.
        groups : array-like of shape (n_series,), default=None
            No new series draws on two groups, and a classifier that splits its data
            keeps each group whole, unless its own splitter says otherwise.
        **params : dict
            Other arguments of the classifier's `fit`. In those with an entry for each
            series, a new series takes its source's entry.

        Returns
        -------
        $self
        """
        self._check_parameters()
        classes, labels = self._read_labels(y, count_series(X))
        self._test_sampler = self._make_test_sampler()
        groups_key = find_fit_keyword(self.estimator, "groups")
        if groups is not None and groups_key in params:
            raise ValueError(f"Pass groups or {groups_key}, not both.")
        groups = params.pop(groups_key or "groups", groups)
        metadata = read_metadata(X, y, len(labels))
        groups = metadata.follow_sources(groups)
        sample_weight = metadata.follow_sources(sample_weight)
        self.sampler_ = clone(self.sampler, safe=False)
        sampler = self.sampler_ if hasattr(self.sampler_, "fit_resample") else None
        if groups is not None:
            check_sample_count(np.asarray(groups), len(labels), "groups")
            if mixes_series(sampler) and not resamples_by_group(sampler):
                raise ValueError(
                    f"{type(sampler).__name__} cannot keep groups apart. Use a "
                    "resampler of skts."
                )
        rows, params = self._apply_weights(sample_weight, len(labels), params)
        if np.ptp(labels[rows]) == 0 < np.ptp(labels):
            sampler = None  # a bootstrap sample may leave one class, and no imbalance
        if is_routing():
            params = dict(process_routing(self, "fit", **params).estimator.fit)
        y = attach_metadata(classes[labels], metadata)
        fit = ResampledFit(self.estimator, sampler, X, y, groups, rows, params)
        with propagate_callbacks(self, fit.estimator):
            self.estimator_, _ = fit.fit_estimator()
        self.held_out_unit_ = fit.held_out_unit
        # A frozen classifier may know more classes than it was given.
        self.classes_ = np.union1d(classes, self.estimator_.classes_)
        first = self.estimator_ if sampler is None else sampler
        for name in "n_features_in_", "feature_names_in_", "channel_names_in_":
            self.__dict__.pop(name, None)
            if hasattr(first, name):
                setattr(self, name, getattr(first, name))
        return self

    @shared_docs
    def predict(self, X: SeriesLike) -> NDArray[Any]:
        """Predict the class of each series.

        Parameters
        ----------
        $X

        Returns
        -------
        $predictions
        """
        check_is_fitted(self)
        if self._test_sampler is None:
            return self.estimator_.predict(X)
        if hasattr(self, "predict_proba"):
            scores = self.predict_proba(X)
        elif hasattr(self, "decision_function"):
            scores = self.decision_function(X)
        else:
            predict = self.estimator_.predict
            scores = self._average_predictions(
                lambda X: predict(X)[:, None] == self.classes_, X
            )
        winners = scores.argmax(axis=1) if scores.ndim > 1 else 1 * (scores > 0)
        return self.classes_[winners]

    @available_if(_estimator_has("predict_proba"))
    @shared_docs
    def predict_proba(self, X: SeriesLike) -> FloatArray:
        """Return the classifier's probability of each class.

        Parameters
        ----------
        $X

        Returns
        -------
        $probabilities
        """
        check_is_fitted(self)
        probabilities = self._average_predictions(self.estimator_.predict_proba, X)
        return self._pad_class_columns(probabilities, 0)

    @available_if(_estimator_has("decision_function"))
    @shared_docs
    def decision_function(self, X: SeriesLike) -> FloatArray:
        """Return the classifier's decision values.

        Parameters
        ----------
        $X

        Returns
        -------
        scores : ndarray of shape (n_series, n_classes) or (n_series,)
            A score for each class. With two classes, that of ``classes_[1]`` alone.
        """
        check_is_fitted(self)
        scores = self._average_predictions(self.estimator_.decision_function, X)
        if scores.ndim == 1 and len(self.classes_) > 2:
            scores = np.stack([-scores, scores], axis=1)
        if scores.ndim == 1:
            return scores
        return self._pad_class_columns(scores, scores.min(axis=1, keepdims=True) - 1)

    def get_metadata_routing(self) -> MetadataRouter:
        """Tell scikit-learn that metadata given to `fit` goes on to the classifier."""
        fit_to_fit = MethodMapping().add(caller="fit", callee="fit")
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        return router.add(estimator=self.estimator, method_mapping=fit_to_fit)

    def _apply_weights(
        self, sample_weight: ArrayLike | None, n_series: int, params: dict[str, Any]
    ) -> tuple[IntArray, dict[str, Any]]:
        """Return the rows to resample, and `params` with any weights to pass on."""
        key = find_fit_keyword(self.estimator, "sample_weight")
        given = params.get(key or "") if sample_weight is None else sample_weight
        weights = check_weights(given, n_series, "sample_weight")
        if sample_weight is None:
            return np.flatnonzero(weights), params
        is_whole = np.all(weights == weights.round())
        is_ours = isinstance(self.sampler, BaseResampler)
        can_follow = is_ours or not mixes_series(self.sampler)
        if key and (can_follow or not is_whole):
            return np.flatnonzero(weights), params | {key: weights}
        if not is_whole:
            raise ValueError(
                f"{type(self.estimator).__name__} takes no sample_weight. Pass whole "
                "numbers, which repeat the series, or use a classifier that takes it."
            )
        return np.arange(n_series).repeat(weights.astype(np.int64)), params

    def _pad_class_columns(self, scores: FloatArray, absent: ArrayLike) -> FloatArray:
        """Add a column for each class that had no weight, as ensembles expect."""
        if len(self.estimator_.classes_) == len(self.classes_):
            return scores
        padded = np.full((len(scores), len(self.classes_)), absent, dtype=scores.dtype)
        padded[:, self.classes_.searchsorted(self.estimator_.classes_)] = scores
        return padded

    def _average_predictions(
        self, method: Callable[[SeriesLike], Any], X: SeriesLike
    ) -> FloatArray:
        if self._test_sampler is None:
            return method(X)
        if self._channel_names is not None:
            # Each channel gets the same variants wherever it stands.
            batch, layout = read_batch(X, channels=self._channel_names)
            X = layout.restore(batch)
        scores = method(deepcopy(self._test_sampler).fit_resample(X)[0])
        # Copies come in rounds, each in the originals' order.
        return scores.reshape(-1, count_series(X), *scores.shape[1:]).mean(axis=0)

    def _make_test_sampler(self) -> BaseResampler | None:
        if not self.n_test_copies:
            return None
        given = self.sampler if self.test_sampler is None else self.test_sampler
        if not isinstance(given, BaseResampler) or given._needs_labels:
            raise ValueError(
                f"{type(given).__name__} cannot augment at test time, which needs a "
                "resampler of skts that works without labels. Set test_sampler to such "
                "a resampler, for example WindowWarping()."
            )
        # One fixed seed, so that the same batch always gets the same predictions.
        seed = int(make_rng(given.random_state).integers(2**32))
        amount = {"n_copies": self.n_test_copies, "sampling_strategy": None}
        return clone(given).set_params(random_state=seed, **amount)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inner_tags = get_tags(self.estimator).classifier_tags
        tags.classifier_tags = inner_tags or tags.classifier_tags
        return tags
