"""The dtype of a log's windows, and which channels are the states of one variable."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skts._core import IntArray
from skts.preprocessing._columns import Sensor, Source
from skts.preprocessing._fill import CONTINUOUS, DISCRETE, INTEGER

_SAMPLE_SIZE = 100


def choose_dtype(sources: list[Source], sensors: dict[Hashable, Sensor]) -> type:
    """Return float32 if all floats have that type and all integers are small."""
    sizes = {source.dtype.itemsize for source in sources if source.dtype.kind == "f"}
    is_single = 0 < max(sizes, default=0) <= 4 and not any(
        np.any(abs(sensors[source.name].values) > 2**16)
        for source in sources
        if source.dtype.kind in "iu" and source.dtype.itemsize > 2
    )
    return np.float32 if is_single else np.float64


def classify_channels(
    sources: list[Source], sensors: dict[Hashable, Sensor]
) -> tuple[IntArray, IntArray]:
    """Return each channel's kind, and its discrete variable or -1."""
    counts = [len(source.channel_names) for source in sources]
    firsts = np.cumsum(counts) - counts
    is_discrete = np.array([source.is_discrete for source in sources])
    groups = np.where(is_discrete, firsts, -1).repeat(counts)
    for members in _find_dummies(list(sensors.values())):
        groups[members] = members[0]
    kinds = [INTEGER if s.dtype.kind in "iu" else CONTINUOUS for s in sources]
    return np.where(groups < 0, np.repeat(kinds, counts), DISCRETE), groups


def _find_dummies(sensors: list[Sensor]) -> list[list[int]]:
    """List the sets of 0/1 channels that `pandas.get_dummies` may have made.

    The channels of a set have exactly one 1 in every row with values, wherever they are
    in the table. Adjacent discrete channels may also have none, as with ``drop_first``.
    """
    ones, zeros = {}, {}  # the rows with that value, as a bitset for each channel
    for channel, sensor in enumerate(sensors):
        samples = map(sensor.take, (slice(_SAMPLE_SIZE), slice(None)))
        if sensor.codes is None and all(map(_is_binary, samples)):
            ones[channel] = _to_bitset(sensor.values == 1)
            zeros[channel] = _to_bitset(sensor.values == 0)
    found = []
    # Frequent states come first, since a rare alarm may exclude a state by chance.
    remaining = sorted(ones, key=lambda channel: -ones[channel].bit_count())
    while remaining:
        members, has_one, has_none, is_known = [], 0, -1, -1
        for channel in remaining:
            if has_none and not has_one & ones[channel]:
                members.append(channel)
                has_one, has_none = has_one | ones[channel], has_none & zeros[channel]
                is_known &= ones[channel] | zeros[channel]
        if len(members) > 1 and is_known and not has_none:
            found.append(members)
            remaining = [channel for channel in remaining if channel not in members]
        else:
            del remaining[0]
    members = []
    for channel in sorted(set(ones).difference(*found)):
        if sensors[channel].is_discrete:
            is_adjacent = channel - 1 in members
            if not is_adjacent or any(ones[channel] & ones[c] for c in members):
                found.append(members := [])
            members.append(channel)
    return found


def _is_binary(values: NDArray[Any]) -> bool:
    return bool(np.all((values == 0) | (values == 1) | np.isnan(values)))


def _to_bitset(mask: NDArray[np.bool_]) -> int:
    return int.from_bytes(np.packbits(mask).tobytes())
