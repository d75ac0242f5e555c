"""The base of every estimator that takes records, and their internal form."""

from abc import ABC, abstractmethod
from typing import Any, Self

from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skts._core import FloatArray, SeriesEstimator, StaticEncoder, shared_docs
from skts._validation import SeriesTransformerMixin
from skts.irregular._masks import draw_geometric_mask
from skts.irregular._records import (
    Records,
    RecordsLike,
    compute_safe_scales,
    read_records,
)
from skts.irregular._series import encode_statics, fit_static_encoder


class BaseRecordsEstimator(SeriesEstimator):
    """An estimator with declared parameter rules, that takes a list of records."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = tags.input_tags.three_d_array = False
        return tags


class BaseRecordsTransformer(SeriesTransformerMixin, BaseRecordsEstimator, ABC):
    """A transformer from records to an array, whose `fit_transform` reads them once."""

    @shared_docs
    def fit(self, X: RecordsLike, y: Any = None) -> Self:
        """Learn the variables and their statistics from the training records.

        Parameters
        ----------
        $records
        $ignored_y

        Returns
        -------
        $self
        """
        self._check_parameters()
        self._fit(X)
        return self

    @shared_docs
    def fit_transform(self, X: RecordsLike, y: Any = None) -> FloatArray:
        """Fit to the training records, and then transform them.

        Parameters
        ----------
        $records
        $ignored_y

        Returns
        -------
        X_new : ndarray of shape (n_records, ...)
            The result of `transform` for `X`.
        """
        self._check_parameters()
        return self._make_output(self._fit(X))

    @shared_docs
    def transform(self, X: RecordsLike) -> FloatArray:
        """Turn records into an array.

        Parameters
        ----------
        $records

        Returns
        -------
        X_new : ndarray of shape (n_records, ...)
            `ToGrid` gives the shape ``(n_records, n_steps, n_channels)``, and
            `SummaryFeatures` the shape ``(n_records, n_columns)``.
        """
        check_is_fitted(self)
        return self._make_output(self._read_input(X))

    @abstractmethod
    def _fit(self, X: RecordsLike) -> Any:
        """Set the fitted attributes, and return what `_read_input` would."""

    @abstractmethod
    def _read_input(self, X: RecordsLike) -> Any:
        """Check records, and convert them for `_make_output`."""

    @abstractmethod
    def _make_output(self, converted: Any, /) -> FloatArray:
        """Return the transformed records."""
