"""A resampler that chooses its own method."""

from dataclasses import KW_ONLY
from typing import Annotated, Any

import pandas as pd
from joblib import Memory
from sklearn.metrics import check_scoring

from skts import augmentation as aug
from skts._core import Batch, estimator, rules
from skts._validation import SampleMetadata
from skts.augmentation import VariationTransfer
from skts.augmentation.base import BaseResampler, Context, Strategy
from skts.model_selection._folds import build_plan, can_compare, make_comparison_folds
from skts.model_selection._trials import Scoring, Trials, clone_with_counts

# With fewer same-class pairs than this, random scaling and warping make up the rest.
_MIN_PAIR_COUNT = 6
# Below this share of the length, warped series would equal their sources.
_MIN_TIMING = 1e-4
# Full strength gains no more on average, and does harm more often.
_STRENGTH = 0.85
# Classes with more series than this do better with weaker changes.
_DECAY_SIZE = 5
_SIGNIFICANCE = 0.05
_TOO_SMALL = "The classes are too small to cross-validate other methods."
_NO_GAIN = "No other method was significantly better in cross-validation."


def make_standard_candidates() -> list[BaseResampler]:
    """Return quick methods, of every kind of assumption about the data."""
    return [
        aug.Duplication(),
        aug.Jittering(),
        aug.Scaling(),
        aug.MagnitudeWarping(),
        aug.WindowSlicing(),
        aug.TimeWarping(),
        aug.WindowWarping(),
        aug.SMOTE(),
        aug.ElasticSMOTE(),
        aug.RandomGuidedWarping(),
    ]


@estimator
class AutoAugmenter(BaseResampler):
    """Oversample with an augmentation that is chosen from the training data.

    It measures how the series of a class differ in timing and in values, and applies
    such differences to the source series with
    :class:`~skts.augmentation.VariationTransfer`. The larger a class is, the weaker its
    changes are. If the series are already aligned in time, it does not warp them. If
    there are fewer than six pairs of series of the same class, some new series get a
    mild random scaling or warping instead.

    New series keep the noise level of their sources and any z-normalisation, so that a
    model cannot easily recognise a minority class by these. They also keep to the
    bounds and the whole numbers of the training data, as with
    ``Constrained(policy_, bounds="auto", levels="auto")``.

    Parameters
    ----------
    estimator : classifier, default=None
        If given, the default policy and ten other resamplers are cross-validated with
        this classifier. Another resampler is chosen only if its gain is significant at
        the 5% level, after Holm's correction for the number of candidates.
    scoring : str or callable, default="balanced_accuracy"
        The score of that cross-validation.
    $n_copies
    $sampling_strategy
    $random_state
    n_jobs : int, default=None
        Number of fits of `estimator` that run in parallel.
    $verbose

    Attributes
    ----------
    policy_ : resampler
        The augmentation policy: the resampler that makes the new series.
    reason_ : str
        The reason for that choice, in words.
    evidence_ : dict
        What was measured. ``n_pairs`` is the number of pairs of series of the same
        class. ``timing`` is their mean difference in timing, as a share of the length.
        ``values`` is their mean absolute difference, as a share of their standard
        deviation.
    scores_ : pandas.DataFrame or None
        The cross-validated ``score`` of each resampler, its ``gain`` over the default
        policy, and the standard ``error`` of that gain. None if nothing was
        cross-validated.
    held_out_unit_ : {"groups", "recordings", "blocks", "series"} or None
        What that cross-validation held out. See :doc:`/validation`.
    $resampler_attributes

    See Also
    --------
    compare_augmenters : Measures the gain of each of several resamplers.
    AugmentedClassifier : Joins a resampler and a classifier.
    skts.augmentation.VariationTransfer : The method that it uses by default.

    Examples
    --------
    >>> from skts.datasets import make_cylinder_bell_funnel
    >>> from skts.model_selection import AutoAugmenter
    >>> X, y = make_cylinder_bell_funnel([20, 20, 2], random_state=0)
    >>> sampler = AutoAugmenter(random_state=0)
    >>> len(sampler.fit_resample(X, y)[0])
    60
    >>> list(sampler.policy_.named_steps)
    ['timing', 'values']
    """

    estimator: Annotated[Any, rules.with_method("fit", "a classifier")] | None = None
    _: KW_ONLY
    scoring: Scoring = "balanced_accuracy"
    sampling_strategy: Strategy = "auto"
    n_jobs: int | None = None
    verbose: bool = False

    _needs_labels = True

    def _fit_state(self, context: Context) -> None:
        self.evidence_ = VariationTransfer._measure_variation(context)
        self.policy_, self.reason_ = _build_default_policy(**self.evidence_)
        self.scores_: Any = None
        self.held_out_unit_: str | None = None
        if self.estimator is not None and len(context.sources):
            self.reason_ = self._select_for_estimator(context)
        self.policy_.set_params(
            n_copies=self.n_copies, sampling_strategy=self.sampling_strategy
        )
        self._constrained = aug.Constrained(self.policy_, bounds="auto", levels="auto")
        self._constrained._fit_state(context)

    def _augment(self, batch: Batch, context: Context) -> None:
        self._constrained._run_augment(batch, context)

    def _run_augment(self, batch: Batch, context: Context) -> None:
        self._augment(batch, context)  # the steps handle groups and discrete channels

    def _select_for_estimator(self, context: Context) -> str:
        """Replace the policy if another is significantly better. Return the reason."""
        restore = context.layout.restore if context.layout else Batch.to_dense
        X = restore(context.training)
        groups = context.groups if context.groups.any() else None
        metadata = context.metadata or SampleMetadata.make_unknown(len(context.labels))
        plan = build_plan(X, metadata, context.labels, groups)
        if len(context.classes) < 2 or not can_compare(plan):
            return f"{self.reason_} {_TOO_SMALL}"
        seed = int(context.rng.integers(2**30))
        plan.warn_about_recordings(context.classes)
        folds = make_comparison_folds(plan, None, X, seed)
        self.held_out_unit_ = plan.unit
        # The default learns from the data, so each fold derives its own.
        methods = {type(item).__name__: item for item in make_standard_candidates()}
        amount = self.n_copies, self.sampling_strategy
        samplers = {
            name: clone_with_counts(method, *amount)
            for name, method in ({"default": AutoAugmenter()} | methods).items()
        }
        y = context.classes[context.labels]
        scorer = check_scoring(self.estimator, self.scoring)
        trials = Trials(self.estimator, X, y, groups, plan, folds, scorer, seed)
        scores, _ = trials.score_samplers(samplers, Memory(), self.n_jobs, self.verbose)
        gains = trials.compute_gains(scores - scores[0])
        self.scores_ = pd.DataFrame(
            {"score": scores.mean(axis=1), "gain": gains.means, "error": gains.errors},
            index=list(samplers),
        )
        # The test is one-sided, and the p-values allow for the number of candidates.
        is_better = (gains.means > 0) & (gains.compute_p_values() / 2 < _SIGNIFICANCE)
        if not is_better.any():
            return f"{self.reason_} {_NO_GAIN}"
        best = self.scores_["gain"][is_better].idxmax()
        self.policy_ = methods[best]
        return (
            f"In cross-validation, {best} scored {self.scores_.loc[best, 'gain']:.3f} "
            "higher than the default policy. This gain is significant at the 5% level."
        )


def _build_default_policy(
    n_pairs: float, timing: float, values: float
) -> tuple[aug.OneOf, str]:
    steps: dict[str, BaseResampler] = {}
    sentences = []
    if n_pairs:
        sentences.append(
            f"Two series of the same class differ on average by {timing:.1%} of their "
            f"length in timing, and by {values:.0%} of their standard deviation in "
            "values. New series are made by applying such differences to the originals."
        )
        kinds = ["timing", "values"]
        if timing < _MIN_TIMING:
            sentences.append("The series are aligned in time, so they are not warped.")
            kinds.remove("timing")
        for kind in kinds:
            steps[kind] = VariationTransfer(
                kind, _STRENGTH, keep_statistics=True, decay_size=_DECAY_SIZE
            )
    weights = [min(n_pairs / _MIN_PAIR_COUNT, 1) / len(steps) for _ in steps]
    if n_pairs < _MIN_PAIR_COUNT:
        generic = 1 - n_pairs / _MIN_PAIR_COUNT
        sentences.append(
            f"The training set has only {n_pairs} pair(s) of series of the same class, "
            f"so {generic:.0%} of the new series get a mild random scaling or warping."
        )
        warps = [] if timing < _MIN_TIMING else [aug.TimeWarping(0.1)]
        steps["generic"] = aug.OneOf([*warps, aug.MagnitudeWarping(0.1), aug.Scaling()])
        weights.append(generic)
    return aug.OneOf(list(steps.items()), weights), " ".join(sentences)
