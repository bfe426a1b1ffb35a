"""Which solvers an analysis uses, and refusing those that cannot work before any time is spent."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Any

from ...core.problem import Problem
from ...formulations.size import check_memory, risk_bytes, training_bytes
from ...solvers.defaults import default_solvers
from ...solvers.dispatch import solve
from ...solvers.risk import risk_bounds
from ...support.errors import InputError, SolveError
from ...support.wording import option
from .settings import Settings


def try_solvers(settings: Settings) -> None:
    """Refuse a solver that is unknown, missing, unfit for the model or given a wrong option, on four rows."""
    if settings.solution is not None and not Path(settings.solution).is_file():
        raise InputError(f"There is no file {settings.solution} to read the solution from.")
    problem = Problem([[0], [1], [2], [3]], [0, 1, 0, 1], 0.01, 1, settings.norm)
    with suppress(SolveError):  # limits and tolerances are judged on the real problem
        if settings.solver is not None or settings.solver_options:
            solver = "ipopt" if settings.solver is None else settings.solver
            solve(problem, solver, settings.tol, settings.solver_options, time_limit=1.0)
    with suppress(SolveError):
        if settings.risk_solver is not None:
            risk_bounds(problem, [1.0], solver=settings.risk_solver)


def choose_solvers(problem: Problem, settings: Settings) -> tuple[Any, Any]:
    """The solvers of the fit and of the risk bounds: those named, or else the defaults for this size."""
    solver, risk_solver = default_solvers(problem)
    if settings.solver is not None:
        solver = settings.solver
    elif settings.solver_options:
        solver = "ipopt"  # the options were checked as IPOPT's, and mean nothing to another solver
    risk_solver = risk_solver if settings.risk_solver is None else settings.risk_solver
    if solver != "native":
        check_memory(training_bytes(problem), option("solver", "native"))
    if risk_solver != "native":
        check_memory(risk_bytes(problem), option("risk_solver", "native"))
    if settings.with_model or settings.solution is not None:
        try:
            check_memory(training_bytes(problem), option("save"))
        except InputError as error:
            raise InputError(f"Too large to export, print or read back. {error}") from None
    return solver, risk_solver
