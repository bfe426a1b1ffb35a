"""Finds the distribution inside the ball on which a linear classifier does worst."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..support import checks
from ..support.errors import InputError
from .arrays import Indices, Vector, row_blocks, stored_width
from .problem import Problem
from .risk_curve import RiskCurve, crossing_costs, finite_margins
from .scenario import Target, Units, WorstCase

# A bound on the rounding error of a score, as a share of the sum of its terms' sizes.
_ROUNDING = 64 * float(np.finfo(np.float64).eps)


class _Plan:
    """The points of the distribution while the adversary works on them."""

    def __init__(self, problem: Problem, margins: Vector, dual_norm: float) -> None:
        self.problem, self.dual_norm = problem, dual_norm
        self.rows, self.weights, self.margins = np.arange(problem.n_rows), problem.weights, margins.copy()
        self.flipped, self.distances = np.zeros(problem.n_rows, dtype=bool), np.zeros(problem.n_rows)

    def split(self, point: int, weight: float) -> int:
        """The index of a point that holds just this much of the given point's weight."""
        if weight >= self.weights[point]:
            return point
        for name in ("rows", "weights", "margins", "flipped", "distances"):
            values = getattr(self, name)
            setattr(self, name, np.append(values, values[point]))
        self.weights[point] -= weight
        self.weights[-1] = weight
        return len(self.rows) - 1

    def buy(self, rows: Indices, prices: Vector) -> tuple[Indices, float]:
        """Spend the radius on these rows in order. Returns the points that it paid for, and what is left."""
        spent = np.r_[0.0, np.cumsum(prices * self.weights[rows])]
        whole = int(np.searchsorted(spent, self.problem.radius, side="right")) - 1
        left = self.problem.radius - float(spent[whole])
        if whole == len(rows):
            return rows, left
        part = left / prices[whole]
        return (np.append(rows[:whole], self.split(rows[whole], part)) if part > 0 else rows[:whole]), 0.0

    def flip(self, points: Indices) -> None:
        self.flipped[points] = True
        self.margins[points] *= -1

    def move(self, points: Any, distances: Any) -> None:
        self.distances[points] = distances
        self.margins[points] -= distances * self.dual_norm


def _raise_log_loss(plan: _Plan, beta: Vector, tol: float) -> None:
    """Per unit of cost a flip earns its margin over kappa, and a long enough move all but the dual norm."""
    problem = plan.problem
    rows = problem.knapsack(beta, plan.margins).ranked(problem.radius)
    points, left = plan.buy(rows, np.full(len(rows), problem.kappa))
    plan.flip(points)
    if left == 0 or plan.dual_norm == 0:
        return
    # However far it goes, a weight w that starts at margin m falls short by less than w * l(-m). The largest
    # weight that the tolerance allows has the shortest way to go.
    with np.errstate(divide="ignore", over="ignore"):
        allowed = np.minimum(plan.weights, 0.5 * tol / problem.loss(-plan.margins))
    weight = float(allowed.max())
    if weight == 0 or not left / weight * max(plan.dual_norm, 1.0) < math.inf:
        raise InputError("The worst case lies too far away to write down. Lower the radius.")
    heaviest = np.flatnonzero(allowed == weight)
    plan.move(plan.split(heaviest[plan.margins[heaviest].argmin()], weight), left / weight)


def _raise_error(plan: _Plan, curve: RiskCurve, beta: Vector, offset: float, tol: float) -> None:
    """The knapsack of the risk bounds, with each move carried just past the boundary."""
    problem, margins = plan.problem, plan.margins
    right = margins > 0
    if plan.dual_norm > 0:
        right |= (margins == 0) & (problem.y < 0)  # wrong for R_max, but not yet for the classifier
    # Prices rise along the curve, so the mean price a little further on bounds all that are paid here, and
    # dearer rows need no sorting.
    further = 0.1 * problem.radius
    gain = curve.worst(problem.radius + further) - curve.worst(problem.radius)
    if gain > 1e-9 and (dearest := 1.001 * further / gain) < problem.kappa:
        right &= margins <= dearest * plan.dual_norm
    rows = np.flatnonzero(right & (plan.weights > 0))
    # A point left on the boundary would fall to either side when its score is computed again.
    blocks = row_blocks(len(rows), stored_width(problem.X))
    sizes = np.concatenate([abs(problem.X[rows[block]]) @ np.abs(beta) for block in blocks])
    targets = margins[rows] + _ROUNDING * (sizes + abs(offset))
    order = np.argsort(targets)
    overshoot = min(0.5 * tol, 1e-9) * problem.radius
    prices = np.minimum(crossing_costs(targets[order], plan.dual_norm, math.inf) + overshoot, problem.kappa)
    points, _ = plan.buy(rows[order], prices)
    prices = prices[: len(points)]
    moves = prices < problem.kappa
    plan.flip(points[~moves])
    plan.move(points[moves], prices[moves])


def worst_case(
    problem: Problem,
    coef: ArrayLike,
    intercept: Any = 0.0,
    loss: Target = "log_loss",
    tol: float = 1e-4,
    *,
    encoder: Any = None,
) -> WorstCase:
    """A distribution within the problem's radius on which these coefficients do worst, to within ``tol``.

    Args:
        loss: "log_loss", or "misclassification", for which a margin of 0 counts as wrong, as in R_max.
        tol: The largest shortfall. The supremum of the log-loss is often only approached, by an ever smaller
            weight that travels ever further, so a larger ``tol`` gives a heavier point that stays nearer.
        encoder: The fitted ``TableEncoder`` or scaler that made the problem's features. With it, the data
            frames are in the units that it was given.
    """
    beta, offset = problem.classifier(coef, intercept)
    if loss not in ("log_loss", "misclassification"):
        raise InputError(f"loss must be 'log_loss' or 'misclassification', not {loss!r}.")
    tol = checks.positive("tol", tol)
    margins, dual_norm = finite_margins(problem, beta, offset), problem.ball.dual_norm(beta)
    plan = _Plan(problem, margins, dual_norm)
    if loss == "log_loss":
        if problem.radius > 0:
            _raise_log_loss(plan, beta, tol)
        value, supremum = (
            float(plan.weights @ problem.loss(plan.margins)),
            problem.worst_loss(beta, margins),
        )
    else:
        curve = RiskCurve.from_margins(margins, problem.y, problem.weights, dual_norm, problem.kappa)
        if problem.radius > 0:
            _raise_error(plan, curve, beta, offset, tol)
        value, supremum = min(float(plan.weights @ (plan.margins <= 0)), 1.0), curve.worst(problem.radius)
    return WorstCase(
        problem=problem,
        coef=beta.copy(),
        loss=loss,
        value=value,
        supremum=supremum,
        rows=plan.rows,
        weights=plan.weights,
        flipped=plan.flipped,
        distances=plan.distances,
        direction=problem.ball.steepest_direction(beta),
        margins_before=margins[plan.rows],
        margins=plan.margins,
        units=Units.of(encoder, problem.n_features),
    )
