"""Another solver's answer to an exported model, read from its .sol file."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np
from pyomo.contrib.solver.common.util import SolverError
from pyomo.contrib.solver.solvers.asl_sol_reader import ASLSolFileData, parse_asl_sol_file

from ..core.arrays import dense
from ..core.problem import Problem
from ..core.results import Solution, Stopwatch
from ..formulations.attacks import has_attacks
from ..formulations.exclusive import exclusive
from ..formulations.export import nl_layout
from ..formulations.feasibility import TOLERANCE
from ..formulations.readback import import_duals, read_classifier
from ..formulations.training import Model, build_model
from ..support.errors import InputError, NoOptimumError, SolveError
from ..support.files import StrPath
from ..support.text import shortened
from .dispatch import check_tol
from .interfaces import Stop
from .pyomo_runner import read_attempt
from .verdict import judge

_SOLVED = range(100)  # AMPL's solve_result_num for "solved"
_SAME_PROBLEM = "Pass the problem that was exported, with the same rows, scaling, radius, kappa and norm."


def read_solution(problem: Problem, path: StrPath, tol: float = 1e-6) -> Solution:
    """Certify the .sol file that any solver wrote for the ``drlr.nl`` of ``export_models(problem, ...)``.

    Raises:
        InputError: The file is not a whole .sol file, or it answers another problem.
        SolveError: The gap exceeds ``tol``. The error's ``solution`` holds the file's coefficients.
    """
    tol, stopwatch = check_tol(tol), Stopwatch()
    data = _parse(Path(path))
    solver, version, termination = _sender(data.message)
    if not data.primals:
        raise SolveError(f"{path} holds no values: {solver} stopped ({termination}) without a solution.")
    stop = Stop(termination, converged=data.solve_code in _SOLVED)
    with exclusive(), stopwatch.phase("build"):
        model = build_model(problem)
        _load(model, data, path)
        # A solver that stopped early may not have met these equalities yet.
        if stop.converged and not _margins_agree(problem, model):
            raise InputError(
                f"{path} answers another problem: its margins are not those of these rows. {_SAME_PROBLEM}"
            )
        attempt = read_attempt(problem, model, False, stop, solver, version, tol)
    try:
        return judge(problem, attempt, tol, stopwatch)
    except SolveError as error:
        if isinstance(error, NoOptimumError) or error.solution is None or not stop.converged:
            raise
        raise SolveError(
            f"{path} leaves a duality gap of {error.solution.gap:.2g}, above tol = {tol:g}. Either it was "
            f"solved for another radius or kappa than {problem.radius:g} and {problem.ball.kappa_text}, or "
            f"{solver} needs a tighter tolerance.",
            error.solution,
        ) from None


def _parse(path: Path) -> ASLSolFileData:
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            return parse_asl_sol_file(file)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (SolverError, ValueError, IndexError, AssertionError) as error:
        raise InputError(
            f"{path} is cut short, or is not a .sol file in AMPL's text format. A solver writes one when it "
            "is run as in: ipopt drlr.nl -AMPL"
        ) from error


def _sender(message: str) -> tuple[str, str, str]:
    """The solver, its version and its verdict, from a first line such as "Ipopt 3.14.19: Optimal ..."."""
    line = shortened(message.partition("\n")[0], 200)
    if found := re.fullmatch(r"(\w[\w -]*?) +(\d[\w.]*)[^:]*: *(.+)", line):
        return found[1], found[2], found[3]
    return "an outside solver", "unknown", line


def _load(model: Model, data: ASLSolFileData, path: StrPath) -> None:
    """A .sol file has no names. Its values are in the order in which the .nl file lists the model."""
    layout, primals, duals = nl_layout(model), data.primals, data.duals
    if has_attacks(model):  # the file has one more variable for each attack that the export added
        first = next(
            k for k, v in enumerate(layout.variables) if v.parent_component() is model.attacked_margin
        )
        primals, duals = primals[:first] + primals[first + max(len(primals) - len(layout.variables), 0) :], []
    for kind, values, parts in (
        ("variables", primals, layout.variables),
        ("constraints", duals, layout.constraints),
    ):
        if values and len(values) != len(parts):
            raise InputError(
                f"{path} answers another problem: it has {len(values):,} {kind}, and this problem's model "
                f"has {len(parts):,}. {_SAME_PROBLEM}"
            )
    for variable, value in zip(layout.variables, primals, strict=True):
        variable.set_value(value, skip_validation=True)
    import_duals(model)
    model.dual.update(zip(layout.constraints, duals, strict=False))  # a file may have no duals


def _margins_agree(problem: Problem, model: Model) -> bool:
    coef, intercept = read_classifier(model)
    rows = list(model.rows)
    if problem.n_classes > 2:
        scores = np.reshape([score.value for score in model.score.values()], (len(rows), -1))
        written = scores[np.arange(len(rows)), problem.y[rows].astype(np.intp), None] - scores
    else:
        written = np.array([model.margin[i].value for i in rows])
    largest_term = max(1.0, float((np.abs(coef) * np.ravel(dense(abs(problem.X).max(axis=0)))).max()))
    return not (np.abs(written - problem.margins(coef, intercept)[rows]) > TOLERANCE * largest_term).any()
