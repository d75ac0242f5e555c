"""AutoClassifier: its members' weights, its statics, and its held-out scores."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from imblearn import over_sampling
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.metrics import balanced_accuracy_score

from skts.augmentation import SMOTE, Jittering
from skts.classification import AutoClassifier
from skts.model_selection import AugmentedClassifier
from skts.preprocessing import make_windows
from tests.containers import polars, pyarrow
from tests.discovery import waves

MAX_CHANCE_SCORE = 0.7
NOISE, NEW_NOISE = np.random.default_rng(0).normal(size=(2, 60, 30)).cumsum(axis=2)
RANDOM_LABELS = np.arange(60) % 2


def make_classifier(**parameters):
    return AutoClassifier(random_state=0, **parameters)


def assert_at_chance(model, X_new=NEW_NOISE):
    assert model.summary_["held_out_score"].max() < MAX_CHANCE_SCORE
    assert model.predict_proba(X_new).max(axis=1).mean() < MAX_CHANCE_SCORE


def test_rare_and_singleton_classes_are_predicted():
    model = make_classifier().fit(*waves(counts=(20, 2, 1)))
    X, y = waves(counts=(10, 10, 10), seed=1)
    assert model.score(X, y) == 1
    assert model.summary_.index.tolist() == list(model.members_)
    assert model.summary_["weight"].sum() == pytest.approx(1)
    assert model.held_out_score_ == 1


def test_fit_with_one_series_per_class():
    model = make_classifier().fit(*waves(counts=(1, 1, 1)))
    assert model.score(*waves(seed=1)) == 1
    assert model.summary_["held_out_score"].isna().all()


def test_uninformative_member_gets_low_weight():
    y = np.arange(200) % 2
    X = np.random.default_rng(0).normal(size=(200, 20)) + 0.6 * y[:, None]
    summary = make_classifier().fit(X, y).summary_
    uninformative = summary.loc["convolutions of changes"]
    assert (
        uninformative["held_out_score"] < 0.65 < 0.85 < summary["held_out_score"].max()
    )
    assert uninformative["weight"] < 0.15


def test_priors_follow_bayes_rule_with_chunked_prediction():
    y = np.arange(60) % 4 == 0
    reweighted = make_classifier().fit(NOISE, y).predict_proba(NEW_NOISE) * [3, 1]
    with config_context(working_memory=1, transform_output="pandas"):
        model = make_classifier(class_prior="empirical")
        with config_context(working_memory=1024):
            model.fit(NOISE, y)
        actual = model.predict_proba(NEW_NOISE)
    assert_allclose(actual, reweighted / reweighted.sum(axis=1, keepdims=True))


def test_constant_training_features_keep_logits_bounded():
    # Normalised steps all match each other, up to rounding.
    X = NOISE[:12, :1] + (np.arange(30) > 14) * np.abs(NOISE[:12, 1:2])
    model = make_classifier().fit(X, RANDOM_LABELS[:12])
    assert np.abs(model.members_["shapelets"][-1].coef_).max() < 1e6
    assert np.abs(model.decision_function(100 * NEW_NOISE)).max() < 10


def test_zero_weight_equals_row_removal():
    X, y = waves(counts=(6, 5, 2))
    weighted = make_classifier().fit(X, y, sample_weight=y < 2)
    expected = make_classifier().fit(X[y < 2], y[y < 2])
    assert_array_equal(weighted.predict_proba(X), expected.predict_proba(X))


def test_progress_bar_counts_members(capsys):
    make_classifier(verbose=True).fit(*waves())
    assert "12/12" in capsys.readouterr().err


def test_groups_are_held_out_whole():
    groups = np.arange(180) % 60
    X = np.random.default_rng(1).normal(NOISE[groups], 0.01)
    assert make_classifier().fit(X, RANDOM_LABELS[groups]).held_out_score_ > 0.95
    assert_at_chance(make_classifier().fit(X, RANDOM_LABELS[groups], groups=groups))


@pytest.mark.parametrize("cls", [Jittering, SMOTE])
@pytest.mark.parametrize(
    "composition", ["augmenter", "AugmentedClassifier", "pipeline"]
)
def test_resampled_copies_do_not_leak(cls, composition):
    sampler = cls(n_copies=3, random_state=0)
    if composition == "augmenter":
        model = make_classifier(augmenter=sampler).fit(NOISE, RANDOM_LABELS)
    elif composition == "pipeline":
        model = make_pipeline(sampler, make_classifier()).fit(NOISE, RANDOM_LABELS)[-1]
    else:
        model = (
            AugmentedClassifier(sampler, make_classifier())
            .fit(NOISE, RANDOM_LABELS)
            .estimator_
        )
    assert len(model.members_["trees"][-1].held_out_logits_) == 240
    assert_at_chance(model)


@pytest.mark.filterwarnings("ignore:The probabilities are not calibrated")
def test_random_state_seeds_the_augmenter():
    X, y = waves(counts=(1, 1, 1))
    first, second = (make_classifier(augmenter=Jittering()).fit(X, y) for _ in range(2))
    assert_array_equal(first.predict_proba(X), second.predict_proba(X))
    assert first.augmenter.random_state is None


def test_augmenter_without_source_indices_is_refused():
    with pytest.raises(ValueError, match=r"^AutoClassifier would validate.*of skts"):
        make_classifier(augmenter=over_sampling.SMOTE()).fit(NOISE, RANDOM_LABELS)


def make_noise_windows(n_recordings, seed=0):
    """Return windows of noise, whose labels run in stretches and tell nothing."""
    rng, steps = np.random.default_rng(seed), np.arange(1800)
    log = pd.DataFrame(
        {
            "time": pd.date_range("2024", periods=1800, freq="s", tz="Asia/Tokyo"),
            "machine": steps * n_recordings // 1800,
            "flow": rng.normal(size=1800),
            "state": steps // 30 % 2,
        }
    )
    return make_windows(log, 30, step=3, id="machine", time="time", label="state")


@pytest.mark.parametrize("n_recordings", [1, 4])
def test_overlapping_windows_need_no_groups(n_recordings):
    X, y = make_noise_windows(n_recordings)
    order = np.random.default_rng(0).permutation(len(y))[:300]
    model = make_classifier().fit(X[order], y[order])
    assert_at_chance(model, make_noise_windows(1, seed=1)[0])
    assert not len(model.static_names_in_)
    assert (
        make_classifier().fit(X[order].values, list(y[order])).held_out_score_
        > MAX_CHANCE_SCORE
    )


CONTAINERS = {
    "coordinates": lambda X, statics: xr.DataArray(
        X,
        {name: ("series", item) for name, item in statics.items()},
        ("series", "time"),
    ),
    "pandas": lambda X, statics: pd.DataFrame({"signal": list(X)} | statics),
    "polars": lambda X, statics: polars().DataFrame({"signal": X} | statics),
    "pyarrow": lambda X, statics: pyarrow().table({"signal": list(X)} | statics),
    "list": lambda X, statics: list(CONTAINERS["coordinates"](X, statics)),
}


def make_people(seed):
    rng = np.random.default_rng(seed)
    age, job = rng.uniform(20, 80, 60), rng.choice(["desk", "field"], 60)
    y = (age > 40) & (job == "desk")
    age[:2] = np.nan
    return {"age": age, "job": job}, y


@pytest.mark.parametrize("kind", CONTAINERS)
def test_numeric_and_categorical_statics_are_features(kind):
    (statics, y), (new_statics, y_new) = make_people(0), make_people(1)
    augmenter = Jittering() if kind == "pandas" else None
    model = make_classifier(static_features=["age", "job"], augmenter=augmenter).fit(
        CONTAINERS[kind](NOISE, statics), y
    )
    assert model.static_names_in_.tolist() == ["age", "job"]
    predicted = model.predict(CONTAINERS[kind](NEW_NOISE, new_statics))
    assert balanced_accuracy_score(y_new, predicted) > 0.9
    with pytest.raises(ValueError, match=r"lacks the static features \['age', 'job'\]"):
        model.predict(list(NEW_NOISE))


def test_static_feature_of_a_recording_does_not_leak_its_label():
    ids, rng = np.arange(180) % 60, np.random.default_rng(0)
    statics = {"id": ids, "serial": rng.random(60)[ids]}
    X = CONTAINERS["coordinates"](rng.normal(size=(180, 12)), statics)
    model = make_classifier(static_features=["serial"]).fit(X, RANDOM_LABELS[ids])
    assert model.summary_["held_out_score"]["statics"] < MAX_CHANCE_SCORE


def test_many_series_get_fewer_features_and_smaller_trees(monkeypatch):
    monkeypatch.setattr("skts.classification._bank._MANY_SERIES", 5)
    monkeypatch.setattr("skts.classification._forest._MAX_ROWS", 4)
    model = make_classifier().fit(*waves(counts=(30, 10)))
    assert model.members_["convolutions"][0].n_features_out_ == 2000
    forest = model.members_["trees"][-1].forest_
    assert np.diff(forest.offsets[:, 1]).max() <= 4
    assert model.score(*waves(counts=(9, 9), seed=1)) == 1


def test_fill_value_in_one_series_preserves_accuracy():
    (X, y), (X_new, y_new) = waves(n_channels=1), waves(n_channels=1, seed=1)
    X[0, 3] = 1e20
    assert make_classifier().fit(X, y).score(X_new, y_new) == 1


@pytest.mark.parametrize("augmenter", [SMOTE(), over_sampling.RandomOverSampler()])
def test_only_originals_are_scored_after_oversampling(augmenter):
    X, y = np.diff(NOISE), np.arange(60) % 5 == 0
    model = make_classifier(augmenter=augmenter).fit(X, y)
    for member in model.members_.values():
        is_scored = np.isfinite(member[-1].held_out_logits_[:, 0])
        assert_array_equal(is_scored, np.arange(96) < 60)
    assert model.summary_["held_out_score"].mean() < 0.62
    assert model.held_out_unit_ == "series"
    assert model.held_out_proba_.shape == (60, 2)


def test_held_out_proba_follows_the_rows_and_gives_the_score():
    X, y = waves(counts=(8, 6, 1))
    weights = np.arange(len(y)) != np.flatnonzero(y == 0)[0]
    model = make_classifier().fit(X, y, sample_weight=weights)
    is_tested = weights & (y < 2)
    assert_array_equal(np.isfinite(model.held_out_proba_).all(axis=1), is_tested)
    probabilities = model.held_out_proba_[is_tested]
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_array_equal(probabilities.argmax(axis=1), y[is_tested])


@pytest.mark.parametrize("kind", CONTAINERS)
@pytest.mark.parametrize("name", ["patient_id", "patient", "dose"])
def test_undeclared_static_features_are_refused(kind, name):
    X = CONTAINERS[kind](NOISE[:8], {name: np.arange(8)})
    with pytest.raises(ValueError, match=rf"static_features=\['{name}'\].*groups="):
        make_classifier().fit(X, RANDOM_LABELS[:8])


@pytest.mark.parametrize("names", [[], ["material_id", "dose"]])
def test_declared_static_features_are_used_whatever_their_name_or_order(names):
    statics = {
        "material_id": RANDOM_LABELS[:12],
        "dose": np.arange(12),
        "patient": RANDOM_LABELS[:12],
    }
    X = CONTAINERS["coordinates"](NOISE[:12], statics)
    model = make_classifier(static_features=names).fit(X, RANDOM_LABELS[:12])
    assert model.static_names_in_.tolist() == names
    with pytest.raises(ValueError, match=r"static_features names \['mass'\]"):
        make_classifier(static_features=["mass"]).fit(X, RANDOM_LABELS[:12])


def test_static_category_of_another_type_is_refused():
    X = CONTAINERS["coordinates"](NOISE[:8], {"code": np.array(["7", "8"] * 4)})
    model = make_classifier(static_features=["code"]).fit(X, RANDOM_LABELS[:8])
    with pytest.raises(ValueError, match="'code' is 7 in row 0, but must be a string"):
        model.predict(X.assign_coords(code=("series", [7, 8] * 4)))


def test_member_with_the_widest_margin_dominates_when_all_are_correct():
    rng, y = np.random.default_rng(0), np.arange(24) % 3
    phases = 0.3 * (1 + y[:, None]) * np.arange(256) + rng.uniform(0, 7, (24, 1))
    summary = (
        make_classifier()
        .fit(np.sin(phases) + rng.normal(0, 0.3, (24, 256)), y)
        .summary_
    )
    weights = summary["weight"][summary["held_out_score"] == 1]
    assert len(weights) > 5
    assert weights.max() > 10 * weights.min()


def test_correlation_between_channels_is_learned(monkeypatch):
    monkeypatch.setattr("skts.classification._steps._BLOCK_CHANNELS", 4)
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    X = rng.normal(size=(60, 30, 6))
    X[..., 4] = 0.6 * X[..., 4] + 0.8 * (2 * y[:, None] - 1) * X[..., 5]
    model = make_classifier().fit(X[:40], y[:40])
    assert model.summary_["held_out_score"]["covariances"] == 1
    assert model.score(X[40:], y[40:]) > 0.8


def test_long_series_are_downsampled_for_shapelets_and_chunked(monkeypatch):
    X, y = waves(ragged=True)
    monkeypatch.setattr("skts.classification._bank._MAX_SHAPELET_STEPS", 8)
    model = make_classifier().fit(X, y)
    expected = model.predict_proba(X)
    assert model.members_["shapelets"][0].factor > 1
    monkeypatch.setattr("skts.classification._bank._CHUNK_VALUES", 200)
    assert_allclose(model.predict_proba(X), expected)
    assert make_classifier().fit(X, y).score(*waves(ragged=True, seed=1)) == 1


def test_score_samples_ranks_an_unknown_class_and_a_dead_sensor_low():
    (X, y), (X_new, y_new) = waves(counts=(15, 15, 1)), waves((10, 10, 10), seed=1)
    model = make_classifier().fit(X[y < 2], y[y < 2])
    scores = model.score_samples(X_new)
    assert model.offset_ < scores[y_new < 2].min()
    assert scores[y_new < 2].min() > scores[y_new == 2].max()
    assert np.median(scores[y_new < 2]) == pytest.approx(-1, abs=0.15)
    assert np.median(model.held_out_score_samples_) == pytest.approx(-1, abs=0.05)
    assert model.score_samples(X_new * [1, 0]).max() < model.offset_
    probabilities, joint_scores = model._predict_proba_and_scores(X_new[:1])
    assert_allclose(probabilities, model.predict_proba(X_new)[:1])
    assert_allclose(joint_scores, scores[:1])


def test_novelty_threshold_is_not_set_by_overlapping_windows():
    X, y = make_noise_windows(1)
    model = make_classifier().fit(X[:200], y[:200])
    scores = model.score_samples(make_noise_windows(1, seed=1)[0][:100])
    assert np.median(scores) == pytest.approx(-1, abs=0.15)
    assert scores.min() > model.offset_


def test_changed_constant_channel_is_an_outlier():
    X = np.dstack([NOISE[:9], np.full((9, 30), 0.1)])
    model = make_classifier().fit(X, RANDOM_LABELS[:9])
    X[0, 5, 1] = 1000
    assert (model.score_samples(X) < model.offset_).tolist() == [1] + [0] * 8
