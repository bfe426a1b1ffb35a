"""How each of Pyomo's interfaces takes options and a time limit, and how it reports a result."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pyomo.contrib.solver.common.base import LegacySolverWrapper, SolverBase
from pyomo.contrib.solver.common.results import SolutionStatus, TerminationCondition
from pyomo.contrib.solver.common.util import NoDualsError
from pyomo.opt import OptSolver, check_optimal_termination
from pyomo.opt.solver import SystemCallSolver

from ..formulations.readback import active_objective
from ..formulations.training import Model
from ..support.errors import InputError
from ..support.wording import option

# The older interfaces accept ``timelimit`` from any caller, but only those of CBC, GLPK, SCIP and the CPLEX
# executable pass it on. The direct ones ignore it, and the rest kill the solver, which loses its last point.
_TIME_OPTIONS = {
    "ipopt": "max_cpu_time",
    "gurobi": "TimeLimit",
    "cplex": "timelimit",
    "mosek": "dparam.optimizer_max_time",
    "xpress": "timelimit",
    "baron": "MaxTime",
    "cuopt": "time_limit",
}


@dataclass(frozen=True)
class Stop:
    """Why a solver stopped.

    Attributes:
        has_point: Whether it left a point in the model.
        incumbent: Whether it calls that point feasible, and did not stop for an error or an unbounded model.
        bound: Its own bound on the optimum, if it has a finite one.
    """

    termination: str
    converged: bool = False
    iterations: int | None = None
    has_point: bool = True
    incumbent: bool = False
    bound: float | None = None
    translate_time: float = 0.0


def is_a(solver: Any, family: str) -> bool:
    """Whether this is some interface to the program ``family``, such as "ipopt"."""
    names = [str(getattr(solver, "name", "")), *(kind.__name__ for kind in type(solver).__mro__)]
    return family in " ".join(names).lower()


def own_options(solver: Any) -> dict[str, Any]:
    """The options that were set on a solver object."""
    own = solver.config.solver_options if isinstance(solver, SolverBase) else getattr(solver, "options", {})
    return dict(own.items())


def call(solver: Any, model: Model, options: dict[str, Any], tee: bool, time_limit: float | None) -> Stop:
    """Solve, and load the last point with its duals."""
    if isinstance(solver, SolverBase):
        return _call_modern(solver, model, options, tee, time_limit)
    if hasattr(solver, "CONFIG") and "load_solutions" not in solver.CONFIG:
        return _call_in_place(solver, model, options, tee, time_limit)
    if hasattr(solver, "set_instance"):
        solver.set_instance(model)
    results = solver.solve(model, load_solutions=False, tee=tee, **_keywords(solver, options, time_limit))
    if not len(results.solution) or results.solver.status == "error":
        return Stop(str(results.solver.termination_condition), has_point=False)
    model.solutions.load_from(results)
    return _legacy_stop(model, results)


def _call_modern(
    solver: Any, model: Model, options: dict[str, Any], tee: bool, time_limit: float | None
) -> Stop:
    if isinstance(solver, LegacySolverWrapper):  # it would keep our settings on the user's object
        solver = super(LegacySolverWrapper, solver)
    results = solver.solve(
        model,
        solver_options=options,
        load_solutions=False,
        raise_exception_on_nonoptimal_result=False,
        **({"tee": True} if tee else {}),
        **({} if time_limit is None else {"time_limit": time_limit}),
    )
    condition, extra, loader = (
        results.termination_condition,
        results.extra_info.value(),
        results.solution_loader,
    )
    if condition == TerminationCondition.interrupted:  # the solver caught Ctrl-C
        raise KeyboardInterrupt
    termination = extra.get("message", condition.name)
    if results.solution_status == SolutionStatus.noSolution or not loader.get_number_of_solutions():
        return Stop(termination, has_point=False)
    loader.load_vars()
    with suppress(NotImplementedError, NoDualsError):  # SCIP, for one, has no duals
        loader.load_import_suffixes()
    return Stop(
        termination,
        converged=condition == TerminationCondition.convergenceCriteriaSatisfied,
        iterations=extra.get("iteration_count"),
        incumbent=results.solution_status == SolutionStatus.feasible and not _failed(condition.name),
        bound=_finite(results.objective_bound),
        translate_time=results.timing_info.value().get("translate_time") or 0.0,
    )


def _call_in_place(
    solver: Any, model: Model, options: dict[str, Any], tee: bool, time_limit: float | None
) -> Stop:
    """MindtPy, GDPopt and multistart call other solvers, take keywords, and load their own answer."""
    settings: dict[str, Any] = {"tee": True} if tee and "tee" in solver.CONFIG else {}
    if time_limit is not None:
        if "time_limit" not in solver.CONFIG:
            raise _no_time_limit(solver)
        settings["time_limit"] = math.ceil(time_limit)
    return _legacy_stop(model, solver.solve(model, **{**settings, **options}))


def _keywords(solver: Any, options: dict[str, Any], time_limit: float | None) -> dict[str, Any]:
    """The options and the time limit, as the ``solve`` of this older interface takes them."""
    seconds = None if time_limit is None else math.ceil(time_limit)
    if is_a(solver, "gams"):  # its keywords go to the writer, which knows neither options nor timelimit
        if seconds is None:
            return options
        given = options.get("add_options") or options.get("io_options", {}).get("add_options") or ()
        return {**options, "add_options": [f"option reslim={seconds};", *given]}
    if not isinstance(solver, OptSolver):  # APPSI's solve resets the object's own limit unless it is passed
        limit = time_limit or getattr(getattr(solver, "config", None), "time_limit", None)
        return {"options": options, **({"timelimit": limit} if limit else {})}
    if seconds is None:
        return {"options": options}
    for family, name in _TIME_OPTIONS.items():
        if is_a(solver, family):
            return {"options": {name: time_limit if family == "ipopt" else seconds, **options}}
    if isinstance(solver, SystemCallSolver):
        return {"options": options, "timelimit": seconds}
    raise _no_time_limit(solver)


def _legacy_stop(model: Model, results: Any) -> Stop:
    termination = str(results.solver.termination_condition)
    bound, reached = _finite(results.problem.lower_bound), _finite(results.problem.upper_bound)
    if not active_objective(model).is_minimizing():
        bound, reached = reached, bound
    incumbent = reached is not None and not _failed(termination)
    return Stop(termination, check_optimal_termination(results), incumbent=incumbent, bound=bound)


def _failed(condition: str) -> bool:
    return any(word in condition.lower() for word in ("unbounded", "infeasible", "error", "failure"))


def _finite(value: Any) -> float | None:
    return float(value) if isinstance(value, int | float) and math.isfinite(value) else None


def _no_time_limit(solver: Any) -> InputError:
    return InputError(
        f"Pyomo's interface {type(solver).__name__} takes no time limit. Leave out {option('time_limit')}, "
        "and set a limit among the solver's own options."
    )
