"""Behaviour that needs a subprocess to test."""

import multiprocessing
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from imblearn.pipeline import make_pipeline
from joblib import parallel_config
from numpy.testing import assert_array_equal
from sklearn.model_selection import cross_val_predict

from skts.augmentation import TimeWarping
from skts.neighbors import DBACentroidClassifier
from tests.discovery import waves

ROOT = Path(__file__).parents[1]
STRETCH = """
import numpy as np
from skts._core import batch
print(batch.Batch.from_dense(np.array([[[0.0], [2.0]]])).resample(3).values.sum())
stats = batch._resample_series.stats
print(sum(stats.cache_hits.values()), stats.cache_path)
"""
ALIGN = """
import numpy as np
from skts._core import get_vector_width
from skts.metrics import dtw_path
print(get_vector_width(), dtw_path(*np.random.default_rng(0).normal(size=(2, 30))))
"""


def start_python(*arguments, cwd=ROOT, **environment):
    command, env = [sys.executable, *arguments], os.environ | environment
    return subprocess.Popen(
        command, cwd=cwd, env=env, stdout=subprocess.PIPE, text=True
    )


def get_output(process):
    output = process.communicate()[0]
    assert process.returncode == 0, output
    return output.split()


def test_kernels_pass_numbas_bounds_checks(tmp_path):
    selection = "-m", "pytest", "-q", "tests", "-k", "within_bounds"
    run = start_python(*selection, NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=str(tmp_path))
    assert "passed" in " ".join(get_output(run))


@pytest.mark.skipif(
    not os.environ.get("NUMBA_BOUNDSCHECK"), reason="needs the checks on"
)
def test_tiles_are_kept_within_bounds():
    import numba
    import numpy as np

    from skts._core import tiles

    @numba.njit
    def write(shape, memory, index):
        tiles.store(
            tiles.slice_buffer(tiles.view_buffer(shape, memory), 2, shape.rows),
            index,
            1.0,
        )

    shape, memory = tiles.Shape(2, 4), np.zeros(100)
    write(shape, memory, 0)
    assert memory.sum() == 8
    for index in -1, 1:
        with pytest.raises(IndexError):
            write(shape, memory, index)


def test_only_one_file_imports_numba():
    pattern = re.compile(r"^\s*(from|import) numba", re.M)
    files = (ROOT / "skts").rglob("*.py")
    assert [f.name for f in files if pattern.search(f.read_text("utf-8"))] == ["jit.py"]


def test_processors_share_a_cache_and_agree_with_plain_python(tmp_path):
    def run(**environment):
        return get_output(
            start_python("-c", ALIGN, NUMBA_CACHE_DIR=str(tmp_path), **environment)
        )

    _, *native = run()
    assert run(NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="") == ["2", *native]
    assert run()[1:] == run(NUMBA_DISABLE_JIT="1")[1:] == native


def test_two_processes_compile_at_once_and_the_next_reuses_it(tmp_path):
    both = [
        start_python("-c", STRETCH, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2)
    ]
    assert [get_output(process)[0] for process in both] == ["3.0", "3.0"]
    assert (
        get_output(start_python("-c", STRETCH, NUMBA_CACHE_DIR=str(tmp_path)))[1] == "1"
    )


def test_corrupt_cache_is_recompiled(tmp_path):
    def run():
        return get_output(start_python("-c", STRETCH, NUMBA_CACHE_DIR=str(tmp_path)))[
            :2
        ]

    run()
    for suffix, n_bytes in ("nbi", 0), ("nbc", 100):
        for file in tmp_path.rglob(f"*.{suffix}"):
            file.write_bytes(file.read_bytes()[:n_bytes])
        assert run() == ["3.0", "0"]
    assert run() == ["3.0", "1"]


@pytest.mark.skipif(os.name != "posix", reason="moves the user's cache with HOME")
@pytest.mark.parametrize("has_home", [False, True])
def test_works_from_a_read_only_install(tmp_path, has_home):
    install, home = tmp_path / "install", tmp_path / "home"
    caches = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "skts", install / "skts", ignore=caches)
    # root ignores permissions, so a regular file blocks each directory's path.
    for package in install.rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    (home.mkdir if has_home else home.touch)()
    before = set(install.rglob("*"))
    directories = {
        "HOME": str(home),
        "XDG_CACHE_HOME": str(home),
        "NUMBA_CACHE_DIR": "",
    }
    total, _, cache = get_output(
        start_python("-c", STRETCH, cwd=install, **directories)
    )
    assert total == "3.0"
    assert cache.startswith(str(home) if has_home else "None")
    assert set(install.rglob("*")) == before


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_keyboard_interrupt_stops_long_computation(n_jobs):
    program = f"""
import signal, numpy as np
from skts.metrics import cdist_dtw
signal.signal(signal.SIGINT, signal.default_int_handler)
X = np.zeros((2000, 5000))
cdist_dtw(X[:2, :2])
try:
    print("started", flush=True)
    cdist_dtw(X, n_jobs={n_jobs})
except KeyboardInterrupt:
    print("stopped")
"""
    with start_python("-c", program) as process:
        process.stdout.readline()
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        try:
            assert process.communicate(timeout=60)[0] == "stopped\n"
        finally:
            process.kill()


@pytest.mark.parametrize("backend", ["threading", "loky", "multiprocessing"])
def test_joblibs_backends_give_the_same_result(backend):
    if (
        backend == "multiprocessing"
        and "fork" not in multiprocessing.get_all_start_methods()
    ):
        pytest.skip("cannot fork")
    pipeline = make_pipeline(
        TimeWarping(random_state=0), DBACentroidClassifier(n_jobs=2)
    )
    options = {"cv": 2, "method": "predict_proba"}
    expected = cross_val_predict(pipeline, *waves(), **options)
    with parallel_config(backend):
        assert_array_equal(
            cross_val_predict(pipeline, *waves(), n_jobs=2, **options), expected
        )
