"""Random numbers that leave torch's global generator alone.

Each fit draws from a generator of its own, so fits on parallel threads stay
reproducible.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
import torch
from torch import Tensor, nn

_generator: ContextVar[torch.Generator] = ContextVar("generator")
_global_generator_lock = threading.RLock()


def draw_seed(rng: np.random.Generator) -> int:
    """Return a seed that both torch and scikit-learn take."""
    return int(rng.integers(2**32))


@contextmanager
def seed_layers(rng: np.random.Generator) -> Iterator[None]:
    """Fix the weights of the layers built inside, which only the global seed can."""
    with _global_generator_lock, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(draw_seed(rng))
        yield


@contextmanager
def seed_noise(rng: np.random.Generator, device: torch.device) -> Iterator[None]:
    """Fix what `Dropout` and `draw_normal` draw inside."""
    token = _generator.set(torch.Generator(device).manual_seed(draw_seed(rng)))
    try:
        yield
    finally:
        _generator.reset(token)


def draw_normal(shape: tuple[int, ...], like: Tensor) -> Tensor:
    """Return standard normal noise with the type and device of `like`."""
    return like.new_empty(shape).normal_(generator=_generator.get(None))


class Dropout(nn.Module):
    """Dropout that, on a CPU, spends 16 random bits on each value.

    Drawing a whole number for each value would take longer than the layers around it.
    """

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.n_dropped = min(round(rate * 2**16), 2**16 - 1)

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or self.n_dropped == 0:
            return values
        if not values.is_cpu:  # MPS cannot draw integers of 64 bits
            share = 1 - self.n_dropped / 2**16
            kept = torch.empty_like(values)
            kept.bernoulli_(share, generator=_generator.get(None))
            return values * kept.div_(share)
        words = values.new_empty(values.numel() // 4 + 1, dtype=torch.int64)
        words.random_(-(2**63), None, generator=_generator.get(None))
        # In the memory order of `values`, so that the product runs straight through.
        strides = torch.empty_like(values, device="meta").stride()
        draws = words.view(torch.int16).as_strided(values.shape, strides)
        is_kept = (draws >= self.n_dropped - 2**15).view(torch.uint8)
        scale = 2**16 / (2**16 - self.n_dropped)
        return values * is_kept.to(values.dtype).mul_(scale)
