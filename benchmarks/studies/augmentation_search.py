"""Ways to choose an augmentation for classes of a few series.

A logistic regression learns from the raw values, or from 1,000 random convolutional
features. The candidates change each series on its own, so their features are computed
once, and each fold trains on the rows that come from its sources. No test series takes
part in a choice.
"""

import runpy
import warnings
from functools import lru_cache

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, log_loss
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from tqdm import tqdm

from benchmarks.harness import cached, data_home, report, study_parser
from benchmarks.studies._protocols import DESIGN, HELD_OUT
from skts import augmentation
from skts.datasets import load_ucr
from skts.features import RocketTransform
from skts.model_selection import AutoAugmenter

FIELD_TASKS = ["bearing", "digits", "ecg", "turbofan"]
CLASS_SIZE, N_COPIES, N_REPEATS, N_SEEDS, MAX_TEST_SERIES = 3, 4, 3, 3, 300
# As in a grid search, the first candidate wins a tie.
CANDIDATES = [
    augmentation.Jittering(n_copies=0),
    *(
        cls(strength, n_copies=N_COPIES)
        for cls, strengths in [
            (augmentation.Jittering, (0.05, 0.2)),
            (augmentation.MagnitudeWarping, (0.1, 0.3)),
            (augmentation.TimeWarping, (0.05, 0.2)),
            (augmentation.WindowWarping, (0.1, 0.3)),
        ]
        for strength in strengths
    ),
]
FEATURES = {
    "Raw values": lambda seed: FunctionTransformer(
        lambda X: np.reshape(X, (len(X), -1))
    ),
    "Rocket": lambda seed: RocketTransform(1000, random_state=seed),
}
MODEL = make_pipeline(StandardScaler(), LogisticRegression(max_iter=200))


@lru_cache(maxsize=1)
def load_task(name: str, seed: int) -> tuple:
    """Return lists of training series and of test series, with their labels."""
    if name in FIELD_TASKS:
        tasks = runpy.run_path(str(data_home() / "fields" / "tasks.py"))["TASKS"]
        X, y, _, X_test, y_test, _ = tasks[name](seed)
    else:
        X, y, X_test, y_test = load_ucr(name, data_home=data_home() / "ucr")
    rng = np.random.default_rng(seed)
    members = (rng.permutation(np.flatnonzero(y == label)) for label in np.unique(y))
    train = np.concatenate([rows[:CLASS_SIZE] for rows in members])
    test = rng.permutation(len(y_test))[:MAX_TEST_SERIES]
    X, X_test = (
        [np.asarray(series[row]) for row in rows]
        for series, rows in [(X, train), (X_test, test)]
    )
    return X, y[train], X_test, y_test[test]


@cached
def score_strategies(kind: str, name: str, seed: int) -> dict[str, float]:
    """Return the balanced accuracy on the test set after each way of choosing."""
    X, y, X_test, y_test = load_task(name, seed)
    transformer = FEATURES[kind](seed).fit(X)
    features, test_features = (
        np.asarray(transformer.transform(s)) for s in (X, X_test)
    )
    cv = RepeatedStratifiedKFold(
        n_splits=CLASS_SIZE, n_repeats=N_REPEATS, random_state=seed
    )
    test_scores, accuracies, losses = [], [], []
    for sampler in [*CANDIDATES, AutoAugmenter(n_copies=N_COPIES)]:
        sampler = clone(sampler).set_params(random_state=seed)
        table = np.asarray(transformer.transform(sampler.fit_resample(X, y)[0]))
        sources = sampler.source_indices_
        predicted = clone(MODEL).fit(table, y[sources]).predict(test_features)
        test_scores.append(balanced_accuracy_score(y_test, predicted))
        if isinstance(sampler, AutoAugmenter):
            break
        scores = []
        for train, test in cv.split(features, y):
            is_trained = np.isin(sources, train)
            model = clone(MODEL).fit(table[is_trained], y[sources][is_trained])
            proba = model.predict_proba(features[test])
            accuracy = np.mean(model.classes_[proba.argmax(axis=1)] == y[test])
            scores.append((accuracy, log_loss(y[test], proba)))
        accuracies.append(np.mean(scores[:CLASS_SIZE], axis=0)[0].round(9))
        losses.append(np.mean(scores, axis=0)[1])
    return {
        "No augmentation": test_scores[0],
        "A random candidate": float(np.mean(test_scores[:-1])),
        "Grid search, accuracy": test_scores[np.argmax(accuracies)],
        "Grid search, repeated folds, log loss": test_scores[np.argmin(losses)],
        "AutoAugmenter": test_scores[-1],
    }


def summarize(scores: pd.DataFrame) -> pd.DataFrame:
    """Average over seeds and then data sets. An error is that of the gain over sets."""
    means = scores.groupby(level=0).mean()
    archive = means.loc[DESIGN + HELD_OUT]
    gains = archive.sub(archive["No augmentation"], axis=0)
    columns = {
        f"{len(archive)} archive sets": archive.mean(),
        "Standard error of the gain": gains.sem(),
        "Worst change": gains.min(),
    }
    table = pd.DataFrame(columns).join(means.reindex(FIELD_TASKS).T)
    return table.map("{:.3f}".format, "ignore").reset_index(names="Choice")


def run_study(kind: str) -> pd.DataFrame:
    names = DESIGN + HELD_OUT + FIELD_TASKS
    if kind == "Raw values":
        names.remove("digits")  # its clips differ in length
    runs = [(name, seed) for name in names for seed in range(N_SEEDS)]
    rows = [score_strategies(kind, *run) for run in tqdm(runs)]
    table = summarize(pd.DataFrame(rows, index=[name for name, _ in runs]))
    table.insert(0, "Features", kind)
    return table


if __name__ == "__main__":
    options = study_parser(__doc__).parse_args()
    warnings.simplefilter("ignore")
    report("augmentation_search", pd.concat(map(run_study, FEATURES)), options.save)
