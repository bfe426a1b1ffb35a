"""Inequalities as pairs of a slack and a multiplier, whose products the method drives to zero together.

A block of them takes part in a step in this order (docs/native.md has the algebra):

1. ``hessian`` gives its term of the Newton matrix.
2. ``set_target`` chooses the products to aim at, and ``right_side`` is then its term of the right-hand side.
3. ``set_direction`` takes the step of the variables, from which those of the slacks and multipliers follow.
4. ``step_limits`` says how much of the step keeps them positive, and ``take_step`` takes some of it.

Steps are stored as rates: the change of a slack or a multiplier divided by its value.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from ...core.arrays import Vector, least

# A textbook step stops at the first pair to reach zero. Among many pairs one always does so at once, and the
# steps collapse. So a share of them, those that fall fastest, is exempt from that rule and put back after it.
EXEMPT_ROWS, EXEMPT_FACES = 0.01, 0.05
# A multiplier is put back to give this share of the central product, and a face's slack to this share of an
# active face's.
RESET_PRODUCT, RESET_SLACK = 0.1, 0.25


class Block(Protocol):
    """What the interior-point method asks of a block. ``weight`` is its share of the gap, in units of mu."""

    weight: float

    def gap(self) -> float: ...
    def set_target(self, mu: float, second_order: bool) -> None: ...
    def step_limits(self) -> tuple[float, float]: ...
    def gap_after(self, primal: float, dual: float) -> float: ...
    def barrier_change(self, primal: float) -> float: ...
    def take_step(self, primal: float, dual: float, mu: float) -> None: ...


def stepped(values: Vector, rates: Vector, length: float) -> Vector:
    result = rates * length
    result += 1.0
    result *= values
    return result


@dataclass(eq=False)
class Inequalities:
    """Linear inequalities. On the central path, slack * dual = mu * share."""

    slack: Vector
    dual: Vector
    share: Vector | float
    exempt: int
    weight: float = 2.0
    centring: Vector | None = None  # the multipliers aimed at if the slacks stood still; None is 0
    slack_rate: Vector = field(init=False)
    dual_rate: Vector = field(init=False)

    def gap(self) -> float:
        return float(np.vdot(self.slack, self.dual))

    def set_target(self, mu: float, second_order: bool) -> None:
        """Aim at these products, less the last direction's second-order term (Mehrotra)."""
        self.centring = mu * self.share / self.slack if mu else None
        if second_order and self.centring is not None:
            # An exempt pair's rate can be huge, and says nothing beyond the zero that it crosses.
            product = np.maximum(self.slack_rate, -1.0, out=self.slack_rate)
            product *= np.maximum(self.dual_rate, -1.0, out=self.dual_rate)
            product *= self.dual
            self.centring -= product

    def _set_rates(self, slack_step: Vector) -> None:
        self.slack_rate = np.divide(slack_step, self.slack, out=slack_step)
        self.dual_rate = -1.0 - self.slack_rate
        if self.centring is not None:
            self.dual_rate += self.centring / self.dual

    def step_limits(self) -> tuple[float, float]:
        """One over the longest primal step, and over the longest dual step."""
        return self._fastest_fall(self.slack_rate), self._fastest_fall(self.dual_rate)

    def _fastest_fall(self, rates: Vector) -> float:
        fall = -least(rates)
        if fall <= 1.0 or not self.exempt:
            return fall
        crossing = rates[rates < -1.0]
        if len(crossing) <= self.exempt:
            return 0.0
        crossing.partition(self.exempt)
        return -float(crossing[self.exempt])

    def gap_after(self, primal: float, dual: float) -> float:
        slacks, duals = stepped(self.slack, self.slack_rate, primal), stepped(self.dual, self.dual_rate, dual)
        return float(np.vdot(np.abs(slacks, out=slacks), np.abs(duals, out=duals)))

    def _step_duals(self, length: float, mu: float) -> None:
        floor = RESET_PRODUCT * mu * self.share / self.slack
        self.dual = np.maximum(stepped(self.dual, self.dual_rate, length), floor, out=floor)


class Faces(Inequalities):
    """Inequalities on the coefficients. An exempt one that is put back keeps a ``residual`` for later steps.

    The residual is how far the slack lies above the value that the variables give it.
    """

    def __init__(self, slack: Vector, share: Vector | float, mu: float, cautious: bool) -> None:
        exempt = 0 if cautious else round(EXEMPT_FACES * slack.size + 0.3)  # one from four faces on
        super().__init__(slack, mu * share / slack, share, exempt)
        self.residual = np.zeros_like(slack)
        self.scaling = self.dual / self.slack

    def _multipliers_at_rest(self) -> Vector:
        """The multipliers after a Newton step in which the variables stand still."""
        pushed = self.scaling * self.residual
        return pushed if self.centring is None else pushed + self.centring

    def _active_slack(self) -> Vector | float:
        """The slack of a typical active face at mu = 1."""
        raise NotImplementedError

    def barrier_change(self, primal: float) -> float:
        """The change of -sum(share * log(slack)) over a step that keeps every slack positive."""
        return -float((self.share * np.log1p(primal * self.slack_rate)).sum())

    def infeasibility(self) -> float:
        """What removing the residual adds to the objective, at the present multipliers."""
        return float(np.vdot(self.residual, self.dual))

    def take_step(self, primal: float, dual: float, mu: float) -> None:
        slack = stepped(self.slack, self.slack_rate, primal)
        floor = np.minimum(RESET_SLACK * mu * self._active_slack(), self.slack) if self.exempt else slack
        self.slack = np.maximum(slack, floor)
        self.residual = (1.0 - primal) * self.residual + (self.slack - slack)
        self._step_duals(dual, mu)
        self.scaling = self.dual / self.slack
