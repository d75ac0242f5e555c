import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skts.deep import ShapeFormerClassifier
from tests.discovery import make, waves

plt = pytest.importorskip("matplotlib.pyplot")
plotting = pytest.importorskip("skts.plotting")


def test_draws_most_attended_shapelets_on_their_matches():
    X, y = waves(ragged=True)
    names = np.array(["$a^$", "b", "c"])[y]
    model = make(ShapeFormerClassifier, max_updates=2).fit(X, names)
    panels = plotting.plot_attention(model, X, names, n_shapelets=99)
    assert panels.shape == (3, 1 + len(model.shapelets_))
    row = list(y).index(0)
    weights = model.attention(X)[row]
    assert_allclose([bar.get_height() for bar in panels[0, 0].patches], weights, 1e-4)
    best = model.shapelets_[weights.argmax()]
    series, shapelet = panels[0, 1].lines
    assert_array_equal(series.get_ydata(), X[row][:, best.channel])
    assert_array_equal(shapelet.get_ydata(), best.values)
    assert shapelet.get_xdata()[0] == model.locate(X)[row, weights.argmax()]
    # A label that is no valid formula would stop the drawing.
    assert "$a^$" in panels[0, 0].get_title()
    panels[0, 0].figure.canvas.draw()
    plt.close("all")


def test_draws_attention_between_all_shapelets():
    X, y = waves()
    model = make(ShapeFormerClassifier, max_updates=2).fit(X, y)
    panels = plotting.plot_attention(model, X, indices=[4, 1], matrix=True)
    drawn = [panel.images[0].get_array() for panel in panels[:, 0]]
    assert_allclose(drawn, model.attention_matrix(X)[[4, 1]], atol=1e-6)
    plt.close("all")


def test_refuses_model_without_shapelets():
    with pytest.raises(ValueError, match="with its shapelet branch"):
        plotting.plot_attention(ShapeFormerClassifier(branches="generic"), waves()[0])
