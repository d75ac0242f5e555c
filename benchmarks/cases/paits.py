"""PAITS's updates beside a plain PyTorch loop over padded batches."""

from functools import partial

import numpy as np
import torch
from torch import nn

from benchmarks.cases.networks import BATCH_SIZE, measure_torch_megabytes
from benchmarks.timing import Case
from skts.deep import PAITSClassifier

WIDTH = 48  # PyTorch's layer needs a multiple of the number of heads


def make_two_layers(*sizes: int) -> nn.Module:
    return nn.Sequential(nn.Linear(*sizes[:2]), nn.Tanh(), nn.Linear(*sizes[1:]))


class Plain(nn.Module):
    """The same network, less the static features, on PyTorch's own layers."""

    def __init__(self, n_variables: int) -> None:
        super().__init__()
        self.times, self.values = (
            make_two_layers(1, 6, WIDTH),
            make_two_layers(1, 6, WIDTH),
        )
        self.variables = nn.Embedding(n_variables, WIDTH)
        block = nn.TransformerEncoderLayer(WIDTH, 4, 2 * WIDTH, 0.2, batch_first=True)
        block.self_attn.dropout = block.dropout.p = 0  # as ours, so attention is fused
        self.blocks = nn.TransformerEncoder(block, 2)
        self.score = make_two_layers(WIDTH, 2 * WIDTH, 1)
        n_outputs = max(n_variables, 32)
        self.head = nn.Sequential(nn.Linear(WIDTH, n_outputs), nn.Linear(n_outputs, 2))

    def forward(self, triplets: torch.Tensor) -> torch.Tensor:
        is_padding = triplets[..., 0].isnan()
        times, codes, values = triplets.nan_to_num().split(1, dim=2)
        x = (
            self.times(times)
            + self.values(values)
            + self.variables(codes[..., 0].long())
        )
        x = self.blocks(x, src_key_padding_mask=is_padding)
        weights = self.score(x).masked_fill(is_padding[..., None], -1e30).softmax(dim=1)
        return self.head((weights * x).sum(dim=1))


def run_plain_epoch(X: list, y: np.ndarray) -> nn.Module:
    names = np.unique(np.concatenate([record.variables for record in X]))
    records = [
        torch.tensor(
            np.c_[record.times, names.searchsorted(record.variables), record.values]
        ).float()
        for record in X
    ]
    network, labels = Plain(len(names)), torch.tensor(y)
    optimizer = torch.optim.Adam(network.parameters())
    for rows in torch.randperm(len(X)).split(BATCH_SIZE):
        batch = nn.utils.rnn.pad_sequence([records[row] for row in rows], True, np.nan)
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(batch), labels[rows]).backward()
        optimizer.step()
    return network


def check_weight_counts(ours: PAITSClassifier, theirs: nn.Module) -> None:
    own = (w for name, w in ours.network_.named_parameters() if "statics" not in name)
    sizes = [sum(w.numel() for w in group) for group in (own, theirs.parameters())]
    assert abs(sizes[0] / sizes[1] - 1) < 0.05


def epoch_case(name: str, X, y) -> Case:
    model = PAITSClassifier(
        forecast_weight=0,
        augment_fine_tuning=False,
        width=WIDTH,
        max_triplets=None,
        max_epochs=1,
        device="cpu",
    )
    peers = {"plain PyTorch loop": partial(run_plain_epoch, X, y)}
    ours = partial(model.fit, X, y)
    return Case(ours, peers, check_weight_counts, peak=measure_torch_megabytes)
