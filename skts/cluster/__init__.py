"""Clustering of series under DTW or soft-DTW."""

from skts.cluster import _migrations as _migrations
from skts.cluster._kmeans import BarycenterKMeans

__all__ = ["BarycenterKMeans"]
