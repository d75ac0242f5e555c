"""A regular array from irregular records."""

from dataclasses import KW_ONLY
from typing import Annotated

import numpy as np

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
    Records,
    RecordsLike,
    compute_safe_scales,
    read_records,
)
from skts.irregular._series import encode_statics, fit_static_encoder
from skts.irregular.base import BaseRecordsTransformer

_PAIR = rules.sequence_of(rules.real(), 2)
_FILLS = "forward", "linear", "mean"
_FORWARD, _LINEAR, _MEAN = range(3)


@estimator
class ToGrid(BaseRecordsTransformer):
    """Put irregular series on a grid of evenly spaced time steps.

    The result is an array that every other estimator of skts accepts. Time is cut into
    bins of equal width. Each variable of the training records becomes a channel, which
    holds the mean of its measurements in each bin. Other variables are ignored.

    Parameters
    ----------
    n_steps : int, default=48
        The number of bins, which is the number of time steps in the result.
    span : (float, float), default=None
        The start of the first bin and the end of the last. Triplets outside this range
        are left out. None uses the range of the training times, and puts any triplet
        outside it in the nearest bin.
    fill : {"forward", "linear", "mean"}, default="forward"
        How an empty bin is filled: with the latest earlier value, by linear
        interpolation (with the nearest value at either end), or with the variable's
        training mean. That mean is also used where there is no value to start from.
    mask : bool, default=False
        Whether to add a missingness mask for each variable: a channel that is 1 in the
        bins where the variable was measured, and 0 in the others.
    statics : bool, default=False
        Whether to add the static features as constant channels, one for each number
        or category. A missing number is replaced by its training mean.
    standardize : bool, default=True
        Whether to scale each variable and static feature to a training mean of 0 and a
        standard deviation of 1, so that its unit does not matter. One that is constant
        in training is divided by its absolute value instead.

    Attributes
    ----------
    variables_ : tuple
        The variables of the training records, sorted.
    channels_ : list of str
        The name of each channel: the variables, any masks, then any statics.
    edges_ : ndarray of shape (n_steps + 1,)
        The times at which the bins start, and the last one ends.
    means_, deviations_ : ndarray of shape (n_variables,)
        The training mean and standard deviation of each variable.

    See Also
    --------
    SummaryFeatures : Turns records into a table instead.
    skts.preprocessing.from_frame : For sensors that have a regular sampling rate.

    Examples
    --------
    >>> from skts.irregular import IrregularSeries, ToGrid
    >>> stay = IrregularSeries([0, 0.5, 4], ["HR"] * 3, [70, 74, 90])
    >>> ToGrid(4, mask=True, standardize=False).fit_transform([stay])[0].T
    array([[72., 72., 72., 90.],
           [ 1.,  0.,  0.,  1.]])
    """

    n_steps: rules.PositiveInt = 48
    _: KW_ONLY
    span: Annotated[tuple[float, float], _PAIR] | None = None
    fill: Annotated[str, rules.one_of(*_FILLS)] = "forward"
    mask: bool = False
    statics: bool = False
    standardize: bool = True

    def _read_input(self, X: RecordsLike) -> Records:
        records = read_records(X)
        if self.span is None:
            return records
        start, stop = self.span
        return records.filter_triplets(
            (start <= records.times) & (records.times <= stop)
        )

    def _fit(self, X: RecordsLike) -> Records:
        if self.span is not None and self.span[0] >= self.span[1]:
            raise ValueError(f"span must start before it ends. Got {self.span!r}.")
        records = self._read_input(X)
        if not len(records.times):
            within = "" if self.span is None else f" within span={self.span!r}"
            raise ValueError(
                f"The training records have no triplet{within}, so there is no "
                "variable to put on a grid."
            )
        self.variables_ = records.find_observed_names()
        records = records.select_variables(self.variables_)
        self._statics = fit_static_encoder(records.statics if self.statics else [])
        masks = [f"{name}_observed" for name in self.variables_ if self.mask]
        self.channels_ = [*map(str, self.variables_), *masks, *self._statics.names]
        _check_grid_memory(len(records), self.n_steps, len(self.channels_))
        table = encode_statics(self._statics, records.statics)
        self.means_, self.deviations_ = records.compute_moments()
        self._static_moments = np.nanmean(table, axis=0), np.nanstd(table, axis=0)
        start, stop = records.compute_time_span() if self.span is None else self.span
        self.edges_ = np.linspace(start, stop, self.n_steps + 1)
        return records

    def _stack_scales(self, means: FloatArray, deviations: FloatArray) -> FloatArray:
        """Return rows of what fills a gap, what to subtract, and what to divide by."""
        if self.standardize:
            return np.array([means, means, compute_safe_scales(means, deviations)])
        return np.array([means, np.zeros_like(means), np.ones_like(means)])

    def _make_output(self, records: Records) -> FloatArray:
        selected = records.select_variables(self.variables_)
        n_steps = len(self.edges_) - 1
        _check_grid_memory(len(selected), n_steps, len(self.channels_))
        grid = np.zeros((len(selected), n_steps, len(self.channels_)))
        scales = self._stack_scales(self.means_, self.deviations_)
        counts = np.empty((n_steps, len(self.variables_)))
        # A time on an edge belongs to the later bin, however the edge was rounded.
        edges = self.edges_[1:-1] - 1e-9 * (self.edges_[1] - self.edges_[0])
        triplets = selected.times, selected.codes, selected.values, selected.offsets
        options = _FILLS.index(self.fill), bool(self.mask)
        _fill_grid(*triplets, edges, scales, *options, counts, grid)
        if self._statics.names:
            table = encode_statics(self._statics, selected.statics)
            means, shifts, units = self._stack_scales(*self._static_moments)
            table = (np.where(np.isnan(table), means, table) - shifts) / units
            grid[..., -table.shape[1] :] = table[:, None]
        return grid


def _check_grid_memory(n_records: int, n_steps: int, n_channels: int) -> None:
    check_memory(8.0 * n_records * n_steps * n_channels, "The grid", "Lower n_steps.")


@jit
def _fill_grid(
    times: FloatArray,
    codes: IntArray,
    values: FloatArray,
    offsets: IntArray,
    edges: FloatArray,
    scales: FloatArray,
    fill: int,
    has_mask: bool,
    counts: FloatArray,
    grid: FloatArray,
) -> None:
    n_steps, n_variables = counts.shape
    for row in range(len(grid)):
        series = grid[row]
        for step in range(n_steps):
            for code in range(n_variables):
                counts[step, code] = 0
        step = 0
        for index in range(offsets[row], offsets[row + 1]):
            while step < len(edges) and times[index] >= edges[step]:
                step += 1
            series[step, codes[index]] += values[index] - scales[1, codes[index]]
            counts[step, codes[index]] += 1
        for code in range(n_variables):
            mean = (scales[0, code] - scales[1, code]) / scales[2, code]
            before = -1
            for step in range(n_steps):
                if counts[step, code]:
                    series[step, code] /= counts[step, code] * scales[2, code]
                    if has_mask:
                        series[step, n_variables + code] = 1
                    _fill_gap(series, code, before, step, mean, fill)
                    before = step
            _fill_gap(series, code, before, n_steps, mean, fill)


@helper
def _fill_gap(
    series: FloatArray, code: int, before: int, after: int, mean: float, fill: int
) -> None:
    """Fill the steps between two observed ones, which may lie beyond the ends."""
    left = series[before, code] if before >= 0 and fill != _MEAN else mean
    slope = 0.0
    if fill == _LINEAR and after < len(series):
        left = left if before >= 0 else series[after, code]
        slope = (series[after, code] - left) / (after - before)
    for step in range(before + 1, after):
        series[step, code] = left + slope * (step - before)
