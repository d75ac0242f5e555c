"""The resampler that trains a generative adversarial network."""

from dataclasses import KW_ONLY
from typing import Annotated

import numpy as np
import torch
from sklearn.cluster import kmeans_plusplus
from torch import Tensor, nn

from skts._core import estimator, iter_chunks, rules
from skts.augmentation.base import Context
from skts.deep._generators.architectures import DISCRIMINATORS, GENERATORS
from skts.deep._generators.base import INFERENCE_BATCH_SIZE, BaseGenerator
from skts.deep._generators.networks import GAN, ClassCentered
from skts.deep._training.loop import Recipe
from skts.deep._training.randomness import draw_normal, draw_seed

# The cost of choosing among candidates is quadratic in the series chosen together.
_SELECTION_CHUNK_SIZE = 128
# With fewer trials for each choice, k-means++ prefers outliers.
_N_TRIALS = 30
# A projection on this many random directions keeps the distances between long series.
_N_DIRECTIONS = 256


@estimator
class ConditionalGAN(BaseGenerator):
    """Generate series from noise and a class, with a generative adversarial network.

    A generator network makes series, and a discriminator network learns to tell them
    from the original series of the same class. The two are trained against each other.
    See :ref:`the guide <generators>`.

    Parameters
    ----------
    latent_size : int, default=16
        Dimension of the generator's noise.
    n_filters : int, default=32
        The width of both networks. Convolutions have this many filters or twice as
        many. An LSTM has twice as many units, and a dense layer four times as many.
    architecture : {"dense", "convolutional", "recurrent", "spectrogram"}, \
default="recurrent"
        The generator: two fully connected hidden layers, two upsampling convolutions,
        an LSTM that writes the series in eight frames, or a convolutional network that
        makes a complex short-time Fourier transform and inverts it. "dense" trains
        about twice as fast as the default, but covers a class less well.
    discriminator : {"dense", "convolutional"}, default="dense"
        The discriminator. The convolutional one is slower, and adds instance noise to
        the series that it reads.
    gradient_penalty : float, default=0.05
        Weight of the penalty on the discriminator's gradient, at original and at
        generated series (R1 and R2). It keeps the training stable.
    coverage_weight : float, default=3.0
        Weight, in the generator's loss, of the distance from each original series to
        the nearest of some generated ones. It stops the generator from leaving out
        parts of a class. Higher values give series that are closer to the originals.
    center_classes : bool, default=True
        Whether the networks learn the differences from each class's mean series,
        rather than the whole series. If the generator then starts to copy a small
        training set, the differences of each class are mixed at random to prevent it.
    n_candidates : int, default=20
        Series that are generated for each one that is returned. k-means++ keeps those
        that cover the other candidates best, without looking at the original series.
        With 1, new series are independent, and so leave parts of a class uncovered.
    $others

    See Also
    --------
    ConditionalVAE : Generates smoother series, with a variational autoencoder.
    LSTMAutoencoder : Changes a given series in the code space of an autoencoder.
    skts.augmentation.GaussianSampler : Draws from a Gaussian model of each class.

    Notes
    -----
    The network learns how a class varies from that class's own series. So the new
    series of a class with one member are near copies of it.

    References
    ----------
    Mirza and Osindero, "Conditional generative adversarial nets", arXiv:1411.1784.

    Mescheder, Geiger and Nowozin, "Which training methods for GANs do actually
    converge?", ICML 2018.

    Karras et al., "Training generative adversarial networks with limited data",
    NeurIPS 2020.

    Li and Malik, "Implicit maximum likelihood estimation", arXiv:1809.09087.

    Examples
    --------
    >>> from skts.deep import ConditionalGAN
    >>> X, y = [[0, 1, 2, 3], [3, 2, 1, 0]], ["up", "down"]
    >>> ConditionalGAN(max_updates=5).fit_resample(X, y)[1]
    ['up', 'down', 'up', 'down']
    """

    latent_size: rules.PositiveInt = 16
    n_filters: rules.PositiveInt = 32
    _: KW_ONLY
    architecture: Annotated[str, rules.one_of(*GENERATORS)] = "recurrent"
    discriminator: Annotated[str, rules.one_of(*DISCRIMINATORS)] = "dense"
    gradient_penalty: rules.NonNegative = 0.05
    coverage_weight: rules.NonNegative = 3.0
    center_classes: bool = True
    n_candidates: rules.PositiveInt = 20
    learning_rate: float = 5e-3

    def _make_recipe(self) -> Recipe:
        # For some lengths, cuFFT fails during the capture of a CUDA graph.
        is_capturable = self.architecture != "spectrogram"
        return Recipe.from_estimator(
            self, betas=(0.0, 0.9), is_capturable=is_capturable
        )

    def _build_network(
        self, series: Tensor, labels: Tensor, n_classes: int
    ) -> nn.Module:
        sizes = series.shape[1:], n_classes, int(self.n_filters)
        gan = GAN(
            GENERATORS[self.architecture](*sizes, self.latent_size),
            DISCRIMINATORS[self.discriminator](*sizes),
            self.latent_size,
            float(self.gradient_penalty),
            float(self.coverage_weight),
        )
        if self.center_classes:
            return ClassCentered(gan, series, labels, n_classes)
        return gan

    def _make_codes(
        self, network: nn.Module, series: Tensor, context: Context
    ) -> Tensor:
        shape = len(series), self.n_candidates, network.latent_size
        candidates, target_labels = (
            draw_normal(shape, series),
            context.labels[context.sources],
        )
        codes = candidates[:, 0].clone()
        for label in np.unique(target_labels).tolist() if self.n_candidates > 1 else []:
            members = np.flatnonzero(target_labels == label)
            for part in iter_chunks(len(members), _SELECTION_CHUNK_SIZE):
                rows = members[part]
                codes[rows] = _select_covering_codes(
                    network, candidates[rows], label, context.rng
                )
        return codes


def _select_covering_codes(
    network: nn.Module, candidates: Tensor, label: int, rng: np.random.Generator
) -> Tensor:
    """Return ``len(candidates)`` of the codes, whose series lie near all the others."""
    codes = candidates.flatten(0, 1)
    labels = torch.full([len(codes)], label, device=codes.device)
    chunks = iter_chunks(len(codes), INFERENCE_BATCH_SIZE)
    series = torch.cat(
        [network.decode(codes[chunk], labels[chunk]).cpu() for chunk in chunks]
    )
    points = series.flatten(1).numpy()
    if points.shape[1] > _N_DIRECTIONS:
        shape = points.shape[1], _N_DIRECTIONS
        points = points @ rng.standard_normal(shape, dtype=np.float32)
    _, chosen = kmeans_plusplus(
        points.astype(float),
        len(candidates),
        random_state=draw_seed(rng),
        n_local_trials=_N_TRIALS,
    )
    return codes[rng.permutation(chosen)]
