"""The Random Dilated Shapelet Transform."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from skts._core import (
    Batch,
    ChannelWeights,
    FloatArray,
    IntArray,
    Seed,
    SeriesLike,
    as_entries,
    check_memory,
    check_sample_count,
    compute_channel_factors,
    estimator,
    is_class_target,
    iter_chunks,
    make_rng,
    map_threads,
    rules,
    shared_docs,
    to_steps,
)
from skts.shapelets._base import (
    TASK_WORK,
    BaseShapeletTransform,
    compute_channel_units,
    find_used_channels,
)
from skts.shapelets._families import FEATURES, Family, to_channels
from skts.shapelets._sampling import PartnerSampler, draw_windows, round_down_to_prime

_DEFAULT_LENGTH = 11
_LENGTH = rules.integer(2) | rules.SHARE
_LENGTHS = _LENGTH | rules.sequence_of(_LENGTH)
_PERCENTS = rules.sequence_of(rules.real(0, 100), 2)
_PERCENT_RANGE = rules.Rule(
    "a pair (low, high) with 0 <= low <= high <= 100",
    lambda pair: _PERCENTS.accepts(pair) and pair[0] <= pair[1],
)


@dataclass(frozen=True, eq=False)
class DilatedShapelet:
    """Every `dilation`-th step of a training series, from `start` on."""

    values: FloatArray = field(repr=False)
    series: int
    start: int
    dilation: int
    normalized: bool
    label: Any
    threshold: float


@dataclass(frozen=True)
class _Members:
    """The fitted shapelets of one family."""

    family: Family
    shapelets: FloatArray
    rows: IntArray
    starts: IntArray
    thresholds: FloatArray

    def iter_shapelets(
        self, labels: list[Any], factors: FloatArray | None
    ) -> Iterator[DilatedShapelet]:
        """Describe each shapelet, given the training labels and channels' factors."""
        family = self.family
        shapelets = self.shapelets.reshape(len(self.rows), -1, family.length).mT
        if factors is not None and not family.normalized:
            shapelets = shapelets / factors
        for values, row, start, threshold in zip(
            shapelets,
            self.rows.tolist(),
            self.starts.tolist(),
            self.thresholds.tolist(),
            strict=True,
        ):
            yield DilatedShapelet(
                values,
                row,
                start,
                family.dilation,
                family.normalized,
                labels[row],
                threshold,
            )


@estimator
class DilatedShapeletTransform(BaseShapeletTransform):
    """Describe a series by how well many random shapelets match it.

    This is the Random Dilated Shapelet Transform (RDST). Shapelets are cut at random
    from the training series, across all channels. Each slides along a series, and gives
    three features: the smallest Manhattan distance, the time step where that match
    starts, and the number of matches within a threshold. Follow the transform with a
    linear classifier. See :doc:`/shapelets`.

    Parameters
    ----------
    max_shapelets : int, default=10000
        The number of shapelets to draw. Few or short series may give fewer.
    shapelet_lengths : int, float or a sequence of them, default=None
        The lengths to choose from, as numbers of values or as shares of the shortest
        training series. None gives 11, or half of that series if that is less.
    proba_normalization : float, default=0.8
        The probability that a shapelet is compared after z-normalisation, which
        removes the level and scale of both the shapelet and the subsequence.
    threshold_percentiles : (float, float), default=(5, 10)
        A shapelet's threshold is drawn between these percentiles of its distances to
        another series of its class.
    alpha_similarity : float, default=0.5
        Limits overlap. Two shapelets from one series, with the same length, dilation
        and normalisation, share at most about ``1 - alpha_similarity`` of their steps.
    max_dilation : int, default=None
        An upper bound on the dilations. Shapelets of one dilation share work, so a
        bound makes the time proportional to the series' length. None sets no bound.
    use_prime_dilations : bool, default=False
        Whether to round each dilation down to a prime, or 1.
    $channel_weights
    $random_state
    $n_jobs
    $verbose

    Attributes
    ----------
    n_shapelets_ : int
        The number of shapelets.
    shapelets_ : list of DilatedShapelet
        Shapelet ``i`` gives columns ``3 * i`` to ``3 * i + 2``. Each has `values` of
        shape ``(length, n_channels)``, the `series` and `start` that they came from, a
        `dilation`, a flag `normalized`, a class `label` and a `threshold`.

    See Also
    --------
    PIPShapeletTransform : Searches for a few shapelets that a person can read.
    skts.features.RocketTransform : Features from convolution kernels.
    skts.plotting.plot_shapelets : Draws the best shapelets.

    Notes
    -----
    Dilations are log-uniform, up to the largest that fits the shortest training series.
    Series under half the median length do not count as the shortest. A constant
    subsequence is normalised to zeros. `channel_weights` scales only the distances that
    are not z-normalised, but a channel of weight zero is left out of all distances.

    References
    ----------
    Guillaume, Vrain and Elloumi, "Random dilated shapelet transform: a new approach
    for time series shapelets", ICPRAI 2022.

    Examples
    --------
    >>> from skts.datasets import load_trace
    >>> from skts.shapelets import DilatedShapeletTransform
    >>> X_train, y_train, X_test, _ = load_trace()
    >>> transform = DilatedShapeletTransform(max_shapelets=50, random_state=0)
    >>> transform.fit(X_train, y_train).transform(X_test).shape
    (100, 150)
    """

    max_shapelets: rules.PositiveInt = 10_000
    _: KW_ONLY
    shapelet_lengths: Annotated[ArrayLike, _LENGTHS] | None = None
    proba_normalization: rules.Probability = 0.8
    threshold_percentiles: Annotated[tuple[float, float], _PERCENT_RANGE] = (5, 10)
    alpha_similarity: rules.Probability = 0.5
    max_dilation: rules.PositiveInt | None = None
    use_prime_dilations: bool = False
    channel_weights: ChannelWeights = "scale"
    random_state: Seed = None
    n_jobs: int | None = None
    verbose: bool = False

    @shared_docs
    def fit(self, X: SeriesLike, y: ArrayLike | None = None) -> Self:
        """Draw the shapelets from the training series.

        Parameters
        ----------
        $X
        y : array-like of shape (n_series,), default=None
            The class labels. With None or a regression target, all series count as one
            class.

        Returns
        -------
        $self
        """
        batch = self._read_training(X)[0].astype(float)
        classes, codes = self._read_classes(y, len(batch))
        rng = make_rng(self.random_state)
        names = self._channel_names
        self._factors = compute_channel_factors(self.channel_weights, batch, names)
        channels = to_channels(batch, self._factors)
        percents = np.array(self.threshold_percentiles, dtype=float)
        sampler = PartnerSampler(codes)

        def draw_members(task: tuple[Family, int, np.random.Generator]) -> _Members:
            family, size, rng = task
            shared = math.floor((1 - self.alpha_similarity) * family.length)
            reach = family.length - max(shared, 1)
            rows, starts = draw_windows(batch, family, size, reach, rng)
            partners = sampler.draw_partners(rows, rng)
            shapelets, (low, high) = family.make_shapelets(
                channels, batch, (rows, starts), partners, percents
            )
            thresholds = low + rng.random(len(rows)) * (high - low)
            return _Members(family, shapelets, rows, starts, thresholds)

        families = self._draw_families(batch, rng)
        tasks = [
            (family, size, family_rng)
            for (family, size), family_rng in zip(
                families, rng.spawn(len(families)), strict=True
            )
        ]
        label = "Drawing shapelets"
        self._members = map_threads(
            draw_members, tasks, self.n_jobs, self.verbose, label
        )
        self._labels = classes[codes]
        self.n_shapelets_ = sum(len(members.rows) for members in self._members)
        with suppress(AttributeError):
            del self.shapelets_  # those of an earlier fit
        return self

    @cached_property
    def shapelets_(self) -> list[DilatedShapelet]:
        """The shapelets. The list is slow to build, so it is built on first use."""
        check_is_fitted(self)
        labels = self._labels.tolist()
        return [
            shapelet
            for members in self._members
            for shapelet in members.iter_shapelets(labels, self._factors)
        ]

    @shared_docs
    def transform(self, X: SeriesLike) -> FloatArray:
        """Describe each series by three features for each shapelet.

        Parameters
        ----------
        $X

        Returns
        -------
        features : ndarray of shape (n_series, 3 * n_shapelets)
            The smallest distance, its start, and the number of close matches.
        """
        batch, _ = self._read_new(X)
        return self._compute_features(batch, batch.values.dtype)

    @shared_docs
    def locate(self, X: SeriesLike) -> IntArray:
        """Find where each shapelet matches each series best.

        Parameters
        ----------
        $X

        Returns
        -------
        $match_starts
        """
        features = self._compute_features(self._read_new(X)[0], np.dtype(float))
        return features[:, FEATURES.index("argmin") :: len(FEATURES)].astype(np.int64)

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
        names : ndarray of str, of shape (3 * n_shapelets,)
            Names such as ``"shapelet7_dilation4_min"``.
        """
        self._check_input_features(input_features)
        dilations = (
            members.family.dilation for members in self._members for _ in members.rows
        )
        names = [
            f"shapelet{index}_dilation{dilation}_{feature}"
            for index, dilation in enumerate(dilations)
            for feature in FEATURES
        ]
        return np.array(names, dtype=object)

    def _read_classes(
        self, y: ArrayLike | None, n_series: int
    ) -> tuple[NDArray[Any], IntArray]:
        if y is not None:
            target = as_entries(y)
            check_sample_count(target, n_series, "y")
            is_number = target.dtype.kind == "f" and np.isfinite(target).all()
            is_continuous = is_number and not is_class_target(target.ravel())
            if not is_continuous and target.size == n_series:
                return self._read_labels(y, n_series)
        return np.array([None]), np.zeros(n_series, dtype=int)

    def _draw_families(
        self, batch: Batch, rng: np.random.Generator
    ) -> list[tuple[Family, int]]:
        """Return the families, and how many shapelets each is to have."""
        # A few very short series must not shrink every shapelet.
        shortest = batch.lengths[batch.lengths >= np.median(batch.lengths) / 2].min()
        lengths = rng.choice(
            self._resolve_lengths(int(shortest), batch), self.max_shapelets
        )
        widest = np.maximum((shortest - 1) // np.maximum(lengths - 1, 1), 1)
        widest = widest.clip(max=self.max_dilation)
        dilations = (widest ** rng.random(len(lengths))).astype(int)
        if self.use_prime_dilations:
            dilations = round_down_to_prime(dilations)
        normalized = rng.random(len(lengths)) < self.proba_normalization
        shape = lengths.max() + 1, dilations.max() + 1, 2
        keys = np.ravel_multi_index((lengths, dilations, normalized), shape)
        keys, sizes = np.unique(keys, return_counts=True)
        units = compute_channel_units(batch.scale_channels(self._factors))
        # Against such a unit, every window of a channel of weight zero is flat.
        units[~find_used_channels(batch, self._factors)] = units.max()
        kinds = np.column_stack([*np.unravel_index(keys, shape), sizes]).tolist()
        return [
            (Family(length, dilation, bool(is_normalized), units), size)
            for length, dilation, is_normalized, size in kinds
        ]

    def _resolve_lengths(self, shortest: int, batch: Batch) -> list[int]:
        spans: Any = self.shapelet_lengths
        if spans is None:
            return [min(_DEFAULT_LENGTH, max(shortest // 2, 2), shortest)]
        lengths = [
            max(int(to_steps(span, shortest)), 2)
            for span in (spans if np.iterable(spans) else [spans])
        ]
        if max(lengths) > batch.max_length:
            raise ValueError(
                f"shapelet_lengths asks for {max(lengths)} values, but the longest "
                f"series has {batch.max_length}. Pass shorter lengths, or None."
            )
        return lengths

    def _compute_features(self, batch: Batch, dtype: np.dtype[Any]) -> FloatArray:
        shape = len(batch), len(FEATURES) * self.n_shapelets_
        check_memory(
            math.prod(shape) * dtype.itemsize,
            f"A table of {shape[0]:,} x {shape[1]:,} features",
            "Lower max_shapelets, or pass fewer series at a time.",
        )
        features = np.empty(shape, dtype=dtype)
        channels = to_channels(batch, self._factors)

        def fill_features(task: tuple[_Members, slice, FloatArray]) -> None:
            members, rows, columns = task
            offsets = batch.offsets[rows.start : rows.stop + 1]
            columns[rows] = members.family.compute_features(
                members.shapelets,
                members.thresholds,
                channels,
                offsets,
                batch.max_length,
            )

        cost = max(batch.max_length, 100)  # which also bounds a task's table
        widths = [len(FEATURES) * len(members.rows) for members in self._members]
        tables = np.hsplit(features, np.cumsum(widths)[:-1])
        tasks = [
            (members, rows, columns)
            for members, columns in zip(self._members, tables, strict=True)
            for rows in iter_chunks(
                len(batch), TASK_WORK // (members.shapelets.size * cost)
            )
        ]
        map_threads(
            fill_features, tasks, self.n_jobs, self.verbose, "Matching shapelets"
        )
        return features
