"""A Newton step by conjugate gradients, for sparse data that is large on both sides."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from ...core.arrays import Vector
from ...core.operator import cholesky
from .design import Design
from .hessian import CoefficientHessian, RowHessian, Solve, SquareRoot

# The iteration stops once its last few steps have added this share of the step's energy x' H x, or less. The
# share falls with the energy itself, which is large far from the optimum.
FINE, ROUGH, LAST_STEPS = 1e-4, 3e-3, 4
# The share of the data's diagonal in the preconditioner. All of it would scatter the many eigenvalues that
# only the cone sets.
DATA_DIAGONAL = 0.02
# A row is stiff if its curvature is this many times the mean of the loss's own, as on the kink.
STIFF = 4.0
MOST_STIFF_ROWS = 2000
# A coefficient is held by a bound of its own if that is this many times as stiff as the data. Its step is
# nearly known, and is taken first, since its large energy would stop the iteration before the others are
# accurate.
HELD = 100.0
STIFF_DIAGONAL = 1e-6  # the share of the stiff lines that stays in the diagonal, lest an entry of it be 0


class NotConverged(ArithmeticError):
    """Conjugate gradients needed more products than they were allowed."""


def by_products(
    design: Design, loss: Vector, rows: RowHessian, coefficients: CoefficientHessian, limit: int, strict: bool
) -> Solve:
    """Use only products with the data, at most ``limit`` of them. ``loss`` is the loss's own curvature.

    Past the limit, a ``strict`` solve raises ``NotConverged``. Another returns what it has, a descent step.
    """
    form = SquareRoot(design, rows, coefficients)
    precondition = _preconditioner(form, loss)
    rest = np.zeros(design.width + 1)  # the corrector starts from the predictor
    stiff = form.diagonal[:-1] > HELD * design.squares.transposed_times(form.roots**2)
    alone = rows.shift is None and ~form.extra.any(axis=0)  # a kink or a dense line ties it to others
    held = np.append(stiff & alone, False)

    def multiply(vector: Vector) -> Vector:
        image = form.times(vector[:-1]) + form.last * vector[-1]
        return np.append(form.transposed_times(image), form.last @ image) + form.diagonal * vector

    def solve(on_margins: Vector, on_theta: Vector, on_lam: float) -> tuple[Vector, Vector]:
        right = design.data.transposed_times(on_margins) + on_theta
        right = np.append(right, on_lam + form.shift @ right)
        step = np.divide(right, form.diagonal, out=np.zeros_like(right), where=held)
        if not conjugate_gradients(multiply, precondition, right - multiply(step), rest, limit) and strict:
            raise NotConverged
        step += rest
        theta = step[:-1] + form.shift * step[-1]
        return np.append(theta, step[-1]), design.data.times(theta)

    return solve


def _preconditioner(form: SquareRoot, loss: Vector) -> Callable[[Vector], Vector]:
    """The inverse of a diagonal plus the stiff lines of B: the constraints', and the rows on the kink."""
    design, count, total = form.design, len(form.roots), form.roots**2
    stiff = np.flatnonzero((total > 2 * loss) & (total > STIFF * loss.mean()))
    stiff = stiff[np.argsort(-total[stiff])[:MOST_STIFF_ROWS]]
    last = form.last**2
    total[stiff] *= STIFF_DIAGONAL
    last[np.r_[stiff, count : len(last)]] *= STIFF_DIAGONAL
    diagonal = np.append(design.squares.transposed_times(total), last.sum())
    scale = 1.0 / np.sqrt(form.diagonal + DATA_DIAGONAL * diagonal + 1e-300)
    lines = sp.hstack([design.data.matrix[stiff] * form.roots[stiff, None], form.last[stiff, None]])
    lines, extra = sp.csr_array(lines * scale), np.column_stack([form.extra, form.last[count:]]) * scale
    cross = lines @ extra.T
    kernel = np.block([[(lines @ lines.T).toarray(), cross], [cross.T, extra @ extra.T]])
    if not len(kernel):
        return lambda vector: vector * scale**2
    solve = cholesky(kernel + np.eye(len(kernel)) * (1.0 + 1e-11 * kernel.diagonal()))
    columns = lines.T

    def precondition(vector: Vector) -> Vector:
        vector = vector * scale
        solved = solve(np.append(lines @ vector, extra @ vector))
        return (vector - columns @ solved[: len(stiff)] - solved[len(stiff) :] @ extra) * scale

    return precondition


def conjugate_gradients(
    multiply: Callable[[Vector], Vector],
    precondition: Callable[[Vector], Vector],
    right: Vector,
    point: Vector,
    limit: int,
) -> bool:
    """Improve ``point`` in place, and say whether it is accurate.

    SciPy's version stops on the plain residual, which the stiff rows dominate. This one stops on the energy.
    """
    residual = right - multiply(point)
    energy, gains = float(point @ (right + residual)), []
    direction, size = np.zeros_like(point), 1.0
    for _ in range(limit):
        preconditioned = precondition(residual)
        size, before = float(residual @ preconditioned), size
        direction = preconditioned + direction * (size / before)
        product = multiply(direction)
        curvature = float(direction @ product)
        if not (size > 0 and curvature > 0):
            return size == 0
        point += size / curvature * direction
        residual -= size / curvature * product
        gains.append(size * size / curvature)
        energy += gains[-1]
        share = min(max(FINE, energy / 10), ROUGH)
        if len(gains) >= LAST_STEPS and sum(gains[-LAST_STEPS:]) < share * energy:
            return True
    return False
