"""Irregularly sampled series: records of (time, variable, value) triplets."""

from skts.irregular import _migrations as _migrations
from skts.irregular._grid import ToGrid
from skts.irregular._long import from_long
from skts.irregular._resamplers import TripletMasking, TripletNoise
from skts.irregular._series import IrregularSeries
from skts.irregular._summary import SummaryFeatures

__all__ = [
    "IrregularSeries",
    "SummaryFeatures",
    "ToGrid",
    "TripletMasking",
    "TripletNoise",
    "from_long",
]
