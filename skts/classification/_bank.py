"""The features of the automatic estimators, and the columns that each member gets."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np

from skts._core import (
    Batch,
    FloatArray,
    IntArray,
    Names,
    compute_channel_scales,
    get_working_bytes,
    iter_chunks,
    track_progress,
)
from skts.classification._static_features import StaticScaler
from skts.classification._steps import _Covariances, _Difference, _Downsample
from skts.features import IntervalFeatures, RocketTransform, SpectralFeatures
from skts.features.base import STATISTICS, standardize_channels
from skts.shapelets import DilatedShapeletTransform

type Columns = dict[str, IntArray | slice]

_N_FEATURES = 10_000
# To bound time and memory, more series than this get a fraction of the features.
_MANY_SERIES, _MIN_FEATURE_FRACTION = 3000, 0.2
# Shapelets cost the square of the length, so longer series are downsampled. With more
# channels than this there are fewer shapelets, down to the same fraction.
_MAX_SHAPELET_STEPS, _MAX_SHAPELET_CHANNELS = 640, 3
# The transforms see about this many values at a time, in fit too.
_CHUNK_VALUES = 2**23
_ALL = slice(None)


@dataclass(frozen=True)
class Member:
    """A weight before any validation and, for trees, the features tried in a split."""

    weight: float
    max_features: str | float | None = None


MEMBERS = {
    "convolutions": Member(2),
    "convolutions of changes": Member(1),
    "shapelets": Member(1),
    "intervals": Member(1),
    "trees": Member(1, "sqrt"),
    "levels": Member(0.5),
    "summary": Member(0.5),
    "summary trees": Member(0.5, 1 / 3),
    "covariances": Member(0.5),
    "spectrum": Member(0.5),
    "spectrogram": Member(0.5),
    "spectral trees": Member(0.5, "sqrt"),
    # Among hundreds of features, a tree would seldom be offered a static one.
    "statics": Member(1, 1.0),
}


@dataclass(eq=False)
class FeatureBank:
    """Tables of features, each computed once for all the members that use it.

    Attributes
    ----------
    centers, scales : ndarray of shape (n_channels,)
        The standardisation of the channels.
    steps : dict of list
        The fitted transformers behind each table. They saw no label. The table
        ``"statics"`` comes from the static features, and the others from the series.
    columns : dict of dict
        For each member, the columns that it takes from each table.
    """

    centers: FloatArray
    scales: FloatArray
    steps: dict[str, list[Any]]
    columns: dict[str, Columns]

    @classmethod
    def fit(
        cls,
        batch: Batch,
        names: Names,
        statics: FloatArray,
        rng: np.random.Generator,
        n_jobs: int | None,
    ) -> Self:
        """Fit the transformers to the series, whose channels have these `names`."""
        steps = _make_steps(batch, rng, n_jobs)
        bank = cls(*compute_channel_scales(batch), steps, {})
        if (size := _count_chunk_rows(batch)) < len(batch):
            batch = batch.take(np.sort(rng.permutation(len(batch))[:size]))
        series = bank._standardize_batch(batch)
        for *preprocessing, transformer in steps.values():
            transformer.fit(_apply_steps(preprocessing, series))
            if names is not None:
                transformer.channel_names_in_ = np.array(names, dtype=object)
        if statics.shape[1]:
            bank.steps = {"statics": [StaticScaler.fit(statics)]} | steps
        bank.columns = _select_columns(bank.steps)
        return bank

    def iter_tables(
        self, batch: Batch, statics: FloatArray, members: Collection[str]
    ) -> Iterator[tuple[str, FloatArray]]:
        """Yield the name and the float32 table of each member, which it may modify."""
        size = _count_chunk_rows(batch)

        @lru_cache(maxsize=1)
        def get_chunk(start: int) -> Batch:
            is_whole = size >= len(batch)
            rows = slice(start, start + size)
            return self._standardize_batch(batch if is_whole else batch.view(rows))

        pending: dict[str, list[FloatArray]] = {name: [] for name in members}
        for key, steps in self.steps.items():
            if not (users := [name for name in members if key in self.columns[name]]):
                continue
            if key == "statics":
                table = _apply_steps(steps, statics)
            else:
                chunks = map(get_chunk, range(0, len(batch), size))
                table = _concatenate_tables([_apply_steps(steps, c) for c in chunks], 0)
            for name in users:
                piece = table[:, self.columns[name][key]]
                is_shared = len(users) > 1 and piece.base is not None
                pending[name].append(piece.copy() if is_shared else piece)
                if len(pending[name]) == len(self.columns[name]):
                    yield name, _concatenate_tables(pending.pop(name), 1)

    def iter_chunked_tables(
        self, batch: Batch, statics: FloatArray, members: list[str], verbose: bool
    ) -> Iterator[tuple[slice, str, FloatArray]]:
        """Do the same for runs of rows whose tables fit into `working_memory`."""
        size = min(get_working_bytes() // (32 * _N_FEATURES), _MANY_SERIES)
        chunks = list(iter_chunks(len(batch), min(size, _count_chunk_rows(batch))))
        for rows in track_progress(chunks, verbose and len(chunks) > 1, "Predicting"):
            chunk = batch.view(rows) if len(chunks) > 1 else batch
            for name, table in self.iter_tables(chunk, statics[rows], members):
                yield rows, name, table

    def _standardize_batch(self, batch: Batch) -> Batch:
        return standardize_channels(batch, self.centers, self.scales).astype(np.float32)


def _count_chunk_rows(batch: Batch) -> int:
    return max(_CHUNK_VALUES * len(batch) // batch.values.size, 1)


def _concatenate_tables(tables: list[FloatArray], axis: int) -> FloatArray:
    return tables[0] if len(tables) == 1 else np.concatenate(tables, axis)


def _apply_steps(steps: list[Any], data: Any) -> Any:
    for step in steps:
        data = getattr(step, "_transform_batch", step.transform)(data)
    return data


def _make_steps(
    batch: Batch, rng: np.random.Generator, n_jobs: int | None
) -> dict[str, list[Any]]:
    fraction = np.clip(_MANY_SERIES / len(batch), _MIN_FEATURE_FRACTION, 1)
    size = int(_N_FEATURES * fraction)
    channel_fraction = _MAX_SHAPELET_CHANNELS / batch.n_channels
    fraction = np.clip(channel_fraction, _MIN_FEATURE_FRACTION, fraction)
    factor = -(-int(np.median(batch.lengths)) // _MAX_SHAPELET_STEPS)

    def make_random(cls: type, n_features: float) -> Any:
        seed = int(rng.integers(2**32))
        return cls(int(n_features), random_state=seed, n_jobs=n_jobs)

    shapelets = make_random(DilatedShapeletTransform, _N_FEATURES * fraction / 5)
    return {
        "convolutions": [make_random(RocketTransform, size)],
        "changes": [_Difference(), make_random(RocketTransform, size / 2)],
        "shapelets": [_Downsample(factor)] * (factor > 1)
        + [shapelets.set_output(transform="default")],
        "covariances": [_Covariances()],
        "intervals": [IntervalFeatures(max_features=size // 2, n_jobs=n_jobs)],
        "spectra": [SpectralFeatures(max_features=2 * size, n_jobs=n_jobs)],
    }


def _select_columns(steps: dict[str, list[Any]]) -> dict[str, Columns]:
    intervals, groups = steps["intervals"][0], steps["spectra"][0].feature_groups_
    layout = intervals.n_channels_in_, -1, len(STATISTICS)
    indices = np.arange(intervals.n_features_out_).reshape(layout)
    # The means of the shortest intervals are the coarse shape.
    lengths = np.diff(intervals.intervals_).ravel()
    means = indices[..., STATISTICS.index("mean")]
    shape = means[:, (lengths == lengths.min()) & (lengths < 1)]

    def select_whole(*statistics: str) -> IntArray:
        return indices[:, 0, list(map(STATISTICS.index, statistics))].ravel()

    def select_spectra(*names: str) -> IntArray:
        return np.flatnonzero(np.isin(groups, names))

    statics: Columns = {"statics": _ALL} if "statics" in steps else {}
    summary = select_whole("mean", "trend", "min", "max", "std", "mean_abs_change")
    # The first and the last interval of each channel.
    ends = shape[:, :: max(shape.shape[1] - 1, 1)]
    with_shape = np.append(summary, shape[:, ::2])
    without_timing = select_spectra("spectrum", "variation", "envelope")
    columns: dict[str, Columns] = {
        "convolutions": {"convolutions": _ALL},
        "convolutions of changes": {"changes": _ALL},
        "shapelets": {"shapelets": _ALL},
        "intervals": {"intervals": _ALL},
        "trees": {"intervals": _ALL},
        "levels": statics | {"intervals": select_whole("mean", "trend")},
        "summary": statics | {"covariances": _ALL, "intervals": with_shape},
        "summary trees": statics | {"intervals": np.append(summary, ends)},
        "spectrum": {"spectra": select_spectra("spectrum", "envelope")},
        "spectrogram": {"spectra": select_spectra("spectrogram")},
        "spectral trees": statics | {"intervals": summary, "spectra": without_timing},
    }
    if intervals.n_channels_in_ > 1:
        columns["covariances"] = {"covariances": _ALL}
    if statics:
        columns["statics"] = statics | {"intervals": select_whole("mean", "std")}
    return {name: columns[name] for name in MEMBERS if name in columns}
