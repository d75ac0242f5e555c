"""Logs, in which each series is one machine's recording, beside loops in pandas."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.preprocessing import StandardScaler

from benchmarks.cases.estimators import is_ragged, transformer_case
from benchmarks.timing import Case, same_values
from skts.datasets import make_machine_log
from skts.preprocessing import (
    ChannelScaler,
    WindowExtractor,
    from_frame,
    make_event_windows,
    make_windows,
    to_events,
)

KEYS = {"id": "machine", "time": "time", "label": "fault"}


def slice_groups(
    log: pd.DataFrame, size: int, step: int, sort: bool, fill: bool
) -> tuple[np.ndarray, np.ndarray]:
    windows, labels = [], []
    for _, rows in log.groupby("machine"):
        rows = rows.sort_values("time") if sort else rows
        rows = rows.drop(columns="machine").set_index("time")
        if fill:
            rows = rows.asfreq("s").interpolate(limit_direction="both")
        faults, values = rows.pop("fault").to_numpy(), rows.to_numpy()
        for start in range(0, len(rows) - size + 1, step):
            windows.append(values[start : start + size])
            labels.append(2 * np.count_nonzero(faults[start : start + size]) > size)
    return np.array(windows), np.array(labels)


def slice_group_indices(
    log: pd.DataFrame, size: int, step: int
) -> tuple[np.ndarray, np.ndarray]:
    """Slice a clean log with no pandas in the loop, which suits many machines."""
    sensors = log.drop(columns=list(KEYS.values())).to_numpy()
    all_faults, windows, labels = log["fault"].to_numpy(), [], []
    for rows in log.groupby("machine").indices.values():
        faults, values = all_faults[rows], sensors[rows]
        for start in range(0, len(rows) - size + 1, step):
            windows.append(values[start : start + size])
            labels.append(2 * np.count_nonzero(faults[start : start + size]) > size)
    return np.array(windows), np.array(labels)


def assert_same_windows(ours: tuple, theirs: tuple) -> None:
    assert ours[0].shape == theirs[0].shape
    # The loop also fills the end of a window from later rows.
    same_values(ours[0][::50, :-1], theirs[0][::50, :-1])
    # Filled rows have a vote in the loop alone.
    assert np.mean(ours[1] == theirs[1]) > 0.999


def as_log(X, y) -> pd.DataFrame:
    lengths = list(map(len, X))
    seconds = np.concatenate(list(map(np.arange, lengths)))
    log = pd.DataFrame(np.concatenate(X)).add_prefix("sensor ")
    return log.assign(
        machine=np.repeat(np.arange(len(X)), lengths),
        time=pd.to_datetime(seconds, unit="s"),
        fault=np.repeat(y, lengths),
    )


def windows_case(
    name: str,
    X,
    y,
    size: int = 8,
    step: int = 4,
    sort: bool = False,
    fill: bool = False,
) -> Case:
    """With `sort` the rows come shuffled, and with `fill` one in fifty is missing."""
    log = as_log(X, y)
    log = log[np.arange(len(log)) % 50 != 7] if fill else log
    log = log.sample(frac=1, random_state=0) if sort else log
    peers = {"groupby and slices": partial(slice_groups, log, size, step, sort, fill)}
    if not (sort or fill):
        peers["groupby indices and slices"] = partial(
            slice_group_indices, log, size, step
        )
    ours = partial(make_windows, log, size, step=step, **KEYS)
    return Case(ours, peers, assert_same_windows)


def extractor_case(name: str, X, y) -> Case:
    log = as_log(X, y)
    return Case(
        partial(WindowExtractor(8, step=4, **KEYS).fit(log).extract, log),
        {"groupby indices and slices": partial(slice_group_indices, log, 8, 4)},
        assert_same_windows,
    )


def event_windows_case(name: str, X, y) -> Case:
    log = as_log(X, y)
    rows, remaining = (log.groupby("machine").cumcount(up) for up in (True, False))
    events = log[(rows % 16 == 8) & (remaining >= 8)][list(KEYS.values())]

    def run_loop() -> np.ndarray:
        groups, windows = log.groupby("machine"), []
        for machine, times in events.groupby("machine")["time"]:
            recording = groups.get_group(machine)
            values = recording.drop(columns=list(KEYS.values())).to_numpy()
            centers = recording["time"].searchsorted(times)
            windows += [values[center - 4 : center + 8] for center in centers]
        return np.array(windows)

    return Case(
        partial(make_event_windows, log, events, before=4, after=8, **KEYS),
        {"groupby and slices": run_loop},
        lambda ours, theirs: same_values(ours[0], theirs),
    )


def frame_case(name: str, X, y) -> Case:
    log = as_log(X, y)

    def run_loop() -> list[np.ndarray]:
        sensors = log.sort_values("time").drop(columns=["time", "fault"])
        return [rows.to_numpy()[:, :-1] for _, rows in sensors.groupby("machine")]

    return Case(
        partial(from_frame, log, **KEYS),
        {"pandas groupby": run_loop},
        lambda ours, theirs: same_values(ours[0][0], theirs[0]),
    )


def events_case(name: str, X, y) -> Case:
    windows = make_windows(as_log(X, y), 8, **KEYS)[0]
    labels = windows.values[:, 0, 0] > 0

    def group_events() -> pd.DataFrame:
        table = pd.DataFrame({key: windows[key] for key in ("id", "start", "end")})
        table = table.assign(label=labels).sort_values(["id", "start"])
        keys = table[["id", "label"]]
        runs = table.groupby(keys.ne(keys.shift()).any(axis=1).cumsum())
        return runs.agg(dict.fromkeys(table, "first") | {"end": "last"})

    return Case(
        partial(to_events, windows, labels),
        {"pandas groupby": group_events},
        lambda ours, theirs: np.testing.assert_equal(ours.values, theirs.values),
    )


def scaler_case(name: str, X, y) -> Case:
    case = transformer_case(ChannelScaler(), X, y)
    if not is_ragged(X):
        steps = X.reshape(-1, X.shape[2])
        case.peers["scikit-learn, reshaped"] = lambda: (
            StandardScaler().fit_transform(steps).reshape(X.shape)
        )
    return case


def generator_case(name: str, X, y) -> Case:
    return Case(partial(make_machine_log, len(X) // 20))


def extractor_search_case(name: str, X, y) -> Case:
    """Run one window size over three folds of whole machines, and refit."""
    log = as_log(X, y)
    search = GridSearchCV(
        WindowExtractor(8, step=4, **KEYS),
        {"size": [8]},
        scoring=lambda extractor, rows: len(extractor.extract(rows)[0]),
        cv=GroupKFold(3),
    )
    return Case(partial(search.fit, log, groups=log["machine"]))
