"""The Newton matrix, as a quadratic form in a step (theta, lam) whose margins are m = Z theta:

    sum_i rows.diagonal_i (m_i - rows.shift_i lam)^2 + rows.corner lam^2  +  the form of the coefficients

Every term is a square, so that adding them up cancels no digits.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Matrix, Vector
from .design import Design

# From the right-hand side on the margins, on theta and on lam, to the step in (theta, lam) and in the
# margins.
Solve = Callable[[Vector, Vector, float], tuple[Vector, Vector]]


@dataclass(eq=False)
class RowHessian:
    """The rows' part of the form. Without label flips there is no ``shift``."""

    diagonal: Vector
    shift: Vector | None = None
    corner: float = 0.0


@dataclass(eq=False)
class CoefficientHessian:
    """The constraints' part of the form, with an entry for each entry of theta:

    sum_j diagonal_j (theta_j - shift_j lam)^2 + corner lam^2 + |rows (theta, lam)|^2
    """

    diagonal: Vector
    shift: Vector
    corner: float
    rows: Matrix

    @classmethod
    def zeros(cls, width: int, rows: int = 0, corner: float = 0.0) -> CoefficientHessian:
        return cls(np.zeros(width), np.zeros(width), corner, np.zeros((rows, width + 1)))

    def __add__(self, unshifted: CoefficientHessian) -> CoefficientHessian:
        """The sum with a form that does not involve lam, with the squares completed."""
        diagonal = self.diagonal + unshifted.diagonal
        shift = self.shift * self.diagonal / (diagonal + 1e-300)
        corner = self.corner + float((unshifted.diagonal * shift) @ self.shift)
        return CoefficientHessian(diagonal, shift, corner, np.vstack([self.rows, unshifted.rows]))

    def matrix(self) -> Matrix:
        """The form as a dense matrix."""
        matrix, coupling = self.rows.T.dot(self.rows), self.diagonal * self.shift
        matrix.ravel()[: -1 : len(matrix) + 1] += self.diagonal
        matrix[-1, :-1] -= coupling
        matrix[:-1, -1] = matrix[-1, :-1]
        matrix[-1, -1] += self.corner + coupling.dot(self.shift)
        return matrix


class SquareRoot:
    """The whole form as a diagonal plus B' B, in the variables (theta - shift lam, lam).

    B has a line for each row of the data and then the coefficients' ``rows``. ``last`` is its column for lam.
    """

    def __init__(self, design: Design, rows: RowHessian, coefficients: CoefficientHessian) -> None:
        self.design, self.extra, self.shift = design, coefficients.rows[:, :-1], coefficients.shift
        self.roots = np.sqrt(rows.diagonal + 1e-20)
        self.row_shift = np.zeros(design.n_rows) if rows.shift is None else rows.shift
        self.diagonal = np.append(coefficients.diagonal, coefficients.corner + rows.corner)
        self.last = self.times(self.shift) + np.append(-self.roots * self.row_shift, coefficients.rows[:, -1])

    def times(self, theta: Vector) -> Vector:
        """B theta, without the column for lam."""
        return np.append(self.roots * self.design.data.times(theta), self.extra @ theta)

    def transposed_times(self, values: Vector) -> Vector:
        """B' v, without the entry for lam."""
        count = len(self.roots)
        return self.design.data.transposed_times(self.roots * values[:count]) + values[count:] @ self.extra
