"""Events, attributions and the choice of series to label."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline

from benchmarks.cases.logs import as_log
from benchmarks.timing import Case
from skts.classification import BalancedRidgeClassifier
from skts.events import EventDetector, make_event_scorer, score_events
from skts.features import IntervalFeatures
from skts.inspection import compute_attributions
from skts.model_selection import select_samples_to_label
from skts.preprocessing import WindowExtractor, make_windows, to_events

KEYS = {"id": "machine", "time": "time", "label": "fault"}


def make_statistics_model():
    return make_pipeline(IntervalFeatures(max_depth=0), BalancedRidgeClassifier())


def make_detector(size: int = 8, step: int = 4, classifier=None) -> EventDetector:
    extractor = WindowExtractor(size, step=step, **KEYS)
    return EventDetector(extractor, classifier, random_state=0)


def detector_case(name: str, X, y) -> Case:
    """Fit and predict. The floor is that of the classifier, on windows."""
    log, model = as_log(X, y), make_statistics_model()
    windows, labels = make_windows(log, 8, step=4, **KEYS)
    detector = make_detector(classifier=model)
    return Case(
        lambda: detector.fit(log).predict(log),
        floor=lambda: model.fit(windows, labels).predict_proba(windows),
    )


def search_case(name: str, X, y) -> Case:
    """Run one setting over three folds of whole machines, and refit."""
    log = as_log(X, y)
    grid = GridSearchCV(
        make_detector(classifier=make_statistics_model()), {}, cv=GroupKFold(3)
    )
    return Case(partial(grid.fit, log, groups=log["machine"]))


def stream_case(name: str, X, y, n_machines: int = 1, n_updates: int = 10) -> Case:
    """End a window of each machine in each update. The floor is their prediction."""
    size, log = len(X[0]) // 2, as_log(X, y)
    detector = make_detector(size, size // n_updates).fit(log)
    log = log[log["machine"] < n_machines].drop(columns="fault")
    seconds = (log["time"] - log["time"].min()).dt.total_seconds()
    keys = (seconds - size).clip(0) // (size // n_updates)
    parts = [rows for _, rows in log.groupby(keys)]
    windows = np.array([series[:size] for series in X[:n_machines]])

    def run_stream() -> None:
        stream = detector.start_stream()
        for rows in parts:
            stream.update(rows)

    predict = detector.classifier_._predict_proba_and_scores
    return Case(run_stream, floor=lambda: [predict(windows) for _ in parts])


def score_case(name: str, X, y) -> Case:
    windows = make_windows(as_log(X, y), 4, **KEYS)[0]
    labels = (windows.values[:, [0, 3], 0] > 0).astype(int).T
    if name == "make_event_scorer":
        model = make_statistics_model().fit(windows, labels[0])
        return Case(
            partial(make_event_scorer(), model, windows, labels[0]),
            floor=partial(model.predict, windows),
        )
    true, predicted = (to_events(windows, row, background=0) for row in labels)

    def join_tables() -> float:
        pairs = pd.merge(true.reset_index(), predicted, on=["id", "label"])
        is_match = (pairs.start_x < pairs.end_y) & (pairs.start_y < pairs.end_x)
        return pairs["index"][is_match].nunique() / len(true)

    return Case(
        lambda: score_events(true, predicted)["recall"].item(),
        {"pandas merge, recall alone": join_tables},
    )


def attributions_case(name: str, X, y) -> Case:
    model = make_statistics_model().fit(X, y)
    variants = np.repeat([X[0]], 16 * (10 * X[0].shape[1] + 1), axis=0)
    return Case(
        partial(compute_attributions, model, X[:1], reference=X, random_state=0),
        floor=partial(model.predict_proba, variants),
    )


def labeling_case(name: str, X, y) -> Case:
    labeled = {"labeled_indices": np.arange(10), "labels": y[:10]}
    return Case(partial(select_samples_to_label, X, 10, **labeled, random_state=0))
