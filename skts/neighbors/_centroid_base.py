"""What the nearest-centroid classifiers share: fitting, distances and probabilities."""

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skts._core import (
    Batch,
    ChannelWeights,
    FloatArray,
    IntArray,
    Seed,
    SeriesClassifierMixin,
    SeriesEstimator,
    SeriesLike,
    check_weights,
    clip_outliers,
    compute_channel_factors,
    estimator,
    make_rng,
    read_groups,
    rules,
    shared_docs,
)
from skts._elastic import (
    Geometry,
    Lloyd,
    Members,
    apply_factors,
    cast_like_input,
    compute_euclidean_means,
    compute_median_lengths,
    limit_lengths,
    remove_factors,
    repeat_to_length,
)
from skts._validation import (
    FoldPlan,
    SeriesTransformerMixin,
    read_metadata,
)
from skts.neighbors._held_out import compute_held_out_distances
from skts.neighbors._probabilities import convert_distances, fit_conversion
from skts.neighbors._sample import Sample

_KMEANS_ROUNDS = 20


@estimator
class BaseCentroidClassifier(
    SeriesTransformerMixin, SeriesClassifierMixin, SeriesEstimator, ABC
):
    """Summarises each class by barycenters under some `Geometry`."""

    n_centroids: rules.PositiveInt = 1
    _: KW_ONLY
    grouping: Literal["kmeans", "random"] = "kmeans"
    init: Literal["medoid", "mean"] = "medoid"
    radius: float | None = None
    channel_weights: ChannelWeights = "scale"
    max_iter: int = 100
    random_state: Seed = None
    n_jobs: int | None = None
    verbose: bool = False

    # Under metadata routing, groups are usually meant for the splitter alone.
    __metadata_request__fit: ClassVar = {"groups": False}

    @abstractmethod
    def _get_geometry(self) -> Geometry:
        """Return the distance by which series are assigned."""

    def _refine_centres(
        self, starts: Batch, series: Batch, members: Members
    ) -> tuple[Batch, int]:
        return self._get_geometry().refine_centres(
            starts, series, members, self.verbose
        )

    def _fit_scale(self, series: Batch, weights: FloatArray) -> None:
        """Learn whatever the geometry takes from the data."""

    @shared_docs
    def fit(
        self,
        X: SeriesLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Find the centroids of each class, and calibrate the probabilities.

        Parameters
        ----------
        $X
        $y
        $sample_weight
        groups : array-like of shape (n_series,), default=None
            Series of one group, such as the windows of one recording, are held out
            together when the probabilities are calibrated. None takes the recordings
            from the sample metadata. See :doc:`/validation`.

        Returns
        -------
        $self
        """
        given, layout = self._read_training(X)
        self.classes_, labels = self._read_labels(y, len(given))
        metadata = read_metadata(X, y, len(given))
        sample_weight = metadata.follow_sources(sample_weight)
        weights = check_weights(sample_weight, len(given), "sample_weight")
        rows = np.flatnonzero(weights)
        series, weights = given.take(rows), weights[rows]
        if groups is not None:
            groups = read_groups(metadata.follow_sources(groups), len(given))[rows]
        # A class of no weight has no centroid.
        self._present, labels = np.unique(labels[rows], return_inverse=True)
        plan = FoldPlan.build(metadata.take(rows), labels, groups, n_splits=2)
        plan.warn_about_recordings(self.classes_[self._present])
        self.held_out_unit_ = plan.unit
        lengths = compute_median_lengths(
            series, labels, weights, plan.copies if groups is None else plan.units
        )
        series = clip_outliers(limit_lengths(series, 2 * lengths[labels]), labels)
        self._factors = compute_channel_factors(
            self.channel_weights, series, layout.channel_names, weights
        )
        series = apply_factors(series, self._factors)
        self._fit_scale(series, weights)

        sample, members = self._fit_centres(series, labels, weights, lengths)
        self._firsts = sample.classes.searchsorted(range(len(lengths)))
        centres = remove_factors(self._centres, self._factors)
        self.centroids_ = cast_like_input(centres.to_dense(), given)
        self.centroid_classes_ = self.classes_[self._present[sample.classes]]
        ranks = np.arange(len(centres)) - self._firsts[sample.classes]
        self._feature_names = [
            f"{label}_centroid{rank}"
            for label, rank in zip(self.centroid_classes_, ranks, strict=True)
        ]

        if not plan.is_original.all() and len(sample.labels) < len(labels):
            # Only originals are tested, and the sample may hold few of them.
            is_kept = plan.is_original | (plan.class_sizes[labels] == 0)
            members = members[np.flatnonzero(is_kept[members.rows])]
            sample = Sample(
                series, members, sample.classes, sample.lengths, self.radius
            )
        held_out = compute_held_out_distances(sample, plan, self._get_geometry())
        shares = np.bincount(labels, weights) / weights.sum()
        self.temperature_, self._calibration = fit_conversion(held_out, shares)
        return self

    @shared_docs
    def predict(self, X: SeriesLike) -> NDArray[Any]:
        """Predict the class of the nearest centroid.

        Parameters
        ----------
        $X

        Returns
        -------
        $predictions
        """
        nearest = self._compute_class_distances(X).argmin(axis=1)
        return self.classes_[self._present[nearest]]

    @shared_docs
    def predict_proba(self, X: SeriesLike) -> FloatArray:
        """Estimate each class's probability from the distance to its nearest centroid.

        Parameters
        ----------
        $X

        Returns
        -------
        $probabilities
        """
        distances = self._compute_class_distances(X)
        probabilities = np.zeros((len(distances), len(self.classes_)))
        probabilities[:, self._present] = convert_distances(
            distances, self.temperature_, **self._calibration
        )
        return probabilities

    @shared_docs
    def transform(self, X: SeriesLike) -> FloatArray:
        """Return the distance from each series to each centroid, as features.

        Parameters
        ----------
        $X

        Returns
        -------
        distances : ndarray of shape (n_series, n_all_centroids)
            The distances after the channels are weighted, in the order of `centroids_`.
        """
        series, _ = self._read_new(X)
        return cast_like_input(self._compute_distances(series), series)

    def _compute_class_distances(self, X: SeriesLike) -> FloatArray:
        to_centroids = self._compute_distances(self._read_new(X)[0])
        return np.minimum.reduceat(to_centroids, self._firsts, axis=1)

    @shared_docs
    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> NDArray[Any]:
        """Name the columns of `transform`.

        Parameters
        ----------
        $input_features

        Returns
        -------
        names : ndarray of str, of shape (n_all_centroids,)
            Each name tells the class, as in ``"walk_centroid0"``.
        """
        self._check_input_features(input_features)
        return np.array(self._feature_names, dtype=object)

    def _compute_distances(self, series: Batch) -> FloatArray:
        geometry, series = self._get_geometry(), apply_factors(series, self._factors)
        costs = geometry.compute_costs(series, self._centres, verbose=self.verbose)
        return geometry.to_distances(costs)

    def _fit_centres(
        self, series: Batch, labels: IntArray, weights: FloatArray, lengths: IntArray
    ) -> tuple[Sample, Members]:
        """Find the centres. Return a sample of their members, and all of them."""
        owners, classes, starts = self._assign_centroids(
            series, labels, weights, lengths
        )
        members, lengths = Members.from_labels(owners, weights), lengths[classes]
        sample = Sample(series, members, classes, lengths, self.radius)
        if starts is None and self.init == "medoid":
            starts = repeat_to_length(series.take(sample.find_medoids().rows), lengths)
        elif starts is None:
            starts = compute_euclidean_means(series, members, lengths)
        self._centres, self.n_iter_ = self._refine_centres(starts, series, members)
        return sample, members

    def _assign_centroids(
        self, series: Batch, labels: IntArray, weights: FloatArray, lengths: IntArray
    ) -> tuple[IntArray, IntArray, Batch | None]:
        """Return each series' centroid, each centroid's class, and k-means' centres."""
        if self.n_centroids == 1:
            return labels, np.arange(len(lengths)), None
        rng, geometry = make_rng(self.random_state), self._get_geometry()
        owners = np.empty_like(labels)
        classes: list[int] = []
        centres: list[FloatArray] = []
        for label, length in enumerate(lengths):
            rows = np.flatnonzero(labels == label)
            n_parts = min(self.n_centroids, len(rows))
            if self.grouping == "random":
                parts = rng.permutation(len(rows)) % n_parts
            else:
                lloyd = Lloyd(series.take(rows), weights[rows], geometry, length)
                starts = lloyd.draw_kmeans_plusplus(n_parts, rng)
                clustering = lloyd.run(
                    starts, _KMEANS_ROUNDS, geometry.tol, self.verbose
                )
                filled, parts = np.unique(clustering.labels, return_inverse=True)
                centres.extend(clustering.centres.take(filled))
            owners[rows] = len(classes) + parts
            classes.extend([label] * (parts.max() + 1))
        return owners, np.array(classes), Batch.from_list(centres) if centres else None
