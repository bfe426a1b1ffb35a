"""The final fit of an analysis, the kappa that states it as (7), and the solves that the paper times."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from ...core.boundary import boundary_of
from ...core.decision import Decision
from ...core.problem import Problem
from ...core.results import PAPER_SECONDS, Solution, Stopwatch
from ...learning.resampling import fit_path
from ...solvers.dispatch import solve
from ...support.errors import NoOptimumError, SolveError
from .settings import Settings

Tell: TypeAlias = Callable[[Iterable[str]], None]

# The gap bounds the objective, in which a rare category weighs little. Its coefficient needs a far smaller
# gap for the digits that are printed. IPOPT overshoots the tolerance anyway; the native solver stops at it.
POLISH_FACTORS = (1e-4, 1e-5)  # of the tolerance, tried in turn, as the second may be out of reach
POLISH_FLOOR = 1e-11  # a much smaller gap is lost in rounding, and trying for it is slow on tall data
POLISH_STEPS = 10  # a polish that succeeds takes a few; this limits the cost of one that cannot
# With K > 2 classes, the proof of so small a gap can take rows x K x coefficients^2 operations, which no
# limit on steps or seconds interrupts. Past this many, the fit stays at the tolerance.
POLISH_OPERATIONS = 1e9
# Room above the furthest row, so that no flip pays for any solver's slightly different coefficients either.
KAPPA_HEADROOM = 1.25


def _can_polish(problem: Problem) -> bool:
    operations = problem.n_rows * problem.n_classes * math.prod(problem.coef_shape) ** 2
    return problem.n_classes == 2 or operations <= POLISH_OPERATIONS


def kappa_without_flips(problem: Problem) -> float:
    """A round kappa at which (7) has the same optimum and risk curve as (3), or inf if there is none.

    A flip gains the row's margin for the price of kappa, and a move gains the dual norm per unit. So no flip
    pays once kappa exceeds every row's distance from the boundary. The optimum of (3) then keeps its value
    in (7), which no other coefficients can beat. There is no such kappa if moves cannot change the score, or
    if (3) has no optimum. With whole categories a flip can also follow a change of level, so none is sought.
    """
    if problem.ball.categories:
        return math.inf
    tol = 1e-8 if _can_polish(problem) else 1e-6
    (fit,) = fit_path(problem, [problem.radius], [math.inf], tol=tol, excused=SolveError)
    if fit.status in ("no_optimum", "unattained") or not problem.ball.dual_norm(fit.coef):
        return math.inf
    rows = np.flatnonzero(problem.weights > 0)
    boundary = boundary_of(problem.replace(kappa=math.inf), fit.coef, fit.intercept, Decision())
    reach = np.abs(boundary.margins[rows]).max() / boundary.dual_norm
    # With more classes, the scores of some pairs differ less steeply, so their faces are further away.
    least = KAPPA_HEADROOM * float(
        max(reach, boundary.distances[rows].max(), boundary.corrections(rows).max())
    )
    if least == math.inf:
        return least
    decade = math.floor(math.log10(least))
    return next(kappa for step in (1, 2, 5, 10) if (kappa := float(f"{step}e{decade}")) >= least)


def final_fit(
    problem: Problem, solver: Any, settings: Settings, stopwatch: Stopwatch, tell: Tell
) -> Solution:
    """The certified fit: from the settings' .sol file, or by this solver."""
    if settings.solution is not None:
        from ...solvers.sol_file import read_solution

        return read_solution(problem, settings.solution, settings.tol)
    start = time.perf_counter()
    try:
        solution = _solve(problem, solver, settings)
    except SolveError as error:
        asked = settings.solver is not None or settings.solver_options or settings.time_limit
        if asked or solver == "native" or isinstance(error, NoOptimumError):
            raise
        stopwatch.add("abandoned solve", time.perf_counter() - start)
        tell(["IPOPT, the default solver, did not reach a proved optimum, so the native solver takes over."])
        solution = _solve(problem, "native", settings)
    return _polished(problem, solution, settings, stopwatch) if solution.solver == "native" else solution


def _solve(problem: Problem, solver: Any, settings: Settings) -> Solution:
    return solve(
        problem, solver, settings.tol, settings.solver_options, settings.tee, time_limit=settings.time_limit
    )


def _polished(problem: Problem, fit: Solution, settings: Settings, stopwatch: Stopwatch) -> Solution:
    """The native fit at the smallest of the tighter gaps that can be proved in the time left."""
    if not _can_polish(problem):
        return fit
    deadline = time.perf_counter() + (settings.time_limit or math.inf) - fit.timing.total
    # With categories a polish takes further rounds, each of about as many steps as the fit.
    options = {"max_iter": POLISH_STEPS * (fit.iterations or 1) if problem.ball.categories else POLISH_STEPS}
    with stopwatch.phase("polish"), suppress(SolveError):
        for factor in POLISH_FACTORS:
            tol, seconds = max(factor * settings.tol, POLISH_FLOOR), deadline - time.perf_counter()
            if fit.optimal and (fit.gap or 0.0) > tol and seconds > 0:
                finer = solve(problem, "native", tol, options, settings.tee, time_limit=seconds, start=fit)
                iterations = (fit.iterations or 0) + (finer.iterations or 0)
                fit = replace(finer, tol=fit.tol, iterations=iterations, timing=fit.timing)
    return fit


@dataclass(frozen=True)
class SolveTime:
    """How long one of the paper's problems took here: building, solving and checking it."""

    equation: str
    solver: str
    seconds: float
    status: str

    @classmethod
    def of(cls, solution: Solution) -> SolveTime:
        return cls(solution.equation, solution.solver, solution.timing.total, solution.status)

    @property
    def paper_seconds(self) -> float:
        return PAPER_SECONDS[self.equation]


def time_special_cases(problem: Problem, solver: Any, settings: Settings) -> list[SolveTime]:
    """Solve (2) and (3) on the problem's rows, where the problem is not that case itself."""
    times: list[SolveTime] = []
    for case in (problem.replace(radius=0.0), problem.replace(kappa=math.inf)):
        equation, start = case.ball.equation, time.perf_counter()
        if equation in (problem.ball.equation, *(timed.equation for timed in times)):
            continue
        try:
            times.append(SolveTime.of(_solve(case, solver, settings)))
        except SolveError as error:  # plain regression often has no optimum, which must not cost the fit
            status = "no_optimum" if isinstance(error, NoOptimumError) else "uncertified"
            name = error.solution.solver if error.solution else str(solver)
            times.append(SolveTime(equation, name, time.perf_counter() - start, status))
    return times
