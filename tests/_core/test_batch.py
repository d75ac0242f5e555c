import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

from skts._core import Batch, to_steps
from tests import naive


@pytest.fixture(params=[[4, 4, 4, 4], [3, 1, 7, 3]], ids=["equal", "ragged"])
def series(request, rng):
    return [rng.normal(size=(length, 2)) for length in request.param]


def test_take_put_and_view_within_bounds(series):
    batch, rows = Batch.from_list(series), np.array([3, 0, 3])
    assert_equal(list(batch.take(rows)), [series[row] for row in rows])
    assert len(batch.take(rows[:0])) == 0
    batch.put(rows[:1], batch.take(rows[1:2]))
    batch.view(slice(1, 2)).values[:] = 0
    assert_equal(list(batch), [series[0], 0 * series[1] + 0, series[2], series[0]])


def test_update_visits_each_series_once(series):
    batch = Batch.from_list(series)
    batch.update(lambda rows, block: block + rows[:, None, None])
    assert_equal(list(batch), [x + row for row, x in enumerate(series)])
    assert sorted(row for rows, _ in batch.iter_blocks(1) for row in rows) == [
        0,
        1,
        2,
        3,
    ]


@pytest.mark.parametrize("lengths", [[1, 1, 1, 1], [2, 9, 3, 50], [4, 1, 7, 4]])
def test_resample_matches_naive_within_bounds(series, lengths):
    resampled = Batch.from_list(series).resample(lengths)
    for new, old, length in zip(resampled, series, lengths, strict=True):
        assert_allclose(new, naive.stretch(old, length))


def test_moments_and_spread(series):
    batch = Batch.from_list(series)
    expected = [[x.mean(0) for x in series], [x.std(0) for x in series]]
    assert_allclose(batch.compute_moments(), expected)
    assert batch.compute_spread() ** 2 == pytest.approx(
        np.concatenate(series).var(0).sum()
    )
    assert Batch.from_dense(np.full((3, 7, 1), 0.1)).compute_spread() == 1


def test_to_steps_rounds_fractions_up_despite_float_error():
    assert to_steps(0.07, [100, 101, 1]).tolist() == [7, 8, 1]
    assert to_steps(1.0, [9]).tolist() == [9]
    assert to_steps(1, [9]).tolist() == [1]
