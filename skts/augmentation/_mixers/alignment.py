"""DTW paths, distances and neighbours, as the mixing methods need them."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from skts._core import (
    Batch,
    ChannelWeights,
    FloatArray,
    IntArray,
    compute_offsets,
    estimator,
)
from skts._elastic import Pairs
from skts.augmentation._mixers.base import NO_ROW, BaseMixer, Strata
from skts.augmentation.base import Context, deduplicate_series, iter_series_chunks


@dataclass(frozen=True)
class Aligner:
    """DTW within a band, or shapeDTW if there is a `window`.

    Each channel is multiplied by its entry of `factors` first.
    """

    radius: float | None
    factors: FloatArray | None = None
    n_jobs: int | None = None
    window: int | None = None

    def match(self, x: Batch, y: Batch) -> tuple[IntArray, IntArray]:
        """Align each ``x[k]`` with ``y[k]``, and join the paths end to end.

        The result is the matched positions in ``x.values``, and in ``y.values``.
        """
        rows = np.arange(len(x))
        paths = self._make_pairs(x, y, rows, rows).compute_paths()
        sizes = paths.stops - paths.starts
        offsets = compute_offsets(sizes)
        indices = np.arange(offsets[-1]) + np.repeat(paths.starts - offsets[:-1], sizes)
        i, j = paths.cells.take(indices, axis=0).T
        return i + x.offsets[:-1].repeat(sizes), j + y.offsets[:-1].repeat(sizes)

    def compute_distances(
        self, x: Batch, y: Batch, x_rows: IntArray, y_rows: IntArray
    ) -> FloatArray:
        """Return the distances of broadcast rows; 0 where either is `NO_ROW`."""
        x_rows, y_rows = np.broadcast_arrays(x_rows, y_rows)
        is_pair = (x_rows != NO_ROW) & (y_rows != NO_ROW)
        distances = np.zeros(is_pair.shape)
        if is_pair.any():
            # `Pairs` may convert all that it is given, so it gets only what it needs.
            x_used, x_rows = np.unique(x_rows[is_pair], return_inverse=True)
            y_used, y_rows = np.unique(y_rows[is_pair], return_inverse=True)
            pairs = self._make_pairs(x.take(x_used), y.take(y_used), x_rows, y_rows)
            distances[is_pair] = np.sqrt(pairs.compute_costs())
        return distances

    def _make_pairs(
        self, x: Batch, y: Batch, x_rows: IntArray, y_rows: IntArray
    ) -> Pairs:
        x, y = x.scale_channels(self.factors), y.scale_channels(self.factors)
        return Pairs(x, y, x_rows, y_rows, self.radius, self.n_jobs, self.window)

    def find_neighbors(
        self,
        batch: Batch,
        context: Context,
        strata: Strata,
        count: int,
        n_candidates: int | None,
        verbose: int,
    ) -> tuple[IntArray, FloatArray]:
        """Return each series' nearest in a sample of its class, and the distances.

        They are in order, and end in `NO_ROW`, infinitely far, where there are too few.
        """
        series, sources, inverse = deduplicate_series(batch, context)
        max_count = int(strata.sizes[sources].max()) - 1
        n_candidates = max(n_candidates or max_count, count)
        found = np.full((len(series), min(count, max_count)), NO_ROW)
        gaps = np.full(found.shape, np.inf)
        chunks = iter_series_chunks(series, verbose, "Finding neighbours", n_candidates)
        for part in chunks:
            candidates = strata.draw_same_class(sources[part], n_candidates)
            rows = np.arange(part.start, part.stop)[:, None]
            distances = self.compute_distances(
                series, context.training, rows, candidates
            )
            distances[candidates == NO_ROW] = np.inf
            best = distances.argsort(kind="stable")[:, :count]
            found[part, : best.shape[1]] = np.take_along_axis(candidates, best, 1)
            gaps[part, : best.shape[1]] = np.take_along_axis(distances, best, 1)
        return found[inverse], gaps[inverse]


@estimator
class BaseElasticMixer(BaseMixer):
    """A mixer that aligns series by DTW, in weighted channels and in threads."""

    _: KW_ONLY
    channel_weights: ChannelWeights = "scale"
    n_jobs: int | None = None
    verbose: bool = False


def resample_paths(values: FloatArray, steps: IntArray, series: Batch) -> Batch:
    """Cut a value for each match into paths, and stretch each to its series' length.

    `steps` are the matches' positions in ``series.values``.
    """
    return Batch(values, steps.searchsorted(series.offsets)).resample(series.lengths)
