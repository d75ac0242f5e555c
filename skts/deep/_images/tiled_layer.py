"""A tiled convolution with square-root pooling, and its pretraining by TICA.

TICA is topographic independent component analysis.
"""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional

_EPSILON = 1e-8
_MIN_STEP_SIZE = 1e-4


def _orthonormalize_rows(weights: Tensor) -> Tensor:
    """Return the nearest matrices with orthonormal rows: (W W')^(-1/2) W."""
    left, _, right = torch.linalg.svd(weights.cpu(), full_matrices=False)
    return (left @ right).to(weights.device)


def _compute_principal_components(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Return the rising variances of centred rows, and their axes as columns."""
    # With many channels, the products of the rows make the smaller matrix.
    is_wide = rows.shape[1] > len(rows)
    products = rows @ rows.T if is_wide else rows.T @ rows
    variances, axes = torch.linalg.eigh(products.cpu().double() / len(rows))
    if is_wide:
        axes = functional.normalize(rows.T.cpu().double() @ axes, dim=0)
    return variances, axes


class TiledLayer(nn.Module):
    """Linear filters that repeat every `tile_size` pixels, pooled by their energy.

    `weights` is ``(tile_size**2, n_maps, n_components)``: for each position in a tile,
    orthonormal filters of the whitened patch. The whitening is learned from `images`.
    """

    weights: Tensor

    def __init__(
        self,
        images: Tensor,
        n_maps: int,
        n_components: int,
        kernel_size: int,
        tile_size: int,
        pool_size: int,
        generator: torch.Generator,
    ) -> None:
        super().__init__()
        self.kernel_size, self.tile_size = kernel_size, tile_size
        self.pool_size = pool_size
        self.register_buffer("mean", images.mean((0, 2, 3), keepdim=True))
        self.register_buffer("whitening", self._fit_whitening(images, n_components))
        shape = tile_size**2, n_maps, len(self.whitening)
        weights = torch.randn(shape, generator=generator, dtype=torch.float32)
        self.register_buffer("weights", _orthonormalize_rows(weights).to(images.device))

    def forward(self, images: Tensor) -> Tensor:
        return (
            self._sum_pools(self.compute_responses(images).square()) + _EPSILON
        ).sqrt()

    def filters(self) -> Tensor:
        """Return ``(tile_size**2, n_maps, n_channels, kernel_size, kernel_size)``."""
        flat = self.weights @ self.whitening
        return flat.unflatten(2, (-1, self.kernel_size, self.kernel_size))

    def compute_responses(self, images: Tensor) -> Tensor:
        """Return the linear responses, by one convolution with a tile's stride."""
        pad_size = self.tile_size - 1
        shifted = [
            functional.pad(filters, (column, pad_size - column, row, pad_size - row))
            for position, filters in enumerate(self.filters())
            for row, column in [divmod(position, self.tile_size)]
        ]
        padded = functional.pad(images - self.mean, (0, pad_size, 0, pad_size))
        kernels = torch.stack(shifted, dim=1).flatten(0, 1)
        tiles = functional.conv2d(padded, kernels, stride=self.tile_size)
        height, width = (side - self.kernel_size + 1 for side in images.shape[2:])
        return functional.pixel_shuffle(tiles, self.tile_size)[..., :height, :width]

    def iter_descent_steps(self, images: Tensor) -> Iterator[float]:
        """Lower the mean pooled response step by step, and yield each value of it.

        `images` are crops, little larger than what one pool sees.
        """
        # The whitening is fixed, so the steps need no convolution of their own.
        kernels = self.whitening.unflatten(1, (-1, self.kernel_size, self.kernel_size))
        components = functional.conv2d(images - self.mean, kernels)
        components = components.permute(2, 3, 1, 0).contiguous()
        # On small images, one product pools faster than many sums.
        shape = components.shape[:2]
        units = torch.eye(shape.numel()).to(components).view(-1, *shape)
        pools = self._sum_pools(units).flatten(1).T
        value, gradient = self._compute_objective(components, pools, self.weights)
        yield value
        step = 1.0
        while step > _MIN_STEP_SIZE and gradient.any():
            trial = _orthonormalize_rows(
                self.weights - step * gradient / gradient.norm()
            )
            trial_value, trial_gradient = self._compute_objective(
                components, pools, trial
            )
            if trial_value < value:
                self.weights, value, gradient = trial, trial_value, trial_gradient
                step *= 1.25
                yield value
            else:
                step /= 2

    def _sum_pools(self, maps: Tensor) -> Tensor:
        # Sums along each axis in turn are several times faster than torch's pooling.
        for axis in -2, -1:
            size = maps.shape[axis] - self.pool_size + 1
            shifted = [
                maps.narrow(axis, offset, size) for offset in range(self.pool_size)
            ]
            maps = sum(shifted[1:], start=shifted[0])
        return maps

    def _compute_objective(
        self, components: Tensor, pools: Tensor, weights: Tensor
    ) -> tuple[float, Tensor]:
        """Return TICA's objective, and its gradient along the constraint.

        `components` is ``(height, width, n_components, n_images)``, and each row of
        `pools` marks the units of one pool.
        """
        height, width = components.shape[:2]
        with torch.enable_grad():
            tile = weights.detach().requires_grad_()
            square = tile.unflatten(0, (self.tile_size, -1))
            units = square.repeat(height, width, 1, 1)[:height, :width]
            energy = (units @ components).square().view(height * width, -1)
            objective = (pools @ energy + _EPSILON).sqrt().mean()
            (gradient,) = torch.autograd.grad(objective, tile)
        overlap = gradient @ weights.mT
        return objective.item(), gradient - (overlap + overlap.mT) @ weights / 2

    def _fit_whitening(self, images: Tensor, n_components: int) -> Tensor:
        """Return the map from a patch to its leading components, of unit variance."""
        # Patches that overlap in most of their pixels add little but work.
        size, stride = self.kernel_size, -(-self.kernel_size // 3)
        patches = (images - self.mean).unfold(2, size, stride).unfold(3, size, stride)
        rows = patches.permute(0, 2, 3, 1, 4, 5).flatten(3).flatten(0, 2)
        variances, axes = _compute_principal_components(rows)
        floor = 1e-5 * variances[-1] + _EPSILON
        whitening = (axes * variances.clamp(min=floor).rsqrt()).T[-n_components:]
        # Rounding decides the sign of an eigenvector, and must not decide the filters.
        signs = (whitening @ torch.arange(len(axes)).double().cos()).sign()
        return (signs[:, None] * whitening).to(images.device, torch.float32)
