"""Geometric masks: runs of time in which a variable is not observed."""

import numpy as np
from numpy.typing import NDArray

from skts._core import FloatArray, IntArray, jit
from skts.irregular._records import argsort_by_time

type Mask = NDArray[np.bool_]


def check_mean_run(rate: float, mean_run: float) -> None:
    """Require masked runs long enough to cover a share `rate` of the bins."""
    if rate > mean_run / (mean_run + 1) + 1e-12:
        raise ValueError(
            f"Masked runs of mean_run={mean_run:g} bins cannot cover rate={rate:g} of "
            f"the time, since unmasked runs last at least one bin. Raise mean_run to "
            f"{rate / (1 - rate):.4g} or more."
        )


def draw_geometric_mask(
    bins: FloatArray,
    codes: IntArray,
    offsets: IntArray,
    rate: float,
    mean_run: float | None,
    rng: np.random.Generator,
) -> Mask:
    """Mask runs of time, separately for each record and variable.

    `bins` is each triplet's time divided by a bin's width, in any order. Each bin is
    masked with probability `rate`, in runs of `mean_run` bins on average. None is
    PAITS's choice: 3 bins for a rate of 0.3 or 0.5, and 5 for 0.8.
    """
    mean_run = mean_run or max(3, 1 / (1 - rate))
    bins = np.floor(bins)
    # The autocorrelation of the two-state Markov chain, at a lag of one bin.
    correlation = max(1 - 1 / (mean_run * (1 - rate)), -1.0)
    is_masked = np.empty(len(bins), dtype=bool)
    latest = np.full(codes.max(initial=0) + 1, -1, dtype=np.int64)
    order, draws = argsort_by_time(bins, offsets), rng.random(len(bins))
    _sample_chains(
        bins, codes, offsets, order, draws, float(rate), correlation, latest, is_masked
    )
    return is_masked


@jit
def _sample_chains(
    bins: FloatArray,
    codes: IntArray,
    offsets: IntArray,
    order: IntArray,
    draws: FloatArray,
    rate: float,
    correlation: float,
    latest: IntArray,
    is_masked: Mask,
) -> None:
    """Jump each chain from one triplet to the next, so empty bins cost nothing."""
    for row in range(len(offsets) - 1):
        for position in range(offsets[row], offsets[row + 1]):
            triplet = order[position]
            previous, probability = latest[codes[triplet]], rate
            if previous >= offsets[row]:
                probability += (is_masked[previous] - rate) * correlation ** (
                    bins[triplet] - bins[previous]
                )
            is_masked[triplet] = draws[triplet] < probability
            latest[codes[triplet]] = triplet
