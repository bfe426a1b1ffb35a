"""Quick fits without proof at kappa = inf and norm 2, by L-BFGS: for folds, and for large, wide samples.

There the objective is the mean loss plus the radius times a norm of the coefficients, which is smooth away
from 0. Several weightings of one sample are fitted side by side, and share each product with the data. An
array of parameters has the shape (fits, scores, features + 1), with the intercept last. Two classes have one
score, and more have one each.
"""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Matrix, Vector
from ..core.operator import DataOperator
from ..core.problem import Problem

MOST_STEPS = 200
MOST_HALVINGS = 30
MEMORY = 4  # the steps that L-BFGS remembers
SUFFICIENT_DECREASE = 1e-4  # Armijo's constant
# A fit ends only once its gradient is this small beside the penalty's. The predicted decrease alone would
# overlook a column in small units, whose coefficient has far to go.
RESIDUAL = 0.2
MOST_GRAM_COLUMNS = 200  # beyond this the preconditioner is diagonal
STEPS_PER_PRECONDITIONER = 5
# The largest distance between two classes' coefficients is smoothed to this norm of all those distances.
PAIR_ORDER = 32


class UnsuitedError(Exception):
    """The problem is one for the native solver: it is of another kind, or needs over ``MOST_STEPS``."""


class RoughFit(NamedTuple):
    coef: Vector
    intercept: Any


def applies(problem: Problem) -> bool:
    """Whether the problem, at kappa = inf, is one that ``RidgeFits`` solves."""
    return problem.norm == 2 and problem.loss.smooth and problem.costs is None and not problem.constraints


def _dot(first: Matrix, second: Matrix) -> Matrix:
    """One product for each fit, in a shape that scales its parameters."""
    return np.vecdot(first.reshape(len(first), -1), second.reshape(len(first), -1))[:, None, None]


def _ratio(top: Any, bottom: Matrix) -> Matrix:
    return top / np.where(bottom > 0, bottom, np.inf)


def _norm(theta: Matrix) -> tuple[Matrix, Matrix]:
    """The penalised norm of each fit, and the matrix that takes its coefficients to that norm's gradient."""
    products = theta[..., :-1] @ theta[..., :-1].swapaxes(1, 2)
    if theta.shape[1] == 1:
        return np.sqrt(products), _ratio(1.0, np.sqrt(products))
    own = np.diagonal(products, axis1=1, axis2=2)
    squares = np.maximum(own[:, :, None] + own[:, None] - 2 * products, 0.0)
    largest = squares.max(axis=(1, 2), keepdims=True)
    total = (_ratio(squares, largest) ** (PAIR_ORDER / 2)).sum(axis=(1, 2), keepdims=True) / 2
    norm = np.sqrt(largest) * total ** (1 / PAIR_ORDER)
    pairs = _ratio(_ratio(squares, norm**2) ** (PAIR_ORDER / 2 - 1), norm)
    return norm, np.eye(theta.shape[1]) * pairs.sum(axis=2, keepdims=True) - pairs


@dataclass(frozen=True, eq=False)
class Point:
    """Parameters, the rows' scores and losses under them, and the gradient of each fit's mean loss."""

    theta: Matrix
    scores: Matrix
    losses: Matrix
    gradient: Matrix


class _Preconditioner:
    """Solves with each score's block of the Hessian, averaged over the fits, plus each fit's own penalty.

    Given the ``squares`` of the data, it uses only the diagonals.
    """

    def __init__(self, data: DataOperator, squares: Matrix, curvatures: Matrix, intercept: bool) -> None:
        totals = curvatures.sum(axis=1, keepdims=True)
        self.inverse_totals = _ratio(float(intercept), totals)
        self.means = data.transposed_times(curvatures.T).T * self.inverse_totals
        if squares is not None:
            values, self.vectors = curvatures @ squares - totals * self.means**2, None
        else:
            centring = totals[:, None] * self.means[:, None] * self.means[:, :, None]
            values, self.vectors = np.linalg.eigh([data.gram(line) for line in curvatures] - centring)
        self.values = np.maximum(values, 0.0)

    def __call__(self, gradient: Matrix, ridge: Matrix) -> Matrix:
        coef = gradient[..., :-1] - gradient[..., -1:] * self.means
        if self.vectors is None:
            coef /= self.values + ridge
        else:
            rotated = (coef.swapaxes(0, 1) @ self.vectors) / (self.values + ridge).swapaxes(0, 1)
            coef = (rotated @ self.vectors.swapaxes(1, 2)).swapaxes(0, 1)
        intercept = gradient[..., -1:] * self.inverse_totals - np.vecdot(coef, self.means)[..., None]
        return np.concatenate([coef, intercept], axis=2)


class RidgeFits:
    """Fits of the problem's rows under each line of ``weights``."""

    def __init__(self, problem: Problem, weights: Matrix) -> None:
        self.problem, self.weights = problem, (weights / weights.sum(axis=1, keepdims=True))[:, None]
        self.members = np.equal.outer(np.arange(problem.n_classes), np.fmax(problem.y, 0))
        shares = self.weights[:, 0] @ self.members.T
        if not (applies(problem) and shares.all()):
            raise UnsuitedError
        self.centre, self.data = np.zeros(problem.n_features), problem.data
        if problem.fit_intercept and not problem.is_sparse:  # or time stamps would cancel in a Gram matrix
            self.centre = problem.weights @ problem.X
            self.data = DataOperator(problem.X - self.centre)
        self.squares = self.data.matrix**2 if problem.n_features > MOST_GRAM_COLUMNS else None
        logs = np.log(shares) * problem.fit_intercept
        logs = logs if problem.n_classes > 2 else np.diff(logs)
        theta = np.zeros((*logs.shape, problem.n_features + 1))
        theta[..., -1] = logs
        scores = np.repeat(logs[..., None], problem.n_rows, axis=2)
        self.null = self._point(theta, scores, self._losses(scores))
        # The way out of beta = 0 is the steepest descent, up to the radius at which that is no descent.
        self.exit = -self.null.gradient
        self.exit[..., -1] = 0.0
        self.exit_scores, self.exit_norm = self._scores(self.exit), _norm(self.exit)[0]
        self.vanishing = _ratio(_dot(self.exit, self.exit), self.exit_norm)
        self.exit_curvature = _dot(self._curvatures(self.null), self.exit_scores**2)
        self.steps = 0

    def _scores(self, theta: Matrix) -> Matrix:
        products = self.data.times(theta[..., :-1].reshape(-1, self.data.width).T)
        return np.add(products.T.reshape(*theta.shape[:2], -1), theta[..., -1:], order="C")

    def _margins(self, scores: Matrix) -> Matrix:
        """``Problem.margins`` for each fit."""
        if self.problem.n_classes == 2:
            return scores[:, 0] * self.problem.y
        own = scores[:, self.problem.y.astype(np.intp), np.arange(scores.shape[2])]
        return (own[:, None] - scores).swapaxes(1, 2)

    def _losses(self, scores: Matrix) -> Matrix:
        return self.problem.loss(self._margins(scores))[:, None]

    def _slopes(self, scores: Matrix, losses: Matrix) -> Matrix:
        """The derivative of each row's loss in each of its scores."""
        if self.problem.n_classes == 2:
            return self.problem.loss.multiplier(losses) * -self.problem.y
        return np.exp(-losses - self._margins(scores).swapaxes(1, 2)) - self.members

    def _curvatures(self, point: Point) -> Matrix:
        return self.weights * self.problem.loss.curvature(np.abs(self._slopes(point.scores, point.losses)))

    def _point(self, theta: Matrix, scores: Matrix, losses: Matrix) -> Point:
        slopes, gradient = self.weights * self._slopes(scores, losses), np.empty_like(theta)
        sums = self.data.transposed_times(slopes.reshape(-1, slopes.shape[2]).T)
        gradient[..., :-1] = sums.T.reshape(*theta.shape[:2], -1)
        gradient[..., -1] = slopes.sum(axis=2) * self.problem.fit_intercept
        return Point(theta, scores, losses, gradient)

    def _start(self, radii: Matrix, near: Point) -> Point:
        """The neighbour, except that a fit that is at or close to beta = 0 takes Cauchy's step from there."""
        fresh = (2 * radii > self.vanishing) | (_norm(near.theta)[0] == 0)
        if not fresh.any():
            return near
        step = _ratio(np.maximum(self.vanishing - radii, 0.0) * self.exit_norm, self.exit_curvature)
        theta = np.where(fresh, self.null.theta + step * self.exit, near.theta)
        scores = np.where(fresh, self.null.scores + step * self.exit_scores, near.scores)
        return self._point(theta, scores, self._losses(scores))

    def _advanced(self, point: Point, direction: Matrix, decrease: Matrix, radii: Matrix) -> Point:
        """Backtrack along each fit's direction, whose slope is ``-decrease``."""
        before = _dot(self.weights, point.losses) + radii * _norm(point.theta)[0]
        change, step = self._scores(direction), np.ones_like(radii)
        for _ in range(MOST_HALVINGS):
            theta, scores = point.theta + step * direction, point.scores + step * change
            losses = self._losses(scores)
            after = _dot(self.weights, losses) + radii * _norm(theta)[0]
            if (enough := after <= before * (1 + 1e-14) - SUFFICIENT_DECREASE * step * decrease).all():
                break
            step = np.where(enough, step, step / 2)
        return self._point(theta, scores, losses)

    def solve(self, radii: Vector, tol: float, near: Point) -> Point:
        """Each fit at its own radius, within about ``tol`` of its optimum, starting from ``near``."""
        radii = radii[:, None, None]
        point, moving = self._start(radii, near), radii < self.vanishing
        history: deque[tuple[Matrix, Matrix, Matrix]] = deque(maxlen=MEMORY)
        last, scale = None, 1.0
        for count in range(1, MOST_STEPS + 1):
            if count % STEPS_PER_PRECONDITIONER == 0 or not self.steps:
                curvatures = self._curvatures(point).mean(axis=0)
                self.precondition = _Preconditioner(
                    self.data, self.squares, curvatures, self.problem.fit_intercept
                )
            norm, to_gradient = _norm(point.theta)
            penalty = np.einsum("fkl,flj->fkj", radii * to_gradient, point.theta)
            penalty[..., -1] = 0.0
            gradient = point.gradient + penalty
            ridge = np.where(norm > 0, radii * np.diagonal(to_gradient, axis1=1, axis2=2)[..., None], 1.0)
            ridge = np.maximum(ridge, ridge.mean(axis=1, keepdims=True))
            if last:
                moved, turned = point.theta - last[0], gradient - last[1]
                product = _dot(moved, turned)
                history.append((moved, turned, _ratio(1.0, product)))
                scale = _ratio(product, _dot(turned, self.precondition(turned, ridge)))
                scale[scale <= 0] = 1.0
            # The two loops of L-BFGS.
            direction, shares = -gradient, []
            for moved, turned, inverse in reversed(history):
                shares.append(inverse * _dot(moved, direction))
                direction -= shares[-1] * turned
            direction = scale * self.precondition(direction, ridge)
            for moved, turned, inverse in history:
                direction += (shares.pop() - inverse * _dot(turned, direction)) * moved
            decrease, residual = -_dot(gradient, direction), gradient[..., :-1]
            moving &= ~(
                (decrease <= 2 * tol) & (_dot(residual, residual) <= RESIDUAL**2 * _dot(penalty, penalty))
            )
            if not moving.any():
                return point
            last = point.theta, gradient
            point = self._advanced(point, moving * direction, moving * decrease, radii)
            self.steps += 1
        raise UnsuitedError

    def fits(self, point: Point) -> list[RoughFit]:
        theta = point.theta if self.problem.n_classes > 2 else point.theta[:, 0]
        return [RoughFit(own[..., :-1], own[..., -1] - own[..., :-1] @ self.centre) for own in theta]
