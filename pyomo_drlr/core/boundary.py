"""What it costs to take each row to a linear classifier's decision boundary."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..support.errors import InputError
from ..support.wording import names
from .arrays import Indices, Mask, Matrix, Vector, row_blocks, stored_width
from .categories import drops, extremes
from .cover import cheapest_cover, move_costs
from .decision import Decision
from .problem import Problem

# A bound on the rounding error of a score, as a share of the sum of its terms' sizes.
_ROUNDING = 64 * float(np.finfo(np.float64).eps)


def finite_margins(problem: Problem, beta: Vector, offset: Any) -> Vector:
    """The margins of coefficients from anywhere, which may be too large for these features or this ball."""
    used = beta != 0 if beta.ndim == 1 else (beta != beta[0]).any(axis=0)
    if free := [problem.feature_names[j] for j in problem.ball.metric.costless if used[j]]:
        raise InputError(
            f"The classifier uses {names(free)}, which can be moved at a cost of 0, so the adversary could "
            "give any row any score. Set a cost above 0."
        )
    with np.errstate(over="ignore", invalid="ignore"):
        margins = problem.margins(beta, offset)
        if not (np.isfinite(margins).all() and math.isfinite(problem.ball.dual_norm(beta))):
            raise InputError("The coefficients are so large that the scores overflow. Scale them down.")
    return margins


def leads(margins: Matrix, labels: Indices) -> Vector:
    """With K > 2 classes, each row's margin against the strongest class other than its label."""
    return np.asarray(np.where(np.arange(margins.shape[1]) == labels[:, None], np.inf, margins).min(axis=1))


def pair_norms(problem: Problem, coef: Matrix) -> Matrix:
    """The most that a unit of cost can change the difference between each two classes' scores."""
    return np.array([problem.ball.metric.dual_norms(coef - own) for own in coef])


def boundary_of(problem: Problem, coef: ArrayLike, intercept: Any, decision: Decision) -> Boundary:
    decision.check_classes(problem.n_classes)
    return (Boundary if problem.n_classes == 2 else ClassBoundary)(problem, coef, intercept, decision)


class Boundary:
    """A classifier's rows, and their distances to the score at which the decision changes.

    Attributes:
        margins: Each row's label times its score.
        clearances: The same, with the score counted from the decision's cutoff: positive where it is right.
        distances: At most the cost of taking each row to the boundary with its label kept, or inf.
        flips: The cost of each row's cheapest change of label, or one cost for all.
        changed: The categories (columns) that change on the cheapest way found for each row (lines).
        exact: Whether those ways cost just ``distances``. Only unequal costs of categories can prevent it.
    """

    def __init__(self, problem: Problem, coef: ArrayLike, intercept: Any, decision: Decision) -> None:
        self.problem, self.decision = problem, decision
        self.coef, self.intercept = problem.classifier(coef, intercept)
        self.margins = finite_margins(problem, self.coef, self.intercept)
        self.dual_norm, self.exact = problem.ball.dual_norm(self.coef), True
        self.changed = np.zeros((problem.n_rows, len(problem.ball.categories)), dtype=bool)
        self._measure()

    def _measure(self) -> None:
        problem, cutoff = self.problem, self.decision.cutoff
        self.clearances = self.margins - cutoff * problem.y if cutoff else self.margins
        self.distances = move_costs(np.abs(self.clearances), self.dual_norm)
        self.flips = problem.ball.flip_costs(problem.y)
        if problem.ball.categories:
            self._change_categories()

    def errors(self) -> Mask:
        """The rows that the classifier gets wrong. On the boundary it predicts the first class."""
        return np.asarray((self.clearances < 0) | ((self.clearances == 0) & (self.problem.y > 0)))

    def assailable(self) -> Mask:
        """The rows that the classifier gets right, but for those that are stuck on the boundary."""
        return ~self.errors() if self.dual_norm > 0 else self.clearances > 0

    def corrections(self, rows: Indices) -> Vector:
        """At most the cost of making each of these wrong rows right."""
        return np.asarray(np.minimum(self.distances, self.flips)[rows])

    def _change_categories(self) -> None:
        ball, gaps = self.problem.ball, np.abs(self.clearances)
        costs = ball.category_costs
        # Changes that reach the boundary must not miss it by rounding. No gap vanishes, though.
        rounding = _ROUNDING * (gaps + np.abs(extremes(ball.categories, self.coef)).sum())
        gaps = np.maximum(gaps - rounding, gaps / 2)
        far = np.flatnonzero((self.distances > costs.min()) & (self.problem.weights > 0))
        for rows in (far[block] for block in row_blocks(len(far), len(costs))):
            cover = cheapest_cover(gaps[rows], self._drops(rows), costs, self.dual_norm)
            self.distances[rows], found, self.changed[rows] = cover
            self.exact &= bool((self.distances[rows] >= found * (1 - _ROUNDING)).all())

    def _drops(self, rows: Indices) -> Any:
        sides = self.problem.y[rows] * np.sign(self.clearances[rows])
        return drops(self.problem.ball.categories, self.problem.X[rows], sides, self.coef)

    def moves(self, rows: Indices, overshoot: float) -> Vector:
        """How far these rows' numbers must move, after their ``changed`` categories, to be past the boundary.

        A point left on it would fall to either side when its score is computed again. Where no number can
        move, reaching it has to do.
        """
        if self.dual_norm == 0:
            stuck = (self.clearances[rows] != 0) & ~self.changed[rows].any(axis=1)
            return np.where(stuck | np.isinf(self.distances[rows]), math.inf, 0.0)
        X, sizes, parts = self.problem.X, np.abs(self.coef), []
        for block in (rows[part] for part in row_blocks(len(rows), stored_width(X))):
            gaps, size = np.abs(self.clearances[block]), abs(X[block]) @ sizes + abs(self.intercept)
            gaps += _ROUNDING * (size + gaps + abs(self.decision.cutoff))
            if self.changed[block].any():
                gaps -= (1 - _ROUNDING) * (self._drops(block) * self.changed[block]).sum(axis=1)
            parts.append(move_costs(gaps, self.dual_norm) + overshoot * (gaps >= 0))
        return np.concatenate(parts)


class ClassBoundary(Boundary):
    """The same for K > 2 classes, where a class is predicted inside a polyhedron with a face for each other.

    The way out is through the nearest face, which is exact. The way in is at least as long as that to the
    furthest face, so the best case is only a bound, and ``exact`` is False.

    Attributes:
        rivals: The class beyond each row's nearest face. ``distances`` are to it, and 0 for a wrong row.
    """

    def _measure(self) -> None:
        problem, self.exact = self.problem, False
        self.labels, self._norms = problem.y.astype(np.intp), pair_norms(problem, self.coef)
        self.clearances = leads(self.margins, self.labels)
        faces = _face_distances(self.margins, self._norms[self.labels])
        faces[np.arange(problem.n_rows), self.labels] = math.inf
        self.rivals, self.distances = faces.argmin(axis=1), faces.min(axis=1)
        self.kappas = problem.ball.flip_matrix(problem.n_classes)
        self.flips = leads(self.kappas, np.arange(problem.n_classes))[self.labels]

    def errors(self) -> Mask:
        return np.asarray(self.margins.argmin(axis=1) != self.labels)

    def assailable(self) -> Mask:
        return np.asarray(
            ~self.errors() & ((self.clearances > 0) | (self._norms[self.labels, self.rivals] > 0))
        )

    def label_distances(self, rows: Any, wrong: bool) -> Matrix:
        """At most the cost of moving each row (lines) to where each label (columns) is wrong, or right."""
        margins, columns = self.margins[rows], []
        for label, norms in enumerate(self._norms):
            ahead = np.delete(margins - margins[:, [label]], label, axis=1)
            faces = _face_distances(ahead if wrong else -ahead, np.delete(norms, label))
            columns.append(faces.min(axis=1) if wrong else faces.max(axis=1))
        return np.column_stack(columns)

    def corrections(self, rows: Indices) -> Vector:
        """A label may change to any class, so it can pay to change it and to move the row as well."""
        return np.asarray(
            (self.label_distances(rows, wrong=False) + self.kappas[self.labels[rows]]).min(axis=1)
        )

    def moves(self, rows: Indices, overshoot: float) -> Vector:
        X, sizes, rivals = self.problem.X, np.abs(self.coef).max(axis=0), self.rivals[rows]
        gaps = np.abs(self.margins[rows, rivals])
        for block in row_blocks(len(rows), stored_width(X)):
            size = 2 * (abs(X[rows[block]]) @ sizes + np.abs(self.intercept).max())
            gaps[block] += _ROUNDING * (size + gaps[block])
        moves = _face_distances(gaps, self._norms[self.labels[rows], rivals]) + overshoot
        return np.where(np.isinf(self.distances[rows]), math.inf, moves)


def _face_distances(gaps: Matrix, norms: Matrix) -> Matrix:
    """The cost of closing gaps between two scores. It is 0 for none, and inf if nothing moves them."""
    with np.errstate(divide="ignore", over="ignore"):
        return np.divide(gaps, norms, out=np.zeros_like(gaps), where=gaps > 0)
