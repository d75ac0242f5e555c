"""Dynamic time warping (DTW), soft-DTW and subsequence search."""

from skts.metrics._dtw import cdist_dtw, dtw, dtw_path
from skts.metrics._matches import find_matches
from skts.metrics._soft_dtw import cdist_soft_dtw, soft_dtw, soft_dtw_alignment

__all__ = [
    "cdist_dtw",
    "cdist_soft_dtw",
    "dtw",
    "dtw_path",
    "find_matches",
    "soft_dtw",
    "soft_dtw_alignment",
]
