"""A paired comparison of augmenters with no augmentation."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np
import pandas as pd
from joblib import Memory
from numpy.typing import ArrayLike
from sklearn.base import is_regressor
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.utils import get_tags

from skts._core import (
    FloatArray,
    Seed,
    SeriesLike,
    check_sample_count,
    make_rng,
    public_function,
    read_batch,
    read_groups,
    read_labels,
    rules,
    warn,
)
from skts._validation import read_metadata
from skts.augmentation.base import CopyCount, Strategy
from skts.model_selection._auto import AutoAugmenter, make_standard_candidates
from skts.model_selection._folds import build_plan, count_series, make_comparison_folds
from skts.model_selection._gains import Gains
from skts.model_selection._trials import Scoring, Trials, clone_with_counts

BASELINE = "none"
_CANDIDATES = rules.instance_of((list, tuple, Mapping), "a list or a dict")
_CV = rules.integer(2) | rules.Rule(
    "a splitter or its splits", lambda cv: hasattr(cv, "split") or np.iterable(cv)
)
_MEMORY = rules.instance_of((str, os.PathLike, Memory), "a directory or a Memory")
# The largest difference between two of scikit-learn's scores, by how a scorer is shown.
_MAX_GAINS = {
    r"normalize=False": np.inf,
    r"matthews_corrcoef|cohen_kappa_score|adjusted=True": 2,
    r"(accuracy|f1|fbeta|precision|recall|jaccard|auc)_score": 1,
}


@public_function
def compare_augmenters(
    estimator: Any,
    X: SeriesLike,
    y: ArrayLike,
    augmenters: Annotated[Sequence[Any] | Mapping[str, Any], _CANDIDATES] | None = None,
    cv: Annotated[Any, _CV] | None = None,
    scoring: Scoring | None = None,
    groups: ArrayLike | None = None,
    n_jobs: int | None = None,
    *,
    n_copies: CopyCount = 1,
    sampling_strategy: Strategy = "auto",
    memory: Annotated[str | os.PathLike[str] | Memory, _MEMORY] | None = None,
    random_state: Seed = 0,
    verbose: bool = True,
) -> pd.DataFrame:
    """Measure by cross-validation how much each resampler improves a model.

    Every candidate, and the model without augmentation, is scored on the same folds.
    Only the training part of each fold is resampled.

    Parameters
    ----------
    estimator : classifier or regressor
        The model to train on the resampled series. It may be a pipeline. If it
        validates on part of its training data, data leakage is prevented as in
        :class:`AugmentedClassifier`.
    $X
    y : array-like of shape (n_series,)
        Class labels, or a regressor's target.
    augmenters : list or dict of resamplers, default=None
        The candidates, from skts or imbalanced-learn. A dict gives their names. None
        tries :class:`AutoAugmenter` and ten fast resamplers of different families, or,
        for a regressor, those of them that need no classes.
    cv : int, splitter or iterable of splits, default=None
        An int gives that many shuffled folds of :class:`WindowKFold`, or as many as the
        smallest class allows. None gives up to five, repeated to yield about ten
        scores. In any case, no fold trains on a window that overlaps a test window.
    scoring : str or callable, default=None
        One scikit-learn score, of which more is better. None is
        ``"balanced_accuracy"`` for a classifier, and ``"r2"`` for a regressor.
    groups : array-like of shape (n_series,), default=None
        Series of one group stay on one side of each split, in place of the recordings
        of windows. Candidates and an estimator that take groups get them too.
    n_jobs : int, default=None
        Number of fits that run in parallel, on joblib's active backend.
    n_copies : int or None, default=1
        With `sampling_strategy`, it sets the number of new series. By default, the
        classes are balanced and then doubled. A candidate in which you have changed
        either parameter keeps its own values.
    sampling_strategy : str, float, dict, callable or None, default="auto"
        The class sizes to reach, as in any resampler. For a regressor, ``"auto"`` means
        None.
    memory : str, path or joblib.Memory, default=None
        A directory that keeps the score of each finished fit, so that an interrupted
        run can resume. The estimator and the scorer must be picklable.
    random_state : int, RandomState, Generator or None, default=0
        The seed of the folds, and of the estimator and candidates that have none.
    verbose : bool, default=True
        Whether to show a progress bar.

    Returns
    -------
    table : pandas.DataFrame of shape (n_candidates + 1, 8)
        One row for each candidate, and the row ``"none"`` for no augmentation. The best
        comes first. ``table.attrs["held_out_unit"]`` tells what the folds held out:
        ``"groups"``, ``"recordings"``, ``"blocks"`` of time or single ``"series"``.

        - ``score``, ``gain``: the mean score, and its difference from ``"none"``.
        - ``gain_low``, ``gain_high``: simultaneous 95% confidence intervals, corrected
          for the overlap of the folds. For a scikit-learn score from 0 to 1, they are
          clipped at -1 and 1.
        - ``p_value``: the two-sided p-value, with Holm's correction.
        - ``seconds``: the total time of the folds.
        - ``n_new``: the mean number of series added to a fold.
        - ``error``: why the candidate failed, if it did. Its figures are then NaN.

    See Also
    --------
    skts.plotting.plot_gains : Draws the table.
    AutoAugmenter : Chooses a method, also for classes too small to cross-validate.
    AugmentedClassifier : Joins the chosen resampler and a classifier.

    References
    ----------
    Nadeau and Bengio, "Inference for the generalization error", Machine Learning 2003.

    Examples
    --------
    >>> from skts.augmentation import Reversal, WindowWarping
    >>> from skts.datasets import make_cylinder_bell_funnel
    >>> from skts.model_selection import compare_augmenters
    >>> from skts.neighbors import DBACentroidClassifier
    >>> X, y = make_cylinder_bell_funnel(10, length=40, random_state=0)
    >>> candidates = [Reversal(), WindowWarping()]
    >>> table = compare_augmenters(DBACentroidClassifier(), X, y, candidates)
    >>> table.index[-1]
    'Reversal'
    """
    if isinstance(X, pd.DataFrame):
        read_batch(X)  # the folds lose the index, which may show that this is a log
    n_series, has_classes = count_series(X), not is_regressor(estimator)
    if has_classes:
        classes, labels = read_labels(y, n_series, "compare_augmenters")
        target = classes[labels]
    else:
        target, labels = np.asarray(y, dtype=float), np.zeros(n_series, dtype=np.int64)
        check_sample_count(target, n_series, "y")
        sampling_strategy = None if sampling_strategy == "auto" else sampling_strategy
    metadata = read_metadata(X, y, n_series)
    groups = metadata.follow_sources(groups)
    codes = None if groups is None else read_groups(groups, n_series)
    seed = int(make_rng(random_state).integers(2**30))
    plan = build_plan(X, metadata, labels, codes, cv)
    if has_classes:
        plan.warn_about_recordings(classes)
    folds = make_comparison_folds(plan, cv, X, seed)
    samplers: dict[str, Any] = {BASELINE: None}
    for name, given in _name_candidates(augmenters).items():
        sampler = clone_with_counts(given, n_copies, sampling_strategy)
        if augmenters or has_classes or not get_tags(sampler).target_tags.required:
            samplers[name] = sampler
    if not isinstance(memory, Memory):
        memory = Memory(memory and os.fspath(memory), verbose=0)
    default_scoring = "balanced_accuracy" if has_classes else "r2"
    scorer = check_scoring(estimator, scoring or default_scoring)
    trials = Trials(estimator, X, target, codes, plan, folds, scorer, seed)
    scores, table = trials.score_samplers(samplers, memory, n_jobs, verbose)
    gains = trials.compute_gains(scores[1:] - scores[0])
    low, high = _compute_intervals(gains, scorer)
    table.insert(1, "gain", np.append(0, gains.means))
    table.insert(2, "gain_low", np.append(0, low))
    table.insert(3, "gain_high", np.append(0, high))
    table.insert(4, "p_value", np.append(np.nan, gains.compute_p_values()))
    table.attrs["held_out_unit"] = plan.unit
    for name, error in table["error"][table["error"] != ""].items():
        warn(f"{name} failed: {error}", FitFailedWarning)
    return table.sort_values("gain", ascending=False, kind="stable")


def _compute_intervals(gains: Gains, scorer: Any) -> FloatArray:
    """Return the lower and the upper ends, within what a gain can be."""
    found = (re.search(name, repr(scorer)) and g for name, g in _MAX_GAINS.items())
    largest = next(filter(None, found), np.inf)
    ends = gains.means + np.outer([-1, 1], gains.compute_margins())
    if np.any(np.abs(ends) > largest):
        warn(
            f"With only {gains.dof + 1} folds or groups, some confidence "
            "intervals are wider than the range of the score, so they were clipped. "
            "Use more folds, which may need more groups."
        )
    return ends.clip(-largest, largest)


def _name_candidates(
    augmenters: Sequence[Any] | Mapping[str, Any] | None,
) -> dict[str, Any]:
    if augmenters is None:
        augmenters = [AutoAugmenter(), *make_standard_candidates()]
    if isinstance(augmenters, Mapping):
        named = dict(augmenters)
    else:
        kinds = [type(sampler).__name__ for sampler in augmenters]
        named = {
            kind if kinds.count(kind) == 1 else " ".join(repr(sampler).split()): sampler
            for kind, sampler in zip(kinds, augmenters, strict=True)
        }
    if not named or len(named) < len(augmenters) or BASELINE in named:
        raise ValueError(
            "augmenters must hold one or more distinct candidates, none of them called "
            f"{BASELINE!r}. Pass a dict to name them."
        )
    for sampler in named.values():
        if isinstance(sampler, type) or not hasattr(sampler, "fit_resample"):
            raise ValueError(
                f"The candidate {sampler!r} is not an instance of a resampler, such as "
                "Jittering(). The model without augmentation is always scored too."
            )
    return named
