"""Irregular records, beside the same work in pandas or NumPy."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from imblearn import FunctionSampler
from sklearn.preprocessing import FunctionTransformer

from benchmarks.cases.estimators import resampler_case, transformer_case
from benchmarks.studies.physionet_summary import (
    AGGREGATES,
    as_frames,
    pandas_features,
)
from benchmarks.timing import Case, same_values
from skts import irregular
from skts.irregular import (
    SummaryFeatures,
)

RNG = np.random.default_rng(0)


def as_records(X) -> list[irregular.IrregularSeries]:
    """Scatter each series' values over 48 hours, and five variables a channel."""
    rng = np.random.default_rng(0)
    names = np.array([f"v{index:02}" for index in range(5 * X[0].shape[1])])
    return [
        irregular.IrregularSeries(
            np.sort(rng.uniform(0, 48, x.size)),
            rng.choice(names, x.size),
            x.ravel(),
            {"age": 20.0 + id % 60},
            id,
        )
        for id, x in enumerate(X)
    ]


def features_case(name: str, X, y) -> Case:
    records, peer = as_records(X), "pandas groupby"
    if name == "ToGrid":
        model = irregular.ToGrid(span=(0, 48), standardize=False)
        agree = same_values

        def with_pandas(triplets, statics):
            return make_pandas_grid(triplets, len(statics))
    else:
        model = irregular.SummaryFeatures()
        agree, with_pandas = partial(assert_same_features, model), pandas_features
    case = transformer_case(model, records, y)
    case.peers[peer], case.agree = partial(with_pandas, *as_frames(records)), agree
    case.steps[peer] = FunctionTransformer(lambda X: with_pandas(*as_frames(X)))
    return case


def mask_naively(record):
    is_kept = RNG.random(len(record)) >= 0.3
    return record.times[is_kept], record.variables[is_kept], record.values[is_kept]


def add_noise_naively(record):
    times, values = RNG.normal([record.times, record.values], 0.1)
    order = times.argsort()
    return times[order], record.variables[order], values[order]


def perturbation_case(name: str, X, y) -> Case:
    def resample(X, y):
        return [
            *X,
            *map(mask_naively if name == "TripletMasking" else add_noise_naively, X),
        ], np.tile(y, 2)

    records, peer = as_records(X), "plain NumPy"
    case = resampler_case(getattr(irregular, name)(), records, y)
    case.peers[peer] = partial(resample, records, y)
    case.steps[peer] = FunctionSampler(func=resample, validate=False)
    case.agree = lambda ours, theirs: np.testing.assert_array_equal(ours[1], theirs[1])
    return case


def building_case(name: str, X, y) -> Case:
    records = as_records(X)
    if name == "from_long":
        frame = as_frames(records)[0].sample(frac=1, random_state=0)
        peers = {"pandas groupby": partial(make_pandas_records, frame)}
        return Case(partial(irregular.from_long, frame), peers, assert_same_records)
    columns = [
        {"time": item.times, "variable": item.variables, "value": item.values}
        for item in records
    ]
    return Case(
        lambda: [irregular.IrregularSeries(*item.values()) for item in columns],
        {"pandas.DataFrame": lambda: [pd.DataFrame(item) for item in columns]},
        assert_same_records,
    )


def assert_same_features(
    summary: SummaryFeatures, ours: np.ndarray, theirs: Any
) -> None:
    """Compare wherever pandas has a number, but for its other kind of deviation."""
    table = pd.DataFrame(ours, columns=summary.get_feature_names_out())
    names = [name for name in theirs if not name.endswith("_std")]
    assert len(names) > len(summary.variables_) * (len(AGGREGATES) - 1)
    same_values(table[names].where(theirs[names].notna()), theirs[names])


def make_pandas_grid(triplets: pd.DataFrame, n_records: int) -> np.ndarray:
    steps = triplets["time"].astype(int).clip(upper=47)
    values = triplets["value"].groupby([triplets["id"], steps, triplets["variable"]])
    cells = pd.MultiIndex.from_product([range(n_records), range(48)])
    grid = values.mean().unstack().reindex(cells).groupby(level=0).ffill()
    grid = grid.fillna(triplets.groupby("variable")["value"].mean())
    return grid.to_numpy().reshape(n_records, 48, -1)


def make_pandas_records(triplets: pd.DataFrame) -> list[pd.DataFrame]:
    merged = triplets.groupby(["id", "time", "variable"])["value"].mean().reset_index()
    return [rows for _, rows in merged.groupby("id")]


def assert_same_records(ours: Any, theirs: list[pd.DataFrame]) -> None:
    same_values(
        np.concatenate([item.values for item in ours]), pd.concat(theirs)["value"]
    )
