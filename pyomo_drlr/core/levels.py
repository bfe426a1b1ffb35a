"""Rows with some categories changed to the level that is worst for their label."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from .arrays import Indices, Mask, Matrix, Vector, dense, row_blocks
from .categories import Category
from .problem import Problem


def change_costs(changed: Mask, costs: Vector) -> Vector:
    """What each line of changes costs. A frozen category is never among them."""
    return np.asarray(np.einsum("ij,j->i", changed, np.where(np.isinf(costs), 0.0, costs)))


def _worst_levels(category: Category, coef: Vector, signs: Vector) -> Indices:
    parts = category.levels @ coef[list(category.columns)]
    return np.where(signs > 0, parts.argmin(), parts.argmax())


def with_worst_levels(
    categories: Sequence[Category], coef: Vector, X: Matrix, signs: Vector, changed: Mask
) -> Matrix:
    """The rows with their ``changed`` categories at the worst levels. Dense rows are changed in place."""
    for variable in np.flatnonzero(changed.any(axis=0)).tolist():
        category, lines = categories[variable], np.flatnonzero(changed[:, variable])
        columns, levels = np.array(category.columns), _worst_levels(category, coef, signs[lines])
        if sp.issparse(X):
            X, new = X.tocoo(), sp.csr_array(category.levels)[levels].tocoo()
            X.data = np.where(changed[X.row, variable] & np.isin(X.col, columns), 0.0, X.data)
            X = X.tocsr() + sp.csr_array((new.data, (lines[new.row], columns[new.col])), X.shape)
        else:
            X[np.ix_(lines, columns)] = category.levels[levels]
    return X


def _present_levels(category: Category, X: Matrix, rows: Indices) -> Indices:
    """The level of each of these rows, or -1 where it is at none."""
    levels = []
    for block in row_blocks(len(rows), len(category.columns)):
        shares = (dense(X[np.ix_(rows[block], np.array(category.columns))]) - category.off) / (
            category.on - category.off
        )
        shares = shares if shares.shape[1] > 1 else np.hstack([1 - shares, shares])
        found = shares.argmax(axis=1)
        levels.append(np.where(np.isclose(shares.max(axis=1), 1), found, -1))
    return np.concatenate(levels)


def level_table(
    problem: Problem, coef: Vector, rows: Indices, signs: Vector, variables: Indices
) -> dict[str, Any]:
    """The level, its feature and its name, before and after one variable of each row changes."""
    levels, features = np.zeros((2, 2, len(rows)), dtype=np.intp)
    texts, names = np.empty((2, len(rows)), dtype=object), problem.feature_names
    for variable in np.unique(variables):
        category, here = problem.ball.categories[variable], variables == variable
        levels[0, here] = _present_levels(category, problem.X, rows[here])
        levels[1, here] = _worst_levels(category, coef, signs[here])
        columns, words = list(category.columns), [names[j] for j in category.columns]
        if len(columns) == 1:
            columns, words = columns * 2, [f"not {words[0]}", words[0]]
        features[:, here] = np.array([*columns, -1])[levels[:, here]]
        texts[:, here] = np.array([*words, "no level"], dtype=object)[levels[:, here]]
    return {
        prefix + when: values
        for prefix, pair in (("level_", levels), ("feature_", features), ("", texts))
        for when, values in zip(("before", "after"), pair, strict=True)
    }
