"""The range of a classifier's error rate over the ball: (10a) and (10b), as LPs or in closed form."""

from __future__ import annotations

import dataclasses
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
# From this many rows HiGHS starts at the closed form's basis. From nothing it takes a pivot for each row,
# and each pivot touches every row. It still proves the optimum itself, and pivots away from a wrong start.
WARM_START_ROWS = 2000


def risk_bounds(
    problem: Problem,
    coef: ArrayLike,
    intercept: Any = 0.0,
    solver: Any = "highs",
    options: Mapping[str, Any] | None = None,
    *,
    threshold: float = 0.5,
    error_costs: Any = (1, 1),
    tee: bool = False,
    time_limit: float | None = None,
) -> RiskBounds:
    """The lowest and the highest error rate of a classifier over the distributions in the problem's ball.

    A row on the decision boundary counts as wrong in the worst case and as right in the best case. For many
    radii at once, use ``RiskCurve``. With more than two classes the lowest is a bound on the safe side.

    Args:
        solver: ``"native"`` for the closed form, or the name or object of any Pyomo solver for LPs.
        options: The LP solver's own options.
        threshold: The probability above which a row is predicted positive.
        error_costs: The cost of a false positive and of a false negative, which make the error rates
            expected costs. They do not set the threshold.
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
        curve = RiskCurve(problem, coef, intercept, threshold=threshold, error_costs=error_costs)
        closed = curve.bounds(problem.radius)
    if native:
        return dataclasses.replace(closed, timing=stopwatch.timing())

    from ..formulations.exclusive import exclusive
    from ..formulations.risk_lp import BOUNDS, risk_model
    from .backend import Backend
    from .tuning import risk_options

    backend = Backend(solver, options, tee)
    exact, found = {"worst": closed.worst, "best": closed.best}, {}
    top = max(closed.error_costs)  # the unit of cost, to suit the solver's tolerances
    warm = backend.is_a("highs") and problem.n_rows >= WARM_START_ROWS and problem.radius > 0
    for bound in BOUNDS:
        with exclusive():
            with stopwatch.phase("build"):
                model = risk_model(
                    curve.boundary, bound, top, curve.slope(problem.radius, bound) if warm else None
                )
            stop = backend.solve(model, risk_options(backend, problem), time_limit, stopwatch)
            found[bound] = top * model.objective() if stop.converged else math.nan
        if not abs(found[bound] - exact[bound]) <= _AGREEMENT * top:
            raise SolveError(
                f"{backend.name} stopped ({stop.termination}) away from the {bound} error rate, which is "
                f"{exact[bound]:.6g} in closed form. Check its options, or use the native risk solver."
            )
        if abs(found[bound] - exact[bound]) <= _ROUNDING * top:  # so that 0 is 0, and not 1e-17
            found[bound] = exact[bound]
    # A solver's tolerance may widen the range, but never narrow it.
    best = max(min(found["best"], exact["best"]), 0.0)
    worst = min(max(found["worst"], exact["worst"]), top)
    return dataclasses.replace(closed, best=best, worst=worst, solver=backend.name, timing=stopwatch.timing())
