"""Plots of data and fitted estimators. They need Matplotlib, the ``plot`` extra."""

from skts.plotting._alarms import plot_alarm_tradeoff
from skts.plotting._attention import plot_attention
from skts.plotting._inspection import plot_attributions, plot_samples
from skts.plotting._recording import plot_recording
from skts.plotting._selection import plot_gains, plot_pca
from skts.plotting._series import plot_alignment, plot_centroids, plot_resampled
from skts.plotting._transforms import plot_images, plot_shapelets

__all__ = [
    "plot_alarm_tradeoff",
    "plot_alignment",
    "plot_attention",
    "plot_attributions",
    "plot_centroids",
    "plot_gains",
    "plot_images",
    "plot_pca",
    "plot_recording",
    "plot_resampled",
    "plot_samples",
    "plot_shapelets",
]
