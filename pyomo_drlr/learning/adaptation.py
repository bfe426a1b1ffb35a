"""What unlabelled new rows mean for the ball: costs that follow their drift, and how far away they lie."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..core import validation
from ..core.arrays import Matrix, Vector
from ..core.ball import Ball
from ..core.metric import vector_norm
from ..core.problem import Problem
from ..core.rounding import sum_error
from ..support.errors import InputError
from ..support.wording import names
from .drift import Columns, least_distances, movement

# The share of a feature's overshoot that the adversary can add to it. From 0.15 to 0.4, the results on the
# tables of docs/drift.md hardly differ.
OVERSHOOT_SHARE = 0.25


def _new_rows(problem: Problem, X_new: Any) -> Matrix:
    """The rows as a matrix. If both have names, a data frame's columns are matched with the features."""
    given, wanted = [str(name) for name in getattr(X_new, "columns", ())], list(problem.feature_names)
    order = None
    if given and given != wanted and wanted != [f"x{j}" for j in range(len(wanted))]:
        if sorted(given) != sorted(wanted):
            raise InputError(f"The new rows have the columns {names(given)}, not {names(wanted)}.")
        order = np.argsort(given, kind="stable")[np.argsort(np.argsort(wanted, kind="stable"))]
    try:
        rows = validation.features(X_new)
    except InputError as error:
        raise InputError(f"In the new rows: {error}") from None
    if rows.shape[1] != problem.n_features:
        raise InputError(f"The new rows have {rows.shape[1]} features, but the fit has {problem.n_features}.")
    return rows if order is None else rows[:, order]


def adapted(problem: Problem, X_new: Any) -> Problem:
    """The problem with each feature's cost lowered by as much as the feature has moved in ``X_new``.

    The radius is kept, so choose it first, and apply class weights afterwards. If no feature has drifted
    beyond what sampling explains, the problem itself is returned. docs/drift.md has the rule.

    Args:
        X_new: Unlabelled rows that the model will score, encoded as the problem's are.
    """
    moved = movement(Columns.of(problem.X, problem.weights), Columns.of(_new_rows(problem, X_new)))
    if not moved.drift.any():
        return problem
    if not problem.radius:
        raise InputError("Adapting needs a positive radius: at radius 0 the costs have no effect.")
    shift = np.hypot(moved.in_spreads(moved.drift), OVERSHOOT_SHARE * moved.overshoot / problem.radius)
    for category in problem.ball.categories:  # a variable changes whole, at one cost
        shift[list(category.columns)] = shift[list(category.columns)].max()
    factors = 1 / np.hypot(1, shift)
    return problem.replace(costs=factors if problem.costs is None else problem.costs * factors)


def least_cost(ball: Ball, distances: Vector, numeric: float = 0.0) -> float:
    """A lower bound on the mean cost of moving each feature's distribution by these distances.

    Labels and frozen features are left out, since changing them too can only cost more.

    Args:
        numeric: Another lower bound on the cost of moving the features outside the categories.
    """
    metric = ball.metric
    if metric.inverse is None:  # by Jensen's inequality
        numeric = max(numeric, metric.length(distances))
    else:  # each feature is a score too, with a unit vector for its coefficients
        slopes = np.linalg.norm(metric.inverse, ball.dual_order, axis=0)
        best = np.arange(len(distances))[metric.moving][np.argmax(distances[metric.moving] / slopes)]
        unit = (np.arange(len(distances)) == best).astype(float)
        numeric = max(numeric, distances[best] / metric.dual_norm(unit, rounded_up=True))
    for category, cost in zip(ball.categories, ball.category_costs, strict=True):
        if cost < np.inf:  # a change of level switches two columns, or the only one
            switched = distances[list(category.columns)].sum() / abs(category.on - category.off)
            numeric += cost * switched / min(len(category.columns), 2)
    return float(numeric * (1 - sum_error(2 * len(distances))))


def least_distance(problem: Problem, X_new: Any, coef: Any = None) -> float:
    """A lower bound on the Wasserstein distance from the problem's rows to new ones, in the ball's units.

    It holds whatever the new labels are, so no ball of a smaller radius contains the new rows. Two samples
    from one source lie some way apart too.

    Args:
        coef: Coefficients whose scores are to be compared too.
    """
    X, weights, metric = problem.X, problem.weights, problem.ball.metric
    rows = _new_rows(problem, X_new)
    towards = np.asarray(rows.mean(axis=0)).ravel() - weights @ X
    if metric.C is not None:
        priced = metric.priced(towards)
        towards[metric.moving] = priced * metric.C if metric.inverse is None else priced @ metric.C
    numeric = 0.0
    for given in [towards] if coef is None else [towards, *np.atleast_2d(problem.classifier(coef)[0])]:
        direction = np.zeros(problem.n_features)
        direction[metric.moving] = given[metric.moving] / (vector_norm(given[metric.moving], np.inf) or 1.0)
        if slope := metric.dual_norm(direction, rounded_up=True):  # the most that a score moves per cost
            scores = Columns.of((X @ direction)[:, None], weights), Columns.of((rows @ direction)[:, None])
            size = (weights @ abs(X) + np.asarray(abs(rows).mean(axis=0)).ravel()) @ np.abs(direction)
            numeric = max(numeric, (least_distances(*scores)[0] - sum_error(len(direction)) * size) / slope)
    return least_cost(problem.ball, least_distances(Columns.of(X, weights), Columns.of(rows)), numeric)
