import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist

from skts.augmentation import Scaling
from skts.plotting import plot_gains, plot_pca
from tests.discovery import waves


def test_gains_are_drawn_with_their_intervals_and_plain_names():
    gain = pd.Series([0.2, 0.05, 0, -0.3, np.nan], ["$5 to $9^", "b", "none", "c", "d"])
    table = pd.DataFrame(
        {"gain": gain, "gain_low": gain - 0.1, "gain_high": gain + 0.1}
    )
    ax = plot_gains(table, ax=Figure().subplots())
    ax.figure.draw_without_rendering()
    names = [label.get_text() for label in ax.get_yticklabels()]
    assert names == ["$5 to $9^", "b", "c", "d (failed)"]
    assert_allclose(ax.collections[0].get_segments()[2], [[-0.4, 2], [-0.2, 2]])
    assert_array_equal(
        ax.collections[0].get_colors()[:3], to_rgba_array(["C0", "0.45", "C3"])
    )
    with pytest.raises(ValueError, match="compare_augmenters"):
        plot_gains(gain)


def test_pca_preserves_distances_of_rank_two_data(rng):
    X = rng.normal(size=(6, 2)) @ rng.normal(size=(2, 9))
    X_new, _ = Scaling(n_copies=2, about="zero").fit_resample(X)
    new, old, _ = plot_pca(X, X_new, ax=Figure().subplots()).collections
    assert_allclose(
        pdist(np.vstack([old.get_offsets(), new.get_offsets()])), pdist(X_new)
    )


def test_pca_accepts_ragged_series_and_any_label():
    X, y = waves(ragged=True)
    names = np.array(["$a^$", "_b", "c"])
    ax = plot_pca(X, *Scaling().fit_resample(X, names[y]), ax=Figure().subplots())
    ax.figure.draw_without_rendering()
    assert [text.get_text() for text in ax.get_legend().get_texts()][:3] == list(names)


def test_pca_does_not_group_by_regression_target(rng):
    X, target = rng.normal(size=(6, 4)), rng.normal(size=6)
    ax = plot_pca(X, *Scaling().fit_resample(X, target), ax=Figure().subplots())
    names = [text.get_text() for text in ax.get_legend().get_texts()]
    assert names == ["original", "new series"]
