"""The labels of a log's rows, and one label for a run of rows."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skts._core import IntArray, is_frame, jit, rules, to_pandas, warn
from skts.preprocessing._columns import as_list, get_column
from skts.preprocessing._log import Log, encode_column, to_plain_array

type LabelRule = (
    Literal["majority", "any", "last"] | Annotated[float, rules.real(0, 1, ends="(]")]
)
# More distinct numbers than this are a regression target.
_MAX_CLASSES = 20


def split_label(label: Any, id: Any, events: Any) -> tuple[Hashable, Any, Any]:
    """Resolve `label` into a column name, values given in its place, and events."""
    if label is None or isinstance(label, tuple) or pd.api.types.is_scalar(label):
        return label, None, events
    if is_frame(label):
        table = to_pandas(label)
        if "start" in table.columns and events is None:
            return None, None, table
        keys = [name for name in as_list(id) if name in table.columns]
        table = table.set_index(keys) if keys else table
        if table.shape[1] != 1:
            raise ValueError(
                f"label is a table with the columns {list(table.columns)}. Pass a "
                "table of intervals or points as events=, with the columns id, start, "
                "end and label. Otherwise pass one column."
            )
        label = table.iloc[:, 0]
    return getattr(label, "name", None), label, events


@dataclass(eq=False)
class Labels:
    """The code of each sorted row of a log, or -1, and the sorted `classes`."""

    log: Log
    codes: IntArray
    classes: NDArray[Any]
    name: Hashable

    @classmethod
    def read(cls, log: Log, name: Hashable, values: Any = None) -> Labels:
        """Read the column `name`, or `values` for each row or for each recording."""
        if values is None:
            values = get_column(log.frame, name, "label")
        elif not isinstance(values, pd.Series):
            values = pd.Series(np.asarray(values))
            is_aligned = len(values) == len(log.frame)
            values = values.set_axis(log.frame.index) if is_aligned else values[:0]
        codes, classes = encode_column(values)
        index, rows = values.index, log.frame.index
        if index.equals(rows):
            codes = log.take(codes)
        elif _is_permutation(index, rows):
            codes = log.take(codes[index.get_indexer(rows)])
        else:
            codes = codes[_find_recordings(log, index)].repeat(np.diff(log.offsets))
        return cls(log, codes, to_plain_array(classes), name)

    @property
    def is_target(self) -> bool:
        """Whether the labels are fractions that are too many to be classes."""
        return self.classes.dtype.kind == "f" and len(self.classes) > _MAX_CLASSES

    def find_runs(self) -> tuple[IntArray, IntArray]:
        """Return the first row and the end of each run of rows with one code."""
        starts = np.union1d(np.flatnonzero(np.diff(self.codes)) + 1, self.log.offsets)
        return starts[:-1], starts[1:]

    def choose_codes(
        self, begins: IntArray, ends: IntArray, rule: Any, pos_label: Any
    ) -> IntArray:
        """Return the code for each run of rows, or -1 if most of them have none."""
        if self.is_target and rule != "last":
            raise ValueError(
                f"The column {self.name!r} holds {len(self.classes):,} different "
                "numbers, so they are not classes. For a regression target, use "
                "label_rule='last'."
            )
        share = 0.0 if isinstance(rule, str | None) else float(rule)
        chosen, counts = np.empty_like(begins), np.zeros(len(self.classes), np.int64)
        begins = np.minimum(begins, ends - 1)  # in a filled gap, the last label holds
        options = self._find_positives(rule, pos_label), share, rule == "last"
        _choose_labels(
            self.codes, self.log.ticks, begins, ends, *options, counts, chosen
        )
        return chosen

    def _find_positives(self, rule: Any, pos_label: Any) -> NDArray[np.bool_]:
        classes = self.classes.tolist()
        if rule in ("majority", "last", None):
            if pos_label is not None:
                raise ValueError(
                    "pos_label needs label_rule='any', or a share such as "
                    "label_rule=0.25. Set one of these, or leave out pos_label."
                )
            return np.zeros(len(classes), dtype=bool)
        if pos_label is None and not set(classes) <= {-1, 0, 1}:
            raise ValueError(
                f"label_rule={rule!r} needs pos_label, the class to look for. The "
                f"classes are {classes}."
            )
        positives = [1] if pos_label is None else as_list(pos_label)
        is_positive = np.array([name in positives for name in classes], dtype=bool)
        if as_list(pos_label) and not is_positive.any():
            message = f"No row has pos_label={pos_label!r}. The classes are {classes}."
            # A recording may well be free of faults, but then it has one class.
            if len(classes) > 1:
                raise ValueError(message)
            warn(message)
        return is_positive

    def check_events_survive(
        self, begins: IntArray, ends: IntArray, chosen: IntArray
    ) -> None:
        """Refuse a majority vote that removes most of the events of a rare class."""
        starts, stops = self.find_runs()
        codes = self.codes[starts]
        firsts = ends.searchsorted(starts, side="right")
        lasts = begins.searchsorted(stops)
        usual = np.bincount(codes[codes >= 0], (stops - starts)[codes >= 0]).argmax()
        for code in np.setdiff1d(codes, [-1, usual]):
            runs = np.flatnonzero((codes == code) & (lasts > firsts))
            windows = np.flatnonzero(chosen == code)
            is_lost = np.equal(*windows.searchsorted([firsts[runs], lasts[runs]]))
            if 2 * is_lost.sum() > len(runs):
                name = self.classes.tolist()[code]
                raise ValueError(
                    f"{is_lost.sum():,} of the {len(runs):,} events of the class "
                    f"{name!r} are too short to be the majority of any window. Pass "
                    f"label_rule='any' with pos_label={name!r} to keep them, or "
                    "label_rule='majority' to accept their loss. For a regression "
                    "target, pass label_rule='last'."
                )

    def decode(self, chosen: IntArray, rule: Any, unit: str) -> NDArray[Any]:
        """Return the labels, with a warning if no `unit` has one of the classes."""
        is_lost = np.bincount(chosen, minlength=len(self.classes)) == 0
        if is_lost.any() and not self.is_target:
            is_lost &= np.isin(np.arange(len(is_lost)), self.codes)
            lost = self.classes[is_lost].tolist()
            remedy = f"Use shorter windows, or label_rule='any' with pos_label={lost}."
            if rule in ("any", None):
                remedy = (
                    "Those rows are next to a gap, after the last whole window, or in "
                    "a window with another class. Use a shorter step or size."
                )
            if lost and not (rule == "last" and self.classes.dtype.kind in "iuf"):
                warn(
                    f"The class(es) {lost} occur in some rows, but no {unit} has them "
                    f"as its label with label_rule={rule!r}. {remedy}"
                )
        return self.classes[chosen]


def _is_permutation(index: pd.Index, other: pd.Index) -> bool:
    return len(index) == len(other) and other.is_unique and other.isin(index).all()


def _find_recordings(log: Log, index: pd.Index) -> IntArray:
    """Return the position of each recording's id in the index of a Series of labels."""
    is_nested = index.nlevels == len(log.id_columns) > 1
    ids = pd.MultiIndex.from_frame(log.keys) if is_nested else log.ids
    is_keyed = index.is_unique and len(index)
    is_row_number = isinstance(index, pd.RangeIndex) and index.name is None
    if is_keyed and not (is_row_number and len(index) != len(ids)):
        positions = index.get_indexer(ids)
        if positions.min() >= 0:
            return positions
    raise ValueError(
        "label must be the name of a column, a Series with the table's own index, or a "
        f"Series whose index has every id, such as {log.ids[:3].tolist()}."
    )


@jit
def _choose_labels(
    codes: IntArray,
    ticks: NDArray[Any],
    starts: IntArray,
    stops: IntArray,
    is_positive: NDArray[np.bool_],
    share: float,
    takes_last: bool,
    counts: IntArray,
    chosen: IntArray,
) -> None:
    for run in range(len(starts)):
        run_codes = codes[starts[run] : stops[run]]
        times = ticks[starts[run] : stops[run]]
        n_changes = 0
        for row in range(1, len(run_codes)):
            n_changes += run_codes[row] != run_codes[row - 1]
        if not n_changes:
            chosen[run] = run_codes[0]
            continue
        n_times, n_labeled, last = 0, 0, -1
        for row in range(len(run_codes)):
            n_times += row == 0 or times[row] > times[row - 1]
            is_repeat = last >= 0 and times[row] == times[last]
            if run_codes[row] < 0 or (is_repeat and run_codes[row] == run_codes[last]):
                continue
            counts[run_codes[row]] += 1
            n_labeled += 1
            if not is_repeat or run_codes[row] > run_codes[last]:
                last = row
        best, best_rank = -1, (-1, 0, 0)
        for row in range(len(run_codes)):
            code = run_codes[row] + 0  # as an int64
            if code >= 0 and counts[code]:
                # Positive classes come first if they have their share, or else last.
                has_share = counts[code] >= share * n_labeled - 1e-9
                rank = 2 * has_share if is_positive[code] else 1
                if (rank, counts[code], -code) > best_rank:
                    best, best_rank = code, (rank, counts[code], -code)
                counts[code] = 0
        best = run_codes[last] if takes_last else best
        chosen[run] = best if 2 * n_labeled >= n_times else -1
