"""`augment`, and targets that change with the series."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

from skts.augmentation import (
    INOS,
    OHIT,
    SMOTE,
    Chain,
    GaussianSampler,
    GaussianTreeSampler,
    ICAPerturbation,
    MixtureAutoregression,
    Mixup,
    OneOf,
    Reversal,
    Surrogates,
    TimeWarping,
    WeightedDBA,
    WindowWarping,
)
from skts.augmentation.base import BaseResampler
from skts.model_selection import AutoAugmenter
from tests.discovery import pad, waves
from tests.test_manual import PAGES, find_python_blocks


def test_partners_are_originals_of_same_class_and_group():
    X = np.array([[0, 0], [1, 1], [10, 10], [11, 11], [5, 5], [6, 6.0]])
    sampler = SMOTE(n_copies=1, random_state=0)
    sampler.fit(X, list("aaaabb"), groups=[0, 0, 1, 1, 0, 0])
    new = np.array([sampler.augment(X[2:3], ["a"])[0, 0] for _ in range(30)])
    assert 10 < new.min() < new.max() < 11
    assert 4 < sampler.augment([[4, 4]], ["b"])[0][0] < 6
    with pytest.raises(ValueError, match="class 'c'"):
        sampler.augment(X[:1], ["c"])
    with pytest.raises(ValueError, match="y is None"):
        sampler.augment(X)


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_manuals_loader_gives_other_series_in_each_epoch_and_worker():
    torch = pytest.importorskip("torch")
    blocks = [block for page in PAGES for block in find_python_blocks(page)]
    [recipe] = [block for block in blocks if "DataLoader(" in block]
    recipe = recipe.replace("...  # train on the batch", "seen.append(series)")
    # With equal series, any two batches that draw the same numbers are equal.
    recipe = recipe.replace("torch.tensor(X,", "torch.tensor(X[0 * y.argsort()],")
    # Spawned workers could not import `collate_batch` from executed text.
    recipe = recipe.replace(
        "num_workers", "multiprocessing_context='fork', num_workers"
    )
    runs = [], []
    for seen in runs:
        torch.manual_seed(0)
        exec(recipe, {"__name__": "__main__", "seen": seen})
    assert len({batch.numpy().tobytes() for batch in runs[0]}) == len(runs[0]) == 8
    assert runs[0][0].dtype == torch.float32
    assert all(map(torch.equal, *runs))


@pytest.mark.parametrize(
    "container",
    [np.array, pd.DataFrame, list, lambda y: xr.DataArray(y, dims=["series", "time"])],
)
def test_labels_of_steps_keep_their_container(container):
    y = container([list("abc"), list("dee")])
    moved = Reversal().fit_resample(np.ones((2, 3)), y)[1]
    assert isinstance(moved, type(y))
    assert list(map("".join, np.asarray(moved))) == ["abc", "dee", "cba", "eed"]


def test_labels_of_padded_series_stay_with_real_steps():
    X = pad([np.ones((2, 1)), np.ones((3, 1))])
    moved = Reversal().fit_resample(X, np.array([[1, 2, -1], [3, 4, 5]]))[1]
    assert_array_equal(moved[2:], [[2, 1, -1], [5, 4, 3]])
    with pytest.raises(ValueError, match=r"1 label.* series 0, which has 2"):
        Reversal().fit_resample(X, [[1], [3, 4, 5]])


def test_one_hot_classes_are_not_taken_for_labels_of_steps():
    y = np.eye(3)[[0, 1, 2, 0]]
    assert_array_equal(Reversal().fit_resample(np.ones((4, 3)), y)[1][4:], y)
    assert_array_equal(Reversal().fit_resample(np.ones((2, 3)), y[:2])[1][2], [0, 0, 1])


@pytest.mark.parametrize("is_nested", [False, True])
@pytest.mark.parametrize("is_whole", [False, True])
def test_mixup_blends_regression_target_with_series(is_nested, is_whole, rng):
    sampler = Mixup(1, regression=is_whole)
    sampler = OneOf([sampler, Reversal()]) if is_nested else sampler
    y = rng.integers(20, 80, 60) if is_whole else rng.normal(size=60)
    X = y[:, None] + np.array([-1, 0, 1.0])
    for X_new, y_new in sampler.fit_resample(X, y), sampler.augment(X, y):
        assert_allclose(X_new.mean(axis=1), y_new)
        assert np.mean(y_new[-60:] != y) > 0.2


@pytest.mark.parametrize("weighting", ["distance", "all"])
def test_weighted_dba_makes_distinct_series_from_class_of_two(weighting):
    sampler = WeightedDBA(weighting, n_copies=10, random_state=0)
    assert len(np.unique(sampler.fit_resample(*waves((2,)))[0][2:], axis=0)) == 20


@pytest.mark.parametrize(
    "cls",
    [
        GaussianSampler,
        GaussianTreeSampler,
        OHIT,
        INOS,
        MixtureAutoregression,
        ICAPerturbation,
    ],
)
@pytest.mark.parametrize(
    ("counts", "steps"), [((20, 8), 7), ((3, 2), 7), ((20, 8), slice(None))]
)
def test_outlier_does_not_spread_to_other_series(cls, counts, steps):
    X, y = waves(counts)
    spiked = np.argmax(y == 1)
    X[spiked, steps, 0] = 1e4
    sampler = cls(n_copies=5, random_state=0)
    new = sampler.fit_resample(X, y)[0]
    assert np.abs(new[sampler.source_indices_ != spiked]).max() < 6


@pytest.mark.parametrize("cls", [GaussianSampler, GaussianTreeSampler, OHIT])
def test_several_outliers_do_not_spread_to_other_series(cls):
    X, y = waves((20, 8))
    spiked = np.flatnonzero(y == 0)[:3]
    X[y == 0, :, 1] = 0
    X[spiked, 7, 0] = X[spiked[0], 9, 1] = 1e4
    sampler = cls(n_copies=5, random_state=0)
    new = sampler.fit_resample(X, y)[0]
    assert np.abs(new[~np.isin(sampler.source_indices_, spiked)]).max() < 6


@pytest.mark.parametrize("sampler", [TimeWarping(), WindowWarping(0.5), Reversal()])
def test_single_step_label_is_preserved(sampler, rng):
    y = np.eye(50)[rng.permutation(200) % 50]
    X = np.stack([y + rng.normal(0, 1e-3, y.shape), y], axis=2)
    X_new, y_new = sampler.set_params(random_state=0).fit_resample(X, y)
    assert y_new.any(axis=1).all()
    assert_array_equal(X_new[..., 1], y_new)


def test_labels_of_steps_are_read_by_their_dimensions():
    X = xr.DataArray(np.arange(6.0).reshape(3, 2), dims=["time", "series"])
    xr.testing.assert_equal(*Reversal().fit_resample(X, X))


def test_series_beyond_training_range_keep_their_values(rng):
    hours = np.arange(2000.0).reshape(100, 20) / 7
    X = np.stack([rng.normal(size=hours.shape), hours, hours > 200], axis=2)
    y = np.arange(100) % 2
    new = AutoAugmenter(random_state=0).fit(X[:50], y[:50]).augment(X[90:], y[90:])
    assert_allclose(new[..., 1:], X[90:, :, 1:], rtol=0.05)
    assert Surrogates().fit(X[:50]).augment(X[90:])[..., 2].all()


def test_custom_mixer_receives_one_group_per_call():
    class Averaging(BaseResampler):
        def _augment(self, batch, context):
            for series, source in zip(batch, context.sources, strict=True):
                same = np.flatnonzero(context.labels == context.labels[source])
                series[:] = context.training.take(same).values.mean()

    X, groups = np.arange(6.0)[:, None].repeat(2, 1), list("abaabb")
    for sampler in Averaging(), Chain([Averaging()]):
        new = sampler.fit_resample(X, [0, 0, 0, 1, 1, 1], groups)[0][6:, 0]
        assert new.tolist() == [1, 1, 1, 3, 4.5, 4.5]
