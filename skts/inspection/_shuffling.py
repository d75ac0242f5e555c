"""Permutation of one channel, or one static feature, among the series."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from skts._core import (
    Batch,
    IntArray,
    Layout,
    Names,
    SeriesLike,
    compute_observed_lengths,
    is_frame,
    read_padded,
    read_static_columns,
    take_rows,
)
from skts._validation import METADATA_COORDINATES
from skts.irregular import IrregularSeries


@dataclass(frozen=True)
class PermutableFeature:
    """A channel or a static feature.

    ``permute(permutation)`` returns the input, in which series ``i`` has this feature
    from series ``permutation[i]``.
    """

    name: Any
    is_static: bool
    permute: Callable[[IntArray], SeriesLike]


def get_fitted_channels(estimator: Any) -> Names:
    """Return the channels that the model selects from its input, if it names them."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    if isinstance(estimator, Pipeline):
        steps = (step for _, step in estimator.steps if hasattr(step, "fit"))
        # Resamplers are skipped at predict time.
        first_step = next((x for x in steps if not hasattr(x, "fit_resample")), None)
        return get_fitted_channels(first_step)
    names = getattr(estimator, "channel_names_in_", None)
    return None if names is None else tuple(names)


def find_features(
    X: SeriesLike, channels: Names
) -> tuple[list[PermutableFeature], int]:
    """Return the features of `X` and its series count, given the model's channels."""
    if isinstance(next(iter(X), None) if np.iterable(X) else None, IrregularSeries):
        return _find_record_features(list(X)), len(X)
    # Gaps are left in, since the model may start with an imputer.
    padded, layout = read_padded(X, "X", channels)
    if channels is None or len(channels) != padded.n_channels:
        channels = layout.channel_names
    lengths = compute_observed_lengths(padded).clip(1)
    shuffle = partial(_shuffle_channel, padded, lengths, layout)
    features = [
        PermutableFeature(name, False, partial(shuffle, index))
        for index, name in enumerate(channels or range(padded.n_channels))
    ]
    features += [
        PermutableFeature(name, True, partial(_shuffle_static, X, name))
        for name in _list_static_names(X)
    ]
    return features, len(padded)


def _shuffle_channel(
    padded: Batch,
    lengths: IntArray,
    layout: Layout,
    channel: int,
    permutation: IntArray,
) -> SeriesLike:
    rows = np.repeat(np.arange(len(padded)), lengths)
    steps = np.arange(len(rows)) - (lengths.cumsum() - lengths)[rows]
    # Interpolation would smooth the noise, and invent levels of discrete channels.
    nearest = (2 * steps + 1) * lengths[permutation[rows]] // (2 * lengths[rows])
    values, starts = padded.values.copy(), padded.offsets
    source_steps = starts[permutation[rows]] + nearest
    values[starts[rows] + steps, channel] = padded.values[source_steps, channel]
    return layout.restore(Batch(values, padded.offsets))


def _list_static_names(X: SeriesLike) -> list[Any]:
    identifiers = [] if is_frame(X) else ["series", "channel", *METADATA_COORDINATES]
    identifiers += getattr(X, "dims", [])
    return [name for name in read_static_columns(X)[0] if name not in identifiers]


def _shuffle_static(X: Any, name: Any, permutation: IntArray) -> SeriesLike:
    if isinstance(X, list | tuple):
        pairs = zip(X, take_rows(X, permutation), strict=True)
        return [x.assign_coords({name: source[name].variable}) for x, source in pairs]
    if is_frame(X) and not isinstance(X, pd.DataFrame):
        frame = nw.from_native(X, eager_only=True)
        return frame.with_columns(frame[name][permutation]).to_native()
    column = take_rows(X[name], permutation)
    if isinstance(X, pd.DataFrame):
        X = X.copy(deep=False)
        X[name] = column.array
        return X
    return X.assign_coords({name: column.variable})


def _find_record_features(records: list[IrregularSeries]) -> list[PermutableFeature]:
    variables = dict.fromkeys(x for record in records for x in record.variables)
    statics = dict.fromkeys(name for record in records for name in record.statics)
    return [
        PermutableFeature(
            name, is_static, partial(_shuffle_records, records, name, is_static)
        )
        for is_static, names in ((False, variables), (True, statics))
        for name in names
    ]


def _shuffle_records(
    records: list[IrregularSeries], name: Any, is_static: bool, permutation: IntArray
) -> list[IrregularSeries]:
    shuffled = []
    for record, source in zip(records, take_rows(records, permutation), strict=True):
        is_kept = (record.variables != name) | is_static
        is_taken = (source.variables == name) & (not is_static)
        times = np.append(record.times[is_kept], source.times[is_taken])
        variables = np.append(record.variables[is_kept], source.variables[is_taken])
        values = np.append(record.values[is_kept], source.values[is_taken])
        statics = record.statics | (
            {name: source.statics.get(name)} if is_static else {}
        )
        shuffled.append(IrregularSeries(times, variables, values, statics, record.id))
    return shuffled
