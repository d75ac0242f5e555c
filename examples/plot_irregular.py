"""
Classifying irregularly sampled records
=======================================

Each generated hospital stay has four variables, which are measured at random times.
One patient in five gets worse. This example augments one stay, puts it on a time grid,
and compares two pipelines that predict who gets worse. See :doc:`/irregular`.
"""

import matplotlib.pyplot as plt
from imblearn.pipeline import make_pipeline
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import StandardScaler

from skts.datasets import make_icu_stays
from skts.irregular import SummaryFeatures, ToGrid, TripletMasking, TripletNoise
from skts.neighbors import DBACentroidClassifier

X, y = make_icu_stays([240, 60], n_triplets=80, noise=0.5, random_state=0)
row = y.argmax()
X[row].to_frame().head()

# %%
# A resampler returns the original records first, and then the new ones. So the new
# version of ``X[row]`` is at position ``len(X) + row``.

noisy = TripletNoise(0.2, 0.05, random_state=0).fit_resample(X)[0][len(X) + row]
masking = TripletMasking(0.4, "geometric", mean_run=6, random_state=0)
masked = masking.fit_resample(X)[0][len(X) + row]
to_grid = ToGrid(12, standardize=False).fit(X)
grid = to_grid.transform([X[row]])[0]


def get_heart_rate(record):
    """Return the times and values of one variable."""
    is_chosen = record.variables == "heart_rate"
    return record.times[is_chosen], record.values[is_chosen]


_, axes = plt.subplots(1, 3, figsize=(10, 3), sharey=True, layout="constrained")
for ax, title in zip(axes, ["TripletNoise", "TripletMasking", "ToGrid"], strict=True):
    ax.plot(*get_heart_rate(X[row]), "o", color="0.75", label="original")
    ax.set(title=title, xlabel="time (hours)")
axes[0].plot(*get_heart_rate(noisy), ".", label="result")
axes[1].plot(*get_heart_rate(masked), ".")
channel = to_grid.channels_.index("heart_rate")
axes[2].stairs(grid[:, channel], to_grid.edges_, baseline=None, linewidth=2, zorder=3)
axes[0].set_ylabel("heart rate")
axes[0].legend()
plt.show()

# %%
# ``SummaryFeatures`` gives a table for any classifier, and ``ToGrid`` gives series for
# the rest of skts. In a pipeline, each learns only from the training folds. The score
# is the area under the ROC curve (AUROC), for which 0.5 is chance and 1 is perfect.

pipelines = {
    "Summary features": make_pipeline(
        TripletMasking(sampling_strategy="auto", random_state=0),
        SummaryFeatures(),
        StandardScaler(),
        LogisticRegression(C=0.1),
    ),
    "Centroids on a grid": make_pipeline(ToGrid(12), DBACentroidClassifier(radius=1)),
}
for name, pipeline in pipelines.items():
    scores = cross_val_score(pipeline, X, y, scoring="roc_auc")
    print(f"{name}: AUROC {scores.mean():.2f}")
