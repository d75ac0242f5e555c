"""The splitter, against a naive check of what leaks."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV, cross_val_predict

from skts._validation import FoldPlan, read_metadata
from skts.augmentation import SMOTE, Jittering
from skts.model_selection import WindowKFold


def make_windows(n_recordings, n_windows, rng, size=4):
    """Return overlapping windows, whose labels come in runs."""
    starts = np.tile(np.arange(n_windows), n_recordings)
    ids = np.arange(n_recordings).repeat(n_windows)
    columns = {"id": ids, "start": starts, "end": starts + size}
    X = xr.DataArray(
        rng.normal(size=(len(ids), size)),
        {name: ("series", column) for name, column in columns.items()},
        ("series", "time"),
    )
    return X, starts // rng.integers(3, 12) % 2


def find_overlaps(X, train, test):
    ids, starts, ends = (X[name].values for name in ("id", "start", "end"))
    return [
        any(
            ids[i] == ids[j] and starts[i] < ends[j] and starts[j] < ends[i]
            for j in test
        )
        for i in train
    ]


@pytest.mark.parametrize("n_recordings", [1, 2, 7])
@pytest.mark.parametrize("seed", range(4))
def test_exactly_the_overlapping_windows_are_purged(n_recordings, seed):
    rng = np.random.default_rng(seed)
    X, y = make_windows(n_recordings, 60, rng)
    order = rng.permutation(len(y))
    X, y = X[order], y[order]
    splits = list(WindowKFold().split(X, y))
    assert (
        len(splits)
        == WindowKFold().get_n_splits(X, y)
        == (2 if n_recordings == 2 else 5)
    )
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(len(y)))
    for train, test in splits:
        others = np.setdiff1d(np.arange(len(y)), test)
        assert_array_equal(train, others[~np.array(find_overlaps(X, others, test))])
        assert set(y[train]) == set(y[test]) == {0, 1}
        if n_recordings > 1:
            assert not set(X["id"].values[train]) & set(X["id"].values[test])


def test_labels_alone_carry_the_windows(rng):
    X, y = Jittering(n_copies=0).fit_resample(*make_windows(1, 60, rng))
    for found, expected in zip(
        WindowKFold().split(X.values, y), WindowKFold().split(X, y), strict=True
    ):
        assert_array_equal(np.concatenate(found), np.concatenate(expected))


def test_groups_override_recordings(rng):
    X, y = make_windows(4, 60, rng)
    groups = X["start"].values // 20
    for train, test in WindowKFold().split(X, y, groups):
        assert len(set(groups[test])) == 1
        assert not any(find_overlaps(X, train, test))


@pytest.mark.parametrize("cls", [Jittering, SMOTE])
@pytest.mark.parametrize("groups", [None, np.arange(40) // 8])
def test_synthetic_rows_are_never_tested_or_trained_against_their_sources(
    cls, groups, rng
):
    sampler = cls(n_copies=2, random_state=0)
    X, y = sampler.fit_resample(rng.normal(size=(40, 8)), np.arange(40) % 2, groups)
    for train, test in WindowKFold().split(X, y, groups):
        assert test.max() < 40
        is_related = np.isin(sampler.source_indices_, test)
        if cls is SMOTE and groups is None:
            is_related[40:] = True
        assert_array_equal(train, np.flatnonzero(~is_related))


@pytest.mark.parametrize("convert", [np.asarray, list, pd.DataFrame])
def test_exact_duplicates_stay_together(convert, rng):
    rows = rng.permutation(60) % 20
    X, y = rng.normal(size=(20, 8))[rows], rows % 2
    for train, test in WindowKFold().split(convert(X), y):
        assert not set(rows[train]) & set(rows[test])


@pytest.mark.parametrize(
    "target", [None, np.linspace(0, 1, 60), np.arange(60), np.arange(60) // 3]
)
def test_a_regression_is_split_into_consecutive_blocks(target, rng):
    X, _ = make_windows(1, 60, rng)
    tests = [test for _, test in WindowKFold(3).split(X, target)]
    assert_array_equal(tests, np.arange(60).reshape(3, 20))


@pytest.mark.parametrize("routing", [False, True])
def test_scikit_learn_accepts_fewer_folds_than_asked_for(routing, rng):
    X, y = make_windows(3, 30, rng)
    with config_context(enable_metadata_routing=routing):
        search = GridSearchCV(DummyClassifier(), {}, cv=WindowKFold()).fit(X, y)
        assert cross_val_predict(DummyClassifier(), X, y, cv=WindowKFold()).shape == (
            90,
        )
    assert search.n_splits_ == 3


def test_a_class_of_one_recording_is_named(rng):
    X, _ = make_windows(6, 30, rng)
    y = np.where(X["id"] == 2, "faulty", "healthy")
    with pytest.warns(UserWarning, match="'faulty' occurs in 1 recording"):
        list(WindowKFold().split(X, y))


@pytest.mark.parametrize("seed", range(20))
def test_every_block_has_every_class(seed, rng):
    X, _ = make_windows(1, 300, rng)
    y = np.random.default_rng(seed).permutation(np.arange(30) % 2).repeat(10)
    assert [set(y[test]) for _, test in WindowKFold().split(X, y)] == [{0, 1}] * 5


def test_a_single_short_event_is_refused(rng):
    X, _ = make_windows(1, 100, rng, size=9)
    with pytest.raises(ValueError, match="train on the class False alone"):
        list(WindowKFold().split(X, np.abs(np.arange(100) - 50) < 4))


def test_too_much_overlap_is_refused(rng):
    X, _ = make_windows(1, 4, rng, size=9)
    with pytest.raises(ValueError, match="overlap too much"):
        list(WindowKFold().split(X))
    with pytest.raises(ValueError, match="'n_splits' parameter"):
        WindowKFold(1)


@pytest.mark.parametrize("n_recordings", [1, 5])
def test_hold_out_keeps_every_class_and_purges(n_recordings, rng):
    X, y = make_windows(n_recordings, 100, rng)
    train, test = FoldPlan.build(read_metadata(X, y, len(y)), y).hold_out(0.2, rng)
    assert len(test) == pytest.approx(0.2 * len(y), rel=0.5)
    assert set(y[train]) == set(y[test]) == {0, 1}
    assert not any(find_overlaps(X, train, test))
