"""The range of a classifier's error rate over the ball: (10a) and (10b), as LPs or in closed form."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from numpy.typing import ArrayLike

from ..core.problem import Problem
from ..core.results import RiskBounds, Stopwatch
from ..core.risk_curve import RiskCurve
from ..support import checks
from ..support.errors import InputError, SolveError

_ROUNDING = 1e-13
_AGREEMENT = 1e-5  # looser than the default tolerances of any LP solver


def risk_bounds(
    problem: Problem,
    coef: ArrayLike,
    intercept: float = 0.0,
    solver: Any = "highs",
    options: Mapping[str, Any] | None = None,
    *,
    tee: bool = False,
    time_limit: float | None = None,
) -> RiskBounds:
    """The lowest and the highest error rate of a classifier over the distributions in the problem's ball.

    A row on the decision boundary counts as wrong in the worst case and as right in the best case. For many
    radii at once, use ``RiskCurve``.

    Args:
        solver: ``"native"`` for the closed form, or the name or object of any Pyomo solver for LPs.
        options: The LP solver's own options.
        tee: Whether to show the LP solver's log.
        time_limit: Seconds for each of the two LPs.
    """
    stopwatch = Stopwatch()
    native = isinstance(solver, str) and solver == "native"
    if native and options:
        raise InputError("The native risk solver is a closed form, and takes no options.")
    if time_limit is not None:
        time_limit = checks.positive("time_limit", time_limit)
    with (stopwatch if native else Stopwatch()).phase("solve"):
        curve = RiskCurve(problem, coef, intercept)
        exact = {"worst": curve.worst(problem.radius), "best": curve.best(problem.radius)}
    if native:
        return RiskBounds(
            exact["best"], curve.empirical, exact["worst"], problem.radius, solver, stopwatch.timing()
        )

    from ..formulations.exclusive import exclusive
    from ..formulations.risk_lp import BOUNDS, build_risk_model
    from .backend import Backend
    from .tuning import risk_options

    backend = Backend(solver, options, tee)
    found = {}
    for bound in BOUNDS:
        with exclusive():
            with stopwatch.phase("build"):
                model = build_risk_model(problem, coef, intercept, bound)
            stop = backend.solve(model, risk_options(backend, problem), time_limit, stopwatch)
            found[bound] = model.objective() if stop.converged else math.nan
        if not abs(found[bound] - exact[bound]) <= _AGREEMENT:
            raise SolveError(
                f"{backend.name} stopped ({stop.termination}) away from the {bound} error rate, which is "
                f"{exact[bound]:.6g} in closed form. Check its options, or use the native risk solver."
            )
        if abs(found[bound] - exact[bound]) <= _ROUNDING:  # so that 0 is 0, and not 1e-17
            found[bound] = exact[bound]
    # A solver's tolerance may widen the range, but never narrow it.
    best = max(min(found["best"], exact["best"]), 0.0)
    worst = min(max(found["worst"], exact["worst"]), 1.0)
    return RiskBounds(best, curve.empirical, worst, problem.radius, backend.name, stopwatch.timing())
