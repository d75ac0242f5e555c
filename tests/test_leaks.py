"""Nothing is validated on a series that contributed to its training part.

The labels are random, so any inner score well above a half is data leakage.
"""

from contextlib import suppress
from importlib.util import find_spec

import numpy as np
import pytest
from imblearn import over_sampling, under_sampling
from imblearn.ensemble import BalancedBaggingClassifier
from imblearn.pipeline import make_pipeline as resampling_pipeline
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_selection import RFECV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import (
    LogisticRegression,
    LogisticRegressionCV,
    RidgeClassifier,
    RidgeClassifierCV,
    SGDClassifier,
)
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    HalvingGridSearchCV,
    KFold,
    LeaveOneOut,
    PredefinedSplit,
    ShuffleSplit,
    TimeSeriesSplit,
    TunedThresholdClassifierCV,
)
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from skts.augmentation import SMOTE, Jittering, Mixup, Undersampling
from skts.augmentation.base import BaseResampler
from skts.model_selection import AugmentedClassifier, AutoAugmenter, compare_augmenters
from tests.discovery import RESAMPLERS, make

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

CHANCE = 0.72
NEAREST = KNeighborsClassifier(1)
RIDGE = RidgeClassifierCV([1e-3], scoring="accuracy")
X, FRESH = np.random.default_rng(0).normal(size=(2, 60, 90)).cumsum(axis=2)
y = np.arange(60) % 2


def make_search(estimator=NEAREST, cv=3, grid=None):
    return GridSearchCV(estimator, grid or {}, cv=cv, error_score="raise")


def get_best_score(fitted):
    return fitted.best_score_


def compute_confidence(fitted):
    return fitted.predict_proba(FRESH).max(axis=1).mean()


# Each estimator, with the accuracy that it believes itself to have.
GIVEN_FOLDS = {
    "search": (make_search(cv=KFold(3, shuffle=True, random_state=0)), get_best_score),
    "halving": (
        HalvingGridSearchCV(NEAREST, {"p": [2]}, cv=3, random_state=0),
        get_best_score,
    ),
    "leave-one-out": (RIDGE, get_best_score),
    "logistic": (
        LogisticRegressionCV(Cs=[100], cv=3, solver="liblinear"),
        lambda fitted: fitted.scores_[1].mean(),
    ),
    "calibration": (CalibratedClassifierCV(NEAREST, cv=3), compute_confidence),
    "stacking": (StackingClassifier([("nearest", NEAREST)], cv=3), compute_confidence),
    "threshold": (
        TunedThresholdClassifierCV(NEAREST, cv=0.5, thresholds=3),
        get_best_score,
    ),
    "step": (
        make_pipeline(RFECV(RidgeClassifier(1e-3), step=89, cv=3), NEAREST),
        lambda fitted: fitted[0].cv_results_["mean_test_score"].max(),
    ),
}
if find_spec("torch"):
    from skts import deep

    NETWORK = make(deep.MLPClassifier, early_stopping=True, validation_fraction=0.5)
    GIVEN_FOLDS["network"] = (
        NETWORK.set_params(hidden_layer_sizes=(64,), max_updates=40),
        lambda fitted: fitted.history_["validation_accuracy"].iloc[-1],
    )
REFUSED = {
    "early_stopping": MLPClassifier(early_stopping=True),
    "early_stopping=False": make_pipeline(SGDClassifier(early_stopping=True)),
    "n_iter_no_change": GradientBoostingClassifier(n_iter_no_change=3),
    "oob_score": OneVsRestClassifier(RandomForestClassifier(oob_score=True)),
    "CalibratedClassifierCV": SVC(probability=True),
    "store_cv_results": RidgeClassifierCV(store_cv_results=True),
    "chooses the validation rows": make_search(
        SGDClassifier(), grid={"early_stopping": [False, True]}
    ),
    "inside GridSearchCV": make_search(
        make_pipeline(NEAREST), grid={"kneighborsclassifier": [NEAREST, RIDGE]}
    ),
    "inside BalancedBagging": BalancedBaggingClassifier(RIDGE),
    "inside Stacking": StackingClassifier([("ridge", RIDGE)]),
    "follows Jittering": resampling_pipeline(Jittering(), make_search()),
    "with a Chain": AugmentedClassifier(Jittering(), make_search()),
}


def fit_augmented(sampler, estimator, **params):
    return AugmentedClassifier(sampler, estimator).fit(X, y, **params).estimator_


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("cls", RESAMPLERS)
def test_every_resampler_with_every_validation_is_at_chance_or_refused(cls):
    sampler = make(cls, n_copies=3)
    scores = {
        kind: read(fit_augmented(sampler, estimator))
        for kind, (estimator, read) in GIVEN_FOLDS.items()
    }
    assert {kind: score for kind, score in scores.items() if score > CHANCE} == {}
    for message, estimator in REFUSED.items():
        with pytest.raises(ValueError, match=message):
            fit_augmented(sampler, estimator)


@pytest.mark.parametrize("kind", GIVEN_FOLDS)
@pytest.mark.parametrize("sampler", [Jittering(), SMOTE()], ids=type)
def test_the_same_data_does_leak_without_its_metadata(sampler, kind):
    estimator, read = GIVEN_FOLDS[kind]
    sampler = clone(sampler).set_params(n_copies=3, random_state=0)
    X_new, y_new = map(np.asarray, sampler.fit_resample(X, y))
    order = np.random.default_rng(0).permutation(len(y_new))
    assert read(clone(estimator).fit(X_new[order], y_new[order])) > CHANCE


@pytest.mark.parametrize("kind", GIVEN_FOLDS)
@pytest.mark.parametrize("routing", [False, True])
def test_the_users_groups_are_kept_whole(kind, routing):
    estimator, read = GIVEN_FOLDS[kind]
    estimator = make_search() if kind == "search" else estimator
    order = np.random.default_rng(0).permutation(180) % 60
    model = AugmentedClassifier(Mixup(random_state=0), estimator)
    with config_context(enable_metadata_routing=routing):
        model.fit(X[order], y[order], groups=[f"pump {row // 4}" for row in order])
    assert read(model.estimator_) < CHANCE


class Tracer(BaseResampler):
    """A user's resampler. On one-hot series, it shows who contributed to each."""

    def __init__(self, n_copies=3, sampling_strategy=None, random_state=0):
        self.n_copies = n_copies
        self.sampling_strategy = sampling_strategy
        self.random_state = random_state

    def _augment(self, batch, context):
        for series, source in zip(batch, context.sources, strict=True):
            partners = np.flatnonzero(context.groups == context.groups[source])
            series += context.training[context.rng.choice(partners)]


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
@pytest.mark.parametrize("groups", [None, np.arange(60) // 5])
@pytest.mark.parametrize("weights", [None, np.arange(60) % 3])
@pytest.mark.parametrize(
    "cv",
    [
        None,
        GroupKFold(3),
        ShuffleSplit(2, random_state=0),
        TimeSeriesSplit(2),
        PredefinedSplit(np.arange(60) // 20 - 1),
        [(np.arange(30), np.arange(40, 60))],
    ],
    ids=type,
)
def test_no_series_contributes_to_both_sides_of_a_fold(cv, weights, groups):
    folds = []

    class Spy(KNeighborsClassifier):
        def fit(self, X, y):
            self.seen_ = X.any(axis=0)
            return super().fit(X, y)

        def score(self, X, y):
            folds.append([np.flatnonzero(s) for s in (self.seen_, X.any(axis=0))])
            return 0

    model = AugmentedClassifier(Tracer(), make_search(Spy(), cv))
    model.fit(np.eye(60), y, sample_weight=weights, groups=groups)
    assert repr(model.estimator_.cv) == repr(cv)
    assert folds
    for train, test in folds:
        assert not set(train) & set(test)
        assert weights is None or weights[np.append(train, test)].all()
        if groups is not None and (cv is None or isinstance(cv, GroupKFold)):
            assert not set(groups[train]) & set(groups[test])
        if isinstance(cv, TimeSeriesSplit | list):
            assert train.max() < test.min()


NESTED = {
    "pipeline": (make_pipeline(StandardScaler(), make_search()), lambda f: f[-1]),
    "voting": (VotingClassifier([("r", RIDGE)]), lambda f: f.estimators_[0]),
    "one-vs-rest": (OneVsRestClassifier(RIDGE), lambda f: f.estimators_[0]),
    "one-vs-one": (OneVsOneClassifier(RIDGE), lambda f: f.estimators_[0]),
    "bagging": (BaggingClassifier(make_search(), 2), lambda f: f.estimators_[0]),
    "search": (make_search(make_pipeline(RIDGE)), lambda f: f.best_estimator_[-1]),
    "stacking": (
        StackingClassifier([("n", NEAREST)], RidgeClassifierCV()),
        lambda f: f.final_estimator_,
    ),
    "calibration": (
        CalibratedClassifierCV(make_search(), cv=2),
        lambda f: f.calibrated_classifiers_[0].estimator,
    ),
}


@pytest.mark.parametrize("kind", NESTED)
@pytest.mark.parametrize("routing", [False, True])
def test_folds_reach_any_depth(kind, routing):
    estimator, find = NESTED[kind]
    with config_context(enable_metadata_routing=routing):
        fitted = fit_augmented(Jittering(n_copies=3, random_state=0), estimator)
        assert find(fitted).best_score_ < CHANCE
        mixer = SMOTE(n_copies=3, random_state=0)
        if kind in ("pipeline", "voting", "one-vs-rest", "stacking"):
            assert find(fit_augmented(mixer, estimator)).best_score_ < CHANCE
        else:
            safe_form = rf"Use {type(estimator).__name__}\(AugmentedClassifier"
            with pytest.raises(ValueError, match=safe_form):
                fit_augmented(mixer, estimator)


@pytest.mark.skipif(not find_spec("torch"), reason="needs torch")
@pytest.mark.parametrize("cls", [Jittering, SMOTE])
def test_a_network_in_a_search_stops_early_on_other_series(cls):
    network, read = GIVEN_FOLDS["network"]
    fitted = fit_augmented(cls(n_copies=3, random_state=0), make_search(network))
    assert max(fitted.best_score_, read(fitted.best_estimator_)) < CHANCE


def test_a_target_encoder_does_not_see_the_label_of_a_copy():
    codes = np.arange(60.0)[:, None] * np.ones(2)
    inner = make_pipeline(TargetEncoder(), LogisticRegression())
    model = AugmentedClassifier(Jittering(0, n_copies=3), inner).fit(codes, y)
    assert np.abs(model.estimator_[-1].coef_).max() < 0.5


@pytest.mark.parametrize(
    "estimator",
    [
        MLPClassifier(2, max_iter=1),
        SGDClassifier(),
        SVC(),
        GradientBoostingClassifier(n_estimators=2, subsample=0.5),
        HistGradientBoostingClassifier(max_iter=2),
        HistGradientBoostingClassifier(
            max_iter=2, early_stopping=True, validation_fraction=None
        ),
        RandomForestClassifier(2),
        AdaBoostClassifier(n_estimators=2),
        BalancedBaggingClassifier(n_estimators=2),
        FrozenEstimator(make_search().fit(X, y)),
    ],
    ids=type,
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_an_estimator_that_does_not_validate_is_fitted_as_in_a_pipeline(estimator):
    with suppress(ValueError):
        estimator = clone(estimator).set_params(random_state=0)
    for sampler in Mixup(random_state=0), over_sampling.SMOTE():
        expected = resampling_pipeline(sampler, clone(estimator)).fit(X, y)
        assert_array_equal(
            fit_augmented(sampler, estimator).predict(FRESH), expected.predict(FRESH)
        )


@pytest.mark.parametrize(
    "sampler", [None, SMOTE(n_copies=0), under_sampling.RandomUnderSampler()], ids=type
)
def test_nothing_is_refused_where_no_series_is_added(sampler):
    assert (
        fit_augmented(sampler, RandomForestClassifier(30, oob_score=True)).oob_score_
        < CHANCE
    )
    assert (
        fit_augmented(sampler, RIDGE).best_score_ == clone(RIDGE).fit(X, y).best_score_
    )


def test_imbalanced_learns_samplers_mix_unless_they_pick_rows():
    counts = {"sampling_strategy": {0: 120, 1: 120}, "random_state": 0}
    assert (
        fit_augmented(
            over_sampling.RandomOverSampler(**counts), make_search()
        ).best_score_
        < CHANCE
    )
    with pytest.raises(ValueError, match="SMOTE may mix series"):
        fit_augmented(over_sampling.SMOTE(**counts), make_search())


@pytest.mark.parametrize("sampler", [Jittering(), Jittering(n_copies=1)])
def test_histogram_boosting_is_refused_once_it_would_stop_early(sampler):
    model = AugmentedClassifier(sampler, HistGradientBoostingClassifier(max_iter=1))
    many, labels = np.tile(X[:, :3], (100, 1)), np.tile(y, 100)
    with pytest.raises(ValueError, match="early_stopping=False"):
        model.fit(many, labels)
    assert not model.fit(many[:5000], labels[:5000]).estimator_.do_early_stopping_
    assert model.fit(many, labels, X_val=FRESH[:, :3], y_val=y).estimator_.n_iter_ == 1


def test_folds_too_fine_to_mix_in_are_refused():
    with pytest.raises(ValueError, match="no series to mix"):
        fit_augmented(SMOTE(), make_search(cv=LeaveOneOut()))


def test_copies_do_not_make_a_class_large_enough_to_validate():
    with pytest.raises(ValueError, match="New series do not count"):
        AugmentedClassifier(Jittering(n_copies=9), RIDGE).fit(X[:2], y[:2])


def test_a_refusal_comes_before_any_work(monkeypatch):
    forest = RandomForestClassifier(oob_score=True)
    monkeypatch.setattr(RandomForestClassifier, "fit", lambda *_: pytest.fail("fitted"))
    with pytest.raises(ValueError, match="oob_score=False"):
        AutoAugmenter(forest, n_copies=1).fit_resample(X, y)
    monkeypatch.setattr(SMOTE, "fit_resample", lambda *_: pytest.fail("resampled"))
    with pytest.raises(ValueError, match="oob_score=False"):
        fit_augmented(SMOTE(), forest)
    with pytest.raises(ValueError, match="oob_score=False"):
        compare_augmenters(forest, X, y)


def test_a_comparison_gives_its_estimator_safe_folds():
    arguments = X, y, [Jittering(), SMOTE()], 5, lambda model, *_: model.best_score_
    table = compare_augmenters(make_search(), *arguments, n_copies=3, verbose=False)
    assert (table["score"] < CHANCE).all()


@pytest.mark.parametrize("inner", [NEAREST, DecisionTreeClassifier()], ids=type)
@pytest.mark.filterwarnings("ignore:Some inputs do not have OOB")
def test_bagging_around_a_mixing_resampler_scores_at_chance_out_of_bag(inner):
    model = AugmentedClassifier(SMOTE(n_copies=4), inner)
    bagging = BaggingClassifier(model, 20, oob_score=True, random_state=0)
    assert bagging.fit(X, y).oob_score_ < CHANCE


def fit_after(sampler, *steps, **options):
    first = sampler(n_copies=4, random_state=0)
    return resampling_pipeline(first, *map(clone, steps), **options).fit(X, y)[-1]


SHUFFLED = make_search(cv=KFold(3, shuffle=True, random_state=0))


@pytest.mark.parametrize("steps", [[], [Undersampling(random_state=0)]], ids=len)
@pytest.mark.parametrize("sampler", [None, Jittering(), SMOTE(n_copies=1)], ids=type)
def test_copies_from_an_earlier_step_count_as_one_series(sampler, steps):
    for first, inner in (
        (Jittering, make_search()),
        (Jittering, SHUFFLED),
        (SMOTE, make_search()),
    ):
        model = AugmentedClassifier(sampler, inner)
        assert fit_after(first, *steps, model).estimator_.best_score_ < CHANCE


def test_the_repeats_of_a_bootstrap_count_as_one_series():
    model = AugmentedClassifier(SMOTE(n_copies=4, random_state=0), SHUFFLED)
    bagging = BalancedBaggingClassifier(model, 5, random_state=0).fit(X, y)
    assert np.mean([bag[-1].estimator_.best_score_ for bag in bagging]) < 0.62


def test_an_ensembles_own_resampler_is_seen():
    bagging = BalancedBaggingClassifier(make_search(), 2, sampler=Jittering())
    with pytest.raises(ValueError, match="follows Jittering"):
        fit_augmented(None, bagging)


ROWS, STEPS = np.arange(60)[:, None], np.linspace(0, 6, 90)
CLEAN = {
    "walks": X,
    "tight classes": FRESH[y] + 1e-6 * X,
    "tight clusters": FRESH[np.arange(60) % 6] + 1e-3 * X,
    "scales and offsets": (1 + ROWS % 10) * FRESH[y] + 3 * (ROWS // 10),
    "phases": np.sin(STEPS + ROWS / 1000),
    "spikes": np.eye(90)[np.arange(60) // 6] * (1 + ROWS % 6),
}


@pytest.mark.parametrize("kind", CLEAN)
def test_clean_data_is_split_as_usual(kind):
    model = AugmentedClassifier(None, make_search()).fit(CLEAN[kind], y)
    assert model.estimator_.best_score_ == make_search().fit(CLEAN[kind], y).best_score_


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_class_of_one_series_stays_in_every_training_part():
    class Spy(KNeighborsClassifier):
        def fit(self, X, y):
            assert 1 in y
            return super().fit(X, y)

    for inner in RidgeClassifierCV(), make_search(Spy(1)):
        model = AugmentedClassifier(AutoAugmenter(random_state=0), inner)
        assert model.fit(X[:21], [0] * 20 + [1]).predict(X[20:21]) == 1
    arguments = X[:22], [0] * 20 + [1, 1], [Jittering(), AutoAugmenter()], 2
    table = compare_augmenters(RidgeClassifierCV(), *arguments, verbose=False)
    assert table["score"].notna().all()
