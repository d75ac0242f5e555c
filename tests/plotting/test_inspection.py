import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skts.inspection import compute_attributions
from skts.neighbors import DBACentroidClassifier
from skts.preprocessing import make_windows

plt = pytest.importorskip("matplotlib.pyplot")
plotting = pytest.importorskip("skts.plotting")

# As mathtext, these would not parse.
NAME, FAULT = r"$\cost$", r"$\leak$"


@pytest.fixture
def windows(rng):
    log = pd.DataFrame(rng.normal(size=(120, 3)), columns=["a", NAME, "c"])
    log[NAME] += 5 * (log.index >= 60)
    log = log.assign(pump=NAME, state=np.repeat(["ok", FAULT], 60))
    yield make_windows(log, 10, id="pump", label="state")
    plt.close("all")


def test_attributions_are_drawn_behind_the_most_important_channels(windows):
    X, y = windows
    model = DBACentroidClassifier().fit(X, y)
    for series, index in (X[[0, 9]], 1), (X[9], 0):
        result = compute_attributions(model, series, reference=X[:6], random_state=0)
        [panel] = plotting.plot_attributions(
            series, result, index=index, max_channels=1
        )
        panel.figure.canvas.draw()
        assert panel.get_ylabel().startswith(NAME)
        assert FAULT in panel.get_title()
        assert_array_equal(panel.lines[0].get_ydata(), X[9, :, 1])
        expected = np.atleast_2d(result[..., 1])[-1:]
        assert_allclose(panel.images[0].get_array(), expected)
    with pytest.raises(ValueError, match="another shape"):
        plotting.plot_attributions(X[9, :5], result)


def test_samples_are_drawn_with_their_origin(windows):
    X, y = windows
    panels = plotting.plot_samples(X, [7, 2], y[[7, 2]])
    panels[0].figure.canvas.draw()
    assert panels[0].get_title() == f"series 7, class {FAULT}\n{NAME}, 70"
    assert np.corrcoef(panels[1].lines[2].get_ydata(), X[2, :, 2])[0, 1] > 0.999
    [panel] = plotting.plot_samples(X.to_numpy()[..., 0], 3)
    assert_array_equal(panel.lines[0].get_ydata(), X[3, :, 0])


def test_attributions_match_channels_of_frames_by_name(rng):
    values, y = rng.normal(size=(8, 20, 2)), np.arange(8) % 2
    values[y == 1, :, 0] += 5
    frames = [pd.DataFrame(x, columns=["flow", "speed"]) for x in values]
    model = DBACentroidClassifier().fit(frames, y)
    reordered = [frames[1][["speed", "flow"]]]
    result = compute_attributions(model, reordered, reference=frames[::2], n_repeats=1)
    [panel] = plotting.plot_attributions(reordered, result, max_channels=1)
    assert panel.get_ylabel().startswith("flow")
    assert_array_equal(panel.lines[0].get_ydata(), values[1, :, 0])
