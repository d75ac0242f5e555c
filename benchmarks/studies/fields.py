"""The automatic estimators beside a practitioner's baseline, on signals from the field.

The tasks and their baselines are in ``fields/tasks.py`` of the data directory.
"""

import runpy
import warnings
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV
from sklearn.metrics import balanced_accuracy_score, root_mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks import harness
from skts.classification import AutoClassifier
from skts.regression import AutoRegressor

SEEDS = range(3)
TITLES = {
    "bearing": "Bearing vibration",
    "digits": "Spoken digits",
    "ecg": "ECG beats",
    "turbofan": "Turbofan wear",
}
REGRESSORS = "Ridge on trends", "aeon MiniRocketRegressor", "AutoRegressor"
MAX_REMAINING_LIFE = 125


@cache
def load_tasks() -> dict[str, Any]:
    return runpy.run_path(str(harness.data_home() / "fields" / "tasks.py"))


@harness.cached
def score_classifiers(name: str, seed: int) -> dict[str, float]:
    task = load_tasks()["TASKS"][name](seed)
    statics = load_tasks()["RR_COLUMNS"] if name == "ecg" else None
    model = AutoClassifier(static_features=statics, random_state=seed)
    models = {
        "Baseline": task.baseline.fit(task.X_train, task.y_train),
        "AutoClassifier": model.fit(task.X_train, task.y_train, groups=task.groups),
    }
    return {
        title: balanced_accuracy_score(task.y_test, fitted.predict(task.X_test))
        for title, fitted in models.items()
    }


@harness.cached
def score_regressor(title: str, n_engines: int, seed: int) -> float:
    """Return the RMSE of the remaining life, on the last 40 engines."""
    tasks, path = load_tasks(), harness.data_home() / "fields" / "turbofan.csv.gz"
    X, remaining_life, engines = tasks["load_turbofan_windows"](path, 3)
    y, options = np.minimum(remaining_life, MAX_REMAINING_LIFE).astype(float), {}
    train, test = (engines - 1) // n_engines == seed, engines > 60
    if title == "AutoRegressor":
        model, options = AutoRegressor(random_state=seed), {"groups": engines[train]}
    elif title == "Ridge on trends":
        features = FunctionTransformer(tasks["compute_trend_features"])
        model = make_pipeline(features, StandardScaler(), RidgeCV(np.logspace(-3, 3)))
    else:
        from aeon.regression.convolution_based import MiniRocketRegressor

        # The sensors' offsets would swamp its convolutions.
        X = (X - X[train].mean(axis=(0, 1))) / X[train].std(axis=(0, 1))
        model, X = MiniRocketRegressor(random_state=seed), X.mT.copy()
    predicted = model.fit(X[train], y[train], **options).predict(X[test])
    return root_mean_squared_error(y[test], predicted.clip(0, MAX_REMAINING_LIFE))


def build_classification_table() -> pd.DataFrame:
    rows = {
        title: pd.DataFrame([score_classifiers(name, seed) for seed in SEEDS]).mean()
        for name, title in TITLES.items()
    }
    return pd.DataFrame(rows).T.map("{:.3f}".format).reset_index(names="Task")


def build_regression_table() -> pd.DataFrame:
    rows = {
        n_engines: {
            title: np.mean([score_regressor(title, n_engines, seed) for seed in seeds])
            for title in REGRESSORS
        }
        for n_engines, seeds in ((5, SEEDS), (60, [0]))
    }
    table = pd.DataFrame(rows).T.map("{:.1f}".format)
    return table.reset_index(names="Training engines")


def main() -> None:
    save = harness.study_parser(__doc__).parse_args().save
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        harness.report("fields", build_classification_table(), save)
        harness.report("fields_regression", build_regression_table(), save)


if __name__ == "__main__":
    main()
