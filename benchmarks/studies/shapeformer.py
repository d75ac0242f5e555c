"""ShapeFormerClassifier with its defaults, its branches alone, and LSST's classes."""

import numpy as np
import pandas as pd
from sklearn.metrics import recall_score
from tqdm import tqdm

from benchmarks.harness import report, study_parser
from benchmarks.studies._networks import append_mean, evaluate, load
from skts.deep import ShapeFormerClassifier

# Table 1 of the paper. Its code reports the best epoch on the test split.
PUBLISHED = {
    "BasicMotions": 1.0,
    "RacketSports": 0.895,
    "Epilepsy": 0.993,
    "ERing": 0.966,
    "Libras": 0.961,
    "JapaneseVowels": 0.997,
    "NATOPS": 0.989,
}


def make_shapeformer(**parameters: str) -> ShapeFormerClassifier:
    return ShapeFormerClassifier(device="cpu", random_state=0, **parameters)


def compute_accuracies() -> pd.DataFrame:
    table = pd.DataFrame()
    for name in tqdm(PUBLISHED, "Both branches"):
        outcome = evaluate(make_shapeformer(), name)
        table.loc[name, ["skts", "Fit, s"]] = outcome.accuracy, outcome.seconds
    table["Paper, best test epoch"] = pd.Series(PUBLISHED)
    for branch in "shapelet", "generic":
        table[f"Only {branch}"] = [
            evaluate(make_shapeformer(branches=branch), name).accuracy
            for name in tqdm(PUBLISHED, f"Only {branch}")
        ]
    return append_mean(table)


def compute_recalls(name: str) -> pd.DataFrame:
    classes, counts = np.unique(load(name)[1], return_counts=True)
    table = pd.DataFrame(index=[*classes, "Mean recall", "Accuracy"])
    table["Training series"] = [*counts, "", ""]
    for title, model in [
        ("Defaults", make_shapeformer()),
        ("Balanced", make_shapeformer(class_weight="balanced")),
    ]:
        outcome = evaluate(model, name)
        recall = recall_score(outcome.truth, outcome.predicted, average=None)
        table[title] = [f"{x:.3f}" for x in (*recall, recall.mean(), outcome.accuracy)]
    order = [*np.argsort(counts, kind="stable"), -2, -1]
    return table.iloc[order].reset_index(names="Class")


if __name__ == "__main__":
    options = study_parser(__doc__).parse_args()
    report("shapeformer", compute_accuracies(), options.save)
    report("shapeformer_lsst", compute_recalls("LSST"), options.save)
