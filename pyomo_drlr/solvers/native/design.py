"""The data as the solver multiplies by it, and the way from its variables back to the coefficients."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import scipy.sparse as sp
from scipy.linalg import qr, solve_triangular
from scipy.linalg.lapack import dpstrf

from ...core.arrays import Indices, Mask, Matrix, Vector, dense, row_blocks, with_ones
from ...core.operator import DataOperator, TabulatedOperator
from ...core.problem import Problem
from ...core.rounding import exact_product

COPIED_CELLS = 2e6  # dense data up to this size is copied, for speed
NARROW = 12  # up to this many columns, a copy is smaller than the vectors that the method keeps anyway
SPREAD_ROWS = 1000  # that give the columns' spreads, which only scale the start
CENTRE_ROWS = 32  # their median is the centre; one huge value would drag a mean away from all the others
# A column that others explain to this share of its size holds nothing but rounding.
ROUNDING_COLUMN = 1e-14


class Design:
    """Z = diag(y) [X - centre, 1], so that the margins are Z theta for theta = (beta, offset).

    Rows of weight 0 are left out. So are columns that cannot change a margin, or that only repeat the
    intercept: their best coefficient is 0 under every norm. Centring is undone by the intercept, and so
    leaves the ball alone. Nothing here changes while a problem is solved.

    Attributes:
        data: Z.
        n: The number of features that are kept.
        basis: None, or the matrix for which beta = basis @ theta[:n].
    """

    basis: Matrix = None
    may_borrow = True  # whether a large dense X may stand in for Z

    def __init__(self, problem: Problem) -> None:
        X, self.y, self.weights = problem.X, problem.y, problem.weights
        self.shape, self.intercept = X.shape, problem.fit_intercept
        self.rows = None if self.weights.all() else np.flatnonzero(self.weights)
        if self.rows is not None:
            X, self.y, self.weights = X[self.rows], self.y[self.rows], self.weights[self.rows]
        self.labels = self.y.astype(np.intp) if problem.n_classes > 2 else np.zeros(0, dtype=np.intp)
        if problem.n_classes > 2:  # the rows have no sign, and are multiplied by whole matrices
            self.y, self.may_borrow = np.ones(len(self.y)), False
        self.regularised, self.all_constraints = problem.radius > 0, problem.constraints
        self.columns = np.flatnonzero(_needed(problem, _varies(X, self.intercept)))
        self.metric = problem.ball.metric.of_columns(self.columns, X.shape[1])
        self.constraints = problem.constraints and problem.constraints.of_columns(self.columns)
        if self.constraints and not len(self.constraints.low):
            self.constraints = None
        self.n_rows, self.n = len(self.y), len(self.columns)
        self.width = self.n + self.intercept
        self.centre = np.zeros(self.n)
        self.data = self._operator(X)
        self._some_rows: Matrix = (
            X[:: 1 + self.n_rows // SPREAD_ROWS][:, self.columns] if self.constraints else None
        )

    def _operator(self, X: Matrix) -> DataOperator:
        if sp.issparse(X):
            Z = X[:, self.columns] if self.n < X.shape[1] else X
            Z = with_ones(Z) if self.intercept else Z.copy()
            Z.data *= np.repeat(self.y, np.diff(Z.indptr))
            return TabulatedOperator(Z)
        if self.intercept:
            some = np.sort(X[:: 1 + self.n_rows // CENTRE_ROWS], axis=0)
            self.centre = some[len(some) // 2, self.columns]
        if self.may_borrow and X.size > COPIED_CELLS and NARROW < self.n < self.n_rows:
            return _Uncopied(X, self)
        Z = np.ones((self.n_rows, self.width), order="F")
        np.subtract(X if self.n == X.shape[1] else X[:, self.columns], self.centre, out=Z[:, : self.n])
        Z *= self.y[:, None]
        return DataOperator(Z)

    def beta(self, theta: Vector) -> Vector:
        return theta[: self.n] if self.basis is None else self.basis @ theta[: self.n]

    def coefficients(self, theta: Vector) -> tuple[Vector, float]:
        beta = self.beta(theta)
        return self.all_columns(beta), float(theta[self.n] - self._shift(beta)) if self.intercept else 0.0

    def _shift(self, beta: Vector) -> float:
        return float(self.centre @ beta)

    def theta(self, coef: Vector, intercept: Matrix) -> Vector:
        if coef.ndim == 2:
            return np.array([self.theta(*pair) for pair in zip(coef, intercept, strict=True)])
        beta = coef[self.columns]
        own: Matrix = beta if self.basis is None else np.linalg.lstsq(self.basis, beta)[0]
        return np.append(own, intercept + self._shift(beta)) if self.intercept else own

    def all_columns(self, values: Vector) -> Vector:
        return _scattered(values, self.columns, self.shape[1])

    def all_rows(self, values: Vector) -> Vector:
        return values if self.rows is None else _scattered(values, self.rows, self.shape[0])

    def all_lines(self, values: Vector) -> Vector:
        """Values for the lines of ``constraints``, as values for those of the problem's."""
        assert self.constraints is not None and self.all_constraints is not None
        bounds = len(self.constraints.bounded)
        on_bounds = self.all_columns(_scattered(values[:bounds], self.constraints.bounded, self.n))
        return np.append(on_bounds[self.all_constraints.bounded], values[bounds:])

    @cached_property
    def spreads(self) -> Vector:
        """The root mean square of each feature about its centre, or 1 where that is 0."""
        some = self._some_rows
        squares = (
            np.ravel((some * some).mean(axis=0))
            if sp.issparse(some)
            else ((some - self.centre) ** 2).mean(axis=0)
        )
        return np.sqrt(np.where(squares > 0, squares, 1.0))

    @cached_property
    def squared_costs(self) -> Vector:
        """Of each feature, or 0 where it does not move."""
        C = self.metric.C
        return (
            np.ones(self.n) if C is None else _scattered(C**2, np.arange(self.n)[self.metric.moving], self.n)
        )

    @cached_property
    def squares(self) -> DataOperator:
        """Z with each entry squared."""
        return DataOperator(self.data.matrix * self.data.matrix)

    @cached_property
    def features(self) -> DataOperator:
        """Z' without the intercept, whose Gram matrix has a side for each row."""
        transposed = self.data.matrix.T[: self.n]
        return DataOperator(transposed.tocsr() if self.data.sparse else transposed)

    @cached_property
    def kernel(self) -> Matrix:
        """The products of the rows' features with each other, each feature times its cost."""
        return self.features.gram(self.squared_costs)

    @cached_property
    def dependent_rows(self) -> Matrix:
        """A basis, as columns, of the combinations of rows whose features cancel."""
        kernel = self.features.gram(self.data.column_norms[: self.n] ** -2)
        sizes = np.sqrt(kernel.diagonal())
        sizes[sizes == 0] = 1.0
        kernel /= sizes
        kernel /= sizes[:, None]
        factor, order, rank, _ = dpstrf(kernel.T, tol=1e-12, overwrite_a=True)
        tied = solve_triangular(factor[:rank, :rank], factor[:rank, rank:], check_finite=False)
        basis = np.empty((self.n_rows, self.n_rows - rank))
        basis[order - 1] = np.vstack([np.where(np.abs(tied) > 1e-9, -tied, 0.0), np.eye(self.n_rows - rank)])
        return basis / sizes[:, None]


class ConditionedDesign(Design):
    """Z = diag(y) [(X - centre) basis, 1], whose columns are orthogonal however alike the features are.

    The basis subtracts from each feature its projection on the larger ones, and the product is exact. So the
    difference of two time stamps keeps all its digits.
    """

    def _operator(self, X: Matrix) -> DataOperator:
        X = dense(X[:, self.columns])
        if self.intercept:
            self.centre = np.median(X, axis=0)
        centred = (X - self.centre) * np.sqrt(self.weights)[:, None]
        triangle, order = qr(centred, mode="r", pivoting=True, check_finite=False)
        rank, unit = min(X.shape), np.eye(self.n)
        pivots = triangle.diagonal()[:, None]
        unit[:rank] += np.triu(np.divide(triangle[:rank], pivots, where=pivots != 0, out=0 * unit[:rank]), 1)
        self.basis = np.empty_like(unit)
        self.basis[order] = solve_triangular(unit, np.eye(self.n), unit_diagonal=True)
        if not (self.regularised or self.constraints):  # nothing would hold the coefficient of such a column
            sizes = np.sqrt(self.weights @ X**2)[order]
            self.basis[:, np.append(np.abs(pivots), np.zeros(self.n - rank)) <= ROUNDING_COLUMN * sizes] = 0.0
        both = np.hstack([X, np.broadcast_to(self.centre, X.shape)])
        Z = exact_product(both, np.vstack([self.basis, -self.basis]))
        return DataOperator((with_ones(Z) if self.intercept else Z) * self.y[:, None])

    def _shift(self, beta: Vector) -> float:
        return float(exact_product(self.centre[None, :], beta)[0])


class _Uncopied(DataOperator):
    """The products of Z from a large dense X itself, which a copy would double."""

    def __init__(self, X: Matrix, design: Design) -> None:
        super().__init__(X)
        self.width, self.y, self.columns, self.centre = design.width, design.y, design.columns, design.centre

    def times(self, vectors: Vector) -> Vector:
        beta = vectors[: len(self.columns)]
        margins: Vector = self.matrix @ _scattered(beta, self.columns, self.matrix.shape[1])
        margins += vectors[len(beta) :].sum() - self.centre @ beta
        margins *= self.y
        return margins

    def transposed_times(self, vectors: Vector) -> Vector:
        signed = vectors * self.y
        total = signed.sum()
        return np.append((signed @ self.matrix)[self.columns] - total * self.centre, total)[: self.width]

    def gram(self, weights: Vector) -> Matrix:
        n, roots = len(self.columns), np.sqrt(weights)
        total = np.zeros((n + 1, n + 1))
        for rows in self._weighted_blocks(roots):
            block = self.matrix[rows]
            block = (block if n == block.shape[1] else block[:, self.columns]) - self.centre
            block *= roots[rows, None]
            total[:-1, :-1] += block.T @ block
            total[-1, :-1] += roots[rows] @ block
        total[:, -1] = total[-1]
        total[-1, -1] = weights.sum()
        return total[: self.width, : self.width]


def _scattered(values: Vector, positions: Indices, size: int) -> Vector:
    full = np.zeros((size, *values.shape[1:]))
    full[positions] = values
    return full


def _needed(problem: Problem, varies: Mask) -> Mask:
    """The columns whose coefficients may not be 0. A constraint or a matrix of costs can tie an idle one."""
    metric, constraints = problem.ball.metric, problem.constraints
    if constraints:
        varies |= (constraints.lower > 0) | (constraints.upper < 0) | constraints.A.any(axis=0)
    if metric.inverse is not None:
        varies[metric.moving] = True
    varies[metric.costless] = False
    return varies


def _varies(X: Matrix, intercept: bool) -> Mask:
    """Which columns are not constant or, without an intercept, not zero."""
    if sp.issparse(X):
        level = X[[0]].toarray()[0] * intercept
        same = np.bincount(X.indices, X.data == level[X.indices], X.shape[1])
        stored = np.bincount(X.indices, minlength=X.shape[1])
        return same < np.where(level == 0, stored, X.shape[0])
    level = X[0] * intercept
    varies = (X[:CENTRE_ROWS] != level).any(axis=0)  # most columns show themselves in the first rows
    doubtful = np.flatnonzero(~varies)
    for rows in row_blocks(len(X), len(doubtful)) if len(doubtful) else ():
        varies[doubtful] |= (X[rows, doubtful] != level[doubtful]).any(axis=0)
    return varies
