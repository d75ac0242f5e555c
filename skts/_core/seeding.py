"""From a user's `random_state` to random numbers."""

import functools
import math

import numpy as np
from sklearn.utils import check_random_state

from skts._core.batch import FloatArray, IntArray

type Seed = int | np.random.RandomState | np.random.Generator | None
DISTRIBUTIONS = "gaussian", "laplace", "uniform"


def make_rng(random_state: Seed) -> np.random.Generator:
    """Derive a fast generator from a `random_state`."""
    entropy: IntArray
    if random_state is None:  # what `randint` draws from the global state, but faster
        entropy = np.random.get_bit_generator().random_raw(4).astype(np.uint32)
    elif isinstance(random_state, int):
        entropy = _get_cached_entropy(random_state)
    else:
        entropy = _draw_entropy(random_state)
    return np.random.Generator(np.random.SFC64(entropy))


def _draw_entropy(random_state: Seed) -> IntArray:
    if isinstance(random_state, np.random.Generator):
        return random_state.integers(2**32, size=4, dtype=np.uint32)
    return check_random_state(random_state).randint(2**32, size=4, dtype=np.uint32)


# Seeding a RandomState takes longer than resampling a small set.
_get_cached_entropy = functools.lru_cache(_draw_entropy)


def draw_unit_noise(
    rng: np.random.Generator, shape: tuple[int, ...], distribution: str = "gaussian"
) -> FloatArray:
    """Return float32 noise of mean 0 and standard deviation 1.

    NumPy vectorises float32 logarithms and sines, so transforming raw bits is several
    times faster than its ziggurat. Gaussian tails end at 6.7.
    """
    size = math.prod(shape)
    bits = rng.bit_generator.random_raw((size + 1) // 2).view(np.int32)
    uniform = bits.astype(np.float32)  # in [-1, 1], and never 0
    uniform += 0.5
    uniform *= 2.0**-31
    if distribution == "uniform":
        noise = uniform * math.sqrt(3)
    elif distribution == "laplace":
        noise = np.copysign(np.log(np.abs(uniform)), uniform) * math.sqrt(0.5)
    else:  # Box and Muller's transform
        first, second = uniform.reshape(2, -1)
        radius, angle = np.sqrt(-2 * np.log(np.abs(first))), second * math.pi
        noise = np.concatenate([radius * np.cos(angle), radius * np.sin(angle)])
    return noise[:size].reshape(shape)
