"""From public logs to events, with nothing but pandas.read_csv before."""

import pandas as pd
import pytest
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV, GroupKFold

from skts.augmentation import WindowWarping
from skts.neighbors import DBACentroidClassifier
from skts.preprocessing import make_windows, to_events

pytestmark = pytest.mark.filterwarnings("ignore:make_windows kept")


def read_logs(directory, **options):
    paths = sorted(directory.iterdir())
    return [pd.read_csv(path, **options).assign(file=path.stem) for path in paths]


@pytest.mark.parametrize(
    ("name", "sep", "size", "step", "time", "label"),
    [
        ("pump", ";", "60s", "20s", "datetime", "anomaly"),
        ("occupancy", ",", "30min", "10min", "date", "Occupancy"),
    ],
)
def test_from_files_to_events(data_home, name, sep, size, step, time, label):
    new_log, *logs = read_logs(data_home / "recordings" / name, sep=sep)[:7]
    keys = {"step": step, "id": "file", "time": time}
    X, y = make_windows(pd.concat(logs), size, label=label, **keys)
    pipeline = make_pipeline(
        WindowWarping(random_state=0), DBACentroidClassifier(max_iter=2)
    )
    grid = {"windowwarping__n_copies": [0, 1]}
    search = GridSearchCV(pipeline, grid, cv=GroupKFold(2), error_score="raise")
    search.fit(X, y, groups=X["id"])

    X_new, _ = make_windows(new_log, size, **keys)
    predicted = search.predict(X_new)
    unlabeled, _ = make_windows(new_log.drop(columns=label), size, **keys)
    assert_array_equal(search.predict(unlabeled), predicted)
    events = to_events(X_new, predicted)
    assert events["start"][0] == pd.Timestamp(new_log[time].iloc[0])
    assert_array_equal(events["start"][1:], events["end"][:-1])
    assert len(events) == 1 + (predicted[1:] != predicted[:-1]).sum()
    assert search.best_score_ > 0.65


def test_jitter_of_a_second_changes_no_value(data_home):
    for log in read_logs(data_home / "recordings" / "occupancy"):
        X, _ = make_windows(log, "30min", time="date", label="Occupancy")
        assert_array_equal(X.values.reshape(-1, 5), log.iloc[: 30 * len(X), 1:6])
