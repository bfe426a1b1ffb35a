"""IPOPT as a Pyomo solver, with no executable and no compiler.

Importing this module registers ``ipopt_casadi`` and ``ipopt_cyipopt`` with Pyomo's ``SolverFactory``. The
``pyomo`` command imports it through an entry point.
"""

from __future__ import annotations

import importlib
import importlib.util
from dataclasses import replace
from typing import Any

import numpy as np
from pyomo.contrib.solver.common.base import Availability, LegacySolverWrapper
from pyomo.contrib.solver.common.factory import SolverFactory
from pyomo.contrib.solver.common.results import SolutionStatus, TerminationCondition
from pyomo.contrib.solver.common.util import IncompatibleModelError
from pyomo.opt import OptSolver, SolverStatus

from ...formulations.program import Program
from .base import Point, ProgramSolver, Run
from .units import choose_units, in_units

# What any IPOPT needs for these models, whichever way it is reached.
SAFE_OPTIONS = {
    "bound_relax_factor": 0.0,  # a lambda just below 0 would make sum(beta^2) / lambda negative, and no limit
    "mumps_pivot_order": 6,  # QAMD, the ordering that expects the dense columns of beta
    "mumps_permuting_scaling": 0,  # its matching would merge all the rows into one dense block
}

_NUDGE = 1e-3  # how far to move a start at which some function has no value or slope

# IPOPT's ApplicationReturnStatus: its number and its name, and what it means to Pyomo.
_STATUSES = [
    (0, "Solve_Succeeded", "convergenceCriteriaSatisfied", "optimal"),
    (1, "Solved_To_Acceptable_Level", "convergenceCriteriaSatisfied", "feasible"),
    (2, "Infeasible_Problem_Detected", "locallyInfeasible", "infeasible"),
    (3, "Search_Direction_Becomes_Too_Small", "minStepLength", "unknown"),
    (4, "Diverging_Iterates", "unbounded", "unknown"),
    (5, "User_Requested_Stop", "interrupted", "unknown"),
    (6, "Feasible_Point_Found", "convergenceCriteriaSatisfied", "feasible"),
    (-1, "Maximum_Iterations_Exceeded", "iterationLimit", "unknown"),
    (-2, "Restoration_Failed", "error", "unknown"),
    (-3, "Error_In_Step_Computation", "error", "unknown"),
    (-4, "Maximum_CpuTime_Exceeded", "maxTimeLimit", "unknown"),
    (-5, "Maximum_WallTime_Exceeded", "maxTimeLimit", "unknown"),
    (-10, "Not_Enough_Degrees_Of_Freedom", "error", "noSolution"),
    (-11, "Invalid_Problem_Definition", "error", "noSolution"),
    (-12, "Invalid_Option", "error", "noSolution"),
    (-13, "Invalid_Number_Detected", "error", "noSolution"),
    (-102, "Insufficient_Memory", "error", "noSolution"),
]


class Ipopt(ProgramSolver):
    """The IPOPT inside the casadi wheel, for any smooth, continuous model. It finds a local optimum."""

    library = "casadi"
    bound_suffixes = ("ipopt_zL_out", "ipopt_zU_out")

    def _engine(self) -> Any:
        return importlib.import_module(f"{__package__}.{self.library}_engine")

    def available(self) -> Availability:
        return Availability.FullLicense if importlib.util.find_spec(self.library) else Availability.NotFound

    def version(self) -> tuple[int, ...]:
        return tuple(self._engine().version())

    def prepare(self, program: Program) -> Any:
        from .derivatives import differentiate

        if program.discrete.any():
            name = program.variables[program.discrete.argmax()].name
            raise IncompatibleModelError(f"{name} is not a continuous variable")
        if not program.variables:
            return None
        units = choose_units(program)
        scaled = in_units(program, units)
        return scaled, units, differentiate(scaled)

    def run(self, program: Program, prepared: Any, config: Any) -> Run:
        scaled, units, derivatives = prepared
        options = {
            **SAFE_OPTIONS,
            "print_level": 5 if config.tee else 0,
            "sb": "yes",  # no banner
            "option_file_name": "",  # a stray ipopt.opt in the working folder changes nothing
            **config.solver_options.value(),
        }
        start = np.array([variable.value or 0.0 for variable in program.variables], dtype=float) / units
        if derivatives.undefined_row(start) is not None:  # such as a norm at 0, where most models start
            start += _NUDGE * np.linspace(1, 2, len(start))
        code, iterations, point = self._engine().run(scaled, derivatives, start, options, config)
        _, words, termination, status = next(
            (row for row in _STATUSES if code in row[:2]), (code, f"error {code}", "error", "noSolution")
        )
        if words == "Invalid_Number_Detected" and (row := derivatives.undefined_row(start)) is not None:
            words += f", as {program.row_name(row)} has no finite value or slope at the start"
        point = replace(point, x=point.x * units, reduced_costs=point.reduced_costs / units)
        usable: Point | None = point if status != "noSolution" and np.isfinite(point.x).all() else None
        return Run(words, TerminationCondition[termination], SolutionStatus[status], iterations, usable)


class Cyipopt(Ipopt):
    """The same translation, run by the IPOPT that cyipopt was linked to."""

    library = "cyipopt"


class _Legacy(LegacySolverWrapper):
    """Behaves as ``SolverFactory("ipopt")`` does, where Pyomo's wrapper would not."""

    def solve(self, model: Any, load_solutions: bool = True, **settings: Any) -> Any:
        """Load through ``model.solutions``, where ``pyomo solve`` finds the values that it reports.

        The options and the time limit of a call add to the object's own, and last for that call only.
        """
        reported = load_solutions and hasattr(model, "solutions")
        own, limit = self.options.value(), self.config.time_limit
        try:
            results = super().solve(model, load_solutions=load_solutions and not reported, **settings)
        finally:
            self.options.reset()
            self.options.set_value(own)
            self.config.time_limit = limit
        if reported and len(results.solution):
            model.solutions.load_from(results)
        return results

    def _solution_handler(self, load: bool, model: Any, results: Any, legacy: Any, solution: Any) -> Any:
        """Return the last iterate even if it is not optimal, with the multipliers of the bounds."""
        loader = results.solution_loader
        if not loader.get_number_of_solutions() or legacy.solver.termination_condition == "error":
            return super()._solution_handler(load, model, results, legacy, solution)
        if legacy.solver.status != SolverStatus.ok:
            legacy.solver.status = SolverStatus.warning
        results.incumbent_objective = loader.objective  # without one, the wrapper drops the point
        legacy = super()._solution_handler(load, model, results, legacy, solution)
        for name, values in loader.bound_multipliers().items():
            if not load and model.component(name) is not None:
                for variable, value in values.items():
                    solution.variable[solution.symbol_map.getSymbol(variable)][name] = value
        return legacy

    def set_options(self, options: Any) -> None:
        """Pyomo's wrapper cannot take the text of ``pyomo solve --solver-options``."""
        if isinstance(options, str):
            self.options.update(OptSolver._options_string_to_dict(options))
        else:
            super().set_options(options)


for _solver in (Ipopt, Cyipopt):
    SolverFactory.register(f"ipopt_{_solver.library}", doc=f"IPOPT through {_solver.library}")(
        _solver, type(f"Legacy{_solver.__name__}", (_Legacy, _solver), {})
    )
