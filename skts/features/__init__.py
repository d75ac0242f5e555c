"""Transforms that turn series into a table of features, for any classifier."""

from skts.features._intervals import IntervalFeatures
from skts.features._rocket import RocketTransform
from skts.features._spectral import SpectralFeatures

__all__ = ["IntervalFeatures", "RocketTransform", "SpectralFeatures"]
