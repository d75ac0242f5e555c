"""The manual's simple pipelines, on the tasks of the study ``fields``.

They get neither groups nor static features.
"""

import warnings

import numpy as np
import pandas as pd
from imblearn.pipeline import make_pipeline
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import balanced_accuracy_score

from benchmarks import harness
from benchmarks.studies.fields import SEEDS, TITLES, load_tasks
from skts.classification import BalancedRidgeClassifier
from skts.features import IntervalFeatures, RocketTransform, SpectralFeatures
from skts.model_selection import AutoAugmenter

FEATURES = "SpectralFeatures", "RocketTransform", "IntervalFeatures"
# AutoAugmenter adds nothing to balanced classes, unless it has n_copies.
N_COPIES = {"digits": 4}


def make_steps(features: str, seed: int) -> list:
    """Return the transform that `features` names, and the classifier that suits it."""
    if features == "IntervalFeatures":
        forest = RandomForestClassifier(class_weight="balanced", random_state=seed)
        return [IntervalFeatures(), forest]
    if features == "RocketTransform":
        return [RocketTransform(2000, random_state=seed), BalancedRidgeClassifier()]
    return [SpectralFeatures(), BalancedRidgeClassifier()]


@harness.cached
def score_pipeline(features: str, is_augmented: bool, name: str, seed: int) -> float:
    task = load_tasks()["TASKS"][name](seed)
    steps = make_steps(features, seed)
    if is_augmented:
        steps.insert(0, AutoAugmenter(n_copies=N_COPIES.get(name), random_state=seed))
    model = make_pipeline(*steps).fit(task.X_train, task.y_train)
    return balanced_accuracy_score(task.y_test, model.predict(task.X_test))


def format_scores(features: str, name: str) -> str:
    """Return the mean score without augmentation, and in brackets the score with it."""
    plain, augmented = (
        np.mean([score_pipeline(features, is_augmented, name, seed) for seed in SEEDS])
        for is_augmented in (False, True)
    )
    return f"{plain:.3f} ({augmented:.3f})"


def main() -> None:
    save = harness.study_parser(__doc__).parse_args().save
    warnings.simplefilter("ignore")
    rows = [
        {"Task": title} | {kind: format_scores(kind, name) for kind in FEATURES}
        for name, title in TITLES.items()
    ]
    harness.report("field_pipelines", pd.DataFrame(rows), save)


if __name__ == "__main__":
    main()
