"""Fits over a grid of radii and kappas, on a whole sample or on the training side of a fold."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Vector
from ..core.duplicates import merged
from ..core.problem import Problem
from ..core.results import Solution
from ..solvers.dispatch import solve, solve_path
from ..support.errors import NoOptimumError, SolveError
from .folds import Fold
from .preprocessing import Preprocessing
from .scoring import path_margins

FOLD_TOL = 1e-5


def reached(
    problem: Problem, solver: Any, tol: float, excused: type[SolveError], start: Solution | None = None
) -> Solution:
    """The solution, or the point that the solver reached if it ends in an ``excused`` error."""
    try:
        return solve(problem, solver, tol, start=start)
    except excused as error:
        if error.solution is None:
            raise
        return error.solution


def fit_path(
    problem: Problem,
    radii: ArrayLike,
    kappas: ArrayLike | None = None,
    solver: Any = "native",
    tol: float = FOLD_TOL,
    excused: type[SolveError] = NoOptimumError,
) -> list[Solution]:
    """``solve_path``, except that a fit that ends in an ``excused`` error gives the point that it reached.

    At radius 0 any error is excused, since a fit on separable rows or collinear columns cannot be proved.
    """
    radii = np.asarray(radii, dtype=np.float64).tolist()
    kappas = [problem.kappa] if kappas is None else np.asarray(kappas, dtype=np.float64).tolist()
    positive = [radius for radius in radii if radius != 0]
    try:
        fits = solve_path(problem, positive, kappas, solver, tol) if positive else []
    except excused:
        balls = (problem.replace(radius=radius, kappa=kappa) for kappa in kappas for radius in positive)
        fits = [reached(ball, solver, tol, excused) for ball in balls]
    if len(positive) == len(radii):
        return fits
    plain, robust = reached(problem.replace(radius=0.0), solver, tol, SolveError), iter(fits)
    return [next(robust) if radius else plain for _ in kappas for radius in radii]


@dataclass(frozen=True, eq=False)
class Resampler:
    """Fits a grid on the training side of a fold.

    ``factors`` are the rows' class weights.
    """

    problem: Problem
    radii: Vector
    kappas: Vector
    solver: Any = "native"
    tol: float = FOLD_TOL
    factors: Vector | None = None
    preprocessing: Preprocessing | None = None

    def train_weights(self, fold: Fold) -> Vector:
        return fold.train_weights if self.factors is None else fold.train_weights * self.factors[fold.train]

    def sides(self, fold: Fold) -> tuple[Problem, Problem]:
        """The rows to train on, and those held out."""
        whole, weights = self.problem, self.train_weights(fold)
        if self.preprocessing is None:
            return whole.take(fold.train, weights), whole.take(fold.test, fold.test_weights)
        labels, steps = whole.labels, self.preprocessing
        fitted, X = steps.fit(whole, fold.train, fold.train_weights)
        train = steps.problem(whole, fitted, X, labels[fold.train], weights)
        X = fitted.transform(steps.rows(fold.test))
        return train, train.with_sample(X, labels[fold.test], fold.test_weights)

    def fit(self, fold: Fold, excused: type[SolveError] = NoOptimumError) -> tuple[Problem, list[Solution]]:
        """The rows held out, and one solution per kappa (outer) and radius (inner) that has not seen them."""
        (train, test), radii = self.sides(fold), self.radii * fold.radius_factor
        train = merged(train, self.train_weights(fold))
        return test, fit_path(train, radii, self.kappas, self.solver, self.tol, excused)

    def margins(self, fold: Fold, excused: type[SolveError] = NoOptimumError) -> Vector:
        """The margins of the rows held out under each of those solutions, along the first axis."""
        return path_margins(*self.fit(fold, excused))
