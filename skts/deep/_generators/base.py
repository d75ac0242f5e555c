"""The base of the resamplers that train a network."""

from abc import abstractmethod
from dataclasses import KW_ONLY, replace

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from skts._core import Batch, IntArray, estimator, iter_chunks, rules
from skts.augmentation.base import BaseResampler, Context
from skts.deep._layers import as_tensor
from skts.deep._scaling import Scaler, Scaling
from skts.deep._training.devices import (
    Device,
    prepare_network,
    resolve_device,
    send_rows,
    use_default_modes,
)
from skts.deep._training.flags import enable_determinism
from skts.deep._training.loop import (
    Recipe,
    make_shuffled_batches,
    train,
)
from skts.deep._training.randomness import draw_normal, seed_layers, seed_noise

INFERENCE_BATCH_SIZE = 256


@estimator
class BaseGenerator(BaseResampler):
    """A resampler that trains one network on all classes in `fit`, and samples it.

    With `groups`, it trains one for each group. The network sees standardised series,
    stretched to the longest one's length. It has ``compute_losses(series, labels)``
    for the training loop, and ``decode(codes, labels)``.

    Attributes
    ----------
    networks_ : dict of torch.nn.Module
        The network of each group that got new series, by its position among the sorted
        `groups`. Without groups, the one network is ``networks_[0]``.
    history_ : DataFrame
        The losses of each epoch of each network, with that position as ``group``.
    """

    _: KW_ONLY
    max_updates: rules.PositiveInt = 2000
    max_epochs: rules.PositiveInt | None = None
    batch_size: rules.PositiveInt = 32
    learning_rate: rules.Positive = 1e-3
    scaling: Scaling = "auto"
    device: Device = "auto"
    verbose: bool = False

    _needs_labels = _starts_afresh = _keeps_groups_apart = True

    @abstractmethod
    def _build_network(
        self, series: Tensor, labels: Tensor, n_classes: int
    ) -> nn.Module:
        """Return the untrained network for these training series."""

    def _make_recipe(self) -> Recipe:
        return Recipe.from_estimator(self)

    def _make_codes(
        self, network: nn.Module, series: Tensor, context: Context
    ) -> Tensor:
        """Return the code of each new series, given the series that it replaces."""
        return draw_normal((len(series), network.latent_size), series)

    def _fit_state(self, context: Context) -> None:
        self.networks_: dict[int, nn.Module] = {}
        self._scalers: dict[int, tuple[Scaler, int]] = {}
        histories = []
        for group in np.unique(context.groups).tolist() if self.n_copies != 0 else []:
            members = np.flatnonzero(context.groups == group)
            training = context.training.take(members)
            self._scalers[group] = (
                Scaler.fit(training, self.scaling),
                training.max_length,
            )
            series = self._standardize_series(training, group)
            network, history = self._train_network(
                series, context.labels[members], context
            )
            self.networks_[group] = network
            histories.append(history.assign(group=group))
        self.history_ = pd.concat(histories) if histories else pd.DataFrame()

    @use_default_modes()
    def _augment(self, batch: Batch, context: Context) -> None:
        groups = context.groups[context.sources]
        for group in np.unique(groups).tolist():
            rows = np.flatnonzero(groups == group)
            group_context = replace(context, sources=context.sources[rows])
            network, device = prepare_network(self.networks_[group], self.device)
            series = self._standardize_series(batch.take(rows), group).to(device)
            target_labels = torch.tensor(
                context.labels[group_context.sources], device=device
            )
            with (
                torch.no_grad(),
                enable_determinism(device),
                seed_noise(context.rng, device),
            ):
                codes = self._make_codes(network, series, group_context)
                chunks = iter_chunks(len(codes), INFERENCE_BATCH_SIZE)
                new = [
                    network.decode(codes[chunk], target_labels[chunk]).cpu()
                    for chunk in chunks
                ]
            values = self._scalers[group][0].invert(torch.cat(new).numpy())
            batch.put(rows, Batch.from_dense(values).resample(batch.lengths[rows]))

    @use_default_modes()
    def _standardize_series(self, series: Batch, group: int) -> Tensor:
        scaler, length = self._scalers[group]
        return as_tensor(scaler.apply(series.to_dense_at(length)))

    @use_default_modes()
    def _train_network(
        self, series: Tensor, labels: IntArray, context: Context
    ) -> tuple[nn.Module, pd.DataFrame]:
        rng, device = context.rng, resolve_device(self.device)
        classes = torch.tensor(labels)
        with seed_layers(rng):
            network = self._build_network(series, classes, len(context.classes)).float()
        series, classes = series.to(device), classes.to(device)
        history = train(
            network,
            lambda: send_rows(
                make_shuffled_batches(series, self.batch_size, rng), device
            ),
            lambda rows: network.compute_losses(series[rows], classes[rows]),
            self._make_recipe(),
            rng,
        )
        return network, history
