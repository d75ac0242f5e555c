"""Scores of predicted events against true events."""

from collections.abc import Callable
from functools import partial
from statistics import mode
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from skts._core import (
    FloatArray,
    IntArray,
    is_frame,
    jit,
    parse_times,
    public_function,
    rules,
    to_pandas,
)
from skts.preprocessing import to_events
from skts.preprocessing.base import Clock, Duration, Span, sort_by_group

# The columns of a table of events that are scored, with parsed times.
type Columns = dict[str, pd.Series]
type EventTable = Annotated[Any, rules.Rule("a table of events", is_frame)]

_TIME_COLUMNS = "start", "end", "detected_at"


@public_function
def score_events(
    true_events: EventTable,
    predicted_events: EventTable,
    *,
    tolerance: Span = 0,
    duration: Duration | None = None,
) -> pd.DataFrame:
    """Count the events that were found, the false alarms, and the delay.

    A predicted event matches a true event if they have the same id and label, and
    overlap in time. One event may match several. See :ref:`scoring-events`.

    Parameters
    ----------
    true_events, predicted_events : DataFrame
        Tables with the columns ``id``, ``start``, ``end`` and ``label``, as from
        :func:`~skts.preprocessing.to_events`. An event excludes the time ``end``. A
        point event has no ``end``, and one recording needs no ``id``.
    tolerance : duration or number, default=0
        Each true event is extended by this much on both sides, as in ``"30s"``. A
        number is in the unit of numeric times.
    duration : duration, default=None
        The monitored time, summed over all recordings, as in ``"48h"``. It gives the
        column ``false_alarms_per_hour``.

    Returns
    -------
    scores : DataFrame of shape (n_labels, n_scores)
        A row for each label in either table. A ratio with no cases is NaN.

        - ``n_true``, ``n_predicted``: the numbers of events.
        - ``recall``: the share of the true events that have a match.
        - ``precision``: the share of the predicted events that have a match.
        - ``false_alarms``: the number of predicted events without a match.
        - ``false_alarms_per_hour``: that number divided by `duration`, if given.
        - ``delay``: the mean time from the start of a true event to its first match.
          It is measured to the column ``detected_at`` of `predicted_events` if there
          is one, and otherwise to ``start``. An early alarm counts as no delay.
        - ``time_precision``: the share of the time in alarm that is in a true event.
        - ``f1``: the harmonic mean of ``recall`` and ``precision``.
        - ``strict_f1``: the same, with ``precision`` multiplied by
          ``time_precision``. An alarm that is always on has a low score here.

    See Also
    --------
    EventDetector : Finds the events in a log.
    make_event_scorer : Uses these scores in a search.

    Examples
    --------
    >>> import pandas as pd
    >>> from skts.events import score_events
    >>> true = pd.DataFrame({"start": [10, 50], "end": [20, 60], "label": "leak"})
    >>> found = pd.DataFrame({"start": [13, 80], "end": [22, 90], "label": "leak"})
    >>> score_events(true, found)[["recall", "precision", "false_alarms", "delay"]]
    ... # doctest: +NORMALIZE_WHITESPACE
           recall  precision  false_alarms  delay
    label
    leak      0.5        0.5             1    3.0
    """
    tables = {
        "true_events": _read_columns(true_events, "true_events"),
        "predicted_events": _read_columns(predicted_events, "predicted_events"),
    }
    label_codes, labels = _encode_column(tables, "label")
    # Events can match only within a group, which is one label in one recording.
    groups = _encode_column(tables, "id")[0] * len(labels) + label_codes
    is_true = np.arange(len(groups)) < len(tables["true_events"]["start"])
    (onsets, ends, detections), clock = _read_ticks(tables)
    # Two empty tables have no times, so they give no unit to convert `tolerance` to.
    margin = clock.to_ticks(tolerance, "tolerance") if tolerance and len(ends) else 0
    is_integer = ends.dtype.kind == "i" and (margin % 1 == 0 or not clock.is_numeric)
    margins = is_true * (round(margin) if is_integer else margin)
    is_point, starts, ends = onsets == ends, onsets - margins, ends + margins
    lasts = ends - 1 if is_integer else np.nextafter(ends, -np.inf)
    lasts[is_point] = ends[is_point]
    matches, (lengths, overlaps) = np.full(len(ends), -1), np.zeros((2, len(ends)))
    true, predicted = (_sort_events(groups, starts, m) for m in (is_true, ~is_true))
    _match_events(groups, starts, lasts, true, predicted, matches)
    _match_events(groups, starts, lasts, predicted, true, matches)
    _measure_overlaps(groups, starts, ends, predicted, true, lengths, overlaps)
    is_matched = matches >= 0
    delays = (detections[matches] - onsets).clip(0) * is_matched

    def sum_by_label(values: NDArray[Any] | None = None) -> NDArray[Any]:
        """Return a row of sums over the predicted events, and one over the true."""
        bins = label_codes + is_true * len(labels)
        return np.bincount(bins, values, 2 * len(labels)).reshape(2, -1)

    n_predicted, n_true = sum_by_label()
    n_correct, n_detected = sum_by_label(is_matched).astype(int)
    with np.errstate(invalid="ignore"):
        recall, precision = n_detected / n_true, n_correct / n_predicted
        scores = {
            "n_true": n_true,
            "n_predicted": n_predicted,
            "recall": recall,
            "precision": precision,
            "false_alarms": n_predicted - n_correct,
        }
        if duration is not None:
            hours = Clock(np.dtype(float), 1 / 3600).to_ticks(duration, "duration")
            if not hours:
                raise ValueError(f"duration={duration!r} must be longer than zero.")
            scores["false_alarms_per_hour"] = scores["false_alarms"] / hours
        scores["delay"] = clock.to_durations(sum_by_label(delays)[1] / n_detected)
        scores["time_precision"] = sum_by_label(overlaps)[0] / sum_by_label(lengths)[0]
        strict_precision = precision * np.fmin(scores["time_precision"], 1)
        for name, value in ("f1", precision), ("strict_f1", strict_precision):
            scores[name] = np.fmax(2 * recall * value / (recall + value), 0)
    return pd.DataFrame(scores, labels, copy=False)


@public_function
def make_event_scorer(
    metric: Literal["strict_f1", "f1", "recall", "precision"] = "strict_f1",
    *,
    background: Any = 0,
    min_duration: Span | None = None,
    tolerance: Span = 0,
) -> Callable[[Any, Any, ArrayLike], float]:
    """Make a scorer that judges a classifier of windows by its events.

    The scorer joins the true and the predicted labels of the windows into events, and
    returns the mean of one column of :func:`score_events` over the labels. Use it with
    :class:`~skts.model_selection.WindowKFold`, which holds out consecutive windows.

    Parameters
    ----------
    metric : {"strict_f1", "f1", "recall", "precision"}, default="strict_f1"
        The column of :func:`score_events`. Only ``"strict_f1"`` penalises an alarm that
        is always on. A fold with no true and no predicted event scores 1.
    background : label or list of labels, default=0
        The labels of normal operation, which are not events.
    min_duration : duration or number, default=None
        The shortest predicted event, as in :func:`~skts.preprocessing.to_events`.
    tolerance : duration or number, default=0
        As in :func:`score_events`.

    Returns
    -------
    scorer : callable
        ``scorer(estimator, X, y)``, for the parameter ``scoring`` of a search. ``X``
        must come from :func:`~skts.preprocessing.make_windows`.

    See Also
    --------
    score_events : Computes the scores.
    sklearn.model_selection.GridSearchCV : Takes the scorer.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn.dummy import DummyClassifier
    >>> from skts.events import make_event_scorer
    >>> from skts.preprocessing import make_windows
    >>> log = pd.DataFrame({"flow": [3.0, 1, 4, 1, 5, 9, 2, 6]})
    >>> log["leak"] = [0, 0, 0, 0, 0, 0, 1, 1]
    >>> X, y = make_windows(log, 2, label="leak")
    >>> always_on = DummyClassifier(strategy="constant", constant=1).fit(X, y)
    >>> make_event_scorer("f1")(always_on, X, y), make_event_scorer()(always_on, X, y)
    (1.0, 0.4)
    """
    return partial(_score_windows, metric, background, min_duration, tolerance)


def _score_windows(
    metric: str,
    background: Any,
    min_duration: Span | None,
    tolerance: Span,
    estimator: Any,
    X: Any,
    y: ArrayLike,
) -> float:
    true_events = to_events(X, y, background=background)
    predicted_events = to_events(
        X, estimator.predict(X), background=background, min_duration=min_duration
    )
    scores = score_events(true_events, predicted_events, tolerance=tolerance)
    return average_score(scores, metric)


def average_score(scores: pd.DataFrame, metric: str) -> float:
    """Return the mean of `metric` over the labels, or 1 if there was no case."""
    if metric == "precision":  # never raising an alarm must not win a search
        scores = scores.fillna({metric: 0})
    return float(np.nan_to_num(scores[metric].mean(), nan=1))


def _read_columns(table: Any, name: str) -> Columns:
    """Return the columns of the parameter `name`. A missing time is the start."""
    table = to_pandas(table)
    if missing := [key for key in ("start", "label") if key not in table]:
        raise ValueError(
            f"{name} lacks the column(s) {missing}: it has {list(table)}. A table of "
            "events has the columns id, start, end and label, of which id and end are "
            f"optional. Rename its columns, or add a label with {name}.assign(label=1)."
        )
    columns = {key: table[key] for key in ("id", "label") if key in table}
    columns["start"] = starts = parse_times(table["start"])
    for key, column in columns.items():
        for row in np.flatnonzero(column.array.isna()):
            raise ValueError(
                f"Row {row} of {name} has no {key}. Fill it in, or remove the row."
            )
    for key in _TIME_COLUMNS[1:]:
        times = parse_times(table[key]) if key in table else starts
        if (is_missing := times.array.isna()).any():
            times = starts if is_missing.all() else times.mask(is_missing, starts.array)
        columns[key] = times
    return columns


def _encode_column(tables: dict[str, Columns], key: str) -> tuple[IntArray, pd.Index]:
    """Return the codes of a column over both tables, and the distinct values."""
    encoded = [t[key].array.factorize() for t in tables.values() if key in t]
    if len(encoded) < len(tables):
        if any(len(values) > 1 for _, values in encoded):
            raise ValueError(
                f"One table of events has several values of {key}, and the other has "
                f"no column {key!r}. Add that column, or score one recording."
            )
        return np.zeros(sum(len(t["start"]) for t in tables.values()), int), pd.Index(
            []
        )
    (first_codes, first), (second_codes, second) = encoded
    distinct = np.concatenate([first.astype(object), second.astype(object)])
    ranks, values = pd.factorize(distinct, sort=True)
    if len(set(texts := list(map(str, values)))) < len(values):
        raise ValueError(
            f"The {key} {mode(texts)} is text in one table of events and a number in "
            "the other. Convert one column with astype."
        )
    codes = ranks[np.concatenate([first_codes, second_codes + len(first)])]
    return codes, pd.Index(values.tolist(), name=key, tupleize_cols=False)


def _read_ticks(tables: dict[str, Columns]) -> tuple[NDArray[Any], Clock]:
    """Return the ticks of `_TIME_COLUMNS` over both tables, and their clock."""
    columns = [t[key] for key in _TIME_COLUMNS for t in tables.values() if len(t[key])]
    columns = columns or [pd.Series([], dtype=float)]
    clocks = [Clock.from_dtype(dtype) for dtype in {c.dtype for c in columns}]
    if len({(c.is_numeric or c.dtype.kind, bool(c.zone)) for c in clocks}) > 1:
        dtypes = sorted({str(column.dtype) for column in columns})
        raise ValueError(
            f"The events have times of the types {dtypes}. Give all as numbers or all "
            "as dates, and give a time zone to all dates or to none."
        )
    clock = max(clocks, key=lambda clock: clock.second or 0)
    ticks = np.concatenate(list(map(clock.count_ticks, columns)))
    ticks = ticks.reshape(len(_TIME_COLUMNS), -1)
    for event in np.flatnonzero(ticks[1] < ticks[0]):
        start = clock.to_times(ticks[0])[event]
        raise ValueError(f"The event that starts at {start} has an earlier end.")
    return ticks, clock


def _sort_events(
    groups: IntArray, starts: NDArray[Any], mask: NDArray[Any]
) -> IntArray:
    """Return the events in `mask`, sorted by group and start."""
    events = np.flatnonzero(mask)
    order = sort_by_group(groups[events], starts[events])
    return events if order is None else events[order]


@jit
def _match_events(
    groups: IntArray,
    starts: NDArray[Any],
    lasts: NDArray[Any],
    queries: IntArray,
    targets: IntArray,
    matches: IntArray,
) -> None:
    """Write the earliest target that overlaps each query, as closed intervals."""
    index = 0
    for query in queries:
        for target in targets[index:]:
            if (groups[target], lasts[target]) >= (groups[query], starts[query]):
                if groups[target] == groups[query] and starts[target] <= lasts[query]:
                    matches[query] = target
                break
            index += 1


@jit
def _measure_overlaps(
    groups: IntArray,
    starts: NDArray[Any],
    ends: NDArray[Any],
    alarms: IntArray,
    true_events: IntArray,
    lengths: FloatArray,
    overlaps: FloatArray,
) -> None:
    """Write the time that each alarm adds to earlier ones, and its part in events."""
    index, group = 0, -1
    for alarm in alarms:
        if groups[alarm] != group:
            group, covered = groups[alarm], starts[alarm]
        time, covered = max(starts[alarm], covered), max(ends[alarm], covered)
        lengths[alarm] = covered - time
        for event in true_events[index:]:
            if (groups[event], starts[event]) >= (group, covered):
                break
            if groups[event] == group and ends[event] > time:
                end = min(ends[event], covered)
                overlaps[alarm] += end - max(starts[event], time)
                time = end
                if ends[event] > covered:
                    break
            index += 1
