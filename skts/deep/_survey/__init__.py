"""The six classifiers of Iwana and Uchida's survey of augmentation."""

# The pickles of 0.1.0 look for their classes here.
from skts.deep._survey.classifiers import (
    BLSTMClassifier,
    LSTMClassifier,
    LSTMFCNClassifier,
    MLPClassifier,
    ResNetClassifier,
    VGGClassifier,
)

__all__ = [
    "BLSTMClassifier",
    "LSTMClassifier",
    "LSTMFCNClassifier",
    "MLPClassifier",
    "ResNetClassifier",
    "VGGClassifier",
]
