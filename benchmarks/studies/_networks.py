"""What the studies of the networks share."""

import time
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch

from benchmarks.harness import cached, data_home
from skts.datasets import load_ucr


class Outcome(NamedTuple):
    truth: np.ndarray
    predicted: np.ndarray
    seconds: float

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.truth == self.predicted))


def load(name: str) -> tuple[np.ndarray, ...]:
    archive = "uea" if (data_home() / "uea" / name).exists() else "ucr"
    return load_ucr(name, data_home=data_home() / archive)


def time_fit(model: Any, X: Any, y: np.ndarray) -> float:
    """Fit on one thread, and return the CPU seconds."""
    torch.set_num_threads(1)
    start = time.process_time()
    model.fit(X, y)
    return time.process_time() - start


@cached
def evaluate(model: Any, name: str) -> Outcome:
    """Fit on a data set's training split, and predict its test split once."""
    X_train, y_train, X_test, y_test = load(name)
    seconds = time_fit(model, X_train, y_train)
    return Outcome(y_test, model.predict(X_test), seconds)


def append_mean(table: pd.DataFrame) -> pd.DataFrame:
    """Add the mean over the data sets, which index `table`, and format the figures."""
    table = pd.concat([table, table.mean().to_frame("Mean").T])
    for column in table:
        digits = 0 if column.endswith(", s") else 3
        table[column] = table[column].map(f"{{:.{digits}f}}".format)
    return table.reset_index(names="Data set")
