"""Small generated data sets, for examples and tests."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
import pandas as pd

from skts._core import FloatArray, IntArray, Seed, make_rng, public_function, rules
from skts.irregular import IrregularSeries, from_long

_THREE_COUNTS = rules.sequence_of(rules.integer(0), 3)
_TWO_COUNTS = rules.sequence_of(rules.integer(0), 2)
# The usual level, the spread, the change with illness, and the share of observations.
_VITALS = pd.DataFrame(
    {
        "heart_rate": [80, 10, 1, 0.4],
        "pressure": [120, 12, -1, 0.3],
        "temperature": [37, 0.4, 0, 0.2],
        "lactate": [2, 0.3, 1.5, 0.1],
    }
)


@public_function
def make_cylinder_bell_funnel(
    n_per_class: rules.PositiveInt | Annotated[Sequence[int], _THREE_COUNTS] = 30,
    *,
    length: Annotated[int, rules.integer(8)] = 128,
    n_channels: rules.PositiveInt = 1,
    min_length: Annotated[int, rules.integer(8)] | None = None,
    noise: rules.NonNegative = 1.0,
    random_state: Seed = None,
) -> tuple[FloatArray, IntArray]:
    """Generate the Cylinder-Bell-Funnel data set, with any class sizes.

    Each series is noise plus one pattern: a plateau (cylinder), a rising ramp (bell)
    or a falling ramp (funnel). The pattern starts between 1/8 and 1/4 of the way
    through the series, lasts 1/4 to 3/4 of it, and has a height of about 6. It has the
    same timing in all channels.

    Parameters
    ----------
    n_per_class : int or sequence of three int, default=30
        Number of cylinders (class 0), bells (1) and funnels (2).
    length : int, default=128
        Number of time steps.
    n_channels : int, default=1
        Number of channels, each with its own height and noise.
    min_length : int, default=None
        If given, each series has from `min_length` to `length` steps.
    noise : float, default=1.0
        Standard deviation of the noise.
    $random_state

    Returns
    -------
    X : ndarray of shape (n_series, length, n_channels)
        The series, in random order, with NaN after the end of a shorter one.
    y : ndarray of shape (n_series,)
        Their classes.

    See Also
    --------
    load_trace : Loads a small benchmark data set.
    make_machine_log : Generates a sensor log.
    make_icu_stays : Generates irregular series.

    References
    ----------
    Saito, "Local feature extraction and its applications using a library of bases",
    PhD thesis, Yale University, 1994.

    Examples
    --------
    >>> import numpy as np
    >>> from skts.datasets import make_cylinder_bell_funnel
    >>> X, y = make_cylinder_bell_funnel([40, 40, 5], n_channels=2, random_state=0)
    >>> X.shape, np.bincount(y)
    ((85, 128, 2), array([40, 40,  5]))
    """
    if min_length is not None and min_length > length:
        raise ValueError(f"min_length={min_length} must not exceed length={length}.")
    rng = make_rng(random_state)
    y = rng.permutation(np.arange(3).repeat(n_per_class))
    lengths = rng.integers(min_length or length, length + 1, (len(y), 1))
    time = np.arange(length) / lengths
    starts = rng.uniform(1 / 8, 1 / 4, lengths.shape)
    progress = (time - starts) / rng.uniform(1 / 4, 3 / 4, lengths.shape)
    shapes = np.choose(y[:, None], [np.ones_like(progress), progress, 1 - progress])
    shapes[(progress < 0) | (progress > 1)] = 0
    X = shapes[..., None] * rng.normal(6, 1, (len(y), 1, n_channels))
    X += rng.normal(0, noise, X.shape)
    X[time >= 1] = np.nan
    return X, y


@public_function
def make_icu_stays(
    n_per_class: rules.PositiveInt | Annotated[Sequence[int], _TWO_COUNTS] = 100,
    *,
    n_triplets: rules.Positive = 40,
    noise: rules.NonNegative = 1.0,
    random_state: Seed = None,
) -> tuple[list[IrregularSeries], IntArray]:
    """Generate irregular series that imitate 48 hours in an intensive care unit (ICU).

    Each record is one patient's stay, with its own baseline for each of four
    variables. In class 1, ``heart_rate`` and ``lactate`` start to rise and ``pressure``
    starts to fall at some time in the first day. The static feature ``age`` is also a
    little higher in class 1. The variable ``temperature`` and the static feature
    ``unit`` are unrelated to the class.

    Parameters
    ----------
    n_per_class : int or sequence of two int, default=100
        Number of stable stays (class 0), and of worsening ones (1).
    n_triplets : float, default=40
        Mean number of observations in a stay.
    noise : float, default=1.0
        Standard deviation of the noise, relative to that of the patients' baselines.
    $random_state

    Returns
    -------
    X : list of IrregularSeries, of length n_records
        The stays, in random order, with times in hours.
    y : ndarray of shape (n_records,)
        Their classes.

    See Also
    --------
    load_physionet2012 : Loads real stays in intensive care.
    skts.irregular.IrregularSeries : The type of a record.

    Examples
    --------
    >>> from skts.datasets import make_icu_stays
    >>> X, y = make_icu_stays([90, 10], random_state=0)
    >>> len(X), int(y.sum()), sorted(set(X[0].variables))
    (100, 10, ['heart_rate', 'lactate', 'pressure', 'temperature'])
    """
    rng = make_rng(random_state)
    y = rng.permutation(np.arange(2).repeat(n_per_class))
    ids = np.arange(len(y))
    means, spreads, changes, shares = _VITALS.to_numpy()
    rows = ids.repeat(rng.poisson(n_triplets * rng.uniform(0.5, 1.5, len(y))))
    codes = rng.choice(len(shares), len(rows), p=shares)
    times = rng.uniform(0, 48, len(rows))
    illness = y[rows] * (times - rng.uniform(0, 24, len(y))[rows]).clip(0) / 36
    levels = rng.normal(size=(len(y), len(shares)))[rows, codes]
    scores = levels + changes[codes] * illness + rng.normal(0, noise, len(rows))
    frame = pd.DataFrame({"id": rows, "time": times})
    frame["variable"] = pd.Categorical.from_codes(codes, _VITALS.columns)
    frame["value"] = means[codes] + spreads[codes] * scores
    ages = rng.normal(60 + 4 * y, 12).round()
    units = rng.choice(["medical", "surgical"], len(y))
    statics = pd.DataFrame({"age": ages, "unit": units})
    return from_long(frame, statics=statics, ids=ids), y
