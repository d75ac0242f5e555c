"""What AutoRegressor shares with AutoClassifier."""

from skts.classification._bank import MEMBERS, FeatureBank
from skts.classification._forest import grow_forest
from skts.classification._least_squares import solve_ridge
from skts.classification._static_features import (
    StaticNames,
    encode_statics,
    fit_static_encoder,
)
from skts.classification._steps import _Clip as Clip
from skts.classification._targets import CrossValidation, Targets
