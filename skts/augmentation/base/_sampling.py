"""How many new series each class gets, and from which originals."""

import numbers
from collections.abc import Callable, Mapping
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from skts._core import IntArray, rules

# The forms of a `sampling_strategy` other than a string.
CLASS_SIZES = rules.real(0, 1, ends="(]") | rules.DICT | rules.CALLABLE
_NAMES = rules.one_of("auto", "minority", "not minority", "not majority", "all")

type AnyStrategy = str | float | Mapping[Any, int] | Callable[..., Any] | None
type Strategy = Annotated[AnyStrategy, rules.NONE | _NAMES | CLASS_SIZES]
type CopyCount = Annotated[int | None, rules.NONE | rules.integer(0, 10**9)]


def count_new_series(
    classes: NDArray[Any], labels: IntArray, n_copies: int | None, strategy: Strategy
) -> IntArray:
    """Return the number of series to add to each class."""
    counts = np.bincount(labels)
    n_copies = None if n_copies is None else int(n_copies)
    if n_copies == 0:
        return np.zeros_like(counts)
    if strategy is None:
        return counts * (n_copies or 1)
    check_class_count(classes, "Set sampling_strategy=None and use n_copies instead.")
    if isinstance(strategy, str):
        sizes = np.where(select_classes(strategy, counts), counts.max(), counts)
    elif isinstance(strategy, numbers.Real):
        sizes = (counts.max() * float(strategy) - counts).clip(0).astype(np.int64)
        sizes += counts
    else:
        sizes = read_class_sizes(strategy, classes, labels)
        for label in np.flatnonzero(sizes < counts)[:1]:
            raise ValueError(
                f"sampling_strategy asks for {sizes[label]} series of class "
                f"{classes.tolist()[label]!r}, which has {counts[label]}. Ask for at "
                "least that many, or remove series with Undersampling."
            )
    return sizes * (1 + (n_copies or 0)) - counts


def check_class_count(classes: NDArray[Any], hint: str) -> None:
    """Require the two classes that a `sampling_strategy` needs."""
    if len(classes) < 2:
        raise ValueError(
            f"sampling_strategy needs at least two classes, but y has one class. {hint}"
        )


def select_classes(strategy: str, counts: IntArray) -> NDArray[np.bool_]:
    """Return a mask of the classes that a string `strategy` resizes."""
    if strategy in ("auto", "all"):
        return np.ones(len(counts), dtype=bool)
    extreme = counts.argmin() if strategy.endswith("minority") else counts.argmax()
    return (np.arange(len(counts)) == extreme) != strategy.startswith("not")


def read_class_sizes(
    strategy: Any, classes: NDArray[Any], labels: IntArray
) -> IntArray:
    """Return the class sizes that a dict, or a function of `y`, asks for."""
    requested = strategy(classes[labels]) if callable(strategy) else strategy
    sizes = dict(zip(classes.tolist(), np.bincount(labels).tolist(), strict=True))
    for name, size in requested.items():
        if name not in sizes:
            raise ValueError(
                f"sampling_strategy has the class {name!r}, which is not present in "
                f"the data. The classes of y are {list(sizes)}."
            )
        if not (size >= 0 and float(size).is_integer()):
            raise ValueError(
                f"sampling_strategy asks for {size!r} series of class {name!r}. Give "
                "a whole number that is not negative."
            )
        sizes[name] = size
    return np.array(list(sizes.values()), dtype=np.int64)


def draw_even_sources(
    labels: IntArray, n_new: IntArray, rng: np.random.Generator
) -> IntArray:
    """Return sources, whose numbers of uses within a class are at most one apart."""
    counts = np.bincount(labels)
    n_rounds = n_new[0] // counts[0]
    if n_new.tolist() == (n_rounds * counts).tolist():
        return np.arange(len(labels))[None].repeat(n_rounds, axis=0).ravel()
    each, extra = np.divmod(n_new, counts)
    uses = each[labels]
    if extra.any():
        order = np.lexsort((rng.random(len(labels)), labels))
        ranks = np.argsort(order) - (np.cumsum(counts) - counts)[labels]
        uses += ranks < extra[labels]
    return order_sources(uses)


def draw_distinct_integers(
    sizes: IntArray, count: int, rng: np.random.Generator
) -> IntArray:
    """Draw a row of `count` distinct numbers below each size, by Floyd's method."""
    tops = sizes - count + np.arange(count)[:, None]
    drawn = rng.integers(tops + 1)
    for index in range(1, count):
        is_taken = (drawn[:index] == drawn[index]).any(axis=0)
        drawn[index, is_taken] = tops[index, is_taken]
    return drawn.T


def order_sources(uses: IntArray) -> IntArray:
    """List the sources: each original's first use in order, then its second, and on."""
    rows = np.arange(len(uses)).repeat(uses)
    rounds = np.arange(len(rows)) - (uses.cumsum() - uses).repeat(uses)
    return rows[rounds.argsort(kind="stable")]
