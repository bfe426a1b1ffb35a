"""Which way the linear system of a Newton step is solved."""

from __future__ import annotations

import numpy as np

from ...core.arrays import Matrix, Vector
from .design import Design
from .direct import by_columns, by_rows
from .iterative import by_products
from .system import Curvature, Stepper


class Bend:
    """The loss's curvature per row, and its Gram matrix, which is built once however often it is used.

    On tall data, a kink that is slight beside its row's bend is paid for out of that bend, which leaves
    ``net``. The sum of the two then differs from ``rows`` in few rows, and only those need a new Gram matrix.
    """

    def __init__(self, rows: Vector, margins: Vector) -> None:
        self.rows, self.net, self.margins = rows, rows, margins
        self._own_gram: Matrix = None

    def gram(self, design: Design, kink: Vector | None) -> Matrix:
        """Z' diag(net + kink) Z."""
        self.net = self.rows
        if kink is not None:
            if not (design.tall and np.count_nonzero(sharp := kink > 0.05 * self.rows) < 0.4 * len(kink)):
                return design.gram(self.rows + kink)
            strong = kink * sharp
            self.net = self.rows - (kink - strong)
        if self._own_gram is None:
            self._own_gram = design.gram(self.rows)
        return self._own_gram if kink is None else self._own_gram + design.gram(strong)


def factor(design: Design, bend: Bend, kink: Vector | None, kappa: float, cone: Curvature) -> Stepper:
    """Factor the form on the smaller side of the data, unless products with sparse data are cheaper."""

    def direct() -> Stepper:
        if design.wide:
            return by_rows(design, bend.rows, kink, kappa, cone)
        return by_columns(design, bend.gram(design, kink), kink, kappa, cone)

    return by_products(design, bend.rows, kink, kappa, cone, direct) if design.products else direct()
