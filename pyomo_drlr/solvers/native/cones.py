"""The constraint ||beta||* <= lam for each dual norm, as a block of the interior-point method.

Each cone starts on the central path at ``mu``. Its beta is the first ``n`` entries of theta. However many
faces it has, it weighs as much as the two slacks of all rows together, so that the number of steps does not
grow with the number of features.
"""

from __future__ import annotations

import math

import numpy as np

from ...core.arrays import Vector
from .hessian import CoefficientHessian
from .inequalities import Faces


class Box(Faces):
    """max |beta_j| <= lam, with the slacks (lam - beta, lam + beta)."""

    def __init__(self, beta: Vector, lam: float, mu: float, cautious: bool) -> None:
        self.n = len(beta)
        super().__init__(np.concatenate([lam - beta, lam + beta]), 1.0 / self.n, mu, cautious)

    def _active_slack(self) -> float:
        return 1.0 / float(self.dual.sum())

    def hessian(self, width: int) -> CoefficientHessian:
        upper, lower = self.scaling.reshape(2, -1)
        total, form = upper + lower, CoefficientHessian.zeros(width)
        form.diagonal[: self.n], form.shift[: self.n] = total, (upper - lower) / total
        form.corner = 4.0 * float(upper @ (lower / total))
        return form

    def _on_variables(self, multipliers: Vector) -> tuple[Vector, float]:
        return multipliers[self.n :] - multipliers[: self.n], float(multipliers.sum())

    def right_side(self) -> tuple[Vector, float]:
        return self._on_variables(self._multipliers_at_rest())

    def set_direction(self, beta: Vector, lam: float) -> None:
        self._set_rates(np.concatenate([lam - beta, lam + beta]) - self.residual)

    def multipliers(self) -> tuple[Vector, float]:
        """Minus the gradient of the cone's term in the Lagrangian, for beta and for lam."""
        return self._on_variables(self.dual)


class Diamond(Faces):
    """sum |beta_j| <= lam, with the slacks (u - beta, u + beta, lam - sum u). The bounds u are eliminated."""

    def __init__(self, beta: Vector, lam: float, mu: float, cautious: bool) -> None:
        n = self.n = len(beta)
        room = lam - float(np.abs(beta).sum())
        sides = np.maximum(np.concatenate([-beta, beta]), 0.0) * 2 + room * 2 / (3 * n)
        super().__init__(
            np.append(sides, room / 3), np.append(np.full(2 * n, 2 / (3 * n)), 2 / 3), mu, cautious
        )
        self.inverse = self.sign = self.at_rest = np.zeros(0)
        self.sum_scaling = self.sum_multiplier = 0.0

    def _active_slack(self) -> Vector | float:
        return self.share / float(self.dual[-1])

    def hessian(self, width: int) -> CoefficientHessian:
        upper, lower = self.scaling[:-1].reshape(2, -1)
        self.inverse = 1.0 / (upper + lower)
        self.sign = (upper - lower) * self.inverse  # du/dbeta, which nears the sign of beta
        self.sum_scaling = 1.0 / (1.0 / self.scaling[-1] + self.inverse.sum())
        form, root = CoefficientHessian.zeros(width, 1), math.sqrt(self.sum_scaling)
        form.diagonal[: self.n] = 4.0 * upper * lower * self.inverse
        form.rows[0, : self.n], form.rows[0, -1] = self.sign * root, -root
        return form

    def right_side(self) -> tuple[Vector, float]:
        self.at_rest = self._multipliers_at_rest()
        upper, lower = self.at_rest[:-1].reshape(2, -1)
        both = upper + lower
        self.sum_multiplier = self.sum_scaling * (self.at_rest[-1] / self.scaling[-1] + both @ self.inverse)
        return lower - upper + self.sign * (both - self.sum_multiplier), self.sum_multiplier

    def set_direction(self, beta: Vector, lam: float) -> None:
        multiplier = self.sum_multiplier + self.sum_scaling * (self.sign @ beta - lam)
        bounds = (self.at_rest[: self.n] + self.at_rest[self.n : -1] - multiplier) * self.inverse
        bounds += self.sign * beta
        last = (self.at_rest[-1] - multiplier) / self.scaling[-1]
        self._set_rates(np.concatenate([bounds - beta, bounds + beta, [last]]) - self.residual)

    def step_limits(self) -> tuple[float, float]:
        primal, dual = super().step_limits()
        return max(primal, -self.slack_rate[-1]), max(dual, -self.dual_rate[-1])  # the sum is never exempt

    def multipliers(self) -> tuple[Vector, float]:
        upper, lower = self.dual[:-1].reshape(2, -1)
        return (lower - upper) / (lower + upper) * self.dual[-1], float(self.dual[-1])


class SecondOrderCone:
    """||beta||_2 <= lam, with the slack (lam, beta), in the Nesterov-Todd scaling.

    The scaling W maps the slack and the multiplier to one point, ``scaled_point``. There the algebra of
    linear inequalities holds, with the cone's Jordan product. J is diag(1, -1, ..., -1).
    """

    weight = 2.0

    def __init__(self, beta: Vector, lam: float, mu: float, cautious: bool) -> None:
        self.n = len(beta)
        self.slack = np.append(lam, beta)
        self.J = np.append(1.0, -np.ones(self.n))
        self.dual = self.J * self.slack * (self.weight * mu / _determinant(self.slack))
        self.centring: Vector | None = None
        self.axis = self.scaled_point = self.step = self.scaled_step = self.scaled_dual_step = np.zeros(0)
        self.eta = self.determinant = 1.0

    def gap(self) -> float:
        return float(self.slack @ self.dual)

    def infeasibility(self) -> float:
        return 0.0

    def hessian(self, width: int) -> CoefficientHessian:
        slack_size, dual_size = math.sqrt(_determinant(self.slack)), math.sqrt(_determinant(self.dual))
        self.determinant, self.eta = slack_size * dual_size, math.sqrt(slack_size / dual_size)
        middle = self.slack / slack_size + self.J * self.dual / dual_size
        middle /= math.sqrt(2.0 + 2.0 * max(self.gap() / self.determinant, 1.0))
        self.axis = middle * self.J  # W^-1 = (axis axis' - J) / eta
        self.axis[0] += 1.0
        self.axis /= math.sqrt(self.axis[0])
        self.scaled_point = self._inverse_scaling(self.slack)
        scaling, stretch = dual_size / slack_size, 2.0 * float(middle[0]) ** 2 - 1.0
        form = CoefficientHessian.zeros(width, 1)
        form.diagonal[: self.n], form.corner = scaling, scaling / stretch
        form.shift[: self.n] = middle[1:] * (2.0 * middle[0] / stretch)
        form.rows[0, : self.n] = middle[1:] * math.sqrt(2.0 * scaling)
        form.rows[0, -1] = -form.rows[0, :-1] @ form.shift
        return form

    def _inverse_scaling(self, vector: Vector) -> Vector:
        return (self.axis * float(self.axis @ vector) - self.J * vector) / self.eta

    def set_target(self, mu: float, second_order: bool) -> None:
        if not mu:
            self.centring = None
            return
        point, product = self.scaled_point, np.zeros(self.n + 1)
        if second_order:
            step, dual_step = self.scaled_step, self.scaled_dual_step
            product = -(step[0] * dual_step + dual_step[0] * step)
            product[0] = -float(step @ dual_step)
        product[0] += self.weight * mu
        head = (
            float(point @ (self.J * product)) / self.determinant
        )  # divide by the point, in the Jordan algebra
        self.centring = (product - head * point) / point[0]
        self.centring[0] = head

    def right_side(self) -> tuple[Vector | float, float]:
        if self.centring is None:
            return 0.0, 0.0
        multipliers = self._inverse_scaling(self.centring)
        return multipliers[1:], float(multipliers[0])

    def set_direction(self, beta: Vector, lam: float) -> None:
        self.step = np.concatenate([[lam], beta])
        self.scaled_step = self._inverse_scaling(self.step)
        self.scaled_dual_step = -self.scaled_point - self.scaled_step
        if self.centring is not None:
            self.scaled_dual_step += self.centring

    def _rates(self, step: Vector) -> tuple[float, float]:
        """The two eigenvalues of a scaled step relative to the scaled point, the lower one first."""
        mirrored = self.J * step
        mean = float(self.scaled_point @ mirrored) / self.determinant
        spread = math.sqrt(max(mean * mean - float(step @ mirrored) / self.determinant, 0.0))
        return mean - spread, mean + spread

    def step_limits(self) -> tuple[float, float]:
        low, high = self._rates(self.scaled_step)
        if self.centring is None:
            return -low, 1.0 + high
        return -low, -self._rates(self.scaled_dual_step)[0]

    def gap_after(self, primal: float, dual: float) -> float:
        point = self.scaled_point
        return float((point + primal * self.scaled_step) @ (point + dual * self.scaled_dual_step))

    def barrier_change(self, primal: float) -> float:
        return -sum(math.log1p(primal * rate) for rate in self._rates(self.scaled_step))

    def multipliers(self) -> tuple[Vector, float]:
        return self.dual[1:], float(self.dual[0])

    def take_step(self, primal: float, dual: float, mu: float) -> None:
        self.slack = self.slack + primal * self.step
        self.dual = self.dual + dual * self._inverse_scaling(self.scaled_dual_step)


def _determinant(point: Vector) -> float:
    """lam^2 - |beta|^2, kept positive where rounding has put the point on the boundary."""
    head, tail = float(point[0]), math.sqrt(point[1:] @ point[1:])
    if not head > 0:
        raise FloatingPointError("The point has left the cone.")
    return max(head - tail, 1e-16 * head) * (head + tail)


Cone = Box | Diamond | SecondOrderCone
CONES: dict[float, type[Cone]] = {math.inf: Box, 1: Diamond, 2: SecondOrderCone}
