"""AutoClassifier's augmenter, whose new series stay in the folds of their sources."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone

from skts._core import Batch, IntArray, SeriesLike, as_entries, read_batch
from skts._validation import FoldPlan, find_duplicates
from skts.classification._targets import Targets

# A resampler that mixes series finds its partners within a fold, so those are larger.
_N_FOLDS = 5


def augment_training_set(
    augmenter: Any,
    X: SeriesLike,
    classes: NDArray[Any],
    targets: Targets,
    rng: np.random.Generator,
) -> tuple[Batch, Targets, IntArray]:
    """Return the resampled series, their targets, and the source row of each."""
    sampler, plan = clone(augmenter, safe=False), targets.plan
    if getattr(sampler, "random_state", 0) is None:
        sampler.random_state = int(rng.integers(2**32))
    splits = targets.given_splits or plan.split(_N_FOLDS)
    folds = np.zeros_like(plan.labels)
    for index, (_, test) in enumerate(splits):
        folds[np.isin(plan.copies, plan.copies[test])] = index + 1
    is_mixer = getattr(sampler, "mixes_series", False)
    options = {"groups": folds} if is_mixer else {}
    X, y = sampler.fit_resample(X, classes[plan.labels], **options)
    sources = getattr(sampler, "source_indices_", None)
    sources = getattr(sampler, "sample_indices_", sources)
    if sources is None:
        raise ValueError(
            f"AutoClassifier would validate on the sources of its training series, "
            f"because augmenter={type(sampler).__name__}() does not report them. Use a "
            "resampler of skts, such as skts.augmentation.SMOTE."
        )

    batch, labels = read_batch(X)[0], pd.Index(classes).get_indexer(as_entries(y))
    metadata = plan.metadata.resample(sources, len(set(sources)), is_mixer, folds)
    plan = FoldPlan.build(metadata, labels, plan.units[sources])
    splits = [
        plan.purge(*(np.flatnonzero(np.isin(sources, side)) for side in split))
        for split in splits
    ]
    splits = [(train, test) for train, test in splits if len(train) and len(test)]
    rows, weights = np.arange(len(batch)), targets.weights[sources]
    targets = Targets(rows, weights, plan, find_duplicates(batch, labels), splits)
    return batch, targets, sources
