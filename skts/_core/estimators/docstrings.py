"""Entries that many docstrings share."""

import inspect
import re
import textwrap
from collections.abc import Callable
from typing import Any

_ENTRY = re.compile(r"^(\w+) : .*(\n .*)+", re.M)
_NAMED = re.compile(r"^( *)\$(?!others)(\w+)$", re.M)
_OTHERS = re.compile(r"^( *)\$others$", re.M)
_DESCRIBED = re.compile(r"^ *(\w[\w, ]*) : ", re.M)
_ATTRIBUTES = re.compile(r"^Attributes\n-+\n(?:.+\n)+", re.M)
_AFTER_ATTRIBUTES = re.compile(r"^(?=(?:See Also|Notes|References|Examples)\n-)", re.M)

# An entry that states no default gets the one in the signature.
_PARAMETERS = """\
X : array-like of shape (n_series, n_timestamps, n_channels)
    The series. A 2-D table holds one univariate series in each row. A list of arrays
    holds series of unequal length, as do trailing NaN steps. A DataArray or a list of
    DataFrames also names the channels.
y : array-like of shape (n_series,)
    The class labels.
sample_weight : array-like of shape (n_series,)
    The non-negative weight of each series. None gives equal weights.
n_copies : int, default=None
    Number of new series for each original one. With a `sampling_strategy`, the class
    sizes that it gives are multiplied by ``1 + n_copies``. 0 turns the resampler off.
    If both are None, each original series gives one new series.
sampling_strategy : str, float, dict or callable
    The class sizes to reach, as in imbalanced-learn's over-samplers. ``"auto"`` raises
    every class to the size of the majority class, and a float to that share of it. A
    dict gives the final size of each class. None keeps the proportions of the classes.
radius : int or float
    The radius of the Sakoe-Chiba band, which limits how far DTW may shift one series
    against the other. An int counts time steps, and a float is a share of the longer
    series. None allows any alignment.
channel_weights : "scale", array-like, dict or None, default="scale"
    The factor by which each channel is multiplied when series are compared.
    ``"scale"`` divides each channel by its standard deviation in training, with
    outliers clipped, so that units do not matter; a single channel is left as it is. An
    array, or a dict by name, gives every channel's factor. None compares the values as
    they are.
gamma : float, default=1.0
    The smoothing of soft-DTW, in the data's units squared. 0 gives the squared DTW
    distance.
random_state : int, RandomState, Generator or None, default=None
    Fixes the result.
n_jobs : int, default=None
    Number of threads, as in joblib. The result does not depend on it.
verbose : bool, default=False
    Whether to show a progress bar.

id : column name or list of them, default=None
    The column that identifies each recording, such as the name of a machine. A level
    of the index counts as a column. None uses the outer levels of a MultiIndex. If
    there is no MultiIndex, the whole table is one recording.
time : column name or list of them, default=None
    The column of times: dates, durations, numbers, or dates as text. Two columns are a
    date and a time of day, and more are the year, month, day, hour and so on. None
    uses an index of dates or named "time", or the last level of a MultiIndex. If there
    is none, the rows are taken as evenly spaced, in the order of the table.
channels : list of column names, default=None
    The columns of the sensors, or the variables of a long table. None uses all other
    numeric, boolean and categorical columns, and switches that are written as on/off,
    true/false or open/closed. A categorical column becomes one-hot channels.
discrete_channels : list of column names, default=None
    Channels that hold codes or states, beside the boolean and categorical ones. They
    are never interpolated or averaged. A column of text becomes one-hot channels.
variable : column name, default=None
    In a long table, which has one reading in each row, the column that names the
    sensor.
value : column name, default=None
    In a long table, the column of readings.
label : column name or Series, default=None
    The column of labels, from which `y` is made. A Series has the table's own index,
    or the ids as its index.
pos_label : label or list of labels, default=None
    The class to look for, if `label_rule` is ``"any"`` or a float. None means every
    class but the background if there is one, and otherwise 1 or True.
background : label, default=None
    The label of the time outside events. None means 0, or ``"normal"`` for text.
horizon : int, float or duration, default=None
    Label each window by the next event, if that starts within this time after the
    window's end, and otherwise by `background`. A window is dropped if it overlaps an
    event, or if its horizon passes both the end and the last event of its recording.
static : column name or list of them, default=None
    Columns that have one value in each recording. They become coordinates of `X`, which
    are declared as static features.
period : duration or number, default=None
    The sampling period of the result, such as ``"1s"``. A number is in the unit of
    numeric times. None uses the period at which most rows were sampled. Faster rows
    pass through an anti-aliasing filter. A discrete channel takes its latest value
    instead, or the value of a pulse that began and ended within the time step.
max_gap : int, float or duration, default=None
    The longest gap to fill. An int counts missing time steps, and a float or a
    duration measures missing time. None fills up to five consecutive missing readings
    of each channel, at that channel's own sampling rate, but never over half of a
    window's readings. Gaps are filled by linear interpolation. A discrete channel, and
    any channel at the end of a window, keeps its last value.
time_unit : {"W", "D", "h", "min", "s", "ms", "us", "ns"}, default=None
    The unit of the times, if they are numbers. It lets you give the other parameters
    as durations, such as ``"30s"``.

flatten : bool, default=False
    Whether to return a table, with one row of pixels for each series.
dtype : {"float32", "float64"}, default=None
    Precision of the images. None keeps that of the series.
ax : Axes or array of Axes, default=None
    Where to draw: one Axes for each panel, or a single subplot, which is divided into
    panels. None makes a new figure.

max_updates : int
    The length of the training, as a number of updates. An update is one step of the
    optimiser on one batch.
max_epochs : int
    The length of the training, as a number of passes over the data. If it is given,
    `max_updates` is ignored.
batch_size : int
    The largest number of examples in one update.
optimizer : {"adam", "nadam", "radam", "sgd", "adadelta"}
    The optimiser. "sgd" is stochastic gradient descent with a momentum of 0.9.
learning_rate : float
    The highest learning rate of the training.
schedule : {"cosine", "plateau", "constant"}
    How the learning rate changes. "cosine" raises it over the first 5% of the training,
    and lowers it to zero by the end. "plateau" divides it by ten whenever the training
    accuracy has not risen for 5% of the training.
weight_decay : float
    The strength of the decoupled weight decay. For "sgd" and "adadelta", it is an L2
    penalty instead.
max_grad_norm : float or None
    The norm to which larger gradients are clipped. None turns clipping off.
class_weight : dict or "balanced"
    The weight of each class in the loss. "balanced" gives every class the same total
    weight in each epoch. None gives every class a weight of 1.
augmenter : resampler
    A resampler of skts that adds new synthetic series to each epoch. It is fitted
    once, and never sees the validation series.
early_stopping : bool
    Whether to hold out validation series, stop when their loss no longer falls, and
    keep the weights of the best epoch. See :doc:`/validation` for what is held out.
validation_fraction : float
    The share of each class that `early_stopping` holds out.
patience : int
    The number of epochs without a lower validation loss after which `early_stopping`
    ends the training.
standardize : bool
    Whether to scale each channel as `scaling` says. False leaves the values unchanged.
scaling : {"auto", "standard", "arcsinh"}
    "standard" scales each channel by its mean and standard deviation in training, with
    outliers clipped. "arcsinh" first compresses large values, so that small series do
    not look flat. "auto" compresses gradually, the more orders of magnitude the
    amplitudes of a channel span.
mixed_precision : bool
    Whether to train in bfloat16 where that is safe. It is faster on hardware with
    instructions for that type, and much slower on other hardware.
device : str
    Where the network runs: "cpu", "cuda", "cuda:N" or "mps". "auto" uses a GPU if there
    is one. A fitted model predicts on the CPU of a machine that lacks its device.
"""
ENTRIES = {entry[1]: entry[0] for entry in _ENTRY.finditer(_PARAMETERS)} | {
    "self": """\
self : object
    The fitted estimator.""",
    "records": """\
X : list of IrregularSeries, of length n_records
    The records.""",
    "ignored_y": """\
y : None
    Ignored. It is there for scikit-learn's pipelines.""",
    "predictions": """\
y : ndarray of shape (n_series,)
    The predicted class of each series.""",
    "probabilities": """\
probabilities : ndarray of shape (n_series, n_classes)
    The probability of each class, in the order of `classes_`.""",
    "resampler_targets": """\
y : array-like of shape (n_series,), default=None
    The class labels. Without a `sampling_strategy`, a method that needs no classes also
    takes None, a regression target, or a label for each time step, of shape
    ``(n_series, n_timestamps)``.
groups : array-like of shape (n_series,), default=None
    The group of each series. A new series is then made from one group only.""",
    "resampler_attributes": """\
sampling_strategy_ : dict
    The number of new series of each class.
source_indices_ : ndarray of shape (n_series + n_new,)
    For each series of the output, the position of its source series in `X`. An original
    series is its own source.""",
    "two_series": """\
x, y : array-like of shape (n_timestamps,) or (n_timestamps, n_channels)
    Two series with the same channels. Their lengths may differ.""",
    "other_series": """\
Y : array-like of shape (n_others, n_timestamps, n_channels), default=None
    More series, with the same channels. None compares `X` with itself.""",
    "scaled_gamma": """\
gamma : float or "scale", default="scale"
    The smoothing of soft-DTW, in the data's units squared. Larger values give
    smoother averages. ``"scale"`` is 0.01 times the variance of `X`, summed over
    channels. Where channels are weighted, it refers to the weighted values.""",
    "barycenter": """\
weights : array-like of shape (n_series,), default=None
    The non-negative weight of each series.
init : {"mean", "medoid"} or array-like, default="mean"
    The series from which the search starts. "mean" is the Euclidean mean, after the
    series are stretched to one length. "medoid" is the series that is nearest to all
    others, which takes a comparison of every pair.
length : int or float, default=None
    The length of the result, in time steps or as a share of the longest series. None
    keeps the length of `init`, which for the mean is that of the longest series.""",
    "centroids": """\
n_centroids : int, default=1
    The number of centroids for each class. A class with too few series gets fewer.
grouping : {"kmeans", "random"}, default="kmeans"
    How a class is split among its centroids: by k-means, or evenly at random.
init : {"medoid", "mean"}, default="medoid"
    Where a centroid starts, unless k-means has placed it. The medoid is the series
    that is nearest to the others, as estimated from a sample. The Euclidean mean is
    as accurate, but turns a jump whose timing varies into several smaller jumps.""",
    "centroid_attributes": """\
classes_ : ndarray of shape (n_classes,)
    The sorted labels.
centroids_ : ndarray of shape (n_all_centroids, n_timestamps, n_channels)
    The centroids, class by class, in the data's units. Each has the median length
    of its class. Shorter centroids are padded with NaN.
centroid_classes_ : ndarray of shape (n_all_centroids,)
    The label of each centroid.
n_iter_ : int
    The largest number of iterations that any centroid took.
temperature_ : float
    The divisor of the distances in `predict_proba`, fitted to held-out distances.
held_out_unit_ : {"groups", "recordings", "blocks", "series"}
    What was held out together to measure those distances.""",
    "class_prior": """\
class_prior : {"balanced", "empirical"}, array-like or dict, default="balanced"
    How common each class is assumed to be in new data. ``"balanced"`` aims at
    balanced accuracy. ``"empirical"`` takes the class shares of the training set,
    and aims at plain accuracy. An array, or a dict by label, gives positive numbers
    of any sum. For unequal costs, multiply each share by the cost of missing that
    class.""",
    "static_features": """\
static_features : list of str, default=None
    The coordinates or columns of `X`, with one value for each series, to learn
    from. None takes those that ``static=`` made in :mod:`skts.preprocessing`, and
    refuses any others. An empty list uses none.""",
    "series_cv": """\
cv : int, splitter or iterable, default=None
    The folds that give the held-out scores. None holds out whole `groups` or, for
    windows without groups, whole recordings or blocks of time. With any folds,
    windows that overlap a held-out window are left out of training.""",
    "series_or_table": """\
X : array-like
    New examples, in the form given to `fit`. That is series of shape
    ``(n_samples, n_timestamps, n_channels)`` for `AutoClassifier`, and a table
    of shape ``(n_samples, n_features)`` for `BalancedRidgeClassifier`.""",
    "log_table": """\
table : DataFrame
    The sensor log, in a table of pandas, polars or PyArrow. The rows may be in any
    order. For several files, see :ref:`several-files`.""",
    "event_table": """\
events : DataFrame, default=None
    The events that label the log, with the columns ``id``, ``start``, ``end`` and
    ``label``. An event excludes its end, and a point has none. One recording needs no
    ``id``, and without ``label`` every event has the label 1. The columns may also have
    the names given as `id`, `time` and `label`.""",
    "window_size": """\
size : int, float or duration
    The length of a window: a number of time steps (an int), a duration such as
    ``"60s"``, or a float in the unit of numeric times.""",
    "window_step": """\
step : int, float or duration, default=None
    The time from the start of one window to the start of the next. None is `size`,
    which gives windows that do not overlap.""",
    "window_label_rule": """\
label_rule : {"majority", "any", "last"} or float, default=None
    How a window gets its label from the labels of its rows. ``"majority"`` takes the
    most frequent. ``"any"`` takes `pos_label` if any row has it, and a float if that
    share of the rows has it. ``"last"`` takes the label of the last row, which may be a
    regression target. None is ``"any"`` for point events. Otherwise it is
    ``"majority"``, with an error if that loses most of the events of a class.""",
    "window_origin": """\
origin : {"start", "end", "start_day", "epoch"} or time, default="start"
    What the windows are aligned to: the first or the last row of each stretch without
    a long gap, midnight of the recording's first day, midnight of 1970-01-01, or the
    given time. The last three follow the local clock, and hold across gaps.""",
    "windows": """\
X : xarray.DataArray of shape (n_windows, n_timestamps, n_channels)
    The windows, sorted by id and time. The coordinates ``id``, ``start`` and ``end``
    give the recording and the times of each window. ``end`` is one period after its
    last time step.""",
    "input_features": """\
input_features : array-like of str, default=None
    It is only checked against the columns seen in `fit`.""",
    "match_starts": """\
starts : ndarray of int, of shape (n_series, n_shapelets)
    The time step at which each best match starts.""",
    "image_attributes": """\
image_size_ : int
    Side of the images.
image_names_ : list of str
    Name of each image of a series.""",
}


def inherit_attributes_section(cls: type) -> None:
    """Copy the nearest ancestor's Attributes section, if the docstring has none."""
    sections = (_ATTRIBUTES.search(base.__doc__ or "") for base in cls.__mro__)
    section = next(filter(None, sections), None)
    if section and section[0] not in (text := cls.__doc__ or ""):
        cls.__doc__ = _AFTER_ATTRIBUTES.sub(lambda _: f"{section[0]}\n", text, count=1)


def shared_docs[Documented: Callable[..., Any]](documented: Documented) -> Documented:
    """Replace each docstring line of the form ``$name`` by that shared entry.

    ``$others`` stands for every parameter that the docstring does not describe itself.
    """
    if not (text := documented.__doc__) or "$" not in text:
        return documented
    parameters = inspect.signature(documented).parameters
    defaults = {n: p.default for n, p in parameters.items() if p.default is not p.empty}

    def format_entry(name: str, indent: str) -> str:
        head, _, body = ENTRIES[name].partition("\n")
        if name in defaults and "default=" not in head:
            head += f", default={defaults[name]!r}"
        return textwrap.indent(f"{head}\n{body}", indent)

    text = _NAMED.sub(lambda line: format_entry(line[2], line[1]), text)
    described = ", ".join(_DESCRIBED.findall(text)).split(", ")
    others = [name for name in parameters if name not in described]
    documented.__doc__ = _OTHERS.sub(
        lambda line: "\n".join(format_entry(name, line[1]) for name in others), text
    )
    return documented
