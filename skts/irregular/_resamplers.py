"""Resamplers of irregular records."""

from functools import partial
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from skts._core import (
    MAX_LEVELS,
    Container,
    IntArray,
    draw_unit_noise,
    estimator,
    find_levels,
    group_rows,
    match_container,
    rules,
)
from skts.augmentation.base import BaseResampler, Context
from skts.irregular._masks import check_mean_run, draw_geometric_mask
from skts.irregular._records import Records, RecordsLike, read_records
from skts.irregular.base import BaseRecordsEstimator

_SAMPLE_TRIPLETS = 2**12
# As in PAITS, which cuts 48 hours into one-hour bins.
_N_BINS = 48


class BaseTripletResampler(BaseRecordsEstimator, BaseResampler[Records]):
    """A resampler of records' times and values. A NaN value drops its triplet."""

    mixes_series = False
    _takes_records = True

    def _read_samples(
        self, X: RecordsLike, is_training: bool
    ) -> tuple[Records, Container]:
        if is_training:
            self._check_parameters()
        records = read_records(X)
        n_bytes = sum(a.nbytes for a in (records.times, records.codes, records.values))
        return records, Container(
            n_bytes / len(records), partial(_restore_records, like=X)
        )

    def _fit_state(self, context: Context[Records]) -> None:
        self._span = context.training.compute_time_span()

    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> NDArray[Any]:
        """Return no names, since records have no columns.

        Parameters
        ----------
        input_features : None
            Ignored.

        Returns
        -------
        names : ndarray of shape (0,)
            An empty array.
        """
        return np.empty(0, dtype=object)


def _restore_records(
    records: Records, sources: IntArray | None = None, *, like: RecordsLike
) -> RecordsLike:
    """Return the user's container. With `sources`, the originals come first."""
    originals = [] if sources is None else list(like)
    new = records.view(slice(len(originals), None)).to_list()
    return match_container(like, [*originals, *new], sources is None)


def find_discrete_variables(records: Records) -> NDArray[np.bool_]:
    """Tell the variables that have a few levels, if others are continuous."""
    # The first triplets rule out most variables, which spares a pass over all for each.
    head = pd.Series(records.values[:_SAMPLE_TRIPLETS])
    counts = head.groupby(records.codes[:_SAMPLE_TRIPLETS]).nunique()
    found = np.ones(len(records.names), dtype=bool)
    found[counts.index[counts > MAX_LEVELS]] = False
    rows = np.flatnonzero(found[records.codes])
    found[:] = False
    for indices in group_rows(records.codes[rows]) if len(rows) else []:
        levels = find_levels(records.values[rows[indices], None])
        found[records.codes[rows[indices[0]]]] = bool(levels)
    return found & (found.sum() < len(records.find_observed_names()))


@estimator
class TripletNoise(BaseTripletResampler):
    """Add Gaussian noise to the values and times of irregular records.

    For this resampler, `X` is a list of :class:`IrregularSeries` in every method. A new
    record keeps the static features and the `id` of its source.

    Parameters
    ----------
    sigma : float, default=0.1
        Standard deviation of the noise on a value, relative to the standard deviation
        of its variable in the training records. A discrete variable, which takes only a
        few values, gets no noise unless all the variables are discrete.
    time_sigma : float, default=0.1
        Standard deviation of the noise on a time, relative to the standard deviation
        of all training times. New times stay within the range of the training times.
    $others

    See Also
    --------
    TripletMasking : Drops measurements instead.
    skts.augmentation.Jittering : Adds noise to evenly spaced series.
    skts.augmentation.Chain : Applies several resamplers in turn.

    References
    ----------
    Beebe-Wang et al., "PAITS: Pretraining and augmentation for irregularly-sampled
    time series", arXiv:2308.13703, 2023.

    Examples
    --------
    >>> from skts.irregular import IrregularSeries, TripletNoise
    >>> stay = IrregularSeries([0, 1, 4], ["HR", "pH", "HR"], [72, 7.4, 88])
    >>> X, y = TripletNoise(n_copies=2).fit_resample([stay], ["well"])
    >>> [len(record) for record in X], y
    ([3, 3, 3], ['well', 'well', 'well'])
    """

    sigma: rules.NonNegative = 0.1
    time_sigma: rules.NonNegative = 0.1

    def _fit_state(self, context: Context[Records]) -> None:
        super()._fit_state(context)
        training = context.training
        deviations = training.compute_moments()[1]
        deviations[find_discrete_variables(training)] = 0
        self._deviations = dict(zip(training.names, deviations.tolist(), strict=True))
        self._time_deviation = training.times.std() if len(training.times) else 0.0

    def _augment(self, new: Records, context: Context[Records]) -> None:
        if not len(new.times):
            return
        deviations = np.array([self._deviations.get(name, 0) for name in new.names])
        rng, shape = context.rng, new.times.shape
        new.values += (self.sigma * deviations)[new.codes] * draw_unit_noise(rng, shape)
        scale = np.float64(self.time_sigma * self._time_deviation)
        times = new.times + scale * draw_unit_noise(rng, shape)
        start, stop = new.compute_time_span()
        np.clip(times, min(start, self._span[0]), max(stop, self._span[1]), new.times)


@estimator
class TripletMasking(BaseTripletResampler):
    """Drop some of the observations of irregular records.

    For this resampler, `X` is a list of :class:`IrregularSeries` in every method. A new
    record keeps the static features and the `id` of its source. It may be left with no
    triplet.

    Parameters
    ----------
    rate : float, default=0.3
        Probability that a triplet is dropped.
    sampling : {"random", "geometric"}, default="random"
        ``"random"`` drops each triplet independently. ``"geometric"`` drops runs of
        consecutive time bins, separately for each variable, as when a sensor is
        disconnected. The lengths of the runs follow a geometric distribution.
    mean_run : float, default=None
        Mean length of a dropped run, in bins. It must be at least
        ``rate / (1 - rate)``. None is 3, or ``1 / (1 - rate)`` if that is more.
    bin_width : float, default=None
        Length of a bin, in the units of the times. None is 1/48 of the time from the
        earliest training triplet to the latest.
    $others

    See Also
    --------
    TripletNoise : Adds noise to the measurements instead.
    skts.augmentation.Chain : Applies several resamplers in turn.

    References
    ----------
    Beebe-Wang et al., "PAITS: Pretraining and augmentation for irregularly-sampled
    time series", arXiv:2308.13703, 2023.

    Examples
    --------
    >>> from skts.irregular import IrregularSeries, TripletMasking
    >>> stay = IrregularSeries(range(1000), ["HR"] * 1000, [70] * 1000)
    >>> X, _ = TripletMasking(rate=0.5, random_state=0).fit_resample([stay])
    >>> [round(len(record), -2) for record in X]
    [1000, 500]
    """

    rate: rules.ProperFraction = 0.3
    sampling: Literal["random", "geometric"] = "random"
    mean_run: Annotated[float, rules.real(1)] | None = None
    bin_width: rules.Positive | None = None

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.sampling == "geometric" and self.mean_run is not None:
            check_mean_run(self.rate, self.mean_run)

    def _augment(self, new: Records, context: Context[Records]) -> None:
        if self.sampling == "random":
            is_masked = context.rng.random(len(new.times)) < self.rate
        else:
            start, stop = self._span
            width = self.bin_width or (stop - start) / _N_BINS or 1
            bins = (new.times - start) / width
            is_masked = draw_geometric_mask(
                bins, new.codes, new.offsets, self.rate, self.mean_run, context.rng
            )
        np.putmask(new.values, is_masked, np.nan)
