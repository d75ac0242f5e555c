"""The search for shapelets' best matches in tensor operations, for a GPU."""

import numpy as np
import torch
from torch import Tensor, nn

from skts._core import iter_chunks
from skts.deep._layers import as_tensor
from skts.shapelets import Matcher

# The windows of a few shapelets are compared at a time, about this many values.
_VALUES_PER_CHUNK = 2**25


class TensorSearch(nn.Module):
    """Computes what `Matcher.match` does, for series of one length."""

    def __init__(self, matcher: Matcher) -> None:
        super().__init__()
        self.window, self.min_length = int(matcher.window), int(matcher.lengths.min())
        # A short shapelet repeats its last step, which adds nothing to a complexity.
        lengths, steps = matcher.lengths[:, None], np.arange(matcher.lengths.max())
        clipped_steps = np.minimum(steps, lengths - 1)
        indices = {
            "lengths": lengths,
            "steps": clipped_steps,
            "value_indices": matcher.firsts[:, None] + clipped_steps,
            "channels": matcher.channels[:, None, None],
            "origins": matcher.starts[:, None],
        }
        for name, values in indices.items():
            self.register_buffer(name, torch.tensor(values))
        self.register_buffer("mask", as_tensor(1.0 * (steps < lengths))[:, None])
        self.register_buffer(
            "floors", as_tensor(matcher.floors[matcher.channels, None])
        )

    @torch.no_grad()
    def forward(self, series: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        """Return the best matches' distances and starts, ``(n_series, n_shapelets)``.

        `series` is ``(n_series, length, n_channels)``. `values` holds the shapelets.
        """
        n_series, length, _ = series.shape
        n_starts = min(2 * self.window, max(length - self.min_length, 0)) + 1
        last_starts = (length - self.lengths).clamp(min=0)
        lowest = last_starts.minimum((self.origins - self.window).clamp(min=0))
        highest = last_starts.minimum(self.origins + self.window)
        starts = highest.minimum(lowest + torch.arange(n_starts, device=series.device))
        shapelets = values[self.value_indices][:, None]
        complexities = _sum_squared_changes(shapelets) + self.floors

        parts = []
        chunk_size = _VALUES_PER_CHUNK // (n_series * n_starts * self.steps.shape[1])
        for chunk in iter_chunks(len(starts), chunk_size):
            times = starts[chunk, :, None] + self.steps[chunk, None]
            windows = series[:, times.clamp(max=length - 1), self.channels[chunk]]
            ratios = _sum_squared_changes(windows) + self.floors[chunk]
            ratios /= complexities[chunk]
            errors = windows.sub_(shapelets[chunk]).mul_(self.mask[chunk]).square_()
            parts.append(errors.sum(dim=3) * ratios.maximum(1 / ratios))
        squared_distances, best = torch.cat(parts, dim=1).min(dim=2)
        return squared_distances.sqrt(), lowest.T + best


def _sum_squared_changes(values: Tensor) -> Tensor:
    return values.diff().square_().sum(dim=-1)
