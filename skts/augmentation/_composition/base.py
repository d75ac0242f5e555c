"""The base of the resamplers that are made of other resamplers."""

import inspect
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags, get_tags

from skts._core import (
    Batch,
    Container,
    IntArray,
    MutableSamples,
    SeriesLike,
    rules,
    warn,
)
from skts.augmentation.base import BaseResampler, Context

type Step[Data: MutableSamples = Batch] = BaseResampler[Data] | str | None
STEP = (
    rules.instance_of(BaseResampler, "a resampler of skts")
    | rules.one_of("passthrough")
    | rules.NONE
)


class BaseComposite[Data: MutableSamples = Batch](BaseResampler[Data]):
    """A resampler of whatever its steps take, which has them make the new samples."""

    @abstractmethod
    def _name_steps(self) -> list[tuple[str, Step[Data]]]:
        """Return each step, on or off, with its name."""

    @abstractmethod
    def _list_steps(self) -> list[Step[Data]]:
        """Return the steps without their names, which take time to derive."""

    def _fit_state(self, context: Context[Data]) -> None:
        steps = self._get_active_steps() if self.n_copies != 0 else {}
        self._fitted_steps = {index: _copy_step(step) for index, step in steps.items()}
        for step in self._fitted_steps.values():
            step._fit_state(context)

    def _draw_sources(self, context: Context[Data], n_new: IntArray) -> IntArray:
        for step in self._get_active_steps().values():
            return step._draw_sources(context, n_new)
        return super()._draw_sources(context, n_new)

    def _run_augment(self, batch: Data, context: Context[Data]) -> None:
        # Each step handles the discrete channels in its own `_run_augment`.
        self._augment(batch, context)

    def _get_active_steps(self) -> dict[int, BaseResampler[Data]]:
        return {
            index: step
            for index, step in enumerate(self._list_steps())
            if isinstance(step, BaseResampler) and step.n_copies != 0
        }

    def _iter_leaves(self) -> Iterator[BaseResampler[Data]]:
        """Yield the steps at any depth, on or off, that have no steps of their own."""
        for step in self._list_steps():
            if isinstance(step, BaseComposite):
                yield from step._iter_leaves()
            elif isinstance(step, BaseResampler):
                yield step

    def _find_record_step(self) -> BaseResampler[Data] | None:
        """Return a step that takes irregular records, if there is one."""
        return next((step for step in self._iter_leaves() if step._takes_records), None)

    def _read_samples(self, X: SeriesLike, is_training: bool) -> tuple[Data, Container]:
        if (step := self._find_record_step()) is None:
            return super()._read_samples(X, is_training)
        if not is_training:
            return step._read_samples(X, is_training)
        self._check_parameters()
        for other in self._iter_leaves():
            if not other._takes_records:
                raise ValueError(
                    f"{type(self).__name__} mixes {type(step).__name__}, which takes "
                    f"irregular records, with {type(other).__name__}, which takes "
                    "series. Use steps of one kind, or put ToGrid between the two "
                    "kinds in a pipeline."
                )
        return step._read_samples(X, is_training)

    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> NDArray[Any]:
        if (step := self._find_record_step()) is not None:
            return step.get_feature_names_out(input_features)
        return super().get_feature_names_out(input_features)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if (step := self._find_record_step()) is not None:
            tags.input_tags = get_tags(step).input_tags
        return tags

    @property
    def mixes_series(self) -> bool:  # type: ignore[override]
        """Whether any step that is on mixes series."""
        return any(step.mixes_series for step in self._get_active_steps().values())

    @property
    def tracks_steps(self) -> bool:  # type: ignore[override]
        """Whether every step that is on tracks the series' steps."""
        return all(step.tracks_steps for step in self._get_active_steps().values())

    @property
    def _needs_labels(self) -> bool:  # type: ignore[override]
        return any(step._needs_labels for step in self._get_active_steps().values())

    @property
    def _blends_regression(self) -> bool:  # type: ignore[override]
        steps = self._get_active_steps().values()
        supervised = [step for step in steps if step._needs_labels]
        return bool(supervised) and all(step._blends_regression for step in supervised)

    @property
    def _declares_regression(self) -> bool:  # type: ignore[override]
        steps = self._get_active_steps().values()
        return any(step._declares_regression for step in steps)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        owner = type(self).__name__
        for index, step in enumerate(self._list_steps()):
            if isinstance(step, BaseResampler):
                step._check_parameters()
                if _sets_counts(step):
                    name = self._name_steps()[index][0]
                    warn(
                        f"{owner} ignores the n_copies and sampling_strategy of its "
                        f"step {name!r}. Set them on {owner} itself."
                    )


def _copy_step[Sampler](step: Sampler) -> Sampler:
    """Return a shallow copy. `copy.copy` takes the slow route of a pickle."""
    copied = object.__new__(type(step))
    vars(copied).update(vars(step))
    return copied


def _sets_counts(step: BaseResampler[Any]) -> bool:
    if step.n_copies or step.sampling_strategy is None:
        return bool(step.n_copies)
    default = inspect.signature(type(step)).parameters["sampling_strategy"].default
    return bool(step.sampling_strategy != default)
