"""The base of the resamplers that fit a model to each class."""

import math
from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterator
from dataclasses import KW_ONLY
from functools import partial
from typing import Any, cast

import numpy as np

from skts._core import Batch, FloatArray, IntArray, compute_channel_factors, estimator
from skts.augmentation._mixers.base import BaseMixer, Strata
from skts.augmentation.base import Context

# This share of a class's series, and at least one, is left out of its usual range.
_TRIMMED_SHARE = 0.2
# A spike is this many times the usual range beyond it.
_FENCE_RANGES = 5


@estimator
class BaseClassModel(BaseMixer):
    """A resampler whose models see the classes without spikes, in weighted channels."""

    _: KW_ONLY
    verbose: bool = False

    tracks_steps = False

    @abstractmethod
    def _sample_classes(self, batch: Batch, context: Context) -> None:
        """Do as `_mix_series` does. The series and the originals are weighted."""

    def _fit_state(self, context: Context) -> None:
        self._strata, self._models = Strata(context), dict[Hashable, Any]()
        all_rows = np.arange(len(context.training))
        classes = [members for members, _ in self._strata.split(all_rows)]
        cleaned, names = clip_spikes(context.training, classes), context.channel_names
        self._factors = compute_channel_factors(self.channel_weights, cleaned, names)
        self._training = cleaned.scale_channels(self._factors)

    def _mix_series(self, batch: Batch, context: Context, strata: Strata) -> None:
        weighted = batch.scale_channels(self._factors)
        self._sample_classes(weighted, context.replace(training=self._training))
        if self._factors is not None:
            np.divide(weighted.values, self._factors, out=batch.values)

    def _iter_class_models[Model](
        self, context: Context, fit: Callable[[IntArray, Context], Model]
    ) -> Iterator[tuple[IntArray, IntArray, Model]]:
        """Yield each stratum's members, its new rows, and ``fit(members, context)``."""
        for members, rows in self._strata.split(context.sources, self.verbose):
            fit_class = partial(fit, members, context)
            yield members, rows, self._get_or_fit_model(context, members[0], fit_class)

    def _get_or_fit_model[Model](
        self, context: Context, key: Hashable, fit: Callable[[], Model]
    ) -> Model:
        """Return ``fit()``, which is kept if `augment` will ask again."""
        if not context.is_repeated:
            return fit()
        if key not in self._models:
            self._models[key] = fit()
        return cast(Model, self._models[key])


def put_stretched(batch: Batch, rows: IntArray, table: FloatArray) -> None:
    """Overwrite the series at `rows` by those of `table`, stretched to fit."""
    batch.put(rows, stretch_to_lengths(table, batch, rows))


def stretch_to_lengths(table: FloatArray, batch: Batch, rows: IntArray) -> Batch:
    """Unflatten the rows of `table` to the lengths of ``batch[rows]``."""
    series = Batch.from_dense(table.reshape(len(rows), -1, batch.n_channels))
    lengths = batch.lengths[rows]
    return series if (lengths == series.max_length).all() else series.resample(lengths)


def clip_spikes(series: Batch, classes: list[IntArray]) -> Batch:
    """Return the series with each spike cut back to the usual range of its class.

    `classes` holds the rows of each class. Without spikes, nothing is copied.
    """
    starts = series.offsets[:-1]
    lows = np.minimum.reduceat(series.values, starts).astype(float)
    highs = np.maximum.reduceat(series.values, starts).astype(float)
    rank = math.ceil(_TRIMMED_SHARE * (len(series) - 1))
    overall = abs(np.sort(highs, axis=0)[-1 - rank] - np.sort(lows, axis=0)[rank])
    cleaned = series
    for rows in (rows for rows in classes if len(rows) > 1):
        n_trimmed = max(int(_TRIMMED_SHARE * len(rows)), 1)
        low = np.sort(lows[rows], axis=0)[n_trimmed]
        high = np.sort(highs[rows], axis=0)[-1 - n_trimmed]
        width = np.sort(highs[rows] - lows[rows], axis=0)[-1 - n_trimmed]
        # Where a class is usually constant, the other classes give the scale.
        fence = _FENCE_RANGES * np.where(
            width > 0, np.maximum(abs(high - low), width), overall
        )
        low, high = np.minimum(low, high), np.maximum(low, high)
        has_spike = (lows[rows] < low - fence) | (highs[rows] > high + fence)
        for row in rows[has_spike.any(axis=1)]:
            if cleaned is series:
                cleaned = Batch(series.values.copy(), series.offsets)
            values = cleaned[row]
            is_spike = (values < low - fence) | (values > high + fence)
            np.copyto(values, values.clip(low, high), where=is_spike)
    return cleaned
