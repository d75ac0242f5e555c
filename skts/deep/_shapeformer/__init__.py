"""ShapeFormer, the shapelet transformer."""

# The pickles of 0.1.0 look for their classes here.
from skts.deep._shapeformer.classifier import ShapeFormerClassifier

__all__ = ["ShapeFormerClassifier"]
