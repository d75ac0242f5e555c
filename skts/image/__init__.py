"""Encoders that turn each series into an image."""

from skts.image import _migrations as _migrations
from skts.image._compound import CompoundImage
from skts.image._gramian import GramianAngularField
from skts.image._markov import MarkovTransitionField
from skts.image._recurrence import RecurrencePlot

__all__ = [
    "CompoundImage",
    "GramianAngularField",
    "MarkovTransitionField",
    "RecurrencePlot",
]
