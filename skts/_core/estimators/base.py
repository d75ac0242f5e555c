"""The base of every estimator that takes series."""

__lazy_modules__ = ["sklearn.metrics"]

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, OneToOneFeatureMixin
from sklearn.callback import CallbackSupportMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from skts._core import rules
from skts._core.batch import Batch, IntArray
from skts._core.inputs.contract import (
    SINGLE_ADVICE,
    SWAP_ADVICE,
    check_training,
    read_batch,
    refuse_column,
)
from skts._core.inputs.frames import is_frame
from skts._core.inputs.labels import as_text, check_label_order, read_labels
from skts._core.inputs.layout import Layout, Names, SeriesLike
from skts._core.migrations import VersionedMixin

# After a fit on one length, a series may be this many times longer or shorter.
_LENGTH_RATIO = 4
# Periods within this ratio are one rate, as estimated from times that jitter.
_PERIOD_RATIO = 1.15
_LENGTH_HINT = (
    "Pass series of a new length as a 3-D array or a list, and cut a recording into "
    "windows with skts.preprocessing.make_windows."
)


class SeriesClassifierMixin(ClassifierMixin):
    """scikit-learn's mixin, for every kind of label that skts reads."""

    def score(
        self, X: SeriesLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the accuracy: the share of the series that are classified correctly.

        Accuracy hides mistakes on a minority class. For imbalanced classes, use
        :func:`sklearn.metrics.balanced_accuracy_score` instead.

        Parameters
        ----------
        X : array-like of shape (n_series, ...)
            The test data, in any form that `predict` accepts.
        y : array-like of shape (n_series,)
            The true labels.
        sample_weight : array-like of shape (n_series,), default=None
            The weight of each series. None gives equal weights.

        Returns
        -------
        accuracy : float
            A number from 0 to 1.
        """
        check_label_order(X, y)
        predicted = as_text(self.predict(X))
        return accuracy_score(as_text(y), predicted, sample_weight=sample_weight)


class SeriesEstimator(VersionedMixin, CallbackSupportMixin, BaseEstimator):
    """An estimator that checks its parameters, and keeps the input contract."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def _check_parameters(self) -> None:
        rules.check(type(self).__name__, rules.get_rules(type(self)), **vars(self))

    @property
    def _channel_names(self) -> Names:
        """The names of the training channels, or None if they had none."""
        names = vars(self).get("channel_names_in_")
        return None if names is None else tuple(names)

    def _read_training(self, X: SeriesLike) -> tuple[Batch, Layout]:
        """Check the parameters and the training series, and record their shape."""
        self._check_parameters()
        batch, layout = read_batch(X)
        check_training(batch, layout)
        self._record_input(batch, layout)
        if layout.is_table and is_frame(X):
            validate_data(self, X, skip_check_array=True)
        return batch, layout

    def _record_input(self, batch: Batch, layout: Layout) -> None:
        names = "feature_names_in_", "channel_names_in_", "_n_series_across", "_period"
        for optional in names:
            self.__dict__.pop(optional, None)
        if layout.period is not None:
            self._period = layout.period
        if layout.channel_names is not None:
            self.channel_names_in_ = np.array(layout.channel_names, dtype=object)
        if layout.is_time_first:
            self._n_series_across = len(batch)
        self.n_features_in_, self.n_channels_in_ = layout.width, batch.n_channels
        self._has_one_width = len(batch.values) == len(batch) * layout.width

    def _read_new(
        self, X: SeriesLike, *, any_length: bool = False
    ) -> tuple[Batch, Layout]:
        """Check series against the training ones, and match their channels by name.

        `any_length` is for methods that have a meaning far from the training length.
        """
        # scikit-learn's checks are slow beside a small job, so they run only if needed.
        if not hasattr(self, "n_channels_in_"):
            check_is_fitted(self)
        batch, layout = read_batch(X, channels=self._channel_names)
        self._check_channel_count(batch, layout)
        if layout.is_table:
            self._check_table(X, batch, layout)
        elif not any_length:
            self._check_lengths(batch, layout)
            self._check_period(layout.period)
        return batch, layout

    def _check_channel_count(self, batch: Batch, layout: Layout) -> None:
        expected = self.n_channels_in_
        if batch.n_channels == expected:
            return
        hint = f"Pass (n_series, n_timestamps, {expected}), as in fit."
        if layout.is_table and layout.width == expected:
            hint += f" {SINGLE_ADVICE}"
        elif layout.has_channel_axis and layout.channel_names is None:
            hint += f" {SWAP_ADVICE}"
        raise ValueError(
            f"X has {batch.n_channels} channel(s), but {type(self).__name__} was "
            f"fitted on {self._channel_names or expected}. {hint}"
        )

    def _check_table(self, X: SeriesLike, batch: Batch, layout: Layout) -> None:
        """Require the training columns of a table, as everywhere in scikit-learn."""
        has_same_width = layout.width == self.n_features_in_
        has_names = hasattr(self, "feature_names_in_")
        may_differ = is_frame(X) or not has_same_width
        if has_names or (self._has_one_width and may_differ):
            try:
                validate_data(self, X, reset=False, skip_check_array=True)
            except ValueError as error:
                hint = SINGLE_ADVICE if layout.width == 1 else _LENGTH_HINT
                raise ValueError(f"{error} {hint}") from None
        if not has_same_width:
            refuse_column(batch, layout)

    def _check_lengths(self, batch: Batch, layout: Layout) -> None:
        """Refuse series that cannot be what the estimator has learned from."""
        length = self.n_features_in_
        if layout.is_time_first and layout.width != length:
            self._refuse_split_in_time(batch)
        if not self._has_one_width:
            return
        shortest = batch.lengths.min() if batch.is_ragged else batch.max_length
        is_long = batch.max_length > _LENGTH_RATIO * length
        if is_long or _LENGTH_RATIO * shortest < length:
            row = batch.lengths.argmax() if is_long else batch.lengths.argmin()
            raise ValueError(
                f"Series {row} of X has {batch.lengths[row]} step(s), but "
                f"{type(self).__name__} was fitted on series of {length} steps. Cut a "
                "recording into windows of that length, with "
                "skts.preprocessing.make_windows."
            )

    def _check_period(self, period: Any) -> None:
        fitted = vars(self).get("_period")
        if period is None or fitted is None:
            return
        new, old = (
            pd.Timedelta(interval) if interval.dtype.kind == "m" else interval.item()
            for interval in (period, fitted)
        )
        is_comparable = isinstance(new, pd.Timedelta) == isinstance(old, pd.Timedelta)
        if is_comparable and max(new / old, old / new) > _PERIOD_RATIO:
            given = str(old) if isinstance(old, pd.Timedelta) else old
            raise ValueError(
                f"The time steps of X are {new} apart, but {type(self).__name__} was "
                f"fitted on steps {old} apart. Pass period={given!r} to make_windows "
                "or from_frame. If only the unit of the times differs, convert them."
            )

    def _refuse_split_in_time(self, batch: Batch) -> None:
        # With no `y` to count, scikit-learn's splitters cut any first dimension.
        if vars(self).get("_n_series_across") == len(batch):
            raise ValueError(
                "X seems to have been split along time, and not into sets of series: "
                "time is its first dimension, and it has as many series as in fit but "
                'another length. Before you split it, call X.transpose("series", ...).'
            )

    def _check_input_features(self, input_features: ArrayLike | None) -> NDArray[Any]:
        """Return the training columns' names, which `input_features` must match."""
        return OneToOneFeatureMixin.get_feature_names_out(self, input_features)

    def _read_labels(
        self, y: ArrayLike | None, n_series: int
    ) -> tuple[NDArray[Any], IntArray]:
        return read_labels(y, n_series, type(self).__name__)
