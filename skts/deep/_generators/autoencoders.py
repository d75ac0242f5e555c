"""The resamplers that decode new series with an autoencoder."""

import math
from dataclasses import KW_ONLY
from typing import Literal

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from sklearn.neighbors import NearestNeighbors
from torch import Tensor, nn

from skts._core import FloatArray, estimator, iter_chunks, rules
from skts.augmentation.base import Context
from skts.deep._generators.base import INFERENCE_BATCH_SIZE, BaseGenerator
from skts.deep._generators.networks import SequenceAutoencoder, VariationalAutoencoder
from skts.deep._layers import as_tensor
from skts.deep._training.devices import prepare_network, use_default_modes
from skts.deep._training.flags import enable_determinism
from skts.deep._training.loop import Recipe


@estimator
class ConditionalVAE(BaseGenerator):
    """Generate series from noise and a class, with a variational autoencoder (VAE).

    A convolutional encoder maps each series and its class to a Gaussian distribution
    of codes, and a decoder learns to map them back. New series are decoded from
    standard normal noise. See :ref:`the guide <generators>`.

    Parameters
    ----------
    latent_size : int, default=16
        Dimension of the Gaussian code.
    n_filters : int, default=32
        Filters in the encoder's first convolution. The second has twice as many.
    kl_weight : float, default=1.0
        Weight of the Kullback-Leibler divergence, against the summed squared error of
        standardised series. It rises from 0 during the first third of the training.
        Higher values give smoother series that vary less.
    $others

    See Also
    --------
    ConditionalGAN : Generates series that vary more, with an adversarial network.
    LSTMAutoencoder : Changes a given series in the code space of an autoencoder.

    References
    ----------
    Sohn, Lee and Yan, "Learning structured output representation using deep
    conditional generative models", NIPS 2015.

    Examples
    --------
    >>> from skts.deep import ConditionalVAE
    >>> X, y = [[0, 1, 2, 3], [3, 2, 1, 0]], ["up", "down"]
    >>> ConditionalVAE(max_updates=5).fit_resample(X, y)[1]
    ['up', 'down', 'up', 'down']
    """

    latent_size: rules.PositiveInt = 16
    n_filters: rules.PositiveInt = 32
    kl_weight: rules.NonNegative = 1.0

    def _build_network(
        self, series: Tensor, labels: Tensor, n_classes: int
    ) -> nn.Module:
        n_batches = math.ceil(len(series) / self.batch_size)
        budget = self._make_recipe().count_updates(n_batches)
        sizes = series.shape[1:], n_classes, self.n_filters, self.latent_size
        return VariationalAutoencoder(*sizes, self.kl_weight, n_ramp=budget / 3)


@estimator
class LSTMAutoencoder(BaseGenerator):
    """Make new series by changing their source's code in an autoencoder.

    One long short-term memory (LSTM) network encodes a series as a vector, and another
    decodes it. The code of the source series is moved a little before it is decoded.
    See :ref:`the guide <generators>`.

    Parameters
    ----------
    latent_size : int, default=64
        Units of both LSTMs, and so the dimension of the code.
    method : {"interpolate", "extrapolate", "noise"}, default="interpolate"
        Whether a code moves towards that of a same-class neighbour, away from it, or at
        random. The first two only reconstruct a series that is alone in its class.
    step : float, default=0.5
        The longest move, as a share of the distance to the neighbour. For "noise", it
        is the standard deviation of the noise, as a share of each coordinate's standard
        deviation within classes.
    n_neighbors : int, default=10
        Number of same-class neighbours in code space, among which one is drawn.
    $others

    See Also
    --------
    ConditionalVAE : Generates series from noise, with a variational autoencoder.
    ConditionalGAN : Generates series from noise, with an adversarial network.
    skts.augmentation.SMOTE : Interpolates between the series themselves.

    References
    ----------
    DeVries and Taylor, "Dataset augmentation in feature space", ICLR workshop 2017.

    Examples
    --------
    >>> from skts.deep import LSTMAutoencoder
    >>> X, y = [[0, 1, 2, 3], [3, 2, 1, 0]], ["up", "down"]
    >>> LSTMAutoencoder(method="noise", max_updates=5).fit_resample(X, y)[1]
    ['up', 'down', 'up', 'down']
    """

    latent_size: rules.PositiveInt = 64
    method: Literal["interpolate", "extrapolate", "noise"] = "interpolate"
    step: rules.NonNegative = 0.5
    n_neighbors: rules.PositiveInt = 10
    _: KW_ONLY
    learning_rate: float = 5e-3

    def _make_recipe(self) -> Recipe:
        return Recipe.from_estimator(self, max_grad_norm=1.0, is_capturable=True)

    def _build_network(
        self, series: Tensor, labels: Tensor, n_classes: int
    ) -> nn.Module:
        return SequenceAutoencoder(series.shape[1:], int(self.latent_size))

    def _fit_state(self, context: Context) -> None:
        super()._fit_state(context)
        self._training_codes = np.zeros((len(context.training), self.latent_size))
        for group, trained in self.networks_.items():
            members = np.flatnonzero(context.groups == group)
            network, device = prepare_network(trained, self.device)
            series = self._standardize_series(context.training.take(members), group)
            self._training_codes[members] = _encode_series(network, series.to(device))

    def _make_codes(
        self, network: nn.Module, series: Tensor, context: Context
    ) -> Tensor:
        codes, rng = self._training_codes, context.rng
        source_codes = (
            codes[context.sources]
            if context.is_unchanged
            else _encode_series(network, series)
        )
        in_group = context.groups == context.groups[context.sources[0]]
        if self.method == "noise":
            by_class = pd.DataFrame(codes[in_group]).groupby(context.labels[in_group])
            gaps = codes[in_group] - by_class.transform("mean").to_numpy()
            moves = (
                self.step * gaps.std(axis=0) * rng.standard_normal(source_codes.shape)
            )
        else:
            fractions = rng.uniform(0, self.step, (len(source_codes), 1))
            moves = fractions * (
                self._draw_neighbors(source_codes, in_group, context) - source_codes
            )
        sign = -1 if self.method == "extrapolate" else 1
        return as_tensor(source_codes + sign * moves, series.device)

    def _draw_neighbors(
        self, source_codes: FloatArray, in_group: NDArray[np.bool_], context: Context
    ) -> FloatArray:
        """Return the code of a same-class neighbour for each of `source_codes`."""
        neighbors, target_labels = source_codes.copy(), context.labels[context.sources]
        for label in np.unique(target_labels):
            members = np.flatnonzero(in_group & (context.labels == label))
            if n_near := min(self.n_neighbors, len(members) - 1):
                rows, codes = target_labels == label, self._training_codes[members]
                search = NearestNeighbors(n_neighbors=n_near + 1).fit(codes)
                near = search.kneighbors(source_codes[rows], return_distance=False)
                is_source = members[near] == context.sources[rows, None]
                near = np.take_along_axis(near, is_source.argsort(stable=True), axis=1)
                ranks = context.rng.integers(n_near, size=len(near))
                neighbors[rows] = codes[near[np.arange(len(near)), ranks]]
        return neighbors


@use_default_modes()
@torch.no_grad()
def _encode_series(network: nn.Module, series: Tensor) -> FloatArray:
    parts = iter_chunks(len(series), INFERENCE_BATCH_SIZE)
    with enable_determinism(series.device):
        codes = torch.cat([network.encode(series[part]) for part in parts])
    return codes.cpu().numpy().astype(float)
