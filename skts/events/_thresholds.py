"""Thresholds of alarms, chosen from held-out probabilities."""

import numbers
import re
from typing import Annotated, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit, logit
from sklearn.base import clone

from skts._core import FloatArray, IntArray, rules
from skts._validation import WindowKFold
from skts.events._alarms import END, IS_CLOSED, START, STATE_SIZE, AlarmRule
from skts.preprocessing.base import Clock

_RATE_PATTERN = re.compile(r"\s*(\d*\.?\d+)\s*/\s*(\d*\.?\d+)?\s*([a-zA-Z]*)\s*")
_UNIT_ALIASES = {"d": "D", "w": "W", "week": "W", "weeks": "W"}
RATE_RULE = rules.POSITIVE | rules.Rule(
    "a rate such as '1/h', '2/day' or '1/8h'",
    lambda rate: isinstance(rate, str) and bool(_RATE_PATTERN.fullmatch(rate)),
)
type AlarmRate = Annotated[str | float, RATE_RULE]
_CANDIDATE_COUNT = 100
_EPSILON = 1e-15


def _parse_rate(rate: str | float, clock: Clock) -> float:
    """Return `max_false_alarm_rate` as a number of false alarms in one tick."""
    text = f"{float(rate):.20f}/1" if isinstance(rate, numbers.Real) else str(rate)
    count, amount, unit = _RATE_PATTERN.findall(text)[0]
    if not unit and not clock.is_numeric:
        raise ValueError(
            f"max_false_alarm_rate={rate!r} has no unit. Give a rate such as '1/h'."
        )
    interval = f"{amount or 1}{_UNIT_ALIASES.get(unit, unit)}"
    name = "the interval of max_false_alarm_rate"
    ticks = clock.to_ticks(interval if unit else float(interval), name)
    if not (ticks and float(count)):
        raise ValueError(f"max_false_alarm_rate={rate!r} must be positive and finite.")
    return float(count) / ticks


def count_allowed_alarms(
    rate: str | float, clock: Clock, normal_ticks: float, n_classes: int
) -> float:
    """Return each class's share of the false alarms that `rate` allows, at least 1."""
    ticks_per_alarm = n_classes / _parse_rate(rate, clock)
    if normal_ticks < (1 - 1e-9) * ticks_per_alarm:
        scale, unit = (3600 * clock.second, "h") if clock.second else (1, "")
        interval = float(f"{0.99 * normal_ticks / n_classes / scale:.3g}")
        raise ValueError(
            f"The log is too short to support max_false_alarm_rate={rate!r}. With "
            f"{n_classes} class(es) of events, that needs "
            f"{ticks_per_alarm / scale:,.4g}{unit} of normal operation that can be "
            f"held out, and the windows cover {normal_ticks / scale:,.4g}{unit}. Pass "
            "a longer log, or allow a rate of "
            f"'1/{np.format_float_positional(interval, trim='-')}{unit}'."
        )
    return normal_ticks / ticks_per_alarm


def predict_held_out(classifier: Any, X: Any, y: NDArray[Any]) -> FloatArray:
    """Return each window's probabilities from a clone that was not fitted to it."""
    classes = pd.Index(classifier.classes_)
    probabilities = np.full((len(y), len(classes)), np.nan)
    for train, test in WindowKFold().split(X, y):
        if len(np.unique(y[train])) > 1:
            model = clone(classifier).fit(X[train], y[train])
            probabilities[test] = 0
            columns = classes.get_indexer(model.classes_)
            probabilities[np.ix_(test, columns)] = model.predict_proba(X[test])
    return probabilities


def rank_classes(
    probabilities: FloatArray, class_codes: IntArray
) -> tuple[IntArray, FloatArray]:
    """Return the code of each window's most probable event class, and its score.

    `class_codes` has 0 for the background columns. The score is the probability of
    that class, given that the window is of that class or of the background.
    """
    event_probabilities = probabilities[:, class_codes > 0].astype(float)
    highest = event_probabilities.max(axis=1)
    total = highest + probabilities[:, class_codes == 0].sum(axis=1)
    return event_probabilities.argmax(axis=1) + 1, highest / total


def sweep_thresholds(
    scores: FloatArray, is_true: NDArray[np.bool_], segments: IntArray, rule: AlarmRule
) -> pd.DataFrame:
    """Score one class's alarms at decreasing thresholds, which start at 1.

    The windows are in time order, and `segments` numbers the runs without a gap.
    """
    indices = np.arange(len(scores))
    is_first = np.diff(segments, prepend=-1) > 0
    event_numbers = np.cumsum(is_true & (is_first | ~np.roll(is_true, 1)))
    n_events = event_numbers[-1]
    true_counts = np.r_[0, np.cumsum(is_true)]
    n_positives, n_negatives = is_true.sum() or 1, np.sum(~is_true) or 1
    rule, rows = AlarmRule(rule.step_size, rule.min_steps, 0), []
    for threshold in _list_candidates(scores, is_true):
        # With indices for ticks, the alarms are ranges of windows.
        states = np.zeros((segments[-1] + 1, STATE_SIZE), dtype=np.int64)
        codes = (scores > threshold).astype(np.int64)
        spans = segments, codes, indices, indices + 1, np.zeros_like(indices)
        alarms = np.vstack([rule.advance(states, *spans), rule.close_all(states)])
        starts, ends = alarms[alarms[:, IS_CLOSED] == 1][:, [START, END]].T
        changes = np.zeros(len(scores) + 1, int)
        changes[starts] += 1
        changes[ends] -= 1
        is_alarm = changes[:-1].cumsum() > 0
        hits = is_alarm & is_true
        rows.append(
            {
                "threshold": threshold,
                "recall": len(np.unique(event_numbers[hits])) / max(n_events, 1),
                "false_alarms": np.sum(true_counts[starts] == true_counts[ends]),
                "window_recall": hits.sum() / n_positives,
                "false_positive_rate": (is_alarm & ~is_true).sum() / n_negatives,
            }
        )
    return pd.DataFrame(rows)


def _list_candidates(scores: FloatArray, is_true: NDArray[np.bool_]) -> FloatArray:
    """Return midpoints between scores, densest among the highest normal scores."""
    logits = logit(scores.clip(_EPSILON, 1 - _EPSILON))
    distinct = np.unique(logits)
    anchors = [distinct[:: max(len(distinct) // _CANDIDATE_COUNT, 1)]]
    if len(negatives := np.sort(logits[~is_true])):
        ranks = np.geomspace(1, len(negatives), _CANDIDATE_COUNT).round().astype(int)
        anchors.append(negatives[-ranks])
    lower = distinct.searchsorted(np.concatenate(anchors))
    lower = lower[lower < len(distinct) - 1]
    midpoints = expit((distinct[lower] + distinct[lower + 1]) / 2)
    return np.unique(np.r_[midpoints, 0.5, 1])[::-1]


def select_threshold(curve: pd.DataFrame, expected_count: float) -> Any:
    """Return the best row of `curve` that stays within `expected_count` false alarms.

    A threshold that gave k false alarms on held-out data gives about k + 1 on as much
    new data. Lower thresholds merge false alarms, so the search ends at the first one
    that gives too many.
    """
    allowed = curve[curve["false_alarms"].cummax() + 1 <= expected_count + 1e-9]
    if not allowed["recall"].any():
        # The class may occur in one recording only, so that it cannot be held out.
        return allowed[allowed["threshold"] >= 0.5].iloc[-1]
    quality = (
        allowed["recall"] + allowed["window_recall"] - allowed["false_positive_rate"]
    )
    return allowed.loc[quality.idxmax()]
