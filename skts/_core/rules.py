"""Checks of parameters, which their annotations declare.

A `Rule` is attached with ``Annotated[float, rule]``, or through an alias such as
`PositiveInt`. ``bool``, ``None`` and ``Literal`` have rules of their own, and a union
or a ``Sequence`` combines those of its members. A parameter with any other annotation
has the rule that an ancestor declares for its name, or else the one in `COMMON`.
"""

import functools
import math
import numbers
import operator
from annotationlib import Format, get_annotations
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeAliasType, Union, get_args, get_origin

import numpy as np


class InvalidParameterError(ValueError, TypeError):
    """A parameter has the wrong type or value."""


@dataclass(frozen=True)
class Rule:
    """The values that a parameter may take. Rules combine with ``|``."""

    description: str
    accepts: Callable[[Any], bool]

    def __or__(self, other: Rule) -> Rule:
        return Rule(
            f"{self.description} or {other.description}",
            lambda value: self.accepts(value) or other.accepts(value),
        )


def check(owner: str, rules: Mapping[str, Rule], /, **values: Any) -> None:
    """Check each value against its rule in `rules`, or else in `COMMON`."""
    for name, value in values.items():
        rule = rules.get(name) or COMMON.get(name)
        if rule is not None and not rule.accepts(value):
            raise InvalidParameterError(
                f"The {name!r} parameter of {owner} must be {rule.description}. "
                f"Got {value!r} instead."
            )


_declared_rules: dict[Any, dict[str, Rule]] = {}


def get_rules(owner: Any) -> dict[str, Rule]:
    """Return the rules that a function, or a class and its ancestors, declare."""
    if owner in _declared_rules:
        return _declared_rules[owner]
    declared = {}
    for source in getattr(owner, "__mro__", [owner])[::-1]:
        for name, hint in get_annotations(source, format=Format.FORWARDREF).items():
            # `verbose: bool` also takes an int, as in scikit-learn.
            if (rule := _derive_rule(hint)) and not (hint is bool and name in COMMON):
                declared[name] = rule
    return _declared_rules.setdefault(owner, declared)


def _derive_rule(hint: Any) -> Rule | None:
    origin, arguments = get_origin(hint), get_args(hint)
    if isinstance(hint, TypeAliasType):
        return _derive_rule(hint.__value__)
    if origin is Annotated:
        return arguments[-1]
    if origin is Literal:
        return one_of(*arguments)
    if origin is Sequence and (item_rule := _derive_rule(arguments[0])):
        return sequence_of(item_rule)
    if origin is Union and all(members := list(map(_derive_rule, arguments))):
        return functools.reduce(operator.or_, members)
    return BOOL if hint is bool else NONE if hint is type(None) else None


def _is_number(value: Any, kind: type = numbers.Real) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def integer(low: int, high: float = math.inf) -> Rule:
    """Accept an int from `low` to `high`."""
    limits = f">= {low}" if high == math.inf else f"from {low} to {high}"
    return Rule(
        f"an int {limits}",
        lambda value: _is_number(value, numbers.Integral) and low <= value <= high,
    )


def real(low: float = -math.inf, high: float = math.inf, *, ends: str = "[]") -> Rule:
    """Accept a finite number in an interval, whose brackets are `ends`."""
    left = "(" if low == -math.inf else ends[0]
    right = ")" if high == math.inf else ends[1]
    return Rule(
        f"a number in {left}{low:g}, {high:g}{right}",
        lambda value: (
            _is_number(value)
            and (low < value or (low == value and left == "["))
            and (value < high or (value == high and right == "]"))
        ),
    )


def one_of(*options: str) -> Rule:
    """Accept one of the given strings."""
    return Rule(
        " or ".join(map(repr, options)),
        lambda value: isinstance(value, str) and value in options,
    )


def instance_of(kind: type | tuple[type, ...], description: str) -> Rule:
    """Accept any instance of `kind`."""
    return Rule(description, lambda value: isinstance(value, kind))


def with_method(name: str, description: str) -> Rule:
    """Accept any instance that has this method."""
    return Rule(
        description, lambda value: hasattr(value, name) and not isinstance(value, type)
    )


def sequence_of(rule: Rule, size: int | None = None) -> Rule:
    """Accept a non-empty list, tuple or array of values that `rule` accepts."""
    return Rule(
        f"a sequence of {size or 'one or more'} values, each {rule.description}",
        lambda value: (
            ARRAY.accepts(value)
            and (len(value) == size if size else len(value) > 0)
            and all(map(rule.accepts, value))
        ),
    )


NONE = Rule("None", lambda value: value is None)
BOOL = instance_of((bool, np.bool_), "a bool")
CALLABLE = Rule("a callable", callable)
ARRAY = Rule(
    "an array",
    lambda value: isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0,
)
POSITIVE = real(0, ends="()")
NON_NEGATIVE = real(0)
PROBABILITY = real(0, 1)
SHARE = Rule(
    "a float in (0, 1] (a share of the series)",
    lambda value: isinstance(value, float | np.floating) and bool(0 < value <= 1),
)
SPAN = integer(1) | SHARE

CHANNEL = integer(0) | instance_of(str, "a channel's name")
DICT = instance_of(Mapping, "a dict")

type PositiveInt = Annotated[int, integer(1)]
type NonNegativeInt = Annotated[int, integer(0)]
type Positive = Annotated[float, POSITIVE]
type NonNegative = Annotated[float, NON_NEGATIVE]
type Probability = Annotated[float, PROBABILITY]
type ProperFraction = Annotated[float, real(0, 1, ends="[)")]
type Span = Annotated[float, SPAN]

COMMON = {
    "channel_weights": one_of("scale") | NONE | ARRAY | DICT,
    "max_iter": integer(0),
    "n_jobs": NONE
    | Rule("a non-zero int", lambda n: _is_number(n, numbers.Integral) and n != 0),
    "radius": NONE | integer(0) | SHARE,
    "random_state": NONE
    | integer(0, 2**32 - 1)
    | instance_of(np.random.RandomState, "a RandomState")
    | instance_of(np.random.Generator, "a Generator"),
    "tol": NON_NEGATIVE,
    "verbose": BOOL | integer(0),
}
