"""Training from CUDA graphs. These tests need a CUDA device."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

from skts import deep
from skts.augmentation import Jittering
from skts.deep._training import graphs
from skts.image import RecurrencePlot
from tests.discovery import make, waves

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
CLASSIFIERS = "MLP", "VGG", "ResNet", "LSTM", "BLSTM", "LSTMFCN", "ShapeFormer"
CASES = [
    *((f"{name}Classifier", {}) for name in CLASSIFIERS),
    ("ImageCNNClassifier", {"encoder": RecurrencePlot()}),
    ("ResNetClassifier", {"augmenter": Jittering(), "early_stopping": True}),
    ("ResNetClassifier", {"schedule": "plateau"}),
    ("ResNetClassifier", {"mixed_precision": True}),
    ("ShapeFormerClassifier", {"mixed_precision": True}),
    ("LSTMAutoencoder", {}),
    ("ConditionalGAN", {"discriminator": "convolutional"}),
    *(
        ("ConditionalGAN", {"architecture": name})
        for name in ("dense", "convolutional", "recurrent")
    ),
]


def fit_losses(name, parameters):
    settings = {"max_updates": 45, "batch_size": 5, "learning_rate": 1e-3}
    model = make(getattr(deep, name), device="cuda", **settings | parameters)
    return model.fit(*waves()).history_["loss"].to_numpy()


@pytest.mark.parametrize(("name", "parameters"), CASES)
def test_graph_replay_equals_eager_training(name, parameters, monkeypatch):
    replayed, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(
        torch.cuda.CUDAGraph, "replay", lambda graph: replayed.append(replay(graph))
    )
    losses = fit_losses(name, parameters)
    assert len(replayed) == 25
    assert_array_equal(fit_losses(name, parameters), losses)
    monkeypatch.setattr(graphs, "_N_EAGER_UPDATES", np.inf)
    tolerance = 1e-2 if "mixed_precision" in parameters else 1e-4
    assert_allclose(fit_losses(name, parameters), losses, rtol=tolerance)


def test_parallel_threads_capture_independent_graphs():
    cases = [*CASES[:7], ("ConditionalVAE", {})] * 2
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(fit_losses, *zip(*cases, strict=True)))
    for case, losses in zip(cases, results, strict=True):
        assert_array_equal(losses, fit_losses(*case))


def test_repeated_fits_do_not_leak_device_memory():
    def measure_bytes():
        fit_losses("ResNetClassifier", {})
        return torch.cuda.memory_allocated()

    first, *later = (measure_bytes() for _ in range(4))
    assert max(later) <= first
