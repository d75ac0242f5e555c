"""Balanced accuracy on windows of two sets of public sensor logs."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from imblearn.pipeline import make_pipeline
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from tqdm import tqdm

from benchmarks.harness import cached, data_home, report, study_parser
from skts.augmentation import WindowWarping
from skts.model_selection import AutoAugmenter
from skts.neighbors import DBACentroidClassifier, KNeighborsDTWClassifier
from skts.preprocessing import make_windows
from skts.shapelets import DilatedShapeletTransform

SEEDS = range(3)


def read_logs(name: str, **options: Any) -> pd.DataFrame:
    paths = sorted((data_home() / "recordings" / name).iterdir())
    return pd.concat(
        pd.read_csv(path, **options).assign(file=path.stem) for path in paths
    )


def iter_splits(name: str) -> Iterator[tuple[Any, ...]]:
    """Yield the training windows and labels of each fold, and the test ones."""
    if name == "Pump":
        log = read_logs("pump", sep=";").drop(columns="changepoint")
        X, y = make_windows(
            log, 60, step=20, id="file", time="datetime", label="anomaly"
        )
        files = np.unique(X["id"])
        tests = [np.isin(X["id"], files[fold::4]) for fold in range(4)]
    else:
        log = read_logs("occupancy")
        X, y = make_windows(log, 30, step=10, id="file", time="date", label="Occupancy")
        tests = [X["id"].values != "datatraining"]
    for is_test in tests:
        yield X[~is_test], y[~is_test], X[is_test], y[is_test]


def compute_statistics(X: Any) -> np.ndarray:
    X = np.asarray(X)
    change = abs(np.diff(X, axis=1)).mean(axis=1)
    return np.hstack(
        [X.mean(axis=1), X.std(axis=1), X.min(axis=1), X.max(axis=1), change]
    )


def make_models(seed: int) -> dict[str, Any]:
    warped = make_pipeline(WindowWarping(random_state=seed), DBACentroidClassifier())
    grid = {
        "windowwarping__window_ratio": [0.1, 0.3],
        "windowwarping__n_copies": [0, 2],
    }
    return {
        "Five statistics and a balanced random forest": make_pipeline(
            FunctionTransformer(compute_statistics),
            RandomForestClassifier(class_weight="balanced", random_state=seed),
        ),
        "AutoAugmenter, 500 dilated shapelets and ridge": make_pipeline(
            AutoAugmenter(random_state=seed),
            DilatedShapeletTransform(500, random_state=seed),
            StandardScaler(),
            RidgeClassifier(100),
        ),
        "Grid search over WindowWarping and DBA centroids": GridSearchCV(warped, grid),
        "DBA centroids": DBACentroidClassifier(),
        "1-NN under DTW": KNeighborsDTWClassifier(),
    }


@cached
def compute_accuracy(name: str, model_name: str, seed: int) -> float:
    scores = []
    for X, y, X_test, y_test in iter_splits(name):
        model, options = make_models(seed)[model_name], {}
        if isinstance(model, GridSearchCV):
            # The office has one training file, so its groups are days.
            options["groups"] = X["id"] if name == "Pump" else X["start"].dt.day
            model.set_params(cv=GroupKFold())
        predicted = model.fit(X, y, **options).predict(X_test)
        scores.append(balanced_accuracy_score(y_test, predicted))
    return float(np.mean(scores))


def main() -> None:
    save = study_parser(__doc__).parse_args().save
    warnings.filterwarnings("ignore", "make_windows kept")
    rows = [
        {"Model": model}
        | {
            name: f"{np.mean([compute_accuracy(name, model, s) for s in SEEDS]):.3f}"
            for name in ("Pump", "Occupancy")
        }
        for model in tqdm(make_models(0))
    ]
    report("recordings", pd.DataFrame(rows), save)


if __name__ == "__main__":
    main()
