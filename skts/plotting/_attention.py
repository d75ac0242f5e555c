"""The plot of what a ShapeFormer attends to."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike

from skts._core import (
    FloatArray,
    SeriesLike,
    public_function,
    rules,
)
from skts.plotting._panels import (
    BACKGROUND_STYLE,
    PLAIN_TEXT,
    Axes,
    AxesLike,
    Panels,
    create_grid,
    format_channel_line,
    format_series_title,
    label_time_axis,
    read_classes,
    read_model_input,
    select_series,
)

# Its class cannot be named here without importing torch.
_MODEL = rules.with_method(
    "attention", "a ShapeFormerClassifier with its shapelet branch"
)


@public_function
def plot_attention(
    model: Annotated[Any, _MODEL],
    X: SeriesLike,
    y: ArrayLike | None = None,
    *,
    indices: ArrayLike | None = None,
    n_shapelets: rules.PositiveInt = 3,
    matrix: bool = False,
    ax: AxesLike = None,
) -> Panels:
    """Draw a ShapeFormer's attention, and the most attended shapelets on their matches.

    Each series has a row of panels. The first panel shows the attention of the class
    token, as a bar for each shapelet in the colour of the shapelet's class. Each other
    panel shows a trained shapelet on its own channel of the series.

    Parameters
    ----------
    model : estimator
        A fitted `ShapeFormerClassifier`.
    $X
    y : array-like of shape (n_series,), default=None
        The labels of the series, for the titles.
    indices : int or array-like of int, default=None
        The series to draw. None takes the first four or, given `y`, the first of each
        of up to four classes.
    n_shapelets : int, default=3
        Number of shapelets to draw for each series.
    matrix : bool, default=False
        Whether the first panel shows the attention between all shapelets, as an image
        of `attention_matrix`. Its top row is the attention of the class token.
    $ax

    Returns
    -------
    axes : ndarray of Axes, of shape (n_drawn, 1 + n_shapelets)
        The panels, with a row for each series.

    See Also
    --------
    skts.deep.ShapeFormerClassifier : The network, which returns these numbers.
    plot_shapelets : Draws the shapelets of a shapelet transform.

    Examples
    --------
    >>> from skts.datasets import make_cylinder_bell_funnel
    >>> from skts.deep import ShapeFormerClassifier  # doctest: +SKIP
    >>> from skts.plotting import plot_attention
    >>> X, y = make_cylinder_bell_funnel(10, length=48, random_state=0)
    >>> model = ShapeFormerClassifier(5, max_updates=200).fit(X, y)  # doctest: +SKIP
    >>> axes = plot_attention(model, X, y, matrix=True)  # doctest: +SKIP
    """
    batch, names = read_model_input(model, X)
    labels = read_classes(y, len(batch))
    rows = select_series(indices, labels, len(batch))
    series = [batch[row] for row in rows]
    attention, starts = model.attention(series), model.locate(series)
    predicted, classes = model.predict(series), model.classes_.tolist()
    colors = [f"C{classes.index(shapelet.label)}" for shapelet in model.shapelets_]

    panels = create_grid(ax, (len(rows), 1 + min(n_shapelets, len(colors))), (2.8, 2.1))
    for row, (panel, *match_panels) in enumerate(panels):
        if matrix:
            _draw_matrix(panel, model.attention_matrix([series[row]])[0])
        else:
            panel.bar(np.arange(len(colors)), attention[row], color=colors)
            panel.set_ylabel("attention")
        panel.locator_params(axis="x", integer=True)
        title = f"{format_series_title(rows[row], labels)}\npredicted {predicted[row]}"
        panel.set_title(title, fontsize="medium", **PLAIN_TEXT)
        ranking = np.argsort(-attention[row])
        for panel, index in zip(match_panels, ranking, strict=False):
            shapelet = model.shapelets_[index]
            steps = starts[row, index] + np.arange(len(shapelet.values))
            panel.plot(series[row][:, shapelet.channel], **BACKGROUND_STYLE)
            panel.plot(steps, shapelet.values, color=colors[index], linewidth=2)
            title = f"shapelet {index} of class {shapelet.label}"
            title += format_channel_line(shapelet.channel, names, batch.n_channels)
            panel.set_title(title, fontsize="medium", **PLAIN_TEXT)
    label_time_axis(panels)
    panels[-1, 0].set_xlabel("attended shapelet" if matrix else "shapelet")
    return panels


def _draw_matrix(panel: Axes, attention: FloatArray) -> None:
    image = panel.imshow(attention, aspect="auto")
    colorbar_axes = panel.inset_axes((1.04, 0, 0.06, 1))
    panel.figure.colorbar(image, colorbar_axes, label="attention")
    panel.locator_params(axis="y", integer=True)
    panel.set_ylabel("attending shapelet")
