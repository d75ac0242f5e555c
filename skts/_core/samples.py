"""What sets of series, of irregular records and of images have in common."""

from collections.abc import Iterator
from typing import Any, Protocol, Self

from skts._core.batch import IntArray


class Samples(Protocol):
    """Samples in their internal form, such as a `Batch`: all that training needs."""

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[Any]:
        """Yield each sample, in a form that users may give."""

    @property
    def lengths(self) -> IntArray:
        """Number of steps, triplets or pixels of each sample."""

    def take(self, rows: IntArray) -> Self:
        """Return a copy of the samples at `rows`."""

    def join(self, other: Self) -> Self:
        """Return these samples followed by the `other` ones."""


class MutableSamples(Samples, Protocol):
    """Samples that a resampler can change in place."""

    def view(self, rows: slice) -> Self:
        """Return consecutive samples, sharing their memory."""

    def put(self, rows: IntArray, new: Self) -> None:
        """Overwrite the samples at `rows` with `new` ones of the same lengths."""
