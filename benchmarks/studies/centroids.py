"""DBA against soft-DBA: the published comparison, and what skts adds to it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from imblearn.pipeline import make_pipeline
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score, log_loss
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from tqdm import tqdm

from benchmarks.harness import cached, data_home, report, study_parser
from skts.augmentation import SMOTE, WindowWarping
from skts.cluster import BarycenterKMeans
from skts.datasets import load_trace, load_ucr
from skts.neighbors import DBACentroidClassifier as Hard
from skts.neighbors import SoftDBACentroidClassifier as Soft

SETS = [
    "ArrowHead",
    "CBF",
    "Coffee",
    "ECG200",
    "FaceFour",
    "GunPoint",
    "ItalyPowerDemand",
    "Lightning7",
    "Plane",
    "SyntheticControl",
    "Trace",
    "TwoLeadECG",
]
RANDOM = {"n_centroids": 5, "grouping": "random"}
PUBLISHED = {"init": "mean", "tol": 1e-5}
PLAIN = {"divergence": False} | PUBLISHED | RANDOM
# The columns of each table: a model, and its number of draws.
TABLES = {
    "published": {
        "DBA": (Hard(**PUBLISHED, **RANDOM), 10),
        "gamma 1": (Soft(gamma=1, **PLAIN), 10),
        "gamma 10": (Soft(gamma=10, **PLAIN), 10),
    },
    "defaults": {
        "DBA, one": (Hard(), 1),
        "soft, one": (Soft(), 1),
        "DBA, random": (Hard(**RANDOM), 3),
        "soft, random": (Soft(**RANDOM), 3),
        "tuned, random": (Soft(**RANDOM), 3),
        "DBA, k-means": (Hard(5), 3),
        "soft, k-means": (Soft(5), 3),
    },
    "mean_start": {
        "DBA, one": (Hard(init="mean"), 1),
        "soft, one": (Soft(init="mean"), 1),
        "DBA, random": (Hard(init="mean", **RANDOM), 3),
        "soft, random": (Soft(init="mean", **RANDOM), 3),
    },
}
SAMPLERS = {
    "None": "passthrough",
    "WindowWarping": WindowWarping(n_copies=4, random_state=0),
    "SMOTE": SMOTE(n_copies=4, random_state=0),
}


@cached
def compute_accuracy(name: str, part: str, column: str) -> float:
    X_train, y_train, X_test, y_test = load_ucr(name, data_home=data_home() / "ucr")
    model, n_draws = TABLES[part][column]
    if column.startswith("tuned"):
        grid = {"gamma": np.array([0.01, 0.1, 1, 10]) * X_train.var()}
        folds = StratifiedKFold(3, shuffle=True, random_state=0)
        search = GridSearchCV(clone(model).set_params(random_state=0), grid, cv=folds)
        model = search.fit(X_train, y_train).best_estimator_
    draws = (clone(model).set_params(random_state=seed) for seed in range(n_draws))
    return np.mean([m.fit(X_train, y_train).score(X_test, y_test) for m in draws])


@cached
def score_on_trace(gamma: float) -> list[str]:
    X_train, y_train, X_test, y_test = load_trace()
    soft = {"gamma": gamma, "divergence": False} if gamma else {}
    model = Soft(**soft, **PUBLISHED) if gamma else Hard(**PUBLISHED)
    score = model.fit(X_train, y_train).score(X_test, y_test)
    soft |= {"metric": "softdtw"} if gamma else {}
    kmeans = BarycenterKMeans(4, max_iter=100, max_iter_barycenter=100, **soft)
    labels = [kmeans.set_params(random_state=s).fit_predict(X_train) for s in range(4)]
    agreements = [adjusted_rand_score(y_train, item) for item in labels]
    return [f"{score:.2f}", f"{np.mean(agreements):.2f} ± {np.std(agreements):.2f}"]


def make_trace_table() -> pd.DataFrame:
    accuracies, agreements = zip(*map(score_on_trace, (0, 1, 10)), strict=True)
    rows = [
        ["Test accuracy, skts", *accuracies],
        ["Test accuracy, published", "0.97", "0.74", "0.72"],
        ["K-means ARI, skts", *agreements],
        ["K-means ARI, published", "0.64 ± 0.006", "0.60", "0.47 ± 0.08"],
    ]
    return pd.DataFrame(rows, columns=["Trace", "DBA", "gamma 1", "gamma 10"])


def compute_log_losses(name: str, seed: int) -> Iterator[tuple[str, float, float]]:
    """Yield each pipeline's test loss with four series a class, and that of a guess."""
    X_train, y_train, X_test, y_test = load_ucr(name, data_home=data_home() / "ucr")
    rng, classes = np.random.default_rng(seed), np.unique(y_train)
    few = np.concatenate(
        [rng.permutation(np.flatnonzero(y_train == label))[:4] for label in classes]
    )
    for title, sampler in SAMPLERS.items():
        model = make_pipeline(sampler, Hard()).fit(X_train[few], y_train[few])
        yield title, log_loss(y_test, model.predict_proba(X_test)), np.log(len(classes))


def make_loss_table() -> pd.DataFrame:
    rows = [
        row
        for name in SETS
        for seed in range(3)
        for row in compute_log_losses(name, seed)
    ]
    table = pd.DataFrame(rows, columns=["Resampler", "Log loss", "Class shares"])
    table["Runs over 0.05 worse"] = table["Log loss"] > table["Class shares"] + 0.05
    return (
        table.groupby("Resampler", sort=False).mean().map("{:.2f}".format).reset_index()
    )


def make_accuracy_table(part: str) -> pd.DataFrame:
    rows = [
        {column: compute_accuracy(name, part, column) for column in TABLES[part]}
        for name in tqdm(SETS)
    ]
    table = pd.DataFrame(rows, index=SETS)
    table.loc["Mean"] = table.mean()
    return table.map("{:.3f}".format).reset_index(names="Set")


if __name__ == "__main__":
    others = {"trace": make_trace_table, "log_loss": make_loss_table}
    parts = [*others, *TABLES]
    parser = study_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    for part in options.parts:
        table = others[part]() if part in others else make_accuracy_table(part)
        report(f"centroids_{part}", table, options.save)
