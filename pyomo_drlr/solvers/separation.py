"""Whether plain logistic regression (2) has an optimum."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp

from ..core.arrays import Vector
from ..core.problem import Problem

# Within tol of the infimum, a separable row has a loss far below that of this margin.
_SURE_MARGIN = 4.0


def separable_rows(problem: Problem, coef: Vector, intercept: float) -> bool:
    """Whether some direction raises the margins of some rows and lowers none, so that no optimum exists.

    The coefficients are near-optimal, so only rows with a large margin can be separable. The direction must
    leave the other rows' margins as they are, which usually rules it out without the linear program.
    """
    counted = problem.weights > 0
    sure = counted & (problem.margins(coef, intercept) > _SURE_MARGIN)
    if not sure.any():
        return False
    if _one_column_separates(problem, counted):
        return True
    unsure = np.flatnonzero(counted & ~sure)
    width = problem.n_features + problem.fit_intercept

    def rows(index: np.ndarray) -> sp.csr_array:
        ones = [np.ones((len(index), 1))] if problem.fit_intercept else []
        block = sp.hstack([sp.csr_array(part) for part in (problem.X[index], *ones)], format="csr")
        return sp.csr_array(sp.diags_array(problem.y[index]) @ block)

    sampled = unsure[:: max(1, len(unsure) // (20 * width))]
    sample = rows(sampled)
    if width <= min(sample.shape[0], 2000):
        gram = (sample.T @ sample).toarray()
        sizes = np.sqrt(gram.diagonal())
        sizes[sizes == 0] = 1.0
        values, vectors = np.linalg.eigh(gram / np.outer(sizes, sizes))
        free = vectors[:, values <= 1e-10] / sizes[:, None]
        # Collinear columns, such as a category's, leave directions free that move no row at all.
        moves = problem.X @ free[: problem.n_features] + free[problem.n_features :].sum(axis=0)
        counted = counted & (np.abs(moves) > 1e-11).any(axis=1)
        if not (counted & sure).any():
            return False
        counted[sampled] = True

    from scipy.optimize import LinearConstraint, milp

    matrix = rows(np.flatnonzero(counted))
    sizes = abs(matrix).max(axis=0).toarray().ravel()
    matrix = matrix @ sp.diags_array(1 / np.where(sizes > 0, sizes, 1.0))
    margins = LinearConstraint(matrix, 0.0, sure[counted].astype(float))
    result = milp(-matrix.sum(axis=0), constraints=margins, bounds=(-np.inf, np.inf))
    return bool(result.success and result.fun < -0.5)


def _one_column_separates(problem: Problem, counted: np.ndarray) -> bool:
    """The usual cause: a rare word, pixel or category that occurs in one class only."""
    above, below = problem.X > 0, problem.X < 0
    positive, negative = counted & (problem.y > 0), counted & (problem.y < 0)
    raising, lowering = positive @ above | negative @ below, positive @ below | negative @ above
    return bool((raising != lowering).any())
