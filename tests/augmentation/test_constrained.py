import numpy as np
import pandas as pd
import pytest
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV

from skts.augmentation import (
    ADASYN,
    SMOTE,
    Chain,
    Constrained,
    Jittering,
    Permutation,
    RandomGuidedWarping,
    Reversal,
    Rotation,
    TimeShift,
    TimeWarping,
    WindowSlicing,
)
from skts.neighbors import KNeighborsDTWClassifier
from tests.discovery import waves

NAMES = ["flow", "load", "heat"]


def generate_series(sampler, X, y=None):
    sampler.set_params(random_state=0)
    return np.array(sampler.fit_resample(X, y)[0][len(X) :])


@pytest.mark.parametrize("inner", [Jittering(), TimeWarping(), SMOTE(), ADASYN()])
def test_only_chosen_channels_are_seen_and_changed(inner):
    X, y = waves(n_channels=3)
    frames = [pd.DataFrame(x, columns=NAMES) for x in X]
    sampler = Constrained(inner, channels=["flow", 2], sampling_strategy="auto")
    new = generate_series(sampler, frames, y)
    unwrapped = type(inner)(sampling_strategy="auto")
    assert_array_equal(new[..., ::2], generate_series(unwrapped, X[..., ::2], y))
    assert_array_equal(new[..., 1], X[sampler.source_indices_[len(X) :], :, 1])
    assert_array_equal(np.array(sampler.augment(frames, y))[..., 1], X[..., 1])


def test_bounds_and_levels_hold_for_new_series_alone():
    X, _ = waves(n_channels=3)
    sampler = Constrained(
        Jittering(3),
        bounds={"flow": (0, None), "heat": (-1.5, 2.5)},
        levels={"load": [-1, 0.5, 3], "heat": "integer"},
    )
    frames = [pd.DataFrame(x, columns=NAMES) for x in X]
    resampled = np.array(sampler.fit_resample(frames)[0])
    assert_array_equal(resampled[: len(X)], X)
    flow, load, heat = resampled[len(X) :].T
    assert flow.min() == 0
    assert flow.max() > 2
    assert set(load.flat) == {-1, 0.5}
    assert set(heat.flat) == {-1, 0, 1, 2}


def test_channel_with_few_values_can_be_declared_continuous():
    X = waves()[0]
    X[..., 1] = X[..., 1].round()
    assert_array_equal(generate_series(Constrained(Jittering()), X)[..., 1], X[..., 1])
    continuous = generate_series(Constrained(Jittering(), levels={1: None}), X)
    assert (continuous[..., 1] != X[..., 1]).all()


def test_declared_levels_are_not_interpolated():
    X = np.repeat([[0, 9, 0, 9]], 8, axis=1)
    sampler = Constrained(TimeWarping(), levels=[0, 4, 9], n_copies=20)
    assert set(generate_series(sampler, X).flat) == {0, 9}


@pytest.mark.parametrize(
    "sampler",
    [
        Reversal(),
        TimeShift(),
        RandomGuidedWarping(),
        Chain([Permutation(), WindowSlicing(), TimeWarping()], 0.7),
    ],
)
def test_switch_moves_with_steps(sampler, rng):
    X, y = waves(length=200, n_channels=1)
    is_on = X > 0
    X = np.concatenate([is_on + rng.normal(0, 1e-9, X.shape), is_on], axis=2)
    new = generate_series(sampler, X, y)
    assert (new[..., 1] != X[..., 1]).any()
    assert np.mean((new[..., 0] > 0.5) == new[..., 1]) > 0.98


def test_rotation_skips_discrete_channels():
    X = waves(n_channels=4)[0]
    X[..., 1] = X[..., 1] > 0
    for kind in "flip", "spatial":
        new = generate_series(Rotation(kind), X)
        assert_allclose(np.linalg.norm(new, axis=2), np.linalg.norm(X, axis=2))


def test_grid_reaches_inner_resampler():
    pipeline = make_pipeline(Constrained(Jittering()), KNeighborsDTWClassifier())
    grid = {"constrained__sampler__sigma": [0.1], "constrained__channels": [0, [0, 1]]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(*waves())
    assert search.best_estimator_[0].sampler.sigma == 0.1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"channels": "flow"}, "no channel 'flow'"),
        ({"bounds": {2: (0, 1)}}, "no channel 2"),
        ({"bounds": (1, 0)}, "No value of channel 0"),
        ({"bounds": (0.2, 0.8), "levels": "integer"}, "No value"),
        ({"bounds": (5, 6), "levels": [0, 1]}, "No value"),
        ({"bounds": (0, 1, 2)}, "'bounds' parameter"),
        ({"levels": {0: "whole"}}, "'levels' parameter"),
    ],
)
def test_bad_limits(options, message):
    with pytest.raises(ValueError, match=message):
        Constrained(Jittering(), **options).fit(*waves())


def test_labels_of_steps_cannot_follow_only_some_channels():
    X = waves()[0]
    marks = X[..., 1] > 0
    kept = Constrained(Jittering(), channels=0).fit_resample(X, marks)[1]
    assert_array_equal(kept[len(X) :], marks)
    with pytest.raises(ValueError, match="some channels only"):
        Constrained(Reversal(), channels=0).fit_resample(X, marks)


def test_integer_levels_hold_within_any_bounds(rng):
    sampler = Constrained(Jittering(3), bounds=(10.5, 25.5), levels="auto")
    assert set(generate_series(sampler, rng.poisson(18, (9, 50))).flat) == {
        *range(11, 26)
    }
