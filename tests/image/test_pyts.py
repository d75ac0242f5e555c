"""The encoders give the values of pyts."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skts import image

pytestmark = pytest.mark.filterwarnings("ignore:Some quantiles are equal")
SIZES = 1.0, 1, 7, 22, 0.28, 0.5
GRIDS = {
    "GramianAngularField": {
        "image_size": SIZES,
        "sample_range": [(-1, 1), (0, 0.8)],
        "method": ["s", "difference"],
        "overlapping": [False, True],
    },
    "MarkovTransitionField": {
        "image_size": SIZES,
        "n_bins": [2, 7, 10, 40],
        "strategy": ["quantile", "uniform", "normal"],
        "overlapping": [False, True],
    },
    "RecurrencePlot": {
        "dimension": [1, 3, 0.14],
        "time_delay": [1, 2],
        "threshold": [None, 1, "point", "distance"],
        "percentage": [10, 25, 62.5, 100],
        "flatten": [False, True],
    },
}


@pytest.fixture(scope="module")
def pyts_image():
    return pytest.importorskip("pyts.image")  # slow: it compiles on import


@pytest.mark.parametrize("name", GRIDS)
@pytest.mark.parametrize("length", [30, 50])
def test_values_are_those_of_pyts(pyts_image, rng, name, length):
    walks = rng.normal(size=(4, length)).cumsum(axis=1)
    ties = walks.round()
    nearly_ties = ties + rng.normal(0, 1e-12, ties.shape)
    X = np.vstack([walks, walks + 1e4, ties, ties / 10, nearly_ties])
    for values in product(*GRIDS[name].values()):
        parameters = dict(zip(GRIDS[name], values, strict=True))
        actual = getattr(image, name)(**parameters).fit_transform(X)
        expected = getattr(pyts_image, name)(**parameters).fit_transform(X)
        # Where ties leave the recurrence plot of pyts empty, ours shows them.
        rows = expected.reshape(len(X), -1).any(axis=1) | (name != "RecurrencePlot")
        assert actual.shape == expected.shape
        assert_allclose(actual[rows], expected[rows], 0, 1e-7, err_msg=str(parameters))


@pytest.mark.parametrize("name", GRIDS)
def test_parameters_are_those_of_pyts(pyts_image, name):
    expected = getattr(pyts_image, name)()
    positional = list(vars(expected).values())
    for actual in getattr(image, name)(), getattr(image, name)(*positional):
        assert expected.get_params().items() <= actual.get_params().items()


def test_reduced_recurrence_plot_is_that_of_the_reduced_series(pyts_image, rng):
    X = rng.normal(size=(3, 60))
    expected = pyts_image.RecurrencePlot(threshold="point")
    actual = image.RecurrencePlot(threshold="point", image_size=20)
    assert_array_equal(
        actual.fit_transform(X),
        expected.fit_transform(X.reshape(3, 20, 3).mean(axis=2)),
    )
