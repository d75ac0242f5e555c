"""AutoClassifier beside aeon's classifiers. Needs the `bench` extra."""

import time
import warnings
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from aeon.classification.convolution_based import MiniRocketClassifier
from imblearn.pipeline import make_pipeline
from sklearn.metrics import balanced_accuracy_score, log_loss
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from benchmarks.harness import cached, data_home, report, study_parser
from benchmarks.studies._protocols import make_few
from benchmarks.studies.rare_classes import DESIGN, HELD_OUT, make_rare
from benchmarks.studies.recordings import iter_splits
from skts.classification import AutoClassifier, BalancedRidgeClassifier
from skts.datasets import load_ucr
from skts.features import RocketTransform

NATURAL = [
    *("MedicalImages", "DistalPhalanxTW", "Earthquakes", "ECG200"),
    *("FiftyWords", "Lightning2", "Lightning7", "OSULeaf"),
]
# Each protocol's design sets, held-out sets and number of seeds.
PROTOCOLS = {
    "Rare": (DESIGN, HELD_OUT, 4),
    "Few": (DESIGN, HELD_OUT, 4),
    "Natural": (NATURAL[::2], NATURAL[1::2], 2),
    "Pump": (["Pump"], [], 2),
    "Occupancy": (["Occupancy"], [], 2),
}
AUTO, RIDGE = "AutoClassifier", "RocketTransform, BalancedRidgeClassifier"
PEER = "aeon MiniRocketClassifier"
MAX_TEST_SERIES = 400


@lru_cache(maxsize=1)
def load_dataset(name: str) -> tuple[np.ndarray, ...]:
    return load_ucr(name, data_home=data_home() / "ucr")


def iter_draws(protocol: str, name: str, seed: int) -> Iterator[tuple[Any, ...]]:
    """Yield the training series and labels, and the test ones, for each fold."""
    if protocol == name:
        yield from iter_splits(name)
        return
    X, y, X_test, y_test = load_dataset(name)
    if protocol == "Rare":
        X, y = make_rare(X, y, seed)
    elif protocol == "Few":
        X, y = make_few(X, y, seed)
    rows = np.random.default_rng(0).permutation(len(y_test))[:MAX_TEST_SERIES]
    yield X, y, X_test[rows], y_test[rows]


def make_model(model: str, seed: int) -> Any:
    if model == PEER:
        return MiniRocketClassifier(class_weight="balanced", random_state=seed)
    if model == RIDGE:
        features = RocketTransform(random_state=seed)
        return make_pipeline(features, BalancedRidgeClassifier())
    return AutoClassifier(random_state=seed)


@cached
def score_model(protocol: str, name: str, seed: int, model: str) -> dict[str, float]:
    rows = []
    for X, y, X_test, y_test in iter_draws(protocol, name, seed):
        if model == PEER:
            X, X_test = (np.asarray(values).mT.copy() for values in (X, X_test))
        start = time.process_time()
        probabilities = make_model(model, seed).fit(X, y).predict_proba(X_test)
        seconds = time.process_time() - start
        classes, counts = np.unique(y, return_counts=True)
        shares = np.tile(counts / len(y), (len(y_test), 1))
        predicted = classes[probabilities.argmax(axis=1)]
        rows.append(
            {
                "score": balanced_accuracy_score(y_test, predicted),
                "loss": log_loss(y_test, probabilities, labels=classes),
                "shares": log_loss(y_test, shares, labels=classes),
                "seconds": seconds,
            }
        )
    return pd.DataFrame(rows).mean().to_dict()


def run_protocols() -> pd.DataFrame:
    """Return the means over the seeds, by protocol, half, set and model."""
    runs = [
        (protocol, half, name, seed, model)
        for protocol, (*halves, n_seeds) in PROTOCOLS.items()
        for half, names in zip(("design", "held out"), halves, strict=True)
        for name in names
        for seed in range(n_seeds)
        for model in (AUTO, RIDGE, PEER)
    ]
    rows = [score_model(protocol, *rest) for protocol, _, *rest in tqdm(runs)]
    levels = ["Protocol", "half", "name", "seed", "model"]
    table = pd.DataFrame(rows, pd.MultiIndex.from_tuples(runs, names=levels))
    return table.groupby(["Protocol", "half", "name", "model"], sort=False).mean()


def build_accuracy_table(results: pd.DataFrame) -> pd.DataFrame:
    scores, rows = results["score"].unstack()[[AUTO, RIDGE, PEER]], {}
    for protocol, (_, held_out, _) in PROTOCOLS.items():
        rows[protocol] = scores.loc[protocol].mean()
        if held_out:
            rows[f"{protocol}, held-out half"] = scores.loc[protocol, "held out"].mean()
    return pd.DataFrame(rows).T.map("{:.3f}".format).reset_index(names="Protocol")


def build_loss_table(results: pd.DataFrame) -> pd.DataFrame:
    auto_results = results.xs(AUTO, level="model")
    means = auto_results.groupby("Protocol", sort=False).mean().map("{:.2f}".format)
    wins = (auto_results["loss"] < auto_results["shares"]).groupby(
        "Protocol", sort=False
    )
    columns = {
        "Log loss": means["loss"],
        "Class shares": means["shares"],
        "Sets that are better": wins.agg(
            lambda values: f"{values.sum()} of {len(values)}"
        ),
    }
    return pd.DataFrame(columns).reset_index()


def main() -> None:
    save = study_parser(__doc__).parse_args().save
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        results = run_protocols()
        print(results.unstack().round(3).to_string(header=False))
        report("classifiers", build_accuracy_table(results), save)
        report("classifiers_log_loss", build_loss_table(results), save)


if __name__ == "__main__":
    main()
