import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import zscore
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.neighbors import KNeighborsClassifier

from skts.augmentation import Chain, Jittering, WindowSlicing
from skts.augmentation._mixers.transfer import _interpolate_at
from skts.augmentation.base import Batch
from skts.datasets import make_cylinder_bell_funnel
from skts.model_selection import AutoAugmenter, VariationTransfer, dataset_properties
from tests.discovery import waves

TIME = np.arange(400)


def make_bumps(centres, heights=1):
    return (np.exp(-(((TIME - np.c_[centres]) / 12) ** 2)) * np.c_[heights])[..., None]


def generate_for_singleton(sampler, others, singleton):
    sampler.set_params(sampling_strategy={1: 101}, random_state=0)
    X, y = [*others, singleton], [0] * len(others) + [1]
    return np.array(sampler.fit_resample(X, y)[0][len(X) :])[..., 0]


@pytest.mark.parametrize("shift", [0, 6, 24])
def test_timing_varies_as_much_as_in_other_class(shift):
    others = make_bumps([200, 200 + shift])
    new = generate_for_singleton(VariationTransfer(), others, -make_bumps([210])[0])
    assert 0.5 * shift <= np.abs(new.argmin(axis=1) - 210).mean() <= 1.2 * shift
    assert_allclose(new.min(axis=1), -1, atol=0.01)


def test_warp_is_monotone():
    others = waves(counts=(8,), length=400, n_channels=1, ragged=True)[0]
    new = generate_for_singleton(
        VariationTransfer(strength=20), others, TIME[:50, None]
    )
    assert np.diff(new).min() >= 0
    assert 0 <= new.min() < new.max() <= 49


def test_values_add_pair_difference_at_source_scale():
    shape, singleton = 5 * make_bumps([100])[0], make_bumps([200])[0]
    others = shape + make_bumps([300, 300], [1, 2])
    changes = [
        generate_for_singleton(VariationTransfer("values"), others * unit, singleton)
        - singleton.T
        for unit in (1, 1e4)
    ]
    assert_allclose(*changes, atol=1e-12)
    assert_allclose(
        changes[0] / changes[0][:, [300]],
        np.tile(make_bumps([300])[..., 0], (100, 1)),
        atol=1e-9,
    )


@pytest.mark.parametrize("kind", ["timing", "values"])
def test_new_series_can_keep_noise_level(kind, rng):
    X = 9 * make_bumps(rng.integers(180, 220, 20)) + rng.normal(size=(20, 400, 1))
    changes = {}
    for keeps in False, True:
        sampler = VariationTransfer(kind, keep_statistics=keeps, random_state=0)
        new = sampler.fit_resample(X, [0] * 20)[0][20:]
        assert np.abs(new - X).mean() > 0.1
        changes[keeps] = abs(np.diff(new, axis=1).std() / np.diff(X, axis=1).std() - 1)
    assert changes[True] < 0.1 < 0.2 < changes[False]


@pytest.mark.parametrize("keeps_noise", [False, True])
def test_warp_interpolates_except_in_noise(keeps_noise, rng):
    series = [rng.normal(size=(n, 2)).cumsum(axis=0) for n in (1, 2, 40, 9)]
    batch = Batch.from_list(series)
    times = [np.sort(rng.uniform(0, len(x) - 1, len(x))) for x in series]
    starts = batch.repeat_per_step(batch.offsets[:-1])
    _interpolate_at(
        np.concatenate(times) + starts, batch.values, batch.offsets, keeps_noise
    )
    for old, new, new_times in zip(series, batch, times, strict=True):
        is_repeat = np.diff(new_times.round(), prepend=-1) == 0
        for x, result in zip(old.T, new.T, strict=True):
            signs = np.sign(np.diff(np.pad(x, (1, 2), "edge")))
            is_monotone = np.array(
                [abs(signs[int(t) :][:3].sum()) == 3 for t in new_times]
            )
            is_copied = keeps_noise & ~is_monotone & ~is_repeat
            linear = np.interp(new_times, np.arange(len(x)), x)
            assert_allclose(
                result, np.where(is_copied, x[new_times.round().astype(int)], linear)
            )


def test_only_normalised_channel_keeps_its_mean_and_deviation(rng):
    X = rng.normal(size=(12, 50, 2)).cumsum(axis=1)
    X[..., 0] = 300 + 2 * zscore(X[..., 0], axis=1)
    new = AutoAugmenter(n_copies=1, random_state=0).fit_resample(X, [0, 1] * 6)[0][12:]
    assert_allclose(new[..., 0].mean(axis=1), 300, atol=0.05)
    assert_allclose(new[..., 0].std(axis=1), 2, atol=0.05)
    assert np.abs(new[..., 1].mean(axis=1) - X[..., 1].mean(axis=1)).max() > 0.5


def test_strength_falls_with_root_of_class_size(rng):
    X, y = rng.normal(size=(18, 30)), np.repeat([0, 1], [2, 16])
    full, decayed = (
        VariationTransfer("values", decay_size=size, random_state=0).fit_resample(X, y)[
            0
        ][18:]
        - X
        for size in (None, 4)
    )
    assert_allclose(decayed, full * np.where(y, 0.5, 1)[:, None], atol=1e-12)


def test_pairs_come_from_sources_group():
    X = np.concatenate([make_bumps([100, 100]), make_bumps([100, 120])])
    sampler = VariationTransfer("values", n_copies=5)
    new = sampler.fit_resample(X, [0] * 4, groups=list("aabb"))[0]
    is_changed = (new != X[sampler.source_indices_]).any(axis=(1, 2))
    assert_array_equal(is_changed[4:], sampler.source_indices_[4:] >= 2)


def test_policy_follows_evidence():
    y = [0] * 6 + [1] * 2
    shifted = AutoAugmenter(random_state=0).fit(make_bumps(100 + 5 * np.arange(8)), y)
    assert list(shifted.policy_.named_steps) == ["timing", "values"]
    assert shifted.evidence_["n_pairs"] == 16
    assert f"{shifted.evidence_['timing']:.1%}" in shifted.reason_
    rigid = AutoAugmenter().fit(np.arange(8.0)[:, None] + TIME % 2 * 100, y)
    assert list(rigid.policy_.named_steps) == ["values"]
    assert "not warped" in rigid.reason_
    singleton = AutoAugmenter(n_copies=1).fit(*waves(counts=(1, 1, 1)))
    assert list(singleton.policy_.named_steps) == ["generic"]


def test_improves_minority_class_accuracy():
    X_test, y_test = make_cylinder_bell_funnel(50, random_state=99)
    gains = []
    for seed in range(5):
        X, y = make_cylinder_bell_funnel([30, 30, 2], random_state=seed)
        scores = [
            balanced_accuracy_score(
                y_test,
                KNeighborsClassifier(3).fit(X[..., 0], y).predict(X_test[..., 0]),
            )
            for X, y in [(X, y), AutoAugmenter(random_state=0).fit_resample(X, y)]
        ]
        gains.append(scores[1] - scores[0])
    assert np.mean(gains) > 0.1


class DuplicateCounter(RidgeClassifier):
    def fit(self, X, y):
        self.share_repeated_ = 1 - len(np.unique(X, axis=0)) / len(X)
        return super().fit(X, y)


def test_switches_policy_only_on_significant_gain():
    X, y = waves(counts=(12, 4), n_channels=1)
    switching = AutoAugmenter(
        DuplicateCounter(), scoring=lambda model, X, y: model.share_repeated_
    )
    X_new, _ = switching.fit_resample(X[..., 0], y)
    assert (
        type(switching.policy_).__name__
        == switching.scores_["gain"].idxmax()
        == "Duplication"
    )
    assert "Duplication" in switching.reason_
    assert len(np.unique(X_new, axis=0)) == len(X)
    unswitched = AutoAugmenter(KNeighborsClassifier(1), random_state=0).fit(
        X[..., 0], y
    )
    assert list(unswitched.policy_.named_steps) == ["timing", "values"]
    tiny = AutoAugmenter(RidgeClassifier()).fit(*waves(counts=(5, 1)))
    assert tiny.scores_ is None
    assert "too small" in tiny.reason_


def test_is_step_of_chain():
    chain = Chain(
        [WindowSlicing(), AutoAugmenter(), Jittering()], sampling_strategy="auto"
    )
    assert np.bincount(chain.fit_resample(*waves(ragged=True))[1]).tolist() == [6, 6, 6]


def test_dataset_properties(rng):
    y = np.repeat(list("abcd"), [2, 81, 61, 4])
    X = rng.normal(size=(len(y), 7, 2))
    class_distances = np.mean([X[y == label].var(axis=0) for label in "abcd"])
    assert_allclose(
        dataset_properties(X, y)[:5],
        [148, 37, 7, X.var(axis=0).mean(), class_distances],
    )
    assert dataset_properties(X, y)["imbalance_degree"] == pytest.approx(
        1.73, abs=0.005
    )
    ragged = dataset_properties([[0, 2], [0, 2, 4, 6]], [0, 1])
    assert_allclose(ragged[2:], [3, (0 + 1 + 4) / 3, 0, 0])


def test_dataset_properties_are_precise_under_large_offsets(rng):
    y = rng.permutation(np.arange(30) % 3)
    X = rng.normal(size=(30, 5)) + 1e9 + 1e6 * y[:, None]
    within = np.mean([X[y == label].var(axis=0) for label in range(3)])
    assert_allclose(dataset_properties(X, y)[3:5], [X.var(axis=0).mean(), within])


@pytest.mark.filterwarnings("ignore:.*needs two series")
def test_in_chain_its_estimator_sees_users_layout():
    X, y = waves(counts=(4, 2), n_channels=1)
    chain = Chain([AutoAugmenter(RidgeClassifier())], sampling_strategy="auto")
    assert chain.fit_resample(X[..., 0], y)[0].shape == (8, 24)


def test_policy_can_be_used_by_itself():
    policy = AutoAugmenter().fit(*waves()).policy_
    assert np.bincount(policy.fit_resample(*waves())[1]).tolist() == [6, 6, 6]


def make_machine_series(rng, n_series=24):
    """A vibration, a switch, a load of 0 to 100% and a count."""
    swell = np.sin(np.arange(80) / 9 + rng.uniform(0, 6, (n_series, 1)))
    channels = [
        rng.normal(size=swell.shape),
        swell > 0,
        np.clip(50 + 60 * swell + rng.normal(0, 5, swell.shape), 0, 100),
        rng.poisson(6 + 5 * swell),
    ]
    return np.stack(channels, axis=2), np.arange(n_series) < 4


def test_new_series_keep_bounds_and_levels_in_any_unit(rng):
    X, y = make_machine_series(rng)
    sampler = AutoAugmenter(n_copies=5, random_state=0)
    new = sampler.fit_resample(X, y)[0][len(X) :]
    assert set(new[..., 1].flat) == {0, 1}
    assert (new[..., 2].min(), new[..., 2].max()) == (0, 100)
    assert new[..., 3].min() == 0
    assert_array_equal(new[..., 3], new[..., 3].round())
    assert new[..., 0].max() > X[..., 0].max()
    converted = sampler.fit_resample(X * [1, 1, 0.01, 1.8] + [0, 0, 0, 32], y)[0]
    assert_allclose(
        converted[len(X) :], new * [1, 1, 0.01, 1.8] + [0, 0, 0, 32], 1e-6, 1e-9
    )


def test_on_random_labels_no_method_beats_default():
    for seed in range(6):
        X = np.random.default_rng(seed).normal(size=(40, 12))
        sampler = AutoAugmenter(KNeighborsClassifier(3), random_state=seed)
        assert "No other method" in sampler.fit(X, np.arange(40) < 12).reason_
