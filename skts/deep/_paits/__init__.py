"""PAITS: pretraining and augmentation for irregularly sampled series."""

# The pickles of 0.1.0 look for their classes here.
from skts.deep._paits.classifier import PAITSClassifier
from skts.deep._paits.encoder import PAITSEncoder, Unlabeled
from skts.deep._paits.search import paits_search, paits_strategies

__all__ = [
    "PAITSClassifier",
    "PAITSEncoder",
    "Unlabeled",
    "paits_search",
    "paits_strategies",
]
