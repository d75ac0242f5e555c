"""Time and memory of pattern mixing on 1,000 series of 2,709 steps.

That is the size of the UCR archive's HandOutlines, the worst case of Iwana and Uchida's
survey. The series here are random walks in two classes: the cost of DTW within a band
does not depend on the values.
"""

import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.harness import process_megabytes, random_walks, report, study_parser
from skts import augmentation

METHODS = "SPAWNER", "RandomGuidedWarping", "DiscriminativeGuidedWarping", "WeightedDBA"


def double(method: str) -> dict[str, str]:
    X, y = random_walks(1000, 2709), np.arange(1000) % 2
    with threadpool_limits(1):
        start = time.process_time()
        getattr(augmentation, method)(random_state=0).fit_resample(X, y)
        seconds = time.process_time() - start
    return {
        "Method": method,
        "CPU seconds": f"{seconds:.1f}",
        "Peak of the process, MB": str(process_megabytes()),
    }


if __name__ == "__main__":
    options = study_parser(__doc__).parse_args()
    # A process for each method, so that each has its own peak.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        rows = list(pool.map(double, METHODS))
    report("long_mixing", pd.DataFrame(rows), options.save)
