import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from skts.events import make_event_scorer, score_events
from skts.model_selection import WindowKFold
from skts.neighbors import DBACentroidClassifier
from skts.preprocessing import make_windows

TRUE = pd.DataFrame({"id": "a", "start": [10, 50], "end": [20, 60], "label": "leak"})
PREDICTED = TRUE.assign(start=[14, 60], end=[26, 64])


def make_random_events(rng, count):
    starts = rng.integers(100, size=count)
    return pd.DataFrame(
        {
            "id": rng.choice(["a", "b"], count),
            "start": starts,
            "end": starts + rng.integers(25, size=count) * (rng.random(count) < 0.8),
            "label": rng.choice([1, 2], count),
        }
    )


def list_ticks(event, tolerance=0):
    """Return the (id, time) pairs of an event. A point event has one."""
    stop = max(event.end, event.start + 1) + tolerance
    return {(event.id, time) for time in range(event.start - tolerance, stop)}


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("tolerance", [0, 3])
def test_scores_equal_a_naive_computation(seed, tolerance):
    rng = np.random.default_rng(seed)
    true, predicted = make_random_events(rng, 14), make_random_events(rng, 18)
    scores = score_events(true, predicted, tolerance=tolerance, duration="2h")
    for label, row in scores.iterrows():
        events = list(true[true["label"] == label].itertuples())
        alarms = list(predicted[predicted["label"] == label].itertuples())
        overlaps = np.array(
            [
                [bool(list_ticks(e, tolerance) & list_ticks(a)) for a in alarms]
                for e in events
            ]
        )
        delays = [
            max(
                min(a.start for a, hit in zip(alarms, hits, strict=True) if hit)
                - e.start,
                0,
            )
            for e, hits in zip(events, overlaps, strict=True)
            if hits.any()
        ]
        alarm_ticks = {(a.id, t) for a in alarms for t in range(a.start, a.end)}
        true_ticks = {
            (e.id, t)
            for e in events
            for t in range(e.start - tolerance, e.end + tolerance)
        }
        expected = {
            "recall": overlaps.any(axis=1).mean(),
            "precision": overlaps.any(axis=0).mean(),
            "false_alarms_per_hour": np.sum(~overlaps.any(axis=0)) / 2,
            "delay": np.mean(delays) if delays else np.nan,
            "time_precision": len(alarm_ticks & true_ticks) / len(alarm_ticks),
        }
        assert_allclose(row[list(expected)], list(expected.values()))


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_dates_give_the_scores_of_numbers(zone):
    def to_dates(events, zone):
        times = {
            key: (pd.Timestamp("2024-05-01") + pd.to_timedelta(events[key], "s"))
            for key in ("start", "end")
        }
        if zone:
            times = {
                k: v.dt.tz_localize("UTC").dt.tz_convert(zone) for k, v in times.items()
            }
        return events.assign(**times)

    true = to_dates(TRUE, zone and "UTC").astype({"start": str, "end": str})
    scores = score_events(true, to_dates(PREDICTED, zone), tolerance="1s")
    expected = score_events(TRUE, PREDICTED, tolerance=1)
    assert scores.pop("delay").item() == pd.Timedelta(expected.pop("delay").item(), "s")
    assert_frame_equal(scores, expected)
    with pytest.raises(ValueError, match="has no unit"):
        score_events(true, true, tolerance=5)
    with pytest.raises(ValueError, match="all as numbers or all as dates"):
        score_events(true, PREDICTED)


def test_delay_is_measured_to_detected_at():
    scores = score_events(TRUE, PREDICTED.assign(detected_at=[19, 70]))
    assert scores.loc["leak", ["recall", "delay"]].tolist() == [0.5, 9]


def test_point_events_without_id_match_within_tolerance():
    beats = pd.DataFrame({"start": [1.0, 2.0, 3.0], "label": "V"})
    predicted = beats.assign(id=0, start=[1.0, 2.25, 3.5])
    assert score_events(beats, predicted)["recall"].item() == 1 / 3
    assert score_events(beats, predicted, tolerance=0.25)["recall"].item() == 2 / 3


def test_empty_tables_and_unknown_events():
    assert score_events(TRUE[:0], TRUE[:0]).empty
    missed = score_events(TRUE, pd.DataFrame(columns=TRUE.columns)).loc["leak"]
    assert missed[["recall", "false_alarms", "f1"]].tolist() == [0, 0, 0]
    assert missed[["precision", "delay"]].isna().all()
    scores = score_events(TRUE.assign(label=1), PREDICTED.assign(label=[1, "unknown"]))
    assert scores["false_alarms"].to_dict() == {1: 0, "unknown": 1}


def test_polars_tables_are_accepted():
    polars = pytest.importorskip("polars")
    true = polars.DataFrame(TRUE.to_dict("list"))
    assert_frame_equal(score_events(true, PREDICTED), score_events(TRUE, PREDICTED))


@pytest.mark.parametrize(
    ("true", "message"),
    [
        (TRUE.drop(columns="label"), r"lacks the column\(s\) \['label'\]"),
        (TRUE.assign(start=[1, None]), "Row 1 of true_events has no start"),
        (TRUE.assign(end=0), "earlier end"),
        (TRUE.assign(id="7"), "The id 7 is text in one table"),
        (TRUE.drop(columns="id"), "no column 'id'"),
    ],
)
def test_invalid_tables_raise(true, message):
    with pytest.raises(ValueError, match=message):
        score_events(true, PREDICTED.assign(id=[7, 8]))


@pytest.mark.parametrize("tolerance", [0, "5s", pd.Timedelta("5s")])
def test_fold_without_events_scores_one(tolerance):
    times = pd.date_range("2024-05-01", periods=40, freq="s")
    log = pd.DataFrame({"time": times, "flow": np.sin(range(40)), "leak": 0})
    X, y = make_windows(log, 8, time="time", label="leak")
    scorer = make_event_scorer(tolerance=tolerance)
    assert scorer(DummyClassifier().fit(X, y), X, y) == 1


def test_search_rejects_an_alarm_that_is_always_on(rng):
    leak = np.tile(np.repeat([0, 1, 0], 40), 4)
    log = pd.DataFrame({"flow": rng.normal(5 * leak), "leak": leak})
    X, y = make_windows(log.assign(pump=log.index // 120), 8, id="pump", label="leak")
    models = [DummyClassifier(strategy="constant", constant=1), DBACentroidClassifier()]
    scorer = pickle.loads(pickle.dumps(make_event_scorer()))
    pipeline = Pipeline([("model", models[0])])
    search = GridSearchCV(pipeline, {"model": models}, cv=WindowKFold(), scoring=scorer)
    assert_allclose(search.fit(X, y).cv_results_["mean_test_score"], [0.5, 1])
