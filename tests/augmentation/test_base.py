import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import RandomOverSampler
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.model_selection import GroupKFold, cross_val_score

from skts.augmentation import Permutation, Scaling
from skts.augmentation.base import BaseResampler
from skts.neighbors import KNeighborsDTWClassifier
from tests.discovery import waves


@pytest.mark.parametrize(
    ("counts", "strategy"),
    [
        ((9, 5, 2), "auto"),
        ((9, 5, 2), "minority"),
        ((9, 5, 2), "not minority"),
        ((9, 5, 2), "all"),
        ((9, 5, 2), {2: 20, 1: 5}),
        ((9, 5, 2), lambda y: {2: len(y)}),
        ((30, 4), 0.7),
        ((10, 3), 0.55),
    ],
)
def test_counts_are_imbalanced_learns_and_sources_are_even(counts, strategy):
    X, y = waves(counts, n_channels=1)
    ours = Scaling(sampling_strategy=strategy, random_state=0)
    expected = RandomOverSampler(sampling_strategy=strategy).fit_resample(X[..., 0], y)[
        1
    ]
    assert_array_equal(np.bincount(ours.fit_resample(X, y)[1]), np.bincount(expected))
    uses = np.bincount(ours.source_indices_)
    assert all(np.ptp(uses[y == label]) <= 1 for label in np.unique(y))


def test_remainder_is_allocated_to_random_members():
    X, y = waves((9, 8))
    samplers = [Scaling(sampling_strategy="auto", random_state=s) for s in range(60)]
    assert {s.fit(X, y).source_indices_[-1] for s in samplers} == {*np.flatnonzero(y)}


def test_copies_come_in_rounds():
    sampler = Scaling(n_copies=2).fit(*waves((2, 1)))
    assert sampler.source_indices_.tolist() == [0, 1, 2] * 3


def test_targets_keep_their_container_and_type():
    X = np.ones((3, 4))
    labels = pd.Series(["Run", "RUN", "Run"], [7, 8, 9], dtype="category", name="gait")
    resampled = Scaling(sampling_strategy="auto").fit_resample(X, labels)[1]
    expected = pd.Series(["Run", "RUN", "Run", "RUN"], dtype="category", name="gait")
    pd.testing.assert_series_equal(resampled, expected)
    outputs = np.array([[0.5, 1], [np.nan, 2], [3, 4]])
    assert_array_equal(Scaling().fit_resample(X, outputs)[1], np.vstack([outputs] * 2))


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({}, [0, 1], "X has 3 series"),
        ({"sampling_strategy": "auto"}, None, "y is None"),
        ({"sampling_strategy": "auto"}, [0, 0, 0], "use n_copies"),
        ({"sampling_strategy": "auto"}, [0, np.nan, 1], "NaN"),
        ({"sampling_strategy": "auto"}, np.array(["a", None, "b"]), "missing"),
        ({"sampling_strategy": {0: 1}}, [0, 0, 1], "Ask for at least"),
        ({"sampling_strategy": {2: 5}}, [0, 0, 1], "class 2, which is not present"),
        ({"sampling_strategy": {1: 2.5}}, [0, 0, 1], "whole number"),
        ({"sampling_strategy": "majority"}, [0, 0, 1], "'sampling_strategy' parameter"),
        ({"n_copies": True}, None, "'n_copies' parameter"),
    ],
)
def test_bad_input(options, y, message):
    with pytest.raises(ValueError, match=message):
        Scaling(**options).fit_resample(np.ones((3, 4)), y)


def test_output_larger_than_memory_raises():
    with pytest.raises(MemoryError, match=r"GiB.*n_copies"):
        Scaling(n_copies=10**9).fit_resample(*waves())


@pytest.mark.parametrize("routing", [False, True])
def test_splitter_groups_are_not_routed_to_resampler(routing):
    X, y = waves((6, 6), ragged=True)
    groups = {"groups": np.arange(12) % 3}
    pipeline = make_pipeline(Scaling(), KNeighborsDTWClassifier())
    with config_context(enable_metadata_routing=routing):
        options = {"params": groups} if routing else groups
        assert cross_val_score(pipeline, X, y, cv=GroupKFold(3), **options).min() == 1


def test_subclass_needs_only_augment_hook():
    class Offset(BaseResampler):
        def __init__(self, n_copies=None, sampling_strategy=None, random_state=None):
            self.n_copies = n_copies
            self.sampling_strategy = sampling_strategy
            self.random_state = random_state

        def _augment(self, batch, context):
            batch.values += 1

    assert Offset().fit_resample([[1, 2], [3]])[0] == [[1, 2], [3], [2, 3], [4]]


@pytest.mark.parametrize("cls", [Scaling, Permutation])
def test_scratch_memory_is_small_beside_ragged_output(cls):
    X = [np.ones(2000 + row, dtype="float32") for row in range(50)]
    cls().fit_resample(X)
    tracemalloc.start()
    n_bytes = sum(x.nbytes for x in cls(n_copies=30).fit_resample(X)[0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * n_bytes


def test_routing_works_if_imbalanced_learn_is_imported_last():
    program = """
import sys
from skts.augmentation import SMOTE
import skts.model_selection
SMOTE(sampling_strategy={0: 3}).fit_resample([[0, 1], [1, 2], [3, 4]], [0, 0, 1])
assert "imblearn" not in sys.modules
import sklearn
from imblearn.pipeline import make_pipeline
sklearn.set_config(enable_metadata_routing=True)
sampler = SMOTE(n_copies=1).set_fit_resample_request(groups=True)
X = [[0, 0], [0, 0], [1, 1], [1, 1]] * 2
y, groups = [0] * 4 + [1] * 4, [0, 0, 1, 1] * 2
X_new, _ = make_pipeline(sklearn.clone(sampler)).fit_resample(X, y, groups=groups)
assert X_new == X * 2, X_new
"""
    subprocess.run([sys.executable, "-c", program], check=True)
