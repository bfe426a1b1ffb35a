"""The rows' term for two classes: sum_i w_i [ the smooth loss + the largest of 0 and the loss's pieces ]."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Matrix, Vector, total
from ...core.dual import DualPoint
from ...core.knapsack import Knapsack
from ...core.problem import Problem
from .envelope import Envelope, LinearEnvelope
from .hessian import CoefficientHessian, RowHessian, Solve
from .inequalities import Block
from .newton import NewtonSolver

NEGLIGIBLE_FLIPS = (
    1e-18  # if the radius buys less weight of flips, they change nothing, and kappa may overflow
)
LEAST_CURVATURE = 1e-12  # as a share of the loss's slope; far on the wrong side the true one underflows
SEPARABLE_STEP = (
    0.1  # a margin that a converged step still raises this far is a separable row's, whose p is 0
)
MOST_ODDS_STEPS = 10  # of Newton's method, each by a factor of at most e^2
IDLE_PIECE = -10.0  # the constant that stands for the flip of a label that cannot flip


class MarginRows:
    """Piece k of a row is offsets[k] + slopes[k] * margin - kappas[k] * lam."""

    def __init__(self, newton: NewtonSolver, problem: Problem) -> None:
        self.newton, self.design, self.problem, self.loss = newton, newton.design, problem, problem.loss
        self.weights = self.design.weights
        costs = np.full(len(self.weights), problem.ball.flip_costs(self.design.y))
        can_flip = costs * NEGLIGIBLE_FLIPS < problem.radius
        pieces = [piece for piece in self.loss.pieces if can_flip.any() or not piece[2]]
        offsets, slopes, flips = np.array(pieces).reshape(-1, 3).T[:, :, None]
        self.is_flip, self.offsets, self.slopes = flips[:, 0] > 0, offsets, slopes
        self.kappas: Matrix = flips * np.where(can_flip, costs, 0.0) if len(pieces) else flips
        if self.is_flip.any() and not can_flip.all():
            idle = (flips > 0) & ~can_flip
            self.offsets, self.slopes = np.where(idle, IDLE_PIECE, offsets), np.where(idle, 0.0, slopes)
        # Whether the only piece is margin - kappa lam. It is the usual case, and needs few operations.
        self.plain = len(pieces) == 1 and self.slopes.shape == (1, 1) and self.slopes[0, 0] == 1
        self.envelope: Envelope | None = None
        self.blocks: list[Block] = []
        self.margins = self.losses = self.gradient = self.curvature = self.margin_step = np.zeros(0)
        self.piece_steps = np.zeros((0, 0))
        self.mean_loss = self._loss_slope = self._lam_step = 0.0
        self._kinks: RowHessian | None = None
        self._system: tuple[CoefficientHessian, Solve] | None = None
        self._trial = self.margins, self.losses, self.mean_loss

    def _at(self, margins: Vector) -> tuple[Vector, Vector, float]:
        losses = self.loss(margins)
        return margins, losses, float(self.weights.dot(losses))

    def begin(self, margins: Vector, lam: float, mu: float, cautious: bool) -> float:
        self.margins, self.losses, self.mean_loss = self._at(margins)
        if self.is_flip.any() and margins.max() > 0 and np.ptp(np.abs(margins)):
            costs = self.problem.ball.flip_costs(self.design.y)
            lam = Knapsack(self.loss.flip_gain(margins), costs, self.weights, lam).price(self.problem.radius)
        if len(self.offsets):
            kind = Envelope if self.loss.smooth else LinearEnvelope
            self.envelope = kind(self.offsets + self.pieces(margins, lam), self.weights, mu, cautious)
            self.blocks.append(self.envelope)
        return lam

    def pieces(self, margins: Vector, lam: float) -> Matrix:
        return (margins if self.plain else self.slopes * margins) - self.kappas * lam

    def on_variables(self, wrong: Vector, pieces: Matrix) -> tuple[Vector, float]:
        """Minus the Lagrangian's gradient, at the multipliers of the smooth loss and of the pieces."""
        if pieces is None:
            return wrong, 0.0
        on_margins = wrong - total(pieces if self.plain else self.slopes * pieces)
        return on_margins, float(np.vdot(self.kappas, pieces))

    def factor(self, form: CoefficientHessian) -> Solve:
        self._system = None  # two factors of wide data need not be held at once
        p = self.loss.multiplier(self.losses)
        self.gradient, curvature = self.weights * p, self.newton.kept_curvature(self.margins)
        if curvature is None:
            curvature = self.weights * (self.loss.curvature(p) + LEAST_CURVATURE * p)
        self._kinks = self._kink_hessian(self.envelope) if self.envelope else None
        solve, self.curvature = self.newton.factor(self.margins, curvature, self._kinks, form)
        self._system = form, solve
        return solve

    def _kink_hessian(self, envelope: Envelope) -> RowHessian:
        """The Hessian in (margin, lam) is a weighted variance of the pieces' slopes in the two."""
        scaling, fractions = envelope.hessian()
        if self.plain:
            return RowHessian(scaling[0] * fractions[0], self.kappas[0])
        slopes, kappas = (envelope.deviations(values) for values in (self.slopes, self.kappas))
        diagonal = (scaling * slopes**2).sum(axis=0)
        shift = (scaling * slopes * kappas).sum(axis=0) / (diagonal + 1e-300)
        return RowHessian(diagonal, shift, float((scaling * (kappas - shift * slopes) ** 2).sum()))

    def right_side(self) -> tuple[Vector, float]:
        return self.on_variables(self.gradient, self.envelope.right_side() if self.envelope else None)

    def set_direction(self, margin_step: Vector, lam_step: float) -> float:
        self.margin_step, self._lam_step = margin_step, lam_step
        if self.envelope:
            self.piece_steps = self.pieces(margin_step, lam_step)
            self.envelope.set_direction(self.piece_steps)
        return float(margin_step.dot(self.curvature * margin_step))

    def slope(self) -> tuple[float, float]:
        self._loss_slope = -float(self.gradient.dot(self.margin_step))
        if not (self.envelope and self._kinks):
            return self._loss_slope, 0.0
        assert self._kinks.shift is not None
        across = self.piece_steps[0] if self.plain else self.margin_step - self._kinks.shift * self._lam_step
        curvature = float(across.dot(self._kinks.diagonal * across)) + self._kinks.corner * self._lam_step**2
        return self._loss_slope + float(self.weights.dot(self.envelope.t_step)), curvature

    def try_step(self, length: float) -> float:
        self._trial = self._at(self.margins + length * self.margin_step)
        excess = self._trial[2] - self.mean_loss - length * self._loss_slope if self.loss.smooth else 0.0
        return excess + self.envelope.try_step(length) if self.envelope else excess

    def take_step(self, length: float) -> None:
        self.margins, self.losses, self.mean_loss = self._trial

    def multipliers(self, spare: float) -> _Multipliers:
        assert self._system is not None
        (form, solve), wrong = self._system, self.gradient - self.curvature * self.margin_step
        if not self.envelope:
            return _Multipliers(self, solve, self.curvature, wrong, None, False)
        flipped = self.envelope.dual[1:]
        if not (self.newton.tall and self.loss.smooth):
            return _Multipliers(self, solve, self.curvature, wrong, flipped, True)
        # Among many rows a correction would push some q past 0 or 1, and clipping costs the bound in the
        # first order. So q only shifts its odds to spend the radius, and p makes up the rest in the second
        # order.
        flipped = _spending(spare, self.kappas, flipped, self.weights)
        return _Multipliers(self, *self.newton.factor_again(form), wrong, flipped, False)


def _spending(budget: float, kappas: Matrix, flipped: Matrix, weights: Vector) -> Matrix:
    """The flipped weights, with all their odds scaled by one factor so that they cost this budget."""
    for _ in range(MOST_ODDS_STEPS):
        spread = flipped * (1 - flipped / weights)
        log_factor = (budget - np.vdot(kappas, flipped)) / np.vdot(kappas, spread)
        if not abs(log_factor) > 1:  # then the linear step, which meets the budget exactly, stays in range
            break
        scaled = flipped * math.exp(np.clip(log_factor, -2, 2))
        flipped = weights * scaled / (weights - flipped + scaled)
    return flipped + spread * log_factor


@dataclass(eq=False)
class _Multipliers:
    rows: MarginRows
    solve: Solve
    curvature: Vector
    wrong: Vector
    pieces: Matrix
    corrects_pieces: bool

    def on_variables(self) -> tuple[Vector, float]:
        return self.rows.on_variables(self.wrong, self.pieces)

    def correct(self, margin_step: Vector, lam_step: float) -> None:
        self.wrong = self.wrong - self.curvature * margin_step
        if self.corrects_pieces and self.rows.envelope:
            self.pieces = self.pieces + self.rows.envelope.response(self.rows.pieces(margin_step, lam_step))

    def dual_point(self, sums: Vector | None, multipliers: Vector | None) -> DualPoint:
        rows, wrong, flipped = self.rows, self.wrong, 0 * self.wrong
        if self.pieces is not None:
            wrong = wrong + self.pieces[~rows.is_flip].sum(axis=0) if not rows.loss.smooth else wrong
            flipped = self.pieces[-1] if rows.is_flip[-1] else flipped
        problem = rows.problem
        if rows.loss.smooth and (problem.radius == 0 or len(problem.ball.metric.immovable)):
            cannot_flip = problem.radius == 0 or problem.ball.flip_costs(rows.design.y) == math.inf
            wrong = wrong * ~((rows.margin_step > SEPARABLE_STEP) & cannot_flip)
        p, q = (rows.design.all_rows(part / rows.weights) for part in (wrong, flipped))
        return DualPoint(p, q, sums, multipliers)
