"""Probabilities of centroid classifiers, calibrated on held-out distances."""

from typing import Any

import numpy as np

from skts._core import FloatArray
from skts._validation import compute_probabilities, fit_temperature
from skts.neighbors._held_out import HeldOutDistances

# The log loss that predicting the nearest class may cost, beyond the class shares'.
_TOLERANCE = 0.02


def convert_distances(
    distances: FloatArray,
    temperature: float,
    shares: FloatArray | float = 1,
    smoothing: float = 0,
    nearest_wins: bool = True,
) -> FloatArray:
    """Return a softmax with the class `shares` as its prior, mixed with those shares.

    If `nearest_wins`, the nearest class is raised until it is just the most probable.
    """
    probabilities = compute_probabilities(-distances, temperature, shares)
    probabilities = (1 - smoothing) * probabilities + smoothing * shares
    if nearest_wins:
        columns = distances.argmin(axis=1)
        (rows,) = np.nonzero(probabilities.argmax(axis=1) != columns)
        # The margin grows with the probability, which keeps the series' ranking.
        margins = 1e-9 * probabilities[rows, columns[rows]]
        probabilities[rows, columns[rows]] = probabilities[rows].max(axis=1) + margins
        probabilities /= probabilities.sum(axis=1, keepdims=True)
    return probabilities


def fit_conversion(
    held_out: HeldOutDistances, shares: FloatArray
) -> tuple[float, dict[str, Any]]:
    """Return the temperature, and the other arguments of `convert_distances`."""
    distances, labels, weights = held_out.distances, held_out.labels, held_out.weights
    class_size = max(held_out.class_size, 1 / len(shares))
    temperature = fit_temperature(-distances, labels, weights, class_size, shares)
    # Laplace's rule of succession: so many successes leave this chance of a failure.
    smoothing = 1 / (class_size * len(shares) + 2)
    probabilities = convert_distances(distances, temperature, shares, smoothing)
    excess = np.log(shares[labels] / probabilities[np.arange(len(labels)), labels])
    # A rare class that is often nearest by mistake cannot be given even odds each time.
    nearest_wins = bool(weights @ excess / weights.sum() <= _TOLERANCE)
    options = {"shares": shares, "smoothing": smoothing, "nearest_wins": nearest_wins}
    return temperature, options
