"""Distances from training series to centroids that were made without them."""

from dataclasses import dataclass, replace

import numpy as np

from skts._core import FloatArray, IntArray
from skts._elastic import Geometry, Members, repeat_to_length
from skts._validation import FoldPlan, ValidationRows
from skts.neighbors._sample import Sample


@dataclass(frozen=True)
class HeldOutDistances:
    """Some series' distances to each class, with their labels and weights.

    `class_size` is the effective number of independent series in a class.
    """

    distances: FloatArray
    labels: IntArray
    weights: FloatArray
    class_size: float


def compute_held_out_distances(
    sample: Sample, plan: FoldPlan, geometry: Geometry
) -> HeldOutDistances:
    """Compare each of two folds of the sample with centroids of the other.

    If no class can be split, the training series themselves are scored, and none
    counts as independent.
    """
    series, members, labels = sample.series, sample.members, sample.labels
    plan, indices = plan.take(members.rows), np.arange(len(labels))
    splits = plan.split(keep_classes=True)
    validation = ValidationRows.from_splits(splits, labels, members.weights, plan.units)
    splits = splits or [(indices, indices)]
    medoids = [sample.find_medoids(train) for train, _ in splits]
    offsets = np.cumsum([0, *(len(fold.rows) for fold in medoids)])

    training = []
    for fold, (train, _) in enumerate(splits):
        owners = offsets[fold] + medoids[fold].owners.searchsorted(
            members.owners[train]
        )
        training.append(replace(members[train], owners=owners))
    starts = Members.join(medoids)
    # One iteration of DBA is cheap, and its rough centroids avoid overconfidence.
    centres, _ = replace(geometry, gamma=0, max_iter=1).refine_centres(
        repeat_to_length(series.take(starts.rows), sample.lengths[starts.owners]),
        series,
        Members.join(training),
    )

    costs = []
    for fold, (_, test) in enumerate(splits):
        fold_centres = centres.view(slice(offsets[fold], offsets[fold + 1]))
        to_centres = geometry.compute_costs(
            series.take(members.rows[test]), fold_centres
        )
        firsts = sample.classes[medoids[fold].owners].searchsorted(
            range(labels[-1] + 1)
        )
        costs.append(np.minimum.reduceat(to_centres, firsts, axis=1))
    rows = np.concatenate([test for _, test in splits])
    distances = geometry.to_distances(np.concatenate(costs))
    return HeldOutDistances(
        distances, labels[rows], members.weights[rows], validation.class_size
    )
