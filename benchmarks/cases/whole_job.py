"""A grid search over augmentation and DBA centroids, beside the same built of peers."""

from functools import partial

import numpy as np
import tsaug
from imblearn import FunctionSampler
from imblearn.pipeline import Pipeline
from sklearn.model_selection import GridSearchCV

from benchmarks.cases.elastic import CENTROID_ITERATIONS, TSLEARN_CENTROIDS
from benchmarks.cases.estimators import Classifier
from benchmarks.timing import Case
from skts.augmentation import TimeWarping
from skts.neighbors import DBACentroidClassifier


def warp_with_tsaug(X, y, n_copies):
    if not n_copies:
        return X, y
    new = tsaug.TimeWarp(seed=0).augment(np.tile(X, (n_copies, 1, 1)))
    return np.concatenate([X, new]), np.tile(y, 1 + n_copies)


def search(sampler, classifier, grid, X, y) -> float:
    pipeline = Pipeline([("augment", sampler), ("classify", classifier)])
    return GridSearchCV(pipeline, grid, cv=3).fit(X, y).best_score_


def as_accurate(ours: float, theirs: float) -> None:
    assert ours >= theirs - 0.02


def whole_job_case(name: str, X, y) -> Case:
    ours = (
        TimeWarping(random_state=0),
        DBACentroidClassifier(max_iter=CENTROID_ITERATIONS),
    )
    sampler = FunctionSampler(func=warp_with_tsaug, validate=False)
    grid = {"augment__kw_args": [{"n_copies": 0}, {"n_copies": 2}]}
    peer = partial(search, sampler, Classifier(TSLEARN_CENTROIDS), grid, X, y)
    return Case(
        partial(search, *ours, {"augment__n_copies": [0, 2]}, X, y),
        {"tsaug, imbalanced-learn, tslearn": peer},
        as_accurate,
    )
