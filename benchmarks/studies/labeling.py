"""Accuracy of AutoClassifier from chosen labels, against random ones."""

import runpy
import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score
from tqdm import tqdm

from benchmarks.harness import cached, data_home, report, study_parser
from benchmarks.studies._protocols import DESIGN, HELD_OUT, make_rare
from skts.classification import AutoClassifier
from skts.datasets import load_ucr
from skts.model_selection import select_samples_to_label

FIELDS = ["bearing", "digits", "ecg", "turbofan"]
GROUPS = {"Archive, design half": DESIGN, "Archive, other half": HELD_OUT}
GROUPS |= {name: [name] for name in FIELDS}
METHODS = "Random", "Chosen at once", "Chosen in batches", "Twice as many, random"
SEEDS = range(3)
LABELS_PER_CLASS = 5
MAX_TEST_SERIES = 200


def take(X: Any, rows: np.ndarray) -> Any:
    return [X[row] for row in rows] if isinstance(X, list) else X[rows]


def load_task(name: str, seed: int) -> tuple[Any, ...]:
    """Return the pool, its labels, the budget, and the test set."""
    if name in FIELDS:
        tasks = runpy.run_path(str(data_home() / "fields" / "tasks.py"))["TASKS"]
        X, y, _, X_test, y_test, _ = tasks[name](seed)
        limit = len(y) // 2  # some pools are smaller than the usual budget
    else:
        X, y, X_test, y_test = load_ucr(name, data_home=data_home() / "ucr")
        X, y = make_rare(X, y, seed)
        limit = len(y)
    rows = np.random.default_rng(0).permutation(len(y_test))[:MAX_TEST_SERIES]
    budget = min(LABELS_PER_CLASS * len(set(y)), limit)
    return X, y, budget, take(X_test, rows), y_test[rows]


def select_rows(method: str, X: Any, y: np.ndarray, budget: int, seed: int) -> Any:
    if "andom" in method:
        count = budget if method == "Random" else 2 * budget
        return np.random.default_rng([seed, 1]).permutation(len(y))[:count]
    first_count = budget if method == "Chosen at once" else -(-budget // 2)
    rows = select_samples_to_label(X, first_count, random_state=seed)
    for batch in filter(len, np.array_split(range(budget - first_count), 3)):
        labeled = {"labeled_indices": rows, "labels": y[rows], "random_state": seed}
        rows = np.r_[rows, select_samples_to_label(X, len(batch), **labeled)]
    return rows


@cached
def score_methods(name: str, seed: int) -> list[float]:
    X, y, budget, X_test, y_test = load_task(name, seed)
    statics = [key for key in getattr(X, "coords", ()) if X[key].dims == ("series",)]
    model = AutoClassifier(static_features=statics or None, random_state=seed)
    scores = []
    for method in METHODS:
        rows = np.sort(select_rows(method, X, y, budget, seed))
        predicted = np.full(len(y_test), y[rows[0]])
        if len(set(y[rows])) > 1:
            predicted = model.fit(take(X, rows), y[rows]).predict(X_test)
        scores.append(balanced_accuracy_score(y_test, predicted))
    return scores


def main() -> None:
    save = study_parser(__doc__).parse_args().save
    warnings.simplefilter("ignore", UserWarning)  # of classes with a single label
    rows = []
    for group, names in tqdm(GROUPS.items()):
        scores = [score_methods(name, seed) for name in names for seed in SEEDS]
        means = [f"{mean:.3f}" for mean in np.mean(scores, axis=0)]
        rows.append({"Data": group} | dict(zip(METHODS, means, strict=True)))
    report("labeling", pd.DataFrame(rows), save)


if __name__ == "__main__":
    main()
