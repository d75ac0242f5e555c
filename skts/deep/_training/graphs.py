"""Updates that are recorded once as CUDA graphs, and then replayed.

An update of a small network launches hundreds of kernels, and Python needs longer to
launch them than the GPU needs to run them. A graph launches all of them in one call.
"""

import threading
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch
from torch import Tensor, optim

type Metrics = Mapping[str, Tensor]

# `BatchNorm` lowers its momentum over 10 batches, and a graph would freeze the value.
# ShapeFormer's two branches alternate, so each gets half of these updates.
_N_EAGER_UPDATES = 20
# A process can capture one graph at a time, and all graphs share cuBLAS's workspace.
_graph_lock = threading.Lock()


@cache
def _get_capture_stream(device: torch.device) -> torch.cuda.Stream:
    """Return one stream for all fits, since cuBLAS keeps a workspace for each."""
    return torch.cuda.Stream(device)


@dataclass(frozen=True)
class _Capture:
    """A graph, with the arguments that it reads and the metrics that it writes."""

    graph: torch.cuda.CUDAGraph
    arguments: tuple[Any, ...]
    metrics: Metrics


class GraphedUpdate:
    """Runs ``update(*arguments)`` from a CUDA graph for each signature of arguments.

    Tensors are copied into the graph's inputs. Any other argument must be determined
    by its `shape` attribute, or be hashable. `update` must not read from the device,
    or depend on Python state other than the learning rate of `optimizer`.
    """

    def __init__(
        self,
        update: Callable[..., Metrics],
        optimizer: optim.Optimizer,
        device: torch.device,
    ) -> None:
        self.update, self.device = update, device
        (self.group,) = optimizer.param_groups
        self.learning_rate = torch.zeros((), dtype=torch.float32, device=device)
        self.stream = _get_capture_stream(device)
        self.memory_pool = torch.cuda.graph_pool_handle()
        self.captures: dict[Hashable, _Capture] = {}
        self.seen_signatures: set[Hashable] = set()
        self.n_updates = 0

    def __call__(self, *arguments: Any) -> Metrics:
        signature = tuple(getattr(value, "shape", value) for value in arguments)
        self.n_updates += 1
        with _graph_lock, torch.cuda.device(self.device):
            # An eager update creates the optimiser's state and cuDNN's plans.
            if (
                self.n_updates <= _N_EAGER_UPDATES
                or signature not in self.seen_signatures
            ):
                self.seen_signatures.add(signature)
                return self._run_eagerly(arguments)
            if signature not in self.captures:
                self.captures[signature] = self._capture_graph(arguments)
            return self._replay_graph(self.captures[signature], arguments)

    def _run_eagerly(self, arguments: tuple[Any, ...]) -> Metrics:
        current_stream = torch.cuda.current_stream()
        self.stream.wait_stream(current_stream)
        with torch.cuda.stream(self.stream):
            metrics = self.update(*arguments)
        current_stream.wait_stream(self.stream)
        return metrics

    def _capture_graph(self, arguments: tuple[Any, ...]) -> _Capture:
        inputs = tuple(
            value.clone() if isinstance(value, Tensor) else value for value in arguments
        )
        graph, eager_options = torch.cuda.CUDAGraph(), dict(self.group)
        self.group.update(lr=self.learning_rate, capturable=True)
        # "thread_local" lets other threads use the GPU during the capture.
        with torch.cuda.graph(graph, self.memory_pool, self.stream, "thread_local"):
            metrics = self.update(*inputs)
        self.group.update(eager_options)
        return _Capture(graph, inputs, metrics)

    def _replay_graph(self, capture: _Capture, arguments: tuple[Any, ...]) -> Metrics:
        for target, value in zip(capture.arguments, arguments, strict=True):
            if isinstance(value, Tensor):
                target.copy_(value)
        self.learning_rate.fill_(self.group["lr"])
        capture.graph.replay()
        return {name: value.clone() for name, value in capture.metrics.items()}
