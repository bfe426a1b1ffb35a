"""Whether a sample can support a statistical claim, and the bounds that its refits give.

Refits of the same problem predict rows that they have not seen. Each quantity is a mean over those rows, and
is bounded as Clopper and Pearson bound a proportion: with one more row, of the worst kind, added to the
sample.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betaincinv, ndtri

from ..core.arrays import Vector
from ..core.decision import Decision
from ..core.loss import log_loss
from ..core.problem import Problem
from ..core.results import Solution
from ..solvers.dispatch import solve
from ..support import checks, parallel
from ..support.errors import InputError
from ..support.wording import option
from .folds import Blocks, generator, stratified
from .resampling import Resampler
from .scoring import is_right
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
class Predictions:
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


class Refits(Evidence):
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

    def held_out(self, radii: Vector, n_jobs: int | None, progress: bool) -> list[Predictions]:
        """For each radius, the margins of rows under the refits that have not seen them."""
        task = Resampler(self.problem, radii, np.array([self.problem.kappa])).margins
        margins = np.hstack(list(parallel.run(task, self.folds, n_jobs, "Calibration" if progress else None)))
        rows = np.concatenate([fold.test for fold in self.folds])
        weights = np.concatenate([fold.test_weights for fold in self.folds])
        return [
            Predictions(
                row,
                self.problem.y[rows],
                weights / weights.sum(),
                self.sizes[rows],
                self.problem.loss,
                self.decision,
            )
            for row in margins
        ]

    def seen(self, solution: Solution) -> Predictions:
        """The margins of the training rows under the classifier itself."""
        problem, rows = self.problem, np.flatnonzero(self.sizes)
        margins = problem.margins(solution.coef, solution.intercept)
        return Predictions(
            margins[rows],
            problem.y[rows],
            problem.weights[rows],
            self.sizes[rows],
            problem.loss,
            self.decision,
        )

    def max_loss(self, solution: Solution, held_out: Predictions) -> float:
        # The classifier can differ from its refits. So the bound also covers its loss on the training rows,
        # and grows with the gap between held-out and training loss, which measures overfitting.
        seen = self.seen(solution)
        room = OVERFIT_ROOM * ndtri(self.level) * max(held_out.loss - seen.loss, 0.0) / math.sqrt(self.draws)
        bound = max(held_out.max_loss(self.level), seen.max_loss(self.level)) + room
        return float(bound if solution.coef.any() else min(bound, seen.losses.max()))
