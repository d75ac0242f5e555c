"""What a resampler, of skts or of any other library, does to the rows."""

import inspect
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import get_tags

from skts._core import IntArray, is_instance
from skts._validation import SampleMetadata


def _only_picks_rows(sampler: Any) -> bool:
    """Tell whether each output row is an input row, named in ``sample_indices_``."""
    return _get_sampler_tag(sampler, "sample_indices", False)


def mixes_series(sampler: Any) -> bool:
    """Tell whether a new series may draw on others than its source."""
    return adds_series(sampler) and _get_sampler_tag(
        sampler, "mixes_series", not _only_picks_rows(sampler)
    )


def adds_series(sampler: Any) -> bool:
    """Tell whether one series may stand behind two output rows."""
    if not hasattr(sampler, "fit_resample") or getattr(sampler, "n_copies", None) == 0:
        return False
    kind = getattr(sampler, "_sampling_type", None)
    removes = kind in ("under-sampling", "clean-sampling")
    repeats = getattr(sampler, "replacement", False)
    return repeats or not (removes and _only_picks_rows(sampler))


def resamples_by_group(sampler: Any) -> bool:
    """Tell whether `fit_resample` takes groups, to keep them apart."""
    return "groups" in inspect.signature(sampler.fit_resample).parameters


def get_source_indices(sampler: Any) -> IntArray | None:
    """Return the input row behind each output row, if a fitted resampler tells it."""
    picks = getattr(sampler, "sample_indices_", None)
    return getattr(sampler, "source_indices_", picks)


def appends_series(sampler: Any) -> bool:
    """Tell an oversampler of imbalanced-learn, whose output starts with its input."""
    return is_instance(sampler, "imblearn.over_sampling.base", "BaseOverSampler")


def describe_foreign_output(
    sampler: Any, metadata: SampleMetadata, y: NDArray[Any], y_new: NDArray[Any]
) -> SampleMetadata | None:
    """Return the metadata of the output of another library's sampler, if it is known.

    `metadata` and `y` describe its input.
    """
    sources, is_appended = get_source_indices(sampler), appends_series(sampler)
    if sources is None and is_appended:
        # A mixed series is never validated against, so its source is arbitrary.
        classes, firsts = np.unique(y, return_index=True)
        new_sources = firsts[classes.searchsorted(y_new[len(y) :])]
        sources = np.append(np.arange(len(y)), new_sources)
    if sources is None:
        return None
    n_kept = len(y) if is_appended else len(sources)
    return metadata.resample(sources, n_kept, mixes_series(sampler))


def _get_sampler_tag(sampler: Any, name: str, default: bool) -> bool:
    tags = get_tags(sampler) if hasattr(sampler, "__sklearn_tags__") else None
    return getattr(getattr(tags, "sampler_tags", None), name, default)
