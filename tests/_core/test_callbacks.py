import pickle

import pytest
from sklearn.callback import ProgressBar
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skts._core import SeriesEstimator, estimator, propagate_callbacks, track_tasks
from skts.neighbors import KNeighborsDTWClassifier
from skts.preprocessing import ChannelScaler
from tests.discovery import CLASSES, waves


class Recorder:
    """An auto-propagated callback that records each event."""

    max_propagation_depth = None

    def __init__(self, stop_at=None):
        self.events, self.stop_at = [], stop_at

    def setup(self, estimator, context):
        self.events.append("setup")

    def teardown(self, estimator, context):
        self.events.append("teardown")

    def on_fit_task_begin(self, estimator, context):
        self.events.append(f"({context.estimator_name}.{context.task_name}")

    def on_fit_task_end(self, estimator, context):
        self.events.append(")")
        return context.task_id == self.stop_at


@estimator
class Trainer(SeriesEstimator):
    nested: object = None

    def fit(self, X, y=None):
        self.epochs_ = list(track_tasks(self, range(3), "epoch", can_stop=True))
        if self.nested is not None:
            with propagate_callbacks(self, self.nested):
                self.nested.fit(X, y)
        return self


def test_every_estimator_accepts_callbacks():
    assert [cls for cls in CLASSES if not hasattr(cls, "set_callbacks")] == []


def test_pipeline_reports_each_step_once():
    recorder = Recorder()
    pipeline = make_pipeline(ChannelScaler(), KNeighborsDTWClassifier())
    pipeline.set_callbacks(recorder).fit(*waves())
    assert " ".join(recorder.events) == (
        "setup (Pipeline.fit (ChannelScaler.fit_transform ) "
        "(KNeighborsDTWClassifier.fit ) ) teardown"
    )
    assert b"allback" not in pickle.dumps(pipeline[-1])


def test_subtasks_nest_and_a_callback_can_stop_them():
    recorder = Recorder(stop_at=1)
    model = Trainer(ChannelScaler()).set_callbacks(recorder).fit(*waves())
    assert model.epochs_ == [0, 1]
    assert " ".join(recorder.events) == (
        "setup (Trainer.fit (Trainer.epoch (Trainer.epoch ) (Trainer.epoch ) ) "
        "(ChannelScaler.fit ) ) teardown"
    )
    assert Trainer().fit(None).epochs_ == [0, 1, 2]


def test_failed_fit_tears_down_and_leaves_no_state():
    recorder = Recorder()
    model = KNeighborsDTWClassifier().set_callbacks(recorder)
    attributes = set(vars(model))
    with pytest.raises(ValueError, match="inconsistent"):
        model.fit(waves()[0], [0, 1])
    assert recorder.events[-1] == "teardown"
    assert set(vars(model)) == attributes


def test_progress_bar_on_a_search_shows_skts_steps(capsys):
    pytest.importorskip("rich")
    search = GridSearchCV(Trainer(), {"nested": [None]}, cv=2, scoring=lambda *_: 0)
    search.set_callbacks(ProgressBar(max_propagation_depth=None)).fit(*waves())
    assert "Trainer - epoch" in capsys.readouterr().out
