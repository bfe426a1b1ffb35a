"""Inequalities as pairs of a slack and a multiplier, whose products a barrier drives to zero together."""

from __future__ import annotations

import numpy as np

from ...core.arrays import Vector


class Pairs:
    """Linear inequalities. The central path holds slack * dual at mu * share.

    Each iteration aims twice (Mehrotra): at mu = 0, then at a chosen mu with the first aim's second-order
    term. A subclass turns ``aim``, the multipliers if the slacks stood still, into a force on the variables,
    and turns a step of the variables into ``growth``, the slacks' relative change.

    A textbook step stops at the first pair to reach zero. Among many pairs one always does so at once, and
    the steps collapse. So the ``spared`` pairs that fall fastest may cross zero, and ``move`` puts them back.
    """

    growth: Vector
    dual_growth: Vector
    aim: Vector

    def __init__(self, slack: Vector, share: Vector | float, mu: float, spared: int) -> None:
        self.slack, self.share, self.spared = slack, share, spared
        self.dual = mu * share / slack

    def gap(self) -> float:
        return float(np.vdot(self.slack, self.dual))

    def _fall(self, growth: Vector) -> float:
        fall = -float(growth.min())
        if fall <= 1.0 or not self.spared:
            return fall
        falling = growth[growth < -0.99]
        return -float(np.partition(falling, self.spared)[self.spared]) if len(falling) > self.spared else 0.0

    def limits(self, aimed: bool) -> tuple[float, float]:
        """The inverse of the longest primal and dual step."""
        self.dual_growth = -1.0 - self.growth
        if aimed:
            self.dual_growth += self.aim / self.dual
        return self._fall(self.growth), self._fall(self.dual_growth)

    def gap_after(self, primal: float, dual: float) -> float:
        slack = grown(self.slack, self.growth, primal)
        slack *= grown(self.dual, self.dual_growth, dual)
        return float(np.abs(slack, out=slack).sum())

    def aim_at(self, mu: float, second_order: float) -> None:
        # A spared pair's growth can be huge, and says nothing beyond the zero that it crosses.
        correction = np.maximum(self.growth, -1.0, out=self.growth)
        correction *= np.maximum(self.dual_growth, -1.0, out=self.dual_growth)
        correction *= self.dual
        correction *= -second_order
        correction += mu * self.share / self.slack
        self.aim = correction


def grown(values: Vector, growth: Vector, step: float) -> Vector:
    result = growth * step
    result += 1.0
    result *= values
    return result


class Flips(Pairs):
    """The terms w max(0, z), for z = margin - kappa lam, as w t with t >= 0 and t - z >= 0.

    The slacks are (t, t - z) and the multipliers w (1 - q, q). Eliminating t leaves one curvature per row.
    """

    def __init__(self, z: Vector, weights: Vector, mu: float) -> None:
        slack = np.maximum([z, -z], 0.0)
        slack += mu + 2 * mu * mu / (np.hypot(z, 2 * mu) + np.abs(z))
        super().__init__(slack, weights, mu, spared=round(0.01 * len(z)))
        self.weights, self.lightest, self.mu = weights, weights.min(), mu

    def _fall(self, growth: Vector) -> float:
        """Rows whose weight is slight, beside the others' and beside the gap, are all spared."""
        slight = min(0.01, 10 * self.mu) / len(self.weights)
        return super()._fall(growth if self.lightest > slight else growth[:, self.weights > slight])

    def spare_none(self) -> None:
        self.spared, self.lightest = 0, np.inf

    def curvature(self) -> Vector:
        keep, flip = self.dual / self.slack
        self.total = keep + flip
        self.lean = flip / self.total
        self.kink = keep * self.lean
        return self.kink

    def force(self, aimed: bool) -> Vector:
        """The slope w q of each term if z stood still."""
        if aimed:
            excess = self.aim[0] + self.aim[1] - self.weights
            self.slope = self.aim[1] - self.lean * excess
        else:
            excess = -self.weights
            self.slope = self.lean * self.weights
        self.drift = excess / self.total
        return self.slope

    def follow(self, dz: Vector) -> None:
        self.growth = growth = np.empty_like(self.slack)
        np.add(self.drift, self.lean * dz, out=growth[0])
        np.subtract(growth[0], dz, out=growth[1])
        growth /= self.slack
        self.dz = dz

    def crossing(self, primal: float) -> float:
        """Try a step. Return what the rows that cross the kink add to the objective, unforeseen."""
        self.trial = grown(self.slack, self.growth, primal)
        self.nearest = np.minimum(self.trial[0], self.trial[1])
        return -float(self.weights @ np.minimum(self.nearest, 0.0))

    def move(self, primal: float, dual: float, mu: float) -> None:
        """Take the step last tried. Raising t lifts both of a row's slacks, and leaves z alone."""
        self.slack, self.mu = self.trial, mu
        self.slack += np.maximum(mu - self.nearest, 0.0)
        self.dual = np.maximum(grown(self.dual, self.dual_growth, dual), 0.1 * mu * self.weights / self.slack)
        self.dual *= self.weights / (self.dual[0] + self.dual[1])

    def inside(self, total: float) -> Vector:
        """The iterate's w q, with q inside (0, 1), and all its odds scaled until the sum is ``total``."""
        keep, flip = self.dual
        odds = 1.0
        for _ in range(20):
            q = odds * flip / (keep + odds * flip)
            short = total - float(self.weights @ q)
            if abs(short) < 1e-13:
                break
            odds *= np.exp(np.clip(short / (self.weights @ (q - q * q)), -2.0, 2.0))
        return self.weights * q
