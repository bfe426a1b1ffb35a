"""Which candidates of the default grid are worth fitting. Losses are nats, summed over held-out rows."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..core.arrays import Vector, dense
from ..core.problem import Problem
from ..solvers import ridge
from ..solvers.ridge import Point, RidgeFits
from ..support.blas import one_blas_thread
from .folds import Fold
from .resampling import Resampler
from .scoring import FoldScores, Scoring

# L-BFGS underestimates its gap on nearly separable rows, where stopping early would pass for a larger radius.
TOL_SHARE = 0.1
TURNED = 2.0  # the path ends where the loss is this far above its least
FLAT = 0.1  # or where two more radii have gained less than this
# A column's coefficient is free to grow below about this share of its range, times features / rows. The path
# covers that radius for every column, since the loss can turn before those in small units have had their say.
FREEING_SHARE = 0.1
# Finite kappas are tried if confident predictions fail this many times as often as they should, and if that
# excess is this many standard errors.
NOISE_FACTOR, NOISE_ERRORS = 2.0, 3.0
FLIP_STEPS = 3  # flips add to the penalty, so their best radius lies up to this many steps further down
MOST_FOLDS_AT_ONCE = 10  # more would take too much memory side by side


def labels_look_noisy(results: Sequence[FoldScores], candidate: int, n_draws: int) -> bool:
    """Whether rows far from the boundary, which are those that the adversary flips, are wrong too often."""
    total = sum(fold.weight for fold in results)
    seen, expected = n_draws / total * np.sum([fold.surprises[candidate] for fold in results], axis=0)
    return bool(seen > max(NOISE_FACTOR * expected, expected + NOISE_ERRORS * math.sqrt(expected + 1)))


def _freeing_radii(problem: Problem, n_draws: int) -> Vector:
    X = problem.X if problem.weights.all() else problem.X[problem.weights > 0]
    X = X.tocsc() if problem.is_sparse else X
    high, low = dense(X.max(axis=0)).ravel(), dense(X.min(axis=0)).ravel()
    ranges = high - low if problem.fit_intercept else np.maximum(high, -low)
    ranges = ranges[ranges > 1e-12 * np.abs(high)]
    return np.asarray(FREEING_SHARE * ranges * min(len(ranges) / n_draws, 1.0))


class RidgeSearch:
    """Walks a grid of radii at kappa = inf, with all folds advancing together.

    ``fitters`` hold the folds' training sides in order, and ``tests`` the rows that they hold out.

    Raises:
        UnsuitedError: The quick fits do not suit this sample.
    """

    def __init__(
        self,
        fitters: Sequence[RidgeFits],
        folds: Sequence[Fold],
        tests: Sequence[Problem],
        judge: Scoring,
        radii: Vector,
        tol: float,
    ) -> None:
        self.fitters, self.folds, self.tests, self.judge = fitters, folds, tests, judge
        self.radii, self.tol = radii, tol
        self.results: dict[int, list[FoldScores]] = {}
        self.losses: dict[int, float] = {}
        self.ends: dict[int, list[Point]] = {}

    @property
    def tried(self) -> slice:
        return slice(min(self.losses), max(self.losses) + 1)

    @property
    def scores(self) -> list[FoldScores]:
        """Each fold's results at the radii tried."""
        by_radius = (self.results[step] for step in sorted(self.results))
        return [FoldScores.joined(parts) for parts in zip(*by_radius, strict=True)]

    def _fit(self, step: int) -> None:
        near = self.ends.get(step - 1) or self.ends.get(step + 1) or [fitter.null for fitter in self.fitters]
        radii = self.radii[step] * np.reshape([fold.radius_factor for fold in self.folds], (len(near), -1))
        paths = list(zip(self.fitters, radii, near, strict=True))
        points = [fitter.solve(own, TOL_SHARE * self.tol, start) for fitter, own, start in paths]
        fits = [fit for fitter, point in zip(self.fitters, points, strict=True) for fit in fitter.fits(point)]
        sides = zip(self.folds, self.tests, fits, strict=True)
        self.results[step] = [self.judge.score(fold, test, [fit]) for fold, test, fit in sides]
        self.losses[step] = FoldScores.means(self.results[step])[-1].item()
        known = self.ends | {step: points}
        self.ends = {end: known[end] for end in (min(known), max(known))}

    def reach(self, step: int) -> None:
        """Go on down to this position in the grid."""
        for further in range(self.tried.stop, min(step + 1, len(self.radii))):
            self._fit(further)

    def run(self, problem: Problem, n_draws: int) -> None:
        """Start near the likely answer, and go down and then up until the held-out loss has turned."""
        freeing, last = _freeing_radii(problem, n_draws), len(self.radii) - 1
        steps = np.minimum(np.searchsorted(-self.radii, -freeing), last) if len(freeing) else np.array([0])
        self._fit(top := int(steps.min()))
        self.reach(bottom := int(steps.max()))

        def excess(step: int) -> float:
            return n_draws * (self.losses[step] - min(self.losses.values()))

        while bottom < last and excess(bottom) < TURNED:
            if bottom - 2 >= top and min(map(excess, range(top, bottom - 1))) < FLAT:
                break
            self._fit(bottom := bottom + 1)
        while top > 0 and excess(top) < TURNED:
            self._fit(top := top - 1)


def _ridge_search(grid: Resampler, folds: list[Fold], judge: Scoring) -> RidgeSearch:
    """Without a preprocessor the folds differ only in their weights, and share one fitter."""
    if grid.preprocessing:
        trains, tests = zip(*map(grid.sides, folds), strict=True)
        fitters = [RidgeFits(train.compressed(), train.weights[None]) for train in trains]
    else:
        count = grid.problem.n_rows
        weights = np.array([np.bincount(fold.train, grid.train_weights(fold), count) for fold in folds])
        used = weights.any(axis=0)
        sample = grid.problem if used.all() else grid.problem.take(used)
        fitters = [RidgeFits(sample, weights[:, used])]
        tests = tuple(grid.problem.take(fold.test, fold.test_weights) for fold in folds)
    return RidgeSearch(fitters, folds, tests, judge, grid.radii, grid.tol)


def search_grid(
    grid: Resampler,
    folds: list[Fold],
    judge: Scoring,
    n_draws: int,
    score_all: Callable[[Resampler], list[FoldScores]],
) -> tuple[Resampler, list[FoldScores]]:
    """The part of a default grid that is worth fitting, and each fold's results on it."""

    # With more classes the quick fits are smoothed, so an exact fit with flips could win by that alone.
    may_flip = len(grid.kappas) > 1 and grid.problem.n_classes == 2

    def extent(results: list[FoldScores]) -> tuple[int, bool]:
        best = int(FoldScores.means(results)[-1].argmin())
        return best, may_flip and labels_look_noisy(results, best, n_draws)

    results = None
    if grid.solver == "native" and ridge.applies(grid.problem) and len(folds) <= MOST_FOLDS_AT_ONCE:
        with (
            suppress(ridge.UnsuitedError, np.linalg.LinAlgError),
            one_blas_thread(),
            np.errstate(all="ignore"),
        ):
            search = _ridge_search(grid, folds, judge)
            search.run(grid.problem, n_draws)
            best, noisy = extent(search.scores)
            search.reach(search.tried.start + best + noisy * FLIP_STEPS)
            grid, results = replace(grid, radii=grid.radii[search.tried]), search.scores
    if results is None:
        results = score_all(replace(grid, kappas=grid.kappas[:1]))
        noisy = extent(results)[1]
    tried = 1
    # Cheaper flips are tried for as long as the last kappa was the best.
    while noisy and tried < len(grid.kappas) and extent(results)[0] >= (tried - 1) * len(grid.radii):
        flipping = score_all(replace(grid, kappas=grid.kappas[tried : tried + 1]))
        results, tried = (
            [FoldScores.joined(parts) for parts in zip(results, flipping, strict=True)],
            tried + 1,
        )
    return replace(grid, kappas=grid.kappas[:tried]), results
