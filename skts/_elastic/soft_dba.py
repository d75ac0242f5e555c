"""Soft-DTW barycenters (Cuturi and Blondel, 2017)."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import minimize

from skts._core import (
    Batch,
    FloatArray,
    IntArray,
    compute_channel_scales,
    rules,
    track_progress,
)
from skts._elastic.matrix import compute_self_radii
from skts._elastic.members import Members
from skts._elastic.pairs import Pairs

GAMMA = rules.one_of("scale") | rules.POSITIVE
_GAMMA_PER_VARIANCE = 0.01


def resolve_gamma(gamma: float | str, series: Batch, weights: FloatArray) -> float:
    """Turn ``"scale"`` into a fixed share of the data's variance."""
    if isinstance(gamma, str):
        scales = compute_channel_scales(series, weights)[1]
        return _GAMMA_PER_VARIANCE * (float(scales @ scales) or 1)
    return float(gamma)


def refine_soft_dba(
    starts: Batch,
    series: Batch,
    members: Members,
    *,
    gamma: float,
    radius: float | None,
    max_iter: int,
    tol: float,
    divergence: bool = False,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> tuple[Batch, int]:
    """Return float64 barycenters improved by L-BFGS, and its most iterations.

    They minimise the weighted soft-DTW values to their members, or the `divergence`.
    """
    centres = starts.astype(np.float64, copy=True)
    n_iter = 0
    for owner in np.unique(members.owners) if max_iter else []:
        owner_members, centre = members.select_owner(owner), centres[owner]
        batch = series.take(owner_members.rows).astype(np.float64)
        # In the data's own unit, the optimiser takes the same steps at any scale.
        unit = batch.compute_spread(owner_members.weights, default=gamma**0.5)
        batch.values /= unit
        weights = owner_members.weights / owner_members.weights.sum()
        objective = _make_objective(
            centre.shape, batch, weights, gamma / unit**2, divergence, radius, n_jobs
        )
        ticks = iter(track_progress(range(max_iter), verbose, "Averaging"))
        result = minimize(
            objective,
            centre.ravel() / unit,
            jac=True,
            method="L-BFGS-B",
            tol=tol,
            callback=lambda _, ticks=ticks: next(ticks, None),
            options={"maxiter": max_iter},
        )
        centre[:] = result.x.reshape(centre.shape) * unit
        n_iter = max(n_iter, result.nit, 1)
    return centres, n_iter


def _make_objective(
    shape: tuple[int, ...],
    series: Batch,
    weights: FloatArray,
    gamma: float,
    divergence: bool,
    radius: float | None,
    n_jobs: int | None,
) -> Callable[[FloatArray], tuple[float, FloatArray]]:
    """Return the function from a flattened centre to its objective and gradient."""
    rows, centre = np.arange(len(series)), Batch.from_dense(np.zeros((1, *shape)))
    terms = [(Pairs(centre, series, 0 * rows, rows, radius, n_jobs), weights, 1.0)]
    if divergence:
        radii: IntArray | None = None
        band_weights: Any = np.ones(1)
        if radius is not None:
            bands = compute_self_radii(radius, series.lengths, centre.lengths)
            radii, inverse = np.unique(bands, return_inverse=True)
            band_weights = np.bincount(inverse, weights)
        rows = np.zeros(len(band_weights), dtype=np.int64)
        # The value of the self term counts half, but both of its sides move.
        pairs = Pairs(centre, centre, rows, rows, radii, n_jobs)
        terms.append((pairs, -band_weights, 0.5))

    def compute_objective(flat: FloatArray) -> tuple[float, FloatArray]:
        centre.values[:] = flat.reshape(shape)
        value, gradient = 0.0, np.zeros(len(flat))
        for pairs, pair_weights, factor in terms:
            costs, gradients = pairs.compute_soft_gradients(gamma)
            value += factor * float(pair_weights @ costs)
            gradient += pair_weights @ gradients.values.reshape(len(pairs), -1)
        return value, gradient

    return compute_objective


def divide_by_length(members: Members, series: Batch, centres: Batch) -> Members:
    """Divide weights by length, since soft-DTW's smoothing grows with it."""
    # A very short series still meets every step of its centre, and must not dominate.
    min_lengths = centres.lengths[members.owners] / 2
    weights = members.weights / np.maximum(series.lengths[members.rows], min_lengths)
    return Members(members.rows, members.owners, weights)
