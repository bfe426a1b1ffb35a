"""Run the native method along a sequence of balls around one sample."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ...core.arrays import Indices
from ...core.certificate import check, for_coefficients
from ...core.dual import DualPoint
from ...core.duplicates import condensed
from ...core.problem import Problem
from ...core.results import Certificate, Solution, Stopwatch
from ...core.rounding import sum_error
from ...support.blas import one_blas_thread
from ...support.errors import InputError
from .. import ridge
from ..attempt import Attempt
from . import starts
from .design import Design
from .newton import NewtonSolver
from .program import COLD_MU
from .run import Limits, attempt_of
from .strategy import solve_one

MAX_ITER = 1000  # nearly separable data at a tiny radius can need several hundred steps
HEAVY = 3e10  # multiplications per step, about half a second, from which more BLAS threads pay
# From this many rows and columns, one factorisation costs about as much as a whole fit by L-BFGS.
GRADIENT_SIDE = 500
GRADIENT_TOL_SHARES = (0.05, 0.001)  # L-BFGS only estimates its gap, so it aims lower, and then lower still


def attempts(
    problems: Sequence[Problem],
    *,
    tol: float,
    options: Mapping[str, Any] | None = None,
    tee: bool = False,
    time_limit: float | None = None,
    start: Solution | None = None,
    stopwatch: Stopwatch | None = None,
) -> Iterator[Attempt]:
    """One attempt per problem. The problems differ only in their radius and kappa."""
    steps, stopwatch = _max_iter(options), stopwatch or Stopwatch()
    threads = nullcontext if _is_heavy(problems[0]) else one_blas_thread
    with stopwatch.phase("build"), threads():
        sample, places = (not problems[0].ball.categories and condensed(problems[0])) or (None, None)
        sample = (sample or problems[0]).compressed()
        problems = [sample.with_ball(problem.ball) for problem in problems]
        path = Path(problems[0])
    if start is not None:
        ball = problems[0].replace(radius=start.radius, kappa=start.kappa)
        classifier = ball.classifier(start.coef, start.intercept * ball.fit_intercept)
        path.trail.append(starts.Waypoint(ball, *classifier, start.objective))
    for problem in problems:
        with stopwatch.phase("solve"), threads(), np.errstate(all="ignore"):
            if (problem.radius > 0) != (path.first.radius > 0):
                path = Path(problem)
            attempt = path.solve(
                problem, Limits(tol, steps, time.perf_counter() + (time_limit or math.inf), tee)
            )
        yield attempt if places is None else _for_all_copies(attempt, places)


def _for_all_copies(attempt: Attempt, places: Indices) -> Attempt:
    """From the distinct rows to all. Adding up the copies' weights rounded them, which widens the gap."""
    proof, dual, error = attempt.certificate, attempt.dual, sum_error(int(np.bincount(places).max()) + 64)
    assert proof is not None
    proof = replace(
        proof, objective=proof.objective * (1 + error), lower_bound=proof.lower_bound * (1 - error)
    )
    return replace(
        attempt, certificate=proof, dual=dual and replace(dual, p=dual.p[places], q=dual.q[places])
    )


class Path:
    """What earlier solves on the same sample can give to the next."""

    def __init__(self, first: Problem) -> None:
        self.first = first
        large = first.n_classes == 2 and min(first.X.shape) >= GRADIENT_SIDE and first.radius > 0
        self.by_gradients = large and ridge.applies(first)
        self.last: ridge.Point | None = None
        self.trail: list[starts.Waypoint] = []
        self.at_radius: dict[float, tuple[starts.Waypoint, Certificate]] = {}

    @cached_property
    def newton(self) -> NewtonSolver:
        return NewtonSolver(Design(self.first))

    @cached_property
    def fitter(self) -> ridge.RidgeFits:
        return ridge.RidgeFits(self.first, self.first.weights[None])

    def _by_gradients(self, problem: Problem, limits: Limits) -> Attempt | None:
        """L-BFGS, if its answer can be proved. After one failure the path does not try it again."""
        watched = limits.tee or limits.steps < MAX_ITER or limits.deadline < math.inf
        if watched or not self.by_gradients or _flips_look_likely(problem):
            return None
        with suppress(ridge.UnsuitedError, np.linalg.LinAlgError):
            fitter, steps = self.fitter, self.fitter.steps
            for share in GRADIENT_TOL_SHARES:
                point = fitter.solve(np.array([problem.radius]), share * limits.tol, self.last or fitter.null)
                self.last, (fit,) = point, fitter.fits(point)
                # The dual point is scaled to spend the whole radius, which leaves a gap of second order.
                spent = np.linalg.norm(point.gradient[0, 0, :-1]) / problem.radius if fit.coef.any() else 1.0
                p = np.fmin(problem.loss.multiplier(point.losses[0, 0]) / spent, 1.0)
                dual, intercept = DualPoint(p, np.zeros_like(p)), float(fit.intercept)
                proof = check(problem, fit.coef, intercept, dual, limits.tol)
                if (attempt := attempt_of(fit.coef.copy(), intercept, dual, proof, limits)).converged:
                    return replace(attempt, iterations=fitter.steps - steps)
        self.by_gradients = False
        return None

    def solve(self, problem: Problem, limits: Limits) -> Attempt:
        guesses, attempt = [], self._by_gradients(problem, limits)
        if not attempt and problem.radius in self.at_radius:
            point, proof = self.at_radius[problem.radius]
            guesses.append(starts.carried(problem, point))
            proof = for_coefficients(proof, problem, problem.evaluate(point.coef, point.intercept), None)
            # Cheaper flips keep a dual point feasible, so its bound may prove the same coefficients again.
            if (
                np.all(problem.kappa <= point.problem.kappa)
                and not problem.constraints
                and proof.gap <= limits.tol
            ):
                attempt = attempt_of(point.coef, point.intercept, None, proof, limits)
        if self.trail and not attempt:
            guesses.append(starts.along(problem, self.trail))
        guess = min(guesses, key=lambda guess: guess.objective, default=None)
        attempt = attempt or solve_one(self.newton, problem, guess, limits)
        assert attempt.certificate is not None
        objective = attempt.certificate.objective
        miss = COLD_MU if guess is None else guess.objective - objective
        point = starts.Waypoint(problem, attempt.coef, attempt.intercept, objective, miss)
        self.trail = [*self.trail[-1:], point]
        self.at_radius[problem.radius] = replace(point), attempt.certificate  # without its margins
        return attempt


def _flips_look_likely(problem: Problem) -> bool:
    """Whether a row lies further than kappa from the boundary between the class means.

    If no row is that far from the fit's own boundary, no flip pays, and the fit is that of kappa = inf.
    """
    if (kappa := min(problem.ball.kappas)) == math.inf:
        return False
    weights, y = problem.weights, problem.y
    direction = problem.data.transposed_times(weights * (y - problem.fit_intercept * (weights @ y)))
    scores = problem.data.times(direction)
    return bool(
        np.abs(scores - problem.fit_intercept * (weights @ scores)).max() > kappa * np.linalg.norm(direction)
    )


def _is_heavy(problem: Problem) -> bool:
    short, long = sorted(problem.X.shape)
    return not problem.is_sparse and long * short**2 > HEAVY


def _max_iter(options: Mapping[str, Any] | None) -> int:
    given = dict(options or {})
    steps = given.pop("max_iter", MAX_ITER)
    if given:
        raise InputError(
            f"The native solver has no option {next(iter(given))!r}; its one option is max_iter."
        )
    if not str(steps).isdecimal() or int(steps) < 1:
        raise InputError(f"max_iter must be a positive whole number, not {steps!r}.")
    return int(steps)
