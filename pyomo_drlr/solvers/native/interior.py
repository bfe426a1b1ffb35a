"""A primal-dual interior-point method for (9), with the variables of each row eliminated."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Vector
from ...core.certificate import DualPoint
from ...core.loss import log_loss
from ...core.problem import Problem
from .barrier import Flips
from .cones import CONES, Cone, Diamond, Faces
from .design import Design
from .newton import Bend, factor
from .system import Curvature, Stepper

# Sparing faces saves steps, but can cycle. From this step on, the cone's steps are the textbook's.
STRICT_FROM = 15


@dataclass(frozen=True, eq=False)
class Start:
    """Coefficients to start from, and a guess at how far their objective is above the optimum."""

    theta: Vector
    error: float
    strict: bool = False  # whether no row or face is ever spared


class Iterate:
    """The method's state. ``advance`` takes one step, and ``estimate`` is then a guess at the gap."""

    solve: Stepper
    bend: Bend

    def __init__(self, design: Design, problem: Problem, start: Start) -> None:
        self.design, self.radius = design, problem.radius
        # Flips of next to no weight change nothing, and such a kappa can overflow.
        self.kappa = problem.kappa if problem.radius > 1e-18 * problem.kappa else math.inf
        self.theta, self.margins = start.theta, design.margins(start.theta)
        self.losses = log_loss(self.margins)
        self.loss = float(design.weights @ self.losses)
        self.steps, self.lam, self.estimate = 0, 0.0, math.inf
        self.overshot, self.strict = False, start.strict
        self.blocked = 0
        self.cone: Cone | None = None
        self.flips: Flips | None = None
        if self.radius > 0:
            self._centre(problem, start.error)
        parts: list[Cone | Flips | None] = [self.cone, self.flips]
        self.parts = [part for part in parts if part]
        self.weight = 2.0 * len(self.parts)
        self.gap = sum(part.gap() for part in self.parts)

    def _centre(self, problem: Problem, mu: float) -> None:
        """Choose lam and the slacks. From beta = 0 this is close to the central path, in any units."""
        beta = self.theta[: self.design.n]
        size = problem.ball.dual_norm(beta)
        self.lam = size * (1 + 1e-9) + (0.8 if size else 3.0) * mu / self.radius
        if self.kappa < math.inf:
            if size:
                self.lam = max(
                    self.lam, problem.flips(self.design.all_rows(self.margins), size).price(self.radius)
                )
            # A row's distance from the kink is off by the first order of the error, not the second.
            self.flips = Flips(self.margins - self.kappa * self.lam, self.design.weights, min(10 * mu, 0.1))
        self.cone = CONES[problem.ball.dual_order](beta, self.lam, mu)

    @property
    def jammed(self) -> bool:
        """Whether the barrier fell too soon, as it does while one huge value hides its column's slope."""
        return self.blocked > 2 and self.curve > 1e3 * self.gap

    def afresh(self, problem: Problem) -> Iterate:
        """The same coefficients under a barrier as high as the descent that is left."""
        fresh = Iterate(self.design, problem, Start(self.theta, min(self.curve, 0.1), self.strict))
        fresh.steps = self.steps
        return fresh

    def advance(self, tol: float) -> None:
        self._linearise()
        primal, dual = self._direction(aimed=False, reach=1.0)
        target = 0.0
        if self.parts:
            ratio = min(abs(sum(part.gap_after(primal, dual) for part in self.parts)) / abs(self.gap), 1.0)
            target = max(
                max(ratio**2.6, 1e-4) * self.gap,
                min(0.2 * self.curve, 10 * self.gap),  # a barrier that outruns the loss jams at the boundary
                min(0.05 * tol, 0.2 * self.gap),  # one far below tol only adds rounding
                3 * self.gap * (self.blocked > 1),  # a higher one frees a point that has jammed
            )
            shortest = min(primal, dual)
            primal, dual = self._aim(target, 1.0 if shortest > 0.04 else shortest)
        taken = self._search(primal)
        self.blocked = self.blocked + 1 if primal < 0.15 and self.gap < 1e-3 else 0
        self.overshot |= taken < primal
        if self.flips and (taken < primal or self.steps > 2 * STRICT_FROM):
            self.flips.spared //= 3  # a few rows can decide a rare column, and sparing those cycles
        if self.parts and taken < 0.3 * primal:
            target = max(target, 0.3 * self.gap)
            primal, dual = self._aim(target, 0.0)  # without the second-order term the step is a descent
            taken = self._search(primal)
        self.margins, self.losses, self.loss = self.trial
        self.theta = self.theta + taken * self.step[:-1]
        self.lam += taken * float(self.step[-1])
        for part in self.parts:
            mu = (taken * target + (1.0 - taken) * self.gap) / self.weight
            part.move(taken, dual if taken == primal else min(dual, taken), mu)
        self.gap = sum(part.gap() for part in self.parts)
        self.estimate = self.gap + self.curve * (0.5 if taken < 0.9 or not self.parts else 0.005)
        self.steps += 1

    def _linearise(self) -> None:
        vars(self).pop("solve", None)  # two factors of wide data need not be held at once
        if self.cone and (self.strict or self.steps >= STRICT_FROM):
            self.cone.spared = 0
        if self.flips and self.strict:
            self.flips.spare_none()
        p = -np.expm1(-self.losses)
        self.pull = self.design.weights * p
        # Any curvature gives a valid step and a valid dual point. On tall data, where its Gram matrix is most
        # of the work, the last one is kept while the margins stay near, even from one solve to the next.
        last = self.design.last_bend
        if not (last and self.design.tall and not self.overshot and self._is_near(last.margins)):
            self.design.last_bend = Bend(self._bend(p), self.margins)
        self.bend = self.design.last_bend
        kink = self.flips.curvature() if self.flips else None
        cone = self.cone.curvature() if self.cone else self._no_cone()
        self.solve = factor(self.design, self.bend, kink, self.kappa, cone)

    def _bend(self, p: Vector) -> Vector:
        bend = self.pull * (1.0 + 1e-12 - p)
        if self.overshot:
            # Far from 0 the loss is straight, and Newton would throw such a row any distance. A floor that
            # fades with the gap holds its step to a multiple of its margin.
            near = 1.0 / (1.0 + np.abs(self.margins))
            floor = min(self.estimate, 0.4) * (p + 0.1 * near) * near
            np.maximum(bend, self.design.weights * floor, out=bend)
        return bend

    def _is_near(self, margins: Vector) -> bool:
        moved = np.square(self.margins - margins)
        return bool(moved.max() < 0.5 and self.design.weights @ moved < 0.01)

    def _no_cone(self) -> Curvature:
        """The form by rows divides by the diagonal, so there it is small rather than 0."""
        return Curvature(
            self.design.column_squares * 1e-15 if self.design.wide else np.zeros(self.design.n), 1.0
        )

    def _aim(self, gap: float, second_order: float) -> tuple[float, float]:
        for part in self.parts:
            part.aim_at(gap / self.weight, second_order)
        return self._direction(aimed=True, reach=max(0.99, 1.0 - gap / self.gap))

    def _direction(self, aimed: bool, reach: float) -> tuple[float, float]:
        """Find the Newton step, and how much of it the slacks and the multipliers allow."""
        slope = self.flips.force(aimed) if self.flips else None
        self.step, self.dm = self._respond(
            self.pull, slope, *(self.cone.force(aimed) if self.cone else (0, 0))
        )
        self.curve = float((self.bend.net * self.dm) @ self.dm)
        if not self.cone:
            return 1.0, 1.0
        self.cone.follow(self.step[: self.design.n], float(self.step[-1]))
        if self.flips:
            self.flips.follow(self.dm - self.kappa * self.step[-1])
        primal, dual = zip(*(part.limits(aimed) for part in self.parts), strict=True)
        return reach / max(reach, *primal), reach / max(reach, *dual)

    def _respond(
        self, pull: Vector, flipped: Vector | None, on_beta: Vector | float, on_lam: float
    ) -> tuple[Vector, Vector]:
        """The step that balances the multipliers w p and w q and the cone's force."""
        if flipped is None:
            return self.solve(pull, on_beta, on_lam - self.radius)
        return self.solve(pull - flipped, on_beta, on_lam + self.kappa * flipped.sum() - self.radius)

    def _search(self, length: float) -> float:
        """Halve the step until the objective stays near its model, and rises by no more than the gap."""
        slope, curve = float(self.pull @ self.dm), self.curve
        rise = self.radius * float(self.step[-1]) - slope
        if self.flips:
            curve += float((self.flips.kink * self.flips.dz) @ self.flips.dz)
            rise += float(self.design.weights @ (self.flips.growth[0] * self.flips.slack[0]))
        if isinstance(self.cone, Faces):
            rise -= 3.0 * float(self.cone.excess @ self.cone.dual)  # coming back into the cone has a price
        while True:
            margins = self.margins + length * self.dm
            losses = log_loss(margins)
            loss = float(self.design.weights @ losses)
            excess = loss - self.loss + length * slope + (self.flips.crossing(length) if self.flips else 0.0)
            allowed = min(length * (0.9 * curve + 0.25 * self.gap), self.gap - length * rise)
            if excess <= allowed + 1e-15 or not length > 1e-12:
                self.trial = margins, losses, loss
                return length
            length *= 0.5

    def dual_point(self) -> DualPoint:
        """The multipliers after the last full Newton step, which meet the dual's linear conditions."""
        design, pull = self.design, self.pull - self.bend.net * self.dm
        if not self.flips:
            return self._shares(pull, np.zeros_like(pull))
        flipped = self.flips.slope + self.flips.kink * self.flips.dz
        if design.tall and ((flipped < 0) | (flipped > design.weights)).any():
            # Clipping q would break the linear conditions, at a first-order cost. On many rows it is far
            # cheaper to take the iterate's own q, and let every p make up for the difference.
            inside = self.flips.inside(float(flipped.sum()))
            solve = factor(self.design, self.bend, None, self.kappa, self._no_cone())
            return self._shares(pull + self.bend.rows * solve(inside - flipped, 0.0, 0.0)[1], inside)
        return self._shares(pull, flipped)

    def refined_dual_point(self) -> DualPoint:
        """The iterate's multipliers, corrected for what rounding has left of the linear conditions."""
        pull = self.pull - self.bend.net * self.dm
        flipped = self.flips.dual[1] if self.flips else None
        step, dm = self._respond(pull, flipped, *(self.cone.pressure() if self.cone else (0, 0)))
        if not self.flips:
            return self._shares(pull - self.bend.net * dm, np.zeros_like(pull))
        return self._shares(
            pull - self.bend.net * dm, flipped + self.flips.kink * (dm - self.kappa * step[-1])
        )

    def _shares(self, pull: Vector, flipped: Vector) -> DualPoint:
        return DualPoint(*(self.design.all_rows(part / self.design.weights) for part in (pull, flipped)))

    def rounded(self) -> Vector | None:
        """theta, with an exact 0 for each coefficient that a proximal step on the 1-norm would remove."""
        if not isinstance(self.cone, Diamond):
            return None
        theta = self.theta.copy()
        beta = theta[: self.design.n]
        beta[np.abs(beta) * self.design.column_squares * self.bend.rows.sum() < self.cone.hold()] = 0.0
        return theta
