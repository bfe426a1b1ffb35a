"""The training problem for K > 2 classes, as the interior-point method sees it:

    min  radius lam + sum_i w_i [ logsumexp(z_i) - z_iy + max(0, z_iy - z_ik - lam kappa[y, k] for k != y) ]
    s.t. ||beta_k - beta_l||* <= lam  for each pair of classes,    z_i = theta Z_i

Every term depends on differences between classes only. So the first class's theta is held at 0, and the
Newton matrix is a graph Laplacian over the classes, with a matrix for each pair in place of an edge's weight.
"""

from __future__ import annotations

import numpy as np

from ...core.arrays import Matrix, Vector
from ...core.dual import DualPoint
from ...core.metric import DUAL_ORDER
from ...core.operator import PairGrams, cholesky
from ...core.problem import Problem
from .cones import Cone, ConeHessian, cone_for
from .design import Design
from .envelope import Envelope
from .inequalities import Block
from .margins import IDLE_PIECE, LEAST_CURVATURE, NEGLIGIBLE_FLIPS, SEPARABLE_STEP
from .program import COLD_MU, REFINEMENTS, ROW_MU, Start, first_lam
from .region import INFEASIBILITY_PRICE

MOST_VARIABLES = 8000  # classes times features: the side of the dense Newton matrix, which takes 0.5 GB


class ClassProgram:
    """The state of the iteration. Arrays over classes and rows have a line for each class."""

    def __init__(
        self, grams: PairGrams, design: Design, problem: Problem, start: Start, cautious: bool
    ) -> None:
        self.grams, self.design, self.problem, self.cautious = grams, design, problem, cautious
        self.weights, count, rows = design.weights, problem.n_classes, np.arange(design.n_rows)
        self.first, self.second = np.triu_indices(count, 1)
        self.incidence = np.eye(count)[:, self.first] - np.eye(count)[:, self.second]
        # Flat positions of each row's own class, and of its other classes.
        others = (design.labels + np.arange(1, count)[:, None]) % count
        self.own, self.others = design.labels * len(rows) + rows, others * len(rows) + rows
        costs = problem.ball.flip_matrix(count)[design.labels, others]
        self.can_flip = costs * NEGLIGIBLE_FLIPS < problem.radius
        self.kappas = np.where(self.can_flip, costs, 0.0)
        basis = np.eye(design.n) if design.basis is None else design.basis
        self.to_cone = np.pad(design.metric.per_cost(basis.T).T, ((0, 0), (0, design.width - design.n)))

        self.theta, self.lam = start.theta - start.theta[0], 0.0
        self.scores, self.p, self.mean_loss = self._trial = self._at(self._scores(self.theta))
        self.cone: Cone | None = None
        self.envelope: Envelope | None = None
        if problem.radius > 0:
            self._centre(start.error)
        self.blocks: list[Block] = [*filter(None, [self.cone]), *filter(None, [self.envelope])]
        self.step = self.score_step = self.piece_steps = self.linearised_p = np.zeros((0, 0))
        self.lam_step = self._loss_slope = 0.0
        self.form = ConeHessian(0.0, 0.0, 0.0)
        self.solve_matrix = cholesky(np.eye(1))

    def _centre(self, mu: float) -> None:
        problem, (coef, intercept) = self.problem, self.coefficients()
        self.lam = first_lam(problem.ball.dual_norm(coef), mu, problem.radius)
        if self.can_flip.any():
            if coef.any():
                self.lam = max(self.lam, problem.evaluate(coef, intercept).lam)
            pieces = np.where(self.can_flip, self._pieces(self.scores, self.lam), IDLE_PIECE)
            self.envelope = Envelope(
                pieces, self.weights, min(ROW_MU * mu, COLD_MU) * 2 / problem.n_classes, self.cautious
            )
        self.cone = cone_for(
            DUAL_ORDER[problem.norm], self._on_pairs(self.theta), self.lam, mu, self.cautious
        )

    def _scores(self, theta: Matrix) -> Matrix:
        return np.ascontiguousarray(self.design.data.times(theta.T).T)

    def _at(self, scores: Matrix) -> tuple[Matrix, Matrix, float]:
        highest = scores.max(axis=0)
        p = np.exp(scores - highest)
        total = p.sum(axis=0)
        p /= total
        return scores, p, float(self.weights @ (np.log(total) + highest - scores.take(self.own)))

    def _on_pairs(self, theta: Matrix) -> Matrix:
        return self.to_cone @ theta.T @ self.incidence

    def _pieces(self, scores: Matrix, lam: float) -> Matrix:
        return (scores.take(self.own) - scores.take(self.others)) * self.can_flip - self.kappas * lam

    def _by_class(self, of_own: Vector, of_others: Matrix) -> Matrix:
        """From the order of the pieces to that of the classes. An idle piece counts with the own class."""
        values, active = np.empty_like(self.scores), of_others * self.can_flip
        values.ravel()[self.others] = active
        values.ravel()[self.own] = of_own + (of_others - active).sum(axis=0)
        return values

    def factor(self) -> None:
        self.linearised_p, count, width = self.p, self.problem.n_classes, self.design.width
        factors = [self.p * np.sqrt(self.weights)]
        coupling, corner = np.zeros((count, width)), 0.0 if self.cone else 1.0
        if self.envelope:
            scaling, kappas = self.envelope.hessian()[0], self.envelope.deviations(self.kappas)
            factors.append(self._by_class(scaling[0], scaling[1:]) / np.sqrt(self.envelope.total))
            cross = scaling * kappas
            coupling = self.design.data.transposed_times(self._by_class(cross[0], cross[1:]).T).T
            corner = float(np.vdot(cross, kappas))

        def edges(rows: slice) -> Matrix:
            weights = np.empty((len(self.first), len(self.weights[rows])))
            weights[:] = LEAST_CURVATURE * self.weights[rows]
            for factor in factors:
                block, start = factor[:, rows], 0
                for k in range(count - 1):
                    weights[start : start + count - 1 - k] += block[k] * block[k + 1 :]
                    start += count - 1 - k
            return weights

        pairs = self.grams(edges, len(self.first))
        if self.cone:
            self.form = form = self.cone.hessian()
            diagonal = np.broadcast_to(form.diagonal, (len(self.to_cone), len(pairs)))
            pairs += (self.to_cone.T * diagonal.T[:, None, :]) @ self.to_cone
            if form.row is not None:
                lines = form.row.T @ self.to_cone
                pairs += lines[:, :, None] * lines[:, None, :]
            on_pairs, on_lam = form.times(0 * diagonal, 1.0)
            coupling, corner = coupling + self.incidence @ on_pairs.T @ self.to_cone, corner + on_lam
        blocks = np.zeros((count, width, count, width))
        blocks[self.first, :, self.second] = blocks[self.second, :, self.first] = -pairs
        blocks[np.arange(count), :, np.arange(count)] = -blocks.sum(axis=2)
        side = (count - 1) * width
        matrix = np.empty((side + 1, side + 1))
        matrix[:-1, :-1] = blocks[1:, :, 1:].reshape(side, side)
        matrix[-1] = matrix[:, -1] = np.append(coupling[1:], corner)
        self.solve_matrix = cholesky(matrix)

    def _newton_step(
        self, p: Matrix, flipped: Matrix, cone: tuple[Matrix, float] | None
    ) -> tuple[Matrix, float]:
        """The step that restores stationarity, at these probabilities and multipliers."""
        on_scores, on_lam = p * -self.weights, -self.problem.radius
        if flipped is None:
            on_scores.ravel()[self.own] += self.weights
        else:
            on_scores += self._by_class(self.weights - flipped.sum(axis=0), flipped)
            on_lam += float(np.vdot(self.kappas, flipped))
        on_theta = self.design.data.transposed_times(on_scores.T).T
        if cone:
            on_theta, on_lam = on_theta + self.incidence @ cone[0].T @ self.to_cone, on_lam + cone[1]
        step = self.solve_matrix(np.append(on_theta[1:], on_lam))
        return np.vstack([0 * on_theta[:1], step[:-1].reshape(on_theta[1:].shape)]), float(step[-1])

    def _relative_step(self, score_step: Matrix) -> Matrix:
        """The step of the logarithm of each probability."""
        return score_step - np.einsum("ki,ki->i", self.linearised_p, score_step)

    def direction(self) -> float:
        flipped = self.envelope.right_side() if self.envelope else None
        self.step, self.lam_step = self._newton_step(
            self.p, flipped, self.cone.right_side() if self.cone else None
        )
        self.score_step = self._scores(self.step)
        if self.cone:
            self.cone.set_direction(self._on_pairs(self.step), self.lam_step)
        if self.envelope:
            self.piece_steps = self._pieces(self.score_step, self.lam_step)
            self.envelope.set_direction(self.piece_steps)
        relative = self._relative_step(self.score_step)
        self._loss_slope = -float(self.weights @ relative.take(self.own))
        return float(np.einsum("ki,ki,ki->i", self.p, relative, relative) @ self.weights)

    def infeasibility(self) -> float:
        return self.cone.infeasibility() if self.cone else 0.0

    def slope(self) -> tuple[float, float]:
        slope = self._loss_slope + self.problem.radius * self.lam_step
        slope -= INFEASIBILITY_PRICE * self.infeasibility()
        if not self.envelope:
            return slope, 0.0
        return slope + float(self.weights @ self.envelope.t_step), self.envelope.curvature(self.piece_steps)

    def try_step(self, length: float) -> float:
        self._trial = self._at(self.scores + length * self.score_step)
        excess = self._trial[2] - self.mean_loss - length * self._loss_slope
        return excess + self.envelope.try_step(length) if self.envelope else excess

    def take_step(self, length: float) -> None:
        self.scores, self.p, self.mean_loss = self._trial
        self.theta, self.lam = self.theta + length * self.step, self.lam + length * self.lam_step

    def is_outgrown(self, estimate: float, tol: float) -> bool:
        return False

    def coefficients(self) -> tuple[Matrix, Vector]:
        """Adding one vector to every class changes nothing, so they are given with a sum of 0."""
        coefs, intercepts = zip(
            *map(self.design.coefficients, self.theta - self.theta.mean(axis=0)), strict=True
        )
        return np.array(coefs), np.array(intercepts)

    def dual_point(self) -> DualPoint:
        """The present multipliers, corrected by a Newton step so that they meet the dual's equalities."""
        design, p, growth = self.design, self.p, self._relative_step(self.score_step)
        flipped: Matrix = self.envelope.dual[1:] if self.envelope else None
        cone = self.cone.multipliers() if self.cone else None
        for _ in range(REFINEMENTS if self.cautious else 1):
            step, lam_step = self._newton_step(p, flipped, cone)
            score_step = self._scores(step)
            p = p + self.linearised_p * self._relative_step(score_step)
            if self.envelope:
                flipped = flipped + self.envelope.response(self._pieces(score_step, lam_step))
            if cone:
                change = self.form.times(self._on_pairs(step), lam_step)
                cone = cone[0] - change[0], cone[1] - change[1]
        if not cone or len(design.metric.immovable) or len(np.unique(design.labels)) < len(p):
            p = p * (growth > -SEPARABLE_STEP)
        q = 0 * p if flipped is None else self._by_class(0 * self.weights, flipped) / self.weights
        sums = None
        if cone:
            sums = np.zeros((len(self.first), design.shape[1]))
            sums[:, design.columns] = design.metric.unpriced(cone[0].T, design.n)
        return DualPoint(design.all_rows(p.T), design.all_rows(q.T), sums)
