"""The validated data of problem (7), and the exact worst-case loss of any coefficients."""

from __future__ import annotations

import copy
import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from ..support import checks
from ..support.errors import InputError
from . import keywords, validation
from .arrays import Matrix, Vector
from .ball import Ball, InBall
from .categories import Prefixes, drops
from .constraints import Constraints
from .knapsack import Knapsack
from .loss import LOSSES, Loss, softmax_loss
from .operator import DataOperator
from .rounding import PRODUCT_ERROR, exact_scores, sum_error, weighted_sum

# Scores are computed exactly where cancellation, as among time stamps, could change their mean by more.
SCORE_ERROR = 1e-10
# With this many cells, of which at most this share are not 0, a matrix is quicker to fit if it is sparse.
MANY_CELLS, SPARSE_SHARE = 200_000, 0.04


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The objective of some coefficients, the part of it that the adversary adds, and each row's figures."""

    coef: Vector
    intercept: Any
    objective: float
    added: float
    lam: float
    margins: Vector
    losses: Vector


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Problem(InBall):
    """A sample and a Wasserstein ball around it.

    Args:
        X: Rows of features: an array, a data frame or a sparse matrix. It is never rescaled, and a float64
            array is not copied, so leave it unchanged while the problem is in use.
        y: Labels, with the values in ``classes``. Two classes are stored as -1 and +1, and more as positions.
            With K > 2, coefficients have the shape (K, n), and the intercept (K,).
        radius: The paper's epsilon, in the units of the features.
        kappa: The cost of flipping a label, in the same units. ``inf`` forbids flips. Or a dict with a cost
            for the rows of each class, or an array from the row's class to the column's, in the order of
            ``classes``.
        norm: 1, 2 or ``inf``, the norm that measures moves of the features.
        fit_intercept: Whether the classifier has an intercept, which the ball does not touch.
        sample_weight: Non-negative weights of the rows, stored in ``weights`` with a sum of 1.
        positive: The positive class. By default it is the label that sorts last.
        classes: The negative and the positive label, for a sample that may hold only one of them.
        feature_names: Names of the columns. By default a data frame's own, else x0, x1, ...
        costs: The cost of moving each feature by one unit: an array, or a dict by name, where others cost 1.
            ``inf`` freezes a feature. Or an invertible matrix C, so that a move d costs the norm of C d.
        categories: Lists of columns, by position or name. Each is a one-hot variable, or a single 0/1 column,
            that changes level whole, at the cost of its columns.
        bounds: On the coefficients: (lower, upper), a ``scipy.optimize.Bounds``, or a dict of pairs by name.
        constraints: A ``scipy.optimize.LinearConstraint`` on the coefficients, or a list of them.
        loss: "log" or "hinge".
    """

    data: DataOperator
    y: Vector
    weights: Vector
    ball: Ball
    loss: Loss
    constraints: Constraints | None
    fit_intercept: bool
    classes: tuple[Any, ...]
    _names: tuple[str, ...] | None

    def __init__(
        self,
        X: Any,
        y: ArrayLike,
        radius: float = 0.003,
        kappa: Any = 1.0,
        norm: float | str = 2,
        fit_intercept: bool = True,
        sample_weight: ArrayLike | None = None,
        *,
        positive: Any = None,
        classes: Sequence[Any] | None = None,
        feature_names: Sequence[str] | None = None,
        costs: Any = None,
        categories: Any = None,
        bounds: Any = None,
        constraints: Any = None,
        loss: str = "log",
    ) -> None:
        ball = Ball(radius, 1.0, norm)
        if not (isinstance(loss, str) and loss in LOSSES):
            raise InputError(f"loss must be {' or '.join(map(repr, LOSSES))}, not {loss!r}.")
        matrix = validation.features(X)
        signs, labels = validation.labels(y, matrix.shape[0], positive, classes)
        if len(labels) > 2 and loss != "log":
            raise InputError(f"The {loss} loss takes two classes, and y has {len(labels)}.")
        weights = validation.weights(sample_weight, matrix.shape[0])
        if classes is None and sample_weight is not None and np.ptp(signs[weights > 0]) == 0:
            raise InputError("Only one class has rows of positive weight; two classes are needed.")
        vars(self).update(
            data=DataOperator(matrix),
            y=signs,
            weights=weights,
            ball=ball,
            loss=LOSSES[loss] if len(labels) == 2 else softmax_loss,
            constraints=None,
            fit_intercept=bool(fit_intercept),
            classes=labels,
            _names=validation.feature_names(X, feature_names, matrix.shape[1]),
        )
        settings = {"costs": costs, "categories": categories, "bounds": bounds, "constraints": constraints}
        kappa = checks.number("kappa", kappa) if kappa is None else kappa  # to replace, None is no mistake
        vars(self).update(vars(self.replace(kappa=kappa, **settings)))

    def __repr__(self) -> str:
        return (
            f"Problem({self.n_rows} x {self.n_features}, radius={self.radius:g}, "
            f"kappa={self.ball.kappa_text}, norm={self.norm:g}, fit_intercept={self.fit_intercept})"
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
    def n_classes(self) -> int:
        return len(self.classes)

    @property
    def coef_shape(self) -> tuple[int, ...]:
        return (self.n_features,) if self.n_classes == 2 else (self.n_classes, self.n_features)

    @property
    def is_sparse(self) -> bool:
        return self.data.sparse

    @property
    def feature_names(self) -> tuple[str, ...]:
        return self._names or tuple(f"x{j}" for j in range(self.n_features))

    def replace(self, *, bounds: Any = None, constraints: Any = None, **ball: Any) -> Problem:
        """The same sample, shared and not checked again, with other settings.

        It takes ``radius``, ``kappa``, ``norm``, ``costs``, ``categories``, ``bounds`` and ``constraints`` in
        the constructor's forms. None keeps a setting, and an empty dict or list removes it.
        """
        given = {name: value for name, value in ball.items() if value is not None}
        if "kappa" in given:
            given["kappa"] = keywords.kappa(given["kappa"], self.classes)
        if "categories" in given:
            given["categories"] = keywords.categories(given["categories"], self.X, self.feature_names)
            given.setdefault("costs", {} if self.costs is None else self.costs)
        if "costs" in given:
            given["costs"] = keywords.costs(given["costs"], self.feature_names)
        changed = self._derive(ball=self.ball.replace(**given))
        if bounds is not None or constraints is not None:
            changed = changed.with_constraints(self._new_constraints(bounds, constraints))
        return changed._checked() if "costs" in given else changed

    def _new_constraints(self, bounds: Any, constraints: Any) -> Constraints:
        old = self.constraints or Constraints.none(self.n_features)
        new = keywords.constraints(bounds, constraints, self.feature_names)
        ends, rows = old if bounds is None else new, old if constraints is None else new
        return Constraints(ends.lower, ends.upper, rows.A, rows.lb, rows.ub)

    def with_constraints(self, constraints: Constraints | None) -> Problem:
        """The same sample and ball under these constraints."""
        return self._derive(
            constraints=constraints if constraints and len(constraints.low) else None
        )._checked()

    def _checked(self) -> Problem:
        """Refuse settings that contradict each other."""
        if self.n_classes > 2 and (self.ball.categories or self.constraints):
            what = "categories" if self.ball.categories else "bounds and constraints"
            raise InputError(f"{what} need two classes, and y has {self.n_classes}.")
        if self.ball.categories and not self.loss.smooth:
            raise InputError(f"categories cannot be combined with the {self.loss.name} loss.")
        if self.constraints:
            self.constraints.feasible_point(self.feature_names)
            if len(costless := self.ball.metric.costless):
                lower, upper = self.constraints.lower.copy(), self.constraints.upper.copy()
                lower[costless], upper[costless] = np.fmax(lower[costless], 0), np.fmin(upper[costless], 0)
                try:
                    dataclasses.replace(self.constraints, lower=lower, upper=upper).feasible_point(
                        self.feature_names
                    )
                except InputError as error:
                    raise InputError(f"A cost of 0 bounds a coefficient to 0. {error}") from None
        return self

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
        if matrix.shape[1] != self.n_features and (self.costs is not None or self.constraints):
            raise InputError(
                f"These rows have {matrix.shape[1]} features, but the costs, categories or constraints are "
                f"for {self.n_features}."
            )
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

    def with_rows(self, rows: Any) -> Problem:
        """Some of the rows with their weights exactly as they are, so the others must have none."""
        return self._derive(data=DataOperator(self.X[rows]), y=self.y[rows], weights=self.weights[rows])

    def compressed(self) -> Problem:
        """The same problem, held as a sparse matrix if it is large and nearly all zeros."""
        X = self.X
        if self.is_sparse or X.size < MANY_CELLS:
            return self
        if np.mean(X[:: 1 + len(X) // 100] != 0) > SPARSE_SHARE:
            return self
        rows, columns = np.divmod(np.flatnonzero(X != 0), self.n_features)
        return self._derive(data=DataOperator(sp.csr_array((X[rows, columns], (rows, columns)), X.shape)))

    def take_columns(self, columns: Any) -> Problem:
        """The same rows and ball with some of the features, which keep their names."""
        positions = np.arange(self.n_features)[columns]
        names = tuple(self._names[j] if self._names else f"x{j}" for j in positions.tolist())
        ball, constraints = self.ball, self.constraints and self.constraints.of_columns(positions)
        if ball.costs is not None:
            if ball.costs.ndim == 2 or ball.categories:
                raise InputError(
                    "Columns cannot be taken from a problem with categories or a matrix of costs."
                )
            ball = ball.replace(costs=ball.costs[positions])
        return self._derive(
            data=DataOperator(self.X[:, positions]), _names=names, ball=ball
        ).with_constraints(constraints)

    def relaxation(self, X: Matrix, signs: Vector, constraints: Constraints) -> Problem:
        """A problem on attacked copies of the rows, whose further columns and categories are all frozen."""
        frozen = np.append(self.ball.metric.immovable, np.arange(self.n_features, X.shape[1]))
        costs = np.pad(self.costs, (0, X.shape[1] - self.n_features))
        costs[(frozen,) * costs.ndim] = math.inf
        ball = self.ball.replace(costs=costs, categories=())
        weights = validation.weights(None, len(signs))
        return self._derive(
            data=DataOperator(X), y=signs, weights=weights, ball=ball, constraints=constraints, _names=None
        )

    def _derive(self, **fields: Any) -> Problem:
        """A copy with these fields changed. Every derived problem comes from here, so no field is lost."""
        changed = copy.copy(self)
        vars(changed).update(fields)
        return changed

    def classifier(self, coef: ArrayLike, intercept: Any = 0.0) -> tuple[Vector, Any]:
        """Check coefficients from anywhere, scikit-learn's shapes included, against this problem."""
        return validation.classifier(coef, intercept, self.n_features, self.n_classes)

    def margins(self, coef: Vector, intercept: Any = 0.0) -> Vector:
        """y_i (<beta, x_i> + b), positive where row i is classified rightly.

        With K > 2 classes, a row has a column for each class: its own class's score less that one's.
        """
        return self._margins(coef, intercept)[0]

    def _margins(self, coef: Vector, intercept: Any) -> tuple[Vector, float]:
        """The margins, and a bound on the mean of their errors beyond ``PRODUCT_ERROR`` of their size."""
        if self.n_classes > 2:
            return self._class_margins(coef, intercept)
        # By Cauchy-Schwarz, this is at least the weighted mean of sum_j |x_ij beta_j|.
        size = math.sqrt(self.weights @ self.weights) * float(self.data.column_norms @ np.abs(coef))
        error = sum_error(min(self.data.longest_row, int(np.count_nonzero(coef)))) * size
        if SCORE_ERROR < error < math.inf:
            return self.y * exact_scores(self.X, coef, intercept), 0.0
        margins: Vector = self.data.times(coef)
        margins += intercept
        margins *= self.y
        return margins, error

    def _class_margins(self, coef: Matrix, intercept: Vector) -> tuple[Matrix, float]:
        size = math.sqrt(self.weights @ self.weights) * float(
            self.data.column_norms @ np.abs(coef).max(axis=0)
        )
        error = sum_error(self.data.longest_row) * size
        if SCORE_ERROR < error < math.inf:
            scores, error = exact_scores(self.X, coef.T, intercept), 0.0
        else:
            scores = self.data.times(coef.T) + intercept
        error += (PRODUCT_ERROR + sum_error(self.n_classes)) * float(
            self.weights @ (np.abs(scores).max(axis=1) + 1)
        )
        return np.take_along_axis(scores, self.y.astype(np.intp)[:, None], axis=1) - scores, 2 * error

    @property
    def labels(self) -> np.ndarray:
        """Each row's label, as it was given."""
        return self.labels_of(self.y)

    def labels_of(self, codes: Vector) -> np.ndarray:
        """The values of ``classes`` for labels as they are stored."""
        kind = None if len(set(map(type, self.classes))) == 1 else object
        return np.array(self.classes, dtype=kind)[
            (codes > 0 if self.n_classes == 2 else codes).astype(np.intp)
        ]

    def options(self, coef: Vector, margins: Vector) -> tuple[Matrix, Matrix, list[Prefixes]]:
        """With categories, the margin and the cost of each row's (lines) candidate attacks (columns).

        They are the prefixes of its changes of level under its own label, and then, if labels can flip, under
        the other. The first is the row as it is.
        """
        ball, signs = self.ball, [1.0, -1.0] if min(self.ball.kappas) < math.inf else [1.0]
        sides = [
            Prefixes.of(drops(ball.categories, self.X, sign * self.y, coef), ball.category_costs)
            for sign in signs
        ]
        after = np.hstack(
            [sign * margins[:, None] - side.drops for sign, side in zip(signs, sides, strict=True)]
        )
        flips = np.reshape(ball.flip_costs(self.y), (-1, 1))
        return after, np.hstack([sides[0].costs, *(side.costs + flips for side in sides[1:])]), sides

    def knapsack(self, coef: Vector, margins: Vector, budget: float = math.inf) -> Knapsack:
        """The adversary's choices against coefficients with these margins, up to a budget."""
        slope = self.ball.metric.dual_norm(coef, rounded_up=True)
        if self.n_classes > 2:
            costs = self.ball.flip_matrix(self.n_classes)[self.y.astype(np.intp)]
            return Knapsack.of_options(margins, costs, self.weights, slope, budget)
        if not self.ball.categories:
            return Knapsack(self.loss.flip_gain(margins), self.ball.flip_costs(self.y), self.weights, slope)
        after, costs, _ = self.options(coef, margins)
        losses = self.loss(after)
        return Knapsack.of_options(losses - losses[:, :1], costs, self.weights, slope, budget)

    def worst_loss(self, coef: Vector, margins: Vector) -> float:
        """The objective (9) of coefficients whose margins are at hand, without care for rounding."""
        added = self.knapsack(coef, margins, self.radius).added_loss(self.radius)
        return float(self.weights @ self.loss(margins)) + added

    def evaluate(self, coef: Vector, intercept: Any) -> Evaluation:
        """The objective of checked coefficients, with every rounding error counted against them."""
        margins, margin_error = self._margins(coef, intercept)
        # No loss changes faster than its margin, and each falls as its margin grows.
        losses = self.loss(margins - PRODUCT_ERROR * np.abs(margins))
        mean, error = weighted_sum(self.weights, losses)
        knapsack = self.knapsack(coef, margins * (1 + 2 * PRODUCT_ERROR), self.radius)
        lam = knapsack.price(self.radius)
        added = knapsack.added_loss(self.radius, lam)
        if (
            self.ball.changes_levels
        ):  # the drops are sums over the categories' columns, and so are rounded too
            columns = self.ball.metric.immovable
            largest = max(
                1.0, *(max(abs(category.off), abs(category.on)) for category in self.ball.categories)
            )
            size = 2 * largest * np.abs(coef[columns]).sum() + self.weights @ np.abs(margins) + added + 1
            margin_error += (4 * PRODUCT_ERROR + 4 * sum_error(len(columns))) * size
        objective = (mean + added) * (1 + 2 * error) + margin_error
        return Evaluation(coef, intercept, float(objective), added, lam, margins, losses)

    def objective(self, coef: ArrayLike, intercept: Any = 0.0) -> float:
        """The worst-case expected loss of these coefficients over the ball, rounded up."""
        beta, offset = self.classifier(coef, intercept)
        return self.evaluate(beta, offset).objective
