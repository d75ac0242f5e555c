"""A resampler that removes series."""

import numbers
from dataclasses import KW_ONLY
from typing import Annotated, Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags

from skts._core import (
    Batch,
    IntArray,
    Layout,
    Seed,
    SeriesLike,
    estimator,
    group_rows,
    make_rng,
    read_groups,
    rules,
    shared_docs,
    take_rows,
)
from skts._validation import attach_metadata, read_metadata, restore_with_metadata
from skts.augmentation.base._sampler import BaseSampler, ResamplerTags, SamplerTags
from skts.augmentation.base._sampling import (
    CLASS_SIZES,
    AnyStrategy,
    check_class_count,
    read_class_sizes,
    select_classes,
)
from skts.augmentation.base._targets import read_target

_NAMES = rules.one_of("auto", "majority", "not minority", "not majority", "all")


@estimator
class Undersampling(BaseSampler):
    """Remove random series of the majority classes.

    Unlike imbalanced-learn's undersamplers, it takes 3-D, ragged and labelled series,
    and keeps their sample metadata, so that a later validation has no data leakage.

    Parameters
    ----------
    sampling_strategy : str, float, dict or callable, default="auto"
        The class sizes to reach, as in imbalanced-learn's undersamplers. ``"auto"``
        cuts every class to the size of the minority class, and a float to that size
        divided by the float. A dict gives the final size of each class.
    $random_state

    Attributes
    ----------
    sampling_strategy_ : dict
        The number of series that each class keeps.
    source_indices_ : ndarray of shape (n_kept,)
        The sorted indices in `X` of the series that are kept.
    sample_indices_ : ndarray of shape (n_kept,)
        The same indices, under imbalanced-learn's name.

    See Also
    --------
    Duplication : Balances the classes by repeating series.
    imblearn.under_sampling.RandomUnderSampler : The same method for tables.

    Examples
    --------
    >>> from skts.augmentation import Undersampling
    >>> from skts.datasets import make_cylinder_bell_funnel
    >>> X, y = make_cylinder_bell_funnel([100, 30, 5], random_state=0)
    >>> sampler = Undersampling(sampling_strategy=0.25, random_state=0)
    >>> sampler.fit_resample(X, y)[0].shape
    (45, 128, 1)
    """

    _: KW_ONLY
    sampling_strategy: Annotated[AnyStrategy, _NAMES | CLASS_SIZES] = "auto"
    random_state: Seed = None

    _sampling_type = "under-sampling"

    @shared_docs
    def fit(self, X: SeriesLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Choose the series to keep, without returning them.

        Parameters
        ----------
        $X
        $y
        groups : array-like of shape (n_series,), default=None
            Ignored.

        Returns
        -------
        $self
        """
        self._fit(X, y)
        return self

    @shared_docs
    def fit_resample(
        self, X: SeriesLike, y: ArrayLike, groups: ArrayLike | None = None
    ) -> tuple[SeriesLike, Any]:
        """Return the series that are kept, in their order.

        Parameters
        ----------
        $X
        $y
        groups : array-like of shape (n_series,), default=None
            The group of each series. It is only added to the sample metadata.

        Returns
        -------
        X_resampled : array-like of shape (n_kept, n_timestamps, n_channels)
            The series, in the type and layout of `X`.
        y_resampled : array-like of shape (n_kept,)
            Their labels, in the type of `y`.
        """
        series, layout = self._fit(X, y)
        rows, metadata = self.source_indices_, read_metadata(X, y, len(series))
        groups = metadata.follow_sources(groups)
        codes = None if groups is None else read_groups(groups, len(series))
        metadata = metadata.resample(rows, len(rows), groups=codes)
        X = restore_with_metadata(X, layout, series.take(rows), rows, metadata)
        return X, attach_metadata(take_rows(y, rows), metadata)

    def _fit(self, X: SeriesLike, y: ArrayLike) -> tuple[Batch, Layout]:
        series, layout = self._read_training(X)
        target = read_target(y, series, layout, self, needs_labels=True)
        sizes = self._count_kept(target.classes, target.labels)
        rng = make_rng(self.random_state)
        kept = [
            rng.choice(members, size, replace=False)
            for members, size in zip(group_rows(target.labels), sizes, strict=True)
        ]
        self.source_indices_ = self.sample_indices_ = np.sort(np.concatenate(kept))
        self.sampling_strategy_ = dict(
            zip(target.classes.tolist(), sizes.tolist(), strict=True)
        )
        return series, layout

    def _count_kept(self, classes: NDArray[Any], labels: IntArray) -> IntArray:
        check_class_count(classes, "Pass series of several classes.")
        counts, strategy = np.bincount(labels), self.sampling_strategy
        if isinstance(strategy, str):
            return np.where(select_classes(strategy, counts), counts.min(), counts)
        if isinstance(strategy, numbers.Real):
            return np.minimum(counts, counts.min() / float(strategy)).astype(np.int64)
        sizes = read_class_sizes(strategy, classes, labels)
        for label in np.flatnonzero(sizes > counts)[:1]:
            raise ValueError(
                f"sampling_strategy asks for {sizes[label]} series of class "
                f"{classes.tolist()[label]!r}, which has {counts[label]}. Ask for at "
                "most that many, or add series with a resampler such as Duplication."
            )
        if not sizes.any():
            raise ValueError("sampling_strategy keeps no series. Raise a class size.")
        return sizes

    def __sklearn_tags__(self) -> Tags:
        tags = cast(ResamplerTags, super().__sklearn_tags__())
        tags.target_tags.required = True
        tags.sampler_tags = SamplerTags(sample_indices=True, mixes_series=False)
        return tags
