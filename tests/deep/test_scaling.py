import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skts import deep
from skts._core import Batch
from skts.deep._scaling import Scaler
from tests.discovery import make, waves


def make_wide_data(counts=(20, 20), seed=0):
    """Waves whose amplitudes span six orders of magnitude, whatever their class."""
    X, y = waves(counts, seed=seed)
    return X * 10 ** np.random.default_rng(seed).uniform(-3, 3, (len(X), 1, 1)), y


def make_spiked_data(counts=(20, 20), seed=0):
    """Ordinary waves, but for one false reading."""
    X, y = waves(counts, seed=seed)
    X[0, 5] = 1e6
    return X, y


def fit_scaler(X, weights=None, scaling="auto"):
    return Scaler.fit(Batch.from_dense(X), scaling, weights)


def test_ordinary_channels_are_only_standardised(rng):
    shape = 40, 500
    is_running = np.arange(40)[:, None] % 2
    channels = [
        rng.normal(5, 2, shape),
        rng.standard_t(3, shape),
        rng.integers(4, size=shape),
        # A switch that is mostly off, but blips in some series and is on in others.
        (rng.random(shape) < 0.001) | (np.arange(40)[:, None] < 15),
        rng.exponential(size=shape) * (np.arange(40)[:, None] < 3),
        is_running * rng.normal(100, 10, shape) + rng.normal(0, 0.01, shape),
    ]
    X = np.dstack(channels)
    scaler = fit_scaler(X)
    assert scaler.compression is None
    assert_allclose(scaler.apply(X), (X - X.mean((0, 1))) / X.std((0, 1)), atol=1e-9)


@pytest.mark.parametrize("make_data", [make_wide_data, make_spiked_data])
def test_small_series_keep_their_variance_in_any_unit(make_data):
    X = np.dstack([make_data()[0], waves((20, 20))[0][..., 0], np.full((40, 24), 0.1)])
    scaler = fit_scaler(X)
    scaled = scaler.apply(X)
    assert_array_equal(scaler.compression.channels, [0, 1])
    assert np.quantile(scaled[..., :2].std(axis=1), 0.3) > 0.1
    assert_allclose(scaled[1:].mean((0, 1)), 0, atol=0.05)
    assert_allclose(scaled[1:].std((0, 1)), [1, 1, 1, 0], atol=0.05)
    assert_allclose(scaler.invert(scaled), X, rtol=1e-9, atol=1e-12)
    moved = X * [1e-6, 1e3, 2, 7] + [3e-4, -1e5, 1, 1]
    assert_allclose(fit_scaler(moved).apply(moved), scaled, atol=1e-6)


def make_machine_data(idle_share, seed):
    """Waves around a high level, after some series that hold only faint noise."""
    X, _ = waves((20, 20), length=100, seed=seed)
    is_running = np.arange(40)[:, None, None] >= 40 * idle_share
    noise = np.random.default_rng(seed).normal(0, 0.01, X.shape)
    return is_running * (100 + 10 * X) + noise


@pytest.mark.parametrize("idle_share", [0.3, 0.5, 0.9])
@pytest.mark.parametrize("seed", range(3))
def test_idle_machine_does_not_flatten_running_one(idle_share, seed):
    assert fit_scaler(make_machine_data(idle_share, seed)).compression is None


@pytest.mark.parametrize("row", [0, -1])
def test_outlier_does_not_hide_running_machine(row):
    X = make_machine_data(0.5, seed=0)
    X[row, 5] = 1e6
    assert fit_scaler(X).apply(X)[20:].std(axis=1).min() > 0.01


@pytest.mark.parametrize("n_orders", [4, 6])
def test_positive_series_of_any_size_keep_their_variance(n_orders, rng):
    X = (2 + waves((20, 20))[0]) * 10 ** rng.uniform(0, n_orders, (40, 1, 1))
    assert np.median(fit_scaler(X).apply(X).std(axis=1)) > 0.08


def test_switch_is_not_compressed_however_rare_its_pulses():
    X = np.zeros((12, 5000, 1))
    X[:8, 7], X[8:, 1000:] = 1, 1
    assert fit_scaler(X).compression is None


def test_default_scaling_is_continuous_in_amplitude_range(rng):
    X, exponents = rng.normal(size=(60, 50, 1)), rng.normal(size=(60, 1, 1))
    samples = [X * np.exp(sigma * exponents) for sigma in np.linspace(0.5, 3.5, 151)]
    scaled = np.array([fit_scaler(sample).apply(sample) for sample in samples])
    assert np.sqrt(np.square(np.diff(scaled, axis=0)).mean((1, 2, 3))).max() < 0.06
    for index, scaling in (0, "standard"), (-1, "arcsinh"):
        expected = fit_scaler(samples[index], scaling=scaling).apply(samples[index])
        assert_allclose(scaled[index], expected)


@pytest.mark.parametrize("name", ["MLPClassifier", "ConditionalVAE"])
def test_explicit_scaling_is_obeyed(name):
    def is_compressed(scaling, data):
        model = make(getattr(deep, name), scaling=scaling, max_updates=1).fit(*data)
        scaler = model._scaler if hasattr(model, "predict") else model._scalers[0][0]
        return scaler.compression is not None

    assert is_compressed("arcsinh", waves())
    assert not is_compressed("standard", make_wide_data())


def test_weights_act_as_repeats(rng):
    X, counts = make_wide_data()[0], rng.integers(4, size=40)
    repeated = fit_scaler(X.repeat(counts, axis=0))
    assert_allclose(fit_scaler(X, counts.astype(float)).apply(X), repeated.apply(X))


def test_inverse_keeps_compressed_channels_in_their_training_range():
    X = make_wide_data()[0]
    extremes = fit_scaler(X).invert(np.array([[-1e3, -1e3], [1e3, 1e3]]))
    assert_allclose(extremes, [X.min((0, 1)), X.max((0, 1))])


@pytest.mark.parametrize("name", ["MLP", "ResNet", "ShapeFormer"])
def test_outlier_does_not_degrade_classifier(name):
    model = make(getattr(deep, f"{name}Classifier")).fit(*make_spiked_data())
    assert model.score(*waves((20, 20), seed=1)) > 0.9


def test_outlier_does_not_degrade_tiled_cnn():
    def images(X):
        return X[:, None, :, 0] * np.ones((12, 1))

    X, y = make_spiked_data()
    model = make(deep.TiledCNNClassifier).fit(images(X), y)
    new, labels = waves((20, 20), seed=1)
    assert model.score(images(new), labels) > 0.9


def test_outlier_does_not_set_size_of_generated_series():
    X, y = make_spiked_data()
    new = make(deep.ConditionalVAE).fit_resample(X, y)[0][len(X) :]
    assert np.median(np.abs(new)) < 3


def test_shapelets_of_compressed_channels_are_in_units_of_data():
    X, y = make_wide_data()
    model = make(deep.ShapeFormerClassifier, max_updates=1).fit(X, y)
    for shapelet in model.initial_shapelets_:
        source = X[shapelet.series, shapelet.start : shapelet.end, shapelet.channel]
        assert_allclose(shapelet.values, source, rtol=1e-4, atol=1e-6)
