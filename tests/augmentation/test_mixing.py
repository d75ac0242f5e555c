"""What every resampler that mixes within a class must do, and the tools they share."""

import warnings
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import config_context

from skts._core import Batch
from skts.augmentation import Chain, Jittering, WindowWarping
from skts.augmentation._mixers.base import NO_ROW, BaseMixer, Strata
from skts.augmentation._mixers.neighbors import find_nearest
from skts.augmentation.base import Context
from tests.discovery import RESAMPLERS, make, waves

OURS = [cls for cls in RESAMPLERS if cls.__module__.startswith("skts.augmentation")]
every_mixer = pytest.mark.parametrize(
    "cls", [cls for cls in OURS if issubclass(cls, BaseMixer)]
)


def make_doubling_sampler(cls, **parameters):
    return make(cls, **{"n_copies": 1, "sampling_strategy": None} | parameters)


@every_mixer
@pytest.mark.parametrize("ragged", [False, True])
def test_interleaved_constant_classes_keep_their_constants(cls, ragged, rng):
    y, groups = rng.permutation(np.arange(36) % 3), np.zeros(36, dtype=int)
    groups[y.argsort()[::2]] = 1
    levels = 10.0 * y + groups
    X = [np.full(20 - ragged * rng.integers(9), level) for level in levels]
    sampler = make_doubling_sampler(cls, n_copies=3)
    X_new, _ = sampler.fit_resample(X, y, groups=groups)
    for new, source in zip(X_new, sampler.source_indices_, strict=True):
        assert_allclose(new, levels[source], atol=1e-9)


@every_mixer
def test_another_group_has_no_influence(cls):
    X, y = waves(counts=(8, 8))
    groups = np.zeros(16, dtype=int)
    groups[y.argsort()[::2]] = 1
    changed = np.where(groups[:, None, None] == 1, 3 * X + 5, X)
    results = []
    for data in X, changed:
        # The default weights of the channels are measured over all groups.
        sampler = make_doubling_sampler(cls, slicing=False, channel_weights=[1, 2])
        X_new, _ = sampler.fit_resample(data, y, groups=groups)
        results.append(X_new[groups[sampler.source_indices_] == 0])
    assert_allclose(*results)


@every_mixer
def test_singleton_classes_are_window_warped_with_one_warning(cls):
    X, _ = waves(counts=(1, 1), length=40)
    # VariationTransfer would take a pair of any class.
    cause = (
        "found none" if cls.__name__ == "VariationTransfer" else "class 'rare', 'rarer'"
    )
    with pytest.warns(UserWarning, match=cause) as caught:
        X_new, _ = make_doubling_sampler(cls, n_copies=4).fit_resample(
            X, ["rare", "rarer"]
        )
    assert len(caught) == 1
    assert not np.isclose(X_new[2:], np.tile(X, (4, 1, 1))).all(axis=(1, 2)).any()
    if cls.__name__ not in ("ADASYN", "INOS"):  # their allotment draws numbers too
        warped, _ = make_doubling_sampler(WindowWarping, n_copies=4).fit_resample(X)
        assert_array_equal(X_new, warped)


@every_mixer
def test_unused_singleton_class_does_not_warn(cls):
    with warnings.catch_warnings(action="error"):
        _, y = make(cls, sampling_strategy={1: 5}).fit_resample(*waves(counts=(1, 2)))
    assert Counter(y) == {0: 1, 1: 5}


@pytest.mark.parametrize("cls", OURS)
def test_runs_after_another_step_on_ragged_data_in_little_memory(cls):
    X, y = waves(ragged=True)
    X = [
        x[:length]
        for x, length in zip(X, [1, 2, 3, 4, 5, 6, 7] + [99] * 6, strict=True)
    ]
    chain = Chain([Jittering(), make(cls)], [1, 0.8], n_copies=3, random_state=0)
    with config_context(working_memory=0.001):
        X_new, _ = chain.fit_resample(X, y)
    assert [x.shape for x in X_new] == [X[i].shape for i in chain.source_indices_]
    assert np.abs(np.concatenate(X_new)).max() < 10


@pytest.mark.parametrize("cls", [c for c in OURS if "verbose" in make(c).get_params()])
def test_verbose_shows_bar_and_changes_nothing(cls, capsys):
    quiet, _ = make_doubling_sampler(cls).fit_resample(*waves())
    assert not capsys.readouterr().err
    assert_array_equal(
        make_doubling_sampler(cls, verbose=True).fit_resample(*waves())[0], quiet
    )
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize("count", [1, 3, 50])
def test_strata_draw_distinct_eligible_rows_uniformly(count, rng):
    labels, groups = rng.integers(3, size=40), rng.integers(2, size=40)
    training, sources = Batch.from_dense(np.zeros((40, 1, 1))), np.arange(40)
    strata = Strata(Context(training, np.arange(3), labels, groups, sources, rng))
    for source in sources[:8]:
        in_group, in_class = groups == groups[source], labels == labels[source]
        for draw, is_allowed in [
            (strata.draw_same_class, in_group & in_class & (sources != source)),
            (strata.draw_other_classes, in_group & ~in_class),
        ]:
            drawn, size = (
                draw(np.full(2000, source), count),
                min(count, is_allowed.sum()),
            )
            assert (drawn[:, size:] == NO_ROW).all()
            assert np.diff(np.sort(drawn[:, :size])).all()
            shares = np.bincount(drawn[:, :size].ravel(), minlength=40) / 2000
            assert not shares[~is_allowed].any()
            assert_allclose(shares[is_allowed], size / is_allowed.sum(), atol=0.05)


@pytest.mark.parametrize("gap", [0, 1e4])
@pytest.mark.parametrize("unit", [1e-60, 1, 1e60])
def test_nearest_matches_naive_within_bounds(gap, unit, rng):
    table = (rng.normal(size=(60, 9)) + 1e6 + gap * (np.arange(60) % 2)[:, None]) * unit
    order = cdist(table, table).argsort()
    with config_context(working_memory=0.01):
        assert_array_equal(find_nearest(table, table, 4, np.arange(60)), order[:, 1:5])
    assert_array_equal(find_nearest(table[:7], table, 3), order[:7, :3])
