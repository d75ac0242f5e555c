"""The training loop, alone and through the smallest classifier."""

import io
import pickle
import runpy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import torch
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

from skts import deep
from skts.augmentation import (
    Constrained,
    Duplication,
    Jittering,
    Rotation,
    WindowWarping,
)
from skts.deep import MLPClassifier
from skts.deep._training.devices import resolve_device
from skts.deep._training.loop import Recipe, train
from skts.deep._training.randomness import Dropout, seed_noise
from tests.discovery import SERIES_CLASSES, make, waves

NETWORKS = [cls for cls in SERIES_CLASSES if cls.__name__ in deep.__all__]


def make_mlp(**parameters):
    return make(MLPClassifier, **parameters)


def minimize_square(rng, validate=None, **recipe):
    """Minimise w ** 2 from 1, in epochs of two updates."""
    network = torch.nn.Linear(1, 1, bias=False)
    torch.nn.init.ones_(network.weight)
    history = train(
        network,
        lambda: [None, None],
        lambda _: {"loss": network.weight.square().sum(), "accuracy": torch.ones(())},
        Recipe(device="cpu", **recipe),
        rng,
        validate and (lambda: {"loss": validate(network.weight.item())}),
    )
    return network.weight.item(), history


def test_updates_match_momentum_by_hand(rng):
    weight, velocity = 1.0, 0.0
    for _ in range(5):
        velocity = 0.9 * velocity + min(2 * weight, 1.5)
        weight -= 0.1 * velocity
    recipe = {"optimizer": "sgd", "learning_rate": 0.1, "schedule": "constant"}
    actual, history = minimize_square(rng, max_updates=5, max_grad_norm=1.5, **recipe)
    assert actual == pytest.approx(weight, abs=1e-5)
    assert history["updates"].tolist() == [2, 4, 5]


@pytest.mark.parametrize("optimizer", ["adam", "nadam", "radam", "sgd", "adadelta"])
def test_each_optimizer_descends(rng, optimizer):
    assert (
        0
        < minimize_square(rng, optimizer=optimizer, learning_rate=0.01, max_updates=9)[
            0
        ]
        < 1
    )


def test_schedules(rng):
    cosine = minimize_square(rng, max_updates=200)[1]["learning_rate"].to_numpy()
    assert cosine.argmax() == 4
    assert cosine[-1] < 1e-6 < 9e-4 < cosine.max()
    stalled = minimize_square(rng, max_epochs=40, schedule="plateau")[1][
        "learning_rate"
    ]
    assert_allclose(stalled[:8], [1e-3] * 3 + [1e-4] * 3 + [1e-5] * 2)
    assert stalled.min() == pytest.approx(1e-5)


def test_early_stopping_restores_best_weights(rng):
    weight, history = minimize_square(
        rng, lambda w: abs(w - 0.8), learning_rate=0.01, schedule="constant", patience=3
    )
    losses = history["validation_loss"]
    assert losses.idxmin() == len(history) - 3
    assert abs(weight - 0.8) == losses.min() < 0.02


def test_budget_in_epochs_replaces_that_in_updates():
    history = make_mlp(max_epochs=3, max_updates=1, batch_size=5).fit(*waves()).history_
    assert history["updates"].tolist() == [3, 6, 9]
    assert list(history) == ["updates", "learning_rate", "loss", "accuracy"]


def test_diverging_fit_is_error_and_leaves_no_model():
    X, y = waves()
    model = make_mlp(optimizer="sgd", learning_rate=1e30)
    with pytest.raises(FloatingPointError, match="Lower learning_rate"):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.filterwarnings("ignore:overflow")
def test_overflowing_prediction_is_error():
    X, y = waves()
    with pytest.raises(FloatingPointError, match="units"):
        make_mlp().fit(X, y).predict(X * 1e60)


@pytest.mark.parametrize(
    ("parameters", "weights", "expected"),
    [
        ({}, None, 0.25),
        ({"class_weight": "balanced"}, None, 0.5),
        ({"class_weight": {"b": 9}}, None, 0.75),
        ({}, [1, 1, 1, 12], 0.8),
        (
            {"augmenter": Duplication(n_copies=2, sampling_strategy=None)},
            [1, 1, 1, 12],
            0.8,
        ),
        ({"augmenter": Duplication(), "class_weight": "balanced"}, None, 0.5),
    ],
)
def test_weights_determine_probabilities_of_equal_series(parameters, weights, expected):
    X = np.zeros((4, 5))
    model = make_mlp(max_updates=80, learning_rate=0.1, **parameters)
    model.fit(X, list("aaab"), sample_weight=weights)
    assert model.predict_proba(X)[0, 1] == pytest.approx(expected, abs=0.02)


def test_series_of_zero_weight_has_no_effect():
    X, y = waves()
    expected = make_mlp().fit(X[1:], y[1:]).predict_proba(X)
    corrupted = np.concatenate([X[:1] * 100, X[1:]])
    model = make_mlp().fit(corrupted, y, sample_weight=np.arange(len(y)) > 0)
    assert_array_equal(model.predict_proba(X), expected)


def test_unknown_class_weight_is_refused():
    with pytest.raises(ValueError, match=r"\['1'\], which are not among"):
        make_mlp(class_weight={"1": 2}).fit(*waves())


def test_early_stopping_reports_impossible_split():
    with pytest.raises(ValueError, match="early_stopping=False"):
        make_mlp(early_stopping=True).fit(*waves(counts=(1, 1)))


def test_augmenter_draws_new_series_from_training_split_alone():
    fits, calls = [], []

    class Spy(Jittering):
        def fit(self, X, y, groups):
            fits.append((X, groups))
            return super().fit(X, y, groups)

        def augment(self, X, y):
            calls.append((X, super().augment(X, y)))
            return calls[-1][1]

    X, y = waves()
    model = make_mlp(augmenter=Spy(random_state=0), early_stopping=True, max_epochs=3)
    kept = model.fit(X, y, groups=np.arange(13)).training_indices_
    assert len(kept) == len(X) - 3
    assert len({new.tobytes() for _, new in calls}) == 3
    assert_array_equal([groups for _, groups in fits], [kept])
    for given, _ in fits + calls:
        assert_array_equal(given, X[kept])


@pytest.mark.parametrize("ragged", [False, True])
def test_augmenter_gets_names_of_channels(ragged):
    X, y = waves(ragged=ragged)
    frames = [pd.DataFrame(x, columns=["load", "flow"]) for x in X]
    by_name, by_position, other = (
        make_mlp(augmenter=Constrained(Jittering(2), channels=[channel]))
        for channel in ("flow", 1, 0)
    )
    actual = by_name.fit(frames, y).predict_proba([x[["flow", "load"]] for x in frames])
    assert by_name.channel_names_in_.tolist() == ["load", "flow"]
    assert_array_equal(actual, by_position.fit(X, y).predict_proba(X))
    assert not np.allclose(actual, other.fit(X, y).predict_proba(X))


def test_augmenter_induces_its_invariance():
    X, y = waves(counts=(6, 6), n_channels=1)
    plain, augmented = (
        make_mlp(augmenter=item, max_updates=80) for item in (None, Rotation())
    )
    assert plain.fit(X, y).score(-X, y) < 0.6
    assert augmented.fit(X, y).score(-X, y) == 1


def test_searches_over_pipeline_and_augmenter():
    X, y = waves(counts=(6, 6), ragged=True)
    pipeline = make_pipeline(
        WindowWarping(random_state=0), make_mlp(augmenter=Jittering())
    )
    grid = {"mlpclassifier__augmenter__sigma": [1000, 0.1]}
    search = GridSearchCV(pipeline, grid, cv=2, scoring="neg_log_loss").fit(X, y)
    assert search.best_index_ == 1


def fit_briefly(cls, **parameters):
    model = make(cls, max_updates=2, **parameters)
    getattr(model, "fit_resample", model.fit)(*waves())
    return model


@pytest.mark.parametrize("cls", NETWORKS)
def test_global_generator_is_unchanged(cls):
    before = torch.get_rng_state()
    with torch.no_grad():
        fit_briefly(cls, random_state=None)
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize("cls", NETWORKS)
def test_training_works_inside_inference_mode(cls):
    with torch.inference_mode():
        inside = fit_briefly(cls)
    assert inside.history_.equals(fit_briefly(cls).history_)


def test_augmenter_warns_in_first_epoch_alone():
    with pytest.warns(UserWarning, match="added no series") as caught:
        make_mlp(augmenter=Duplication(), max_epochs=3).fit(*waves((5, 5)))
    assert [item.filename for item in caught] == [__file__]


def test_user_subclass_keeps_its_docstring():
    class Mine(MLPClassifier):
        __doc__ = "Mine.\n\n$HOME\n$training\n"

    assert Mine.__doc__ == "Mine.\n\n$HOME\n$training\n"


def test_fits_on_parallel_threads_are_reproducible():
    X, y = waves()
    with ThreadPoolExecutor(3) as pool:
        results = list(
            pool.map(lambda _: make_mlp().fit(X, y).predict_proba(X), range(3))
        )
    assert_array_equal(results, [make_mlp().fit(X, y).predict_proba(X)] * 3)
    assert not np.allclose(
        make_mlp(random_state=1).fit(X, y).predict_proba(X), results[0]
    )


@pytest.mark.parametrize("cls", NETWORKS)
def test_pickle_holds_only_cpu_tensors(cls):
    actual = []

    class Collector(pickle.Pickler):
        def persistent_id(self, value):
            if isinstance(value, torch.Tensor | torch.Generator):
                actual.append(value)

    Collector(io.BytesIO()).dump(fit_briefly(cls))
    assert {(item.device.type, item.grad) for item in actual} == {("cpu", None)}


def test_absent_device_stops_fit_but_not_prediction():
    X, y = waves()
    model = make_mlp(device="cpu").fit(X, y)
    expected = model.predict_proba(X)
    assert_array_equal(model.set_params(device="cuda:99").predict_proba(X), expected)
    with pytest.raises(ValueError, match="no such device"):
        model.fit(X, y)


def test_auto_prefers_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    assert resolve_device("auto").type == "cuda"


@pytest.mark.skipif(resolve_device("auto").type == "cpu", reason="needs a GPU")
@pytest.mark.parametrize("cls", NETWORKS)
def test_gpu_fit_ends_on_cpu(cls):
    model = fit_briefly(cls)
    network = model.network_ if hasattr(model, "network_") else model.networks_[0]
    tensors = network.state_dict().values()
    assert {tensor.device.type for tensor in tensors} == {"cpu"}


def test_dropout_is_unbiased_in_any_memory_order(rng):
    ones = torch.ones(40, 50, 6, 7).permute(0, 3, 1, 2)
    with seed_noise(rng, ones.device):
        dropped = Dropout(0.3)(ones)
    assert_allclose((dropped == 0).float().mean(dim=(0, 2, 3)), 0.3, atol=0.02)
    assert dropped.mean().item() == pytest.approx(1, abs=0.01)
    assert Dropout(0.3).eval()(ones) is ones


def test_verbose_shows_budget_and_loss(capsys):
    make_mlp().fit(*waves())
    assert capsys.readouterr().err == ""
    make_mlp(verbose=True).fit(*waves())
    assert "20/20" in (shown := capsys.readouterr().err)
    assert "loss=" in shown


def test_missing_torch_names_extra(monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(ImportError, match=r'pip install "\.\[deep\]"'):
        runpy.run_path(deep.__file__)


def test_channel_that_varies_only_by_rounding_is_not_magnified():
    X, y = waves()
    X[..., 1], X[0, 0, 1] = 0.3, 0.1 + 0.2
    model = make(MLPClassifier).fit(X, y)
    assert_allclose(
        model.predict_proba(X.astype("float32")), model.predict_proba(X), atol=1e-4
    )
