"""Events from the labels of windows."""

from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from skts._core import FloatArray, IntArray, as_entries, public_function
from skts.preprocessing._columns import as_list
from skts.preprocessing._times import Clock, Span


@public_function
def to_events(
    X: xr.DataArray,
    labels: ArrayLike,
    *,
    min_duration: Span | None = None,
    background: Any = None,
    overlap: Literal["split", "keep"] = "split",
) -> pd.DataFrame:
    """Join consecutive windows that have the same label into events.

    An event is a stretch of time with one label, such as one fault. It never joins two
    recordings, and never crosses a gap between windows.

    Read more in :doc:`/logs`.

    Parameters
    ----------
    X : xarray.DataArray of shape (n_windows, n_timestamps, n_channels)
        Windows from :func:`make_windows`, in any order.
    labels : array-like of shape (n_windows,)
        The true or predicted label of each window.
    min_duration : duration or number, default=None
        The shortest event to keep, such as ``"1min"``. First, a shorter interruption
        between two longer events of the same label is merged into them. Then the
        events that are still too short are removed. A number is in the unit of numeric
        times, or in rows if the log has no times.
    background : label or list of labels, default=None
        Labels whose events are left out, such as the label of normal operation.
    overlap : {"split", "keep"}, default="split"
        What happens where windows with different labels overlap. With ``"split"``, one
        event ends and the next starts in the middle of the overlap. For windows made
        with ``label_rule="last"``, that point is midway between their last time steps.
        With ``"keep"``, each event covers its windows in full, so events may overlap.

    Returns
    -------
    events : DataFrame of shape (n_events, 4)
        The columns ``id``, ``start``, ``end`` and ``label``, sorted by id and time. An
        event includes the time ``start`` and excludes the time ``end``.

    See Also
    --------
    make_windows : Cuts a sensor log into windows.
    skts.plotting.plot_recording : Draws events above their recording.

    Examples
    --------
    >>> import pandas as pd
    >>> from skts.preprocessing import make_windows, to_events
    >>> X, _ = make_windows(pd.DataFrame({"pressure": range(60)}), 10)
    >>> to_events(X, ["ok", "ok", "leak", "leak", "leak", "ok"])
       id  start  end label
    0   0      0   20    ok
    1   0     20   50  leak
    2   0     50   60    ok
    """
    labels = _read_labels(X, labels, background)
    ids = X["id"].to_numpy()
    # An Index infers the dtype of times that are stored as objects.
    times = [pd.Index(X[name].data) for name in ("start", "end")]
    clock = Clock.from_dtype(times[0].dtype, X.attrs.get("time_unit"))
    starts, ends = map(clock.count_ticks, times)
    recordings = pd.factorize(ids, sort=True)[0]
    order = np.lexsort((starts, recordings))
    starts, ends = starts[order], ends[order]
    codes: IntArray = pd.factorize(labels[order])[0]
    first_indices = np.unique(codes, return_index=True)[1]
    periods = (ends - starts) / X.sizes.get("time", 1)
    is_adjacent = np.diff(recordings[order]) == 0
    is_adjacent &= _are_neighbors(X.attrs, starts, ends, periods[:-1])
    if overlap == "split":
        overlaps = ends[:-1] - starts[1:]
        is_moved = is_adjacent & (overlaps > 0)
        if X.attrs.get("label_rule") == "last":
            is_moved = is_adjacent
            overlaps = overlaps + (ends - starts)[1:] - periods[1:].astype(ends.dtype)
        middles = starts[1:] + (
            overlaps // 2 if ends.dtype.kind == "i" else overlaps / 2
        )
        starts[1:][is_moved] = ends[:-1][is_moved] = middles[is_moved]
    if min_duration is None:
        firsts, lasts = _find_runs(is_adjacent & (np.diff(codes) == 0), len(codes))
    else:
        # The margin allows for rounding.
        min_lengths = clock.to_ticks(min_duration, "min_duration") - 1e-3 * periods
        firsts, lasts = _find_long_runs(codes, starts, ends, is_adjacent, min_lengths)
    events = pd.DataFrame(
        {
            "id": ids[order[firsts]],
            "start": clock.to_times(starts[firsts]),
            "end": clock.to_times(ends[lasts]),
            "label": labels[order[first_indices[codes[firsts]]]],
        }
    )
    is_background = events["label"].astype(object).isin(as_list(background))
    return events[~is_background].reset_index(drop=True)


def _read_labels(X: Any, labels: ArrayLike, background: Any) -> NDArray[Any]:
    names = {"id", "start", "end"}
    if not names <= set(getattr(X, "coords", ())) or X["id"].ndim != 1:
        raise ValueError(
            "X must have the coordinates id, start and end along its series. Pass the "
            "DataArray that make_windows returned, or some of its rows."
        )
    array = as_entries(labels)
    if array.shape != X["id"].shape:
        raise ValueError(
            f"labels has shape {array.shape}, but needs one label for each of the "
            f"{X['id'].size} windows."
        )
    if pd.isna(array).any():
        raise ValueError(
            f"The label of window {pd.isna(array).argmax()} is missing. Fill it in, or "
            "leave that window out."
        )
    if array.dtype.kind == "f" and (array != array.round()).any():
        raise ValueError(
            "labels holds scores, and not classes. Compare them with a threshold, as "
            "in scores > 0.5."
        )
    kinds = [
        {isinstance(label, str) for label in group}
        for group in (as_list(background), pd.unique(array))
    ]
    if all(kinds) and kinds[0].isdisjoint(kinds[1]):
        raise ValueError(
            f"background={background!r} cannot match labels such as "
            f"{array[:1].tolist()[0]!r}. Give both as text, or both as numbers."
        )
    return array


def _are_neighbors(
    attrs: dict[Any, Any], starts: NDArray[Any], ends: NDArray[Any], periods: FloatArray
) -> NDArray[np.bool_]:
    """Return whether each window touches the next, or starts one step before it."""
    is_touching = starts[1:] - ends[:-1] < periods / 4
    strides = attrs.get("step", 0) * periods
    # On the local clock, a day may have 25 hours.
    tolerances = (strides if attrs.get("origin") == "clock" else periods) / 2
    return is_touching | (abs(np.diff(starts) - strides) < tolerances)


def _find_long_runs(
    codes: IntArray,
    starts: NDArray[Any],
    ends: NDArray[Any],
    is_adjacent: NDArray[np.bool_],
    min_lengths: FloatArray,
) -> tuple[IntArray, IntArray]:
    """Return the first and last window of each event that lasts for `min_lengths`.

    First each short run gets, in `codes`, the code of longer runs on both its sides.
    Then short runs are removed, and runs that only those separated are joined.
    """
    while True:
        firsts, lasts = _find_runs(is_adjacent & (np.diff(codes) == 0), len(codes))
        run_codes, sizes, inner = codes[firsts], lasts - firsts + 1, firsts[1:-1]
        is_merged = is_adjacent[inner - 1] & is_adjacent[lasts[1:-1]]
        is_merged &= run_codes[:-2] == run_codes[2:]
        is_merged &= ends[lasts[1:-1]] - starts[inner] < min_lengths[inner]
        is_merged &= sizes[1:-1] <= np.minimum(sizes[:-2], sizes[2:])
        is_merged &= sizes[1:-1] < np.maximum(sizes[:-2], sizes[2:])
        if not is_merged.any():
            break
        run_codes[1:-1] = np.where(is_merged, run_codes[2:], run_codes[1:-1])
        codes[:] = run_codes.repeat(sizes)
    is_long = ends[lasts] - starts[firsts] >= min_lengths[firsts]
    firsts, lasts = firsts[is_long], lasts[is_long]
    segments = np.r_[0, np.cumsum(~is_adjacent)][firsts]
    is_resumed = (np.diff(segments) == 0) & (np.diff(codes[firsts]) == 0)
    is_resumed &= starts[firsts[1:]] - ends[lasts[:-1]] < min_lengths[firsts[1:]]
    first_runs, last_runs = _find_runs(is_resumed, len(firsts))
    return firsts[first_runs], lasts[last_runs]


def _find_runs(
    is_continued: NDArray[np.bool_], n_items: int
) -> tuple[IntArray, IntArray]:
    """Return each run's first and last item, given which items the next continues."""
    firsts = np.flatnonzero(np.r_[True, ~is_continued][:n_items])
    return firsts, np.r_[firsts[1:], n_items][: len(firsts)] - 1
