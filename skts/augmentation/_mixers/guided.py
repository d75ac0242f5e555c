"""Pattern mixing that gives a series the timing of a same-class teacher."""

from functools import partial
from typing import Annotated, Literal

import numpy as np

from skts._core import Batch, FloatArray, IntArray, estimator, rules, to_steps
from skts.augmentation._mixers.alignment import (
    Aligner,
    BaseElasticMixer,
    resample_paths,
)
from skts.augmentation._mixers.base import NO_ROW, Strata, draw_row_choices
from skts.augmentation._transformations.time import slice_windows
from skts.augmentation.base import Context, iter_series_chunks

type Metric = Literal["dtw", "shapedtw"]


def _get_shape_window(metric: Metric, training: Batch) -> int | None:
    if metric == "dtw":
        return None
    return int(np.clip(round(0.05 * training.lengths.mean()), 5, 100))


def _warp_to_teachers(
    batches: list[Batch], teachers: Batch, aligner: Aligner
) -> IntArray:
    """Read each student along its alignment, and return the steps that were read.

    The students come first in `batches`.
    """
    steps, _ = aligner.match(batches[0], teachers)
    for series in batches:
        read = series.values.take(steps, axis=0)
        series.values[:] = resample_paths(read, steps, series).values
    return steps


@estimator
class RandomGuidedWarping(BaseElasticMixer):
    """Give each series the timing of a random other series of its class.

    The other series is called the teacher. The two are aligned by dynamic time warping
    (DTW), and the source series is read along that alignment. The values come from the
    source series alone.

    Parameters
    ----------
    metric : {"dtw", "shapedtw"}, default="dtw"
        The distance by which two series are aligned. shapeDTW compares the subsequences
        around two time steps, which gives smoother warps. A subsequence has 5% of the
        mean length, and from 5 to 100 steps.
    $radius
    $others

    See Also
    --------
    DiscriminativeGuidedWarping : Chooses a teacher that is typical of the class.
    TimeWarping : Uses a random warp, and needs no labels.

    References
    ----------
    Iwana and Uchida, "Time series data augmentation for neural networks by time
    warping with a discriminative teacher", arXiv:2004.08780.

    Examples
    --------
    >>> from skts.augmentation import RandomGuidedWarping
    >>> X = [[0, 5, 0, 0, 0, 0], [0, 0, 0, 4, 0, 0]]
    >>> X, _ = RandomGuidedWarping(radius=None).fit_resample(X, [1, 1])
    >>> X[2].index(max(X[2]))
    2
    """

    metric: Metric = "dtw"
    radius: float | None = 0.1

    def _mix_series(self, batch: Batch, context: Context, strata: Strata) -> None:
        window = _get_shape_window(self.metric, context.training)
        aligner = Aligner(self.radius, self._factors, self.n_jobs, window)
        teachers = strata.draw_partners(context.sources)
        for part in iter_series_chunks(batch, self.verbose, "Warping"):
            batches = context.moving(batch, part)
            _warp_to_teachers(batches, context.training.take(teachers[part]), aligner)


@estimator
class DiscriminativeGuidedWarping(BaseElasticMixer):
    """Give each series the timing of a typical series of its class.

    The method works as :class:`RandomGuidedWarping` does, but chooses the teacher from
    a few random series of the class. The best one is far from a few series of other
    classes, and close to the other candidates. If there is no other class, the teacher
    is random.

    Parameters
    ----------
    metric : {"shapedtw", "dtw"}, default="shapedtw"
        The distance by which two series are aligned. shapeDTW compares the subsequences
        around two time steps, which gives smoother warps. A subsequence has 5% of the
        mean length, and from 5 to 100 steps.
    $radius
    batch_size : int, default=6
        Number of series that are drawn to choose a teacher. Half of them are from the
        class of the source series.
    slicing : bool, default=True
        Whether to finish with window slicing. The window covers 90% of a series that
        was not warped, and up to 100% of the new series that was warped most.
    $others

    See Also
    --------
    RandomGuidedWarping : Takes a random teacher, and is faster.
    WindowSlicing : The last step, if `slicing` is True.

    References
    ----------
    Iwana and Uchida, "Time series data augmentation for neural networks by time
    warping with a discriminative teacher", arXiv:2004.08780.

    Examples
    --------
    >>> from skts.augmentation import DiscriminativeGuidedWarping
    >>> from skts.datasets import load_trace
    >>> X, y, _, _ = load_trace()
    >>> DiscriminativeGuidedWarping().fit_resample(X, y)[0].shape
    (200, 275, 1)
    """

    metric: Metric = "shapedtw"
    radius: float | None = 0.1
    batch_size: Annotated[int, rules.integer(2)] = 6
    slicing: bool = True

    def _mix_series(self, batch: Batch, context: Context, strata: Strata) -> None:
        window = _get_shape_window(self.metric, context.training)
        aligner = Aligner(self.radius, self._factors, self.n_jobs, window)
        warps = np.empty(len(batch))
        for part in iter_series_chunks(batch, self.verbose, "Warping"):
            sources, batches = context.sources[part], context.moving(batch, part)
            candidates = strata.draw_same_class(sources, (self.batch_size + 1) // 2)
            others = strata.draw_other_classes(sources, self.batch_size // 2)
            teachers = _select_teachers(candidates, others, context, aligner)
            steps = _warp_to_teachers(batches, context.training.take(teachers), aligner)
            warps[part] = _measure_warping(steps, batches[0])
        if self.slicing:
            ratios = 0.9 + 0.1 * warps / (warps.max() or 1)
            slice_windows(batch, to_steps(1.0, ratios * batch.lengths), context)


def _select_teachers(
    candidates: IntArray, others: IntArray, context: Context, aligner: Aligner
) -> IntArray:
    measure = partial(aligner.compute_distances, context.training, context.training)
    is_candidate, n_others = candidates != NO_ROW, (others != NO_ROW).sum(axis=1)
    between = measure(candidates[:, :, None], others[:, None])
    left, right = np.triu_indices(candidates.shape[1], 1)
    within = np.zeros((*candidates.shape, candidates.shape[1]))
    distances = measure(candidates[:, left], candidates[:, right])
    within[:, left, right] = within[:, right, left] = distances
    scores = between.sum(axis=2) / n_others.clip(1)[:, None]
    scores -= within.sum(axis=2) / (is_candidate.sum(axis=1) - 1).clip(1)[:, None]
    columns = np.where(is_candidate, scores, -np.inf).argmax(axis=1)
    best = candidates[np.arange(len(candidates)), columns]
    return np.where(n_others > 0, best, draw_row_choices(candidates, context.rng))


def _measure_warping(steps: IntArray, series: Batch) -> FloatArray:
    """Return how far a series' steps moved on average, as a share of its length."""
    origins = resample_paths(steps[:, None].astype(float), steps, series).values[:, 0]
    moves = np.abs(origins - np.arange(len(origins)))
    return np.add.reduceat(moves, series.offsets[:-1]) / series.lengths**2
