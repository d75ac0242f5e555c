"""What `AutoAugmenter` adds to each kind of model. Needs the `deep` extra."""

from functools import lru_cache
from itertools import product

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tqdm import tqdm

from benchmarks.harness import cached, report, study_parser
from benchmarks.studies import _networks
from benchmarks.studies._protocols import DESIGN, HELD_OUT, make_few, make_rare
from skts.classification import BalancedRidgeClassifier
from skts.deep import ResNetClassifier
from skts.features import RocketTransform
from skts.model_selection import AutoAugmenter
from skts.neighbors import DBACentroidClassifier, KNeighborsDTWClassifier

BALANCED = {"class_weight": "balanced"}
MODELS = {
    "ResNet": lambda seed: ResNetClassifier(
        max_updates=150, random_state=seed, **BALANCED
    ),
    "Random forest": lambda seed: RandomForestClassifier(
        50, random_state=seed, **BALANCED
    ),
    "1-NN DTW": lambda seed: KNeighborsDTWClassifier(1, radius=0.1),
    "DBA centroids": lambda seed: DBACentroidClassifier(random_state=seed),
    "BalancedRidgeClassifier": lambda seed: make_pipeline(
        RocketTransform(2000, random_state=seed), BalancedRidgeClassifier()
    ),
}
# The network is slow, so it gets the three shortest sets of each half, and one seed.
SHORT = [
    "ItalyPowerDemand",
    "SyntheticControl",
    "ECG200",
    "CBF",
    "SwedishLeaf",
    "Plane",
]
# How each protocol cuts the training set, and how many copies it adds after balancing.
PROTOCOLS = {"Few": (make_few, 8), "Rare": (make_rare, None)}
NATURAL_DESIGN = ["MedicalImages", "Earthquakes", "ECG200", "Lightning7"]
NATURAL_HELD_OUT = ["DistalPhalanxTW", "FiftyWords", "Lightning2", "OSULeaf", "LSST"]
N_SEEDS, MAX_TEST_SERIES = 3, 200

load = lru_cache(maxsize=1)(_networks.load)


@cached
def score(model: str, protocol: str, name: str, seed: int, augments: bool) -> float:
    X, y, X_test, y_test = load(name)
    cut, n_copies = PROTOCOLS[protocol]
    X, y = cut(X[..., 0], y, seed)
    if augments:
        X, y = AutoAugmenter(n_copies=n_copies, random_state=seed).fit_resample(X, y)
    rows = np.random.default_rng(0).permutation(len(y_test))[:MAX_TEST_SERIES]
    predicted = MODELS[model](seed).fit(X, y).predict(X_test[rows, :, 0])
    return balanced_accuracy_score(y_test[rows], predicted)


def compare(model: str, protocol: str) -> dict[str, str]:
    names, n_seeds = (SHORT, 1) if model == "ResNet" else (DESIGN + HELD_OUT, N_SEEDS)
    runs = product(names, range(n_seeds), (False, True))
    scores = [score(model, protocol, *run) for run in runs]
    plain, augmented = np.reshape(scores, (len(names), n_seeds, 2)).mean(axis=1).T
    gains = pd.Series(augmented - plain, names)
    return {
        "Model": model,
        "Protocol": protocol,
        "None": f"{plain.mean():.3f}",
        "AutoAugmenter": f"{augmented.mean():.3f}",
        "Gain": f"{gains.mean():+.3f}",
        "Standard error": f"{gains.sem():.3f}",
        "Gain, held-out half": f"{gains.filter(HELD_OUT).mean():+.3f}",
    }


@cached
def score_natural(name: str, seed: int) -> dict[str, float]:
    """Score a plain ridge on a set as it comes, with each remedy for its imbalance."""
    X, y, X_test, y_test = load(name)
    rocket = RocketTransform(2000, random_state=seed).fit(X)
    X_all, y_all = AutoAugmenter(random_state=seed).fit_resample(X, y)
    features, test_features = rocket.transform(X_all), rocket.transform(X_test)

    def fit_and_score(n_rows: int, **options: str) -> float:
        model = make_pipeline(StandardScaler(), RidgeClassifier(100, **options))
        model.fit(features[:n_rows], y_all[:n_rows])
        return balanced_accuracy_score(y_test, model.predict(test_features))

    return {
        "None": fit_and_score(len(y)),
        "Class weights": fit_and_score(len(y), **BALANCED),
        "AutoAugmenter": fit_and_score(len(y_all)),
    }


def natural_table() -> pd.DataFrame:
    rows = {
        name: pd.DataFrame(
            score_natural(name, seed) for seed in range(1 if name == "LSST" else 5)
        ).mean()
        for name in tqdm(NATURAL_DESIGN + NATURAL_HELD_OUT)
    }
    return _networks.append_mean(pd.DataFrame(rows).T)


if __name__ == "__main__":
    options = study_parser(__doc__).parse_args()
    report("augmented_natural", natural_table(), options.save)
    rows = [compare(*case) for case in tqdm(list(product(MODELS, PROTOCOLS)))]
    report("augmented_models", pd.DataFrame(rows), options.save)
