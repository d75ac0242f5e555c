"""Averages of series that are aligned by DTW or soft-DTW."""

from skts._core import register_old_module
from skts._elastic import Geometry
from skts.barycenters._functions import dba, soft_dba

__all__ = ["dba", "soft_dba"]

register_old_module("skts.barycenters._geometry", Geometry)
