"""How well AutoClassifier.score_samples finds a class that training left out."""

import warnings

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from benchmarks import harness
from benchmarks.studies.fields import load_tasks
from skts.classification import AutoClassifier
from skts.datasets import load_ucr

MAX_CLASSES, MAX_SERIES = 3, 200


def load_archive_set(name: str) -> tuple[np.ndarray, ...]:
    home = harness.data_home()
    archive = "ucr" if (home / "ucr" / name).is_dir() else "uea"
    return load_ucr(name, data_home=home / archive)


@harness.cached
def compute_auroc(name: str, class_index: int) -> float:
    """Leave out one of the test classes, which are in random order."""
    rng = np.random.default_rng(0)
    if name == "bearing":
        X, y, _, X_test, y_test, _ = load_tasks()["make_bearing_task"](0)
    else:
        X, y, X_test, y_test = load_archive_set(name)
    train, test = (rng.permutation(len(labels))[:MAX_SERIES] for labels in (y, y_test))
    label = rng.permutation(np.unique(y_test[test]))[class_index]
    train = train[y[train] != label]
    model = AutoClassifier(random_state=0).fit(X[train], y[train])
    return roc_auc_score(y_test[test] != label, model.score_samples(X_test[test]))


def build_table() -> pd.DataFrame:
    names = [
        path.name
        for archive in ("ucr", "uea")
        for path in sorted((harness.data_home() / archive).iterdir())
        if path.is_dir() and len(np.unique(load_archive_set(path.name)[1])) > 2
    ]
    names.remove("DodgerLoopDay")  # it has missing values
    bearing = np.mean([compute_auroc("bearing", index) for index in range(10)])
    scores = pd.Series(
        {
            name: np.mean([compute_auroc(name, index) for index in range(MAX_CLASSES)])
            for name in tqdm(names)
        }
    )
    print(scores.round(3).to_string())
    means = {
        f"{len(names)} archive sets": scores.mean(),
        f"The {len(names) // 2} of them not used in design": scores.iloc[1::2].mean(),
        "Bearing vibration": bearing,
    }
    table = pd.Series(means).map("{:.3f}".format).rename("AUROC")
    return table.rename_axis("Data").reset_index()


def main() -> None:
    save = harness.study_parser(__doc__).parse_args().save
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        harness.report("novelty", build_table(), save)


if __name__ == "__main__":
    main()
