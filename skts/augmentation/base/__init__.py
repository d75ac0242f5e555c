"""The base class of every resampler, and what its hook works with."""

from skts._core import Batch
from skts.augmentation.base._context import Context
from skts.augmentation.base._limits import Limits, infer_bounds, infer_grids
from skts.augmentation.base._resampler import BaseResampler, BaseTransformation
from skts.augmentation.base._sampler import BaseSampler
from skts.augmentation.base._sampling import (
    CopyCount,
    Strategy,
    count_new_series,
    draw_distinct_integers,
    draw_even_sources,
    order_sources,
)
from skts.augmentation.base._states import States
from skts.augmentation.base._subsets import (
    augment_where,
    deduplicate_series,
    iter_series_chunks,
)

__all__ = [
    "BaseResampler",
    "BaseSampler",
    "BaseTransformation",
    "Batch",
    "Context",
    "CopyCount",
    "Limits",
    "States",
    "Strategy",
    "augment_where",
    "count_new_series",
    "deduplicate_series",
    "draw_distinct_integers",
    "draw_even_sources",
    "infer_bounds",
    "infer_grids",
    "iter_series_chunks",
    "order_sources",
]
