import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.neighbors import KNeighborsClassifier

from skts.augmentation import Chain, Jittering
from skts.deep import ConditionalGAN, ConditionalVAE, LSTMAutoencoder, MLPClassifier
from skts.deep._generators.base import BaseGenerator
from tests.discovery import make, waves


def make_swells():
    """Two classes of sine, each of many amplitudes."""
    X, y = waves(counts=(12, 12), length=16, n_channels=1)
    return X[..., 0] * np.linspace(0.5, 1.5, len(X))[:, None] + 10, y


@pytest.mark.parametrize(
    "sampler",
    [
        ConditionalVAE(2, 8, max_updates=200, learning_rate=0.01),
        *(
            ConditionalGAN(4, 8, architecture=name, max_updates=150)
            for name in ("dense", "convolutional", "recurrent", "spectrogram")
        ),
        LSTMAutoencoder(16, max_updates=200, learning_rate=0.03),
    ],
    ids=lambda sampler: getattr(sampler, "architecture", type(sampler).__name__),
)
def test_new_series_vary_and_resemble_their_class(sampler):
    X, y = make_swells()
    new, labels = sampler.set_params(n_copies=3, random_state=0).fit_resample(X, y)
    new, labels = new[len(X) :], labels[len(X) :]
    classifier = KNeighborsClassifier(1).fit(X, y)
    assert classifier.score(new, labels) > 0.95
    assert (
        classifier.kneighbors(new)[0].mean()
        < 0.4 * np.linalg.norm(X - 10, axis=1).mean()
    )
    for label in 0, 1:
        assert new[labels == label].std(0).mean() > 0.3 * X[y == label].std(0).mean()


def test_code_moves_as_method_says():
    X, y = make_swells()
    spreads = {}
    for method, step in (
        ("noise", 0),
        ("noise", 1),
        ("interpolate", 1),
        ("extrapolate", 1),
    ):
        sampler = make(LSTMAutoencoder, method=method, step=step, n_copies=20)
        new, labels = sampler.fit_resample(X, y)
        spreads[method, step] = new[len(X) :][labels[len(X) :] == 0].std(axis=0).mean()
    assert spreads["interpolate", 1] < spreads["noise", 0] < spreads["extrapolate", 1]
    assert spreads["noise", 0] < spreads["noise", 1]


@pytest.mark.parametrize("cls", [ConditionalVAE, ConditionalGAN, LSTMAutoencoder])
def test_group_draws_nothing_from_another(cls):
    X, y = waves(counts=(6, 6))
    groups = np.arange(len(y)) % 2
    changed = np.where(groups[:, None, None], X, X**2 + 5)
    sampler = make(cls)
    before, after = (sampler.fit_resample(item, y, groups)[0] for item in (X, changed))
    is_kept = groups[sampler.source_indices_] == 1
    assert_allclose(before[is_kept], after[is_kept])


def test_every_groups_network_and_history_are_kept():
    X, y = waves(counts=(6, 6))
    sampler = make(ConditionalVAE, max_updates=2)
    sampler.fit_resample(X, y, groups=list("abc") * 4)
    assert list(sampler.networks_) == [0, 1, 2]
    assert len(set(sampler.networks_.values())) == 3
    assert sampler.history_["group"].tolist() == [0, 0, 1, 1, 2, 2]
    sampler.set_params(n_copies=0).fit_resample(X, y)
    assert not sampler.networks_
    assert sampler.history_.empty


def test_as_augmenter_generator_trains_once_in_each_fit(monkeypatch):
    trainings, train = [], BaseGenerator._train_network
    monkeypatch.setattr(
        BaseGenerator,
        "_train_network",
        lambda *given: trainings.append(1) or train(*given),
    )
    model = make(MLPClassifier, max_epochs=3, augmenter=make(ConditionalVAE))
    model.fit(*waves())
    assert len(trainings) == 1
    model.set_params(augmenter=Chain([make(ConditionalVAE), Jittering()])).fit(*waves())
    assert len(trainings) == 2


@pytest.mark.parametrize("cls", [ConditionalVAE, ConditionalGAN, LSTMAutoencoder])
def test_constant_channel_stays_constant(cls):
    X, y = waves()
    X = X * [1000, 0] + [0, 5]
    assert_allclose(make(cls).fit_resample(X, y)[0][..., 1], 5)


def test_generator_cannot_follow_another_step():
    with pytest.raises(ValueError, match="first in the Chain"):
        Chain([Jittering(), make(ConditionalVAE)]).fit_resample(*waves())


def test_generator_trains_in_fit_and_only_samples_in_augment(monkeypatch):
    X, y = waves()
    sampler = make(ConditionalVAE).fit(X, y)
    monkeypatch.delattr(BaseGenerator, "_train_network")
    assert len(sampler.history_) == 2
    assert sampler.augment(X[:3], y[:3]).shape == X[:3].shape
