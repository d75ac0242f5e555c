"""What the networks hold out, and what they report to scikit-learn's callbacks."""

import pickle

import numpy as np
import pandas as pd
import pytest
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_array_equal
from sklearn.utils import shuffle

from skts import deep
from skts.augmentation import SMOTE, Jittering
from skts.datasets import make_icu_stays
from skts.image import RecurrencePlot
from skts.irregular import TripletNoise
from skts.preprocessing import make_windows
from tests.discovery import make, waves

TRANSPORTS = {
    "copy": lambda X, y: (X.copy(), y.copy()),
    "shuffle": lambda X, y: shuffle(X, y, random_state=0),
    "pickle": lambda X, y: pickle.loads(pickle.dumps((X, y))),
    "new labels": lambda X, y: (X, np.array(y.tolist())),
}


def make_mlp(**parameters):
    settings = {"early_stopping": True, "max_updates": 100, "patience": 100}
    return make(deep.MLPClassifier, **settings | parameters)


def make_random_windows(rng, n_recordings):
    log = pd.DataFrame({"flow": rng.normal(size=3200).cumsum()})
    log["pump"] = log.index * n_recordings // len(log)
    log["state"] = rng.permutation(np.arange(32) % 2).repeat(100)
    return make_windows(log, 40, step=8, id="pump", label="state")


@pytest.mark.parametrize("transport", TRANSPORTS)
@pytest.mark.parametrize("resampler", [Jittering, SMOTE])
def test_early_stopping_scores_at_chance_after_resampling(resampler, transport, rng):
    X, y = rng.normal(size=(200, 30)), np.arange(200) % 2
    resampled = resampler(n_copies=4, random_state=0).fit_resample(X, y)
    model = make_mlp().fit(*TRANSPORTS[transport](*resampled))
    assert (model.held_out_unit_, len(model.validation_indices_)) == ("series", 40)
    assert model.history_["validation_accuracy"].iloc[-1] < 0.72


@pytest.mark.parametrize(("n_recordings", "unit"), [(1, "blocks"), (8, "recordings")])
def test_validation_windows_overlap_no_training_window(n_recordings, unit, rng):
    X, y = make_random_windows(rng, n_recordings)
    model = make_mlp(max_updates=1).fit(X, y)
    assert model.held_out_unit_ == unit
    train, test = X[model.training_indices_], X[model.validation_indices_]
    assert 0.1 < len(test) / len(X) < 0.3
    assert not np.isin(test.values, train.values).any()


def test_groups_and_weights_follow_sources_through_pipeline():
    (X, y), groups = waves((10, 10)), np.arange(20) // 4
    pipeline = make_pipeline(Jittering(), make_mlp(max_updates=1))
    pipeline.fit(
        X, y, mlpclassifier__groups=groups, mlpclassifier__sample_weight=groups
    )
    sampler, model = pipeline
    train, test = (
        set(groups[sampler.source_indices_[rows]])
        for rows in (model.training_indices_, model.validation_indices_)
    )
    assert model.held_out_unit_ == "groups"
    assert train ^ test == {1, 2, 3, 4}


def test_nothing_is_held_out_without_early_stopping():
    model = make_mlp(early_stopping=False, max_updates=1).fit(*waves())
    assert (model.held_out_unit_, len(model.validation_indices_)) == (None, 0)


@pytest.mark.parametrize("resampler", [Jittering, SMOTE])
def test_tiled_cnn_is_unconfident_on_resampled_random_labels(resampler, rng):
    X, y = rng.normal(size=(60, 14)), np.arange(60) % 2
    model = make(deep.TiledCNNClassifier)
    pipeline = make_pipeline(
        resampler(n_copies=3, random_state=0), RecurrencePlot(), model
    )
    probabilities = pipeline.fit(X, y).predict_proba(rng.normal(size=(60, 14)))
    assert model.held_out_unit_ == "series"
    assert probabilities.max(axis=1).mean() < 0.65


def test_paits_keeps_copies_with_their_sources():
    sampler = TripletNoise(n_copies=2, random_state=0)
    X, y = sampler.fit_resample(*make_icu_stays(10, random_state=0))
    model = make(deep.PAITSClassifier, early_stopping=True).fit(X, y.copy())
    for train, test in [
        (model.training_indices_, model.validation_indices_),
        *deep.paits_search(model, random_state=0).cv.split(X, y.copy()),
    ]:
        assert (len(train), len(test)) == (48, 4)
        assert not np.isin(test, sampler.source_indices_[train]).any()


class TaskRecorder:
    """A callback that lists the finished tasks, and stops after `max_tasks`."""

    def __init__(self, max_tasks=np.inf):
        self.names, self.max_tasks = [], max_tasks

    def setup(self, estimator, context):
        pass

    teardown = on_fit_task_begin = setup

    def on_fit_task_end(self, estimator, context):
        self.names.append(context.task_name)
        return len(self.names) >= self.max_tasks


@pytest.mark.parametrize(
    ("name", "task", "expected"),
    [
        ("ResNetClassifier", "epoch", 3 + 1),
        ("ConditionalGAN", "epoch", 3 + 1),
        ("PAITSClassifier", "epoch", 2 + 1 + 3 + 1),
        ("TiledCNNClassifier", "layer", 2 + 1),
    ],
)
def test_callbacks_get_each_task_and_its_loop(name, task, expected):
    cls, recorder = getattr(deep, name), TaskRecorder()
    data = make_icu_stays(4, random_state=0) if name == "PAITSClassifier" else waves()
    model = make(cls, max_epochs=3, pretraining_updates=2)
    if name == "TiledCNNClassifier":
        model.set_params(encoder=RecurrencePlot())
    model.set_callbacks(recorder).fit(*data)
    assert recorder.names == [task] * expected + ["fit"]


def test_callback_can_stop_training():
    model = make_mlp(max_epochs=50).set_callbacks(TaskRecorder(max_tasks=2))
    assert_array_equal(model.fit(*waves()).history_.index, [1, 2])
