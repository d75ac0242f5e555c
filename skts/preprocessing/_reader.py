"""What is learned from a log once, and how it turns later logs into series."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from skts._core import FloatArray, IntArray, check_memory, rules
from skts.preprocessing import _column_checks, _time_checks
from skts.preprocessing._channels import choose_dtype, classify_channels
from skts.preprocessing._columns import (
    Source,
    as_list,
    get_column,
    infer_long_sources,
    infer_sources,
    read_sensors,
    remove_empty_sensors,
)
from skts.preprocessing._fill import fill_windows
from skts.preprocessing._grid import Grid, Spans, make_grid
from skts.preprocessing._labeled import (
    DIMENSIONS,
    RESERVED_NAMES,
    ZonedDataArray,
    make_variable,
    take_entries,
)
from skts.preprocessing._log import Log, sort_rows
from skts.preprocessing._sampling import Sampling
from skts.preprocessing._times import Clock, Span

_INFINITY = rules.Rule("numpy.inf", lambda x: isinstance(x, float) and x == np.inf)
type MaxGap = Span | Annotated[float, _INFINITY]


@dataclass(eq=False)
class LogReader:
    """The columns, the clock and the sampling of a log, as `fit` found them.

    `kinds` tells how each channel is filled, and `groups` has its discrete variable, or
    -1.
    """

    id: list[Hashable]
    time: list[Hashable]
    static: list[Hashable]
    variable: Hashable
    value: Hashable
    time_unit: str | None
    clock: Clock
    sources: list[Source]
    kinds: IntArray
    groups: IntArray
    dtype: type
    sampling: Sampling

    @classmethod
    def fit(
        cls,
        frame: pd.DataFrame,
        options: Mapping[str, Any],
        sizes: dict[str, Span],
        label: Hashable,
        static: list[Hashable],
    ) -> tuple[Self, Log]:
        """Learn from a table, and also return it as read. `label` is not a channel.

        `options` has the parameters of `make_windows`, and `sizes` those that add up to
        a window.
        """
        id, time = as_list(options["id"]), as_list(options["time"])
        variable, value = options["variable"], options["value"]
        channels, discrete = options["channels"], options["discrete_channels"]
        if (is_long := variable is not None) != (value is not None):
            raise ValueError("A long table needs both variable= and value=. Give both.")
        for name in static:
            get_column(frame, name, "static")
        for name in set(as_list(channels)) & {label, *static}:
            raise ValueError(
                f"The column {name!r} is the label or a static column, so it cannot be "
                "a channel too. Remove it from channels."
            )
        log = sort_rows(frame, id, time, options["time_unit"])
        excluded = [*id, *time, *static, label]
        if variable is None:
            sources = infer_sources(frame, channels, discrete, excluded)
        else:
            sources = infer_long_sources(frame, channels, discrete, variable, value)
            excluded += [variable, value]
        _column_checks.check_columns(log, sources, excluded, options)
        log.sensors = read_sensors(frame, sources, variable, value)
        remove_empty_sensors(frame, log.sensors, channels is not None)
        sources = [s for s in sources if s.channel_names[0] in log.sensors]
        _time_checks.check_digit_times(log)
        _time_checks.check_restarts(log)
        if channels is None and not is_long:
            _column_checks.check_clock_channels(log)
        period, max_gap = options["period"], options["max_gap"]
        sampling = Sampling.fit(log, period, max_gap, sizes, is_long)
        columns = id, time, static, variable, value, options["time_unit"]
        kinds = classify_channels(sources, log.sensors)
        dtype = choose_dtype(sources, log.sensors)
        reader = cls(*columns, log.clock, sources, *kinds, dtype, sampling)
        return reader, reader._interleave_ties(log)

    @property
    def channel_names(self) -> list[str]:
        """The name of each channel."""
        return [str(name) for source in self.sources for name in source.channel_names]

    def read(self, frame: pd.DataFrame, is_part: bool = False) -> Log:
        """Read a table, or a part of a stream, in the same way as the one in `fit`."""
        log = sort_rows(frame, self.id, self.time, clock=self.clock)
        log.sensors = read_sensors(frame, self.sources, self.variable, self.value)
        return self._interleave_ties(log, is_part)

    def _interleave_ties(self, log: Log, is_part: bool = False) -> Log:
        """Order the readings that share a rounded time of a long table by their step.

        The n-th readings of all variables are one step, which the reference starts.
        """
        rate, sensor = self.sampling.rates[0], log.sensors.get(self.sampling.reference)
        if sensor and sensor.codes is not None and rate.resolution > rate.period:
            keys = [log.ticks, log.get_recordings(np.arange(len(log.ticks)))]
            groups = pd.Series(log.ticks).groupby([*keys, log.take(sensor.codes)])
            is_other = ~log.take(sensor.has_value)
            if is_part:  # its first rows may complete a step of the part before
                is_other &= log.ticks > log.ticks[log.offsets[keys[1]]]
            order = np.lexsort((is_other, groups.cumcount(), *keys))
            log.order = log.get_table_rows(order)
        return log

    def make_grid(self, log: Log) -> Grid:
        """Put a whole log on the grid, and refuse rows that must not be averaged."""
        grid = make_grid(log, self.sampling)
        if grid.is_outpaced():
            sampling = self.sampling.add_faster_rates(log)
            grid = grid if sampling is self.sampling else make_grid(log, sampling)
        _time_checks.check_shared_steps(grid)
        return grid

    def allocate_series(self, log: Log, count: int, size: int, hint: str) -> FloatArray:
        """Return an empty array for series of `log`. `hint` is for a MemoryError."""
        dtype = np.dtype(self.dtype)
        if dtype == np.float32:  # an integer counter may have outgrown it since `fit`
            dtype = np.dtype(choose_dtype(self.sources, log.sensors))
        n_bytes = count * size * len(self.kinds) * dtype.itemsize
        check_memory(n_bytes, f"{count:,} series of {size:,} steps", hint)
        return np.empty((count, size, len(self.kinds)), dtype)

    def fill_windows(
        self, grid: Grid, spans: Spans, size: int
    ) -> tuple[FloatArray, NDArray[np.bool_]]:
        """Return the windows with no long gap, and which channels of each have one."""
        hint = "Give a longer step or period."
        out = self.allocate_series(grid.log, len(spans), size, hint)
        has_gap = fill_windows(grid, self.kinds, self.groups, spans, out)
        if has_gap.any():
            n_kept = np.count_nonzero(~has_gap.any(axis=1))
            out.resize((n_kept, *out.shape[1:]), refcheck=False)
        return out, has_gap

    def make_data_array(
        self,
        values: FloatArray,
        columns: dict[Hashable, Any],
        rows: IntArray,
        starts: NDArray[Any],
        ends: NDArray[Any],
        first_step: int = 0,
    ) -> xr.DataArray:
        """Label series with these `rows` of `columns`, and their ticks."""
        coordinates: dict[Hashable, Any] = {}
        for name, column in columns.items():
            attrs = {} if name in RESERVED_NAMES else {"static": name in self.static}
            coordinates[name] = make_variable(
                "series", take_entries(column, rows), **attrs
            )
        elapsed = (first_step + np.arange(values.shape[1])) * self.sampling.period
        if self.clock.is_numeric and starts.dtype.kind == "i":
            elapsed = elapsed.astype(np.int64)
        coordinates |= {
            "start": make_variable("series", self.clock.to_times(starts)),
            "end": make_variable("series", self.clock.to_times(ends)),
            "time": self.clock.to_durations(elapsed),
            "channel": np.array(self.channel_names, dtype=object),
            "is_discrete": ("channel", self.groups >= 0),
        }
        array_type = ZonedDataArray if self.clock.zone else xr.DataArray
        units = {"time_unit": self.time_unit} if self.time_unit else {}
        return array_type(values, coordinates, DIMENSIONS, attrs=units)
