"""What AutoClassifier gains from unlabelled series, with three labels a class."""

import warnings

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from benchmarks import harness
from benchmarks.studies._protocols import DESIGN, HELD_OUT, make_few, make_rare
from skts.classification import AutoClassifier
from skts.datasets import load_ucr

N_SEEDS, MAX_TEST_SERIES = 2, 400


@harness.cached
def score_pools(name: str, seed: int) -> dict[str, float]:
    """Score each pool. The rest of the training split is the whole pool."""
    X, y, X_test, y_test = load_ucr(name, data_home=harness.data_home() / "ucr")
    test = np.random.default_rng(0).permutation(len(y_test))[:MAX_TEST_SERIES]
    labeled = make_few(np.arange(len(y)), y, seed)[0]
    pool = np.delete(X, labeled, axis=0)
    pools = {
        "None": None,
        "Whole": pool,
        "With rare classes": make_rare(pool, np.delete(y, labeled), seed)[0],
    }
    scores = {}
    for title, series in pools.items():
        model = AutoClassifier(random_state=seed)
        model.fit(X[labeled], y[labeled], X_unlabeled=series)
        predicted = model.predict(X_test[test])
        scores[title] = balanced_accuracy_score(y_test[test], predicted)
    return scores


def build_table(n_seeds: int) -> pd.DataFrame:
    runs = [(name, seed) for seed in range(n_seeds) for name in DESIGN + HELD_OUT]
    results = pd.DataFrame({run: score_pools(*run) for run in tqdm(runs)}).T
    scores = results.groupby(level=0).mean()
    print(scores.round(3).to_string())
    rows = []
    for pool in scores.columns:
        gains = 100 * (scores[pool] - scores["None"])
        row = {"Unlabelled pool": pool, "Accuracy": f"{scores[pool].mean():.3f}"}
        if pool != "None":
            row["Gain"] = f"{gains.mean():+.1f}"
            row["Gain, held-out half"] = f"{gains[HELD_OUT].mean():+.1f}"
            row["Gain, worst set"] = f"{gains.min():+.1f}"
        rows.append(row)
    return pd.DataFrame(rows)


def main() -> None:
    save = harness.study_parser(__doc__).parse_args().save
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        harness.report("unlabeled", build_table(N_SEEDS), save)


if __name__ == "__main__":
    main()
