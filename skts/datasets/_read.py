"""Reads a file of series in any of the formats."""

from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray

from skts._core import LARGEST_VALUE, TIME_UNIT, public_function, rules, warn
from skts.datasets._arff import read_arff
from skts.datasets._labels import Contents, collect_labels, read_labels
from skts.datasets._table import read_table
from skts.datasets._text import Lines, PathLike
from skts.datasets._ts import TsFile
from skts.irregular import IrregularSeries
from skts.irregular.base import Records

_COLUMN = rules.instance_of((str, int, np.integer), "a column's name or position")


@public_function
def read_series(
    path: PathLike,
    *,
    label: Annotated[str | int, _COLUMN] | None = None,
    sep: Literal["\t", ";", ",", "|", " ", ":"] | None = None,
    header: bool | None = None,
    index: bool | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str = "utf-8",
    return_sample_weight: bool = False,
) -> tuple[Any, ...]:
    r"""Read series and their labels from a ``.ts`` file, an ARFF file or a table.

    A table, such as a CSV file, must have one univariate series in each row. A
    malformed or ambiguous file raises a `ValueError` that names the line, and the
    option that settles it. For a sensor log, which has one row for each time step, use
    :func:`pandas.read_csv` and :func:`~skts.preprocessing.make_windows`.

    Read more in :doc:`/datasets`.

    Parameters
    ----------
    path : str or Path
        The file. Its format is detected from its content.
    label : str, int or False, default=None
        The name or position of the column of labels in a table or an ARFF file, such
        as -1 for the last. False means that there are no labels. None finds the column
        as the Notes say.
    sep : str, default=None
        The separator of a table's cells: ``"\t"``, ``";"``, ``","``, ``"|"``, ``" "``
        or ``":"``. None detects any of these except the colon.
    header : bool, default=None
        Whether a table's first row names the columns. None detects it, and raises an
        error if the row could also be a series.
    index : bool, default=None
        Whether a table's first column is a row index, which is left out. None detects
        it as the Notes say.
    decimal : {".", ","}, default=None
        A table's decimal mark. None detects it, and raises an error if the mark could
        also be a thousands separator.
    encoding : str, default="utf-8"
        The encoding of the file.
    return_sample_weight : bool, default=False
        Whether to return the instance weights of an ARFF file too. If False, a file
        with unequal weights gives a warning.

    Returns
    -------
    X : ndarray of shape (n_series, n_timestamps, n_channels)
        The series. Missing values are NaN, and so is the padding at the end of a
        shorter series.
    y : ndarray of shape (n_series,) or None
        The labels: integers if every label is a whole number, and otherwise strings.
        A regression target gives floats, and a file without labels gives None. A
        missing label of an ARFF file is NaN among numbers, and None among strings.
    sample_weight : ndarray of shape (n_series,)
        Each series' weight, which is 1 by default. Only if `return_sample_weight`.

    See Also
    --------
    write_ts : Writes series to a ``.ts`` file.
    read_irregular : Reads a ``.ts`` file with unevenly spaced timestamps.
    skts.preprocessing.make_windows : Turns a sensor log into series.

    Notes
    -----
    **Labels** keep their case. Different labels that would become the same number stay
    strings: ``1`` and ``01``, ``1E1`` and ``10``, or any two labels that the header of
    a ``.ts`` or ARFF file declares.

    **The column of labels** is the one called ``label``, ``class``, ``target``,
    ``category`` or ``y``. Otherwise it is the first or the last column, if that one
    alone holds words, or repeated whole numbers beside a column of fractions. With no
    header row, only the first column qualifies, and in a file that is named as in the
    UCR archive (``*_TRAIN``, ``*_TEST``) any whole numbers do. The other columns must
    be named as time steps: ``t0, t1``; ``hour_1, hour_2``; ``13:00, 14:00``;
    ``400, 410``; or over 64 numbered names. In every other case, an error asks for
    `label`. An explicit `label` is obeyed, whatever the columns are called.

    **A row index** in the first column is left out if its name is empty, as pandas and
    R save it, or if it counts the rows from 0 or 1. If the first column could be
    another kind of index, an error asks for `index`.

    **In an ARFF file**, the label is the nominal or string attribute, or else a numeric
    one with a name from the list above. The time steps must be numbered in order.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skts.datasets import read_series
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "walks.csv")
    ...     _ = path.write_text("Up;1,5;0,5;2\nDown;2;1;\n")
    ...     X, y = read_series(path)
    >>> X[..., 0]
    array([[1.5, 0.5, 2. ],
           [2. , 1. , nan]])
    >>> y
    array(['Up', 'Down'], dtype='<U4')
    """
    options = {"sep": sep, "header": header, "decimal": decimal, "index": index}
    contents = read_contents(path, encoding, label=label, **options)
    y = None if contents.labels is None else collect_labels([contents])
    weights = np.ones(len(contents.X)) if contents.weights is None else contents.weights
    if return_sample_weight:
        return contents.X, y, weights
    if np.ptp(weights):
        warn(
            f"{path} has instance weights. Pass return_sample_weight=True to get them, "
            "and give them to fit as sample_weight."
        )
    return contents.X, y


@public_function
def read_irregular(
    path: PathLike,
    *,
    time_unit: Annotated[str, TIME_UNIT] = "h",
    encoding: str = "utf-8",
) -> tuple[list[IrregularSeries], NDArray[Any] | None]:
    r"""Read a ``.ts`` file with timestamps as a list of irregular series.

    The timestamps must be all numbers or all ISO 8601 dates. Either every date has a
    time zone, or none has.

    Parameters
    ----------
    path : str or Path
        The file.
    time_unit : {"W", "D", "h", "min", "s", "ms", "us", "ns"}, default="h"
        Dates become the time since the record's first date, in this unit. Timestamps
        that are numbers stay as they are.
    encoding : str, default="utf-8"
        The encoding of the file.

    Returns
    -------
    X : list of IrregularSeries, of length n_records
        The records. Their variables are the channels' positions: 0, 1 and so on.
    y : ndarray of shape (n_records,) or None
        The labels, as :func:`read_series` gives them.

    See Also
    --------
    read_series : Reads evenly spaced series as an array.
    skts.irregular.from_long : Builds records from a DataFrame.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skts.datasets import read_irregular
    >>> text = "@timeStamps true\n@classLabel true a\n@data\n(0,5),(9,6):(2,7):a\n"
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "stays.ts")
    ...     _ = path.write_text(text)
    ...     (record,), y = read_irregular(path)
    >>> record.times, record.variables.tolist(), record.values
    (array([0., 2., 9.]), [0, 1, 0], array([5., 7., 6.]))
    """
    file = TsFile(Lines.read(path, encoding))
    if not file.has_times:
        raise ValueError(
            f"{path} does not declare '@timeStamps true'. Read it with read_series."
        )
    times, rows = file.read_pairs(time_unit)
    values, n_channels = rows.values[:, 0], file.n_channels
    for index in np.flatnonzero(np.fmax(np.abs(times), np.abs(values)) > LARGEST_VALUE):
        row = np.searchsorted(rows.offsets, index, side="right") - 1
        problem = (
            f"is infinite or beyond {LARGEST_VALUE:g}. Write a missing value as ?."
        )
        raise file.channels.make_error(row, f"a number {problem}")
    codes = rows.repeat_per_step(np.arange(len(rows), dtype=np.int32) % n_channels)
    offsets, n_records = rows.offsets[::n_channels].copy(), len(rows) // n_channels
    names, ids = tuple(range(n_channels)), range(n_records)
    X = Records(times, codes, values, offsets, names, [{}] * n_records, list(ids))
    y = None if file.labels is None else read_labels([file.labels], file.label_type)
    return X.to_list(), y


def read_contents(path: PathLike, encoding: str = "utf-8", **options: Any) -> Contents:
    """Read a file, and leave its labels as written. The `options` are a table's."""
    lines = Lines.read(path, encoding)
    texts = map(str.lstrip, lines.texts)
    tags = {text.split(maxsplit=1)[0].lower() for text in texts if text[0] == "@"}
    if tags & {"@relation", "@attribute"}:
        return read_arff(lines, options.get("label"))
    if not tags & {"@data", "@problemname", "@classlabel"}:
        return read_table(lines, **options)
    if options.get("label") is not None or options.get("sep"):
        raise ValueError(f"{path} is a .ts file. Pass neither label nor sep.")
    return TsFile(lines).read_regular()
