"""Bounds and linear constraints on the coefficients."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from ..support.errors import InputError
from ..support.wording import listed, quoted
from .arrays import Indices, Matrix, Vector

# Bounds are met exactly. An equality seldom can be in floating point, so a constraint counts as met if it is
# missed by this share of the size of its terms.
TOLERANCE = 1e-12
PROJECTIONS = 5


@dataclass(frozen=True, eq=False)
class Constraints:
    """lower <= beta <= upper, and lb <= A beta <= ub.

    Together they are the *lines* low <= L beta <= high: first the features that have a bound, then A's rows.
    """

    lower: Vector
    upper: Vector
    A: Matrix
    lb: Vector
    ub: Vector

    @classmethod
    def none(cls, n_features: int) -> Constraints:
        unbounded = np.full(n_features, np.inf)
        return cls(-unbounded, unbounded, np.zeros((0, n_features)), np.zeros(0), np.zeros(0))

    @cached_property
    def bounded(self) -> Indices:
        return np.flatnonzero((self.lower > -np.inf) | (self.upper < np.inf))

    @cached_property
    def lines(self) -> sp.csr_array:
        count = len(self.bounded)
        bounds = sp.csr_array((np.ones(count), self.bounded, np.arange(count + 1)), (count, len(self.lower)))
        return sp.vstack([bounds, sp.csr_array(self.A)], format="csr") if len(self.A) else bounds

    @cached_property
    def low(self) -> Vector:
        return np.append(self.lower[self.bounded], self.lb)

    @cached_property
    def high(self) -> Vector:
        return np.append(self.upper[self.bounded], self.ub)

    def values(self, coef: Vector) -> Vector:
        """L beta."""
        return np.append(coef[self.bounded], self.A @ coef)

    def gathered(self, on_lines: Vector) -> Vector:
        """L' v."""
        total: Vector = on_lines[len(self.bounded) :] @ self.A
        total[self.bounded] += on_lines[: len(self.bounded)]
        return total

    def violations(self, coef: Vector) -> Vector:
        """By how much each line is missed."""
        values = self.values(coef)
        return np.maximum(np.maximum(self.low - values, values - self.high), 0.0)

    def broken(self, coef: Vector) -> Indices:
        """The lines that these coefficients do not meet."""
        allowed = np.append(np.zeros(len(self.bounded)), TOLERANCE * (np.abs(self.A) @ np.abs(coef)))
        return np.flatnonzero(self.violations(coef) > allowed)

    def restored(self, coef: Vector) -> Vector:
        """Coefficients that a solver left just outside, moved onto the constraints that they miss."""
        coef, held = np.clip(coef, self.lower, self.upper), self.lb == self.ub
        for _ in range(PROJECTIONS if len(self.A) else 0):
            values = self.A @ coef
            held |= (values < self.lb) | (values > self.ub)
            if not len(self.broken(coef)):
                break
            inside = (coef > self.lower) & (coef < self.upper) & (coef != 0)
            missing = (np.clip(values, self.lb, self.ub) - values)[held]
            # In proportion to each coefficient's size, so that their units do not matter.
            sizes = np.abs(coef[inside])
            coef[inside] += sizes * np.linalg.lstsq(self.A[np.ix_(held, inside)] * sizes, missing)[0]
            coef = np.clip(coef, self.lower, self.upper)
        return coef

    def names(self, lines: Indices, feature_names: Sequence[str]) -> str:
        count = len(self.bounded)
        return listed(
            [
                f"the bounds of {quoted(feature_names[self.bounded[line]])}"
                if line < count
                else f"constraint {line - count}"
                for line in lines
            ]
        )

    def feasible_point(self, feature_names: Sequence[str] = ()) -> Vector:
        """Coefficients that meet the constraints. Raises ``InputError``, naming those that contradict."""
        conflict = np.flatnonzero((self.low > self.high) | (self.low == np.inf) | (self.high == -np.inf))[:1]
        if not len(conflict):
            nearest = np.clip(np.zeros(len(self.lower)), self.lower, self.upper)
            point, conflict = self._least_violation() if len(self.broken(nearest)) else (nearest, conflict)
        if len(conflict):
            named = self.names(conflict, feature_names or [f"x{j}" for j in range(len(self.lower))])
            counting = " (constraints count from 0)" if conflict.max() >= len(self.bounded) else ""
            raise InputError(f"No coefficients satisfy {named}{counting}. Loosen or remove one of them.")
        return point

    def _least_violation(self) -> tuple[Vector, Indices]:
        """The point of least violation, and the lines whose multipliers prove that it cannot be 0."""
        from scipy.optimize import linprog

        scales = np.fmax(abs(self.lines).max(axis=1).toarray().ravel(), 1e-300)
        sides, limits = sp.vstack([self.lines, -self.lines], format="csr"), np.append(self.high, -self.low)
        used = np.flatnonzero(np.isfinite(limits))
        scales = np.tile(scales, 2)[used]
        matrix = sp.hstack([sides[used] / scales[:, None], -np.ones((len(used), 1))])
        bounds = [(None, None)] * len(self.lower) + [(0, None)]
        found = linprog(
            np.append(np.zeros(len(self.lower)), 1.0), matrix, limits[used] / scales, bounds=bounds
        )
        conflict = np.unique(used[np.abs(found.ineqlin.marginals) > 1e-9] % len(self.low))
        return found.x[:-1], conflict if found.fun > 1e-9 else conflict[:0]

    def of_columns(self, columns: Indices) -> Constraints:
        """The constraints when every other coefficient is 0."""
        return Constraints(self.lower[columns], self.upper[columns], self.A[:, columns], self.lb, self.ub)

    def extended(self, inequalities: Matrix) -> Constraints:
        """With further, unbounded variables, and ``inequalities`` @ all variables >= 0 in front of A."""
        count, more = len(inequalities), inequalities.shape[1] - len(self.lower)
        return Constraints(
            np.pad(self.lower, (0, more), constant_values=-np.inf),
            np.pad(self.upper, (0, more), constant_values=np.inf),
            np.vstack([inequalities, np.pad(self.A, ((0, 0), (0, more)))]),
            np.append(np.zeros(count), self.lb),
            np.append(np.full(count, np.inf), self.ub),
        )

    def directions(self) -> Constraints:
        """The directions in which the coefficients can go on for ever."""
        lower, upper, lb, ub = (
            np.where(np.isinf(end), end, 0.0) for end in (self.lower, self.upper, self.lb, self.ub)
        )
        return Constraints(lower, upper, self.A, lb, ub)
