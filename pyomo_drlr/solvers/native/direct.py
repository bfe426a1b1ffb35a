"""A Newton step by a Cholesky factorisation, on the side of the columns or on the side of the rows."""

from __future__ import annotations

import numpy as np

from ...core.arrays import Matrix, Vector
from ...core.gram import cholesky
from .design import Design
from .system import Curvature, Squares, Stepper

MAX_RESCUE = 3000  # columns up to which wide data may fall back on the form by columns


def by_columns(design: Design, gram: Matrix, kink: Vector | None, kappa: float, cone: Curvature) -> Stepper:
    n, k = design.n, design.width
    if cone.row is None:
        hessian = np.zeros((k + 1, k + 1))
    else:
        row = np.zeros(k + 1)
        row[:n], row[k] = cone.row, cone.row_end
        hessian = row[:, None] * row
    hessian[:k, :k] += gram
    edge, corner = hessian[k, :k], cone.corner
    if kink is not None:
        edge -= kappa * design.gather(kink)
        corner += kappa * kappa * kink.sum()
    if cone.follow is not None:
        pull = cone.diagonal * cone.follow
        edge[:n] -= pull
        corner += float(pull @ cone.follow)
    hessian[:k, k] = edge
    hessian[k, k] += corner
    hessian.ravel()[: n * (k + 2) : k + 2] += cone.diagonal
    solve = cholesky(hessian)

    def step(on_rows: Vector, on_beta: Vector | float, on_lam: float) -> tuple[Vector, Vector]:
        right = np.empty(k + 1)
        right[:k], right[k] = design.gather(on_rows), on_lam
        right[:n] += on_beta
        change = solve(right)
        return change, design.margins(change[:k])

    return step


def by_rows(design: Design, loss: Vector, kink: Vector | None, kappa: float, cone: Curvature) -> Stepper:
    """Eliminate beta, and factor a matrix with a side for each row.

    The intercept, lam and any column that would drown the others in rounding are not eliminated, but kept for
    a small system.
    """
    n, k, N = design.n, design.width, design.n_rows
    form = Squares(design, loss, kink, kappa, cone)
    root, lift, row, follow, forward = form.root, form.lift, form.row, form.follow, form.forward
    strength = design.column_squares / cone.diagonal * form.total.sum()
    kept = np.flatnonzero(strength > 1e3 * max(1.0, np.partition(strength, n - N)[n - N]))
    inverse = np.append(1.0 / cone.diagonal, np.zeros(k - n))
    inverse[kept] = 0.0
    stiffness = np.concatenate([cone.diagonal[kept], np.zeros(k - n), [form.corner]])
    kept = np.append(kept, np.arange(n, k))

    border = np.empty((N + 1, len(kept) + 1))  # B's columns for the kept variables and lam
    border[:N, :-1], border[N, :-1] = design.dense_columns(kept) * root[:, None], row[kept]
    border[:, -1] = form.last
    kernel = np.empty((N + 1, N + 1))
    np.multiply(design.kernel(inverse[:n]), root, out=kernel[:N, :N])
    kernel[:N, :N] *= root[:, None]
    kernel[N] = kernel[:, N] = forward(inverse * row)
    # Dependent rows leave only the identity in some directions, where the kernel's rounding would swamp it.
    # Those directions are filled in for the factorisation, and solved apart.
    idle = np.zeros((N + 1, design.dependences.shape[1] if kernel.diagonal().max() > 1e8 else 0))
    if idle.size:
        idle[:N] = np.linalg.qr(design.dependences / root[:, None])[0]
        kernel += (idle / ((1.0 / (kernel.diagonal() + 1.0)) @ (idle * idle))) @ idle.T
    kernel.flat[:: N + 2] += 1.0
    solve_rows = cholesky(kernel)
    idle_border = idle.T @ border
    border -= idle @ idle_border
    reach = solve_rows(border)
    solve_kept = cholesky(border.T @ reach + idle_border.T @ idle_border + np.diag(stiffness))

    def step(on_rows: Vector, on_beta: Vector | float, on_lam: float) -> tuple[Vector, Vector]:
        # The margins' force and step stay on the rows' side, where they suffer no cancellation.
        force = np.zeros(k)
        force[:n] = on_beta
        on_kept = np.append(force[kept], on_lam + follow @ force + lift @ on_rows)
        wanted = np.append(on_rows / root, 0.0)
        idle_wanted = wanted @ idle
        wanted -= idle @ idle_wanted
        pushed = solve_rows(forward(inverse * force) - wanted)
        tail = solve_kept(on_kept - pushed @ border + idle_wanted @ idle_border)
        pushed += reach @ tail
        theta = inverse * (force - form.backward(pushed))
        theta[kept] = tail[:-1]
        margins = (pushed + wanted + idle @ (idle_border @ tail))[:N] / root + lift * tail[-1]
        theta += follow * tail[-1]
        product = design.margins(theta)
        if np.abs(margins - product).max() > 1e-5 and n <= MAX_RESCUE:
            # Few directions of very unequal size have defeated this form. The other is slower but stable.
            design.wide, margins = False, product
        return np.append(theta, tail[-1]), margins

    return step
