"""One run of the interior-point method, which stops on the certificate."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...core.arrays import Vector
from ...core.certificate import check
from ...core.dual import DualPoint
from ...core.null_model import null_dual, null_model
from ...core.problem import Problem
from ...core.results import Certificate
from ...support.version import VERSION
from ..attempt import Attempt
from ..zeros import with_exact_zeros
from .class_program import ClassProgram
from .interior import BarrierDescent, PredictorCorrector
from .program import TrainingProgram

STALLED, BREAKDOWN = "no further progress in floating point", "numerical breakdown"
OUTGROWN = "more copies needed"
LOOK_FROM = 3.0  # the certificate is computed once the method's own estimate is within this many tol
SMALLEST_ESTIMATE = 1e-10  # or this small, since it need not fall to a tol that is below rounding
STEPS_FOR_ZEROS = 4  # exact zeros are worth this many steps beyond the proof, but not a failure
# A run has stalled after this many checks without progress. The cautious method waits longer: it is the last
# resort, and each of its steps takes a row with a huge value only one unit of margin further out of the way.
PATIENCE, CAUTIOUS_PATIENCE = 4, 100
PROGRESS = 0.98  # a gap below this share of that at the last progress


@dataclass(frozen=True)
class Limits:
    tol: float
    steps: int
    deadline: float
    tee: bool = False


def run(program: TrainingProgram | ClassProgram, problem: Problem, limits: Limits) -> Attempt:
    """Step until the certificate holds, and return the best point that was checked."""
    method = (BarrierDescent if program.cautious else PredictorCorrector)(program, limits.tol)
    best: Attempt | None = None
    reason, steps, proofs, idle, mark = None, 0, 0, 0, math.inf
    while reason is None:
        try:
            method.advance()
            steps += 1
            if not math.isfinite(method.estimate + program.theta.sum()):
                raise FloatingPointError("The iterate is not finite.")
            if limits.tee:
                print(f"step {steps:3d}  loss {program.mean_loss:.8f}  estimated gap {method.estimate:.1e}")
            reason = _limit_reached(steps, limits)
            if not reason and program.is_outgrown(method.estimate, limits.tol):
                coef, intercept = program.coefficients()
                return Attempt(coef, intercept, "native", VERSION, OUTGROWN, False, steps)
            near = method.estimate < LOOK_FROM * max(limits.tol, SMALLEST_ESTIMATE)
            if not (reason or near or method.worth_checking()):
                continue
            attempt = _checked(program, problem, limits)
        except (ArithmeticError, np.linalg.LinAlgError):
            reason = BREAKDOWN
            break
        if attempt.converged and (sparse := with_exact_zeros(problem, attempt, limits.tol)):
            return replace(sparse, iterations=steps)
        method.hear(gap_of(attempt))
        idle, mark = (0, gap_of(attempt)) if gap_of(attempt) < PROGRESS * mark else (idle + 1, mark)
        best = attempt if best is None else min(best, attempt, key=gap_of)
        proofs += best.converged
        if idle > (CAUTIOUS_PATIENCE if program.cautious else PATIENCE) or proofs > STEPS_FOR_ZEROS:
            reason = STALLED
    best = best or null_attempt(problem, limits)
    return replace(best, termination=best.termination if best.converged else str(reason), iterations=steps)


def _limit_reached(steps: int, limits: Limits) -> str | None:
    if steps >= limits.steps:
        return "iteration limit"
    return "time limit" if time.perf_counter() > limits.deadline else None


def _checked(program: TrainingProgram | ClassProgram, problem: Problem, limits: Limits) -> Attempt:
    dual = program.dual_point()
    if problem.radius == 0 and program.mean_loss <= limits.tol:  # the bound 0 will do
        dual = DualPoint(0 * dual.p, 0 * dual.p)
    coef, intercept = program.coefficients()
    if problem.constraints:
        coef = problem.constraints.restored(coef)
    certificate = check(problem, coef, intercept, dual, limits.tol)
    if limits.tee:
        print(f"          objective {certificate.objective:.8f}  proved gap {certificate.gap:.1e}")
    return attempt_of(coef, intercept, dual, certificate, limits)


def attempt_of(
    coef: Vector, intercept: Any, dual: DualPoint | None, certificate: Certificate, limits: Limits
) -> Attempt:
    proved = certificate.gap <= limits.tol
    termination = "gap within tol" if proved else "gap above tol"
    return Attempt(coef, intercept, "native", VERSION, termination, proved, 0, dual, certificate)


def gap_of(attempt: Attempt) -> float:
    return attempt.certificate.gap if attempt.certificate else math.inf


def null_attempt(problem: Problem, limits: Limits) -> Attempt:
    coef, intercept, dual = np.zeros(problem.coef_shape), null_model(problem)[0], null_dual(problem)
    return attempt_of(coef, intercept, dual, check(problem, coef, intercept, dual, limits.tol), limits)
