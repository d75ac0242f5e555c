"""Branches of tiled layers, and the crops of images on which they are pretrained."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from skts._core import FloatArray, iter_chunks
from skts.deep._images.base import Images

# A layer has a few hundred weights, so this many crops suffice for any training set.
_N_CROPS = 256
# Images are taken a few at a time, about this many pixels.
_PIXELS_PER_CHUNK = 2**15
# The side of the blocks over which the features are averaged.
_BLOCK_SIZE = 3
# Responses are whitened, so this is small. It keeps flat regions from dominating.
_LOG_OFFSET = 0.01


class TiledNetwork(nn.Module):
    """Stacks of tiled layers side by side, which map images to rows of features.

    Branch ``i`` reads the channels ``channels[i]``. Whitening keeps only the strongest
    patterns of its input, so a channel needs its own branch to be seen for certain.
    But pooled energy has no sign: only a branch of all channels can tell a difference
    field from its negative, and so a rising series from a falling one.
    """

    def __init__(self, n_channels: int, mode: str) -> None:
        super().__init__()
        separate, joint = (
            [slice(index, index + 1) for index in range(n_channels)],
            [slice(None)],
        )
        modes = {"separate": separate, "joint": joint, "both": separate + joint}
        self.channels = modes[mode] if n_channels > 1 else joint
        self.branches = nn.ModuleList(nn.Sequential() for _ in self.channels)

    def forward(self, images: Tensor) -> Tensor:
        features = []
        for channels, branch in zip(self.channels, self.branches, strict=True):
            maps = images[:, channels]
            for layer in branch:
                maps = layer(maps)
                logs = (maps + _LOG_OFFSET).log()
                side = min(_BLOCK_SIZE, *logs.shape[2:])
                blocks = functional.avg_pool2d(logs, side, ceil_mode=True)
                features.append(blocks.flatten(1))
        return torch.cat(features, dim=1)


def split_images(images: Images) -> list[Images]:
    """Split the images into parts of a few each, which share their memory."""
    size = _PIXELS_PER_CHUNK // math.prod(images.values.shape[1:3])
    return [Images(images.values[part]) for part in iter_chunks(len(images), size)]


def sample_crops(
    images: Images,
    weights: FloatArray,
    side: int,
    tile_size: int,
    rng: np.random.Generator,
) -> Images:
    """Return crops that start on a tile, of each image in proportion to its weight.

    Sampling is systematic, in an order that depends only on the pixels. So neither the
    order of the images matters, nor whether one is repeated or has a larger weight.
    """
    pixels = images.values
    probe = rng.normal(size=pixels.shape[1:3])
    # Sorting channel by channel keeps the order independent of their units.
    order = np.lexsort(np.einsum("hw,nhwc->cn", probe, pixels)[::-1])
    ends = np.cumsum(weights[order])
    points = (np.arange(_N_CROPS) + rng.random()) / _N_CROPS * ends[-1]
    rows = order[np.searchsorted(ends, points)]
    shape = np.minimum(side, pixels.shape[1:3])
    windows = np.lib.stride_tricks.sliding_window_view(pixels, shape, axis=(1, 2))
    windows = windows[:, ::tile_size, ::tile_size]
    tops, lefts = rng.integers(windows.shape[1:3], size=(_N_CROPS, 2)).T
    return Images(windows[rows, tops, lefts].transpose(0, 2, 3, 1))
