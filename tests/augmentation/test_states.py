import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skts.augmentation import Constrained, GaussianSampler, Surrogates, TimeWarping
from skts.augmentation.base import States


@pytest.mark.parametrize("n_states", [2, 3, 11, 70])
def test_invalid_steps_move_to_largest_channel(n_states, rng):
    one_hot = np.eye(n_states)[np.arange(500) % n_states]
    states = States.find(one_hot, dict.fromkeys(range(n_states), np.array([0.0, 1])))
    values = rng.normal(0, 0.5, one_hot.shape)
    expected = np.eye(n_states)[values.argmax(axis=1)]
    states.round_invalid_steps(values)
    assert_array_equal(values > 0.5, expected)


def test_independent_switches_have_no_states(rng):
    switches = rng.integers(2, size=(200, 5)).astype(float)
    assert States.find(switches, dict.fromkeys(range(5), np.array([0.0, 1]))) is None


@pytest.fixture
def one_hot_series(rng):
    codes = rng.integers(3, size=(12, 8)).repeat(5, axis=1)
    return np.dstack([rng.normal(size=codes.shape), np.eye(3)[codes]])


def test_scaled_and_reordered_channels_stay_one_hot(one_hot_series):
    order, scales, offsets = [3, 0, 1, 2], [5, 1, 0.1, 7], [-2, 0, 1, 100]
    X = one_hot_series[..., order] * scales + offsets
    new = GaussianSampler(random_state=0).fit_resample(X, [0] * 12)[0]
    assert (((new - offsets) / scales)[..., [0, 2, 3]].round().sum(axis=2) == 1).all()


def test_dummies_without_first_category_have_at_most_one_state(one_hot_series):
    new = Surrogates(random_state=0).fit_resample(one_hot_series[..., :3])[0]
    assert set(new[12:, :, 1:].sum(axis=2).flat) == {0, 1}


def test_augment_accepts_category_that_fit_did_not_see(one_hot_series):
    training = one_hot_series.copy()
    training[..., 2] += training[..., 3]
    training[..., 3] = 0
    new = Surrogates(random_state=0).fit(training).augment(one_hot_series)
    assert (new[..., 1:].sum(axis=2) == 1).all()
    assert new[..., 3].any()


@pytest.mark.parametrize("sampler", [TimeWarping(), GaussianSampler()], ids=type)
def test_constrained_to_part_of_one_hot_group(sampler, one_hot_series):
    constrained = Constrained(sampler, channels=[0, 1, 2], random_state=0)
    new = constrained.fit_resample(one_hot_series, [0] * 12)[0][12:]
    assert (new[..., 1:].sum(axis=2) == 1).all()
    assert_array_equal(new[..., 3], one_hot_series[..., 3])
    assert (new[..., 1] != one_hot_series[..., 1]).any()
