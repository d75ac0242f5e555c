"""Time and the whole process's peak memory for barycenters of long series."""

import time
from concurrent.futures import ProcessPoolExecutor

import pandas as pd

from benchmarks.harness import process_megabytes, random_walks, report, study_parser
from skts.barycenters import dba, soft_dba


def measure(average, length: int) -> dict:
    X = random_walks(40, length)
    average(X[:2, :2])
    start = time.perf_counter()
    average(X, max_iter=2)
    return {
        "Work": f"{average.__name__}, 40 x {length}, 2 iterations",
        "Seconds": round(time.perf_counter() - start, 2),
        "Peak MB": process_megabytes(),
    }


if __name__ == "__main__":
    options = study_parser(__doc__).parse_args()
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        rows = pool.map(measure, [dba, dba, soft_dba, soft_dba], [500, 5000] * 2)
        report("long_barycenters", pd.DataFrame(rows), options.save)
