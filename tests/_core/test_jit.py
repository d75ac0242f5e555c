"""The kernel cache, in a copy of the few modules that a kernel needs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import skts

KERNEL = """
from skts._core import shared
from skts._core.jit import jit

@jit
def get_value():
    return shared.get_constant()
"""
SHARED = """
from skts._core.jit import helper

@helper
def get_constant():
    return {}
"""
FILL_DISK = """
from numba.core.caching import IndexDataCacheFile

def raise_disk_full(*args):
    raise OSError(28, "No space left on device")

IndexDataCacheFile._save_data = raise_disk_full
"""
CALL = """
from kernel import get_value
print(get_value(), sum(get_value.stats.cache_hits.values()))
"""


@pytest.fixture
def core(tmp_path):
    directory = tmp_path / "skts" / "_core"
    directory.mkdir(parents=True)
    (directory.parent / "__init__.py").touch()
    for name in "jit.py", "version.py":
        shutil.copy(Path(skts.__file__).parent / "_core" / name, directory)
    (directory / "shared.py").write_text(SHARED.format(1))
    (tmp_path / "kernel.py").write_text(KERNEL)
    return directory


def call_kernel(core, setup=""):
    """Return the kernel's result and its number of cache hits, in a new process."""
    env = os.environ | {"NUMBA_CACHE_DIR": "", "NUMBA_DISABLE_JIT": "0"}
    command = sys.executable, "-B", "-c", setup + CALL
    return subprocess.check_output(command, cwd=core.parents[1], env=env, text=True)


def test_cache_is_invalidated_by_shared_sources_even_on_a_full_disk(core):
    assert call_kernel(core) == "1 0\n"
    (core / "shared.py").write_text(SHARED.format(2))
    assert call_kernel(core, FILL_DISK) == "2 0\n"
    assert call_kernel(core) == "2 0\n"
    assert call_kernel(core) == "2 1\n"
    with (core / "jit.py").open("a") as file:
        file.write("# edited\n")
    assert call_kernel(core) == "2 0\n"
