"""Finds the distribution inside the ball on which a linear classifier does worst."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..support import checks
from ..support.errors import InputError
from .arrays import Indices, Vector, row_blocks
from .boundary import ClassBoundary, finite_margins, leads, pair_norms
from .categories import Prefixes, drops
from .decision import Decision
from .knapsack import Knapsack
from .levels import change_costs
from .problem import Problem
from .risk_curve import FLIP, KEEP, RiskCurve, error_knapsack
from .scenario import ClassWorstCase, Target, Units, WorstCase

_UNTOUCHED = -1  # for a point on which nothing is spent
_FEWEST_ROWS = 1 << 14  # in a block of attacks on categories, so that merging the blocks takes little time
_FAR = 64.0  # beyond this margin every loss is linear, to the last digit


class _Plan:
    """The points of the distribution while the adversary works on them."""

    _PER_POINT: tuple[str, ...] = "rows", "weights", "flipped", "distances", "changed"

    def __init__(self, problem: Problem, beta: Vector, margins: Vector) -> None:
        self.problem, self.beta, self.margins_before = problem, beta, margins
        self.rows, self.weights, self.margins = np.arange(problem.n_rows), problem.weights, margins.copy()
        self.flipped, self.distances = np.zeros(problem.n_rows, dtype=bool), np.zeros(problem.n_rows)
        self.changed = np.zeros((problem.n_rows, len(problem.ball.categories)), dtype=bool)

    def split(self, point: int, weight: float) -> int:
        """The index of a point that holds just this much of the given point's weight."""
        if weight >= self.weights[point]:
            return point
        for name in (*self._PER_POINT, "margins"):
            values = getattr(self, name)
            setattr(self, name, np.concatenate([values, values[[point]]]))
        self.weights[point] -= weight
        self.weights[-1] = weight
        return len(self.rows) - 1

    def buy(self, knapsack: Knapsack, rows: Indices, options: Indices) -> tuple[Indices, Indices, float]:
        """Spend the radius on items, each of which takes a row to an option.

        Returns the attacked points, their options, and what is left of the radius.
        """
        items = _within_reach(knapsack, self.problem.radius)
        prices = np.broadcast_to(knapsack.costs, len(rows))
        order = items[np.argsort(prices[items] / knapsack.gains[items], kind="stable")]
        # Rounding may rank a row's steps out of turn, but they can only be taken in turn.
        order[np.argsort(rows[order], kind="stable")] = items[np.argsort(rows[items], kind="stable")]
        spent = np.cumsum(np.append(0.0, prices[order] * knapsack.weights[order]))
        whole = int(np.searchsorted(spent, self.problem.radius, side="right")) - 1
        left, last = self.problem.radius - float(spent[whole]), np.full(len(self.rows) + 1, _UNTOUCHED)
        np.maximum.at(last, rows[order[:whole]], order[:whole])
        if whole < len(order):
            if (part := left / prices[order[whole]]) > 0:
                last[self.split(rows[order[whole]], part)] = order[whole]
            left = 0.0
        points = np.flatnonzero(last != _UNTOUCHED)
        return points, options[last[points]], left

    def flip(self, points: Indices) -> None:
        self.flipped[points] = True
        self.margins[points] *= -1

    def change(self, points: Indices, chosen: Any) -> None:
        """Change the categories that ``chosen(block, drops)`` picks, for each block of these points."""
        problem = self.problem
        for block in row_blocks(len(points), self.changed.shape[1]) if self.changed.size else ():
            here = points[block]
            signs = problem.y[self.rows[here]] * np.where(self.flipped[here], -1, 1)
            falls = drops(problem.ball.categories, problem.X[self.rows[here]], signs, self.beta)
            self.changed[here] = chosen(block, falls) & (falls > 0)
            self.margins[here] -= (falls * self.changed[here]).sum(axis=1)

    def move(self, points: Any, distances: Any) -> None:
        self.distances[points] = distances
        self.margins[points] -= distances * self.problem.ball.dual_norm(self.beta)

    def result(self, encoder: Any, **outcome: Any) -> WorstCase:
        return WorstCase(
            direction=self.problem.ball.steepest_direction(self.beta),
            margins_before=self.margins_before[self.rows],
            margins=self.margins,
            **self._fields(encoder),
            **outcome,
        )

    def _fields(self, encoder: Any) -> dict[str, Any]:
        points = {name: getattr(self, name) for name in self._PER_POINT}
        units = Units.of(encoder, self.problem.n_features)
        return {"problem": self.problem, "coef": self.beta.copy(), "units": units, **points}


class _ClassPlan(_Plan):
    """The same for K > 2 classes. A point moves from its label towards its row's class in ``rivals``."""

    _PER_POINT = (*_Plan._PER_POINT, "labels", "routes")

    def __init__(self, problem: Problem, beta: Vector, margins: Vector, rivals: Indices) -> None:
        super().__init__(problem, beta, margins)
        self.origins, self.kappas = problem.y.astype(np.intp), problem.ball.flip_matrix(problem.n_classes)
        self.labels, self.rivals, self.routes = self.origins.copy(), rivals, np.full(problem.n_rows, -1)
        self.pairs, self.directions = np.zeros((0, 2), dtype=np.intp), np.zeros((0, problem.n_features))

    def relabel(self, points: Indices, labels: Any) -> None:
        self.labels[points], self.flipped[points] = labels, labels != self.origins[self.rows[points]]
        self.margins[points] -= self.margins[points, labels][:, None]

    def flip(self, points: Indices) -> None:
        """To the cheapest other class, and among those to the likeliest."""
        costs = np.where(self.kappas > 0, self.kappas, np.inf)[self.labels[points]]
        cheapest = costs == costs.min(axis=1, keepdims=True)
        self.relabel(points, np.where(cheapest, self.margins[points], np.inf).argmin(axis=1))

    def move(self, points: Any, distances: Any) -> None:
        """Make all of the plan's moves."""
        pairs = np.column_stack([self.labels[points], self.rivals[self.rows[points]]])
        self.pairs, routes = np.unique(pairs, axis=0, return_inverse=True)
        self.distances[points], self.routes[points] = distances, routes.ravel()
        self.directions = np.zeros((len(self.pairs), self.problem.n_features))
        rates = np.zeros((len(self.pairs), self.problem.n_classes))
        for route, (label, rival) in enumerate(self.pairs):
            self.directions[route] = self.problem.ball.steepest_direction(self.beta[rival] - self.beta[label])
            rates[route] = (self.beta[label] - self.beta) @ self.directions[route]
        self.margins[points] += self.distances[points, None] * rates[self.routes[points]]

    def result(self, encoder: Any, **outcome: Any) -> WorstCase:
        return ClassWorstCase(
            direction=self.directions,
            pairs=self.pairs,
            margins_before=leads(self.margins_before, self.origins)[self.rows],
            margins=leads(self.margins, self.labels),
            **self._fields(encoder),
            **outcome,
        )


def _within_reach(knapsack: Knapsack, budget: float) -> Indices:
    """The items that this budget may buy, in their own order, with room for rounding."""
    with np.errstate(over="ignore"):
        rates, price = knapsack.gains / knapsack.costs, knapsack.price(budget)
    return np.flatnonzero((rates > knapsack.slope) & (rates >= price * (1 - 1e-9)) & (knapsack.weights > 0))


def _category_knapsack(problem: Problem, beta: Vector, margins: Vector) -> Knapsack:
    """``problem.knapsack``, built from blocks of rows, since it holds every prefix of changes of each."""
    kept: list[Any] = []
    for block in row_blocks(problem.n_rows, len(problem.ball.categories), _FEWEST_ROWS):
        new = problem.with_rows(block).knapsack(beta, margins[block], problem.radius)
        parts: list[Any] = [new.gains, new.costs, new.weights, new.rows + block.start, new.options]
        parts = [np.append(*pair) for pair in zip(kept, parts, strict=True)] if kept else parts
        merged = Knapsack(parts[0], parts[1], parts[2], new.slope, parts[3], parts[4])
        items = _within_reach(merged, problem.radius)
        kept = [part[items] for part in parts]
    return merged


def _raise_loss(plan: _Plan, tol: float) -> float:
    """Buy the flips and changes that earn more than a long move, which earns all but the dual norm.

    Returns the supremum of the mean loss.
    """
    problem, loss, ball = plan.problem, plan.problem.loss, plan.problem.ball
    if ball.categories:
        knapsack = _category_knapsack(problem, plan.beta, plan.margins)
    else:
        knapsack = problem.knapsack(plan.beta, plan.margins)
    supremum = float(problem.weights @ loss(plan.margins)) + knapsack.added_loss(problem.radius)
    if problem.radius == 0:
        return supremum
    rows = plan.rows if knapsack.rows is None else knapsack.rows
    points, options, left = plan.buy(
        knapsack, rows, np.ones_like(rows) if knapsack.options is None else knapsack.options
    )
    if isinstance(plan, _ClassPlan):
        plan.relabel(points, options)
        if left > 0:
            _move_far_between_classes(plan, left, tol)
        return supremum
    flips, counts = np.divmod(options, len(ball.categories) + 1)  # as ``Problem.options`` lists them
    plan.flip(points[flips > 0])
    plan.change(
        points,
        lambda block, falls: Prefixes.of(falls, ball.category_costs).changed(
            np.arange(len(falls)), counts[block]
        ),
    )
    if left == 0 or knapsack.slope == 0:
        return supremum
    # For very wrong rows the loss is a - m. However far it goes, a weight w that starts at margin m falls
    # short of that slope by at most w * l(2 a - m). The largest weight within the tolerance goes least far.
    a = float(loss(np.array([-_FAR]))[0]) - _FAR
    with np.errstate(divide="ignore", over="ignore"):
        allowed = np.minimum(plan.weights, 0.5 * tol / loss(2 * a - plan.margins))
    weight = _checked_weight(allowed, left, knapsack.slope)
    heaviest = np.flatnonzero(allowed == weight)
    plan.move(plan.split(heaviest[plan.margins[heaviest].argmin()], weight), left / weight)
    return supremum


def _checked_weight(allowed: Vector, left: float, slope: float) -> float:
    """The largest of these weights, if the rest of the radius takes it to a finite score."""
    weight = float(allowed.max())
    if weight == 0 or not left / weight * max(slope, 1.0) < math.inf:
        raise InputError("The worst case lies too far away to write down. Lower the radius.")
    return weight


def _move_far_between_classes(plan: _ClassPlan, left: float, tol: float) -> None:
    """Spend what is left on one long move, between the two classes whose scores part fastest.

    The point must have one of the two labels. If none has, a small weight is given one.
    """
    costs = plan.kappas[plan.origins[plan.rows]]
    possible = (costs < math.inf) & (plan.weights > 0)[:, None]
    norms = pair_norms(plan.problem, plan.beta) * possible.any(axis=0)[:, None]
    if (slope := float(norms.max())) == 0:
        return
    possible &= norms.max(axis=1) == slope
    held = possible & (np.arange(len(norms)) == plan.labels[:, None])
    points, labels = np.nonzero(held if held.any() else possible)
    rivals, extra = norms.argmax(axis=1)[labels], costs[points, labels] - costs[points, plan.labels[points]]
    # The loss is at least the rival's lead, so a unit of weight falls short of the slope by at most this.
    short = plan.margins[points, rivals] - plan.margins[points, labels] + slope * extra
    short += plan.problem.loss(plan.margins)[points]
    with np.errstate(divide="ignore", over="ignore"):
        allowed = np.minimum(plan.weights[points], 0.5 / np.maximum(short / tol, extra / left).clip(min=0))
    weight = _checked_weight(allowed, left, slope)
    best = np.where(allowed == weight, short, np.inf).argmin()
    point = np.array([plan.split(points[best], weight)])
    plan.relabel(point, labels[best])
    plan.rivals[plan.rows[point]] = rivals[best]
    plan.move(point, left / weight - extra[best])


def _raise_errors(plan: _Plan, curve: RiskCurve, tol: float) -> Indices:
    """The knapsack of the risk bounds, with each move carried just past the boundary. Returns its points."""
    problem, boundary, decision = plan.problem, curve.boundary, curve.decision
    right, flips = boundary.assailable(), np.broadcast_to(boundary.flips, problem.n_rows)
    # Prices rise along the curve, so the mean price a little further on bounds all that are paid here, and
    # dearer rows need no work.
    further, top = 0.1 * problem.radius, max(decision.error_costs)
    gain = (curve.worst(problem.radius + further) - curve.worst(problem.radius)) / top
    dearest = 1.001 * further / gain if gain > 1e-9 else math.inf
    rows = np.flatnonzero(np.minimum(boundary.distances, flips) <= dearest)
    rows = rows[np.argsort(np.abs(boundary.clearances[rows]))]  # at one price, the nearest rows go first

    moves = np.zeros(problem.n_rows)
    moves[rows] = boundary.moves(rows, min(0.5 * tol / top, 1e-9) * problem.radius)
    distances = moves[rows] + change_costs(boundary.changed[rows], problem.ball.category_costs)
    items = error_knapsack(
        decision, problem.y[rows], problem.weights[rows], right[rows], distances, flips[rows]
    )
    points, options, _ = plan.buy(items, rows[items.rows], np.asarray(items.options))
    plan.flip(points[options == FLIP])
    crossing = points[(options == KEEP) | ~right[plan.rows[points]]]
    plan.change(crossing, lambda block, _: boundary.changed[plan.rows[crossing[block]]])
    plan.move(crossing, moves[plan.rows[crossing]])
    return points


def worst_errors(curve: RiskCurve, tol: float = 1e-4, encoder: Any = None) -> WorstCase:
    """``worst_case`` for misclassification, from a curve that is at hand."""
    boundary, problem = curve.boundary, curve.boundary.problem
    start = problem, boundary.coef, boundary.margins
    plan = _ClassPlan(*start, boundary.rivals) if isinstance(boundary, ClassBoundary) else _Plan(*start)
    attacked = _raise_errors(plan, curve, tol) if problem.radius > 0 else plan.rows[:0]
    errors = (boundary.clearances <= 0)[plan.rows]
    errors[attacked] = True
    signs = problem.y[plan.rows] * np.where(plan.flipped, -1, 1)
    value, supremum = curve.decision.mean_cost(signs, plan.weights, errors), curve.worst(problem.radius)
    return plan.result(
        encoder, loss="misclassification", decision=curve.decision, value=value, supremum=supremum
    )


def worst_case(
    problem: Problem,
    coef: ArrayLike,
    intercept: Any = 0.0,
    loss: Target | None = None,
    tol: float = 1e-4,
    *,
    encoder: Any = None,
    threshold: float = 0.5,
    error_costs: Any = (1, 1),
) -> WorstCase:
    """A distribution within the problem's radius on which these coefficients do worst, to within ``tol``.

    Args:
        loss: By default the problem's own, "log_loss" or "hinge". Or "misclassification", for which a row on
            the boundary counts as wrong, as in R_max.
        tol: The largest shortfall, unless the risk curve is not exact. The supremum of the log-loss is often
            only approached, by an ever smaller weight that travels ever further, so a larger ``tol`` gives a
            heavier point that stays nearer.
        encoder: The fitted ``TableEncoder`` or scaler that made the problem's features. With it, the data
            frames are in the units that it was given.
        threshold, error_costs: For "misclassification", as in ``RiskCurve``.
    """
    own = "log_loss" if problem.loss.name == "log" else problem.loss.name
    if loss not in (None, own, "misclassification"):
        raise InputError(f"loss must be {own!r} or 'misclassification' for this problem, not {loss!r}.")
    tol = checks.positive("tol", tol)
    if loss == "misclassification":
        curve = RiskCurve(problem, coef, intercept, threshold=threshold, error_costs=error_costs)
        return worst_errors(curve, tol, encoder)
    decision, (beta, offset) = Decision(threshold, error_costs), problem.classifier(coef, intercept)
    decision.check_classes(problem.n_classes)
    start = problem, beta, finite_margins(problem, beta, offset)
    plan = _Plan(*start) if problem.n_classes == 2 else _ClassPlan(*start, np.zeros(problem.n_rows, np.intp))
    supremum = _raise_loss(plan, tol)
    value = float(plan.weights @ problem.loss(plan.margins))
    return plan.result(encoder, loss=own, decision=decision, value=value, supremum=supremum)
