"""The UCR and UEA archives."""

import difflib
import re
import shutil
import tempfile
import urllib.request
import zipfile
import zlib
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote

import numpy as np
from numpy.typing import NDArray

from skts._core import Batch, FloatArray
from skts.datasets._labels import collect_labels
from skts.datasets._read import read_contents
from skts.datasets._text import PathLike, parse_number

type Splits = tuple[FloatArray, NDArray[Any], FloatArray, NDArray[Any]]

_SPLITS = "TRAIN", "TEST"
# The options of each format, in the order of preference. The archive's own tables have
# the label first, however the steps look.
_FORMATS: dict[str, dict[str, Any]] = {
    ".ts": {},
    ".tsv": {"label": 0},
    ".arff": {},
    ".txt": {"label": 0},
    ".csv": {},
    "": {"label": 0},
}
_ARCHIVE_URL = "https://www.timeseriesclassification.com/aeon-toolkit/"
_TIMEOUT_SECONDS = 30


def load_trace() -> Splits:
    """Load the Trace data set of the UCR archive, which needs no download.

    It has 200 simulated sensor signals of transients in a nuclear power plant, in four
    classes. The data comes with tslearn.

    Returns
    -------
    X_train : ndarray of shape (100, 275, 1)
        The training series.
    y_train : ndarray of shape (100,)
        Their classes, from 1 to 4.
    X_test : ndarray of shape (100, 275, 1)
        The test series.
    y_test : ndarray of shape (100,)
        Their classes.

    See Also
    --------
    load_ucr : Loads any data set of the UCR or UEA archive.
    make_cylinder_bell_funnel : Generates series with any class sizes.

    References
    ----------
    Dau et al., "The UCR time series archive", arXiv:1810.07758, 2018.

    Examples
    --------
    >>> from skts.datasets import load_trace
    >>> X_train, y_train, X_test, y_test = load_trace()
    >>> X_train.shape
    (100, 275, 1)
    """
    from tslearn.datasets import CachedDatasets

    return CachedDatasets().load_dataset("Trace")


def load_ucr(name: str, *, data_home: PathLike | None = None) -> Splits:
    """Load the training and test sets of a data set of the UCR or UEA archive.

    These archives, of the University of California, Riverside and the University of
    East Anglia, are the standard benchmarks of time series classification.

    The files ``NAME/NAME_TRAIN.*`` and ``NAME/NAME_TEST.*`` are read from
    `data_home`, in any format of :func:`read_series`. If they are not there, they are
    downloaded from timeseriesclassification.com, and saved for the next call. The
    download fails if the server is silent for 30 seconds.

    Parameters
    ----------
    name : str
        The data set's name in the archive, such as ``"GunPoint"``.
    data_home : str or Path, default=None
        The directory of data sets. None is ``~/skts_data``.

    Returns
    -------
    X_train : ndarray of shape (n_train, n_timestamps, n_channels)
        The training series, padded with NaN to the length of the longest series in
        either set.
    y_train : ndarray of shape (n_train,)
        Their labels: integers if every label in both sets is a whole number, floats
        for a regression target, and otherwise strings.
    X_test : ndarray of shape (n_test, n_timestamps, n_channels)
        The test series, padded to the same length.
    y_test : ndarray of shape (n_test,)
        Their labels, of the same type.

    See Also
    --------
    load_trace : Loads one data set of the archive without a download.
    read_series : Reads a single file.

    References
    ----------
    Dau et al., "The UCR time series archive", arXiv:1810.07758, 2018.

    Bagnall et al., "The UEA multivariate time series classification archive, 2018",
    arXiv:1811.00075, 2018.

    Examples
    --------
    >>> from skts.datasets import load_ucr
    >>> X_train, y_train, X_test, y_test = load_ucr("GunPoint")  # doctest: +SKIP
    """
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w .-]*", name):
        raise ValueError(
            f"name must be a data set's name, such as 'GunPoint'. Got {name!r}. Pass "
            "its parent directory as data_home, or read one file with read_series."
        )
    directory = Path("~/skts_data" if data_home is None else data_home).expanduser()
    directory /= name
    if not any(_find_file(directory, split) for split in _SPLITS):
        _download_splits(directory)
    return _read_splits(directory)


def _find_file(directory: Path, split: str) -> tuple[Path, dict[str, Any]] | None:
    """Return a split's file, and the options that read it."""
    for suffix, options in _FORMATS.items():
        if (path := directory / f"{directory.name}_{split}{suffix}").is_file():
            return path, options
    return None


def _read_splits(directory: Path) -> Splits:
    contents = []
    for split in _SPLITS:
        if (file := _find_file(directory, split)) is None:
            raise FileNotFoundError(
                f"{directory} has one split, but no {directory.name}_{split} file. Add "
                "it, or remove the directory to download both."
            )
        contents.append(read_contents(file[0], **file[1]))
    train, test = contents
    if train.labels is None or test.labels is None:
        raise ValueError(f"A split in {directory} has no labels. Use read_series.")
    if train.X.shape[2] != test.X.shape[2]:
        raise ValueError(
            f"The training series in {directory} have {train.X.shape[2]} channel(s), "
            f"and the test series {test.X.shape[2]}. They are not one data set."
        )
    y = collect_labels(contents)
    # The archive's classes are whole numbers or words, so fractions are a target.
    is_table = file is not None and "label" in file[1]
    if is_table and y.dtype.kind == "U" and None not in map(parse_number, np.unique(y)):
        y = y.astype(float) if np.any(y.astype(float) % 1) else y
    width = max(train.X.shape[1], test.X.shape[1])
    X_train, X_test = (Batch.from_dense(X).to_dense(width) for X in (train.X, test.X))
    return X_train, y[: len(X_train)], X_test, y[len(X_train) :]


def _download_splits(directory: Path) -> None:
    """Save the two files of the archive's zip, once both are known to be readable."""
    # The archive spells this one zip file differently from its contents.
    zip_name = directory.name.replace("StarLightCurves", "StarlightCurves")
    url = f"{_ARCHIVE_URL}{quote(zip_name)}.zip"
    with tempfile.TemporaryDirectory() as temporary, tempfile.TemporaryFile() as file:
        staging = Path(temporary, directory.name)
        staging.mkdir()
        try:
            with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
                shutil.copyfileobj(response, file)
            with zipfile.ZipFile(file) as archive:
                _extract_splits(archive, staging)
        except (OSError, HTTPException, zipfile.BadZipFile, zlib.error) as error:
            raise _make_download_error(directory, str(error)) from error
        _read_splits(staging)
        directory.mkdir(parents=True, exist_ok=True)
        # A move between file systems is not atomic, and a rename is.
        with tempfile.TemporaryDirectory(dir=directory) as partial:
            paths = [Path(shutil.move(path, partial)) for path in staging.iterdir()]
            for path in paths:
                path.replace(directory / path.name)


def _extract_splits(archive: zipfile.ZipFile, directory: Path) -> None:
    members = {PurePosixPath(path).name.lower(): path for path in archive.namelist()}
    for suffix in _FORMATS:
        names = [f"{directory.name}_{split}{suffix}" for split in _SPLITS]
        if all(name.lower() in members for name in names):
            for name in names:
                (directory / name).write_bytes(archive.read(members[name.lower()]))
            return
    raise FileNotFoundError("the zip file lacks the training or the test set")


def _make_download_error(directory: Path, cause: str) -> OSError:
    name, local_names = directory.name, [p.name for p in directory.parent.glob("*/")]
    similar = difflib.get_close_matches(name, set(local_names) - {name}, n=1)
    return OSError(
        f"{name} is not in {directory.parent}, and could not be downloaded ({cause}). "
        + (f"Did you mean {similar[0]!r}? " if similar else "")
        + f"Check the name and the connection, or put {name}_TRAIN.ts and "
        f"{name}_TEST.ts from timeseriesclassification.com in {directory}."
    )
