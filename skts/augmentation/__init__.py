"""Resamplers that add new series, in the style of imbalanced-learn."""

from skts.augmentation import _migrations as _migrations
from skts.augmentation._composition.constrained import Constrained
from skts.augmentation._composition.sequences import Chain, OneOf
from skts.augmentation._mixers.autoregression import MixtureAutoregression
from skts.augmentation._mixers.averaging import SPAWNER, WeightedDBA
from skts.augmentation._mixers.gaussian_trees import GaussianTreeSampler
from skts.augmentation._mixers.guided import (
    DiscriminativeGuidedWarping,
    RandomGuidedWarping,
)
from skts.augmentation._mixers.ica import ICAPerturbation
from skts.augmentation._mixers.interpolation import (
    ADASYN,
    SMOTE,
    Duplication,
    ElasticSMOTE,
    Mixup,
)
from skts.augmentation._mixers.spectral import (
    EqualizedMixture,
    StochasticFeatureMapping,
)
from skts.augmentation._mixers.statistical import INOS, OHIT, GaussianSampler
from skts.augmentation._mixers.transfer import VariationTransfer
from skts.augmentation._transformations.decomposition import (
    EMDPerturbation,
    STLBootstrap,
)
from skts.augmentation._transformations.degrade import (
    Drift,
    Pooling,
    Quantization,
    Smoothing,
)
from skts.augmentation._transformations.frequency import (
    AmplitudePhasePerturbation,
    FrequencyMasking,
    FrequencyWarping,
    Surrogates,
)
from skts.augmentation._transformations.magnitude import (
    Jittering,
    MagnitudeWarping,
    Rotation,
    Scaling,
)
from skts.augmentation._transformations.shifts import Reversal, TimeMasking, TimeShift
from skts.augmentation._transformations.time import (
    Permutation,
    TimeWarping,
    WindowSlicing,
    WindowWarping,
)
from skts.augmentation._undersampling import Undersampling

__all__ = [
    "ADASYN",
    "INOS",
    "OHIT",
    "SMOTE",
    "SPAWNER",
    "AmplitudePhasePerturbation",
    "Chain",
    "Constrained",
    "DiscriminativeGuidedWarping",
    "Drift",
    "Duplication",
    "EMDPerturbation",
    "ElasticSMOTE",
    "EqualizedMixture",
    "FrequencyMasking",
    "FrequencyWarping",
    "GaussianSampler",
    "GaussianTreeSampler",
    "ICAPerturbation",
    "Jittering",
    "MagnitudeWarping",
    "MixtureAutoregression",
    "Mixup",
    "OneOf",
    "Permutation",
    "Pooling",
    "Quantization",
    "RandomGuidedWarping",
    "Reversal",
    "Rotation",
    "STLBootstrap",
    "Scaling",
    "Smoothing",
    "StochasticFeatureMapping",
    "Surrogates",
    "TimeMasking",
    "TimeShift",
    "TimeWarping",
    "Undersampling",
    "VariationTransfer",
    "WeightedDBA",
    "WindowSlicing",
    "WindowWarping",
]
