"""Plots of single series: their attributions, and those chosen for labeling."""

from typing import Annotated

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from skts._core import (
    SeriesLike,
    compute_channel_scales,
    format_channel_label,
    get_dimension_names,
    get_series_dimension,
    public_function,
    read_batch,
    rules,
)
from skts.plotting._panels import (
    PLAIN_TEXT,
    AxesLike,
    Panels,
    create_panels,
    label_row,
    label_time_axis,
    read_classes,
    read_indices,
)

_ATTRIBUTIONS = rules.instance_of(xr.DataArray, "what compute_attributions gave")


@public_function
def plot_attributions(
    X: SeriesLike,
    attributions: Annotated[xr.DataArray, _ATTRIBUTIONS],
    *,
    index: int = 0,
    max_channels: rules.PositiveInt = 8,
    ax: AxesLike = None,
) -> Panels:
    """Draw one series over its attributions: red raises the output, and blue lowers it.

    Parameters
    ----------
    X : array-like of shape (n_series, n_timestamps, n_channels)
        The series that were explained.
    attributions : DataArray
        What :func:`skts.inspection.compute_attributions` returned for `X`.
    index : int, default=0
        The series to draw.
    max_channels : int, default=8
        The most channels to draw. Those with the largest attributions are kept.
    $ax

    Returns
    -------
    panels : ndarray of Axes, of shape (n_drawn,)
        A panel for each channel. Its label gives the channel's total attribution.

    See Also
    --------
    skts.inspection.compute_attributions : Computes the attributions.

    Examples
    --------
    >>> from skts.inspection import compute_attributions
    >>> from skts.neighbors import DBACentroidClassifier
    >>> from skts.plotting import plot_attributions
    >>> X, y = [[0, 0, 0, 0], [0, 3, 0, 0]], ["flat", "peak"]
    >>> model = DBACentroidClassifier().fit(X, y)
    >>> plot_attributions(X, compute_attributions(model, X, reference=X[:1])).shape
    (1,)
    """
    if "series" not in get_dimension_names(attributions):
        X, attributions = X.expand_dims("series"), attributions.expand_dims("series")
    # The attributions have the model's channels, which may be in another order in X.
    scores, layout = read_batch(attributions, "attributions")
    batch = read_batch(X, channels=layout.channel_names)[0]
    if batch.values.shape != scores.values.shape:
        raise ValueError("attributions has another shape than X. Pass the same series.")
    [index] = read_indices(index, len(batch))
    values, scores_of_series = batch[index], scores[index]
    ranking = np.argsort(-np.abs(scores_of_series).sum(axis=0), kind="stable")
    channels = np.sort(ranking[:max_channels])
    height = 1.1 if len(channels) > 2 else 2.2
    panels = create_panels(ax, len(channels), 1, (8, height), sharex=True)
    limit = np.abs(scores_of_series).max() or 1.0
    style = {"cmap": "bwr", "vmin": -limit, "vmax": limit, "alpha": 0.6}
    for panel, channel in zip(panels, channels, strict=True):
        panel.plot(values[:, channel], color="0.1", linewidth=1)
        strip = scores_of_series[None, :, channel]
        extent = -0.5, len(values) - 0.5, *panel.get_ylim()
        image = panel.imshow(strip, extent=extent, aspect="auto", **style)
        image.set_interpolation("nearest")
        name = format_channel_label(channel, layout.channel_names)
        label_row(panel, f"{name}\n{strip.sum():+.2g}")
    panels[-1].set_xlabel("time step")
    panel.figure.colorbar(image, ax=list(panels), label="attribution of a time step")
    series = attributions.isel({get_series_dimension(attributions): index})
    name = f"class {series['label'].item()}" if "label" in series.coords else "target"
    outputs = series["output"].item(), series["reference_output"].item()
    title = "{}: output {:.3g}, against {:.3g} for the reference"
    panels[0].set_title(title.format(name, *outputs), **PLAIN_TEXT)
    return panels


@public_function
def plot_samples(
    X: SeriesLike,
    indices: ArrayLike,
    labels: ArrayLike | None = None,
    *,
    ax: AxesLike = None,
) -> Panels:
    """Draw some series side by side, so that you can label them.

    All panels have one scale. Several channels are standardised over `X`, and are drawn
    one below the other.

    Parameters
    ----------
    $X
    indices : array-like of int
        The rows to draw, as from :func:`skts.model_selection.select_samples_to_label`.
    labels : array-like of shape (n_indices,), default=None
        The labels of those rows, for the titles.
    $ax

    Returns
    -------
    panels : ndarray of Axes, of shape (n_indices,)
        A panel for each series. The title of a window gives its id and start.

    See Also
    --------
    skts.model_selection.select_samples_to_label : Chooses the series.

    Examples
    --------
    >>> from skts.plotting import plot_samples
    >>> plot_samples([[0, 1, 0], [1, 0, 1]], [1], ["dip"])[0].get_title()
    'series 1, class dip'
    """
    batch, layout = read_batch(X)
    rows = read_indices(indices, len(batch))
    labels = read_classes(labels, len(rows), "labels")
    names = layout.channel_names or range(batch.n_channels)
    centers, scales = compute_channel_scales(batch)
    levels = -5.0 * np.arange(batch.n_channels)
    size = 2.6, 1.6 + 0.3 * min(batch.n_channels, 12)
    panels = create_panels(ax, len(rows), panel_inches=size, sharex=True, sharey=True)
    for position, (panel, row) in enumerate(zip(panels, rows, strict=True)):
        if batch.n_channels == 1:
            panel.plot(batch[row], linewidth=1)
        else:
            z_scores = (batch[row] - centers) / np.where(scales > 0, scales, 1)
            panel.plot(z_scores + levels, linewidth=1)
            panel.set_yticks(levels, list(map(str, names)), **PLAIN_TEXT)
        title = f"series {row}"
        title += "" if labels is None else f", class {labels[position]}"
        if {"id", "start"} <= set(getattr(X, "coords", ())):
            start = pd.Index(X["start"].data)[row]
            title += f"\n{X['id'].values[row]}, {start}"
        panel.set_title(title, fontsize="small", **PLAIN_TEXT)
    label_time_axis(panels)
    return panels
