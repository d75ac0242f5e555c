"""Oversamplers that copy a series, or move it towards another of its class."""

from dataclasses import KW_ONLY

import numpy as np

from skts._core import (
    Batch,
    ChannelWeights,
    FloatArray,
    IntArray,
    compute_channel_factors,
    compute_offsets,
    estimator,
    group_rows,
    jit,
    rules,
)
from skts.augmentation._mixers.alignment import Aligner, BaseElasticMixer
from skts.augmentation._mixers.base import BaseMixer, Strata, draw_row_choices
from skts.augmentation._mixers.neighbors import (
    draw_near_partners,
    find_nearest,
    to_table,
)
from skts.augmentation.base import (
    BaseTransformation,
    Context,
    Strategy,
    iter_series_chunks,
    order_sources,
)


def move_towards(
    batch: Batch, training: Batch, partners: IntArray, shares: FloatArray
) -> None:
    """Move each series a share of the way to its partner, stretched to its length."""
    lengths_agree = training.max_length == batch.max_length
    if lengths_agree and not training.is_ragged and not batch.is_ragged:
        _interpolate_rows(to_table(batch), to_table(training), partners, shares)
        return
    for part, x in batch.iter_parts():
        y = training.take(partners[part]).resample(x.lengths)
        x.values += x.repeat_per_step(shares[part, None]) * (y.values - x.values)


@jit
def _interpolate_rows(
    out: FloatArray, table: FloatArray, partners: IntArray, shares: FloatArray
) -> None:
    for row in range(len(out)):
        series, other, share = out[row], table[partners[row]], shares[row]
        for column in range(len(series)):
            series[column] += share * (other[column] - series[column])


def interpolate_neighbors(
    batch: Batch,
    context: Context,
    strata: Strata,
    n_neighbors: int,
    factors: FloatArray | None = None,
    verbose: int = 0,
) -> None:
    """Move each series a random share of the way to a near neighbour in its class."""
    partners = draw_near_partners(batch, context, strata, n_neighbors, factors, verbose)
    move_towards(batch, context.training, partners, context.rng.random(len(batch)))


@estimator
class Duplication(BaseTransformation):
    """Repeat series unchanged.

    This is random oversampling, the baseline that any other oversampler should beat.

    Parameters
    ----------
    $others

    See Also
    --------
    SMOTE : Interpolates between same-class neighbours.
    imblearn.over_sampling.RandomOverSampler : The same idea for tables.

    Examples
    --------
    >>> from skts.augmentation import Duplication
    >>> Duplication().fit_resample([[0, 1], [0, 2], [3, 0]], ["up", "up", "down"])
    ([[0.0, 1.0], [0.0, 2.0], [3.0, 0.0], [3.0, 0.0]], ['up', 'up', 'down', 'down'])
    """

    _: KW_ONLY
    sampling_strategy: Strategy = "auto"

    def _augment(self, batch: Batch, context: Context) -> None:
        pass


@estimator
class SMOTE(BaseMixer):
    """Interpolate between a series and one of its nearest same-class neighbours.

    This is the synthetic minority over-sampling technique (SMOTE). Series are compared
    and mixed time step by time step, after they are stretched to one length.

    Parameters
    ----------
    n_neighbors : int, default=5
        The partner is drawn from this many nearest same-class neighbours, or from the
        whole class if it is smaller.
    extrapolation : float, default=None
        If given, the series moves away from its partner instead, by this share of
        their difference. DeVries and Taylor use 0.5.
    $others

    See Also
    --------
    ElasticSMOTE : Aligns the two series in time first.
    ADASYN : Adds most series near other classes.
    imblearn.over_sampling.SMOTE : The same method for tables.

    References
    ----------
    Chawla et al., "SMOTE: synthetic minority over-sampling technique", JAIR 2002.

    DeVries and Taylor, "Dataset augmentation in feature space", ICLR workshop 2017.

    Examples
    --------
    >>> from skts.augmentation import SMOTE
    >>> sampler = SMOTE(extrapolation=0.5, sampling_strategy=None)
    >>> sampler.fit_resample([[0, 2], [0, 4]], ["up", "up"])[0]
    [[0.0, 2.0], [0.0, 4.0], [0.0, 1.0], [0.0, 5.0]]
    """

    n_neighbors: rules.PositiveInt = 5
    extrapolation: rules.Positive | None = None
    _: KW_ONLY
    channel_weights: ChannelWeights = "scale"
    sampling_strategy: Strategy = "auto"
    verbose: bool = False

    def _mix_series(self, batch: Batch, context: Context, strata: Strata) -> None:
        partners = draw_near_partners(
            batch, context, strata, self.n_neighbors, self._factors, self.verbose
        )
        if self.extrapolation is None:
            shares = context.rng.random(len(batch))
        else:
            shares = np.full(len(batch), -self.extrapolation)
        move_towards(batch, context.training, partners, shares)


@estimator
class ADASYN(BaseMixer):
    """Apply :class:`SMOTE` most often to the series that lie near other classes.

    This is adaptive synthetic sampling (ADASYN). A series is used in proportion to the
    share of other classes among its nearest neighbours. If no series of a class has
    such neighbours, all of them are used equally often.

    Parameters
    ----------
    n_neighbors : int, default=5
        Number of neighbours, both for that share and for the choice of a partner.
    $others

    See Also
    --------
    SMOTE : Uses all series of a class equally often.
    INOS : Combines ADASYN with a Gaussian model.

    References
    ----------
    He et al., "ADASYN: adaptive synthetic sampling approach for imbalanced learning",
    IJCNN 2008.

    Examples
    --------
    >>> from skts.augmentation import ADASYN
    >>> X, y = [[0, 0], [0, 1], [0, 8], [0, 9], [0, 9]], [0, 0, 0, 1, 1]
    >>> sampler = ADASYN(n_neighbors=1, sampling_strategy={0: 6}).fit(X, y)
    >>> sampler.source_indices_[5:]
    array([2, 2, 2])
    """

    n_neighbors: rules.PositiveInt = 5
    _: KW_ONLY
    channel_weights: ChannelWeights = "scale"
    sampling_strategy: Strategy = "auto"
    verbose: bool = False

    def _draw_sources(self, context: Context, n_new: IntArray) -> IntArray:
        return draw_sources_by_difficulty(
            context, n_new, self.n_neighbors, self.channel_weights
        )

    def _mix_series(self, batch: Batch, context: Context, strata: Strata) -> None:
        interpolate_neighbors(
            batch, context, strata, self.n_neighbors, self._factors, self.verbose
        )


def draw_sources_by_difficulty(
    context: Context, n_new: IntArray, n_neighbors: int, weights: ChannelWeights
) -> IntArray:
    """Use each original in proportion to its neighbours of other classes."""
    factors = compute_channel_factors(weights, context.training, context.channel_names)
    labels, series = context.labels, context.training.scale_channels(factors)
    difficulty = np.zeros(len(labels))
    for group in group_rows(context.groups):
        rows = np.flatnonzero(n_new[labels[group]])
        if len(rows) and len(group) > 1:
            is_whole = len(group) == len(labels)
            table = to_table(series if is_whole else series.take(group))
            queries = table if len(rows) == len(group) else table[rows]
            neighbors = group[find_nearest(queries, table, n_neighbors, rows)]
            is_other_class = labels[neighbors] != labels[group[rows], None]
            difficulty[group[rows]] = is_other_class.mean(axis=1)
    uses = np.zeros(len(labels), dtype=np.int64)
    for members, total in zip(group_rows(labels), n_new, strict=True):
        members = context.rng.permutation(members)
        shares = difficulty[members]
        shares = shares if shares.any() else np.ones(len(members))
        # Rounding the running total keeps the sum exact, and each quota within one.
        running = shares.cumsum()
        uses[members] = np.diff(np.rint(running / running[-1] * total), prepend=0)
    return order_sources(uses)


@estimator
class ElasticSMOTE(BaseElasticMixer):
    """Apply :class:`SMOTE` along a DTW alignment, so that shifted shapes stay sharp.

    The source series and its partner are aligned by dynamic time warping (DTW). Each
    time step then moves towards one of the partner's steps that is aligned with it. The
    method follows ``ESMOTE`` of aeon.

    Parameters
    ----------
    n_neighbors : int, default=5
        The partner is drawn from this many nearest same-class neighbours under DTW.
    n_candidates : int, default=100
        The neighbours are searched among this many random series of the class. This
        limits the cost of a new series. None searches the whole class.
    $radius
    $others

    See Also
    --------
    SMOTE : Mixes the series without aligning them.
    SPAWNER : Averages both the timing and the values of two series.

    Examples
    --------
    >>> from skts.augmentation import ElasticSMOTE
    >>> X = [[0, 4, 0, 0, 0], [0, 0, 4, 0, 0]]
    >>> ElasticSMOTE(sampling_strategy=None).fit_resample(X, [1, 1])[0][2]
    [0.0, 4.0, 0.0, 0.0, 0.0]
    """

    n_neighbors: rules.PositiveInt = 5
    n_candidates: rules.PositiveInt | None = 100
    radius: float | None = 0.1
    _: KW_ONLY
    sampling_strategy: Strategy = "auto"

    def _mix_series(self, batch: Batch, context: Context, strata: Strata) -> None:
        rng, aligner = context.rng, Aligner(self.radius, self._factors, self.n_jobs)
        neighbors, _ = aligner.find_neighbors(
            batch, context, strata, self.n_neighbors, self.n_candidates, self.verbose
        )
        partners = draw_row_choices(neighbors, rng)
        for part in iter_series_chunks(batch, self.verbose, "Mixing"):
            x, y = batch.view(part), context.training.take(partners[part])
            i, j = aligner.match(x, y)
            n_matches = np.bincount(i)
            picks = (rng.random(len(n_matches)) * n_matches).astype(np.int64)
            targets = y.values.take(j[compute_offsets(n_matches)[:-1] + picks], axis=0)
            shares = x.repeat_per_step(rng.random((len(x), 1)))
            x.values += shares * (targets - x.values)


@estimator
class Mixup(BaseMixer):
    """Blend each series with a random other series of its class.

    Unlike the original method, it mixes only within a class, so each new series has one
    class label. The source series gets the larger of the two weights. With a regression
    target, the partner is any other series, and the two targets are blended with the
    same weights.

    Parameters
    ----------
    alpha : float, default=0.2
        The weights follow ``Beta(alpha, alpha)``. A small value keeps the new series
        near its source, and a large one puts it near the mean of the two.
    regression : bool, default=False
        Whether a `y` of whole numbers, such as a remaining life in cycles, is a
        regression target. Otherwise those are classes, as in scikit-learn.
    $others

    See Also
    --------
    SMOTE : Blends with a near neighbour.
    EqualizedMixture : Blends after a delay and a random filter.

    References
    ----------
    Zhang et al., "mixup: beyond empirical risk minimization", ICLR 2018.

    Examples
    --------
    >>> from skts.augmentation import Mixup
    >>> X, _ = Mixup().fit_resample([[0, 2], [0, 4]], ["up", "up"])
    >>> 2 <= X[2][1] <= 3 <= X[3][1] <= 4
    True
    """

    alpha: rules.Positive = 0.2
    _: KW_ONLY
    regression: bool = False

    _blends_regression = True

    @property
    def _declares_regression(self) -> bool:  # type: ignore[override]
        return self.regression

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.regression and self.sampling_strategy is not None:
            raise ValueError(
                "sampling_strategy needs classes, but Mixup has regression=True. Set "
                "sampling_strategy=None and use n_copies instead."
            )

    def _mix_series(self, batch: Batch, context: Context, strata: Strata) -> None:
        weights = context.rng.beta(self.alpha, self.alpha, len(batch))
        shares = np.minimum(weights, 1 - weights)
        partners = strata.draw_partners(context.sources)
        move_towards(batch, context.training, partners, shares)
        targets, new_targets = context.regression, context.new_regression
        if targets is not None and new_targets is not None:
            new_targets += ((targets[partners] - new_targets).T * shares).T
