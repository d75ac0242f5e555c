"""The elastic engine: alignments of many pairs, barycenters and Lloyd's algorithm."""

from skts._elastic.conversion import (
    apply_factors,
    cast_like_input,
    check_same_channels,
    remove_factors,
)
from skts._elastic.dba import refine_dba
from skts._elastic.geometry import Geometry
from skts._elastic.lengths import (
    compute_median_lengths,
    find_max_inlier_length,
    limit_lengths,
)
from skts._elastic.lloyd import Lloyd
from skts._elastic.matrix import compute_cost_matrix, compute_self_costs, to_divergence
from skts._elastic.members import Members, compute_euclidean_means, repeat_to_length
from skts._elastic.pairs import Pairs, compute_single_cost, compute_soft_dtw_gradients
from skts._elastic.soft_dba import (
    GAMMA,
    divide_by_length,
    refine_soft_dba,
    resolve_gamma,
)
from skts._elastic.subsequences import NormalizedSearch, iter_matches

__all__ = [
    "GAMMA",
    "Geometry",
    "Lloyd",
    "Members",
    "NormalizedSearch",
    "Pairs",
    "apply_factors",
    "cast_like_input",
    "check_same_channels",
    "compute_cost_matrix",
    "compute_euclidean_means",
    "compute_median_lengths",
    "compute_self_costs",
    "compute_single_cost",
    "compute_soft_dtw_gradients",
    "divide_by_length",
    "find_max_inlier_length",
    "iter_matches",
    "limit_lengths",
    "refine_dba",
    "refine_soft_dba",
    "remove_factors",
    "repeat_to_length",
    "resolve_gamma",
    "to_divergence",
]
