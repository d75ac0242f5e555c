"""The one parser of times: numbers, durations, and dates as values, text or digits."""

import datetime
import re
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.tseries.api import guess_datetime_format

from skts._core import rules
from skts._core.batch import IntArray

# Makes the exception for a problem with the entry at a position.
type ErrorFactory = Callable[[Any, str], ValueError]

TIME_UNIT = rules.one_of("W", "D", "h", "min", "s", "ms", "us", "ns")
_ISO = "ISO8601"
_YEAR_FIRST = re.compile(r"\d{4}\D?\d")
# Matching this is much faster than parsing one date, as in a stream.
_USUAL_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:[\d:.]+(Z|[-+][\d:]+)?")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_ZONE = re.compile(r":\d\d[.,\d]*\s*(?:[-+]\d\d|Z|UTC|GMT)|T\d+[-+Z]")
_TWELVE_HOUR = re.compile(r"\d\d?((?::\d\d)+[.\d]*\s*)[AP]M", re.IGNORECASE)
_DATE_OR_CLOCK = re.compile(r"\s*(\d+[-/.]\w+[-/.]\d+([ T]|$)|\d\d?:\d\d)")
_DIGIT_FORMATS = {
    len(datetime.datetime(2000, 1, 1).strftime(digits)): digits
    for digits in ("%Y%m%d%H%M%S"[:length] for length in range(4, 13, 2))
}


def is_time_column(column: pd.Series) -> bool:
    """Return whether a column holds dates, durations or clock times, even as text."""
    if column.dtype.kind in "mM" or isinstance(column.dtype, pd.PeriodDtype):
        return True
    if column.dtype.kind in "biuf":
        return False
    for first in column.iloc[:100].dropna().iloc[:1]:
        if isinstance(first, str):
            return bool(_DATE_OR_CLOCK.match(first) or _guess_formats(first.strip()))
        return isinstance(first, datetime.date | datetime.time | datetime.timedelta)
    return False


def parse_times(column: pd.Series, error: ErrorFactory | None = None) -> pd.Series:
    """Return a column as numbers, durations or dates, with NaN or NaT where missing."""
    return parse_times_and_format(column, error)[0]


def parse_times_and_format(
    column: pd.Series,
    error: ErrorFactory | None = None,
    time_format: str | None = None,
    infer_digits: bool = True,
) -> tuple[pd.Series, str | None]:
    """Parse times, and also return the format of dates that were text or digits.

    `time_format` is the result of an earlier call, and None infers it. With
    `infer_digits`, numbers that are all valid dates, such as 20240315, are dates.
    Text with a time zone comes back in UTC.
    """

    def make_error(position: Any, problem: str) -> ValueError:
        if error:
            return error(position, problem)
        row = column.index[position]
        return ValueError(f"Row {row} of the column {column.name!r}: {problem}")

    if column.dtype.kind == "O" and not isinstance(column.dtype, pd.StringDtype):
        is_period = isinstance(column.dtype, pd.PeriodDtype)
        column = column.dt.start_time if is_period else column.astype(object)
        column = column.infer_objects()
    if column.dtype.kind in "mM":
        return _prevent_overflow(column), None
    if column.dtype.kind not in "iuf":
        codes, texts = _factorize_texts(column)
        times, time_format = _parse_texts(
            texts,
            time_format,
            lambda index, problem: make_error(int((codes == index).argmax()), problem),
        )
        values = times.array
        values = (
            values if len(texts) == len(codes) else values.take(codes, allow_fill=True)
        )
        column = pd.Series(values, column.index, name=column.name, copy=False)
        if column.dtype.kind == "M":
            return column, time_format
    if column.dtype.kind == "f" and np.isinf(column.array).any():
        column = column.mask(np.isinf(column))
    if time_format in _DIGIT_FORMATS.values():
        texts = column.astype("Int64").astype("string")
        digits = pd.to_datetime(texts, format=time_format, errors="coerce")
        for position in np.flatnonzero(digits.isna() & column.notna()):
            raise make_error(position, _describe_mismatch(texts.iloc[position]))
        return digits, time_format
    return _infer_digit_dates(column) if infer_digits else (column, None)


def _prevent_overflow(times: pd.Series) -> pd.Series:
    """Convert dates to microseconds if their differences overflow nanoseconds."""
    if times.dtype.kind == "M" and times.array.unit == "ns" and len(times) > 1:
        is_long = times.max().year - times.min().year > 200
        return times.dt.as_unit("us") if is_long else times
    return times


def _factorize_texts(column: pd.Series) -> tuple[IntArray, NDArray[Any]]:
    """Return each row's code, or -1 if it is blank, and the distinct stripped texts."""
    codes, uniques = pd.factorize(np.asarray(column.array, object))
    texts = np.array([str(text).strip() for text in uniques.tolist()], dtype=object)
    if (is_blank := texts == "").any():
        codes = np.append(np.where(is_blank, -1, np.cumsum(~is_blank) - 1), -1)[codes]
    return codes, texts[~is_blank]


def _infer_digit_dates(numbers: pd.Series) -> tuple[pd.Series, str | None]:
    """Return dates if every number is one, such as 202403150010, or else `numbers`."""
    for sample in numbers.iloc[:100].dropna().iloc[:1], numbers.iloc[:100], numbers:
        known = sample.dropna()
        digits = str(int(known.iloc[0])) if len(known) else ""
        time_format = _DIGIT_FORMATS.get(len(digits))
        if not (time_format and "1900" <= digits < "2100") or (known % 1).any():
            return numbers, None
        texts = sample.astype("Int64").astype("string")
        dates = pd.to_datetime(texts, format=time_format, errors="coerce")
        if dates.count() < len(known) or len(str(int(known.min()))) < len(digits):
            return numbers, None
    return dates, time_format


def _parse_texts(
    texts: NDArray[Any], time_format: str | None, error: ErrorFactory
) -> tuple[pd.Index, str | None]:
    if not len(texts) or _NUMBER.fullmatch(texts[0]):
        numbers = pd.Index(pd.to_numeric(texts, errors="coerce"))
        for index in np.flatnonzero(numbers.isna()):
            raise error(index, _describe_mismatch(texts[index]))
        return numbers, time_format
    is_zoned = bool(_ZONE.search(texts[0]))
    # An ISO 8601 date has one meaning, so it is read whatever `time_format` is.
    formats = [time_format, _ISO] if time_format else _guess_formats(texts[0])
    candidates: dict[str, pd.DatetimeIndex] = {}
    for candidate in formats or [_ISO]:
        try:
            dates = pd.to_datetime(
                texts, format=candidate, utc=is_zoned, errors="coerce", cache=False
            )
        except ValueError:
            _check_zones(texts, error)
            raise
        candidates[candidate] = dates
        if time_format and not dates.hasnans:
            break
    best, *others = sorted(candidates, key=lambda name: candidates[name].isna().sum())
    dates = candidates[best]
    # pandas also takes "now" and "today", and any four digits for a year.
    is_short = np.fromiter(map(len, texts), int, len(texts)) <= len("today")
    if is_zoned or dates.hasnans:
        _check_zones(texts[: np.append(is_short, True).argmax()], error)
    for index in np.flatnonzero(dates.isna() | is_short):
        raise error(index, _describe_mismatch(texts[index]))
    for other in map(candidates.__getitem__, others):
        for index in [] if other.hasnans else np.flatnonzero(other != dates):
            raise error(
                index,
                f"the date {texts[index]!r} is ambiguous: the day or the month may "
                "come first. Convert the column with pandas.to_datetime(..., "
                "dayfirst=True), or dayfirst=False.",
            )
    return dates, best


def _guess_formats(text: str) -> list[str]:
    """Return every format with a four-digit year that a date may have."""
    is_year_first = bool(_YEAR_FIRST.match(text))
    if _USUAL_ISO.fullmatch(text) or (
        is_year_first and pd.notna(pd.to_datetime(text, format=_ISO, errors="coerce"))
    ):
        return [_ISO]
    # pandas recognises the 12-hour clock only in the morning, and in upper case.
    text = _TWELVE_HOUR.sub(r"11\1AM", text)
    with warnings.catch_warnings(action="ignore"):  # about an impossible dayfirst
        guesses = {
            guess_datetime_format(text, dayfirst=dayfirst)
            for dayfirst in (False, not is_year_first)
        }
    return sorted(
        guess for guess in guesses if guess and "%Y" in guess and "%d" in guess
    )


def _check_zones(texts: NDArray[Any], error: ErrorFactory) -> None:
    has_zone = np.fromiter(map(_ZONE.search, texts), bool, len(texts))
    if has_zone.any() and not has_zone.all():
        raise error(
            int((has_zone != has_zone[0]).argmax()),
            f"{texts[has_zone.argmax()]!r} has a time zone and "
            f"{texts[has_zone.argmin()]!r} has none, so the time between them is "
            "unknown. Give a zone to all dates or to none.",
        )


def _describe_mismatch(text: str) -> str:
    return (
        f"the timestamp {text!r} is not a date in the format of the others, so it "
        "cannot be read. Write all as 2024-12-31 23:59:59 or all as numbers, or "
        "convert the column with pandas.to_datetime(..., format=...) or "
        "pandas.to_timedelta."
    )


def count_time(stamps: pd.Series, records: IntArray, unit: str) -> pd.Series:
    """Count durations in `unit`, and dates too, from the first of their record."""
    if stamps.dtype.kind == "M":
        stamps = stamps - stamps.groupby(records).transform("min")
    return stamps / pd.Timedelta(1, unit) if stamps.dtype.kind == "m" else stamps
