"""The public form of the splitter."""

from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.model_selection import BaseCrossValidator

from skts._core import (
    IntArray,
    as_entries,
    check_sample_count,
    encode_labels,
    is_class_target,
    put_series_first,
    rules,
)
from skts._validation.containers import read_metadata
from skts._validation.plan import FoldPlan, Split
from skts._validation.units import find_duplicates


class WindowKFold(BaseCrossValidator):
    """Cross-validation for windows and resampled series, without data leakage.

    It holds out whole recordings if most classes occur in several. Otherwise it holds
    out blocks of time, or single series if the times are unknown. Each fold has about
    the same share of each class. See :doc:`/validation`.

    Only original series are tested, each of them once. A series is removed from a
    training part if it overlaps a test window, or if a resampler of skts may have made
    it from a test series. Exact duplicates stay together.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds. There are fewer if there are fewer recordings or groups.

    See Also
    --------
    skts.preprocessing.make_windows : Cuts a log into windows that know their origin.
    sklearn.model_selection.StratifiedGroupKFold : Holds out groups, with no purge.

    Examples
    --------
    >>> import pandas as pd
    >>> from skts.model_selection import WindowKFold
    >>> from skts.preprocessing import make_windows
    >>> log = pd.DataFrame({"flow": [3.0, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7]})
    >>> X, _ = make_windows(log, 4, step=2)
    >>> for train, test in WindowKFold(2).split(X):
    ...     print(train, test)
    [4 5] [0 1 2]
    [0 1] [3 4 5]
    """

    __metadata_request__split: ClassVar = {"groups": True}

    def __init__(self, n_splits: int = 5) -> None:
        rules.check("WindowKFold", {"n_splits": rules.integer(2)}, n_splits=n_splits)
        self.n_splits = n_splits

    def split(
        self, X: Any, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Iterator[Split]:
        """Yield the training rows and the test rows of each fold.

        Parameters
        ----------
        X : array-like of shape (n_series, ...)
            The series, or a table of their features.
        y : array-like of shape (n_series,), default=None
            The class labels, or a regression target.
        groups : array-like of shape (n_series,), default=None
            Series of one group are held out together, in place of the recordings.

        Yields
        ------
        train : ndarray of shape (n_train,)
            The indices of the training series.
        test : ndarray of shape (n_test,)
            The indices of the test series.
        """
        plan, classes = self._build_plan(X, y, groups)
        plan.warn_about_recordings(classes)
        splits = plan.split()
        if len(splits) < 2:
            raise ValueError(
                f"WindowKFold can make only {len(splits)} fold(s) of these series: "
                "they overlap too much, or are copies of each other. Pass more series "
                "or shorter windows. If they come from several files, give each file "
                "its own id."
            )
        for train, _ in splits if len(classes) > 1 else []:
            if len(trained := np.unique(plan.labels[train])) < 2:
                raise ValueError(
                    f"A fold would train on the class {classes[trained].tolist()[0]!r} "
                    "alone, because all the windows of the others are held out or "
                    "overlap the test windows. Record more events of each class, or "
                    "use shorter windows."
                )
        yield from splits

    def get_n_splits(
        self, X: Any = None, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> int:
        """Return the number of folds.

        Parameters
        ----------
        X : array-like of shape (n_series, ...), default=None
            The series. With None, the result is `n_splits`.
        y : array-like of shape (n_series,), default=None
            The class labels, or a regression target.
        groups : array-like of shape (n_series,), default=None
            The groups, as for `split`.

        Returns
        -------
        n_splits : int
            The number of folds that `split` yields.
        """
        if X is None:
            return self.n_splits
        return len(self._build_plan(X, y, groups)[0].split())

    def _build_plan(
        self, X: Any, y: ArrayLike | None, groups: ArrayLike | None
    ) -> tuple[FoldPlan, np.ndarray]:
        X = put_series_first(X)
        n_series = X.shape[0] if hasattr(X, "shape") else len(X)
        classes, labels = _read_strata(y, n_series)
        build_plan = partial(
            FoldPlan.build,
            read_metadata(X, y, n_series),
            groups=groups,
            n_splits=self.n_splits,
        )
        plan = build_plan(labels, duplicates=find_equal_rows(X, labels))
        if plan.unit == "blocks" and len(classes) > self.n_splits:
            # The values of a counter, such as a remaining life, are too short-lived to
            # be cut into blocks: the purge would leave most of them untrained.
            counts = [len(np.unique(labels[train])) for train, _ in plan.split()]
            if 2 * sum(counts) < self.n_splits * len(classes):
                return build_plan(np.zeros_like(labels)), classes[:1]
        return plan, classes


def _read_strata(y: ArrayLike | None, n_series: int) -> tuple[np.ndarray, IntArray]:
    """Return the classes and their codes. A regression has one class."""
    if y is not None:
        entries = as_entries(y)
        check_sample_count(entries, n_series, "y")
        entries = entries.ravel() if entries.size == n_series else entries
        if is_class_target(entries):
            classes, labels = encode_labels(entries)
            if 2 * len(classes) <= n_series:
                return classes, labels
    return np.zeros(1), np.zeros(n_series, dtype=np.int64)


def find_equal_rows(X: Any, labels: IntArray) -> IntArray | None:
    """Find duplicates among numeric series. Other input is not compared."""
    is_listed = isinstance(X, list | tuple | pd.Series)
    if not is_listed and not hasattr(X, "__array__"):
        return None
    rows = X if is_listed else np.asarray(X)
    samples = [
        np.asarray(row)
        for row in rows
        if isinstance(row, list) or hasattr(row, "__array__")
    ]
    if len(samples) < len(labels) or any(row.dtype == object for row in samples):
        return None
    return find_duplicates(samples, labels)
