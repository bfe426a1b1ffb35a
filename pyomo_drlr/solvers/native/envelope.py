"""The largest of a row's linear pieces, such as max(0, margin - kappa lam), as a block of inequalities."""

from __future__ import annotations

import numpy as np

from ...core.arrays import Vector, total
from .inequalities import EXEMPT_ROWS, Inequalities, stepped

EXEMPT_PER_MU = 2.0  # about the share of rows whose margin is within mu of a kink, over mu


class Envelope(Inequalities):
    """The terms w max(0, f_1, ..., f_k) of each row, written as w t with t >= 0 and t >= f_j.

    Arrays have a line for each piece, of which the first is 0, and a column for each row of the data. A row's
    multipliers add up to its weight. Its t is eliminated, so the Newton system never sees it.

    Raising t lifts all of a row's slacks and changes nothing else, which puts an exempt row back. A
    ``cautious`` envelope exempts every row, and tells the line search exactly what the lifts cost.
    """

    def __init__(self, pieces: Vector, weights: Vector, mu: float, cautious: bool) -> None:
        slack = np.zeros((len(pieces) + 1, len(weights)))
        np.negative(pieces, out=slack[1:])
        slack -= slack.min(axis=0)
        second = total(slack) if len(pieces) == 1 else np.partition(slack, 1, axis=0)[1]
        slack += mu + 2 * mu * mu / (np.hypot(second, 2 * mu) + second)  # the central path, for two pieces
        dual = 1.0 / slack
        dual *= weights / total(dual)
        super().__init__(slack, dual, weights, round(EXEMPT_ROWS * len(weights)), float(len(slack)))
        self.weights, self.mu, self.cautious = weights, mu, cautious
        self.beyond: Vector | None = None
        self.scaling = self.total = self.fractions = self.t_step = self.next_slack = self.lowest = np.zeros(0)

    def hessian(self) -> tuple[Vector, Vector]:
        """The scalings D = dual / slack, and D / sum(D) without the first piece.

        The Hessian in the pieces is diag(D) - D D' / sum(D).
        """
        self.scaling = self.dual / self.slack
        self.total = total(self.scaling)
        self.fractions = self.scaling[1:] / self.total
        return self.scaling, self.fractions

    def deviations(self, values: Vector) -> Vector:
        """Values of f_1, ..., f_k, with a 0 in front, less their mean under the scalings."""
        values = np.vstack([np.zeros(len(self.weights)), np.broadcast_to(values, self.fractions.shape)])
        for _ in range(2):  # the second pass restores the digits of a piece that has nearly all the weight
            values -= (self.scaling * values).sum(axis=0) / self.total
        return values

    def response(self, piece_steps: Vector) -> Vector:
        """How the multipliers of f_1, ..., f_k change with the pieces: the Hessian times their step."""
        if len(piece_steps) == 1:
            return self.scaling[0] * self.fractions * piece_steps
        return self.scaling[1:] * self.deviations(piece_steps)[1:]

    def curvature(self, piece_steps: Vector) -> float:
        """The Hessian's quadratic form in the last step of the pieces."""
        mean = total(self.fractions * piece_steps)
        return float(np.vdot(self.scaling[1:], (piece_steps - mean) ** 2) + self.scaling[0] @ mean**2)

    def right_side(self) -> Vector:
        """The multipliers of f_1, ..., f_k after a Newton step in which they stand still."""
        if self.centring is None:
            self.t_step = -self.weights / self.total
            return self.fractions * self.weights
        excess = total(self.centring) - self.weights
        self.t_step = excess / self.total
        return self.centring[1:] - self.fractions * excess

    def set_direction(self, piece_steps: Vector) -> None:
        steps = np.empty_like(self.slack)
        self.t_step += total(self.fractions * piece_steps)
        steps[0] = self.t_step
        np.subtract(self.t_step, piece_steps, out=steps[1:])
        self._set_rates(steps)
        self.beyond = None

    def step_limits(self) -> tuple[float, float]:
        return (0.0, 0.0) if self.cautious else super().step_limits()

    def _lift(self, lowest: Vector) -> Vector:
        """How far t must rise for each slack to be at least mu, or half the row's lowest one before."""
        return np.maximum(np.minimum(self.mu, 0.5 * self.slack.min(axis=0)) - lowest, 0.0)

    def barrier_change(self, primal: float) -> float:
        change = primal * self.slack_rate * self.slack
        if self.beyond is not None:
            change[1:] -= self.beyond
        change += self._lift((self.slack + change).min(axis=0))
        return -float(np.log1p(change / self.slack).sum(axis=0) @ self.weights)

    def try_step(self, primal: float, beyond: Vector | None = None) -> float:
        """What raising t over the pieces that cross it would add to the objective.

        Curved pieces rise ``beyond`` their tangents.
        """
        self.next_slack, self.beyond = stepped(self.slack, self.slack_rate, primal), beyond
        if beyond is not None:
            self.next_slack[1:] -= beyond
        self.lowest = np.minimum.reduce(self.next_slack)
        lifts = self._lift(self.lowest) if self.cautious else np.maximum(-self.lowest, 0.0)
        return float(self.weights.dot(lifts))

    def take_step(self, primal: float, dual: float, mu: float) -> None:
        """Take the step last tried."""
        self.slack, self.mu = self.next_slack, mu
        self.slack += np.maximum(mu - self.lowest, 0.0)  # no slack on the central path is below mu
        self._step_duals(dual, mu)
        self.dual *= self.weights / total(self.dual)


class LinearEnvelope(Envelope):
    """An envelope that is the whole loss. Only the rows on a kink then hold the step back.

    Their share falls with mu, and if all of them were exempt every step would overshoot.
    """

    def step_limits(self) -> tuple[float, float]:
        self.exempt = int(len(self.weights) * min(EXEMPT_ROWS, EXEMPT_PER_MU * self.mu))
        return super().step_limits()
