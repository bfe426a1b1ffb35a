"""The best classifier that ignores the features, and the dual point that can prove it optimal."""

from __future__ import annotations

import math

import numpy as np

from .certificate import DualPoint
from .problem import Problem

_LARGEST_SHARE = 1 - 2.0**-53  # keeps the intercept finite for a sample of one class


def _shares(problem: Problem) -> tuple[float, float, float]:
    """The larger class's sign and weight, and the weight that the adversary flips out of it at beta = 0."""
    lead = float(problem.weights @ problem.y)
    flipped = min(problem.radius / problem.kappa, abs(lead) / 2)
    return math.copysign(1.0, lead), min((1 + abs(lead)) / 2, _LARGEST_SHARE), flipped


def null_model(problem: Problem) -> tuple[float, float]:
    """The best intercept for beta = 0, and its objective.

    The adversary spends its budget on turning the larger class into the smaller, until they are equal.
    """
    sign, larger, flipped = _shares(problem)
    share = larger - flipped if problem.fit_intercept and not math.isclose(larger - flipped, 0.5) else 0.5
    return sign * problem.loss.best_constant(share) + 0.0, float(problem.loss.dual_value(np.array(share)))


def null_dual(problem: Problem) -> DualPoint:
    """A dual point with the null model's value. It proves beta = 0 optimal if the radius can pay for it."""
    half = np.full(problem.n_rows, 0.5)
    if problem.radius >= problem.kappa / 2:
        return DualPoint(half, half)
    if not problem.fit_intercept:
        return DualPoint(half, np.zeros(problem.n_rows))
    sign, larger, flipped = _shares(problem)
    side = problem.y * sign
    return DualPoint(half - side * (larger - flipped - 0.5), np.where(side > 0, flipped / larger, 0.0))
