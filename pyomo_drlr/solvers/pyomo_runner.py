"""Solving (7) as a Pyomo model."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.arrays import Vector
from ..core.problem import Problem
from ..core.results import Stopwatch
from ..formulations.attacks import has_attacks
from ..formulations.edits import check_edits, fingerprint, is_edited
from ..formulations.exclusive import exclusive
from ..formulations.feasibility import evaluate, first_violation
from ..formulations.parameters import model_shape, posed_problem, set_ball
from ..formulations.readback import active_objective, check_readable, import_duals, read_classifier, read_dual
from ..formulations.training import Model, build_model, start_afresh
from .attempt import Attempt
from .backend import Backend
from .interfaces import Stop
from .rounds import PILOT_SHARE, add_missing, has_many_flips, likely_flips
from .tuning import training_options
from .verdict import proved

_LIMITS = {"max_iter", "max_cpu_time", "max_wall_time"}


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
        import_duals(model)
        if edited or not (self.backend.is_a("ipopt") and has_many_flips(problem)):
            return self._try_options(problem, model, edited, started)
        with likely_flips(problem, model, self._pilot_margins(problem, started)):
            return self._try_options(problem, model, edited, started)

    def _try_options(self, problem: Problem, model: Model, edited: bool, started: float) -> Attempt:
        """Run the solver, and once more from the start, with more care, if its short cuts left a gap."""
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
        """Solve, and solve again for as long as constraints that matter are missing."""
        iterations = 0
        while True:
            left = self.time_limit and max(self.time_limit - (time.perf_counter() - started), 1e-6)
            stop = self.backend.solve(model, defaults, left, self.stopwatch)
            iterations += stop.iterations or 0
            with self.stopwatch.phase("build"):
                if not add_missing(problem, model, edited, self.tol):
                    break
                if not stop.converged or time.perf_counter() - started > (self.time_limit or math.inf):
                    words = "time limit" if stop.converged else stop.termination
                    stop = replace(stop, termination=words, converged=False, incumbent=False)
                    break
                if not edited:
                    start_afresh(model)
        stop = replace(stop, iterations=stop.iterations and iterations)
        with self.stopwatch.phase("certify"):
            return read_attempt(
                problem, model, edited, stop, self.backend.name, self.backend.version, self.tol
            )

    def _pilot_margins(self, problem: Problem, started: float) -> Vector:
        """Every row's margin under the same solver's answer for a sample of the rows."""
        rows = np.random.default_rng(0).permutation(np.flatnonzero(problem.weights))
        sample = problem.take(rows[: math.ceil(PILOT_SHARE * len(rows))])
        with self.stopwatch.phase("build"):
            model = build_model(sample)
        pilot = self.solve(sample, model, False, started)
        return problem.margins(pilot.coef, pilot.intercept)
