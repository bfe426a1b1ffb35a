"""What the benchmark can time, and the package's own calls. Other people's are in ``peers``."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ...core.arrays import Vector
from ...core.problem import Problem
from ...core.results import Solution, Timing
from ...solvers.dispatch import solve, solve_path
from ...solvers.risk import risk_bounds
from ...solvers.vanishing import vanishing_radius

PATH_RADII = 20
# The tasks. Methods of one task compute the same thing, so they compete in one performance profile.
FIT, SWEEP, RISK, PLAIN = "training problem", f"{PATH_RADII} radii", "risk bounds", "not robust"


@dataclass(frozen=True)
class Answer:
    """What a timed call returns. Counts and times that the solver does not report are NaN.

    Coefficients are judged afterwards, by their duality gap. A call that fits none gives its own ``error``,
    and one that fits another objective gives ``own_gap``, which is called after the timing.
    """

    coef: Vector | None = None
    intercept: Any = 0.0
    iterations: float = math.nan
    build_seconds: float = math.nan
    solve_seconds: float = math.nan
    error: float = math.nan
    own_gap: Callable[[], float] | None = None


Options: TypeAlias = Mapping[str, Any]
TimedCall: TypeAlias = Callable[[float], Answer]  # takes the tolerance


@dataclass(frozen=True)
class Method:
    """One way to do a task.

    Args:
        prepare: Takes the problem and the user's options, does what is not timed, and returns what is.
        task: One of the tasks above.
        packages: The distributions that it needs. Their versions are recorded.
        variants: The ``cases.VARIANTS`` that it models, or None for all. It skips the others.
        tolerances: Multiples of the gap that is asked for. A solver's own tolerance is not our gap, so they
            are tried in turn, and only the loosest that reaches the gap is timed.
        obstacle: Takes the problem and the memory limit, and says why the method cannot run, if it cannot.
    """

    prepare: Callable[..., TimedCall]
    task: str = FIT
    packages: tuple[str, ...] = ()
    variants: tuple[str, ...] | None = None
    tolerances: tuple[float, ...] = (1,)
    obstacle: Callable[[Problem, float], str | None] | None = None


def _phases(timings: Sequence[Timing]) -> dict[str, Any]:
    """Building includes translating the Pyomo model into the solver's own form."""
    return {
        "build_seconds": sum(timing.get("build", 0) + timing.get("translate", 0) for timing in timings),
        "solve_seconds": sum(timing.get("solve", 0) for timing in timings),
    }


def _timed_fits(problem: Problem, fits: Callable[[Problem, float], list[Solution]]) -> TimedCall:
    labels, weights = problem.labels, problem.weights if np.ptp(problem.weights) else None

    def call(tol: float) -> Answer:
        # Checking the data is a part of the whole call, as it is for the peers.
        solutions = fits(problem.with_sample(problem.X, labels, weights), tol)
        iterations = sum(math.nan if fit.iterations is None else fit.iterations for fit in solutions)
        phases = _phases([fit.timing for fit in solutions])
        return Answer(solutions[-1].coef, solutions[-1].intercept, iterations, **phases)

    return call


def _radii(problem: Problem) -> Vector:
    return np.geomspace(vanishing_radius(problem), problem.radius, PATH_RADII)


def one_fit(problem: Problem, options: Options, solver: str) -> TimedCall:
    return _timed_fits(problem, lambda fresh, tol: [solve(fresh, solver, tol, options)])


def warm_path(problem: Problem, options: Options, solver: str) -> TimedCall:
    radii = _radii(problem)
    return _timed_fits(problem, lambda fresh, tol: solve_path(fresh, radii, None, solver, tol, options))


def cold_path(problem: Problem, options: Options, solver: str) -> TimedCall:
    radii = _radii(problem)
    return _timed_fits(
        problem, lambda fresh, tol: [solve(fresh.replace(radius=r), solver, tol, options) for r in radii]
    )


def risk_programs(problem: Problem, options: Options, solver: str) -> TimedCall:
    """(10a) and (10b) for the problem's optimal classifier. The error is against the closed form."""
    fit = solve(problem, "native")
    exact = risk_bounds(problem, fit.coef, fit.intercept, "native")

    def call(tol: float) -> Answer:
        found = risk_bounds(problem, fit.coef, fit.intercept, solver, options)
        error = max(abs(found.best - exact.best), abs(found.worst - exact.worst))
        return Answer(error=error, **_phases([found.timing]))

    return call


# By the suffix of a solver's name. Their ``prepare`` also takes that name.
MODES = {
    "": Method(one_fit),
    "path": Method(warm_path, SWEEP),
    "cold": Method(cold_path, SWEEP),
    "risk": Method(risk_programs, RISK),
}
