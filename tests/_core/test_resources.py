import pytest

from skts._core import map_threads


def test_results_keep_task_order():
    assert map_threads(lambda task: -task, range(100), 2) == [-n for n in range(100)]


def test_failure_cancels_pending_tasks():
    begun = []

    def run_task(task):
        begun.append(task)
        return 1 / task

    with pytest.raises(ZeroDivisionError):
        map_threads(run_task, range(10_000), 2)
    assert len(begun) < 20
