"""The validated data of problem (7), and the exact worst-case loss of any coefficients."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..support.errors import InputError
from . import validation
from .arrays import Matrix, Vector
from .ball import Ball, InBall
from .flips import FlipKnapsack
from .loss import LogLoss, log_loss
from .operator import DataOperator
from .rounding import PRODUCT_ERROR, exact_scores, sum_error, weighted_sum

# Scores are computed exactly where cancellation, as among time stamps, could change their mean by more.
SCORE_ERROR = 1e-10


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The objective of some coefficients, the part of it that the adversary adds, and each row's figures."""

    objective: float
    added: float
    margins: Vector
    losses: Vector


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Problem(InBall):
    """A sample and a Wasserstein ball around it.

    Args:
        X: Rows of features: an array, a data frame or a sparse matrix. It is never rescaled, and a float64
            array is not copied, so leave it unchanged while the problem is in use.
        y: Labels, of any two values. They are stored as -1 and +1, with the values in ``classes``.
        radius: The paper's epsilon, in the units of the features.
        kappa: The cost of flipping a label, in the same units. ``inf`` forbids flips.
        norm: 1, 2 or ``inf``, the norm that measures moves of the features.
        fit_intercept: Whether the classifier has an intercept, which the ball does not touch.
        sample_weight: Non-negative weights of the rows, stored in ``weights`` with a sum of 1.
        positive: The positive class. By default it is the label that sorts last.
        classes: The negative and the positive label, for a sample that may hold only one of them.
        feature_names: Names of the columns. By default a data frame's own, else x0, x1, ...
    """

    data: DataOperator
    y: Vector
    weights: Vector
    ball: Ball
    loss: LogLoss
    fit_intercept: bool
    classes: tuple[Any, Any]
    _names: tuple[str, ...] | None

    def __init__(
        self,
        X: Any,
        y: ArrayLike,
        radius: float = 0.003,
        kappa: float | str = 1.0,
        norm: float | str = 2,
        fit_intercept: bool = True,
        sample_weight: ArrayLike | None = None,
        *,
        positive: Any = None,
        classes: Sequence[Any] | None = None,
        feature_names: Sequence[str] | None = None,
    ) -> None:
        ball = Ball(radius, kappa, norm)
        matrix = validation.features(X)
        signs, labels = validation.labels(y, matrix.shape[0], positive, classes)
        weights = validation.weights(sample_weight, matrix.shape[0])
        if classes is None and sample_weight is not None and np.ptp(signs[weights > 0]) == 0:
            raise InputError("Only one class has rows of positive weight; two classes are needed.")
        vars(self).update(
            data=DataOperator(matrix),
            y=signs,
            weights=weights,
            ball=ball,
            loss=log_loss,
            fit_intercept=bool(fit_intercept),
            classes=labels,
            _names=validation.feature_names(X, feature_names, matrix.shape[1]),
        )

    def __repr__(self) -> str:
        return (
            f"Problem({self.n_rows} x {self.n_features}, radius={self.radius:g}, kappa={self.kappa:g}, "
            f"norm={self.norm:g}, fit_intercept={self.fit_intercept})"
        )

    @property
    def X(self) -> Matrix:
        return self.data.matrix

    @property
    def n_rows(self) -> int:
        return int(self.X.shape[0])

    @property
    def n_features(self) -> int:
        return int(self.X.shape[1])

    @property
    def is_sparse(self) -> bool:
        return self.data.sparse

    @property
    def feature_names(self) -> tuple[str, ...]:
        return self._names or tuple(f"x{j}" for j in range(self.n_features))

    def replace(self, **changes: Any) -> Problem:
        """The same sample, shared and not checked again, with another ``radius``, ``kappa`` or ``norm``."""
        return self.with_ball(self.ball.replace(**changes))

    def with_ball(self, ball: Ball) -> Problem:
        """The same sample in this ball."""
        return self._derive(ball=ball)

    def with_sample(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        feature_names: Sequence[str] | None = None,
    ) -> Problem:
        """The same ball and settings around other rows, labelled with one or both of ``classes``."""
        matrix = validation.features(X)
        names = validation.feature_names(X, feature_names, matrix.shape[1])
        return self._derive(
            data=DataOperator(matrix),
            y=validation.labels(y, matrix.shape[0], None, self.classes)[0],
            weights=validation.weights(sample_weight, matrix.shape[0]),
            _names=names or (self._names if matrix.shape[1] == self.n_features else None),
        )

    def take(self, rows: Any, sample_weight: ArrayLike | None = None) -> Problem:
        """The same ball around some of the rows, with their own weights or with new ones."""
        y = self.y[rows]
        weights = validation.weights(self.weights[rows] if sample_weight is None else sample_weight, len(y))
        return self._derive(data=DataOperator(self.X[rows]), y=y, weights=weights)

    def take_columns(self, columns: Any) -> Problem:
        """The same rows and ball with some of the features, which keep their names."""
        positions = np.arange(self.n_features)[columns]
        names = tuple(self._names[j] if self._names else f"x{j}" for j in positions.tolist())
        return self._derive(data=DataOperator(self.X[:, positions]), _names=names)

    def _derive(self, **fields: Any) -> Problem:
        """A copy with these fields changed. Every derived problem comes from here, so no field is lost."""
        changed = copy.copy(self)
        vars(changed).update(fields)
        return changed

    def classifier(self, coef: ArrayLike, intercept: Any = 0.0) -> tuple[Vector, float]:
        """Check coefficients from anywhere, scikit-learn's shapes included, against this problem."""
        return validation.classifier(coef, intercept, self.n_features)

    def margins(self, coef: Vector, intercept: float = 0.0) -> Vector:
        """y_i (<beta, x_i> + b), positive where row i is classified rightly."""
        return self._margins(coef, intercept)[0]

    def _margins(self, coef: Vector, intercept: float) -> tuple[Vector, float]:
        """The margins, and a bound on the mean of their errors beyond ``PRODUCT_ERROR`` of their size."""
        # By Cauchy-Schwarz, this is at least the weighted mean of sum_j |x_ij beta_j|.
        size = math.sqrt(self.weights @ self.weights) * float(self.data.column_norms @ np.abs(coef))
        error = sum_error(min(self.data.longest_row, int(np.count_nonzero(coef)))) * size
        if SCORE_ERROR < error < math.inf:
            return self.y * exact_scores(self.X, coef, intercept), 0.0
        margins: Vector = self.data.times(coef)
        margins += intercept
        margins *= self.y
        return margins, error

    @property
    def labels(self) -> np.ndarray:
        """Each row's label, as it was given."""
        return self.labels_of(self.y)

    def labels_of(self, signs: Vector) -> np.ndarray:
        """The values of ``classes`` for these signs."""
        negative, positive = self.classes
        kind = None if type(negative) is type(positive) else object
        return np.array([negative, positive], dtype=kind)[(signs > 0).astype(np.intp)]

    def flips(self, margins: Vector, dual_norm: float) -> FlipKnapsack:
        """The adversary's choice between flips and moves, against coefficients with these margins."""
        return FlipKnapsack(self.loss.flip_gain(margins), self.weights, self.kappa, dual_norm)

    def worst_loss(self, margins: Vector, dual_norm: float) -> float:
        """The objective (9), from the margins and the dual norm of the coefficients."""
        added = self.flips(margins, dual_norm).added_loss(self.radius)
        return float(self.weights @ self.loss(margins)) + added

    def evaluate(self, coef: Vector, intercept: float) -> Evaluation:
        """The objective of checked coefficients, with every rounding error counted against them."""
        margins, margin_error = self._margins(coef, intercept)
        # No loss changes faster than its margin, and each falls as its margin grows.
        losses = self.loss(margins - PRODUCT_ERROR * np.abs(margins))
        mean, error = weighted_sum(self.weights, losses)
        dual_norm = self.ball.dual_norm(coef) * (1 + sum_error(len(coef)))
        added = self.flips(margins * (1 + 2 * PRODUCT_ERROR), dual_norm).added_loss(self.radius)
        objective = (mean + added) * (1 + 2 * error) + margin_error
        return Evaluation(float(objective), added, margins, losses)

    def objective(self, coef: ArrayLike, intercept: float = 0.0) -> float:
        """The worst-case expected loss of these coefficients over the ball, rounded up."""
        beta, offset = self.classifier(coef, intercept)
        return self.evaluate(beta, offset).objective
