"""Smooth random curves."""

from functools import lru_cache

import numpy as np
from scipy.interpolate import CubicSpline

from skts._core import FloatArray


def interpolate_spline(heights: FloatArray, length: int) -> FloatArray:
    """Sample not-a-knot cubic splines through evenly spaced knots, on the last axis.

    A spline is linear in its heights, so all the curves are one matrix product.
    """
    n_knots = heights.shape[-1]
    curves = heights.reshape(-1, n_knots) @ _compute_basis(n_knots, length)
    return curves.reshape(*heights.shape[:-1], length)


@lru_cache(maxsize=4)
def _compute_basis(n_knots: int, length: int) -> FloatArray:
    steps = np.arange(length) / max(length - 1, 1)
    return np.ascontiguousarray(_make_unit_splines(n_knots)(steps).T)


@lru_cache(maxsize=16)
def _make_unit_splines(n_knots: int) -> CubicSpline:
    return CubicSpline(np.linspace(0, 1, n_knots), np.eye(n_knots))
