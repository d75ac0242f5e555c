"""What the pickles of earlier releases need."""

from skts._core import register_defaults
from skts.cluster._kmeans import BarycenterKMeans

register_defaults(BarycenterKMeans, "0.2.0", channel_weights=None, _factors=None)
