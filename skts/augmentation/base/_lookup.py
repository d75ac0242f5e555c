"""Finding the series that `augment` is given among those of `fit`."""

import zlib

import numpy as np

from skts._core import Batch, IntArray
from skts.augmentation.base._context import Context
from skts.augmentation.base._targets import Target


class Originals:
    """The training set of a resampler that mixes series, kept for `augment`."""

    def __init__(self, context: Context) -> None:
        self.context = context.replace(layout=None, metadata=None, is_repeated=True)
        self._rows: dict[tuple[int, int], int] = {}

    def build_context(self, series: Batch, target: Target) -> Context:
        """Return the context in which `series` are the new series.

        A training series is its own source, so that it is not its own partner and it
        keeps to its group. For any other, a random member of its class stands in.
        """
        context = self.context
        if not self._rows:
            keys = _compute_keys(context.training, context.labels)
            self._rows = dict(zip(keys, range(len(keys)), strict=True))
        labels = self._map_labels(target)
        keys = _compute_keys(series, labels)
        sources = np.array([self._rows.get(key, -1) for key in keys])
        is_known = sources >= 0
        for label in np.unique(labels[~is_known]):
            rows = np.flatnonzero(~is_known & (labels == label))
            members = np.flatnonzero(context.labels == label)
            sources[rows] = context.rng.choice(members, len(rows))
        is_unchanged = bool(is_known.all()) and np.array_equal(
            context.training.take(sources).values, series.values
        )
        return context.replace(sources=sources, is_unchanged=is_unchanged)

    def _map_labels(self, target: Target) -> IntArray:
        known = self.context.classes.tolist()
        if not known or not len(target.classes):
            return np.zeros_like(target.labels)
        for name in target.classes.tolist():
            if name not in known:
                raise ValueError(
                    f"y has the class {name!r}, but the resampler was fitted on "
                    f"{known}. Fit it on series of every class."
                )
        return np.array(list(map(known.index, target.classes.tolist())))[target.labels]


def _compute_keys(series: Batch, labels: IntArray) -> list[tuple[int, int]]:
    # Training loops often hold a float32 copy of the data.
    with np.errstate(over="ignore"):
        checksums = [zlib.crc32(values.data) for values in series.astype(np.float32)]
    return list(zip(labels.tolist(), checksums, strict=True))
