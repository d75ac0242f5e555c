"""What every resampler of series must do."""

import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from imblearn.utils.estimator_checks import parametrize_with_checks
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.utils import get_tags

from skts._validation import read_metadata
from skts.augmentation import SMOTE
from tests.discovery import RESAMPLERS, expected_failures, make, waves

every_resampler = pytest.mark.parametrize("cls", RESAMPLERS)


def make_doubling_sampler(cls, **parameters):
    return make(cls, **{"n_copies": 1, "sampling_strategy": None} | parameters)


@pytest.mark.filterwarnings("ignore:.*added no series")
@parametrize_with_checks(
    [make(cls, sampling_strategy="auto") for cls in RESAMPLERS],
    expected_failed_checks=expected_failures,
)
def test_imbalanced_learn_checks(estimator, check):
    check(estimator)


@every_resampler
@pytest.mark.parametrize(
    ("n_copies", "strategy", "expected"),
    [
        (None, None, [12, 8, 6]),
        (2, None, [18, 12, 9]),
        (None, "auto", [6, 6, 6]),
        (None, "minority", [6, 4, 6]),
        (None, 0.9, [6, 5, 5]),
        (None, {1: 11}, [6, 11, 3]),
        (1, "auto", [12, 12, 12]),
        (0, "auto", [6, 4, 3]),
    ],
)
def test_counts(cls, n_copies, strategy, expected):
    X, y = waves()
    sampler = make(cls, n_copies=n_copies, sampling_strategy=strategy)
    X_new, y_new = sampler.fit_resample(X, y)
    assert np.bincount(y_new).tolist() == expected
    assert X_new.shape == (sum(expected), *X.shape[1:])
    assert_array_equal(X_new[: len(X)], X)
    assert_array_equal(y_new, y[sampler.source_indices_])
    assert Counter(sampler.sampling_strategy_) == Counter(y_new[len(y) :].tolist())


@every_resampler
def test_new_series_have_their_sources_lengths(cls):
    X, y = waves(ragged=True)
    X[0], X[1] = X[0][:1], X[1][:2]
    sampler = make_doubling_sampler(cls, n_copies=3)
    X_new, _ = sampler.fit_resample(X, y)
    assert [x.shape for x in X_new] == [X[i].shape for i in sampler.source_indices_]
    assert np.isfinite(np.concatenate(X_new)).all()


@every_resampler
def test_new_series_differ_from_their_sources(cls):
    X, y = waves(length=40)
    sampler = make_doubling_sampler(cls, n_copies=3)
    X_new, _ = sampler.fit_resample(X, y)
    is_changed = ~np.isclose(X_new, X[sampler.source_indices_]).all(axis=(1, 2))
    share = is_changed[len(X) :].mean()
    assert share == 0 if cls.__name__ == "Duplication" else share > 0.5


@every_resampler
def test_float32_stays_and_integers_become_float64(cls):
    X, y = waves()
    assert (
        make_doubling_sampler(cls).fit_resample(X.astype("float32"), y)[0].dtype
        == "float32"
    )
    assert (
        make_doubling_sampler(cls).fit_resample((X * 9).astype(int), y)[0].dtype
        == "float64"
    )


@every_resampler
@pytest.mark.parametrize(
    ("factors", "offsets"), [([1000], [3e5]), ([1000, 0.01, 1], [0, 3, -40])]
)
def test_output_follows_each_channels_unit_and_offset(cls, factors, offsets):
    if cls.__name__ == "Rotation":  # it is defined about the true zero, in one unit
        factors, offsets = factors[:1] * len(factors), 0
    X, y = waves((9, 5, 3), n_channels=len(factors))
    plain, converted = (
        make_doubling_sampler(cls, sampling_strategy="auto").fit_resample(values, y)[0]
        for values in (X, X * factors + offsets)
    )
    assert_allclose((converted - offsets) / factors, plain, atol=1e-4)


@every_resampler
@pytest.mark.parametrize("by", ["class", "group"])
def test_classes_and_groups_are_never_mixed(cls, by):
    """Each class or group is non-zero in its own channel only, and must stay so."""
    if cls.__name__ == "Rotation" or cls.__module__.startswith("skts.deep"):
        pytest.skip("moves values between channels, or shares one network")
    X, y = waves(counts=(8, 8))
    groups = np.arange(len(y)) % 2 if by == "group" else None
    channels = y if groups is None else groups
    X = (X + 3) * np.eye(2)[channels][:, None]
    sampler = make_doubling_sampler(cls, n_copies=3)
    X_new, _ = sampler.fit_resample(X, y, groups=groups)
    foreign = X_new[np.arange(len(X_new)), :, 1 - channels[sampler.source_indices_]]
    assert np.abs(foreign.mean(axis=1)).max() < 0.15


@every_resampler
def test_warns_when_it_adds_nothing(cls):
    with pytest.warns(UserWarning, match="n_copies"):
        make_doubling_sampler(
            cls, n_copies=None, sampling_strategy="auto"
        ).fit_resample(*waves((4, 4)))


@every_resampler
def test_labels_are_needed_only_where_declared(cls):
    X, _ = waves()
    sampler, target = make_doubling_sampler(cls), np.linspace(0, 1, len(X))
    if get_tags(sampler).target_tags.required:
        with pytest.raises(ValueError, match="y is None"):
            sampler.fit_resample(X, None)
        if cls.__name__ != "Mixup":
            with pytest.raises(ValueError, match="Unknown label type"):
                sampler.fit_resample(X, target)
    else:
        assert sampler.fit_resample(X, None)[1] is None
        assert_array_equal(sampler.fit_resample(X, target)[1], np.tile(target, 2))


@every_resampler
def test_has_no_transform(cls):
    assert not hasattr(cls, "transform")
    assert not hasattr(cls, "fit_transform")


@every_resampler
def test_mixes_series_tag_matches_behaviour(cls):
    X, y = waves()
    changed = np.concatenate([X[:1], np.roll(X[1:], 5, axis=1)])
    sampler = make_doubling_sampler(cls, n_copies=4)
    before, after = (sampler.fit_resample(values, y)[0] for values in (X, changed))
    is_own = sampler.source_indices_ == 0
    is_alone = np.array_equal(before[is_own], after[is_own])
    assert get_tags(sampler).sampler_tags.mixes_series != is_alone


def append_code_channel(X):
    """Append a code that is 7 where the first channel is positive, else 0 or 2."""
    return [np.c_[x, np.where(x[:, 0] > 0, 7, 2 * (np.arange(len(x)) > 20))] for x in X]


@every_resampler
@pytest.mark.parametrize("ragged", [False, True])
def test_discrete_channel_keeps_its_levels(cls, ragged):
    X, y = waves(length=40, ragged=ragged)
    X = append_code_channel(X)
    sampler = make_doubling_sampler(cls, n_copies=2)
    for new in sampler.fit_resample(X, y)[0][len(X) :], sampler.augment(X[:4], y[:4]):
        assert set(np.concatenate(new)[:, 2]) <= {0, 2, 7}


def append_one_hot(X, rng):
    """Append two categorical columns, of three and two states, and a switch."""
    shape = len(X), X.shape[1] // 4
    first, second, switch = (
        rng.integers(n, size=shape).repeat(4, axis=1) for n in (3, 2, 2)
    )
    return np.dstack([X, np.eye(3)[first], np.eye(2)[second], switch])


@every_resampler
@pytest.mark.parametrize("n_continuous", [2, 0])
def test_one_hot_channels_stay_one_hot(cls, n_continuous, rng):
    X, y = waves(length=40)
    X = append_one_hot(X[..., :n_continuous], rng)
    sampler = make_doubling_sampler(cls, n_copies=2)
    for new in sampler.fit_resample(X, y)[0], sampler.augment(X[:1], y[:1]):
        for group in new[..., -6:-3], new[..., -3:-1]:
            assert set(group.flat) == {0, 1}
            assert (group.sum(axis=2) == 1).all()


@every_resampler
def test_declared_discrete_channel_keeps_its_levels(cls, rng):
    X, y = waves(length=40)
    X[..., 1] = rng.choice(np.arange(30) ** 2, X.shape[:2])
    coords = {"is_discrete": ("channel", [False, True])}
    labelled = xr.DataArray(X, coords, ["series", "time", "channel"])
    new = make_doubling_sampler(cls).fit_resample(labelled, y)[0]
    assert np.isin(new[..., 1], X[..., 1]).all()


@every_resampler
@pytest.mark.parametrize("ragged", [False, True])
def test_labels_of_steps_move_with_them_or_are_refused(cls, ragged, rng):
    lengths = rng.integers(60, 80, 12) if ragged else [80] * 12
    starts = rng.integers(5, 35, 12)
    y = [
        (np.arange(n) - start) // 16 == 0
        for n, start in zip(lengths, starts, strict=True)
    ]
    X = [event + rng.normal(0, 0.01, len(event)) for event in y]
    X, y = (X, y) if ragged else (np.array(X), np.array(y))
    sampler = make_doubling_sampler(cls, n_copies=3, max_drift=0.1)
    if get_tags(sampler).target_tags.required or not sampler.tracks_steps:
        with pytest.raises(ValueError, match="a label for each step"):
            sampler.fit_resample(X, y)
        return
    for X_new, y_new in sampler.fit_resample(X, y), sampler.augment(X, y):
        assert isinstance(y_new, type(y))
        assert list(map(len, X_new)) == list(map(len, y_new))
        is_high = [np.abs(x - np.median(x)) > 0.45 for x in X_new]
        assert np.concatenate(is_high)[np.concatenate(y_new)].mean() > 0.85


@pytest.mark.filterwarnings("error")
def test_whole_numbers_are_classes_as_in_scikit_learn(rng):
    X, _ = waves((60,))
    fault_codes = 100 + 10 * (np.arange(60) % 23)
    assert len(SMOTE().fit(X, fault_codes).sampling_strategy_) == 23
    with pytest.warns(UserWarning, match="could represent a regression"):
        SMOTE().fit(X, rng.integers(20, 800, 60))


DETERMINISTIC = {"Duplication", "Pooling", "Quantization", "Reversal", "Smoothing"}


@every_resampler
def test_augment_gives_other_series_on_each_call(cls):
    X, y = waves((8, 7))
    with pytest.raises(NotFittedError):
        make_doubling_sampler(cls).augment(X, y)
    sampler = make_doubling_sampler(cls).fit(X, y)
    twin = pickle.loads(pickle.dumps(sampler))
    first, second = sampler.augment(X, y), sampler.augment(X, y)
    assert first.shape == X.shape
    assert np.array_equal(first, second) == (cls.__name__ in DETERMINISTIC)
    assert_array_equal(twin.augment(X, y), first)
    assert_array_equal(X, waves((8, 7))[0])
    assert_array_equal(
        make_doubling_sampler(cls, n_copies=0).fit(X, y).augment(X, y), X
    )


@every_resampler
def test_augment_takes_unseen_series_of_other_lengths_and_types(cls):
    sampler = make_doubling_sampler(cls).fit(*waves())
    X, y = waves((2, 1, 1), ragged=True, seed=1)
    for rows in slice(1), slice(None):
        given = [x.astype("float32") for x in X[rows]]
        new = sampler.augment(given, y[rows])
        assert [(x.shape, x.dtype) for x in new] == [(x.shape, x.dtype) for x in given]
        assert np.abs(np.concatenate(new)).max() < 5


@every_resampler
def test_both_results_carry_sample_metadata(cls):
    X, y = waves()
    sampler = make_doubling_sampler(cls)
    for result in sampler.fit_resample(X, y):
        metadata = read_metadata(result, None, 26)
        assert_array_equal(metadata.encode_sources(), sampler.source_indices_)
        assert_array_equal(metadata.is_original, np.arange(26) < 13)
        assert metadata.is_mixed.any() == sampler.mixes_series


@pytest.mark.parametrize(
    "container",
    [list, tuple, pd.Series, pd.DataFrame, pd.Categorical, xr.DataArray, np.vstack],
)
def test_sample_metadata_is_attached_to_any_container_of_labels(container):
    X, y = waves()
    sampler = SMOTE(n_copies=1)
    labels = sampler.fit_resample(X, container(y.tolist()))[1]
    metadata = read_metadata(None, pickle.loads(pickle.dumps(labels)), len(labels))
    assert_array_equal(metadata.encode_sources(), sampler.source_indices_)


def test_groups_of_originals_follow_through_second_resampler():
    y, groups = np.arange(12) % 2, np.arange(12) // 4
    X = groups[:, None] * np.ones(5)
    for _ in range(2):
        X, y = SMOTE(n_copies=1).fit_resample(X, y, groups)
    assert_array_equal(X[:, 0], np.tile(groups, 4))
