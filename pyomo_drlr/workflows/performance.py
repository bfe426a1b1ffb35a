"""How a classifier does on one set of rows, and whether test rows agree with the bounds stated for it."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np
from scipy.special import betaincinv, stdtrit

from ..core.arrays import Vector
from ..core.decision import Decision
from ..core.problem import Problem
from ..learning.scoring import is_right

# A class of which the model gets less than this share right is as good as never predicted.
LOW_RECALL = 0.1
# The chance that sampling noise alone makes test rows break a bound that holds. It is small because a fit
# has up to five bounds, and because a false alarm casts doubt on the user's data.
FALSE_ALARM = 0.01


def is_weighted(problem: Problem) -> bool:
    return bool(problem.weights.min() < problem.weights.max())


def class_scores(problem: Problem, margins: Vector) -> Vector:
    """Margins as ``validate`` takes them: the log-odds of the positive class, or a score for each class."""
    return margins * problem.y if problem.n_classes == 2 else -margins


def decided_rightly(problem: Problem, margins: Vector, decision: Decision) -> Any:
    """Which rows get their own class at the decision's threshold."""
    shifted = margins - problem.y * decision.cutoff if decision.cutoff else margins
    return is_right(shifted, problem.y, problem.n_classes)


def accuracy(problem: Problem, margins: Vector, decision: Decision) -> float:
    return float(np.average(decided_rightly(problem, margins, decision), weights=problem.weights))


def effective_rows(weights: Vector) -> float:
    """Kish's effective sample size, for weights that sum to 1."""
    return float(1 / (weights @ weights))


@dataclass(frozen=True)
class ClassRecall:
    """A class's ``rows``, how many are predicted ``right``, and their (weighted) share, the ``recall``."""

    label: Any
    rows: int
    right: int
    recall: float


@dataclass(frozen=True)
class Performance:
    """A classifier's error rate, with the figures needed to judge it, all from the same rows.

    Attributes:
        weighted: Whether the rates count the rows by unequal weights.
        baseline: The error rate of always answering the commonest class of these rows.
        classes: The recall of each class that has rows of positive weight.
        cost, baseline_cost: If errors have costs, their mean per row, and the cheaper constant answer's.
    """

    weighted: bool
    error: float
    baseline: float
    classes: tuple[ClassRecall, ...]
    cost: float | None = None
    baseline_cost: float | None = None

    @classmethod
    def of(cls, problem: Problem, margins: Vector, decision: Decision) -> Performance:
        right, weights = decided_rightly(problem, margins, decision), problem.weights
        classes, shares = [], []
        codes = problem.y.clip(0)
        for code, label in enumerate(np.array(problem.classes).tolist()):
            rows = (codes == code) & (weights > 0)
            shares.append(float(weights[rows].sum()))
            if rows.any():
                recall = float(np.average(right[rows], weights=weights[rows]))
                classes.append(ClassRecall(label, int(rows.sum()), int(right[rows].sum()), recall))
        error = float(np.average(~right, weights=weights))
        costs: tuple[float, ...] = ()
        if not decision.counts_errors:
            costs = (
                float(weights @ (decision.cost_if_wrong(problem.y) * ~right)),
                float(min(np.multiply(shares, decision.error_costs))),
            )
        return cls(is_weighted(problem), error, math.fsum(sorted(shares)[:-1]), tuple(classes), *costs)

    @property
    def constant_answer(self) -> str:
        """The baseline's rule, to follow the word "always"."""
        return f"answering the {'commonest' if len(self.classes) > 2 else 'commoner'} class"

    @property
    def missed_classes(self) -> list[ClassRecall]:
        return [one for one in self.classes if one.recall < LOW_RECALL]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"classes": [asdict(one) for one in self.classes]}


@dataclass(frozen=True)
class Estimate:
    """A mean over test rows, and the limits that their sampling noise leaves for their source's own mean."""

    value: float
    low: float
    high: float

    @classmethod
    def of_rate(cls, events: Any, weights: Vector, design_effect: float = 1.0) -> Estimate:
        """Clopper-Pearson limits. ``design_effect`` is how many rows are worth one independent row."""
        rate, rows = float(np.average(events, weights=weights)), effective_rows(weights)
        if 0 < rate < 1:  # events that fall on the heavy rows are noisier than Kish's size implies
            rows = min(rows, rate * (1 - rate) / float(np.sum((weights * (events - rate)) ** 2)))
        hits, misses = rate * rows / design_effect, (1 - rate) * rows / design_effect
        low = betaincinv(hits, misses + 1, FALSE_ALARM) if hits else 0.0
        high = betaincinv(hits + 1, misses, 1 - FALSE_ALARM) if misses else 1.0
        return cls(rate, float(low), float(high))

    @classmethod
    def of_mean(cls, values: Vector, weights: Vector, design_effect: float = 1.0) -> Estimate:
        """Student's limits."""
        mean, rows = float(weights @ values), effective_rows(weights) / design_effect
        if rows < 2:
            return cls(mean, -math.inf, math.inf)
        variance = design_effect * np.sum((weights * (values - mean)) ** 2) * rows / (rows - 1)
        margin = float(stdtrit(rows - 1, 1 - FALSE_ALARM)) * math.sqrt(variance)
        return cls(mean, mean - margin, mean + margin)


@dataclass(frozen=True)
class BoundCheck:
    """A figure of the test rows against its bounds.

    Attributes:
        bound: "ball" for the range over the ball, or "guarantee" for the calibrated bounds.
        verdict: "holds"; "within_noise" if the figure is outside the bounds, but by no more than the test
            rows' sampling noise; or "broken".
    """

    bound: Literal["ball", "guarantee"]
    measure: Literal["error", "log_loss"]
    lower: float
    upper: float
    observed: float
    verdict: Literal["holds", "within_noise", "broken"]

    @classmethod
    def of(cls, bound: Any, measure: Any, lower: float, upper: float, test: Estimate) -> BoundCheck:
        broken = test.low > upper or test.high < lower
        holds = lower <= test.value <= upper or any(math.isclose(test.value, end) for end in (lower, upper))
        verdict: Any = "holds" if holds else "broken" if broken else "within_noise"
        return cls(bound, measure, lower, upper, test.value, verdict)
