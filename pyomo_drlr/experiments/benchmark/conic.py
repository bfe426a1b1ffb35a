"""The training problem in cvxpy, as a practised user would state it for a conic solver."""

from __future__ import annotations

import math
import time
from typing import Any

import cvxpy
import numpy as np
import scipy.sparse as sp

from ...core.categories import Copies
from ...core.constraints import Constraints
from ...core.dual import extended_constraints
from ...core.problem import Problem
from .methods import Answer, Options, TimedCall

cp: Any = cvxpy
TOLERANCES = {
    "CLARABEL": ("tol_gap_abs", "tol_gap_rel", "tol_feas"),
    "ECOS": ("abstol", "reltol", "feastol"),
}
ROUND_SHARE = 0.1  # of the gap, for each round's solver. The constraints that are left out get half.


def _within(constraints: Constraints | None, variables: Any) -> list[Any]:
    if constraints is None:
        return []
    sides = ((constraints.lines, constraints.high), (-constraints.lines, -constraints.low))
    return [
        lines[finite] @ variables <= ends[finite]
        for lines, ends in sides
        if len(finite := np.flatnonzero(np.isfinite(ends)))
    ]


class Model:
    """The variables, each row's worst loss, and the constraints. It adds up the work of its solves.

    Adding one vector to every class's coefficients changes nothing, so with K > 2 the last class has none.
    """

    def __init__(self, problem: Problem) -> None:
        self.started, self.work = time.perf_counter(), np.zeros(3)
        self.problem, self.lam, count = problem, cp.Variable(), problem.n_classes
        wide = () if count == 2 else (count - 1,)
        self.beta, self.intercept = cp.Variable((problem.n_features, *wide)), cp.Variable(wide)
        self.offset = self.intercept if problem.fit_intercept else np.zeros(wide)
        self.losses, self.constraints = self._two_classes() if count == 2 else self._many_classes()
        self.constraints += _within(problem.constraints, self.beta)

    def _slope(self, coef: Any) -> list[Any]:
        """That lambda bounds the dual norm of a vector, or of each column of a matrix."""
        metric = self.problem.ball.metric
        zero = [coef[metric.costless] == 0] if len(metric.costless) else []
        if metric.C is not None:
            if not len(metric.C):
                return [self.lam >= 0, *zero]
            coef = (sp.diags_array(1 / metric.C) if metric.inverse is None else metric.inverse) @ coef[
                metric.moving
            ]
        axis = 0 if coef.ndim == 2 else None
        return [cp.norm(coef, self.problem.ball.dual_order, axis) <= self.lam, *zero]

    def _two_classes(self) -> tuple[Any, list[Any]]:
        """Problem (9), which needs half the exponential cones of (7), or its like for the hinge."""
        problem = self.problem
        margins = cp.Variable(problem.n_rows)  # so that X enters the solver's matrix once, not once per cone
        constraints = [margins == cp.multiply(problem.y, problem.X @ self.beta + self.offset)]
        constraints += self._slope(self.beta)
        kappas = np.broadcast_to(problem.ball.flip_costs(problem.y), problem.n_rows)
        rows, smooth = np.flatnonzero(kappas < math.inf), problem.loss.smooth
        if smooth and not len(rows):
            return cp.logistic(-margins), constraints
        extra = cp.Variable(problem.n_rows, nonneg=True)
        if len(rows):
            constraints.append(extra[rows] >= (0 if smooth else 1) + margins[rows] - kappas[rows] * self.lam)
        if smooth:
            return cp.logistic(-margins) + extra, constraints
        return extra, [*constraints, extra >= 1 - margins]

    def _many_classes(self) -> tuple[Any, list[Any]]:
        problem, count = self.problem, self.problem.n_classes
        free, label_part = cp.Variable((problem.n_rows, count - 1)), cp.Variable(problem.n_rows)
        offsets = np.ones((problem.n_rows, 1)) @ cp.reshape(self.offset, (1, count - 1), order="C")
        scores = cp.hstack([free, np.zeros((problem.n_rows, 1))])
        kappas = problem.ball.flip_matrix(count)[problem.y.astype(np.intp)]
        rows, labels = np.nonzero(kappas < math.inf)
        first, second = (np.eye(count)[:-1, side] for side in np.triu_indices(count, 1))
        return cp.log_sum_exp(scores, axis=1) + label_part, [
            free == problem.X @ self.beta + offsets,
            label_part[rows] >= -scores[rows, labels] - kappas[rows, labels] * self.lam,
            *self._slope(self.beta @ (first - second)),
        ]

    def solve(self, solver: str, tol: float, options: Options, *more: Any) -> Answer:
        """The optimum under the model's constraints and ``more``."""
        problem = self.problem
        # Both solvers are faster on a sum over the rows than on a mean.
        total = problem.n_rows * (problem.radius * self.lam + problem.weights @ self.losses)
        model = cp.Problem(cp.Minimize(total), [*self.constraints, *more])
        stating = time.perf_counter() - self.started
        model.solve(solver=solver, **{**dict.fromkeys(TOLERANCES[solver], tol), **options})
        if self.beta.value is None:
            raise RuntimeError(f"{solver} returned no point")
        stats, self.started = model.solver_stats, time.perf_counter()
        solving = stats.solve_time + (stats.setup_time or 0)
        self.work += stats.num_iters, stating + model.compilation_time, solving
        coef = np.array(self.beta.value.T)
        coef[..., problem.ball.metric.costless] = 0.0
        intercept = self.intercept.value if problem.fit_intercept else self.offset
        if problem.n_classes > 2:
            coef, intercept = np.pad(coef, ((0, 1), (0, 0))), np.append(intercept, 0.0)
        iterations, building, solving = self.work.tolist()
        return Answer(*problem.classifier(coef, intercept), iterations, building, solving)


def one_solve(solver: str, problem: Problem, options: Options) -> TimedCall:
    return lambda tol: Model(problem).solve(solver, tol, options)


def in_rounds(problem: Problem, options: Options) -> TimedCall:
    """Whole categories by adding the most violated constraint, as Selvi et al. (2022) do, and solving again.

    It starts with each row under both labels, and variables for each category's lowest and highest part let
    one constraint cover all levels. The option ``per_round`` adds those of that many rows at once.
    """
    settings, categories = dict(options), problem.ball.categories
    per_round = int(settings.pop("per_round", 1))

    def call(tol: float) -> Answer:
        model, worst = Model(problem), cp.Variable(problem.n_rows)
        extended = cp.hstack([model.beta, cp.Variable(2 * len(categories))])
        model.constraints += [worst >= model.losses, *_within(extended_constraints(problem), extended)]
        model.losses = worst
        found: list[Any] = []
        more: list[Any] = []
        while True:
            answer = model.solve("CLARABEL", ROUND_SHARE * tol, settings, *more)
            coef, intercept = np.asarray(answer.coef), answer.intercept
            after, costs, sides = problem.options(coef, problem.margins(coef, intercept))
            excess = problem.loss(after) - model.lam.value * costs - worst.value[:, None]
            violations = problem.weights * np.maximum(excess.max(axis=1), 0.0)
            if violations.sum() <= tol / 2:
                return answer
            for row in np.argsort(-violations)[: min(per_round, np.count_nonzero(violations))]:
                choice = int(excess[row].argmax())
                flipped, count = divmod(choice, len(categories) + 1)
                changed = sides[flipped].changed(np.array([row]), np.array([count]))[0]
                found.append((row, problem.y[row] * (-1) ** flipped, changed, costs[row, choice]))
            copies = Copies(*map(np.array, zip(*found, strict=True)))
            scores = copies.matrix(categories, problem.X) @ extended + model.offset
            losses = cp.logistic(-cp.multiply(copies.signs, scores))
            more = [worst[copies.rows] >= losses - copies.costs * model.lam]

    return call
