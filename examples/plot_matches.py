"""
Finding more examples of a rare event
=====================================

You have seen a fault once, and want to know where else it occurred.
:func:`~skts.metrics.find_matches` searches a long log for that one example, and allows
for another speed, level and size. See :ref:`find-matches`.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from skts.metrics import find_matches

rng = np.random.default_rng(0)
pressure = 50 + rng.normal(0, 0.1, 20_000).cumsum()
for start, length, size in (2000, 120, 6), (7000, 80, 4), (12_500, 170, 9):
    phase = np.linspace(0, 1, length)
    pressure[start : start + length] += size * np.sin(6 * np.pi * phase) * (1 - phase)
times = pd.date_range("2025-03-01", periods=len(pressure), freq="s")
log = pd.DataFrame({"pressure": pressure}, index=times)

matches = find_matches(log.iloc[2000:2120], log, n_matches=4)
print(matches.round({"distance": 2}))

# %%
# The first match is the example itself. The next two are the other faults. The fourth
# is only noise of a similar shape, at nearly twice the distance.

_, axes = plt.subplots(1, 4, figsize=(10, 2.6), layout="constrained")
for ax, (start, end, distance) in zip(axes, matches.to_numpy(), strict=True):
    ax.plot(log.pressure[(times >= start) & (times < end)].to_numpy())
    ax.set(title=f"{start:%H:%M}, distance {distance:.1f}", xlabel="seconds")
axes[0].set_ylabel("pressure")
plt.show()
