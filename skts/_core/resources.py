"""Threads, progress bars, memory limits and optional dependencies."""

__lazy_modules__ = ["tqdm"]

import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from joblib import effective_n_jobs, parallel
from sklearn import get_config
from tqdm import tqdm

_LOCAL_BACKENDS = (
    parallel.LokyBackend,
    parallel.MultiprocessingBackend,
    parallel.SequentialBackend,
    parallel.ThreadingBackend,
)


def track_progress[Item](
    items: Iterable[Item], verbose: int, label: str = "", total: int | None = None
) -> Iterable[Item]:
    """Show a bar over `items` if `verbose`."""
    return tqdm(items, desc=label, total=total) if verbose else items


def map_threads[Item, Result](
    work: Callable[[Item], Result],
    tasks: Sequence[Item],
    n_jobs: int | None = None,
    verbose: int = 0,
    label: str = "",
) -> list[Result]:
    """Run `work` on each task, and return the results in order.

    Tasks should be short, since Ctrl-C takes effect only between them, and must be
    cut without regard to `n_jobs`, so that results do not depend on it.
    """
    n_threads = min(count_threads(n_jobs), len(tasks)) if len(tasks) > 1 else 1
    if n_threads == 1:
        return list(track_progress(map(work, tasks), verbose, label, len(tasks)))
    # joblib's own pool polls every 10 ms, which is longer than most of our calls.
    pool = ThreadPoolExecutor(n_threads)
    try:
        # A short queue, since there may be millions of tasks.
        results = pool.map(work, tasks, buffersize=8 * n_threads)
        return list(track_progress(results, verbose, label, len(tasks)))
    finally:
        pool.shutdown(cancel_futures=True)


def count_threads(n_jobs: int | None) -> int:
    """Return the number of threads that `n_jobs` means on this machine."""
    if isinstance(parallel.get_active_backend()[0], _LOCAL_BACKENDS):
        return effective_n_jobs(n_jobs)
    # A cluster's backend would count the cores of every machine, whatever n_jobs is.
    return parallel.ThreadingBackend().effective_n_jobs(n_jobs or 1)


def iter_chunks(n_items: int, size: int) -> Iterator[slice]:
    """Split ``range(n_items)`` into slices of `size` items, at least one each."""
    size = max(int(size), 1)
    for start in range(0, n_items, size):
        yield slice(start, min(start + size, n_items))


def get_working_bytes() -> int:
    """Return scikit-learn's `working_memory`. Read it before starting threads."""
    return int(get_config()["working_memory"] * 2**20)


def check_memory(n_bytes: float, what: str, remedy: str) -> None:
    """Refuse an output larger than the machine's memory."""
    if n_bytes > (memory := _get_memory_size()):
        raise MemoryError(
            f"{what} would take {n_bytes / 2**30:,.1f} GiB, and this machine has "
            f"{memory / 2**30:,.1f} GiB. {remedy}"
        )


@cache
def _get_memory_size() -> float:
    if not hasattr(os, "sysconf"):  # Windows refuses the allocation itself
        return math.inf
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def make_missing_extra_error(module: str, extra: str) -> ImportError:
    """Return the error for an optional dependency that is not installed."""
    return ImportError(
        f"This part of skts needs {module}. In a clone of skts, run: "
        f'pip install ".[{extra}]"'
    )
