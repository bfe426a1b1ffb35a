"""A candidate point of the dual, and its terms in the one form that the certificate works on."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from .arrays import Indices, Matrix, Vector, dense, with_ones
from .categories import Copies, extremes, level_inequalities
from .constraints import Constraints
from .equalities import Correction, correct
from .operator import DataOperator
from .problem import Evaluation, Problem
from .rounding import UNIT, sum_error, weighted_sum

SCREENED_ROWS = 16  # a column of measurements shows a third value among so few, which saves reading the rest


@dataclass(frozen=True, eq=False)
class DualPoint:
    """Per row, the probability ``p`` given to the wrong label, and the share ``q`` whose label is flipped.

    Attributes:
        sums: The values that the vector inside the dual's norm should have, if the solver knows them. On huge
            columns they are more accurate than any sum over p and q.
        multipliers: For each line of the constraints: positive for its upper end, negative for its lower one.
        copies, shares: With categories, p is for these copies of the rows, each with a share of its row.
    """

    p: Vector
    q: Vector
    sums: Vector | None = None
    multipliers: Vector | None = None
    copies: Copies | None = None
    shares: Vector | None = None

    def terms(self, problem: Problem) -> Vector:
        """w (q - p) y, each row's factor in the dual's sums."""
        return (self.q - self.p) * problem.weights * problem.y


def extended_constraints(problem: Problem) -> Constraints:
    """The constraints on the coefficients, and on each category's lowest and highest part of the score."""
    own = problem.constraints or Constraints.none(problem.n_features)
    return own.extended(level_inequalities(problem.ball.categories, problem.n_features))


def clipped(values: Vector) -> Vector:
    return np.fmin(np.fmax(values, 0.0), 1.0)  # unlike clip, this also turns NaN into 0


class DualTerms:
    """A dual point as non-negative ``masses``, any of which may shrink without making it invalid.

    There is a column of masses for each row, and then for each line of the constraints. The first mass of a
    column counts with its sign in the dual's sums, and the second against it: w q and w p for a row.

    Attributes:
        free: The columns whose sums must be exactly 0, apart from the intercept's.
        intercept: Whether ``columns`` adds one for the intercept.
        n_general: The number of the user's linear constraints, which are the last lines.
        n_columns: The number of columns, which are the features and any auxiliary variables.
    """

    def __init__(self, problem: Problem, dual: DualPoint) -> None:
        self.problem, self.dual, self.constraints = problem, dual, problem.constraints
        self.intercept = problem.fit_intercept
        self.data, self.weights, signs = problem.data, problem.weights, problem.y
        self.flip_costs, self.copy_costs = problem.ball.flip_costs(signs), 0.0
        flips = problem.ball.allows_flips and dual.copies is None  # a copy has its own label
        q = clipped(dual.q) * (self.flip_costs < math.inf) if flips else 0.0
        if dual.copies is not None and dual.shares is not None:
            self._of_copies(dual.copies, clipped(dual.shares))
            signs = dual.copies.signs
        self.count, self.n_columns = self.data.n_rows, self.data.width
        self.signs, self.masses = signs, np.empty((2, self.count))
        np.multiply(self.weights, q, out=self.masses[0])
        np.multiply(self.weights, clipped(dual.p), out=self.masses[1])
        if dual.multipliers is None:
            self.constraints = None
        elif self.constraints:
            ends = np.isfinite([self.constraints.high, self.constraints.low])
            lines = np.fmax([dual.multipliers, -dual.multipliers], 0.0) * ends
            self.signs, self.masses = (
                np.append(signs, np.ones(lines.shape[1])),
                np.hstack([self.masses, lines]),
            )
        self.n_general = len(problem.constraints.A) if problem.constraints and self.constraints else 0
        free = self._free_features()
        auxiliary = np.arange(problem.n_features, self.n_columns)
        self.free: Indices = np.append(free, auxiliary) if len(auxiliary) else free

    def _of_copies(self, copies: Copies, shares: Vector) -> None:
        problem = self.problem
        totals = np.bincount(copies.rows, shares, problem.n_rows) * (
            1 + sum_error(np.bincount(copies.rows).max())
        )
        self.weights = problem.weights[copies.rows] * shares / np.fmax(totals, 1.0)[copies.rows]
        self.data = DataOperator(copies.matrix(problem.ball.categories, problem.X))
        self.constraints = extended_constraints(problem)
        spent, error = weighted_sum(self.weights, copies.costs)
        self.copy_costs = float(spent) * (1 + error + sum_error(len(problem.ball.categories)))

    def _free_features(self) -> Indices:
        problem, metric = self.problem, self.problem.ball.metric
        return (
            metric.immovable
            if problem.radius
            else np.setdiff1d(np.arange(problem.n_features), metric.costless)
        )

    def _indicators(self, matrix: Matrix, allowed: np.ndarray) -> Matrix:
        return _as_indicators(matrix, allowed, self.problem.fit_intercept) if matrix.shape[1] else matrix

    def targets(self, sums: Vector) -> Vector:
        """What the sums should be: the solver's values if it has them, else these."""
        return sums if self.dual.sums is None else self.dual.sums

    def terms(self, masses: Matrix) -> Vector:
        return self.signs * (masses[0] - masses[1])

    def columns(self, columns: Indices) -> Matrix:
        """These columns of the matrix that multiplies the terms, and then the intercept's, if any."""
        whole = len(columns) == self.n_columns and (np.diff(columns) > 0).all()
        matrix = self.data.matrix if whole else self.data.matrix[:, columns]
        lines = self.constraints.lines[:, columns] if self.constraints else None
        if self.problem.radius == 0 or np.isin(columns, self.free).all():
            untouched = np.ones(len(columns), dtype=bool) if lines is None else abs(lines).sum(axis=0) == 0
            matrix = self._indicators(matrix, untouched)
        if self.intercept:
            matrix = with_ones(matrix)
        if lines is None:
            return matrix
        lines.resize((lines.shape[0], matrix.shape[1]))
        return (
            sp.vstack([matrix, lines], format="csr")
            if sp.issparse(matrix)
            else np.vstack([matrix, dense(lines)])
        )

    def sums(self, masses: Matrix, change: float) -> tuple[Vector, Vector]:
        """The dual's sums, and how far rounding and a relative ``change`` of the masses can move them."""
        terms, sizes = self.terms(masses), masses[0] + masses[1]
        sums, error = weighted_sum(terms[: self.count], self.data.matrix)
        on_rows = sizes[: self.count]
        bounds = math.sqrt(on_rows @ on_rows) * self.data.column_norms  # by Cauchy-Schwarz
        if self.constraints:
            sums = sums + self.constraints.gathered(terms[self.count :])
            bounds = bounds + sizes[self.count :] @ abs(self.constraints.lines)
            error += sum_error(len(self.constraints.A))
        return sums, (error + change) * bounds

    def length(self, sums: Vector, errors: Vector) -> float:
        """At least the part of the radius that sums within these errors use up."""
        features = self.problem.n_features
        return self.problem.ball.metric.length(sums[:features], errors[:features])

    def label_spending(self, masses: Matrix) -> float:
        """At least the part of the radius that flips and changes of level use up."""
        if self.dual.copies is not None or not self.problem.ball.allows_flips:
            return self.copy_costs
        costs = np.full(self.count, np.where(self.flip_costs < math.inf, self.flip_costs, 0.0))
        spent, error = weighted_sum(masses[0, : self.count], costs)
        return float(spent) * (1 + error)

    def shares(self, masses: Matrix) -> tuple[Vector, Vector]:
        """p and q."""
        q, p = masses[:, : self.count] / np.fmax(self.weights, np.finfo(np.float64).tiny)
        return p, q

    def value(self, masses: Matrix, shrink: float, change: float) -> float:
        """At most the dual's value with each mass times ``shrink``, less up to the share ``change``."""
        loss, (p, q) = self.problem.loss, self.shares(masses)
        into_range = (1 - 4 * UNIT) / max(1.0, loss.largest_share(p, q))
        # A copy's cost falls only with its share, so there the weights shrink, and otherwise p and q.
        on_weights = shrink if self.dual.copies is not None else 1.0
        on_shares = into_range * shrink / on_weights if on_weights else 0.0
        value, error = weighted_sum(self.weights, loss.dual_value(p * on_shares, q * on_shares))
        # The dual value is concave and 0 at 0, so lowering each mass by at most a share costs at most that
        # share.
        value = value * on_weights * (1 - change - 2 * error) - 64 * UNIT * self.problem.n_classes
        if self.constraints:
            lines = self._line_values(masses) * into_range * shrink
            value += lines.sum() - (change + sum_error(len(lines))) * np.abs(lines).sum()
        return float(value)

    def _line_values(self, masses: Matrix) -> Vector:
        assert self.constraints is not None
        lines = masses[:, self.count :].ravel()
        return lines * np.where(lines > 0, np.append(-self.constraints.high, self.constraints.low), 0.0)

    def other_value(self, masses: Matrix) -> float:
        """The part of the dual's value that does not come from p: the constraints', and that of q."""
        flipped = self.problem.loss.flip_value * float(masses[0, : self.count].sum())
        return flipped + (float(self._line_values(masses).sum()) if self.constraints else 0.0)

    def margins(self, primal: Evaluation) -> Vector:
        """The margins that belong to p."""
        if self.dual.copies is None:
            return primal.margins
        coef = np.concatenate([primal.coef, *extremes(self.problem.ball.categories, primal.coef)])
        return self.dual.copies.signs * (self.data.times(coef) + primal.intercept)

    def corrected(
        self, pinned: Indices, targets: Vector, allowances: Vector, enough: float
    ) -> Correction | None:
        """Masses that bring the sums of these columns to their targets."""
        return correct(
            self.columns(pinned), self.signs, self.masses, targets, allowances, enough, self.n_general
        )


def _as_indicators(matrix: Matrix, allowed: np.ndarray, intercept: bool) -> Matrix:
    """Those of the ``allowed`` columns that have two values as 0 and 1, which keeps their equalities.

    A category's columns then add up exactly, even if they were standardised.
    """
    first = np.sort(dense(matrix[:SCREENED_ROWS]), axis=0)
    allowed = allowed & (np.count_nonzero(first[1:] != first[:-1], axis=0) < 2)
    if not allowed.any():
        return matrix
    low, high = (np.ravel(dense(end)) for end in (matrix.min(axis=0), matrix.max(axis=0)))
    base = np.where(high == 0, high, low) if intercept and not sp.issparse(matrix) else np.zeros_like(low)
    other = np.where(base == high, low, high)
    if sp.issparse(matrix):
        third = (matrix.data != other[matrix.indices]) & (matrix.data != 0)
        two_valued = allowed & (np.bincount(matrix.indices, third, len(base)) == 0)
        values = np.where(two_valued[matrix.indices], matrix.data != 0, matrix.data)
        return sp.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)
    two_valued = allowed & ((matrix == base) | (matrix == other)).all(axis=0)
    return np.where(two_valued, matrix != base, matrix) if two_valued.any() else matrix
