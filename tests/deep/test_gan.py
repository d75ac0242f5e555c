import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from torch import nn

from skts.deep import ConditionalGAN
from skts.deep._generators.architectures import (
    DISCRIMINATORS,
    GENERATORS,
    DenseDiscriminator,
    DenseGenerator,
    SpectrogramGenerator,
)
from skts.deep._generators.networks import GAN
from tests.discovery import make, waves


def make_bumps():
    """Two classes, each with a bump at any of four places."""
    positions = np.tile(np.arange(8), 4)
    X = np.exp(-((np.arange(16) - 2 * positions[:, None]) ** 2) / 2)
    return (
        X + np.random.default_rng(0).normal(0, 0.05, X.shape),
        positions % 2,
        positions,
    )


@pytest.fixture(scope="module")
def fitted_gan():
    X, y, _ = make_bumps()
    return ConditionalGAN(4, 16, max_updates=300, random_state=0).fit(X, y)


def test_new_series_cover_every_mode_of_their_class_and_are_no_copies(fitted_gan):
    X, y, positions = make_bumps()
    distances = cdist(fitted_gan.augment(X, y), X)
    nearest = distances.argmin(axis=1)
    assert set(positions[nearest]) == set(positions)
    assert np.mean(y[nearest] == y) > 0.85
    between_originals = np.sort(cdist(X, X))[:, 1]
    assert np.median(distances.min(axis=1)) > 0.5 * np.median(between_originals)


@pytest.mark.parametrize("n_directions", [256, 12])
def test_chosen_candidates_cover_class_better_than_independent_draws(
    fitted_gan, n_directions, monkeypatch
):
    monkeypatch.setattr("skts.deep._generators.gan._N_DIRECTIONS", n_directions)
    X, y, _ = make_bumps()

    def compute_distance(n_candidates):
        fitted_gan.set_params(n_candidates=n_candidates)
        draws = (fitted_gan.augment(X[:8], y[:8]) for _ in range(10))
        return np.mean([cdist(X, new).min(axis=1) for new in draws])

    assert compute_distance(1) > 1.2 * compute_distance(20)


def test_gan_does_not_memorize_training_set():
    X, y = np.random.default_rng(0).normal(size=(8, 32)), np.zeros(8, int)
    sampler = ConditionalGAN(4, coverage_weight=10, n_candidates=1, max_updates=600)
    new = sampler.set_params(n_copies=10, random_state=0).fit_resample(X, y)[0][8:]
    between_originals = np.sort(cdist(X, X))[:, 1]
    assert np.median(cdist(new, X).min(axis=1)) > 0.4 * np.median(between_originals)
    assert new.std(axis=0).mean() > 0.6 * X.std(axis=0).mean()


def test_adversarial_loss_alone_learns_how_class_varies():
    amplitudes = np.linspace(0.5, 1.5, 24)[:, None]
    X, y = amplitudes * np.sin(np.arange(16)), np.zeros(24, int)
    sampler = ConditionalGAN(4, 8, coverage_weight=0, n_candidates=1, max_updates=300)
    new = sampler.set_params(random_state=0).fit(X, y).augment(X, y)
    spreads = np.linalg.svd(new - new.mean(axis=0), compute_uv=False)
    assert 0.5 < spreads[0] / np.linalg.norm(X - X.mean(axis=0)) < 1.5
    assert spreads[1] < 0.3 * spreads[0]


def test_rare_class_keeps_its_shape_in_each_unit_and_length():
    X, y = waves(counts=(30, 3, 1), ragged=True)
    units, offsets = np.array([1e-3, 1e3]), np.array([0, 1e5])
    X = [series * units + offsets for series in X]
    sampler = ConditionalGAN(4, 8, max_updates=60, sampling_strategy="auto")
    X_all, y_all = sampler.set_params(random_state=0).fit_resample(X, y)
    assert np.bincount(y_all).tolist() == [30, 30, 30]
    for new, source in zip(X_all, sampler.source_indices_, strict=True):
        assert np.sqrt(np.mean(((new - X[source]) / units) ** 2)) < 0.3


@pytest.mark.parametrize("discriminator", DISCRIMINATORS)
@pytest.mark.parametrize("architecture", GENERATORS)
@pytest.mark.parametrize("length", [2, 7, 8, 29])
def test_every_architecture_takes_any_length(architecture, discriminator, length):
    X, y = waves(length=length)
    sampler = make(ConditionalGAN, architecture=architecture)
    X_all, _ = sampler.set_params(discriminator=discriminator).fit_resample(X, y)
    assert X_all.shape == (2 * len(X), length, 2)
    assert np.isfinite(X_all).all()


def test_classes_of_one_member_give_copies():
    X, y = waves(counts=(1, 1, 1))
    assert_allclose(make(ConditionalGAN).fit(X, y).augment(X, y), X, atol=1e-4)


@torch.no_grad()
def test_spectrogram_generator_inverts_short_time_fourier_transform(monkeypatch):
    generator = SpectrogramGenerator((21, 2), 1, 2, 2)
    series = torch.tensor(waves(counts=(1,), length=21)[0][0]).float()
    # The generator applies the Hann window, so the analysis needs none.
    transform = torch.stft(
        series.T, 6, 3, window=torch.ones(6), normalized=True, return_complex=True
    )
    monkeypatch.setattr(
        generator, "make_spectrogram", lambda *_: transform.permute(2, 0, 1)[None]
    )
    torch.testing.assert_close(generator(None, None)[0], series)


def test_each_side_of_gan_follows_only_its_own_loss():
    sizes = (8, 1), 2, 2
    pair = GAN(DenseGenerator(*sizes, 2), DenseDiscriminator(*sizes), 2, 0.1, 1.0)
    measures = pair.compute_losses(torch.ones(2, 8, 1), torch.arange(2))
    for side, name in (pair.decode, "generator"), (pair.discriminate, "discriminator"):
        total, separate = (
            torch.autograd.grad(loss, list(side.parameters()), retain_graph=True)
            for loss in (measures["loss"], measures[f"{name}_loss"])
        )
        torch.testing.assert_close(total, separate)


def test_losses_follow_their_formulas():
    class Ones(nn.Module):
        def forward(self, codes, labels):
            return torch.ones(len(codes), 4, 1)

    class Sum(nn.Module):
        def forward(self, series, labels):
            return series.sum(dim=1) / 4

    pair = GAN(Ones(), Sum(), 2, gradient_penalty=0.5, coverage_weight=3.0)
    losses = pair.compute_losses(torch.full([2, 4, 1], 3.0), torch.zeros(2, dtype=int))
    # The logits are 3 and 1, every slope is 1/4, and every value is 2 from its match.
    discriminator = np.logaddexp(0, -3) + np.logaddexp(0, 1) + 0.5 * 4 * 4 / 4**2
    assert losses["discriminator_loss"].item() == pytest.approx(discriminator)
    assert losses["generator_loss"].item() == pytest.approx(np.logaddexp(0, -1) + 3 * 2)
