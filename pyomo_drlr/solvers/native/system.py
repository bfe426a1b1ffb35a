"""The quadratic form of a Newton step, in (theta, lam) and with the margins m = Z theta:

loss . m^2  +  kink . (m - kappa lam)^2  +  the cone's curvature
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Vector
from .design import Design

# From the forces on the margins, on beta and on lam, to the step in (theta, lam) and in the margins.
Stepper = Callable[[Vector, Vector | float, float], tuple[Vector, Vector]]


@dataclass
class Curvature:
    """The norm constraint's quadratic form in a step (beta, lam):

    sum_j diagonal_j (beta_j - follow_j lam)^2 + (row . beta + row_end lam)^2 + corner lam^2
    """

    diagonal: Vector
    corner: float
    follow: Vector | None = None
    row: Vector | None = None
    row_end: float = 0.0


class Squares:
    """The form as a diagonal plus B' B, where B has a row for each data row and one for the cone.

    Beta is measured from ``follow`` * lam, so that only positive terms are ever added. ``last`` is B's column
    for lam, and ``corner`` the diagonal's entry for it.
    """

    def __init__(
        self, design: Design, loss: Vector, kink: Vector | None, kappa: float, cone: Curvature
    ) -> None:
        self.design = design
        self.total = (loss if kink is None else loss + kink) + 1e-20
        self.root = np.sqrt(self.total)
        # How far each margin follows lam.
        self.lift = np.zeros(design.n_rows) if kink is None else kappa * kink / self.total
        self.row, self.follow = np.zeros((2, design.width))
        self.row[: design.n] = 0.0 if cone.row is None else cone.row
        self.follow[: design.n] = 0.0 if cone.follow is None else cone.follow
        self.corner = cone.corner + (0.0 if kink is None else kappa * float(loss @ self.lift))
        self.last = self.forward(self.follow) + np.append(-self.root * self.lift, cone.row_end)

    def forward(self, theta: Vector) -> Vector:
        """B theta."""
        return np.append(self.root * self.design.margins(theta), self.row @ theta)

    def backward(self, on_rows: Vector) -> Vector:
        """B' v, without the entry for lam."""
        return self.design.gather(self.root * on_rows[:-1]) + self.row * on_rows[-1]
