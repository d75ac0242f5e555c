"""The statistics of paired cross-validation scores."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from skts._core import FloatArray
from skts._validation import Split


@dataclass(frozen=True)
class Gains:
    """The mean differences of paired scores, with their standard errors."""

    means: FloatArray
    errors: FloatArray
    dof: int

    @classmethod
    def from_differences(
        cls, differences: FloatArray, folds: list[Split], n_units: int
    ) -> Gains:
        """Summarise a row of differences for each candidate.

        Folds share training rows, so their scores are not independent. Nadeau and
        Bengio's correction widens the error to allow for that. `n_units`, the
        number of held-out units, limits the degrees of freedom.
        """
        dof = max(min(len(folds), n_units) - 1, 1)
        overlap = np.mean([len(test) / len(train) for train, test in folds])
        variances = differences.var(axis=1, ddof=1) * (1 / len(folds) + overlap)
        means = differences.mean(axis=1)
        # Coarse scores may differ by the same amount on every fold. The p-value is
        # then that of the sign test.
        min_error = np.abs(means) / stats.t.isf(0.5 ** (dof + 1), dof)
        is_steady = np.sqrt(variances) <= 1e-9 * np.abs(means)
        return cls(means, np.where(is_steady, min_error, np.sqrt(variances)), dof)

    def compute_margins(self) -> FloatArray:
        """Return half-widths of 95% intervals that hold for all candidates at once."""
        tail = 0.025 / (np.isfinite(self.means).sum() or 1)
        return self.errors * stats.t.isf(tail, self.dof)

    def compute_p_values(self) -> FloatArray:
        """Return two-sided p-values, corrected for the candidates by Holm's method."""
        t = np.abs(self.means) / np.where(self.errors == 0, 1, self.errors)
        p = 2 * stats.t.sf(t, self.dof)
        order = np.argsort(p)[: np.count_nonzero(np.isfinite(p))]
        p[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1))
        return p.clip(max=1)
