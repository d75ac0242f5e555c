"""From records to the standardised triplets that PAITS's network reads."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from skts._core import FloatArray, IntArray, draw_unit_noise, group_rows
from skts.irregular.base import (
    Records,
    StaticEncoder,
    compute_safe_scales,
    draw_geometric_mask,
    encode_statics,
    fit_static_encoder,
)

SENTINEL = -100.0
# The variables' codes are shifted past these two.
PADDING, MASK_SYMBOL, N_SYMBOLS = 0, 1, 2

type Curve = tuple[FloatArray, FloatArray]
# The span of times that, evenly spread, have a standard deviation of 1.
_TIME_SPAN = np.sqrt(12)
_BINS_PER_RECORD = 48
_LEVELS = np.r_[0, np.linspace(0.001, 0.999, 200), 1]


@dataclass(frozen=True)
class Tokens:
    """Standardised triplets end to end, and a row of static features a record.

    A triplet that is not visible is hidden from all others, and from the summary.
    """

    times: FloatArray
    codes: IntArray
    values: FloatArray
    is_visible: NDArray[np.bool_]
    offsets: IntArray
    statics: FloatArray

    def drop_hidden(self) -> Self:
        """Drop the hidden triplets, which matter to reconstruction alone."""
        kept = np.flatnonzero(self.is_visible)
        triplets = self.times[kept], self.codes[kept], self.values[kept]
        offsets = np.searchsorted(kept, self.offsets)
        return type(self)(*triplets, self.is_visible[kept], offsets, self.statics)


@dataclass(frozen=True)
class Tokenizer:
    """The variables, scales and categories of the training records.

    Each variable and each static column has a curve from its values to their scores.
    `duration` is that of a typical record, and the unit of all that concerns time.
    """

    variables: tuple[str | int, ...]
    curves: list[Curve]
    duration: float
    statics: StaticEncoder
    static_curves: list[Curve]
    max_triplets: int | None

    @classmethod
    def fit(cls, records: Records, scaling: str, max_triplets: int | None) -> Self:
        """Measure the training records."""
        records = records.select_variables(records.find_observed_names())
        curve = _fit_quantile_curve if scaling == "quantile" else _fit_standard_curve
        curves = [
            curve(records.values[rows]) for _, rows in _group_by_variable(records)
        ]
        first, last = get_time_bounds(records)
        durations = (last - first)[last > first]
        statics = fit_static_encoder(records.statics)
        columns = _encode_known_statics(statics, records).T
        return cls(
            records.names,
            curves,
            float(np.median(durations)) if len(durations) else 1.0,
            statics,
            [curve(column[~np.isnan(column)]) for column in columns],
            max_triplets,
        )

    def tokenize(self, records: Records, now: FloatArray | None = None) -> Tokens:
        """Standardise records, with times counted back from each one's `now`."""
        records = records.select_variables(self.variables)
        now = get_time_bounds(records)[1] if now is None else now
        records = self._subsample_records(records)
        ages = (now.repeat(records.lengths) - records.times) / self.duration
        table = _encode_known_statics(self.statics, records)
        for column, curve in zip(table.T, self.static_curves, strict=True):
            column[:] = np.nan_to_num(np.interp(column, *curve))
        return Tokens(
            (0.5 - ages) * _TIME_SPAN,
            records.codes.astype(np.int64) + N_SYMBOLS,
            self.standardize_values(records),
            np.ones(len(ages), dtype=bool),
            records.offsets,
            table,
        )

    def standardize_values(self, records: Records) -> FloatArray:
        """Return the standardised values of records that are coded as in training."""
        scores = np.empty(len(records.values))
        for code, rows in _group_by_variable(records):
            scores[rows] = np.interp(records.values[rows], *self.curves[code])
        return scores

    def _subsample_records(self, records: Records) -> Records:
        is_kept = np.ones(len(records.times), dtype=bool)
        for row in np.flatnonzero(records.lengths > (self.max_triplets or np.inf)):
            start, stop = records.offsets[row : row + 2]
            dropped = _order_round_robin(records.codes[start:stop])[self.max_triplets :]
            is_kept[start + dropped] = False
        return records.filter_triplets(is_kept)


def get_time_bounds(records: Records) -> tuple[FloatArray, FloatArray]:
    """Return when each record starts and ends, or zeros if it is empty."""
    ends = np.zeros((2, len(records)))
    rows = np.flatnonzero(records.lengths)
    ends[:, rows] = records.times[
        [records.offsets[rows], records.offsets[rows + 1] - 1]
    ]
    return ends[0], ends[1]


def _encode_known_statics(statics: StaticEncoder, records: Records) -> FloatArray:
    """Return the static columns, with NaN also for a missing or new category."""
    table = encode_statics(statics, records.statics)
    ends = np.cumsum(
        [len(levels) or 1 for levels in statics.categories.values()], dtype=int
    )
    for categories, block in zip(
        statics.categories.values(), np.hsplit(table, ends), strict=False
    ):
        if categories:
            block[~block.any(axis=1)] = np.nan
    return table


def _order_round_robin(codes: IntArray) -> IntArray:
    """Order triplets at random, the variables in turn, so rare ones come early."""
    # One seed, so that a record's prediction depends on that record alone.
    order = np.lexsort([np.random.default_rng(0).random(len(codes)), codes])
    ranks = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    return order[ranks.argsort(kind="stable")]


def _group_by_variable(records: Records) -> Iterator[tuple[int, IntArray]]:
    # With no triplet there is no code, but still one empty run of rows.
    return zip(np.unique(records.codes), group_rows(records.codes), strict=False)


def _fit_quantile_curve(values: FloatArray) -> Curve:
    knots, ties = np.unique(np.quantile(values, _LEVELS), return_inverse=True)
    middles = np.bincount(ties, _LEVELS) / np.bincount(ties)
    return knots, ndtri(middles.clip(0.001, 0.999))


def _fit_standard_curve(values: FloatArray) -> Curve:
    mean, scores = values.mean(), np.array([SENTINEL, -SENTINEL])
    return mean + scores * compute_safe_scales(
        np.array(mean), np.array(values.std())
    ), scores


@dataclass(frozen=True)
class Corruption:
    """PAITS's two augmentations. The fields are the classifier's parameters."""

    noise: float
    mask_rate: float
    mask_sampling: str
    mask_elements: str
    mask_fill: str

    def __call__(self, tokens: Tokens, rng: np.random.Generator) -> Tokens:
        """Add noise to times and values, and then mask some triplets."""
        if self.noise:
            scale, shape = np.float64(self.noise), tokens.times.shape
            times = tokens.times + scale * draw_unit_noise(rng, shape)
            values = tokens.values + scale * draw_unit_noise(rng, shape)
            tokens = replace(tokens, times=times, values=values)
        return self._fill_masked(tokens, self._draw_mask(tokens, rng))

    def _draw_mask(self, tokens: Tokens, rng: np.random.Generator) -> NDArray[np.bool_]:
        rate = self.mask_rate
        if self.mask_sampling == "random":
            return rng.random(len(tokens.times)) < rate
        bins = tokens.times / _TIME_SPAN * _BINS_PER_RECORD
        return draw_geometric_mask(bins, tokens.codes, tokens.offsets, rate, None, rng)

    def _fill_masked(self, tokens: Tokens, is_masked: NDArray[np.bool_]) -> Tokens:
        is_sentinel = self.mask_fill == "sentinel"
        fill, symbol = (SENTINEL, MASK_SYMBOL) if is_sentinel else (0, PADDING)
        changes = {"values": np.where(is_masked, fill, tokens.values)}
        if self.mask_elements == "all":
            changes["times"] = np.where(is_masked, fill, tokens.times)
            changes["codes"] = np.where(is_masked, symbol, tokens.codes)
        if self.mask_elements == "all" or is_sentinel:
            changes["is_visible"] = ~is_masked
        return replace(tokens, **changes)
