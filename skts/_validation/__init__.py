"""Validation without data leakage: sample metadata, the splitter and the calibrator."""

from skts._validation.calibration import (
    Calibration,
    balance_weights,
    calibrate_scores,
    compute_probabilities,
    fit_member_weights,
    fit_temperature,
)
from skts._validation.containers import (
    METADATA_COORDINATES,
    SeriesTransformerMixin,
    attach_metadata,
    forward_metadata,
    read_metadata,
    restore_with_metadata,
)
from skts._validation.folds import Folds, ValidationRows
from skts._validation.metadata import SampleMetadata
from skts._validation.plan import FoldPlan, Split
from skts._validation.splitter import WindowKFold, find_equal_rows
from skts._validation.units import count_units, find_duplicates

__all__ = [
    "METADATA_COORDINATES",
    "Calibration",
    "FoldPlan",
    "Folds",
    "SampleMetadata",
    "SeriesTransformerMixin",
    "Split",
    "ValidationRows",
    "WindowKFold",
    "attach_metadata",
    "balance_weights",
    "calibrate_scores",
    "compute_probabilities",
    "count_units",
    "find_duplicates",
    "find_equal_rows",
    "fit_member_weights",
    "fit_temperature",
    "forward_metadata",
    "read_metadata",
    "restore_with_metadata",
]
