"""The encoder of static features."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from skts._core import StaticEncoder, to_static_columns


def test_numbers_pass_through_and_categories_are_one_hot():
    columns = {
        "fluid": np.array(["oil", "water", None, "oil"], dtype=object),
        "load": pd.array([1, None, 3, 2], dtype="Int64"),
        "gear": pd.Categorical([2, 1, 2, 2]),
        "age": pd.to_timedelta([1, 2, None, 4], unit="min"),
        "empty": np.full(4, np.nan),
    }
    encoder = StaticEncoder.fit(columns)
    expected_names = ["fluid_oil", "fluid_water", "load", "gear_1", "gear_2", "age"]
    assert encoder.names == expected_names
    expected = [[0, 1, np.nan, 1, 0, 120], [0, 0, 3, 0, 1, np.nan]]
    assert_array_equal(encoder.encode(columns, 4)[1:3], expected)


def test_unknown_and_rare_categories_give_zeros():
    encoder = StaticEncoder.fit({"site": list("abbcc")}, max_categories=2)
    columns = to_static_columns([{"site": "a"}, {"site": "c"}, {}], ["site"])
    assert_array_equal(encoder.encode(columns, 3), [[0, 0], [0, 1], [0, 0]])


@pytest.mark.parametrize(
    ("training", "new", "message"),
    [
        (["7", "8"], np.array([7]), "is 7 in row 0, but must be a string"),
        ([7, 8], np.array(["7"]), "is '7' in row 0, but must be a number"),
        (pd.Categorical([7, 8]), ["7"], "must be a number"),
        (["7", 8], ["7"], "is 8 in row 1"),
        (pd.to_datetime(["2024", "2025"]), [1], "must be a number"),
        ([7, 8], [np.inf], "infinite in row 0"),
    ],
)
def test_inconsistent_types_are_refused(training, new, message):
    with pytest.raises(ValueError, match=message):
        StaticEncoder.fit({"code": training}).encode({"code": new}, 1)


def test_absent_feature_is_refused():
    with pytest.raises(ValueError, match=r"lacks the static features \['age'\]"):
        StaticEncoder.fit({"age": [1]}).encode({}, 1)
