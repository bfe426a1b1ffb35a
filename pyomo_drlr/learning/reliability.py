"""Training radii at which the optimal value J bounds the loss on new data."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Vector
from ..core.problem import Problem
from ..core.results import Solution
from ..support import checks
from ..support.errors import InputError, NoOptimumError
from .candidates import candidates, rounded
from .evidence import Refits, check_confidence
from .resampling import FOLD_TOL, fit_path, reached


class _ReliableSearch:
    """Looks for the first of some rising radii at which J reaches ``max_loss``, with few rounds of refits.

    That bound is at least the one from the training rows, which needs no refits. What refits add to it is
    overfitting, which is roughly proportional to lam. Its rate at the last radius predicts the next to try.
    """

    def __init__(self, refits: Refits, radii: Vector) -> None:
        self.refits, self.radii = refits, radii
        self.fits: dict[int, tuple[Solution, float]] = {}

    def _fit(self, step: int) -> tuple[Solution, float]:
        """The fit on all rows, and by how much its J exceeds the bound from those rows."""
        if step not in self.fits:
            refits, radius = self.refits, self.radii[step]
            near = min(self.fits, key=lambda known: abs(known - step), default=None)
            start = None if near is None else self.fits[near][0]
            fit = reached(refits.problem.replace(radius=radius), "native", FOLD_TOL, NoOptimumError, start)
            self.fits[step] = fit, fit.objective + fit.tol - refits.max_loss(fit, refits.seen(fit))
        return self.fits[step]

    def _first(self, step: int, end: int, rate: float) -> int:
        """The first position from ``step`` at which J has ``rate`` times lam to spare, or else ``end``."""
        while step < end:
            (fit, spare), further = self._fit(step), self.radii[step + 1 : end]
            if spare >= rate * fit.lam:
                return step
            # J is concave in the radius, with the slope lam, which falls about as fast as the radius grows.
            hopeless = spare + fit.lam * (further - fit.radius) < rate * fit.lam * fit.radius / further
            step += 1 + int(hopeless.sum())
        return end

    def run(self, n_jobs: int | None, progress: bool) -> tuple[float | None, Vector]:
        """A radius that refits have shown to be reliable, or else those left to try, largest first."""
        low, high, rate = 0, len(self.radii), 0.0
        while (step := self._first(low, high, rate)) < high:
            fit, spare = self._fit(step)
            (held_out,) = self.refits.held_out(self.radii[step : step + 1], n_jobs, progress)
            short = self.refits.max_loss(fit, held_out) - fit.objective - fit.tol
            low, high = (step + 1, high) if short > 0 else (low, step)
            rate = (spare + short) / fit.lam if fit.lam else 0.0
        return float(self.radii[high]) if high < len(self.radii) else None, self.radii[low:][::-1]


def reliable_radius(
    problem: Problem,
    confidence: float = 0.95,
    random_state: Any = 0,
    *,
    radii: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> float:
    """The smallest training radius whose optimal value J bounds the loss on new data, as in Experiment 1.

    That is the smallest of ``radii`` (by default on the data's scale) at which J reaches the ``max_loss``
    of ``guarantee``, whose other arguments these are. The problem's own radius plays no part.
    """
    refits = Refits(problem, confidence, groups, random_state)
    own = radii is None
    radii, kappas = candidates(problem, 30 if own else radii, [problem.kappa], round(refits.draws))
    # After beta has vanished, flips go on raising J. In the end it is the loss of a score of 0.
    if own and radii[0] < (last := float(np.max(problem.kappa)) * (1 - 1 / problem.n_classes)) < math.inf:
        radii = np.r_[last, rounded(np.geomspace(last, radii[0], 10)[1:-1]), radii]
    left = radii
    if own:
        found, left = _ReliableSearch(refits, radii[::-1]).run(n_jobs, progress)
        if found is not None:
            return found
    fits = fit_path(problem, left, kappas)
    held_outs = refits.held_out(left, n_jobs, progress) if len(left) else []
    for fit, held_out in list(zip(fits, held_outs, strict=True))[::-1]:
        if fit.objective >= refits.max_loss(fit, held_out) - fit.tol:
            return fit.radius
    raise InputError(
        f"At no radius up to {radii[0]:g} is J reliable at {refits.level:g}. Use larger radii and "
        "a finite kappa; a guarantee bounds the loss at any radius."
    )


def a_priori_radius(
    n_rows: int, n_features: int, confidence: float = 0.95, *, a: float, c1: float, c2: float, c3: float
) -> float:
    """The radius of formula (8), for those who know the light-tail exponent ``a`` and the three constants."""
    given = {"n_rows": n_rows, "n_features": n_features, "a": a, "c1": c1, "c2": c2, "c3": c3}
    for name, value in given.items():
        floor = 1 if name == "a" else 0
        if not floor < checks.number(name, value) < math.inf:
            raise InputError(f"{name} must be finite and above {floor}, not {value}.")
    ratio = max(math.log(c1 / (1 - check_confidence(confidence))), 0.0) / (c2 * n_rows)
    return float(ratio ** (1 / a if ratio > c3 else 1 / n_features))
