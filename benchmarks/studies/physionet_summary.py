"""Mortality on PhysioNet 2012 from summary features: trained on set a, tested on b."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import average_precision_score, roc_auc_score

from benchmarks.harness import data_home, report, study_parser
from skts.datasets import load_physionet2012
from skts.irregular import IrregularSeries, SummaryFeatures

AGGREGATES = ["count", "mean", "std", "min", "max", "first", "last"]
MEASURES = {"AUROC": roc_auc_score, "Average precision": average_precision_score}
SEEDS = range(3)


def load(name: str) -> tuple[list[IrregularSeries], np.ndarray]:
    folder = data_home() / "physionet2012"
    return load_physionet2012(
        folder / f"set-{name}.tar.gz", folder / f"Outcomes-{name}.txt"
    )


def as_frames(X: list[IrregularSeries]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the triplets and statics in the form that is quickest for pandas."""
    columns = {
        name: np.concatenate([getattr(record, f"{name}s") for record in X])
        for name in ("time", "variable", "value")
    }
    triplets = pd.DataFrame(columns).astype({"variable": "category"})
    triplets["id"] = np.arange(len(X)).repeat(list(map(len, X)))
    return triplets, pd.DataFrame([record.statics for record in X])


def pandas_features(triplets: pd.DataFrame, statics: pd.DataFrame) -> pd.DataFrame:
    groups = triplets.groupby(["id", "variable"], observed=True)["value"]
    table = groups.agg(AGGREGATES).unstack()
    table.columns = [f"{variable}_{statistic}" for statistic, variable in table.columns]
    return pd.get_dummies(statics, dtype=float).join(table)


def boosting(seed: int) -> HistGradientBoostingClassifier:
    return HistGradientBoostingClassifier(
        learning_rate=0.03,
        max_iter=300,
        max_depth=4,
        max_features=0.3,
        early_stopping=False,
        random_state=seed,
    )


def summarize(y: np.ndarray, risks: Sequence[np.ndarray]) -> dict[str, str]:
    """Return each measure's mean and standard deviation over the seeds."""
    row = {}
    for title, score in MEASURES.items():
        scores = [score(y, risk) for risk in risks]
        row[title] = f"{np.mean(scores):.3f} ± {np.std(scores):.3f}"
    return row


def main() -> None:
    options = study_parser(__doc__).parse_args()
    (train, y_train), (test, y_test) = load("a"), load("b")
    tables = {
        "pandas aggregates": [pandas_features(*as_frames(X)) for X in (train, test)]
    }
    for summary in SummaryFeatures(), SummaryFeatures(impute=False):
        tables[repr(summary)] = [summary.fit_transform(train), summary.transform(test)]
    rows = []
    for name, (X_train, X_test) in tables.items():
        models = (boosting(seed).fit(X_train, y_train) for seed in SEEDS)
        risks = [model.predict_proba(X_test)[:, 1] for model in models]
        row = {"Features": name, "Columns": X_train.shape[1]}
        rows.append(row | summarize(y_test, risks))
    report("physionet_summary", pd.DataFrame(rows), options.save)


if __name__ == "__main__":
    main()
