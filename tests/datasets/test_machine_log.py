import pandas as pd
import pytest

from skts.datasets import make_machine_log


@pytest.mark.parametrize(
    ("n_seconds", "n_faults"), [(600, 0), (600, 1), (900, 3), (7200, 2)]
)
def test_each_machine_has_faults_and_one_gap(n_seconds, n_faults):
    log = make_machine_log(8, n_seconds=n_seconds, n_faults=n_faults, random_state=0)
    machines = log.groupby("machine")
    onsets = (machines["fault"].diff() == 1).groupby(log["machine"]).sum()
    silences = (
        (machines["time"].diff() > pd.Timedelta("10s")).groupby(log["machine"]).sum()
    )
    assert onsets.tolist() == [n_faults] * 8
    assert silences.tolist() == [1] * 8


def test_fault_is_rare_and_shows_in_the_sensors():
    log = make_machine_log(random_state=0)
    pd.testing.assert_frame_equal(log, make_machine_log(random_state=0))
    assert 0.02 < log["fault"].mean() < 0.06
    assert 0 < log["temperature"].isna().mean() < 0.02
    vibration = log.groupby("fault")["vibration"].mean()
    assert vibration[1] > 1.2 * vibration[0]


def test_too_many_faults_are_refused():
    with pytest.raises(ValueError, match="at least 900"):
        make_machine_log(n_seconds=600, n_faults=3)
