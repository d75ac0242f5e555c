"""The base of the classifiers whose networks read regular series."""

from dataclasses import KW_ONLY
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from skts._core import Batch, IntArray, SeriesLike, estimator
from skts.deep._classifier import BaseNetworkClassifier, Loader
from skts.deep._layers import Padding, as_tensor, concatenate_ranges
from skts.deep._scaling import Scaler, Scaling
from skts.deep._training.devices import fits_working_memory
from skts.deep._training.examples import Examples


@estimator
class BaseSeriesNetwork(BaseNetworkClassifier[Batch]):
    """A classifier whose network reads packed, standardised series.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    network_ : torch.nn.Module
        The trained network, on the CPU.
    history_ : DataFrame
        One row for each epoch, with the updates so far, the learning rate, and the loss
        and accuracy in training and, with `early_stopping`, in validation.
    held_out_unit_ : {"groups", "recordings", "blocks", "series"} or None
        What `early_stopping` held out. See :doc:`/validation`.
    training_indices_, validation_indices_ : ndarray of int
        The rows of `X` that were trained on, and those that were validated on. A row of
        weight zero is in neither, and nor is a copy of a validation series or a window
        that overlaps one.
    """

    _: KW_ONLY
    scaling: Scaling = "auto"

    _needs_one_length: ClassVar[bool] = False

    def _read_inputs(self, X: SeriesLike, is_training: bool) -> Batch:
        return (self._read_training(X) if is_training else self._read_new(X))[0]

    def _fit_preprocessing(
        self, training: Examples[Batch], rng: np.random.Generator
    ) -> None:
        self._length = training.inputs.max_length
        scaling = self.scaling if self.standardize else None
        self._scaler = Scaler.fit(training.inputs, scaling)

    def _make_tensors(
        self, inputs: Batch, device: torch.device, rng: np.random.Generator | None
    ) -> tuple[Tensor, Padding]:
        values, lengths = self._pack_series(inputs, device)
        return values, Padding(lengths, device)

    def _has_static_shapes(self, inputs: Batch) -> bool:
        return self._needs_one_length or not np.ptp(inputs.lengths)

    def _pack_series(
        self, inputs: Batch, device: torch.device
    ) -> tuple[Tensor, IntArray]:
        """Return the values that the network reads, and each series' length."""
        if self._needs_one_length and np.any(inputs.lengths != self._length):
            inputs = inputs.resample(self._length)
        values = as_tensor(self._scaler.apply(inputs.values), device)
        return values, inputs.lengths

    def _make_loader(
        self, inputs: Batch, device: torch.device, rng: np.random.Generator
    ) -> Loader:
        """Scale and send all the series at once, and pick each batch on the device."""
        stretched = len(inputs) * self._length
        n_steps = stretched if self._needs_one_length else len(inputs.values)
        if not fits_working_memory(n_steps * inputs.n_channels):
            return super()._make_loader(inputs, device, rng)
        values, lengths = self._pack_series(inputs, device)
        sizes = torch.tensor(lengths, device=device)
        starts = sizes.cumsum(0) - sizes
        dense = None if np.ptp(lengths) else values.unflatten(0, (len(inputs), -1))

        def load_rows(rows: IntArray, device_rows: Tensor) -> tuple[Tensor, Padding]:
            padding = Padding(lengths[rows], device, sizes[device_rows])
            if dense is not None:
                return dense.index_select(0, device_rows).flatten(0, 1), padding
            steps = concatenate_ranges(
                starts[device_rows], padding.lengths, int(lengths[rows].sum())
            )
            return values.index_select(0, steps), padding

        return load_rows
