"""The features in which AutoClassifier measures the distance to its training data."""

import numpy as np

from skts._core import FloatArray
from skts.classification._bank import MEMBERS, Columns, FeatureBank
from skts.features.base import MAX_NOVELTY_COLUMNS
from skts.shapelets import FEATURES

# The tables, each with the member whose held-out scores tell how informative it is.
_MEMBER_OF_TABLE = {
    "convolutions": "convolutions",
    "changes": "convolutions of changes",
    "shapelets": "shapelets",
    "intervals": "intervals",
    "spectra": "spectrum",
}
# An unknown condition may show where no known class does, so each table keeps a share.
_UNIFORM_SHARE = 0.2


def sample_novelty_columns(bank: FeatureBank, rng: np.random.Generator) -> Columns:
    """Draw columns of each table. Shapelets give only their smallest distances."""
    columns: Columns = {}
    for key, name in _MEMBER_OF_TABLE.items():
        transformer = bank.steps[key][-1]
        if key == "shapelets":
            indices = np.arange(transformer.n_shapelets_) * len(FEATURES)
        else:
            indices = np.arange(transformer.n_features_out_)[bank.columns[name][key]]
        columns[key] = np.sort(rng.permutation(indices)[:MAX_NOVELTY_COLUMNS])
    return columns


def compute_novelty_weights(columns: Columns, ratios: dict[str, float]) -> FloatArray:
    """Return each column's weight, from the members' signal-to-noise `ratios`."""
    names = _MEMBER_OF_TABLE.values()
    shares = np.array([MEMBERS[name].weight * ratios[name] for name in names])
    shares = (1 - _UNIFORM_SHARE) * shares / shares.sum() + _UNIFORM_SHARE / len(names)
    widths = [np.size(indices) for indices in columns.values()]  # type: ignore[arg-type]
    return np.repeat(shares / widths, widths)
