"""The six networks of Iwana and Uchida's survey, as torch modules."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from skts.deep._layers import (
    BatchNorm,
    Convolution,
    NormalizedConvolution,
    Padding,
    make_lstm,
    run_lstm,
    select_last_states,
)
from skts.deep._training.randomness import Dropout

_WIDTHS = 8, 5, 3


def _initialize_weights(
    network: nn.Module, for_convolutions: Callable[..., Tensor]
) -> None:
    for layer in network.modules():
        if isinstance(layer, nn.Linear):
            nn.init.xavier_uniform_(layer.weight)
        elif isinstance(layer, Convolution):
            for_convolutions(layer.weight)
        if isinstance(layer, nn.Linear | Convolution) and layer.bias is not None:
            nn.init.zeros_(layer.bias)


def _make_dense_layers(sizes: Sequence[int], rates: Sequence[float]) -> list[nn.Module]:
    return [
        layer
        for (n_in, n_out), rate in zip(pairwise(sizes), rates, strict=True)
        for layer in (nn.Linear(n_in, n_out), nn.ReLU(inplace=True), Dropout(rate))
    ]


class _EqualLengthNetwork(nn.Module):
    def __init__(self, *layers: nn.Module) -> None:
        super().__init__()
        self.layers = nn.Sequential(*layers)
        _initialize_weights(self, nn.init.kaiming_uniform_)

    def forward(self, packed: Tensor, padding: Padding) -> Tensor:
        return self.layers(padding.pad(packed))


class MLP(_EqualLengthNetwork):
    """Dense layers, with dropout that grows from the input to the output."""

    def __init__(
        self, n_values: int, sizes: Sequence[int], dropout: float, n_classes: int
    ) -> None:
        rates = [dropout * 2 / 3] * (len(sizes) - 1) + [dropout]
        super().__init__(
            nn.Flatten(),
            Dropout(dropout / 3),
            *_make_dense_layers([n_values, *sizes], rates),
            nn.Linear(sizes[-1], n_classes),
        )


class _MaxPool(nn.Module):
    def forward(self, series: Tensor) -> Tensor:
        image = series[:, None].permute(0, 3, 1, 2)
        return nn.functional.max_pool2d(image, (1, 2)).permute(0, 2, 3, 1).squeeze(1)


class VGG(_EqualLengthNetwork):
    """Blocks of narrow convolutions that each halve the length, then dense layers."""

    def __init__(
        self,
        shape: tuple[int, int],
        filters: Sequence[int],
        sizes: Sequence[int],
        dropout: float,
        n_classes: int,
    ) -> None:
        length, n_in = shape
        layers = []
        for block, n_out in enumerate(filters):
            for _ in range(2 if block < 2 else 3):
                layers += [Convolution(n_in, n_out, 3), nn.ReLU()]
                n_in = n_out
            if length > 1:
                layers.append(_MaxPool())
                length //= 2
        super().__init__(
            *layers,
            nn.Flatten(),
            *_make_dense_layers([length * n_in, *sizes], [dropout] * len(sizes)),
            nn.Linear(sizes[-1], n_classes),
        )


class _ConvolutionStack(nn.ModuleList):
    """Three normalised convolutions, each followed by a ReLU."""

    def __init__(self, sizes: Sequence[int]) -> None:
        super().__init__(
            NormalizedConvolution(n_in, n_out, width)
            for (n_in, n_out), width in zip(pairwise(sizes), _WIDTHS, strict=True)
        )

    def forward(self, packed: Tensor, padding: Padding) -> Tensor:
        for layer in self:
            packed = layer(packed, padding).relu_()
        return packed


class _ResidualBlock(nn.Module):
    def __init__(self, n_in: int, n_out: int) -> None:
        super().__init__()
        self.stack = _ConvolutionStack([n_in, n_out, n_out, n_out])
        self.widen = None if n_in == n_out else Convolution(n_in, n_out, 1, bias=False)
        self.norm = BatchNorm(n_out)

    def forward(self, packed: Tensor, padding: Padding) -> Tensor:
        shortcut = packed if self.widen is None else self.widen(packed[None]).squeeze(0)
        return self.norm(shortcut).add_(self.stack(packed, padding)).relu_()


class ResNet(nn.Module):
    """Residual blocks, averaged over time."""

    def __init__(self, n_channels: int, filters: Sequence[int], n_classes: int) -> None:
        super().__init__()
        sizes = pairwise([n_channels, *filters])
        self.blocks = nn.ModuleList(_ResidualBlock(*pair) for pair in sizes)
        self.head = nn.Linear(filters[-1], n_classes)
        _initialize_weights(self, nn.init.xavier_uniform_)

    def forward(self, packed: Tensor, padding: Padding) -> Tensor:
        for block in self.blocks:
            packed = block(packed, padding)
        return self.head(padding.mean(packed))


def _reverse_series(padded: Tensor, padding: Padding) -> Tensor:
    """Reverse each series, leaving its padding at the end."""
    if padding.mask is None:
        return padded.flip(1)
    times = torch.arange(padding.shape[1], device=padded.device)
    sources = (padding.lengths[:, None] - 1 - times) % padding.shape[1]
    return padded.gather(1, sources[..., None].expand_as(padded))


class Recurrent(nn.Module):
    """LSTM layers in one or both directions, read at their final states.

    Each direction is an LSTM of its own that meets the padding last, since torch's
    packed sequences miss its fast CPU kernel.
    """

    def __init__(
        self,
        n_channels: int,
        n_units: int,
        n_layers: int,
        n_directions: int,
        n_classes: int,
    ) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            nn.ModuleList(make_lstm(n_in, n_units) for _ in range(n_directions))
            for n_in in [n_channels] + [n_directions * n_units] * (n_layers - 1)
        )
        self.head = nn.Linear(n_directions * n_units, n_classes)
        _initialize_weights(self, nn.init.xavier_uniform_)

    def forward(self, packed: Tensor, padding: Padding) -> Tensor:
        series = padding.pad(packed)
        for layer in self.layers:
            forward = run_lstm(layer[0], series)
            backward = [
                run_lstm(lstm, _reverse_series(series, padding)) for lstm in layer[1:]
            ]
            if layer is not self.layers[-1]:
                series = torch.cat(
                    [forward, *(_reverse_series(s, padding) for s in backward)], 2
                )
        finals = [
            select_last_states(states, padding) for states in (forward, *backward)
        ]
        return self.head(torch.cat(finals, dim=1))


class LSTMFCN(nn.Module):
    """Convolutions averaged over time, beside an LSTM that steps over the channels."""

    def __init__(
        self,
        shape: tuple[int, int],
        filters: Sequence[int],
        n_units: int,
        dropout: float,
        n_classes: int,
    ) -> None:
        super().__init__()
        length, n_channels = shape
        self.stack = _ConvolutionStack([n_channels, *filters])
        self.lstm = make_lstm(length, n_units)
        self.dropout = Dropout(dropout)
        self.head = nn.Linear(filters[-1] + n_units, n_classes)
        _initialize_weights(self, nn.init.kaiming_uniform_)

    def forward(self, packed: Tensor, padding: Padding) -> Tensor:
        convolved = padding.mean(self.stack(packed, padding))
        state = run_lstm(self.lstm, padding.pad(packed).mT)[:, -1]
        return self.head(torch.cat([convolved, self.dropout(state)], dim=1))
