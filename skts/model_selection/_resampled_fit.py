"""Fitting an estimator behind a resampler, without data leakage.

The rule: nothing is validated on a series that contributed to its training part. An
estimator of skts follows it by reading the sample metadata of `y`. For any other, the
originals are split first, each new series goes to its source's side, and a resampler
that mixes series draws on that side alone. An estimator with a `cv` gets those folds,
one that takes `groups` gets groups that make them, and any other that validates is
refused.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import config_context
from sklearn.base import clone, is_regressor
from sklearn.model_selection import check_cv

from skts._core import IntArray, SeriesLike, encode_labels, take_rows
from skts._validation import FoldPlan, Split, attach_metadata, read_metadata
from skts.augmentation.base import BaseSampler
from skts.model_selection._folds import (
    build_plan,
    compute_mixing_pools,
    is_fixed,
    make_inner_folds,
    splits_by_group,
    to_group_splitter,
)
from skts.model_selection._nested import NestedEstimator, iter_nested_estimators
from skts.model_selection._routing import (
    is_routing,
    request_ridge_weights,
    route_groups,
)
from skts.model_selection._samplers import (
    adds_series,
    appends_series,
    describe_foreign_output,
    get_source_indices,
    mixes_series,
    resamples_by_group,
)

_OUTER_SEARCH = "GridSearchCV(AugmentedClassifier(sampler, estimator), grid)"
_RESAMPLE_ONCE_HINT = (
    "Resample in one place only, with AugmentedClassifier(sampler, estimator). Join "
    "several resamplers with a Chain."
)
# The hint of an error, by the parameter or outer estimator that causes it.
_ERROR_HINTS = {
    "AugmentedClassifier": _RESAMPLE_ONCE_HINT,
    "Pipeline": _RESAMPLE_ONCE_HINT,
    "early_stopping": "Set early_stopping=False, and choose the number of iterations "
    f"with {_OUTER_SEARCH}.",
    "n_iter_no_change": "Set n_iter_no_change=None, and choose n_estimators with "
    f"{_OUTER_SEARCH}.",
    "oob_score": "Set oob_score=False, and score the model with "
    "cross_val_score(AugmentedClassifier(sampler, estimator), X, y).",
    "probability": "Leave it unset, and use AugmentedClassifier(sampler, "
    "CalibratedClassifierCV(SVC(), ensemble=False)).",
    "store_cv_results": f"Set store_cv_results=False, or use {_OUTER_SEARCH}.",
}
# More pools than this are accepted only if they average two series each.
_MAX_SMALL_POOLS = 10


class ResampledFit:
    """One fit of an estimator behind a resampler. Making it refuses what would leak.

    The estimator is cloned, and the sampler, if any, is fitted in place. `y` may have
    sample metadata. `rows` are the series to use, with any repeats; None takes each
    once. `params` are other arguments of the estimator's `fit`, and those with an entry
    for every series follow the sources. `held_out_unit` tells what the folds or groups
    of `fit_estimator` held out, if it made any.
    """

    def __init__(
        self,
        estimator: Any,
        sampler: Any,
        X: SeriesLike,
        y: NDArray[Any],
        groups: ArrayLike | None,
        rows: IntArray | None = None,
        params: Mapping[str, Any] | None = None,
    ) -> None:
        self.estimator, self.sampler = clone(estimator), sampler
        self.X, self.y, self.groups = X, np.asarray(y), groups
        self.params = params or {}
        self.metadata = read_metadata(X, y, len(y))
        self.rows = np.arange(len(y)) if rows is None else rows
        self.originals = self.rows if rows is None else np.unique(rows)
        has_repeats = len(self.originals) < len(self.rows)
        self.has_copies = (
            adds_series(sampler) or has_repeats or not self.metadata.is_original.all()
        )
        self.is_stratified = not is_regressor(estimator)
        self.held_out_unit: str | None = None
        self.nested = list(iter_nested_estimators(NestedEstimator(self.estimator)))
        self.given_cv = {
            item: item.estimator.cv for item in self.nested if item.cross_validates
        }
        self.with_folds = list(filter(self._needs_folds, self.given_cv))
        self.with_groups, self.is_routed = self._plan_group_routing()
        n_copies = getattr(sampler, "n_copies", None)
        self._check_leakage(len(self.rows) * (1 + (n_copies or 0)))

    def fit_estimator(self) -> tuple[Any, int]:
        """Return the fitted estimator, and the number of rows that it was given."""
        folds = [
            self._make_folds(nested, nested.estimator.cv) for nested in self.with_folds
        ]
        pools = self._find_mixing_pools(folds)
        groups = self.groups if pools is None else pools
        X, y, sources = self._resample_rows(groups)
        self._check_leakage(len(y))

        def follow_sources(entries: Any, name: str) -> Any:
            if sources is None:
                raise ValueError(
                    f"{type(self.sampler).__name__} does not report the source of a "
                    f"new series, so {name} cannot be extended to the new series. Use "
                    "a resampler of skts."
                )
            return take_rows(entries, sources)

        for nested, splits in zip(self.with_folds, folds, strict=True):
            source_rows = follow_sources(
                np.arange(len(self.y)), f"the folds of {nested.name}"
            )
            nested.estimator.cv = [
                tuple(np.flatnonzero(np.isin(source_rows, side)) for side in fold)
                for fold in splits
            ]
        params = {
            name: follow_sources(value, name)
            if _has_rows(value, len(self.y))
            else value
            for name, value in self.params.items()
        }
        for nested in self.with_groups:
            if validates := self._validates(nested, len(y)):
                self.held_out_unit = self._plan.unit
            if sources is not None or validates:
                key = "groups" if self.is_routed else f"{nested.prefix}groups"
                params[key] = follow_sources(self._choose_groups(pools), "groups")
        with config_context(enable_metadata_routing=self.is_routed):
            for nested, cv in self.given_cv.items():
                if self.is_routed and nested.estimator.cv is not cv:
                    request_ridge_weights(nested.estimator)
            self.estimator.fit(X, y, **params)
        # The folds suit these rows alone, so a later clone must not inherit them.
        for nested, cv in self.given_cv.items():
            nested.estimator.cv = cv
        for nested in self.nested:
            unit = getattr(nested.estimator, "held_out_unit_", None)
            self.held_out_unit = self.held_out_unit or unit
        return self.estimator, len(y)

    @cached_property
    def _plan(self) -> FoldPlan:
        return self._build_plan(None)

    def _build_plan(self, cv: Any) -> FoldPlan:
        """Plan the validation of the series at `originals`."""
        rows = self.originals
        labels = encode_labels(self.y[rows])[1] * self.is_stratified
        X, groups = self._take_series(rows), take_rows(self.groups, rows)
        return build_plan(X, self.metadata.take(rows), labels, groups, cv)

    def _take_series(self, rows: IntArray) -> SeriesLike:
        is_whole = np.array_equal(rows, np.arange(len(self.y)))
        return self.X if is_whole else take_rows(self.X, rows)

    def _needs_folds(self, nested: NestedEstimator) -> bool:
        cv = nested.estimator.cv
        if nested.subsetter or nested.resampler is not None:
            return False
        if is_fixed(cv) or nested.reads_metadata:
            return is_fixed(cv)
        if self.has_copies or splits_by_group(cv) or self._plan.unit != "series":
            return True
        return bool(self._plan.units.max() + 1 < len(self.rows))

    def _make_folds(self, nested: NestedEstimator, cv: Any) -> list[Split]:
        if is_fixed(cv):
            return list(check_cv(cv).split())
        plan, rows = self._build_plan(cv), self.originals
        if nested.tests_every_class and plan.metadata.is_mixed.any():
            _raise_leakage_error(
                nested, "an earlier resampler has mixed its series", _RESAMPLE_ONCE_HINT
            )
        self.held_out_unit = plan.unit
        X = self._take_series(rows)
        folds = make_inner_folds(plan, cv, X, nested.tests_every_class)
        return [(rows[train], rows[test]) for train, test in folds]

    def _choose_groups(self, pools: IntArray | None) -> ArrayLike:
        """Return the groups for an estimator that cannot read sample metadata."""
        if self.groups is not None:
            return self.groups
        if pools is not None:
            return pools
        units = np.zeros(len(self.y), dtype=np.int64)
        units[self.originals] = self._plan.units
        return units

    def _validates(self, nested: NestedEstimator, n_rows: int) -> bool:
        return nested.cross_validates or self._holds_out(nested, n_rows)

    def _holds_out(self, nested: NestedEstimator, n_rows: int) -> bool:
        is_supplied = f"{nested.prefix}X_val" in self.params or "X_val" in self.params
        return bool(nested.find_hold_out_parameter(n_rows) and not is_supplied)

    def _plan_group_routing(self) -> tuple[list[NestedEstimator], bool]:
        """Return the estimators that get groups, and whether those go by routing."""
        recipients = []
        for nested in self.nested:
            if nested.resampler is not None:  # a pipeline does not resample groups
                continue
            if nested.subsetter and nested.cross_validates:
                if self._can_split_by_group(nested):
                    recipients.append(nested)
            elif nested.takes_groups and self._has_groups_for(nested):
                recipients.append(nested)
        direct = [nested for nested in recipients if nested.prefix is not None]
        # Routing would change the meaning of other arguments, unless it is on already.
        if is_routing() or (len(direct) < len(recipients) and not self.params):
            routed = route_groups(self.estimator, recipients, self.nested)
            if is_routing() or len(routed) > len(direct):
                return routed, True
        return direct, False

    def _can_split_by_group(self, nested: NestedEstimator) -> bool:
        """Set a group splitter on an estimator that gets a subset, if one exists."""
        if not self.has_copies:
            return splits_by_group(nested.estimator.cv)
        splitter = to_group_splitter(nested.estimator.cv, self.is_stratified)
        is_mixed = self.groups is None and mixes_series(self.sampler)
        if splitter is None or is_mixed or "cv" in nested.searched:
            return False
        nested.estimator.cv = splitter
        return True

    def _has_groups_for(self, nested: NestedEstimator) -> bool:
        if self.groups is not None or not self.has_copies or nested.reads_metadata:
            return self.groups is not None
        # With one source in each group, its own resampler would have no partners.
        mixes = any(map(mixes_series, vars(nested.estimator).values()))
        return not mixes or self._validates(nested, len(self.rows))

    def _check_leakage(self, n_rows: int) -> None:
        """Refuse the first estimator whose validation would have data leakage."""
        is_foreign = mixes_series(self.sampler) and not resamples_by_group(self.sampler)
        for nested in self.nested:
            if nested.always_validates and is_foreign:
                if nested.reads_metadata and appends_series(self.sampler):
                    continue
            elif not self._validates(nested, n_rows):
                continue
            if adds_series(nested.resampler):
                reason = f"it follows {type(nested.resampler).__name__}"
                _raise_leakage_error(nested, reason, _RESAMPLE_ONCE_HINT)
            if not self.has_copies:
                continue
            switch = not nested.takes_groups and nested.find_hold_out_parameter(n_rows)
            if any(nested.get_values("store_cv_results")):
                switch = "store_cv_results"
            if switch:
                reason = f"with {switch} it chooses the validation rows itself"
                _raise_leakage_error(nested, reason, _ERROR_HINTS[switch])
            is_reached = nested in self.with_folds + self.with_groups
            if not is_reached and not nested.reads_metadata:
                outer = nested.subsetter or type(self.estimator).__name__
                inside = f"Use {outer}(AugmentedClassifier(sampler, estimator))."
                reason = f"its folds cannot be set inside {outer}"
                _raise_leakage_error(nested, reason, _ERROR_HINTS.get(outer, inside))
            if is_foreign:
                _raise_leakage_error(
                    nested,
                    f"{type(self.sampler).__name__} may mix series of any two folds",
                    f"Use a resampler of skts, or validate outside: {_OUTER_SEARCH}.",
                )

    def _find_mixing_pools(self, folds: list[list[Split]]) -> IntArray | None:
        """Return the pools of series within which a resampler must mix, if any."""
        if not mixes_series(self.sampler):
            return None
        every_fold = [fold for splits in folds for fold in splits]
        for nested in self.nested if self.groups is None else []:
            if nested.takes_groups and self._holds_out(nested, len(self.rows)):
                fraction = max(nested.get_values("validation_fraction"), default=0.2)
                every_fold += self._make_folds(nested, fraction)
        if not every_fold:
            return None
        pools = compute_mixing_pools(every_fold, self.groups, len(self.y))
        max_pools = max(_MAX_SMALL_POOLS, len(self.rows) / 2)
        has_small_pools = len(np.unique(pools[self.originals])) > max_pools
        if self.groups is None and self.with_folds and has_small_pools:
            _raise_leakage_error(
                self.with_folds[0],
                f"its folds leave {type(self.sampler).__name__} no series to mix",
                f"Give it a few folds, such as cv=5, or use {_OUTER_SEARCH}.",
            )
        return pools

    def _resample_rows(
        self, groups: ArrayLike | None
    ) -> tuple[SeriesLike, Any, IntArray | None]:
        """Return the new `X` and `y`, and the user's row behind each of theirs."""
        rows, sampler = self.rows, self.sampler
        metadata = self.metadata.resample(rows, len(rows))
        X, y = self._take_series(rows), attach_metadata(self.y[rows], metadata)
        if sampler is None:
            return X, y, rows
        is_grouped = groups is not None and resamples_by_group(sampler)
        grouping = {"groups": take_rows(groups, rows)} if is_grouped else {}
        X, y_new = sampler.fit_resample(X, y, **grouping)
        if not isinstance(sampler, BaseSampler):
            y_new = np.asarray(y_new)
            if described := describe_foreign_output(sampler, metadata, y, y_new):
                y_new = attach_metadata(y_new, described)
        sources = get_source_indices(sampler)
        return X, y_new, None if sources is None else rows[sources]


def _raise_leakage_error(nested: NestedEstimator, reason: str, hint: str) -> NoReturn:
    raise ValueError(
        f"{nested.name} would validate on series whose near-copies it was trained on, "
        f"because {reason}. That is data leakage. {hint}"
    )


def _has_rows(value: Any, n_rows: int) -> bool:
    if isinstance(value, list | tuple):
        return len(value) == n_rows
    return hasattr(value, "__array__") and np.asarray(value).shape[:1] == (n_rows,)
