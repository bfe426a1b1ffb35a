"""Constraints that a model gets only when they matter: attacks on categories, and a tall table's flips."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ..core.arrays import Vector
from ..core.levels import worst_copies
from ..core.problem import Problem
from ..formulations.attacks import FIRST_ATTACKS, add_attacks, attacks_of, has_attacks
from ..formulations.readback import read_classifier
from ..formulations.training import Model

MISSING_SHARE = 0.01  # of tol, which the constraints left out may add to the objective

# The worst case flips few labels, but every row's ``label_flipped`` has a barrier. Together they keep lambda
# too high until the barrier is weak, and then each row that crosses m = lambda kappa cuts a step short. So
# IPOPT's iterations grow with the rows, unless most of those constraints are left out.
TALL = 5000  # rows, from which that saves more time than it takes to find the likely flips
PILOT_SHARE = 0.1  # of the rows, on which a first fit finds them
PILOT_ROWS_PER_FEATURE = 10  # with fewer, that fit ranks the rows too poorly
SPARE_FLIPS = 5.0  # a model keeps the flips that this multiple of the radius would buy


def add_missing(problem: Problem, model: Model, edited: bool, tol: float) -> bool:
    """Add constraints that the model's point breaks, if they matter, and say whether there were any."""
    if has_attacks(model):
        return problem.radius > 0 and _add_attacks(problem, model, edited, tol)
    if edited or not has_many_flips(problem):
        return False
    margins = problem.margins(*read_classifier(model))
    left_out = [i for i, constraint in model.label_flipped.items() if not constraint.active]
    excess = (margins - (model.lam.value or 0.0) * problem.ball.flip_costs(problem.y))[left_out]
    if not problem.weights[left_out] @ np.fmax(excess, 0.0) > MISSING_SHARE * tol:
        return False
    # The likeliest flips have the largest excess, but the model may have them all.
    likely = _likely(problem, margins)[left_out]
    for i in np.compress(likely if (likely & (excess > 0)).any() else excess > 0, left_out).tolist():
        model.label_flipped[i].activate()
    return True


def has_many_flips(problem: Problem) -> bool:
    ball, rows = problem.ball, np.count_nonzero(problem.weights)
    if problem.n_classes > 2:
        return False
    tall = rows >= max(TALL, PILOT_ROWS_PER_FEATURE * problem.n_features / PILOT_SHARE)
    few_bought = SPARE_FLIPS * ball.radius < min(ball.kappas)
    return bool(tall and few_bought and ball.allows_flips and problem.loss.smooth and not ball.categories)


@contextmanager
def likely_flips(problem: Problem, model: Model, margins: Vector) -> Iterator[None]:
    """For a while, leave only the flips that are likely at these margins active."""
    likely = _likely(problem, margins)
    try:
        for i, constraint in model.label_flipped.items():
            if not likely[i]:
                constraint.deactivate()
        yield
    finally:
        model.label_flipped.activate()
    for constraint in model.label_flipped.values():
        model.dual.setdefault(constraint, 0.0)


def _likely(problem: Problem, margins: Vector) -> np.ndarray:
    """Whether each row is among those that gain most per cost, up to the spare budget."""
    costs = np.broadcast_to(problem.ball.flip_costs(problem.y), problem.n_rows)
    order = np.argsort(np.where(costs < np.inf, -margins / costs, np.inf))
    spent = np.cumsum((problem.weights * np.where(costs < np.inf, costs, 0.0))[order])
    return np.argsort(order) <= np.searchsorted(spent, SPARE_FLIPS * problem.radius)


def _add_attacks(problem: Problem, model: Model, edited: bool, tol: float) -> bool:
    (coef, intercept), lam, rows = read_classifier(model), model.lam.value or 0.0, list(model.rows)
    margins, s = np.zeros((2, problem.n_rows))
    margins[rows], s[rows] = ([part[i].value or 0.0 for i in rows] for part in (model.margin, model.s))
    with np.errstate(invalid="ignore"):  # a lambda of 0 at an infinite cost
        after, costs, _ = problem.options(coef, margins)
        excess = np.fmax(np.fmax.reduce(problem.loss(after) - lam * costs, axis=1) - s, 0.0)[rows]
        # An edited objective may weigh the rows in any way.
        if (excess.max() if edited else problem.weights[rows] @ excess) <= MISSING_SHARE * tol:
            return False
        # A new model underrates lambda, at which nearly every row would get an attack. So those that the
        # adversary would buy come first.
        return any(
            add_attacks(model, attacks_of(worst_copies(problem, coef, intercept, price, None, margins)))
            for price in ((None, lam) if len(model.attacks) <= FIRST_ATTACKS else (lam,))
        )
