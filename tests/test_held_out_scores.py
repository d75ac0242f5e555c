"""Every estimator that validates reports what it would score on new data.

With random labels that is chance, however the rows reached the estimator.
"""

import pickle
from importlib.util import find_spec

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.ensemble import VotingClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import shuffle
from sklearn.utils.validation import has_fit_parameter

from skts._validation import read_metadata
from skts.augmentation import SMOTE, Jittering, TimeWarping, Undersampling
from skts.classification import AutoClassifier, BalancedRidgeClassifier
from skts.features import RocketTransform
from skts.model_selection import (
    AugmentedClassifier,
    AutoAugmenter,
    WindowKFold,
    compare_augmenters,
)
from skts.neighbors import DBACentroidClassifier, KNeighborsDTWClassifier
from skts.preprocessing import make_windows
from tests.discovery import SERIES_CLASSES, make

CHANCE = 0.68
X, FRESH = np.random.default_rng(0).normal(size=(2, 60, 48)).cumsum(axis=2)
y = np.arange(60) % 2
NEAREST = KNeighborsDTWClassifier(radius=0)
FLATTEN = FunctionTransformer(lambda X: np.asarray(X).reshape(len(X), -1))


def compute_confidence(model, X_new):
    return model.predict_proba(X_new).max(axis=1).mean()


# Each estimator, with the accuracy that it believes itself to have.
VALIDATING = {
    "AutoClassifier": (
        AutoClassifier(random_state=0),
        lambda model, _: model.held_out_score_,
    ),
    "BalancedRidgeClassifier": (
        make_pipeline(RocketTransform(500, random_state=0), BalancedRidgeClassifier()),
        lambda model, _: model[-1].held_out_score_,
    ),
    "DBACentroidClassifier": (
        DBACentroidClassifier(30, radius=0, random_state=0),
        compute_confidence,
    ),
    "WindowKFold": (
        GridSearchCV(NEAREST, {}, cv=WindowKFold()),
        lambda model, _: model.best_score_,
    ),
    "AugmentedClassifier": (
        AugmentedClassifier(
            Jittering(random_state=0),
            GridSearchCV(NEAREST, {}, cv=3),
        ),
        lambda model, _: model.estimator_.best_score_,
    ),
}
if find_spec("torch"):
    from skts.deep import MLPClassifier

    NETWORK = make(MLPClassifier, early_stopping=True, validation_fraction=0.5)
    VALIDATING["MLPClassifier"] = (
        NETWORK.set_params(hidden_layer_sizes=(64,), max_updates=80),
        lambda model, _: model.history_["validation_accuracy"].iloc[-1],
    )


def resample(cls=TimeWarping, labels=y):
    return cls(n_copies=3, random_state=0).fit_resample(X, labels)


def fit_after(model, *samplers, labels=y, **options):
    steps = [clone(sampler) for sampler in samplers]
    return make_pipeline(*steps, clone(model), **options).fit(X, labels)[-1]


def fit_from_cache(model, path, labels=y):
    for last in NEAREST, model:
        fitted = fit_after(last, WARPING, labels=labels, memory=str(path))
    return fitted


WARPING = TimeWarping(n_copies=3, random_state=0)
TRANSPORTS = {
    "cache": fit_from_cache,
    "voting": lambda model, _: fit_after(
        VotingClassifier([("model", model)]), WARPING
    ).estimators_[0],
    "copy": lambda model, _: clone(model).fit(*(a.copy() for a in resample())),
    "shuffle": lambda model, _: clone(model).fit(*shuffle(*resample(), random_state=0)),
    "pickle": lambda model, _: clone(model).fit(
        *pickle.loads(pickle.dumps(resample()))
    ),
    "undersampling": lambda model, _: fit_after(
        model, WARPING, Undersampling(sampling_strategy={0: 90}, random_state=0)
    ),
    "mixing": lambda model, _: fit_after(model, SMOTE(n_copies=3, random_state=0)),
}


@pytest.mark.parametrize("transport", TRANSPORTS)
@pytest.mark.parametrize("name", VALIDATING)
def test_random_labels_score_at_chance_after_resampling(name, transport, tmp_path):
    model, read_score = VALIDATING[name]
    assert read_score(TRANSPORTS[transport](model, tmp_path), FRESH) < CHANCE


@pytest.mark.parametrize("name", VALIDATING)
def test_the_same_rows_leak_without_their_metadata(name):
    model, read_score = VALIDATING[name]
    rows = shuffle(*map(np.asarray, resample(Jittering)), random_state=0)
    assert read_score(clone(model).fit(*rows), FRESH) > CHANCE


@pytest.mark.parametrize(
    "convert",
    [
        list,
        pd.Series,
        pd.Categorical,
        pl.Series,
        lambda y: xr.DataArray(y, dims="series"),
    ],
)
def test_labels_in_any_container_carry_the_metadata(convert, tmp_path):
    model = make_pipeline(FLATTEN, *VALIDATING["BalancedRidgeClassifier"][0])
    expected = fit_after(model, WARPING)[-1].coef_
    assert_allclose(fit_from_cache(model, tmp_path, convert(y))[-1].coef_, expected)


@pytest.mark.parametrize("cls", [c for c in SERIES_CLASSES if hasattr(c, "transform")])
def test_every_transformer_passes_the_metadata_on(cls):
    series, labels = (part[::8] for part in resample(Jittering, np.arange(60) // 30))
    model = make(cls)
    outputs = [model.fit_transform(series, labels), model.transform(series)]
    if outputs[0].ndim == 2 and hasattr(model, "set_output"):
        outputs.append(model.set_output(transform="pandas").transform(series))
    for output in outputs:
        assert_allclose(
            *(read_metadata(part, None, 30).table for part in (output, series))
        )


def make_noise_windows(seed, n_recordings):
    """Return windows that overlap by 90%, with a random label for each 60 rows."""
    rng = np.random.default_rng(seed)
    log = pd.DataFrame({"noise": rng.normal(size=2400)})
    log["level"] = log["noise"].rolling(12, min_periods=1).mean()
    log["label"] = rng.permutation(np.arange(40) % 2).repeat(60)
    log["id"] = log.index * n_recordings // len(log)
    return make_windows(log, 60, step=6, id="id", label="label", channels=["level"])


@pytest.mark.parametrize("n_recordings", [1, 4])
@pytest.mark.parametrize("name", VALIDATING)
def test_random_labels_score_at_chance_on_overlapping_windows(name, n_recordings):
    model, read_score = VALIDATING[name]
    fitted = clone(model).fit(*make_noise_windows(0, n_recordings))
    assert read_score(fitted, make_noise_windows(1, 1)[0]) < CHANCE


def test_searches_for_an_augmenter_score_at_chance_on_overlapping_windows():
    windows, labels = make_noise_windows(0, 1)
    model = make_pipeline(FLATTEN, KNeighborsClassifier(1))
    table = compare_augmenters(model, windows, labels, [Jittering()], verbose=False)
    assert table["score"].max() < CHANCE
    assert table.attrs["held_out_unit"] == "blocks"
    augmenter = AutoAugmenter(model, n_copies=1, random_state=0).fit(windows, labels)
    assert augmenter.scores_["score"].max() < CHANCE


TAKING_GROUPS = [
    cls
    for cls in SERIES_CLASSES
    if hasattr(cls, "predict")
    and has_fit_parameter(cls, "groups")
    and cls is not AugmentedClassifier
]


@pytest.mark.parametrize("cls", TAKING_GROUPS)
def test_every_model_that_takes_groups_shows_what_it_held_out(cls):
    model = make(cls)
    if "early_stopping" in model.get_params():
        model.set_params(early_stopping=True)
    windows, labels = make_noise_windows(0, 4)
    assert model.fit(windows[::6], labels[::6]).held_out_unit_ == "recordings"


@pytest.mark.parametrize("name", ["AutoClassifier", "BalancedRidgeClassifier"])
@pytest.mark.parametrize("noise", [1.0, 2.0])
def test_the_score_of_many_small_classes_is_near_the_test_score(name, noise):
    rng, labels = np.random.default_rng(0), np.arange(500) % 50
    patterns = rng.normal(size=(50, 16)).repeat(3, axis=1)
    series = patterns[labels] + rng.normal(0, noise, (500, 48))
    model, read_score = VALIDATING[name]
    model = clone(model).fit(series[:250], labels[:250])
    expected = model.score(series[250:], labels[250:])
    assert expected > 0.1
    assert expected - 0.15 < read_score(model, None) < expected + 0.05


def test_groups_and_weights_of_the_originals_follow_their_sources():
    groups, weights = np.arange(60) // 6, 1 + np.arange(60) % 3
    model = make_pipeline(clone(WARPING), BalancedRidgeClassifier()).fit(
        X,
        y,
        balancedridgeclassifier__groups=groups,
        balancedridgeclassifier__sample_weight=weights,
    )
    sources = model[0].source_indices_
    expected = BalancedRidgeClassifier().fit(
        *resample(), weights[sources], groups[sources]
    )
    assert model[-1].held_out_unit_ == "groups"
    assert_allclose(model[-1].coef_, expected.coef_)


def test_a_class_of_one_machine_is_named(rng):
    machines = np.arange(6).repeat(300)
    log = pd.DataFrame({"id": machines, "flow": rng.normal(machines, 1 + machines)})
    log["state"] = np.where(machines == 4, "faulty", "healthy")
    with pytest.warns(UserWarning, match="'faulty' occurs in 1 recording"):
        model = AutoClassifier().fit(*make_windows(log, 30, id="id", label="state"))
    assert model.held_out_unit_ == "blocks"


@pytest.mark.filterwarnings("ignore:The class .* occurs in")
@pytest.mark.parametrize("as_groups", [False, True])
def test_two_recordings_of_a_class_do_not_flatten_the_model(as_groups, data_home):
    data = np.load(data_home / "fields" / "bearing.npz")
    kinds = np.array([label[0] for label in data["labels"]])

    def cut_windows(load):
        found = [
            np.flatnonzero((data["conditions"] == load) & (kinds == k))
            for k in set(kinds)
        ]
        ids = np.sort(np.concatenate([rows[:2] for rows in found]))
        log = pd.DataFrame(
            {"id": ids.repeat(10_240), "g": data["signals"][ids, :10_240].ravel()}
        )
        return make_windows(
            log.assign(kind=kinds[log["id"]]), 1024, id="id", label="kind"
        )

    (windows, labels), (new, expected) = cut_windows(0), cut_windows(1)
    groups = windows["id"].values if as_groups else None
    model = AutoClassifier(random_state=0).fit(windows, labels, groups=groups)
    assert balanced_accuracy_score(expected, model.predict(new)) > 0.95
    assert compute_confidence(model, new) > 0.45


def test_noiseless_pulses_are_ordinary_data(rng):
    labels = (np.arange(95) < 10).astype(int)
    pulses = np.eye(40)[rng.integers(8, size=95) + 20 * labels]
    model = BalancedRidgeClassifier(class_prior="empirical")
    model.fit(pulses * rng.uniform(1, 2, (95, 1)), labels)
    assert_allclose(model.class_prior_, [85 / 95, 10 / 95])


def test_tight_modes_are_not_taken_for_duplicates(rng):
    modes = np.arange(40) % 4
    series = FRESH[modes] + rng.normal(0, 0.01, (40, 48))
    model = DBACentroidClassifier(2, random_state=0).fit(series, modes // 2)
    assert compute_confidence(model, series) > 0.85
