"""The detector: one fitted object from a sensor log to events."""

from collections.abc import Mapping
from dataclasses import KW_ONLY
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.callback import CallbackSupportMixin
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from skts._core import (
    LARGEST_VALUE,
    IntArray,
    Seed,
    SeriesClassifierMixin,
    VersionedMixin,
    estimator,
    propagate_callbacks,
    rules,
    shared_docs,
    warn,
)
from skts.classification import AutoClassifier
from skts.events._alarms import AlarmRule
from skts.events._scoring import average_score, score_events
from skts.events._stream import EventStream
from skts.events._thresholds import (
    RATE_RULE,
    AlarmRate,
    count_allowed_alarms,
    predict_held_out,
    rank_classes,
    select_threshold,
    sweep_thresholds,
)
from skts.features.base import BaseFeatureTransform, NoveltyModel
from skts.preprocessing import WindowExtractor
from skts.preprocessing.base import KEPT, Span, Windows, cut_windows

_EXTRACTOR = rules.instance_of(WindowExtractor, "a WindowExtractor")
_CLASSIFIER = rules.with_method("predict_proba", "a classifier with predict_proba")


@estimator
class EventDetector(VersionedMixin, CallbackSupportMixin, BaseEstimator):
    """Find events in a sensor log or a live stream, at a chosen rate of false alarms.

    The detector cuts the log into windows, classifies each window, and joins the
    windows of one class into events. Where it cannot judge, it reports the label
    ``"unknown"``: for a silent sensor, a long gap in the rows, or a window that is far
    from the training data. See :doc:`/events`.

    Parameters
    ----------
    extractor : WindowExtractor
        Says how to read the log and cut it into windows. A clone is fitted.
    classifier : estimator, default=None
        Any classifier or pipeline with ``predict_proba``. A clone is fitted. None is
        :class:`~skts.classification.AutoClassifier`.
    background : label or list of labels, default=0
        The labels of normal operation, which are not events. The ``background`` of
        `extractor` is one of them, and so is the label of windows that lie outside a
        table of events.
    max_false_alarm_rate : str or float, default=None
        The limit for the false alarms of all classes together, for each machine in
        normal operation: ``"1/h"``, ``"2/day"``, ``"1/8h"``. A number is a rate in the
        unit of numeric times. `fit` refuses a rate that the log is too short to verify.
        With None, each window takes its most probable class.
    min_duration : duration or number, default=None
        An alarm opens once its class has lasted this long, and closes once that class
        has been absent for as long. None opens and closes on one window.
    threshold : float or dict, default=None
        The threshold of all classes, or of each class by label, in place of
        `max_false_alarm_rate`.
    detect_novelty : bool, default=True
        Whether a window that is far from the training data is ``"unknown"``. So is one
        with a constant channel, if that channel varied in every training window.
    unknown_label : label, default="unknown"
        The label of those events.
    random_state : int, RandomState, Generator or None, default=None
        Fixes the result of the default classifier, and of the novelty model.

    Attributes
    ----------
    extractor_, classifier_ : estimator
        The fitted clones.
    classes_ : ndarray of shape (n_event_classes,)
        The labels of events, without the background.
    thresholds_ : dict
        For each of `classes_`, the score above which a window is of that class.
    tradeoff_ : DataFrame or None
        The held-out ``recall``, ``false_alarms`` and ``false_alarms_per_hour`` for each
        ``label`` and ``threshold``, and the shares of the windows in alarm within that
        class (``window_recall``) and outside it (``false_positive_rate``). It is None
        if there is no `max_false_alarm_rate` and no ``classifier_.held_out_proba_``.

    See Also
    --------
    score_events : Compares the events with the true ones.
    skts.preprocessing.WindowExtractor : Cuts the windows.
    skts.plotting.plot_alarm_tradeoff : Draws `tradeoff_`.

    Notes
    -----
    A window's candidate is its most probable class `c` of `classes_`, and its score is
    ``p[c] / (p[c] + p[background])``. So a threshold of 0.5 gives the most probable
    class. The held-out probabilities are the classifier's ``held_out_proba_`` or else
    come from :class:`~skts.model_selection.WindowKFold`, at the cost of five more fits.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from skts.events import EventDetector
    >>> from skts.preprocessing import WindowExtractor
    >>> leak = np.tile(np.repeat([0, 1], [60, 20]), 5)
    >>> flow = np.random.default_rng(0).normal(10 - 5 * leak)
    >>> log = pd.DataFrame({"flow": flow, "leak": leak})
    >>> detector = EventDetector(WindowExtractor(10, label="leak"), random_state=0)
    >>> new_log = pd.DataFrame({"flow": np.r_[flow[:100], np.zeros(20)]})
    >>> detector.fit(log).predict(new_log)
       id  start  end    label  detected_at
    0   0     60   80        1           70
    1   0    100  120  unknown          110
    """

    extractor: Annotated[WindowExtractor, _EXTRACTOR]
    classifier: Annotated[Any, _CLASSIFIER] | None = None
    _: KW_ONLY
    background: Any = 0
    max_false_alarm_rate: AlarmRate | None = None
    min_duration: Span | None = None
    threshold: rules.Probability | Annotated[Any, rules.DICT] | None = None
    detect_novelty: bool = True
    unknown_label: Any = "unknown"
    random_state: Seed = None

    @shared_docs
    def fit(self, table: Any, events: Any = None) -> Self:
        """Fit the extractor and the classifier, and choose the thresholds.

        Parameters
        ----------
        $log_table
        events : DataFrame, default=None
            The true events, with the columns ``id``, ``start``, ``end`` and ``label``.
            None takes the labels from the column that `extractor` names.

        Returns
        -------
        $self
        """
        rules.check("EventDetector", rules.get_rules(type(self)), **vars(self))
        if self.threshold is not None and self.max_false_alarm_rate is not None:
            raise ValueError("Give max_false_alarm_rate or threshold, not both.")
        X, y = self._extract_training_windows(table, events)
        self._rule = AlarmRule.from_extractor(self.extractor_, self.min_duration)
        self._step_ticks = self._rule.step_size * self.extractor_.period_ticks_
        is_normal = ~pd.Index(y).isin(self.classes_)
        self._normal_ticks = is_normal.sum() * self._step_ticks
        self.thresholds_ = self._read_thresholds()
        if (rate := self.max_false_alarm_rate) is not None:
            self._count_allowed_alarms(rate)  # to raise before the slow steps
        if self.classifier is None:
            self.classifier_ = AutoClassifier(random_state=self.random_state)
        else:
            self.classifier_ = clone(self.classifier)
        with propagate_callbacks(self, self.classifier_):
            self.classifier_.fit(X, y)
        indices = pd.Index(self.classes_).get_indexer(self.classifier_.classes_)
        self._class_codes = indices + 1
        self._takes_arrays = _takes_arrays(self.classifier_)
        self._fit_novelty(X)
        self.tradeoff_ = self._compute_tradeoff(X, y, is_normal)
        return self if rate is None else self.set_false_alarm_rate(rate)

    def set_false_alarm_rate(self, rate: str | float) -> Self:
        """Choose the thresholds for another `max_false_alarm_rate`, without a new fit.

        Parameters
        ----------
        rate : str or float
            The new value of `max_false_alarm_rate`.

        Returns
        -------
        self : object
            The detector. Streams that have started keep their thresholds.
        """
        check_is_fitted(self)
        rules.check("set_false_alarm_rate", {"rate": RATE_RULE}, rate=rate)
        allowed_count = self._count_allowed_alarms(rate)
        if self.tradeoff_ is None:
            raise ValueError(
                "The detector has no held-out predictions. Set max_false_alarm_rate, "
                "and call fit."
            )
        thresholds = {}
        for label in self.classes_.tolist():
            curve = self.tradeoff_[self.tradeoff_["label"] == label]
            best = select_threshold(curve, allowed_count)
            thresholds[label] = float(best["threshold"])
            if not best["recall"]:
                warn(
                    f"At max_false_alarm_rate={rate!r}, no held-out event of the class "
                    f"{label!r} was found, so its alarms may be rare. Allow more "
                    "false alarms, or label such events in more recordings."
                )
        self.thresholds_ = thresholds
        self.max_false_alarm_rate, self.threshold = rate, None
        return self

    def predict(self, table: Any) -> pd.DataFrame:
        """Find the events in a log.

        Parameters
        ----------
        table : pandas or polars DataFrame
            A log with the columns of the training log. It needs no labels.

        Returns
        -------
        events : DataFrame of shape (n_events, 5)
            The columns ``id``, ``start``, ``end``, ``label`` and ``detected_at``,
            sorted by id and time. ``start`` estimates when the event began.
            ``detected_at`` is the end of the window that opens the alarm.
        """
        stream = self.start_stream()
        stream._advance_alarms(cut_windows(self.extractor_, table), is_final=True)
        return stream.events

    def score(self, table: Any, events: Any = None) -> float:
        """Return the mean ``strict_f1`` of :func:`score_events` over `classes_`.

        If the extractor has a ``horizon``, that is the tolerance.

        Parameters
        ----------
        table : pandas or polars DataFrame
            A log that the detector was not fitted to.
        events : DataFrame, default=None
            Its true events. None takes them from its column of labels.

        Returns
        -------
        score : float
            A number from 0 to 1.
        """
        predicted, extractor = self.predict(table), self.extractor_
        clock, period = extractor.clock_, extractor.period_ticks_
        steps = clock.to_steps(extractor.horizon or 0, period, "horizon")
        [tolerance] = clock.to_durations(np.array([steps * period]))
        true_events = extractor.read_events(table, events)
        scores = score_events(true_events, predicted, tolerance=tolerance)
        return average_score(scores[scores.index.isin(self.classes_)], "strict_f1")

    def start_stream(self) -> EventStream:
        """Return a new stream, which takes rows as they arrive.

        Returns
        -------
        stream : EventStream
            It holds the fitted detector, and is not affected by a later `fit`.
        """
        return EventStream(self)

    def _extract_training_windows(self, table: Any, events: Any) -> tuple[Any, Any]:
        """Fit the extractor, set `classes_`, and return the windows."""
        is_list = isinstance(self.background, list | tuple | set | np.ndarray)
        background = list(self.background) if is_list else [self.background]
        self.extractor_ = extractor = clone(self.extractor)
        if extractor.background is not None:
            background.append(extractor.background)
        elif background != [0]:
            extractor.set_params(background=background[0])
        X, y = extractor.fit(table).extract(table, events=events)
        if y is None:
            raise ValueError(
                "EventDetector needs labels. Name their column with the extractor's "
                "label=, or pass a table of events: fit(table, events)."
            )
        labels = np.unique(np.asarray(y))
        if events is not None:
            event_labels = extractor.read_events(table, events)["label"]
            background += labels[~pd.Index(labels).isin(event_labels)].tolist()
        is_background = pd.Index(labels).isin(background)
        if not is_background.any() or is_background.all():
            raise ValueError(
                f"The windows have the labels {labels.tolist()}, and background="
                f"{self.background!r}. EventDetector needs windows of the background "
                "and of events. Set background to the label of normal operation."
            )
        self.classes_ = labels[~is_background]
        if self.unknown_label in labels.tolist():
            raise ValueError(
                f"unknown_label={self.unknown_label!r} is also a label of the training "
                "windows. Choose another unknown_label."
            )
        return X, y

    def _count_allowed_alarms(self, rate: str | float) -> float:
        clock, n_classes = self.extractor_.clock_, len(self.classes_)
        return count_allowed_alarms(rate, clock, self._normal_ticks, n_classes)

    def _fit_novelty(self, X: xr.DataArray) -> None:
        self._novelty_model = None
        self._always_varies = (np.ptp(X.to_numpy(), axis=1) > 0).all(axis=0)
        if self.detect_novelty and not isinstance(self.classifier_, AutoClassifier):
            self._novelty_model = NoveltyModel(random_state=self.random_state).fit(X)

    def _compute_tradeoff(
        self, X: xr.DataArray, y: NDArray[Any], is_normal: NDArray[np.bool_]
    ) -> pd.DataFrame | None:
        """Score the alarms on held-out windows, for each class and threshold."""
        probabilities = getattr(self.classifier_, "held_out_proba_", None)
        if probabilities is None:
            if self.max_false_alarm_rate is None:
                return None
            probabilities = predict_held_out(self.classifier_, X, y)
        rows = np.flatnonzero(np.isfinite(probabilities[: len(y)]).all(axis=1))
        self._normal_ticks = is_normal[rows].sum() * self._step_ticks
        if not self._normal_ticks:
            return None
        codes, scores = rank_classes(probabilities[rows], self._class_codes)
        ids, labels = X["id"].to_numpy()[rows], np.asarray(y)[rows]
        starts = self.extractor_.clock_.count_ticks(pd.Index(X["start"].data[rows]))
        is_break = (ids[1:] != ids[:-1]) | (np.diff(starts) > 1.5 * self._step_ticks)
        segments = np.r_[0, np.cumsum(is_break)]
        hours = self._normal_ticks / 3600 / (self.extractor_.clock_.second or np.nan)
        curves = []
        for code, label in enumerate(self.classes_.tolist(), start=1):
            class_scores, is_true = scores * (codes == code), labels == label
            curve = sweep_thresholds(class_scores, is_true, segments, self._rule)
            curve.insert(0, "label", label)
            curve.insert(4, "false_alarms_per_hour", curve["false_alarms"] / hours)
            curves.append(curve)
        return pd.concat(curves, ignore_index=True)

    def _read_thresholds(self) -> dict[Any, float]:
        labels = self.classes_.tolist()
        if not isinstance(self.threshold, Mapping):
            threshold = 0.5 if self.threshold is None else self.threshold
            return dict.fromkeys(labels, threshold)
        is_valid = all(map(rules.PROBABILITY.accepts, self.threshold.values()))
        if set(self.threshold) != set(labels) or not is_valid:
            raise ValueError(
                f"threshold={self.threshold!r} must have a number from 0 to 1 for each "
                f"of the classes {labels}."
            )
        return {label: self.threshold[label] for label in labels}

    def _classify_spans(self, windows: Windows) -> IntArray:
        """Return each span's code: 0 for the background, then `classes_`, unknown."""
        unknown_code = len(self.classes_) + 1
        span_codes = np.full(len(windows), unknown_code)
        if not len(values := windows.values):
            return span_codes
        # A corrupt reading must not make the classifier raise in a live stream.
        is_unknown = np.abs(values).max(axis=(1, 2)).astype(float) > LARGEST_VALUE
        values[is_unknown], model = 0, self.classifier_
        is_auto = isinstance(model, AutoClassifier)
        X = values if self._takes_arrays else windows.to_data_array()
        if is_auto and self.detect_novelty:
            probabilities, normality = model._predict_proba_and_scores(X)
            is_unknown |= normality < model.offset_
        else:
            probabilities = model.predict_proba(X)
            if (novelty := self._novelty_model) is not None:
                is_unknown |= novelty.score_samples(values) < novelty.offset_
        if self.detect_novelty:
            is_constant = (values == values[:, :1]).all(axis=1)
            is_unknown |= (is_constant & self._always_varies).any(axis=1)
        codes, scores = rank_classes(np.asarray(probabilities), self._class_codes)
        is_unknown |= np.isnan(scores)
        codes *= scores > np.array(list(self.thresholds_.values()))[codes - 1]
        span_codes[windows.status == KEPT] = np.where(is_unknown, unknown_code, codes)
        return span_codes


def _takes_arrays(model: Any) -> bool:
    """Return whether `model` reads no coordinates, which are slow to build."""
    if isinstance(model, Pipeline):
        steps = (step for _, step in model.steps if not hasattr(step, "fit_resample"))
        return _takes_arrays(next(steps))
    is_consumer = isinstance(model, BaseFeatureTransform | SeriesClassifierMixin)
    return is_consumer and not len(getattr(model, "static_names_in_", ()))
