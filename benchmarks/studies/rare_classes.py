"""Oversamplers of skts and of its peers, on rare classes. Needs the `bench` extra."""

import warnings
from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
import pandas as pd
import tsaug
from aeon.transformations.collection import imbalance as aeon
from aeon.transformations.collection.convolution_based import MiniRocket
from imblearn import over_sampling as imblearn
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tqdm import tqdm

from benchmarks.harness import cached, data_home, report, study_parser
from benchmarks.studies._protocols import DESIGN, HELD_OUT, make_rare
from skts import augmentation, deep
from skts.datasets import load_ucr
from skts.model_selection import AutoAugmenter, VariationTransfer

# Each set, and its number of seeds.
NATURAL = {"MedicalImages": 3, "DistalPhalanxTW": 3, "Earthquakes": 3, "LSST": 1}
NONE, WEIGHTED = "none", "none, class_weight"
# The neural generators are slow, so they run on the shortest sets, with one seed.
GENERATORS = ["ConditionalVAE", "LSTMAutoencoder", "ConditionalGAN"]
SHORTEST = [
    *("ItalyPowerDemand", "SyntheticControl", "ECG200", "CBF", "SwedishLeaf"),
    *("Plane", "PowerCons", "GunPoint", "GunPointAgeSpan", "UMD"),
    *("ArrowHead", "Trace", "ToeSegmentation1"),
]


def ours(cls, X, y, seed):
    return cls(sampling_strategy="auto", random_state=seed).fit_resample(X, y)


def n_neighbors(y: np.ndarray) -> int:
    """Return the most neighbours, up to 5, that the peers work with."""
    return int(min(5, np.unique(y, return_counts=True)[1].min() - 1))


def with_imblearn(cls, parameter, X, y, seed):
    sampler = cls(random_state=seed, **{parameter: n_neighbors(y)})
    flat, y = sampler.fit_resample(X.reshape(len(X), -1), y)
    return flat.reshape(-1, *X.shape[1:]), y


def with_aeon(cls, X, y, seed):
    options = {} if cls is aeon.OHIT else {"n_neighbors": n_neighbors(y)}
    swapped, y = cls(random_state=seed, **options).fit_transform(X.mT, y)
    return swapped.mT, y


def with_tsaug(cls, X, y, seed):
    copies, y = ours(augmentation.Duplication, X, y, seed)
    return np.concatenate([X, cls(seed=seed).augment(copies[len(X) :])]), y


METHODS: dict[str, Callable] = {
    NONE: lambda X, y, seed: (X, y),
    WEIGHTED: lambda X, y, seed: (X, y),
    "AutoAugmenter": partial(ours, AutoAugmenter),
    **{
        f"VariationTransfer({kind})": partial(ours, partial(VariationTransfer, kind))
        for kind in ("timing", "values")
    },
    **{
        name: partial(ours, getattr(augmentation, name))
        for name in augmentation.__all__
        if name
        not in ("Chain", "Constrained", "OneOf", "Undersampling", "VariationTransfer")
    },
    **{name: partial(ours, getattr(deep, name)) for name in GENERATORS},
    "imblearn SMOTE": partial(with_imblearn, imblearn.SMOTE, "k_neighbors"),
    "imblearn ADASYN": partial(with_imblearn, imblearn.ADASYN, "n_neighbors"),
    **{
        f"aeon {cls.__name__}": partial(with_aeon, cls)
        for cls in (aeon.SMOTE, aeon.ADASYN, aeon.ESMOTE, aeon.OHIT)
    },
    **{
        f"tsaug {cls.__name__}": partial(with_tsaug, cls)
        for cls in (tsaug.AddNoise, tsaug.Drift, tsaug.TimeWarp)
    },
}


@lru_cache(maxsize=1)
def prepare(name: str, seed: int) -> tuple:
    archive = data_home() / ("uea" if name == "LSST" else "ucr")
    X, y, X_test, y_test = load_ucr(name, data_home=archive)
    X, y = (X, y) if name in NATURAL else make_rare(X, y, seed)
    rocket = MiniRocket(n_kernels=2000, random_state=seed).fit(X.mT)
    return X, y, rocket, rocket.transform(X_test.mT), y_test


@cached
def score(name: str, seed: int, method: str) -> float:
    """Return the balanced accuracy, or NaN if a peer fails."""
    X, y, rocket, test_features, y_test = prepare(name, seed)
    try:
        X, y = METHODS[method](X, y, seed)
        features = rocket.transform(X.mT)
    except Exception:
        if " " not in method:
            raise
        return np.nan
    ridge = RidgeClassifier(
        100, class_weight="balanced" if method == WEIGHTED else None
    )
    model = make_pipeline(StandardScaler(), ridge).fit(features, y)
    return balanced_accuracy_score(y_test, model.predict(test_features))


def run(
    n_seeds: dict[str, int], with_generators: bool = False
) -> tuple[pd.DataFrame, pd.Series]:
    """Return mean scores by method and set, and each method's share of failed runs."""
    runs = [(name, seed) for name in n_seeds for seed in range(n_seeds[name])]
    methods = [name for name in METHODS if with_generators or name not in GENERATORS]
    rows = [{method: score(*run, method) for method in methods} for run in tqdm(runs)]
    scores = pd.DataFrame(rows, index=[name for name, _ in runs])
    # Where an oversampler fails, its user is left with none.
    filled = scores.where(scores.notna(), scores[NONE], axis=0)
    return filled.groupby(level=0, sort=False).mean().T, scores.isna().mean()


def ranked(table: pd.DataFrame, by: str, failures: pd.Series) -> pd.DataFrame:
    text = table.sort_values(by, ascending=False).map("{:.3f}".format, "ignore")
    text["Failed runs"] = failures.map(lambda share: f"{share:.0%}" if share else "")
    return text.reset_index(names="Oversampler")


if __name__ == "__main__":
    options = study_parser(__doc__).parse_args()
    warnings.simplefilter("ignore")
    scores, failures = run(dict.fromkeys(DESIGN + HELD_OUT, 5))
    shortest, _ = run(dict.fromkeys(SHORTEST, 1), with_generators=True)
    summary = {
        "All 20": scores.mean(axis=1),
        "Design half": scores[DESIGN].mean(axis=1),
        "Held-out half": scores[HELD_OUT].mean(axis=1),
        "Worst change": (scores - scores.loc[NONE]).min(axis=1),
        f"{len(SHORTEST)} shortest, one seed": shortest.mean(axis=1),
    }
    print(scores.loc[[NONE, "AutoAugmenter"]].T.round(3), flush=True)
    report(
        "rare_classes", ranked(pd.DataFrame(summary), "All 20", failures), options.save
    )
    scores, failures = run(NATURAL)
    scores.insert(0, "Mean", scores.mean(axis=1))
    report("natural_imbalance", ranked(scores, "Mean", failures), options.save)
