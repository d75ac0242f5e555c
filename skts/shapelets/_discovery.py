"""The steps of shapelet discovery: propose candidates, score them, select a few."""

import heapq
import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from skts._core import FloatArray, IntArray, helper, jit

# Values this close differ by rounding alone, which must not decide a tie.
_RESOLUTION = 1e-9


def draw_balanced_sample(
    codes: IntArray, size: int, rng: np.random.Generator
) -> IntArray:
    """Draw up to `size` sorted indices, shared as equally as the classes allow."""
    if size >= len(codes):
        return np.arange(len(codes))
    shuffled = rng.permutation(len(codes))
    by_class = shuffled[np.argsort(codes[shuffled], kind="stable")]
    counts = np.bincount(codes)
    ranks = np.arange(len(codes)) - np.repeat(counts.cumsum() - counts, counts)
    return np.sort(by_class[np.argsort(ranks, kind="stable")[:size]])


def find_pip_spans(series: FloatArray, n_pips: int) -> IntArray:
    """Return the start and end of every run of three consecutive PIPs.

    `series` is in units of the data's spread. One with no inner point is taken whole.
    """
    if len(series) < 3:
        return np.array([[0, len(series)]])
    spans = np.empty((3 * n_pips, 2), dtype=np.int64)
    neighbours = np.full((len(series), 2), -1)
    return spans[: _insert_pips(series, n_pips, neighbours, spans)]


@helper
def _find_farthest_point(
    series: FloatArray, left: int, right: int
) -> tuple[float, int, int, int]:
    """Return a heap entry for the point farthest from the chord between two PIPs."""
    slope = (series[right] - series[left]) / (right - left)
    # Time is z-scored, and `time_unit` steps make one standard deviation of it.
    time_unit = math.sqrt((len(series) * len(series) - 1) / 12)
    cosine = 1 / math.hypot(1.0, slope * time_unit)
    largest, farthest = -1.0, left
    for step in range(left + 1, right):
        height = abs(series[step] - series[left] - slope * (step - left))
        distance = np.rint(height * cosine / _RESOLUTION)
        if distance > largest:
            largest, farthest = distance, step
    return -largest, farthest, left, right


@jit
def _insert_pips(
    series: FloatArray, n_pips: int, neighbours: IntArray, spans: IntArray
) -> int:
    n_spans = 0
    segments = [_find_farthest_point(series, np.int64(0), len(series) - 1)]  # type: ignore[arg-type]
    for _ in range(n_pips - 2):
        _, new, left, right = heapq.heappop(segments)
        before, after = neighbours[left, 0], neighbours[right, 1]
        for start, end in (before, new), (left, right), (new, after):
            if start >= 0 and end >= 0:
                spans[n_spans, 0], spans[n_spans, 1] = start, end
                n_spans += 1
        for start, end in (left, new), (new, right):
            neighbours[start, 1], neighbours[end, 0] = end, start
            heapq.heappush(segments, _find_farthest_point(series, start, end))
    return n_spans


def find_best_splits(
    distances: FloatArray, candidate_codes: IntArray, codes: IntArray
) -> FloatArray:
    """Return the gain, margin and threshold of each candidate's best split.

    `distances` has a row for each candidate, whose class is in `candidate_codes`, and a
    column for each series, whose class is in `codes`. The margin is the gap at the
    threshold, over the mean distance.
    """
    counts = np.arange(len(codes) + 1)
    splits = np.zeros((len(distances), 3))
    bits = xlogy(counts, counts) / math.log(2)
    # Distances sort as their bits do. Shifting out the sign frees a bit to carry the
    # membership along, which is several times faster than an argsort.
    keys = distances.view(np.uint64) << 1
    keys |= codes == candidate_codes[:, None]
    keys.sort()
    is_positive = (keys & 1).astype(bool)
    keys >>= 1
    _scan_splits(keys.view(np.float64), is_positive, bits, splits)
    splits[:, :2] = splits[:, :2].round(9)
    return splits


@helper
def _compute_total_entropy(bits: FloatArray, n_positive: int, n_all: int) -> float:
    """Return `n_all` times the binary entropy, given ``bits[n] = n * log2(n)``."""
    return bits[np.uint64(n_all)] - (
        bits[np.uint64(n_positive)] + bits[np.uint64(n_all - n_positive)]
    )


@jit
def _scan_splits(
    distances: FloatArray,
    is_positive: NDArray[np.bool_],
    bits: FloatArray,
    splits: FloatArray,
) -> None:
    n_series = distances.shape[1]
    for row in range(len(distances)):
        n_positive, total = 0, 0.0
        for series in range(n_series):
            n_positive += is_positive[row, series]
            total += distances[row, series]
        min_entropy = unsplit = _compute_total_entropy(bits, n_positive, n_series)
        n_positive_near = 0
        for n_near in range(1, n_series):
            n_positive_near += is_positive[row, n_near - 1]
            entropy = _compute_total_entropy(bits, n_positive_near, n_near)
            entropy += _compute_total_entropy(
                bits, n_positive - n_positive_near, n_series - n_near
            )
            if entropy < min_entropy:
                near, far = distances[row, n_near - 1], distances[row, n_near]
                if far - near > _RESOLUTION * far:
                    min_entropy = entropy
                    splits[row, 1] = (far - near) * n_series / total
                    splits[row, 2] = (near + far) / 2
        splits[row, 0] = (unsplit - min_entropy) / n_series


def select_disjoint(
    channels: IntArray, starts: IntArray, ends: IntArray, n_selected: int
) -> IntArray:
    """Pick candidates in order, taking those that overlap an earlier pick last."""
    is_free = np.ones(len(starts), dtype=bool)
    is_picked = ~is_free
    for _ in range(n_selected):
        if not is_free.any():
            break
        pick = is_free.argmax()
        is_picked[pick] = True
        is_clear = (ends <= starts[pick]) | (starts >= ends[pick])
        is_free &= is_clear | (channels != channels[pick])
    return np.argsort(~is_picked, kind="stable")[:n_selected]
