"""Bounds on the loss and the error on new data, calibrated by resampling, and the radii that attain them.

The radii are the smallest at which Theorems 2 and 3 give the bounds from refits.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.problem import Problem
from ..core.results import Solution
from ..core.risk_curve import RiskCurve
from ..support.display import Displayed, html_attributes, html_paragraph
from ..support.wording import json_value
from .evidence import Refits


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
    refits = Refits(problem, confidence, groups, random_state, threshold)
    solution = refits.solved(solution)
    curve = RiskCurve(problem, solution.coef, solution.intercept, threshold=threshold)
    (held_out,) = refits.held_out(np.array([problem.radius]), n_jobs, progress)
    seen, one_sided = refits.seen(solution), (1 + refits.level) / 2
    max_loss = refits.max_loss(solution, held_out)
    max_risk = max(held_out.max_risk(one_sided), seen.max_risk(one_sided))
    # Refits learn from fewer rows and so err more often; R_min never exceeds the training error.
    min_risk = min(held_out.min_risk(one_sided), float(seen.weights @ seen.errors))
    return Guarantee(
        confidence=refits.level,
        max_loss=max_loss,
        min_risk=min_risk,
        max_risk=max_risk,
        loss_radius=_loss_radius(problem, solution, max_loss),
        min_risk_radius=curve.radius_for(min_risk, "best"),
        max_risk_radius=curve.radius_for(max_risk),
        held_out_loss=held_out.loss,
        held_out_risk=float(held_out.weights @ held_out.errors),
        effective_rows=refits.draws,
        refits=len(refits.folds),
        solution=solution,
        threshold=refits.decision.threshold,
    )
