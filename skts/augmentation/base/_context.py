"""What a resampler's hook is given beside the series that it changes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from skts._core import Batch, FloatArray, IntArray, Layout, MutableSamples
from skts._validation import SampleMetadata


@dataclass
class Context[Data: MutableSamples = Batch]:
    """What a resampler may draw on to make its new series.

    Attributes
    ----------
    training : Batch
        The original series, or irregular records. They must not be changed.
    classes : ndarray
        The sorted class labels; empty if `y` holds none.
    labels : ndarray of int
        Each original's position in `classes`; all zero if there are none.
    groups : ndarray of int
        Each original's group. A new series may draw only on its source's group.
    sources : ndarray of int
        The original behind each new series.
    rng : numpy.random.Generator
        The source of all randomness.
    is_unchanged : bool
        Whether the new series are still exact copies of their sources.
    layout : Layout or None
        How the user gave the original series, while the resampler is being fitted.
    levels : dict
        The sorted levels of each discrete channel, by position.
    origins : Batch or None
        The position that each step of the new series came from, if that is needed. A
        method that moves steps moves these alike: see `moving`.
    regression : ndarray or None
        The originals' regression target, if the method blends it.
    new_regression : ndarray or None
        That of the new series, to be changed in place.
    is_repeated : bool
        Whether the same sources may be given again and again, as by `augment`.
    metadata : SampleMetadata or None
        The sample metadata of the originals, while the resampler is being fitted.
    """

    training: Data
    classes: NDArray[Any]
    labels: IntArray
    groups: IntArray
    sources: IntArray
    rng: np.random.Generator
    is_unchanged: bool = True
    layout: Layout | None = None
    levels: Mapping[int, FloatArray] = field(default_factory=dict)
    origins: Batch | None = None
    regression: FloatArray | None = None
    new_regression: FloatArray | None = None
    is_repeated: bool = False
    metadata: SampleMetadata | None = None

    @property
    def channel_names(self) -> tuple[str, ...] | None:
        """The channels' names, if they have any, while the resampler is fitted."""
        return None if self.layout is None else self.layout.channel_names

    def replace(self, **changes: Any) -> Self:
        """Return a copy with other attributes, faster than `dataclasses.replace`."""
        return type(self)(**vars(self) | changes)

    def moving(self, batch: Batch, rows: slice | None = None) -> list[Batch]:
        """Return all that a change of timing must move alike, whole or at `rows`."""
        batches = [batch] if self.origins is None else [batch, self.origins]
        return batches if rows is None else [series.view(rows) for series in batches]
