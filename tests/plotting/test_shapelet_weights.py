import numpy as np
import pytest
from imblearn.pipeline import make_pipeline
from sklearn import config_context
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import RidgeClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from skts.augmentation import Jittering
from skts.classification import AutoClassifier
from skts.preprocessing import ChannelScaler
from skts.shapelets import DilatedShapeletTransform, PIPShapeletTransform
from tests.discovery import waves

pyplot = pytest.importorskip("matplotlib.pyplot")
plot_shapelets = pytest.importorskip("skts.plotting").plot_shapelets

X, CODES = waves()
Y = np.array(["idle", "run", "stop"])[CODES]


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def make_dilated_pipeline(*later_steps):
    return make_pipeline(DilatedShapeletTransform(40, random_state=0), *later_steps)


def get_drawn_indices(panels):
    return [int(panel.get_ylabel().split()[1]) for panel in panels[:, 0]]


def test_shapelets_are_ranked_by_their_weights_for_a_class():
    model = make_dilated_pipeline(StandardScaler(), RidgeClassifier()).fit(X, Y)
    weights = model[-1].coef_[1]
    expected = np.argsort(weights[::3] - weights[2::3])[:3]
    panels = plot_shapelets(model, X, Y, label="run")
    assert get_drawn_indices(panels) == expected.tolist()
    assert all("run" in panel.get_title() for panel in panels[:, 0])
    assert all("run" not in panel.get_title() for panel in panels[:, 1])
    overall = np.abs(model[-1].coef_).sum(axis=0).reshape(-1, 3).sum(axis=1)
    assert get_drawn_indices(plot_shapelets(model, X))[0] == overall.argmax()


@pytest.mark.parametrize("label", [False, True])
def test_binary_shapelets_are_closer_to_requested_class(label):
    y, transform = Y == "idle", PIPShapeletTransform(random_state=0)
    steps = Jittering(random_state=0), ChannelScaler(), transform, RidgeClassifier()
    model = make_pipeline(*steps).fit(100 * X, y)
    best = get_drawn_indices(plot_shapelets(model, 100 * X, y, label=label))[0]
    distances = model[1:3].transform(100 * X)[:, best]
    assert distances[y == label].mean() < distances[y != label].mean()


def test_selected_features_are_traced_to_their_shapelets():
    model = make_dilated_pipeline(
        StandardScaler(), SelectKBest(k=6), DecisionTreeClassifier()
    )
    model.fit(X, Y == "run")
    column = model[-2].get_support(indices=True)[
        model[-1].feature_importances_.argmax()
    ]
    assert get_drawn_indices(plot_shapelets(model, X))[0] == column // 3


@pytest.mark.parametrize(
    ("later_steps", "label", "message"),
    [
        ([], "run", "whole fitted pipeline"),
        ([RidgeClassifier()], "walk", "no class 'walk'"),
        ([DecisionTreeClassifier()], "run", "no weights"),
        ([SVC(kernel="linear")], "run", "pairs of classes"),
        ([PCA(2), RidgeClassifier()], "run", "new features"),
    ],
)
def test_estimators_without_class_weights_raise(later_steps, label, message):
    with pytest.raises(ValueError, match=message):
        plot_shapelets(make_dilated_pipeline(*later_steps).fit(X, Y), X, Y, label=label)


@pytest.mark.parametrize("output", ["default", "pandas"])
def test_auto_classifier_is_drawn_in_the_users_units(output):
    model = AutoClassifier(random_state=0).fit(500 * X + 1e4, Y)
    with config_context(transform_output=output):
        panels = plot_shapelets(model, 500 * X + 1e4, Y, label="run", n_shapelets=6)
    standard = (500 * X + 1e4 - model.centers_) / model.scales_
    member = model.members_["shapelets"]
    expected = plot_shapelets(member, standard, CODES, label=1, n_shapelets=6)
    assert get_drawn_indices(panels) == get_drawn_indices(expected)
    for panel, other in zip(panels[:, 0], expected[:, 0], strict=True):
        assert "run" in panel.get_title()
        for line, expected_line in zip(panel.lines, other.lines, strict=True):
            values = model.centers_[0] + model.scales_[0] * expected_line.get_ydata()
            np.testing.assert_allclose(line.get_ydata(), values, rtol=1e-5)


def test_downsampled_shapelets_are_drawn_at_the_original_time_steps():
    long_series = np.repeat(X, 30, axis=1)
    model = AutoClassifier(random_state=0).fit(long_series, Y)
    [[panel]] = plot_shapelets(model, long_series, n_shapelets=1)
    row, (steps, values) = (
        int(panel.get_title().split()[1][:-1]),
        panel.lines[0].get_data(),
    )
    assert len(steps) < steps[-1]
    np.testing.assert_allclose(values, long_series[row, steps, 0], atol=1e-5)
