import numpy as np
import pytest

from skts.irregular import IrregularSeries


@pytest.fixture
def records(rng):
    """Thirteen records of 0 to 30 triplets, each with a vocabulary of its own."""
    return [
        IrregularSeries(
            rng.uniform(0, 10, size).round(1),
            rng.choice(["a", "b", "c"], size),
            rng.normal(5, 2, size),
            {"age": [None, 30 + row][row > 1], "unit": "xy"[row % 2]},
            id=row,
        )
        for row, size in enumerate([30, 0, 1, 2, *rng.integers(3, 30, 9)])
    ]


@pytest.fixture
def labels(rng):
    return rng.permutation(np.repeat([0, 1, 2], [6, 4, 3]))
