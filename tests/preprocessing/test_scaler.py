import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.preprocessing import RobustScaler, StandardScaler

from skts.preprocessing import ChannelScaler, make_windows
from tests.discovery import pad, waves


@pytest.mark.parametrize(
    ("robust", "oracle"), [(False, StandardScaler), (True, RobustScaler)]
)
def test_agrees_with_scikit_learn_on_all_steps(robust, oracle):
    X, new = (
        [x * [1e3, 1e-3] + 5 for x in waves(ragged=True, seed=s)[0]] for s in (0, 1)
    )
    scaler = ChannelScaler(robust=robust).fit(pad(X))
    scaled = scaler.transform(new)
    expected = oracle().fit(np.concatenate(X)).transform(np.concatenate(new))
    assert_allclose(np.concatenate(scaled), expected, atol=1e-9)
    assert_allclose(scaler.transform(pad(new)), pad(scaled))
    assert_allclose(pad(scaler.inverse_transform(scaled)), pad(new))


def test_constant_channels_and_rare_alarms():
    X = np.zeros((5, 10, 2), dtype=np.float32) + np.float32(0.1)
    X[0, 0, 1] = 1000
    scaled = ChannelScaler(robust=True).fit_transform(X)
    assert scaled.dtype == np.float32
    assert_array_equal(scaled[..., 0], 0)
    assert_allclose(scaled[..., 1].std(), 1, rtol=1e-5)


def test_labeled_windows_keep_their_coordinates(log):
    X, _ = make_windows(log, "20s", id="machine", time="time")
    with config_context(transform_output="pandas"):
        scaled = ChannelScaler().fit_transform(X)
    xr.testing.assert_allclose(scaled, (X - X.mean(X.dims[:2])) / X.std(X.dims[:2]))


def test_a_table_keeps_its_index_and_columns(rng):
    table = pd.DataFrame(rng.normal(size=(3, 4)), list("xyz"), ["t0", "t1", "t2", "t3"])
    expected = (table - table.to_numpy().mean()) / table.to_numpy().std()
    pd.testing.assert_frame_equal(ChannelScaler().fit_transform(table), expected)
    scaler = ChannelScaler().set_output(transform="pandas")
    assert_allclose(scaler.fit_transform(table.to_numpy())["x3"], expected["t3"])


def test_single_outlier_does_not_flatten_a_channel(rng):
    X = rng.normal(size=(20, 50, 2))
    X[3, 7, 0] = -9999
    assert 0.8 < ChannelScaler().fit(X).scale_[0] < 1.2
