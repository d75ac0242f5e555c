"""The one training loop. It knows nothing of the data, the network or the loss."""

import copy
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import nullcontext
from dataclasses import dataclass, fields
from functools import partial
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn, optim
from tqdm import tqdm

from skts._core import IntArray, iter_chunks, rules, track_tasks
from skts.deep._training.devices import resolve_device, use_default_modes
from skts.deep._training.flags import enable_determinism
from skts.deep._training.graphs import GraphedUpdate, Metrics
from skts.deep._training.randomness import seed_noise

_OPTIMIZERS = {
    "adam": partial(optim.AdamW, fused=True),
    "nadam": partial(optim.NAdam, decoupled_weight_decay=True),
    "radam": partial(optim.RAdam, decoupled_weight_decay=True),
    "sgd": partial(optim.SGD, momentum=0.9, fused=True),
    "adadelta": partial(optim.Adadelta, rho=0.95, eps=1e-8),
}
_WARMUP_FRACTION = 0.05
# Reading a loss makes the CPU wait for the GPU, so many are read at once.
_UPDATES_PER_READ = 32

type OptimizerName = Annotated[str, rules.one_of(*_OPTIMIZERS)]


@dataclass(frozen=True)
class Recipe:
    """How to train. Most fields are the estimators' parameters of the same names.

    `is_capturable` says that the losses meet the conditions of `GraphedUpdate`.
    """

    max_updates: int = 1000
    max_epochs: int | None = None
    optimizer: str = "adam"
    learning_rate: float = 1e-3
    schedule: str = "cosine"
    weight_decay: float = 0.0
    max_grad_norm: float | None = None
    patience: int = 20
    mixed_precision: bool = False
    device: str = "auto"
    verbose: bool = False
    betas: tuple[float, float] | None = None
    is_capturable: bool = False
    label: str = ""
    track_epochs: Callable[[range], Iterable[int]] = iter

    @classmethod
    def from_estimator(cls, estimator: Any, **changes: Any) -> Self:
        """Collect the fields that `estimator` has."""
        names = (field.name for field in fields(cls) if hasattr(estimator, field.name))
        parameters = {name: getattr(estimator, name) for name in names}
        track = partial(track_tasks, estimator, name="epoch", can_stop=True)
        return cls(
            label=type(estimator).__name__, track_epochs=track, **parameters | changes
        )

    def count_updates(self, updates_per_epoch: int) -> int:
        """Return the number of updates to make."""
        if self.max_epochs is None:
            return int(self.max_updates)
        return int(self.max_epochs) * updates_per_epoch


def make_shuffled_batches(
    samples: Sized, batch_size: int, rng: np.random.Generator
) -> list[IntArray]:
    """Split the rows into batches of near-equal size, so that none is tiny."""
    n_rows = len(samples)
    return np.array_split(rng.permutation(n_rows), math.ceil(n_rows / batch_size))


def make_length_batches(
    lengths: IntArray, batch_size: int, rng: np.random.Generator
) -> list[IntArray]:
    """Put rows of about one length into each batch, since padding is wasted work."""
    order = np.argsort((lengths + 1) * rng.uniform(1, 1.2, len(lengths)))
    batches = np.array_split(order, math.ceil(len(order) / batch_size))
    return [batches[index] for index in rng.permutation(len(batches))]


@use_default_modes()
def train[Minibatch](
    network: nn.Module,
    draw_epoch: Callable[[], Sequence[Minibatch]],
    compute_losses: Callable[..., Metrics],
    recipe: Recipe,
    rng: np.random.Generator,
    validate: Callable[[], Mapping[str, float]] | None = None,
    load_batch: Callable[[Minibatch], tuple[Any, ...]] = lambda batch: (batch,),
) -> pd.DataFrame:
    """Train `network` in place, and return a table with a row for each epoch.

    `draw_epoch` returns an epoch's batches, always as many. `load_batch` turns one
    into the arguments of `compute_losses`, which returns scalars on the recipe's
    device: "loss", which is minimised, and any others to record. `validate` does the
    same for held-out data after each epoch. Its "loss" stops the training, and selects
    the weights that are kept.

    The network ends on the CPU and in evaluation mode, and may be trained again.
    """
    device = resolve_device(recipe.device)
    first_epoch = draw_epoch()
    epochs = itertools.chain([first_epoch], (draw_epoch() for _ in itertools.count()))
    budget = recipe.count_updates(len(first_epoch))
    optimizer = _Optimizer(network.to(device), recipe, device, budget, len(first_epoch))
    update: Callable[..., Metrics] = partial(optimizer.update_weights, compute_losses)
    if recipe.is_capturable and device.type == "cuda" and recipe.optimizer == "adam":
        update = GraphedUpdate(update, optimizer.optimizer, device)
    early_stopping = _EarlyStopping(network.train())
    history: list[dict[str, float]] = []
    bar = tqdm(desc=recipe.label, total=budget, disable=not recipe.verbose)
    with bar, enable_determinism(device), seed_noise(rng, device), torch.enable_grad():
        for _ in recipe.track_epochs(range(math.ceil(budget / len(first_epoch)))):
            batches = next(epochs)[: budget - optimizer.n_updates]
            row = _average_metrics(
                optimizer.run_epoch(batches, load_batch, update, bar)
            )
            optimizer.end_epoch(row)
            if validate is not None:
                network.eval()
                with torch.no_grad():
                    scores = validate()
                network.train()
                early_stopping.update(
                    _check_finite_loss(scores["loss"], optimizer.n_updates)
                )
                row |= {f"validation_{name}": scores[name] for name in scores}
            if recipe.verbose:
                bar.set_postfix(row, refresh=False)
            state = {"updates": optimizer.n_updates, "learning_rate": optimizer.rate}
            history.append(state | row)
            if early_stopping.n_stale_epochs >= recipe.patience:
                break
    early_stopping.restore()
    network.zero_grad()
    network.cpu().eval()
    # No loss has yet seen the last update.
    _check_finite_loss(
        sum(weights.detach().sum().item() for weights in network.parameters()), budget
    )
    return pd.DataFrame(history, pd.RangeIndex(1, len(history) + 1, name="epoch"))


def _average_metrics(rows: Iterator[dict[str, float]]) -> dict[str, float]:
    table = list(rows)
    return {name: sum(row[name] for row in table) / len(table) for name in table[0]}


def _check_finite_loss(loss: float, n_updates: int) -> float:
    if not math.isfinite(loss):
        raise FloatingPointError(
            f"The loss became NaN or infinite after {n_updates} update(s). Lower "
            "learning_rate, and check that the inputs are of a moderate scale."
        )
    return loss


class _Optimizer:
    """An optimiser and the schedule of its learning rate."""

    def __init__(
        self,
        network: nn.Module,
        recipe: Recipe,
        device: torch.device,
        budget: int,
        updates_per_epoch: int,
    ) -> None:
        self.recipe, self.device, self.budget = recipe, device, budget
        self.parameters = [
            parameter for parameter in network.parameters() if parameter.requires_grad
        ]
        self.rate = float(recipe.learning_rate)
        self.n_updates = 0
        self.optimizer = _OPTIMIZERS[recipe.optimizer](
            self.parameters,
            lr=self.rate,
            weight_decay=float(recipe.weight_decay),
            **({"betas": recipe.betas} if recipe.betas else {}),
        )
        n_epochs = budget / updates_per_epoch
        self.plateau = optim.lr_scheduler.ReduceLROnPlateau(
            self.optimizer,
            "max",
            patience=math.ceil(n_epochs / 20) - 1,
            threshold_mode="abs",
            cooldown=math.ceil(n_epochs / 40),
            min_lr=1e-5,
        )

    def run_epoch[Minibatch](
        self,
        batches: Sequence[Minibatch],
        load_batch: Callable[[Minibatch], tuple[Any, ...]],
        update: Callable[..., Metrics],
        bar: tqdm,
    ) -> Iterator[dict[str, float]]:
        """Make one update for each batch, and yield its metrics."""
        for part in iter_chunks(len(batches), _UPDATES_PER_READ):
            first_update, pending = self.n_updates, list[Tensor]()
            for batch in batches[part]:
                self._set_learning_rate()
                metrics = update(*load_batch(batch))
                pending += metrics.values()
                self.n_updates += 1
                bar.update()
            table = torch.stack(pending).view(-1, len(metrics)).tolist()
            for n_updates, values in enumerate(table, start=first_update):
                row = dict(zip(metrics, values, strict=True))
                _check_finite_loss(row["loss"], n_updates)
                yield row

    def end_epoch(self, metrics: Mapping[str, float]) -> None:
        """Lower the rate if that is the schedule and the training has stalled."""
        if self.recipe.schedule == "plateau":
            self.plateau.step(metrics.get("accuracy", -metrics["loss"]))

    def update_weights(
        self, compute_losses: Callable[..., Metrics], *arguments: Any
    ) -> Metrics:
        """Take one step of the optimiser, and return the detached metrics."""
        self.optimizer.zero_grad()
        autocast = partial(torch.autocast, self.device.type, torch.bfloat16)
        with autocast() if self.recipe.mixed_precision else nullcontext():
            metrics = compute_losses(*arguments)
        metrics["loss"].backward()
        if self.recipe.max_grad_norm is not None:
            nn.utils.clip_grad_norm_(self.parameters, self.recipe.max_grad_norm)
        self.optimizer.step()
        return {name: value.detach() for name, value in metrics.items()}

    def _set_learning_rate(self) -> None:
        (group,) = self.optimizer.param_groups
        if self.recipe.schedule == "cosine":
            warmup = min(1, (self.n_updates + 1) / (_WARMUP_FRACTION * self.budget))
            decay = (1 + math.cos(math.pi * self.n_updates / self.budget)) / 2
            group["lr"] = float(self.recipe.learning_rate) * warmup * decay
        self.rate = group["lr"]


class _EarlyStopping:
    """The weights with the lowest validation loss, and the epochs since then."""

    def __init__(self, network: nn.Module) -> None:
        self.network = network
        self.loss, self.n_stale_epochs = math.inf, 0
        self.weights: Mapping[str, Tensor] | None = None

    def update(self, loss: float) -> None:
        self.n_stale_epochs += 1
        if loss < self.loss:
            self.loss, self.n_stale_epochs = loss, 0
            self.weights = copy.deepcopy(self.network.state_dict())

    def restore(self) -> None:
        if self.weights is not None:
            self.network.load_state_dict(self.weights)
