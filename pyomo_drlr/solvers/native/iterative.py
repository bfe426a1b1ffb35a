"""A Newton step by conjugate gradients, for sparse data that is large on both sides."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

import numpy as np
import scipy.sparse as sp

from ...core.arrays import Vector
from ...core.gram import cholesky
from .design import Design
from .system import Curvature, Squares, Stepper

# The share of a step's energy that may be left: more far from the optimum, where that energy is large.
FINE, ROUGH = 1e-4, 3e-3
# The data's whole diagonal would scatter the many eigenvalues that only the cone sets.
DAMPING = 0.02
MOST_STIFF_ROWS = 2000


def by_products(
    design: Design,
    loss: Vector,
    kink: Vector | None,
    kappa: float,
    cone: Curvature,
    direct: Callable[[], Stepper],
) -> Stepper:
    """Use only products with the data. Where too many are needed, ``direct`` takes over for good."""
    form, direct = Squares(design, loss, kink, kappa, cone), cache(direct)
    diagonal = np.concatenate([cone.diagonal, np.zeros(design.width - design.n), [form.corner]])
    precondition = _preconditioner(form, diagonal, kink)
    change = np.zeros(design.width + 1)

    def multiply(vector: Vector) -> Vector:
        pushed = form.forward(vector[:-1]) + form.last * vector[-1]
        return np.append(form.backward(pushed), form.last @ pushed) + diagonal * vector

    def step(on_rows: Vector, on_beta: Vector | float, on_lam: float) -> tuple[Vector, Vector]:
        force = design.gather(on_rows)
        force[: design.n] += on_beta
        right = np.append(force, on_lam + form.follow @ force)
        solved = _conjugate_gradients(multiply, precondition, right, change, design.products)
        if not solved and design.factorable:
            design.products = 0
            return direct()(on_rows, on_beta, on_lam)
        theta = change[:-1] + form.follow * change[-1]
        return np.append(theta, change[-1]), design.margins(theta)

    return step


def _preconditioner(form: Squares, diagonal: Vector, kink: Vector | None) -> Callable[[Vector], Vector]:
    """The inverse of a diagonal plus the stiff rows of B: the cone's, and those that sit on the kink."""
    design, stiff = form.design, np.zeros(0, dtype=np.intp)
    if kink is not None:
        sharp = np.flatnonzero(2 * kink > form.total)
        weight = kink[sharp] / np.mean(form.total - kink)
        stiff = sharp[np.argsort(weight)[::-1][: min(np.count_nonzero(weight > 3), MOST_STIFF_ROWS)]]
    total, last = form.total.copy(), form.last[:-1].copy()
    total[stiff] *= 1e-6
    last[stiff] = 0.0
    root = 1.0 / np.sqrt(diagonal + DAMPING * np.append(total @ design.squares, last @ last) + 1e-300)
    rows = sp.hstack([design.Z[stiff], (form.last[stiff] / form.root[stiff])[:, None]], format="csr")
    rows = sp.csr_array(rows * form.root[stiff, None] * root)
    cone = np.append(form.row, form.last[-1]) * root
    kernel = np.empty((len(stiff) + 1,) * 2)
    kernel[:-1, :-1] = (rows @ rows.T).toarray()
    kernel[-1] = kernel[:, -1] = np.append(rows @ cone, cone @ cone)
    solve = cholesky(kernel + np.eye(len(kernel)) * (1.0 + 1e-11 * kernel.diagonal()))
    columns = rows.T

    def precondition(vector: Vector) -> Vector:
        vector = vector * root
        pushed = solve(np.append(rows @ vector, cone @ vector))
        return (vector - columns @ pushed[:-1] - cone * pushed[-1]) * root

    return precondition


def _conjugate_gradients(
    multiply: Callable[[Vector], Vector],
    precondition: Callable[[Vector], Vector],
    right: Vector,
    point: Vector,
    limit: int,
) -> bool:
    """Improve ``point`` in place, and say whether it is accurate.

    SciPy's version stops on the plain residual, which the stiff rows dominate. This one stops when the last
    few iterations have added next to nothing to the energy.
    """
    residual = right - multiply(point)
    energy, gains = float(point @ (right + residual)), []
    direction, size = np.zeros_like(point), 1.0
    for _ in range(limit):
        guess = precondition(residual)
        size, before = float(residual @ guess), size
        direction = guess + direction * (size / before)
        product = multiply(direction)
        curve = float(direction @ product)
        if not (size > 0 and curve > 0):
            return size == 0
        point += size / curve * direction
        residual -= size / curve * product
        gains.append(size * size / curve)
        energy += gains[-1]
        if len(gains) >= 4 and sum(gains[-4:]) < energy * min(max(FINE, energy / 10), ROUGH):
            return True
    return False
