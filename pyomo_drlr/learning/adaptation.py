"""A ball that follows the drift: features that have moved become cheap for the adversary to move."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..core import validation
from ..core.problem import Problem
from ..support.errors import InputError
from .drift import Columns, movement

# A feature that drifted by D standard deviations gets a radius of this times D^2 standard deviations.
RADIUS_PER_DRIFT = 0.05


def _new_rows(problem: Problem, X_new: Any) -> Any:
    try:
        rows = validation.features(X_new)
    except InputError as error:
        raise InputError(f"In the new rows: {error}") from None
    if rows.shape[1] != problem.n_features:
        raise InputError(f"The new rows have {rows.shape[1]} features, but the fit has {problem.n_features}.")
    return rows


def adapted(problem: Problem, X_new: Any) -> Problem:
    """The problem with each feature's cost lowered by as much as the feature has drifted in ``X_new``.

    The radius is kept, so choose it first, and apply class weights afterwards. Without drift, the problem
    itself is returned.

    Args:
        X_new: Unlabelled rows that the model will score, with the problem's features in the same order.
    """
    moved = movement(Columns.of(problem.X, problem.weights), Columns.of(_new_rows(problem, X_new)))
    reach = RADIUS_PER_DRIFT * moved.drift * moved.in_spreads(moved.drift)
    if not reach.any():
        return problem
    if not problem.radius:
        raise InputError("Adapting needs a positive radius: at radius 0 the costs have no effect.")
    for category in problem.ball.categories:  # a variable changes whole, at one cost
        reach[list(category.columns)] = reach[list(category.columns)].max()
    factors = problem.radius / np.hypot(problem.radius, reach)
    return problem.replace(costs=factors if problem.costs is None else problem.costs * factors)
