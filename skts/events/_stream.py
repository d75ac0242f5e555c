"""Alarms from rows as they arrive."""

import copy
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from skts._core import VersionedMixin, public, warn
from skts.events._alarms import (
    CODE,
    DETECTED_AT,
    END,
    IS_CLOSED,
    LATEST_END,
    MACHINE,
    START,
    STATE_SIZE,
    TRANSITION_SIZE,
)
from skts.preprocessing.base import TIME_GAP, Windows, WindowStream

_STATUSES = pd.array(["opened", "closed"], dtype="str")


@public
class EventStream(VersionedMixin):
    """Turn the rows of any number of machines into alarms, as the rows arrive.

    Get one from :meth:`EventDetector.start_stream`. However a log is split over the
    calls of `update`, `events` equals the detector's ``predict`` after `flush`. The
    stream keeps about one window of rows for each machine, and the closed events. It
    can be pickled at any time, and resumed. See :ref:`streams`.

    Parameters
    ----------
    detector : EventDetector
        A fitted detector.

    See Also
    --------
    EventDetector : Chooses the windows, the classifier and the thresholds.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from skts.events import EventDetector
    >>> from skts.neighbors import DBACentroidClassifier
    >>> from skts.preprocessing import WindowExtractor
    >>> leak = np.repeat([0, 1, 0], 40)
    >>> log = pd.DataFrame({"flow": np.sin(range(120)) - 5 * leak, "leak": leak})
    >>> extractor = WindowExtractor(10, label="leak")
    >>> detector = EventDetector(extractor, DBACentroidClassifier()).fit(log)
    >>> stream = detector.start_stream()
    >>> stream.update(log[:60])
       id  start   end label  detected_at  status
    0   0     40  <NA>     1           50  opened
    >>> stream.update(log[60:])
       id  start  end label  detected_at  status
    0   0     40   80     1           50  closed
    """

    def __init__(self, detector: Any) -> None:
        check_is_fitted(detector)
        self._detector = copy.copy(detector)
        self._windows = WindowStream(detector.extractor_)
        self._labels = pd.Index([*detector.classes_.tolist(), detector.unknown_label])
        self._machine_indices: dict[Any, int] = {}
        self._states: NDArray[Any] = np.zeros((0, STATE_SIZE), dtype=np.int64)
        self._closed: list[NDArray[Any]] = []
        self._empty_alarms: pd.DataFrame | None = None

    def update(self, rows: Any) -> pd.DataFrame:
        """Add rows, and return the alarms that they opened or closed.

        Parameters
        ----------
        rows : pandas or polars DataFrame
            Any number of rows of any machines, with the columns of the training log. A
            row that is older than the newest row of its machine in an earlier call is
            ignored, with a warning, and counted in `n_late_rows`.

        Returns
        -------
        alarms : DataFrame of shape (n_changes, 6)
            The columns of `events`, and ``status``, which is ``"opened"`` or
            ``"closed"``. An opened alarm has no ``end``.

        Notes
        -----
        A machine that is sampled faster than those in ``fit`` is filtered, at the rate
        of its first window. If it becomes so much faster later that many rows would be
        averaged, this method raises a ValueError, and the machine's next rows start a
        new recording.
        """
        late_count = self.n_late_rows
        alarms = self._format_alarms(self._advance_alarms(self._windows.update(rows)))
        if self.n_late_rows and not late_count:
            warn(
                f"The stream ignored {self.n_late_rows:,} row(s) that arrived after a "
                "newer row of their machine. It warns only once: see n_late_rows."
            )
        return alarms

    def flush(self) -> pd.DataFrame:
        """End all recordings: classify their last windows, and close their alarms.

        Returns
        -------
        alarms : DataFrame of shape (n_changes, 6)
            As for `update`.
        """
        transitions = self._advance_alarms(self._windows.flush(), is_final=True)
        return self._format_alarms(transitions)

    def clear_events(self) -> None:
        """Empty `events`, for example after you have stored them."""
        self._closed = []

    @property
    def events(self) -> pd.DataFrame:
        """The closed events, in the form of :meth:`EventDetector.predict`."""
        empty = np.zeros((0, TRANSITION_SIZE), dtype=self._states.dtype)
        events = pd.DataFrame(self._make_columns(np.vstack([empty, *self._closed])))
        ranks = pd.factorize(events["id"], sort=True)[0]
        return events.iloc[np.argsort(ranks, kind="stable")].reset_index(drop=True)

    @property
    def n_late_rows(self) -> int:
        """The number of rows that were ignored because they came too late."""
        return self._windows.n_late_rows

    @property
    def machines(self) -> pd.DataFrame:
        """For each id, the label of its open ``alarm``, and its ``latest_window`` end.

        A machine that sends no rows at all is reported once it resumes. To notice it
        sooner, compare ``latest_window`` with the clock.
        """
        labels = np.array([None, *self._labels], dtype=object)
        times = self._detector.extractor_.clock_.to_times
        columns = {
            "alarm": labels[self._states[:, CODE].astype(int)],
            "latest_window": times(self._states[:, LATEST_END].copy()),
        }
        return pd.DataFrame(columns, pd.Index(list(self._machine_indices), name="id"))

    def _advance_alarms(self, windows: Windows, is_final: bool = False) -> NDArray[Any]:
        """Classify `windows`, advance the alarms, and return their transitions."""
        detector = self._detector
        transitions = np.zeros((0, TRANSITION_SIZE), dtype=self._states.dtype)
        if len(windows):
            codes = detector._classify_spans(windows)
            starts, ends = windows.starts, windows.ends
            machines = self._register_machines(windows.ids.tolist(), starts.dtype)
            steps = np.ceil((ends - starts) / detector.extractor_.period_ticks_).astype(
                np.int64
            )
            gap_steps = np.where(windows.status == TIME_GAP, np.maximum(steps, 1), 0)
            spans = machines, codes, starts, ends, gap_steps
            transitions = detector._rule.advance(self._states, *spans)
        if is_final:
            closings = detector._rule.close_all(self._states)
            transitions = np.vstack([transitions, closings])
        if len(closed := transitions[transitions[:, IS_CLOSED] == 1]):
            self._closed.append(closed)
        return transitions

    def _register_machines(self, ids: list[Any], dtype: Any) -> NDArray[np.int64]:
        """Return the row of each id in `_states`, and add rows for new ids."""
        indices = self._machine_indices
        rows = [indices.setdefault(machine_id, len(indices)) for machine_id in ids]
        if new_count := len(indices) - len(self._states):
            new_states = np.zeros((new_count, STATE_SIZE), dtype)
            self._states = np.vstack([self._states, new_states])
        return np.array(rows, dtype=np.int64)

    def _make_columns(self, transitions: NDArray[Any]) -> dict[str, Any]:
        times = self._detector.extractor_.clock_.to_times
        machines, codes = transitions[:, [MACHINE, CODE]].astype(np.int64).T
        ids = list(self._machine_indices)
        return {
            "id": pd.Index([ids[row] for row in machines], tupleize_cols=False).array,
            "start": times(transitions[:, START].copy()).array,
            "end": times(transitions[:, END].copy()).array,
            "label": self._labels.array.take(codes - 1),
            "detected_at": times(transitions[:, DETECTED_AT].copy()).array,
        }

    def _format_alarms(self, transitions: NDArray[Any]) -> pd.DataFrame:
        # Most updates change no alarm, and a copy is much faster than a new table.
        if not len(transitions) and self._empty_alarms is not None:
            return self._empty_alarms.copy(deep=False)
        columns = self._make_columns(transitions)
        is_closed = transitions[:, IS_CLOSED].astype(np.int64)
        if columns["end"].dtype.kind == "i":
            columns["end"] = pd.array(columns["end"], dtype="Int64")
        indices = np.where(is_closed, np.arange(len(transitions)), -1)
        columns["end"] = columns["end"].take(indices, allow_fill=True)
        columns["status"] = _STATUSES.take(is_closed)
        alarms = pd.DataFrame(columns, copy=False)
        if not len(transitions):
            self._empty_alarms = alarms.copy()
        return alarms
