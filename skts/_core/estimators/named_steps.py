"""Estimators that hold a list of others, whose parameters a grid reaches by name."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, ClassVar, Self

from sklearn.base import BaseEstimator

from skts._core import rules


def _is_named(entry: Any) -> bool:
    is_pair = isinstance(entry, tuple | list) and len(entry) == 2
    return is_pair and isinstance(entry[0], str)


def make_steps_rule(step: rules.Rule) -> rules.Rule:
    """Accept a list of what `step` accepts, each with or without a name."""
    named = rules.Rule(
        "a pair of a name and one of those",
        lambda entry: _is_named(entry) and step.accepts(entry[1]),
    )
    return rules.sequence_of(step | named)


class NamedStepsMixin(BaseEstimator):
    """Nested parameters, as in a pipeline, for the list in `_steps_parameter`."""

    _steps_parameter: ClassVar[str]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters of this estimator.

        Parameters
        ----------
        deep : bool, default=True
            Whether to add each step under its name, and its parameters as
            ``name__parameter``. A step without a name is called after its class, in
            lower case, as in :func:`sklearn.pipeline.make_pipeline`.

        Returns
        -------
        parameters : dict
            The value of each parameter, by name.
        """
        parameters = super().get_params(deep=False)
        for name, step in self._name_steps() if deep else []:
            parameters.setdefault(name, step)
            if isinstance(step, BaseEstimator):
                for key, value in step.get_params().items():
                    parameters[f"{name}__{key}"] = value
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        """Set parameters of this estimator or of its steps.

        Parameters
        ----------
        **parameters : dict
            The new values. ``name=step`` replaces a step, and
            ``name__parameter=value`` sets one of its parameters.

        Returns
        -------
        self : object
            This estimator.
        """
        attribute = self._steps_parameter
        setattr(self, attribute, parameters.pop(attribute, getattr(self, attribute)))
        named = self._name_steps()
        keys = set(parameters)
        if getattr(self, attribute) is None:  # default steps must be kept to be changed
            keys = {key.partition("__")[0] for key in keys}
        if any(name in keys for name, _ in named):
            steps = [(name, parameters.pop(name, step)) for name, step in named]
            setattr(self, attribute, steps)
        return super().set_params(**parameters)

    def _default_steps(self) -> Sequence[Any]:
        """Return the steps that None stands for."""
        return []

    def _name_steps(self) -> list[tuple[str, Any]]:
        """Return each step with its name. An unnamed one is called after its class."""
        entries = getattr(self, self._steps_parameter)
        # Parameters may be set to anything, and are refused only at fit.
        if not rules.get_rules(type(self))[self._steps_parameter].accepts(entries):
            return []
        entries = self._default_steps() if entries is None else entries
        stems = [
            None if _is_named(entry) else _get_default_name(entry) for entry in entries
        ]
        named, seen = [], Counter[str]()
        for stem, entry in zip(stems, entries, strict=True):
            if stem is None:
                named.append((entry[0], entry[1]))
            else:
                seen[stem] += 1
                suffix = f"-{seen[stem]}" if stems.count(stem) > 1 else ""
                named.append((stem + suffix, entry))
        return named


def _get_default_name(step: Any) -> str:
    is_estimator = isinstance(step, BaseEstimator)
    return type(step).__name__.lower() if is_estimator else "passthrough"
