"""A resampler that keeps another one to possible values."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, replace
from typing import Annotated, Any

import numpy as np

from skts._core import (
    MAX_LEVELS,
    Batch,
    Channel,
    IntArray,
    estimator,
    find_channel_index,
    format_channel_label,
    rules,
)
from skts.augmentation._composition.base import STEP, BaseComposite, Step
from skts.augmentation.base import Context, Limits, States, infer_bounds, infer_grids

_INFINITE = rules.Rule(
    "infinity", lambda value: isinstance(value, float) and abs(value) == np.inf
)
_BOUNDS = rules.sequence_of(rules.NONE | rules.real() | _INFINITE, 2)
_LEVELS = (
    rules.sequence_of(rules.real() | rules.BOOL)
    | rules.instance_of(range, "a range")
    | rules.one_of("integer")
)


def _allow_by_channel(rule: rules.Rule) -> rules.Rule:
    """Accept None, ``"auto"``, what `rule` accepts, or a dict of that by channel."""
    by_channel = rules.Rule(
        "a dict of those by channel",
        lambda given: (
            isinstance(given, Mapping)
            and all(value is None or rule.accepts(value) for value in given.values())
        ),
    )
    return rules.NONE | rules.one_of("auto") | rule | by_channel


type Bounds = tuple[float | None, float | None] | Mapping[Channel, Any] | str | None
type Levels = Sequence[float] | Mapping[Channel, Any] | str | None


@estimator
class Constrained(BaseComposite[Batch]):
    """Limit a resampler to some channels, and its new series to possible values.

    As in :class:`Chain`, the inner resampler's own `n_copies`, `sampling_strategy` and
    `random_state` are not used. A channel is given by its name or its position.

    Parameters
    ----------
    sampler : resampler
        The resampler that makes the new series. A grid search reaches its parameters as
        ``sampler__parameter``.
    channels : int, str or list of them, default=None
        The channels that `sampler` sees and changes. The others are copied from the
        source series, so they do not follow a change of timing. None takes all.
    bounds : (low, high), dict or "auto", default=None
        New values are clipped to this interval, in the data's units. None for `low` or
        `high` leaves that side open. A dict gives an interval for each channel.
        ``"auto"`` takes the minimum or the maximum of a channel in the training set as
        a bound, if that value repeats or many values lie close to it.
    levels : sequence of float, "integer", dict or "auto", default=None
        New values are rounded to the nearest of these levels, or to a whole number. A
        dict gives the levels of each channel. In a dict, None declares a channel
        continuous although it has few values. ``"auto"`` rounds the channels whose
        training values are whole numbers, or lie on any other evenly spaced grid.
    $others

    See Also
    --------
    Chain : Applies several resamplers in turn.
    skts.model_selection.AutoAugmenter : Always infers bounds and levels.

    Examples
    --------
    >>> from skts.augmentation import Constrained, Jittering
    >>> sampler = Constrained(Jittering(2), bounds=(0, 100), levels="integer")
    >>> X, _ = sampler.fit_resample([[0, 3, 50, 98, 100]])
    >>> all(value in range(101) for value in X[1])
    True
    """

    sampler: Annotated[Step, STEP]
    _: KW_ONLY
    channels: Channel | Sequence[Channel] | None = None
    bounds: Annotated[Bounds, _allow_by_channel(_BOUNDS)] = None
    levels: Annotated[Levels, _allow_by_channel(_LEVELS)] = None

    def _name_steps(self) -> list[tuple[str, Step]]:
        return [("sampler", self.sampler)]

    def _list_steps(self) -> list[Step]:
        return [self.sampler]

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if (step := self._find_record_step()) is not None:
            raise ValueError(
                f"Constrained takes series, but {type(step).__name__} takes irregular "
                "records. Use it alone, or constrain a resampler that follows ToGrid."
            )

    def _draw_sources(self, context: Context, n_new: IntArray) -> IntArray:
        inner = _restrict_context(context, self._find_columns(context))
        return super()._draw_sources(inner, n_new)

    def _fit_state(self, context: Context) -> None:
        self._chosen = self._find_columns(context)
        inner = _restrict_context(context, self._chosen)
        bounds = self._read_declared(self.bounds, context)
        levels = self._read_declared(self.levels, context)
        self._limits = _build_declared_limits(bounds, levels, inner)
        if _is_auto(self.bounds):
            self._limits.bounds.update(infer_bounds(inner.training))
        if _is_auto(self.levels):
            self._limits.grids.update(infer_grids(inner.training))
        self._discrete = {
            channel: found
            for channel, found in inner.levels.items()
            if channel not in levels
        }
        for channel, declared in self._limits.levels.items():
            if len(declared) <= MAX_LEVELS:
                self._discrete[channel] = declared
        self._training = inner.training if self.mixes_series else None
        super()._fit_state(inner.replace(levels=self._discrete))

    def _augment(self, batch: Batch, context: Context) -> None:
        part = _select_channels(batch, self._chosen)
        training = self._training or _select_channels(context.training, self._chosen)
        # A one-hot group may lie partly outside the chosen channels.
        is_split = part is not batch and bool(self._discrete)
        states = States.find(batch.values, context.levels) if is_split else None
        context = context.replace(training=training, levels=self._discrete)
        limits, origins = self._limits, context.origins
        if _is_auto(self.bounds) and context.is_repeated:
            limits = replace(limits, bounds=_drop_exceeded_bounds(limits.bounds, part))
        before = None if origins is None or part is batch else origins.values.copy()
        for step in self._fitted_steps.values():
            step._run_augment(part, context)
        if origins and before is not None and (origins.values != before).any():
            raise ValueError(
                "y has a label for each step, but Constrained moves the steps of some "
                "channels only. Leave out channels, or pass one label for each series."
            )
        limits.enforce(part.values)
        if part is not batch:
            sources = batch.values.copy() if states else batch.values
            batch.values[:, self._chosen] = part.values
            if states is not None:
                index = np.ix_(states.find_invalid_steps(batch.values), states.channels)
                batch.values[index] = sources[index]

    def _find_columns(self, context: Context) -> list[int]:
        """Return the positions of the chosen channels, in the order given."""
        n_channels, given = context.training.n_channels, self.channels
        if given is None:
            return list(range(n_channels))
        channels: Any = [given] if rules.CHANNEL.accepts(given) else given
        names = context.channel_names
        indices = [find_channel_index(name, names, n_channels) for name in channels]
        return list(dict.fromkeys(indices))

    def _read_declared(self, given: Any, context: Context) -> dict[int, Any]:
        """Return `bounds` or `levels` by index among the chosen channels."""
        if given is None or _is_auto(given):
            return {}
        if not isinstance(given, Mapping):
            return dict.fromkeys(range(len(self._chosen)), given)
        shape = context.channel_names, context.training.n_channels
        declared = {find_channel_index(key, *shape): given[key] for key in given}
        return _renumber_channels(declared, self._chosen)


def _renumber_channels[Value](
    by_channel: Mapping[int, Value], columns: list[int]
) -> dict[int, Value]:
    """Return the entries of the channels in `columns`, by their index there."""
    return {
        new: by_channel[old] for new, old in enumerate(columns) if old in by_channel
    }


def _is_auto(parameter: Any) -> bool:
    return isinstance(parameter, str) and parameter == "auto"


def _drop_exceeded_bounds(
    bounds: Mapping[int, tuple[float, float]], series: Batch
) -> dict[int, tuple[float, float]]:
    """Drop each inferred bound that real series turn out to pass."""
    kept = {}
    for channel, (low, high) in bounds.items():
        values = series.values[:, channel]
        kept[channel] = (
            low if values.min() >= low else -np.inf,
            high if values.max() <= high else np.inf,
        )
    return kept


def _select_channels(series: Batch, columns: list[int]) -> Batch:
    if columns == list(range(series.n_channels)):
        return series
    return Batch(series.values.take(columns, axis=1), series.offsets)


def _restrict_context(context: Context, columns: list[int]) -> Context:
    """Return the context of a fit as if the series had only these channels."""
    if columns == list(range(context.training.n_channels)):
        return context
    layout, names = context.layout, context.channel_names
    if layout is not None:
        names = names and tuple(names[column] for column in columns)
        layout = replace(layout, restore=Batch.to_dense, channel_names=names)
    levels = _renumber_channels(context.levels, columns)
    training = _select_channels(context.training, columns)
    return context.replace(training=training, layout=layout, levels=levels)


def _build_declared_limits(
    bounds: Mapping[int, Any], levels: Mapping[int, Any], context: Context
) -> Limits:
    limits = Limits()
    for channel in {*bounds, *levels}:
        low, high = (None, None) if bounds.get(channel) is None else bounds[channel]
        low, high = -np.inf if low is None else low, np.inf if high is None else high
        given = levels.get(channel)
        if isinstance(given, str):
            limits.grids[channel] = 0, 1
            low, high = np.ceil(low), np.floor(high)
        elif given is not None:
            values = np.unique(np.asarray(given, dtype=float))
            limits.levels[channel] = values[(low <= values) & (values <= high)]
        if low > high or not len(limits.levels.get(channel, [low])):
            raise ValueError(
                f"No value of {format_channel_label(channel, context.channel_names)} "
                f"is possible: its bounds are {bounds.get(channel)} and its levels are "
                f"{given!r}. Give bounds as (low, high), with at least one level "
                "between them."
            )
        limits.bounds[channel] = float(low), float(high)
    return limits
