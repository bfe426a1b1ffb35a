"""The two rules by which the primal-dual interior-point method chooses a step.

``PredictorCorrector`` is fast, and solves nearly every problem. ``BarrierDescent`` takes about twice the
steps, but each lowers a barrier function, so it cannot cycle. Both work on any ``Program``.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Protocol

from .inequalities import Block

TO_BOUNDARY = 0.99  # the share of the way to the nearest boundary that a step may go
SHORTEST_STEP = 1e-18
OBJECTIVE_ROUNDING = 1e-15  # which a line search must allow
# Mehrotra's rule: the next gap is the present one times (the share of it that the predictor leaves) to this
# power, and at least the share LEAST_CENTRING of it.
CENTRING_EXPONENT, LEAST_CENTRING = 2.6, 1e-4
# A gap far below the loss's Newton decrement jams the iterate at the boundary, and one far below tol only
# adds rounding. These shares of the two are floors of the next gap, though it may always fall by this factor.
DECREMENT_FLOOR, TOL_FLOOR, LEAST_FALL = 0.2, 0.05, 0.2
# A quadratic exceeds its tangent by half its curvature. A step may do so by this share of the curvature, plus
# this share of the gap.
CURVATURE_ALLOWED, GAP_ALLOWED = 0.9, 0.25
# The correction from a wild predictor can lead uphill, and such steps feed on each other. It is dropped if
# the objective would rise by this multiple of the gap.
UPHILL = 1.0
# The gap does not fall while the faces that were put back cost more than this multiple of it. Each fall sends
# new faces across, so among thousands of them no iterate would ever be feasible.
MOST_INFEASIBILITY = 1.0
LEFT_BY_WHOLE_STEP = 0.005  # the share of the decrement that a whole Newton step leaves, roughly
ARMIJO = 0.01  # the share of the predicted descent that a cautious step must achieve
BARRIER_FALL = 0.1


class Program(Protocol):
    """A convex program: a smooth objective, and ``blocks`` of inequalities."""

    blocks: list[Block]

    def factor(self) -> None:
        """Form and factor the Newton system."""

    def direction(self) -> float:
        """Solve it for the blocks' targets, and hand each block its direction.

        Returns the decrement: the loss's curvature along the step, or twice the descent that it has left.
        """

    def slope(self) -> tuple[float, float]:
        """The objective's derivative along the step, and the curvature along it that the rows' kinks add."""

    def infeasibility(self) -> float:
        """What removing the residuals of the norm's constraint would add to the objective."""

    def try_step(self, length: float) -> float:
        """By how much the objective after this step exceeds its tangent."""

    def take_step(self, length: float) -> None:
        """Take the step last tried."""


class Method:
    """What both rules share.

    Attributes:
        gap: The sum of all products of a slack and its multiplier.
        estimate: A guess at the duality gap.
    """

    def __init__(self, program: Program, tol: float) -> None:
        self.program, self.blocks, self.tol = program, program.blocks, tol
        self.weight = sum(block.weight for block in self.blocks)
        self.gap = sum(block.gap() for block in self.blocks)
        self.estimate, self.decrement = math.inf, 0.0

    def advance(self) -> None:
        raise NotImplementedError

    def worth_checking(self) -> bool:
        """Whether the rule itself wants to hear the certificate's gap."""
        return False

    def hear(self, proved_gap: float) -> None:
        """Take note of the certificate's gap at the present point."""

    def _direction(self, gap: float, second_order: bool, reach: float) -> tuple[float, float]:
        """Aim at this gap. Returns the primal and dual lengths that go ``reach`` of the way to a boundary."""
        for block in self.blocks:
            block.set_target(gap / self.weight, second_order)
        self.decrement = self.program.direction()
        primal = dual = reach
        for block in self.blocks:
            limits = block.step_limits()
            primal, dual = max(primal, limits[0]), max(dual, limits[1])
        return reach / primal, reach / dual

    def _step(self, primal: float, dual: float, target: float, allowed: Callable[[float], float]) -> None:
        """Halve the step until the objective exceeds its tangent by no more than is allowed, and take it."""
        length = primal
        while not self.program.try_step(length) <= allowed(length) + OBJECTIVE_ROUNDING:
            length /= 2
            dual = min(dual, length)
            if length < SHORTEST_STEP:
                raise FloatingPointError("The line search found no step.")
        self.program.take_step(length)
        for block in self.blocks:
            block.take_step(length, dual, (length * target + (1.0 - length) * self.gap) / self.weight)
        self.gap = sum(block.gap() for block in self.blocks)
        whole = self.blocks and length > 0.9
        self.estimate = self.gap + self.decrement * (LEFT_BY_WHOLE_STEP if whole else 0.5)


class PredictorCorrector(Method):
    """Mehrotra's method. The objective must stay near its quadratic model, and rise by at most the gap."""

    def advance(self) -> None:
        self.program.factor()
        primal, dual = self._direction(0.0, False, 1.0)
        target = 0.0
        if self.blocks:
            left = min(abs(sum(block.gap_after(primal, dual) for block in self.blocks) / self.gap), 1.0)
            target = max(
                max(left**CENTRING_EXPONENT, LEAST_CENTRING) * self.gap,
                DECREMENT_FLOOR * self.decrement,
                self.gap * (self.program.infeasibility() > MOST_INFEASIBILITY * self.gap),
                min(TOL_FLOOR * self.tol, LEAST_FALL * self.gap),
            )
            primal, dual = self._direction(target, True, max(TO_BOUNDARY, 1.0 - target / self.gap))
        slope, kinks = self.program.slope()
        if self.blocks and primal * slope > UPHILL * self.gap:
            primal, dual = self._direction(target, False, TO_BOUNDARY)
            slope, kinks = self.program.slope()
        model = CURVATURE_ALLOWED * (self.decrement + kinks) + GAP_ALLOWED * self.gap
        self._step(primal, dual, target, lambda length: min(length * model, self.gap - length * slope))


class BarrierDescent(Method):
    """Newton's method with an Armijo line search on the barrier function, for a falling sequence of gaps.

    The barrier falls only when the certificate confirms the gap. A small Newton step proves nothing, since
    one huge value can hide the slope of its whole column.
    """

    CONFIRMED = 10.0  # the proved gap may be this multiple of the barrier's

    def __init__(self, program: Program, tol: float) -> None:
        super().__init__(program, tol)
        self.target, self.centred = self.gap, False

    def worth_checking(self) -> bool:
        return self.centred

    def hear(self, proved_gap: float) -> None:
        if self.centred and proved_gap < self.CONFIRMED * self.target:
            self.target *= BARRIER_FALL

    def advance(self) -> None:
        self.program.factor()
        primal, dual = self._direction(self.target, False, TO_BOUNDARY)
        mu, slope = self.target / (self.weight or 1.0), self.program.slope()[0]

        def fall(length: float) -> float:
            """How far the barrier function would fall if the objective followed its tangent."""
            return -length * slope - mu * sum(block.barrier_change(length) for block in self.blocks)

        probe = 1e-6 * primal  # short enough to measure the derivative
        descent = fall(probe) / probe
        self._step(primal, dual, self.target, lambda length: fall(length) - ARMIJO * length * descent)
        self.centred = descent < self.target
