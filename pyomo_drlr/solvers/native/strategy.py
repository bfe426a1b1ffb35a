"""Which runs solve one problem: on part of the rows or columns first, from a warm start, or from beta = 0."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core.certificate import check, for_coefficients, spending
from ...core.levels import worst_copies
from ...core.null_model import null_dual
from ...core.problem import Problem
from ...support.errors import InputError
from ..attempt import Attempt
from . import starts
from .class_program import MOST_VARIABLES, ClassProgram
from .design import ConditionedDesign, Design
from .level_program import LevelProgram
from .margins import MarginRows
from .newton import MAX_SMALLER_SIDE, NewtonSolver
from .program import COLD_MU, Start, TrainingProgram
from .run import OUTGROWN, Limits, attempt_of, gap_of, null_attempt, run

WARM_STEPS = 30  # a warm start that needs more was a bad one, and the method starts again from beta = 0
FAST_STEPS = 60  # a cold start that needs more is in a cycle or jammed, and the cautious method takes over
# The cautious method conditions the columns if that takes at most this many multiplications, a few seconds.
CONDITIONING_WORK = 3e9
MOST_FAILED_ROUNDS = 4
SHARES_OF_THE_WAY = (1.0, 0.4, 0.1)
TINY_RADIUS = 1e-120  # lam starts near one over the radius, and its square must not overflow
ROUGH_TOL = 1e-3  # of a fit that is only a start
MOST_EXACT_COLUMNS = 3000  # up to which it factors by columns even on wide data
# Under the 1-norm on the coefficients, from this many columns a growing set of them is solved in their place.
MANY_COLUMNS, FIRST_COLUMNS = 1500, 100


def solve_one(newton: NewtonSolver, problem: Problem, guess: starts.Guess | None, limits: Limits) -> Attempt:
    design = newton.design
    if 0 < problem.radius < TINY_RADIUS:  # a bound at radius 0 holds at any radius
        plain = problem.replace(radius=0.0)
        found = solve_one(NewtonSolver(Design(plain)), plain, None, limits)
        assert found.certificate is not None
        primal = problem.evaluate(found.coef, found.intercept)
        return replace(found, certificate=for_coefficients(found.certificate, problem, primal, found.dual))
    if problem.ball.changes_levels:
        return _by_rounds(problem, guess, limits)
    first = (guess and starts.warm(design, problem, guess)) or _from_subsample(design, problem, limits)
    unconstrained = not (problem.constraints or len(design.metric.immovable))
    vanishes = (
        unconstrained and not first and spending(problem, null_dual(problem)) <= problem.radius * (1 + 1e-12)
    )
    if (not design.n and problem.n_classes == 2) or vanishes:
        null = null_attempt(problem, limits)
        if null.converged or not (design.n or problem.ball.allows_flips):
            return null
    sparse_fit = (
        problem.ball.dual_order == 1
        and problem.radius > 0
        and not (problem.constraints or problem.ball.categories)
    )
    many = (
        sparse_fit
        and problem.n_classes == 2
        and design.metric.inverse is None
        and design.n > max(MANY_COLUMNS, design.n_rows / 2)
    )
    if many and (on_few := _on_few_columns(design, problem, guess if first else None, limits)):
        return on_few
    if not (newton.factorable or newton.products):
        raise InputError(
            f"{design.n_rows:,} rows by {design.n:,} columns is too large: for dense data, one of the two "
            f"must be at most {MAX_SMALLER_SIDE:,}. Pass a sparse matrix, or fewer rows or columns."
        )
    if problem.n_classes > 2 and (variables := problem.n_classes * design.width) > MOST_VARIABLES:
        raise InputError(
            f"{problem.n_classes} classes of {design.n:,} columns make {variables:,} coefficients, and "
            f"the limit is {MOST_VARIABLES:,}. Use fewer columns, or set one class against the rest."
        )
    used, tried = 0, []
    for solver, start, patience, cautious in _plan(newton, problem, first):
        program = (
            TrainingProgram(MarginRows(solver, problem), problem, start, cautious)
            if problem.n_classes == 2
            else ClassProgram(solver.pair_grams, solver.design, problem, start, cautious)
        )
        tried.append(run(program, problem, replace(limits, steps=int(min(patience, limits.steps - used)))))
        used += tried[-1].iterations or 0
        if tried[-1].converged or used == limits.steps or time.perf_counter() > limits.deadline:
            break
    return replace(min(tried, key=gap_of), termination=tried[-1].termination, iterations=used)


def _plan(
    newton: NewtonSolver, problem: Problem, warm: Start | None
) -> Iterator[tuple[NewtonSolver, Start, float, bool]]:
    """The runs to try in turn, each with its most steps, and whether it is cautious."""
    design = newton.design
    if warm:
        yield newton, warm, WARM_STEPS, False
    yield newton, starts.cold(design, problem), FAST_STEPS, False
    if newton.wide:  # a step by columns would cost hundreds of these
        yield newton, starts.cold(design, problem), FAST_STEPS, True
    if max(design.n_rows, design.n) * design.n**2 <= CONDITIONING_WORK:
        newton = NewtonSolver(ConditionedDesign(problem), exact=True)
    elif design.n <= MOST_EXACT_COLUMNS:
        newton = NewtonSolver(design, exact=True)
    yield newton, starts.cold(newton.design, problem), math.inf, True


def _from_subsample(design: Design, problem: Problem, limits: Limits) -> Start | None:
    small = starts.subsample(design, problem) if design.n else None
    if small is None:
        return None
    error = (
        design.width * (problem.n_classes - 1) / small.n_rows / 2
    )  # what sampling alone adds to a fitted log-loss
    rough = solve_one(
        NewtonSolver(Design(small)), small, None, Limits(error / 10, WARM_STEPS, limits.deadline)
    )
    value = problem.evaluate(rough.coef, rough.intercept).objective
    return starts.warm(design, problem, starts.Guess(rough.coef, rough.intercept, value, error / 5))


def _on_few_columns(
    design: Design, problem: Problem, guess: starts.Guess | None, limits: Limits
) -> Attempt | None:
    """Solve on some columns, and double them with those whose dual sums are largest, until the gap closes.

    Gives up, and returns None, if the columns do not stay few.
    """
    coef, dual, used = np.zeros(problem.n_features), null_dual(problem), 0
    chosen = np.zeros(problem.n_features, dtype=bool) if guess is None else guess.coef != 0
    while True:
        count = max(2 * int(np.count_nonzero(chosen)), FIRST_COLUMNS)
        if count > min(design.n / 3, 4 * design.n_rows + FIRST_COLUMNS):
            return None
        wanted = np.abs(problem.data.transposed_times(dual.terms(problem)))
        if problem.costs is not None:
            wanted = np.where(problem.costs < np.inf, wanted * problem.costs, np.inf)
        wanted[chosen] = np.inf
        chosen[np.argpartition(wanted, -count)[-count:]] = True
        columns = np.flatnonzero(chosen)
        small = problem.take_columns(columns)
        part = guess and replace(guess, coef=guess.coef[columns])
        inner = replace(limits, tol=limits.tol / 2, steps=limits.steps - used)
        found = solve_one(NewtonSolver(Design(small)), small, part, inner)
        assert found.dual is not None
        coef[columns], dual, guess = found.coef, replace(found.dual, sums=None), None
        used += found.iterations or 0
        certificate = check(problem, coef, found.intercept, dual, limits.tol)
        attempt = replace(attempt_of(coef, found.intercept, dual, certificate, limits), iterations=used)
        if attempt.converged:
            return attempt
        if used >= limits.steps or time.perf_counter() > limits.deadline:
            return replace(attempt, termination="iteration or time limit")


def _by_rounds(problem: Problem, guess: starts.Guess | None, limits: Limits) -> Attempt:
    """Categories that change whole. The first round starts from the fit that treats them as numbers."""
    rows = np.flatnonzero(problem.weights)
    if len(rows) < problem.n_rows:
        found = _by_rounds(problem.with_rows(rows), guess, limits)
        dual = found.dual
        return (
            replace(found, dual=replace(dual, copies=replace(dual.copies, rows=rows[dual.copies.rows])))
            if dual and dual.copies
            else found
        )
    if guess is None:
        numeric = problem.with_ball(problem.ball.replace(categories=()))
        rough = solve_one(
            NewtonSolver(Design(numeric)), numeric, None, replace(limits, tol=ROUGH_TOL, tee=False)
        )
        guess = starts.Guess(rough.coef, rough.intercept, math.inf, COLD_MU / 10)
    centre, error = problem.evaluate(guess.coef, guess.intercept), min(max(guess.error, ROUGH_TOL), COLD_MU)
    copies = worst_copies(problem, centre.coef, centre.intercept, None, None)
    used, failures, checked = 0, 0, []
    while True:
        program = LevelProgram(problem, copies, centre, error, cautious=failures > 1)
        found = run(program, problem, replace(limits, steps=min(FAST_STEPS, limits.steps - used)))
        used += found.iterations or 0
        if limits.tee:
            print(f"round of {len(copies.rows) - problem.n_rows} copies: missing {program.missing:.1e}")
        if found.termination != OUTGROWN:
            checked.append(found)
            failures += 1
            if (
                found.converged
                or failures > MOST_FAILED_ROUNDS
                or used >= limits.steps
                or time.perf_counter() > limits.deadline
            ):
                return replace(min(checked, key=gap_of), termination=found.termination, iterations=used)
        # A relaxation's optimum can be far off. The next round starts from the best point on the way to it.
        copies = worst_copies(problem, found.coef, found.intercept, program.lam, program.rows.active_copies())
        reached = problem.constraints.restored(found.coef) if problem.constraints else found.coef
        coef, intercept = reached - centre.coef, found.intercept - centre.intercept
        points = [
            problem.evaluate(centre.coef + s * coef, centre.intercept + s * intercept)
            for s in SHARES_OF_THE_WAY
        ]
        best = min(*points, centre, key=lambda point: point.objective)
        if best is not points[0]:
            copies = worst_copies(problem, best.coef, best.intercept, None, copies)
        promised = abs(best.objective - program.relaxed) + (centre.objective - best.objective) / 3
        centre, error = best, min(max(promised / 3, error / 30, limits.tol / 10), error / 2)
