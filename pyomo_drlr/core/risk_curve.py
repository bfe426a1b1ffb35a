"""The risk bounds (10a) and (10b) in closed form, for every radius from one sort.

Both LPs are fractional knapsacks. A row's decision changes at the cost of its distance to the boundary, and
its label at the cost of kappa, per unit of weight. The budget is the radius, spent where it gains most.
"""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..support.display import DIGITS, Displayed, html_attributes, html_table
from ..support.errors import InputError
from ..support.wording import DOWN, number, percent, rounded
from .arrays import Mask, Vector
from .boundary import boundary_of
from .decision import Decision
from .knapsack import Knapsack
from .problem import Problem
from .results import RiskBounds
from .rounding import sum_error

_ROUND_RATES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.75, 1.0)
_TINY = float(np.finfo(np.float64).tiny)
KEEP, FLIP = 0, 1  # the ways to make a row an error: under its own label, or under the other


def error_knapsack(
    decision: Decision, y: Vector, weights: Vector, right: Mask, distances: Vector, flips: Any
) -> Knapsack:
    """The steps by which rows become errors, or dearer errors. Gains are in units of the dearer error.

    A right row becomes an error by crossing the boundary or by a flip of its label. A wrong row becomes the
    other kind of error by both.
    """
    low, high = sorted(decision.error_costs)
    flips = np.broadcast_to(flips, len(y))
    if 0 < low < high:
        own, other = decision.cost_if_wrong(y) / high, decision.cost_if_wrong(-y) / high
        gains = np.column_stack([own * right, other - own * ~right])
        prices = np.column_stack([distances, flips + np.where(right, 0.0, distances)])
        with np.errstate(over="ignore"):
            return Knapsack.of_options(gains, prices.clip(_TINY), weights, 0.0)
    # All errors that count cost the same, so a row has one step, which is the cheaper way.
    if low == high:
        rows = np.flatnonzero(right & (weights > 0))
        flipped = flips[rows] <= distances[rows]
        prices = np.minimum(distances[rows], flips[rows])
    else:
        counted = (y > 0) == (decision.error_costs[1] > 0)
        groups = counted & right, ~counted & right, ~counted & ~right
        cross, flip, both = (np.flatnonzero(group & (weights > 0)) for group in groups)
        rows = np.concatenate([cross, flip, both])
        flipped = np.arange(len(rows)) >= len(cross)
        prices = np.concatenate([distances[cross], flips[flip], distances[both] + flips[both]])
    return Knapsack(np.ones(len(rows)), prices.clip(_TINY), weights[rows], 0.0, rows, FLIP * flipped)


def _running_totals(gains: Vector, prices: Vector, weights: Vector) -> tuple[Vector, Vector]:
    """The radius and the gain, from 0, as items are bought by their price per gain, lowest first."""
    if (gains == gains[:1]).all() and (weights == weights[:1]).all():
        prices = np.sort(prices)  # several times faster than an argsort
    else:
        order = np.argsort(prices / gains)
        gains, prices, weights = gains[order], prices[order], weights[order]
    bought = slice(np.count_nonzero(prices < math.inf))
    # No item is free, even where its price underflows: radius 0 must leave the sample as it is.
    steps = np.maximum(prices[bought] * weights[bought], _TINY), gains[bought] * weights[bought]
    return np.cumsum(np.append(0.0, steps[0])), np.cumsum(np.append(0.0, steps[1]))


def _checked(name: str, values: ArrayLike, most: float, rule: str) -> Vector:
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be {rule}, not {values!r}.") from None
    if not (fine := (array >= 0) & (array <= most)).all():
        raise InputError(f"{name} must be {rule}, not {array[~fine].flat[0]:g}.")
    return array


def _like(values: Any) -> Any:
    return float(values) if np.ndim(values) == 0 else values


class RiskCurve(Displayed):
    """The best and the worst error rate of a linear classifier, as functions of the radius.

    The sample and the ball are the problem's, but its radius plays no part. A row on the decision boundary
    counts as wrong in the worst case and as right in the best case, as in the paper. The methods take a
    number or an array, and return the same.

    Args:
        threshold: The probability above which a row is predicted positive.
        error_costs: The cost of a false positive and of a false negative. With them, every error rate here
            is an expected cost per row.

    Attributes:
        empirical: The error rate on the sample.
        exact: If False, ``worst`` may be too high and ``best`` too low, and never the other way round. With
            more than two classes it is False on account of ``best`` alone: ``worst`` is exact.
    """

    def __init__(
        self,
        problem: Problem,
        coef: ArrayLike,
        intercept: Any = 0.0,
        *,
        threshold: float = 0.5,
        error_costs: Any = (1, 1),
    ) -> None:
        self.decision = Decision(threshold, error_costs)
        self.boundary = boundary_of(problem, coef, intercept, self.decision)
        self.exact, self._errors = self.boundary.exact, self.boundary.errors()
        self._rounding = sum_error(problem.n_rows)
        self.empirical = self._mean_cost(self._errors, self.decision)

    def __repr__(self) -> str:
        rows, kappa = self.boundary.problem.n_rows, self.boundary.problem.ball.kappa_text
        return f"RiskCurve({rows} rows, empirical={self.empirical:.4g}, kappa={kappa})"

    def _mean_cost(self, errors: Mask, decision: Decision) -> float:
        problem = self.boundary.problem
        return decision.mean_cost(problem.y, problem.weights, errors)

    def _worst_for(self, decision: Decision) -> tuple[Vector, Vector]:
        """The radii and the worst cases between which the curve is linear."""
        problem, right, top = self.boundary.problem, self.boundary.clearances > 0, max(decision.error_costs)
        items = error_knapsack(
            decision, problem.y, problem.weights, right, self.boundary.distances, self.boundary.flips
        )
        radii, gains = _running_totals(items.gains, np.asarray(items.costs), items.weights)
        values = np.minimum(self._mean_cost(~right, decision) + top * gains, top)
        if len(values) > 1 and values[-1] > top * (1 - self._rounding):
            values[-1] = top  # the sum of the weights is 1 only up to rounding
        return radii, values

    @cached_property
    def _worst(self) -> tuple[Vector, Vector]:
        return self._worst_for(self.decision)

    @cached_property
    def _best(self) -> tuple[Vector, Vector]:
        problem, wrong = self.boundary.problem, self.boundary.clearances < 0
        gains = self.decision.cost_if_wrong(problem.y)
        rows = np.flatnonzero(wrong & (gains * problem.weights > 0))
        radii, saved = _running_totals(gains[rows], self.boundary.corrections(rows), problem.weights[rows])
        values = np.maximum(self._mean_cost(wrong, self.decision) - saved, 0.0)
        if len(radii) > len(rows):
            values[-1] = 0.0  # whatever rounding has left
        return radii, values

    def worst(self, radii: ArrayLike) -> Any:
        """R_max of (10a): the highest error rate of any distribution within each radius of the sample."""
        return _like(np.interp(_checked("radius", radii, math.inf, "at least 0"), *self._worst))

    def best(self, radii: ArrayLike) -> Any:
        """R_min of (10b): the lowest error rate of any distribution within each radius of the sample."""
        return _like(np.interp(_checked("radius", radii, math.inf, "at least 0"), *self._best))

    def slope(self, radius: float, case: Literal["worst", "best"]) -> float:
        """How fast the bound moves away from the sample's rate just beyond this radius: the LP's lambda."""
        radii, errors = self._worst if case == "worst" else self._best
        end = int(np.searchsorted(radii, radius, side="right"))
        if end == len(radii):
            return 0.0
        return abs(float(errors[end] - errors[end - 1])) / float(radii[end] - radii[end - 1])

    def bounds(self, radius: float) -> RiskBounds:
        """Both bounds at one radius and, for two classes, the two kinds of error apart."""
        best, worst, apart = self.best(radius), self.worst(radius), {}
        kinds = ("false_positives", (1, 0)), ("false_negatives", (0, 1))
        for name, costs in kinds if self.boundary.problem.n_classes == 2 else ():
            alone = Decision(self.decision.threshold, costs)
            apart[name] = self._mean_cost(self._errors, alone)
            apart[f"worst_{name}"] = float(np.interp(radius, *self._worst_for(alone)))
        fields: dict[str, Any] = {"exact": self.exact, **vars(self.decision), **apart}
        return RiskBounds(best, self.empirical, worst, radius, "native", **fields)

    def _levels(self, errors: ArrayLike) -> Vector:
        top = max(self.decision.error_costs)
        return _checked("error", errors, top, f"a {'rate' if top == 1 else 'cost'} from 0 to {top:g}")

    def radius_for(self, error: ArrayLike, case: Literal["worst", "best"] = "worst") -> Any:
        """The smallest radius at which the worst case rises, or the best case falls, to this error rate.

        It is 0 where the sample is there already, and inf where no distribution gets there.
        """
        if case not in ("worst", "best"):
            raise InputError(f"case must be 'worst' or 'best', not {case!r}.")
        (radii, errors), sign = (self._worst, 1) if case == "worst" else (self._best, -1)
        levels, errors = sign * self._levels(error), sign * errors
        reached = levels <= errors[-1] + self._rounding * max(self.decision.error_costs)
        return _like(np.where(reached, np.interp(levels, errors, radii), math.inf))

    def tipping_points(self, errors: ArrayLike | None = None) -> dict[float, float]:
        """``radius_for`` each error rate: by default the next four round ones, and one half."""
        if errors is None:
            top = max(self.decision.error_costs)
            above = [top * rate for rate in _ROUND_RATES if top * rate > self.worst(0) * (1 + 1e-9)]
            errors = [min(rounded(rate, 12), top) for rate in sorted({*above[:4], *({top / 2} & set(above))})]
        rates = self._levels(errors).ravel()
        return dict(zip(rates.tolist(), self.radius_for(rates).tolist(), strict=True))

    def _html(self) -> str:
        rates = self.decision.counts_errors
        rows = (
            (percent(error) if rates else error, number(radius, DIGITS, DOWN))
            for error, radius in self.tipping_points().items()
        )
        table = html_table(rows, [f"Worst-case {'error' if rates else 'cost'}", "Smallest radius"])
        return html_attributes(self, "empirical" if self.exact else "empirical exact") + table
