"""Ridge regression of one-hot labels, with its held-out scores in closed form."""

import math
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg

from skts._core import FloatArray, IntArray, get_working_bytes, iter_chunks
from skts._validation import Folds

# The decomposition and the folds hold about this many square matrices at once.
_N_MATRICES = 7
# Larger chunks of the table would only miss the processor's cache.
_CHUNK_BYTES = 2**24
# Smaller folds are solved many at a time, whatever one of them would cost.
_MIN_REFIT_ROWS = 32
# The decomposition of a larger matrix takes over a tenth of a second.
_MAX_BLOCKING_SIZE = 1000
# A column that varies by less than this many rounding errors is constant.
_ROUNDING_ERRORS = 4


@dataclass(frozen=True)
class RidgePath:
    """The solution for each penalty, which is the first axis of every array.

    `held_out` is ``(n_alphas, n_rows, n_classes)``, and 0 where no fold tests a row.
    """

    coef: FloatArray
    intercept: FloatArray
    held_out: FloatArray


def solve_ridge(
    X: FloatArray,
    rows: IntArray,
    labels: IntArray | FloatArray,
    weights: FloatArray,
    folds: Folds,
    alphas: FloatArray,
    scale_weights: FloatArray,
) -> RidgePath:
    """Fit the `rows` of `X`, to which `labels`, `weights` and `folds` refer.

    For a regression, `labels` is the table of targets, of shape ``(n_rows, 1)``.

    The features are scaled by their deviations under `scale_weights`. Those must not
    depend on the labels, or a left-out row of a rare class would shape its own score.

    Where both sides of the table are too long for `working_memory`, the columns are
    split into subsets, whose solutions are averaged.
    """
    max_width = max(math.isqrt(get_working_bytes() // (8 * _N_MATRICES)), 1)
    n_subsets = 1 if len(rows) <= max_width else -(-X.shape[1] // max_width)
    is_regression = labels.ndim == 2
    targets: Any = labels if is_regression else np.eye(int(labels.max()) + 1)
    codes: Any = np.arange(len(rows)) if is_regression else labels
    shape = len(alphas), targets.shape[1]
    coef, intercept = np.zeros((*shape, X.shape[1])), np.zeros(shape)
    held_out = np.zeros((shape[0], len(rows), shape[1]))
    for first in range(n_subsets):
        columns = slice(first, None, n_subsets)
        table = _Table(X[:, columns], rows, weights, scale_weights)
        ridge = _Ridge(table, targets, codes, alphas)
        coef[..., columns], offsets = ridge.compute_coefficients()
        intercept += offsets
        for left_out, is_tested in folds.batches:
            for tested, scores in ridge.iter_held_out_scores(left_out, is_tested):
                held_out[:, tested] += scores
        del ridge  # before the next one takes its memory
    held_out /= n_subsets * np.maximum(folds.n_tests, 1)[:, None]
    return RidgePath(coef / n_subsets, intercept / n_subsets, held_out)


def _decompose_gram(gram: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the eigenvalues and eigenvectors. Ctrl-C does not wait for LAPACK."""
    if len(gram) <= _MAX_BLOCKING_SIZE:
        return np.linalg.eigh(gram)
    future: Future[tuple[FloatArray, FloatArray]] = Future()

    def run_decomposition() -> None:
        try:
            future.set_result(np.linalg.eigh(gram))
        except Exception as error:
            future.set_exception(error)

    # An executor's thread would keep an interrupted interpreter from exiting.
    threading.Thread(target=run_decomposition, daemon=True).start()
    return future.result()


class _Table:
    """The standardised features times the root of each row's weight, chunk by chunk.

    The mean squared length of a row is 1, so a penalty suits any number of columns.
    """

    def __init__(
        self,
        X: FloatArray,
        rows: IntArray,
        weights: FloatArray,
        scale_weights: FloatArray,
    ) -> None:
        self.X, self.rows, self.roots = X, rows, np.sqrt(weights)
        self.shape = len(rows), X.shape[1]
        self.chunk_size = min(_CHUNK_BYTES, get_working_bytes() // 16) // 8
        shares = np.stack([each / each.sum() for each in (weights, scale_weights)])
        # Sums about one of the rows lose no digits to a large offset.
        origin = X[rows[weights.argmax()]].astype(float)
        shifts, squares = np.zeros((2, X.shape[1])), np.zeros(X.shape[1])
        for part in self.iter_row_chunks():
            values = X[rows[part]] - origin
            shifts += shares[:, part] @ values
            squares += shares[1, part] @ np.square(values, out=values)
        self.means = origin + shifts[0]
        deviations = np.sqrt(np.maximum(squares - shifts[1] ** 2, 0))
        noise = _ROUNDING_ERRORS * np.finfo(X.dtype).eps * np.abs(self.means)
        varies = deviations > noise
        self.factors = np.zeros_like(deviations)
        self.factors[varies] = 1 / (deviations[varies] * np.sqrt(varies.sum()))

    def iter_row_chunks(self) -> Iterator[slice]:
        return iter_chunks(self.shape[0], self.chunk_size // self.shape[1])

    def iter_column_chunks(self) -> Iterator[slice]:
        return iter_chunks(self.shape[1], self.chunk_size // self.shape[0])

    def read_chunk(
        self, rows: IntArray | slice = slice(None), columns: slice = slice(None)
    ) -> FloatArray:
        values = self.X[self.rows[rows], columns] - self.means[columns]
        values *= self.factors[columns]
        values *= self.roots[rows, None]
        return values


class _Ridge:
    """The regression in the table's principal axes, where a penalty is a division.

    The axes come from the Gram matrix of the rows or of the columns, whichever is
    smaller. The intercept is one more axis, the last, which has no penalty. Row ``i``
    has the target ``targets[codes[i]]``.
    """

    def __init__(
        self, table: _Table, targets: FloatArray, codes: IntArray, alphas: FloatArray
    ) -> None:
        self.table, self.targets, self.codes = table, targets, codes
        self.is_wide = table.shape[0] <= table.shape[1]
        gram = np.zeros((min(table.shape),) * 2)
        products = np.zeros((len(gram), self.targets.shape[1]))
        if self.is_wide:
            products += self._make_targets(slice(None))
            for columns in table.iter_column_chunks():
                chunk = table.read_chunk(columns=columns)
                gram += chunk @ chunk.T
        else:
            for rows in table.iter_row_chunks():
                chunk = table.read_chunk(rows)
                gram += chunk.T @ chunk
                products += chunk.T @ self._make_targets(rows)
        squares, self.axes = _decompose_gram(gram)
        self.lengths = np.sqrt(np.maximum(squares, 0))
        self.projected = self.axes.T @ products
        totals = np.bincount(codes, table.roots**2) @ targets
        scale = self.lengths[:, None] if self.is_wide else 1
        self.products = np.vstack([scale * self.projected, totals])
        total_weights = np.full(len(alphas), table.roots @ table.roots)
        self.diagonals = np.c_[self.lengths**2 + alphas[:, None], total_weights]
        self.solutions = self.products / self.diagonals[..., None]
        # A refit of a tall table saves the rotation of its rows into the axes.
        self.gram, self.raw_products = None, self.products
        if not self.is_wide:
            self.gram, self.raw_products = gram, np.vstack([products, totals])
        self.alphas = alphas

    def compute_coefficients(self) -> tuple[FloatArray, FloatArray]:
        """Return the coefficients and intercepts, in the features' own units."""
        table = self.table
        coef = (self.projected / self.diagonals[:, :-1, None]).mT @ self.axes.T
        if self.is_wide:
            chunks = (
                table.read_chunk(columns=part) for part in table.iter_column_chunks()
            )
            coef = np.concatenate([coef @ chunk for chunk in chunks], axis=2)
        coef *= table.factors
        return coef, self.solutions[:, -1] - coef @ table.means

    def iter_held_out_scores(
        self, left_out: IntArray, is_tested: np.ndarray
    ) -> Iterator[tuple[IntArray, FloatArray]]:
        """Yield tested rows and their scores. Each row of `left_out` is one fold."""
        size, n_axes = left_out.shape[1], len(self.products)
        # The multiplications that each method needs for one fold.
        n_alphas, rotation = len(self.alphas), 0 if self.is_wide else size * n_axes**2
        refit_cost = size * n_axes**2 / 2 + n_alphas * n_axes**3 / 5
        residual_cost = rotation + n_alphas * size**2 * (n_axes + size) / 2
        if refit_cost < residual_cost and size >= _MIN_REFIT_ROWS:
            for rows, mask in zip(left_out, is_tested, strict=True):
                yield from self._refit_fold(rows, rows[mask])
            return
        width = max(n_axes, len(self.diagonals) * self.targets.shape[1])
        for part in iter_chunks(len(left_out), self.table.chunk_size // (size * width)):
            rows, mask = left_out[part], is_tested[part]
            yield rows[mask], self._solve_residuals(rows)[:, mask]

    def _solve_residuals(self, rows: IntArray) -> FloatArray:
        """Divide each fold's residuals by its block of I - H, for the hat matrix H."""
        points = self._compute_coordinates(rows.ravel())
        targets = self._make_targets(rows.ravel())
        residuals = targets - points @ self.solutions
        if rows.shape[1] == 1:
            residuals /= 1 - (points**2 @ (1 / self.diagonals.T)).T[..., None]
        else:
            points = points.reshape(*rows.shape, -1)
            for residual, diagonal in zip(residuals, self.diagonals, strict=True):
                scaled = points / np.sqrt(diagonal)
                blocks = np.eye(rows.shape[1]) - scaled @ scaled.mT
                solved = np.linalg.solve(blocks, residual.reshape(*rows.shape, -1))
                residual[:] = solved.reshape(residual.shape)
        scores = (targets - residuals) / self.table.roots[rows.ravel(), None]
        return scores.reshape(len(scores), *rows.shape, -1)

    def _refit_fold(
        self, left_out: IntArray, tested: IntArray
    ) -> Iterator[tuple[IntArray, FloatArray]]:
        """Take a large fold out of the normal equations, and solve them again."""
        n_axes = len(self.products)
        n_rows = self.table.chunk_size // n_axes
        gram, products = np.zeros((n_axes, n_axes)), self.raw_products.copy()
        gram[:-1, :-1] = np.diag(self.lengths**2) if self.gram is None else self.gram
        gram[-1, -1] = self.diagonals[0, -1]
        for part in iter_chunks(len(left_out), n_rows):
            points = self._compute_coordinates(left_out[part], rotate=False)
            gram -= points.T @ points
            products -= points.T @ self._make_targets(left_out[part])
        diagonal, solutions = gram.diagonal().copy(), []
        for alpha in self.alphas:
            np.fill_diagonal(gram, diagonal + alpha * (np.arange(n_axes) < n_axes - 1))
            factor = linalg.cho_factor(gram.T, check_finite=False)
            solutions.append(linalg.cho_solve(factor, products, check_finite=False))
        for part in iter_chunks(len(tested), n_rows):
            rows = tested[part]
            points = self._compute_coordinates(rows, rotate=False)
            yield rows, points @ np.stack(solutions) / self.table.roots[rows, None]

    def _compute_coordinates(self, rows: IntArray, rotate: bool = True) -> FloatArray:
        if self.is_wide:
            points = self.axes[rows] * self.lengths
        else:
            points = self.table.read_chunk(rows)
            points = points @ self.axes if rotate else points
        return np.column_stack([points, self.table.roots[rows]])

    def _make_targets(self, rows: IntArray | slice) -> FloatArray:
        return self.targets[self.codes[rows]] * self.table.roots[rows, None]
