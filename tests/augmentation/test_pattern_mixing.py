import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skts._elastic.pairs import Pairs
from skts.augmentation import (
    SPAWNER,
    DiscriminativeGuidedWarping,
    ElasticSMOTE,
    RandomGuidedWarping,
    WeightedDBA,
)
from tests.augmentation import naive
from tests.augmentation.naive import generate_series
from tests.discovery import waves
from tests.naive import stretch

METHODS = [SPAWNER, WeightedDBA, RandomGuidedWarping, DiscriminativeGuidedWarping]


def make_walks(rng, *lengths):
    """Random walks whose channels have equal spreads, and so equal weights."""
    series = [rng.normal(size=(length, 2)).cumsum(axis=0) for length in lengths]
    return [values / np.concatenate(series).std(axis=0) for values in series]


def warp_naively(student, teacher, window):
    return stretch(student[naive.align(student, teacher, window)[0]], len(student))


def test_spawner_averages_two_paths_that_meet_at_inner_step(rng):
    x, y = make_walks(rng, 14, 14)
    options = []
    for cut in range(1, 13):
        heads, tails = naive.align(x[:cut], y[:cut]), naive.align(x[cut:], y[cut:])
        i, j = (np.append(heads[k], tails[k] + cut) for k in (0, 1))
        options.append(stretch((x[i] + y[j]) / 2, 14))
    new, _ = generate_series(SPAWNER(sigma=0), np.array([x, y]), [0, 0], 100)
    matches = np.isclose(new[:, None], options).all(axis=(2, 3))
    assert matches.any(axis=1).all()
    assert matches.any(axis=0).all()


@pytest.mark.parametrize(("relative", "spread"), [(True, 0.5), (False, 0.05)])
def test_spawner_noise(relative, spread):
    X = np.array([np.zeros(500), np.full(500, 10)])
    new, _ = generate_series(SPAWNER(relative=relative), X, [0, 0], 5)
    assert_allclose([new.mean(), new.std()], [5, spread], rtol=0.05)


@pytest.mark.parametrize(
    "sampler",
    [
        SPAWNER(),
        WeightedDBA(),
        ElasticSMOTE(),
        RandomGuidedWarping(),
        DiscriminativeGuidedWarping(slicing=False),
    ],
    ids=repr,
)
def test_identical_parents_reproduce_themselves(sampler, rng):
    X = np.array(make_walks(rng, 30, 30) * 3)
    assert_allclose(generate_series(sampler, X, [0, 1] * 3)[0], X)


def test_weighted_dba_by_distance_matches_naive(rng):
    X = make_walks(rng, 20, 17, 23, 20, 19, 21)
    new, _ = generate_series(WeightedDBA(n_neighbors=3), X, [0] * 6)
    for x, average in zip(X, new, strict=True):
        distances = np.array([naive.align(x, other)[2] for other in X])
        near = distances.argsort()[:4]
        weights = 0.5 ** (distances[near] / distances[near[1]])
        assert_allclose(average, naive.dba(x, [X[k] for k in near], weights, 5))


def test_copies_of_source_in_small_class_differ(rng):
    X = np.array(make_walks(rng, 20, 20, 20, 20))
    new, sources = generate_series(WeightedDBA(), X, [0] * 4, 60)
    assert len(np.unique(new[sources == 0].round(9), axis=0)) == 60


def compute_weights(weighting, size, **parameters):
    """With no warping, the average of one-hot series shows its weights."""
    sampler = WeightedDBA(weighting, radius=0, **parameters)
    new, sources = generate_series(
        sampler, np.diag(1.0 + np.arange(size)), [0] * size, 100
    )
    return new / (1 + np.arange(size)), sources


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        (2, [50, 15]),
        (3, [50, 15, 15]),
        (4, [50, 20, 15, 15]),
        (7, [50, 15, 15, 5, 5, 5, 5]),
    ],
)
def test_selected_weights(size, expected):
    weights, sources = compute_weights("selected", size, n_neighbors=6)
    assert_array_equal(weights.argmax(axis=1), sources)
    assert np.allclose(np.sort(weights)[:, ::-1], np.divide(expected, sum(expected)))
    if size == 7:
        assert (weights[sources == 0] > 0.1).any(axis=0).tolist() == [True] * 6 + [
            False
        ]


def test_all_weights_are_dirichlet_with_source_heaviest(rng):
    weights, sources = compute_weights("all", 9)
    assert_array_equal(weights.argmax(axis=1), sources)
    expected = np.sort(rng.dirichlet([0.2] * 6, 5000)).mean(axis=0)
    assert_allclose(np.sort(weights).mean(axis=0), [0, 0, 0, *expected], atol=0.02)


@pytest.mark.parametrize(
    "sampler",
    [*map(WeightedDBA, ["distance", "selected", "all"]), ElasticSMOTE(), SPAWNER(0)],
    ids=repr,
)
def test_averages_stay_within_class_range(sampler):
    X, y = waves()
    new, sources = generate_series(sampler, X * (1 + y[:, None, None]), y, 3)
    for series, label in zip(new, y[sources], strict=True):
        values = X[y == label].reshape(-1, 2) * (1 + label)
        assert_allclose(series, series.clip(values.min(axis=0), values.max(axis=0)))


@pytest.mark.parametrize(("metric", "window"), [("dtw", 1), ("shapedtw", 7)])
def test_random_guided_warping_matches_naive(metric, window, rng):
    X = make_walks(rng, 130, 150)
    new, _ = generate_series(RandomGuidedWarping(metric), X, [0, 0])
    for source in 0, 1:
        assert_allclose(new[source], warp_naively(X[source], X[1 - source], window))
        assert_array_equal(new[source][[0, -1]], X[source][[0, -1]])


@pytest.mark.parametrize(("metric", "window"), [("dtw", 1), ("shapedtw", 5)])
def test_most_discriminative_candidate_is_reference(metric, window, rng):
    X, y = make_walks(rng, 20, 24, 22, 20, 19, 21, 25), [0, 1, 0, 1, 0, 1, 0]
    distances = np.array([[naive.align(a, b, window)[2] for a in X] for b in X])
    sampler = DiscriminativeGuidedWarping(metric, batch_size=8, slicing=False)
    for row, new in enumerate(generate_series(sampler, X, y)[0]):
        same_class = [k for k in range(7) if y[k] == y[row] and k != row]
        others = [k for k in range(7) if y[k] != y[row]]
        scores = [
            distances[k, others].mean()
            - distances[k, same_class].sum() / (len(same_class) - 1)
            for k in same_class
        ]
        assert_allclose(
            new, warp_naively(X[row], X[same_class[np.argmax(scores)]], window)
        )


def test_any_candidate_is_reference_without_other_classes(rng):
    X = np.array(make_walks(rng, 20, 20, 20, 20))
    sampler = DiscriminativeGuidedWarping("dtw", slicing=False)
    new, sources = generate_series(sampler, X, [0] * 4, 20)
    options = [warp_naively(X[0], teacher, 1) for teacher in X[1:]]
    matches = np.isclose(new[sources == 0, None], options).all(axis=(2, 3))
    assert matches.any(axis=1).all()
    assert matches.any(axis=0).all()


def test_slicing_is_strongest_for_least_warped():
    ramp = np.arange(101.0)
    X = np.array([ramp, ramp, ramp, ramp**2 / 100])
    new, _ = generate_series(DiscriminativeGuidedWarping("dtw"), X, [0, 0, 1, 1])
    assert_allclose(np.ptp(new[:2], axis=1), 90)
    assert_allclose(np.ptp(new[2:], axis=1).max(), 100)


def test_elastic_smote_moves_each_step_towards_one_of_its_matches(rng):
    x, y = make_walks(rng, 20, 26)
    i, j, _ = naive.align(x, y)
    new, sources = generate_series(ElasticSMOTE(), [x, y], [0, 0], 30)
    is_used = np.zeros(len(i), dtype=bool)
    for row in np.flatnonzero(sources == 0):
        shares = (new[row] - x)[i] / (y[j] - x[i])
        is_pick = np.isclose(shares[:, 0], shares[:, 1])
        assert_array_equal(i[is_pick], range(20))
        assert_allclose(shares[is_pick], shares[is_pick][0, 0].clip(0, 1))
        is_used |= is_pick
    assert is_used.all()


@pytest.mark.parametrize("cls", [*METHODS, ElasticSMOTE])
def test_alignment_count_is_independent_of_class_size(cls, rng, monkeypatch):
    counts, build = [], Pairs.__init__

    def counting(self, x, y, x_rows, *rest):
        counts.append(len(x_rows))
        build(self, x, y, x_rows, *rest)

    monkeypatch.setattr(Pairs, "__init__", counting)
    generate_series(cls(), rng.normal(size=(1000, 8)), np.arange(1000) % 2)
    assert 1 <= sum(counts) / 1000 <= 101


@pytest.mark.parametrize("cls", [*METHODS, ElasticSMOTE])
def test_many_chunks_keep_each_series_with_its_class(cls, rng):
    y = rng.integers(3, size=300)
    X = 10.0 * y[:, None, None] + rng.random((300, 1000, 1))
    new, sources = generate_series(cls(radius=3), X, y)
    assert np.abs(new - 10 * y[sources, None, None] - 0.5).max() < 0.7
    assert np.isclose(new, X[sources]).all(axis=(1, 2)).mean() < 0.05
