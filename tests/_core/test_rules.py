from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
import pytest

from skts._core import public_function, rules


@pytest.mark.parametrize(
    ("rule", "valid", "invalid"),
    [
        (rules.integer(1), [1, np.int32(4)], [0, 1.0, True, "1", None]),
        (rules.NON_NEGATIVE, [0, 2.5], [-1e-9, np.nan, np.inf, True]),
        (rules.real(0, 1, ends="(]"), [1, 0.5], [0, 1.1]),
        (rules.SPAN, [1, 1.0, 0.1, 50], [0, 0.0, 1.5, 50.0]),
        (rules.one_of("a") | rules.NONE, ["a", None], ["A", np.array(["a", "a"])]),
        (rules.sequence_of(rules.POSITIVE, 2), [(1, 2), np.ones(2)], [[1], (1, 0), 2]),
    ],
)
def test_rules(rule, valid, invalid):
    assert all(map(rule.accepts, valid))
    assert not any(map(rule.accepts, invalid))


def test_error_names_parameter_and_valid_values():
    message = r"'size' parameter of f must be None or an int >= 2\. Got 1 instead"
    with pytest.raises(ValueError, match=message):
        rules.check("f", {"size": rules.NONE | rules.integer(2)}, size=1)


@public_function
def check_sizes(
    sizes: rules.PositiveInt | Sequence[rules.PositiveInt] | None,
    kind: Literal["mean", "max"] = "mean",
    *,
    angle: Annotated[float, rules.real(0, 180)] = 0.0,
    copy: bool = True,
    verbose: bool = False,
    name: str | None = None,
):
    return sizes


def test_function_accepts_arguments_that_match_annotations():
    assert check_sizes([1, 2], "max", angle=180, verbose=2, name=3) == [1, 2]
    assert check_sizes(None) is None


@pytest.mark.parametrize(
    ("name", "value"),
    [("sizes", [1, 0]), ("kind", "min"), ("angle", 181), ("copy", 1), ("verbose", -1)],
)
def test_function_refuses_argument_that_contradicts_annotation(name, value):
    with pytest.raises(ValueError, match=f"'{name}' parameter of check_sizes"):
        check_sizes(**{"sizes": 1, name: value})
    with pytest.raises(ValueError, match="'kind' parameter of check_sizes"):
        check_sizes(1, "min")


def test_subclass_inherits_rule_unless_it_declares_one():
    class Parent:
        size: rules.PositiveInt
        order: rules.PositiveInt

    class Child(Parent):
        size: int
        order: rules.NonNegativeInt

    assert not rules.get_rules(Child)["size"].accepts(0)
    assert rules.get_rules(Child)["order"].accepts(0)
