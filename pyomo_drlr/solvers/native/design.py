"""The data as the solver multiplies by it: signed rows, a column for the intercept, and no idle columns."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dpstrf

from ...core.arrays import Matrix, Vector
from ...core.copies import row_chunks
from ...core.gram import RepeatedGram, row_blocks, weighted_gram
from ...core.problem import Problem

MAX_SMALLER_SIDE = 20_000  # of a matrix that is factored: 3 GB


class Design:
    """Z = diag(y) [X - centre, 1], so that the margins are Z theta for theta = (beta, offset).

    Columns that cannot change a margin, or that only repeat the intercept, are left out: their best
    coefficient is 0 under every norm. Centring is undone by the intercept, and so leaves the ball alone.
    """

    def __init__(self, problem: Problem) -> None:
        X, self.y, self.weights = problem.X, problem.y, problem.weights
        self.shape, self.intercept, self.sparse = X.shape, problem.fit_intercept, problem.is_sparse
        self.rows = None if self.weights.all() else np.flatnonzero(self.weights)
        if self.rows is not None:
            X, self.y, self.weights = X[self.rows], self.y[self.rows], self.weights[self.rows]
        self.columns = np.flatnonzero(_varies(X, self.intercept))
        self.n_rows, self.n = len(self.y), len(self.columns)
        self.width = self.n + self.intercept
        self.wide = self.n > max(1.3 * self.n_rows, 64)
        self.tall = self.n_rows > max(2000, 10 * self.width)
        self.factorable = min(self.n_rows, self.n) <= MAX_SMALLER_SIDE
        self.products = self._affordable_products(X.nnz) if self.sparse else 0
        self.centre = np.zeros(self.n)
        if self.intercept and not self.sparse:
            # A median of some rows, since one huge value would drag a mean away from all the others.
            some = np.sort(X[:: 1 + self.n_rows // 32], axis=0)
            self.centre = some[len(some) // 2, self.columns]
        self.last_bend: Any = None
        self._store(X)

    def _affordable_products(self, nonzeros: int) -> int:
        """How many products with Z' Z cost what half a factorisation does, or 0 if too few to be of use."""
        side = min(self.n_rows, self.n)
        count = (side**3 / 300 + 5 * side**2) / (1.3 * nonzeros + 5 * (self.n_rows + self.n) + 1e5)
        return min(int(count), 5000) if count > 60 or not self.factorable else 0

    def _store(self, X: Matrix) -> None:
        X = X if self.n == X.shape[1] else X[:, self.columns]
        if self.sparse:
            self.Z = sp.hstack([X, sp.csr_array(np.ones((self.n_rows, int(self.intercept))))], format="csr")
            self.Z.data *= np.repeat(self.y, np.diff(self.Z.indptr))
        else:
            self.Z = np.ones((self.n_rows, self.width), order="F")
            np.subtract(X, self.centre, out=self.Z[:, : self.n])
            self.Z *= self.y[:, None]
        self.ZT, self._gram = self.Z.T, RepeatedGram(self.Z)

    def coefficients(self, theta: Vector) -> tuple[Vector, float]:
        coef = np.zeros(self.shape[1])
        coef[self.columns] = theta[: self.n]
        return coef, float(theta[self.n] - self.centre @ theta[: self.n]) if self.intercept else 0.0

    def theta(self, coef: Vector, intercept: float) -> Vector:
        beta = coef[self.columns]
        return np.append(beta, intercept + self.centre @ beta) if self.intercept else beta

    def all_rows(self, values: Vector) -> Vector:
        if self.rows is None:
            return values
        full = np.zeros(self.shape[0])
        full[self.rows] = values
        return full

    def margins(self, theta: Vector) -> Vector:
        """Z theta."""
        return self.Z @ theta

    def gather(self, on_rows: Vector) -> Vector:
        """Z' v."""
        return self.ZT @ on_rows

    def gram(self, scale: Vector) -> Matrix:
        """Z' diag(scale) Z, dense."""
        return self._gram(scale)

    @cached_property
    def column_squares(self) -> Vector:
        """The mean square of each feature column."""
        return ((self.ZT * self.ZT) @ self.weights)[: self.n]

    @cached_property
    def squares(self) -> Matrix:
        return self.Z * self.Z

    def dense_columns(self, columns: np.ndarray) -> Matrix:
        return self.Z[:, columns].toarray() if self.sparse else self.Z[:, columns]

    def kernel(self, scale: Vector) -> Matrix:
        """Z diag(scale) Z' over the feature columns, dense."""
        if scale.min() == scale.max():
            return self._plain_kernel * scale[0]
        return weighted_gram(self._features, scale)

    @cached_property
    def _features(self) -> Matrix:
        return self.ZT[: self.n].tocsr() if self.sparse else self.ZT[: self.n]

    @cached_property
    def _plain_kernel(self) -> Matrix:
        return weighted_gram(self._features, np.ones(self.n))

    @cached_property
    def dependences(self) -> Matrix:
        """A basis, as columns, of the combinations of rows whose features cancel."""
        kernel = weighted_gram(self._features, 1.0 / self.column_squares)
        sizes = np.sqrt(kernel.diagonal())
        sizes[sizes == 0] = 1.0
        kernel /= sizes
        kernel /= sizes[:, None]
        factor, order, rank, _ = dpstrf(kernel.T, tol=1e-12, overwrite_a=True)
        tied = solve_triangular(factor[:rank, :rank], factor[:rank, rank:], check_finite=False)
        basis = np.empty((self.n_rows, self.n_rows - rank))
        basis[order - 1] = np.vstack([np.where(np.abs(tied) > 1e-9, -tied, 0.0), np.eye(self.n_rows - rank)])
        return basis / sizes[:, None]


class BorrowedDesign(Design):
    """The same products from a large dense X itself, which a copy would double."""

    def _store(self, X: Matrix) -> None:
        self.X = X

    def margins(self, theta: Vector) -> Vector:
        coef, intercept = self.coefficients(theta)
        margins: Vector = self.X @ coef
        margins += intercept
        margins *= self.y
        return margins

    def gather(self, on_rows: Vector) -> Vector:
        signed = on_rows * self.y
        total = signed.sum()
        return np.append((signed @ self.X)[self.columns] - total * self.centre, total)[: self.width]

    def _blocks(self, scale: Vector) -> Iterator[tuple[Matrix, Vector]]:
        for rows in row_blocks(scale, self.width):
            block = self.X[rows]
            yield (block if self.n == self.shape[1] else block[:, self.columns]) - self.centre, scale[rows]

    def gram(self, scale: Vector) -> Matrix:
        total = np.zeros((self.n + 1, self.n + 1))
        for block, root in self._blocks(np.sqrt(scale)):
            block *= root[:, None]
            total[:-1, :-1] += block.T @ block
            total[-1, :-1] += root @ block
        total[:, -1] = total[-1]
        total[-1, -1] = scale.sum()
        return total[: self.width, : self.width]

    @cached_property
    def column_squares(self) -> Vector:
        return np.sum(
            [weights @ np.square(block, out=block) for block, weights in self._blocks(self.weights)], 0
        )


def design_of(problem: Problem) -> Design:
    rows, columns = problem.X.shape
    large = (
        not problem.is_sparse and rows * columns > 2e6 and 12 < columns < np.count_nonzero(problem.weights)
    )
    return BorrowedDesign(problem) if large else Design(problem)


def _varies(X: Matrix, intercept: bool) -> np.ndarray:
    """Which columns are not constant or, without an intercept, not zero."""
    if sp.issparse(X):
        level = X[[0]].toarray()[0] * intercept
        same = np.bincount(X.indices, X.data == level[X.indices], X.shape[1])
        stored = np.bincount(X.indices, minlength=X.shape[1])
        return same < np.where(level == 0, stored, X.shape[0])
    level = X[0] * intercept
    varies = (X[:64] != level).any(axis=0)  # most columns show themselves in the first rows
    doubtful = np.flatnonzero(~varies)
    for rows in row_chunks(X) if len(doubtful) else ():
        varies[doubtful] |= (X[rows, doubtful] != level[doubtful]).any(axis=0)
    return varies
