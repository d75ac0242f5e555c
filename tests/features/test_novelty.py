"""The distance to the training data."""

import numpy as np
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from skts.features._novelty import NoveltyModel, _NeighborIndex

NOISE, NEW_NOISE = np.random.default_rng(0).normal(size=(2, 60, 40, 3))


def test_distances_match_a_naive_computation():
    table, queries, labels = NOISE[..., 0], 3 * NEW_NOISE[..., 0], np.arange(60) % 4
    weights = np.linspace(1, 2, 40)
    within = np.mean([table[labels == label].var(axis=0) for label in range(4)], axis=0)
    deviations = np.sqrt(0.8 * within + 0.2 * table.var(axis=0))
    scores = [(rows - table.mean(axis=0)) / deviations for rows in (queries, table)]
    expected = cdist(*(z / (1 + z**2 / 4) ** 0.25 for z in scores), w=weights)
    distances, indices = _NeighborIndex(table, labels, weights).query(queries)
    assert_allclose(distances, expected.min(axis=1), rtol=1e-5)
    assert_allclose(indices, expected.argmin(axis=1))


def test_dead_sensors_are_below_the_offset_and_new_noise_is_not():
    model = NoveltyModel(random_state=0).fit(NOISE)
    assert model.score_samples(NEW_NOISE).min() > model.offset_
    assert model.score_samples(NEW_NOISE * [1, 0, 0]).max() < model.offset_
