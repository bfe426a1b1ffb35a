"""The one routine that splits, fits and scores, and the choice of radius and kappa that rests on it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Vector
from ..core.copies import Rows, merged
from ..core.problem import Problem
from ..core.results import Solution, json_number
from ..solvers.dispatch import solve, solve_path
from ..support import parallel
from ..support.display import Displayed, html_attributes
from ..support.errors import InputError, NoOptimumError, SolveError
from . import candidates as grid
from .folds import Blocks, Fold, from_splitter, generator, stratified
from .scoring import choose, resolve_scorer, score_path

FOLD_TOL = 1e-5
# In nats of held-out log-likelihood, summed over the rows: differences this small are noise. They go to the
# larger radius, since too small a radius costs much more than too large a one, and to the larger kappa.
RADIUS_SLACK = 0.5
KAPPA_SLACK = 2.0
TALL_ROWS = 20_000
TALL_ROWS_PER_FEATURE = 200
FEWEST_GROUPS_DRAWN = 200


def _reached(problem: Problem, solver: Any, tol: float, excused: type[SolveError]) -> Solution:
    try:
        return solve(problem, solver, tol)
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
    """``solve_path``, except that a fit that ends in an ``excused`` error gives the point that it reached."""
    radii = np.asarray(radii, dtype=np.float64).tolist()
    kappas = [problem.kappa] if kappas is None else np.asarray(kappas, dtype=np.float64).tolist()
    positive = [radius for radius in radii if radius != 0]
    try:
        fits = solve_path(problem, positive, kappas, solver, tol) if positive else []
    except excused:
        balls = (problem.replace(radius=radius, kappa=kappa) for kappa in kappas for radius in positive)
        fits = [_reached(ball, solver, tol, excused) for ball in balls]
    if len(positive) == len(radii):
        return fits
    plain, robust = _reached(problem.replace(radius=0.0), solver, tol, excused), iter(fits)
    return [next(robust) if radius else plain for _ in kappas for radius in radii]


def class_factors(problem: Problem, class_weight: Any) -> Vector:
    """Each row's factor under ``class_weight``: None, "balanced", or a mapping from labels to weights."""
    positive = problem.y > 0
    if class_weight is None:
        factors = [1.0, 1.0]
    elif isinstance(class_weight, str) and class_weight == "balanced":
        factors = [0.5 / problem.weights[~positive].sum(), 0.5 / problem.weights[positive].sum()]
    elif isinstance(class_weight, Mapping):
        named, labels = set(class_weight), set(problem.classes)
        if named - labels and labels - named:  # as in scikit-learn, spare names are fine if none is missing
            raise InputError(f"class_weight names {(named - labels).pop()!r}, but the labels are {labels}.")
        factors = [class_weight.get(label, 1.0) for label in problem.classes]
        if not all(isinstance(factor, Real) and 0 < float(factor) < math.inf for factor in factors):
            raise InputError(f"class_weight must be positive and finite for both classes, not {factors}.")
    else:
        raise InputError(f'class_weight must be None, "balanced" or a dict, not {class_weight!r}.')
    return np.where(positive, float(factors[1]), float(factors[0]))


def _rows(X: Any, rows: Rows) -> Any:
    from sklearn.utils import _safe_indexing  # public and documented, despite the underscore

    return _safe_indexing(X, rows)


def _fit_transform(preprocessor: Any, X: Any, y: Any, weights: Vector) -> tuple[Any, Any]:
    """A fresh copy of the preprocessor fitted on these rows, and its output."""
    from sklearn.base import clone
    from sklearn.utils.validation import has_fit_parameter

    fresh = clone(preprocessor)
    weighted = (weights != 1).any() and has_fit_parameter(fresh, "sample_weight")
    return fresh, fresh.fit_transform(X, y, **({"sample_weight": weights} if weighted else {}))


@dataclass(frozen=True, eq=False)
class Resampler:
    """Fits a grid on the training side of a fold. ``raw`` holds the rows that a preprocessor reads."""

    problem: Problem
    radii: Vector
    kappas: Vector
    solver: Any = "native"
    tol: float = FOLD_TOL
    factors: Vector | None = None
    preprocessor: Any = None
    raw: Any = None

    def fit(self, fold: Fold, excused: type[SolveError] = NoOptimumError) -> tuple[Problem, list[Solution]]:
        """The rows held out, and one solution per kappa (outer) and radius (inner) that has not seen them."""
        whole, sides = self.problem, [(fold.train, fold.train_weights), (fold.test, fold.test_weights)]
        if self.factors is not None:
            sides = [(rows, weights * self.factors[rows]) for rows, weights in sides]
        if self.preprocessor is None:
            train, test = (whole.take(*side) for side in sides)
        else:
            labels = np.asarray(whole.classes)[(whole.y[fold.train] > 0).astype(np.intp)]
            fitted, X = _fit_transform(
                self.preprocessor, _rows(self.raw, fold.train), labels, fold.train_weights
            )
            build = partial(Problem, norm=whole.norm, fit_intercept=whole.fit_intercept, classes=(-1, 1))
            train, test = (
                build(matrix, whole.y[rows], sample_weight=weights)
                for matrix, (rows, weights) in zip(
                    (X, fitted.transform(_rows(self.raw, fold.test))), sides, strict=True
                )
            )
        train = merged(train, sides[0][1])
        return test, fit_path(train, self.radii, self.kappas, self.solver, self.tol, excused)


def _score_fold(resampler: Resampler, scorer: Any, fold: Fold) -> tuple[Vector, Vector, Vector]:
    # A candidate that is not proved optimal in a fold is scored as it is. Only the final fit needs proof.
    return score_path(scorer, *resampler.fit(fold, SolveError), resampler.problem.classes)


@dataclass(frozen=True, eq=False)
class Selection(Displayed):
    """The choice of cross-validation, and the scores behind it. A higher score is better.

    Attributes:
        radii, kappas: The grid, largest first.
        fold_scores: Shape (folds, kappas, radii).
        scores: Shape (kappas, radii): the mean over the folds, each counting by the weight that it holds out.
        best: The choice's position in ``scores``.
        best_radii: The radius that would be chosen at each kappa.
        error: The choice's error rate on the rows held out. Having been chosen on them, it is a little low.
        rows: How many rows took part, which on tall data is fewer than were given.
    """

    radii: Vector
    kappas: Vector
    norm: float
    scoring: str
    fold_scores: Vector
    scores: Vector
    best: tuple[int, int]
    best_radii: Vector
    error: float
    rows: int

    @property
    def radius(self) -> float:
        return float(self.radii[self.best[1]])

    @property
    def kappa(self) -> float:
        return float(self.kappas[self.best[0]])

    @property
    def score(self) -> float:
        return float(self.scores[self.best])

    @property
    def n_folds(self) -> int:
        return len(self.fold_scores)

    def best_radius(self, kappa: float) -> float:
        """The radius chosen at one kappa of the grid. At ``inf`` it is the radius of RLR."""
        return float(self.best_radii[self.kappas.tolist().index(kappa)])

    def to_dict(self) -> dict[str, Any]:
        """The selection as strict JSON values."""
        return {
            "radius": self.radius,
            "kappa": json_number(self.kappa),
            "scoring": self.scoring,
            "score": self.score,
            "error": self.error,
            "folds": self.n_folds,
            "rows": self.rows,
            "radii": self.radii.tolist(),
            "kappas": [json_number(kappa) for kappa in self.kappas.tolist()],
            "scores": np.where(np.isfinite(self.scores), self.scores, None).tolist(),  # type: ignore[call-overload]
        }

    def _html(self) -> str:
        return html_attributes(self, "radius kappa score error scoring n_folds rows radii kappas")


def cross_validate(
    X: Any,
    y: ArrayLike,
    *,
    radii: ArrayLike | None = None,
    kappas: ArrayLike | None = None,
    norm: float | str = 2,
    fit_intercept: bool = True,
    sample_weight: ArrayLike | None = None,
    class_weight: Any = None,
    positive: Any = None,
    preprocessor: Any = None,
    cv: Any = 5,
    groups: ArrayLike | None = None,
    scoring: Any = "neg_log_loss",
    solver: Any = "native",
    tol: float = FOLD_TOL,
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Selection:
    """Choose the radius and kappa by cross-validation on warm-started paths.

    Args:
        X: The features, or whatever ``preprocessor`` reads, such as a data frame with text columns.
        y, norm, fit_intercept, sample_weight, positive: As in ``Problem``.
        radii, kappas: The candidates. None gives a grid that follows the data's scale, and a list of one
            fixes that setting. An integer for ``radii`` is the number of radii in the default range.
            Among listed candidates the best score wins; in a default grid, the largest nearly as good.
        class_weight: None, "balanced" or a dict. It weighs the rows in the fits and in the scores.
        preprocessor: A scikit-learn transformer. A clone is fitted on the training side of each fold.
        cv: A number of stratified, shuffled folds; a scikit-learn splitter; or (train, test) pairs.
            With a number and a named score, tall data is thinned to 20,000 rows, or 200 per feature if that
            is more, and the default radii are then scaled down to suit all the rows.
        groups: Rows of one group stay in one fold. A splitter is given the groups.
        scoring: A scikit-learn scorer or its name. Ties go to the lower log-loss.
        solver, tol: For the fits in the folds.
        random_state: The seed of the folds.
        n_jobs, progress: The number of workers, and whether long work shows a bar on a terminal.
    """
    scorer, rng = resolve_scorer(scoring), generator(random_state)
    build = partial(Problem, y=y, norm=norm, fit_intercept=fit_intercept, sample_weight=sample_weight)
    # The labels and weights are checked before a preprocessor sees them.
    problem = build(X if preprocessor is None else np.zeros((np.shape(X)[0], 1)), positive=positive)
    weights = np.ones(problem.n_rows) if sample_weight is None else np.array(sample_weight, dtype=np.float64)
    weights /= max(1.0, weights.max() / 1e100)  # counts stay counts, and sums stay finite
    if preprocessor is not None:  # this fit on all rows only sets the grid's scale and finds the copies
        problem = build(_fit_transform(preprocessor, X, y, weights)[1], positive=positive)
    factors = class_factors(problem, class_weight)

    if cv is None or isinstance(cv, Real):
        whole = Blocks.of(problem, weights, groups)
        limit = max(TALL_ROWS, TALL_ROWS_PER_FEATURE * problem.n_features)
        if groups is not None:  # groups are drawn whole
            limit = max(limit * len(whole) // len(whole.rows), FEWEST_GROUPS_DRAWN)
        # Thinned rows carry weights, which a scorer of the user's own may not take.
        blocks = whole if callable(scoring) else whole.thinned(limit, rng)
        folds = stratified(blocks, problem.y, 5 if cv is None else cv, rng)
    else:
        whole = blocks = Blocks.of(problem, weights)
        folds = from_splitter(cv, X, y, weights, groups)
    if any(np.unique(problem.y[fold.train]).size < 2 for fold in folds):
        raise InputError("A fold would train on one class only. Use a stratified splitter, or other groups.")

    weighted = problem if class_weight is None else problem.take(slice(None), weights * factors)
    own_radii, own_kappas = radii is None or isinstance(radii, Integral), kappas is None
    radii, kappas = grid.candidates(weighted, radii, kappas, len(blocks))
    raw = None if preprocessor is None else X
    resampler = Resampler(problem, radii, kappas, solver, tol, factors, preprocessor, raw)
    label = "Cross-validation" if progress else None
    results = np.array(list(parallel.run(partial(_score_fold, resampler, scorer), folds, n_jobs, label)))
    shares = [fold.test_weights @ factors[fold.test] for fold in folds]
    results = results.reshape(len(folds), -1, len(kappas), len(radii))
    scores, losses, errors = np.average(results, axis=0, weights=shares)
    if not np.isfinite(scores).any():
        raise InputError(
            f"The score {scoring!r} is undefined on a fold. Use stratified folds, or another score."
        )
    nat = (scorer == "neg_log_loss") / len(blocks)
    at_kappa = [choose(*pair, own_radii * RADIUS_SLACK * nat) for pair in zip(scores, losses, strict=True)]
    chosen = (np.arange(len(kappas)), at_kappa)
    winner = choose(scores[chosen], losses[chosen], own_kappas * KAPPA_SLACK * nat)
    if own_radii and len(blocks) < len(whole):
        radii = grid.rounded(radii * whole.noise / blocks.noise)
    return Selection(
        radii=radii,
        kappas=kappas,
        norm=problem.norm,
        scoring=scorer if isinstance(scorer, str) else str(scoring),
        fold_scores=results[:, 0],
        scores=scores,
        best=(winner, at_kappa[winner]),
        best_radii=radii[at_kappa],
        error=float(errors[winner, at_kappa[winner]]),
        rows=int(np.count_nonzero(np.bincount(blocks.rows))),
    )
