"""The image networks with an encoder, so that they take and augment series."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skts.augmentation import SMOTE, Jittering, WindowWarping
from skts.deep import ImageCNNClassifier, TiledCNNClassifier
from skts.image import CompoundImage, GramianAngularField, RecurrencePlot
from skts.preprocessing import ChannelScaler
from tests.discovery import make, waves

both = pytest.mark.parametrize("cls", [ImageCNNClassifier, TiledCNNClassifier])


@pytest.fixture
def encoded(monkeypatch):
    """Collect the series of every call of a recurrence plot's `transform`."""
    calls, transform = [], RecurrencePlot.transform

    def spy(self, X):
        calls.append(np.array(X))
        return transform(self, X)

    monkeypatch.setattr(RecurrencePlot, "transform", spy)
    return calls


@both
@pytest.mark.parametrize("form", ["table", "sensors", "ragged"])
def test_encoder_acts_as_in_pipeline(cls, form):
    (X, y), (new, _) = (waves(ragged=form == "ragged", seed=at) for at in (0, 1))
    if form == "table":
        X, new = X[..., 0], new[..., 0]
    encoder = CompoundImage(image_size=12)
    model = pickle.loads(pickle.dumps(make(cls, encoder=encoder).fit(X, y)))
    assert not hasattr(encoder, "image_size_")
    expected = make_pipeline(encoder, make(cls)).fit(X, y).predict_proba(new)
    assert_allclose(model.predict_proba(new), expected)


@pytest.mark.parametrize(
    ("cls", "n_draws"), [(ImageCNNClassifier, 4), (TiledCNNClassifier, 3)]
)
def test_only_fresh_series_are_encoded_again(cls, n_draws, encoded):
    X, y = waves()
    settings = {"encoder": RecurrencePlot(image_size=12), "max_epochs": 4}
    make(cls, augmenter=Jittering(n_copies=2), **settings).fit(X, y)
    assert [len(call) for call in encoded] == [len(X)] + [2 * len(X)] * n_draws
    assert_array_equal(encoded[0], X)
    every = np.concatenate(encoded)
    assert len(np.unique(every, axis=0)) == len(every)


def test_tiled_network_never_holds_all_images_of_long_series():
    X, y = waves(counts=(12, 12), length=800, n_channels=1)
    settings = {"max_image_size": 16, "max_iter": 0}
    pipeline = make_pipeline(RecurrencePlot(), make(TiledCNNClassifier, **settings))
    expected = pipeline.fit(X, y).decision_function(X)
    model = make(TiledCNNClassifier, encoder=RecurrencePlot(), **settings)
    tracemalloc.start()
    try:
        margins = model.fit(X, y).decision_function(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 24 * 800**2 * 8 / 2
    assert_allclose(margins, expected)


@both
def test_classifier_learns_from_synthetic_series(cls):
    X, y = np.zeros((4, 12)), list("aaab")
    augmenter = Jittering(sampling_strategy={"b": 12})
    model = make(cls, encoder=RecurrencePlot(), augmenter=augmenter)
    assert model.fit(X, y).predict(X)[0] == "b"
    # Synthetic series have their source's weight.
    assert model.fit(X, y, sample_weight=[1, 1, 1, 0.1]).predict(X)[0] == "a"
    assert model.set_params(augmenter__n_copies=0).fit(X, y).predict(X)[0] == "a"


def test_encoder_and_augmenter_exclude_validation_groups(encoded):
    X, y = waves(counts=(12, 12))
    groups = np.arange(24) // 4
    X += 100 * groups[:, None, None]
    settings = {"early_stopping": True, "max_epochs": 2, "validation_fraction": 0.3}
    encoder = RecurrencePlot(image_size=12, channels="state")
    model = make(ImageCNNClassifier, encoder=encoder, augmenter=Jittering(), **settings)
    model.set_params(augmenter__sigma=1e-3).fit(X, y, groups=groups)
    rows = model.training_indices_
    training, held, *draws = (set(np.round(c.mean((1, 2)) / 100)) for c in encoded)
    assert training == set(groups[rows])
    assert held == set(groups) - training != set()
    assert draws == [training] * 2
    assert "validation_loss" in model.history_
    assert_allclose(model.encoder_.transform(X), encoder.fit(X[rows]).transform(X))


@both
def test_encoder_excludes_series_of_no_weight(cls):
    X, y = waves(counts=(5, 5))
    X[0] *= 100
    model = make(cls, encoder=GramianAngularField(12, scope="training"))
    model.fit(X, y, sample_weight=np.arange(10) > 0)
    assert_allclose(model.encoder_.data_range_[1], X[1:].max(axis=(0, 1)))


@both
def test_grid_reaches_encoder_and_augmenter(cls):
    X, y = waves(counts=(6, 6, 6), ragged=True)
    model = make(cls, encoder=RecurrencePlot(), augmenter=WindowWarping())
    grid = {"encoder__image_size": [12, 14], "augmenter__n_copies": [2]}
    search = GridSearchCV(model, grid, cv=2).fit(X, y)
    side = search.best_params_["encoder__image_size"]
    assert search.best_estimator_.image_shape_ == (2, side, side)
    assert search.score(*waves(counts=(9, 9, 9), ragged=True, seed=1)) > 0.85


@both
def test_channels_are_matched_by_name_through_any_transformer(cls):
    X, y = waves(ragged=True)
    frames = [pd.DataFrame(item, columns=["flow", "heat"]) for item in X]
    encoder = make_pipeline(ChannelScaler(), RecurrencePlot(image_size=12))
    model = make(cls, encoder=encoder, augmenter=WindowWarping()).fit(frames, y)
    assert model.encoder_[-1].image_names_ == ["recurrence_flow", "recurrence_heat"]
    swapped = [frame[["heat", "flow"]] for frame in frames]
    assert_array_equal(model.predict_proba(swapped), model.predict_proba(frames))


@both
def test_missing_or_wrong_encoder_raises_clear_error(cls):
    X, y = waves()
    with pytest.raises(ValueError, match=r"no encoder.*Set its encoder"):
        make(cls, augmenter=Jittering()).fit(X, y)
    with pytest.raises(ValueError, match="If X holds series, set encoder"):
        make(cls).fit(X, y)
    with pytest.raises(ValueError, match=r"encoder's output.*flatten=True"):
        make(cls, encoder=RecurrencePlot(flatten=True)).fit(X, y)


def test_tiled_network_stays_unconfident_on_noise_with_mixing_augmenter(rng):
    (X, fresh), y = rng.normal(size=(2, 40, 16)), np.arange(40) % 2
    model = make(TiledCNNClassifier, encoder=RecurrencePlot())
    model.set_params(augmenter=SMOTE(n_copies=4)).fit(X, y)
    assert -np.log(model.predict_proba(fresh)[np.arange(40), y]).mean() < 0.8


def test_tiled_network_calibrates_on_whole_groups(rng):
    """Each group has both classes, and no pattern in common with another group."""
    patterns = rng.normal(size=(24, 1, 12, 12))
    X = (patterns + rng.normal(0, 0.5, (24, 4, 12, 12))).reshape(96, 12, 12)
    y, groups = np.arange(96) // 4 % 2, np.arange(96) // 8
    model = make(TiledCNNClassifier)
    assert model.fit(X, y).predict_proba(X).max(axis=1).mean() > 0.85
    assert model.fit(X, y, groups=groups).predict_proba(X).max(axis=1).mean() < 0.75
