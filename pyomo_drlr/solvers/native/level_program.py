"""Categories that change level whole, by rounds of constraints.

Each round solves a relaxation in which some rows have some attacked copies. With a variable for each
category's lowest and highest part of the score, a copy's margin is linear, and the row's term is

    w [ l(m) + the largest of 0 and l(copy's margin) - l(m) - lam * (copy's cost) ]

The next round adds every row's worst copy that is missing, and drops those that have become slack.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from ...core.arrays import Indices, Matrix, Vector
from ...core.categories import Copies, extremes
from ...core.dual import DualPoint, extended_constraints
from ...core.operator import DataOperator
from ...core.problem import Evaluation, Problem
from .design import ConditionedDesign, Design
from .direct import by_columns
from .envelope import Envelope
from .hessian import CoefficientHessian, Solve
from .inequalities import Block
from .margins import LEAST_CURVATURE
from .program import Start, TrainingProgram
from .region import Region

SLACK_COPY = 1.0  # a copy is dropped if its loss, less its price, is this far below its row's worst
MOST_COPIES_PER_ROW, FEW_COPIES = 6, 2000
ENOUGH_PROGRESS = 0.3  # a round ends when its own gap is this share of what the missing copies add
PROXIMAL_WEIGHT = 0.01  # as a share of the gap at which a round starts
# The proximal term keeps the corrected dual point off its equalities. Without it the correction overshoots
# where the objective is flat, as for a level of one class. So checks take these shares of the term in turn.
DUAL_DAMPING = (1e-5, 1e-2, 1.0)


class CopyRows:
    """The rows' term of a round. ``slots`` has a column for each attacked row, and its copies in the lines.

    A row with fewer copies than there are lines repeats its last one.
    """

    def __init__(self, design: Design, problem: Problem, copies: Copies) -> None:
        self.design, self.copies, self.loss, self.weights = design, copies, problem.loss, problem.weights
        self.count = count = problem.n_rows
        self.attacked, first, numbers = np.unique(copies.rows[count:], return_index=True, return_counts=True)
        self.slots: Indices = (
            count + first + np.minimum(np.arange(numbers.max(initial=1))[:, None], numbers - 1)
        )
        self.all_slots = np.vstack([self.attacked, self.slots])
        self.costs = copies.costs[self.slots]
        self.envelope: Envelope | None = None
        self.blocks: list[Block] = []
        self.margins = self.losses = self.p = self.curvature = self.margin_step = self._trial = np.zeros(0)
        self.piece_steps = np.zeros((0, 0))
        self.mean_loss = self.lam = self._lam_step = 0.0
        self.solve: Solve | None = None

    def differences(self, values: Vector, lam: float) -> Matrix:
        return values[self.slots] - values[self.attacked] - lam * self.costs

    def pieces(self) -> Matrix:
        return self.differences(self.losses, self.lam)

    def shares(self, of_pieces: Matrix) -> Vector:
        """Each copy's part of its row's weight, from the pieces' multipliers. The row keeps the rest."""
        shares = np.asarray(
            np.bincount(self.slots.ravel(), of_pieces.ravel(), len(self.margins)), dtype=np.float64
        )
        shares[: self.count] = self.weights
        shares[self.attacked] -= of_pieces.sum(axis=0)
        return shares

    def _present_shares(self) -> Vector:
        return self.shares(self.envelope.dual[1:] if self.envelope else self.costs)

    def begin(self, margins: Vector, lam: float, mu: float, cautious: bool) -> float:
        self.margins, self.losses, self.lam = margins, self.loss(margins), max(lam, self.lam)
        self.mean_loss = float(self.weights @ self.losses[: self.count])
        if len(self.attacked):
            self.envelope = Envelope(self.pieces(), self.weights[self.attacked], mu, cautious)
            self.envelope.weight *= float(self.envelope.weights.sum())
            self.blocks.append(self.envelope)
        return self.lam

    def factor(self, form: CoefficientHessian) -> Solve:
        self.p, data = self.loss.multiplier(self.losses), self.design.data
        self.curvature = np.fmax(self._present_shares(), 0.0) * (
            self.loss.curvature(self.p) + LEAST_CURVATURE * self.p
        )
        gram = np.pad(data.gram(self.curvature), (0, 1))
        if self.envelope:
            # The Hessian of the maximum is a weighted variance of the gradients of a row's copies.
            scaling, _ = self.envelope.hessian()
            used, place = np.unique(self.all_slots, return_inverse=True)
            owners = np.searchsorted(self.attacked, self.copies.rows[used])
            weights: Matrix = np.bincount(place.ravel(), scaling.ravel())
            means = sp.csr_array((weights / self.envelope.total[owners], (owners, np.arange(len(used)))))
            gradients = np.column_stack([data.matrix[used] * self.p[used, None], self.copies.costs[used]])
            gradients -= (means @ gradients)[owners]
            gram += DataOperator(gradients).gram(weights)
        self.solve = by_columns(self.design, gram, form)
        return self.solve

    def right_side(self) -> tuple[Vector, float]:
        shares = self.shares(self.envelope.right_side() if self.envelope else self.costs)
        return shares * self.p, float(shares @ self.copies.costs)

    def linearised(self, margin_step: Vector, lam_step: float) -> Matrix:
        return self.differences(-self.p * margin_step, lam_step)

    def set_direction(self, margin_step: Vector, lam_step: float) -> float:
        self.margin_step, self._lam_step = margin_step, lam_step
        if self.envelope:
            self.piece_steps = self.linearised(margin_step, lam_step)
            self.envelope.set_direction(self.piece_steps)
        return float((self.curvature * margin_step) @ margin_step)

    def slope(self) -> tuple[float, float]:
        slope = -float(self.weights @ (self.p * self.margin_step)[: self.count])
        if not self.envelope:
            return slope, 0.0
        kinks = self.envelope.curvature(self.piece_steps)
        return slope + float(self.envelope.weights @ self.envelope.t_step), kinks

    def try_step(self, length: float) -> float:
        self._trial = self.loss(self.margins + length * self.margin_step)
        beyond = self._trial - self.losses + length * self.p * self.margin_step
        excess = float(self.weights @ beyond[: self.count])
        return (
            excess + self.envelope.try_step(length, self.differences(beyond, 0.0))
            if self.envelope
            else excess
        )

    def take_step(self, length: float) -> None:
        self.margins, self.losses = self.margins + length * self.margin_step, self._trial
        self.lam += length * self._lam_step
        self.mean_loss = float(self.weights @ self.losses[: self.count])

    def multipliers(self, spare: float) -> _Multipliers:
        assert self.solve is not None
        shares = self._present_shares()
        return _Multipliers(self, self.solve, shares, shares * self.loss.multiplier(self.losses))

    def active_copies(self) -> Copies:
        """All attacked copies while they are few, since dropped ones tend to return. Else the tight ones."""
        pieces = self.pieces()
        few = len(self.margins) < MOST_COPIES_PER_ROW * self.count + FEW_COPIES
        kept = np.unique(self.slots[few | (pieces > np.maximum(pieces.max(axis=0), 0.0) - SLACK_COPY)])
        return Copies(*(values[kept] for values in vars(self.copies).values()))


@dataclass(eq=False)
class _Multipliers:
    rows: CopyRows
    solve: Solve
    shares: Vector
    wrong: Vector

    def on_variables(self) -> tuple[Vector, float]:
        return self.wrong, float(self.shares @ self.rows.copies.costs)

    def correct(self, margin_step: Vector, lam_step: float) -> None:
        rows = self.rows
        self.wrong = self.wrong - rows.curvature * margin_step
        if rows.envelope:
            change = rows.shares(rows.envelope.response(rows.linearised(margin_step, lam_step)))
            change[: rows.count] -= rows.weights
            self.shares, self.wrong = self.shares + change, self.wrong + rows.p * change

    def dual_point(self, sums: Vector | None, multipliers: Vector | None) -> DualPoint:
        copies, shares = self.rows.copies, np.fmax(self.shares, self.wrong)  # so that p is at most 1
        p = np.divide(self.wrong, shares, out=np.zeros_like(shares), where=shares > 0)
        return DualPoint(p, 0 * p, sums, multipliers, copies, shares / self.rows.weights[copies.rows])


class _StoredDesign(Design):
    may_borrow = False  # the Newton matrix needs the rows themselves


class _ProximalRegion(Region):
    """Adds weights * (beta - centre)^2 / 2 to the objective, to hold a round near the best point so far."""

    def __init__(self, region: Region, weights: Vector) -> None:
        super().__init__(region.norm, region.linear)
        self.weights = weights
        self.offset, self.step = np.zeros((2, len(weights)))

    def hessian(self, width: int) -> CoefficientHessian:
        own = CoefficientHessian.zeros(width)
        own.diagonal[: len(self.weights)] = self.weights
        return super().hessian(width) + own

    def right_side(self) -> tuple[Vector, float]:
        on_beta, on_lam = super().right_side()
        return on_beta - self.weights * self.offset, on_lam

    def set_direction(self, beta: Vector, lam: float) -> None:
        super().set_direction(beta, lam)
        self.step = beta

    def take_step(self, length: float) -> None:
        super().take_step(length)
        self.offset = self.offset + length * self.step

    def product(self, first: Vector, second: Vector) -> float:
        return float((self.weights * first) @ second)


class LevelProgram(TrainingProgram):
    """One round, on a problem whose rows all have weight. It starts at ``centre``, and stays near it."""

    rows: CopyRows
    region: _ProximalRegion

    def __init__(
        self, problem: Problem, copies: Copies, centre: Evaluation, error: float, cautious: bool
    ) -> None:
        categories = problem.ball.categories
        self.X = copies.matrix(categories, problem.X)
        design = (ConditionedDesign if cautious else _StoredDesign)(
            problem.relaxation(self.X.toarray(), copies.signs, extended_constraints(problem))
        )
        rows = CopyRows(design, problem, copies)
        rows.lam = centre.lam
        theta = design.theta(
            np.concatenate([centre.coef, *extremes(categories, centre.coef)]), centre.intercept
        )
        super().__init__(rows, problem, Start(theta, error), cautious)
        numeric = np.setdiff1d(
            np.arange(problem.n_features), [j for category in categories for j in category.columns]
        )
        self.region = _ProximalRegion(
            self.region, np.where(np.isin(design.columns, numeric), 0.0, PROXIMAL_WEIGHT * error)
        )
        self.missing = self.relaxed = np.inf
        self._damping = itertools.cycle(DUAL_DAMPING)

    def direction(self) -> float:
        return super().direction() + self.region.product(self.region.step, self.region.step)

    def slope(self) -> tuple[float, float]:
        slope, curvature = super().slope()
        return slope + self.region.product(self.region.offset, self.region.step), curvature

    def try_step(self, length: float) -> float:
        return (
            super().try_step(length) + self.region.product(self.region.step, self.region.step) * length**2 / 2
        )

    def dual_point(self) -> DualPoint:
        weights = self.region.weights
        self.region.weights = weights * next(self._damping)
        self.factor()
        self.region.weights = weights
        return super().dual_point()

    def coefficients(self) -> tuple[Vector, float]:
        coef, intercept = super().coefficients()
        return coef[: self.problem.n_features], intercept

    def is_outgrown(self, estimate: float, tol: float) -> bool:
        problem, rows, (coef, intercept), lam = (
            self.problem,
            self.rows,
            self.coefficients(),
            max(self.lam, 0.0),
        )
        after, costs, _ = problem.options(coef, problem.margins(coef, intercept))
        # The variables for the lowest and highest parts may not have settled, so the true ones are used.
        tight = np.concatenate([coef, *extremes(problem.ball.categories, coef)])
        losses = problem.loss(rows.copies.signs * (self.X @ tight + intercept))
        added = problem.weights[rows.attacked] @ np.maximum(rows.differences(losses, lam).max(axis=0), 0.0)
        self.relaxed = float(problem.weights @ losses[: rows.count] + added + lam * problem.radius)
        worst = problem.weights @ np.fmax.reduce(problem.loss(after) - lam * costs, axis=1)
        self.missing = float(worst + lam * problem.radius - self.relaxed)
        held_back = self.missing + self.region.product(self.region.offset, self.region.offset)
        return held_back > tol / 2 and estimate + self.region.price() / 3 < ENOUGH_PROGRESS * held_back
