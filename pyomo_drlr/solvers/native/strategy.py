"""Which runs solve one problem: on part of the rows or columns first, from a warm start, or from beta = 0."""

from __future__ import annotations

import math
import time
from dataclasses import replace

import numpy as np

from ...core.certificate import check, null_dual, spending
from ...core.problem import Problem
from ...support.errors import InputError
from ..attempt import Attempt
from . import starts
from .design import MAX_SMALLER_SIDE, Design, design_of
from .interior import Start
from .run import BREAKDOWN, STALLED, Limits, attempt_of, gap_of, null_attempt, run

WARM_STEPS = 30  # a warm start that needs more was a bad one, and the method starts again from beta = 0
COLD_STEPS = 120  # a cold start that needs more is in a cycle, which steps that spare nothing avoid
MANY_COLUMNS = 1500


def solve_one(design: Design, problem: Problem, guess: starts.Guess | None, limits: Limits) -> Attempt:
    first = (guess and starts.warm(design, problem, guess)) or _from_subsample(design, problem, limits)
    if not design.n or (not first and spending(problem, null_dual(problem)) <= problem.radius * (1 + 1e-12)):
        return null_attempt(problem, limits)
    if problem.norm == math.inf and design.n > max(MANY_COLUMNS, design.n_rows / 2) and problem.radius > 0:
        found = _on_few_columns(design, problem, guess if first else None, limits)
        if found:
            return found
    if not (design.factorable or design.products):
        raise InputError(
            f"{design.n_rows:,} rows by {design.n:,} columns is too large: for dense data, one of the two "
            f"must be at most {MAX_SMALLER_SIDE:,}. Pass a sparse matrix, or fewer rows or columns."
        )
    used, tried = 0, []
    cold = starts.cold(design, problem)
    plan = [(first, WARM_STEPS)] if first else []
    if problem.norm == 2 and problem.kappa == math.inf:  # there is nothing to spare
        plan += [(cold, limits.steps)]
    else:
        plan += [(cold, COLD_STEPS), (replace(cold, strict=True), limits.steps)]
    for start, patience in plan:
        steps = min(patience, limits.steps - used)
        tried.append(run(design, problem, start, replace(limits, steps=steps)))
        used += tried[-1].iterations or 0
        if tried[-1].converged or used == limits.steps or time.perf_counter() > limits.deadline:
            break
    best = tried[-1]
    if not best.converged:
        best = replace(min(tried, key=gap_of), termination=best.termination)
    if not best.converged and problem.radius > 0 and best.termination in (STALLED, BREAKDOWN):
        # A radius below the rounding of the dual's sums is as good as none, and a bound at 0 holds at any.
        plain = run(design, problem.replace(radius=0.0), cold, limits)
        assert plain.certificate is not None
        proof = replace(plain.certificate, objective=problem.objective(plain.coef, plain.intercept))
        best = min(best, attempt_of(plain.coef, plain.intercept, plain.dual, proof, limits), key=gap_of)
    return replace(best, iterations=used)


def _from_subsample(design: Design, problem: Problem, limits: Limits) -> Start | None:
    small = starts.subsample(design, problem) if design.n else None
    if small is None:
        return None
    error = design.width / small.n_rows / 2  # what sampling alone adds to a fitted log-loss
    rough = solve_one(design_of(small), small, None, Limits(error / 10, WARM_STEPS, limits.deadline))
    value = problem.objective(rough.coef, rough.intercept)
    return starts.warm(design, problem, starts.Guess(rough.coef, rough.intercept, value, error / 5))


def _on_few_columns(
    design: Design, problem: Problem, guess: starts.Guess | None, limits: Limits
) -> Attempt | None:
    """Under the 1-norm most coefficients are 0. Solve on some columns, and add those that the dual wants.

    Gives up, and returns None, if the columns do not stay few.
    """
    coef, dual, used = np.zeros(problem.n_features), null_dual(problem), 0
    chosen = np.zeros(problem.n_features, dtype=bool) if guess is None else guess.coef != 0
    while True:
        count = max(2 * int(np.count_nonzero(chosen)), 100)
        if count > min(design.n / 3, 4 * design.n_rows + 100):
            return None
        wanted = np.abs(((dual.p - dual.q) * problem.weights * problem.y) @ problem.X)
        wanted[chosen] = np.inf
        chosen[np.argpartition(wanted, -count)[-count:]] = True
        columns = np.flatnonzero(chosen)
        small = problem.take_columns(columns)
        part = guess and replace(guess, coef=guess.coef[columns])
        found = solve_one(
            design_of(small), small, part, replace(limits, tol=limits.tol / 2, steps=limits.steps - used)
        )
        assert found.dual is not None
        coef[columns], dual, guess = found.coef, found.dual, None
        used += found.iterations or 0
        attempt = attempt_of(
            coef, found.intercept, dual, check(problem, coef, found.intercept, dual), limits, used
        )
        if attempt.converged:
            return attempt
        if used >= limits.steps or time.perf_counter() > limits.deadline:
            return replace(attempt, termination="iteration or time limit")
