"""What the pickles of earlier releases need."""

from skts._core import State, register_defaults, register_migration, register_old_module
from skts.deep._classifier import BaseNetworkClassifier
from skts.deep._generators.base import BaseGenerator
from skts.deep._generators.gan import ConditionalGAN
from skts.deep._generators.networks import (
    GAN,
    ConvDecoder,
    ConvEncoder,
    SequenceAutoencoder,
    VariationalAutoencoder,
)
from skts.deep._images.base import BaseImageEstimator
from skts.deep._images.cnn import ImageCNN, ImageCNNClassifier
from skts.deep._images.tiled_cnn import TiledCNNClassifier
from skts.deep._images.tiled_layer import TiledLayer
from skts.deep._paits.encoder import PAITSEncoder, Unlabeled
from skts.deep._paits.network import (
    PAITSNetwork,
    TripletTransformer,
    _Attention,
    _Block,
    _Embedding,
    _Norm,
    _Pooling,
)
from skts.deep._paits.search import _ValidationSplit, score_ranking
from skts.deep._paits.tokens import Corruption, Tokenizer
from skts.deep._scaling import Compression, Scaler
from skts.deep._series_classifier import BaseSeriesNetwork
from skts.deep._shapeformer.classifier import ShapeFormerClassifier
from skts.deep._shapeformer.network import (
    GenericBranch,
    ShapeFormer,
    ShapeletBranch,
    ShapeletFilter,
    _Encoder,
)
from skts.deep._survey.networks import (
    LSTMFCN,
    MLP,
    VGG,
    Recurrent,
    ResNet,
    _ConvolutionStack,
    _MaxPool,
    _ResidualBlock,
)
from skts.deep._training.randomness import Dropout

# 0.1.0 had these files.
register_old_module(
    "skts.deep._generator_networks",
    VariationalAutoencoder,
    SequenceAutoencoder,
    AdversarialPair=GAN,
    _Reader=ConvEncoder,
    _Writer=ConvDecoder,
)
register_old_module(
    "skts.deep._survey_networks",
    MLP,
    VGG,
    _ConvolutionStack,
    _ResidualBlock,
    ResNet,
    Recurrent,
    LSTMFCN,
    _Halving=_MaxPool,
)
register_old_module("skts.deep._image_cnn", ImageCNN, ImageCNNClassifier)
register_old_module("skts.deep._paits_encoder", Unlabeled, PAITSEncoder)
register_old_module(
    "skts.deep._paits_network",
    _Embedding,
    _Norm,
    _Attention,
    _Block,
    _Pooling,
    TripletTransformer,
    PAITSNetwork,
)
register_old_module("skts.deep._paits_tokens", Tokenizer, Corruption)
register_old_module("skts.deep._randomness", Dropout)
register_old_module(
    "skts.deep._shapeformer_network",
    _Encoder,
    ShapeletFilter,
    ShapeletBranch,
    GenericBranch,
    ShapeFormer,
)
register_old_module("skts.deep._tiled_cnn", TiledCNNClassifier)
register_old_module("skts.deep._tiled_layer", TiledLayer)
for module in "skts.deep._paits_search", "skts.deep._paits.search":
    register_old_module(module, _ValidationSplit, auroc_plus_precision=score_ranking)  # type: ignore[arg-type]

register_defaults(
    BaseImageEstimator, "0.2.0", augmenter=None, encoder=None, encoder_=None
)
register_defaults(
    ConditionalGAN,
    "0.2.0",
    architecture="convolutional",
    discriminator="convolutional",
    gradient_penalty=0.0,
    coverage_weight=0.0,
    center_classes=False,
    n_candidates=1,
)
register_defaults(ShapeFormerClassifier, "0.2.0", shapelet_dropout=0.0)
register_defaults(TiledCNNClassifier, "0.2.0", channels="joint", max_image_size=None)

register_old_module("skts.deep._layers", Scaler)
register_old_module("skts.deep._compression", Compression)
for cls in BaseGenerator, BaseSeriesNetwork, ImageCNNClassifier, TiledCNNClassifier:
    register_defaults(cls, "0.3.0", scaling="auto")


@register_migration(BaseNetworkClassifier, "0.3.0")
@register_migration(TiledCNNClassifier, "0.3.0")
def _add_validation_attributes(state: State) -> None:
    """Earlier releases did not record what they held out."""
    if "network_" in state:
        state["held_out_unit_"] = None
    if "training_indices_" in state:
        state["validation_indices_"] = None
