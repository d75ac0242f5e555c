"""What the pickles of earlier releases need."""

from skts._core import register_defaults
from skts.shapelets._base import BaseShapeletTransform
from skts.shapelets._dilated import DilatedShapeletTransform

register_defaults(BaseShapeletTransform, "0.2.0", channel_weights=None, _factors=None)
register_defaults(DilatedShapeletTransform, "0.3.0", max_dilation=None)
