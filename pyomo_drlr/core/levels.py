"""Rows with some categories changed to the level that is worst for their label."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from .arrays import Indices, Mask, Matrix, Vector, dense, row_blocks
from .categories import Category, Copies
from .problem import Problem

SPARE_BUDGET = 2.0  # a round of a fit starts with the copies that this multiple of the radius would buy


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


def worst_copies(
    problem: Problem,
    coef: Vector,
    intercept: float,
    lam: float | None,
    old: Copies | None,
    margins: Vector | None = None,
) -> Copies:
    """The rows as they are, and then their attacked copies for the next round, in the order of the rows."""
    margins = problem.margins(coef, intercept) if margins is None else margins  # an edited model has its own
    count = len(problem.ball.categories)
    after, costs, prefixes = problem.options(coef, margins)
    knapsack = problem.knapsack(coef, margins, SPARE_BUDGET * problem.radius)
    assert knapsack.rows is not None and knapsack.options is not None
    price = knapsack.price(SPARE_BUDGET * problem.radius)
    bought = knapsack.gains >= price * knapsack.costs
    values = problem.loss(after) - (knapsack.price(problem.radius) if lam is None else max(lam, 0.0)) * costs
    worst = np.nan_to_num(values, nan=-np.inf).argmax(axis=1)
    rows = np.append(knapsack.rows[bought], np.flatnonzero(worst))
    sides, lengths = np.divmod(np.append(knapsack.options[bought], worst[worst > 0]), count + 1)
    changed: Matrix = np.where(
        sides[:, None], prefixes[-1].changed(rows, lengths), prefixes[0].changed(rows, lengths)
    )
    keys = np.column_stack([rows, sides, changed])
    if old is not None:
        keys = np.vstack([keys, np.column_stack([old.rows, old.signs != problem.y[old.rows], old.changed])])
    plain = np.column_stack([np.arange(problem.n_rows), np.zeros((problem.n_rows, count + 1), dtype=int)])
    keys = np.vstack([plain, np.unique(keys[keys[:, 1:].any(axis=1)], axis=0)])
    rows, flipped, changed = keys[:, 0], keys[:, 1] > 0, keys[:, 2:] > 0
    y = problem.y[rows]
    costs = np.where(changed, problem.ball.category_costs, 0.0).sum(axis=1)
    return Copies(
        rows, np.where(flipped, -y, y), changed, costs + np.where(flipped, problem.ball.flip_costs(y), 0.0)
    )
