"""The survey's six networks."""

import pickle

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from sklearn.base import is_classifier
from torch.nn import functional

from skts import deep
from skts._core import Batch
from skts.augmentation import Scaling
from skts.deep._layers import Convolution, Padding
from skts.deep._survey.networks import Recurrent, ResNet
from tests.discovery import SERIES_CLASSES, make, waves

CPU = torch.device("cpu")
CLASSIFIERS = [
    cls
    for cls in SERIES_CLASSES
    if cls.__name__ in deep.__all__ and is_classifier(make(cls))
]


def packed(series):
    batch = Batch.from_list(series)
    return torch.tensor(batch.values), Padding(batch.lengths, CPU)


@pytest.mark.parametrize("cls", CLASSIFIERS)
def test_prediction_does_not_depend_on_its_batch(cls):
    model = make(cls, max_updates=3).fit(*waves(ragged=True))
    new = waves(length=40, ragged=True, seed=1)[0]
    new[0] = new[0][:1]
    alone = [model.predict_proba([item])[0] for item in new]
    assert_allclose(model.predict_proba(new), alone, atol=1e-6)


@pytest.mark.parametrize("cls", CLASSIFIERS)
@pytest.mark.parametrize("mixed_precision", [False, True])
def test_learns_ragged_series(cls, mixed_precision):
    model = make(cls, max_updates=50, mixed_precision=mixed_precision)
    model.fit(*waves(counts=(16, 16), ragged=True))
    assert model.score(*waves(counts=(16, 16), ragged=True, seed=1)) > 0.9


@pytest.mark.parametrize("cls", CLASSIFIERS)
def test_trains_on_single_step(cls):
    X = [np.ones(1), np.arange(3.0)]
    model = make(cls, batch_size=1, max_updates=2).fit(X, [0, 1])
    assert np.isfinite(model.predict_proba(X)).all()


@pytest.mark.parametrize("cls", CLASSIFIERS)
def test_every_tensor_is_on_target_device(cls):
    """torch's "meta" device stands in for a GPU. It has no values to search in."""
    X, y = waves(ragged=True)
    model, device = make(cls, max_updates=1, branches="generic"), torch.device("meta")
    network = model.fit(X, y).network_.to(device).train()
    scores = network(*model._make_tensors(Batch.from_list(X), device, None))
    assert (scores.device, scores.shape) == (device, (len(X), 3))


@pytest.mark.filterwarnings("ignore:Using padding='same'")
def test_resnet_in_training_matches_one_that_takes_series_at_time():
    network = ResNet(2, (3, 3), 4).double()
    X = waves(ragged=True)[0]

    def convolve(series, layer):
        return [
            functional.conv1d(x, layer.weight[:, :, 0], padding="same") for x in series
        ]

    def normalize(series):
        variance, mean = torch.var_mean(torch.cat(series, 1), 1, False, keepdim=True)
        return [(x - mean) / (variance + 1e-5).sqrt() for x in series]

    series = [torch.tensor(x.T) for x in X]
    for block in network.blocks:
        shortcuts = normalize(convolve(series, block.widen) if block.widen else series)
        for layer in block.stack:
            series = [x.relu() for x in normalize(convolve(series, layer.convolution))]
        series = [(x + y).relu() for x, y in zip(series, shortcuts, strict=True)]
    expected = network.head(torch.stack([x.mean(dim=1) for x in series]))
    torch.testing.assert_close(network(*packed(X)), expected)


@pytest.mark.parametrize("ragged", [False, True])
def test_blstm_matches_torch_lstm(ragged):
    network = Recurrent(2, 5, n_layers=2, n_directions=2, n_classes=3).double()
    oracle = torch.nn.LSTM(2, 5, 2, bidirectional=True).double()
    oracle.load_state_dict(
        {
            f"{name[:-1]}{depth}{suffix}": weights
            for depth, layer in enumerate(network.layers)
            for lstm, suffix in zip(layer, ["", "_reverse"], strict=True)
            for name, weights in lstm.named_parameters()
        }
    )
    X = list(waves(ragged=ragged)[0])
    finals = torch.stack([oracle(torch.tensor(x))[1][0][-2:].flatten() for x in X])
    torch.testing.assert_close(network(*packed(X)), network.head(finals))


def make_bumps(n_series, length, rng):
    """A bump or a doublet, anywhere."""
    X, y = rng.normal(0, 0.05, (n_series, length)), np.arange(n_series) % 2
    for x, label in zip(X, y, strict=True):
        index = rng.integers(length - 4)
        x[index : index + 4] += [1, 1, -1, -1] if label else [-1, -1, 1, 1]
    return X, y


@pytest.mark.parametrize("name", ["ResNet", "LSTMFCN"])
def test_convolutions_find_shape_anywhere(name, rng):
    training, test = make_bumps(16, 64, rng), make_bumps(100, 64, rng)
    model = make(getattr(deep, f"{name}Classifier"), max_updates=40)
    assert model.fit(*training).score(*test) > 0.95
    assert make(deep.MLPClassifier, max_updates=40).fit(*training).score(*test) < 0.8


def test_vgg_needs_its_depth_of_pooling_to_find_shape_anywhere(rng):
    training, test = make_bumps(32, 64, rng), make_bumps(100, 64, rng)
    model = make(deep.VGGClassifier, max_updates=60, learning_rate=0.005)
    shallow, pooled = (
        model.set_params(n_blocks=n_blocks).fit(*training).score(*test)
        for n_blocks in (1, 4)
    )
    assert shallow < 0.7 < 0.85 < pooled


def test_hidden_layers_solve_exclusive_or(rng):
    X = rng.choice([-1.0, 1.0], (64, 2))
    y = X[:, 0] == X[:, 1]
    assert make(deep.MLPClassifier, max_updates=60).fit(X, y).score(X, y) == 1


def test_lstm_remembers_first_step(rng):
    X, y = rng.normal(0, 0.3, (200, 15)), np.arange(200) % 2
    X[:, 0] = 2 * y - 1
    model = make(deep.LSTMClassifier, max_updates=60).fit(X[:100], y[:100])
    assert model.score(X[100:], y[100:]) > 0.95


def test_blstm_needs_both_directions_to_read_both_ends(rng):
    """The class is the signs of the first and last steps, of 60 random ones."""
    X = rng.choice([-1.0, 1.0], (200, 60))
    y = 2 * (X[:, 0] > 0) + (X[:, -1] > 0)
    forwards, both = (
        make(cls, max_updates=40).fit(X[:100], y[:100]).score(X[100:], y[100:])
        for cls in (deep.LSTMClassifier, deep.BLSTMClassifier)
    )
    assert forwards < 0.75 < 0.95 < both


def test_lstm_fcn_needs_its_lstm_to_tell_where_bump_is():
    X, y = np.eye(64)[[25, 40]], [0, 1]
    model = make(deep.LSTMFCNClassifier, max_updates=60, dropout=0.2).fit(X, y)
    assert model.predict_proba(X).diagonal().min() > 0.9
    torch.nn.init.zeros_(model.network_.lstm.weight_ih_l0)
    assert_allclose(*model.predict_proba(X), atol=1e-5)


def test_vgg_deepens_with_length():
    model = make(deep.VGGClassifier, n_filters=1, n_blocks=None, max_updates=1)
    layers = model.fit(*waves(length=250)).network_.modules()
    filters = [
        item.out_channels for item in layers if isinstance(item, torch.nn.Conv2d)
    ]
    assert filters == [1, 1, 2, 2, 4, 4, 4, 8, 8, 8, 8, 8, 8]


@pytest.mark.parametrize("cls", CLASSIFIERS)
def test_caller_autocast_has_no_effect(cls):
    X, y = waves()
    expected = make(cls, max_updates=3).fit(X, y).predict_proba(X)
    with torch.autocast("cpu"):
        assert_allclose(make(cls, max_updates=3).fit(X, y).predict_proba(X), expected)


@pytest.mark.parametrize(
    "cls", [item for item in CLASSIFIERS if "LSTM" in item.__name__]
)
def test_mixed_precision_needs_no_lstm_in_bfloat16(cls, monkeypatch):
    types, forward = set(), torch.nn.LSTM.forward

    def spy(lstm, series):
        types.add((series.dtype, torch.is_autocast_enabled("cpu")))
        return forward(lstm, series)

    monkeypatch.setattr(torch.nn.LSTM, "forward", spy)
    make(cls, max_updates=2, mixed_precision=True, device="cpu").fit(*waves())
    assert types == {(torch.float32, False)}


@pytest.mark.parametrize("cls", CLASSIFIERS)
def test_no_channels_unit_or_offset_matters(cls):
    (X, y), (new, _) = waves(n_channels=3), waves(n_channels=3, seed=1)
    X[..., 2] = 4  # a channel that starts to vary only after the training
    scale, offset = np.array([1e3, 1e-4, 7]), np.array([1e7, -3, 273])
    model = make(cls, max_updates=5, augmenter=Scaling())
    expected = model.fit(X, y).predict_proba(new)
    actual = model.fit(X * scale + offset, y).predict_proba(new * scale + offset)
    assert_allclose(actual, expected, atol=1e-3)


@pytest.mark.parametrize(
    ("module", "name"),
    [
        ("_generators", "ConditionalVAE"),
        ("_paits", "PAITSClassifier"),
        ("_shapeformer", "ShapeFormerClassifier"),
        ("_survey", "MLPClassifier"),
    ],
)
def test_classes_are_found_where_first_release_pickled_them(module, name):
    assert pickle.loads(f"cskts.deep.{module}\n{name}\n.".encode()) is vars(deep)[name]


@pytest.mark.parametrize("width", [1, 3, 8])
@pytest.mark.parametrize("length", [1, 11])
def test_window_product_equals_convolution(width, length, rng):
    layer, series = Convolution(3, 4, width).double(), rng.normal(size=(2, length, 3))
    series = torch.tensor(series)
    torch.testing.assert_close(layer.multiply_windows(series), layer(series))
