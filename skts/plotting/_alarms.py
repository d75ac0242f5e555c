"""The plot of a detector's recall against its false alarms."""

from typing import Annotated

from sklearn.utils.validation import check_is_fitted

from skts._core import public_function, rules
from skts.events import EventDetector
from skts.plotting._panels import Axes, add_plain_legend, create_panels

_DETECTOR = rules.instance_of(EventDetector, "a fitted EventDetector")


@public_function
def plot_alarm_tradeoff(
    detector: Annotated[EventDetector, _DETECTOR], *, ax: Axes | None = None
) -> Axes:
    """Draw the recall of events against the false alarms, on held-out windows.

    Each class has a curve, which follows its threshold from high to low. A dot marks
    the threshold in use. The dotted curve is the share of the class's windows that are
    in alarm. The curves end where lower thresholds only merge the false alarms.

    Parameters
    ----------
    detector : EventDetector
        A fitted detector that has a `tradeoff_`.
    ax : Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    ax : Axes
        The plot.

    See Also
    --------
    skts.events.EventDetector : Its ``set_false_alarm_rate`` moves the dots.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from skts.events import EventDetector
    >>> from skts.plotting import plot_alarm_tradeoff
    >>> from skts.preprocessing import WindowExtractor
    >>> leak = np.tile(np.repeat([0, 1], [60, 20]), 5)
    >>> log = pd.DataFrame({"flow": np.sin(range(400)) - leak, "leak": leak})
    >>> detector = EventDetector(WindowExtractor(10, label="leak")).fit(log)
    >>> plot_alarm_tradeoff(detector).get_ylabel()
    'recall'
    """
    check_is_fitted(detector)
    if (table := detector.tradeoff_) is None:
        raise ValueError(
            "The detector has no held-out predictions. Set max_false_alarm_rate, and "
            "call fit."
        )
    has_hours = table["false_alarms_per_hour"].notna().all()
    column = "false_alarms_per_hour" if has_hours else "false_alarms"
    [panel], handles = create_panels(ax, 1, panel_inches=(6.5, 3.5)), []
    for label, threshold in detector.thresholds_.items():
        curve = table[table["label"] == label]
        point = curve.loc[(curve["threshold"] - threshold).abs().idxmin()]
        curve = curve.loc[: max(curve[column].idxmax(), point.name)]
        false_alarms = curve[column].cummax()
        [line] = panel.step(false_alarms, curve["recall"], where="post")
        color = line.get_color()
        panel.step(false_alarms, curve["window_recall"], ":", color=color, where="post")
        x = false_alarms[point.name]
        panel.plot(x, point["recall"], "o", color=color, clip_on=False)
        handles.append(line)
    handles += panel.plot([], [], ":", color="0.3")
    names = [f"events of class {label}" for label in detector.thresholds_]
    add_plain_legend(panel, handles, [*names, "their windows"], loc="lower right")
    panel.set(xlabel=column.replace("_", " "), ylabel="recall", ylim=(0, 1.04))
    return panel
