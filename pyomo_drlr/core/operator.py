"""A data matrix as the solver and the certificate use it: its products and its weighted Gram matrix."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from scipy.linalg.lapack import dpotrf, dpotrs

from .arrays import Indices, Matrix, Vector, row_blocks

# A sparse product costs some 100 times as much per multiplication as BLAS does, so a row that is fuller than
# this goes to BLAS.
FULL_ROW = 0.1
GRAM_BLOCK_ROWS = 1024  # BLAS needs about this many rows in a block to reach its speed
# Each is tried in turn, as a share of the diagonal, on a matrix that rounding has left not quite definite.
CHOLESKY_SHIFTS = (1e-15, 1e-13, 1e-11, 1e-8, 1e-4)
_SMALLEST_NORM = 1e-150  # smaller numbers have squares that underflow


def cholesky(matrix: Matrix) -> Callable[[Matrix], Matrix]:
    """A function that solves with this positive semidefinite matrix, whose diagonal is overwritten."""
    diagonal = matrix.diagonal() + _SMALLEST_NORM**2
    for shift in CHOLESKY_SHIFTS:
        matrix.flat[:: len(matrix) + 1] = diagonal * (1.0 + shift)
        triangle, failed = dpotrf(matrix.T, lower=True, clean=False)
        if not failed and math.isfinite(triangle[-1, -1]):
            return lambda right: dpotrs(triangle, right, lower=True)[0]
    raise np.linalg.LinAlgError("The matrix is not positive semidefinite.")


class DataOperator:
    """A dense or CSR matrix A, with a row for each row of the data. Its methods make no whole copy of it."""

    def __init__(self, matrix: Matrix) -> None:
        self.matrix = matrix
        self.sparse = not isinstance(matrix, np.ndarray)
        self.n_rows, self.width = matrix.shape

    @cached_property
    def _transposed(self) -> Matrix:
        return self.matrix.T  # which takes SciPy as long as a small product does

    def times(self, vectors: Matrix) -> Matrix:
        """A v."""
        return self.matrix.dot(vectors)

    def transposed_times(self, vectors: Matrix) -> Matrix:
        """A' v."""
        return self._transposed.dot(vectors)

    @cached_property
    def column_norms(self) -> Vector:
        """The 2-norm of each column, or a little more where that underflows."""
        if self.sparse:
            squares = np.bincount(self.matrix.indices, np.square(self.matrix.data), self.width)
        else:
            squares = np.einsum("ij,ij->j", self.matrix, self.matrix)
        return np.sqrt(squares) + _SMALLEST_NORM

    @cached_property
    def longest_row(self) -> int:
        """The most terms in one entry of ``times``."""
        return int(np.diff(self.matrix.indptr).max() if self.sparse else self.width)

    def gram(self, weights: Vector) -> Matrix:
        """A' diag(weights) A, dense, for non-negative weights."""
        roots = np.sqrt(weights)
        if self.sparse:
            return self._sparse_gram(roots)
        gram = None
        for rows in self._weighted_blocks(roots):
            block = self.matrix[rows] * roots[rows, None]
            gram = block.T.dot(block) if gram is None else gram + block.T.dot(block)
        return gram

    def _weighted_blocks(self, weights: Vector) -> Iterable[slice | Indices]:
        """Blocks that cover the rows whose weight is not 0. Where that is most rows, slices are cheaper."""
        if len(weights) <= GRAM_BLOCK_ROWS or 2 * np.count_nonzero(weights) > len(weights):
            return row_blocks(self.n_rows, self.width, GRAM_BLOCK_ROWS)
        rows = np.flatnonzero(weights)
        return (rows[block] for block in row_blocks(len(rows), self.width, GRAM_BLOCK_ROWS))

    def _sparse_gram(self, roots: Vector) -> Matrix:
        def scaled(rows: Indices) -> sp.csr_array:
            part = self.matrix[rows]
            part.data *= np.repeat(roots[rows], np.diff(part.indptr))
            return part

        full = np.diff(self.matrix.indptr) > FULL_ROW * self.width
        light = scaled(np.flatnonzero(~full & (roots != 0)))
        total = (light.T @ light).toarray().T
        heavy = np.flatnonzero(full & (roots != 0))
        for rows in row_blocks(len(heavy), self.width, 2 * GRAM_BLOCK_ROWS) if len(heavy) else ():
            block = scaled(heavy[rows]).toarray()
            total += block.T @ block
        return total


class TabulatedOperator(DataOperator):
    """A sparse matrix whose Gram matrix is wanted many times. It keeps a table of each row's products."""

    CALLS_TO_REPAY = 20  # Gram matrices, which by then have cost more than the table will
    MOST_PAIRS = 20_000_000  # 240 MB
    FEW_ROWS = 0.15  # the share of weighted rows below which it is cheaper to multiply those alone

    def __init__(self, matrix: Matrix) -> None:
        super().__init__(matrix)
        self._calls = 0
        self._table: sp.csc_array | None = None

    def gram(self, weights: Vector) -> Matrix:
        if np.count_nonzero(weights) < self.FEW_ROWS * len(weights):
            return super().gram(weights)
        self._calls += 1
        if self._calls == self.CALLS_TO_REPAY:
            pairs = np.square(np.diff(self.matrix.indptr), dtype=float).sum() / 2
            self._table = self._pair_products() if pairs < self.MOST_PAIRS else None
        if self._table is None:
            return super().gram(weights)
        half = (self._table @ weights).reshape(self.width, -1)
        return half + half.T - np.diag(half.diagonal())

    def _pair_products(self) -> sp.csc_array:
        """Column i holds one triangle of the outer product of row i with itself, flattened."""
        A = self.matrix
        cells = np.arange(A.nnz, dtype=np.int32)
        # Each cell pairs with itself and with those after it in its row.
        partners = (np.repeat(A.indptr[1:], np.diff(A.indptr)) - cells).astype(np.int32)
        starts = np.append(np.int32(0), np.cumsum(partners, dtype=np.int32))
        second = np.arange(starts[-1], dtype=np.int32) - np.repeat(starts[:-1] - cells, partners)
        columns = A.indices.astype(np.int32)
        places = np.repeat(columns * self.width, partners) + columns[second]
        values = np.repeat(A.data, partners) * A.data[second]
        return sp.csc_array((values, places, starts[A.indptr]), shape=(self.width**2, self.n_rows))


class PairGrams:
    """Z' diag(weights) Z for many lines of weights at once, from a table of the products within each row."""

    MOST_PRODUCTS = 3e7  # 240 MB

    def __init__(self, data: DataOperator) -> None:
        self.data, self.width = data, data.width

    @cached_property
    def upper(self) -> tuple[Indices, ...]:
        return np.triu_indices(self.width)

    def _products(self, rows: slice) -> Matrix:
        block = np.ascontiguousarray(self.data.matrix[rows].T)
        return block[self.upper[0]] * block[self.upper[1]]

    @cached_property
    def _table(self) -> Matrix:
        fits = not self.data.sparse and self.data.n_rows * len(self.upper[0]) <= self.MOST_PRODUCTS
        return self._products(slice(None)) if fits else None

    def __call__(self, weights_of: Callable[[slice], Matrix], count: int) -> Matrix:
        """``weights_of(rows)`` gives the ``count`` lines of weights for a slice of the rows."""
        if self._table is None and (self.data.sparse or self.width > count):
            return np.array([self.data.gram(weights) for weights in weights_of(slice(None))])
        packed = np.zeros((count, len(self.upper[0])))
        for rows in row_blocks(self.data.n_rows, count, 256):
            packed += (
                weights_of(rows) @ (self._products(rows) if self._table is None else self._table[:, rows]).T
            )
        grams = np.empty((count, self.width, self.width))
        grams[:, self.upper[0], self.upper[1]] = grams[:, self.upper[1], self.upper[0]] = packed
        return grams
