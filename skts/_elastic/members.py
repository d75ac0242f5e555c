"""Which series each barycenter averages, and where it starts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from skts._core import Batch, FloatArray, IntArray, compute_offsets


@dataclass(frozen=True)
class Members:
    """Barycenter ``owners[k]`` includes series ``rows[k]``, with ``weights[k]`` > 0.

    A series may belong to several barycenters.
    """

    rows: IntArray
    owners: IntArray
    weights: FloatArray

    @classmethod
    def from_labels(cls, labels: IntArray, weights: FloatArray) -> Self:
        """Give each series of non-zero weight to the barycenter of its label."""
        rows = np.flatnonzero(weights)
        return cls(rows, labels[rows], weights[rows])

    @classmethod
    def join(cls, parts: Sequence[Members]) -> Self:
        """Return the members of all the parts, in order."""
        fields = zip(
            *((part.rows, part.owners, part.weights) for part in parts), strict=True
        )
        return cls(*map(np.concatenate, fields))

    def __getitem__(self, index: IntArray | slice) -> Members:
        return Members(self.rows[index], self.owners[index], self.weights[index])

    def select_owner(self, owner: int) -> Members:
        """Return the members of one barycenter."""
        return self[np.flatnonzero(self.owners == owner)]


def compute_euclidean_means(
    series: Batch, members: Members, lengths: IntArray
) -> Batch:
    """Return each barycenter's weighted mean, of members stretched to its length."""
    means = []
    for owner, length in enumerate(lengths):
        owner_members = members.select_owner(owner)
        block = series.take(owner_members.rows).astype(np.float64).to_dense_at(length)
        # Measured from one member, so that equal members give exactly themselves.
        total = ((block - block[0]) * owner_members.weights[:, None, None]).sum(axis=0)
        means.append(block[0] + total / owner_members.weights.sum())
    return Batch.from_list(means)


def repeat_to_length(series: Batch, lengths: IntArray | int) -> Batch:
    """Bring series to new lengths by repeating steps, at no cost under DTW.

    A series that is too long skips steps instead.
    """
    if (series.lengths == lengths).all():
        return series.astype(np.float64, copy=True)
    lengths = np.broadcast_to(lengths, len(series))
    offsets, rows = compute_offsets(lengths), np.arange(len(series)).repeat(lengths)
    steps = (
        (np.arange(len(rows)) - offsets[rows]) * series.lengths[rows] // lengths[rows]
    )
    return Batch(
        series.values[series.offsets[rows] + steps].astype(np.float64), offsets
    )
