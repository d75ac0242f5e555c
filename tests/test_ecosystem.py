"""skts inside the meta-estimators of scikit-learn and imbalanced-learn."""

import pickle
from importlib.util import find_spec

import pytest
from imblearn.ensemble import (
    BalancedBaggingClassifier,
    EasyEnsembleClassifier,
    RUSBoostClassifier,
)
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    HalvingGridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.multiclass import (
    OneVsOneClassifier,
    OneVsRestClassifier,
    OutputCodeClassifier,
)
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.validation import has_fit_parameter

from skts.augmentation import SMOTE, Jittering, WindowWarping
from skts.model_selection import AugmentedClassifier
from skts.neighbors import DBACentroidClassifier, KNeighborsDTWClassifier
from skts.shapelets import DilatedShapeletTransform
from tests.discovery import RESAMPLERS, SERIES_CLASSES, make, waves

# The self-training wrapper gets labels for all series.
pytestmark = pytest.mark.filterwarnings("ignore:y contains no unlabeled samples")

SEEDED = {"n_estimators": 3, "random_state": 0}
WRAPPERS = {
    "bagging": lambda model: BaggingClassifier(model, **SEEDED),
    "boosting": lambda model: AdaBoostClassifier(model, **SEEDED),
    "voting": lambda model: VotingClassifier(
        [("a", model), ("b", model)], voting="soft"
    ),
    "stacking": lambda model: StackingClassifier([("a", model)], cv=2),
    "one-vs-rest": OneVsRestClassifier,
    "one-vs-one": OneVsOneClassifier,
    "output codes": lambda model: OutputCodeClassifier(
        model, code_size=2, random_state=0
    ),
    "calibration": lambda model: CalibratedClassifierCV(model, cv=2),
    "fixed threshold": FixedThresholdClassifier,
    "tuned threshold": lambda model: TunedThresholdClassifierCV(
        model, cv=2, thresholds=11
    ),
    "search": lambda model: GridSearchCV(model, {}, cv=2, error_score="raise"),
    "halving": lambda model: HalvingGridSearchCV(
        model, {}, cv=2, error_score="raise", random_state=0
    ),
    "self-training": SelfTrainingClassifier,
    "balanced bagging": lambda model: BalancedBaggingClassifier(model, **SEEDED),
    "easy ensemble": lambda model: EasyEnsembleClassifier(estimator=model, **SEEDED),
    "RUSBoost": lambda model: RUSBoostClassifier(model, **SEEDED),
}
# These give series of several channels to their members as they are.
ANY_LAYOUT = [
    "voting",
    "stacking",
    "one-vs-rest",
    "calibration",
    "fixed threshold",
    "tuned threshold",
    "search",
    "halving",
]
CLASSIFIERS = {
    cls.__name__: make(cls)
    for cls in SERIES_CLASSES
    if cls.__module__.split(".")[1] != "deep" or cls.__name__ == "MLPClassifier"
    if is_classifier(make(cls))
} | {
    "augmented neighbours": AugmentedClassifier(
        Jittering(random_state=0), KNeighborsDTWClassifier()
    ),
    "mixed centroids": AugmentedClassifier(
        SMOTE(n_copies=1, random_state=0), DBACentroidClassifier()
    ),
    "pipeline": make_pipeline(
        WindowWarping(random_state=0),
        make(DilatedShapeletTransform),
        LogisticRegression(),
    ),
}


def check_learns(model, is_table=True, **options):
    (X, y), (X_new, y_new) = (
        waves((16, 10), 16, 1 if is_table else 2, seed=seed, **options)
        for seed in (0, 1)
    )
    X, X_new = (X[..., 0], X_new[..., 0]) if is_table else (X, X_new)
    predicted = model.fit(X, y).predict(X_new)
    assert (predicted == y_new).mean() > 0.85
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X_new), predicted)


def boosts_without_weights(wrapper, classifier):
    final = getattr(classifier, "estimator", classifier)
    is_boosting = wrapper in ("boosting", "RUSBoost")
    return is_boosting and not has_fit_parameter(final, "sample_weight")


@pytest.mark.parametrize("name", CLASSIFIERS)
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_classifier_works_inside(wrapper, name):
    model = WRAPPERS[wrapper](clone(CLASSIFIERS[name]))
    if boosts_without_weights(wrapper, CLASSIFIERS[name]):
        with pytest.raises(ValueError, match="sample_weight"):
            check_learns(model)
    else:
        check_learns(model)


@pytest.mark.parametrize("ragged", [False, True])
@pytest.mark.parametrize("wrapper", ANY_LAYOUT)
def test_channels_and_unequal_lengths_pass_through(wrapper, ragged):
    model = WRAPPERS[wrapper](clone(CLASSIFIERS["mixed centroids"]))
    check_learns(model, is_table=False, ragged=ragged)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_ensemble_with_groups_works_after_resampler(wrapper, routing):
    member = CLASSIFIERS[
        "MLPClassifier" if find_spec("torch") else "DBACentroidClassifier"
    ]
    model = AugmentedClassifier(Jittering(random_state=0), WRAPPERS[wrapper](member))
    with config_context(enable_metadata_routing=routing):
        check_learns(model)


@pytest.mark.parametrize("cls", RESAMPLERS)
def test_resampler_balances_the_bags_of_balanced_bagging(cls):
    sampler = make(cls, n_copies=None, sampling_strategy="auto")
    tree = DecisionTreeClassifier()
    model = BalancedBaggingClassifier(tree, sampler=sampler, **SEEDED)
    X, y = waves((16, 8), 16, 1)
    for bag in model.fit(X[..., 0], y).estimators_:
        assert bag[-1].tree_.value[0].tolist() == [[0.5, 0.5]]
