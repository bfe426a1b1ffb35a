"""Solving (7) as a Pyomo model."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.problem import Problem
from ..core.results import Stopwatch
from ..formulations.attacks import FIRST_ATTACKS, Attack, add_attacks, attacks_of, has_attacks
from ..formulations.edits import check_edits, fingerprint, is_edited
from ..formulations.exclusive import exclusive
from ..formulations.feasibility import evaluate, first_violation
from ..formulations.parameters import model_shape, posed_problem, set_ball
from ..formulations.readback import active_objective, check_readable, import_duals, read_classifier, read_dual
from ..formulations.training import Model, build_model, start_afresh
from .attempt import Attempt
from .backend import Backend
from .interfaces import Stop
from .native.levels import worst_copies
from .tuning import training_options
from .verdict import proved

_LIMITS = {"max_iter", "max_cpu_time", "max_wall_time"}
_MISSING_SHARE = 0.01  # of tol, which attacks left out of a model may add. Its multipliers need the rest.


def problem_of(problem: Problem, model: Model) -> Problem:
    """Check a user's model, and return the problem in the ball that the model states."""
    with exclusive():
        check_readable(problem, model)
        check_edits(model)
        return posed_problem(problem, model)


def attempts(
    problems: Sequence[Problem],
    solver: Any,
    *,
    tol: float,
    options: Mapping[str, Any] | None,
    tee: bool,
    time_limit: float | None,
    model: Model | None,
    stopwatch: Stopwatch,
) -> Iterator[Attempt]:
    """One attempt at each problem. They share a sample and a norm, so that one model serves many.

    ``model``, if given, has passed ``problem_of``. It is solved, and left holding the values and the duals.
    """
    job = _Job(Backend(solver, options, tee), tol, time_limit, stopwatch)
    current, shape, edited = model, None, False
    for problem in problems:
        with exclusive():
            started = time.perf_counter()
            with stopwatch.phase("build"):
                if model is not None:
                    edited = is_edited(problem, model)
                elif shape != model_shape(problem):
                    current, shape = build_model(problem), model_shape(problem)
                else:
                    set_ball(current, problem)
                    start_afresh(current)
            attempt = job.solve(problem, current, edited, started)
            if model is not None and has_attacks(model) and (attempt.converged or attempt.certificate):
                model.complete_as = fingerprint(model)
        yield attempt


def read_attempt(
    problem: Problem, model: Model, edited: bool, stop: Stop, solver: str, version: str, tol: float
) -> Attempt:
    """The point that a solver left in a model, with the evidence for it.

    An unedited model is judged by the certificate, which recomputes lambda and s from the coefficients.
    An edited one has no certificate, so the point is checked against the model itself.
    """
    violation = first_violation(model) if edited else None
    coef, intercept = read_classifier(model)
    dual = None if edited else read_dual(problem, model)
    attempt = Attempt(
        coef=coef,
        intercept=intercept,
        solver=solver,
        version=version,
        termination=stop.termination,
        converged=stop.converged,
        iterations=stop.iterations,
        dual=dual,
        model_objective=evaluate(active_objective(model)) if edited else None,
        model_bound=stop.bound if edited else None,
        incumbent=stop.incumbent,
        violation=violation,
    )
    return proved(problem, attempt, tol) or attempt


@dataclass(frozen=True)
class _Job:
    backend: Backend
    tol: float
    time_limit: float | None
    stopwatch: Stopwatch

    def solve(self, problem: Problem, model: Model, edited: bool, started: float) -> Attempt:
        """Run the solver, and once more from the start, with more care, if its short cuts left a gap."""
        import_duals(model)
        first, *others = training_options(self.backend, problem, self.tol, edited)
        attempt = self._run(problem, model, edited, first, started)
        for defaults in others:
            short_of_time = time.perf_counter() - started > (self.time_limit or math.inf) / 3
            if attempt.certificate or short_of_time or _LIMITS & self.backend.options.keys():
                break
            start_afresh(model)
            before, attempt = attempt.iterations, self._run(problem, model, edited, defaults, started)
            attempt = replace(attempt, iterations=attempt.iterations and attempt.iterations + (before or 0))
        return attempt

    def _run(
        self, problem: Problem, model: Model, edited: bool, defaults: Mapping[str, Any], started: float
    ) -> Attempt:
        """Solve, and with categories solve again for as long as attacks that matter are missing."""
        iterations = 0
        while True:
            left = self.time_limit and max(self.time_limit - (time.perf_counter() - started), 1e-6)
            stop = self.backend.solve(model, defaults, left, self.stopwatch)
            iterations += stop.iterations or 0
            stop = replace(stop, iterations=stop.iterations and iterations)
            with self.stopwatch.phase("build"):
                missing = _missing_attacks(problem, model, edited, self.tol)
                out_of_time = time.perf_counter() - started > (self.time_limit or math.inf)
                if missing and (out_of_time or not stop.converged):
                    words = "time limit" if stop.converged else stop.termination
                    stop = replace(stop, termination=words, converged=False, incumbent=False)
                elif missing:
                    add_attacks(model, missing)
                    if not edited:
                        start_afresh(model)
                    continue
            with self.stopwatch.phase("certify"):
                return read_attempt(
                    problem, model, edited, stop, self.backend.name, self.backend.version, self.tol
                )


def _missing_attacks(problem: Problem, model: Model, edited: bool, tol: float) -> list[Attack]:
    """The attacks for another round, or none if no attack would raise s by more than a share of tol."""
    if not (problem.radius and has_attacks(model)):
        return []
    (coef, intercept), lam, rows = read_classifier(model), model.lam.value or 0.0, list(model.rows)
    margins, s = np.zeros((2, problem.n_rows))
    margins[rows], s[rows] = ([part[i].value or 0.0 for i in rows] for part in (model.margin, model.s))
    with np.errstate(invalid="ignore"):  # a lambda of 0 at an infinite cost
        after, costs, _ = problem.options(coef, margins)
        excess = np.fmax(np.fmax.reduce(problem.loss(after) - lam * costs, axis=1) - s, 0.0)[rows]
        # An edited objective may weigh the rows in any way.
        if (excess.max() if edited else problem.weights[rows] @ excess) <= _MISSING_SHARE * tol:
            return []
        # A model with few attacks underrates lambda, at which nearly every row would get one. So the attacks
        # that the adversary would buy come first.
        for price in (None, lam) if len(model.attacks) <= FIRST_ATTACKS else (lam,):
            found = attacks_of(worst_copies(problem, coef, intercept, price, None, margins))
            if new := [attack for attack in found if attack not in model.attacks and attack[0] in model.rows]:
                return new
    return []
