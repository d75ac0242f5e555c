"""What other packages need of the feature transforms."""

from skts.features._base import (
    BaseFeatureTransform,
    round_features,
    standardize_channels,
)
from skts.features._intervals import STATISTICS
from skts.features._novelty import (
    MAX_NOVELTY_COLUMNS,
    NoveltyModel,
    TableNovelty,
    flag_changed_constants,
    sample_originals,
)
