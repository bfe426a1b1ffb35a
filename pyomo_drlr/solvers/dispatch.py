"""Hand a problem to the solver that was asked for, and judge what comes back."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.certificate import check
from ..core.problem import Problem
from ..core.results import Certificate, Solution, Stopwatch
from ..support import checks
from ..support.errors import InputError
from .attempt import Attempt
from .defaults import is_linear
from .native import driver as native
from .vanishing import vanishing_radius
from .verdict import judge, witness


def solve(
    problem: Problem,
    solver: Any = None,
    tol: float = 1e-6,
    options: Mapping[str, Any] | None = None,
    tee: bool = False,
    *,
    model: Any = None,
    time_limit: float | None = None,
    start: Solution | None = None,
) -> Solution:
    """Solve (7) and prove the answer.

    Args:
        problem: The sample and the ball.
        solver: ``ipopt``, ``cyipopt``, ``native``, or any solver name or object that Pyomo knows. By default
            ``ipopt``, or ``highs`` where the hinge loss makes the problem linear.
        tol: The largest duality gap that counts as optimal.
        options: The solver's own options.
        tee: Whether to print the solver's log.
        model: A model from ``build_model(problem)``, edited or not, to solve in place of a new one.
            Its ``radius`` and ``kappa`` replace the problem's.
        time_limit: Seconds after which the solver stops.
        start: A solution on the same features, from which the native solver starts.

    Raises:
        SolveError: The gap exceeds ``tol``. The error's ``solution`` holds the point reached.
        NoOptimumError: The classes are separable at radius 0, or by frozen features where no label may flip.
    """
    if model is not None:
        from .pyomo_runner import problem_of

        problem = problem_of(problem, model)
    if solver is None:
        solver = "highs" if is_linear(problem) else "ipopt"
    return next(_solutions([problem], solver, tol, options, tee, model, time_limit, start))


def solve_path(
    problem: Problem,
    radii: ArrayLike | None = None,
    kappas: ArrayLike | None = None,
    solver: Any = "native",
    tol: float = 1e-6,
    options: Mapping[str, Any] | None = None,
) -> list[Solution]:
    """Solve the problem at each kappa and, within it, at each radius, and return them in that order.

    The native solver starts each fit from the last, and a Pyomo solver reuses its model. By default kappa
    is the problem's own, and 20 radii fall by equal factors from ``vanishing_radius`` to a thousandth of it.
    """
    problems: list[Problem] = []
    order: list[int] = []
    for kappa in (
        [problem.kappa]
        if kappas is None
        else kappas
        if isinstance(kappas, list | tuple)
        else np.ravel(kappas)
    ):
        base = problem.replace(kappa=kappa)
        grid = vanishing_radius(base) * np.geomspace(1, 1e-3, 20) if radii is None else np.ravel(radii)
        balls = [base.replace(radius=radius) for radius in grid]
        order += sorted(
            range(len(problems), len(problems) + len(balls)), key=lambda i: -balls[i - len(problems)].radius
        )
        problems += balls
    found = _solutions([problems[i] for i in order], solver, tol, options, False, None, None, None)
    solutions = dict(zip(order, found, strict=True)) if order else {}
    return [solutions[i] for i in range(len(problems))]


def certify(problem: Problem, coef: ArrayLike, intercept: Any = 0.0) -> Certificate:
    """Say how far coefficients from anywhere are from the optimum.

    The bound comes from a near-optimal dual point, so the gap is the true distance to within about 1e-9.
    """
    beta, offset = problem.classifier(coef, intercept)
    if np.any(offset) and not problem.fit_intercept:
        raise InputError(f"The problem has no intercept, so {offset} is not a solution of it. Pass 0.")
    if problem.constraints and len(broken := problem.constraints.broken(beta)):
        raise InputError(
            f"These coefficients break {problem.constraints.names(broken, problem.feature_names)}."
        )
    return check(problem, beta, offset, witness(problem, 1e-9))


def check_tol(tol: Any) -> float:
    return checks.in_range("tol", tol, lambda gap: 0 < gap < math.inf, "positive and finite")


def _solutions(
    problems: Sequence[Problem],
    solver: Any,
    tol: float,
    options: Mapping[str, Any] | None,
    tee: bool,
    model: Any,
    time_limit: float | None,
    start: Solution | None,
) -> Iterator[Solution]:
    tol = check_tol(tol)
    if time_limit is not None:
        time_limit = checks.positive("time_limit", time_limit)
    stopwatch = Stopwatch()
    settings: dict[str, Any] = {"tol": tol, "options": options, "tee": tee, "time_limit": time_limit}
    attempts: Iterator[Attempt]
    if isinstance(solver, str) and solver == "native":
        if model is not None:
            raise InputError("The native solver cannot solve a Pyomo model. Use solver='ipopt' with model=.")
        attempts = native.attempts(problems, start=start, stopwatch=stopwatch, **settings)
    else:
        from . import pyomo_runner

        attempts = pyomo_runner.attempts(problems, solver, model=model, stopwatch=stopwatch, **settings)
    for problem, attempt in zip(problems, attempts, strict=True):
        yield judge(problem, attempt, tol, stopwatch)
