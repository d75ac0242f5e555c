"""Sets of images as input, given by the user or drawn by an encoder."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted
from torch.nn import functional

from skts._core import Batch, FloatArray, IntArray, SeriesEstimator, iter_chunks, rules
from skts.deep._layers import as_tensor
from skts.deep._scaling import Scaler
from skts.deep._training.examples import Augmenter, to_estimator_input

_ENCODER = rules.with_method("transform", "an encoder, such as RecurrencePlot()")
_ENCODER_HINT = (
    " If X holds series, set encoder to an encoder of skts.image, such as "
    "RecurrencePlot(image_size=48)."
)
# Images that will be averaged down are drawn a few at a time, about this many pixels.
_PIXELS_PER_CHUNK = 2**22


@dataclass(eq=False)
class Images:
    """Images as `Samples`. `values` is ``(n_images, height, width, n_channels)``."""

    values: FloatArray

    def __len__(self) -> int:
        return len(self.values)

    def __iter__(self) -> Iterator[FloatArray]:
        return iter(self.values.transpose(0, 3, 1, 2))

    @property
    def lengths(self) -> IntArray:
        return np.full(len(self), self.values[0, ..., 0].size)

    def take(self, rows: IntArray) -> Self:
        return type(self)(self.values[rows])

    def join(self, other: Self) -> Self:
        return type(self)(np.concatenate([self.values, other.values]))

    def to_batch(self) -> Batch:
        """Return each image as a series of its pixels, without a copy."""
        n_channels = self.values.shape[-1]
        return Batch.from_dense(self.values.reshape(len(self), -1, n_channels))

    def to_tensor(
        self, scaler: Scaler, device: torch.device | None = None
    ) -> torch.Tensor:
        """Return standardised ``(n_images, n_channels, height, width)``."""
        return as_tensor(scaler.apply(self.values), device).permute(0, 3, 1, 2)


class BaseImageEstimator(SeriesEstimator):
    """An estimator that takes images of one shape, or series if it has an `encoder`."""

    encoder: Annotated[Any, _ENCODER] | None
    encoder_: Any
    augmenter: Augmenter
    # Images are averaged down to this side.
    _max_side: int | None = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = self.encoder is not None
        return tags

    def _read_inputs(self, X: Any, is_training: bool) -> Any:
        """Return images, except that training series wait for `_fit_encoder`."""
        if not is_training:
            check_is_fitted(self)
            if self.encoder_ is None:
                return self._read_images(X, is_training=False)
            return self._encode_inputs(self._read_new(X)[0])
        if self.encoder is not None:
            return self._read_training(X)[0]
        self._check_parameters()
        if self.augmenter is not None:
            raise ValueError(
                f"The augmenter changes series, but {type(self).__name__} has no "
                "encoder, so it takes images. Set its encoder, for example to "
                "RecurrencePlot(image_size=48), and pass the series themselves."
            )
        return self._read_images(X, is_training=True)

    def _fit_encoder(self, training: Any) -> Any:
        self.encoder_ = None
        if self.encoder is None:
            return training
        self.encoder_ = clone(self.encoder)
        self.encoder_.fit(to_estimator_input(training, self._channel_names))
        return self._encode_images(training, is_training=True)

    def _encode_inputs(self, inputs: Any) -> Any:
        if self.encoder_ is None:
            return inputs
        return self._encode_images(inputs, is_training=False)

    def _encode_images(self, series: Batch, is_training: bool) -> Images:
        """Return the encoder's images, without holding all of them at full size."""
        n_pixels = series.n_channels * series.max_length**2
        size = _PIXELS_PER_CHUNK // n_pixels if self._max_side else len(series)
        rows, parts = np.arange(len(series)), list[Images]()
        for part in iter_chunks(len(series), size):
            chunk = to_estimator_input(series.take(rows[part]), self._channel_names)
            is_first = is_training and not parts
            parts.append(self._read_images(self.encoder_.transform(chunk), is_first))
        return Images(np.concatenate([part.values for part in parts]))

    def _read_images(self, X: ArrayLike, is_training: bool) -> Images:
        """Check images. In training, set `image_shape_`."""
        name = type(self).__name__
        images = check_array(
            X,
            dtype=[np.float64, np.float32],
            allow_nd=True,
            ensure_2d=False,
            input_name="X",
        )
        if images.ndim not in (3, 4) or images.size == 0:
            found = "X has" if self.encoder is None else "The encoder's output has"
            remedy = _ENCODER_HINT if self.encoder is None else ""
            raise ValueError(
                f"{found} shape {images.shape}, but {name} needs images of shape "
                "(n_images, height, width) or (n_images, n_channels, height, width). "
                f"An encoder must not have flatten=True.{remedy}"
            )
        images = images.reshape(len(images), -1, *images.shape[-2:])
        if is_training:
            self.image_shape_ = images.shape[1:]
        elif images.shape[1:] != self.image_shape_:
            raise ValueError(
                f"X has images of shape {images.shape[1:]}, but {name} was fitted on "
                f"images of shape {self.image_shape_}. Give the encoder a fixed "
                "image_size."
            )
        if self._max_side is not None and max(images.shape[2:]) > self._max_side:
            images = _downsample_images(images, self._max_side)
        return Images(np.ascontiguousarray(images.transpose(0, 2, 3, 1)))

    def _check_side(self, smallest: int, parameter: str) -> None:
        """Refuse training images that the layers would shrink to nothing."""
        _, height, width = self.image_shape_
        if min(height, width) < smallest:
            remedy = _ENCODER_HINT if self.encoder is None else ""
            raise ValueError(
                f"The images are {height} x {width} pixels, but this "
                f"{type(self).__name__} needs a side of at least {smallest}. Raise the "
                f"encoder's image_size, or lower {parameter}.{remedy}"
            )


def _downsample_images(images: FloatArray, side: int) -> FloatArray:
    """Average ``(n_images, n_channels, height, width)`` to at most `side` each way."""
    shape = min(images.shape[2], side), min(images.shape[3], side)
    # Measured from one of its pixels, a constant image stays exactly constant.
    corners = images[..., :1, :1]
    means = [
        functional.adaptive_avg_pool2d(torch.from_numpy(image - corner), shape).numpy()
        for image, corner in zip(images, corners, strict=True)
    ]
    return np.array(means) + corners
