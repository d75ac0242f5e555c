"""A table of summary statistics from irregular records."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from skts._core import (
    FloatArray,
    IntArray,
    check_memory,
    estimator,
    helper,
    jit,
    rules,
)
from skts.irregular._records import (
    RecordsLike,
    check_records,
    collect_names,
    iter_record_chunks,
)
from skts.irregular._series import (
    IrregularSeries,
    Name,
    encode_statics,
    fit_static_encoder,
)
from skts.irregular.base import BaseRecordsTransformer

STATISTICS = (
    "count",
    "mean",
    "std",
    "min",
    "max",
    "first",
    "last",
    "slope",
    "first_time",
    "last_time",
)
_COUNT, _MEAN, _STD, _MIN, _MAX, _FIRST, _LAST, _SLOPE, _START, _END = range(10)
_MEAN_TIME, _TIME_SQUARES, _TOTAL_COUNT, _N_SUMS = range(10, 14)


@estimator
class SummaryFeatures(BaseRecordsTransformer):
    """Summarise each irregular record as one row of a table, for any classifier.

    The columns are summary statistics of each variable, and then the static features,
    with categories one-hot encoded. Variables, static features and categories
    that no training record has are ignored. The statistics keep each variable's unit,
    so put a :class:`sklearn.preprocessing.StandardScaler` before a linear model.

    Parameters
    ----------
    statistics : sequence of str, default=None
        Any of ``"count"``, ``"mean"``, ``"std"``, ``"min"``, ``"max"``, ``"first"``,
        ``"last"``, ``"slope"`` (of the least-squares line over time), ``"first_time"``
        and ``"last_time"``. None is all of them. One observation has a standard
        deviation and a slope of 0.
    impute : bool, default=True
        Whether to fill missing entries with the training mean of their column. An entry
        is missing if a record lacks a variable or a numeric static feature. If False,
        it is NaN, which tree ensembles accept. The count of an absent variable is 0.

    Attributes
    ----------
    variables_ : tuple
        The variables of the training records, sorted.
    means_ : ndarray of shape (n_columns,)
        The training mean of each column.

    See Also
    --------
    ToGrid : Turns records into evenly spaced series instead.
    skts.deep.PAITSClassifier : Learns from the triplets themselves.

    Examples
    --------
    >>> from skts.irregular import IrregularSeries, SummaryFeatures
    >>> X = [
    ...     IrregularSeries([0, 2], ["HR", "HR"], [70, 80], {"unit": "A"}),
    ...     IrregularSeries([], [], [], {"unit": "B"}),
    ... ]
    >>> summary = SummaryFeatures(["count", "slope"]).set_output(transform="pandas")
    >>> summary.fit_transform(X)
       HR_count  HR_slope  unit_A  unit_B
    0       2.0       5.0     1.0     0.0
    1       0.0       5.0     0.0     1.0
    """

    statistics: Sequence[Annotated[str, rules.one_of(*STATISTICS)]] | None = None
    impute: bool = True

    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> NDArray[Any]:
        """Return the names of the columns, such as ``HR_mean`` and ``unit_A``.

        Parameters
        ----------
        input_features : None
            Ignored, since records have no columns.

        Returns
        -------
        names : ndarray of str, of shape (n_columns,)
            The name of each column that `transform` returns.
        """
        check_is_fitted(self)
        names = [
            f"{variable}_{STATISTICS[statistic]}"
            for variable in self.variables_
            for statistic in self._chosen
        ]
        seen: Counter[str] = Counter()
        distinct = []
        for name in names + self._statics.names:
            distinct.append(f"{name}.{seen[name]}" if seen[name] else name)
            seen[name] += 1
        return np.array(distinct, dtype=object)

    def _fit(self, X: RecordsLike) -> FloatArray:
        series = check_records(X)
        requested = STATISTICS if self.statistics is None else self.statistics
        self._chosen = np.array(list(map(STATISTICS.index, dict.fromkeys(requested))))
        self._statics = fit_static_encoder([record._statics for record in series])
        candidates = collect_names(series)
        table, is_observed = self._compute_table(series, candidates)
        self.variables_ = tuple(compress(candidates, is_observed))
        if not is_observed.all():
            unobserved = np.flatnonzero(~is_observed.repeat(len(self._chosen)))
            table = np.ascontiguousarray(np.delete(table, unobserved, axis=1))
        if not table.size:
            raise ValueError(
                "The training records have no triplets and no static features, so "
                "there is nothing to summarise."
            )
        sums = np.zeros((2, table.shape[1]))
        _sum_columns(table, sums)
        self.means_ = sums[0] / sums[1]
        return table

    def _read_input(self, X: RecordsLike) -> FloatArray:
        return self._compute_table(check_records(X), self.variables_)[0]

    def _make_output(self, table: FloatArray) -> FloatArray:
        if self.impute:
            _fill_columns(table, self.means_)
        return table

    def _compute_table(
        self, series: list[IrregularSeries], variables: tuple[Name, ...]
    ) -> tuple[FloatArray, NDArray[np.bool_]]:
        """Return the table with its gaps, and which variables any record has."""
        n_dynamic = len(variables) * len(self._chosen)
        shape = len(series), n_dynamic + len(self._statics.names)
        check_memory(8.0 * shape[0] * shape[1], "The table", "Choose fewer statistics.")
        table, statics = np.empty(shape), [record._statics for record in series]
        table[:, n_dynamic:] = encode_statics(self._statics, statics)
        sums = np.zeros((len(variables), _N_SUMS))
        for rows, chunk in iter_record_chunks(series):
            part = chunk.select_variables(variables)
            triplets = part.times, part.codes, part.values, part.offsets
            _compute_statistics(*triplets, self._chosen, sums, table[rows])
        return table, sums[:, _TOTAL_COUNT] > 0


@jit
def _compute_statistics(
    times: FloatArray,
    codes: IntArray,
    values: FloatArray,
    offsets: IntArray,
    statistic_indices: IntArray,
    sums: FloatArray,
    table: FloatArray,
) -> None:
    for row in range(len(table)):
        for code in range(len(sums)):
            sums[code, _COUNT] = 0
        # Unsigned indices spare Numba's check for negative ones.
        for index in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            _add_triplet(sums[np.uint64(codes[index])], times[index], values[index])
        for code in range(len(sums)):
            _finalize_statistics(sums[code])
            for position in range(len(statistic_indices)):
                column = np.uint64(code * len(statistic_indices) + position)
                table[row, column] = sums[code, np.uint64(statistic_indices[position])]


@helper
def _add_triplet(sums: FloatArray, time: float, value: float) -> None:
    """Count a triplet in. Sums run from the first one, which keeps them small."""
    if sums[_COUNT] == 0:
        sums[_FIRST] = sums[_MIN] = sums[_MAX] = value
        sums[_START] = time
        sums[_MEAN] = sums[_STD] = sums[_SLOPE] = 0
        sums[_MEAN_TIME] = sums[_TIME_SQUARES] = 0
    else:
        value_delta, time_delta = value - sums[_FIRST], time - sums[_START]
        sums[_MEAN] += value_delta
        sums[_STD] += value_delta * value_delta
        sums[_MIN] = value if value < sums[_MIN] else sums[_MIN]
        sums[_MAX] = value if value > sums[_MAX] else sums[_MAX]
        sums[_SLOPE] += value_delta * time_delta
        sums[_MEAN_TIME] += time_delta
        sums[_TIME_SQUARES] += time_delta * time_delta
    sums[_COUNT] += 1
    sums[_LAST], sums[_END] = value, time


@helper
def _finalize_statistics(sums: FloatArray) -> None:
    """Turn a variable's sums into its statistics."""
    count = sums[_COUNT]
    sums[_TOTAL_COUNT] += count
    if count == 0:
        for statistic in range(_COUNT + 1, _END + 1):
            sums[statistic] = np.nan
    elif count == 1:
        sums[_MEAN] = sums[_FIRST]
    else:
        value_delta, time_delta = sums[_MEAN] / count, sums[_MEAN_TIME] / count
        time_squares = sums[_TIME_SQUARES] - time_delta * sums[_MEAN_TIME]
        cross_products = sums[_SLOPE] - time_delta * sums[_MEAN]
        sums[_MEAN] = sums[_FIRST] + value_delta
        sums[_STD] = np.sqrt(max(sums[_STD] / count - value_delta * value_delta, 0.0))
        sums[_SLOPE] = cross_products / time_squares if time_squares > 0 else 0.0


@jit
def _sum_columns(table: FloatArray, sums: FloatArray) -> None:
    for row in range(len(table)):
        for column in range(table.shape[1]):
            is_known = not np.isnan(table[row, column])
            sums[0, column] += table[row, column] if is_known else 0.0
            sums[1, column] += is_known


@jit
def _fill_columns(table: FloatArray, means: FloatArray) -> None:
    for row in range(len(table)):
        for column in range(table.shape[1]):
            value = table[row, column]
            table[row, column] = means[column] if np.isnan(value) else value
