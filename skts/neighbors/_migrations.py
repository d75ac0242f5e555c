"""What the pickles of earlier releases need."""

from functools import partial

from skts._core import State, register_defaults, register_migration
from skts.neighbors._centroid import (
    DBACentroidClassifier,
    SoftDBACentroidClassifier,
)
from skts.neighbors._centroid_base import BaseCentroidClassifier
from skts.neighbors._knn import KNeighborsDTWClassifier

register_defaults(KNeighborsDTWClassifier, "0.2.0", channel_weights=None, _factors=None)
register_defaults(BaseCentroidClassifier, "0.2.0", channel_weights=None, _factors=None)
register_defaults(BaseCentroidClassifier, "0.2.0", init="mean", _calibration={})


def _add_feature_names(prefix: str, state: State) -> None:
    """Keep the names of 0.1.0, which the later steps of a pipeline know."""
    if "centroids_" in state:
        columns = range(state.pop("_n_features_out"))
        state["_feature_names"] = [f"{prefix}{index}" for index in columns]


for cls, prefix in (
    (DBACentroidClassifier, "dbacentroidclassifier"),
    (SoftDBACentroidClassifier, "softdbacentroidclassifier"),
):
    register_migration(cls, "0.2.0")(partial(_add_feature_names, prefix))
