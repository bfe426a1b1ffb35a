"""HiGHS for linear models.

Pyomo's own interface redirects the process's standard output while it works, which swallows what other
threads print. It is also slower on (10), as it prepares for updates.
"""

from __future__ import annotations

import os
from functools import partial
from typing import Any, TextIO

import highspy
import numpy as np
from pyomo.contrib.solver.common.base import Availability
from pyomo.contrib.solver.common.results import SolutionStatus, TerminationCondition
from pyomo.contrib.solver.common.util import IncompatibleModelError

from ...formulations.program import Program
from .base import Point, ProgramSolver, Run, deferred_interrupt, refused_option

_TERMINATIONS = {
    "kOptimal": TerminationCondition.convergenceCriteriaSatisfied,
    "kInfeasible": TerminationCondition.provenInfeasible,
    "kUnbounded": TerminationCondition.unbounded,
    "kUnboundedOrInfeasible": TerminationCondition.infeasibleOrUnbounded,
    "kTimeLimit": TerminationCondition.maxTimeLimit,
    "kIterationLimit": TerminationCondition.iterationLimit,
}


def _show(stream: TextIO, event: Any) -> None:
    stream.write(event.message)


def _basis(program: Program, nonbasic: Any) -> highspy.HighsBasis:
    """The simplex method's start, from a suffix that lists the variables and constraints at their bounds."""
    held, basis, status = set(map(id, nonbasic)), highspy.HighsBasis(), highspy.HighsBasisStatus
    basis.col_status, basis.row_status = (
        [
            status.kBasic if id(part) not in held else status.kLower if bounded else status.kUpper
            for part, bounded in zip(parts, np.isfinite(bounds[0]).tolist(), strict=True)
        ]
        for parts, bounds in (
            (program.variables, program.variable_bounds),
            (program.constraints, program.row_bounds),
        )
    )
    return basis


class Highs(ProgramSolver):
    name = "highs"

    def available(self) -> Availability:
        return Availability.FullLicense

    def version(self) -> tuple[int, ...]:
        return highspy.HIGHS_VERSION_MAJOR, highspy.HIGHS_VERSION_MINOR, highspy.HIGHS_VERSION_PATCH

    def prepare(self, program: Program) -> highspy.HighsLp:
        if program.groups:
            row = program.groups[0].uses.tocoo().row[0]
            raise IncompatibleModelError(f"{program.row_name(row)} is nonlinear")
        rows, lp = program.linear[1:], highspy.HighsLp()
        lp.num_row_, lp.num_col_ = rows.shape
        lp.offset_, lp.col_cost_ = program.constants[0], program.linear[:1].toarray().ravel()
        lp.col_lower_, lp.col_upper_ = program.variable_bounds
        lp.row_lower_, lp.row_upper_ = program.row_bounds - program.constants[1:]
        matrix = lp.a_matrix_
        matrix.format_ = highspy.MatrixFormat.kRowwise
        matrix.start_, matrix.index_, matrix.value_ = rows.indptr, rows.indices, rows.data
        if program.discrete.any():
            lp.integrality_ = [highspy.HighsVarType(int(flag)) for flag in program.discrete]
        return lp

    def run(self, program: Program, prepared: highspy.HighsLp, config: Any) -> Run:
        highs = highspy.Highs()
        options: dict[str, Any] = {"output_flag": bool(config.tee), "log_to_console": False}
        if config.tee:  # HiGHS 1.11 calls back with its log only if the log also goes somewhere
            options["log_file"] = os.devnull
        options.update(config.solver_options.value())
        if config.time_limit:
            options["time_limit"] = config.time_limit
        for name, value in options.items():
            if highs.setOptionValue(name, str(value)) == highspy.HighsStatus.kError:
                raise refused_option("HiGHS", name, value)
        for stream in config.tee:
            highs.cbLogging.subscribe(partial(_show, stream))
        with deferred_interrupt() as signals:
            for callback in (highs.cbSimplexInterrupt, highs.cbIpmInterrupt, highs.cbMipInterrupt):
                callback.subscribe(lambda event: event.interrupt(bool(signals)))
            highs.passModel(prepared)
            if (nonbasic := program.variables[0].model().component("nonbasic")) is not None:
                highs.setBasis(_basis(program, nonbasic))
            highs.run()

        state, info, found = highs.getModelStatus(), highs.getInfo(), highs.getSolution()
        words = highs.modelStatusToString(state)
        termination = _TERMINATIONS.get(state.name, TerminationCondition.error)
        if info.primal_solution_status != highspy.kSolutionStatusFeasible:
            return Run(words, termination)
        status = SolutionStatus.optimal if state.name == "kOptimal" else SolutionStatus.feasible
        x, duals, reduced_costs = map(np.array, (found.col_value, found.row_dual, found.col_dual))
        iterations = max(info.simplex_iteration_count, info.ipm_iteration_count)
        point = Point(x, info.objective_function_value, duals, reduced_costs)
        return Run(words, termination, status, iterations, point)
