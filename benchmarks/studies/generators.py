"""How much of a training set the neural generators' new series keep."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.base import clone
from tqdm import tqdm

from benchmarks.harness import cached, report, study_parser
from benchmarks.studies._networks import load, time_fit
from skts.deep import ConditionalGAN, ConditionalVAE, LSTMAutoencoder

DATA_SETS = "SyntheticControl", "ItalyPowerDemand", "ECG200", "GunPoint", "RacketSports"
ARCHITECTURES = "dense", "convolutional", "recurrent", "spectrogram"
GENERATORS = {
    f"GAN, {name}": ConditionalGAN(architecture=name) for name in ARCHITECTURES
} | {"ConditionalVAE": ConditionalVAE(), "LSTMAutoencoder": LSTMAutoencoder()}
N_DRAWS = 10


def compute_distances(X: np.ndarray, Y: np.ndarray) -> np.ndarray:
    return cdist(X.reshape(len(X), -1), Y.reshape(len(Y), -1))


def compute_accuracy(known: np.ndarray, name: str) -> float:
    """Score a Euclidean 1-NN that knows these series, with the training labels."""
    _, y, X_test, y_test = load(name)
    return np.mean(y[compute_distances(X_test, known).argmin(axis=1)] == y_test)


def compute_distance_ratio(new: np.ndarray, X: np.ndarray) -> float:
    """Compare distances to the nearest original: of new series, and of originals."""
    between_originals = np.sort(compute_distances(X, X))[:, 1]
    return np.median(compute_distances(new, X).min(axis=1)) / np.median(
        between_originals
    )


def compute_spread(X: np.ndarray, y: np.ndarray) -> float:
    """Return the standard deviation within classes."""
    gaps = [X[y == label] - X[y == label].mean(axis=0) for label in np.unique(y)]
    return np.concatenate(gaps).std()


@cached
def draw_series(generator: Any, name: str) -> tuple[list[np.ndarray], float]:
    """Return draws of a new series for each original, and the seconds of the fit."""
    X, y = load(name)[:2]
    seconds = time_fit(generator, X, y)
    return [generator.augment(X, y) for _ in range(N_DRAWS)], seconds


def evaluate_generator(generator: Any, name: str) -> list[float]:
    X, y = load(name)[:2]
    draws, seconds = draw_series(generator, name)
    return [
        np.mean([compute_accuracy(new, name) for new in draws]),
        np.mean([compute_distance_ratio(new, X) for new in draws]),
        np.mean([compute_spread(new, y) / compute_spread(X, y) for new in draws]),
        seconds,
    ]


def bootstrap_accuracy(name: str) -> float:
    """Score the originals, drawn with replacement: what memorising them would give."""
    (X, y), rng = load(name)[:2], np.random.default_rng(0)
    members = [np.flatnonzero(y == label) for label in y]
    draws = (X[list(map(rng.choice, members))] for _ in range(N_DRAWS))
    return np.mean([compute_accuracy(drawn, name) for drawn in draws])


if __name__ == "__main__":
    options = study_parser(__doc__).parse_args()
    originals = [compute_accuracy(load(name)[0], name) for name in DATA_SETS]
    rows = [
        ("Originals", originals, ["", "", ""]),
        ("Originals, with replacement", map(bootstrap_accuracy, DATA_SETS), [""] * 3),
    ]
    for title, generator in tqdm(GENERATORS.items()):
        seeded = clone(generator).set_params(device="cpu", random_state=0)
        figures = [evaluate_generator(clone(seeded), name) for name in DATA_SETS]
        scores, ratios, spreads, seconds = np.transpose(figures)
        ranges = [
            f"{values.min():.2f} to {values.max():.2f}" for values in (ratios, spreads)
        ]
        rows.append((title, scores, [*ranges, f"{seconds.mean():.0f}"]))
    table = pd.DataFrame(
        [
            [title, *(f"{score:.3f}" for score in scores), *others]
            for title, scores, others in rows
        ],
        columns=["Series from", *DATA_SETS, "Distance ratio", "Spread ratio", "Fit, s"],
    )
    report("generators", table, options.save)
