"""Plots for the selection of an augmentation."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.decomposition import PCA

from skts._core import SeriesLike, compute_channel_factors, public_function
from skts.plotting._panels import (
    PLAIN_TEXT,
    Axes,
    add_plain_legend,
    create_panels,
    read_classes,
    read_resampled,
)


def plot_gains(results: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw how much each augmentation changes the score, with a confidence interval.

    The gain is the score with the augmentation minus the score without any. An interval
    above zero is blue, one below zero is red, and one that includes zero is grey.

    Parameters
    ----------
    results : pandas.DataFrame
        The table that :func:`skts.model_selection.compare_augmenters` returned.
    ax : Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    ax : Axes
        The plot.

    See Also
    --------
    skts.model_selection.compare_augmenters : Measures the gains.
    plot_resampled : Shows the new series of one resampler.

    Examples
    --------
    >>> import pandas as pd
    >>> from skts.plotting import plot_gains
    >>> columns = {"gain": [0.1], "gain_low": [0.05], "gain_high": [0.15]}
    >>> ax = plot_gains(pd.DataFrame(columns, index=["WindowWarping"]))
    >>> ax.get_yticklabels()[0].get_text()
    'WindowWarping'
    """
    if not {"gain", "gain_low", "gain_high"} <= set(getattr(results, "columns", [])):
        raise ValueError("results must be the table that compare_augmenters returned.")
    table = results.drop(index="none", errors="ignore")
    [panel] = create_panels(ax, 1, panel_inches=(6.5, 1 + 0.3 * len(table)))
    y_positions = np.arange(len(table))
    low, high = table["gain_low"], table["gain_high"]
    colors = np.select([low > 0, high < 0], ["C0", "C3"], "0.45").tolist()
    panel.axvline(0, color="0.2", linewidth=0.8)
    panel.hlines(y_positions, low, high, colors)
    panel.scatter(table["gain"], y_positions, c=colors, zorder=3)
    names = [
        f"{name} (failed)" if np.isnan(gain) else str(name)
        for name, gain in table["gain"].items()
    ]
    panel.set_yticks(y_positions, names, **PLAIN_TEXT)
    panel.set(xlabel="gain over no augmentation", ylim=(len(table) - 0.5, -0.5))
    return panel


@public_function
def plot_pca(
    X: SeriesLike,
    X_resampled: SeriesLike,
    y_resampled: ArrayLike | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw original and new series as points, by principal component analysis (PCA).

    Use it to see whether the new series stay within their class. The axes are the first
    two principal components of the original series. Original series are filled points,
    and new series are hollow. Before the analysis, series of unequal length are
    stretched to one length, and each channel is divided by its standard deviation.

    Parameters
    ----------
    $X
    X_resampled, y_resampled : array-like
        What ``fit_resample(X, y)`` returned. Class labels give the colours.
    ax : Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    ax : Axes
        The plot.

    See Also
    --------
    plot_resampled : Shows the same series as curves.
    sklearn.decomposition.PCA : Computes the components.

    Examples
    --------
    >>> from skts.augmentation import Jittering
    >>> from skts.plotting import plot_pca
    >>> X, y = [[0, 1, 0], [0, 2, 1], [1, 0, 1]], ["peak", "peak", "dip"]
    >>> ax = plot_pca(X, *Jittering().fit_resample(X, y))
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['dip', 'peak', 'new series']
    """
    originals, resampled, names = read_resampled(X, X_resampled)
    factors = compute_channel_factors("scale", originals, names)
    resampled = resampled.scale_channels(factors)
    flattened = resampled.to_dense_at(originals.max_length).reshape(len(resampled), -1)
    if min(len(originals), flattened.shape[1]) < 2:
        raise ValueError(
            "plot_pca needs at least two original series, with two or more values each."
        )
    pca = PCA(2, random_state=0).set_output(transform="default")
    pca.fit(flattened[: len(originals)])
    points = pca.transform(flattened)
    is_new = np.arange(len(points)) >= len(originals)
    labels = read_classes(y_resampled, len(flattened), "y_resampled")
    if labels is None:
        labels = np.full(len(flattened), "original")
    [panel] = create_panels(ax, 1, panel_inches=(6, 4.5))
    classes, handles = np.unique(labels), []
    hollow_style = {"s": 18, "facecolors": "none", "linewidths": 0.7}
    for class_index, label in enumerate(classes):
        color, is_member = f"C{class_index}", labels == label
        panel.scatter(*points[is_member & is_new].T, edgecolors=color, **hollow_style)
        x, y = points[is_member & ~is_new].T
        handles.append(panel.scatter(x, y, c=color, edgecolors="0.1", zorder=3))
    handles.append(panel.scatter([], [], edgecolors="0.3", **hollow_style))
    add_plain_legend(panel, handles, [*classes, "new series"])
    panel.set_xlabel(f"component 1 ({pca.explained_variance_ratio_[0]:.0%})")
    panel.set_ylabel(f"component 2 ({pca.explained_variance_ratio_[1]:.0%})")
    return panel
