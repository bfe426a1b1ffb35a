"""A Newton step by a Cholesky factorisation, on the side of the columns or on the side of the rows."""

from __future__ import annotations

import numpy as np

from ...core.arrays import Matrix, Vector, dense
from ...core.operator import cholesky
from .design import Design
from .hessian import CoefficientHessian, RowHessian, Solve, SquareRoot

# A column is not eliminated if it would outweigh the others in the kernel by this factor, and drown them.
DOMINANT = 1e3
# From this size of the kernel's entries, their rounding swamps the identity that is added to them.
LARGE_KERNEL = 1e8


def rows_matrix(design: Design, gram: Matrix, rows: RowHessian) -> Matrix:
    """The rows' part of the Newton matrix. ``gram`` is Z' diag(rows.diagonal) Z."""
    matrix = np.zeros((design.width + 1,) * 2)
    matrix[:-1, :-1], matrix[-1, -1] = gram, rows.corner
    if rows.shift is not None:
        coupling = rows.diagonal * rows.shift
        matrix[-1, :-1] = matrix[:-1, -1] = -design.data.transposed_times(coupling)
        matrix[-1, -1] += coupling.dot(rows.shift)
    return matrix


def by_columns(design: Design, matrix: Matrix, coefficients: CoefficientHessian) -> Solve:
    """Factor the Newton matrix itself, given the rows' part of it."""
    n, own = design.n, coefficients.matrix()
    if design.basis is not None:
        own[:n] = design.basis.T @ own[:n]
        own[:, :n] = own[:, :n] @ design.basis
    matrix += own
    solve_matrix = cholesky(matrix)

    def solve(on_margins: Vector, on_theta: Vector, on_lam: float) -> tuple[Vector, Vector]:
        right = np.empty(len(matrix))
        right[:-1], right[-1] = on_theta, on_lam
        if design.basis is not None:
            right[:n] = right[:n] @ design.basis
        right[:-1] += design.data.transposed_times(on_margins)
        step = solve_matrix(right)
        return step, design.data.times(step[:-1])

    return solve


def by_rows(design: Design, rows: RowHessian, coefficients: CoefficientHessian) -> Solve:
    """Eliminate the features by the Woodbury identity, and factor a kernel with a side for each row.

    The intercept, lam and any dominant column are not eliminated. They border the kernel, and are left to a
    small Schur complement.
    """
    n, N, form = design.n, design.n_rows, SquareRoot(design, rows, coefficients)
    roots, side = form.roots, len(form.last)
    strength = design.data.column_norms[:n] ** 2 / form.diagonal[:n] * rows.diagonal.mean()
    typical = np.partition(np.where(strength < np.inf, strength, 0.0), n - N)[n - N]
    dominant = np.flatnonzero(strength > DOMINANT * max(1.0, typical))
    kept = np.append(dominant, np.arange(n, design.width))
    inverse = 1.0 / form.diagonal[:-1]
    inverse[kept] = 0.0

    border = np.empty((side, len(kept) + 1))  # B's columns for the kept variables and lam
    border[:N, :-1], border[N:, :-1] = (
        dense(design.data.matrix[:, kept]) * roots[:, None],
        form.extra[:, kept],
    )
    border[:, -1] = form.last
    kernel = np.empty((side, side))
    factor = inverse[:n].max() / design.squared_costs.max()
    if np.allclose(inverse[:n], factor * design.squared_costs, rtol=1e-13, atol=0):  # as under norm 2
        np.multiply(design.kernel, factor * roots, out=kernel[:N, :N])
    else:
        np.multiply(design.features.gram(inverse[:n]), roots, out=kernel[:N, :N])
    kernel[:N, :N] *= roots[:, None]
    for index, row in enumerate(form.extra, N):
        kernel[index] = kernel[:, index] = form.times(inverse * row)
    # Dependent rows leave only the identity in some directions, the kernel's null space. Where rounding would
    # swamp it, those directions are filled in for the factorisation, and solved apart.
    null = np.zeros((side, design.dependent_rows.shape[1] if kernel.diagonal().max() > LARGE_KERNEL else 0))
    if null.size:
        null[:N] = np.linalg.qr(design.dependent_rows / roots[:, None])[0]
        kernel += (null / ((1.0 / (kernel.diagonal() + 1.0)) @ (null * null))) @ null.T
    kernel.flat[:: side + 1] += 1.0
    solve_kernel = cholesky(kernel)
    null_border = null.T @ border
    border -= null @ null_border
    solved_border = solve_kernel(border)
    schur = border.T @ solved_border + null_border.T @ null_border
    solve_schur = cholesky(schur + np.diag(form.diagonal[np.append(kept, -1)]))

    def solve(on_margins: Vector, on_theta: Vector, on_lam: float) -> tuple[Vector, Vector]:
        # The margins' right-hand side and step stay on the rows' side, where they suffer no cancellation.
        on_kept = np.append(on_theta[kept], on_lam + form.shift @ on_theta + form.row_shift @ on_margins)
        scaled = np.append(on_margins / roots, np.zeros(side - N))
        null_part = scaled @ null
        scaled -= null @ null_part
        multipliers = solve_kernel(form.times(inverse * on_theta) - scaled)
        tail = solve_schur(on_kept - multipliers @ border + null_part @ null_border)
        multipliers += solved_border @ tail
        theta = inverse * (on_theta - form.transposed_times(multipliers))
        theta[kept] = tail[:-1]
        margins = (multipliers + scaled + null @ (null_border @ tail))[:N] / roots + form.row_shift * tail[-1]
        return np.append(theta + form.shift * tail[-1], tail[-1]), margins

    return solve
