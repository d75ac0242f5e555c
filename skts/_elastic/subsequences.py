"""Subsequence DTW: the best matches of a query in a recording, without overlap.

Both are float64 ``(length, n_channels)``. A match is its squared distance, its start,
and its exclusive end. Matches are yielded greedily: each is the best that remains.
"""

import heapq
import math
from bisect import bisect, insort
from collections.abc import Iterator
from typing import Any

import numpy as np

from skts._core import Batch, FloatArray, IntArray, compute_offsets, iter_chunks, jit
from skts._elastic.pairs import TASK_CELLS, Pairs

type Match = tuple[float, int, int]

# The lengths of normalised candidates, relative to the query's.
_LENGTH_RATIOS = 2.0 ** np.array([0, -0.5, 0.5, -1, 1])
_CANDIDATES_PER_QUERY_LENGTH = 4
# Every candidate is realigned once, and the best ones then this many more times.
_N_REFINEMENTS = 3


def _make_pairs(query: FloatArray, segments: Batch) -> Pairs:
    rows = np.arange(len(segments))
    return Pairs(Batch.from_dense(query[None]), segments, 0 * rows, rows)


def _compute_last_row(x: FloatArray, y: FloatArray, free_start: bool) -> FloatArray:
    return _make_pairs(x, Batch.from_dense(y[None])).compute_last_rows(free_start)[0]


def _find_free_range(bounds: list[int], step: int) -> tuple[int, int]:
    """Return the gap between matches around `step`, which is empty inside a match.

    `bounds` holds 0, the start and end of each match in order, and the length.
    """
    index = bisect(bounds, step)
    return (bounds[index - 1], bounds[index]) if index % 2 else (step, step)


def iter_matches(query: FloatArray, recording: FloatArray) -> Iterator[Match]:
    """Yield the exact matches of the raw values."""
    # The least cost of a match that ends at each step. It is only a lower bound where
    # that match overlaps an earlier one.
    profile = _compute_last_row(query, recording, free_start=True)
    bounds = [0, len(recording)]
    while profile[last := int(profile.argmin())] < np.inf:
        low, high = _find_free_range(bounds, last)
        # Backwards from the end, the last row has the cost of each possible start.
        expected, first, width = profile[last] * (1 + 1e-9), last + 1, 2 * len(query)
        costs = np.array([np.inf])
        while costs.min() > expected and first > low:
            first, width = max(last + 1 - width, low), 2 * width
            segment = recording[first : last + 1]
            costs = _compute_last_row(query[::-1], segment[::-1], free_start=False)
        if costs.min() > expected:
            stop = min(last + width, high)
            segment = recording[low:stop]
            profile[low:stop] = _compute_last_row(query, segment, free_start=True)
            profile[last] = max(profile[last], costs.min())
            continue
        start, end = last - int(costs.argmin()), last + 1
        profile[start:end] = np.inf
        bounds = sorted([*bounds, start, end])
        yield float(costs.min()), start, end


class NormalizedSearch:
    """Matches by the DTW distance of the z-normalised query and subsequence.

    Each subsequence has its own normalisation, so no single recurrence covers all.
    Each block of starts nominates the window that correlates best with the stretched
    query. Subsequence DTW, under that window's normalisation, then moves its bounds.
    """

    def __init__(self, query: FloatArray, recording: FloatArray) -> None:
        spans = np.array([[0, len(query)]])
        self.query, self.recording = _cut_normalized(query, spans).values, recording
        self.min_length = max(math.ceil(len(query) / 2), 2)

    def iter_matches(self, n_matches: int) -> Iterator[Match]:
        """Yield matches. `n_matches` sets how many candidates are refined."""
        spans, bounds = self._nominate_spans(), [0, len(self.recording)]
        costs, pool = np.full(len(spans), np.inf), np.arange(len(spans))
        for _ in range(1 + _N_REFINEMENTS):
            for part in iter_chunks(len(pool), TASK_CELLS // self.query.size**2 + 4):
                rows = pool[part]
                costs[rows], spans[rows] = self._realign_spans(spans[rows], *bounds)
            pool = costs.argsort(kind="stable")[: 64 + 8 * n_matches]
        heap = list(zip(costs.tolist(), *spans.T.tolist(), strict=True))
        heapq.heapify(heap)
        while heap:
            cost, start, end = heapq.heappop(heap)
            low, high = _find_free_range(bounds, (start + end) // 2)
            clipped = max(start, low), min(end, high)
            if clipped == (start, end):
                insort(bounds, start)
                insort(bounds, end)
                yield cost, start, end
            elif clipped[1] - clipped[0] >= self.min_length:
                costs, spans = self._realign_spans(np.array([clipped]), low, high)
                heapq.heappush(heap, (costs.item(), *spans[0].tolist()))

    def _nominate_spans(self) -> IntArray:
        size, n_steps = len(self.query), len(self.recording)
        scores, lengths = np.full(n_steps, -np.inf), np.zeros(n_steps, dtype=np.int64)
        channels = np.ascontiguousarray(self.recording.T)
        for length in np.maximum(np.ceil(size * _LENGTH_RATIOS).astype(int), 2):
            stretched = Batch.from_dense(self.query[None]).resample(length).values
            pattern = _cut_normalized(stretched, np.array([[0, length]])).values
            for part in iter_chunks(n_steps - length + 1, TASK_CELLS // pattern.size):
                _correlate_windows(
                    pattern, channels, part.start, scores[part], lengths[part]
                )
        block_size = max(size // _CANDIDATES_PER_QUERY_LENGTH, 1)
        blocks = scores[: n_steps - n_steps % block_size].reshape(-1, block_size)
        starts = blocks.argmax(axis=1) + np.arange(len(blocks)) * block_size
        return np.column_stack([starts, starts + lengths[starts]])[lengths[starts] > 0]

    def _realign_spans(
        self, spans: IntArray, low: int, high: int
    ) -> tuple[Any, IntArray]:
        """Return costs and spans within `low` and `high`, no worse than `spans`."""
        query, recording, skipped = self.query, self.recording, self.min_length - 1
        margin = len(query) // 2
        firsts, stops = (spans + np.array([-margin, margin])).clip(low, high).T
        segments = _cut_normalized(recording, spans, firsts, stops)
        profiles = _make_pairs(query, segments).compute_last_rows(free_start=True)
        ends = firsts + profiles[:, skipped:].argmin(axis=1) + self.min_length
        firsts = np.maximum(firsts, ends - 2 * len(query))
        segments = _cut_normalized(recording, spans, ends - 1, firsts - 1)
        profiles = _make_pairs(query[::-1], segments).compute_last_rows()
        starts = ends - profiles[:, skipped:].argmin(axis=1) - self.min_length
        options = np.stack([spans, np.column_stack([starts, ends])])
        segments = _cut_normalized(recording, options.reshape(-1, 2))
        costs = _make_pairs(query, segments).compute_costs().reshape(2, -1)
        return costs.min(axis=0), options[costs.argmin(axis=0), np.arange(len(spans))]


def _cut_normalized(values: FloatArray, spans: IntArray, *ranges: IntArray) -> Batch:
    """Return each span z-normalised, or a range with that span's mean and deviation.

    `ranges` are the firsts and the stops. A range may run backwards.
    """
    firsts, stops = map(np.array, ranges or spans.T)
    offsets = compute_offsets(np.abs(stops - firsts))
    out = np.empty((offsets[-1], values.shape[1]))
    _normalize_ranges(values, spans, firsts, stops, out, offsets)
    return Batch(out, offsets)


@jit
def _normalize_ranges(
    values: FloatArray,
    spans: IntArray,
    firsts: IntArray,
    stops: IntArray,
    out: FloatArray,
    offsets: IntArray,
) -> None:
    for row in range(len(spans)):
        direction = 1 if stops[row] > firsts[row] else -1
        for channel in range(values.shape[1]):
            span = values[spans[row, 0] : spans[row, 1], channel]
            total = squares = 0.0
            for value in span:  # from its first value, a constant deviates by exactly 0
                total += value - span[0]
                squares += (value - span[0]) ** 2
            shift = total / len(span)
            variance = squares / len(span) - shift**2
            factor = 1 / math.sqrt(variance) if variance > 0 else 0.0
            for index in range(offsets[row + 1] - offsets[row]):
                value = values[np.uint64(firsts[row] + direction * index), channel]
                out[offsets[row] + index, channel] = (value - span[0] - shift) * factor


@jit
def _correlate_windows(
    pattern: FloatArray,
    channels: FloatArray,
    first: int,
    scores: FloatArray,
    lengths: IntArray,
) -> None:
    """Keep the best summed correlation and its length, for windows from `first` on."""
    length, block_size = len(pattern), 256
    for block in range(0, len(scores), block_size):
        n_starts = min(block_size, len(scores) - block)
        correlations = np.zeros(n_starts)
        for channel in range(len(channels)):
            origins = channels[channel, first + block :]
            totals, squares = np.zeros(n_starts), np.zeros(n_starts)
            products = np.zeros(n_starts)
            for step in range(length):
                shifted, weight = origins[step:], pattern[step, channel]
                for start in range(n_starts):
                    gap = shifted[start] - origins[start]
                    totals[start] += gap
                    squares[start] += gap * gap
                    products[start] += gap * weight
            for start in range(n_starts):
                norm = length * squares[start] - totals[start] ** 2
                correlations[start] += products[start] / norm**0.5 if norm > 0 else 0
        for start in range(n_starts):
            if correlations[start] > scores[block + start]:
                scores[block + start] = correlations[start]
                lengths[block + start] = length
