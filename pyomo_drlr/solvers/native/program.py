"""Problem (9) as the interior-point method sees it:

min  radius lam + sum_i w_i [ l(m_i) + max(0, m_i - kappa lam) ]    s.t.  ||beta||* <= lam,  m = Z theta
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Vector
from ...core.certificate import DualPoint
from ...core.problem import Problem
from .cones import CONES, Cone
from .envelope import Envelope
from .hessian import CoefficientHessian, RowHessian, Solve
from .inequalities import Block
from .newton import NewtonSolver

NEGLIGIBLE_FLIPS = (
    1e-18  # if the radius buys less weight of flips, they change nothing, and kappa may overflow
)
LEAST_CURVATURE = 1e-12  # as a share of the loss's slope; far on the wrong side the true one underflows
WIDE_RIDGE = (
    1e-15  # the form by rows divides by the diagonal, so at radius 0 that is this share of the data's
)
# The first lam lies above the dual norm by this many mu / radius, which is about the central path's slack.
COLD_SLACK, WARM_SLACK = 3.0, 0.8
# Margins are off by the first order of a start's error, and the objective by the second, so the rows' first
# mu is this multiple of the cone's, up to its value at beta = 0.
ROW_MU, COLD_MU = 10.0, 0.1
SEPARABLE_STEP = (
    0.1  # a margin that a converged step still raises this far is a separable row's, whose p is 0
)
INFEASIBILITY_PRICE = 3.0  # a step that returns into the cone may cost this multiple of the first-order price
STRICTLY_ABOVE = 1 + 1e-9
REFINEMENTS = 3  # of the dual point, where the Newton system is badly conditioned


@dataclass(frozen=True, eq=False)
class Start:
    """Variables to start from, and a guess at how far their objective is above the optimum."""

    theta: Vector
    error: float = COLD_MU


@dataclass(frozen=True, eq=False)
class _Linearisation:
    """The Newton system at one point."""

    gradient: Vector  # the loss's multipliers w p
    curvature: Vector  # the loss's, per row
    kinks: Vector | None  # the curvature per row that the flips add
    form: CoefficientHessian
    solve: Solve


class MarginProgram:
    """The state of the iteration: theta and lam, the margins and losses there, and the last Newton step."""

    system: _Linearisation

    def __init__(self, newton: NewtonSolver, problem: Problem, start: Start, cautious: bool) -> None:
        self.newton, self.design, self.loss = newton, newton.design, problem.loss
        self.radius, self.weights = problem.radius, self.design.weights
        self.kappas = np.full(self.design.n_rows, problem.kappa)
        self.theta, self.lam = start.theta, 0.0
        self.margins = self.design.data.times(start.theta)
        self.losses = self.loss(self.margins)
        self.mean_loss = float(self.weights @ self.losses)
        self.cone: Cone | None = None
        self.flips: Envelope | None = None
        if self.radius > 0:
            self._centre(problem, start.error, cautious)
        self.blocks: list[Block] = [*filter(None, [self.cone]), *filter(None, [self.flips])]
        self.step = self.margin_step = self.flip_step = np.zeros(0)
        self._loss_slope = 0.0
        self._trial = self.margins, self.losses, self.mean_loss

    def _centre(self, problem: Problem, mu: float, cautious: bool) -> None:
        """Choose lam and the slacks. From beta = 0 this is close to the central path, in any units."""
        beta = self.design.beta(self.theta)
        size = problem.ball.dual_norm(beta)
        self.lam = size * STRICTLY_ABOVE + (WARM_SLACK if size else COLD_SLACK) * mu / self.radius
        if self.radius > NEGLIGIBLE_FLIPS * problem.kappa:
            if size:
                flips = problem.flips(self.design.all_rows(self.margins), size)
                self.lam = max(self.lam, flips.price(self.radius))
            pieces = (self.margins - self.kappas * self.lam)[None, :]
            self.flips = Envelope(pieces, self.weights, min(ROW_MU * mu, COLD_MU), cautious)
        self.cone = CONES[problem.ball.dual_order](beta, self.lam, mu, cautious)

    def factor(self) -> None:
        vars(self).pop("system", None)  # two factors of wide data need not be held at once
        p = self.loss.multiplier(self.losses)
        curvature = self.newton.kept_curvature(self.margins)
        if curvature is None:
            curvature = self.weights * (self.loss.curvature(p) + LEAST_CURVATURE * p)
        kinks = None
        if self.flips:
            scaling, fractions = self.flips.hessian()
            kinks = RowHessian(scaling[0] * fractions[0], self.kappas)
        form = self.cone.hessian(self.design.width) if self.cone else self._no_cone()
        solve, curvature = self.newton.factor(self.margins, curvature, kinks, form)
        self.system = _Linearisation(
            self.weights * p, curvature, kinks.diagonal if kinks else None, form, solve
        )

    def _no_cone(self) -> CoefficientHessian:
        form = CoefficientHessian.zeros(self.design.width)
        form.corner = 1.0
        if self.newton.wide:
            form.diagonal = WIDE_RIDGE * self.design.data.column_norms**2 / self.design.n_rows
        return form

    def _residual(
        self, wrong: Vector, flipped: Vector | None, cone: tuple[Vector | float, float]
    ) -> tuple[Vector, Vector, float]:
        """Minus the Lagrangian's gradient, at the multipliers w p, w q and the cone's: a right-hand side."""
        on_theta, on_lam = np.zeros(self.design.width), cone[1] - self.radius
        on_theta[: self.design.n] = cone[0]
        if flipped is None:
            return wrong, on_theta, on_lam
        return wrong - flipped, on_theta, on_lam + float(self.kappas @ flipped)

    def direction(self) -> float:
        flipped = self.flips.right_side()[0] if self.flips else None
        cone = self.cone.right_side() if self.cone else (0.0, 0.0)
        self.step, self.margin_step = self.system.solve(*self._residual(self.system.gradient, flipped, cone))
        if self.cone:
            self.cone.set_direction(self.design.beta(self.step), float(self.step[-1]))
        if self.flips:
            self.flip_step = self.margin_step - self.kappas * self.step[-1]
            self.flips.set_direction(self.flip_step[None, :])
        return float((self.system.curvature * self.margin_step) @ self.margin_step)

    def slope(self) -> tuple[float, float]:
        self._loss_slope = -float(self.system.gradient @ self.margin_step)
        slope = self.radius * float(self.step[-1]) + self._loss_slope
        if self.cone:
            slope -= INFEASIBILITY_PRICE * self.cone.infeasibility()
        if not self.flips or self.system.kinks is None:
            return slope, 0.0
        kinks = float((self.system.kinks * self.flip_step) @ self.flip_step)
        return slope + float(self.weights @ self.flips.t_step), kinks

    def try_step(self, length: float) -> float:
        margins = self.margins + length * self.margin_step
        losses = self.loss(margins)
        self._trial = margins, losses, float(self.weights @ losses)
        excess = self._trial[2] - self.mean_loss - length * self._loss_slope
        return excess + self.flips.try_step(length) if self.flips else excess

    def take_step(self, length: float) -> None:
        self.margins, self.losses, self.mean_loss = self._trial
        self.theta = self.theta + length * self.step[:-1]
        self.lam += length * float(self.step[-1])

    def coefficients(self) -> tuple[Vector, float]:
        return self.design.coefficients(self.theta)

    def dual_point(self) -> DualPoint:
        """The present multipliers, corrected by a Newton step so that they meet the dual's equalities."""
        system, design = self.system, self.design
        wrong = system.gradient - system.curvature * self.margin_step
        if not self.cone:
            return DualPoint(
                self._shares(wrong * (self.margin_step < SEPARABLE_STEP)), self._shares(0 * wrong)
            )
        sums, on_lam = self.cone.multipliers()
        flipped = self.flips.dual[1] if self.flips else None
        solve, curvature, kinks = system.solve, system.curvature, system.kinks
        if self.flips and self.newton.tall:
            # Among many rows the step would push some q past 0 or 1, and clipping costs the bound in the
            # first order. So q only shifts its odds to spend the radius, and p makes up the rest in the
            # second order.
            kept, flipped = self.flips.dual
            spread = kept * flipped / self.weights
            flipped = flipped + spread * (self.radius - on_lam - self.kappas @ flipped) / (
                self.kappas @ spread
            )
            (solve, curvature), kinks = self.newton.factor_again(system.form), None
        for _ in range(REFINEMENTS if self.newton.exact else 1):
            step, margin_step = solve(*self._residual(wrong, flipped, (sums, on_lam)))
            wrong -= curvature * margin_step
            if kinks is not None:
                flipped = flipped + kinks * (margin_step - self.kappas * step[-1])
            on_theta, change = system.form.times(np.append(design.beta(step), step[design.n : -1]), step[-1])
            sums, on_lam = sums - on_theta[: design.n], on_lam - change
        q = self._shares(0 * wrong if flipped is None else flipped)
        return DualPoint(self._shares(wrong), q, design.all_columns(sums))

    def _shares(self, multipliers: Vector) -> Vector:
        return self.design.all_rows(multipliers / self.weights)
