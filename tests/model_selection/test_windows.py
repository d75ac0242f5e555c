"""Validation of overlapping windows, and behind another library's resampler."""

import numpy as np
import pandas as pd
import pytest
from imblearn import combine, over_sampling
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_allclose
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsClassifier

from skts._validation import attach_metadata, read_metadata
from skts.augmentation import SMOTE, Jittering
from skts.classification import BalancedRidgeClassifier
from skts.model_selection import AugmentedClassifier, AutoAugmenter, compare_augmenters
from skts.neighbors import KNeighborsDTWClassifier
from skts.preprocessing import make_windows

CHANCE = 0.7
NEAREST = KNeighborsDTWClassifier()


def make_random_windows(n_recordings):
    """Return heavily overlapping windows, whose labels change at random."""
    rng = np.random.default_rng(0)
    log = pd.DataFrame(rng.normal(size=(1200, 3)).cumsum(axis=0), columns=list("abc"))
    log = log.diff(15).fillna(0).assign(machine=np.arange(1200) * n_recordings // 1200)
    log["fault"] = rng.permutation(np.arange(40) % 2).repeat(30)
    return make_windows(log, 30, step=3, id="machine", label="fault")


UNITS = pytest.mark.parametrize(
    ("n_recordings", "unit"), [(1, "blocks"), (5, "recordings")]
)


@UNITS
def test_comparison_of_overlapping_windows_is_at_chance(n_recordings, unit):
    X, y = make_random_windows(n_recordings)
    options = {"augmenters": [Jittering()], "cv": 4, "verbose": False}
    table = compare_augmenters(NEAREST, X, y, **options)
    assert table["score"].max() < CHANCE
    assert table.attrs["held_out_unit"] == unit
    stripped = compare_augmenters(NEAREST, X.values, np.asarray(y), **options)
    assert stripped["score"].min() > CHANCE
    assert stripped.attrs["held_out_unit"] == "series"


def test_comparison_purges_folds_of_any_splitter():
    X, y = make_random_windows(1)
    cv = KFold(40, shuffle=True, random_state=0)
    table = compare_augmenters(
        NEAREST, X, y, [Jittering(n_copies=0)], cv, "accuracy", verbose=False
    )
    assert table["score"].max() < CHANCE


@UNITS
def test_auto_augmenter_reads_metadata_of_labels(n_recordings, unit):
    X, y = make_random_windows(n_recordings)
    y = attach_metadata(np.asarray(y), read_metadata(X, None, len(X)))[::2]
    table = X.values.reshape(len(X), -1)[::2]
    sampler = AutoAugmenter(KNeighborsClassifier(1), n_copies=1, random_state=0)
    sampler.fit(table, y)
    assert sampler.scores_["score"].max() < CHANCE
    assert sampler.held_out_unit_ == unit


@UNITS
@pytest.mark.filterwarnings("ignore:.*needs two series")
@pytest.mark.parametrize("sampler", [None, Jittering(), SMOTE(n_copies=1)], ids=type)
def test_inner_search_on_windows_is_at_chance(sampler, n_recordings, unit):
    X, y = make_random_windows(n_recordings)
    model = AugmentedClassifier(sampler, GridSearchCV(NEAREST, {})).fit(X, y)
    assert model.estimator_.best_score_ < CHANCE
    assert model.held_out_unit_ == unit


RNG = np.random.default_rng(0)
TABLE, LABELS = RNG.normal(size=(90, 200)), RNG.permutation(90) < 30


@pytest.mark.parametrize("cls", [over_sampling.SMOTE, over_sampling.RandomOverSampler])
def test_ridge_behind_foreign_oversampler_is_at_chance(cls):
    sampler = cls(sampling_strategy={False: 200, True: 200}, random_state=0)
    model = AugmentedClassifier(sampler, BalancedRidgeClassifier()).fit(TABLE, LABELS)
    assert model.estimator_.held_out_score_ < CHANCE
    assert model.held_out_unit_ == "series"


def test_foreign_sampler_of_unknown_output_is_refused():
    model = AugmentedClassifier(combine.SMOTETomek(), BalancedRidgeClassifier())
    with pytest.raises(ValueError, match="SMOTETomek may mix series"):
        model.fit(TABLE, LABELS)


def test_estimator_of_skts_is_fitted_as_in_pipeline():
    steps = SMOTE(random_state=0), BalancedRidgeClassifier()
    expected = make_pipeline(*steps).fit(TABLE, LABELS).predict_proba(TABLE)
    model = AugmentedClassifier(*steps).fit(TABLE, LABELS)
    assert_allclose(model.predict_proba(TABLE), expected)


def test_groups_of_originals_follow_earlier_resampler():
    search = GridSearchCV(KNeighborsClassifier(1), {})
    pipeline = make_pipeline(Jittering(n_copies=2), AugmentedClassifier(None, search))
    pipeline.fit(TABLE, LABELS, augmentedclassifier__groups=np.arange(90) // 9)
    assert pipeline[-1].held_out_unit_ == "groups"
    assert pipeline[-1].estimator_.best_score_ < CHANCE


def test_calibration_tests_every_row_of_earlier_resampler():
    calibrated = CalibratedClassifierCV(KNeighborsClassifier(1), ensemble=False)
    model = AugmentedClassifier(None, calibrated)
    make_pipeline(Jittering(n_copies=2), model).fit(TABLE, LABELS)
    assert model.predict_proba(TABLE).max() < 0.8
    with pytest.raises(ValueError, match="earlier resampler has mixed"):
        make_pipeline(SMOTE(), model).fit(TABLE, LABELS)
