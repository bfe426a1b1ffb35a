"""What it costs to take each row to a linear classifier's decision boundary."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..support.errors import InputError
from ..support.wording import names
from .arrays import Indices, Vector, row_blocks, stored_width
from .categories import drops, extremes
from .cover import cheapest_cover, move_costs
from .decision import Decision
from .problem import Problem

# A bound on the rounding error of a score, as a share of the sum of its terms' sizes.
_ROUNDING = 64 * float(np.finfo(np.float64).eps)


def finite_margins(problem: Problem, beta: Vector, offset: float) -> Vector:
    """The margins of coefficients from anywhere, which may be too large for these features or this ball."""
    if free := [problem.feature_names[j] for j in problem.ball.metric.costless if beta[j]]:
        raise InputError(
            f"The classifier uses {names(free)}, which can be moved at a cost of 0, so the adversary could "
            "give any row any score. Set a cost above 0."
        )
    with np.errstate(over="ignore", invalid="ignore"):
        margins = problem.margins(beta, offset)
        if not (np.isfinite(margins).all() and math.isfinite(problem.ball.dual_norm(beta))):
            raise InputError("The coefficients are so large that the scores overflow. Scale them down.")
    return margins


class Boundary:
    """A classifier's rows, and their distances to the score at which the decision changes.

    Attributes:
        margins: Each row's label times its score.
        clearances: The same, with the score counted from the decision's cutoff: positive where it is right.
        distances: At most the cost of taking each row to the boundary with its label kept, or inf.
        changed: The categories (columns) that change on the cheapest way found for each row (lines).
        exact: Whether those ways cost just ``distances``. Only unequal costs of categories can prevent it.
    """

    def __init__(self, problem: Problem, coef: ArrayLike, intercept: Any, decision: Decision) -> None:
        self.problem, self.decision = problem, decision
        self.coef, self.intercept = problem.classifier(coef, intercept)
        self.margins = finite_margins(problem, self.coef, self.intercept)
        self.clearances = self.margins - decision.cutoff * problem.y if decision.cutoff else self.margins
        self.dual_norm, self.exact = problem.ball.dual_norm(self.coef), True
        self.distances = move_costs(np.abs(self.clearances), self.dual_norm)
        self.changed = np.zeros((problem.n_rows, len(problem.ball.categories)), dtype=bool)
        if problem.ball.categories:
            self._change_categories()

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
