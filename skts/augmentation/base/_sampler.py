"""What imbalanced-learn requires of a sampler, without importing that library.

Importing it is slow. A late import also breaks the metadata requests that are already
set on other estimators, so a lazy import is no alternative.
"""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import InputTags, Tags
from sklearn.utils.metadata_routing import UNCHANGED

from skts._core import SeriesEstimator


@dataclass
class FrameInputTags(InputTags):
    dataframe: bool = True


@dataclass
class SamplerTags:
    sample_indices: bool = False
    mixes_series: bool = True


@dataclass
class ResamplerTags(Tags):
    sampler_tags: SamplerTags = field(default_factory=SamplerTags)


class BaseSampler(SeriesEstimator):
    """A step of imbalanced-learn's pipeline that adds or removes series."""

    _estimator_type = "sampler"
    _sampling_type = "over-sampling"  # imbalanced-learn's ensembles read it
    # Metadata routing gives a resampler groups only if the user requests them.
    __metadata_request__fit: ClassVar = {"groups": False}
    __metadata_request__fit_resample: ClassVar = {"groups": False}

    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> NDArray[Any]:
        """Return the names of the input's columns, which resampling keeps.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The names of the columns. None takes those that were seen in `fit`.

        Returns
        -------
        names : ndarray of shape (n_features,)
            The same names.
        """
        return self._check_input_features(input_features)

    def set_fit_resample_request(
        self, *, groups: bool | str | None = UNCHANGED
    ) -> Self:
        """Set whether metadata routing passes `groups` to `fit_resample`.

        Parameters
        ----------
        groups : bool, str or None
            True requests it, and a string requests it under that alias.

        Returns
        -------
        self : object
            The resampler.
        """
        import imblearn  # noqa: F401

        # scikit-learn generates the setter for classes defined after that import.
        class Consumer(BaseEstimator):
            def fit_resample(self, X: Any, y: Any, groups: Any) -> None: ...

        return Consumer.set_fit_resample_request(self, groups=groups)

    def __sklearn_tags__(self) -> Tags:
        return ResamplerTags(
            estimator_type="sampler",
            target_tags=super().__sklearn_tags__().target_tags,
            input_tags=FrameInputTags(three_d_array=True),
        )
