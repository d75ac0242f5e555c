"""Soft-DTW as a PyTorch loss."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from skts._core import Batch, public, rules
from skts._elastic import Pairs, compute_soft_dtw_gradients

_PARAMETERS = "gamma", "divergence", "radius", "n_jobs"


@public
class SoftDTWLoss(nn.Module):
    """A PyTorch loss that compares two series after aligning them in time.

    Soft dynamic time warping (soft-DTW) is a smooth minimum, over all alignments, of
    the summed squared differences. Unlike the squared error, it gives little penalty to
    a forecast that has the right shape but comes a few time steps late.

    Parameters
    ----------
    gamma : float, default=1.0
        The smoothing, in the squared units of the series. Small values approach the
        squared DTW distance.
    divergence : bool, default=False
        Whether to subtract the mean of each series' value with itself. The loss is
        then zero for equal series. Otherwise it may be negative, and favours smooth
        series.
    radius : int, float or None, default=None
        How far an alignment may leave the diagonal, in time steps or as a share of the
        length. None allows any alignment.
    n_jobs : int, default=None
        The number of threads. None means one, and -1 means all processors.

    See Also
    --------
    skts.metrics.soft_dtw : The same value for two arrays.
    skts.barycenters.soft_dba : The series that minimises it over a set of series.

    Notes
    -----
    The loss is computed on the CPU in float64, and returned on the device of the input.
    It has first derivatives only. A pair with a NaN or an infinity has the loss NaN.

    References
    ----------
    Cuturi and Blondel, "Soft-DTW: a differentiable loss function for time-series",
    ICML 2017.

    Blondel, Mensch and Vert, "Differentiable divergences between time series",
    AISTATS 2021.

    Examples
    --------
    >>> import torch
    >>> from skts.deep import SoftDTWLoss
    >>> a = torch.tensor([[0.0, 1, 0, 0], [0, 0, 1, 0]], requires_grad=True)
    >>> b = torch.tensor([[0.0, 1, 0, 0], [0, 3, 0, 0]])
    >>> losses = SoftDTWLoss(0.01, divergence=True)(a, b)
    >>> losses.round().tolist()
    [0.0, 4.0]
    >>> losses.mean().backward()
    >>> a.grad.shape
    torch.Size([2, 4])
    """

    def __init__(
        self,
        gamma: rules.Positive = 1.0,
        *,
        divergence: bool = False,
        radius: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__()
        self.gamma, self.divergence = gamma, divergence
        self.radius, self.n_jobs = radius, n_jobs
        parameters = {name: getattr(self, name) for name in _PARAMETERS}
        rules.check("SoftDTWLoss", rules.get_rules(SoftDTWLoss.__init__), **parameters)

    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        """Return the loss of each pair of series, ``a[i]`` and ``b[i]``.

        Parameters
        ----------
        a : Tensor of shape (n_series, n_timestamps, n_channels)
            The first series of each pair. Without the last axis, they are univariate.
        b : Tensor of shape (n_series, n_other_timestamps, n_channels)
            The second series, which may have another length.

        Returns
        -------
        losses : Tensor of shape (n_series,)
            Take their mean before you call ``backward``.
        """
        a, b = _check_series(a, "a"), _check_series(b, "b")
        if a.shape[::2] != b.shape[::2]:
            raise ValueError(
                f"a has shape {tuple(a.shape)} and b has shape {tuple(b.shape)}, but "
                "both must be (n_series, n_timestamps, n_channels), with equal "
                "n_series and n_channels. If the channels come before time, pass a.mT "
                "and b.mT."
            )
        losses = self._compute_values(a, b)
        if self.divergence:
            self_values = self._compute_values(a, a) + self._compute_values(b, b)
            losses = losses - self_values / 2
        # Half precision overflows at the sums that long series give.
        dtype = torch.promote_types(torch.result_type(a, b), torch.float32)
        return losses.to(dtype).to(a.device)

    def extra_repr(self) -> str:
        return ", ".join(f"{name}={getattr(self, name)!r}" for name in _PARAMETERS)

    def _compute_values(self, a: Tensor, b: Tensor) -> Tensor:
        a, b = a.cpu().double(), b.cpu().double()
        options = float(self.gamma), self.radius, self.n_jobs
        needs_gradient = torch.is_grad_enabled() and (
            a.requires_grad or b.requires_grad
        )
        return _SoftDTW.apply(a, b, options, needs_gradient)


class _SoftDTW(torch.autograd.Function):
    """One pass of the kernel gives the values and the gradients, which are saved."""

    @staticmethod
    def forward(
        context: Any,
        a: Tensor,
        b: Tensor,
        options: tuple[Any, ...],
        needs_gradient: bool,
    ) -> Tensor:
        gamma, radius, n_jobs = options
        arrays = [tensor.numpy(force=True) for tensor in (a, b)]
        is_finite = np.all([np.isfinite(array).all((1, 2)) for array in arrays], axis=0)
        if not is_finite.all():  # the kernels require finite values
            arrays = [np.where(is_finite[:, None, None], array, 0) for array in arrays]
        x, y = (Batch.from_dense(np.ascontiguousarray(array)) for array in arrays)
        if needs_gradient:
            values, *batches = compute_soft_dtw_gradients(x, y, gamma, radius, n_jobs)
            gradients = [batch.to_dense() for batch in batches]
            for gradient in gradients:
                gradient[~is_finite] = np.nan
            context.save_for_backward(*map(torch.from_numpy, gradients))
        else:
            rows = np.arange(len(x))
            values = Pairs(x, y, rows, rows, radius, n_jobs).compute_soft_costs(gamma)
        return torch.from_numpy(np.where(is_finite, values, np.nan))

    @staticmethod
    @once_differentiable
    def backward(context: Any, output_gradient: Tensor) -> tuple[Tensor | None, ...]:
        factors = output_gradient[:, None, None]
        return *(factors * gradient for gradient in context.saved_tensors), None, None


def _check_series(series: Tensor, name: str) -> Tensor:
    """Return a tensor of shape ``(n_series, n_timestamps, n_channels)``."""
    if not isinstance(series, Tensor) or series.is_complex():
        raise TypeError(
            f"{name} must be a torch.Tensor of real numbers. Convert an array with "
            "torch.as_tensor, or pass it to skts.metrics.soft_dtw."
        )
    if series.ndim not in (2, 3) or not series.numel():
        raise ValueError(
            f"{name} has shape {tuple(series.shape)}, but must be (n_series, "
            "n_timestamps, n_channels) or (n_series, n_timestamps), with no empty "
            f"axis. For one series, pass {name}[None]."
        )
    return series[..., None] if series.ndim == 2 else series
