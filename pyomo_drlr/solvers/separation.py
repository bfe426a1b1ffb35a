"""Whether an optimum exists. It may not where the ball does not hold coefficients back."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp

from ..core.arrays import Indices, Mask, Vector, with_ones
from ..core.constraints import Constraints
from ..core.multinomial import against_classes
from ..core.operator import DataOperator
from ..core.problem import Problem

# Within tol of the infimum, a separable row has a loss far below that of this margin.
_SURE_MARGIN = 4.0


def separation(problem: Problem, coef: Vector, intercept: Any, near_optimal: bool) -> str | None:
    """Returns "complete" or "partial" if the unpenalised columns separate all rows or some.

    Those are the frozen columns, or all at radius 0. A row whose label can flip pays for a growing margin,
    and so is never separable.
    """
    if not problem.loss.smooth or not (problem.radius == 0 or len(problem.ball.frozen)):
        return None
    free, part, counted, safe = _free_part(problem, coef, intercept)
    sure = safe & (problem.margins(coef, intercept).ravel() > _SURE_MARGIN)
    directions = problem.constraints and problem.constraints.directions().of_columns(_free_columns(problem))
    if (safe == counted).all() and not directions and (free.margins(*part)[counted] > 0).all():
        return "complete"
    if not (near_optimal and sure.any()):
        return None
    if (sure == counted).all() and _most_separated(free, counted, sure, directions, every_row=True):
        return "complete"
    unconstrained = not directions and (safe == counted).all()
    movable = _movable_rows(free, counted, sure)
    if not (movable & sure).any():
        return None
    if unconstrained and _one_column_separates(free, counted):
        return "partial"
    return "partial" if _most_separated(free, movable, sure, directions) else None


def _free_columns(problem: Problem) -> Indices:
    ball = problem.ball
    return (
        ball.frozen if problem.radius else np.setdiff1d(np.arange(problem.n_features), ball.metric.costless)
    )


def _free_part(
    problem: Problem, coef: Vector, intercept: Any
) -> tuple[Problem, tuple[Vector, float], Mask, Mask]:
    """The unpenalised columns with their coefficients, the margins that count, and those that cannot flip.

    With K > 2 classes there is a margin, and so a row, for each row and each class.
    """
    columns, count = _free_columns(problem), problem.n_classes
    X = problem.X if len(columns) == problem.n_features else problem.X[:, columns]
    kappas = problem.ball.flip_matrix(count) if problem.radius else np.full((count, count), np.inf)
    if count == 2:
        free, counted = (
            Problem(X, problem.y, 0.0, fit_intercept=problem.fit_intercept, classes=(-1, 1)),
            problem.weights > 0,
        )
        safe = np.where(problem.y > 0, kappas[1, 0], kappas[0, 1]) == np.inf
        return free, (coef[columns], intercept), counted, counted & safe
    labels, width = problem.y.astype(np.intp), len(columns) + problem.fit_intercept
    lifted = against_classes(sp.csr_array(with_ones(X) if problem.fit_intercept else X), labels, count)
    free = Problem(lifted, np.ones(lifted.shape[0]), 0.0, fit_intercept=False, classes=(-1, 1))
    counted = ((np.arange(count) != labels[:, None]) & (problem.weights > 0)[:, None]).ravel()
    part = np.column_stack([coef[:, columns], intercept])[:, :width].ravel()
    return free, (part, 0.0), counted, counted & (kappas[labels].ravel() == np.inf)


def _signed_rows(problem: Problem, index: np.ndarray) -> sp.csr_array:
    block = sp.csr_array(problem.X[index])
    return sp.csr_array((with_ones(block) if problem.fit_intercept else block) * problem.y[index, None])


def _most_separated(
    problem: Problem, counted: Mask, sure: Mask, directions: Constraints | None, every_row: bool = False
) -> bool:
    """Whether a direction raises the margins of some ``sure`` rows, or of all, and moves no other."""
    from scipy.optimize import LinearConstraint, milp

    matrix = _signed_rows(problem, np.flatnonzero(counted))
    sizes = abs(matrix).max(axis=0).toarray().ravel()
    scaling = sp.diags_array(1 / np.where(sizes > 0, sizes, 1.0))
    matrix = matrix @ scaling
    limits = [
        LinearConstraint(matrix, 1.0) if every_row else LinearConstraint(matrix, 0.0, sure[counted] * 1.0)
    ]
    if directions and len(directions.low):
        lines = sp.hstack([directions.lines, sp.csr_array((len(directions.low), int(problem.fit_intercept)))])
        limits.append(LinearConstraint(lines @ scaling, directions.low, directions.high))
    result = milp(-matrix.sum(axis=0) * (not every_row), constraints=limits, bounds=(-np.inf, np.inf))
    return bool(result.success and (every_row or result.fun < -0.5))


def _movable_rows(problem: Problem, counted: Mask, sure: Mask) -> Mask:
    """The rows that the search for a direction needs.

    It must leave the margins of the unsure rows as they are, and a few of those usually rule out any move.
    """
    unsure = np.flatnonzero(counted & ~sure)
    width = problem.n_features + problem.fit_intercept

    sampled = unsure[:: max(1, len(unsure) // (20 * width))]
    if width <= min(len(sampled), 2000):
        sample = with_ones(problem.X[sampled]) if problem.fit_intercept else problem.X[sampled]
        gram = DataOperator(sample).gram(np.ones(len(sampled)))
        sizes = np.sqrt(gram.diagonal())
        sizes[sizes == 0] = 1.0
        values, vectors = np.linalg.eigh(gram / np.outer(sizes, sizes))
        free = vectors[:, values <= 1e-10] / sizes[:, None]
        # Collinear columns, such as a category's, leave directions free that move no row at all.
        moves = problem.X @ free[: problem.n_features] + free[problem.n_features :].sum(axis=0)
        counted = counted & (np.abs(moves) > 1e-11).any(axis=1)
        counted[sampled] = True
    return counted


def _one_column_separates(problem: Problem, counted: np.ndarray) -> bool:
    """The usual cause: a rare word, pixel or category that occurs in one class only."""
    above, below = problem.X > 0, problem.X < 0
    positive, negative = counted & (problem.y > 0), counted & (problem.y < 0)
    raising, lowering = positive @ above | negative @ below, positive @ below | negative @ above
    return bool((raising != lowering).any())
