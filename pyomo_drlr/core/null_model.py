"""The best classifier that ignores the features, and the dual point that can prove it optimal."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .arrays import Vector
from .dual import DualPoint
from .problem import Problem

_LARGEST_SHARE = 1 - 2.0**-53  # keeps the intercept finite for a sample of one class


def _shares(problem: Problem) -> tuple[float, float, float]:
    """The larger class's sign and weight, and the weight that the adversary flips out of it at beta = 0.

    It spends its budget on turning the larger class into the smaller, until they are equal.
    """
    lead = float(problem.weights @ problem.y)
    flipped = min(problem.radius / problem.ball.kappas[lead >= 0], abs(lead) / 2)
    return math.copysign(1.0, lead), min((1 + abs(lead)) / 2, _LARGEST_SHARE), flipped


def _class_shares(problem: Problem) -> Vector:
    shares = np.bincount(problem.y.astype(np.intp), problem.weights, problem.n_classes)
    return (
        np.fmax(shares, 1 - _LARGEST_SHARE)
        if problem.fit_intercept
        else np.full(len(shares), 1 / len(shares))
    )


def null_model(problem: Problem) -> tuple[Any, float]:
    """The best intercept for beta = 0, and its objective. For K > 2 classes, the best one without flips."""
    if problem.n_classes > 2:
        scores = np.log(_class_shares(problem))
        scores -= scores.mean()
        return scores, problem.evaluate(np.zeros(problem.coef_shape), scores).objective
    sign, larger, flipped = _shares(problem)
    share = larger - flipped if problem.fit_intercept and not math.isclose(larger - flipped, 0.5) else 0.5
    score = problem.loss.best_constant(share)
    return sign * score + 0.0, float(problem.loss(np.array([score, -score])) @ [share, 1 - share])


def null_dual(problem: Problem) -> DualPoint:
    """A dual point with the null model's value. It proves beta = 0 optimal if the radius can pay for it."""
    if problem.n_classes > 2:
        p = np.tile(_class_shares(problem), (problem.n_rows, 1))
        return DualPoint(p, 0 * p)
    even = problem.loss.constant_multipliers(0.5, 0.0)[0][0]  # p at the score 0
    if (
        problem.ball.allows_flips
        and problem.radius >= np.sum(problem.weights * problem.ball.flip_costs(problem.y)) / 2
    ):
        return DualPoint(*np.full((2, problem.n_rows), 0.5))
    if not problem.fit_intercept:
        return DualPoint(np.full(problem.n_rows, even), np.zeros(problem.n_rows))
    sign, larger, flipped = _shares(problem)
    sides = np.array(problem.loss.constant_multipliers(larger - flipped, flipped / larger))
    return DualPoint(*np.where(problem.y * sign > 0, sides[0, :, None], sides[1, :, None]))


def may_vanish(problem: Problem) -> bool:
    """Whether beta = 0 meets the constraints."""
    return not (problem.constraints and len(problem.constraints.broken(np.zeros(problem.n_features))))
