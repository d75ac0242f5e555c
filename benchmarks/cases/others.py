"""Model selection, generated data, and the methods that have no peer."""

from functools import partial

import numpy as np
import xarray as xr
from imblearn.pipeline import make_pipeline
from sklearn.model_selection import (
    StratifiedGroupKFold,
    StratifiedKFold,
    cross_val_score,
)

from benchmarks.cases.estimators import (
    classifier_case,
    is_ragged,
    resampler_case,
    transformer_case,
)
from benchmarks.timing import Case, same_values
from skts import augmentation, datasets, model_selection, shapelets
from skts.neighbors import DBACentroidClassifier


def lone_case(name: str, X, y) -> Case:
    if name == "PIPShapeletTransform":
        return transformer_case(shapelets.PIPShapeletTransform(random_state=0), X, y)
    package = augmentation if name in augmentation.__all__ else model_selection
    return resampler_case(getattr(package, name)(random_state=0), X, y)


def augmented_case(name: str, X, y) -> Case:
    steps = (
        augmentation.WindowWarping(random_state=0),
        DBACentroidClassifier(max_iter=1),
    )
    pipeline, peer = make_pipeline(*steps), "imbalanced-learn's pipeline"
    peers = {peer: lambda X, y: pipeline.fit(X, y).predict}
    return classifier_case(model_selection.AugmentedClassifier(*steps), peers, X, y)


def comparison_case(name: str, X, y) -> Case:
    model, folds = DBACentroidClassifier(max_iter=1), StratifiedKFold(3)
    sampler = augmentation.Reversal(n_copies=1)
    score = partial(cross_val_score, X=X, y=y, cv=folds, scoring="balanced_accuracy")
    options = {"cv": folds, "sampling_strategy": None, "verbose": False}
    return Case(
        partial(model_selection.compare_augmenters, model, X, y, [sampler], **options),
        {
            "cross_val_score": lambda: [
                score(model),
                score(make_pipeline(sampler, model)),
            ]
        },
        lambda ours, theirs: same_values(
            ours["score"][["none", "Reversal"]], np.mean(theirs, axis=1)
        ),
    )


def properties_case(name: str, X, y) -> Case:
    def variances() -> list[float]:
        within = [X[y == label].var(axis=0, dtype=float) for label in np.unique(y)]
        return [X.var(axis=0, dtype=float).mean(), np.mean(within)]

    return Case(
        partial(model_selection.dataset_properties, X, y),
        {} if is_ragged(X) else {"plain NumPy": variances},
        lambda ours, theirs: same_values(
            ours[["variance", "intra_class_variance"]], theirs
        ),
    )


def generator_case(name: str, X, y) -> Case:
    length, n_channels = X[0].shape
    if name == "load_trace":
        return Case(datasets.load_trace)
    if name == "make_icu_stays":
        return Case(partial(datasets.make_icu_stays, len(X) // 2, n_triplets=length))
    from pyts.datasets import make_cylinder_bell_funnel

    shape = {"length": length, "n_channels": n_channels, "min_length": min(map(len, X))}
    has_peer = n_channels == 1 and not is_ragged(X)
    return Case(
        partial(datasets.make_cylinder_bell_funnel, len(X) // 3, **shape),
        {"pyts": partial(make_cylinder_bell_funnel, len(X))} if has_peer else {},
        lambda ours, theirs: np.testing.assert_equal(ours[0].size, theirs[0].size),
    )


def splitter_case(name: str, X, y) -> Case:
    """Hold out whole recordings of overlapping windows. The peer purges nothing."""
    ids, starts = np.arange(len(X)) % 10, np.arange(len(X)) // 10
    columns = {"id": ids, "start": starts, "end": starts + 3}
    coordinates = {key: ("series", column) for key, column in columns.items()}
    windows = xr.DataArray(X, coordinates, ("series", "time", "channel"))
    return Case(
        lambda: list(model_selection.WindowKFold().split(windows, y)),
        {"scikit-learn": lambda: list(StratifiedGroupKFold().split(X, y, ids))},
        lambda ours, theirs: same_values(
            *([len(t) for _, t in s] for s in (ours, theirs))
        ),
    )
