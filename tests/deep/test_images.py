"""The classifiers of images, which the common tests do not cover."""

import itertools
import pickle

import numpy as np
import pytest
import torch
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

from skts.augmentation import WindowWarping
from skts.deep import ImageCNNClassifier, TiledCNNClassifier
from skts.deep._images.tiled_layer import TiledLayer
from skts.image import CompoundImage, GramianAngularField, RecurrencePlot
from tests.discovery import make, waves

both = pytest.mark.parametrize("cls", [ImageCNNClassifier, TiledCNNClassifier])


def images(counts=(6, 4, 3), seed=0):
    X, y = waves(counts, n_channels=1, seed=seed)
    return RecurrencePlot(image_size=12).fit_transform(X[..., 0]), y


def make_tiled_layer(inputs, n_maps, *sides):
    generator = torch.Generator().manual_seed(0)
    return TiledLayer(inputs, n_maps, n_maps, *sides, generator)


@both
@pytest.mark.parametrize("encoder", [CompoundImage, RecurrencePlot])
def test_learns_in_searched_pipeline(cls, encoder):
    names = np.array(["Run", "RUN", "walking"])
    X, y = waves(counts=(6, 6, 6), ragged=True)
    pipeline = make_pipeline(
        WindowWarping(random_state=0), encoder(image_size=12), make(cls)
    )
    # The first encoder draws blank images, so it must lose.
    blank = RecurrencePlot(threshold=1e9, image_size=12)
    grid = {encoder.__name__.lower(): [blank, encoder(image_size=12)]}
    search = GridSearchCV(pipeline, grid, cv=2).fit(X, names[y])
    assert search.best_index_ == 1
    new, labels = waves(counts=(9, 9, 9), ragged=True, seed=1)
    assert search.score(new, names[labels]) > 0.85
    probabilities = search.predict_proba(new)
    assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-5)
    assert_array_equal(search.classes_[probabilities.argmax(1)], search.predict(new))


@both
@pytest.mark.parametrize("counts", [(5, 5), (4, 3, 1)])
def test_is_seeded_and_ignores_units_batches_and_pickling(cls, counts):
    (X, y), new = images(counts), images(seed=1)[0]
    X.flags.writeable = False
    state = torch.get_rng_state()
    model = make(cls).fit(X, y)
    assert torch.equal(torch.get_rng_state(), state)
    expected = model.predict_proba(new)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(new), expected)
    assert_array_equal(make(cls).fit(X[:, None], y).predict_proba(new), expected)
    assert_allclose(model.predict_proba(new[3:4]), expected[3:4], atol=1e-5)
    scaled = make(cls).fit(X * 1000, y).predict_proba(new * 1000)
    assert_allclose(scaled, expected, atol=1e-3)


@both
def test_weights_determine_prediction_among_blank_images(cls):
    X, y = np.zeros((4, 12, 15), dtype=bool), list("aaab")
    assert make(cls).fit(X, y).predict(X)[0] == "a"
    assert make(cls).fit(X, y, sample_weight=[1, 1, 1, 30]).predict(X)[0] == "b"
    assert make(cls, class_weight={"b": 30}).fit(X, y).predict(X)[0] == "b"


@both
def test_bad_input_raises_clear_error(cls):
    X, y = images()
    with pytest.raises(NotFittedError):
        make(cls).predict(X)
    with pytest.raises(ValueError, match=r"encoder of skts\.image"):
        make(cls).fit(X[:, 0], y)
    with pytest.raises(ValueError, match="NaN"):
        make(cls).fit(X * np.nan, y)
    with pytest.raises(ValueError, match="fixed image_size"):
        make(cls).fit(X, y).predict(X[:, 1:, 1:])
    for name in make(cls).get_params():
        with pytest.raises(ValueError, match=f"'{name}' parameter of {cls.__name__}"):
            make(cls, **{name: object()}).fit(X, y)


@pytest.mark.parametrize(
    ("model", "side"),
    [(ImageCNNClassifier(max_updates=1), 16), (TiledCNNClassifier(max_iter=1), 14)],
)
def test_smallest_side_in_error_is_exact(model, side, rng):
    X, y = rng.normal(size=(2, side, side)), [0, 1]
    assert model.fit(X, y).predict(X).shape == (2,)
    with pytest.raises(ValueError, match=f"at least {side}"):
        model.fit(X[:, 1:], y)


@pytest.mark.parametrize("tile_size", [1, 2, 3])
def test_tiled_layer_matches_loop_over_units(tile_size, rng):
    inputs = torch.tensor(rng.normal(size=(2, 2, 9, 10))).float()
    layer = make_tiled_layer(inputs, 3, 4, tile_size, 2)
    filters, centred = layer.filters().numpy(), (inputs - layer.mean).numpy()
    responses = np.empty((2, 3, 6, 7))
    for row, column in np.ndindex(6, 7):
        selected = filters[row % tile_size * tile_size + column % tile_size]
        patches = centred[..., row : row + 4, column : column + 4]
        responses[..., row, column] = np.einsum("ncij,mcij->nm", patches, selected)
    pools = np.lib.stride_tricks.sliding_window_view(responses, (2, 2), axis=(2, 3))
    assert_allclose(layer(inputs), np.sqrt((pools**2).sum(axis=(4, 5))), atol=1e-5)
    assert len(np.unique(filters, axis=0)) == tile_size**2


@pytest.mark.parametrize("n_images", [8, 40])
def test_whitening_keeps_leading_components(n_images, rng):
    """Each image is one patch of 18 values, so there are fewer or more patches."""
    inputs = torch.tensor(rng.normal(size=(n_images, 2, 3, 3))).float()
    layer = make_tiled_layer(inputs, 4, 3, 1, 1)
    rows = (inputs - layer.mean).flatten(1).numpy()
    expected = np.linalg.svd(rows)[0][:, 3::-1] * np.sqrt(n_images)
    assert_allclose(abs(rows @ layer.whitening.numpy().T), abs(expected), atol=1e-4)


def test_pretraining_unmixes_sparse_sources(rng):
    sources = rng.laplace(size=(30, 4, 12, 12)) ** 3
    mixing = np.eye(4) + rng.uniform(-0.5, 0.5, (4, 4))
    inputs = torch.tensor(np.einsum("cs,nsij->ncij", mixing, sources)).float()
    layer = make_tiled_layer(inputs, 4, 1, 1, 1)

    def compute_purity():
        gains = np.abs(layer.filters().numpy().reshape(4, 4) @ mixing)
        return (gains.max(axis=1) / np.linalg.norm(gains, axis=1)).min()

    assert compute_purity() < 0.9
    objective = list(itertools.islice(layer.iter_descent_steps(inputs), 40))
    assert np.all(np.diff(objective) < 0)
    assert compute_purity() > 0.99
    assert_allclose((layer.weights @ layer.weights.mT)[0], np.eye(4), atol=1e-5)


def test_energy_pooling_distinguishes_textures_of_random_phase(rng):
    """Both classes have a mean image of zero, so no linear model can."""
    y = np.arange(80) % 2
    stripes = np.sin(np.arange(12) * 2 + rng.uniform(0, 2 * np.pi, (80, 1)))
    X = np.where(y[:, None, None], stripes[:, None], stripes[..., None])
    model = make(TiledCNNClassifier).fit(X[:20], y[:20])
    assert model.score(X[20:], y[20:]) == 1
    # Twenty images without an error are not enough for certainty.
    assert 0.9 < model.predict_proba(X[:20]).max(axis=1).mean() < 0.95
    assert model.history_["layer"].unique().tolist() == [1, 2]


def test_tiled_network_excludes_images_of_no_weight(rng):
    X, y = rng.normal(size=(12, 12, 12)), np.arange(12) % 3
    weighted = make(TiledCNNClassifier).fit(X, y, sample_weight=np.arange(12) > 2)
    without = make(TiledCNNClassifier).fit(X[3:], y[3:])
    assert_allclose(weighted.decision_function(X), without.decision_function(X))
    with pytest.raises(ValueError, match="class 0 has no weight"):
        make(TiledCNNClassifier, class_weight={0: 0}).fit(X, y)
    with pytest.raises(FloatingPointError, match="overflowed"):
        without.predict(X * 1e30)


@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 3}])
@pytest.mark.parametrize("weights", [np.full(12, 10), np.arange(12) % 4 + 1])
def test_tiled_network_reads_weights_as_repeats(weights, class_weight, rng):
    X, y = rng.normal(size=(12, 10, 10)), np.arange(12) % 3 // 2
    model = make(TiledCNNClassifier, C=0.01, class_weight=class_weight)
    expected = model.fit(X.repeat(weights, 0), y.repeat(weights)).decision_function(X)
    assert_allclose(model.fit(X, y, weights).decision_function(X), expected, atol=2e-3)
    assert not np.allclose(model.fit(X, y).decision_function(X), expected, atol=0.02)


def test_tiled_network_is_unconfident_on_noise_with_weights_or_repeats(rng):
    (X, fresh), y = rng.normal(size=(2, 40, 16, 16)), np.arange(40) % 2
    model = TiledCNNClassifier(max_iter=2, random_state=0)
    tens = np.where(np.arange(40) < 20, 10, 1)
    fits = (X, y), (X, y, tens), (X.repeat(tens, 0), y.repeat(tens))
    plain, weighted, repeated = (model.fit(*item).predict_proba(fresh) for item in fits)
    assert_allclose(weighted, repeated, atol=0.02)
    for probabilities in plain, weighted:
        assert -np.log(probabilities[np.arange(40), y]).mean() < 0.8


@pytest.mark.parametrize("cls", [ImageCNNClassifier, TiledCNNClassifier])
def test_caller_autocast_has_no_effect(cls, rng):
    X, y = rng.normal(size=(6, 12, 12)), np.arange(6) % 2
    expected = make(cls).fit(X, y).predict_proba(X)
    with torch.autocast("cpu"):
        assert_allclose(make(cls).fit(X, y).predict_proba(X), expected)


def test_fine_pattern_has_its_own_branch(rng):
    """Whitening all channels together keeps only the other channels' levels."""
    y = np.arange(60) % 2
    X = rng.normal(size=(60, 7, 1, 1)) + np.zeros((12, 12))
    stripes = np.sin(np.arange(12) * 2 + rng.uniform(0, 2 * np.pi, (60, 1)))
    X[:, 0] = np.where(y[:, None, None], stripes[:, None], stripes[..., None])
    X[:, 0] += rng.normal(0, 0.5, (60, 12, 12))

    def score(channels):
        model = make(TiledCNNClassifier, channels=channels)
        return model.fit(X[:30], y[:30]).score(X[30:], y[30:])

    assert score("joint") < 0.75 < 0.85 < score("both")


def test_joint_branch_distinguishes_series_from_its_negative(rng):
    y = np.arange(60) % 2
    X = (np.linspace(-1, 1, 16) + rng.normal(0, 0.1, (60, 16))) * (2 * y - 1)[:, None]

    def score(channels):
        model = make(TiledCNNClassifier, encoder=CompoundImage(), channels=channels)
        return model.fit(X[:20], y[:20]).score(X[20:], y[20:])

    assert score("separate") < 0.75
    assert score("both") == 1


def test_large_images_are_averaged_down(rng):
    X, y = rng.normal(size=(6, 2, 24, 36)), np.arange(6) % 2
    X[:, 1] = 0.1
    small = X.reshape(6, 2, 12, 2, 12, 3).mean(axis=(3, 5))
    small[:, 1] = 0.1
    model = make(TiledCNNClassifier, max_image_size=12)
    expected = model.fit(small, y).decision_function(small)
    assert_allclose(model.fit(X, y).decision_function(X), expected, atol=1e-4)
    with pytest.raises(ValueError, match=r"max_image_size is 6, but .* at least 9"):
        model.set_params(max_image_size=6).fit(X, y)


def test_tiled_network_ignores_order_of_its_images(rng):
    X, y = GramianAngularField().fit_transform(rng.normal(size=(9, 12))), [0, 1, 2] * 3
    model = make(TiledCNNClassifier)
    expected = model.fit(X, y).decision_function(X)
    assert_allclose(
        model.fit(X[::-1], y[::-1]).decision_function(X), expected, atol=1e-3
    )


def test_oversized_dense_layer_is_refused_before_allocation():
    model = ImageCNNClassifier(n_units=10**9)
    with pytest.raises(MemoryError, match=r"64 x 64 pixels.*image_size or n_units"):
        model.fit(np.zeros((2, 64, 64)), [0, 1])
