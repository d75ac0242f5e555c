"""From the many meanings of `cv` to the splits of a `FoldPlan`."""

import numbers
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    PredefinedSplit,
    StratifiedGroupKFold,
    StratifiedKFold,
)
from sklearn.utils.metadata_routing import get_routing_for_object

from skts._core import (
    IntArray,
    SeriesLike,
    encode_labels,
    put_series_first,
    read_groups,
    warn,
)
from skts._validation import (
    FoldPlan,
    SampleMetadata,
    Split,
    count_units,
    find_equal_rows,
)

_DEFAULT_FOLDS, _DEFAULT_SCORES = 5, 10
_UNIT_NAMES = {
    "groups": "group",
    "recordings": "recording",
    "blocks": "block of time",
    "series": "distinct series",
}


def build_plan(
    X: SeriesLike,
    metadata: SampleMetadata,
    labels: IntArray,
    groups: ArrayLike | None,
    cv: Any = None,
) -> FoldPlan:
    """Plan the folds of `cv`, or as many as the smallest divisible class allows."""
    duplicates = find_equal_rows(put_series_first(X), labels)
    if duplicates is not None and count_units(labels, duplicates).max() == 1:
        duplicates = None  # each class is one repeated series, as in noiseless data
    n_splits = int(cv) if isinstance(cv, numbers.Integral) else _DEFAULT_FOLDS
    make_plan = partial(FoldPlan.build, metadata, labels, groups, duplicates=duplicates)
    plan = make_plan(n_splits=n_splits)
    limit = int(plan.class_sizes[plan.class_sizes > 1].min(initial=n_splits))
    return plan if limit == n_splits else make_plan(n_splits=limit)


def can_compare(plan: FoldPlan) -> bool:
    """Tell whether two classes, or a regression's one, can be split into folds."""
    return int((plan.class_sizes > 1).sum()) >= min(len(plan.class_sizes), 2)


def make_comparison_folds(
    plan: FoldPlan, cv: Any, X: SeriesLike, seed: int
) -> list[Split]:
    """Return the folds of `cv`. None repeats shuffled folds, for about ten scores."""
    if cv is not None and not isinstance(cv, numbers.Integral):
        return plan.split(cv, X=put_series_first(X))
    unit = _UNIT_NAMES[plan.unit]
    if not can_compare(plan):
        hint = "Collect more series"
        if plan.unit == "groups":
            hint = "Use more groups, such as the hours of a log in place of its days"
        raise ValueError(
            f"Cross-validation needs two classes that each have more than one {unit}. "
            f"{hint}, or use AutoAugmenter(), which needs no validation."
        )
    if n_untested := np.count_nonzero(plan.class_sizes == 1):
        warn(
            f"{n_untested} class(es) have one {unit} only, so they are never scored in "
            "cross-validation."
        )
    rng = np.random.default_rng(seed)
    n_repeats = 1 if cv else -(-_DEFAULT_SCORES // plan.n_splits)
    # With few units, a repeat may give the same fold, which is no new evidence.
    distinct = {
        test.tobytes(): (train, test)
        for _ in range(n_repeats)
        for train, test in plan.split(rng=rng, keep_classes=True)
    }
    return list(distinct.values())


def make_inner_folds(
    plan: FoldPlan, cv: Any, X: SeriesLike, tests_every_row: bool
) -> list[Split]:
    """Return the folds of an estimator's `cv`: a splitter, a count or a share."""
    if hasattr(cv, "split"):
        folds = plan.split(cv, X=put_series_first(X))
    else:
        n_needed = min(len(plan.class_sizes), 1 + tests_every_row)
        if np.count_nonzero(plan.class_sizes > 1) < n_needed:
            raise ValueError(
                f"The estimator validates on part of its data, which needs {n_needed} "
                f"class(es) of more than one {_UNIT_NAMES[plan.unit]}. New series do "
                "not count. Use an estimator that does not validate, such as "
                "RidgeClassifier."
            )
        if cv is not None and cv < 1:
            return [plan.hold_out(cv, np.random.default_rng(0))]
        folds = plan.split(keep_classes=not tests_every_row)
    if not folds:
        raise ValueError(
            f"The estimator validates with cv={cv!r}, but every training part would "
            "lose a class, because the series overlap or are copies. Pass more series "
            "or shorter windows, or use an estimator that does not validate."
        )
    if not tests_every_row:
        return folds
    sources = plan.metadata.encode_sources()
    return [
        (train, np.flatnonzero(np.isin(sources, sources[test])))
        for train, test in folds
    ]


def count_series(X: SeriesLike) -> int:
    """Return the number of series, without reading them."""
    if hasattr(X, "shape"):
        return put_series_first(X).shape[0]
    return len(X if isinstance(X, list | tuple) else np.atleast_1d(np.asarray(X)))


def is_fixed(cv: Any) -> bool:
    """Tell whether `cv` lists the rows of its folds."""
    return isinstance(cv, PredefinedSplit) or np.iterable(cv)


def splits_by_group(cv: Any) -> bool:
    """Tell whether `cv` is a splitter that needs groups."""
    return bool(get_routing_for_object(cv).consumes("split", ["groups"]))


def to_group_splitter(cv: Any, is_stratified: bool) -> Any:
    """Return the splitter that does for groups what `cv` does, or None if none does."""
    kind = StratifiedGroupKFold if is_stratified else GroupKFold
    if cv is None or isinstance(cv, numbers.Integral):
        return kind(cv or _DEFAULT_FOLDS)
    if type(cv) in (KFold, StratifiedKFold):
        return kind(cv.n_splits, shuffle=cv.shuffle, random_state=cv.random_state)
    return cv if splits_by_group(cv) else None


def compute_mixing_pools(
    folds: list[Split], groups: ArrayLike | None, n_series: int
) -> IntArray:
    """Return one number for series that share a group, and a side of every fold."""
    pools = read_groups(groups, n_series)
    for side in (side for fold in folds for side in fold):
        pools = encode_labels(2 * pools + np.isin(np.arange(n_series), side))[1]
    return pools
