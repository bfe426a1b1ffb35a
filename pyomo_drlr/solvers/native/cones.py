"""The constraint ||beta||* <= lam for each norm, as the interior-point method sees it.

Each cone starts on the central path at ``mu``, gives its ``curvature`` and its ``force`` on (beta, lam), and
can ``follow`` a step. The rest of the interface is that of ``Pairs``. Every cone has a barrier weight of 2,
as the rows have together, however many faces it has.
"""

from __future__ import annotations

import math

import numpy as np

from ...core.arrays import Vector
from .barrier import Pairs, grown
from .system import Curvature


class Faces(Pairs):
    """The faces of a polyhedral cone. A spared face is put back by an ``excess`` that later steps remove."""

    def __init__(self, slack: Vector, share: Vector | float, mu: float) -> None:
        super().__init__(slack, share, mu, spared=round(0.05 * len(slack) + 0.3))
        self.excess = np.zeros_like(slack)

    def _stiffness(self) -> Vector:
        stiffness = self.dual / self.slack
        self.recoil = stiffness * self.excess
        return stiffness

    def _push(self, aimed: bool) -> Vector:
        return self.recoil + self.aim if aimed else self.recoil

    def _active_slack(self) -> Vector | float:
        """The slack of a typical active face at mu = 1."""
        raise NotImplementedError

    def move(self, primal: float, dual: float, mu: float) -> None:
        slack = grown(self.slack, self.growth, primal)
        self.slack = np.maximum(slack, np.minimum(0.25 * mu * self._active_slack(), self.slack))
        self.excess = (1.0 - primal) * self.excess + (self.slack - slack)
        self.dual = np.maximum(grown(self.dual, self.dual_growth, dual), 0.3 * mu * self.share / self.slack)


class Box(Faces):
    """max |beta_j| <= lam, with the slacks (lam - beta, lam + beta)."""

    def __init__(self, beta: Vector, lam: float, mu: float) -> None:
        self.n = len(beta)
        super().__init__(np.concatenate([lam - beta, lam + beta]), 1.0 / self.n, mu)

    def _active_slack(self) -> float:
        return 1.0 / float(self.dual.sum())

    def curvature(self) -> Curvature:
        upper, lower = self._stiffness().reshape(2, -1)
        total = upper + lower
        return Curvature(total, 4.0 * float(upper @ (lower / total)), follow=(upper - lower) / total)

    def force(self, aimed: bool) -> tuple[Vector | float, float]:
        push = self._push(aimed)
        return push[self.n :] - push[: self.n], float(push.sum())

    def pressure(self) -> tuple[Vector, float]:
        return self.dual[self.n :] - self.dual[: self.n], float(self.dual.sum())

    def follow(self, beta: Vector, lam: float) -> None:
        self.growth = (np.concatenate([lam - beta, lam + beta]) - self.excess) / self.slack


class Diamond(Faces):
    """sum |beta_j| <= lam, with the slacks (u - beta, u + beta, lam - sum u). The bounds u are eliminated."""

    def __init__(self, beta: Vector, lam: float, mu: float) -> None:
        n = self.n = len(beta)
        room = lam - float(np.abs(beta).sum())
        sides = np.maximum(np.concatenate([-beta, beta]), 0.0) * 2 + room * 2 / (3 * n)
        super().__init__(np.append(sides, room / 3), np.append(np.full(2 * n, 2 / (3 * n)), 2 / 3), mu)

    def _active_slack(self) -> Vector | float:
        return self.share / float(self.dual[-1])

    def curvature(self) -> Curvature:
        stiffness = self._stiffness()
        upper, lower = stiffness[: self.n], stiffness[self.n : -1]
        self.give = 1.0 / (upper + lower)
        self.sign = (upper - lower) * self.give
        self.last_give = 1.0 / stiffness[-1]
        self.tension = 1.0 / (self.last_give + self.give.sum())
        root = math.sqrt(self.tension)
        return Curvature(4.0 * upper * lower * self.give, 0.0, row=self.sign * root, row_end=-root)

    def force(self, aimed: bool) -> tuple[Vector | float, float]:
        push = self._push(aimed)
        upper, lower, self.last_push = push[: self.n], push[self.n : -1], push[-1]
        self.both = upper + lower
        self.price = self.tension * (self.last_push * self.last_give + self.both @ self.give)
        return lower - upper + self.sign * (self.both - self.price), self.price

    def follow(self, beta: Vector, lam: float) -> None:
        price = self.price + self.tension * (self.sign @ beta - lam)
        bound = (self.both - price) * self.give + self.sign * beta
        last = (self.last_push - price) * self.last_give
        self.growth = (np.concatenate([bound - beta, bound + beta, [last]]) - self.excess) / self.slack

    def limits(self, aimed: bool) -> tuple[float, float]:
        primal, dual = super().limits(aimed)
        return max(primal, -self.growth[-1]), max(dual, -self.dual_growth[-1])  # the sum is never spared

    def pressure(self) -> tuple[Vector, float]:
        lower, upper = self.dual[self.n : -1], self.dual[: self.n]
        return (lower - upper) / (lower + upper) * self.dual[-1], float(self.dual[-1])

    def hold(self) -> Vector:
        """How much harder the data would have to pull on each coefficient to move it from 0."""
        return 2.0 * np.minimum(self.dual[: self.n], self.dual[self.n : -1])


class Ball:
    """||beta||_2 <= lam: a second-order cone on (lam, beta), in the Nesterov-Todd scaling.

    The scaling W maps the slack and the multiplier to one point, ``middle``, where the algebra of ``Pairs``
    holds with the cone's own product.
    """

    weight = 2.0
    spared = 0

    def __init__(self, beta: Vector, lam: float, mu: float) -> None:
        self.slack = np.append(lam, beta)
        self.mirror = np.append(1.0, -np.ones(len(beta)))
        self.dual = self.mirror * self.slack * (self.weight * mu / _det(self.slack))

    def gap(self) -> float:
        return float(self.slack @ self.dual)

    def curvature(self) -> Curvature:
        slack_size, dual_size = math.sqrt(_det(self.slack)), math.sqrt(_det(self.dual))
        self.size = slack_size * dual_size
        self.eta = math.sqrt(slack_size / dual_size)
        axis = self.slack / slack_size + self.mirror * self.dual / dual_size
        axis /= math.sqrt(2.0 + 2.0 * max(self.gap() / self.size, 1.0))
        self.half = axis * self.mirror  # W^-1 = (half half' - mirror) / eta
        self.half[0] += 1.0
        self.half /= math.sqrt(self.half[0])
        self.middle = self._unscale(self.slack)
        tail, stiffness = axis[1:], dual_size / slack_size
        stretch = 2.0 * float(axis[0]) ** 2 - 1.0
        row = tail * math.sqrt(2.0 * stiffness)
        follow = tail * (2.0 * axis[0] / stretch)
        return Curvature(
            np.full(len(tail), stiffness), stiffness / stretch, follow, row, -float(row @ follow)
        )

    def _unscale(self, vector: Vector) -> Vector:
        return (self.half * float(self.half @ vector) - self.mirror * vector) / self.eta

    def force(self, aimed: bool) -> tuple[Vector | float, float]:
        if not aimed:
            return 0.0, 0.0
        force = self._unscale(self.aim)
        return force[1:], float(force[0])

    def pressure(self) -> tuple[Vector, float]:
        return self.dual[1:], float(self.dual[0])

    def follow(self, beta: Vector, lam: float) -> None:
        self.step = np.concatenate([[lam], beta])
        self.scaled = self._unscale(self.step)

    def _reach(self, step: Vector) -> tuple[float, float]:
        """The eigenvalues of a scaled step relative to ``middle``: the cone's two values of ``growth``."""
        mirrored = self.mirror * step
        mean = float(self.middle @ mirrored) / self.size
        spread = math.sqrt(max(mean * mean - float(step @ mirrored) / self.size, 0.0))
        return mean - spread, mean + spread

    def limits(self, aimed: bool) -> tuple[float, float]:
        self.scaled_dual = -self.middle - self.scaled
        low, high = self._reach(self.scaled)
        if not aimed:
            return -low, 1.0 + high
        self.scaled_dual += self.aim
        # A short step that ends near the curved boundary can only creep along it afterwards.
        primal, dual = (max(fall, 1.5 * fall - 0.5) for fall in (-low, -self._reach(self.scaled_dual)[0]))
        return primal, dual

    def gap_after(self, primal: float, dual: float) -> float:
        return float((self.middle + primal * self.scaled) @ (self.middle + dual * self.scaled_dual))

    def aim_at(self, mu: float, second_order: float) -> None:
        middle, other = self.middle, self.middle + self.scaled
        product = second_order * (self.scaled[0] * other + other[0] * self.scaled)
        product[0] = self.weight * mu + second_order * float(self.scaled @ other)
        head = float(middle @ (self.mirror * product)) / self.size
        self.aim = (product - head * middle) / middle[0]
        self.aim[0] = head

    def move(self, primal: float, dual: float, mu: float) -> None:
        self.slack = self.slack + primal * self.step
        self.dual = self.dual + dual * self._unscale(self.scaled_dual)


def _det(point: Vector) -> float:
    head, tail = float(point[0]), math.sqrt(point[1:] @ point[1:])
    return max(head - tail, 1e-16 * head) * (head + tail)


Cone = Box | Diamond | Ball
CONES: dict[float, type[Cone]] = {math.inf: Box, 1: Diamond, 2: Ball}
