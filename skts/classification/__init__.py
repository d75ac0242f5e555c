"""Classifiers for few or imbalanced examples."""

from skts.classification import _migrations as _migrations
from skts.classification._auto import AutoClassifier
from skts.classification._ridge import BalancedRidgeClassifier

__all__ = ["AutoClassifier", "BalancedRidgeClassifier"]
