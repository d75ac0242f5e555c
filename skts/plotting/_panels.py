"""Axes creation, text styles and input validation shared by the plots."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skts._core import (
    Batch,
    IntArray,
    Names,
    SeriesLike,
    as_entries,
    check_sample_count,
    format_channel_label,
    is_class_target,
    make_missing_extra_error,
    read_batch,
    read_labels,
    rules,
)

try:
    from matplotlib import pyplot as plt
    from matplotlib.axes import Axes
except ImportError as error:
    raise make_missing_extra_error("matplotlib", "plot") from error

type Panels = NDArray[Any]
type AxesLike = Axes | ArrayLike | None
# Matplotlib would read a label such as "$5 to $9" as a formula.
PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
BACKGROUND_STYLE = {"color": "0.6", "linewidth": 0.8}
_MAX_COLUMNS = 4
_DEFAULT_SERIES_COUNT = 4


def create_panels(
    ax: AxesLike,
    n_panels: int,
    n_columns: int = _MAX_COLUMNS,
    panel_inches: tuple[float, float] = (3.4, 2.4),
    **options: Any,
) -> Panels:
    """Return `n_panels` axes: those in `ax`, a subdivision of `ax`, or a new grid."""
    n_columns = min(n_columns, n_panels)
    n_rows = -(-n_panels // n_columns)
    if ax is None:
        size = n_columns * panel_inches[0], n_rows * panel_inches[1]
        figure = plt.figure(figsize=size, layout="constrained")
        grid = figure.add_gridspec(n_rows, n_columns)
    elif isinstance(ax, Axes) and n_panels > 1 and (spec := ax.get_subplotspec()):
        ax.set_axis_off()
        grid = spec.subgridspec(n_rows, n_columns)
    else:
        given = np.ravel(np.asarray(ax, dtype=object))
        if len(given) != n_panels or not all(isinstance(axes, Axes) for axes in given):
            raise ValueError(
                f"This plot has {n_panels} panel(s), but ax holds {len(given)} "
                f"object(s). Pass {n_panels} Matplotlib axes, one subplot, or None."
            )
        return given
    panels = grid.subplots(squeeze=False, **options).ravel()
    for index in range(n_panels, len(panels)):
        panels[index].remove()
        panels[index - n_columns].tick_params(labelbottom=True)
    return panels[:n_panels]


def create_grid(
    ax: AxesLike, shape: tuple[int, int], inches: tuple[float, float], **options: Any
) -> Panels:
    """Return `create_panels` as a 2-D array. `inches` is the size of one panel."""
    panels = create_panels(ax, shape[0] * shape[1], shape[1], inches, **options)
    return panels.reshape(shape)


def label_time_axis(panels: Panels) -> None:
    """Label the horizontal axis of the last panel in each column."""
    for panel in panels[-_MAX_COLUMNS:] if panels.ndim == 1 else panels[-1]:
        panel.set_xlabel("time step")


def label_row(panel: Axes, text: str) -> None:
    """Add a horizontal label, since a long vertical one is taller than its panel."""
    panel.set_ylabel(text, rotation=0, ha="right", va="center").update(PLAIN_TEXT)


def add_plain_legend(panel: Axes, handles: Any, names: Any, **style: Any) -> None:
    """Add a legend that shows the user's names as they are."""
    # Given at once, a name that starts with "_" would be left out.
    legend = panel.legend(handles, [""] * len(handles), **style)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=str(name), **PLAIN_TEXT)


def read_model_input(model: Any, X: SeriesLike) -> tuple[Batch, Names]:
    """Return the series, with a fitted model's channels, and those channels' names."""
    names = tuple(getattr(model, "channel_names_in_", ())) or None
    batch, layout = read_batch(X, channels=names)
    if batch.n_channels != getattr(model, "n_channels_in_", batch.n_channels):
        raise ValueError(
            f"X has {batch.n_channels} channel(s), but {type(model).__name__} was "
            f"fitted on {model.n_channels_in_}. Pass series like those in fit."
        )
    return batch, names or layout.channel_names


def read_classes(
    y: ArrayLike | None, n_series: int, name: str = "y"
) -> NDArray[Any] | None:
    """Return each series' class, or None if `y` is None or a regression target."""
    if y is None:
        return None
    target = as_entries(y)
    check_sample_count(target, n_series, name)
    is_continuous = target.dtype.kind == "f" and not is_class_target(target.ravel())
    if is_continuous or target.size > n_series:
        return None
    classes, codes = read_labels(target.ravel(), n_series, "The plot")
    return classes[codes]


def read_resampled(
    X: SeriesLike, X_resampled: SeriesLike
) -> tuple[Batch, Batch, Names]:
    """Return a resampler's input, its output, and the channel names."""
    originals, layout = read_batch(X)
    resampled = read_batch(X_resampled, "X_resampled", layout.channel_names)[0]
    leading_series = resampled.view(slice(len(originals)))
    if not np.array_equal(leading_series.values, originals.values):
        raise ValueError(
            "X_resampled does not begin with the series of X. Pass the input of "
            "fit_resample as X, and its output as X_resampled."
        )
    return originals, resampled, layout.channel_names


def read_indices(indices: ArrayLike, n_items: int) -> IntArray:
    """Return one or more indices below `n_items`."""
    index_array = np.atleast_1d(indices)
    rule = rules.sequence_of(rules.integer(0, n_items - 1))
    rules.check("the plot", {"indices": rule}, indices=index_array.tolist())
    return index_array


def select_series(
    indices: ArrayLike | None, labels: NDArray[Any] | None, n_series: int
) -> IntArray:
    """Return `indices`, or else the first series, one per class if labeled."""
    if indices is not None:
        return read_indices(indices, n_series)
    if labels is None:
        return np.arange(min(n_series, _DEFAULT_SERIES_COUNT))
    return np.unique(labels, return_index=True)[1][:_DEFAULT_SERIES_COUNT]


def format_channel_line(channel: int, names: Names, n_channels: int) -> str:
    """Return a line that names the channel, unless it is the only, unnamed one."""
    is_needed = names or n_channels > 1
    return f"\n{format_channel_label(channel, names)}" if is_needed else ""


def format_series_title(row: int | np.integer[Any], labels: Any) -> str:
    """Return a title with the index of a series, and its class if labeled."""
    return f"series {row}" if labels is None else f"series {row}, class {labels[row]}"
