"""What is remembered of the user's input, and the names of its channels."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from skts._core.batch import Batch

# An array, a tensor, a DataArray, a DataFrame, or a list of series.
type SeriesLike = Any
type Names = tuple[str, ...] | None


@dataclass(frozen=True)
class Container:
    """The input format of samples of any kind, so that a result can have it too.

    ``restore(batch, sources=None)`` puts a batch in the container and layout of the
    input. `sources` is the input row behind each series, whose static columns and
    coordinates that series takes. None means the input's own rows, with their index.
    For a DataArray, further keyword arguments are coordinates to add.
    `restore` holds on to the input, so an estimator must not keep a container.
    """

    bytes_per_series: float
    restore: Callable[..., SeriesLike]


@dataclass(frozen=True)
class Layout(Container):
    """The input format of a set of series.

    `width` is the number of steps, with any padding. `is_table` marks unlabelled 2-D
    input, `has_channel_axis` 3-D input or a list of 2-D arrays. `period` is the time
    between steps, as a number or a duration, if the input has even times.
    """

    width: int
    is_table: bool
    has_channel_axis: bool
    channel_names: Names = None
    is_time_first: bool = False
    period: Any = None


def get_layout(
    padded: Batch,
    restore: Callable[..., SeriesLike],
    has_channel_axis: bool,
    names: Names,
) -> Layout:
    """Return the layout of input that is not a table."""
    n_bytes = padded.values.nbytes / len(padded)
    return Layout(n_bytes, restore, padded.max_length, False, has_channel_axis, names)


def infer_period(times: Any) -> Any:
    """Return the interval between even times, and otherwise None."""
    if times.dtype.kind not in "iufmM" or len(times) < 2:
        return None
    intervals = np.diff(times)
    median = np.sort(intervals)[len(intervals) // 2]
    return median if 10 * np.ptp(intervals) < median else None


def match_channels(
    labels: Iterable[Any], expected_channels: Names, name: str
) -> tuple[list[int], Names]:
    """Return the positions of `expected_channels` among `labels`, and their names.

    None selects all. The labels 0, 1, 2... are positions rather than names.
    """
    labels = list(labels)
    names = tuple(x.decode() if isinstance(x, bytes) else str(x) for x in labels)
    if set(labels) == set(range(len(labels))):
        return sorted(range(len(labels)), key=labels.__getitem__), None
    selected = expected_channels or names
    if missing := [channel for channel in selected if channel not in names]:
        raise ValueError(
            f"{name} lacks the channel(s) {missing}: it has {list(names)}. "
            "Channels are matched by name, so add or rename them."
        )
    for channel in selected:
        if names.count(channel) > 1:
            raise ValueError(
                f"{name} has several channels named {channel!r}. Rename them."
            )
    return list(map(names.index, selected)), selected
