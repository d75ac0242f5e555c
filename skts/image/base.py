"""What the image encoders share: sizes, layouts, threads and feature names."""

import math
import numbers
from abc import ABC, abstractmethod
from dataclasses import KW_ONLY
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from skts._core import (
    Batch,
    FloatArray,
    IntArray,
    Layout,
    SeriesEstimator,
    SeriesLike,
    check_memory,
    estimator,
    iter_chunks,
    map_threads,
    rules,
    shared_docs,
)
from skts._validation import SeriesTransformerMixin

type Scope = Literal["series", "training"]

_TASK_VALUES = 2**16
_TASK_PIXELS = 2**22


def to_pyts_steps(span: float, length: int) -> int:
    """Turn steps or a share into steps. A share rounds up exactly as in pyts."""
    return int(span) if isinstance(span, numbers.Integral) else math.ceil(span * length)


def _is_precision(value: Any) -> bool:
    is_name = isinstance(value, str | type | np.dtype)
    return is_name and value in ("float32", "float64", np.float32, np.float64, float)


_PRECISION = rules.Rule("float32 or float64", _is_precision)


@estimator
class BaseImageEncoder(SeriesTransformerMixin, SeriesEstimator, ABC):
    """A transformer from series to square images of one size.

    A subclass declares `image_size` and `flatten`, and has the three private hooks.
    """

    _: KW_ONLY
    dtype: Annotated[DTypeLike, _PRECISION] | None = None
    n_jobs: int | None = None
    verbose: bool = False

    flatten = False
    _is_stack: ClassVar = False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = [
            np.dtype(self.dtype or input_dtype).name
            for input_dtype in ("float64", "float32")
        ]
        return tags

    @abstractmethod
    def _fit_encoding(self, batch: Batch) -> int:
        """Learn from the training series, and return the side of the images."""

    @abstractmethod
    def _name_images(self) -> list[str]:
        """Name each image of one series."""

    @abstractmethod
    def _draw_images(
        self, curves: FloatArray, images: FloatArray, slots: IntArray
    ) -> None:
        """Write the images of series ``i`` into `images`, from ``slots[i]`` on.

        `curves` is a contiguous ``(n_series, n_channels, length)`` array of float64.
        """

    @shared_docs
    def fit(self, X: SeriesLike, y: ArrayLike | None = None) -> Self:
        """Fix the size of the images, and learn any scaling from the series.

        Parameters
        ----------
        $X
        $ignored_y

        Returns
        -------
        $self
        """
        return self._fit_batch(*self._read_training(X))

    def _fit_batch(self, batch: Batch, layout: Layout) -> Self:
        self._has_channel_axis = layout.has_channel_axis
        self.image_size_ = self._fit_encoding(batch)
        self.image_names_ = self._name_images()
        return self

    @shared_docs
    def transform(self, X: SeriesLike) -> FloatArray:
        """Draw the images of each series.

        Parameters
        ----------
        $X

        Returns
        -------
        images : ndarray of shape (n_series, n_images, image_size, image_size)
            The images, in the order of `image_names_`. If `X` has no channel axis,
            only `CompoundImage` keeps the second axis. With `flatten`, the shape is
            ``(n_series, n_pixels)``.
        """
        batch, layout = self._read_new(X)
        dtype = np.dtype(self.dtype or batch.values.dtype)
        n_images, side = len(self.image_names_), self.image_size_
        check_memory(
            len(batch) * n_images * side**2 * dtype.itemsize,
            f"{len(batch) * n_images:,} image(s) of {side:,} x {side:,} pixels",
            "Lower image_size, or pass fewer series at a time.",
        )
        images = np.empty((len(batch) * n_images, side, side), dtype=dtype)

        def draw_task(task: tuple[IntArray, FloatArray]) -> None:
            rows, block = task
            curves = np.ascontiguousarray(block.mT, dtype=float)
            self._draw_images(curves, images, rows * n_images)

        tasks = [
            (rows[part], block[part])
            for rows, block in batch.iter_blocks(_TASK_VALUES)
            for part in iter_chunks(len(rows), _TASK_PIXELS // (n_images * side**2))
        ]
        map_threads(draw_task, tasks, self.n_jobs, self.verbose, "Drawing images")
        if self.flatten:
            return images.reshape(len(batch), -1)
        if layout.has_channel_axis or self._is_stack:
            return images.reshape(len(batch), n_images, side, side)
        return images

    # Without this method, `set_output` leaves images alone.
    @available_if(lambda self: self.flatten)
    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> NDArray[Any]:
        """Name each pixel after its image, row and column. This needs `flatten`.

        Parameters
        ----------
        input_features : array-like of str, default=None
            If given, they must match the names of the training columns.

        Returns
        -------
        names : ndarray of str, of shape (n_pixels,)
            Names such as ``"gasf_pressure_0_3"``.
        """
        self._check_input_features(input_features)
        steps = range(self.image_size_)
        names = [
            f"{image}_{row}_{column}"
            for image in self.image_names_
            for row in steps
            for column in steps
        ]
        return np.array(names, dtype=object)

    def _name_channels(self, kind: str) -> list[str]:
        if self._channel_names is not None:
            return [f"{kind}_{name}" for name in self._channel_names]
        if self.n_channels_in_ == 1:
            return [kind]
        return [f"{kind}_channel{index}" for index in range(self.n_channels_in_)]
