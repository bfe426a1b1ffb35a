"""Candidate radii and kappas that follow the scale of the data."""

from __future__ import annotations

import math
from numbers import Integral
from typing import Any

import numpy as np

from ..core.arrays import Vector, row_blocks
from ..core.metric import vector_norm
from ..core.problem import Problem
from ..solvers.dispatch import vanishing_radius
from ..support import checks
from ..support.errors import InputError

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


def default_radii(problem: Problem, n_draws: int, count: int | None = None) -> Vector:
    """From the radius at which beta vanishes down to one far below the noise of ``n_draws`` rows."""
    spreads = column_spreads(problem, problem.fit_intercept)
    top, spreads = vanishing_radius(problem.replace(kappa=math.inf)), spreads[spreads > 0]
    if not len(spreads) and 0 < abs(problem.X).max() < 1e-100:
        raise InputError("The features are too small to square: all are below 1e-100. Rescale them.")
    if not len(spreads) or top <= 1e-12 * spreads.min():  # no radius changes the fit
        return rounded([spreads.max() if len(spreads) else 1.0])
    # Columns in small units are switched on last, so they set the lower end.
    bottom = min(top / 100, 0.1 * float(np.quantile(spreads, 0.25)) / n_draws)
    count = count or min(round(RADII_PER_DECADE * math.log10(top / bottom)) + 1, MOST_RADII)
    return rounded(np.geomspace(top, bottom, count))


def default_kappas(problem: Problem) -> Vector:
    """Multiples of the typical distance to the boundary, since only rows beyond kappa are worth flipping."""
    X, weights = problem.X, problem.weights
    direction = (weights * (problem.y - problem.fit_intercept * (weights @ problem.y))) @ X
    distances = X @ (direction / (problem.ball.dual_norm(direction) or 1.0))
    distances -= problem.fit_intercept * (weights @ distances)
    spread = vector_norm(np.sqrt(weights) * distances, 2)
    return rounded([math.inf, *(spread * multiple for multiple in KAPPA_MULTIPLES[::-1] if spread > 0)])


def _given(name: str, values: Any) -> Vector:
    listed = [checks.number(name, value) for value in np.ravel(np.asarray(values, dtype=object))]
    if not listed:
        raise InputError(f"There is no {name} to choose from: the list is empty.")
    return np.unique(listed)[::-1]


def candidates(problem: Problem, radii: Any, kappas: Any, n_draws: int) -> tuple[Vector, Vector]:
    """The radii and kappas to try, largest first: the user's own, or the default where they are None.

    As with scikit-learn's ``Cs``, an integer in place of the radii is their number.
    """
    if isinstance(radii, Integral) and int(radii) < 2:
        raise InputError(
            f"radii={radii} asks for that many radii; give at least 2, or a list such as [{radii}]."
        )
    if radii is None or isinstance(radii, Integral):
        radii = default_radii(problem, n_draws, None if radii is None else int(radii))
    radii, kappas = (
        _given("radius", radii),
        _given("kappa", default_kappas(problem) if kappas is None else kappas),
    )
    for end in (0, -1):
        problem.ball.replace(radius=radii[end], kappa=kappas[end])
    return radii, kappas
