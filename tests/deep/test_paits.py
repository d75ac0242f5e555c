"""PAITS as users call it."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import GridSearchCV

from skts.augmentation import Jittering
from skts.datasets import make_icu_stays
from skts.deep import PAITSClassifier, Unlabeled
from skts.deep._paits.network import TripletTransformer
from skts.irregular import IrregularSeries, TripletMasking, TripletNoise
from tests.discovery import make
from tests.irregular.common import changed

X, y = make_icu_stays([20, 10], n_triplets=12, random_state=0)
OTHERS = make_icu_stays(15, n_triplets=12, random_state=1)[0]
EMPTY = IrregularSeries([], [], [])
NO_PRETRAINING = {"forecast_weight": 0, "reconstruction_weight": 0}


def make_paits(**parameters):
    return make(PAITSClassifier, **parameters)


def test_every_parameter_is_checked():
    for name in make_paits().get_params():
        with pytest.raises(ValueError, match=f"'{name}' parameter"):
            make_paits(**{name: object()}).fit(X, y)
    with pytest.raises(ValueError, match="n_heads=9 must be at most width=8"):
        make_paits(n_heads=9).pretrain(X)


def make_trends(n_records, rng):
    """One of two variables rises and the other falls. Only times tell which."""
    labels = np.arange(n_records) % 2
    records = []
    for label in labels:
        times, codes = rng.uniform(-1, 1, 12), np.arange(12) % 2
        records.append(IrregularSeries(times, codes, times * (-1.0) ** (codes + label)))
    return records, labels


def test_learns_what_needs_time_variable_and_value_together(rng):
    model = make_paits(
        width=16, max_updates=150, learning_rate=0.02, dropout=0, mask_rate=0
    )
    model.set_params(**NO_PRETRAINING).fit(*make_trends(100, rng))
    assert model.score(*make_trends(100, rng)) > 0.95


def test_learns_from_static_features_alone_with_named_classes():
    wards = ["north", "south", "east"] * 8
    records = [IrregularSeries([], [], [], {"ward": ward}) for ward in wards]
    model = make_paits(max_updates=40, learning_rate=0.02, **NO_PRETRAINING)
    assert model.fit(records, wards).predict(records).tolist() == wards


def test_forecasting_learns_trend_usable_with_two_labels(rng):
    unlabeled = Unlabeled(make_trends(200, rng)[0])
    model = make_paits(
        width=16, pretraining_updates=300, pretraining_rate=0.02, dropout=0
    )
    model.set_params(mask_rate=0, max_updates=10)
    few, test = make_trends(2, rng), make_trends(200, rng)
    assert model.fit(*few, unlabeled=unlabeled).score(*test) > 0.9
    model.set_params(**NO_PRETRAINING)
    assert model.fit(*few, unlabeled=unlabeled).score(*test) < 0.75


def test_reconstruction_imputes_only_if_it_knows_variable(rng):
    codes = np.arange(12) % 2
    records = [
        IrregularSeries(range(12), codes, rng.normal() * (-1.0) ** codes)
        for _ in range(100)
    ]
    model = make_paits(forecast_weight=0, reconstruction_weight=1, width=16, dropout=0)
    model.set_params(pretraining_updates=200, pretraining_rate=0.02, mask_rate=0.3)
    by_value, by_all = (
        model.set_params(mask_elements=elements).pretrain(records).history
        for elements in ("value", "all")
    )
    # Guessing the masked share blind costs about that share of the variance.
    assert by_value["loss"].iloc[-8:].mean() < 0.2 < by_all["loss"].iloc[-8:].mean()


def test_prediction_depends_on_its_record_alone():
    model = make_paits(max_triplets=10, learning_rate=0.05).fit(X, y)
    model = pickle.loads(pickle.dumps(model))
    records = [*OTHERS, EMPTY]
    for method in model.predict_proba, model.transform, model.encoder_.transform:
        together = method(records)
        assert np.ptp(together, axis=0).max() > 0.01
        assert_allclose(
            [method([record])[0] for record in records], together, atol=1e-5
        )


def test_unseen_variables_are_ignored():
    record = X[0]
    strange = IrregularSeries(
        [*record.times, 500],
        [*record.variables, "new"],
        [*record.values, 3],
        record.statics | {"x": 1},
    )
    assert_allclose(*make_paits().fit(X, y).transform([record, strange]), atol=1e-6)


@pytest.mark.parametrize("scaling", ["quantile", "standard"])
@pytest.mark.parametrize("unit", [2.0**-300, 2.0**300])
def test_units_and_clocks_have_no_effect(scaling, unit):
    scaled = changed(X, lambda t: (t + 4096) * unit, lambda v: v * unit)
    expected, actual = (
        make_paits(scaling=scaling).fit_transform(record, y) for record in (X, scaled)
    )
    assert_allclose(actual, expected, atol=1e-3)


def test_new_or_missing_category_counts_as_typical():
    sites = ["main"] * 29 + ["other"]
    records = [IrregularSeries([], [], [], {"site": site}) for site in sites]
    encoder = make_paits(**NO_PRETRAINING).pretrain(records)
    new = [IrregularSeries([], [], [], {"site": site}) for site in ("new", None)]
    main, other, unknown, missing = encoder.transform([*records[-2:], *new])
    assert_array_equal(unknown, missing)
    assert np.linalg.norm(unknown - main) < 0.1 * np.linalg.norm(other - main)


@pytest.mark.parametrize(
    ("scaling", "learns"), [("quantile", True), ("standard", False)]
)
def test_one_outlier_does_not_flatten_static_feature(scaling, learns):
    ages = np.r_[20:79, 1e45]
    records = [IrregularSeries([], [], [], {"age": age}) for age in ages]
    model = make_paits(
        scaling=scaling, max_updates=30, learning_rate=0.01, **NO_PRETRAINING
    )
    assert (model.fit(records, ages > 49).score(records, ages > 49) > 0.9) == learns


@pytest.mark.parametrize(
    "change",
    [{"horizon": 1}, {"max_triplets": 5}, {"noise": 0}, {"mask_sampling": "geometric"}],
    ids=str,
)
def test_setting_reaches_pretraining(change):
    usual, other = (
        make_paits(**record).pretrain(X).history["loss"] for record in ({}, change)
    )
    assert not np.allclose(usual, other)


@pytest.mark.parametrize("change", [{"dropout": 0}, {"class_weight": None}], ids=str)
def test_setting_reaches_fine_tuning_of_encoder(change):
    encoder = make_paits().pretrain(X)
    usual, other = (
        make_paits(encoder=encoder, **record).fit(X, y) for record in ({}, change)
    )
    assert not np.allclose(usual.predict_proba(X), other.predict_proba(X), atol=1e-6)


def test_both_stages_batch_records_of_similar_length(monkeypatch):
    records, batches = make_icu_stays(16, n_triplets=12, random_state=0)[0], []
    records += make_icu_stays(16, n_triplets=400, random_state=0)[0]
    forward = TripletTransformer.forward

    def spy(self, tokens):
        batches.append(np.diff(tokens.offsets))
        return forward(self, tokens)

    monkeypatch.setattr(TripletTransformer, "forward", spy)
    make_paits(mask_rate=0).fit(records, np.arange(64) % 2)
    assert len(batches) == 6
    assert all(record.max() < 40 or record.min() > 25 for record in batches)


def test_records_observed_at_one_time_cannot_be_pretrained_on():
    at_once = changed(X, time=np.zeros_like, statics=False)
    with pytest.raises(ValueError, match="two or more times"):
        make_paits().fit(at_once, y)
    model = make_paits(**NO_PRETRAINING).set_output(transform="pandas")
    table = model.fit_transform(at_once, y)
    assert table.columns.tolist() == [f"triplets{index}" for index in range(8)]
    assert np.isfinite(table).all(axis=None)


def test_seed_fixes_result_and_nothing_else_changes():
    before, state = copy.deepcopy(X), torch.get_rng_state()
    first, again, other = (
        make_paits(random_state=seed, reconstruction_weight=1).fit_transform(record, y)
        for seed, record in [(0, X), (0, pd.Series(X)), (1, X)]
    )
    assert_array_equal(first, again)
    assert not np.allclose(first, other)
    with torch.inference_mode():
        assert_array_equal(
            make_paits(reconstruction_weight=1).fit_transform(X, y), first
        )
    assert before == X
    assert torch.equal(state, torch.get_rng_state())


def test_fine_tuning_is_augmented_only_if_asked():
    def result(augment, rate):
        model = make_paits(
            augment_fine_tuning=augment, mask_rate=rate, **NO_PRETRAINING
        )
        return model.fit_transform(X, y)

    assert_array_equal(result(False, 0.3), result(False, 0.8))
    assert not np.allclose(result(True, 0.3), result(True, 0.8), atol=1e-6)


def test_encoder_is_reused_and_never_learns_label(pretrained_sizes):
    model = make_paits(learning_rate=0.05).fit(X, y, unlabeled=Unlabeled(OTHERS))
    label_free = make_paits().pretrain(X + OTHERS).transform(X)
    reuser = clone(make_paits(learning_rate=0.05, encoder=model.encoder_))
    assert_array_equal(reuser.fit_transform(X, y), model.transform(X))
    GridSearchCV(reuser, {"max_updates": [1, 2]}, cv=2, error_score="raise").fit(X, y)
    assert pretrained_sizes == [60, 60]
    assert_array_equal(reuser.encoder_.transform(X), label_free)
    assert not np.allclose(model.transform(X), label_free, atol=0.01)


def test_encoder_of_other_variables_is_refused(rng):
    with pytest.raises(ValueError, match="pretrained only on others"):
        make_paits(encoder=make_paits().pretrain(make_trends(4, rng)[0])).fit(X, y)


def test_warning_names_variables_unknown_to_encoder():
    encoder = make_paits().pretrain(
        [IrregularSeries([0, 1], ["lactate", "pressure"], [1, 2], {"age": 1})]
    )
    with pytest.warns(UserWarning, match="'heart_rate', 'temperature', 'unit'"):
        make_paits(encoder=encoder).fit(X, y)


@pytest.mark.parametrize("routing", [False, True])
def test_every_fold_gets_all_unlabeled_records(pretrained_sizes, routing):
    assert len(OTHERS) == len(X)
    with sklearn.config_context(enable_metadata_routing=routing):
        model = (
            make_paits().set_fit_request(unlabeled=True) if routing else make_paits()
        )
        GridSearchCV(model, {}, cv=2).fit(X, y, unlabeled=Unlabeled(OTHERS))
    assert pretrained_sizes == [45, 45, 60]
    with pytest.raises(TypeError, match=r"Unlabeled\(records\)"):
        make_paits().fit(X, y, unlabeled=OTHERS)


def test_only_early_stopping_holds_out_and_pretraining_respects_it(pretrained_sizes):
    sampler = TripletNoise(random_state=0)
    doubled, labels = sampler.fit_resample(X, y)
    assert len(make_paits().fit(doubled, labels).training_indices_) == 60
    model = make_paits(early_stopping=True, max_epochs=6, learning_rate=0.02)
    rows = model.fit(doubled, labels, groups=sampler.source_indices_).training_indices_
    assert pretrained_sizes == [60, 48]
    assert set(np.bincount(sampler.source_indices_[rows])) == {0, 2}
    held = model.validation_indices_
    risk = model.predict_proba([doubled[row] for row in held])[:, 1]
    kept = roc_auc_score(labels[held], risk) + average_precision_score(
        labels[held], risk
    )
    history = model.history_
    by_epoch = history["validation_auroc"] + history["validation_average_precision"]
    assert by_epoch.min() < by_epoch.max() == pytest.approx(kept)


def test_augmenter_adds_records_to_each_epoch():
    model = make_paits(
        augmenter=TripletMasking(n_copies=2), max_epochs=1, batch_size=10
    )
    assert model.fit(X, y).history_["updates"].tolist() == [9]


@pytest.mark.parametrize(
    ("batch_size", "budgets"), [(16, (1000, 100)), (1, (1440, 180))]
)
def test_default_budgets_grow_with_data(monkeypatch, batch_size, budgets):
    asked = []
    for module in "_paits.pretraining", "_classifier":
        monkeypatch.setattr(
            f"skts.deep.{module}.train",
            lambda *given: asked.append(given[3].max_updates),
        )
    PAITSClassifier(batch_size=batch_size).fit(X, y, unlabeled=Unlabeled(OTHERS))
    assert tuple(asked) == budgets


def test_mixed_precision_stays_close():
    plain, mixed = (
        make_paits(mixed_precision=on, reconstruction_weight=1).fit(X, y)
        for on in (False, True)
    )
    assert 0 < np.abs(plain.transform(X) - mixed.transform(X)).max() < 0.1


def test_bad_input_is_refused_before_pretraining(pretrained_sizes):
    with pytest.raises(NotFittedError):
        make_paits().predict(X)
    with pytest.raises(TypeError, match="list of IrregularSeries"):
        make_paits().fit(np.ones((30, 4)), y)
    with pytest.raises(ValueError, match="class_weight"):
        make_paits(class_weight={"a": 1}).fit(X, y)
    with pytest.raises((TypeError, ValueError), match="IrregularSeries"):
        make_paits(augmenter=Jittering()).fit(X, y)
    assert not pretrained_sizes


def test_caller_autocast_has_no_effect():
    expected = make_paits().fit(X, y).predict_proba(X)
    with torch.autocast("cpu"):
        assert_allclose(make_paits().fit(X, y).predict_proba(X), expected)
