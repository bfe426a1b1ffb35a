"""Weighted Gram matrices, built a block of rows at a time to spare a copy of the data, and factored."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
import scipy.sparse as sp
from scipy.linalg.lapack import dpotrf, dpotrs

from .arrays import Matrix, Vector

BLOCK = 1 << 16  # numbers per temporary block, which then stays in the cache
# A sparse product costs some 100 times as much per multiplication as BLAS does, so a row that is fuller than
# this goes to BLAS.
FULL_ROW = 0.1


def block_rows(width: int) -> int:
    return max(BLOCK // width, 1024)


def row_blocks(scale: Vector, width: int) -> Iterator[slice | np.ndarray]:
    """Blocks that cover the rows whose scale is not 0."""
    step = block_rows(width)
    if np.count_nonzero(scale) > 0.7 * len(scale):
        return (slice(start, start + step) for start in range(0, len(scale), step))
    rows = np.flatnonzero(scale)
    return (rows[start : start + step] for start in range(0, len(rows), step))


def weighted_gram(A: Matrix, scale: Vector) -> Matrix:
    """A' diag(scale) A as a dense matrix, for a dense or CSR matrix A."""
    root = np.sqrt(scale)
    rows, width = A.shape
    if not isinstance(A, np.ndarray):
        return _sparse_gram(A, root)
    if rows <= block_rows(width):
        block = A * root[:, None]
        return block.T @ block
    total = np.zeros((width, width))
    for part in row_blocks(root, width):
        block = A[part] * root[part, None]
        total += block.T @ block
    return total


def cholesky(matrix: Matrix) -> Callable[[Matrix], Matrix]:
    """Factor a symmetric matrix that rounding or collinear columns may have left not quite definite."""
    diagonal = matrix.diagonal() + 1e-300
    for shift in (1e-15, 1e-13, 1e-11, 1e-8, 1e-4, 1.0):
        matrix.flat[:: len(matrix) + 1] = diagonal * (1.0 + shift)
        triangle, failed = dpotrf(matrix.T, lower=True, clean=False)
        if not failed:
            break
    return lambda right: dpotrs(triangle, right, lower=True)[0]


def _sparse_gram(A: sp.csr_array, root: Vector) -> Matrix:
    def scaled(rows: np.ndarray) -> sp.csr_array:
        part = A[rows]
        part.data *= np.repeat(root[rows], np.diff(part.indptr))
        return part

    width = A.shape[1]
    full = np.diff(A.indptr) > FULL_ROW * width
    light = scaled(np.flatnonzero(~full & (root != 0)))
    total = (light.T @ light).toarray().T
    heavy, step = np.flatnonzero(full & (root != 0)), 2 * block_rows(width)
    for start in range(0, len(heavy), step):
        block = scaled(heavy[start : start + step]).toarray()
        total += block.T @ block
    return total


class RepeatedGram:
    """``weighted_gram`` for one matrix. Along a path, a sparse one gets a table of each row's products."""

    AFTER = 20  # calls, which by then have cost more than the table will
    MOST_PAIRS = 20_000_000

    def __init__(self, A: Matrix) -> None:
        self.A, self.calls = A, 0
        self.table: sp.csc_array | None = None

    def __call__(self, scale: Vector) -> Matrix:
        if isinstance(self.A, np.ndarray) or np.count_nonzero(scale) < 0.15 * len(scale):
            return weighted_gram(self.A, scale)
        self.calls += 1
        if (
            self.calls == self.AFTER
            and np.square(np.diff(self.A.indptr), dtype=float).sum() < 2 * self.MOST_PAIRS
        ):
            self.table = _pair_products(self.A)
        if self.table is None:
            return weighted_gram(self.A, scale)
        half = (self.table @ scale).reshape(self.A.shape[1], -1)
        return half + half.T - np.diag(half.diagonal())


def _pair_products(A: sp.csr_array) -> sp.csc_array:
    """Column i holds one triangle of the outer product of row i with itself, flattened."""
    rows, width = A.shape
    cells = np.arange(A.nnz, dtype=np.int32)
    # Each cell pairs with itself and with those after it in its row.
    partners = (np.repeat(A.indptr[1:], np.diff(A.indptr)) - cells).astype(np.int32)
    starts = np.append(np.int32(0), np.cumsum(partners, dtype=np.int32))
    second = np.arange(starts[-1], dtype=np.int32) - np.repeat(starts[:-1] - cells, partners)
    columns = A.indices.astype(np.int32)
    places = np.repeat(columns * width, partners) + columns[second]
    values = np.repeat(A.data, partners) * A.data[second]
    return sp.csc_array((values, places, starts[A.indptr]), shape=(width * width, rows))
