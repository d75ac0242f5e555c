"""
Classifying with rare classes
=============================

A linear model puts its decision boundary too near a rare class, even with class
weights. :class:`~skts.classification.BalancedRidgeClassifier` corrects that, and
:class:`~skts.classification.AutoClassifier` builds on it.
"""

import warnings

import matplotlib.pyplot as plt
import numpy as np
from sklearn.linear_model import RidgeClassifierCV
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skts.classification import AutoClassifier, BalancedRidgeClassifier
from skts.datasets import make_cylinder_bell_funnel, make_machine_log
from skts.features import RocketTransform
from skts.preprocessing import make_windows

# %%
# We train on 60 noisy series of one class and 3 of another. Both models rank the test
# series well. But the boundary of the first model, the black line, leaves many series
# of the rare class on the wrong side.

X, y = make_cylinder_bell_funnel(260, noise=2.5, random_state=0)
majority, rare = (np.flatnonzero(y == label) for label in np.unique(y)[:2])
train, test = np.r_[majority[:60], rare[:3]], np.r_[majority[60:], rare[60:]]
models = {
    "Class weights": RidgeClassifierCV(class_weight="balanced"),
    "BalancedRidgeClassifier": BalancedRidgeClassifier(),
}
_, axes = plt.subplots(1, 2, figsize=(9, 3), sharey=True, layout="constrained")
for ax, (title, ridge) in zip(axes, models.items(), strict=True):
    model = make_pipeline(RocketTransform(random_state=0), StandardScaler(), ridge)
    model.fit(X[train], y[train])
    for rows, name in (majority, "Majority class"), (rare, "Rare class"):
        ax.hist(model.decision_function(X[rows[60:]]), 20, alpha=0.6, label=name)
    score = balanced_accuracy_score(y[test], model.predict(X[test]))
    ax.axvline(0, color="black")
    ax.set(title=f"{title}\nBalanced accuracy {score:.2f}", xlabel="Decision value")
axes[0].set_ylabel("Test series")
axes[0].legend()
plt.show()

# %%
# ``AutoClassifier`` takes the windows of a sensor log as they are. It is an ensemble,
# and holds out whole machines to learn how much weight each member deserves. The log of
# each pump has one gap, so we turn off the warning about the windows dropped there.

warnings.filterwarnings("ignore", "make_windows kept")


def make_pump_windows(seed):
    """Return the labelled windows of three generated pumps."""
    log = make_machine_log(3, n_seconds=3600, n_faults=3, random_state=seed)
    return make_windows(
        log, "60s", step="30s", id="machine", time="time", label="fault"
    )


(X_train, y_train), (X_test, y_test) = make_pump_windows(0), make_pump_windows(1)
model = AutoClassifier(random_state=0).fit(X_train, y_train)
score = balanced_accuracy_score(y_test, model.predict(X_test))
print(
    f"Balanced accuracy: {model.held_out_score_:.2f} held out, {score:.2f} on new pumps"
)
print(model.summary_.round(2))
