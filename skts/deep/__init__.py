"""Neural networks as scikit-learn estimators. They need PyTorch."""

from importlib.util import find_spec

from skts._core import make_missing_extra_error

if find_spec("torch") is None:
    raise make_missing_extra_error("torch", "deep")

from skts.deep import _migrations as _migrations
from skts.deep._generators import ConditionalGAN, ConditionalVAE, LSTMAutoencoder
from skts.deep._images.cnn import ImageCNNClassifier
from skts.deep._images.tiled_cnn import TiledCNNClassifier
from skts.deep._losses import SoftDTWLoss
from skts.deep._paits import (
    PAITSClassifier,
    PAITSEncoder,
    Unlabeled,
    paits_search,
    paits_strategies,
)
from skts.deep._shapeformer import ShapeFormerClassifier
from skts.deep._survey import (
    BLSTMClassifier,
    LSTMClassifier,
    LSTMFCNClassifier,
    MLPClassifier,
    ResNetClassifier,
    VGGClassifier,
)

__all__ = [
    "BLSTMClassifier",
    "ConditionalGAN",
    "ConditionalVAE",
    "ImageCNNClassifier",
    "LSTMAutoencoder",
    "LSTMClassifier",
    "LSTMFCNClassifier",
    "MLPClassifier",
    "PAITSClassifier",
    "PAITSEncoder",
    "ResNetClassifier",
    "ShapeFormerClassifier",
    "SoftDTWLoss",
    "TiledCNNClassifier",
    "Unlabeled",
    "VGGClassifier",
    "paits_search",
    "paits_strategies",
]
