"""Labels and tables as users really have them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from skts.augmentation import Jittering
from skts.model_selection import AugmentedClassifier, AutoAugmenter, compare_augmenters
from skts.neighbors import DBACentroidClassifier, KNeighborsDTWClassifier

y = np.arange(12) % 2
X = np.random.default_rng(0).normal(5 * y[:, None], size=(12, 8))
NEAREST = KNeighborsDTWClassifier()


@pytest.mark.filterwarnings("ignore:.*needs two series")
@pytest.mark.parametrize("dtype", [bytes, object])
def test_bytes_are_scored(dtype):
    labels = np.where(y, b"a", b"\xff").astype(dtype)
    for model in NEAREST, DBACentroidClassifier(), AugmentedClassifier(None, NEAREST):
        assert clone(model).fit(X, labels).score(X, labels) == 1
    table = compare_augmenters(NEAREST, X, labels, [Jittering()], 2, verbose=False)
    assert (table["score"] == 1).all()
    sampler = AutoAugmenter(NEAREST, n_copies=1).fit(X[:4], labels[:4])
    assert sampler.scores_.loc["default", "score"] == 1


def test_comparison_refuses_log():
    log = pd.DataFrame(
        X[:, :3], pd.date_range("2020", periods=12, freq="s"), list("abc")
    )
    with pytest.raises(ValueError, match="one row for each time step"):
        compare_augmenters(NEAREST, log, y)
