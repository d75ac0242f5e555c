import importlib
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.feature_selection import f_classif

from skts.augmentation import Jittering
from skts.image import CompoundImage, RecurrencePlot
from skts.metrics import dtw_path
from skts.neighbors import DBACentroidClassifier
from skts.shapelets import DilatedShapeletTransform, PIPShapeletTransform
from tests.containers import frames
from tests.discovery import pad, waves

plt = pytest.importorskip("matplotlib.pyplot")
plotting = importlib.import_module("skts.plotting")

X, CODES = waves(ragged=True)
# As a formula, the first would not even parse.
NAMES = np.array([r"$\cheap$ to $9", "$x^2$", "_hidden"])
Y = NAMES[CODES]
PLOTS = {
    "images": lambda **kw: plotting.plot_images(RecurrencePlot().fit(X), X, Y, **kw),
    "shapelets": lambda **kw: plotting.plot_shapelets(
        PIPShapeletTransform(1).fit(X, Y), X, Y, **kw
    ),
    "centroids": lambda **kw: plotting.plot_centroids(
        DBACentroidClassifier().fit(X, Y), X, Y, **kw
    ),
    "resampled": lambda **kw: plotting.plot_resampled(
        X, *Jittering().fit_resample(X, Y), **kw
    ),
}
parametrize_plots = pytest.mark.parametrize("plot", PLOTS.values(), ids=PLOTS)


@pytest.fixture(autouse=True)
def use_agg_backend():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def assert_draws(panel, label, expected):
    lines = [line for line in panel.lines if line.get_label() == label]
    for line, curve in zip(lines, expected, strict=True):
        assert_array_equal(line.get_ydata(), curve[~np.isnan(curve)])


@parametrize_plots
def test_labels_are_not_parsed_as_mathtext(plot):
    panels = plot().ravel()
    panels[0].figure.canvas.draw()
    texts = [text for panel in panels for text in (panel.title, panel.yaxis.label)]
    for name in NAMES:
        matching_texts = [text for text in texts if name in text.get_text()]
        assert matching_texts
        assert not any(text.get_parse_math() for text in matching_texts)


@parametrize_plots
def test_draws_in_given_axes_or_divides_a_subplot(plot):
    figure, (left, right) = plt.subplots(1, 2)
    panels = plot(ax=right).ravel()
    assert plt.get_fignums() == [figure.number]
    assert all(panel.get_position().x0 > left.get_position().x1 for panel in panels)
    provided = plt.subplots(len(panels))[1]
    assert list(plot(ax=provided).flat) == list(provided)
    assert all(panel.has_data() for panel in provided)
    with pytest.raises(ValueError, match=f"Pass {len(panels)} Matplotlib axes"):
        plot(ax=provided[:2])


def test_images_are_drawn_in_the_row_of_their_series():
    encoder = CompoundImage(image_size=5, flatten=True).set_output(transform="pandas")
    images = CompoundImage(image_size=5).fit_transform(X)
    panels = plotting.plot_images(encoder.fit(X), pad(X), indices=[7, 2])
    assert [panel.get_title() for panel in panels[0, 1:]] == encoder.image_names_
    for row, (first, *others) in zip([7, 2], panels, strict=True):
        assert_array_equal([line.get_ydata() for line in first.lines], X[row].T)
        assert_array_equal(
            [panel.images[0].get_array() for panel in others], images[row]
        )


def test_pip_shapelets_are_drawn_at_their_matches():
    transform = PIPShapeletTransform().fit(X, Y)
    new, codes = waves(seed=1)
    distances, starts = transform.transform(new), transform.locate(new)
    for index, panels in enumerate(plotting.plot_shapelets(transform, new, codes)):
        shapelet, best = transform.shapelets_[index], distances[:, index].argmin()
        other_class_best = np.where(
            codes == codes[best], np.inf, distances[:, index]
        ).argmin()
        for panel, row in zip(panels, [best, other_class_best], strict=True):
            series, overlay = panel.lines
            assert_array_equal(series.get_ydata(), new[row, :, shapelet.channel])
            assert_array_equal(overlay.get_ydata(), shapelet.values)
            assert overlay.get_xdata()[0] == starts[row, index]


def test_dilated_shapelets_are_ranked_and_drawn_in_the_data_units():
    transform = DilatedShapeletTransform(40, random_state=0).fit(X, Y)
    best = f_classif(transform.transform(X)[:, ::3], Y)[0].argmax()
    panels = plotting.plot_shapelets(transform, X, Y, n_shapelets=5, channel=1)
    assert panels[0, 0].get_ylabel().startswith(f"shapelet {best}\n")
    for index, shapelet in enumerate(transform.shapelets_[:10]):
        source = [X[shapelet.series]]
        [[panel]] = plotting.plot_shapelets(transform, source, indices=index, channel=1)
        series, overlay = panel.lines
        assert_allclose(overlay.get_ydata(), series.get_ydata()[overlay.get_xdata()])
    with pytest.raises(ValueError, match="Pass y"):
        plotting.plot_shapelets(transform, X)


@pytest.mark.parametrize(
    "transform", [PIPShapeletTransform(), DilatedShapeletTransform(40, random_state=0)]
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_shapelets_are_not_drawn_on_their_source_series(transform, dtype):
    series = [(100 + values).astype(dtype) for values in X]
    transform.fit(series, Y)
    order = np.r_[np.arange(len(X))[::-1], : len(X)]  # shuffled, with duplicates
    for rows in np.arange(len(X)), order:
        shown = [series[row] for row in rows]
        panels = plotting.plot_shapelets(transform, shown, Y[rows], indices=range(6))
        for shapelet, row_panels in zip(transform.shapelets_, panels, strict=False):
            drawn = [int(p.get_title().split(",")[0].split()[1]) for p in row_panels]
            assert shapelet.series not in rows[drawn]


def test_centroids_are_drawn_with_their_classes():
    classifier = DBACentroidClassifier(2, random_state=0).fit(X, Y)
    panels = plotting.plot_centroids(classifier, X, Y, channel=1)
    for panel, label in zip(panels, classifier.classes_, strict=True):
        expected = classifier.centroids_[classifier.centroid_classes_ == label]
        assert_draws(panel, "centroid", expected[..., 1])
        assert_draws(panel, "series", pad(X)[label == Y, :, 1])
    with pytest.raises(ValueError, match="has not seen"):
        plotting.plot_centroids(classifier, X, CODES)
    with pytest.raises(ValueError, match="no centroids"):
        plotting.plot_centroids(DBACentroidClassifier(), X, Y)


def test_new_and_original_series_have_separate_labels():
    X, y = waves(counts=(5, 3, 2, 2, 2))
    X_new, y_new = Jittering(sampling_strategy="auto").fit_resample(X, y)
    panels = plotting.plot_resampled(X, X_new, y_new)
    assert panels[1].get_title() == "class 1: 3 original, 2 new"
    assert len(panels[0].figure.axes) == 5
    for label, panel in enumerate(panels):
        assert_draws(panel, "original", X[y == label, :, 0])
        assert_draws(panel, "new", X_new[len(X) :][y_new[len(X) :] == label, :, 0])
    (panel,) = plotting.plot_resampled(X, X_new, max_series=2)
    assert len(panel.lines) == 4
    with pytest.raises(ValueError, match="does not begin"):
        plotting.plot_resampled(X_new, X)


def test_alignment_links_the_path():
    provided = plt.subplots()[1]
    assert (
        plotting.plot_alignment(X[0], X[1], radius=2, channel=1, ax=provided)
        is provided
    )
    *links, upper, lower = provided.lines
    path = dtw_path(X[0], X[1], radius=2)[0]
    assert [tuple(link.get_xdata()) for link in links] == path
    assert_array_equal(upper.get_ydata(), X[0][:, 1])
    assert lower.get_ydata().max() < upper.get_ydata().min()


@pytest.mark.parametrize(
    ("plot", "invalid_options"),
    [("centroids", {"channel": 2}), ("images", {"indices": [13]})],
)
def test_out_of_range_indices_raise(plot, invalid_options):
    with pytest.raises(ValueError, match="from 0 to"):
        PLOTS[plot](**invalid_options)


def test_without_matplotlib_the_error_names_the_extra(monkeypatch):
    for name in [name for name in sys.modules if name.startswith("skts.plotting")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"pip install .*\[plot\]"):
        importlib.import_module("skts.plotting")


@pytest.mark.parametrize("encoder", [CompoundImage(image_size=7), RecurrencePlot()])
def test_constant_images_have_one_color(encoder):
    flat = np.full((3, 100), 0.1)
    for column in plotting.plot_images(encoder.fit(flat), flat).T[1:]:
        images = [panel.images[0] for panel in column]
        assert_allclose([image.norm(image.get_array()) for image in images], 0.5)


def test_a_regression_target_gives_one_panel(rng):
    resampled = Jittering().fit_resample(X, rng.normal(size=len(X)))
    (panel,) = plotting.plot_resampled(X, *resampled)
    assert panel.get_title() == "13 original, 13 new"
    assert (panel.get_xlabel(), panel.get_ylabel()) == ("time step", "value")


def test_missing_label_raises():
    with pytest.raises(ValueError, match="label of series 1 is missing"):
        plotting.plot_images(RecurrencePlot().fit(X), X[:2], ["a", np.nan])


def test_legend_omits_unlabeled_lines():
    provided = plt.subplots()[1]
    provided.axhline(0)
    plotting.plot_resampled(X, X, ax=provided)
    assert [text.get_text() for text in provided.get_legend().texts] == ["original"]


CHANNELS = ["_flow", r"$\cheap$"]
FRAMES = frames(X, CHANNELS)
NAMED_PLOTS = {
    "images": lambda new: plotting.plot_images(RecurrencePlot().fit(FRAMES), new),
    "pip": lambda new: plotting.plot_shapelets(
        PIPShapeletTransform(1, channel_weights=[0, 1]).fit(FRAMES, Y), new
    ),
    "dilated": lambda new: plotting.plot_shapelets(
        DilatedShapeletTransform(9, random_state=0).fit(FRAMES),
        new,
        Y,
        channel=CHANNELS[1],
    ),
    "centroids": lambda new: plotting.plot_centroids(
        DBACentroidClassifier().fit(FRAMES, Y), new, Y, channel=CHANNELS[1]
    ),
    "resampled": lambda new: plotting.plot_resampled(FRAMES, new, channel=CHANNELS[1]),
    "alignment": lambda new: plotting.plot_alignment(
        FRAMES[0], new[1], channel=CHANNELS[1]
    ),
}


@pytest.mark.parametrize("plot", NAMED_PLOTS.values(), ids=NAMED_PLOTS)
def test_channels_are_matched_and_shown_by_name(plot):
    panel = np.ravel(plot(FRAMES))[0]
    reordered = np.ravel(plot([frame[CHANNELS[::-1]] for frame in FRAMES]))[0]
    for line, other in zip(panel.lines, reordered.lines, strict=True):
        assert_array_equal(line.get_ydata(), other.get_ydata())
    panel.figure.canvas.draw()
    assert any(CHANNELS[1] in text.get_text() for text in panel.findobj(plt.Text))
    with pytest.raises(ValueError, match="_flow"):
        plot(frames(X, ["speed", CHANNELS[1]]))


def test_pca_ignores_units_and_the_output_setting():
    def get_points(X):
        return plotting.plot_pca(X, X).collections[1].get_offsets()

    with config_context(transform_output="pandas"):
        converted = get_points([x * [1, 100] + 273 for x in X])
    assert_allclose(converted, get_points(X), atol=1e-9)
