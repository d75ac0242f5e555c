import pickle
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from imblearn.pipeline import make_pipeline
from pandas.testing import assert_frame_equal
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.svm import LinearSVC

from skts.augmentation import Jittering
from skts.classification import AutoClassifier
from skts.events import EventDetector, score_events
from skts.events._alarms import IS_CLOSED, STATE_SIZE, AlarmRule
from skts.features import IntervalFeatures
from skts.preprocessing import WindowExtractor, to_events

KEYS = {"id": "pump", "time": "time", "label": "state"}
COLUMNS = ["id", "start", "end", "label"]
pytestmark = pytest.mark.filterwarnings("ignore:.*kept .* window")


class MeanClassifier(ClassifierMixin, BaseEstimator):
    """The nearest class mean of the windows' means."""

    def fit(self, X, y):
        self.classes_ = np.unique(np.asarray(y))
        means = np.asarray(X).mean(axis=1)
        self.means_ = np.array(
            [means[y == label].mean(axis=0) for label in self.classes_]
        )
        return self

    def predict_proba(self, X):
        distances = np.square(np.asarray(X).mean(axis=1)[:, None] - self.means_).sum(
            axis=2
        )
        weights = np.exp(distances.min(axis=1, keepdims=True) - distances)
        return weights / weights.sum(axis=1, keepdims=True)


def make_log(n_seconds=600, strength=4.0, seed=0, pumps="abc"):
    """Return pumps with a leak (1) and a jam (2) of 40 s in every 300 s."""
    rng, seconds = np.random.default_rng(seed), np.arange(n_seconds)
    state = np.tile(np.repeat([0, 1, 0, 2, 0], [60, 40, 80, 40, 80]), n_seconds)[
        :n_seconds
    ]
    logs = [
        pd.DataFrame(
            {
                "pump": pump,
                "time": pd.Timestamp("2024-05-01") + pd.to_timedelta(seconds, "s"),
                "flow": rng.normal(strength * (state == 1)),
                "noise": rng.normal(strength * (state == 2)),
                "state": state,
            }
        )
        for pump in pumps
    ]
    return pd.concat(logs, ignore_index=True)


def make_detector(classifier=None, size=10, step=4, label_rule="majority", **options):
    extractor = WindowExtractor(size, step=step, label_rule=label_rule, **KEYS)
    classifier = MeanClassifier() if classifier is None else classifier
    return EventDetector(extractor, classifier, random_state=0, **options)


@pytest.fixture(scope="module")
def auto_detector():
    extractor = WindowExtractor("20s", **KEYS)
    options = {"max_false_alarm_rate": "10/h", "random_state": 0}
    return EventDetector(extractor, **options).fit(make_log())


@pytest.mark.parametrize("label_rule", ["majority", "last"])
@pytest.mark.parametrize("step", [3, 10])
def test_events_equal_to_events_of_the_most_probable_classes(step, label_rule):
    detector = make_detector(step=step, label_rule=label_rule, detect_novelty=False)
    log = make_log(strength=0.8, seed=1)
    events = detector.fit(make_log(strength=0.8)).predict(log)
    X, _ = detector.extractor_.extract(log)
    expected = to_events(
        X, detector.classifier_.predict_proba(X).argmax(1), background=0
    )
    assert len(expected) > 20
    assert_frame_equal(events[COLUMNS], expected, check_dtype=False)


@pytest.mark.parametrize("seed", range(5))
def test_alarm_rule_matches_naive_version_within_bounds(seed):
    codes = np.random.default_rng(seed).integers(3, size=80).repeat(2)[::3].copy()
    codes = np.repeat(codes, np.arange(len(codes)) % 3 + 1)
    expected, current = [], 0
    for index, recent in enumerate(pd.Series(np.r_[codes, 0, 0, 0]).rolling(3)):
        if current and current not in recent.to_numpy():
            expected[-1][2], current = index - 2, 0
        if not current and len(recent) == 3 and recent.nunique() == 1 and recent.any():
            current = recent.iloc[0]
            expected.append([current, index - 2, None, index + 1])
    rule, states = AlarmRule(1, 3, 0), np.zeros((1, STATE_SIZE), dtype=np.int64)
    zeros, starts = np.zeros_like(codes), np.arange(len(codes))
    transitions = rule.advance(states, zeros, codes, starts, starts + 1, zeros)
    transitions = np.vstack([transitions, rule.close_all(states)])
    assert transitions[transitions[:, IS_CLOSED] == 1, :4].tolist() == expected


def make_untidy_log(rng):
    """Return interleaved rows with noise, missing rows, a gap and a silent sensor."""
    log = make_log(strength=1.5, seed=rng.integers(1000), pumps="xya")
    log.loc[700:760, "flow"] = np.nan
    log.loc[1500:1540, "noise"] = 0.0
    log = log.drop(range(210, 290)).sample(frac=0.97, random_state=0)
    return log.sort_values("time", kind="stable").drop(columns="state")


@pytest.mark.parametrize("seed", range(6))
def test_stream_equals_predict_for_every_split(seed):
    rng = np.random.default_rng(seed)
    options = {"step": [1, 4, 10][seed % 3], "min_duration": [None, "12s"][seed % 2]}
    detector = make_detector(**options).fit(make_log(strength=1.5))
    log = make_untidy_log(rng)
    expected = detector.predict(log)
    assert set(expected["label"]) == {1, 2, "unknown"}
    cuts = np.sort(np.r_[0, rng.integers(len(log), size=30), 900:940, len(log)])
    stream, alarms = detector.start_stream(), []
    for start, stop in pairwise(cuts):
        alarms.append(stream.update(log[start:stop].sample(frac=1, random_state=0)))
        if rng.random() < 0.1:
            stream = pickle.loads(pickle.dumps(stream))
    alarms = pd.concat([*alarms, stream.flush()]).sort_values(["id", "start"])
    assert_frame_equal(stream.events, expected)
    for status, columns in (
        ("closed", expected.columns),
        ("opened", ["id", "start", "label"]),
    ):
        reported = alarms.loc[alarms["status"] == status, columns].reset_index(
            drop=True
        )
        assert_frame_equal(reported, expected[columns], check_dtype=False)
    assert alarms.loc[alarms["status"] == "opened", "end"].isna().all()
    assert stream.n_late_rows == 0


def test_stream_memory_is_bounded_and_late_rows_are_reported():
    detector = make_detector().fit(make_log())
    log, stream, sizes = make_log(3080, pumps="a"), detector.start_stream(), []
    for rows in log[:380], log[380:]:
        stream.update(rows)
        stream.clear_events()
        sizes.append(len(pickle.dumps(stream)))
    assert sizes[1] < sizes[0] + 1000
    assert stream.machines["alarm"].to_dict() == {"a": 1}
    with pytest.warns(UserWarning, match="ignored 5 row"):
        assert stream.update(log[:5]).empty
    stream.update(log[5:7])
    assert stream.n_late_rows == 7


def test_absent_sensor_column_opens_an_unknown_alarm():
    stream, log = (
        make_detector().fit(make_log()).start_stream(),
        make_log(60, pumps="a"),
    )
    assert stream.update(log[:30]).empty
    alarms = stream.update(log[30:].drop(columns="flow"))
    assert alarms[["label", "status"]].to_numpy().tolist() == [["unknown", "opened"]]


def test_stream_is_not_affected_by_a_refit():
    detector = make_detector().fit(log := make_log())
    stream, expected = detector.start_stream(), detector.predict(log)
    detector.fit(log.assign(state=-log["state"]))
    stream.update(log)
    stream.flush()
    assert_frame_equal(stream.events, expected)


@pytest.mark.parametrize("is_auto", [True, False])
@pytest.mark.parametrize("fault", ["silent", "dead", "stuck", "gap", "loud", "corrupt"])
def test_sensor_faults_are_unknown_events(auto_detector, is_auto, fault):
    detector = auto_detector if is_auto else make_detector().fit(make_log())
    log = make_log(300, seed=1, pumps="z")
    rows = log.index[120:160]
    if fault == "gap":
        log = log.drop(rows)
    else:
        values = {"silent": np.nan, "dead": 0, "stuck": 0.3, "loud": 50 * log["flow"]}
        log.loc[rows, "flow"] = values.get(fault, 1e200)
    events = detector.predict(log)
    assert events["label"].tolist() == [1, "unknown", 2]
    assert (
        events["start"][1] <= log["time"][0] + pd.Timedelta("130s") < events["end"][1]
    )


def test_default_detector_finds_all_events_after_pickling(auto_detector):
    log = make_log(seed=1)
    detector = pickle.loads(pickle.dumps(auto_detector))
    assert isinstance(detector.classifier_, AutoClassifier)
    scores = score_events(detector.extractor_.read_events(log), detector.predict(log))
    assert scores[["recall", "false_alarms"]].to_numpy().tolist() == [[1, 0], [1, 0]]
    assert (scores["delay"] == pd.Timedelta("20s")).all()
    assert detector.predict(log[:5]).empty


def test_false_alarm_rate_is_met_on_new_data():
    log, new_log = (make_log(7200, strength=0.8, seed=seed) for seed in (0, 1))
    counts = {}
    for rate in None, "10/h", "48/day":
        detector = make_detector(max_false_alarm_rate=rate, detect_novelty=False).fit(
            log
        )
        true_events = detector.extractor_.read_events(new_log)
        scores = score_events(true_events, detector.predict(new_log))
        counts[rate] = scores["false_alarms"].sum() / (6 * 220 / 300)
        assert scores["recall"].min() > 0.5
    assert counts[None] > 40
    assert 5 < counts["10/h"] < 15
    assert counts["48/day"] < 4


def test_rate_can_be_changed_without_a_new_fit():
    log = make_log(3000, strength=0.8)
    detector = make_detector(max_false_alarm_rate="30/h").fit(log)
    lax_thresholds = detector.thresholds_
    expected = make_detector(max_false_alarm_rate="3/h").fit(log).thresholds_
    assert (
        detector.set_false_alarm_rate("3/h").thresholds_ == expected != lax_thresholds
    )
    with pytest.raises(ValueError, match="no held-out predictions"):
        make_detector().fit(log).set_false_alarm_rate("3/h")


def test_thresholds_come_from_held_out_windows():
    """A resampler's pipeline separates noise in training, but not when held out."""
    forest = RandomForestClassifier(10, random_state=0)
    steps = Jittering(random_state=0), IntervalFeatures(), forest
    detector = make_detector(make_pipeline(*steps), max_false_alarm_rate="8/h")
    with pytest.warns(UserWarning, match="no held-out event"):
        detector.fit(make_log(strength=0))
    assert len(detector.predict(make_log(strength=0, seed=1))) < 10


@pytest.mark.filterwarnings("ignore:.*(held-out event|recording)")
@pytest.mark.parametrize(
    "classifier", [MeanClassifier(), AutoClassifier(random_state=0)]
)
def test_class_of_a_single_recording_still_raises_alarms(classifier):
    log = make_log()
    log = log[(log["pump"] == "a") | (log["time"].dt.minute % 5 != 3)]
    detector = make_detector(classifier, 20, 20, max_false_alarm_rate="10/h").fit(log)
    assert detector.predict(make_log(300, seed=1))["label"].tolist() == [1, 2] * 3


def test_unsupported_rate_raises_with_one_that_works():
    detector = make_detector(max_false_alarm_rate="1/day")
    with pytest.raises(ValueError, match=r"too short.*48h of normal") as error:
        detector.fit(make_log())
    rate = str(error.value).split("'")[-2]
    assert detector.set_params(max_false_alarm_rate=rate).fit(make_log()).tradeoff_.size


def test_table_of_events_gives_the_detector_of_a_label_column():
    log, names = make_log(), {1: "leak", 2: "jam"}
    expected = make_detector().fit(log)
    events = expected.extractor_.read_events(log)
    extractor = WindowExtractor(10, step=4, id="pump", time="time")
    for background in 0, "ok":
        detector = EventDetector(extractor, MeanClassifier(), background=background)
        detector.fit(log.drop(columns="state"), events.replace({"label": names}))
        assert detector.classes_.tolist() == ["jam", "leak"]
        predicted = detector.predict(log.drop(columns="state"))
        assert (
            predicted["label"].tolist()
            == expected.predict(log)["label"].map(names).tolist()
        )


def test_background_list_and_fixed_thresholds():
    log = make_log()
    assert set(make_detector(background=[0, 2]).fit(log).predict(log)["label"]) == {1}
    assert set(
        make_detector(threshold={1: 1, 2: 0.5}).fit(log).predict(log)["label"]
    ) == {2}


def test_alarms_within_the_horizon_score_as_correct():
    log = make_log(strength=0)
    log["flow"] += 4 * (log["state"].shift(-30) == 1)
    log["state"] %= 2
    extractor = WindowExtractor(10, horizon="20s", **KEYS)
    detector = EventDetector(extractor, MeanClassifier()).fit(log)
    events = detector.predict(log)
    assert (events["detected_at"] < extractor.fit(log).read_events(log)["start"]).all()
    assert detector.score(log) > 0.8


def test_detector_can_be_searched():
    log, grid = make_log(strength=1), {"min_duration": [None, "12s", "5min"]}
    search = GridSearchCV(make_detector(), grid, cv=GroupKFold(3))
    assert search.fit(log, groups=log["pump"]).best_params_ == {"min_duration": "12s"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"background": "ok"}, "label of normal operation"),
        ({"classifier": LinearSVC()}, "with predict_proba"),
        ({"max_false_alarm_rate": "often"}, "such as '1/h'"),
        ({"max_false_alarm_rate": 0.1}, "has no unit"),
        ({"max_false_alarm_rate": "1/month"}, "not a duration"),
        ({"max_false_alarm_rate": "9/h", "threshold": 0.5}, "not both"),
        ({"threshold": {1: 0.5}}, r"each of the classes \[1, 2\]"),
        ({"unknown_label": 2}, "another unknown_label"),
        ({"extractor__label": None}, "needs labels"),
    ],
)
def test_invalid_parameters_raise_and_leave_the_detector_unfitted(options, message):
    detector = clone(make_detector()).set_params(**options)
    with pytest.raises(ValueError, match=message):
        detector.fit(make_log(300))
    with pytest.raises(NotFittedError):
        detector.predict(make_log(300))
