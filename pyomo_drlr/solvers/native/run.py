"""One run of the interior-point method, which stops on the certificate."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Vector
from ...core.certificate import DualPoint, check, null_dual, null_model
from ...core.problem import Problem
from ...core.results import Certificate
from ...support.version import VERSION
from ..attempt import Attempt
from .design import Design, design_of
from .interior import Iterate, Start

PATIENCE = 25  # steps without a smaller gap, once the method believes that it is done
STALLED, BREAKDOWN = "no further progress in floating point", "numerical breakdown"


@dataclass(frozen=True)
class Limits:
    tol: float
    steps: int
    deadline: float
    tee: bool = False


def run(design: Design, problem: Problem, start: Start, limits: Limits) -> Attempt:
    """Step until the certificate holds. The method's own estimate only says when to look."""
    iterate = Iterate(design, problem, start)
    best, reason, stalled, lowest = None, None, 0, math.inf
    while reason is None:
        try:
            if iterate.jammed:
                iterate = iterate.afresh(problem)
            iterate.advance(limits.tol)
        except (ArithmeticError, ValueError):
            iterate.estimate = math.nan
        if limits.tee:
            print(f"step {iterate.steps:3d}  loss {iterate.loss:.8f}  estimated gap {iterate.estimate:.1e}")
        if not math.isfinite(iterate.estimate + iterate.theta.sum()):
            best, reason = best or null_attempt(problem, limits), BREAKDOWN
            break
        if stalled >= PATIENCE:
            reason = STALLED
        elif iterate.steps >= limits.steps:
            reason = "iteration limit"
        elif time.perf_counter() > limits.deadline:
            reason = "time limit"
        if reason or iterate.estimate < 3 * max(limits.tol, 1e-10):
            attempt = _certified(design, problem, iterate, limits)
            if attempt.converged:
                return attempt
            assert attempt.certificate is not None
            better = best is None or gap_of(attempt) < 0.98 * gap_of(best)
            better |= attempt.certificate.objective < lowest - limits.tol / 1e3
            lowest = min(lowest, attempt.certificate.objective)
            stalled = 0 if better else stalled + (iterate.estimate < max(limits.tol, 1e-13))
            best = attempt if best is None or gap_of(attempt) < gap_of(best) else best
    assert best is not None
    return replace(best, termination=reason, iterations=iterate.steps)


def _certified(design: Design, problem: Problem, iterate: Iterate, limits: Limits) -> Attempt:
    dual = iterate.dual_point()
    if problem.radius == 0 and iterate.loss <= limits.tol:
        dual = DualPoint(dual.q, dual.q)  # all zeros, for the bound 0
    elif problem.radius == 0 and design.n > design.n_rows and iterate.estimate > limits.tol / 100:
        # Most rows of wide data are separable, and have p = 0 in every feasible point. Guess which.
        dual = DualPoint(dual.p * (dual.p > 1e-3), dual.q)
    coef, intercept = design.coefficients(iterate.theta)
    certificate = check(problem, coef, intercept, dual)
    infeasible = certificate.kkt.dual_feasibility > 1e-9 * problem.radius
    if certificate.gap > limits.tol > iterate.estimate and infeasible:
        refined = iterate.refined_dual_point()
        if (proof := check(problem, coef, intercept, refined)).gap < certificate.gap:
            dual, certificate = refined, proof
    if limits.tee:
        print(f"          objective {certificate.objective:.8f}  proved gap {certificate.gap:.1e}")
    attempt = attempt_of(coef, intercept, dual, certificate, limits, iterate.steps)
    if not attempt.converged or (rounded := iterate.rounded()) is None:
        return attempt
    sparse = _with_zeros(problem, attempt, *design.coefficients(rounded), limits)
    # Exact zeros are worth a few more steps, but not a failure.
    return sparse if sparse.converged or iterate.estimate > limits.tol / 10 else attempt


def _with_zeros(problem: Problem, dense: Attempt, coef: Vector, intercept: float, limits: Limits) -> Attempt:
    """Coefficients with exact zeros, under the bound that proved the dense ones.

    Where rows sit on the kink, even a tiny change costs the objective, so the others are fitted again.
    """
    assert dense.certificate is not None
    proof = replace(dense.certificate, objective=problem.objective(coef, intercept))
    if proof.gap > limits.tol and 0 < len(support := np.flatnonzero(coef)) < problem.n_features:
        small = problem.take_columns(support)
        design = design_of(small)
        start = Start(design.theta(coef[support], intercept), 10 * proof.gap)
        refit = run(design, small, start, Limits(limits.tol / 4, 15, limits.deadline))
        coef[support], intercept = refit.coef, refit.intercept
        proof = replace(proof, objective=problem.objective(coef, intercept))
    return attempt_of(coef, intercept, dense.dual, proof, limits, dense.iterations or 0)


def attempt_of(
    coef: Vector,
    intercept: float,
    dual: DualPoint | None,
    certificate: Certificate,
    limits: Limits,
    steps: int = 0,
) -> Attempt:
    proved = certificate.gap <= limits.tol
    termination = "gap within tol" if proved else "gap above tol"
    return Attempt(coef, intercept, "native", VERSION, termination, proved, steps, dual, certificate)


def gap_of(attempt: Attempt) -> float:
    return attempt.certificate.gap if attempt.certificate else math.inf


def null_attempt(problem: Problem, limits: Limits) -> Attempt:
    coef, intercept, dual = np.zeros(problem.n_features), null_model(problem)[0], null_dual(problem)
    return attempt_of(coef, intercept, dual, check(problem, coef, intercept, dual), limits)
