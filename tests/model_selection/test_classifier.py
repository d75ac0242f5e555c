import numpy as np
import pytest
import xarray as xr
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.pipeline import make_pipeline as resampling_pipeline
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skts.augmentation import Jittering, Mixup, Reversal, Scaling
from skts.model_selection import AugmentedClassifier
from skts.neighbors import DBACentroidClassifier
from tests.discovery import waves

DIMS = "series", "time", "channel"


class Recorder(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None, groups=None):
        self.classes_, self.seen_ = np.unique(y), (X, y, sample_weight, groups)
        return self

    def predict(self, X):
        return self.classes_[1 * (X[:, 0] > 0)]


def make_table(**options):
    X, y = waves(n_channels=1, **options)
    return X[..., 0], y


@pytest.mark.parametrize("routing", [False, True])
def test_weights_and_groups_follow_through_plain_pipeline(routing):
    y, groups, weights = np.arange(12) % 2, np.arange(12) // 4, np.arange(12) + 1.0
    X, metadata = (
        groups[:, None] * np.ones(5),
        {"sample_weight": weights, "groups": groups},
    )
    with config_context(enable_metadata_routing=routing):
        scaler, recorder = StandardScaler(with_mean=False, with_std=False), Recorder()
        if routing:
            scaler.set_fit_request(sample_weight=False)
            recorder.set_fit_request(sample_weight=True, groups=True)
        else:
            metadata = {f"augmentedclassifier__{k}": v for k, v in metadata.items()}
        model = AugmentedClassifier(Mixup(5, n_copies=3), recorder)
        make_pipeline(scaler, model).fit(X, y, **metadata)
    X_seen, y_seen, weights_seen, groups_seen = model.estimator_.seen_
    sources = model.sampler_.source_indices_
    assert len(sources) == 48
    assert_array_equal(
        [y_seen, weights_seen, groups_seen], np.array([y, weights, groups])[:, sources]
    )
    assert_array_equal(X_seen[:, 0], groups_seen)


def test_routing_honours_aliases_under_grid_search():
    X, y = make_table(counts=(6, 6))
    with config_context(enable_metadata_routing=True):
        recorder = Recorder().set_fit_request(sample_weight="trust", groups=False)
        grid = {"sampler__n_copies": [2]}
        search = GridSearchCV(
            AugmentedClassifier(Scaling(), recorder), grid, cv=GroupKFold(2)
        )
        search.fit(X, y, trust=np.arange(12), groups=np.arange(12) % 3)
    _, _, weights, groups = search.best_estimator_.estimator_.seen_
    assert_array_equal(weights, np.tile(np.arange(12), 3))
    assert groups is None


@pytest.mark.parametrize("routing", [False, True])
def test_inner_group_split_keeps_copies_together(routing, rng):
    X, y = rng.normal(size=(80, 10)), np.arange(80) % 2
    inner = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1]}, cv=GroupKFold(4))
    with config_context(enable_metadata_routing=routing):
        model = AugmentedClassifier(Jittering(n_copies=4, random_state=0), inner).fit(
            X, y
        )
    assert model.estimator_.best_score_ < 0.65


class NonRequestingRecorder(Recorder):
    __metadata_request__fit = {"groups": False}  # noqa: RUF012


@pytest.mark.parametrize("routing", [False, True])
def test_ensemble_member_receives_source_groups(routing):
    model = AugmentedClassifier(
        Scaling(), VotingClassifier([("a", NonRequestingRecorder())])
    )
    with config_context(enable_metadata_routing=routing):
        (fitted,) = model.fit(*make_table()).estimator_.estimators_
    assert_array_equal(fitted.seen_[3], np.tile(np.arange(13), 2))


def test_imbalanced_learns_samplers():
    X, y = make_table()
    model = AugmentedClassifier(RandomOverSampler(), Recorder()).fit(
        X, y, sample_weight=y + 1
    )
    assert_array_equal(model.estimator_.seen_[2], model.estimator_.seen_[1] + 1)
    model = AugmentedClassifier(SMOTE(k_neighbors=1), RidgeClassifier())
    assert model.fit(X, y).score(X, y) == 1
    with pytest.raises(ValueError, match="sample_weight cannot be extended"):
        model.fit(X, y, sample_weight=y + 0.5)
    with pytest.raises(ValueError, match="cannot keep groups apart"):
        model.fit(X, y, groups=y)


def test_groups_pass_sampler_that_only_picks_rows():
    X, y = make_table()
    model = AugmentedClassifier(RandomOverSampler(), Recorder()).fit(X, y, groups=y + 5)
    _, y_seen, _, groups = model.estimator_.seen_
    assert len(y_seen) == 18
    assert_array_equal(groups, y_seen + 5)


def test_foreign_sampler_needs_no_synthetic_groups():
    X, y = make_table()
    model = AugmentedClassifier(SMOTE(k_neighbors=1), Recorder()).fit(X, y)
    assert model.estimator_.seen_[3] is None


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("outer", [Scaling(0), Mixup(1e-9)])
def test_nested_sampler_still_mixes_originals(outer, routing):
    X, y = make_table()
    nested = AugmentedClassifier(outer, AugmentedClassifier(Mixup(5), Recorder()))
    with config_context(enable_metadata_routing=routing):
        nested.fit(X, y)
    mixed = nested.estimator_.estimator_.seen_[0][2 * len(X) :]
    assert not np.allclose(mixed, np.tile(X, (2, 1)))


@pytest.mark.parametrize(
    ("estimator", "method"),
    [(LogisticRegression(), "predict_proba"), (RidgeClassifier(), "decision_function")],
)
@pytest.mark.parametrize("counts", [(4, 4), (4, 4, 4)])
def test_test_time_augmentation_averages_over_variants(estimator, method, counts):
    X, y = make_table(counts=counts)
    model = AugmentedClassifier(
        Mixup(), estimator, n_test_copies=2, test_sampler=Reversal()
    )
    plain = getattr(model.fit(X, y).estimator_, method)
    assert_allclose(getattr(model, method)(X), (plain(X) + 2 * plain(X[:, ::-1])) / 3)
    assert np.mean(model.predict(X[:, ::-1]) == y) > 0.5 > model.score(X, y)


def test_test_time_augmentation_votes_and_is_deterministic(rng):
    X, y = rng.normal(size=(30, 4)), np.arange(30) % 2
    voter = AugmentedClassifier(Reversal(), Recorder(), n_test_copies=2).fit(X, y)
    assert_array_equal(voter.predict(X), X[:, -1] > 0)
    noisy = AugmentedClassifier(
        Jittering(2), LogisticRegression(), n_test_copies=1
    ).fit(X, y)
    assert_array_equal(noisy.predict_proba(X), noisy.predict_proba(X))
    with pytest.raises(ValueError, match="Set test_sampler"):
        AugmentedClassifier(Mixup(), Recorder(), n_test_copies=1).fit(X, y)


def test_without_routing_pipelines_last_step_gets_metadata():
    X, y = make_table()
    for sampler, n_rounds in (Scaling(), 2), ("passthrough", 1):
        model = AugmentedClassifier(
            sampler, make_pipeline(StandardScaler(), Recorder())
        )
        seen = model.fit(X, y, sample_weight=y + 1, groups=y + 2).estimator_[-1].seen_
        assert_array_equal(seen[2:], np.tile([y + 1, y + 2], n_rounds))


@pytest.mark.parametrize("inner", [KNeighborsClassifier(1), RidgeClassifier()])
def test_weight_zero_equals_removal(inner):
    X, y = make_table(counts=(8, 6))
    model, is_kept = (
        AugmentedClassifier(Mixup(random_state=0), inner),
        np.arange(14) > 3,
    )
    method = "predict_proba" if hasattr(inner, "kneighbors") else "decision_function"
    expected = getattr(model.fit(X[is_kept], y[is_kept]), method)(X)
    corrupted = np.where(is_kept[:, None], X, 100.0)
    found = getattr(model.fit(corrupted, y, sample_weight=is_kept), method)(X)
    assert_allclose(found, expected)


@pytest.mark.parametrize("routing", [False, True])
def test_whole_weights_are_repeats_for_classifier_that_takes_none(routing):
    X, y = make_table()
    inner = make_pipeline(StandardScaler(), KNeighborsClassifier(5))
    model, weights = AugmentedClassifier(Scaling(random_state=0), inner), y + 1
    expected = model.fit(X.repeat(weights, 0), y.repeat(weights)).predict_proba(X)
    with config_context(enable_metadata_routing=routing):
        assert_allclose(model.fit(X, y, weights).predict_proba(X), expected)
        with pytest.raises(ValueError, match="takes no sample_weight"):
            model.fit(X, y, weights / 2)


def test_class_of_no_weight_keeps_its_column():
    X, y = make_table()
    model = AugmentedClassifier(Mixup(), LogisticRegression()).fit(X, y, y != 1)
    assert model.classes_.tolist() == [0, 1, 2]
    assert not model.predict_proba(X)[:, 1].any()
    for scores in model.predict_proba(X), model.decision_function(X):
        assert_array_equal(scores.argmax(axis=1), model.predict(X))


@pytest.mark.parametrize("dims", [DIMS, ("time", "channel", "series")])
def test_labelled_input_is_read_by_its_labels(dims):
    X, y = waves()
    labelled = xr.DataArray(X, {"channel": ["flow", "load"]}, DIMS).transpose(*dims)
    sampler, weights = Scaling(random_state=0), np.arange(13) % 4
    model = AugmentedClassifier(sampler, DBACentroidClassifier(), n_test_copies=2)
    expected = model.fit(X, y, weights).predict_proba(X)
    assert not hasattr(model, "channel_names_in_")
    assert_allclose(model.fit(labelled, y, weights).predict_proba(labelled), expected)
    assert model.channel_names_in_.tolist() == ["flow", "load"]
    assert_allclose(
        model.predict_proba(labelled.sel(channel=["load", "flow"])), expected
    )
    with pytest.raises(ValueError, match="flow"):
        model.predict(labelled.assign_coords(channel=["speed", "load"]))


def test_groups_addressed_to_pipelines_last_step_are_users():
    (X, y), groups = make_table(), np.arange(13) // 4
    inner = make_pipeline(StandardScaler(), Recorder())
    model = AugmentedClassifier(sampler=Jittering(), estimator=inner)
    model.fit(X, y, recorder__groups=groups)
    assert_array_equal(model.estimator_[-1].seen_[3], np.tile(groups, 2))
    with pytest.raises(ValueError, match="not both"):
        model.fit(X, y, groups=groups, recorder__groups=groups)


@pytest.mark.parametrize(
    "inner",
    [
        resampling_pipeline(Scaling(), Recorder()),
        AugmentedClassifier(sampler=SMOTE(k_neighbors=2), estimator=Recorder()),
    ],
    ids=["pipeline", "foreign sampler"],
)
def test_no_synthetic_groups_for_nested_resampler(inner):
    model = AugmentedClassifier(sampler=Jittering(), estimator=inner).fit(*make_table())
    fitted = model.estimator_
    recorder = fitted[-1] if hasattr(fitted, "steps") else fitted.estimator_
    assert len(recorder.seen_[1]) > 26
    assert recorder.seen_[3] is None
