"""The log, its clock and streams of windows, for the packages that read logs."""

from skts.preprocessing._log import Log, read_log, sort_by_group, to_plain_array
from skts.preprocessing._period import compute_median_intervals
from skts.preprocessing._sampling import SHORT_GAP
from skts.preprocessing._stream import (
    KEPT,
    TIME_GAP,
    Windows,
    WindowStream,
    cut_windows,
)
from skts.preprocessing._times import Clock, Duration, Span

__all__ = [
    "KEPT",
    "SHORT_GAP",
    "TIME_GAP",
    "Clock",
    "Duration",
    "Log",
    "Span",
    "WindowStream",
    "Windows",
    "compute_median_intervals",
    "cut_windows",
    "read_log",
    "sort_by_group",
    "to_plain_array",
]
