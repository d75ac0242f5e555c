"""Choose an augmentation, measure its gain, and join it to a classifier."""

from skts._validation import WindowKFold
from skts.augmentation import VariationTransfer
from skts.model_selection import _migrations as _migrations
from skts.model_selection._auto import AutoAugmenter
from skts.model_selection._classifier import AugmentedClassifier
from skts.model_selection._compare import compare_augmenters
from skts.model_selection._labeling import select_samples_to_label
from skts.model_selection._properties import dataset_properties

__all__ = [
    "AugmentedClassifier",
    "AutoAugmenter",
    "VariationTransfer",
    "WindowKFold",
    "compare_augmenters",
    "dataset_properties",
    "select_samples_to_label",
]
