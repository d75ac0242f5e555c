"""The data sets of the studies on few and rare series, and how they are cut."""

import numpy as np

# No setting of AutoAugmenter was chosen on the held-out sets.
DESIGN = [
    *("Trace", "ECG200", "SyntheticControl", "Fish", "Lightning7"),
    *("ItalyPowerDemand", "PowerCons", "Car", "GunPointAgeSpan", "Meat"),
]
HELD_OUT = [
    *("GunPoint", "CBF", "SwedishLeaf", "OSULeaf", "ArrowHead"),
    *("Plane", "ToeSegmentation1", "Ham", "UMD", "FaceFour"),
]


def make_rare(X: np.ndarray, y: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Cut half of the classes to a tenth of the largest, and at least two members."""
    rng = np.random.default_rng(seed)
    classes, counts = np.unique(y, return_counts=True)
    is_kept = np.ones(len(y), dtype=bool)
    for label in rng.choice(classes, len(classes) // 2, replace=False):
        members = rng.permutation(np.flatnonzero(y == label))
        is_kept[members[max(2, counts.max() // 10) :]] = False
    return X[is_kept], y[is_kept]


def make_few(X: np.ndarray, y: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Keep three series of each class."""
    rng = np.random.default_rng(seed)
    members = (rng.permutation(np.flatnonzero(y == one)) for one in np.unique(y))
    rows = np.sort(np.concatenate([own[:3] for own in members]))
    return X[rows], y[rows]
