"""Labelled, weighted training data, and its augmentation in each epoch."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from sklearn.base import clone

from skts._core import Batch, FloatArray, IntArray, Names, Samples, rules, warn
from skts.augmentation.base import BaseResampler
from skts.deep._training.randomness import draw_seed

_WEIGHT_MAPPING = rules.Rule(
    "a dict of non-negative numbers",
    lambda weights: (
        isinstance(weights, Mapping)
        and all(map(rules.NON_NEGATIVE.accepts, weights.values()))
    ),
)
_RESAMPLER = rules.instance_of(BaseResampler, "an skts resampler")
type ClassWeight = (
    Literal["balanced"] | Annotated[Mapping[Any, float], _WEIGHT_MAPPING] | None
)
type Augmenter = Annotated[BaseResampler[Any], _RESAMPLER] | None


@dataclass(frozen=True, eq=False)
class Examples[Inputs: Samples]:
    """Inputs with their class codes and weights."""

    inputs: Inputs
    labels: IntArray
    weights: FloatArray

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: IntArray) -> Self:
        """Return the examples at `rows`."""
        return type(self)(self.inputs.take(rows), self.labels[rows], self.weights[rows])

    def apply_class_weights(
        self, class_weight: ClassWeight, classes: NDArray[Any]
    ) -> Self:
        """Multiply the weights by those of their classes, keeping their total."""
        weights = self.weights
        if isinstance(class_weight, Mapping):
            weights = weights * _read_class_weights(class_weight, classes)[self.labels]
        elif class_weight == "balanced":
            totals = np.bincount(self.labels, weights)
            weights = weights / np.where(totals, totals, 1)[self.labels]
        if not weights.any():
            raise ValueError(
                "class_weight is zero for all the training series, or for all the "
                "validation series. Give more classes a positive weight."
            )
        total = self.weights.sum()
        return type(self)(self.inputs, self.labels, weights * (total / weights.sum()))

    def normalize_weights(self) -> Self:
        """Make the mean weight 1, so that a batch's loss is an estimate of the mean."""
        return type(self)(self.inputs, self.labels, self.weights / self.weights.mean())


def fit_augmenter[Inputs: Samples](
    augmenter: Augmenter,
    series: Samples,
    training: Examples[Inputs],
    classes: NDArray[Any],
    groups: IntArray | None,
    names: Names,
    read: Callable[[Any], Inputs],
    rng: np.random.Generator,
) -> Callable[[], Examples[Inputs]]:
    """Return a function that gives the original samples, then new synthetic ones.

    `series` are the inputs of `training` before any encoder, and `names` are their
    channels'. `read` converts what the augmenter returns to the network's inputs.
    """
    if augmenter is None or augmenter.n_copies == 0:
        return lambda: training
    augmenter = clone(augmenter).set_params(random_state=draw_seed(rng))
    y = classes[training.labels]
    augmenter.fit(to_estimator_input(series, names), y, groups)
    rows = augmenter.source_indices_
    sources = rows[len(training) :]
    if not len(sources):
        warn(
            f"The augmenter {type(augmenter).__name__} added no series, because "
            "the classes already meet its sampling_strategy. Set its n_copies to "
            "add series to every class."
        )
        return lambda: training
    source_series = to_estimator_input(series.take(sources), names)

    def draw_examples() -> Examples[Inputs]:
        inputs = training.inputs.join(
            read(augmenter.augment(source_series, y[sources]))
        )
        return Examples(inputs, training.labels[rows], training.weights[rows])

    return draw_examples


def to_estimator_input(inputs: Samples, names: Names) -> Any:
    """Return samples in a form that any estimator reads, with the channels' names."""
    if not isinstance(inputs, Batch) or (inputs.is_ragged and names is None):
        return list(inputs)
    if names is None:
        return inputs.to_dense()
    dimensions = "series", "time", "channel"
    return xr.DataArray(inputs.to_dense(), {"channel": list(names)}, dimensions)


def _read_class_weights(
    class_weight: Mapping[Any, float], classes: NDArray[Any]
) -> FloatArray:
    names = classes.tolist()
    # A fold may lack a class, so an unknown key is an error only if one is missing.
    if (unknown := set(class_weight) - set(names)) and set(names) - set(class_weight):
        raise ValueError(
            f"class_weight has the keys {sorted(unknown, key=str)}, which are not "
            f"among the classes {names}. Use the labels of y, with the same type."
        )
    return np.array([class_weight.get(name, 1) for name in names], dtype=float)
