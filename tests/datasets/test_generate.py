import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skts._core import read_batch
from skts.datasets import make_cylinder_bell_funnel


def test_each_class_has_its_shape():
    X, y = make_cylinder_bell_funnel([5, 3, 2], noise=0, random_state=0)
    assert np.bincount(y).tolist() == [5, 3, 2]
    for series, label in zip(X[..., 0], y, strict=True):
        slopes = np.sign(np.diff(series[series > 0]))
        assert set(slopes) == {[0, 1, -1][label]}


def test_lengths_channels_and_seed():
    options = {"length": 20, "min_length": 10, "n_channels": 2}
    X, again, other = (
        make_cylinder_bell_funnel(50, **options, random_state=seed)[0]
        for seed in (0, 0, 1)
    )
    assert X.shape == (150, 20, 2)
    assert set(read_batch(X)[0].lengths) == set(range(10, 21))
    assert_array_equal(X, again)
    assert not np.array_equal(X, other, equal_nan=True)


@pytest.mark.parametrize("bad", [{"n_per_class": [1, 2]}, {"min_length": 200}])
def test_bad_parameters(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        make_cylinder_bell_funnel(**bad)
