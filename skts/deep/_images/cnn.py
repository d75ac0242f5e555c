"""Hatami's convolutional network for recurrence plots and other images."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from skts._core import check_memory, estimator, rules
from skts.deep._classifier import BaseNetworkClassifier, Loader
from skts.deep._images.base import BaseImageEstimator, Images
from skts.deep._scaling import Scaler, Scaling
from skts.deep._training.devices import fits_working_memory
from skts.deep._training.examples import Examples
from skts.deep._training.randomness import Dropout


class ImageCNN(nn.Module):
    """Stages of convolution and pooling, then a dense layer."""

    def __init__(
        self,
        shape: tuple[int, int, int],
        filters: Sequence[int],
        kernel_size: int,
        n_units: int,
        dropout: float,
        n_classes: int,
    ) -> None:
        super().__init__()
        n_in, height, width = shape
        layers = []
        for n_out in filters:
            # The ReLU commutes with the pooling, after which it has less to do.
            layers += [nn.Conv2d(n_in, n_out, kernel_size), nn.MaxPool2d(2), nn.ReLU()]
            layers.append(Dropout(dropout / 2))
            height, width = ((side - kernel_size + 1) // 2 for side in (height, width))
            n_in = n_out
        self.layers = nn.Sequential(
            *layers,
            nn.Flatten(),
            nn.Linear(n_in * height * width, n_units),
            nn.ReLU(),
            Dropout(dropout),
            nn.Linear(n_units, n_classes),
        ).to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> Tensor:
        return self.layers(images)


@estimator
class ImageCNNClassifier(BaseImageEstimator, BaseNetworkClassifier[Images]):
    """Classify images of series with a small convolutional neural network (CNN).

    With an `encoder`, the classifier takes series and draws their images itself. An
    `augmenter` can then add fresh synthetic series in each epoch. Without an encoder,
    `X` holds images, of shape ``(n_images, height, width)`` or ``(n_images,
    n_channels, height, width)``. Read more in :doc:`/image_networks`.

    Parameters
    ----------
    n_filters : sequence of int, default=(32, 32)
        The number of filters in each stage of unpadded convolution and 2 x 2 max
        pooling.
    kernel_size : int, default=5
        The side of the filters, in pixels.
    n_units : int, default=128
        The number of units in the dense layer.
    dropout : float, default=0.5
        The dropout rate after the dense layer. Each stage has half of this rate.
    encoder : transformer, default=None
        An encoder of `skts.image`, or another transformer from series to images. A
        copy is fitted on the training series, without the validation split.
    augmenter : resampler, default=None
        Adds fresh synthetic series to each epoch, before the `encoder`, which it
        needs. It is fitted once, and never sees the validation split.
    $others

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    encoder_ : transformer or None
        The fitted copy of `encoder`.
    image_shape_ : tuple of int
        The ``(n_channels, height, width)`` of one image.
    network_ : torch.nn.Module
        The trained network.
    history_ : DataFrame
        The loss and accuracy of each epoch.
    held_out_unit_ : {"groups", "recordings", "blocks", "series"} or None
        What `early_stopping` held out. See :doc:`/validation`.
    training_indices_, validation_indices_ : ndarray of int
        The rows of `X` that were trained on, and those that were validated on.

    See Also
    --------
    TiledCNNClassifier : Learns its filters without labels, and is faster to fit.
    skts.image.RecurrencePlot : The encoder of the published method.

    Notes
    -----
    The default layers need images with a side of at least 16 pixels.

    References
    ----------
    Hatami, Gavet and Debayle, "Classification of time-series images using deep
    convolutional neural networks", arXiv:1710.00886.

    Examples
    --------
    >>> import numpy as np
    >>> from skts.deep import ImageCNNClassifier
    >>> from skts.image import RecurrencePlot
    >>> X, y = np.sin(np.outer([0.2, 1.0], np.arange(16))), ["slow", "fast"]
    >>> model = ImageCNNClassifier(
    ...     encoder=RecurrencePlot(), max_updates=30, random_state=0
    ... )
    >>> model.fit(X, y).predict(X).tolist()
    ['slow', 'fast']
    """

    n_filters: Sequence[rules.PositiveInt] = (32, 32)
    kernel_size: rules.PositiveInt = 5
    n_units: rules.PositiveInt = 128
    dropout: rules.ProperFraction = 0.5
    _: KW_ONLY
    encoder: Any = None
    scaling: Scaling = "auto"

    def _fit_preprocessing(
        self, training: Examples[Images], rng: np.random.Generator
    ) -> None:
        scaling = self.scaling if self.standardize else None
        self._scaler = Scaler.fit(training.inputs.to_batch(), scaling)

    def _make_tensors(
        self, inputs: Images, device: torch.device, rng: np.random.Generator | None
    ) -> tuple[Tensor]:
        return (inputs.to_tensor(self._scaler, device),)

    def _make_loader(
        self, inputs: Images, device: torch.device, rng: np.random.Generator
    ) -> Loader:
        if not fits_working_memory(inputs.values.size):
            return super()._make_loader(inputs, device, rng)
        pixels = inputs.to_tensor(self._scaler, device).permute(0, 2, 3, 1)
        return lambda _, device_rows: (
            pixels.index_select(0, device_rows).permute(0, 3, 1, 2),
        )

    def _has_static_shapes(self, inputs: Images) -> bool:
        return True

    def _build_network(self) -> nn.Module:
        min_side = (2 ** len(self.n_filters) - 1) * self.kernel_size + 1
        self._check_side(min_side, "kernel_size")
        build_network = partial(
            ImageCNN,
            self.image_shape_,
            self.n_filters,
            int(self.kernel_size),
            self.n_units,
            self.dropout,
            len(self.classes_),
        )
        with torch.device("meta"):  # allocates nothing
            n_weights = sum(map(torch.numel, build_network().parameters()))
        _, height, width = self.image_shape_
        check_memory(
            # A weight, its gradient, two moments and the copy of the best epoch.
            4 * (4 + self.early_stopping) * n_weights,
            f"The {n_weights:,} weights for images of {height} x {width} pixels, with "
            "their optimiser's state,",
            "Lower the encoder's image_size or n_units, or add a stage to n_filters, "
            "so that the dense layer shrinks.",
        )
        return build_network()
