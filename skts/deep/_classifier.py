"""The base of the classifiers that run on the training loop."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import lru_cache, partial
from typing import Annotated, Any, Literal, Self, cast

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn
from torch.nn import functional

from skts._core import (
    FloatArray,
    IntArray,
    Samples,
    Seed,
    SeriesClassifierMixin,
    SeriesEstimator,
    SeriesLike,
    estimator,
    make_rng,
    rules,
    shared_docs,
    take_rows,
    track_progress,
)
from skts.deep._layers import as_tensor, check_no_overflow
from skts.deep._training.devices import (
    Device,
    prepare_network,
    resolve_device,
    send_rows,
    use_default_modes,
)
from skts.deep._training.examples import (
    Augmenter,
    ClassWeight,
    Examples,
    fit_augmenter,
)
from skts.deep._training.flags import enable_determinism
from skts.deep._training.graphs import Metrics
from skts.deep._training.loop import (
    OptimizerName,
    Recipe,
    make_shuffled_batches,
    train,
)
from skts.deep._training.randomness import seed_layers
from skts.deep._training.validation import FitData

# Gives the network's arguments for a batch, from its rows on the CPU and on the device.
type Loader = Callable[[IntArray, Tensor], tuple[Any, ...]]

# Predicting about this many steps at once keeps a layer's output in the cache.
_STEPS_PER_BATCH = 4096


@dataclass(frozen=True)
class Split[Inputs: Samples]:
    """The data of one fit. `draw_epoch` adds any synthetic samples to `training`."""

    training: Examples[Inputs]
    validation: Examples[Inputs] | None
    draw_epoch: Callable[[], Examples[Inputs]]
    rng: np.random.Generator


def compute_loss_and_accuracy(
    scores: Tensor, examples: Examples[Any]
) -> dict[str, Tensor]:
    """Return the weighted cross-entropy of the class scores, and their accuracy."""
    return _compute_cross_entropy(scores, *_send_targets(examples, scores.device))


def _send_targets(
    examples: Examples[Any], device: torch.device
) -> tuple[Tensor, Tensor]:
    labels = torch.tensor(examples.labels, device=device)
    return labels, as_tensor(examples.weights, device)


def _compute_cross_entropy(
    scores: Tensor, labels: Tensor, weights: Tensor
) -> dict[str, Tensor]:
    losses = functional.cross_entropy(scores, labels, reduction="none")
    return {
        "loss": (losses * weights).mean(),
        "accuracy": (scores.argmax(dim=1) == labels).float().mean(),
    }


@estimator
class BaseNetworkClassifier[Inputs: Samples](
    SeriesClassifierMixin, SeriesEstimator, ABC
):
    """A classifier that trains a torch network on series, records or images.

    A subclass declares its own parameters, may redeclare one of these with another
    default, or drop it with ``field(init=False)``, and implements the abstract methods.
    """

    _: KW_ONLY
    max_updates: Annotated[int | None, rules.integer(1)] = 1000
    max_epochs: rules.PositiveInt | None = None
    batch_size: rules.PositiveInt = 16
    optimizer: OptimizerName = "adam"
    learning_rate: rules.Positive = 1e-3
    schedule: Literal["cosine", "plateau", "constant"] = "cosine"
    weight_decay: rules.NonNegative = 0.0
    max_grad_norm: rules.Positive | None = None
    class_weight: ClassWeight = None
    augmenter: Augmenter = None
    early_stopping: bool = False
    validation_fraction: Annotated[float, rules.real(0, 1, ends="()")] = 0.2
    patience: rules.PositiveInt = 20
    standardize: bool = True
    mixed_precision: bool = False
    device: Device = "auto"
    verbose: bool = False
    random_state: Seed = None

    @use_default_modes()
    def fit(
        self,
        X: SeriesLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Train a new network on labelled data.

        Parameters
        ----------
        X : array-like of shape (n_series, n_timestamps, n_channels)
            The series, as a list of arrays if their lengths differ. A network for
            images takes what its class describes.
        y : array-like of shape (n_series,)
            The class labels.
        sample_weight : array-like of shape (n_series,), default=None
            The weight of each series in the loss. A weight of zero leaves it out.
        groups : array-like of shape (n_series,), default=None
            Early stopping keeps each group on one side of its split, and the
            `augmenter` never mixes series of two groups.

        Returns
        -------
        self : object
            The fitted classifier.
        """
        split = self._split_data(X, y, sample_weight, groups)
        self._fit_preprocessing(split.training, split.rng)
        return self._train_network(split, Recipe.from_estimator(self))

    @shared_docs
    def predict_proba(self, X: SeriesLike) -> FloatArray:
        """Return the probability of each class.

        Parameters
        ----------
        X : array-like of shape (n_series, n_timestamps, n_channels)
            The series, or the images or records, in the same form as for `fit`.

        Returns
        -------
        $probabilities
        """
        return self._run_inference(
            X, lambda network, *tensors: network(*tensors).softmax(1)
        )

    @shared_docs
    def predict(self, X: SeriesLike) -> NDArray[Any]:
        """Return the most probable class of each series.

        Parameters
        ----------
        X : array-like of shape (n_series, n_timestamps, n_channels)
            The series, or the images or records, in the same form as for `fit`.

        Returns
        -------
        $predictions
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    @abstractmethod
    def _read_inputs(self, X: Any, is_training: bool) -> Inputs:
        """Check and convert the input. In training, check the parameters too."""

    def _fit_encoder(self, training: Any) -> Inputs:
        """Fit the map from parsed input to the network's inputs, and apply it."""
        return self._encode_inputs(training)

    def _encode_inputs(self, inputs: Any) -> Inputs:
        """Do the same for the validation set. Most networks need no encoder."""
        return cast(Inputs, inputs)

    def _fit_preprocessing(
        self, training: Examples[Inputs], rng: np.random.Generator
    ) -> None:
        """Learn the scales and other settings from the training split alone."""

    @abstractmethod
    def _build_network(self) -> nn.Module:
        """Return a network that maps `_make_tensors` to a score for each class."""

    @abstractmethod
    def _make_tensors(
        self, inputs: Inputs, device: torch.device, rng: np.random.Generator | None
    ) -> tuple[Any, ...]:
        """Return the network's arguments for a few inputs. `rng` is for an update."""

    def _make_loader(
        self, inputs: Inputs, device: torch.device, rng: np.random.Generator
    ) -> Loader:
        """Return the loader of an epoch. This one converts and sends each batch."""
        return lambda rows, _: self._make_tensors(inputs.take(rows), device, rng)

    def _get_update_options(self, update_index: int) -> tuple[int, ...]:
        """Return the network's further arguments in one training update."""
        return ()

    def _has_static_shapes(self, inputs: Inputs) -> bool:
        """Return whether the size of a batch determines the shapes of its tensors."""
        return False

    def _split_data(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        groups: ArrayLike | None,
    ) -> Split[Inputs]:
        """Read the data, hold out the validation set, and fit the augmenter."""
        inputs = self._read_inputs(X, is_training=True)
        self.classes_, labels = self._read_labels(y, len(inputs))
        data = FitData.read(inputs, labels, X, y, sample_weight, groups)
        rng, validation = make_rng(self.random_state), None
        self.held_out_unit_: str | None = None
        train_rows: IntArray = np.arange(len(data.rows))
        examples, validation_rows = data.examples, train_rows[:0]
        if self.early_stopping:
            n_blocks = max(5, round(1 / max(self.validation_fraction, 0.01)))
            plan = data.build_plan(self.classes_, n_blocks)
            train_rows, validation_rows = plan.hold_out(self.validation_fraction, rng)
            validation = self._apply_class_weights(examples.take(validation_rows))
            examples, self.held_out_unit_ = examples.take(train_rows), plan.unit
        self.training_indices_ = data.rows[train_rows]
        self.validation_indices_ = data.rows[validation_rows]
        training = replace(examples, inputs=self._fit_encoder(examples.inputs))
        if validation is not None:
            validation = replace(
                validation, inputs=self._encode_inputs(validation.inputs)
            )
        draw_epoch = fit_augmenter(
            self.augmenter,
            examples.inputs,
            training,
            self.classes_,
            take_rows(data.groups, train_rows),
            self._channel_names,
            partial(self._read_inputs, is_training=False),
            rng,
        )
        return Split(training, validation, draw_epoch, rng)

    def _apply_class_weights(self, examples: Examples[Inputs]) -> Examples[Inputs]:
        weighted = examples.apply_class_weights(self.class_weight, self.classes_)
        return weighted.normalize_weights()

    def _train_network(
        self,
        split: Split[Inputs],
        recipe: Recipe,
        metrics: Callable[..., Mapping[str, Any]] = compute_loss_and_accuracy,
        make_batches: Callable[..., list[IntArray]] = make_shuffled_batches,
    ) -> Self:
        """Build and train the network. The validation "loss" of `metrics` stops it."""
        rng, device = split.rng, resolve_device(self.device)
        with seed_layers(rng):
            network = self._build_network().float()

        @lru_cache(maxsize=1)  # without an augmenter, all epochs have the same examples
        def send_epoch(epoch: Examples[Inputs]) -> tuple[Loader, Tensor, Tensor]:
            targets = _send_targets(self._apply_class_weights(epoch), device)
            return self._make_loader(epoch.inputs, device, rng), *targets

        def draw_epoch() -> list[tuple[Examples[Inputs], IntArray, Tensor]]:
            epoch = split.draw_epoch()
            batches = make_batches(epoch.inputs.lengths, self.batch_size, rng)
            device_rows = send_rows(batches, device)
            return [(epoch, *rows) for rows in zip(batches, device_rows, strict=True)]

        update_indices = itertools.count()

        def load_batch(
            batch: tuple[Examples[Inputs], IntArray, Tensor],
        ) -> tuple[Any, ...]:
            epoch, rows, device_rows = batch
            load, labels, weights = send_epoch(epoch)
            options = self._get_update_options(next(update_indices))
            inputs = *load(rows, device_rows), *options
            return labels[device_rows], weights[device_rows], *inputs

        def compute_losses(labels: Tensor, weights: Tensor, *inputs: Any) -> Metrics:
            return _compute_cross_entropy(network(*inputs), labels, weights)

        def compute_validation_metrics(
            validation: Examples[Inputs],
        ) -> dict[str, float]:
            scores = self._apply_to_inputs(network, validation.inputs, device)
            values = metrics(scores, validation)
            return {name: float(value) for name, value in values.items()}

        validate_epoch = (
            None
            if split.validation is None
            else partial(compute_validation_metrics, split.validation)
        )
        is_capturable = self._has_static_shapes(split.training.inputs)
        recipe = replace(recipe, is_capturable=is_capturable)
        self.history_ = train(
            network, draw_epoch, compute_losses, recipe, rng, validate_epoch, load_batch
        )
        self.network_ = network
        return self

    def _apply_to_inputs(
        self,
        function: Callable[..., Tensor],
        inputs: Inputs,
        device: torch.device,
        verbose: bool = False,
    ) -> Tensor:
        """Run `function` on the tensors of all inputs."""
        return apply_in_batches(
            lambda part: function(*self._make_tensors(part, device, None)),
            inputs,
            self.batch_size,
            verbose,
        )

    def _run_inference(
        self, X: SeriesLike, output: Callable[..., Tensor]
    ) -> NDArray[Any]:
        """Return ``output(network, *tensors)`` of the fitted network, for all of X."""
        inputs = self._read_inputs(X, is_training=False)
        network, device = prepare_network(self.network_, self.device)
        with use_default_modes(), enable_determinism(device), torch.no_grad():
            function = partial(output, network)
            result = self._apply_to_inputs(
                function, inputs, device, self.verbose
            ).numpy()
        return check_no_overflow(result)


def apply_in_batches[Inputs: Samples](
    function: Callable[[Inputs], Tensor],
    inputs: Inputs,
    batch_size: int = 1,
    verbose: bool = False,
) -> Tensor:
    """Run `function` on a few inputs of similar lengths at a time."""
    lengths = inputs.lengths
    order = np.argsort(lengths, kind="stable")[::-1]
    parts, start = [], 0
    while start < len(order):
        size = max(batch_size, _STEPS_PER_BATCH // max(lengths[order[start]], 1))
        parts.append(order[start : start + size])
        start += size
    results = [
        function(inputs.take(rows)).cpu()
        for rows in track_progress(parts, verbose, "Predicting")
    ]
    return torch.cat(results)[np.argsort(order)]
