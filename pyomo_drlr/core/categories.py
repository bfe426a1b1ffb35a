"""One-hot variables that change level whole (Selvi, Belbasi, Haugh and Wiesemann 2022).

A change of level lowers a row's margin by at most some drop, at the variable's cost. Because the loss is
convex, the worst set of changes is always a prefix of the variables sorted by drop over cost.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from .arrays import Indices, Matrix, Vector


@dataclass(frozen=True)
class Category:
    """The columns of one variable. Each is ``on`` at its own level and ``off`` at the others.

    A single column is a variable of two levels, off and on, which may have been standardised. A row at no
    level, as where a gap was filled with means, can be changed to any.
    """

    columns: tuple[int, ...]
    off: float = 0.0
    on: float = 1.0

    @property
    def levels(self) -> Matrix:
        """The values of the columns at each level, one level to a line."""
        count = len(self.columns)
        return np.where(np.eye(count) if count > 1 else [[False], [True]], self.on, self.off)

    def to_dict(self) -> dict[str, Any]:
        return {"columns": list(self.columns), "off": self.off, "on": self.on}


def membership(categories: Sequence[Category], n_features: int) -> sp.csr_array:
    """A matrix of 0 and 1, with a line for each feature and a column for each variable."""
    features = [j for category in categories for j in category.columns]
    owners = [g for g, category in enumerate(categories) for _ in category.columns]
    return sp.csr_array((np.ones(len(features)), (features, owners)), (n_features, len(categories)))


def extremes(categories: Sequence[Category], coef: Vector) -> tuple[Vector, Vector]:
    """The lowest and the highest part of the score that each variable can give."""
    parts = [category.levels @ coef[list(category.columns)] for category in categories]
    return np.array([part.min() for part in parts]), np.array([part.max() for part in parts])


def drops(categories: Sequence[Category], X: Matrix, signs: Vector, coef: Vector) -> Matrix:
    """How far changing each variable (columns) can lower each row's (lines) margin under these labels."""
    parts = X @ (membership(categories, len(coef)) * coef[:, None])
    parts = parts.toarray() if sp.issparse(parts) else parts
    low, high = extremes(categories, coef)
    return np.maximum(np.where(signs[:, None] > 0, parts - low, high - parts), 0.0)


@dataclass(frozen=True, eq=False)
class Prefixes:
    """For each row (lines), its variables in the ``order`` of attack, and the running drop and cost.

    Column k of ``drops`` and ``costs`` is for the first k variables, so the first is 0.
    """

    order: Indices
    drops: Matrix
    costs: Matrix

    @classmethod
    def of(cls, single_drops: Matrix, costs: Vector) -> Prefixes:
        order = np.argsort(-single_drops / costs, axis=1, kind="stable")
        steps = np.take_along_axis(single_drops, order, axis=1), costs[order]
        return cls(order, *(np.pad(np.cumsum(step, axis=1), ((0, 0), (1, 0))) for step in steps))

    def changed(self, rows: Indices, counts: Indices) -> Matrix:
        """Which variables (columns) are among the first ``counts`` of these rows (lines)."""
        return np.argsort(self.order[rows], axis=1) < counts[:, None]


@dataclass(frozen=True, eq=False)
class Copies:
    """Copies of rows, each with some variables ``changed`` to their worst level, and a label ``signs``.

    Their margins are linear in the coefficients extended by each variable's lowest and highest part.
    """

    rows: Indices
    signs: Vector
    changed: Matrix
    costs: Vector

    def matrix(self, categories: Sequence[Category], X: Matrix) -> sp.csr_array:
        """Their features: the row's own where unchanged, and then a 1 for the low or the high part."""
        own, changed = sp.csr_array(X[self.rows]), sp.csr_array(self.changed.astype(float))
        own = own - own * (changed @ membership(categories, X.shape[1]).T)
        lowered = (self.signs > 0)[:, None]
        matrix = sp.hstack([own, changed * lowered, changed * ~lowered], format="csr")
        matrix.eliminate_zeros()
        return matrix


def level_inequalities(categories: Sequence[Category], n_features: int) -> Matrix:
    """The matrix A of A (beta, low, high) >= 0: every level's part lies between the low and the high one."""
    count, lines = len(categories), []
    for index, category in enumerate(categories):
        for sign, extreme in ((1.0, index), (-1.0, count + index)):
            block = np.zeros((len(category.levels), n_features + 2 * count))
            block[:, list(category.columns)], block[:, n_features + extreme] = sign * category.levels, -sign
            lines.append(block)
    return np.vstack(lines)
