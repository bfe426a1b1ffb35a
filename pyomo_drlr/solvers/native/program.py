"""A training problem as the interior-point method sees it:

min  radius lam + the rows' term in the margins m = Z theta and in lam    s.t.  (beta, lam) in the region
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from ...core.arrays import Vector
from ...core.dual import DualPoint
from ...core.problem import Problem
from .design import Design
from .hessian import CoefficientHessian, Solve
from .inequalities import Block
from .region import LinearTerm, NormTerm, Region, RegionMultipliers

COLD_MU = 0.1  # the barrier's first mu at beta = 0
COLD_KINK_MU = 1.0  # and the rows' without a smooth loss, whose kinks are this far from a margin of 0
# The first lam lies above the dual norm by this many mu / radius, which is about the central path's slack.
COLD_SLACK, WARM_SLACK = 3.0, 0.8
STRICTLY_ABOVE = 1 + 1e-9
# Margins are off by the first order of a start's error, and the objective by the second, so the rows' first
# mu is this multiple of the region's, up to its value at beta = 0.
ROW_MU = 10.0
REFINEMENTS = 8  # of the dual point in a cautious run, whose Newton system may be badly conditioned


@dataclass(frozen=True, eq=False)
class Start:
    """Variables to start from, and a guess at how far their objective is above the optimum."""

    theta: Vector
    error: float = COLD_MU


def first_lam(dual_norm: float, mu: float, radius: float) -> float:
    """From beta = 0 this is close to the central path, in any units."""
    return dual_norm * STRICTLY_ABOVE + (WARM_SLACK if dual_norm else COLD_SLACK) * mu / radius


class RowMultipliers(Protocol):
    """A copy of the rows' multipliers, and the Newton system by which to correct them."""

    @property
    def solve(self) -> Solve: ...
    def on_variables(self) -> tuple[Vector, float]: ...
    def correct(self, margin_step: Vector, lam_step: float) -> None: ...
    def dual_point(self, sums: Vector | None, multipliers: Vector | None) -> DualPoint: ...


class Rows(Protocol):
    """The rows' term of the objective. Its methods are those of ``Program``, for the margins and lam."""

    design: Design
    blocks: list[Block]
    mean_loss: float

    def begin(self, margins: Vector, lam: float, mu: float, cautious: bool) -> float:
        """Start here. Returns the lam to start from, which may be higher."""

    def factor(self, form: CoefficientHessian) -> Solve: ...
    def right_side(self) -> tuple[Vector, float]: ...
    def set_direction(self, margin_step: Vector, lam_step: float) -> float: ...
    def slope(self) -> tuple[float, float]: ...
    def try_step(self, length: float) -> float: ...
    def take_step(self, length: float) -> None: ...

    def multipliers(self, spare: float) -> RowMultipliers:
        """``spare`` is the part of the radius that the norm's multiplier leaves to the rows."""


class TrainingProgram:
    """The state of the iteration: theta and lam, the last Newton step, and the two halves of the problem."""

    def __init__(self, rows: Rows, problem: Problem, start: Start, cautious: bool) -> None:
        self.rows, self.design, self.problem, self.cautious = rows, rows.design, problem, cautious
        design, mu, radius = rows.design, start.error, problem.radius
        self.theta, self.lam = start.theta, 0.0
        beta, norm, linear = design.beta(start.theta), None, None
        if radius > 0:
            self.lam = first_lam(design.metric.dual_norm(beta), mu, radius)
        row_mu = min(ROW_MU * mu, COLD_MU if problem.loss.smooth else COLD_KINK_MU)
        self.lam = rows.begin(design.data.times(start.theta), self.lam, row_mu, cautious)
        if radius > 0:
            norm = NormTerm(design.metric, beta, self.lam, mu, cautious)
        if design.constraints:
            linear = LinearTerm(design.constraints, beta, design.spreads, mu, cautious)
        self.region = Region(norm, linear)
        self.blocks = [*self.region.blocks, *rows.blocks]
        self.step = np.zeros(0)
        self._solve: Solve | None = None

    @property
    def mean_loss(self) -> float:
        return self.rows.mean_loss

    def factor(self) -> None:
        self._solve = None
        self._solve = self.rows.factor(self.region.hessian(self.design.width))

    def _newton_step(
        self, solve: Solve, rows: tuple[Vector, float], region: tuple[Any, float]
    ) -> tuple[Vector, Vector]:
        """The step that restores stationarity, given minus the gradients of the Lagrangian's two halves."""
        on_theta = np.zeros(self.design.width)
        on_theta[: self.design.n] = region[0]
        return solve(rows[0], on_theta, rows[1] + region[1] - self.problem.radius)

    def direction(self) -> float:
        assert self._solve is not None
        self.step, margin_step = self._newton_step(
            self._solve, self.rows.right_side(), self.region.right_side()
        )
        self.region.set_direction(self.design.beta(self.step), float(self.step[-1]))
        return self.rows.set_direction(margin_step, float(self.step[-1]))

    def slope(self) -> tuple[float, float]:
        slope, curvature = self.rows.slope()
        return slope + self.problem.radius * float(self.step[-1]) - self.region.price(), curvature

    def infeasibility(self) -> float:
        return self.region.infeasibility()

    def try_step(self, length: float) -> float:
        return self.rows.try_step(length)

    def take_step(self, length: float) -> None:
        self.rows.take_step(length)
        self.region.take_step(length)
        self.theta = self.theta + length * self.step[:-1]
        self.lam += length * float(self.step[-1])

    def is_outgrown(self, estimate: float, tol: float) -> bool:
        """Whether the program is a relaxation of the problem that is no longer worth solving."""
        return False

    def coefficients(self) -> tuple[Vector, float]:
        return self.design.coefficients(self.theta)

    def dual_point(self) -> DualPoint:
        """The present multipliers, corrected by a Newton step so that they meet the dual's equalities."""
        region = RegionMultipliers(self.region)
        rows = self.rows.multipliers(self.problem.radius - region.norm[1])
        for _ in range(REFINEMENTS if self.cautious else 1) if self.blocks or self.region.linear else ():
            step, margin_step = self._newton_step(rows.solve, rows.on_variables(), region.on_variables())
            rows.correct(margin_step, float(step[-1]))
            region.correct(self.design.beta(step), float(step[-1]))
        sums = self.design.all_columns(region.norm[0]) if self.region.norm else None
        return rows.dual_point(sums, None if region.lines is None else self.design.all_lines(region.lines))
