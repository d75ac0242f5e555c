"""The metrics for PAITS's early stopping and for its search."""

from statistics import fmean

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import average_precision_score, roc_auc_score

from skts._core import FloatArray


def compute_ranking_scores(
    is_member: NDArray[np.bool_], proba: FloatArray, weights: ArrayLike | None = None
) -> dict[str, float]:
    """Return AUROC and average precision, given a column for each class.

    They are those of the rarer of two classes, or else the mean over those present.
    """
    sizes = is_member.sum(axis=0)
    columns = [sizes.argmin()] if len(sizes) == 2 else np.flatnonzero(sizes)
    measures = {"auroc": roc_auc_score, "average_precision": average_precision_score}
    return {
        name: fmean(
            score(is_member[:, column], proba[:, column], sample_weight=weights)
            for column in columns
        )
        for name, score in measures.items()
    }
