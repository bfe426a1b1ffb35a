"""The constraint ||beta||* <= lam for each dual norm, as a block of the interior-point method.

Each cone starts on the central path at ``mu``. However many faces it has, it weighs as much as the two slacks
of all rows together, so that the number of steps does not grow with the number of features.

beta is a vector, or a matrix with a column for each of several cones, which then share that weight. What is a
number for one cone is a vector for several.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.arrays import Vector, least
from .inequalities import Faces


def _dot(first: Vector, second: Vector) -> Any:
    return first.dot(second) if first.ndim == 1 else np.einsum("ij,ij->j", first, second)


def _summed(values: Any) -> float:
    return float(values if isinstance(values, float) else np.add.reduce(values, axis=None))


def _stacked(head: Any, tail: Vector) -> Vector:
    stacked = np.empty((len(tail) + 1, *tail.shape[1:]))
    stacked[0], stacked[1:] = head, tail
    return stacked


def _count(beta: Vector) -> int:
    return math.prod(beta.shape[1:])


@dataclass(eq=False)
class ConeHessian:
    """sum_j diagonal_j (beta_j - shift_j lam)^2 + corner lam^2 + (row . beta + row_end lam)^2"""

    diagonal: Any
    shift: Any
    corner: Any
    row: Vector | None = None
    row_end: Any = 0.0

    def times(self, beta: Vector, lam: float) -> tuple[Vector, float]:
        """The form's matrix times a step, as its part for beta and its part for lam."""
        scaled = self.diagonal * (beta - self.shift * lam)
        on_lam = _summed(self.corner) * lam - _summed(scaled * self.shift)
        if self.row is None:
            return scaled, on_lam
        along = _dot(self.row, beta) + self.row_end * lam
        return scaled + self.row * along, on_lam + _summed(self.row_end * along)


class Box(Faces):
    """max |beta_j| <= lam, with the slacks (lam - beta, lam + beta)."""

    def __init__(self, beta: Vector, lam: float, mu: float, cautious: bool) -> None:
        self.n = len(beta)
        super().__init__(np.concatenate([lam - beta, lam + beta]), 1.0 / beta.size, mu, cautious)

    def _active_slack(self) -> Vector:
        """By the face's own multiplier after the step, or by the mean of all if that is larger."""
        own = self.dual * np.maximum(1.0 + self.dual_rate, 1.0)
        return 1.0 / np.maximum(own / self.share, _summed(self.dual))

    def hessian(self) -> ConeHessian:
        upper, lower = self.scaling[: self.n], self.scaling[self.n :]
        total = upper + lower
        return ConeHessian(total, (upper - lower) / total, 4.0 * _dot(upper, lower / total))

    def _on_variables(self, multipliers: Vector) -> tuple[Vector, float]:
        return multipliers[self.n :] - multipliers[: self.n], _summed(multipliers)

    def right_side(self) -> tuple[Vector, float]:
        return self._on_variables(self._multipliers_at_rest())

    def set_direction(self, beta: Vector, lam: float) -> None:
        self._set_rates(np.concatenate([lam - beta, lam + beta]) - self.residual)

    def multipliers(self) -> tuple[Vector, float]:
        """Minus the gradient of the cone's term in the Lagrangian, for beta and for lam."""
        return self._on_variables(self.dual)


class Diamond(Faces):
    """sum |beta_j| <= lam, with the slacks (lam - sum u, u - beta, u + beta). The bounds u are eliminated."""

    def __init__(self, beta: Vector, lam: float, mu: float, cautious: bool) -> None:
        n = self.n = len(beta)
        room = lam - np.abs(beta).sum(axis=0)
        sides = np.maximum(np.concatenate([-beta, beta]), 0.0) * 2 + room * 2 / (3 * n)
        share = _stacked(2 / 3, np.full(sides.shape, 2 / (3 * n))) / _count(beta)
        super().__init__(_stacked(room / 3, sides), share, mu, cautious)
        self.inverse = self.sign = self.at_rest = np.zeros(0)
        self.sum_scaling: Any = 0.0
        self.sum_multiplier: Any = 0.0

    def _sides(self, values: Vector) -> tuple[Vector, Vector]:
        return values[1 : self.n + 1], values[self.n + 1 :]

    def _active_slack(self) -> Vector | float:
        return self.share / self.dual[0]

    def hessian(self) -> ConeHessian:
        upper, lower = self._sides(self.scaling)
        self.inverse = 1.0 / (upper + lower)
        self.sign = (upper - lower) * self.inverse  # du/dbeta, which nears the sign of beta
        self.sum_scaling = 1.0 / (1.0 / self.scaling[0] + np.add.reduce(self.inverse))
        root = self.sum_scaling**0.5
        return ConeHessian(4.0 * upper * lower * self.inverse, 0.0, 0.0, self.sign * root, -root)

    def right_side(self) -> tuple[Vector, float]:
        self.at_rest = self._multipliers_at_rest()
        upper, lower = self._sides(self.at_rest)
        both = upper + lower
        self.sum_multiplier = self.sum_scaling * (
            self.at_rest[0] / self.scaling[0] + _dot(both, self.inverse)
        )
        return lower - upper + self.sign * (both - self.sum_multiplier), _summed(self.sum_multiplier)

    def set_direction(self, beta: Vector, lam: float) -> None:
        multiplier = self.sum_multiplier + self.sum_scaling * (_dot(self.sign, beta) - lam)
        bounds = (np.add(*self._sides(self.at_rest)) - multiplier) * self.inverse + self.sign * beta
        first = (self.at_rest[0] - multiplier) / self.scaling[0]
        self._set_rates(_stacked(first, np.concatenate([bounds - beta, bounds + beta])) - self.residual)

    def step_limits(self) -> tuple[float, float]:
        primal, dual = super().step_limits()  # but the sum is never exempt
        return max(primal, -least(self.slack_rate[:1])), max(dual, -least(self.dual_rate[:1]))

    def multipliers(self) -> tuple[Vector, float]:
        upper, lower = self._sides(self.dual)
        return (lower - upper) / (lower + upper) * self.dual[0], _summed(self.dual[0])


class SecondOrderCone:
    """||beta||_2 <= lam, with the slack (lam, beta), in the Nesterov-Todd scaling.

    The scaling W maps the slack and the multiplier to one point, ``scaled_point``. There the algebra of
    linear inequalities holds, with the cone's Jordan product. J is diag(1, -1, ..., -1).
    """

    weight = 2.0

    def __init__(self, beta: Vector, lam: float, mu: float, cautious: bool) -> None:
        self.n, self.share = len(beta), self.weight / _count(beta)
        self.slack, self.J = _stacked(lam, beta), _stacked(1.0, -np.ones_like(beta))
        self.dual = self.J * self.slack * (self.share * mu / _determinant(self.slack))
        self.centring: Vector | None = None
        self.axis = self.scaled_point = self.step = self.scaled_step = self.scaled_dual_step = np.zeros(0)
        self.eta: Any = 1.0
        self.determinant: Any = 1.0

    def gap(self) -> float:
        return float(np.vdot(self.slack, self.dual))

    def infeasibility(self) -> float:
        return 0.0

    def hessian(self) -> ConeHessian:
        slack_size, dual_size = _determinant(self.slack) ** 0.5, _determinant(self.dual) ** 0.5
        self.determinant, self.eta = slack_size * dual_size, (slack_size / dual_size) ** 0.5
        middle = self.slack / slack_size + self.J * self.dual / dual_size
        middle /= (2.0 + 2.0 * np.fmax(_dot(self.slack, self.dual) / self.determinant, 1.0)) ** 0.5
        self.axis = middle * self.J  # W^-1 = (axis axis' - J) / eta
        self.axis[0] += 1.0
        self.axis /= self.axis[0] ** 0.5
        self.scaled_point = self._inverse_scaling(self.slack)
        scaling, stretch = dual_size / slack_size, 2.0 * middle[0] ** 2 - 1.0
        shift, row = middle[1:] * (2.0 * middle[0] / stretch), middle[1:] * (2.0 * scaling) ** 0.5
        return ConeHessian(scaling, shift, scaling / stretch, row, -_dot(row, shift))

    def _inverse_scaling(self, vector: Vector) -> Vector:
        return (self.axis * _dot(self.axis, vector) - self.J * vector) / self.eta

    def set_target(self, mu: float, second_order: bool) -> None:
        if not mu:
            self.centring = None
            return
        point = self.scaled_point
        if second_order:
            step, dual_step = self.scaled_step, self.scaled_dual_step
            product = -step[0] * dual_step - dual_step[0] * step
            product[0] = -_dot(step, dual_step)
        else:
            product = np.zeros_like(point)
        product[0] += self.share * mu
        head = _dot(point, self.J * product) / self.determinant  # Jordan's division by the point
        self.centring = (product - head * point) / point[0]
        self.centring[0] = head

    def right_side(self) -> tuple[Vector, float]:
        if self.centring is None:
            return 0.0 * self.slack[1:], 0.0
        multipliers = self._inverse_scaling(self.centring)
        return multipliers[1:], _summed(multipliers[0])

    def set_direction(self, beta: Vector, lam: float) -> None:
        self.step = _stacked(lam, beta)
        self.scaled_step = self._inverse_scaling(self.step)
        self.scaled_dual_step = -self.scaled_point - self.scaled_step
        if self.centring is not None:
            self.scaled_dual_step += self.centring

    def _rates(self, step: Vector) -> Vector:
        """The two eigenvalues of a scaled step relative to the scaled point, the lower one first."""
        mirrored = self.J * step
        mean = _dot(self.scaled_point, mirrored) / self.determinant
        square = mean * mean - _dot(step, mirrored) / self.determinant  # negative by rounding only
        spread = abs(square) ** 0.5
        return np.array([mean - spread, mean + spread])

    def step_limits(self) -> tuple[float, float]:
        rates = self._rates(self.scaled_step)
        dual = -1.0 - rates if self.centring is None else self._rates(self.scaled_dual_step)
        return -least(rates), -least(dual)

    def gap_after(self, primal: float, dual: float) -> float:
        point = self.scaled_point
        return float(np.vdot(point + primal * self.scaled_step, point + dual * self.scaled_dual_step))

    def barrier_change(self, primal: float) -> float:
        return -self.share / 2 * float(np.log1p(primal * self._rates(self.scaled_step)).sum())

    def multipliers(self) -> tuple[Vector, float]:
        return self.dual[1:], _summed(self.dual[0])

    def take_step(self, primal: float, dual: float, mu: float) -> None:
        self.slack = self.slack + primal * self.step
        self.dual = self.dual + dual * self._inverse_scaling(self.scaled_dual_step)


def _determinant(point: Vector) -> Any:
    """lam^2 - |beta|^2, kept positive where rounding has put the point on the boundary."""
    head, tail = point[0], _dot(point[1:], point[1:]) ** 0.5
    return np.fmax(head - tail, 1e-16 * head) * (head + tail)


Cone = Box | Diamond | SecondOrderCone


def cone_for(order: float, beta: Vector, lam: float, mu: float, cautious: bool) -> Cone:
    """Without any beta, the second-order cone is just lam >= 0."""
    kinds: dict[float, type[Cone]] = {math.inf: Box, 1: Diamond, 2: SecondOrderCone}
    return kinds[order if len(beta) else 2](beta, lam, mu, cautious)
