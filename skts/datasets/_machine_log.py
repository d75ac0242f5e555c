"""A generated log of machines, with the flaws of real ones."""

from typing import Annotated

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from skts._core import FloatArray, Seed, make_rng, public_function, rules

_FAULT_SECONDS = 90, 200


@public_function
def make_machine_log(
    n_machines: rules.PositiveInt = 6,
    *,
    n_seconds: Annotated[int, rules.integer(600)] = 7200,
    n_faults: rules.NonNegativeInt = 2,
    random_state: Seed = None,
) -> pd.DataFrame:
    """Generate a sensor log of pumps, with one row a second and a rare fault.

    A valve opens and closes every few minutes, and all sensors respond to it. During a
    fault, which lasts 90 to 200 seconds, the pressure drops and oscillates while the
    vibration rises. Some faults are weak.

    Like a real log, it has missing data. For each pump, 1% of the rows and 1% of the
    temperatures are missing, and one long gap covers 5% of the time.

    Parameters
    ----------
    n_machines : int, default=6
        Number of pumps.
    n_seconds : int, default=7200
        Length of each pump's recording in seconds, at least 600.
    n_faults : int, default=2
        Number of faults of each pump. Each needs 300 seconds of the recording.
    $random_state

    Returns
    -------
    log : DataFrame of shape (n_rows, 7)
        The columns ``machine``, ``time``, ``pressure`` (hPa), ``temperature`` (K),
        ``vibration`` (m/s), ``valve`` (True if open) and ``fault`` (0 or 1).

    See Also
    --------
    skts.preprocessing.make_windows : Cuts the log into labelled series.
    skts.plotting.plot_recording : Draws one pump's recording.

    Examples
    --------
    >>> from skts.datasets import make_machine_log
    >>> log = make_machine_log(2, random_state=0)
    >>> log.columns.tolist()
    ['machine', 'time', 'pressure', 'temperature', 'vibration', 'valve', 'fault']
    >>> log["machine"].unique().tolist()
    ['pump 1', 'pump 2']
    """
    if n_faults > n_seconds // 300:
        raise ValueError(
            f"{n_faults} faults do not fit into {n_seconds} seconds. Give n_seconds of "
            f"at least {300 * n_faults}."
        )
    rng = make_rng(random_state)
    pumps = {
        f"pump {number + 1}": _make_pump(n_seconds, n_faults, rng)
        for number in range(n_machines)
    }
    log = pd.concat(pumps, names=["machine", None])
    return log.reset_index("machine").reset_index(drop=True)


def _make_pump(n_seconds: int, n_faults: int, rng: np.random.Generator) -> pd.DataFrame:
    seconds = np.arange(n_seconds)
    gap = n_seconds // 20
    # Faults are placed in the time that is logged, and the gap between them.
    slot_seconds = (n_seconds - gap) // max(n_faults, 1)
    gap_start = slot_seconds * (n_faults // 2) if n_faults > 1 else 0
    severity = np.zeros(n_seconds - gap)
    for fault in range(n_faults):
        length = rng.integers(*_FAULT_SECONDS, endpoint=True)
        start = fault * slot_seconds + rng.integers(30, slot_seconds - length - 30)
        severity[start : start + length] = rng.uniform(0.3, 1)
    if not gap_start:
        gap_start = int(rng.choice(np.flatnonzero(severity[10:-10] == 0))) + 10
    severity = np.insert(severity, gap_start, np.zeros(gap))

    switches = rng.integers(120, 600, n_seconds // 120).cumsum()
    valve = (switches.searchsorted(seconds) + rng.integers(2)) % 2 == 1
    flow, heat = _apply_first_order_lag(valve, 4), _apply_first_order_lag(valve, 120)
    surge = np.sin(2 * np.pi * seconds / rng.uniform(12, 18)) - 1
    bias, noise = rng.normal(size=3), rng.normal(size=(3, n_seconds))
    pressure = 4200 + 15 * bias[0] - 150 * flow + 60 * severity * surge + 25 * noise[0]
    temperature = 325 + 0.5 * bias[1] + 4 * heat + 0.1 * noise[1]
    vibration = 0.002 * np.exp(0.04 * bias[2] + 0.2 * flow + 0.5 * severity)
    temperature[rng.random(n_seconds) < 0.01] = np.nan
    log = pd.DataFrame(
        {
            "time": pd.date_range("2024-03-04 08:00", periods=n_seconds, freq="s"),
            "pressure": pressure.round(1),
            "temperature": temperature.round(2),
            "vibration": (vibration * np.exp(0.15 * noise[2])).round(6),
            "valve": valve,
            "fault": (severity > 0).astype(int),
        }
    )
    is_in_gap = (gap_start <= seconds) & (seconds < gap_start + gap)
    return log[~is_in_gap & (rng.random(n_seconds) >= 0.01)]


def _apply_first_order_lag(valve: FloatArray, seconds: float) -> FloatArray:
    """Return the response of a first-order system with this time constant."""
    first = float(valve[0])
    return first + lfilter([1 / seconds], [1, 1 / seconds - 1], valve - first)
