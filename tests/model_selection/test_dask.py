"""Several machines, played by worker processes on loopback."""

import os
import threading
import time
from pathlib import Path

import pandas as pd
import pytest
from imblearn.pipeline import make_pipeline
from joblib import Parallel, cpu_count, delayed, parallel_config
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, StratifiedKFold

from skts._core import map_threads
from skts.augmentation import SPAWNER, WindowWarping
from skts.datasets import make_cylinder_bell_funnel
from skts.model_selection import AutoAugmenter, compare_augmenters
from skts.neighbors import DBACentroidClassifier

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, **options
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


X, y = make_cylinder_bell_funnel([100, 70, 40], length=16, noise=3, random_state=0)


def run_grid_search(scoring, n_jobs):
    pipeline = make_pipeline(WindowWarping(random_state=0), DBACentroidClassifier())
    grid = {"windowwarping__n_copies": [0, 1, 2]}
    folds = [(a.tolist(), b.tolist()) for a, b in StratifiedKFold(3).split(X, y)]
    search = GridSearchCV(pipeline, grid, cv=folds, scoring=scoring, n_jobs=n_jobs)
    return pd.DataFrame(search.fit(X, y).cv_results_).filter(like="test_score")


def run_comparison(scoring, n_jobs):
    arguments = DBACentroidClassifier(), X, y, [AutoAugmenter(), SPAWNER()], 3, scoring
    return compare_augmenters(*arguments, n_jobs=n_jobs).drop(columns="seconds")


def make_killing_scorer(output_directory):
    """Return a scorer that kills the worker which makes its third call."""

    def score(model, X, y):
        for call in range(3):
            try:
                Path(output_directory, str(call)).touch(exist_ok=False)
            except FileExistsError:
                continue
            if call == 2:
                os.kill(os.getpid(), 9)
            break
        return get_scorer("neg_log_loss")(model, X, y)

    return score


def test_n_jobs_counts_threads_of_one_machine(client):
    def count(n_jobs):
        def work(_):
            time.sleep(0.02)
            return threading.get_ident()

        return len(set(map_threads(work, range(3), n_jobs)))

    with parallel_config("dask"):
        found = Parallel(-1)(map(delayed(count), [None, 1, 3, -1]))
        assert count(None) == 1
    assert found == [1, 1, 3, min(cpu_count(), 3)]


@pytest.mark.parametrize(
    "kills_worker", [False, True], ids=["healthy", "worker killed"]
)
@pytest.mark.parametrize(
    ("run", "options"), [(run_grid_search, {"scatter": [X, y]}), (run_comparison, {})]
)
def test_dask_gives_identical_results(client, run, options, kills_worker, tmp_path):
    expected = run("neg_log_loss", None)
    client.wait_for_workers(2)
    workers = set(client.run(os.getpid).values())
    with parallel_config("dask", **options):
        found = run(
            make_killing_scorer(str(tmp_path)) if kills_worker else "neg_log_loss", -1
        )
    pd.testing.assert_frame_equal(found, expected, check_exact=True)
    assert len(workers - set(client.run(os.getpid).values())) == kills_worker
