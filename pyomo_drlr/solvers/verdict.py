"""Turn a solver's attempt into a solution that is proved, or into an error that says what is missing."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..core.certificate import check
from ..core.dual import DualPoint
from ..core.problem import Problem
from ..core.results import Solution, Status, Stopwatch
from ..support.errors import NoOptimumError, SolveError
from ..support.wording import names, option
from .attempt import Attempt
from .native import driver as native
from .separation import separation
from .zeros import with_exact_zeros

EDITED = "The model was edited, so the duality gap of (7) does not apply: this is the solver's own verdict."
INCUMBENT = (
    "The solver stopped before it had solved the edited model. These are the best coefficients that it "
    "found: they satisfy the model, but better ones may exist."
)
FLIPS_ALONE = (
    "The norm constraint does not bind: the worst case spends the whole radius on flipping labels, so this "
    "fit guards against label flips alone. With a larger kappa, moves of the features count too."
)
VANISHED = "Every coefficient is 0: the radius is too large to learn anything from the features."
UNATTAINED = (
    "No optimum exists: the radius is 0 and some rows can be separated perfectly. The loss is within tol of "
    "its infimum, but some coefficients are arbitrarily large. Any positive radius has an optimum."
)
COLLINEAR = (
    "At radius 0 the usual cause is a column that is a combination of others up to rounding: the true "
    "optimum then exploits that rounding, with huge coefficients. Leave the column out, or use a radius "
    "such as 1e-9."
)
SEPARABLE = (
    "No optimum exists: the radius is 0 and the classes are separable, so the loss falls for ever as the "
    "coefficients grow. Use a positive radius."
)


_NOTES = {"edited": EDITED, "feasible": INCUMBENT, "unattained": UNATTAINED, "no_optimum": SEPARABLE}
_FROZEN_REMEDY = "Give those columns a finite cost, bound their coefficients, or use a finite kappa."
_FROZEN_NOTES = {
    "no_optimum": "No optimum exists: the frozen columns ({}) separate the classes, and nothing holds their "
    f"coefficients back, so the loss falls for ever as they grow. {_FROZEN_REMEDY}",
    "unattained": "No optimum exists: the frozen columns ({}) separate some rows perfectly. The loss is "
    f"within tol of its infimum, but some coefficients are arbitrarily large. {_FROZEN_REMEDY}",
}

# Where the norm constraint binds and rows also lie at the kink m = lambda kappa, a solver's tolerance leaves
# lambda a little above the dual norm. A slack below this share of lambda counts as none.
_BINDING_SLACK = 1e-3


def witness(problem: Problem, tol: float) -> DualPoint:
    """A near-optimal dual point. Where it comes from does not matter, as the certificate checks it."""
    dual = next(native.attempts([problem], tol=tol)).dual
    assert dual is not None
    return dual


def judge(problem: Problem, attempt: Attempt, tol: float, stopwatch: Stopwatch) -> Solution:
    stopped = f"{attempt.solver} stopped ({attempt.termination})"
    if not (np.isfinite(attempt.coef).all() and np.isfinite(attempt.intercept).all()):
        raise SolveError(f"{stopped} without usable coefficients. Try {option('solver', 'native')}.")
    certificate = None
    with stopwatch.phase("certify"):
        status: Status
        if attempt.model_objective is not None:
            status = _edited_status(attempt)
            primal = problem.evaluate(attempt.coef, attempt.intercept)
            objective, lam = primal.objective, primal.lam
        else:
            if attempt.certificate is None:
                attempt = certified(problem, attempt, tol)
            certificate = attempt.certificate
            assert certificate is not None
            objective, lam = certificate.objective, certificate.lam
            status = _status(problem, attempt, certificate.gap <= tol)
        dual_norm = problem.ball.dual_norm(attempt.coef)
    norm_binds = problem.radius > 0 and dual_norm >= (1 - _BINDING_SLACK) * lam
    notes = [_NOTES[status]] if status in _NOTES else []
    if status in _FROZEN_NOTES and problem.radius > 0:
        notes = [_FROZEN_NOTES[status].format(names(problem.feature_names[j] for j in problem.ball.frozen))]
    if status == "optimal" and problem.radius > 0:
        if not attempt.coef.any():
            notes.append(VANISHED)
        elif not (norm_binds or problem.ball.categories):
            notes.append(FLIPS_ALONE)
    solution = Solution(
        coef=attempt.coef,
        intercept=attempt.intercept,
        objective=objective,
        lower_bound=certificate.lower_bound if certificate else None,
        kkt=certificate.kkt if certificate else None,
        status=status,
        ball=problem.ball,
        tol=tol,
        solver=attempt.solver,
        solver_version=attempt.version,
        termination=attempt.termination,
        iterations=attempt.iterations,
        timing=stopwatch.lap(),
        model_objective=attempt.model_objective,
        model_bound=attempt.model_bound,
        lam=lam,
        norm_binds=norm_binds,
        notes=tuple(notes),
    )
    if status == "no_optimum":
        raise NoOptimumError(notes[0], solution)
    if attempt.violation and attempt.converged:
        raise SolveError(
            f"{attempt.solver} reports an optimum, but its point breaks the model: {attempt.violation}. For "
            "integers or special ordered sets use a solver that enforces them, such as scip_direct. "
            "Otherwise tighten the solver's tolerances.",
            solution,
        )
    if status == "uncertified" and certificate is None:
        raise SolveError(f"{stopped} without solving the edited model. Check the edits and limits.", solution)
    if status == "uncertified" and problem.radius == 0 and "limit" not in attempt.termination.lower():
        raise SolveError(
            f"{stopped} at a duality gap of {solution.gap:.2g}, above tol = {tol:g}. {COLLINEAR}", solution
        )
    if status == "uncertified":
        other = "" if attempt.solver == "native" else ", or use the native solver"
        raise SolveError(
            f"{stopped} at a duality gap of {solution.gap:.2g}, above tol = {tol:g}, so its answer is not "
            f"proved optimal. Raise tol or the solver's limits, or standardise the features{other}.",
            solution,
        )
    return solution


def _edited_status(attempt: Attempt) -> Status:
    if attempt.violation:
        return "uncertified"
    return "edited" if attempt.converged else "feasible" if attempt.incumbent else "uncertified"


def certified(problem: Problem, attempt: Attempt, tol: float) -> Attempt:
    """The attempt with a certificate: from its own multipliers, or else from the native solver's."""
    return proved(problem, attempt, tol) or _with_certificate(
        problem, attempt, witness(problem, tol / 100), tol
    )


def proved(problem: Problem, attempt: Attempt, tol: float) -> Attempt | None:
    """The attempt with a certificate, if its own multipliers close the gap."""
    found = attempt.dual and _with_certificate(problem, attempt, attempt.dual, tol)
    return found if found and found.certificate and found.certificate.gap <= tol else None


def _with_certificate(problem: Problem, attempt: Attempt, dual: DualPoint, tol: float) -> Attempt:
    coef = problem.constraints.restored(attempt.coef) if problem.constraints else attempt.coef
    certificate = check(problem, coef, attempt.intercept, dual, tol)
    attempt = replace(attempt, coef=coef, dual=dual, certificate=certificate)
    return with_exact_zeros(problem, attempt, tol) or attempt


def _status(problem: Problem, attempt: Attempt, within_tol: bool) -> Status:
    found = separation(problem, attempt.coef, attempt.intercept, within_tol)
    if found:
        return "no_optimum" if found == "complete" else "unattained"
    return "optimal" if within_tol else "uncertified"
