"""One way to call every Pyomo solver, whichever of Pyomo's interfaces it has."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from subprocess import TimeoutExpired
from typing import Any

import pyomo.core as pyo
from pyomo.contrib.solver.common.base import LegacySolverWrapper, SolverBase
from pyomo.contrib.solver.common.results import SolutionStatus, TerminationCondition
from pyomo.contrib.solver.common.util import IncompatibleModelError, NoDualsError
from pyomo.opt import check_optimal_termination

from ..core.results import Stopwatch
from ..formulations.exclusive import exclusive, one_line, quiet_pyomo
from ..formulations.training import Model
from ..support.errors import DRLRError, InputError, SolveError
from .registry import find_solver


@dataclass(frozen=True)
class Stop:
    """Why a solver stopped. Its last point is in the model."""

    termination: str
    converged: bool
    iterations: int | None = None


class Backend:
    """A Pyomo solver that is known to be available, with the user's options for it."""

    def __init__(self, solver: Any, options: Mapping[str, Any] | None = None, tee: bool = False) -> None:
        if options is not None and not isinstance(options, Mapping):
            raise InputError(f"options must be a dict of the solver's own options, not {options!r}.")
        with exclusive():
            self.name, self._solver = find_solver(solver)
            numbers = self._solver.version() if hasattr(self._solver, "version") else None
        self.version = ".".join(map(str, (numbers or ())[:3])) or "unknown"
        self._modern = isinstance(self._solver, SolverBase)
        own = self._solver.config.solver_options if self._modern else getattr(self._solver, "options", {})
        self.options = {**dict(own.items()), **(options or {})}
        self._tee = tee

    def is_a(self, family: str) -> bool:
        """Whether it is some interface to this program, such as "ipopt"."""
        return family in f"{getattr(self._solver, 'name', '')} {type(self._solver).__name__}".lower()

    def solve(
        self, model: Model, defaults: Mapping[str, Any], time_limit: float | None, stopwatch: Stopwatch
    ) -> Stop:
        """Solve, and load the last point with its duals. The user's options override the ``defaults``."""
        options = {**defaults, **self.options}
        if isinstance(duals := model.component("dual"), pyo.Suffix) and duals.import_enabled():
            duals.clear()  # a solver without duals must not leave those of the last one
        with exclusive(), stopwatch.phase("solve"), quiet_pyomo():
            try:
                if self._modern:
                    return self._solve_modern(model, options, time_limit, stopwatch)
                if hasattr(self._solver, "CONFIG") and "load_solutions" not in self._solver.CONFIG:
                    return self._solve_in_place(model, options, time_limit)
                return self._solve_legacy(model, options, time_limit)
            except (DRLRError, BrokenPipeError, MemoryError):
                raise
            except IncompatibleModelError as error:
                raise self._refusal(one_line(error)) from None
            except TimeoutExpired:
                raise self._no_point("maxTimeLimit") from None
            except Exception as error:  # each interface has errors of its own
                if re.search("nonlinear (term|expression)", str(error), re.IGNORECASE):
                    raise self._refusal("it is nonlinear") from error
                raise SolveError(
                    f"{self.name} failed: {one_line(error)}. Check its options and its log."
                ) from error

    def _solve_modern(
        self, model: Model, options: dict[str, Any], time_limit: float | None, stopwatch: Stopwatch
    ) -> Stop:
        solver = self._solver
        if isinstance(solver, LegacySolverWrapper):  # it would keep our settings on the user's object
            solver = super(LegacySolverWrapper, solver)
        results = solver.solve(
            model,
            solver_options=options,
            load_solutions=False,
            raise_exception_on_nonoptimal_result=False,
            **({"tee": True} if self._tee else {}),
            **({} if time_limit is None else {"time_limit": time_limit}),
        )
        if results.termination_condition == TerminationCondition.interrupted:  # the solver caught Ctrl-C
            raise KeyboardInterrupt
        if translating := results.timing_info.value().get("translate_time"):
            stopwatch.add("translate", translating)
            stopwatch.add("solve", -translating)
        extra, loader = results.extra_info.value(), results.solution_loader
        termination = extra.get("message", results.termination_condition.name)
        if results.solution_status == SolutionStatus.noSolution or not loader.get_number_of_solutions():
            raise self._no_point(termination)
        loader.load_vars()
        with suppress(NotImplementedError, NoDualsError):  # SCIP, for one, has no duals
            loader.load_import_suffixes()
        converged = results.termination_condition == TerminationCondition.convergenceCriteriaSatisfied
        return Stop(termination, converged, extra.get("iteration_count"))

    def _solve_legacy(self, model: Model, options: dict[str, Any], time_limit: float | None) -> Stop:
        limit = {} if time_limit is None else {"timelimit": math.ceil(time_limit)}
        if limit and self.is_a("ipopt"):  # at its timelimit Pyomo kills IPOPT, and the last point is lost
            limit, options = {}, {"max_cpu_time": time_limit, **options}
        if hasattr(self._solver, "set_instance"):
            self._solver.set_instance(model)
        results = self._solver.solve(model, load_solutions=False, tee=self._tee, options=options, **limit)
        termination = str(results.solver.termination_condition)
        if not len(results.solution) or results.solver.status == "error":
            raise self._no_point(termination)
        model.solutions.load_from(results)
        return Stop(termination, check_optimal_termination(results))

    def _solve_in_place(self, model: Model, options: dict[str, Any], time_limit: float | None) -> Stop:
        """MindtPy and its kin call other solvers, take options as keywords, and load their own answer."""
        common = {"tee": self._tee, "time_limit": time_limit and math.ceil(time_limit)}
        settings = {name: value for name, value in common.items() if value and name in self._solver.CONFIG}
        results = self._solver.solve(model, **{**settings, **options})
        return Stop(str(results.solver.termination_condition), check_optimal_termination(results))

    def _refusal(self, reason: str) -> InputError:
        remedy = "Restate it, or use scip_direct for integers" if self.is_a("ipopt") else "Use ipopt"
        return InputError(f"{self.name} cannot solve this model: {reason}. {remedy}.")

    def _no_point(self, termination: str) -> SolveError:
        return SolveError(
            f"{self.name} found no solution ({termination}). Check the model, options and limits."
        )
