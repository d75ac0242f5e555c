import numpy as np
import pandas as pd
import pytest
import xarray as xr
from imblearn.over_sampling import RandomOverSampler
from imblearn.pipeline import make_pipeline
from joblib import parallel_config
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import Ridge, RidgeClassifier, RidgeCV
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from statsmodels.stats.multitest import multipletests

from skts._validation import SampleMetadata
from skts.augmentation import (
    SMOTE,
    Duplication,
    Jittering,
    Rotation,
    Scaling,
    TimeShift,
)
from skts.model_selection import compare_augmenters
from skts.model_selection._folds import build_plan, make_comparison_folds
from skts.model_selection._gains import Gains
from skts.neighbors import DBACentroidClassifier
from tests.discovery import waves

NEAREST = KNeighborsClassifier(1)


def make_noise(n_series=40, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n_series, 12)), rng.permutation(n_series) % 4 // 3


def test_figures_follow_their_definitions():
    X, y = make_noise()
    X += 0.5 * y[:, None]
    cv, model = KFold(5), RidgeClassifier()
    samplers = {f"{s}": Jittering(s, n_copies=2, random_state=0) for s in (0.5, 1, 3)}
    table = compare_augmenters(model, X, y, samplers, cv=cv, scoring="accuracy")
    baseline = cross_val_score(model, X, y, cv=cv)
    scores = [
        cross_val_score(make_pipeline(s, model), X, y, cv=cv) for s in samplers.values()
    ]
    gains = np.mean(scores - baseline, axis=1)
    errors = np.std(scores - baseline, axis=1, ddof=1) * np.sqrt(1 / 5 + 8 / 32)
    p_values = multipletests(2 * stats.t.sf(abs(gains) / errors, 4), method="holm")[1]
    rows = table.loc[list(samplers)]
    assert table.loc["none", "score"] == pytest.approx(baseline.mean())
    assert_allclose(rows["gain"], gains, atol=1e-12)
    assert_allclose(rows["gain_high"], gains + errors * stats.t.isf(0.025 / 3, 4))
    assert_allclose(rows["p_value"], p_values)
    assert table["gain"].is_monotonic_decreasing


def test_holms_correction_skips_failures(rng):
    differences = rng.normal([[0.9], [np.nan], [1.5], [0.1], [1.4]], 1, (5, 10))
    gains = Gains.from_differences(differences, [(range(9), range(1))] * 10, 10)
    kept = [0, 2, 3, 4]
    raw = 2 * stats.t.sf(abs(gains.means / gains.errors)[kept], 9)
    assert_allclose(
        gains.compute_p_values()[kept], multipletests(raw, method="holm")[1]
    )
    assert np.isnan(gains.compute_p_values()[1])


@pytest.mark.parametrize("seed", range(3))
def test_finds_no_gain_on_random_labels(seed):
    table = compare_augmenters(NEAREST, *make_noise(60, seed))
    assert len(table) == 12
    assert (table["error"] == "").all()
    assert table["score"].between(0.3, 0.7).all()
    assert table["gain_low"].max() <= 0
    assert table["p_value"].min() > 0.05


def test_finds_real_gain(rng):
    """Spikes up or down, anywhere: a Euclidean neighbour needs to see every place."""
    y = np.arange(40) % 2
    X = np.eye(60)[rng.integers(15, 45, 40)] * (2 * y[:, None] - 1) + rng.normal(
        0, 0.02, (40, 60)
    )
    table = compare_augmenters(NEAREST, X, y, [TimeShift(0.2), Scaling()], n_copies=30)
    assert table.index[0] == "TimeShift"
    assert table["gain_low"].iloc[0] > 0
    assert table["p_value"].iloc[0] < 0.05


def test_candidates_add_same_amount_unless_they_set_their_own():
    candidates = [Jittering(), SMOTE(), RandomOverSampler(), Scaling(n_copies=0)]
    n_new = compare_augmenters(NEAREST, *make_noise(), candidates)["n_new"].to_dict()
    shared = dict.fromkeys(["Jittering", "SMOTE", "RandomOverSampler"], 4 * 24 - 32)
    assert n_new == shared | {"Scaling": 0, "none": 0}


def test_failing_candidate_is_reported_and_others_continue(capsys):
    candidates = [Rotation("spatial"), Scaling()]
    with pytest.warns(FitFailedWarning, match="Rotation failed.*continuous channel"):
        table = compare_augmenters(
            DBACentroidClassifier(), *waves(ragged=True), candidates
        )
    assert table["score"].isna().to_dict() == {
        "none": False,
        "Scaling": False,
        "Rotation": True,
    }
    assert "an x, a y and a z" in table.loc["Rotation", "error"]
    assert "100%" in capsys.readouterr().err


def test_failing_estimator_is_raised():
    with pytest.raises(ValueError, match="dim 3"):
        compare_augmenters(NEAREST, *waves(), [Scaling()])


class InterruptedClassifier(RidgeClassifier):
    fits_left = 0

    def fit(self, X, y):
        InterruptedClassifier.fits_left -= 1
        if InterruptedClassifier.fits_left < 0:
            raise KeyboardInterrupt
        return super().fit(X, y)


def test_resumes_after_interrupt(tmp_path):
    arguments = InterruptedClassifier(), *make_noise(), [Jittering(), Scaling()], 4
    InterruptedClassifier.fits_left = 7
    with pytest.raises(KeyboardInterrupt):
        compare_augmenters(*arguments, memory=tmp_path)
    InterruptedClassifier.fits_left = 3 * 4 - 7
    resumed = compare_augmenters(*arguments, memory=tmp_path)
    InterruptedClassifier.fits_left = 3 * 4
    reference = compare_augmenters(*arguments)
    pd.testing.assert_frame_equal(
        resumed.drop(columns="seconds"), reference.drop(columns="seconds")
    )


@pytest.mark.parametrize("backend", ["threading", "multiprocessing"])
def test_any_backend_and_container_give_same_table(backend):
    X, y = make_noise()
    expected = compare_augmenters(NEAREST, X, y, [Jittering(1)], 4)
    with parallel_config(backend):
        frames = pd.DataFrame(X, index=np.arange(40)[::-1]), pd.Series(y)
        table = compare_augmenters(NEAREST, *frames, [Jittering(1)], 4, n_jobs=2)
    assert table["score"].equals(expected["score"])


def make_folds(cv, labels, groups):
    plan = build_plan(
        None, SampleMetadata.make_unknown(len(labels)), labels, groups, cv
    )
    return make_comparison_folds(plan, cv, None, 0)


def test_folds_fit_smallest_class_and_keep_groups_whole():
    labels = np.repeat([0, 1, 2], [12, 3, 1])
    with pytest.warns(UserWarning, match="never scored"):
        folds = make_folds(10, labels, None)
    assert [np.bincount(labels[test]).tolist() for _, test in folds] == [[4, 1]] * 3
    assert all(15 in train and len(train) == 11 for train, _ in folds)
    labels, groups = np.repeat([0, 1], [12, 4]), np.arange(16) // 2
    folds = make_folds(None, labels, groups)
    assert len(folds) == len({tuple(test) for _, test in folds}) > 2
    for train, test in folds:
        assert not set(groups[train]) & set(groups[test])
        assert set(labels[train]) == set(labels[test]) == {0, 1}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"augmenters": []}, "one or more"),
        ({"augmenters": [Duplication(), Duplication()]}, "distinct"),
        ({"augmenters": [Duplication]}, "instance"),
        ({"cv": 1}, "'cv' parameter"),
        ({"groups": [0, 1]}, "groups has shape"),
        ({"groups": make_noise()[1]}, "more than one group. Use more groups"),
        ({"scoring": ["accuracy"]}, "'scoring' parameter"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        compare_augmenters(NEAREST, *make_noise(), **options)


@pytest.mark.filterwarnings("ignore:With only 2 folds")
@pytest.mark.parametrize("case", ["two groups", "two members"])
def test_few_folds_give_no_false_significance(case):
    n_found = 0
    for seed in range(25):
        X, y = (
            make_noise(24, seed)[0],
            np.arange(24) // (22 if case == "two members" else 18),
        )
        options = {"cv": 5} if case == "two members" else {"groups": np.arange(24) % 2}
        table = compare_augmenters(
            KNeighborsClassifier(3), X, y, [Duplication()], **options
        )
        row = table.loc["Duplication"]
        assert (row["p_value"] < 0.05) == (row["gain_low"] * row["gain_high"] > 0)
        n_found += row["p_value"] < 0.05
    assert n_found <= 2


def test_groups_reach_samplers_and_inner_search():
    groups, y = np.arange(48) // 8, np.arange(48) % 2
    inner = GridSearchCV(NEAREST, {"p": [2]}, cv=GroupKFold(2))

    def is_unmixed(model, X, y):
        distances, _ = model.best_estimator_.kneighbors(
            np.arange(6)[:, None] + [0.5, 0.5]
        )
        return float(distances.min() > 0.7)

    X = groups[:, None] * np.ones(2)
    table = compare_augmenters(inner, X, y, [SMOTE(20)], 2, is_unmixed, groups)
    assert table["score"].tolist() == [1, 1]


class GroupCounter(RidgeClassifier):
    def fit(self, X, y, groups=None):
        self.n_groups_ = len(X) if groups is None else len(set(groups))
        return super().fit(X, y)


def test_estimator_receives_source_groups_by_default():
    table = compare_augmenters(
        GroupCounter(),
        *make_noise(),
        [Jittering()],
        2,
        lambda model, *_: model.n_groups_,
    )
    assert table["score"].tolist() == [20, 20]


def test_score_that_is_not_finite_is_error():
    with pytest.raises(ValueError, match="score is nan"):
        compare_augmenters(NEAREST, *make_noise(), scoring=lambda *_: np.nan)


@pytest.mark.parametrize("scoring", [None, "roc_auc", make_scorer(f1_score)])
def test_interval_stays_within_range_of_score(scoring):
    arguments = NEAREST, *make_noise(24), [Jittering(3), Jittering(9), Rotation()], 3
    with pytest.warns(UserWarning, match="Use more folds") as caught:
        table = compare_augmenters(*arguments, scoring, groups=np.arange(24) % 3)
    assert caught[0].filename == __file__
    ends = table[["gain_low", "gain_high"]].to_numpy()
    assert np.abs(ends).max() == 1


@pytest.mark.parametrize("is_whole", [False, True])
def test_regressor_is_scored_by_r2(is_whole):
    X = make_noise()[0]
    y = (10 * X[:, 0]).round(0 if is_whole else 3)
    table = compare_augmenters(Ridge(), X, y, cv=KFold(5))
    baseline = cross_val_score(Ridge(), X, y, cv=KFold(5)).mean()
    assert table.loc["none", "score"] == pytest.approx(baseline)
    assert table.loc["Jittering", "n_new"] == 32
    assert "SMOTE" not in table.index
    assert (table["error"] == "").all()
    table = compare_augmenters(
        RidgeCV(), X, y, [Jittering()], groups=np.arange(40) // 4
    )
    assert table["score"].min() > 0.9


@pytest.mark.parametrize("cv", [3, KFold(3)])
def test_labelled_input_is_split_along_its_series(cv):
    X, y = waves(counts=(6, 6))
    labelled = xr.DataArray(X.T, {"channel": ["a", "b"]}, ("channel", "time", "series"))

    def score(model, X, y):
        assert hasattr(model, "channel_names_in_") == hasattr(X, "dims")
        return model.predict_proba(X)[0, 0]

    expected, found = (
        compare_augmenters(DBACentroidClassifier(), values, y, [Scaling()], cv, score)
        for values in (X, labelled)
    )
    assert_allclose(found["score"], expected["score"])
