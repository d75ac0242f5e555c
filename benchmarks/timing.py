"""Times a piece of work beside its peers, and checks that they agree."""

import gc
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numba.core.event import install_timer

Work = Callable[[], Any]
# Tracing memory slows Python down severalfold.
SLOWEST_TRACED = 0.3


def same_values(ours: Any, theirs: Any) -> None:
    tolerance = 1e-5 if np.asarray(ours).dtype == np.float32 else 1e-9
    np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)


def peak_megabytes(work: Work) -> float:
    """Return the most that Python, NumPy and Numba allocate at once."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


@dataclass
class Case:
    """One piece of work. `agree` raises if a peer's result does not match ours.

    `floor` is the part of the work that no implementation can avoid. `steps` holds our
    estimator, as "skts", and the peers', ready for a pipeline, and `X` their input
    if it was derived from the series.
    """

    ours: Work
    peers: dict[str, Work] = field(default_factory=dict)
    agree: Callable[[Any, Any], None] = same_values
    floor: Work | None = None
    steps: dict[str, Any] = field(default_factory=dict)
    X: Any = None
    peak: Callable[[Work], float] = peak_megabytes


def measure_median_times(workloads: list[Work], budget: float) -> list[float]:
    """Return the median time of each, over the runs that fit in `budget` seconds.

    That is at least three, unless they take four times the budget. The workloads
    alternate, so that a load peak of the machine slows them all.
    """
    # Otherwise one run in many would include a garbage collection of every import.
    gc.collect()
    gc.freeze()
    runs: list[list[float]] = [[] for _ in workloads]
    for round_number in 1, 2, 3:
        for work, times in zip(workloads, runs, strict=True):
            elapsed = sum(times)
            while elapsed < (
                4 * budget if len(times) < round_number else round_number * budget / 3
            ):
                start = time.perf_counter()
                work()
                times.append(time.perf_counter() - start)
                elapsed += times[-1]
    return [float(np.median(times)) for times in runs]


def check(case: Case) -> dict[str, float]:
    """Run and compare every side. Return each peer's seconds, less its compilation."""
    ours, seconds = case.ours(), {}
    for peer, work in case.peers.items():
        compiling: list[float] = []
        start = time.perf_counter()
        with install_timer("numba:compiler_lock", compiling.append):
            theirs = work()
        seconds[peer] = time.perf_counter() - start - sum(compiling)
        case.agree(ours, theirs)
    return seconds


def measure(case: Case, budget: float) -> dict[str, Any]:
    """Return our time and memory, and those of the fastest peer."""
    first_run_seconds = check(case)  # it also compiles, so that no timed run does
    # A peer that is seconds behind cannot be the fastest, and is slow to run again.
    peers = [
        peer
        for peer in first_run_seconds
        if first_run_seconds[peer] < 2 * min(first_run_seconds.values()) + 1
    ]
    ours, *others = measure_median_times(
        [case.ours, *map(case.peers.get, peers)], budget
    )
    row = {"skts, ms": ours * 1e3, "skts, MB": case.peak(case.ours)}
    if peers:
        seconds, peer = min(zip(others, peers, strict=True))
        row |= {
            "Fastest peer": peer,
            "Peer, ms": seconds * 1e3,
            "Ratio": seconds / ours,
        }
        if seconds < SLOWEST_TRACED:
            row["Peer, MB"] = case.peak(case.peers[peer])
    if case.floor is not None:
        row["Floor, ms"] = measure_median_times([case.floor], budget / 4)[0] * 1e3
    return row
