import math

import numpy as np
import pytest
from imblearn import over_sampling
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter
from scipy.spatial.distance import cdist
from scipy.stats import beta, kstest
from sklearn.covariance import LedoitWolf

from skts.augmentation import (
    ADASYN,
    INOS,
    OHIT,
    SMOTE,
    Duplication,
    ElasticSMOTE,
    GaussianSampler,
    MixtureAutoregression,
    Mixup,
)
from skts.augmentation._mixers import statistical
from skts.augmentation._mixers.autoregression import Mixture, _add_lags
from skts.augmentation._mixers.gaussian import Gaussian
from skts.augmentation._mixers.statistical import _fit_decaying_spectrum
from skts.augmentation.base import Batch, Context
from tests.augmentation.naive import generate_series
from tests.discovery import waves
from tests.naive import stretch


def find_segments(new, sources, X):
    """Return the partner on whose line each new series lies, and how far along."""
    moves, lines = new - X[sources], X - X[sources, None]
    shares = np.vecdot(lines, moves[:, None]) / np.vecdot(lines, lines).clip(1e-99)
    errors = np.abs(shares[..., None] * lines - moves[:, None]).max(axis=2)
    assert errors.min(axis=1).max() < 1e-9
    partners = errors.argmin(axis=1)
    return partners, shares[range(len(new)), partners]


@pytest.mark.parametrize("cls", [Duplication, SMOTE, ADASYN, ElasticSMOTE, OHIT, INOS])
def test_classic_oversamplers_balance_by_default(cls):
    assert np.bincount(cls().fit_resample(*waves())[1]).tolist() == [6, 6, 6]


@pytest.mark.parametrize("sampler", [SMOTE(3), ADASYN(3), ElasticSMOTE(3, radius=0)])
def test_smote_lies_between_same_class_neighbours_within_bounds(sampler, rng):
    X, y = rng.normal(size=(30, 8)), np.arange(30) % 2
    new, sources = generate_series(sampler, X, y, 40)
    partners, shares = find_segments(new, sources, X)
    ranks = np.where(y[:, None] == y, cdist(X, X), np.inf).argsort().argsort()
    assert_allclose(np.bincount(ranks[sources, partners]), [0, 400, 400, 400], rtol=0.2)
    assert kstest(shares, "uniform").pvalue > 0.001


def test_extrapolation_stretches_partner_to_source(rng):
    x, y = rng.normal(size=(9, 2)), rng.normal(size=(14, 2))
    new, _ = generate_series(SMOTE(extrapolation=0.5), [x, y], [0, 0])
    assert_allclose(new[0], x + 0.5 * (x - stretch(y, 9)))


def test_mixup_takes_any_series_of_class_and_beta_weight(rng):
    X = rng.normal(size=(10, 8))
    new, sources = generate_series(Mixup(alpha=2), X, np.arange(10) % 2, 100)
    partners, shares = find_segments(new, sources, X)
    assert set(partners[sources == 0]) == {2, 4, 6, 8}
    assert kstest(shares, lambda share: 2 * beta(2, 2).cdf(share)).pvalue > 0.001


def test_adasyn_uses_each_source_as_often_as_imbalanced_learn(rng):
    y = np.repeat([0, 1], [300, 20])
    X = rng.normal(size=(320, 4)) + 1.5 * y[:, None]
    hardness = (y[cdist(X, X).argsort()[300:, 1:6]] == 0).mean(axis=1)
    quotas = hardness / hardness.sum() * 280
    theirs = over_sampling.ADASYN(random_state=0).fit_resample(X, y)[1]
    assert len(theirs) - 320 == np.rint(quotas).sum()
    uses = np.bincount(ADASYN().fit(X, y).source_indices_)[300:] - 1
    assert uses.sum() == 280
    assert np.abs(uses - quotas).max() < 1


def test_adasyn_uses_class_without_borders_evenly(rng):
    y = np.repeat([0, 1], [30, 10])
    sampler = ADASYN().fit(rng.normal(size=(40, 4)) + 100 * y[:, None], y)
    assert_array_equal(np.bincount(sampler.source_indices_)[30:], 3)


@pytest.mark.parametrize("size", [5, 40])
def test_gaussian_moments_converge_to_ledoit_and_wolfs(size, rng):
    X = 7 + rng.normal(size=(size, 8)).cumsum(axis=1)
    new, _ = generate_series(GaussianSampler(), X, [0] * size, 100_000 // size)
    assert_allclose(new.mean(axis=0), X.mean(axis=0), atol=0.05)
    assert_allclose(np.cov(new.T), LedoitWolf().fit(X).covariance_, atol=0.1)


def test_gaussian_keeps_each_channel_in_its_own_unit():
    X, y = waves()
    plain, scaled = (
        generate_series(GaussianSampler(), X * u, y)[0] for u in (1, [1e-3, 1e6])
    )
    assert_allclose(scaled / [1e-3, 1e6], plain, atol=1e-6)


@pytest.mark.parametrize("shape", [(5, 30), (30, 5), (400, 2), (9, 1)])
@pytest.mark.parametrize("is_white", [False, True])
def test_shrinkage_matches_scikit_learn(shape, is_white, rng):
    noise = rng.normal(size=shape)
    table = noise if is_white else noise.cumsum(axis=1)
    expected = LedoitWolf().fit(table).shrinkage_
    assert Gaussian.fit_shrunk(table, 1, rng).floor == pytest.approx(expected)


def test_shrinkage_from_sample_of_many_columns_is_close(rng):
    table = rng.normal(size=(12, 1500)).cumsum(axis=1)
    expected = LedoitWolf(store_precision=False).fit(table).shrinkage_
    assert Gaussian.fit_shrunk(table, 1, rng).floor == pytest.approx(expected, rel=0.1)


def find_naive_cores(X):
    """Return OHIT's core points, and the points that each links to."""
    n = len(X)
    k, n_links = math.ceil(1.25 * n**0.5), math.ceil(n**0.5)
    near = [list(row[1 : k + 1]) for row in cdist(X, X).argsort()]
    similarity = np.array(
        [
            [
                sum((k - a.index(p)) * (k - b.index(p)) for p in {*a} & {*b})
                for b in near
            ]
            for a in near
        ]
    )
    np.fill_diagonal(similarity, -1)
    top = (-similarity).argsort(kind="stable")[:, :k]
    density = np.array(
        [sum(similarity[i, j] for j in top[i] if i in top[j]) for i in range(n)]
    )
    links = top[:, :n_links]
    return {
        i: links[i] for i in range(n) if density[i] > 0.9 * density[links[i]].mean()
    }


def test_ohit_clusters_match_naive(rng):
    X = rng.standard_t(2, size=(60, 3)) + 12 * (np.arange(60) % 3)[:, None]
    clusters, cores = OHIT()._cluster_rows(X), find_naive_cores(X)
    parts = []
    for core, links in cores.items():
        part = {core} | ({*links} & {*cores})
        parts = [p for p in parts if not p & part] + [
            part.union(*(p for p in parts if p & part))
        ]
    assert len(parts) >= 3
    assert sorted(map(sorted, parts)) == sorted(
        [core for core in cores if clusters[core] == values]
        for values in {*clusters} - {-1}
    )
    for point in {*range(60)} - {*cores}:
        source_clusters = {
            clusters[core] for core, links in cores.items() if point in links
        }
        assert clusters[point] in (source_clusters or {-1})


def test_ohit_leaves_gap_between_modes_empty_and_duplicates_outliers(rng):
    X = rng.standard_t(5, size=(150, 6)) + np.repeat([0, 50], [100, 50])[:, None]
    sampler = OHIT(n_links=4)
    new, sources = generate_series(sampler, X, [0] * 150, 3)
    assert np.abs(new - X[sources]).max() < 20
    is_outside = sampler._cluster_rows(X)[sources] == -1
    assert is_outside.any()
    assert_array_equal((new == X[sources]).all(axis=1), is_outside)


def test_ohit_finds_modes_of_large_class_from_sample(rng, monkeypatch):
    monkeypatch.setattr(statistical, "_MAX_CLUSTERED", 100)
    X = rng.normal(size=(600, 6)) + np.repeat([0, 50], [400, 200])[:, None]
    new, sources = generate_series(OHIT(), X, [0] * 600, 1)
    assert np.abs(new - X[sources]).max() < 10
    assert (new != X[sources]).any(axis=1).mean() > 0.8


def test_inos_condenses_group_without_changing_its_covariance(rng):
    X, zeros = rng.normal(size=(40, 6, 1)).cumsum(axis=1), np.zeros(40, dtype=int)
    context = Context(Batch.from_dense(X), zeros[:1], zeros, zeros, zeros, rng)
    rows = statistical._Group((0, 6), np.arange(40), context).deviations
    assert_allclose(rows.T @ rows / 6, np.cov(X[..., 0].T, bias=True))


def test_ohit_drops_least_likely_draws(rng):
    X = rng.normal(size=(30, 3))
    samplers = OHIT(density_ratio=100), GaussianSampler()
    trimmed, plain = (
        generate_series(values, X, [0] * 30, 300)[0] for values in samplers
    )
    assert trimmed.var(axis=0).sum() / plain.var(axis=0).sum() == pytest.approx(
        0.81, abs=0.04
    )


def test_inos_spectrum_decays_from_threshold_under_cap(rng):
    table = rng.normal(size=(60, 12)) * 0.5 ** np.arange(12)
    variances = np.linalg.eigvalsh(np.cov(table[:7].T, bias=True))[::-1]
    gaussian = _fit_decaying_spectrum(
        table[:7], table - table.mean(axis=0), min_variance=variances[3] * 1.01
    )
    b = (4 * variances[3] - variances[0]) / (variances[0] - variances[3])
    decay = variances[0] * (1 + b) / (np.arange(4, 13) + b)
    caps = (table @ gaussian.axes[3:].T).var(axis=0)
    assert_allclose(gaussian.axes @ gaussian.axes.T, np.eye(12), atol=1e-6)
    assert_allclose(gaussian.variances, [*variances[:3], *np.minimum(decay, caps)])


def test_inos_draws_lie_nearest_to_their_class_and_rest_on_segments(rng):
    y = np.arange(40) % 2
    X = rng.normal(size=(40, 6)) + 0.7 * y[:, None]
    new, sources = generate_series(INOS(), X, y, 5)
    lines = cdist(new, X) + np.linalg.norm(new - X[sources], axis=1)[:, None]
    is_between = np.isclose(lines, cdist(X[sources], X), rtol=1e-12).any(axis=1)
    assert 40 <= is_between.sum() <= 43
    assert (y[cdist(new, X).argmin(axis=1)] == y[sources])[~is_between].all()


def test_inos_falls_back_when_no_draw_is_accepted(rng):
    X = np.tile(rng.normal(size=(4, 6)), (2, 1))
    new, sources = generate_series(INOS(1.0), X, [0] * 4 + [1] * 4, 3)
    shares = find_segments(new[sources >= 4], sources[sources >= 4], X)[1]
    assert ((shares > 0) & (shares < 1)).all()


def test_autoregression_keeps_mean_spread_and_memory_of_class(rng):
    mean = 5 * np.sin(np.arange(100) / 9)
    X = mean + lfilter([1], [1, -0.8], rng.normal(size=(60, 150)))[:, 50:]
    residuals = generate_series(MixtureAutoregression(), X, [0] * 60, 20)[0] - X.mean(
        axis=0
    )
    assert np.abs(residuals.mean(axis=0)).max() < 0.2
    assert residuals.std() == pytest.approx(X.std(axis=0).mean(), rel=0.05)
    memory = np.mean(residuals[:, 1:] * residuals[:, :-1]) / residuals.var()
    assert memory == pytest.approx(0.8, abs=0.03)


def test_expectation_maximisation_recovers_mixture(rng):
    expected = Mixture(
        np.array([0.7, 0.3]), np.zeros(2), np.array([[0.9], [-0.5]]), np.array([0.1, 1])
    )
    values = expected.simulate(1, 10_000, rng)[0]
    fitted = Mixture.fit(values[1:], values[None, :-1], 2, 30)
    for name in "weights", "intercepts", "coefs", "variances":
        assert_allclose(getattr(fitted, name), getattr(expected, name), atol=0.07)


def test_unstable_mixture_of_stable_components_is_damped(rng):
    slopes = np.array([[1.8, -0.9], [-1.8, -0.9]])
    unstable = Mixture(np.full(2, 0.5), np.ones(2), slopes, np.ones(2))
    assert np.abs(unstable.simulate(20, 200, rng)).max() > 1e9
    assert np.mean(unstable.standardise().simulate(20, 200, rng) ** 2) < 5


def test_recursion_matches_linear_filter_within_bounds(rng):
    values = rng.normal(size=(2, 30))
    expected = lfilter([1], [1, -0.5, 0.2], values)
    _add_lags(values, np.ones((2, 30), dtype=int), np.array([[9, 9], [0.5, -0.2]]))
    assert_allclose(values, expected)
