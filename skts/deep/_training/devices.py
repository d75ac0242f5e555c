"""Where a network runs."""

import copy
import operator
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Annotated, Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor, nn

from skts._core import IntArray, get_working_bytes, rules

_DEVICE = rules.Rule(
    "'auto', 'cpu', 'mps', 'cuda' or 'cuda:N'",
    lambda name: (
        isinstance(name, str | torch.device)
        and re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", str(name)) is not None
    ),
)
type Device = Annotated[str, _DEVICE]


@contextmanager
def use_default_modes() -> Iterator[None]:
    """Leave the inference mode, autocast and default device of the caller's model."""
    with torch.inference_mode(False), ExitStack() as stack:
        for kind in filter(torch.is_autocast_enabled, ["cpu", "cuda", "mps"]):
            stack.enter_context(torch.autocast(kind, enabled=False))
        if not torch.empty(0).is_cpu:
            stack.enter_context(torch.device("cpu"))
        yield


def _is_available(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool((device.index or 0) < torch.cuda.device_count())
    return bool(device.type == "cpu" or torch.backends.mps.is_available())


def resolve_device(name: str) -> torch.device:
    """Return the named device, or for "auto" the fastest that this machine has."""
    for device in map(
        torch.device, ["cuda", "mps", "cpu"] if name == "auto" else [name]
    ):
        if _is_available(device):
            return device
    raise ValueError(
        f"device={name!r}, but PyTorch finds no such device on this machine. "
        "Use device='auto'."
    )


def fits_working_memory(n_values: int) -> bool:
    """Return whether a training set is small enough to be converted in one piece."""
    # While it is scaled, each value has about four copies of eight bytes.
    return 32 * n_values <= get_working_bytes()


def send_rows(batches: Sequence[IntArray], device: torch.device) -> tuple[Tensor, ...]:
    """Send an epoch's batches of rows to the device, in one transfer."""
    rows = torch.tensor(np.concatenate(batches), device=device)
    return rows.split([len(batch) for batch in batches])


def _list_attributes(network: nn.Module) -> list[Any]:
    """Return the settings, tensors, hooks and layers that each layer holds."""
    return [
        item
        for layer in network.modules()
        for value in vars(layer).values()
        for item in (value.values() if isinstance(value, dict) else [value])
    ]


def _list_tensors(network: nn.Module) -> list[Tensor]:
    return [*network.parameters(), *network.buffers()]


class _DeviceCopy:
    """A copy of a network on a device, and the state that it was copied from."""

    @use_default_modes()
    def __init__(self, network: nn.Module, device: torch.device) -> None:
        self.attributes = _list_attributes(network)
        # No counter of PyTorch's sees an edit through `.data` or through NumPy.
        self.tensors = [tensor.detach().clone() for tensor in _list_tensors(network)]
        self.network, self.device = copy.deepcopy(network).to(device), device

    def is_current(self, network: nn.Module, device: torch.device) -> bool:
        attributes = _list_attributes(network)
        return (
            device == self.device
            and len(attributes) == len(self.attributes)
            and all(map(operator.is_, attributes, self.attributes))
            and all(map(torch.equal, _list_tensors(network), self.tensors))
        )


# Kept outside the estimators, so never pickled, and freed with the fitted network.
_device_copies: WeakKeyDictionary[nn.Module, _DeviceCopy] = WeakKeyDictionary()


def prepare_network(network: nn.Module, name: str) -> tuple[nn.Module, torch.device]:
    """Return a fitted network on the named device, or on the CPU for lack of it.

    The fitted network itself never leaves the CPU, so that it unpickles anywhere.
    Its copy on a GPU is kept until the network changes.
    """
    is_usable = name == "auto" or _is_available(torch.device(name))
    device = resolve_device(name if is_usable else "cpu")
    if device.type == "cpu":
        return network, device
    cached = _device_copies.get(network)
    if cached is None or not cached.is_current(network, device):
        cached = _device_copies[network] = _DeviceCopy(network, device)
    return cached.network, device
