"""The first call of a new process, which has imported skts and done nothing else."""

import multiprocessing
import pickle
import pkgutil
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numba
from joblib import wrap_non_picklable_objects
from numba.extending import is_jitted
from threadpoolctl import threadpool_limits

import skts
from benchmarks.timing import Case, Work, measure

# Each process is a fork of one that has only imported these.
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    [
        __name__,
        *(package.name for package in pkgutil.iter_modules(skts.__path__, "skts.")),
    ]
)


def set_cache_directory(directory: str) -> None:
    """Move the cache of skts's kernels, which Numba chose when they were imported."""
    numba.config.CACHE_DIR = directory
    for name, module in list(sys.modules.items()):
        if name.startswith("skts."):
            for kernel in filter(is_jitted, vars(module).values()):
                kernel.enable_caching()


def run_once(pickled: bytes, cache: str | None) -> float:
    warnings.simplefilter("ignore")
    work = pickle.loads(pickled)
    if cache is not None:
        set_cache_directory(cache)
    with threadpool_limits(1):
        start = time.perf_counter()
        work()
        return time.perf_counter() - start


def time_in_new_process(work: Work, cache: str | None = None) -> float:
    # Unpickling imports what the work needs, before the clock starts.
    pickled = pickle.dumps(wrap_non_picklable_objects(work, keep_wrapper=False))
    with ProcessPoolExecutor(1, FORKS) as pool:
        return pool.submit(run_once, pickled, cache).result()


def measure_first_call(case: Case, budget: float) -> dict[str, Any]:
    """Time our call with an empty kernel cache, then with the cache that it left."""
    peer = measure(case, budget).get("Fastest peer")
    with tempfile.TemporaryDirectory() as cache:
        cold, cached = (time_in_new_process(case.ours, cache) for _ in range(2))
    row = {"skts, ms": cached * 1e3, "Empty cache, ms": cold * 1e3}
    if peer not in (None, "pyts"):  # pyts compiles for many seconds at every import
        seconds = time_in_new_process(case.peers[peer])
        row |= {
            "Fastest peer": peer,
            "Peer, ms": seconds * 1e3,
            "Ratio": seconds / cached,
        }
    return row
