"""One irregularly sampled record."""

import math
import numbers
from collections.abc import Hashable, Iterable, Mapping
from decimal import Decimal
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from skts._core import (
    LARGEST_VALUE,
    FloatArray,
    IntArray,
    StaticEncoder,
    public,
    to_static_columns,
)

type Name = str | int
type Statics = dict[Name, float | str]

CODE = np.dtype(np.int32)


@public
class IrregularSeries:
    """One record of an irregular series: measurements at any times.

    Each measurement is a triplet of a time, a variable and a value. A record may also
    have static features, such as a patient's age. It cannot be changed once it is made.

    A data set is a plain list of records, so scikit-learn's splitters work on it. Read
    more in :doc:`/irregular`.

    Parameters
    ----------
    times : array-like of shape (n_triplets,)
        The time of each measurement, as a number. They may be in any order.
    variables : array-like of shape (n_triplets,)
        The name of each measurement's variable, as a string or an integer.
    values : array-like of shape (n_triplets,)
        The measured values. A triplet whose value is NaN or masked is left out.
    statics : dict or array-like, default=None
        The static features, by name or by position. Each is a number, or a string for
        a category. None or NaN marks a missing one.
    id : hashable, default=None
        An identifier, such as a patient's number. Estimators do not use it.

    Attributes
    ----------
    times, variables, values : ndarray of shape (n_triplets,)
        The triplets, in order of time. Times and values are float64.
    statics : dict
        The static features.
    id : hashable
        The identifier.

    See Also
    --------
    from_long : Builds many records from a DataFrame.
    SummaryFeatures : Turns records into a table.
    ToGrid : Turns records into evenly spaced series.

    Examples
    --------
    >>> from skts.irregular import IrregularSeries
    >>> stay = IrregularSeries([2, 0, 1], ["HR", "HR", "pH"], [88, 72, 7], {"age": 61})
    >>> stay
    <IrregularSeries: 3 triplets of 2 variables, 1 statics>
    >>> stay.values[stay.variables == "HR"]
    array([72., 88.])
    """

    # Triplets are kept as bytes, which cannot change, and which join and pickle many
    # times faster than arrays. Records made together share the `_names` of their codes.
    __slots__ = (
        "_code_bytes",
        "_id",
        "_names",
        "_statics",
        "_time_bytes",
        "_value_bytes",
    )

    def __init__(
        self,
        times: ArrayLike,
        variables: ArrayLike,
        values: ArrayLike,
        statics: Mapping[Any, Any] | ArrayLike | None = None,
        id: Hashable = None,
    ) -> None:
        times, values = as_numbers(times, "times"), as_numbers(values, "values")
        variables = np.asarray(variables, dtype=object)
        if times.ndim != 1 or not times.shape == variables.shape == values.shape:
            raise ValueError(
                "times, variables and values need one entry for each triplet, but "
                f"have shapes {times.shape}, {variables.shape} and {values.shape}."
            )
        kept = np.flatnonzero(~np.isnan(values))
        kept = kept[np.argsort(times[kept], kind="stable")]
        codes, names = encode_variables(variables[kept])
        if np.isnan(times[kept]).any() or (codes < 0).any():
            raise ValueError(
                "A value has no time or no variable. Fill in what is missing, or "
                "remove that triplet."
            )
        triplets = times[kept].tobytes(), codes.tobytes(), values[kept].tobytes()
        self.__setstate__((*triplets, names, clean_statics(statics), id))

    @classmethod
    def _from_parts(cls, *state: Any) -> Self:
        """Make a record from its pickled state, which is checked and sorted."""
        record = cls.__new__(cls)
        record.__setstate__(state)
        return record

    @property
    def _codes(self) -> IntArray:
        return np.frombuffer(self._code_bytes, CODE)

    @property
    def times(self) -> FloatArray:
        """The time of each observation, in increasing order."""
        return np.frombuffer(self._time_bytes)

    @property
    def variables(self) -> NDArray[Any]:
        """The variable of each observation."""
        variables = np.array(self._names, dtype=object)[self._codes]
        variables.flags.writeable = False
        return variables

    @property
    def values(self) -> FloatArray:
        """The value of each observation."""
        return np.frombuffer(self._value_bytes)

    @property
    def statics(self) -> Statics:
        """A copy of the static features, with NaN for a missing one."""
        return dict(self._statics)

    @property
    def id(self) -> Hashable:
        """The identifier of the record."""
        return self._id

    def to_frame(self) -> pd.DataFrame:
        """Return the triplets as a table in long format.

        Returns
        -------
        frame : DataFrame of shape (n_triplets, 4)
            The columns ``id``, ``time``, ``variable`` and ``value``.
        """
        ids = [self.id] * len(self)
        columns = {"time": self.times, "variable": self.variables, "value": self.values}
        return pd.DataFrame({"id": ids, **columns})

    def __getstate__(self) -> tuple[Any, ...]:
        triplets = self._time_bytes, self._code_bytes, self._value_bytes
        return *triplets, self._names, self._statics, self._id

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._time_bytes, self._code_bytes, self._value_bytes = state[:3]
        self._names: tuple[Name, ...] = state[3]
        self._statics: Statics = state[4]
        self._id: Hashable = state[5]

    def __len__(self) -> int:
        return len(self._code_bytes) // CODE.itemsize

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, IrregularSeries):
            return NotImplemented
        return self._get_contents() == other._get_contents()

    def _get_contents(self) -> tuple[Any, ...]:
        triplets = self.times.tolist(), self.variables.tolist(), self.values.tolist()
        known = {name: value for name, value in self._statics.items() if value == value}
        return self.id, triplets, known

    def __float__(self) -> NoReturn:
        # NumPy calls this when an estimator of arrays is given records.
        raise TypeError(
            "An IrregularSeries is not a number, and this step takes arrays. Put "
            "skts.irregular.SummaryFeatures or ToGrid before it."
        )

    def __repr__(self) -> str:
        name = "" if self.id is None else f" {self.id!r}"
        return (
            f"<IrregularSeries{name}: {len(self)} triplets of "
            f"{len(np.unique(self._codes))} variables, {len(self._statics)} statics>"
        )


def as_numbers(entries: Any, name: str) -> FloatArray:
    """Return float64 with NaN for what is missing, and refuse anything else."""
    array = np.asarray(entries)
    if array.dtype.kind in "mMc":
        raise ValueError(
            f"{name} holds {array.dtype}, but must be real numbers. from_long turns "
            "dates and durations into times."
        )
    try:
        if array.dtype == object:
            array = np.where(pd.isna(array), np.nan, array)
        array = array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be numbers, or missing: {error}") from None
    if isinstance(entries, np.ma.MaskedArray):
        array = np.where(entries.mask, np.nan, array)
    if (too_large := np.abs(array) > LARGEST_VALUE).any():
        raise ValueError(
            f"{name} holds {array[too_large][0]:g}. Infinity and numbers beyond "
            f"{LARGEST_VALUE:g} are not supported: mark a missing value as NaN."
        )
    return array


def sort_names(names: Iterable[Name]) -> tuple[Name, ...]:
    """Return the distinct names in order, with integers before strings."""
    return tuple(sorted(set(names), key=lambda name: (isinstance(name, str), name)))


def find_positions(names: Iterable[Name], candidates: Iterable[Name]) -> IntArray:
    """Return each name's position among others, or -1."""
    known = {name: position for position, name in enumerate(candidates)}
    return np.array([known.get(name, -1) for name in names], dtype=CODE)


def encode_variables(variables: Any) -> tuple[IntArray, tuple[Name, ...]]:
    """Return each variable's position among the sorted names (-1 if missing)."""
    codes, found = pd.factorize(variables)
    given = [_as_name(name) for name in found]
    names = sort_names(given)
    return np.append(find_positions(given, names), CODE.type(-1))[codes], names


def _as_name(name: Any) -> Name:
    if isinstance(name, str):
        return str(name)
    if isinstance(name, int | float | np.number) and float(name).is_integer():
        return int(name)
    raise ValueError(
        f"A name must be a string or an integer. Got {name!r}. Triplets are in the "
        "order (time, variable, value)."
    )


def fit_static_encoder(statics: list[Statics]) -> StaticEncoder:
    """Fit the encoder to the static features of each training record."""
    names = sort_names(set().union(*statics))
    return StaticEncoder.fit(to_static_columns(statics, names))


def encode_statics(encoder: StaticEncoder, statics: list[Statics]) -> FloatArray:
    """Return the static features of each record as a row of numbers."""
    columns = to_static_columns(statics, list(encoder.categories))
    return encoder.encode(columns, len(statics))


def clean_statics(statics: Any) -> Statics:
    """Return static features by name, as floats and strings."""
    if statics is None:
        return {}
    if not hasattr(statics, "items") and np.ndim(statics) != 1:
        raise ValueError(f"statics must be a dict or a 1-D sequence. Got {statics!r}.")
    pairs = statics.items() if hasattr(statics, "items") else enumerate(statics)
    return {_as_name(name): _as_static(name, value) for name, value in pairs}


def _as_static(name: Any, value: Any) -> float | str:
    if isinstance(value, str):
        return str(value)
    if pd.isna(value) is True:
        return math.nan
    is_number = isinstance(value, numbers.Real | np.bool_ | Decimal)
    if is_number and abs(float(value)) <= LARGEST_VALUE:
        return float(value)
    raise ValueError(
        f"The static feature {name!r} is {value!r}, but must be a finite number, a "
        "string for a category, or missing."
    )
