"""The adversary's best attack on the mean loss of fixed coefficients: a fractional knapsack.

An item, such as flipping one row's label, adds a gain to that row's loss at a cost. Moving numeric features
gains the dual norm of the coefficients per unit of cost. So the adversary buys the items that gain more than
that, best first, and spends what is left on moves. The gain of the last unit is the lambda of problem (9).
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from .arrays import Indices, Matrix, Vector
from .rounding import weighted_sum


@dataclass(frozen=True, eq=False)
class Knapsack:
    """Items, and what any budget adds to the mean loss.

    Attributes:
        gains, costs: Of each item, per unit of its weight. One cost may stand for all.
        slope: What moving features adds per unit of budget.
        rows, options: For a knapsack ``of_options``, each item's row, and the option that it takes the row
            to. Otherwise item i is row i.
    """

    gains: Vector
    costs: Vector | float
    weights: Vector
    slope: float
    rows: Indices | None = None
    options: Indices | None = None

    @classmethod
    def of_options(
        cls, gains: Matrix, costs: Matrix, weights: Vector, slope: float, budget: float = math.inf
    ) -> Knapsack:
        """For rows (lines) that each take one of several options (columns), or stay as they are for nothing.

        The items are the steps along each row's upper concave hull, so a row's later ones gain less per cost.
        Steps that this ``budget`` will never buy are left out.
        """
        rows, floor = np.flatnonzero(weights), slope
        gain, cost = np.zeros((2, len(rows)))
        steps: list[tuple[Vector, Vector, Indices, Indices]] = []
        while True:
            extra = costs[rows] - cost[:, None]
            rates = np.divide(gains[rows] - gain[:, None], extra, out=np.zeros_like(extra), where=extra > 0)
            best = rates.argmax(axis=1)
            rising = rates[np.arange(len(rows)), best] > floor
            rows, best, before = rows[rising], best[rising], (gain[rising], cost[rising])
            gain, cost = gains[rows, best], costs[rows, best]
            steps.append((gain - before[0], cost - before[1], rows, best))
            step_gains, step_costs, step_rows, options = (
                np.concatenate(part) for part in zip(*steps, strict=True)
            )
            knapsack = cls(step_gains, step_costs, weights[step_rows], slope, step_rows, options)
            if not len(rows):
                return knapsack
            floor = knapsack.price(budget)

    def _costs(self, items: Indices) -> Vector | float:
        return self.costs[items] if isinstance(self.costs, np.ndarray) else self.costs

    def ranked(self, budget: float = math.inf) -> Indices:
        """The items worth buying, best first: all of them, or enough to use up this budget."""
        items = np.flatnonzero((self.gains / self.costs > self.slope) & (self.weights > 0))
        rates = self.gains[items] / self._costs(items)
        if len(items) and (needed := budget / (self.weights[items] * self._costs(items)).min() + 2) < len(
            items
        ):
            best = np.argpartition(rates, -int(needed))[-int(needed) :]
            items, rates = items[best], rates[best]
        return items[np.argsort(-rates, kind="stable")]

    def _is_empty(self) -> bool:
        return not isinstance(self.costs, np.ndarray) and self.costs == math.inf

    def price(self, budget: float) -> float:
        """The gain of one more unit of budget: the lambda that minimises (9)."""
        if self._is_empty():
            return self.slope
        items = self.ranked(budget)
        last = int(np.searchsorted(np.cumsum(self.weights[items] * self._costs(items)), budget, side="right"))
        return float((self.gains[items] / self._costs(items))[last]) if last < len(items) else self.slope

    def added_loss(self, budget: float, price: float | None = None) -> float:
        """The most that this budget can add to the mean loss. ``price`` is its price, if that is at hand."""
        price = self.price(budget) if price is None else price
        if budget == 0 or price == math.inf:
            return price if price == math.inf else 0.0
        if self._is_empty():
            return price * budget
        with np.errstate(invalid="ignore"):  # a price of 0 at an infinite cost
            excess = np.fmax(self.gains - price * self.costs, 0.0)
        return price * budget + float(weighted_sum(self.weights, excess)[0])

    def budget_for(self, added_loss: float) -> float:
        """The smallest budget that adds this much to the mean loss, or inf if none does."""
        if added_loss <= 0:
            return 0.0
        items = self.ranked()
        gains = np.cumsum(np.append(0.0, self.weights[items] * self.gains[items]))
        costs = np.cumsum(np.append(0.0, self.weights[items] * self._costs(items)))
        on_items, missing = float(np.interp(added_loss, gains, costs)), added_loss - float(gains[-1])
        return on_items if missing <= 0 else on_items + missing / self.slope if self.slope else math.inf
