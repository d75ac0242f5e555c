"""Pattern mixing that averages aligned series of one class."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from skts._core import Batch, FloatArray, IntArray, draw_unit_noise, estimator, rules
from skts._elastic import Members, refine_dba
from skts.augmentation._mixers.alignment import (
    Aligner,
    BaseElasticMixer,
    resample_paths,
)
from skts.augmentation._mixers.base import NO_ROW, Strata
from skts.augmentation.base import Context, iter_series_chunks


@estimator
class SPAWNER(BaseElasticMixer):
    """Average two series of a class, along a warping path through a random point.

    SPAWNER is the suboptimal warped time series generator. It cuts both series at a
    random point, aligns the two first parts and the two second parts by dynamic time
    warping (DTW), and averages the aligned values.

    Parameters
    ----------
    sigma : float, default=0.05
        Standard deviation of the noise added to the average.
    relative : bool, default=True
        If True, `sigma` is a share of the difference between the two values that are
        averaged. If False, it is in the data's units.
    radius : int or float, default=0.1
        Radius of the Sakoe-Chiba band, in steps or as a share of each piece. None
        allows any alignment.
    $others

    See Also
    --------
    WeightedDBA : Averages several series under DTW.
    ElasticSMOTE : Interpolates along a DTW alignment.

    References
    ----------
    Kamycki, Kapuscinski and Oszust, "Data augmentation with suboptimal warping for
    time-series classification", Sensors 2020.

    Examples
    --------
    >>> from skts.augmentation import SPAWNER
    >>> SPAWNER(sigma=0).fit_resample([[0, 8, 0], [2, 10, 2]], [1, 1])[0][2]
    [1.0, 9.0, 1.0]
    """

    sigma: rules.NonNegative = 0.05
    relative: bool = True
    radius: float | None = 0.1

    def _mix_series(self, batch: Batch, context: Context, strata: Strata) -> None:
        rng, aligner = context.rng, Aligner(self.radius, self._factors, self.n_jobs)
        partners = strata.draw_partners(context.sources)
        for part in iter_series_chunks(batch, self.verbose, "Mixing"):
            x, y = batch.view(part), context.training.take(partners[part])
            i, j = aligner.match(*_split_pairs(x, y, rng))
            first, second = x.values.take(i, axis=0), y.values.take(j, axis=0)
            means = (first + second) / 2
            if self.relative:
                deviations = (first - second) * self.sigma
                means += deviations * draw_unit_noise(rng, means.shape)
            x.values[:] = resample_paths(means, i, x).values
            for origins in context.moving(batch, part)[1:]:
                origins.values[:] = resample_paths(origins.values[i], i, origins).values
            if not self.relative:
                x.values += np.float64(self.sigma) * draw_unit_noise(
                    rng, x.values.shape
                )


def _split_pairs(x: Batch, y: Batch, rng: np.random.Generator) -> tuple[Batch, Batch]:
    """Cut both series of each pair at one random share, if they have inner steps."""
    shares, can_cut = rng.random(len(x)), np.minimum(x.lengths, y.lengths) > 2

    def cut_series(series: Batch) -> Batch:
        steps = 1 + (shares * (series.lengths - 2)).astype(np.int64)
        cuts = (series.offsets[:-1] + steps)[can_cut]
        return Batch(series.values, np.sort(np.concatenate([series.offsets, cuts])))

    return cut_series(x), cut_series(y)


@estimator
class WeightedDBA(BaseElasticMixer):
    """Take a weighted average of a series and its same-class neighbours under DTW.

    DTW barycenter averaging (DBA) aligns the series by dynamic time warping (DTW)
    before it averages them, so the average keeps their shape.

    Parameters
    ----------
    weighting : {"distance", "selected", "all"}, default="distance"
        How the series are weighted. The paper calls these methods ASD, AS and AA.

        - ``"distance"``: a series at the distance ``d`` from the source has the weight
          ``0.5 ** (d / d_nearest)``. If a source is used again, a random half of its
          neighbours is left out and the other weights are multiplied by random factors
          from 0.5 to 1.5, so that its new series differ.
        - ``"selected"``: the source has 0.5, two of its five nearest neighbours 0.15
          each, and the other neighbours share 0.2. These weights are fixed, so a small
          class gives only a few distinct series.
        - ``"all"``: the source and others of its class have Dirichlet weights, of
          concentration 0.2. The source has the largest.
    n_neighbors : int, default=5
        Maximum number of series in an average, besides the source series.
    n_candidates : int, default=30
        The neighbours are searched among this many random series of the class, and
        among at least twice `n_neighbors`. This limits the cost of a new series. None
        searches the whole class.
    $radius
    max_iter : int, default=5
        Maximum number of iterations of DBA, which starts from the source series.
    $others

    See Also
    --------
    SPAWNER : Averages two series, and is faster.
    skts.barycenters.dba : Computes one average under DTW.

    References
    ----------
    Forestier et al., "Generating synthetic time series to augment sparse datasets",
    ICDM 2017.

    Examples
    --------
    >>> from skts.augmentation import WeightedDBA
    >>> X = [[0, 6, 0, 0, 0], [0, 0, 9, 0, 0]]
    >>> WeightedDBA().fit_resample(X, [1, 1])[0][2:]
    [[0.0, 7.0, 0.0, 0.0, 0.0], [0.0, 0.0, 8.0, 0.0, 0.0]]
    """

    weighting: Literal["distance", "selected", "all"] = "distance"
    n_neighbors: rules.PositiveInt = 5
    n_candidates: rules.PositiveInt | None = 30
    radius: float | None = 0.1
    max_iter: int = 5

    def _mix_series(self, batch: Batch, context: Context, strata: Strata) -> None:
        neighbors, weights = self._draw_weights(batch, context, strata)
        for part in iter_series_chunks(batch, self.verbose, "Averaging"):
            centres = batch.view(part)
            # The series to average are the centres, then each one's neighbours.
            owners, columns = np.nonzero(weights[part, 1:])
            others = context.training.take(neighbors[part][owners, columns])
            members = Members(
                np.arange(len(centres) + len(others)),
                np.concatenate([np.arange(len(centres)), owners]),
                np.concatenate([weights[part, 0], weights[part][owners, columns + 1]]),
            )
            averages, _ = refine_dba(
                centres.scale_channels(self._factors),
                centres.join(others).scale_channels(self._factors),
                members,
                radius=self.radius,
                max_iter=self.max_iter,
                tol=0,
                n_jobs=self.n_jobs,
            )
            factors = 1 if self._factors is None else self._factors
            np.divide(averages.values, factors, out=centres.values)

    def _draw_weights(
        self, batch: Batch, context: Context, strata: Strata
    ) -> tuple[IntArray, FloatArray]:
        """Return each series' neighbours, and weights: its own, and then theirs."""
        if self.weighting == "all":
            neighbors = strata.draw_same_class(context.sources, self.n_neighbors)
            return neighbors, _draw_dirichlet_weights(neighbors, context.rng)
        aligner = Aligner(self.radius, self._factors, self.n_jobs)
        count = self.n_neighbors
        neighbors, distances = aligner.find_neighbors(
            batch, context, strata, 2 * count, self.n_candidates, self.verbose
        )
        if self.weighting == "selected":
            neighbors = neighbors[:, :count]
            return neighbors, _draw_selected_weights(neighbors, context.rng)
        rng, is_repeat = context.rng, np.ones((len(batch), 1), dtype=bool)
        first_uses = np.unique(context.sources, return_index=True)[1]
        is_repeat[first_uses] = context.is_repeated
        distances[is_repeat & _draw_dropped_neighbors(neighbors, rng)] = np.inf
        kept = np.arange(len(batch))[:, None], distances.argsort(stable=True)[:, :count]
        neighbors, weights = neighbors[kept], _compute_distance_weights(distances[kept])
        if is_repeat.any():
            weights[:, 1:] *= 1 + is_repeat * rng.uniform(-0.5, 0.5, neighbors.shape)
        return neighbors, weights


def _draw_dropped_neighbors(
    neighbors: IntArray, rng: np.random.Generator
) -> NDArray[np.bool_]:
    """Pick a random half of each row's neighbours, but never all."""
    sort_keys = np.where(neighbors == NO_ROW, 1, rng.random(neighbors.shape))
    return sort_keys > sort_keys.min(axis=1, keepdims=True).clip(0.5)


def _draw_dirichlet_weights(
    neighbors: IntArray, rng: np.random.Generator
) -> FloatArray:
    weights = rng.gamma(0.2, size=(len(neighbors), 1 + neighbors.shape[1]))
    weights[:, 1:] *= neighbors != NO_ROW
    rows, heaviest = np.arange(len(weights)), weights.argmax(axis=1)
    weights[rows, heaviest], weights[:, 0] = weights[rows, 0], weights[rows, heaviest]
    return weights


def _draw_selected_weights(neighbors: IntArray, rng: np.random.Generator) -> FloatArray:
    is_member = neighbors != NO_ROW
    sort_keys = np.where(is_member, rng.random(neighbors.shape), np.inf)
    n_others = (is_member.sum(axis=1, keepdims=True) - 2).clip(1)
    weights = np.broadcast_to(0.2 / n_others, neighbors.shape).copy()
    np.put_along_axis(weights, sort_keys[:, :5].argsort()[:, :2], 0.15, axis=1)
    return np.insert(weights * is_member, 0, 0.5, axis=1)


def _compute_distance_weights(distances: FloatArray) -> FloatArray:
    nearest = distances.min(axis=1, where=distances > 0, initial=np.inf, keepdims=True)
    # With no positive distance, the neighbours are copies, so the weight is arbitrary.
    weights = 0.5 ** (distances / np.where(nearest < np.inf, nearest, 1))
    return np.insert(weights, 0, 1, axis=1)
