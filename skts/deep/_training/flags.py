"""PyTorch's global flags that make the results on a CUDA device reproducible."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from functools import partial
from typing import Any

import torch
from torch.backends import cuda, cudnn

# A CPU is deterministic without the flags, which would only slow it.
_NONDETERMINISTIC_DEVICES = {"cuda"}
# Each level inherits from the earlier ones, unless the user has set it. A getter does
# not say which, so a level is written only if it still differs after its parents.
_PRECISION_LEVELS = torch.backends, cudnn, cudnn.conv, cudnn.rnn, cuda.matmul
_ATTRIBUTES: list[tuple[Any, str, Any]] = [
    (cudnn, "benchmark", False),
    (torch.utils.deterministic, "fill_uninitialized_memory", False),
    # TF32 rounds to 10 bits, in kernels that are chosen by the shape of the batch.
    *((level, "fp32_precision", "ieee") for level in _PRECISION_LEVELS),
]
# `sdpa_kernel` sets the same flags, but only the thread that entered it can exit it.
_ATTENTION_BACKENDS = [
    (cuda.math_sdp_enabled, cuda.enable_math_sdp, True),
    (cuda.flash_sdp_enabled, cuda.enable_flash_sdp, False),
    (cuda.mem_efficient_sdp_enabled, cuda.enable_mem_efficient_sdp, False),
    (cuda.cudnn_sdp_enabled, cuda.enable_cudnn_sdp, False),
]


def _set_deterministic_mode(mode: int) -> None:
    # PyTorch also overwrites the compiler's `deterministic` option, which is a context
    # variable. That change is discarded with the copy of the context.
    copy_context().run(torch.set_deterministic_debug_mode, mode)


def _set_flags() -> ExitStack:
    """Set the flags, and return the stack that restores them when it is closed."""
    with ExitStack() as stack:

        def override_flag(
            previous: Any, setter: Callable[..., Any], value: Any
        ) -> None:
            if previous != value:
                setter(value)
                stack.callback(setter, previous)

        for owner, name, value in _ATTRIBUTES:
            override_flag(getattr(owner, name), partial(setattr, owner, name), value)
        # Mode 1 warns of an operation with no deterministic kernel, and 2 raises.
        if (mode := torch.get_deterministic_debug_mode()) < 2:
            override_flag(mode, _set_deterministic_mode, 1)
            # The gradients of fused attention are deterministic only in mode 2.
            for getter, setter, value in _ATTENTION_BACKENDS:
                override_flag(getter(), setter, value)
        return stack.pop_all()


class _SharedFlags:
    """The first thread to enter sets the flags, and the last to exit restores them."""

    def __init__(self) -> None:
        self.lock, self.n_users, self.stack = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self.lock:
            if self.n_users == 0:
                self.stack = _set_flags()
            self.n_users += 1

    def __exit__(self, *error: object) -> None:
        with self.lock:
            self.n_users -= 1
            if self.n_users == 0:
                self.stack.close()


_shared_flags = _SharedFlags()


@contextmanager
def enable_determinism(device: torch.device) -> Iterator[None]:
    """Run on `device` with deterministic algorithms, and without TF32.

    Training and prediction get the same flags, so that neither changes them under
    the other on a parallel thread.
    """
    with ExitStack() as stack:
        if device.type in _NONDETERMINISTIC_DEVICES:
            stack.enter_context(_shared_flags)
        yield
