"""What the networks ask of a GPU, as far as a CPU can show it."""

import gc
import inspect
import threading
import weakref
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal
from sklearn import config_context
from torch.backends import cuda, cudnn
from torch.overrides import TorchFunctionMode

from skts import deep
from skts.augmentation import Jittering
from skts.datasets import make_icu_stays
from skts.deep._training import devices, flags
from skts.deep._training.flags import enable_determinism
from skts.deep._training.loop import Recipe, train
from skts.deep._training.randomness import Dropout, seed_noise
from tests.discovery import CLASSES, make, waves

CUDA, META = torch.device("cuda"), torch.device("meta")
NETWORKS = [cls for cls in CLASSES if cls.__name__ in deep.__all__]
# PAITS masks each batch on the CPU, and the tiled network takes no batches.
IN_BATCHES = [
    cls
    for cls in NETWORKS
    if cls not in (deep.PAITSClassifier, deep.TiledCNNClassifier)
]


def make_data(cls, ragged=True):
    if cls is deep.PAITSClassifier:
        return make_icu_stays(4, random_state=0)
    if cls in (deep.ImageCNNClassifier, deep.TiledCNNClassifier):
        return np.random.default_rng(0).normal(size=(13, 2, 12, 12)), waves()[1]
    return waves(ragged=ragged)


class TransferCounter(TorchFunctionMode):
    """Counts the calls that would send an array to a GPU, or wait for its results."""

    def __init__(self):
        super().__init__()
        self.counts = Counter()

    def __torch_function__(self, function, types, args=(), kwargs=None):
        # PyTorch's optimisers move tensors to the device that they are already on.
        caller = inspect.currentframe().f_back.f_globals["__name__"]
        name = function.__name__ if caller.startswith("skts.") else None
        indices = args[1] if name == "__getitem__" else ()
        indices = indices if isinstance(indices, tuple) else (indices,)
        if (
            name in {"tensor", "as_tensor", "asarray", "new_tensor"}
            or (name == "to" and any(isinstance(item, torch.device) for item in args))
            or any(isinstance(item, np.ndarray | list) for item in indices)
        ):
            self.counts["sent"] += 1
        elif name in {"item", "tolist", "cpu", "nonzero", "__bool__", "__float__"}:
            self.counts["read"] += 1
        return function(*args, **kwargs or {})


def count_transfers(model, X, y):
    with TransferCounter() as mode:
        model.fit(X, y)
    return mode.counts


@pytest.mark.parametrize("ragged", [False, True])
@pytest.mark.parametrize("cls", IN_BATCHES)
def test_epoch_sends_its_rows_and_reads_its_losses_once(cls, ragged):
    # ShapeFormer's other branch searches for its matches on the CPU.
    model, data = make(cls, batch_size=4, branches="generic"), make_data(cls, ragged)
    single, double = (
        count_transfers(model.set_params(max_epochs=n), *data) for n in (1, 2)
    )
    assert double - single == {"sent": 1, "read": 1}


def test_augmented_series_are_sent_once_epoch():
    model = make(deep.ResNetClassifier, augmenter=Jittering(), max_epochs=2)
    few, many = (
        count_transfers(model.set_params(batch_size=n), *waves()) for n in (13, 3)
    )
    assert few == many


@pytest.mark.parametrize(
    "cls", [deep.MLPClassifier, deep.ResNetClassifier, deep.ImageCNNClassifier]
)
@pytest.mark.parametrize("ragged", [False, True])
def test_data_beyond_working_memory_is_sent_in_batches(cls, ragged):
    model, (X, y) = make(cls, batch_size=4, max_updates=6), make_data(cls, ragged)
    whole, expected = count_transfers(model, X, y), model.predict_proba(X)
    with config_context(working_memory=0.001):
        assert count_transfers(model, X, y)["sent"] > whole["sent"]
    assert_array_equal(model.predict_proba(X), expected)


@pytest.mark.parametrize("ragged", [False, True])
def test_batch_is_selected_without_reading_device(ragged, rng):
    """The "meta" device has no values, so any attempt to read one raises."""
    X, y = waves(ragged=ragged)
    model = make(deep.ResNetClassifier, max_updates=1).fit(X, y)
    load, rows = (
        model._make_loader(model._read_inputs(X, False), META, rng),
        np.array([5, 0, 2]),
    )
    values, padding = load(rows, *devices.send_rows([rows], META))
    assert len(values) == sum(len(X[row]) for row in rows)
    assert model.network_.to(META)(values, padding).shape == (3, 3)


class OnMPS(torch.Tensor):
    """A tensor that claims to be on a GPU, and lacks what Apple's lack."""

    is_cpu = False

    def random_(self, *bounds, **options):
        raise RuntimeError("random_mps_ does not handle the lowest() -> max() range")


def test_dropout_needs_no_random_integers_on_gpu(rng):
    ones = torch.ones(100, 100).as_subclass(OnMPS)
    before = torch.get_rng_state()
    with seed_noise(rng, ones.device):
        dropped = Dropout(0.75)(ones)
    assert dropped.unique().tolist() == [0, 4]
    assert dropped.mean().item() == pytest.approx(1, abs=0.06)
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize("cls", NETWORKS)
def test_caller_default_device_has_no_effect(cls):
    model, (X, y) = make(cls, max_updates=2, device="cpu"), make_data(cls, False)

    def result():
        if hasattr(model, "fit_resample"):
            return model.fit_resample(X, y)[0]
        return model.fit(X, y).predict_proba(X)

    with ExitStack() as stack:
        stack.callback(torch.set_default_device, None)
        torch.set_default_device(META)
        actual = result()
        assert torch.empty(1).is_meta
    assert_array_equal(actual, result())


def test_nan_loss_stops_long_epoch_and_names_its_update(rng):
    network, seen = torch.nn.Linear(1, 1), []

    def losses(update):
        seen.append(update)
        return {"loss": network.weight.sum() + (np.nan if update == 40 else 0)}

    with pytest.raises(FloatingPointError, match="after 40 update"):
        train(network, lambda: range(1000), losses, Recipe(device="cpu"), rng)
    assert len(seen) == 64


@pytest.fixture
def get_device_copy(monkeypatch):
    monkeypatch.setattr(devices, "resolve_device", lambda name: META)
    return lambda network: devices.prepare_network(network, "auto")[0]


@pytest.mark.parametrize(
    "edit",
    [
        lambda network: torch.nn.init.zeros_(network.head.weight),
        lambda network: network.head.bias.data.add_(1),
        lambda network: network.stack[0].norm.running_mean.numpy().fill(3),
        lambda network: setattr(network, "dropout", torch.nn.Identity()),
        lambda network: setattr(network.dropout, "n_dropped", 0),
        lambda network: network.head.register_forward_hook(print),
        lambda network: network.train(),
    ],
)
def test_network_is_copied_again_only_after_change(get_device_copy, edit):
    network = make(deep.LSTMFCNClassifier, max_updates=1).fit(*waves()).network_
    first = get_device_copy(network)
    assert get_device_copy(network) is first
    assert (first.head.weight.device, network.head.weight.is_cpu) == (META, True)
    edit(network)
    run_second_thread = get_device_copy(network)
    assert get_device_copy(network) is run_second_thread is not first


def test_refit_frees_copy(get_device_copy):
    model = make(deep.MLPClassifier, max_updates=1).fit(*waves())
    first = weakref.ref(get_device_copy(model.network_))
    assert first() is not None
    model.fit(*waves())
    gc.collect()
    assert first() is None


def get_flags():
    """Return whether TF32 is allowed in three places, and the other flags."""
    levels = cudnn.conv, cudnn.rnn, cuda.matmul
    tf32 = [level.fp32_precision == "tf32" for level in levels]
    mode = torch.get_deterministic_debug_mode()
    return (*tf32, cudnn.benchmark, cuda.mem_efficient_sdp_enabled(), mode)


FAST, REPRODUCIBLE = (True,) * 5 + (0,), (False,) * 5 + (1,)


@pytest.fixture
def fast_flags():
    cudnn.benchmark, cuda.matmul.fp32_precision = True, "tf32"
    yield
    cudnn.benchmark, cuda.matmul.fp32_precision = False, "none"


@pytest.mark.usefixtures("fast_flags")
def test_user_flags_are_restored_after_error():
    with ExitStack() as stack:
        stack.enter_context(pytest.raises(KeyboardInterrupt))
        stack.enter_context(enable_determinism(CUDA))
        assert get_flags() == REPRODUCIBLE
        raise KeyboardInterrupt
    assert get_flags() == FAST
    assert cudnn.allow_tf32
    with enable_determinism(torch.device("cpu")):
        assert get_flags() == FAST


@pytest.mark.parametrize("parent", [torch.backends, cudnn])
def test_inherited_precision_is_still_inherited_after_restore(parent):
    with ExitStack() as stack:
        stack.callback(setattr, parent, "fp32_precision", "none")
        parent.fp32_precision = "tf32"
        with enable_determinism(CUDA):
            assert get_flags()[:3] == (False,) * 3
        assert get_flags()[:3] == (True,) * 3
        parent.fp32_precision = "ieee"
        assert get_flags()[:3] == (False,) * 3


@pytest.mark.parametrize("is_deterministic", [False, True])
def test_compiler_determinism_option_is_unchanged(is_deterministic):
    from torch._inductor import config

    with config.patch(deterministic=is_deterministic):
        with enable_determinism(CUDA):
            assert config.deterministic is is_deterministic
        assert config.deterministic is is_deterministic


def test_user_strict_mode_stays_and_keeps_fused_attention():
    with ExitStack() as stack:
        stack.callback(torch.set_deterministic_debug_mode, "default")
        torch.set_deterministic_debug_mode("error")
        with enable_determinism(CUDA):
            assert get_flags()[-2:] == (True, 2)
        assert get_flags()[-2:] == (True, 2)


@pytest.mark.usefixtures("fast_flags")
def test_flags_persist_until_last_thread_exits():
    entered, may_leave = threading.Event(), threading.Event()

    def run_second_thread():
        with enable_determinism(CUDA):
            entered.set()
            may_leave.wait(60)
            return get_flags()

    with ThreadPoolExecutor(1) as pool:
        with enable_determinism(CUDA):
            inside = pool.submit(run_second_thread)
            entered.wait(60)
        may_leave.set()
    assert (inside.result(), get_flags()) == (REPRODUCIBLE, FAST)


@pytest.mark.usefixtures("fast_flags")
@pytest.mark.parametrize("cls", NETWORKS)
def test_every_layer_runs_under_flags(cls, monkeypatch):
    monkeypatch.setattr(flags, "_NONDETERMINISTIC_DEVICES", {"cpu"})
    model, (X, y) = make(cls, max_updates=2, device="cpu"), make_data(cls)
    seen = set()
    with torch.nn.modules.module.register_module_forward_hook(
        lambda *_: seen.add(get_flags())
    ):
        model.fit(X, y)
        model.predict(X) if hasattr(model, "predict") else model.augment(X, y)
    assert (seen, get_flags()) == ({REPRODUCIBLE}, FAST)
