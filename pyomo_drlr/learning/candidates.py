"""Candidate radii and kappas that follow the scale of the data."""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import suppress
from numbers import Integral
from typing import Any

import numpy as np

from ..core.arrays import Vector, row_blocks
from ..core.metric import vector_norm
from ..core.problem import Problem
from ..solvers.vanishing import radius_ceiling
from ..support import checks
from ..support.errors import InputError, SolveError

RADII_PER_DECADE = 3.5
MOST_RADII = 24
KAPPA_MULTIPLES = (1.0, 2.0)  # of the spread across the boundary; inf is always a candidate too


def rounded(values: Any) -> Vector:
    """Three digits, so that a choice can be typed back in and does not hang on rounding errors."""
    return np.array([float(f"{value:.3g}") for value in values])


def column_spreads(problem: Problem, centred: bool) -> Vector:
    """Each column's standard deviation, or else its root mean square. Mere rounding counts as 0."""
    X, weights = problem.X, problem.weights
    means = centred * (weights @ X)
    if problem.is_sparse:  # each stored value's deviation, and then that of the column's zeros
        stored = np.repeat(weights, np.diff(X.indptr))
        zeros = np.maximum(1 - np.bincount(X.indices, stored, len(means)), 0).round(12)
        squares = np.bincount(X.indices, stored * (X.data - means[X.indices]) ** 2, len(means))
        variances = squares + zeros * means**2
    else:
        variances = sum(weights[rows] @ (X[rows] - means) ** 2 for rows in row_blocks(*X.shape))
    spreads = np.sqrt(variances)
    return np.where(spreads > 1e-12 * np.abs(means), spreads, 0.0)


def _spreads_in_costs(problem: Problem) -> Vector:
    """What it costs to move each feature by its spread, for those that can move and are not constant."""
    spreads = column_spreads(problem, problem.fit_intercept)
    if not spreads.any() and 0 < abs(problem.X).max() < 1e-100:
        raise InputError("The features are too small to square: all are below 1e-100. Rescale them.")
    metric = problem.ball.replace(categories=()).metric  # for scale, a category's columns move like others
    if metric.inverse is None:
        spreads = metric.priced(spreads)
    else:
        spreads = np.linalg.norm(metric.C * spreads[metric.moving], axis=1)
    return spreads[spreads > 0]


def _top_radius(problem: Problem) -> float:
    """A radius at which beta has vanished, whether or not the frozen features have explained the labels.

    They can fail to, being bounded, or have no optimum until labels may flip.
    """
    unflipped, frozen = problem.with_constraints(None).replace(kappa=math.inf), problem.ball.frozen
    if not len(frozen):
        return radius_ceiling(unflipped)
    metric = problem.ball.replace(categories=()).metric
    top = metric.length(_first_direction(problem) / 2)
    with suppress(SolveError):
        top = max(top, radius_ceiling(unflipped))
    return top


def _first_direction(problem: Problem) -> Vector:
    """Twice the steepest descent of the log-loss from the best constant classifier.

    With more than two classes it is that for the pair which it separates fastest.
    """
    weights, y = problem.weights, problem.y
    if problem.n_classes > 2:
        members = np.equal.outer(np.arange(problem.n_classes), y).astype(np.float64)
        sums = (weights * (members - problem.fit_intercept * (members @ weights)[:, None])) @ problem.X
        first, second = np.triu_indices(problem.n_classes, 1)
        pair = problem.ball.metric.dual_norms(sums[first] - sums[second]).argmax()
        y = members[first[pair]] - members[second[pair]]
    return np.asarray((weights * (y - problem.fit_intercept * (weights @ y))) @ problem.X)


def default_radii(problem: Problem, n_draws: int, count: int | None = None) -> Vector:
    """From the radius at which beta vanishes down to one far below the noise of ``n_draws`` rows."""
    spreads, top = _spreads_in_costs(problem), _top_radius(problem)
    if not len(spreads) or top <= 1e-12 * spreads.min():  # no radius changes the fit
        return rounded([spreads.max() if len(spreads) else 1.0])
    # Columns in small units are switched on last, so they set the lower end.
    bottom = min(top / 100, 0.1 * float(np.quantile(spreads, 0.25)) / n_draws)
    count = count or min(round(RADII_PER_DECADE * math.log10(top / bottom)) + 1, MOST_RADII)
    return rounded(np.geomspace(top, bottom, count))


def default_kappas(problem: Problem) -> Vector:
    """Multiples of the typical distance to the boundary, since only rows beyond kappa are worth flipping."""
    X, weights = problem.X, problem.weights
    direction = _first_direction(problem)
    metric = problem.ball.replace(categories=()).metric
    if metric.C is not None:  # the same direction for the features C x, which cost 1 each
        priced, direction = metric.priced(direction), np.zeros(problem.n_features)
        direction[metric.moving] = priced * metric.C if metric.inverse is None else priced @ metric.C
    distances = X @ (direction / (metric.dual_norm(direction) or 1.0))
    distances -= problem.fit_intercept * (weights @ distances)
    spread = vector_norm(np.sqrt(weights) * distances, 2)
    return rounded([math.inf, *(spread * multiple for multiple in KAPPA_MULTIPLES[::-1] if spread > 0)])


def _given(name: str, values: Any) -> Vector:
    listed = [checks.number(name, value) for value in np.ravel(np.asarray(values, dtype=object))]
    if not listed:
        raise InputError(f"There is no {name} to choose from: the list is empty.")
    return np.unique(listed)[::-1]


def _given_kappas(problem: Problem, values: Any) -> Vector:
    """Numbers, or else one matrix from class to class for each candidate, the dearest flips first."""
    if isinstance(values, Mapping) or _is_matrix(values):
        values = [values]
    if not np.iterable(values) or not any(
        isinstance(value, Mapping) or _is_matrix(value) for value in values
    ):
        return _given("kappa", values)
    kappas, same = [problem.replace(kappa=value).kappa for value in values], np.eye(len(problem.classes)) > 0
    matrices = np.unique([np.where(same, 0.0, kappa) for kappa in kappas], axis=0)
    return matrices[np.argsort(np.sum(1 / matrices[:, ~same], axis=1), kind="stable")]


def _is_matrix(value: Any) -> bool:
    """Whether it is one kappa from class to class, which starts with a 0 as no list of kappas can."""
    cells = np.asarray(value, dtype=object)
    return cells.ndim == 2 and len(cells) == cells.shape[1] > 1 and np.array_equal(cells[0, 0], 0)


def candidates(problem: Problem, radii: Any, kappas: Any, n_draws: int) -> tuple[Vector, Vector]:
    """The radii and kappas to try, largest first: the user's own, or the default where they are None.

    As with scikit-learn's ``Cs``, an integer in place of the radii is their number.
    """
    if isinstance(radii, Integral) and int(radii) < 2:
        raise InputError(
            f"radii={radii} asks for that many radii; give at least 2, or a list such as [{radii}]."
        )
    kappas = _given_kappas(problem, default_kappas(problem) if kappas is None else kappas)
    if radii is None or isinstance(radii, Integral):
        count, cheapest = (
            None if radii is None else int(radii),
            kappas.min(where=kappas > 0, initial=math.inf),
        )
        if len(problem.ball.frozen) == problem.n_features and cheapest < math.inf:  # only labels can change
            radii = rounded(
                cheapest * np.geomspace(1 - 1 / problem.n_classes, 0.1 / n_draws, count or MOST_RADII // 2)
            )
        else:
            radii = default_radii(problem, n_draws, count)
    radii = _given("radius", radii)
    for end in (0, -1):
        problem.ball.replace(radius=radii[end], kappa=kappas[end])
    return radii, kappas
