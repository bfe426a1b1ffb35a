"""Which way the linear system of a Newton step is solved, and what one step can reuse of the last."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Matrix, Vector
from ...core.operator import PairGrams
from .design import Design
from .direct import by_columns, by_rows, rows_matrix
from .hessian import CoefficientHessian, RowHessian, Solve
from .iterative import NotConverged, by_products

MAX_SMALLER_SIDE = 20_000  # of a matrix that is factored: 3 GB
WIDE, FEWEST_WIDE = 1.3, 64  # from this many columns per row, and in all, the form by rows is the cheaper
TALL, FEWEST_TALL = 10, 2000  # from this many rows per column, and in all, the Gram matrix is most of a step
FEWEST_PRODUCTS, MOST_PRODUCTS = 120, 5000  # conjugate gradients seldom need fewer, or gain from more
# The loss's curvature is kept while no margin has moved further than the first, nor their root mean square
# than the second. It is then within a factor of two on every row, and about a tenth on average.
NEAR_MARGIN, NEAR_MEAN = 0.7, 0.1
WIDE_RIDGE = (
    1e-15  # the form by rows divides by the diagonal, so at radius 0 that is this share of the data's
)
SLIGHT_KINK = 0.05  # a row's curvature from flips is slight below this share of that from the loss


@dataclass(eq=False)
class _KeptCurvature:
    margins: Vector
    curvature: Vector
    gram: Matrix = None


class NewtonSolver:
    """Factors the Newton systems of one design, along a whole path.

    Any curvature of the loss gives a descent step and a valid dual point. So on tall data the last one is
    kept, with its Gram matrix, while the margins stay near.
    """

    def __init__(self, design: Design, exact: bool = False) -> None:
        """An ``exact`` solver keeps nothing, and factors by columns, which is the most stable way."""
        rows, columns = design.n_rows, design.n
        self.design = design
        exact |= design.metric.inverse is not None  # a matrix of costs fills the whole Newton matrix
        self.wide = not exact and columns > max(WIDE * rows, FEWEST_WIDE)
        self.tall = not exact and rows > max(TALL * design.width, FEWEST_TALL)
        self.factorable = min(rows, columns) <= MAX_SMALLER_SIDE
        self.products = self._affordable_products() if design.data.sparse and not exact else 0
        self.tall &= not self.products
        self.pair_grams = PairGrams(design.data)
        self._kept: _KeptCurvature | None = None

    def _affordable_products(self) -> int:
        """How many products with Z' Z cost what a factorisation does, or 0 if too few to be of use."""
        rows, columns = self.design.n_rows, self.design.n
        side = min(rows, columns)
        # Both are in nanoseconds, as measured.
        factorisation = side**3 / 150 + 10 * side**2
        product = 1.3 * self.design.data.matrix.nnz + 5 * (rows + columns) + 1e5
        count = int(factorisation / product)
        return min(count, MOST_PRODUCTS) if count > FEWEST_PRODUCTS or not self.factorable else 0

    def kept_curvature(self, margins: Vector) -> Vector | None:
        """The loss's curvature of an earlier step, if it can stand for that at these margins."""
        if self._kept is None:
            return None
        moved = np.square(margins - self._kept.margins)
        near = moved.max() < NEAR_MARGIN**2 and self.design.weights @ moved < NEAR_MEAN**2
        return self._kept.curvature if near else None

    def factor(
        self, margins: Vector, loss: Vector, kinks: RowHessian | None, coefficients: CoefficientHessian
    ) -> tuple[Solve, Vector]:
        """A function that solves the system, and the curvature of the loss that it really has."""
        if self.wide and not self.design.regularised:
            ridge = WIDE_RIDGE * self.design.data.column_norms**2 / self.design.n_rows
            coefficients = replace(coefficients, diagonal=coefficients.diagonal + ridge)
        if self.products:
            return self._iterative(margins, loss, kinks, coefficients), loss
        if self.wide:
            return by_rows(self.design, _combined(loss, kinks), coefficients), loss
        gram, loss = self._gram(margins, loss, kinks)
        matrix = rows_matrix(self.design, gram, _combined(loss, kinks))
        return by_columns(self.design, matrix, coefficients), loss

    def factor_again(self, coefficients: CoefficientHessian) -> tuple[Solve, Vector]:
        """``factor`` on tall data for the loss's last curvature alone, whose Gram matrix is kept."""
        assert self._kept is not None
        return self.factor(self._kept.margins, self._kept.curvature, None, coefficients)

    def _iterative(
        self, margins: Vector, loss: Vector, kinks: RowHessian | None, coefficients: CoefficientHessian
    ) -> Solve:
        """Conjugate gradients, until they need too many products. Factorisations then take over."""
        rows = _combined(loss, kinks)
        current = by_products(self.design, loss, rows, coefficients, self.products, self.factorable)

        def solve(on_margins: Vector, on_theta: Vector, on_lam: float) -> tuple[Vector, Vector]:
            nonlocal current
            try:
                return current(on_margins, on_theta, on_lam)
            except NotConverged:
                self.products = 0
                current = self.factor(margins, loss, kinks, coefficients)[0]
                return current(on_margins, on_theta, on_lam)

        return solve

    def _gram(self, margins: Vector, loss: Vector, kinks: RowHessian | None) -> tuple[Matrix, Vector]:
        """The Gram matrix of all curvature, and the loss's part of that curvature.

        Where a row's curvature from flips is slight, the loss's is lowered by as much. Their sum then differs
        from the kept curvature in few rows, and only those need a new Gram matrix.
        """
        data = self.design.data
        if not (self.tall and loss.any()):
            return data.gram(loss if kinks is None else loss + kinks.diagonal), loss
        if self._kept is None or self._kept.curvature is not loss:
            self._kept = _KeptCurvature(margins, loss)
        if kinks is not None and 2 * np.count_nonzero(sharp := kinks.diagonal > SLIGHT_KINK * loss) > len(
            loss
        ):
            return data.gram(loss + kinks.diagonal), loss
        if self._kept.gram is None:
            self._kept.gram = data.gram(loss)
        if kinks is None:
            return self._kept.gram, loss
        strong = kinks.diagonal * sharp
        return self._kept.gram + data.gram(strong), loss - (kinks.diagonal - strong)


def _combined(loss: Vector, kinks: RowHessian | None) -> RowHessian:
    """loss m^2 + kinks.diagonal (m - kinks.shift lam)^2, with the square completed."""
    if kinks is None:
        return RowHessian(loss)
    assert kinks.shift is not None
    diagonal = loss + kinks.diagonal
    shift = kinks.shift * kinks.diagonal / (diagonal + 1e-300)
    return RowHessian(diagonal, shift, kinks.corner + float(kinks.shift.dot(loss * shift)))
