"""Ways to work on some of the new series at a time."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

from skts._core import Batch, IntArray, MutableSamples, iter_chunks, track_progress
from skts._core.tiles import LANES
from skts.augmentation.base._context import Context

_CHUNK_VALUES = 2**17


def augment_where[Data: MutableSamples](
    is_chosen: NDArray[np.bool_],
    augment: Callable[[Data, Context[Data]], None],
    batch: Data,
    context: Context[Data],
) -> None:
    """Apply `augment` to the chosen new series only."""
    (rows,) = is_chosen.nonzero()
    if len(rows) == len(batch):
        augment(batch, context)
    elif len(rows):
        chosen = batch.take(rows)
        origins, targets = context.origins, context.new_regression
        subcontext = context.replace(
            sources=context.sources[rows],
            origins=origins and origins.take(rows),
            new_regression=None if targets is None else targets[rows],
        )
        augment(chosen, subcontext)
        batch.put(rows, chosen)
        if origins and subcontext.origins:
            origins.put(rows, subcontext.origins)
        if targets is not None:
            targets[rows] = subcontext.new_regression


def augment_by_group[Data: MutableSamples](
    augment: Callable[[Data, Context[Data]], None], batch: Data, context: Context[Data]
) -> None:
    """Apply `augment` to each group's new series, showing it that group alone."""

    def augment_group(part: Data, subcontext: Context[Data]) -> None:
        sources = subcontext.sources
        members = np.flatnonzero(context.groups == context.groups[sources[0]])
        narrowed = subcontext.replace(
            training=context.training.take(members),
            labels=context.labels[members],
            groups=context.groups[members],
            sources=members.searchsorted(sources),
        )
        augment(part, narrowed)

    groups = context.groups[context.sources]
    for group in np.unique(groups):
        augment_where(groups == group, augment_group, batch, context)


def deduplicate_series(
    batch: Batch, context: Context
) -> tuple[Batch, IntArray, IntArray]:
    """Return the series without repeats, their sources, and where each row went.

    Costly work on a source is then done once, however many copies it gives.
    """
    if not context.is_unchanged:
        return batch, context.sources, np.arange(len(batch))
    sources, inverse = np.unique(context.sources, return_inverse=True)
    return context.training.take(sources), sources, inverse


def iter_series_chunks(
    batch: Batch, verbose: int, label: str, extra: int = 0
) -> Iterable[slice]:
    """Cut the rows into runs of modest size, counting `extra` values for each."""
    n_series = _CHUNK_VALUES // (batch.values.size // len(batch) + extra)
    size = (n_series // LANES + 1) * LANES
    return track_progress(list(iter_chunks(len(batch), size)), verbose, label)
