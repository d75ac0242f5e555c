"""The few column names that the manual defines: of times, and of time steps."""

import re
from collections.abc import Iterable
from typing import Any

import pandas as pd

_TIME_NAME = re.compile(
    r"(?:time(?:stamp|point|step)?s?|date(?:time)?|(?-i:t)|step|cycle|epoch)"
    r"(?:[ _(\[]+(?:[mun]?s|sec|min|h|utc)\W*)?",
    re.I,
)
_STEP_PREFIX = re.compile(
    r"(?:\w+_)?(?:(?-i:t)|time|step|lag|second|minute|h|hour|day|week|month|year)_?",
    re.I,
)
_NUMBERED_NAME = re.compile(r"(.*?)([-+]?\d+(?:\.\d+)?)\s*(\D*)")
_CLOCK_OR_DATE = re.compile(r".*\d:\d\d.*|\d{4}-\d\d(?:-\d\d)?")


def is_time_name(name: Any) -> bool:
    """Return whether `name` is like ``time``, ``timestamp`` or ``Time (s)``."""
    return bool(_TIME_NAME.fullmatch(str(name).strip()))


def find_common_prefix(names: Iterable[Any]) -> str | None:
    """Return the prefix of names that differ only in a rising number.

    Lags and bare numbers, such as wavenumbers, may also fall.
    """
    matches = [_NUMBERED_NAME.fullmatch(str(name)) for name in names]
    parts = [match.groups() for match in matches if match]
    if len(parts) < len(matches) or len({part[::2] for part in parts}) != 1:
        return None
    numbers = pd.Index([float(part[1]) for part in parts])
    prefix = parts[0][0]
    may_fall = prefix.lower().rstrip("_") in ("", "lag") or numbers.max() <= 0
    is_ordered = numbers.is_monotonic_increasing or (
        may_fall and numbers.is_monotonic_decreasing
    )
    return prefix if is_ordered and numbers.is_unique else None


def are_step_names(names: list[Any]) -> bool:
    """Return whether `names` are like ``t0, t1``, ``hour_1`` or ``13:00``."""
    if names and all(_CLOCK_OR_DATE.fullmatch(str(name)) for name in names):
        return True
    prefix = find_common_prefix(names) or ""
    return bool(_STEP_PREFIX.fullmatch(prefix)) or (prefix == "T" and names[0] == "T0")
