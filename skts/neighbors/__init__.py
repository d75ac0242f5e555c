"""Classifiers that label a series by its nearest centroid or neighbours."""

from skts.neighbors import _migrations as _migrations
from skts.neighbors._centroid import DBACentroidClassifier, SoftDBACentroidClassifier
from skts.neighbors._knn import KNeighborsDTWClassifier

__all__ = [
    "DBACentroidClassifier",
    "KNeighborsDTWClassifier",
    "SoftDBACentroidClassifier",
]
