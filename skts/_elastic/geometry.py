"""A distance with its matching average: all that k-means and centroids need."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from skts._core import Batch, FloatArray
from skts._elastic.dba import refine_dba
from skts._elastic.matrix import (
    compute_cost_matrix,
    compute_self_costs,
    compute_self_radii,
    to_divergence,
)
from skts._elastic.members import Members
from skts._elastic.soft_dba import refine_soft_dba


@dataclass(frozen=True)
class Geometry:
    """DTW and DBA if `gamma` is 0, and otherwise soft-DTW and soft-DBA."""

    gamma: float
    divergence: bool
    radius: float | None
    max_iter: int
    tol: float
    n_jobs: int | None

    def compute_costs(
        self,
        series: Batch,
        centres: Batch,
        self_costs: FloatArray | None = None,
        verbose: int = 0,
    ) -> FloatArray:
        """Return the matrix of costs, on the squared scale.

        Passing the series' `self_costs` costs saves computing them again.
        """
        costs = compute_cost_matrix(
            series, centres, self.gamma, self.radius, self.n_jobs, verbose
        )
        if not self.divergence:
            return costs
        is_ragged = np.ptp(np.append(series.lengths, centres.lengths)) > 0
        if self.radius is not None and self.gamma and is_ragged:
            i, k = np.indices(costs.shape).reshape(2, -1)
            radii = compute_self_radii(
                self.radius, series.lengths[i], centres.lengths[k]
            )
            x_self_costs = compute_self_costs(series, self.gamma, radii, self.n_jobs, i)
            y_self_costs = compute_self_costs(
                centres, self.gamma, radii, self.n_jobs, k
            )
            return to_divergence(
                costs,
                x_self_costs.reshape(costs.shape),
                y_self_costs.reshape(costs.shape),
            )
        self_costs = (
            self.compute_self_costs(series) if self_costs is None else self_costs
        )
        return to_divergence(
            costs, self_costs[:, None], self.compute_self_costs(centres)
        )

    def compute_self_costs(self, series: Batch) -> FloatArray:
        """Return the plain cost of each series to itself."""
        return compute_self_costs(series, self.gamma, self.radius, self.n_jobs)

    def to_distances(self, costs: FloatArray) -> FloatArray:
        """Put costs on the scale of `cdist_dtw` or `cdist_soft_dtw`."""
        return costs if self.gamma else costs**0.5

    def refine_centres(
        self, starts: Batch, series: Batch, members: Members, verbose: int = 0
    ) -> tuple[Batch, int]:
        """Return centres that lower their members' costs, and the iterations run."""
        soft = partial(refine_soft_dba, gamma=self.gamma, divergence=self.divergence)
        return (soft if self.gamma else refine_dba)(
            starts,
            series,
            members,
            radius=self.radius,
            max_iter=self.max_iter,
            tol=self.tol,
            n_jobs=self.n_jobs,
            verbose=verbose,
        )
