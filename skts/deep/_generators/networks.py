"""The generators' torch modules. Series are ``(n_series, length, n_channels)``."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from skts.deep._layers import Convolution, make_lstm
from skts.deep._training.randomness import draw_normal

_WIDTH = 5
_N_FREQUENCIES = 6
_DRAWS_PER_SERIES = 4
# A new series is a near copy below this share of the distance between neighbours.
_COPY_RATIO = 0.6
_MIXING_STEP, _MAX_MIXING = 0.02, 0.8


class _Conditional(nn.Module):
    def __init__(self, n_classes: int) -> None:
        super().__init__()
        self.register_buffer("one_hot", torch.eye(n_classes))


class ConvEncoder(_Conditional):
    """Two strided convolutions of a series and its label, then a linear map."""

    def __init__(
        self, shape: tuple[int, int], n_classes: int, n_filters: int, n_out: int
    ) -> None:
        super().__init__(n_classes)
        length, n_channels = shape
        self.layers = nn.Sequential(
            nn.Conv1d(n_channels + n_classes, n_filters, _WIDTH, 2, _WIDTH // 2),
            nn.LeakyReLU(0.2),
            nn.Conv1d(n_filters, 2 * n_filters, _WIDTH, 2, _WIDTH // 2),
            nn.LeakyReLU(0.2),
            nn.Flatten(),
            nn.Linear(2 * n_filters * math.ceil(length / 4), n_out),
        )

    def forward(self, series: Tensor, labels: Tensor) -> Tensor:
        planes = self.one_hot[labels][..., None].expand(-1, -1, series.shape[1])
        return self.layers(torch.cat([series.mT, planes], dim=1))


class ConvDecoder(_Conditional):
    """The mirror of `ConvEncoder`: a linear map, then two upsampling convolutions."""

    def __init__(
        self, shape: tuple[int, int], n_classes: int, n_filters: int, n_in: int
    ) -> None:
        super().__init__(n_classes)
        self.length, n_channels = shape
        self.start = math.ceil(self.length / 4), 2 * n_filters
        self.project = nn.Linear(n_in + n_classes, math.prod(self.start))
        self.stages = nn.ModuleList(
            Convolution(n_maps, n_filters, _WIDTH)
            for n_maps in (2 * n_filters, n_filters)
        )
        self.output = nn.Linear(n_filters, n_channels)

    def forward(self, codes: Tensor, labels: Tensor) -> Tensor:
        # Scaled so that the label weighs as much as the whole code.
        label_codes = self.one_hot[labels] * codes.shape[1] ** 0.5
        series = self.project(torch.cat([codes, label_codes], dim=1))
        series = functional.leaky_relu(series, 0.2).unflatten(1, self.start)
        for stage in self.stages:
            doubled = series.repeat_interleave(2, dim=1)
            series = functional.leaky_relu(stage(doubled), 0.2)
        return self.output(series[:, : self.length])


class VariationalAutoencoder(nn.Module):
    """A conditional VAE, whose KL term ramps in over its first `n_ramp` updates."""

    def __init__(
        self,
        shape: tuple[int, int],
        n_classes: int,
        n_filters: int,
        latent_size: int,
        kl_weight: float,
        n_ramp: float,
    ) -> None:
        super().__init__()
        self.encode = ConvEncoder(shape, n_classes, n_filters, 2 * latent_size)
        self.decode = ConvDecoder(shape, n_classes, n_filters, latent_size)
        self.latent_size = latent_size
        self.kl_weight, self.n_ramp, self.n_updates = kl_weight, n_ramp, 0

    def compute_losses(self, series: Tensor, labels: Tensor) -> dict[str, Tensor]:
        mean, log_variance = self.encode(series, labels).chunk(2, dim=1)
        codes = mean + draw_normal(mean.shape, mean) * (log_variance / 2).exp()
        error = (self.decode(codes, labels) - series).square().sum() / len(series)
        terms = mean.square() + log_variance.exp() - log_variance - 1
        divergence = terms.sum() / (2 * len(series))
        self.n_updates += 1
        weight = self.kl_weight * min(1, self.n_updates / self.n_ramp)
        return {
            "loss": error + weight * divergence,
            "squared_error": error,
            "kl_divergence": divergence,
        }


class GAN(nn.Module):
    """A conditional generator and its discriminator, which one loss updates at once."""

    def __init__(
        self,
        generator: nn.Module,
        discriminator: nn.Module,
        latent_size: int,
        gradient_penalty: float,
        coverage_weight: float,
    ) -> None:
        super().__init__()
        self.decode, self.discriminate = generator, discriminator
        self.latent_size = latent_size
        self.gradient_penalty, self.coverage_weight = gradient_penalty, coverage_weight

    def compute_logits(self, series: Tensor, labels: Tensor) -> Tensor:
        # An output for each class keeps the generator to its labels.
        return self.discriminate(series, labels).gather(1, labels[:, None])

    def compute_losses(self, series: Tensor, labels: Tensor) -> dict[str, Tensor]:
        codes = draw_normal((len(series), self.latent_size), series)
        if self.coverage_weight:
            # Implicit maximum likelihood: no original may be far from all new series.
            codes = torch.cat([codes, self._draw_nearest_codes(series, labels)])
            fakes, nearest = self.decode(codes, labels.repeat(2)).chunk(2)
            distance = (nearest - series).flatten(1).norm(dim=1).mean()
            generator = self.coverage_weight * distance / series[0].numel() ** 0.5
        else:
            fakes, generator = self.decode(codes, labels), 0
        discriminator = self._compute_discriminator_loss(series, fakes.detach(), labels)
        # The generator's loss must pass through the discriminator without moving it.
        self.discriminate.requires_grad_(False)
        generator = (
            generator + functional.softplus(-self.compute_logits(fakes, labels)).mean()
        )
        self.discriminate.requires_grad_(True)
        return {
            "loss": discriminator + generator,
            "discriminator_loss": discriminator,
            "generator_loss": generator,
        }

    def _compute_discriminator_loss(
        self, series: Tensor, fakes: Tensor, labels: Tensor
    ) -> Tensor:
        both = torch.cat([series, fakes]).requires_grad_()
        logits = self.compute_logits(both, labels.repeat(2))
        real, fake = logits.chunk(2)
        loss = (functional.softplus(-real) + functional.softplus(fake)).mean()
        if not self.gradient_penalty:
            return loss
        (gradients,) = torch.autograd.grad(logits.sum(), both, create_graph=True)
        # Squared distances grow with the size of a series, so the weight does too.
        weight = self.gradient_penalty * series[0].numel()
        return loss + weight * gradients.square().sum() / len(both)

    @torch.no_grad()
    def _draw_nearest_codes(self, series: Tensor, labels: Tensor) -> Tensor:
        """Draw codes, and return for each series the one that comes nearest to it."""
        drawn_labels = labels.repeat(_DRAWS_PER_SERIES)
        codes = draw_normal((len(drawn_labels), self.latent_size), series)
        drawn = self.decode(codes, drawn_labels)
        distances = torch.cdist(series.flatten(1), drawn.flatten(1))
        distances.masked_fill_(labels[:, None] != drawn_labels, math.inf)
        return codes[distances.argmin(dim=1)]


class ClassCentered(nn.Module):
    """A GAN of the differences between series and their class's mean.

    They are scaled to unit variance in each channel. Otherwise the variation within
    classes is too small for the discriminator to see, beside the shape that they share.

    A few series are soon memorised. So while the generator makes near copies, a
    rising share of each difference is replaced by a random mix of its class's others.
    This is adaptive discriminator augmentation, with the classes' covariances kept.
    """

    def __init__(
        self, gan: GAN, series: Tensor, labels: Tensor, n_classes: int
    ) -> None:
        super().__init__()
        self.gan, self.latent_size = gan, gan.latent_size
        sums = series.new_zeros(n_classes, *series.shape[1:])
        sizes = labels.bincount(minlength=n_classes).clamp(min=1)
        means = sums.index_add_(0, labels, series) / sizes[:, None, None]
        variances = (series - means[labels]).square().mean(dim=(0, 1))
        self.register_buffer("means", means)
        self.register_buffer("scale", variances.sqrt().clamp(min=1e-6))
        self.register_buffer("mixing", torch.zeros([]))

    def compute_losses(self, series: Tensor, labels: Tensor) -> dict[str, Tensor]:
        differences = (series - self.means[labels]) / self.scale
        rows, same_class = differences.flatten(1), labels[:, None] == labels
        self._adapt_mixing(rows, labels, same_class)
        weights = draw_normal(same_class.shape, rows) * same_class
        mix = weights @ rows / same_class.sum(dim=1, keepdim=True).sqrt()
        mixed = (1 - self.mixing**2).sqrt() * rows + self.mixing * mix
        return self.gan.compute_losses(mixed.view(series.shape), labels)

    def decode(self, codes: Tensor, labels: Tensor) -> Tensor:
        return self.gan.decode(codes, labels) * self.scale + self.means[labels]

    @torch.no_grad()
    def _adapt_mixing(self, rows: Tensor, labels: Tensor, same_class: Tensor) -> None:
        """Mix more if most new series are near copies, and otherwise less."""
        fakes = self.gan.decode(
            draw_normal((len(rows), self.latent_size), rows), labels
        )
        from_fakes, between = (
            torch.cdist(points, rows).where(same_class, math.inf)
            for points in (fakes.flatten(1), rows)
        )
        limits = _COPY_RATIO * between.fill_diagonal_(math.inf).amin(dim=1)
        votes = (limits - from_fakes.amin(dim=1)).sign() * limits.isfinite()
        self.mixing.add_(_MIXING_STEP * votes.mean()).clamp_(0, _MAX_MIXING)


class SequenceAutoencoder(nn.Module):
    """An LSTM that encodes a series, and one that decodes it from the code."""

    def __init__(self, shape: tuple[int, int], n_units: int) -> None:
        super().__init__()
        self.length, n_channels = shape
        self.encoder = make_lstm(n_channels, n_units)
        self.decoder = make_lstm(n_units + 2 * _N_FREQUENCIES, n_units)
        self.output = nn.Linear(n_units, n_channels)
        phases = torch.linspace(0, math.pi, self.length).outer(
            2.0 ** torch.arange(_N_FREQUENCIES)
        )
        self.register_buffer("clock", torch.cat([phases.sin(), phases.cos()], dim=1))

    def encode(self, series: Tensor) -> Tensor:
        # Read backwards, what the decoder needs first is what the encoder saw last.
        return self.encoder(series.flip(1))[0][:, -1]

    def decode(self, codes: Tensor, labels: Tensor | None = None) -> Tensor:
        # Without this positional encoding an LSTM settles, and long series end flat.
        clock = self.clock.expand(len(codes), -1, -1)
        inputs = torch.cat([codes[:, None].expand(-1, self.length, -1), clock], dim=2)
        return self.output(self.decoder(inputs)[0])

    def compute_losses(self, series: Tensor, labels: Tensor) -> dict[str, Tensor]:
        return {"loss": functional.mse_loss(self.decode(self.encode(series)), series)}
