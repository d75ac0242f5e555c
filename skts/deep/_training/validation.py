"""The rows of a fit, and the plan by which a network holds some of them out."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skts._core import IntArray, Samples, check_weights, read_groups, take_rows
from skts._validation import FoldPlan, SampleMetadata, find_duplicates, read_metadata
from skts.deep._training.examples import Examples

# With two recordings of a class, holding one out would leave no variation between them.
_MIN_RECORDINGS = 3


@dataclass(frozen=True)
class FitData[Inputs: Samples]:
    """The examples of positive weight, with their `rows` in X, metadata and groups."""

    examples: Examples[Inputs]
    rows: IntArray
    metadata: SampleMetadata
    groups: IntArray | None

    @classmethod
    def read(
        cls,
        inputs: Inputs,
        labels: IntArray,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Check the arguments of `fit`. `inputs` and `labels` come from X and y."""
        n_series = len(labels)
        metadata = read_metadata(X, y, n_series)
        sample_weight, groups = map(metadata.follow_sources, (sample_weight, groups))
        weights = check_weights(sample_weight, n_series, "sample_weight")
        codes = None if groups is None else read_groups(groups, n_series)
        rows = np.flatnonzero(weights)
        examples = Examples(inputs, labels, weights).take(rows)
        return cls(examples, rows, metadata.take(rows), take_rows(codes, rows))

    def build_plan(self, classes: np.ndarray, n_splits: int = 5) -> FoldPlan:
        """Choose what is held out together, and warn of classes in one recording."""
        arrays = (
            sample
            if isinstance(sample, np.ndarray)
            else np.r_[sample.times, sample.values]
            for sample in self.examples.inputs
        )
        labels = self.examples.labels
        plan = FoldPlan.build(
            self.metadata,
            labels,
            self.groups,
            n_splits=n_splits,
            min_recordings=_MIN_RECORDINGS,
            duplicates=find_duplicates(arrays, labels),
        )
        plan.warn_about_recordings(classes[: labels.max() + 1])
        return plan
