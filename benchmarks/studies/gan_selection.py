"""The GAN's candidate defaults, cross-validated on training splits alone."""

import numpy as np
import pandas as pd
import torch
from joblib import Parallel, delayed
from sklearn.model_selection import StratifiedKFold

from benchmarks.harness import cached, report, study_parser
from benchmarks.studies._networks import load
from benchmarks.studies.generators import compute_distance_ratio, compute_distances
from skts.deep import ConditionalGAN

DATA_SETS = [
    *("SyntheticControl", "ItalyPowerDemand", "ECG200", "GunPoint", "RacketSports"),
    *("Trace", "Plane", "PowerCons", "GunPointAgeSpan", "Lightning7", "SwedishLeaf"),
    *("MedicalImages", "Fish", "Libras", "NATOPS", "Epilepsy"),
]
ARCHITECTURES = "dense", "recurrent"
N_DRAWS = 5


@cached
def score_fold(name: str, fold: int, architecture: str) -> tuple[float, float]:
    """Return the 1-NN's gain in points over the originals, and the distance ratio."""
    torch.set_num_threads(1)
    X, y = load(name)[:2]
    splitter = StratifiedKFold(2, shuffle=True, random_state=0)
    train, test = list(splitter.split(X, y))[fold]

    def score(references: np.ndarray) -> float:
        nearest = compute_distances(X[test], references).argmin(axis=1)
        return 100 * np.mean(y[train][nearest] == y[test])

    gan = ConditionalGAN(architecture=architecture, device="cpu", random_state=0)
    gan.fit(X[train], y[train])
    draws = [gan.augment(X[train], y[train]) for _ in range(N_DRAWS)]
    return (
        np.mean([score(draw) for draw in draws]) - score(X[train]),
        np.mean([compute_distance_ratio(draw, X[train]) for draw in draws]),
    )


if __name__ == "__main__":
    parser = study_parser(__doc__)
    parser.add_argument("--jobs", type=int, default=1, help="local worker processes")
    options = parser.parse_args()
    results = Parallel(options.jobs)(
        delayed(score_fold)(name, fold, architecture)
        for name in DATA_SETS
        for architecture in ARCHITECTURES
        for fold in range(2)
    )
    gains, ratios = np.reshape(results, (len(DATA_SETS), -1, 2, 2)).mean(2).T
    table = pd.DataFrame(gains.T, DATA_SETS, ARCHITECTURES)
    table.loc["Mean"] = gains.mean(axis=1)
    table.loc["Sets that lose over 3 points"] = (gains < -3).sum(axis=1)
    table.loc["Median distance ratio"] = np.median(ratios, axis=1)
    table.loc["Lowest distance ratio"] = ratios.min(axis=1)
    report("gan_selection", table.round(2).reset_index(names="Data set"), options.save)
