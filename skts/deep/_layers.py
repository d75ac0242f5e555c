"""Layers that never see padding.

Series pass between layers packed, as ``(total_steps, n_features)``. So statistics
cover real steps only, and convolutions get the memory order that they are fastest in.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from skts._core import FloatArray, IntArray


def as_tensor(values: FloatArray, device: torch.device | None = None) -> Tensor:
    """Copy an array to a float32 tensor."""
    return torch.tensor(values, dtype=torch.float32, device=device)


def check_no_overflow(output: FloatArray) -> FloatArray:
    """Return a fitted network's output, if it is finite."""
    if not np.isfinite(output).all():
        raise FloatingPointError(
            "The network overflowed, because X has far larger values than the training "
            "data. Pass X in the same units as the training data."
        )
    return output


def concatenate_ranges(starts: Tensor, lengths: Tensor, total: int) -> Tensor:
    """Return ``range(start, start + length)`` of each run, end to end.

    `total` is the sum of the lengths. It avoids a synchronisation with the device.
    """
    shifts = starts + lengths - lengths.cumsum(0)
    steps = torch.arange(total, device=starts.device)
    return steps + shifts.repeat_interleave(lengths, output_size=total)


class Padding:
    """Where the packed steps of a batch lie in ``(n_series, longest)``.

    `mask` marks the real steps. It is None if all are, and then nothing is copied.
    `device_lengths` holds the same `lengths`, if they are on the device already.
    """

    def __init__(
        self,
        lengths: IntArray,
        device: torch.device,
        device_lengths: Tensor | None = None,
    ) -> None:
        self.shape = n_series, longest = len(lengths), int(lengths.max())
        self.lengths = (
            torch.tensor(lengths, device=device)
            if device_lengths is None
            else device_lengths
        )
        self.mask = self.indices = None
        if lengths.min() < longest:
            self.mask = torch.arange(longest, device=device) < self.lengths[:, None]
            starts = torch.arange(n_series, device=device) * longest
            self.indices = concatenate_ranges(starts, self.lengths, int(lengths.sum()))

    def pad(self, packed: Tensor) -> Tensor:
        """Return ``(n_series, longest, ...)``, with zeros for padding."""
        if self.indices is not None:
            zeros = packed.new_zeros(self.shape[0] * self.shape[1], *packed.shape[1:])
            packed = zeros.index_copy_(0, self.indices, packed)
        return packed.unflatten(0, self.shape)

    def pack(self, padded: Tensor) -> Tensor:
        """Undo `pad`."""
        flat = padded.flatten(0, 1)
        return flat if self.indices is None else flat.index_select(0, self.indices)

    def mean(self, packed: Tensor) -> Tensor:
        """Average each series over its steps."""
        return self.pad(packed).sum(dim=1) / self.lengths[:, None]


class Convolution(nn.Conv2d):
    """A convolution that maps ``(n_series, length, n_features)`` to the same length."""

    def __init__(self, n_in: int, n_out: int, width: int, bias: bool = True) -> None:
        super().__init__(n_in, n_out, (1, width), padding=(0, width // 2), bias=bias)
        self.to(memory_format=torch.channels_last)

    def forward(self, series: Tensor) -> Tensor:
        if series.is_cuda:
            return self.multiply_windows(series)
        image = series[:, None].permute(0, 3, 1, 2)
        result = super().forward(image).permute(0, 2, 3, 1).squeeze(1)
        # An even width gives one step too many.
        return result if self.kernel_size[1] % 2 else result[:, 1:]

    def multiply_windows(self, series: Tensor) -> Tensor:
        """Convolve by one matrix product, on a GPU.

        Without TF32, cuDNN's deterministic algorithms include a two-dimensional FFT,
        which made ResNet's updates five times slower.
        """
        if (width := self.kernel_size[1]) > 1:
            padded = functional.pad(series, (0, 0, (width - 1) // 2, width // 2))
            series = padded.unfold(1, width, 1).mT.flatten(2)
        weight = self.weight.permute(0, 2, 3, 1).flatten(1)
        return functional.linear(series, weight, self.bias)


class BatchNorm(nn.BatchNorm1d):
    """Batch normalisation of packed steps, which a short training does not bias."""

    n_batches = 0

    def forward(self, packed: Tensor) -> Tensor:
        is_learning = self.training and len(packed) > 1
        self.n_batches += is_learning
        return functional.batch_norm(
            packed,
            self.running_mean,
            self.running_var,
            self.weight,
            self.bias,
            training=is_learning,
            momentum=max(self.momentum, 1 / max(self.n_batches, 1)),
        )


class NormalizedConvolution(nn.Module):
    """A convolution and batch normalisation of packed steps."""

    def __init__(self, n_in: int, n_out: int, width: int) -> None:
        super().__init__()
        self.convolution = Convolution(n_in, n_out, width, bias=False)
        self.norm = BatchNorm(n_out)

    def forward(self, packed: Tensor, padding: Padding) -> Tensor:
        return self.norm(padding.pack(self.convolution(padding.pad(packed))))


def make_lstm(n_in: int, n_units: int) -> nn.LSTM:
    """Return an LSTM layer whose forget gate starts open."""
    lstm = nn.LSTM(n_in, n_units, batch_first=True)
    nn.init.xavier_uniform_(lstm.weight_ih_l0)
    nn.init.orthogonal_(lstm.weight_hh_l0)
    nn.init.zeros_(lstm.bias_hh_l0)
    nn.init.zeros_(lstm.bias_ih_l0)
    nn.init.ones_(lstm.bias_ih_l0[n_units : 2 * n_units])  # the forget gate
    return lstm


def run_lstm(lstm: nn.LSTM, series: Tensor) -> Tensor:
    """Return the state at each step. Many CPUs have no LSTM in bfloat16."""
    with torch.autocast("cpu", enabled=False):
        return lstm(series.to(lstm.weight_ih_l0.dtype))[0]


def select_last_states(states: Tensor, padding: Padding) -> Tensor:
    """Return each padded series' value at its last real step."""
    return states[torch.arange(len(states), device=states.device), padding.lengths - 1]
