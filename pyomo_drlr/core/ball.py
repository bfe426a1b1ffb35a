"""The Wasserstein ball: what the adversary may change, and at what cost."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..support import checks
from ..support.errors import InputError
from ..support.wording import json_value
from . import validation
from .arrays import Matrix, Vector
from .categories import Category
from .metric import DUAL_ORDER, Metric

LARGEST_CONDITION = 1e10  # of a matrix of costs, beyond which its inverse has too few digits


@dataclass(frozen=True, init=False, eq=False)
class Ball:
    """The distributions that a sample can be turned into at a mean cost of at most ``radius``.

    Attributes:
        kappa: The cost of changing a label: a number, or a matrix from the row's class to the column's.
        norm, costs: A move d of the features costs the norm of C d. ``costs`` is None where C is the
            identity, else C's diagonal or C itself. A cost of ``inf`` freezes a feature.
        categories: One-hot variables that change level whole, each at the cost of its columns.
    """

    radius: float
    kappa: Any
    norm: float
    costs: Matrix
    categories: tuple[Category, ...]
    metric: Metric

    def __init__(
        self, radius: Any, kappa: Any, norm: Any, costs: Any = None, categories: Sequence[Category] = ()
    ) -> None:
        self._set(radius=radius, kappa=kappa, norm=norm, costs=costs, categories=categories)

    def _set(self, **given: Any) -> None:
        vars(self).update({name: _CHECKS[name](value) for name, value in given.items()})
        if given.keys() - {"radius", "kappa"}:
            if self.costs is not None and not self.categories and _is_identity(self.costs):
                vars(self)["costs"] = None
            vars(self)["metric"] = _metric(self)

    def replace(self, **changes: Any) -> Ball:
        """The same ball with other values for some fields. None keeps a field as it is."""
        if unknown := changes.keys() - _CHECKS.keys():
            raise TypeError(f"A ball has no {unknown.pop()!r}. It has {', '.join(_CHECKS)}.")
        changed = copy.copy(self)
        changed._set(**{name: value for name, value in changes.items() if value is not None})
        return changed

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ball) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash((self.radius, self.norm))

    def __repr__(self) -> str:
        extras = ", with costs" * (self.costs is not None) + ", with categories" * bool(self.categories)
        return f"Ball(radius={self.radius:g}, kappa={self.kappa_text}, norm={self.norm:g}{extras})"

    def to_dict(self) -> dict[str, Any]:
        """The fields as strict JSON values. Costs and categories are left out where there are none."""
        fields = {name: json_value(getattr(self, name)) for name in ("radius", "kappa", "norm", "costs")}
        fields["categories"] = [category.to_dict() for category in self.categories] or None
        return {name: value for name, value in fields.items() if value is not None}

    @property
    def kappas(self) -> tuple[float, float]:
        """The cost of flipping the label of a negative row, and of a positive one."""
        return (
            (self.kappa, self.kappa)
            if isinstance(self.kappa, float)
            else (self.kappa[0, 1], self.kappa[1, 0])
        )

    @property
    def kappa_text(self) -> str:
        if isinstance(self.kappa, float):
            return f"{self.kappa:g}"
        costs = self.kappa[~np.eye(len(self.kappa), dtype=bool)]
        return f"{costs.min():g} to {costs.max():g} by class"

    def flip_costs(self, y: Vector) -> Vector | float:
        """The cost of flipping each of these labels of -1 and +1. It is one number where they are equal."""
        return float(self.kappa) if isinstance(self.kappa, float) else np.where(y > 0, *self.kappas[::-1])

    def flip_matrix(self, n_classes: int) -> Matrix:
        """The cost of changing a label from the row's class to the column's."""
        return np.where(np.eye(n_classes, dtype=bool), 0.0, self.kappa)

    @property
    def allows_flips(self) -> bool:
        cheapest = self.kappa if isinstance(self.kappa, float) else self.kappa[self.kappa > 0].min()
        return bool(self.radius > 0 and cheapest < math.inf)

    @property
    def equation(self) -> str:
        """The paper's number for the training problem in this ball."""
        return "(7)" if self.allows_flips else "(3)" if self.radius > 0 else "(2)"

    @property
    def category_costs(self) -> Vector:
        """The cost of a change of level, for each of ``categories``."""
        first = [category.columns[0] for category in self.categories]
        return self.feature_costs[first] if first else np.zeros(0)

    @property
    def feature_costs(self) -> Matrix:
        """The diagonal of the costs, or None."""
        return self.costs if self.costs is None or self.costs.ndim == 1 else self.costs.diagonal()

    @property
    def frozen(self) -> np.ndarray:
        """The features that the adversary cannot change at all."""
        return np.flatnonzero([] if self.costs is None else np.isinf(self.feature_costs))

    @property
    def changes_levels(self) -> bool:
        """Whether the adversary can change the level of some category."""
        return bool(self.categories and self.radius > 0 and self.category_costs.min() < math.inf)

    @property
    def dual_order(self) -> float:
        """The order of the norm that bounds the coefficients."""
        return DUAL_ORDER[self.norm]

    def length(self, move: Vector) -> float:
        """What it costs to move a row's numeric features by this vector."""
        return self.metric.length(move)

    def dual_norm(self, coef: Vector) -> float:
        """The most that a score can change per unit of cost that is spent on moving numeric features."""
        return self.metric.dual_norm(coef)

    def steepest_direction(self, coef: Vector) -> Vector:
        """The move of cost 1 that raises the score by the dual norm of the coefficients."""
        return self.metric.steepest_direction(coef)


class InBall:
    """Gives the fields of ``self.ball`` as attributes of a problem or a result."""

    ball: Ball

    @property
    def radius(self) -> float:
        return self.ball.radius

    @property
    def kappa(self) -> Any:
        return self.ball.kappa

    @property
    def norm(self) -> float:
        return self.ball.norm

    @property
    def costs(self) -> Matrix:
        return self.ball.costs


def _kappa(value: Any) -> Any:
    wanted = "positive (inf forbids label flips)"
    if not isinstance(value, np.ndarray | list | tuple) or not np.ndim(value):
        return checks.in_range("kappa", value, lambda cost: cost > 0, wanted)
    matrix = np.array(validation.floats("kappa", value))
    if matrix.ndim != 2 or not len(matrix) == matrix.shape[1] > 1:
        raise InputError("kappa must be a number, a dict by class, or a square array from class to class.")
    if matrix.diagonal().any():
        raise InputError("The diagonal of kappa must be 0, since keeping a label costs nothing.")
    costs = matrix[~np.eye(len(matrix), dtype=bool)]
    checks.in_range("kappa", costs.min(), lambda cost: cost > 0, wanted)
    return float(costs[0]) if (costs == costs[0]).all() else validation.read_only(matrix)


def _norm(value: Any) -> float:
    norm = checks.in_range("norm", value, DUAL_ORDER.__contains__, "1, 2 or inf")
    return norm if norm == math.inf else int(norm)


def _costs(value: Any) -> Matrix:
    if value is None:
        return None
    costs = np.array(validation.floats("costs", value))
    if (
        costs.ndim == 2
        and len(costs) == costs.shape[1]
        and np.count_nonzero(costs) == np.count_nonzero(costs.diagonal()) == len(costs)
    ):
        costs = np.abs(costs.diagonal())
    if not (costs.ndim == 1 or (costs.ndim == 2 and len(costs) == costs.shape[1])):
        raise InputError(
            f"costs must be one number per feature, or a square matrix, not of shape {costs.shape}."
        )
    if np.isnan(costs).any() or (costs.ndim == 1 and costs.min(initial=0.0) < 0):
        raise InputError("costs must not be negative or NaN. Use inf to freeze a feature.")
    return validation.read_only(costs)


def _is_identity(costs: Matrix) -> bool:
    return bool(costs.ndim == 1 and (costs == 1).all())


def _metric(ball: Ball) -> Metric:
    columns = np.array([j for category in ball.categories for j in category.columns], dtype=np.intp)
    if ball.categories and ball.costs is None:
        raise InputError("A ball with categories needs costs, if only of 1 for each feature.")
    for category in ball.categories:
        own = ball.feature_costs[list(category.columns)]
        if not 0 < own.min() == own.max():
            raise InputError(
                f"The columns {list(category.columns)} form one category, so they need one positive cost, "
                f"not {own.min():g} to {own.max():g}."
            )
    if ball.costs is not None and ball.costs.ndim == 2:
        apart = np.isinf(ball.feature_costs)
        apart[columns] = True
        off_diagonal = np.where(np.eye(len(apart), dtype=bool), 0.0, ball.costs)
        if off_diagonal[apart].any() or off_diagonal[:, apart].any() or np.isinf(off_diagonal).any():
            raise InputError(
                "In a matrix of costs, a frozen feature or a category's column has its cost on the diagonal, "
                "and 0 in the rest of its row and column."
            )
        moving = ball.costs[np.ix_(~apart, ~apart)]
        if not np.linalg.cond(moving / np.fmax(np.abs(moving).max(axis=0), 1e-300)) < LARGEST_CONDITION:
            raise InputError("The matrix of costs is singular, or nearly so. It must be invertible.")
    return Metric.of(ball.norm, ball.costs, columns)


_CHECKS: dict[str, Any] = {
    "radius": lambda value: checks.non_negative("radius", value),
    "kappa": _kappa,
    "norm": _norm,
    "costs": _costs,
    "categories": tuple,
}
