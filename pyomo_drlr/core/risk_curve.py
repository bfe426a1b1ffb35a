"""The risk bounds (10a) and (10b) in closed form, for every radius from one sort.

Both LPs are fractional knapsacks. To change the verdict on a row costs the distance to the decision boundary,
or kappa if flipping its label is cheaper, per unit of weight. The budget is the radius, spent cheapest first.
"""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..support.display import Displayed, html_attributes, html_table
from ..support.errors import InputError
from ..support.wording import percent
from .arrays import Vector
from .problem import Problem

_ROUND_RATES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.75, 1.0)
_TINY = float(np.finfo(np.float64).tiny)


def finite_margins(problem: Problem, beta: Vector, offset: float) -> Vector:
    """The margins of coefficients from anywhere, which may be too large for these features."""
    with np.errstate(over="ignore", invalid="ignore"):
        margins = problem.margins(beta, offset)
        if not (np.isfinite(margins).all() and math.isfinite(problem.ball.dual_norm(beta))):
            raise InputError("The coefficients are so large that the scores overflow. Scale them down.")
    return margins


def crossing_costs(margins: Vector, dual_norm: float, kappa: float) -> Vector:
    """What it costs per unit of weight to undo each non-negative margin; inf where nothing can."""
    if dual_norm == 0:
        return np.full(len(margins), kappa)
    with np.errstate(over="ignore"):
        return np.minimum(margins / dual_norm, kappa)


def _checked(name: str, values: ArrayLike, most: float, rule: str) -> Vector:
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be {rule}, not {values!r}.") from None
    if not (fine := (array >= 0) & (array <= most)).all():
        raise InputError(f"{name} must be {rule}, not {array[~fine].flat[0]:g}.")
    return array


def _like(values: Any) -> Any:
    return float(values) if np.ndim(values) == 0 else values


class RiskCurve(Displayed):
    """The best and the worst error rate of a linear classifier, as functions of the radius.

    The sample, kappa and the norm are the problem's; its radius plays no part. A row on the decision boundary
    counts as wrong in the worst case and as right in the best case, as in the paper. The methods take a
    number or an array, and return the same.

    Attributes:
        empirical: The error rate on the sample of predicting the positive class where the score is above 0.
    """

    def __init__(self, problem: Problem, coef: ArrayLike, intercept: Any = 0.0) -> None:
        beta, offset = problem.classifier(coef, intercept)
        margins = finite_margins(problem, beta, offset)
        self._fill(margins, problem.y, problem.weights, problem.ball.dual_norm(beta), problem.kappa)

    @classmethod
    def from_margins(
        cls, margins: Vector, y: Vector, weights: Vector, dual_norm: float, kappa: float
    ) -> RiskCurve:
        """The curve from arrays that are already checked: labels of -1 and +1, and weights that sum to 1."""
        curve = cls.__new__(cls)
        curve._fill(margins, y, weights, dual_norm, kappa)
        return curve

    def _fill(self, margins: Vector, y: Vector, weights: Vector, dual_norm: float, kappa: float) -> None:
        self._margins, self._weights, self._dual_norm, self._kappa = margins, weights, dual_norm, kappa
        ties = np.flatnonzero(margins == 0)
        self._wrong = min(float(weights @ (margins < 0)), 1.0)
        self._wrong_or_tied = min(self._wrong + float(weights[ties].sum()), 1.0)
        self.empirical = min(self._wrong + float(weights[ties] @ (y[ties] > 0)), self._wrong_or_tied)

    def __repr__(self) -> str:
        return f"RiskCurve({len(self._margins)} rows, empirical={self.empirical:.4g}, kappa={self._kappa:g})"

    def _knots(self, margins: Vector, start: float, end: float) -> tuple[Vector, Vector]:
        """The radii and error rates between which the curve is linear, as positive margins are undone."""
        rows = np.flatnonzero((margins > 0) & (self._weights > 0))
        costs, weights = crossing_costs(margins[rows], self._dual_norm, self._kappa), self._weights[rows]
        if (weights == weights[:1]).all():
            costs.sort()  # several times faster than an argsort
        else:
            order = np.argsort(costs)
            costs, weights = costs[order], weights[order]
        reach = int(np.searchsorted(costs, math.inf))
        radii, errors = np.zeros(reach + 1), np.zeros(reach + 1)
        # No row is free, even where its cost underflows: radius 0 must leave the sample as it is.
        np.cumsum(np.maximum(costs[:reach] * weights[:reach], _TINY), out=radii[1:])
        np.cumsum(weights[:reach], out=errors[1:])
        np.minimum(errors, abs(end - start), out=errors)
        errors = start + errors if end > start else start - errors
        if 0 < reach == len(rows):
            errors[-1] = end  # the sum of the weights is 1 only up to rounding
        return radii, errors

    @cached_property
    def _worst(self) -> tuple[Vector, Vector]:
        return self._knots(self._margins, self._wrong_or_tied, 1.0)

    @cached_property
    def _best(self) -> tuple[Vector, Vector]:
        return self._knots(-self._margins, self._wrong, 0.0)

    def worst(self, radii: ArrayLike) -> Any:
        """R_max of (10a): the highest error rate of any distribution within each radius of the sample."""
        return _like(np.interp(_checked("radius", radii, math.inf, "at least 0"), *self._worst))

    def best(self, radii: ArrayLike) -> Any:
        """R_min of (10b): the lowest error rate of any distribution within each radius of the sample."""
        return _like(np.interp(_checked("radius", radii, math.inf, "at least 0"), *self._best))

    def radius_for(self, error: ArrayLike, case: Literal["worst", "best"] = "worst") -> Any:
        """The smallest radius at which the worst case rises, or the best case falls, to this error rate.

        It is 0 where the sample is there already, and inf where no distribution gets there.
        """
        levels = _checked("error", error, 1.0, "a rate from 0 to 1")
        if case == "worst":
            radii, errors = self._worst
            return _like(np.interp(levels, errors, radii, right=math.inf))
        if case == "best":
            radii, errors = self._best
            return _like(np.interp(-levels, -errors, radii, right=math.inf))
        raise InputError(f"case must be 'worst' or 'best', not {case!r}.")

    def tipping_points(self, errors: ArrayLike | None = None) -> dict[float, float]:
        """``radius_for`` each error rate: by default the next four round ones, and one half."""
        if errors is None:
            above = [rate for rate in _ROUND_RATES if rate > self._wrong_or_tied * (1 + 1e-9)]
            errors = sorted({*above[:4], *({0.5} & set(above))})
        rates = _checked("error", errors, 1.0, "a rate from 0 to 1").ravel()
        return dict(zip(rates.tolist(), self.radius_for(rates).tolist(), strict=True))

    def _html(self) -> str:
        rows = ((percent(error), radius) for error, radius in self.tipping_points().items())
        return html_attributes(self, "empirical") + html_table(rows, ["Worst-case error", "Smallest radius"])
