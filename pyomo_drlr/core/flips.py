"""The adversary's best attack on the mean loss of fixed coefficients: a fractional knapsack.

Per unit of budget, flipping a row's label gains l(-m) - l(m) over kappa, and moving features gains the dual
norm of the coefficients. So the adversary flips the rows that gain more than that, best first, and spends
what is left on moves. The gain of the last unit is the lambda of the paper's problem (9).
"""

from __future__ import annotations

import math

import numpy as np

from .arrays import Indices, Vector
from .rounding import weighted_sum


class FlipKnapsack:
    """The rows whose labels are worth flipping, and what any budget adds to the mean loss.

    Args:
        gains: What flipping each row's label adds to its loss.
        weights: The rows' weights.
        kappa: The cost of a flip.
        slope: What moving features adds per unit of budget: the dual norm of the coefficients.
    """

    def __init__(self, gains: Vector, weights: Vector, kappa: float, slope: float) -> None:
        self.gains, self.weights, self.kappa, self.slope = gains, weights, kappa, slope

    def _worthwhile(self) -> np.ndarray:
        return self.gains > (self.kappa * self.slope if self.kappa < math.inf else math.inf)

    def ranked(self, budget: float = math.inf) -> Indices:
        """The rows worth flipping, best first: all of them, or enough to use up this budget."""
        rows = np.flatnonzero(self._worthwhile() & (self.weights > 0))
        if len(rows) and (needed := budget / self.kappa / self.weights[rows].min() + 2) < len(rows):
            rows = rows[np.argpartition(self.gains[rows], -int(needed))[-int(needed) :]]
        return rows[np.argsort(-self.gains[rows])]

    def price(self, budget: float) -> float:
        """The gain of one more unit of a positive budget: the lambda that minimises (9)."""
        if self.kappa == math.inf or self.weights @ self._worthwhile() <= budget / self.kappa:
            return self.slope
        rows = self.ranked(budget)
        last = int(np.searchsorted(np.cumsum(self.weights[rows]), budget / self.kappa, side="right"))
        return max(self.slope, float(self.gains[rows[min(last, len(rows) - 1)]] / self.kappa))

    def added_loss(self, budget: float) -> float:
        """The most that this budget can add to the mean loss."""
        if budget == 0:
            return 0.0
        price = self.price(budget)
        if self.kappa == math.inf:
            return price * budget
        excess = np.maximum(self.gains - price * self.kappa, 0.0)
        return price * budget + float(weighted_sum(self.weights, excess)[0])

    def budget_for(self, added_loss: float) -> float:
        """The smallest budget that adds this much to the mean loss, or inf if none does."""
        if added_loss <= 0:
            return 0.0
        rows = self.ranked()
        gains = np.cumsum(np.append(0.0, self.weights[rows] * self.gains[rows]))
        costs = np.cumsum(np.append(0.0, self.weights[rows] * self.kappa))
        on_flips, missing = float(np.interp(added_loss, gains, costs)), added_loss - float(gains[-1])
        return on_flips if missing <= 0 else on_flips + missing / self.slope if self.slope else math.inf
