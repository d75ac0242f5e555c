"""The search for an example in a long recording."""

from collections.abc import Hashable, Sequence
from itertools import islice, takewhile
from typing import Any

import numpy as np
import pandas as pd

from skts._core import (
    is_frame,
    is_instance,
    is_time_column,
    parse_times,
    public_function,
    read_named_single,
    rules,
    to_pandas,
)
from skts._elastic import NormalizedSearch, iter_matches
from skts.metrics._inputs import align_channels


@public_function
def find_matches(
    query: Any,
    recording: Any,
    *,
    n_matches: rules.PositiveInt = 5,
    normalize: bool = True,
    max_distance: rules.NonNegative | None = None,
    time: Hashable | None = None,
    channels: Sequence[Hashable] | None = None,
) -> pd.DataFrame:
    """Find the parts of a long recording that are most similar to one example.

    The search uses subsequence DTW, so a match may be shorter or longer than the query.
    Matches do not overlap: each is the best in what the earlier ones leave. Memory
    grows with the sum of the two lengths. See :ref:`find-matches`.

    Parameters
    ----------
    query : array-like, table or DataArray of shape (n_steps,) or (n_steps, n_channels)
        The example, such as a slice of the recording.
    recording : array-like, table or DataArray
        The series to search, with one row for each time step. Rows count as equally
        spaced.
    n_matches : int, default=5
        The maximum number of matches.
    normalize : bool, default=True
        Whether to ignore level and scale, by z-normalising each channel of the query
        and of each match. A match then has half to twice the query's length. The search
        is approximate, but always finds a shifted and scaled copy of the query. With
        False it is exact, and compares the values in the data's units.
    max_distance : float, default=None
        The largest distance of a match. None sets no limit.
    time : str, default=None
        The column that holds the times. None takes a column of dates or durations, or
        one named ``"time"``, or else such an index, an index of floats, or the
        ``time`` coordinate.
    channels : list of str, default=None
        The columns to compare. None takes all the query's columns but the time.

    Returns
    -------
    matches : DataFrame of shape (n_found, 3)
        The columns ``start``, ``end`` and ``distance``, with the best match first. A
        match includes ``start`` and excludes ``end``. Both are times if the recording
        has them, and row positions otherwise. ``distance`` is the :func:`dtw` distance
        from the query to the match, after any normalisation.

    See Also
    --------
    dtw_path : Aligns the query with one match.

    References
    ----------
    Müller, "Information retrieval for music and motion", section 4.4, 2007.

    Examples
    --------
    >>> from skts.metrics import find_matches
    >>> recording = [0, 1, 4, 4, 2, 0, 0, 1, 5, 2, 0]
    >>> find_matches([1, 4, 2], recording, n_matches=2, normalize=False)
       start  end  distance
    0      1    5       0.0
    1      7   10       1.0
    """
    if channels is not None:
        channels = [channels] if isinstance(channels, str) else list(channels)
    query, _ = _split_times(query, "query", time, channels)
    if isinstance(query, pd.DataFrame) and any(isinstance(c, str) for c in query):
        channels = list(query.columns)
    elif isinstance(query, pd.Series) and query.name in getattr(
        recording, "columns", ()
    ):
        channels = [query.name]
    recording, times = _split_times(recording, "recording", time, channels)
    if time is not None and (times is None or times.name != time):
        raise ValueError(f"time={time!r} is not a column of recording.")
    x, names = read_named_single(query, "query")
    y, y_names = read_named_single(recording, "recording")
    y = align_channels(x, names, y, y_names, "query and recording")
    query, recording = x.astype(float).values, y.astype(float).values
    if len(recording) < len(query):
        raise ValueError(
            f"query has {len(query)} steps and recording only {len(recording)}. Pass "
            "the short example first."
        )
    if not normalize:
        matches = iter_matches(query, recording)
    elif np.ptp(query, axis=0).any():
        matches = NormalizedSearch(query, recording).iter_matches(n_matches)
    else:
        raise ValueError(
            "query is constant, so normalising leaves no shape. Pass normalize=False."
        )
    limit = np.inf if max_distance is None else max_distance
    matches = takewhile(lambda match: match[0] ** 0.5 <= limit, matches)
    costs, *bounds = np.reshape(sorted(islice(matches, n_matches)), (-1, 3)).T
    starts, ends = np.array(bounds, dtype=np.int64)
    if times is not None:
        starts, ends = times[starts], _compute_end_times(times, ends)
    return pd.DataFrame({"start": starts, "end": ends, "distance": np.sqrt(costs)})


def _split_times(
    data: Any, name: str, time: Hashable | None, channels: Sequence[Hashable] | None
) -> tuple[Any, pd.Index | None]:
    """Return a series without its time column, and its times if it has any."""
    if is_instance(data, "xarray", "DataArray") and data.ndim <= 2:
        index = data.indexes.get("time")
        data = data.transpose("time", ..., missing_dims="ignore").to_pandas()
        data = data.reset_index(drop=True) if index is None else data
    if not is_frame(data) and not isinstance(data, pd.Series):
        return data, None
    data = data if isinstance(data, pd.Series) else to_pandas(data)
    columns = {data.index.name: data.index.to_series()}
    columns |= dict(data.items()) if data.ndim == 2 else {}
    keys = [time] if time is not None and time in columns else []
    keys = keys or [k for k in columns if k == "time" or is_time_column(columns[k])]
    if not keys and data.index.dtype.kind == "f":
        keys = [data.index.name]
    if len(keys) > 1:
        raise ValueError(f"{name} has times in {keys}. Choose one with time=.")
    if data.ndim == 2:
        if missing := [key for key in channels or () if key not in data]:
            raise ValueError(
                f"{name} has no columns {missing}. Name those to compare in channels=."
            )
        data = data[channels] if channels else data.drop(columns=keys, errors="ignore")
    times = pd.Index(parse_times(columns[keys[0]]), name=keys[0]) if keys else None
    if times is not None and not times.is_monotonic_increasing:
        raise ValueError(
            f"The times of {name} are missing or not in order. Sort the rows, and pass "
            "one machine's rows at a time."
        )
    return data.reset_index(drop=True), times


def _compute_end_times(times: pd.Index, ends: Any) -> pd.Index:
    """Return the time of each end's row, or one period on at a gap or the last row."""
    if len(times) == 1:
        return times[ends - 1]
    period = (times[1:] - times[:-1]).to_series().quantile(interpolation="lower")
    last_times, next_times = times[ends - 1], times[np.minimum(ends, len(times) - 1)]
    is_contiguous = (ends < len(times)) & (next_times - last_times <= 2 * period)
    return next_times.where(is_contiguous, last_times + period)
