"""What every estimator of records must do. A new one is tested unasked."""

import copy
import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks, get_tags

from skts.datasets import make_icu_stays
from skts.irregular import (
    IrregularSeries,
    SummaryFeatures,
    ToGrid,
    TripletMasking,
    TripletNoise,
)
from skts.irregular.base import BaseRecordsEstimator
from skts.neighbors import DBACentroidClassifier
from tests.discovery import CLASSES, make
from tests.irregular.common import changed

ESTIMATORS = [cls for cls in CLASSES if cls.__module__.startswith("skts.irregular")]
every_estimator = pytest.mark.parametrize("cls", ESTIMATORS)
# PAITS too, whose fit needs labels and so has tests of its own.
every_record_estimator = pytest.mark.parametrize(
    "cls", [cls for cls in CLASSES if issubclass(cls, BaseRecordsEstimator)]
)
every_resampler = pytest.mark.parametrize(
    "cls", [cls for cls in ESTIMATORS if hasattr(cls, "fit_resample")]
)
every_transformer = pytest.mark.parametrize(
    "cls", [cls for cls in ESTIMATORS if hasattr(cls, "transform")]
)


def compute_output(estimator, X, y=None):
    """Return the result as numbers."""
    if hasattr(estimator, "transform"):
        return estimator.fit_transform(X, y)
    records = estimator.fit_resample(X, y)[0]
    return np.hstack([[item.times, item.values] for item in records])


@every_record_estimator
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_parameters_default_constructible,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_set_params,
        estimator_checks.check_mixin_order,
        estimator_checks.check_valid_tag_types,
    ],
)
def test_scikit_learn_checks_that_need_no_data(cls, check):
    check(cls.__name__, make(cls))


@every_record_estimator
def test_tags_exclude_array_input(cls):
    tags = get_tags(make(cls)).input_tags
    assert (tags.two_d_array, tags.three_d_array) == (False, False)


@every_estimator
def test_every_parameter_is_checked_at_fit(cls, records):
    for name in cls().get_params():
        with pytest.raises(ValueError, match=f"'{name}' parameter"):
            make(cls, **{name: object()}).fit(records)


@every_estimator
def test_input_is_not_modified_and_containers_give_equal_results(cls, records):
    before, column = copy.deepcopy(records), pd.Series(records, index=range(13, 0, -1))
    expected = compute_output(make(cls), records)
    for X in tuple(records), np.array(records), column, before:
        assert_array_equal(compute_output(make(cls), X), expected)
    assert records == before


@every_estimator
@pytest.mark.parametrize(
    ("X", "cause"),
    [
        (np.ones((3, 4)), r"X\[0\] is a ndarray"),
        (pd.DataFrame({"id": [1]}), "from_long"),
        (IrregularSeries([], [], []), r"Pass \[X\]"),
        ([], "empty"),
    ],
    ids=["array", "frame", "one record", "none"],
)
def test_other_input_is_refused(cls, X, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        make(cls).fit(X)


@every_estimator
@pytest.mark.parametrize(
    "change",
    [
        {"time": np.zeros_like},
        {"value": np.ones_like},
        {"value": lambda v: v * 1e90, "time": lambda t: t * 1e90},
        {"value": lambda v: v * 1e-90, "time": lambda t: t * 1e-90},
    ],
    ids=["one time", "constant", "huge", "tiny"],
)
def test_degenerate_data_gives_finite_results(cls, records, change):
    for X in records, records[2:3]:
        assert np.isfinite(compute_output(make(cls), changed(X, **change))).all()


@every_resampler
@pytest.mark.parametrize(
    ("n_copies", "strategy", "expected"),
    [
        (None, None, [12, 8, 6]),
        (2, None, [18, 12, 9]),
        (None, "auto", [6, 6, 6]),
        (1, "auto", [12, 12, 12]),
        (0, "auto", [6, 4, 3]),
    ],
)
def test_counts_and_sources(cls, records, labels, n_copies, strategy, expected):
    sampler = make(cls, n_copies=n_copies, sampling_strategy=strategy)
    X, y = sampler.fit_resample(records, labels)
    assert np.bincount(y).tolist() == expected
    assert X[:13] == records
    assert_array_equal(y, labels[sampler.source_indices_])
    assert Counter(sampler.sampling_strategy_) == Counter(y[13:].tolist())
    for new, source in zip(X, sampler.source_indices_, strict=True):
        assert (new.id, new.statics) == (source, records[source].statics)
        assert (np.diff(new.times) >= 0).all()


@every_resampler
def test_resampling_is_deterministic_for_a_seed(cls, records):
    first, repeated, other = (
        make(cls, random_state=seed).fit_resample(records)[0][13] for seed in (0, 0, 1)
    )
    assert records[0] != first == repeated != other


@every_resampler
def test_the_container_is_kept(cls, records):
    assert make(cls).fit_resample(np.array(records))[0].shape == (26,)
    assert make(cls).fit_resample(pd.Series(records, name="stay"))[0].name == "stay"


@every_resampler
def test_empty_records_are_copied(cls):
    empty = [IrregularSeries([], [], [], {"age": 1})]
    assert make(cls, sampling="geometric").fit_resample(empty)[0] == empty * 2


@every_resampler
def test_output_follows_the_units(cls, records):
    scaled = changed(records, lambda t: t * 1024, lambda v: v * 1024)
    small, large = (
        compute_output(make(cls, sampling="geometric"), X) for X in (records, scaled)
    )
    assert_allclose(large, small * 1024)


@every_transformer
def test_transform_is_independent_of_other_records(cls, records):
    with pytest.raises(NotFittedError):
        cls().transform(records)
    transformer = make(cls, statics=True)
    expected = transformer.fit_transform(records)
    transformer = pickle.loads(pickle.dumps(transformer))
    for record, row in zip(records, expected, strict=True):
        assert_array_equal(transformer.transform([record])[0], row)


@every_transformer
def test_unseen_variables_and_categories_are_ignored(cls, records):
    transformer = make(cls, statics=True, mask=True).fit(records)
    unseen = IrregularSeries([1, 2], ["A", 7], [3, 4], {"unit": "z", "new": 1})
    new, empty = transformer.transform([unseen, IrregularSeries([], [], [])])
    assert_array_equal(new, empty)
    assert np.isfinite(empty).all()


@every_transformer
def test_a_variable_of_the_test_records_alone_is_not_learned(cls):
    X, _ = make_icu_stays(20, n_triplets=4, random_state=0)
    train = [item for item in X if "lactate" not in item.variables]
    assert cls().fit(X).variables_[1] == "lactate"
    assert "lactate" not in cls().fit(train).variables_
    assert_array_equal(cls().fit_transform(train), cls().fit_transform(changed(train)))


@every_transformer
@pytest.mark.parametrize(
    "bad",
    [
        [IrregularSeries([], [], [])],
        [IrregularSeries([0], ["z"], [1], {"age": age}) for age in (1, "old")],
    ],
    ids=["empty", "mixed statics"],
)
def test_a_failed_fit_transform_changes_nothing(cls, records, bad):
    transformer = make(cls, statics=True)
    expected = transformer.fit_transform(records)
    with pytest.raises(ValueError, match=r"no triplet|static feature"):
        transformer.fit_transform(bad)
    assert_array_equal(transformer.transform(records), expected)


@every_transformer
@pytest.mark.parametrize("statics", [{"age": "old"}, {"unit": 1}])
def test_a_static_of_another_kind_is_refused(cls, records, statics):
    transformer = make(cls, statics=True).fit(records)
    with pytest.raises(ValueError, match=r"static feature .* in row 1"):
        transformer.transform([records[0], IrregularSeries([], [], [], statics)])


@pytest.mark.parametrize(
    "steps",
    [
        [SummaryFeatures(), StandardScaler(), LogisticRegression()],
        [ToGrid(8), DBACentroidClassifier(radius=0)],
    ],
    ids=["table", "grid"],
)
def test_a_grid_search_learns_from_records(steps):
    (X, y), test = (make_icu_stays([90, 60], noise=0.3, random_state=s) for s in (0, 1))
    samplers = TripletNoise(random_state=0), TripletMasking(random_state=0)
    grid = {"tripletnoise__n_copies": [0, 1]}
    search = GridSearchCV(make_pipeline(*samplers, *steps), grid, cv=2)
    assert search.fit(X, y).score(*test) > 0.65


def test_array_estimator_error_suggests_conversion(records, labels):
    for classifier in LogisticRegression(), DBACentroidClassifier():
        with pytest.raises(TypeError, match="SummaryFeatures or ToGrid"):
            classifier.fit(records, labels)


@every_transformer
def test_standardised_features_ignore_a_variables_unit_and_zero(cls, records):
    def features(X):
        table = make(cls).fit_transform(X).reshape(len(X), -1)
        return StandardScaler().fit_transform(table)

    converted = changed(records, value=lambda v: 1.8 * v + 273.15)
    assert_allclose(features(converted), features(records), atol=1e-6)
