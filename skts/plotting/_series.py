"""Plots of series against other series."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from skts._core import (
    Batch,
    Channel,
    IntArray,
    Names,
    SeriesLike,
    find_channel_index,
    public_function,
    read_batch,
    read_labels,
    read_named_single,
    rules,
)
from skts.metrics import dtw_path
from skts.plotting._panels import (
    BACKGROUND_STYLE,
    PLAIN_TEXT,
    Axes,
    AxesLike,
    Panels,
    create_panels,
    label_time_axis,
    read_classes,
    read_model_input,
    read_resampled,
)

_STYLES: dict[str, dict[str, Any]] = {
    "original": {"color": "0.2", "linewidth": 0.8, "alpha": 0.8, "zorder": 3},
    "new": {"color": "C1", "linewidth": 0.8, "alpha": 0.7},
    "series": {"alpha": 0.6, **BACKGROUND_STYLE},
    "centroid": {"color": "C3", "linewidth": 2},
}


def _subsample_evenly(items: IntArray, limit: int) -> IntArray:
    """Return at most `limit` evenly spaced items, with both ends."""
    return items[np.linspace(0, len(items) - 1, min(limit, len(items))).astype(int)]


def _draw_series(
    panel: Axes, batch: Batch, rows: IntArray, channel: int, label: str
) -> None:
    for row in rows:
        marker = "." if len(batch[row]) == 1 else None
        panel.plot(batch[row][:, channel], label=label, marker=marker, **_STYLES[label])


def _annotate_panels(panels: Panels, channel: int, names: Names) -> None:
    """Add one legend for all the panels, and label their axes."""
    lines = {line.get_label(): line for panel in panels for line in panel.lines}
    # Matplotlib gives unlabeled lines, such as the user's, a label starting with "_".
    labels = [label for label in lines if not label.startswith("_")]
    panels[0].legend([lines[label] for label in labels], labels, fontsize="small")
    panels[0].set_ylabel(names[channel] if names else "value", **PLAIN_TEXT)
    label_time_axis(panels)


@public_function
def plot_resampled(
    X: SeriesLike,
    X_resampled: SeriesLike,
    y_resampled: ArrayLike | None = None,
    *,
    channel: Channel = 0,
    max_series: rules.PositiveInt = 20,
    ax: AxesLike = None,
) -> Panels:
    """Draw the original series and the new series of a resampler, class by class.

    Use it to check that the new series still look like members of their class.

    Parameters
    ----------
    $X
    X_resampled, y_resampled : array-like
        What ``fit_resample(X, y)`` returned. Without class labels, as for a
        regression target, there is one panel.
    channel : int or str, default=0
        The channel to draw, by position or name.
    max_series : int, default=20
        The most original series, and the most new series, to draw in each panel.
    $ax

    Returns
    -------
    panels : ndarray of Axes, of shape (n_classes,)
        One panel for each class, in sorted order.

    See Also
    --------
    plot_pca : Shows the same series as points.
    plot_gains : Shows whether an augmentation improves a classifier.

    Examples
    --------
    >>> from skts.augmentation import Jittering
    >>> from skts.plotting import plot_resampled
    >>> X, y = [[0, 1, 0], [1, 0, 1]], ["peak", "dip"]
    >>> panels = plot_resampled(X, *Jittering(n_copies=3).fit_resample(X, y))
    >>> panels[0].get_title()
    'class dip: 1 original, 3 new'
    """
    originals, resampled, names = read_resampled(X, X_resampled)
    channel = find_channel_index(channel, names, resampled.n_channels)
    groups = {"": np.arange(len(resampled))}
    labels = read_classes(y_resampled, len(resampled), "y_resampled")
    if labels is not None:
        groups = {
            f"class {c}: ": np.flatnonzero(labels == c) for c in np.unique(labels)
        }
    panels = create_panels(ax, len(groups), sharex=True, sharey=True)
    for panel, (name, rows) in zip(panels, groups.items(), strict=True):
        original, new = np.split(rows, [rows.searchsorted(len(originals))])
        for label, members in ("original", original), ("new", new):
            drawn = _subsample_evenly(members, max_series)
            _draw_series(panel, resampled, drawn, channel, label)
        panel.set_title(f"{name}{len(original)} original, {len(new)} new", **PLAIN_TEXT)
    _annotate_panels(panels, channel, names)
    return panels


@public_function
def plot_centroids(
    classifier: Any,
    X: SeriesLike,
    y: ArrayLike,
    *,
    channel: Channel = 0,
    max_series: rules.PositiveInt = 30,
    ax: AxesLike = None,
) -> Panels:
    """Draw the centroids of each class on top of the series of that class.

    Parameters
    ----------
    classifier : estimator
        A fitted centroid classifier from `skts.neighbors`.
    $X
    y : array-like of shape (n_series,)
        Their class labels.
    channel : int or str, default=0
        The channel to draw, by position or name.
    max_series : int, default=30
        The most series to draw for each class.
    $ax

    Returns
    -------
    panels : ndarray of Axes, of shape (n_classes,)
        One panel for each class, in the order of the classifier's `classes_`.

    See Also
    --------
    skts.neighbors.DBACentroidClassifier : Learns centroids under dynamic time warping.
    plot_alignment : Shows how two series are aligned.

    Examples
    --------
    >>> from skts.neighbors import DBACentroidClassifier
    >>> from skts.plotting import plot_centroids
    >>> X, y = [[0, 1, 0, 0], [0, 0, 1, 0], [1, 0, 0, 1]], ["peak", "peak", "dip"]
    >>> panels = plot_centroids(DBACentroidClassifier().fit(X, y), X, y)
    >>> [panel.get_title() for panel in panels]
    ['class dip', 'class peak']
    """
    check_is_fitted(
        classifier,
        "centroid_classes_",
        msg="This %(name)s has no centroids. Pass a fitted centroid classifier; from a "
        "pipeline, pass its last step.",
    )
    batch, names = read_model_input(classifier, X)
    channel = find_channel_index(channel, names, batch.n_channels)
    centroids = read_batch(classifier.centroids_)[0]
    classes, codes = read_labels(y, len(batch), "plot_centroids")
    if unknown := set(classes.tolist()) - set(classifier.classes_.tolist()):
        raise ValueError(
            f"y has the label {unknown.pop()!r}, which the classifier has not seen. "
            "Pass labels like those it was fitted on."
        )
    panels = create_panels(ax, len(classifier.classes_), sharex=True, sharey=True)
    for panel, label in zip(panels, classifier.classes_, strict=True):
        members = _subsample_evenly(np.flatnonzero(classes[codes] == label), max_series)
        centroid_rows = np.flatnonzero(classifier.centroid_classes_ == label)
        _draw_series(panel, batch, members, channel, "series")
        _draw_series(panel, centroids, centroid_rows, channel, "centroid")
        panel.set_title(f"class {label}", **PLAIN_TEXT)
    _annotate_panels(panels, channel, names)
    return panels


@public_function
def plot_alignment(
    x: ArrayLike,
    y: ArrayLike,
    *,
    radius: float | None = None,
    channel: Channel = 0,
    max_links: rules.PositiveInt = 100,
    ax: Axes | None = None,
) -> Axes:
    """Draw how dynamic time warping (DTW) aligns two series.

    One series is drawn above the other, and lines link the time steps that DTW matches.

    Parameters
    ----------
    x, y : array-like of shape (n_timestamps,) or (n_timestamps, n_channels)
        Two series of any lengths. They are aligned on all their channels.
    $radius
    channel : int or str, default=0
        The channel to draw, by position or name.
    max_links : int, default=100
        The most links to draw. They are evenly spaced along the warping path.
    ax : Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    ax : Axes
        The plot. Its title gives the DTW distance.

    See Also
    --------
    skts.metrics.dtw_path : Computes the warping path.
    skts.metrics.dtw : Computes only the distance.

    Examples
    --------
    >>> from skts.plotting import plot_alignment
    >>> plot_alignment([0, 2, 0, 0], [0, 0, 3, 0]).get_title()
    'DTW distance 1'
    """
    path, distance = dtw_path(x, y, radius=radius)
    first, names = read_named_single(x, "x")
    second, second_names = read_named_single(y, "y", names)
    names = names or second_names
    channel = find_channel_index(channel, names, first.n_channels)
    upper, lower = first.values[:, channel], second.values[:, channel]
    gap = 0.3 * max(np.ptp(upper), np.ptp(lower)) or 1.0
    lower = lower + (upper.min() - lower.max() - gap)
    i, j = _subsample_evenly(np.array(path), max_links).T
    (panel,) = panels = create_panels(ax, 1, panel_inches=(7, 3.5))
    panel.plot([i, j], [upper[i], lower[j]], **BACKGROUND_STYLE)
    panel.plot(upper, color="C0", label="x")
    panel.plot(lower, color="C1", label="y, shifted down")
    panel.set(title=f"DTW distance {distance:.4g}", yticks=[])
    _annotate_panels(panels, channel, names)
    return panel
