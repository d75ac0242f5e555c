"""Fitting and scoring an estimator behind each of several resamplers."""

import inspect
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Memory
from joblib.parallel import get_active_backend
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils.parallel import Parallel, delayed

from skts._core import (
    FloatArray,
    IntArray,
    SeriesLike,
    as_text,
    rules,
    take_rows,
    track_progress,
)
from skts._validation import FoldPlan, Split, attach_metadata
from skts.augmentation.base import Strategy, count_new_series
from skts.model_selection._gains import Gains
from skts.model_selection._resampled_fit import ResampledFit
from skts.model_selection._samplers import adds_series, appends_series

_SCORE_NAME = rules.instance_of(str, "the name of a score")
type Scoring = Annotated[Any, _SCORE_NAME | rules.CALLABLE]


class FoldResult(NamedTuple):
    """One resampler on one fold."""

    score: float = np.nan
    seconds: float = np.nan
    n_new: float = np.nan
    error: str = ""


@dataclass(frozen=True)
class Trials:
    """An estimator, its data and folds, ready to be tried behind resamplers."""

    estimator: Any
    X: SeriesLike
    y: NDArray[Any]
    groups: IntArray | None
    plan: FoldPlan
    folds: list[Split]
    scorer: Any
    seed: int

    def score_samplers(
        self,
        samplers: Mapping[str, Any],
        memory: Memory,
        n_jobs: int | None,
        verbose: int,
    ) -> tuple[FloatArray, pd.DataFrame]:
        """Return each sampler's scores on the folds, and its row of a summary.

        Only a failure of the first sampler is raised.
        """
        if len(self.folds) < 2:
            raise ValueError(
                f"cv gives {len(self.folds)} split(s) without data leakage, and a "
                "confidence interval needs two. Use more folds, such as cv=5, or more "
                "series."
            )
        score = memory.cache(_score_fold)
        y = attach_metadata(as_text(self.y), self.plan.metadata)
        self._check_for_leakage(samplers, y)
        tasks = [
            delayed(partial(_try_score_fold, score) if position else score)(
                _clone_with_seed(self.estimator, self.seed + number),
                _clone_with_seed(sampler, self.seed + number),
                # Dask would keep a bare array on one worker, and lose it if that died.
                (self.X, y, self.groups, *fold),
                self.scorer,
            )
            for position, sampler in enumerate(samplers.values())
            for number, fold in enumerate(self.folds)
        ]
        can_stream = get_active_backend()[0].supports_return_generator
        parallel = Parallel(n_jobs, return_as="generator" if can_stream else "list")
        results = track_progress(parallel(tasks), verbose, "Comparing", len(tasks))
        table = np.array(list(results), object).reshape(len(samplers), -1, 4)
        scores, seconds, n_new = np.unstack(table[..., :3].astype(float), axis=2)
        summary = {
            "score": scores.mean(axis=1),
            "seconds": seconds.sum(axis=1),
            "n_new": n_new.mean(axis=1),
            "error": [next(filter(None, errors), "") for errors in table[..., 3]],
        }
        return scores, pd.DataFrame(summary, pd.Index(list(samplers), name="augmenter"))

    def compute_gains(self, differences: FloatArray) -> Gains:
        """Summarise the differences of scores, with a row for each sampler."""
        n_units = self.plan.units.max() + 1
        return Gains.from_differences(differences, self.folds, n_units)

    def _check_for_leakage(self, samplers: Mapping[str, Any], y: NDArray[Any]) -> None:
        """Refuse an estimator that is safe behind none of the resamplers."""
        train, refusals = self.folds[0][0], []
        data = [take_rows(entries, train) for entries in (self.X, y, self.groups)]
        for sampler in filter(adds_series, samplers.values()):
            try:
                ResampledFit(self.estimator, sampler, *data)
                return
            except ValueError as refusal:
                refusals.append(refusal)
        if refusals:
            raise refusals[0]


def clone_with_counts(sampler: Any, n_copies: int | None, strategy: Strategy) -> Any:
    """Return a copy of a resampler that adds this much, unless it sets its own."""
    sampler, declared = clone(sampler), inspect.signature(type(sampler)).parameters
    names = {"n_copies", "sampling_strategy"} & set(declared)
    if any(getattr(sampler, name) != declared[name].default for name in names):
        return sampler
    if "n_copies" in names:
        return sampler.set_params(n_copies=n_copies, sampling_strategy=strategy)
    # imbalanced-learn's over-samplers reach the same counts through their strategy.
    if appends_series(sampler):
        count_series = partial(_compute_final_counts, n_copies, strategy)
        sampler.set_params(sampling_strategy=count_series)
    return sampler


def _compute_final_counts(
    n_copies: int | None, strategy: Strategy, y: NDArray[Any]
) -> dict[Any, int]:
    classes, labels, counts = np.unique(y, return_inverse=True, return_counts=True)
    totals = counts + count_new_series(classes, labels, n_copies, strategy)
    return dict(zip(classes, totals.tolist(), strict=True))


def _clone_with_seed(estimator: Any, seed: int) -> Any:
    """Return a copy in which every `random_state` left at None is `seed`."""
    if estimator is None:
        return None
    unseeded = [
        name
        for name, value in estimator.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    return clone(estimator).set_params(**dict.fromkeys(unseeded, seed))


def _score_fold(
    estimator: Any, sampler: Any, data: tuple[Any, ...], scorer: Any
) -> FoldResult:
    (X, y, groups, train, test), start = data, time.perf_counter()
    training = (take_rows(entries, train) for entries in (X, y, groups))
    fitted, n_rows = ResampledFit(estimator, sampler, *training).fit_estimator()
    score = scorer(fitted, take_rows(X, test), np.asarray(y[test]))
    if not np.isfinite(score):
        raise ValueError(
            f"A fold's score is {score}. Choose a scoring that suits {len(test)} test "
            f"series of {len(np.unique(y[test]))} class(es), or other folds."
        )
    return FoldResult(score, time.perf_counter() - start, n_rows - len(train))


def _try_score_fold(score: Any, *arguments: Any) -> FoldResult:
    """Catch a failure outside the cache, so that a rerun tries it again."""
    try:
        return score(*arguments)
    except Exception as error:
        return FoldResult(error=f"{type(error).__name__}: {error}")
