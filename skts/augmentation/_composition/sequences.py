"""Resamplers made of a list of other resamplers."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np

from skts._core import (
    Batch,
    IntArray,
    MutableSamples,
    NamedStepsMixin,
    estimator,
    make_steps_rule,
    rules,
)
from skts.augmentation._composition.base import STEP, BaseComposite, Step
from skts.augmentation.base import Context, augment_where, draw_even_sources

type Steps[Data: MutableSamples] = Sequence[Step[Data] | tuple[str, Step[Data]]]


class BaseSequence[Data: MutableSamples = Batch](NamedStepsMixin, BaseComposite[Data]):
    """A resampler whose `steps` have parameters that a grid reaches by name."""

    steps: Annotated[Steps[Data], make_steps_rule(STEP)]
    _steps_parameter = "steps"

    @property
    def named_steps(self) -> dict[str, Step[Data]]:
        """The steps by name. An unnamed step is called after its class."""
        return dict(self._name_steps())

    def _list_steps(self) -> list[Step[Data]]:
        # Parameters may be set to anything, and are refused only at fit.
        entries: Any = self.steps if rules.ARRAY.accepts(self.steps) else []
        return [
            entry[-1] if isinstance(entry, tuple | list) and entry else entry
            for entry in entries
        ]

    def _check_parameters(self) -> None:
        super()._check_parameters()
        taken = set(vars(self))
        for name, _ in self._name_steps():
            if name in taken or "__" in name:
                raise ValueError(
                    f"{type(self).__name__} cannot call a step {name!r}. Give each "
                    "step a different name, which does not contain '__' and is not the "
                    "name of a parameter."
                )
            taken.add(name)

    def _broadcast_to_steps(self, name: str) -> list[float]:
        """Return the parameter `name` as one number for each step."""
        given = getattr(self, name)
        if not rules.ARRAY.accepts(given):
            return [1 if given is None else given] * len(self.steps)
        if len(given) != len(self.steps):
            raise ValueError(
                f"{type(self).__name__} has {len(self.steps)} step(s) and "
                f"{len(given)} {name}. Give one for each step."
            )
        return list(given)


@estimator
class Chain[Data: MutableSamples = Batch](BaseSequence[Data]):
    """Apply resamplers one after another to each new series.

    The chain decides how many series are made, and draws all the random numbers, so the
    `n_copies`, `sampling_strategy` and `random_state` of its steps are not used. The
    first step chooses the source series. A step that mixes series always takes its
    partners from the original series. The steps must all take series, or all take
    irregular records.

    Parameters
    ----------
    steps : list of resamplers, or of (name, resampler) pairs
        A grid search reaches a step as ``name``, and its parameters as
        ``name__parameter``. Unnamed steps are named as in
        :func:`~sklearn.pipeline.make_pipeline`. A step that is ``"passthrough"`` or
        None, or has ``n_copies=0``, is skipped.
    probabilities : float or sequence of float, default=1.0
        The probability that a step is applied to a new series. Give one for all steps,
        or one for each.
    $others

    See Also
    --------
    OneOf : Applies one step, picked at random.
    Constrained : Limits the channels and values of a resampler.

    Examples
    --------
    >>> from skts.augmentation import Chain, Jittering, WindowWarping
    >>> chain = Chain([WindowWarping(), Jittering()], [1, 0.5], n_copies=3)
    >>> chain = chain.set_params(jittering__sigma=0.05)
    >>> X, _ = chain.fit_resample([[0, 1, 2, 1, 0]])
    >>> len(X)
    4
    """

    steps: Steps[Data]
    probabilities: rules.Probability | Sequence[rules.Probability] = 1.0

    def _check_parameters(self) -> None:
        super()._check_parameters()
        self._broadcast_to_steps("probabilities")
        for step in list(self._get_active_steps().values())[1:]:
            leaves = step._iter_leaves() if isinstance(step, BaseComposite) else [step]
            for leaf in leaves:
                if leaf._starts_afresh and leaf.n_copies != 0:
                    raise ValueError(
                        f"{type(leaf).__name__} generates whole new series, so it "
                        "would discard the changes of earlier steps. Put it first in "
                        "the Chain."
                    )

    def _augment(self, batch: Data, context: Context[Data]) -> None:
        probabilities = self._broadcast_to_steps("probabilities")
        for position, step in self._fitted_steps.items():
            is_chosen = context.rng.random(len(batch)) < probabilities[position]
            augment_where(is_chosen, step._run_augment, batch, context)
            if context.is_unchanged and is_chosen.any():
                context = context.replace(is_unchanged=False)


@estimator
class OneOf[Data: MutableSamples = Batch](BaseSequence[Data]):
    """Make each new series with one resampler, picked at random.

    As in :class:`Chain`, the `n_copies`, `sampling_strategy` and `random_state` of the
    steps are not used. The series of a class are used equally often as sources.

    Parameters
    ----------
    steps : list of resamplers, or of (name, resampler) pairs
        A grid search reaches a step as ``name``, and its parameters as
        ``name__parameter``. A step that is ``"passthrough"`` or None, or has
        ``n_copies=0``, leaves its share of the new series as exact copies.
    weights : sequence of float, default=None
        The relative probability of each step. None gives equal probabilities.
    $others

    See Also
    --------
    Chain : Applies all steps in turn.
    skts.model_selection.compare_augmenters : Measures which resampler helps.

    Examples
    --------
    >>> from skts.augmentation import Chain, Jittering, OneOf, Scaling, TimeWarping
    >>> warp = Chain([TimeWarping(), Jittering()])
    >>> sampler = OneOf([("warp", warp), ("scale", Scaling())], weights=[3, 1])
    >>> sampler.get_params()["warp__jittering__sigma"]
    0.1
    >>> sampler.fit_resample([[0, 1, 0], [1, 0, 1]], ["peak", "dip"])[1]
    ['peak', 'dip', 'peak', 'dip']
    """

    steps: Steps[Data]
    weights: Sequence[rules.NonNegative] | None = None

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if not any(self._broadcast_to_steps("weights")):
            raise ValueError("The weights of OneOf are all zero. Raise one of them.")

    def _draw_sources(self, context: Context[Data], n_new: IntArray) -> IntArray:
        return draw_even_sources(context.labels, n_new, context.rng)

    def _augment(self, batch: Data, context: Context[Data]) -> None:
        thresholds = np.array(self._broadcast_to_steps("weights"), float).cumsum()
        draws = context.rng.random(len(batch)) * thresholds[-1]
        picks = thresholds[:-1].searchsorted(draws, "right")
        for position, step in self._fitted_steps.items():
            augment_where(picks == position, step._run_augment, batch, context)
