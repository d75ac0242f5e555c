"""The times of a log as plain numbers, called ticks."""

import datetime
import numbers
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skts._core import TIME_UNIT, parse_times_and_format, rules

DURATION = rules.instance_of(
    (str, datetime.timedelta, np.timedelta64), "a duration such as '30s'"
)
type Duration = Annotated[str | datetime.timedelta | np.timedelta64, DURATION]
type Span = Duration | rules.NonNegative
type PositiveSpan = Duration | rules.Positive
type TimeUnit = Annotated[str, TIME_UNIT]

_MEAN_MONTH_SECONDS = 2_629_746
_DATE_FIELDS = "year", "month", "day", "hour", "minute", "second"
_CLOCK_TEXT = r"(?i)^\s*(\d\d?)[:.](\d\d)(?:[:.](\d\d(?:\.\d+)?))?\s*([AP]M)?\s*$"
_SAMPLE_SIZE = 100


@dataclass(frozen=True)
class Clock:
    """The conversion between a log's times and ticks.

    `second` is the number of ticks in a second, or None if the unit is unknown.
    `calendar` is "day", "month" or "month end" for rows that follow the local
    calendar. All its days, or all its months, then have the same number of ticks.
    `time_format` is that of dates that were text or digits. Unless the log `has_times`,
    the ticks count the rows of each recording.
    """

    dtype: Any
    second: float | None
    calendar: str | None = None
    time_format: str | None = None
    has_times: bool = True

    @classmethod
    def from_dtype(cls, dtype: Any, time_unit: str | None = None) -> Self:
        """Return a clock with no calendar. `time_unit` is that of numeric times."""
        if dtype.kind not in "mM":
            second = (
                pd.Timedelta(1, "s") / pd.Timedelta(1, time_unit) if time_unit else None
            )
            return cls(np.dtype(np.int64 if dtype.kind in "iu" else float), second)
        # A grid may be finer than whole seconds.
        unit, second = ("ns", 1e9) if dtype.base.name.endswith("[ns]") else ("us", 1e6)
        if zone := getattr(dtype, "tz", None):
            return cls(pd.DatetimeTZDtype(unit, zone), second)
        return cls(np.dtype(f"{dtype.kind}8[{unit}]"), second)

    @classmethod
    def fit(cls, times: pd.Series, time_unit: str | None, time_format: Any) -> Self:
        """Infer the clock of a log's times."""
        clock = replace(cls.from_dtype(times.dtype, time_unit), time_format=time_format)
        if times.dtype.kind != "M":
            return clock
        if 0 < np.ptp(np.asarray(times.array[:2], "M8[s]").astype(float)) < 80_000:
            return clock  # the rows are under a day apart
        sample = times.iloc[:: len(times) // _SAMPLE_SIZE + 1]
        return replace(
            clock, calendar=_infer_calendar(sample) and _infer_calendar(times)
        )

    @property
    def is_numeric(self) -> bool:
        """Whether the times are numbers, and neither dates nor durations."""
        return self.dtype.kind not in "mM"

    @property
    def zone(self) -> Any:
        """The time zone, or None."""
        return getattr(self.dtype, "tz", None)

    def count_ticks(self, times: Any, owner: str = "the table") -> NDArray[Any]:
        """Return a Series or an Index as int64 or float64. NaT gives any number."""
        if _describe_dtype(times.dtype) != _describe_dtype(self.dtype):
            if times.isna().all():
                return np.zeros(len(times), np.int64)
            raise ValueError(
                f"The times of {owner} are {_describe_dtype(times.dtype)}, but must be "
                f"{_describe_dtype(self.dtype)}, as in the log that was read first. "
                "Convert them with pandas.to_datetime or .dt.tz_localize."
            )
        if self.is_numeric:
            is_integer = times.dtype.kind in "iu"
            return times.to_numpy(np.int64 if is_integer else float, na_value=0)
        array, unit = times.array, "ns" if self.second == 1e9 else "us"
        array = array if array.unit == unit else array.as_unit(unit)
        if self.calendar and self.zone:
            array = array.tz_convert(self.zone).tz_localize(None)
        dates = np.asarray(array, dtype=f"{self.dtype.kind}8[{unit}]")
        if self.calendar in (None, "day"):
            return dates.view(np.int64)
        dates = dates + self._month_offset
        months = dates.astype("M8[M]")
        return months.view(np.int64) * self._month + (dates - months).view(np.int64)

    @property
    def _month(self) -> int:
        return _MEAN_MONTH_SECONDS * int(self.second or 1)

    @property
    def _month_offset(self) -> np.timedelta64:
        return np.timedelta64(int(self.calendar == "month end"), "D")

    def to_times(self, ticks: NDArray[Any]) -> pd.Index:
        """Convert ticks to times of the log's own type."""
        if self.is_numeric:
            return pd.Index(ticks)
        dtype = self.dtype.base if self.zone else self.dtype
        if self.calendar in ("month", "month end"):
            months, remainders = np.divmod(ticks, self._month)
            firsts = months.view("M8[M]").astype(dtype) - self._month_offset
            ticks = firsts.view(np.int64) + remainders
        times = pd.Index(ticks.view(dtype))
        if self.zone and self.calendar:
            return localize_times(times, self.zone)
        return times.tz_localize("UTC").tz_convert(self.zone) if self.zone else times

    def to_ticks(self, span: Any, name: str) -> float:
        """Measure a duration, or a number in the unit of numeric times."""
        if not DURATION.accepts(span):
            if self.is_numeric:
                return float(span)
            raise ValueError(
                f"{name}={span!r} has no unit. Give a duration, such as '30s'."
            )
        if self.second is None:
            raise ValueError(
                f"{name}={span!r} is a duration, but the times have no unit. Name the "
                "column of times with time=. If it holds numbers, also give their "
                "unit, such as time_unit='s'."
            )
        has_unit = pd.isna(pd.to_numeric(str(span), errors="coerce"))
        duration = pd.to_timedelta(span, errors="coerce")
        if not (has_unit and duration >= pd.Timedelta(0)):
            raise ValueError(
                f"{name}={span!r} is not a duration. Write one as '500ms', '30s', "
                "'5min', '2h' or '1D'."
            )
        return float(duration / pd.Timedelta(1, "s") * self.second)

    def to_steps(self, span: Any, period: float, name: str) -> float:
        """Count the steps in a span. An int is a number of steps already."""
        is_count = isinstance(span, numbers.Integral) and not DURATION.accepts(span)
        if is_count or (isinstance(span, float) and span == np.inf):
            return float(span)
        return self.to_ticks(span, name) / period

    def to_durations(self, ticks: NDArray[Any]) -> NDArray[Any]:
        """Convert differences of ticks to durations, unless the times are numbers."""
        if self.is_numeric:
            return ticks
        nanoseconds = ticks * (1e9 / (self.second or 1))
        if abs(nanoseconds).max(initial=0) < 2**63:
            return nanoseconds.round().astype("m8[ns]")
        return (nanoseconds / 1000).round().astype("m8[us]")

    def format_duration(self, ticks: float) -> str:
        """Write a duration for a message."""
        return f"{ticks:g}" if self.is_numeric else f"{ticks / (self.second or 1):g}s"


def localize_times(times: pd.DatetimeIndex, zone: Any) -> pd.DatetimeIndex:
    """Add a zone to local times. An ambiguous time is its first occurrence."""
    return times.tz_localize(zone, np.ones(len(times), bool), "shift_forward")


def _describe_dtype(dtype: Any) -> str:
    if dtype.kind == "M":
        return f"dates {'with' if hasattr(dtype, 'tz') else 'without'} a time zone"
    return "durations" if dtype.kind == "m" else "numbers"


def _infer_calendar(times: pd.Series) -> str | None:
    dates = pd.DatetimeIndex(times).dropna().tz_localize(None)
    times_of_day = dates - dates.normalize()
    if dates.empty or dates.min() == dates.max() or times_of_day.nunique() > 1:
        return None
    if dates.is_month_end.all():
        return "month end"
    return "month" if dates.day.nunique() == 1 else "day"


def read_time_columns(
    columns: list[pd.Series], time_format: str | None, infer_digits: bool
) -> tuple[pd.Series, str | None]:
    """Parse one column of times, a date and a time of day, or the fields of a date."""
    if len(columns) > 2:
        fields = {
            field: column.array
            for field, column in zip(_DATE_FIELDS, columns, strict=False)
        }
        return pd.to_datetime(pd.DataFrame(fields)), None
    times, time_format = parse_times_and_format(
        columns[0], None, time_format, infer_digits
    )
    if len(columns) == 1:
        return times, time_format
    if times.dtype.kind != "M" and times.notna().any():
        raise ValueError(
            f"time names two columns, so the first, {times.name!r}, must hold dates, "
            "and the second the time of day. Otherwise join them into one column."
        )
    dates = pd.DatetimeIndex(times)
    local = dates.tz_localize(None).normalize() + _read_times_of_day(columns[1])
    return pd.Series(local.tz_localize(dates.tz)), time_format


def _read_times_of_day(column: pd.Series) -> pd.TimedeltaIndex:
    if column.dtype.kind == "m":
        return pd.TimedeltaIndex(column)
    codes, texts = pd.factorize(column.array)
    fields = pd.Series(texts, dtype=object).astype(str).str.extract(_CLOCK_TEXT)
    for index in np.flatnonzero(fields[0].isna()):
        raise ValueError(
            f"{texts[index]!r} in the column {column.name!r} is not a time of day, "
            "such as '23:59:59'. Convert the column with pandas.to_timedelta."
        )
    hours, minutes, seconds = fields[[0, 1, 2]].astype(float).fillna(0).to_numpy().T
    is_afternoon = (fields[3].str.upper() == "PM").to_numpy()
    hours = np.where(fields[3].isna(), hours, hours % 12 + 12 * is_afternoon)
    microseconds = np.round(1e6 * (3600 * hours + 60 * minutes + seconds))
    return pd.to_timedelta(np.append(microseconds, np.nan)[codes], "us")
