"""
From a sensor log to live alarms
================================

An :class:`~skts.events.EventDetector` learns from a labelled log, and then watches a
new pump whose pressure sensor fails.
"""

import warnings

import matplotlib.pyplot as plt
import numpy as np

from skts.datasets import make_machine_log
from skts.events import EventDetector, score_events
from skts.inspection import compute_attributions
from skts.plotting import plot_attributions, plot_recording
from skts.preprocessing import WindowExtractor

warnings.filterwarnings("ignore", ".* kept .* window")  # each log has one long gap
log = make_machine_log(4, n_seconds=3600, n_faults=3, random_state=0)
columns = {"id": "machine", "time": "time", "label": "fault"}
extractor = WindowExtractor("40s", step="20s", **columns)
detector = EventDetector(
    extractor, max_false_alarm_rate="1/h", min_duration="40s", random_state=0
).fit(log)

# %%
# The rows of the new pump arrive in 60 parts. Its pressure reads zero for five minutes.

new_log = make_machine_log(1, n_seconds=3600, n_faults=3, random_state=1)
new_log.loc[1350:1650, "pressure"] = 0.0

stream = detector.start_stream()
for rows in np.array_split(new_log.index, 60):
    for alarm in stream.update(new_log.loc[rows]).itertuples():
        print(f"{alarm.label} from {alarm.start:%H:%M:%S}: {alarm.status}")
stream.flush()

# %%
# The dead sensor and the gap in the rows are "unknown" events.

plot_recording(new_log, stream.events, channels=["pressure", "vibration"], **columns)
plt.show()

true_events = detector.extractor_.read_events(new_log)
print(score_events(true_events, stream.events)[["recall", "false_alarms", "delay"]])

# %%
# Why was a window of the first fault classified as one?

X, y = detector.extractor_.extract(new_log)
window, normal = X[y == 1][1], X[y == 0][:10]
attributions = compute_attributions(
    detector.classifier_, window, reference=normal, n_segments=4, random_state=0
)
plot_attributions(window, attributions)
plt.show()
