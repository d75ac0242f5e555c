import pytest
from numpy.testing import assert_array_equal

from skts.metrics import cdist_dtw, cdist_soft_dtw, dtw, soft_dtw
from tests.containers import NAMED, NAMES, frames
from tests.discovery import waves

X = waves(counts=(2, 1))[0] * [1, 100]


@pytest.mark.parametrize("cdist", [cdist_dtw, cdist_soft_dtw])
@pytest.mark.parametrize("named", NAMED.values(), ids=NAMED)
def test_two_sets_are_matched_by_name(cdist, named):
    assert_array_equal(cdist(frames(X), named(X[..., ::-1], NAMES[::-1])), cdist(X, X))
    with pytest.raises(ValueError, match=r"'pressure'\] and \['flow', 'speed'"):
        cdist(frames(X), named(X, ["flow", "speed"]))


@pytest.mark.parametrize("distance", [dtw, soft_dtw])
def test_two_series_are_matched_by_name(distance):
    x, y, _ = frames(X)
    assert distance(x, y[NAMES[::-1]]) == distance(x, X[1]) == distance(X[0], X[1])
    with pytest.raises(ValueError, match="matched by name"):
        distance(x, y.assign(speed=1))
