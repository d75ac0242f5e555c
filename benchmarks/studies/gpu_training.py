"""Updates a second on a CUDA device, beside a plain PyTorch loop with its defaults."""

import copy
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.base import clone
from torch import Tensor, nn

from benchmarks.cases.networks import BATCH_SIZE, ResNet
from benchmarks.harness import report, study_parser
from benchmarks.studies._networks import load
from skts.deep import ResNetClassifier, ShapeFormerClassifier
from skts.deep._layers import Padding

CASES = [
    ("ResNet", "ECG200"),
    ("ResNet", "GunPoint"),
    ("ResNet", "Fish"),
    ("ShapeFormer", "RacketSports"),
    ("ShapeFormer", "NATOPS"),
    ("ShapeFormer", "Epilepsy"),
]
SHORT, LONG = 100, 700


def train_plainly(
    network: nn.Module,
    forward: Callable[[Tensor, int], Tensor],
    X: np.ndarray,
    y: np.ndarray,
    n_updates: int,
) -> None:
    """Train with the data on the device, and without ever reading the loss."""
    inputs = torch.tensor(X, dtype=torch.float32, device="cuda")
    labels = torch.tensor(np.unique(y, return_inverse=True)[1], device="cuda")
    optimizer = torch.optim.Adam(network.cuda().train().parameters())
    for update_index in range(n_updates):
        rows = torch.randperm(len(X), device="cuda")[:BATCH_SIZE]
        scores = forward(inputs[rows], update_index)
        optimizer.zero_grad()
        nn.functional.cross_entropy(scores, labels[rows]).backward()
        optimizer.step()


def make_plain_loop(model: Any, X: np.ndarray, y: np.ndarray) -> Callable[[int], None]:
    if isinstance(model, ResNetClassifier):
        network = ResNet(X)
        network[-1] = nn.Linear(128, len(np.unique(y)))
        return partial(train_plainly, network, lambda x, _: network(x, None), X, y)
    # There is no other ShapeFormer to compare with, so the loop trains ours: one branch
    # in each update, with the search for matches on the device.
    network = copy.deepcopy(clone(model).set_params(max_updates=1).fit(X, y).network_)
    padding = Padding(np.full(BATCH_SIZE, X.shape[1]), torch.device("cuda"))

    def forward(x: Tensor, update_index: int) -> Tensor:
        return network(x.flatten(0, 1), padding, update_index % 2)

    return partial(train_plainly, network, forward, X, y)


def measure_rate(train: Callable[[int], Any]) -> float:
    """Return the updates a second. The difference of two budgets omits the setup."""

    def measure_seconds(n_updates: int) -> float:
        start = time.perf_counter()
        train(n_updates)
        torch.cuda.synchronize()
        return time.perf_counter() - start

    short = min(measure_seconds(SHORT) for _ in range(3))
    return (LONG - SHORT) / (min(measure_seconds(LONG) for _ in range(2)) - short)


def compare_rates(network: str, name: str) -> dict[str, str]:
    X, y = load(name)[:2]
    if network == "ResNet":
        model = ResNetClassifier(device="cuda", random_state=0)
    else:  # few candidates shorten the discovery, which is not timed
        model = ShapeFormerClassifier(
            max_candidates=2000, device="cuda", random_state=0
        )
    plain_rate = measure_rate(make_plain_loop(model, X, y))
    rate = measure_rate(lambda n: model.set_params(max_updates=n).fit(X, y))
    return {
        "Network": network,
        "Data set": f"{name} ({X.shape[1]} steps)",
        "skts": f"{rate:.0f}",
        "Plain loop": f"{plain_rate:.0f}",
        "Ratio": f"{rate / plain_rate:.1f}",
    }


if __name__ == "__main__":
    options = study_parser(__doc__).parse_args()
    print(torch.cuda.get_device_name(), "with PyTorch", torch.__version__)
    table = pd.DataFrame([compare_rates(*case) for case in CASES])
    report("gpu_training", table, options.save)
