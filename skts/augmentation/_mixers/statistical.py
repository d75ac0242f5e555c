"""Oversamplers that draw from Gaussians fitted to each class."""

import math
from dataclasses import KW_ONLY
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from skts._core import (
    Batch,
    ChannelWeights,
    FloatArray,
    IntArray,
    compute_channel_scales,
    draw_unit_noise,
    estimator,
    rules,
)
from skts.augmentation._mixers.class_model import BaseClassModel, put_stretched
from skts.augmentation._mixers.gaussian import (
    NEGLIGIBLE,
    Gaussian,
    center_table,
    compute_principal_axes,
)
from skts.augmentation._mixers.interpolation import (
    draw_sources_by_difficulty,
    interpolate_neighbors,
)
from skts.augmentation._mixers.neighbors import (
    NeighborSearch,
    find_nearest,
    iter_row_chunks,
    select_top_k,
    to_table,
)
from skts.augmentation.base import Context, Strategy, augment_where

_MAX_TRIES = 10
_NOISE = -1
# The cost of clustering grows with the square of the series, so a sample is used.
_MAX_CLUSTERED = 2000


def _draw_into(
    batch: Batch,
    rows: IntArray,
    gaussian: Gaussian,
    rng: np.random.Generator,
    surplus: float = 1,
) -> None:
    """Fill `rows` with draws: the likeliest of `surplus` times as many."""
    for part in iter_row_chunks(len(rows), len(gaussian.mean)):
        count = len(rows[part])
        noise = draw_unit_noise(rng, (math.ceil(count * surplus), len(gaussian.mean)))
        if surplus > 1:
            noise = noise[np.sort(np.vecdot(noise, noise).argsort()[:count])]
        put_stretched(batch, rows[part], gaussian.transform_noise(noise))


@estimator
class GaussianSampler(BaseClassModel):
    """Draw new series from a multivariate Gaussian that is fitted to the class.

    Each time step of each channel is one variable. The covariance is estimated with
    Ledoit-Wolf shrinkage, after each channel is standardised. Series of unequal length
    are stretched to the longest of their class. The source series gives only its
    length.

    Parameters
    ----------
    $others

    See Also
    --------
    OHIT : Fits one Gaussian to each cluster of a class.
    INOS : Regularises the covariance with the whole training set.

    References
    ----------
    Ledoit and Wolf, "A well-conditioned estimator for large-dimensional covariance
    matrices", Journal of Multivariate Analysis 2004.

    Examples
    --------
    >>> from skts.augmentation import GaussianSampler
    >>> X, _ = GaussianSampler().fit_resample([[0, 1, 2], [0, 2, 4]], ["up", "up"])
    >>> round(X[2][2] / X[2][1], 3)
    2.0
    """

    def _sample_classes(self, batch: Batch, context: Context) -> None:
        for _, rows, gaussian in self._iter_class_models(context, _fit_shrunk_gaussian):
            _draw_into(batch, rows, gaussian, context.rng)


def _fit_shrunk_gaussian(
    members: IntArray, context: Context, length: int | None = None
) -> Gaussian:
    table = to_table(context.training.take(members), length)
    return Gaussian.fit_shrunk(table, context.training.n_channels, context.rng)


@estimator
class OHIT(BaseClassModel):
    """Cluster each class, and draw new series from a Gaussian for each cluster.

    OHIT is an oversampler for high-dimensional imbalanced time series. It finds dense
    clusters under a shared-nearest-neighbour similarity. A new series is drawn from the
    cluster of its source, as in :class:`GaussianSampler`, and the least likely draws
    are dropped. A source series that belongs to no cluster is duplicated.

    Parameters
    ----------
    n_neighbors : int, default=None
        Number of neighbours that define the similarity and the density. None is 1.25
        times the square root of the number of series that are clustered.
    n_links : int, default=None
        Number of most similar series with which a core series is compared, and which
        join its cluster. None is the square root of the number of series.
    density_ratio : float, default=0.9
        A series is a core series if its density is above this share of their mean.
    $others

    See Also
    --------
    GaussianSampler : Fits one Gaussian to the whole class.
    GaussianTreeSampler : Models several clusters with fewer parameters.
    INOS : Combines one Gaussian with ADASYN.

    Notes
    -----
    In a class of more than 2,000 series, a random 2,000 are clustered. Each of the
    others joins the cluster of its nearest neighbour among them.

    References
    ----------
    Zhu et al., "Minority oversampling for imbalanced time series classification",
    Knowledge-Based Systems 2022.

    Examples
    --------
    >>> from skts.augmentation import OHIT
    >>> from skts.datasets import load_trace
    >>> sampler = OHIT()
    >>> X, y = sampler.fit_resample(*load_trace()[:2])
    >>> sampler.sampling_strategy_
    {1: 5, 2: 10, 3: 9, 4: 0}
    """

    n_neighbors: rules.PositiveInt | None = None
    n_links: rules.PositiveInt | None = None
    density_ratio: rules.NonNegative = 0.9
    _: KW_ONLY
    channel_weights: ChannelWeights = "scale"
    sampling_strategy: Strategy = "auto"

    def _sample_classes(self, batch: Batch, context: Context) -> None:
        models = self._iter_class_models(context, self._find_modes)
        for members, rows, clusters in models:
            length = int(context.training.lengths[members].max())
            source_clusters = clusters[members.searchsorted(context.sources[rows])]
            n_modes = len(np.unique(clusters[clusters != _NOISE]))
            surplus = 1.1 if n_modes == 1 else 1.25
            for cluster in np.unique(source_clusters[source_clusters != _NOISE]):
                peers = members[clusters == cluster]
                fit = partial(_fit_shrunk_gaussian, peers, context, length)
                gaussian = self._get_or_fit_model(context, (members[0], cluster), fit)
                cluster_rows = rows[source_clusters == cluster]
                _draw_into(batch, cluster_rows, gaussian, context.rng, surplus)

    def _find_modes(self, members: IntArray, context: Context) -> IntArray:
        table = to_table(context.training.take(members))
        if len(table) <= _MAX_CLUSTERED:
            return self._cluster_rows(table)
        sample = context.rng.choice(table, _MAX_CLUSTERED, replace=False)
        return self._cluster_rows(sample)[find_nearest(table, sample, 1)[:, 0]]

    def _cluster_rows(self, table: FloatArray) -> IntArray:
        """Return each row's cluster, or `_NOISE`."""
        size = len(table)
        count = min(self.n_neighbors or math.ceil(1.25 * size**0.5), size - 1)
        n_links = min(self.n_links or math.ceil(size**0.5), size - 1)
        similar, similarity = _find_most_similar(table, count, max(count, n_links))
        graph = _build_graph(similar[:, :count], similarity[:, :count])
        density = graph.minimum(graph.T).sum(axis=1)
        links = similar[:, :n_links]
        is_core = density > self.density_ratio * density[links].mean(axis=1)
        if not is_core.any():
            return np.zeros(size, dtype=np.int64)
        # Links that do not join two cores become loops, which connect nothing.
        loops = np.arange(size)[:, None]
        joins = np.where(is_core[:, None] & is_core[links], links, loops)
        components = connected_components(_build_graph(joins, 1.0), directed=False)[1]
        clusters = np.full(size, _NOISE)
        np.maximum.at(clusters, links[is_core], components[is_core, None])
        return np.where(is_core, components, clusters)


def _build_graph(targets: IntArray, weights: FloatArray | float) -> sparse.csr_array:
    """Return the matrix that links each row to its `targets`."""
    size, count = targets.shape
    values = np.broadcast_to(weights, targets.shape).flatten()
    starts = np.arange(size + 1) * count
    return sparse.csr_array((values, targets.flatten(), starts), shape=(size, size))


def _find_most_similar(
    table: FloatArray, n_neighbors: int, count: int
) -> tuple[IntArray, FloatArray]:
    """Return the rows that share most of each row's neighbours, weighted by rank."""
    rows = np.arange(len(table))
    neighbors = find_nearest(table, table, n_neighbors, rows)
    ranks = _build_graph(neighbors, np.arange(n_neighbors, 0.0, -1))
    similar = np.empty((len(rows), count), int)
    similarity = np.empty(similar.shape)
    for part in iter_row_chunks(len(rows), len(rows)):
        scores = (ranks[part] @ ranks.T).toarray()
        found = select_top_k(scores, np.zeros(len(rows)), rows[part], count)
        similar[part], similarity[part] = found
    return similar, similarity


@estimator
class INOS(BaseClassModel):
    """Draw most new series from a regularised Gaussian, and the rest by ADASYN.

    This is integrated oversampling (INOS). In a small class, only the largest
    eigenvalues of the covariance are reliable. The others are replaced by a smooth
    decay, which never exceeds the variance of the whole training set. A draw is kept if
    its nearest original series has its class. After ten rejected draws, the series is
    interpolated instead. The sources are chosen as in :class:`ADASYN`.

    Parameters
    ----------
    gaussian_share : float, default=0.8
        Share of the new series that is drawn from the Gaussian.
    threshold : float, default=0.005
        The decay starts at the first eigenvalue that is no larger than this share of
        the data's variance, or else at the last non-zero eigenvalue.
    n_neighbors : int, default=5
        Number of neighbours for :class:`ADASYN`.
    $others

    See Also
    --------
    OHIT : Handles a class with several clusters.
    ADASYN : The interpolation alone.

    References
    ----------
    Cao et al., "Integrated oversampling for imbalanced time series classification",
    IEEE TKDE 2013.

    Examples
    --------
    >>> from skts.augmentation import INOS
    >>> from skts.datasets import load_trace
    >>> INOS().fit_resample(*load_trace()[:2])[0].shape
    (124, 275, 1)
    """

    gaussian_share: rules.Probability = 0.8
    threshold: rules.NonNegative = 0.005
    n_neighbors: rules.PositiveInt = 5
    _: KW_ONLY
    channel_weights: ChannelWeights = "scale"
    sampling_strategy: Strategy = "auto"

    def _draw_sources(self, context: Context, n_new: IntArray) -> IntArray:
        return draw_sources_by_difficulty(
            context, n_new, self.n_neighbors, self.channel_weights
        )

    def _sample_classes(self, batch: Batch, context: Context) -> None:
        strata = self._strata
        is_left, group = np.ones(len(batch), dtype=bool), None
        for members, rows in strata.split(context.sources, self.verbose):
            share = self.gaussian_share
            n_drawn = round(share * len(rows))
            if context.is_repeated:  # small batches must not all round the same way
                n_drawn = context.rng.binomial(len(rows), share)
            rows = context.rng.permutation(rows)[:n_drawn]
            length = int(context.training.lengths[members].max())
            key = int(context.groups[members[0]]), length
            if group is None or group.key != key:
                group = _Group(key, strata.get_group_members(members[0]), context)
            is_own = group.labels == context.labels[members[0]]
            fit = partial(self._fit_class, group, is_own)
            gaussian = self._get_or_fit_model(context, members[0], fit)
            for part in iter_row_chunks(len(rows), len(gaussian.mean)):
                draws = _draw_near_class(
                    gaussian, len(rows[part]), group.search, is_own, context.rng
                )
                filled = rows[part][: len(draws)]
                if len(filled):
                    put_stretched(batch, filled, draws)
                is_left[filled] = False
        mix = partial(
            interpolate_neighbors, strata=strata, n_neighbors=self.n_neighbors
        )
        augment_where(is_left, mix, batch, context)

    def _fit_class(self, group: _Group, is_own: NDArray[np.bool_]) -> Gaussian:
        table, min_variance = group.table[is_own], self.threshold * group.variance
        return _fit_decaying_spectrum(table, group.deviations, min_variance)


class _Group:
    """What the classes of one group and one length share, so that it is found once."""

    def __init__(self, key: tuple[int, int], rows: IntArray, context: Context) -> None:
        series = context.training.take(rows)
        self.key, self.labels = key, context.labels[rows]
        self.table = to_table(series, key[1])
        self.search = NeighborSearch(self.table)
        self.variance = float(np.mean(compute_channel_scales(series)[1] ** 2)) or 1.0

    @cached_property
    def deviations(self) -> FloatArray:
        """Rows with the covariance of the table, and no more of them than columns."""
        whole = center_table(self.table)[1]
        if len(whole) <= whole.shape[1]:
            return whole
        variances, axes = compute_principal_axes(whole)
        return np.sqrt(len(axes) * variances)[:, None] * axes


def _fit_decaying_spectrum(
    table: FloatArray, whole: FloatArray, min_variance: float
) -> Gaussian:
    """Fit the rows, with ``a / (rank + b)`` for the variances from `min_variance` on.

    The deviations of the `whole` data give those their axes, and their caps.
    """
    mean, deviations = center_table(table)
    variances, axes = compute_principal_axes(deviations)
    anchor = min(int(np.sum(variances > min_variance)), len(variances) - 1)
    if anchor < 1:
        return Gaussian(mean, variances, axes)
    # Beyond these further axes the whole data is flat, so the cap is 0.
    rest = whole - whole @ axes.T @ axes
    axes = np.vstack([axes, compute_principal_axes(rest, NEGLIGIBLE * variances[0])[1]])
    slope = (variances[0] / variances[anchor] - 1) / anchor
    decay = variances[0] / (1 + slope * np.arange(anchor, len(axes)))
    caps = np.mean((whole @ axes[anchor:].T) ** 2, axis=0)
    return Gaussian(mean, np.append(variances[:anchor], np.minimum(decay, caps)), axes)


def _draw_near_class(
    gaussian: Gaussian,
    count: int,
    search: NeighborSearch,
    is_own: NDArray[np.bool_],
    rng: np.random.Generator,
) -> FloatArray:
    """Return up to `count` draws whose nearest row in `search` is in `is_own`."""
    kept = []
    for _ in range(_MAX_TRIES):
        noise = draw_unit_noise(rng, (count, len(gaussian.mean)))
        draws = gaussian.transform_noise(noise)
        kept.append(draws[is_own[search.find_nearest(draws, 1)[:, 0]]])
        count -= len(kept[-1])
        if not count:
            break
    return np.concatenate(kept)
