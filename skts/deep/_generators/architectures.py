"""The GAN's generators and discriminators.

A generator maps codes and labels to ``(n_series, length, n_channels)``. A discriminator
maps series and labels to a logit for each class. All are built from the same sizes.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from skts.deep._generators.networks import ConvDecoder, ConvEncoder
from skts.deep._layers import Convolution, make_lstm
from skts.deep._training.randomness import draw_normal

_SLOPE = 0.2
_UNITS_PER_FILTER = 4
_N_FRAMES = 8
_INSTANCE_NOISE = 0.5


def _make_class_embedding(n_classes: int, n_units: int) -> nn.Embedding:
    embedding = nn.Embedding(n_classes, n_units)
    nn.init.normal_(embedding.weight, std=0.5)
    return embedding


def _make_dense_layers(n_units: int, n_out: int) -> nn.Module:
    return nn.Sequential(
        nn.LeakyReLU(_SLOPE),
        nn.Linear(n_units, n_units),
        nn.LeakyReLU(_SLOPE),
        nn.Linear(n_units, n_out),
    )


class _ClassLinear(nn.Module):
    """A linear map of the code for each class, since classes vary in different ways."""

    def __init__(self, n_classes: int, n_in: int, n_out: int) -> None:
        super().__init__()
        self.register_buffer("one_hot", torch.eye(n_classes))
        weight = torch.empty(n_classes * n_in, n_out).uniform_(-1, 1) / n_in**0.5
        self.weight = nn.Parameter(weight)
        self.bias = _make_class_embedding(n_classes, n_out)

    def forward(self, codes: Tensor, labels: Tensor) -> Tensor:
        by_class = self.one_hot[labels][..., None] * codes[:, None]
        return torch.addmm(self.bias(labels), by_class.flatten(1), self.weight)


class DenseGenerator(nn.Module):
    """Two hidden layers, and an output for each value of the series."""

    def __init__(
        self, shape: tuple[int, int], n_classes: int, n_filters: int, n_in: int
    ) -> None:
        super().__init__()
        self.shape, n_units = shape, _UNITS_PER_FILTER * n_filters
        self.project = _ClassLinear(n_classes, n_in, n_units)
        self.layers = _make_dense_layers(n_units, math.prod(shape))

    def forward(self, codes: Tensor, labels: Tensor) -> Tensor:
        return self.layers(self.project(codes, labels)).unflatten(1, self.shape)


class RecurrentGenerator(nn.Module):
    """An LSTM that writes a frame of several time steps from each of its states.

    With a state for each time step, it would be slow, and long series would end flat.
    """

    def __init__(
        self, shape: tuple[int, int], n_classes: int, n_filters: int, n_in: int
    ) -> None:
        super().__init__()
        (self.length, self.n_channels), n_units = shape, 2 * n_filters
        frame_size = math.ceil(self.length / _N_FRAMES) * self.n_channels
        self.project = _ClassLinear(n_classes, n_in, _N_FRAMES * n_units)
        self.lstm = make_lstm(n_units, n_units)
        self.output = nn.Linear(n_units, frame_size)

    def forward(self, codes: Tensor, labels: Tensor) -> Tensor:
        inputs = functional.leaky_relu(self.project(codes, labels), _SLOPE)
        frames = self.output(self.lstm(inputs.unflatten(1, (_N_FRAMES, -1)))[0])
        return frames.reshape(len(codes), -1, self.n_channels)[:, : self.length]


class SpectrogramGenerator(nn.Module):
    """A convolution over frames gives a short-time Fourier transform, which it inverts.

    The transform is complex, so no phases have to be estimated from magnitudes.
    """

    def __init__(
        self, shape: tuple[int, int], n_classes: int, n_filters: int, n_in: int
    ) -> None:
        super().__init__()
        (self.length, self.n_channels), n_maps = shape, 2 * n_filters
        self.hop = math.ceil(self.length / (_N_FRAMES - 1))
        self.project = _ClassLinear(n_classes, n_in, _N_FRAMES * n_maps)
        self.convolution = Convolution(n_maps, n_maps, 3)
        self.output = nn.Linear(n_maps, self.n_channels * (self.hop + 1) * 2)
        self.register_buffer("window", torch.hann_window(2 * self.hop))

    def make_spectrogram(self, codes: Tensor, labels: Tensor) -> Tensor:
        """Return ``(n_series, n_frames, n_channels, n_frequencies)``."""
        maps = functional.leaky_relu(self.project(codes, labels), _SLOPE)
        maps = self.convolution(maps.unflatten(1, (_N_FRAMES, -1)))
        parts = self.output(functional.leaky_relu(maps, _SLOPE))
        return torch.view_as_complex(parts.unflatten(2, (self.n_channels, -1, 2)))

    def forward(self, codes: Tensor, labels: Tensor) -> Tensor:
        frames = torch.fft.irfft(self.make_spectrogram(codes, labels), norm="ortho")
        # Overlap-add. Hann windows that overlap by half sum to one.
        heads, tails = (frames * self.window).chunk(2, dim=3)
        return (tails[:, :-1] + heads[:, 1:]).mT.flatten(1, 2)[:, : self.length]


class DenseDiscriminator(nn.Module):
    """Two hidden layers that read a series and its label."""

    def __init__(self, shape: tuple[int, int], n_classes: int, n_filters: int) -> None:
        super().__init__()
        n_units = _UNITS_PER_FILTER * n_filters
        self.project = nn.Linear(math.prod(shape), n_units, bias=False)
        self.bias = _make_class_embedding(n_classes, n_units)
        self.layers = _make_dense_layers(n_units, n_classes)

    def forward(self, series: Tensor, labels: Tensor) -> Tensor:
        return self.layers(self.project(series.flatten(1)) + self.bias(labels))


class ConvDiscriminator(ConvEncoder):
    """Two strided convolutions of a series with instance noise, and of its label."""

    def __init__(self, shape: tuple[int, int], n_classes: int, n_filters: int) -> None:
        super().__init__(shape, n_classes, n_filters, n_classes)

    def forward(self, series: Tensor, labels: Tensor) -> Tensor:
        noisy = series + _INSTANCE_NOISE * draw_normal(series.shape, series)
        return super().forward(noisy, labels)


GENERATORS = {
    "dense": DenseGenerator,
    "convolutional": ConvDecoder,
    "recurrent": RecurrentGenerator,
    "spectrogram": SpectrogramGenerator,
}
DISCRIMINATORS = {"dense": DenseDiscriminator, "convolutional": ConvDiscriminator}
