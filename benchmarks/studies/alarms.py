"""Event recall, false alarms and delay on held-out logs of a pump."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from tqdm import tqdm

from benchmarks.harness import cached, data_home, report, study_parser
from skts.classification import AutoClassifier
from skts.events import EventDetector, score_events
from skts.preprocessing import WindowExtractor

MODELS = "AutoClassifier", "Forest on five statistics"
RATES = None, "1/h", "2/h", "5/h"
FOLD_COUNT = 4


def read_pump_logs() -> pd.DataFrame:
    paths = sorted((data_home() / "recordings" / "pump").iterdir())
    logs = (pd.read_csv(path, sep=";").assign(pump=path.stem) for path in paths)
    return pd.concat(logs).drop(columns="changepoint")


def compute_statistics(X: Any) -> np.ndarray:
    X = np.asarray(X)
    change = abs(np.diff(X, axis=1)).mean(axis=1)
    return np.hstack([X.mean(1), X.std(1), X.min(1), X.max(1), change])


def make_classifier(name: str) -> Any:
    if name == "AutoClassifier":
        return AutoClassifier(random_state=0)
    forest = RandomForestClassifier(class_weight="balanced", random_state=0)
    return make_pipeline(FunctionTransformer(compute_statistics), forest)


@cached
def predict_fold(name: str, fold: int) -> tuple[pd.DataFrame, dict]:
    """Return the true events of the test files, and the predicted ones by rate."""
    log = read_pump_logs()
    is_test = log["pump"].isin(np.unique(log["pump"])[fold::FOLD_COUNT])
    extractor = WindowExtractor(
        "60s", step="10s", id="pump", time="datetime", label="anomaly"
    )
    detector = EventDetector(
        extractor,
        make_classifier(name),
        max_false_alarm_rate="1/h",
        random_state=0,
    ).fit(log[~is_test])
    predictions = {}
    for rate in RATES:
        if rate is None:
            detector.thresholds_ = dict.fromkeys(detector.thresholds_, 0.5)
        else:
            detector.set_false_alarm_rate(rate)
        predictions[rate] = detector.predict(log[is_test])
    return detector.extractor_.read_events(log[is_test]), predictions


def score_classifier(name: str, normal_time: pd.Timedelta) -> list[dict]:
    """Score all the folds together, since each has only four events."""
    folds = [predict_fold(name, fold) for fold in range(FOLD_COUNT)]
    true_events, rows = pd.concat(events for events, _ in folds), []
    for rate in RATES:
        predicted = pd.concat(predictions[rate] for _, predictions in folds)
        scores = score_events(true_events, predicted, duration=normal_time).loc[1]
        rows.append(
            {
                "Classifier": name,
                "Rate asked": rate or "none",
                "False alarms an hour": f"{scores['false_alarms_per_hour']:.1f}",
                "Recall": f"{scores['recall']:.2f}",
                "Delay (s)": round(scores["delay"].total_seconds()),
                "Time precision": f"{scores['time_precision']:.2f}",
                "Unknown events": (predicted["label"] == "unknown").sum(),
            }
        )
    return rows


def main() -> None:
    save = study_parser(__doc__).parse_args().save
    warnings.filterwarnings("ignore", ".* kept .* window")
    log = read_pump_logs()
    intervals = pd.to_datetime(log["datetime"]).groupby(log["pump"].to_numpy()).diff()
    normal_time = intervals[(log["anomaly"] == 0) & (intervals < "10s")].sum()
    print(f"Normal operation: {normal_time}")
    rows = [row for name in tqdm(MODELS) for row in score_classifier(name, normal_time)]
    report("alarms", pd.DataFrame(rows), save)


if __name__ == "__main__":
    main()
