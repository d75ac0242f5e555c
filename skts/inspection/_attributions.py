"""Shapley values of the time segments and channels of one series."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from sklearn.base import is_classifier

from skts._core import (
    Batch,
    FloatArray,
    IntArray,
    Layout,
    Seed,
    SeriesLike,
    get_dimension_names,
    get_working_bytes,
    iter_chunks,
    make_rng,
    public_function,
    read_batch,
    rules,
    track_progress,
)
from skts.inspection._shuffling import get_fitted_channels

_ESTIMATOR = rules.with_method("predict", "a fitted classifier or regressor")
# The estimator makes several copies of each batch of mixed series.
_COPY_COUNT = 16


@public_function
def compute_attributions(
    estimator: Annotated[Any, _ESTIMATOR],
    X: SeriesLike,
    *,
    reference: SeriesLike,
    label: Any = None,
    n_segments: rules.PositiveInt = 10,
    n_repeats: rules.PositiveInt = 8,
    random_state: Seed = None,
    verbose: bool = False,
) -> xr.DataArray:
    """Find which channels and time spans caused a prediction.

    Each channel is cut into segments. Starting from a `reference` series, the segments
    are replaced by those of the explained series, one at a time and in random order.
    The attribution of a segment is the mean change of the model's output when it is
    replaced. This estimates its Shapley value. See :ref:`attributions`.

    The model makes ``2 * n_repeats * n_segments * n_channels`` predictions for each
    series, so pass only the series that you want to explain.

    Parameters
    ----------
    estimator : estimator
        Any fitted classifier, regressor or pipeline that takes `X`. The output that is
        explained is the probability of the class, or else its decision function, or
        else whether it is predicted. For a regressor it is the prediction.
    X : array-like of shape (n_series, n_timestamps, n_channels)
        The series to explain, in any form. A DataArray may lack the dimension
        ``series``. Static features are kept as they are.
    reference : array-like of shape (n_references, n_timestamps, n_channels)
        The series to compare with, such as windows of normal operation. A reference of
        another length is stretched.
    label : class label, default=None
        The class to explain. None is the predicted class of each series.
    n_segments : int, default=10
        The number of segments in each channel.
    n_repeats : int, default=8
        The number of random orders. Each has one random reference series, and is run
        forwards and backwards. More repeats give less noise.
    $random_state
    $verbose

    Returns
    -------
    attributions : DataArray with the shape of `X`
        Positive values raise the output. A segment's attribution is divided equally
        among its time steps, and padding is NaN. The attributions of a series sum to
        its coordinate ``output`` minus its coordinate ``reference_output``. For a
        classifier, the coordinate ``label`` is the explained class.

    See Also
    --------
    skts.plotting.plot_attributions : Draws the result over the series.
    channel_importance : Tells which channels a model uses over many series.

    References
    ----------
    Štrumbelj and Kononenko, "Explaining prediction models and individual predictions
    with feature contributions", Knowledge and Information Systems, 2014.

    Examples
    --------
    >>> import numpy as np
    >>> from skts.inspection import compute_attributions
    >>> from skts.neighbors import DBACentroidClassifier
    >>> X, y = np.random.default_rng(0).normal(size=(20, 30, 3)), np.arange(20) % 2
    >>> X[y == 1, 12:15, 2] += 8
    >>> model = DBACentroidClassifier().fit(X, y)
    >>> normal = X[y == 0]
    >>> result = compute_attributions(model, X[[1]], reference=normal, random_state=0)
    >>> int(result.sum("time").argmax(...)["channel"])
    2
    """
    is_single = isinstance(X, xr.DataArray) and "series" not in get_dimension_names(X)
    if is_single:
        # Scalar coordinates, such as static features, must lie along the series.
        scalars = [name for name, coord in X.coords.items() if not coord.ndim]
        X = xr.concat([X], "series", coords=scalars)
    channels = get_fitted_channels(estimator)
    batch, layout = read_batch(X, channels=channels)
    references = read_batch(reference, "reference", layout.channel_names or channels)[0]
    if references.n_channels != batch.n_channels:
        raise ValueError(
            f"reference has {references.n_channels} channel(s), but X has "
            f"{batch.n_channels}. Pass a set of series like X; for one, pass [series]."
        )
    labels = _select_labels(estimator, X, label, len(batch))
    rng = make_rng(random_state)
    result = Batch(np.empty(batch.values.shape), batch.offsets)
    outputs = np.empty((2, len(batch)))
    for row in track_progress(range(len(batch)), verbose, "Explaining series"):
        rows = np.resize(rng.permutation(len(references)), n_repeats)
        baselines = references.take(rows).to_dense_at(len(batch[row]))
        compute_outputs = partial(_compute_outputs, estimator, layout, row, labels[row])
        result[row][:], outputs[:, row] = _estimate_shapley_values(
            compute_outputs, batch[row], baselines, n_segments, rng
        )
    coordinates = {"reference_output": outputs[0], "output": outputs[1]}
    if is_classifier(estimator):
        coordinates["label"] = labels
    attributions = _to_data_array(result, X, layout, coordinates)
    return attributions.isel(series=0) if is_single else attributions


def _select_labels(
    estimator: Any, X: SeriesLike, label: Any, n_series: int
) -> NDArray[Any]:
    """Return the class to explain for each series, or None for a regressor."""
    if not is_classifier(estimator):
        if label is not None:
            raise ValueError("label= needs a classifier. Leave it out for a regressor.")
        return np.full(n_series, None)
    if label is None:
        return np.asarray(estimator.predict(X))
    if label not in (classes := np.asarray(estimator.classes_).tolist()):
        raise ValueError(f"There is no class {label!r}. The classes are {classes}.")
    return np.full(n_series, label)


def _compute_outputs(
    estimator: Any, layout: Layout, row: int, label: Any, series: FloatArray
) -> FloatArray:
    """Return the explained output for variants of the series at `row`."""
    X = layout.restore(Batch.from_dense(series), np.full(len(series), row))
    if label is None:
        predictions = np.asarray(estimator.predict(X), float).reshape(len(series), -1)
        if predictions.shape[1] > 1:
            raise ValueError("compute_attributions needs a regressor of one target.")
        return predictions[:, 0]
    for method in "predict_proba", "decision_function":
        if hasattr(estimator, method):
            scores = np.asarray(getattr(estimator, method)(X))
            scores = np.c_[-scores, scores] if scores.ndim == 1 else scores
            return scores[:, list(estimator.classes_).index(label)]
    return (np.asarray(estimator.predict(X)) == label).astype(float)


def _estimate_shapley_values(
    compute_outputs: Callable[[FloatArray], FloatArray],
    series: FloatArray,
    baselines: FloatArray,
    n_segments: int,
    rng: np.random.Generator,
) -> tuple[FloatArray, FloatArray]:
    """Return each value's attribution, and the outputs of `baselines` and `series`."""
    (length, n_channels), baselines = series.shape, baselines.astype(series.dtype)
    segments = np.arange(length) * min(n_segments, length) // length
    cells = segments[:, None] * n_channels + np.arange(n_channels)
    n_cells = cells.max() + 1
    ranks: IntArray = rng.random((len(baselines), n_cells)).argsort(axis=1)
    # Antithetic orders make the estimate exact for interactions of two cells.
    ranks = np.vstack([ranks, n_cells - 1 - ranks])
    outputs = np.empty((len(ranks), n_cells + 1))
    chunk_size = get_working_bytes() // (_COPY_COUNT * series.nbytes)
    for chunk in iter_chunks(outputs.size, chunk_size):
        orders, counts = np.divmod(np.arange(chunk.start, chunk.stop), n_cells + 1)
        is_replaced = (ranks[orders] < counts[:, None])[:, cells]
        mixed = np.where(is_replaced, series, baselines[orders % len(baselines)])
        outputs[orders, counts] = compute_outputs(mixed)
    values = np.take_along_axis(np.diff(outputs), ranks, axis=1).mean(axis=0)
    step_values = values / np.bincount(cells.ravel())
    return step_values[cells], outputs[:, [0, -1]].mean(axis=0)


def _to_data_array(
    result: Batch, X: SeriesLike, layout: Layout, coordinates: dict[str, Any]
) -> xr.DataArray:
    """Return `result` with the shape of `X`, and `coordinates` along its series."""
    if isinstance(X, xr.DataArray):
        dimensions = get_dimension_names(X)
        array = layout.restore(result)
        if (channel := dimensions.get("channel")) in array.indexes:
            # The model may ignore some channels, and have another order of them.
            array = array.reindex({channel: X[channel].values}, fill_value=0.0)
    else:
        dimensions = {"series": "series"}
        names = layout.channel_names
        array = xr.DataArray(
            result.to_dense(layout.width),
            None if names is None else {"channel": list(names)},
            ("series", "time", "channel"),
        )
        if not layout.has_channel_axis and result.n_channels == 1 and names is None:
            array = array.squeeze("channel")
    return array.rename("attribution").assign_coords(
        {name: (dimensions["series"], values) for name, values in coordinates.items()}
    )
