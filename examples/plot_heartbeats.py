"""
Classify heartbeats from a table of beats
=========================================

An ECG comes as long recordings, with a separate table that gives the time and the class
of each beat. :func:`~skts.preprocessing.make_event_windows` cuts a window around each.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score

from skts.classification import AutoClassifier
from skts.preprocessing import make_event_windows

rng = np.random.default_rng(0)


def make_record(name):
    """Generate two minutes at 360 Hz. S beats come early, and V beats are also wide."""
    labels = rng.choice(["N", "S", "V"], 140, p=[0.8, 0.1, 0.1])
    intervals = rng.normal(0.8, 0.03, 140) - 0.25 * (labels != "N")
    times = np.arange(120 * 360) / 360
    offsets = times[:, None] - intervals.cumsum() - 1
    widths = np.where(labels == "V", 0.04, 0.012)
    waves = np.exp(-((offsets / widths) ** 2)) + 0.2 * np.exp(
        -((offsets / 0.05 - 5) ** 2)
    )
    voltage = rng.uniform(0.7, 1.3) * waves.sum(axis=1) + rng.normal(
        0, 0.03, len(times)
    )
    beats = {"second": intervals.cumsum() + 1, "label": labels, "interval": intervals}
    return (
        pd.DataFrame({"record": name, "second": times, "voltage": voltage}),
        pd.DataFrame({"record": name} | beats),
    )


ecg, beats = map(pd.concat, zip(*map(make_record, range(100, 106)), strict=True))
print(beats.head())

# %%
# The table of beats names its recordings and times as the log does. Its column
# ``interval``, the time since the previous beat, becomes a static feature. A period of
# 1/120 s lowers the sampling rate through an anti-aliasing filter.

X, y = make_event_windows(
    ecg,
    beats,
    before=0.25,
    after=0.4,
    id="record",
    time="second",
    period=1 / 120,
    static="interval",
)
is_test = X["id"].values >= 104
model = AutoClassifier(random_state=0).fit(X[~is_test], y[~is_test])
score = balanced_accuracy_score(y[is_test], model.predict(X[is_test]))
print(f"Balanced accuracy on two new patients: {score:.2f}")

# %%
# N and S beats have one shape, so only the static feature separates them.

_, axes = plt.subplots(1, 3, figsize=(8, 2.6), sharey=True, layout="constrained")
for ax, label in zip(axes, "NSV", strict=True):
    windows = X[y == label]
    ax.plot(X["time"], windows[:20, :, 0].T, color="C0", alpha=0.3, linewidth=0.8)
    title = f"{label}: {windows['interval'].mean():.2f} s after the last beat"
    ax.set_title(title, fontsize="medium")
    ax.set_xlabel("Time from the beat (s)")
axes[0].set_ylabel("Voltage (mV)")
plt.show()
