"""The constraints on (beta, lam): the dual norm, the user's inequalities and the user's equalities.

Each *term* gives its part of the Newton matrix and of the right-hand side, and follows a step. Its
multipliers can be read, turned into minus the gradient of its part of the Lagrangian, and corrected for a
further step.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ...core.arrays import Vector
from ...core.constraints import Constraints
from ...core.metric import DUAL_ORDER, Metric
from .cones import ConeHessian, cone_for
from .hessian import CoefficientHessian
from .inequalities import Block, Faces

# An equality is a penalty of this stiffness on its residual, in units of margins, with a multiplier that is
# updated after each step. The residual then falls by about this factor in a step.
EQUALITY_STIFFNESS = 1e7
INFEASIBILITY_PRICE = 3.0  # a step that removes a residual may cost this multiple of the first-order price


class NormTerm:
    """||C^-T beta||* <= lam, as a cone on C^-T beta."""

    def __init__(self, metric: Metric, beta: Vector, lam: float, mu: float, cautious: bool) -> None:
        self.metric, self.n = metric, len(beta)
        self.cone = cone_for(DUAL_ORDER[metric.norm], metric.per_cost(beta), lam, mu, cautious)
        self.own = ConeHessian(0.0, 0.0, 0.0)

    def hessian(self, width: int) -> CoefficientHessian:
        metric, own = self.metric, self.cone.hessian()
        self.own, moving = own, slice(self.n) if metric.C is None else metric.moving
        filled = self.cone.n * (metric.inverse is not None)  # a matrix of costs turns the diagonal into lines
        form = CoefficientHessian.zeros(width, filled + (own.row is not None), float(own.corner))
        if own.row is not None:
            form.rows[-1, : self.n], form.rows[-1, -1] = metric.unpriced(own.row, self.n), own.row_end
        if metric.C is None:
            form.diagonal[moving], form.shift[moving] = own.diagonal, own.shift
        elif metric.inverse is None:
            form.diagonal[moving], form.shift[moving] = own.diagonal / metric.C**2, own.shift * metric.C
        else:
            roots = np.broadcast_to(np.sqrt(own.diagonal), filled)
            form.rows[:filled, moving], form.rows[:filled, -1] = (
                metric.inverse * roots[:, None],
                -roots * own.shift,
            )
        return form

    def _on_beta(self, on_cone: Vector, on_lam: float) -> tuple[Vector, float]:
        return self.metric.unpriced(on_cone, self.n), on_lam

    def right_side(self) -> tuple[Vector, float]:
        return self._on_beta(*self.cone.right_side())

    def set_direction(self, beta: Vector, lam: float) -> None:
        self.cone.set_direction(self.metric.per_cost(beta), lam)

    def multipliers(self) -> tuple[Vector, float]:
        return self._on_beta(*self.cone.multipliers())

    def corrected(self, multipliers: tuple[Vector, float], beta: Vector, lam: float) -> tuple[Vector, float]:
        on_beta, on_lam = self._on_beta(*self.own.times(self.metric.per_cost(beta), lam))
        return multipliers[0] - on_beta, multipliers[1] - on_lam


class _Sides(Faces):
    """signs * (ends - the values of some lines) >= 0. A change of ``units`` moves margins by about 1."""

    def __init__(
        self, lines: np.ndarray, signs: Vector, room: Vector, units: Vector, mu: float, cautious: bool
    ) -> None:
        self.lines, self.signs, self.units = lines, signs, units
        super().__init__(np.maximum(room, units * np.sqrt(mu)), 2.0 / len(room), mu, cautious)
        self.residual = self.slack - room

    def _active_slack(self) -> Vector:
        return self.units

    def at_rest(self) -> Vector:
        return self.signs * self._multipliers_at_rest()

    def follow(self, line_steps: Vector) -> None:
        self._set_rates(-self.signs * line_steps[self.lines] - self.residual)


class LinearTerm:
    """low <= L beta <= high. A line's multiplier is positive for its upper end."""

    def __init__(
        self, constraints: Constraints, beta: Vector, spreads: Vector, mu: float, cautious: bool
    ) -> None:
        self.constraints, self.count = constraints, len(constraints.low)
        low, high, values = constraints.low, constraints.high, constraints.values(beta)
        units = np.append(1 / spreads[constraints.bounded], np.linalg.norm(constraints.A / spreads, axis=1))
        self.stiffness = np.divide(
            EQUALITY_STIFFNESS, units**2, out=np.zeros(self.count), where=(low == high) & (units > 0)
        )
        self.missing = np.where(self.stiffness, values - low, 0.0)
        self.equality_multipliers, self.line_steps, self.scaling = np.zeros((3, self.count))
        ends = np.array([high, low])
        side, lines = np.nonzero(np.isfinite(ends) & (low < high) & (units > 0))
        signs, sizes = 1.0 - 2.0 * side, np.minimum(units, high - low)[lines]
        room = signs * (ends[side, lines] - values[lines])
        self.sides = _Sides(lines, signs, room, sizes, mu, cautious) if len(lines) else None

    def _by_line(self, values: Vector) -> Vector:
        assert self.sides is not None
        return np.asarray(np.bincount(self.sides.lines, values, self.count), dtype=np.float64)

    def hessian(self, width: int) -> CoefficientHessian:
        constraints, bounds = self.constraints, len(self.constraints.bounded)
        self.scaling = self.stiffness + self._by_line(self.sides.scaling) if self.sides else self.stiffness
        form = CoefficientHessian.zeros(width, len(constraints.A))
        form.diagonal[constraints.bounded] = self.scaling[:bounds]
        form.rows[:, : len(constraints.lower)] = constraints.A * np.sqrt(self.scaling[bounds:, None])
        return form

    def right_side(self) -> Vector:
        multipliers = self.equality_multipliers + self.stiffness * self.missing
        return -self.constraints.gathered(
            multipliers + self._by_line(self.sides.at_rest()) if self.sides else multipliers
        )

    def set_direction(self, beta: Vector) -> None:
        self.line_steps = self.constraints.values(beta)
        if self.sides:
            self.sides.follow(self.line_steps)

    def infeasibility(self) -> float:
        multipliers = self.equality_multipliers + self.stiffness * (self.missing + self.line_steps)
        return float(np.abs(multipliers) @ np.abs(self.missing)) + (
            self.sides.infeasibility() if self.sides else 0.0
        )

    def take_step(self, length: float) -> None:
        self.equality_multipliers += length * self.stiffness * (self.missing + self.line_steps)
        self.missing += length * self.line_steps * (self.stiffness > 0)

    def multipliers(self) -> Vector:
        return self.equality_multipliers + (
            self._by_line(self.sides.signs * self.sides.dual) if self.sides else 0.0
        )

    def corrected(self, multipliers: Vector, beta: Vector) -> Vector:
        return multipliers + self.scaling * self.constraints.values(beta)


class Region:
    """The terms together. Without a norm, at radius 0, lam is a dummy that stays where it is."""

    def __init__(self, norm: NormTerm | None, linear: LinearTerm | None) -> None:
        self.norm, self.linear = norm, linear
        self.blocks: list[Block] = [norm.cone] if norm else []
        if linear and linear.sides:
            self.blocks.append(linear.sides)

    def hessian(self, width: int) -> CoefficientHessian:
        form = self.norm.hessian(width) if self.norm else CoefficientHessian.zeros(width, corner=1.0)
        return form + self.linear.hessian(width) if self.linear else form

    def right_side(self) -> tuple[Any, float]:
        on_beta, on_lam = self.norm.right_side() if self.norm else (0.0, 0.0)
        return on_beta + self.linear.right_side() if self.linear else on_beta, on_lam

    def set_direction(self, beta: Vector, lam: float) -> None:
        if self.norm:
            self.norm.set_direction(beta, lam)
        if self.linear:
            self.linear.set_direction(beta)

    def infeasibility(self) -> float:
        return self.norm.cone.infeasibility() if self.norm else 0.0

    def price(self) -> float:
        """What a whole step may cost the objective for removing the residuals."""
        return INFEASIBILITY_PRICE * (
            self.infeasibility() + (self.linear.infeasibility() if self.linear else 0)
        )

    def take_step(self, length: float) -> None:
        if self.linear:
            self.linear.take_step(length)


class RegionMultipliers:
    """A copy of the region's multipliers, which the dual point corrects."""

    def __init__(self, region: Region) -> None:
        self.region = region
        self.norm: tuple[Any, float] = region.norm.multipliers() if region.norm else (0.0, 0.0)
        self.lines = region.linear.multipliers() if region.linear else None

    def on_variables(self) -> tuple[Any, float]:
        if self.region.linear is None or self.lines is None:
            return self.norm
        return self.norm[0] - self.region.linear.constraints.gathered(self.lines), self.norm[1]

    def correct(self, beta: Vector, lam: float) -> None:
        if self.region.norm:
            self.norm = self.region.norm.corrected(self.norm, beta, lam)
        if self.region.linear and self.lines is not None:
            self.lines = self.region.linear.corrected(self.lines, beta)
