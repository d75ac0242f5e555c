"""Extremely randomised trees, as flat arrays.

On few rows, scikit-learn's overhead for each tree is many times the work of growing it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from skts._core import FloatArray, IntArray, compute_offsets, jit, map_threads
from skts._validation import Split, balance_weights

type Tree = tuple[np.ndarray, np.ndarray]

_N_TREES = 100
# A tree draws at most this many rows, which bounds its time and its size.
_MAX_ROWS = 4000
# In depth-first order, a node's left child follows it. A leaf has a negative `feature`,
# and `right` is then the index of its first output.
NODE = np.dtype(
    [("feature", "i4"), ("threshold", "f4"), ("right", "i4"), ("is_nan_left", "?")]
)
OUTPUT = np.dtype([("column", "i4"), ("value", "f4"), ("is_last", "?")])


@dataclass(frozen=True, eq=False)
class Forest:
    """Trees end to end. A leaf stores only its classes, so many classes cost no more.

    `offsets` has the index of each tree's first node and first output.
    """

    nodes: np.ndarray
    outputs: np.ndarray
    offsets: IntArray
    n_columns: int

    @classmethod
    def join(cls, trees: Sequence[Tree], n_columns: int) -> Self:
        """Concatenate trees, each of which is its nodes and its outputs."""
        nodes, outputs = zip(*trees, strict=True)
        offsets = [compute_offsets(list(map(len, a)))[:-1] for a in (nodes, outputs)]
        return cls(
            np.concatenate(nodes, dtype=NODE, casting="no"),
            np.concatenate(outputs, dtype=OUTPUT, casting="no"),
            np.column_stack(offsets),
            n_columns,
        )

    def sum_outputs(self, X: FloatArray, trees: slice = slice(None)) -> FloatArray:
        """Return the sum of the `trees`' class shares or regression values."""
        sums = np.zeros((len(X), self.n_columns))
        X = np.ascontiguousarray(X, dtype=np.float32)
        _add_outputs(self.nodes, self.outputs, self.offsets[trees], X, sums)
        return sums


def grow_forest(
    X: FloatArray,
    y: FloatArray | IntArray,
    weights: FloatArray,
    splits: list[Split],
    max_features: Any,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> tuple[Forest, int, FloatArray]:
    """Grow a part of the forest in each split, so that no tree is only for testing.

    `y` has class codes, or floats for a regression. The results are the forest, the
    number of trees in a split, and the sum of each row's held-out estimates.
    """
    is_regression = y.dtype.kind == "f"
    labels: Any = np.zeros(len(y), dtype=int) if is_regression else y
    values = y.astype(float) if is_regression else np.ones(len(y))
    X, n_trees = np.ascontiguousarray(X, dtype=np.float32), -(-_N_TREES // len(splits))
    columns = np.ascontiguousarray(X.T)
    fraction = X.shape[1] ** -0.5 if max_features == "sqrt" else max_features
    n_tried = max(int(fraction * X.shape[1]), 1)

    def grow_trees(task: tuple[Split, np.random.Generator]) -> list[Tree]:
        (train, _), rng = task
        classes = [train[labels[train] == c] for c in np.unique(labels[train])]
        rows, row_weights, trees = train.astype(np.int64), np.zeros(len(y)), []
        for index in range(n_trees):
            if is_sampled := len(train) > _MAX_ROWS:
                size = max(_MAX_ROWS // len(classes), 1)
                rows = np.concatenate([rng.permutation(c)[:size] for c in classes])
            if is_sampled or not index:
                codes = np.unique(labels[rows], return_inverse=True)[1]
                row_weights[rows] = balance_weights(codes, weights[rows])
            tree = np.zeros(2 * len(rows), NODE), np.zeros(len(rows), OUTPUT)
            n_nodes, n_outputs = _grow_tree(
                columns, labels, values, row_weights, rows, n_tried, rng, *tree
            )
            trees.append((tree[0][:n_nodes], tree[1][:n_outputs]))
        return trees

    tasks = list(zip(splits, rng.spawn(len(splits)), strict=True))
    parts = map_threads(grow_trees, tasks, n_jobs)
    forest = Forest.join([tree for part in parts for tree in part], labels.max() + 1)
    held_out = np.zeros((len(y), forest.n_columns))
    for index, (_, test) in enumerate(splits):
        trees = slice(index * n_trees, (index + 1) * n_trees)
        held_out[test] += forest.sum_outputs(X[test], trees) / n_trees
    return forest, n_trees, held_out


@jit
def _grow_tree(
    columns: FloatArray,
    labels: IntArray,
    values: FloatArray,
    weights: FloatArray,
    rows: IntArray,
    n_tried: int,
    rng: np.random.Generator,
    nodes: np.ndarray,
    outputs: np.ndarray,
) -> tuple[int, int]:
    """Split `rows` until each leaf is pure, and return the sizes of the tree's arrays.

    A row's target is its value in the column of its label. Of `n_tried` features, each
    with a random threshold, a split takes the one that lowers the variance most.
    """
    n_features, n_nodes, n_outputs = len(columns), 0, 0
    features, classes = np.arange(n_features), np.empty(labels.max() + 1, np.int64)
    sums, left_sums = np.zeros(len(classes)), np.zeros(len(classes))
    last_seen = np.full(len(classes), -1)
    stack = [(0, len(rows), -1)]
    while stack:
        start, stop, parent = stack.pop()
        node, members = nodes[n_nodes], rows[start:stop]
        if parent >= 0:
            nodes[parent]["right"] = n_nodes
        n_classes, total, is_constant = 0, 0.0, True
        for row in members:
            label = labels[row]
            if last_seen[label] != n_nodes:
                last_seen[label], sums[label], classes[n_classes] = n_nodes, 0, label
                n_classes += 1
            sums[label] += weights[row] * values[row]
            total += weights[row]
            is_constant &= values[row] == values[members[0]]
        n_nodes += 1

        node["feature"], best_score = -1, -1.0
        for index in range(0 if is_constant and n_classes == 1 else n_features):
            if index >= n_tried and node["feature"] >= 0:
                break
            drawn = index + int(rng.random() * (n_features - index))
            features[index], features[drawn] = features[drawn], features[index]
            column, share = columns[features[index]], rng.random()
            low = high = column[members[0]]
            for row in members:
                value = column[np.uint64(row)]
                low, high = min(low, value), max(high, value)
            if low == high:
                continue
            threshold = np.float32(low + share * (high - low))
            threshold, left_total = low if threshold >= high else threshold, 0.0
            for label in classes[:n_classes]:
                left_sums[label] = 0
            for row in members.view(np.uint64):
                weight = weights[row] * (column[row] <= threshold)
                left_sums[np.uint64(labels[row])] += weight * values[row]
                left_total += weight
            score, right_total = 0.0, max(total - left_total, 1e-12 * total)
            for label in classes[:n_classes]:
                score += left_sums[label] ** 2 / left_total
                score += (sums[label] - left_sums[label]) ** 2 / right_total
            # Rounding errors must not choose between splits of the same rows.
            if score > best_score * (1 + 1e-12):
                node["feature"], node["threshold"] = features[index], threshold
                best_score = score

        if node["feature"] < 0:
            node["right"] = n_outputs
            for label in classes[:n_classes]:
                outputs[n_outputs]["column"] = label
                outputs[n_outputs]["value"] = sums[label] / total
                n_outputs += 1
            outputs[n_outputs - 1]["is_last"] = True
            continue
        middle = start
        for index in range(start, stop):
            if columns[node["feature"], rows[index]] <= node["threshold"]:
                rows[middle], rows[index] = rows[index], rows[middle]
                middle += 1
        stack.append((middle, stop, n_nodes - 1))
        stack.append((start, middle, -1))
    return n_nodes, n_outputs


@jit
def _add_outputs(
    nodes: np.ndarray,
    outputs: np.ndarray,
    offsets: IntArray,
    X: FloatArray,
    sums: FloatArray,
) -> None:
    for first_row in range(0, len(X), 64):  # these rows and one tree stay in the cache
        for tree in range(len(offsets)):
            for row in range(first_row, min(first_row + 64, len(X))):
                index = offsets[tree, 0]
                while nodes[index]["feature"] >= 0:
                    node = nodes[index]
                    value = X[row, node["feature"]]
                    is_left = value <= node["threshold"] or (
                        np.isnan(value) and node["is_nan_left"]
                    )
                    index = index + 1 if is_left else offsets[tree, 0] + node["right"]
                index = offsets[tree, 1] + nodes[index]["right"]
                while True:
                    sums[row, outputs[index]["column"]] += outputs[index]["value"]
                    if outputs[index]["is_last"]:
                        break
                    index += 1
