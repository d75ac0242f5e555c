"""Transforms that describe a series by how well short patterns match it."""

from skts.shapelets import _migrations as _migrations
from skts.shapelets._dilated import DilatedShapelet as DilatedShapelet
from skts.shapelets._dilated import DilatedShapeletTransform
from skts.shapelets._families import FEATURES as FEATURES
from skts.shapelets._matching import Matcher as Matcher
from skts.shapelets._pip import PIPShapeletTransform
from skts.shapelets._pip import Shapelet as Shapelet

__all__ = ["DilatedShapeletTransform", "PIPShapeletTransform"]
