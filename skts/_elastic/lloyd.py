"""Lloyd's algorithm, with barycenters for means."""

import math
from dataclasses import dataclass, replace

import numpy as np

from skts._core import Batch, FloatArray, IntArray, track_progress
from skts._elastic.geometry import Geometry
from skts._elastic.members import Members, repeat_to_length


@dataclass(frozen=True)
class Clustering:
    """Centres, each series' nearest, and the weighted sum of those costs."""

    centres: Batch
    labels: IntArray
    inertia: float
    n_iter: int = 0


class Lloyd:
    """K-means on one weighted set of series. Drawn centres have `length` steps."""

    def __init__(
        self, series: Batch, weights: FloatArray, geometry: Geometry, length: int
    ) -> None:
        self.series, self.weights = series.astype(np.float64), weights
        self.geometry, self.length = geometry, length
        self.self_costs = geometry.compute_self_costs(self.series)

    def draw_random_starts(self, n_clusters: int, rng: np.random.Generator) -> Batch:
        """Draw distinct series, in proportion to their weights."""
        probabilities = self.weights / self.weights.sum()
        return self._make_centres(
            rng.choice(len(probabilities), n_clusters, False, probabilities)
        )

    def draw_kmeans_plusplus(self, n_clusters: int, rng: np.random.Generator) -> Batch:
        """Draw series far from each other, by greedy k-means++."""
        # Plain soft-DTW may be negative, so it cannot weigh a draw.
        geometry = replace(self.geometry, divergence=True)
        nearest, chosen = np.full(len(self.series), np.inf), []
        probabilities, unused, n_trials = self.weights, self.weights.copy(), 1
        for _ in range(n_clusters):
            trials = rng.choice(
                len(probabilities), n_trials, p=probabilities / probabilities.sum()
            )
            costs = geometry.compute_costs(
                self.series, self.series.take(trials), self.self_costs
            )
            outcomes = np.minimum(costs.clip(0), nearest[:, None])
            best = np.argmin(self.weights @ outcomes)
            chosen.append(trials[best])
            nearest, unused[trials[best]] = outcomes[:, best], 0
            probabilities = unused * nearest if (unused * nearest).any() else unused
            n_trials = 2 + int(math.log(n_clusters))
        return self._make_centres(np.array(chosen))

    def run(
        self, starts: Batch, max_iter: int, tol: float, verbose: int = 0
    ) -> Clustering:
        """Alternate averaging and assigning, until labels or inertia settle."""
        state = self._assign_labels(starts.astype(np.float64, copy=True))
        for n_iter in track_progress(range(1, max_iter + 1), verbose, "Clustering"):
            members, previous = Members.from_labels(state.labels, self.weights), state
            centres, _ = self.geometry.refine_centres(
                state.centres, self.series, members
            )
            state = replace(self._assign_labels(centres), n_iter=n_iter)
            has_stalled = previous.inertia - state.inertia <= tol * abs(
                previous.inertia
            )
            if has_stalled or np.array_equal(state.labels, previous.labels):
                break
        return state

    def _assign_labels(self, centres: Batch) -> Clustering:
        """Label each series. An empty cluster restarts at the farthest series."""
        costs = self.geometry.compute_costs(self.series, centres, self.self_costs)
        is_counted = self.weights > 0
        is_untried = is_counted.copy()
        for _ in range(len(centres)):
            labels = costs.argmin(axis=1)
            sizes = np.bincount(labels[is_counted], minlength=len(centres))
            candidates = np.flatnonzero(is_untried & (sizes[labels] > 1))
            if sizes.all() or not len(candidates):
                break
            excess = costs.min(axis=1) - (
                0 if self.geometry.divergence else self.self_costs
            )
            worst = candidates[excess[candidates].argmax(keepdims=True)]
            is_untried[worst], empty = False, int(sizes.argmin())
            singleton = Members(worst, 0 * worst, np.ones(1))
            centre, _ = self.geometry.refine_centres(
                self._make_centres(worst), self.series, singleton
            )
            new_centres = list(centres)
            new_centres[empty] = centre.values
            centres = Batch.from_list(new_centres)
            costs[:, [empty]] = self.geometry.compute_costs(
                self.series, centre, self.self_costs
            )
        inertia = float(self.weights @ costs.min(axis=1))
        return Clustering(centres, costs.argmin(axis=1), inertia)

    def _make_centres(self, rows: IntArray) -> Batch:
        # Centres share one length, or the shorter ones would attract more series.
        return repeat_to_length(self.series.take(rows), self.length)
