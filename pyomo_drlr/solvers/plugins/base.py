"""What the plug-ins share: translating the model, and turning a library's arrays into Pyomo's results."""

from __future__ import annotations

import datetime
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from pyomo.common.collections import ComponentMap
from pyomo.contrib.solver.common.base import SolverBase
from pyomo.contrib.solver.common.results import Results, SolutionStatus, TerminationCondition
from pyomo.contrib.solver.common.solution_loader import NoSolutionSolutionLoader, SolutionLoader
from pyomo.contrib.solver.common.util import NoOptimalSolutionError
from pyomo.core import Suffix

from ...core.arrays import Vector
from ...formulations.exclusive import exclusive
from ...formulations.program import Program, translate
from ...formulations.training import Model
from ...support.errors import InputError


@dataclass(frozen=True, eq=False)
class Point:
    """Values for a program's variables. A dual or a reduced cost is the objective's slope in that bound."""

    x: Vector
    objective: float
    duals: Vector
    reduced_costs: Vector


@dataclass(frozen=True, eq=False)
class Run:
    """Why a library stopped, in its ``words`` and in Pyomo's, and where."""

    words: str
    termination: TerminationCondition
    status: SolutionStatus = SolutionStatus.noSolution
    iterations: int = 0
    point: Point | None = None


def refused_option(library: str, name: str, value: Any) -> InputError:
    return InputError(
        f"{library} does not accept the option {name}={value!r}. Check it in {library}'s manual."
    )


@contextmanager
def deferred_interrupt() -> Iterator[list[int]]:
    """Collect Ctrl-C in a list, and act on it at the end. A library would swallow the exception."""
    signals: list[int] = []
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield signals
        return
    signal.signal(signal.SIGINT, lambda number, _: signals.append(number))
    try:
        yield signals
    finally:
        signal.signal(signal.SIGINT, handler)
        if signals:
            signal.raise_signal(signal.SIGINT)


class ProgramSolver(SolverBase):
    """A solver of translated models.

    Results have ``extra_info.iteration_count``, ``extra_info.message`` and ``timing_info.translate_time``.
    """

    # The suffixes, if any, in which the library returns the multipliers of lower and of upper bounds.
    bound_suffixes: tuple[str, ...] = ()

    def prepare(self, program: Program) -> Any:
        """The program in the library's own form. Raises ``IncompatibleModelError`` if there is none."""
        raise NotImplementedError

    def run(self, program: Program, prepared: Any, config: Any) -> Run:
        raise NotImplementedError

    def solve(self, model: Model, **settings: Any) -> Results:
        config = self.config(value=settings, preserve_implicit=True)
        results = Results()
        results.timing_info.start_timestamp = datetime.datetime.now(datetime.UTC)
        with exclusive():
            start = time.perf_counter()
            program = translate(model)
            prepared = self.prepare(program)
            results.timing_info.translate_time = spent = time.perf_counter() - start
            # `pyomo solve` passes a time limit of 0 to mean none.
            config.time_limit = max(config.time_limit - spent, 1e-9) if config.time_limit else None
            run = _settled(program) or self.run(program, prepared, config)
        results.timing_info.wall_time = time.perf_counter() - start
        results.solver_name, results.solver_version, results.solver_config = self.name, self.version(), config
        results.termination_condition, results.solution_status = run.termination, run.status
        results.extra_info.iteration_count, results.extra_info.message = run.iterations, run.words
        stopped = f"{self.name} stopped with: {run.words}."
        if run.point is None:
            results.solution_loader = NoSolutionSolutionLoader(model, stopped)
        else:
            results.solution_loader = _Loader(model, program, run.point, self.bound_suffixes)
            if run.status in (SolutionStatus.optimal, SolutionStatus.feasible):
                results.incumbent_objective = program.sense * run.point.objective
        if config.raise_exception_on_nonoptimal_result and run.status != SolutionStatus.optimal:
            raise NoOptimalSolutionError(stopped)
        if config.load_solutions:
            results.solution_loader.load_solution()
        return results


def _settled(program: Program) -> Run | None:
    """The outcome of a program that needs no solver, and that a library would refuse or misreport."""
    if program.violated:
        return Run(
            f"infeasible, as {program.violated[0].name} cannot hold", TerminationCondition.provenInfeasible
        )
    if not program.variables:
        point = Point(np.empty(0), program.constants[0], np.empty(0), np.empty(0))
        done = TerminationCondition.convergenceCriteriaSatisfied
        return Run("no free variables", done, SolutionStatus.optimal, point=point)
    return None


class _Loader(SolutionLoader):
    def __init__(self, model: Model, program: Program, point: Point, bound_suffixes: Sequence[str]) -> None:
        self._pyomo_model, self._program, self._point = model, program, point
        self._bound_suffixes = bound_suffixes

    @property
    def objective(self) -> float:
        return self._program.sense * self._point.objective

    def bound_multipliers(self) -> dict[str, Any]:
        """By suffix, the share of each reduced cost that is due to the variable's lower or upper bound."""
        costs, found = self._point.reduced_costs, {}
        sides = zip(
            self._bound_suffixes,
            (costs.clip(min=0), costs.clip(max=0)),
            self._program.variable_bounds,
            strict=False,
        )
        for name, share, bounds in sides:
            bounded = list(compress(self._program.variables, np.isfinite(bounds)))
            found[name] = self._by_variable(self._program.sense * share, bounded)
        return found

    def load_import_suffixes(self) -> None:
        super().load_import_suffixes()
        for name, values in self.bound_multipliers().items():
            if isinstance(suffix := self._pyomo_model.component(name), Suffix) and suffix.import_enabled():
                suffix.update(values)

    def get_number_of_solutions(self) -> int:
        return 1

    def get_vars(self, vars_to_load: Sequence[Any] | None = None) -> Any:
        return self._by_variable(self._point.x, vars_to_load)

    def get_reduced_costs(self, vars_to_load: Sequence[Any] | None = None) -> Any:
        return self._by_variable(self._program.sense * self._point.reduced_costs, vars_to_load)

    def get_duals(self, cons_to_load: Sequence[Any] | None = None) -> dict[Any, float]:
        values = (self._program.sense * self._point.duals).tolist()
        duals = dict(zip(self._program.constraints, values, strict=True))
        return duals if cons_to_load is None else {part: duals.get(part, 0.0) for part in cons_to_load}

    def _by_variable(self, values: Vector, wanted: Sequence[Any] | None) -> Any:
        found = ComponentMap(zip(self._program.variables, values.tolist(), strict=True))
        return found if wanted is None else ComponentMap((v, found[v]) for v in wanted if v in found)
