"""A small sample of each class, which gives medoids and folds at a bounded cost."""

import numpy as np
from numpy.typing import NDArray

from skts._core import Batch, FloatArray, IntArray
from skts._elastic import Members, Pairs

# Between these sizes, a sample has about six pairs for each series of its class.
_MIN_PER_CLASS, _MAX_PER_CLASS = 32, 128
_MIN_PER_CENTROID = 8
# Approximate costs compare means of about four steps, within these numbers of means.
_MIN_MEANS, _MAX_MEANS = 16, 64


class Sample:
    """Distinct series that stand for the `members`, and their approximate DTW costs.

    `classes` and `lengths` are those of each centroid, class by class. The sample does
    not depend on the series' order, nor on whether one is repeated or weighted.
    """

    def __init__(
        self,
        series: Batch,
        members: Members,
        classes: IntArray,
        lengths: IntArray,
        radius: float | None,
    ) -> None:
        self.series, self.classes, self.lengths = series, classes, lengths
        length = int(np.sort(lengths)[len(lengths) // 2])
        n_means = min(length, max(_MIN_MEANS, length // 4), _MAX_MEANS)
        fine = series.to_dense_at(-(-length // n_means) * n_means)
        downsampled = fine.reshape(len(fine), n_means, -1, series.n_channels).mean(
            axis=2
        )
        self.members = _draw_members(
            members, downsampled.reshape(len(downsampled), -1), classes
        )
        self.labels = classes[self.members.owners]

        # Row i of `_costs` is for the members of its class, listed in `_others`.
        bounds = self.labels.searchsorted(np.arange(classes[-1] + 2))
        starts, stops = bounds[self.labels], bounds[self.labels + 1]
        others = starts[:, None] + np.arange((stops - starts).max())
        self._others = np.minimum(others, stops[:, None] - 1)
        i, column = np.nonzero(others < np.arange(len(others))[:, None])
        j, rows, batch = (
            others[i, column],
            self.members.rows,
            Batch.from_dense(downsampled),
        )
        if isinstance(radius, int | np.integer):
            radius = -(-int(radius) * n_means // length)
        costs = Pairs(batch, batch, rows[i], rows[j], radius).compute_costs()
        self._costs = np.zeros(others.shape)
        self._costs[i, column] = self._costs[j, i - starts[i]] = costs

    def find_medoids(self, indices: IntArray | slice = slice(None)) -> Members:
        """Return each centroid's medoid among the members at `indices`, if any."""
        owners, weights = self.members.owners, np.zeros(len(self.labels))
        weights[indices] = self.members.weights[indices]
        is_shared = owners[self._others] == owners[:, None]
        totals = (self._costs * is_shared * weights[self._others]).sum(axis=1)
        order = np.lexsort((totals, owners))
        order = order[weights[order] > 0]
        return self.members[order[_is_first(owners[order])]]


def _draw_members(members: Members, values: FloatArray, classes: IntArray) -> Members:
    """Return a bounded number of distinct members for each centroid, in order.

    Each takes the weight of those that it stands for.
    """
    # An arbitrary projection orders the series by their values, and finds duplicates.
    keys = (values * np.sin(np.arange(1, values.shape[1] + 1) ** 2)).sum(axis=1)
    members = members[np.lexsort((keys[members.rows], members.owners))]
    (firsts,) = np.nonzero(_is_first(members.owners) | _is_first(keys[members.rows]))
    rows, owners = members.rows[firsts], members.owners[firsts]
    weights = np.add.reduceat(members.weights, firsts)
    totals = np.sqrt(12 * np.bincount(classes[owners])).astype(np.int64)
    totals = np.minimum(np.maximum(totals, _MIN_PER_CLASS), _MAX_PER_CLASS)
    sizes = np.maximum(totals // np.bincount(classes), _MIN_PER_CENTROID)[classes]
    for owner in np.nonzero(np.bincount(owners) > sizes)[0]:
        # Systematic sampling. The odd offset keeps marks off the ends of whole weights.
        span, size = slice(*owners.searchsorted([owner, owner + 1])), sizes[owner]
        ends = weights[span].cumsum()
        picks = ends.searchsorted((np.arange(size) + 0.5**0.5) * ends[-1] / size)
        weights[span] = np.bincount(picks, minlength=len(ends)) * ends[-1] / size
    return Members(rows, owners, weights)[weights.nonzero()[0]]


def _is_first(values: IntArray | FloatArray) -> NDArray[np.bool_]:
    return np.concatenate([[True], values[1:] != values[:-1]])
