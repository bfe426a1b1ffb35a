"""Bounds on the loss and the error on new data, calibrated by resampling, and the radii that attain them.

Refits of the same problem predict rows that they have not seen. Each quantity is a mean over those rows, and
is bounded as Clopper and Pearson bound a proportion: with one more row, of the worst kind, added to the
sample. The radii are then the smallest at which Theorems 2 and 3 give these bounds.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, ndtri

from ..core.arrays import Vector
from ..core.decision import Decision
from ..core.loss import log_loss
from ..core.problem import Problem
from ..core.results import Solution
from ..core.risk_curve import RiskCurve
from ..solvers.dispatch import solve
from ..support import checks, parallel
from ..support.display import Displayed, html_attributes, html_paragraph
from ..support.errors import InputError, NoOptimumError
from ..support.wording import json_value, option
from .candidates import candidates, rounded
from .folds import Blocks, generator, stratified
from .scoring import is_right
from .selection import FOLD_TOL, Resampler, fit_path, reached
from .weights import given_weights

FEWEST_DRAWS = 20
FEWEST_PER_CLASS = 3
# Held-out rows are not independent, since each trains the refits that judge the others. That adds nothing to
# the variance of their mean where the fit is stable, and doubles it where the fit is noise.
DEPENDENCE = 1.5
# These two were set by simulation, so that the loss bound keeps its level on noise, and on fits
# that interpolate their rows.
LOSS_HEADROOM = 0.5
OVERFIT_ROOM = 2.0


@dataclass(frozen=True, eq=False)
class Guarantee(Displayed):
    """What to expect of ``solution``'s classifier on new rows from the sample's own source.

    The loss bound and the error interval each hold with probability ``confidence`` or more, as far as
    resampling can tell. That is statistical evidence, and no theorem.

    Attributes:
        max_loss: A bound on the expected loss of the problem: the log-loss, or the hinge loss.
        min_risk, max_risk: An interval for the error rate at ``threshold``.
        loss_radius: The smallest radius at which the classifier's worst-case loss reaches ``max_loss``.
        min_risk_radius, max_risk_radius: The same for R_min and R_max. A radius is ``inf`` where no ball
            gets there, as when beta is 0 and kappa is ``inf``; the bound holds all the same.
        held_out_loss, held_out_risk: The estimates from the refits, without a margin of safety.
        effective_rows: The number of independent, equally weighted rows that the sample is worth.
    """

    confidence: float
    max_loss: float
    min_risk: float
    max_risk: float
    loss_radius: float
    min_risk_radius: float
    max_risk_radius: float
    held_out_loss: float
    held_out_risk: float
    effective_rows: float
    refits: int
    solution: Solution
    threshold: float = 0.5

    def to_dict(self) -> dict[str, Any]:
        """The numbers as strict JSON values."""
        return {name: json_value(value) for name, value in vars(self).items() if name != "solution"}

    def _html(self) -> str:
        names = "confidence max_loss threshold min_risk max_risk loss_radius min_risk_radius max_risk_radius"
        return html_attributes(self, f"{names} refits") + html_paragraph(
            "This is evidence from resampling, and no theorem."
        )


@dataclass(frozen=True, eq=False)
class _Predictions:
    """Margins with their labels and weights, and the weight of the block that each belongs to."""

    margins: Vector
    y: Vector
    weights: Vector
    sizes: Vector
    loss_of: Callable[[Any], Vector]
    decision: Decision

    @property
    def losses(self) -> Vector:
        return self.loss_of(self.margins)

    @property
    def errors(self) -> Vector:
        if self.margins.ndim == 2:
            return np.where(is_right(self.margins, self.y, self.margins.shape[1]), 0.0, 1.0)
        return np.where(is_right(self.margins - self.y * self.decision.cutoff, self.y), 0.0, 1.0)

    def upper(self, values: Vector, worst: float, level: float) -> float:
        """A bound at ``level`` on the mean of values between 0 and ``worst``.

        It is a quantile of the Bayesian bootstrap of the sample and one extra block at ``worst``, from the
        beta distribution with the same two moments. On 0s and 1s of equal weight that is the
        Clopper-Pearson bound for a sample ``DEPENDENCE`` times smaller.
        """
        sizes = DEPENDENCE * self.sizes
        extra = self.weights @ sizes  # the block of a typical row
        weights = np.append(self.weights, extra) / (1 + extra)
        squares = weights * np.append(sizes, extra) / (1 + extra)
        scaled = np.append(values / worst, 1.0)
        mean = weights @ scaled
        variance = squares @ (scaled - mean) ** 2 / (1 + squares.sum())
        if variance < 1e-20:
            return worst
        count = max(mean * (1 - mean) / variance - 1, 1.0)
        return worst * float(betaincinv(mean * count, (1 - mean) * count, level))

    @property
    def loss(self) -> float:
        return float(self.weights @ self.losses)

    def max_loss(self, level: float) -> float:
        # The loss has no ceiling. The extra row is worse than any seen, and than a typical row mistaken.
        squares = self.weights @ self.margins**2
        if squares.ndim:  # the row loses by its typical margin against one other class
            squares = np.array([0.0, squares.sum() / (len(squares) - 1)])
        mistake = float(self.loss_of(-np.sqrt(squares)))
        return self.upper(self.losses, max(float(self.losses.max()), mistake) + LOSS_HEADROOM, level)

    def max_risk(self, level: float) -> float:
        return self.upper(self.errors, 1.0, level)

    def min_risk(self, level: float) -> float:
        return 1.0 - self.upper(1.0 - self.errors, 1.0, level)


def check_confidence(confidence: Any) -> float:
    level = checks.number("confidence", confidence)
    if not 0.5 <= level < 1:
        raise InputError(f"confidence is a probability from 0.5 to below 1, such as 0.95, not {level:g}.")
    return level


def check_threshold(problem: Problem, threshold: Any) -> Decision:
    decision = Decision(threshold)
    if decision.cutoff and problem.n_classes > 2:
        raise InputError(f"A threshold needs two classes, and y has {problem.n_classes}.")
    if decision.cutoff and problem.loss is not log_loss:
        raise InputError(f"A threshold is a probability, which the {problem.loss.name} loss does not give.")
    return decision


class Evidence:
    """The independent blocks of a sample that is large enough for the ``claim``, such as "A guarantee"."""

    def __init__(self, problem: Problem, confidence: Any, groups: Any, claim: str) -> None:
        if not isinstance(problem, Problem):
            raise InputError(
                f"{claim} needs a Problem, not a {type(problem).__name__}. "
                "A fitted estimator gives one with .problem(X, y)."
            )
        self.problem, self.level, self.claim = problem, check_confidence(confidence), claim
        self.blocks = blocks = Blocks.of(problem, given_weights(problem, None), groups, cautious=True)
        shares = blocks.totals / blocks.weights.sum()
        self.draws = float(1 / (shares @ shares))
        # Beyond this, the bound would be about events too rare to have been seen.
        needed = max(FEWEST_DRAWS, round(1 / (1 - self.level)))
        unit = "rows" if groups is None else "groups"
        if self.draws < needed - 1e-6:
            if groups is not None:
                remedy = f"Use more groups, or leave out {option('groups')} if rows are independent"
            elif np.count_nonzero(problem.weights) >= needed:
                remedy = "Copies and uneven weights count for less. Add rows"
            else:
                remedy = "Add rows"
            raise InputError(
                f"{claim} at {self.level:g} needs at least {needed} independent {unit}, and this sample "
                f"is worth {self.draws:.3g}. {remedy}{', or lower the confidence' * (needed > FEWEST_DRAWS)}."
            )
        if (rarer := blocks.rarer_count(problem.y)) < FEWEST_PER_CLASS:
            raise InputError(
                f"{claim} needs each class in at least {FEWEST_PER_CLASS} distinct rows or groups, but "
                f"one class has only {rarer}. Add {unit} with that class."
            )

    def solved(self, solution: Solution | None) -> Solution:
        """The problem's solution, or a check that the given one is that."""
        solution = solution or solve(self.problem, "native")
        if not solution.optimal:
            raise InputError(
                f"{self.claim} rests on refits of the same problem, so it needs an optimal solution, not an "
                f"{solution.status} one. Use a positive radius and the model as built."
            )
        objective = self.problem.objective(solution.coef, solution.intercept)
        if not math.isclose(objective, solution.objective, rel_tol=1e-9):
            raise InputError("The solution is not this problem's. Pass the problem that was solved.")
        return solution


class _Resampling(Evidence):
    """The folds of a sample that can support a guarantee."""

    def __init__(
        self, problem: Problem, confidence: Any, groups: Any, random_state: Any, threshold: Any = 0.5
    ) -> None:
        super().__init__(problem, confidence, groups, "A guarantee")
        self.decision = check_threshold(problem, threshold)
        blocks, self.sizes = self.blocks, np.zeros(problem.n_rows)
        self.sizes[blocks.rows] = (blocks.totals / blocks.weights.sum())[blocks.block]
        rng = generator(random_state)
        n_folds, repeats = (10, 2) if len(blocks) < 500 else (10, 1) if len(blocks) < 5000 else (5, 1)
        self.folds = [fold for _ in range(repeats) for fold in stratified(blocks, problem.y, n_folds, rng)]

    def held_out(self, radii: Vector, n_jobs: int | None, progress: bool) -> list[_Predictions]:
        """For each radius, the margins of rows under the refits that have not seen them."""
        task = Resampler(self.problem, radii, np.array([self.problem.kappa])).margins
        margins = np.hstack(list(parallel.run(task, self.folds, n_jobs, "Calibration" if progress else None)))
        rows = np.concatenate([fold.test for fold in self.folds])
        weights = np.concatenate([fold.test_weights for fold in self.folds])
        return [
            _Predictions(
                row,
                self.problem.y[rows],
                weights / weights.sum(),
                self.sizes[rows],
                self.problem.loss,
                self.decision,
            )
            for row in margins
        ]

    def seen(self, solution: Solution) -> _Predictions:
        """The margins of the training rows under the classifier itself."""
        problem, rows = self.problem, np.flatnonzero(self.sizes)
        margins = problem.margins(solution.coef, solution.intercept)
        return _Predictions(
            margins[rows],
            problem.y[rows],
            problem.weights[rows],
            self.sizes[rows],
            problem.loss,
            self.decision,
        )

    def max_loss(self, solution: Solution, held_out: _Predictions) -> float:
        # The classifier can differ from its refits. So the bound also covers its loss on the training rows,
        # and grows with the gap between held-out and training loss, which measures overfitting.
        seen = self.seen(solution)
        room = OVERFIT_ROOM * ndtri(self.level) * max(held_out.loss - seen.loss, 0.0) / math.sqrt(self.draws)
        bound = max(held_out.max_loss(self.level), seen.max_loss(self.level)) + room
        return float(bound if solution.coef.any() else min(bound, seen.losses.max()))


class _ReliableSearch:
    """Looks for the first of some rising radii at which J reaches ``max_loss``, with few rounds of refits.

    That bound is at least the one from the training rows, which needs no refits. What refits add to it is
    overfitting, which is roughly proportional to lam. Its rate at the last radius predicts the next to try.
    """

    def __init__(self, resampling: _Resampling, radii: Vector) -> None:
        self.resampling, self.radii = resampling, radii
        self.fits: dict[int, tuple[Solution, float]] = {}

    def _fit(self, step: int) -> tuple[Solution, float]:
        """The fit on all rows, and by how much its J exceeds the bound from those rows."""
        if step not in self.fits:
            resampling, radius = self.resampling, self.radii[step]
            near = min(self.fits, key=lambda known: abs(known - step), default=None)
            start = None if near is None else self.fits[near][0]
            fit = reached(
                resampling.problem.replace(radius=radius), "native", FOLD_TOL, NoOptimumError, start
            )
            self.fits[step] = fit, fit.objective + fit.tol - resampling.max_loss(fit, resampling.seen(fit))
        return self.fits[step]

    def _first(self, step: int, end: int, rate: float) -> int:
        """The first position from ``step`` at which J has ``rate`` times lam to spare, or else ``end``."""
        while step < end:
            (fit, spare), further = self._fit(step), self.radii[step + 1 : end]
            if spare >= rate * fit.lam:
                return step
            # J is concave in the radius, with the slope lam, which falls about as fast as the radius grows.
            hopeless = spare + fit.lam * (further - fit.radius) < rate * fit.lam * fit.radius / further
            step += 1 + int(hopeless.sum())
        return end

    def run(self, n_jobs: int | None, progress: bool) -> tuple[float | None, Vector]:
        """A radius that refits have shown to be reliable, or else those left to try, largest first."""
        low, high, rate = 0, len(self.radii), 0.0
        while (step := self._first(low, high, rate)) < high:
            fit, spare = self._fit(step)
            (held_out,) = self.resampling.held_out(self.radii[step : step + 1], n_jobs, progress)
            short = self.resampling.max_loss(fit, held_out) - fit.objective - fit.tol
            low, high = (step + 1, high) if short > 0 else (low, step)
            rate = (spare + short) / fit.lam if fit.lam else 0.0
        return float(self.radii[high]) if high < len(self.radii) else None, self.radii[low:][::-1]


def _loss_radius(problem: Problem, solution: Solution, loss: float) -> float:
    """The smallest radius at which the worst-case loss reaches ``loss``."""
    margins = problem.margins(solution.coef, solution.intercept)
    flips = problem.knapsack(solution.coef, margins)
    return flips.budget_for(loss - float(problem.weights @ problem.loss(margins)))


def guarantee(
    problem: Problem,
    confidence: float = 0.95,
    random_state: Any = 0,
    *,
    solution: Solution | None = None,
    threshold: float = 0.5,
    groups: ArrayLike | None = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Guarantee:
    """Bound the loss and the error rate, on new data, of the classifier that solves ``problem``.

    Args:
        problem: The sample and the training ball. Weights define the population that the bounds are about.
        confidence: The probability, over samples, of the loss bound and of the error interval.
        random_state: The seed of the resampling.
        solution: The problem's solution from any solver, if it is at hand.
        threshold: The probability above which a row is predicted positive. The loss does not depend on it.
        groups: A label per row, where rows of a group depend on each other, as one patient's visits do.
        n_jobs, progress: The number of workers, and whether long work shows a bar on a terminal.

    Raises:
        InputError: The sample is too small for this confidence, or the solution is not this problem's.
    """
    resampling = _Resampling(problem, confidence, groups, random_state, threshold)
    solution = resampling.solved(solution)
    curve = RiskCurve(problem, solution.coef, solution.intercept, threshold=threshold)
    (held_out,) = resampling.held_out(np.array([problem.radius]), n_jobs, progress)
    seen, one_sided = resampling.seen(solution), (1 + resampling.level) / 2
    max_loss = resampling.max_loss(solution, held_out)
    max_risk = max(held_out.max_risk(one_sided), seen.max_risk(one_sided))
    # Refits learn from fewer rows and so err more often; R_min never exceeds the training error.
    min_risk = min(held_out.min_risk(one_sided), float(seen.weights @ seen.errors))
    return Guarantee(
        confidence=resampling.level,
        max_loss=max_loss,
        min_risk=min_risk,
        max_risk=max_risk,
        loss_radius=_loss_radius(problem, solution, max_loss),
        min_risk_radius=curve.radius_for(min_risk, "best"),
        max_risk_radius=curve.radius_for(max_risk),
        held_out_loss=held_out.loss,
        held_out_risk=float(held_out.weights @ held_out.errors),
        effective_rows=resampling.draws,
        refits=len(resampling.folds),
        solution=solution,
        threshold=resampling.decision.threshold,
    )


def reliable_radius(
    problem: Problem,
    confidence: float = 0.95,
    random_state: Any = 0,
    *,
    radii: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> float:
    """The smallest training radius whose optimal value J bounds the loss on new data, as in Experiment 1.

    That is the smallest of ``radii`` (by default on the data's scale) at which J reaches the ``max_loss``
    of ``guarantee``, whose other arguments these are. The problem's own radius plays no part.
    """
    resampling = _Resampling(problem, confidence, groups, random_state)
    own = radii is None
    radii, kappas = candidates(problem, 30 if own else radii, [problem.kappa], round(resampling.draws))
    # After beta has vanished, flips go on raising J. In the end it is the loss of a score of 0.
    if own and radii[0] < (last := float(np.max(problem.kappa)) * (1 - 1 / problem.n_classes)) < math.inf:
        radii = np.r_[last, rounded(np.geomspace(last, radii[0], 10)[1:-1]), radii]
    left = radii
    if own:
        found, left = _ReliableSearch(resampling, radii[::-1]).run(n_jobs, progress)
        if found is not None:
            return found
    fits = fit_path(problem, left, kappas)
    held_outs = resampling.held_out(left, n_jobs, progress) if len(left) else []
    for fit, held_out in list(zip(fits, held_outs, strict=True))[::-1]:
        if fit.objective >= resampling.max_loss(fit, held_out) - fit.tol:
            return fit.radius
    raise InputError(
        f"At no radius up to {radii[0]:g} is J reliable at {resampling.level:g}. Use larger radii and "
        "a finite kappa; a guarantee bounds the loss at any radius."
    )


def a_priori_radius(
    n_rows: int, n_features: int, confidence: float = 0.95, *, a: float, c1: float, c2: float, c3: float
) -> float:
    """The radius of formula (8), for those who know the light-tail exponent ``a`` and the three constants."""
    given = {"n_rows": n_rows, "n_features": n_features, "a": a, "c1": c1, "c2": c2, "c3": c3}
    for name, value in given.items():
        floor = 1 if name == "a" else 0
        if not floor < checks.number(name, value) < math.inf:
            raise InputError(f"{name} must be finite and above {floor}, not {value}.")
    ratio = max(math.log(c1 / (1 - check_confidence(confidence))), 0.0) / (c2 * n_rows)
    return float(ratio ** (1 / a if ratio > c3 else 1 / n_features))
