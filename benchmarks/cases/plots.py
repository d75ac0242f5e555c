"""The plots, up to a figure that is ready to be rendered."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import pyplot as plt

from benchmarks.cases.events import make_detector
from benchmarks.cases.logs import as_log
from benchmarks.timing import Case
from skts import plotting
from skts.augmentation import Jittering
from skts.image import GramianAngularField
from skts.inspection import compute_attributions
from skts.neighbors import DBACentroidClassifier
from skts.shapelets import PIPShapeletTransform


def make_arguments(name: str, X, y) -> tuple[Any, ...]:
    match name:
        case "plot_alarm_tradeoff":
            return (make_detector().fit(as_log(X, y)),)
        case "plot_alignment":
            return np.concatenate(X[: len(X) // 16]), np.concatenate(X[-len(X) // 16 :])
        case "plot_attention":
            from benchmarks.cases.networks import make_quick_model  # it needs torch

            model = make_quick_model("ShapeFormerClassifier", 1)
            return model.fit(X[:16], y[:16]), X, y
        case "plot_attributions":
            model = DBACentroidClassifier(max_iter=1).fit(X, y)
            return X[:1], compute_attributions(model, X[:1], reference=X, n_repeats=1)
        case "plot_centroids":
            return DBACentroidClassifier(max_iter=1).fit(X, y), X, y
        case "plot_gains":
            gains = np.linspace(-0.1, 0.1, len(X) // 4)
            ends = {"gain_low": gains - 0.05, "gain_high": gains + 0.05}
            return (pd.DataFrame({"gain": gains} | ends),)
        case "plot_images":
            return GramianAngularField().fit(X), X, y
        case "plot_recording":
            return (as_log(X, y).drop(columns=["machine", "time"]),)
        case "plot_samples":
            return X, range(8), y[:8]
        case "plot_shapelets":
            return PIPShapeletTransform(max_candidates=100).fit(X, y), X, y
    return X, *Jittering().fit_resample(X, y)


def draw_plot(name: str, *arguments: Any) -> None:
    getattr(plotting, name)(*arguments)
    plt.close()


def plot_case(name: str, X, y) -> Case:
    plt.switch_backend("agg")
    return Case(partial(draw_plot, name, *make_arguments(name, X, y)))
