"""Plots of the images and shapelets that transformers compute."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import config_context
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from skts._core import (
    Batch,
    Channel,
    FloatArray,
    IntArray,
    SeriesLike,
    find_channel_index,
    public_function,
    rules,
)
from skts.classification import AutoClassifier
from skts.image.base import BaseImageEncoder
from skts.plotting._panels import (
    BACKGROUND_STYLE,
    PLAIN_TEXT,
    AxesLike,
    Panels,
    add_plain_legend,
    create_grid,
    format_channel_line,
    format_series_title,
    label_time_axis,
    read_classes,
    read_indices,
    read_model_input,
    select_series,
)
from skts.plotting._weights import (
    SHAPELET_TRANSFORMS,
    compute_shapelet_weights,
    get_shapelet_member,
    split_pipeline,
)
from skts.shapelets import FEATURES, DilatedShapelet, DilatedShapeletTransform

_ENCODER = rules.instance_of(BaseImageEncoder, "an encoder from skts.image")
_TRANSFORM = rules.instance_of(
    (*SHAPELET_TRANSFORMS, Pipeline, AutoClassifier),
    "a transform from skts.shapelets, an AutoClassifier, or a pipeline with one",
)
_DILATED_STYLE = {"marker": "o", "markersize": 4, "linewidth": 1}
# A distance below this fraction of the largest one is a rounding error.
_EXACT_MATCH_RATIO = 1e-3


@public_function
def plot_images(
    encoder: Annotated[BaseImageEncoder, _ENCODER],
    X: SeriesLike,
    y: ArrayLike | None = None,
    *,
    indices: ArrayLike | None = None,
    cmap: Any = None,
    ax: AxesLike = None,
) -> Panels:
    """Draw some series, each next to the images that an encoder makes from it.

    All the images in one column share a colour scale.

    Parameters
    ----------
    encoder : estimator
        A fitted encoder from `skts.image`.
    $X
    y : array-like of shape (n_series,), default=None
        Their labels, for the titles.
    indices : int or array-like of int, default=None
        The series to draw. None takes the first four or, given `y`, the first of each
        of up to four classes.
    cmap : str or Colormap, default=None
        The Matplotlib colormap of the images.
    $ax

    Returns
    -------
    panels : ndarray of Axes, of shape (n_drawn, 1 + n_images)
        One row for each series: first the series, and then its images.

    See Also
    --------
    skts.image.GramianAngularField : Encodes a series as an image.
    skts.image.CompoundImage : Combines the images of several encoders.

    Examples
    --------
    >>> from skts.image import CompoundImage
    >>> from skts.plotting import plot_images
    >>> X = [[0, 1, 2, 1], [2, 1, 0, 1]]
    >>> plot_images(CompoundImage().fit(X), X).shape
    (2, 4)
    """
    batch, channels = read_model_input(encoder, X)
    labels = read_classes(y, len(batch))
    rows = select_series(indices, labels, len(batch))
    pixels = np.asarray(encoder.transform([batch[row] for row in rows]))
    names, image_size = encoder.image_names_, encoder.image_size_
    images = pixels.reshape(len(rows), len(names), image_size, image_size)

    panels = create_grid(ax, (len(rows), 1 + len(names)), (2.3, 2.2))
    for panel, row in zip(panels[:, 0], rows, strict=True):
        lines = panel.plot(batch[row], linewidth=1)
        panel.set_title(format_series_title(row, labels), **PLAIN_TEXT)
    panels[-1, 0].set_xlabel("time step")
    if channels is not None:
        add_plain_legend(panels[0, 0], lines, channels, fontsize="x-small")
    for index, (column, name) in enumerate(zip(panels.T[1:], names, strict=True)):
        limits = _compute_color_limits(images[:, index])
        for panel, image in zip(column, images[:, index], strict=True):
            mappable = panel.imshow(image, cmap=cmap, origin="lower", **limits)
            panel.set(xticks=[], yticks=[])
        column[0].set_title(name, **PLAIN_TEXT)
        colorbar_axes = panel.inset_axes([0, -0.1, 1, 0.05])
        panel.figure.colorbar(mappable, cax=colorbar_axes, orientation="horizontal")
        colorbar_axes.locator_params(axis="x", nbins=2)
    return panels


def _compute_color_limits(images: FloatArray) -> dict[str, float]:
    """Return one color range for all images, wide enough to hide rounding error."""
    low, high = float(images.min()), float(images.max())
    size = max(abs(low), abs(high))
    is_constant = high - low <= 10 * np.finfo(images.dtype).eps * size
    margin = (size / 10 or 1.0) if is_constant else 0
    return {"vmin": low - margin, "vmax": high + margin}


@public_function
def plot_shapelets(
    transform: Annotated[Any, _TRANSFORM],
    X: SeriesLike,
    y: ArrayLike | None = None,
    *,
    n_shapelets: rules.PositiveInt = 3,
    label: Any = None,
    indices: ArrayLike | None = None,
    channel: Channel = 0,
    ax: AxesLike = None,
) -> Panels:
    """Draw the best shapelets, each on the series that matches it best.

    A shapelet is a short pattern whose presence in a series tells something about its
    class. The Notes say how the shapelets are ranked.

    Parameters
    ----------
    transform : estimator
        A fitted transform from `skts.shapelets`, a fitted `AutoClassifier`, or a fitted
        pipeline that has either. An `AutoClassifier` shows its member "shapelets".
    $X
    y : array-like of shape (n_series,), default=None
        Their labels. Each shapelet is then drawn twice: on the series that matches it
        best, and on the best match from a different class.
    n_shapelets : int, default=3
        Number of shapelets to draw.
    label : class label, default=None
        Draw the shapelets whose close matches count most in favour of this class.
        It needs a pipeline that ends in a linear classifier. Given `y`, each is drawn
        first on its best match within this class.
    indices : int or array-like of int, default=None
        Positions in `shapelets_` to draw instead.
    channel : int or str, default=0
        The channel to draw, for dilated shapelets. A PIP shapelet has its own.
    $ax

    Returns
    -------
    panels : ndarray of Axes, of shape (n_drawn, 1) or (n_drawn, 2)
        One row for each shapelet, with two columns if `y` has several classes.

    See Also
    --------
    skts.shapelets.PIPShapeletTransform : Finds shapelets that separate the classes.
    skts.shapelets.DilatedShapeletTransform : Draws dilated shapelets at random.

    Notes
    -----
    With a pipeline, shapelets are ranked by the classifier's `feature_importances_`, or
    by its weights, each multiplied by the standard deviation of its feature over `X`.
    With a transform alone, PIP shapelets are ranked by information gain, and dilated
    shapelets by the share of the variance of their distances that `y` explains.

    A shapelet is not drawn on the training series that it was cut from, unless its
    class has no other series in `X`. A normalised shapelet is drawn at the level and
    the scale of its match.

    Examples
    --------
    >>> from skts.plotting import plot_shapelets
    >>> from skts.shapelets import PIPShapeletTransform
    >>> X, y = [[0, 0, 3, 0, 0, 0], [0, 0, -3, 0, 0, 0]], ["peak", "dip"]
    >>> plot_shapelets(PIPShapeletTransform().fit(X, y), X, y, n_shapelets=1).shape
    (1, 2)
    """
    transform, X, later_steps = split_pipeline(transform, X)
    auto = transform if isinstance(transform, AutoClassifier) else None
    if auto is not None:
        check_is_fitted(auto)
    elif label is not None and not later_steps:
        raise ValueError(
            "label= ranks the shapelets by a classifier's weights. Pass the whole "
            "fitted pipeline, or leave out label=."
        )
    batch, names = read_model_input(transform, X)
    channel = find_channel_index(channel, names, batch.n_channels)
    series, center, scale, code, stride = list(batch), 0, 1, label, 1
    if auto is not None:
        member, X, code = get_shapelet_member(auto, batch, label)
        transform, X, later_steps = split_pipeline(member, X)
        # The member averages runs of `stride` steps in long series.
        stride, series = getattr(member[0], "factor", 1), list(X)
        batch = Batch.from_list([x * auto.scales_ + auto.centers_ for x in series])
        center, scale = auto.centers_[channel], auto.scales_[channel]
    labels = read_classes(y, len(batch))
    has_classes = labels is not None and len(np.unique(labels)) > 1
    # AutoClassifier's members were fitted to arrays, whatever the user's setting.
    with config_context(transform_output=None if auto is None else "default"):
        features = transform.transform(X)
        distances = np.array(features)  # a later step may work in place
        if later_steps and indices is None:
            weights = compute_shapelet_weights(transform, features, later_steps, code)
            indices = np.argsort(-weights, kind="stable")[:n_shapelets]
    if isinstance(transform, DilatedShapeletTransform):
        distances = distances[:, FEATURES.index("min") :: len(FEATURES)]
        if indices is None:
            if not has_classes:
                raise ValueError(
                    "Dilated shapelets are drawn at random, and have no rank. Pass y, "
                    "with at least two classes, to rank them, or pass indices."
                )
            indices = _rank_by_separation(distances, np.asarray(labels))[:n_shapelets]
    elif indices is None:
        indices = np.arange(distances.shape[1])[:n_shapelets]
    shapelet_indices = read_indices(indices, distances.shape[1])

    shape = len(shapelet_indices), 1 + has_classes
    panels = create_grid(ax, shape, (4.5, 2.2), sharey="row")
    for row_panels, index in zip(panels, shapelet_indices, strict=True):
        shapelet = transform.shapelets_[index]
        drawn_channel = getattr(shapelet, "channel", channel)
        nearest = _rank_matches(distances[:, index], shapelet.series, labels)
        if labels is not None and label is not None:
            nearest = nearest[np.argsort(labels[nearest] != label, kind="stable")]
        rows = [nearest[0]]
        if labels is not None:
            rows.extend(nearest[labels[nearest] != labels[nearest[0]]][:1])
        starts = transform.locate([series[row] for row in rows])[:, index]
        for panel, row, start in zip(row_panels, rows, starts, strict=True):
            curve = batch[row][:, drawn_channel]
            steps = stride * np.arange(len(curve))
            panel.plot(steps, curve, **BACKGROUND_STYLE)
            match = _locate_match(shapelet, curve, start, drawn_channel, center, scale)
            is_dilated = isinstance(shapelet, DilatedShapelet)
            style = _DILATED_STYLE if is_dilated else {"linewidth": 2}
            panel.plot(stride * match[0], match[1], color="C3", **style)
            title = format_series_title(row, labels)
            title += f", distance {distances[row, index]:.3g}"
            panel.set_title(title, fontsize="medium", **PLAIN_TEXT)
        name = f"shapelet {index}"
        if auto is None and shapelet.label is not None:
            name += f"\nof class {shapelet.label}"
        name += format_channel_line(drawn_channel, names, batch.n_channels)
        row_panels[0].set_ylabel(name, **PLAIN_TEXT)
    label_time_axis(panels)
    return panels


def _rank_matches(
    distances: FloatArray, source: int, labels: NDArray[Any] | None
) -> IntArray:
    """Order series by distance, without those that contain the shapelet itself.

    `X` need not be the training set, so those series are found by their distance of
    zero. If their class would become empty, only the shapelet's source is omitted.
    """
    order = np.argsort(distances, kind="stable")
    is_copy = distances <= _EXACT_MATCH_RATIO * distances.max()
    if is_copy.any():
        source = source if source < len(order) and is_copy[source] else order[0]
        is_member = np.full(len(order), labels is None or labels == labels[source])
        for is_omitted in is_copy & is_member, np.arange(len(order)) == source:
            if (is_member & ~is_omitted).any():
                return order[~is_omitted[order]]
    return order


def _rank_by_separation(distances: FloatArray, labels: NDArray[Any]) -> IntArray:
    """Order columns by the share of their variance that lies between classes."""
    centered = distances - distances.mean(axis=0, dtype=float)
    groups = (centered[labels == label] for label in np.unique(labels))
    between_variance = sum(len(group) * group.mean(axis=0) ** 2 for group in groups)
    total_variance = np.square(centered).sum(axis=0)
    shares = between_variance / np.where(total_variance > 0, total_variance, 1)
    return np.argsort(-shares, kind="stable")


def _locate_match(
    shapelet: Any,
    curve: FloatArray,
    start: int,
    channel: int,
    center: float,
    scale: float,
) -> tuple[IntArray, FloatArray]:
    """Return the time steps of a shapelet's match, and its values in `curve`'s unit."""
    values, steps = shapelet.values, np.arange(len(shapelet.values))
    if not isinstance(shapelet, DilatedShapelet):
        return start + steps, values
    values, steps = values[:, channel], start + shapelet.dilation * steps
    if shapelet.normalized:
        window = curve.take(steps, mode="clip")
        center, scale = float(window.mean()), float(window.std())
    return steps, center + scale * values
