"""DTW from tsdistances, in a subprocess, since it has no wheel for Python 3.15.

The series are sent once. A timed call sends one byte and receives the matrix.
"""

import os
import pickle
import subprocess
import weakref
from pathlib import Path

import numpy as np

_DEFAULT_PYTHON = Path(__file__).parents[2] / ".venv-tsdistances" / "bin" / "python"
PYTHON = Path(os.environ.get("SKTS_TSDISTANCES_PYTHON", _DEFAULT_PYTHON))
_WORKER = """
import pickle, sys
from tsdistances import dtw_distance
X, Y = pickle.load(sys.stdin.buffer)
while sys.stdin.buffer.read(1):
    pickle.dump(dtw_distance(X, Y, par=False), sys.stdout.buffer)
    sys.stdout.flush()
"""


def supports(X) -> bool:
    """Tell whether tsdistances is installed, and takes these series."""
    return PYTHON.exists() and isinstance(X, np.ndarray) and X.shape[2] == 1


class DistanceMatrix:
    """A callable that returns the DTW distances from `X` to `Y`, on one thread."""

    def __init__(self, X, Y) -> None:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._process = subprocess.Popen([PYTHON, "-I", "-c", _WORKER], **pipes)
        weakref.finalize(self, self._process.communicate)
        pickle.dump((X[..., 0], Y[..., 0]), self._process.stdin)
        self()  # so that no timed call includes the start of the interpreter

    def __call__(self) -> np.ndarray:
        self._process.stdin.write(b"x")
        self._process.stdin.flush()
        return np.sqrt(pickle.load(self._process.stdout))
