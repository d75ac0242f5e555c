"""The networks beside a plain PyTorch loop, for one pass over the series."""

import json
import math
import os
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.base import clone
from torch import nn

from benchmarks.cases.estimators import Classifier, is_ragged, resampler_case
from benchmarks.cases.records import as_records
from benchmarks.timing import Case, Work, peak_megabytes
from skts import deep
from skts.image import RecurrencePlot

BATCH_SIZE = 16
torch.set_num_threads(1)


def make_normalized_convolution(n_in: int, n_out: int, width: int) -> list[nn.Module]:
    convolution = nn.Conv1d(n_in, n_out, width, padding="same", bias=False)
    return [convolution, nn.BatchNorm1d(n_out)]


class Block(nn.Module):
    def __init__(self, n_in: int, n_out: int) -> None:
        super().__init__()
        self.main = nn.Sequential(
            *(*make_normalized_convolution(n_in, n_out, 8), nn.ReLU()),
            *(*make_normalized_convolution(n_out, n_out, 5), nn.ReLU()),
            *(*make_normalized_convolution(n_out, n_out, 3), nn.ReLU()),
        )
        self.shortcut = nn.Sequential(
            *make_normalized_convolution(n_in, n_out, 1)[n_in == n_out :]
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return (self.main(x) + self.shortcut(x)).relu()


class ResNet(nn.Sequential):
    def __init__(self, X: torch.Tensor) -> None:
        blocks = (Block(*pair) for pair in pairwise([X.shape[2], 64, 128, 128]))
        super().__init__(
            *blocks, nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(128, 2)
        )

    def forward(self, x: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        return super().forward(x.mT)


class MLP(nn.Sequential):
    def __init__(self, X: torch.Tensor) -> None:
        super().__init__(nn.Flatten(), nn.Dropout(0.1))
        for n_in, rate in (X[0].numel(), 0.2), (500, 0.2), (500, 0.3):
            self.extend([nn.Linear(n_in, 500), nn.ReLU(), nn.Dropout(rate)])
        self.append(nn.Linear(500, 2))

    def forward(self, x: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        return super().forward(x)


class VGG(nn.Sequential):
    def __init__(self, X: torch.Tensor) -> None:
        super().__init__()
        _, length, n_in = X.shape
        for block in range(round(math.log2(length)) - 3):
            n_out, length = 64 * min(2**block, 8), length // 2
            for _ in range(2 if block < 2 else 3):
                self.extend([nn.Conv1d(n_in, n_out, 3, padding=1), nn.ReLU()])
                n_in = n_out
            self.append(nn.MaxPool1d(2))
        self.append(nn.Flatten())
        for n_values in length * n_in, 512:
            self.extend([nn.Linear(n_values, 512), nn.ReLU(), nn.Dropout(0.5)])
        self.append(nn.Linear(512, 2))

    def forward(self, x: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        return super().forward(x.mT)


class LSTM(nn.Module):
    def __init__(self, X: torch.Tensor, depth: int = 1) -> None:
        # A depth of 2 also means two directions.
        super().__init__()
        self.lstm = nn.LSTM(
            X.shape[2], 100, depth, batch_first=True, bidirectional=depth == 2
        )
        self.head = nn.Linear(100 * depth, 2)

    def forward(self, x: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        if lengths.min() < x.shape[1]:
            x = nn.utils.rnn.pack_padded_sequence(x, lengths, True, False)
        return self.head(torch.cat(tuple(self.lstm(x)[1][0][-2:]), dim=1))


class LSTMFCN(nn.Module):
    def __init__(self, X: torch.Tensor) -> None:
        super().__init__()
        self.stack = nn.Sequential()
        for sizes in (X.shape[2], 128, 8), (128, 256, 5), (256, 128, 3):
            self.stack.extend([*make_normalized_convolution(*sizes), nn.ReLU()])
        self.lstm = nn.LSTM(X.shape[1], 128, batch_first=True)
        self.dropout, self.head = nn.Dropout(0.8), nn.Linear(256, 2)

    def forward(self, x: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        state = self.dropout(self.lstm(x.mT)[0][:, -1])
        return self.head(torch.cat([self.stack(x.mT).mean(dim=2), state], dim=1))


class ImageCNN(nn.Sequential):
    def __init__(self, X: torch.Tensor) -> None:
        super().__init__()
        side = X.shape[2]
        for n_in in X.shape[1], 32:
            self.extend([nn.Conv2d(n_in, 32, 5), nn.ReLU(), nn.MaxPool2d(2)])
            self.append(nn.Dropout(0.25))
            side = (side - 4) // 2
        self.extend([nn.Flatten(), nn.Linear(32 * side**2, 128), nn.ReLU()])
        self.extend([nn.Dropout(0.5), nn.Linear(128, 2)])

    def forward(self, x: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        return super().forward(x)


PLAIN = {
    "BLSTMClassifier": partial(LSTM, depth=2),
    "ImageCNNClassifier": ImageCNN,
    "LSTMClassifier": LSTM,
    "LSTMFCNClassifier": LSTMFCN,
    "MLPClassifier": MLP,
    "ResNetClassifier": ResNet,
    "VGGClassifier": VGG,
}


def as_tensors(X) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the series, padded with zeros, and their lengths."""
    lengths = torch.tensor([len(x) for x in X])
    if not is_ragged(X):
        return torch.tensor(X).float(), lengths
    return nn.utils.rnn.pad_sequence(list(map(torch.tensor, X)), True).float(), lengths


def fit_plain_network(name: str, n_updates: int, X, y: np.ndarray) -> nn.Module:
    (inputs, lengths), labels = as_tensors(X), torch.tensor(y)
    network = PLAIN[name](inputs)
    optimizer = torch.optim.Adam(network.parameters())
    for _ in range(n_updates):
        rows = torch.randperm(len(X))[:BATCH_SIZE]
        scores = network(inputs[rows], lengths[rows])
        optimizer.zero_grad()
        nn.functional.cross_entropy(scores, labels[rows]).backward()
        optimizer.step()
    return network


def fit_plain_predictor(name: str, n_updates: int, X, y: np.ndarray) -> Callable:
    network = fit_plain_network(name, n_updates, X, y).eval().requires_grad_(False)
    return lambda queries: network(*as_tensors(queries)).argmax(dim=1).numpy()


def measure_torch_megabytes(work: Work) -> float:
    """Add the peak of PyTorch's own allocator to that of Python and NumPy."""
    os.environ.setdefault("KINETO_LOG_LEVEL", "6")  # or it logs each start and stop
    with torch.profiler.profile(profile_memory=True) as profile:
        traced = peak_megabytes(work)
    with tempfile.TemporaryDirectory() as directory:
        trace = Path(directory, "trace.json")
        profile.export_chrome_trace(str(trace))
        events = json.loads(trace.read_text())["traceEvents"]
    changes = sorted(
        (item["ts"], item["args"]["Bytes"])
        for item in events
        if item["name"] == "[memory]"
    )
    return traced + np.cumsum([0, *(size for _, size in changes)]).max() / 1e6


def network_case(name: str, X, y: np.ndarray, n_updates: int | None = None) -> Case:
    X, n_updates = make_network_input(name, X), n_updates or len(X) // BATCH_SIZE
    settings = {"max_updates": n_updates, "batch_size": BATCH_SIZE, "device": "cpu"}
    model, peer = getattr(deep, name)(**settings), "plain PyTorch loop"
    return Case(
        lambda: clone(model).fit(X, y).network_,
        {peer: partial(fit_plain_network, name, n_updates, X, y)},
        check_weight_counts,
        steps={
            "skts": model,
            peer: Classifier(partial(fit_plain_predictor, name, n_updates)),
        },
        X=X,
        peak=measure_torch_megabytes,
    )


def check_weight_counts(ours: nn.Module, theirs: nn.Module) -> None:
    """Random trainings cannot be equal. The tests compare the networks' outputs."""
    sizes = [sum(w.numel() for w in item.parameters()) for item in (ours, theirs)]
    assert sizes[0] == sizes[1]


def make_quick_model(name: str, n_updates: int) -> Any:
    model = getattr(deep, name)(device="cpu")
    settings = {"max_updates": n_updates, "batch_size": BATCH_SIZE, "max_iter": 2}
    settings |= {"max_candidates": 500, "pretraining_updates": n_updates}
    known = model.get_params()
    return model.set_params(**{k: v for k, v in settings.items() if k in known})


def make_network_input(name: str, X) -> Any:
    if name in ("ImageCNNClassifier", "TiledCNNClassifier"):
        return RecurrencePlot(image_size=24).fit_transform(X)
    return as_records(X) if name == "PAITSClassifier" else X


def lone_case(name: str, X, y) -> Case:
    model, X = make_quick_model(name, len(X) // BATCH_SIZE), make_network_input(name, X)
    if hasattr(model, "fit_resample"):
        case = resampler_case(model, X, y)
    else:
        case = Case(lambda: model.fit(X, y).predict(X), steps={"skts": model})
    case.X, case.peak = X, measure_torch_megabytes
    return case


def encoder_case(name: str, X, y) -> Case:
    records = as_records(X)
    encoder = make_quick_model("PAITSClassifier", 1).pretrain(records)
    return Case(partial(encoder.transform, records), peak=measure_torch_megabytes)


def soft_dtw_loss_case(name: str, X, y, divergence: bool = False) -> Case:
    """Time the forward and the backward pass, for a prediction and a fixed target."""
    from tslearn.metrics import SoftDTWLossPyTorch

    predictions = as_tensors(X)[0].requires_grad_()
    targets = predictions.detach().roll(1, dims=0)

    def compute_gradient(loss: nn.Module) -> np.ndarray:
        total = loss(predictions, targets).mean()
        return torch.autograd.grad(total, predictions)[0].numpy()

    return Case(
        partial(compute_gradient, deep.SoftDTWLoss(divergence=divergence)),
        {"tslearn": partial(compute_gradient, SoftDTWLossPyTorch(1.0, divergence))},
        # tslearn accumulates in float32.
        lambda ours, theirs: np.testing.assert_allclose(ours, theirs, 0.01, 0.01),
        peak=measure_torch_megabytes,
    )
