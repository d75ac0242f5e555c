"""
Label a log with a table of intervals
=====================================

Maintenance records often list the start and the end of each fault, apart from the
sensor log. Pass such a table as ``events``.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from skts.classification import AutoClassifier
from skts.plotting import plot_recording
from skts.preprocessing import WindowExtractor, to_events

# %%
# We generate two months of a machine's temperature, with a reading every five minutes.
# During an anomaly, it falls and fluctuates.

rng = np.random.default_rng(0)
times = pd.date_range("2024-01-01", "2024-03-01", freq="5min", inclusive="left")
starts = times[0] + pd.to_timedelta([6, 17, 29, 44, 54], "D")
anomalies = pd.DataFrame(
    {"start": starts, "end": starts + pd.Timedelta("36h"), "label": "anomaly"}
)
is_anomaly = starts.searchsorted(times, "right") > anomalies["end"].searchsorted(times)
daily_cycle = 3 * np.sin(2 * np.pi * np.arange(len(times)) / 288)
noise = rng.normal(size=len(times)) * (1 + is_anomaly)
log = pd.DataFrame(
    {"time": times, "temperature": 85 + daily_cycle + noise - 5 * is_anomaly}
)

# %%
# The extractor learns the layout of the log once. ``origin="start_day"`` starts the
# windows on the hour, so they do not depend on where a table begins.

past, future = log[times < "2024-02-08"], log[times >= "2024-02-08"]
extractor = WindowExtractor("6h", step="2h", time="time", origin="start_day").fit(past)
X, y = extractor.extract(past, anomalies)
model = AutoClassifier(random_state=0).fit(X, y)

X_new, _ = extractor.extract(future)
found = to_events(X_new, model.predict(X_new), background="normal")
print(found)
plot_recording(
    future, found, time="time", true_events=extractor.read_events(future, anomalies[3:])
)
plt.show()
