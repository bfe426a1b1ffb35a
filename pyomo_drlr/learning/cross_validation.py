"""The choice of radius and kappa by cross-validation."""

from __future__ import annotations

import math
import warnings
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Vector
from ..core.problem import Problem
from ..solvers.dispatch import check_tol
from ..support import parallel
from ..support.errors import InputError, SolveError
from ..support.wording import percent
from .candidates import candidates, rounded
from .folds import Blocks, Fold, TooFewRowsError, from_splitter, generator, stratified
from .preprocessing import FoldSettings, Preprocessing, output_names
from .resampling import FOLD_TOL, Resampler, fit_path
from .scoring import FoldScores, Scoring, choose
from .search import search_grid
from .selection import Selection
from .strays import Repairs, Stray, warn_of
from .weights import class_factors, class_positions, class_weighted, given_weights

# In nats of held-out log-likelihood, summed over the rows: differences this small are noise. They go to the
# larger radius, since too small a radius costs much more than too large a one, and to the larger kappa.
RADIUS_SLACK = 0.5
KAPPA_SLACK = 2.0
TALL_ROWS = 20_000
TALL_ROWS_PER_FEATURE = 200
FEWEST_GROUPS_DRAWN = 200
DEFAULT_FOLDS = 5
# Beside a group with more of the rows than this, too few are left to train on, or to judge its fit by.
LARGEST_GROUP_SHARE = 0.8


def _score_fold(resampler: Resampler, scoring: Scoring, fold: Fold) -> FoldScores:
    # A candidate that is not proved optimal in a fold is scored as it is. Only the final fit needs proof.
    return scoring.score(fold, *resampler.fit(fold, SolveError))


def _without_strays(problem: Problem, weights: Vector) -> tuple[Vector, tuple[Stray, ...]]:
    """The weights with 0 for the rows that have an extreme cell, and those cells."""
    strays, kept = Repairs.of(problem).strays, weights.copy()
    kept[[stray.row for stray in strays]] = 0.0
    labels = class_positions(problem.y)
    if (2 * np.bincount(labels, kept > 0) <= np.bincount(labels, weights > 0)).any():
        return weights, ()  # in many columns, they are in most rows
    return kept, strays


def _drawn(whole: Blocks, problem: Problem, grouped: bool, rng: np.random.Generator) -> Blocks:
    """The blocks that take part: all of them, unless the data is tall."""
    limit = max(TALL_ROWS, TALL_ROWS_PER_FEATURE * problem.n_features)
    if grouped:  # groups are drawn whole
        limit = max(limit * len(whole) // len(whole.rows), FEWEST_GROUPS_DRAWN)
    return whole.thinned(limit, rng)


def _with_radius_factor(fold: Fold) -> Fold:
    """Few or uneven groups can leave a fold few training rows, which need a larger radius than the sample."""
    share = len(fold.train) / (len(fold.train) + len(fold.test))
    return replace(fold, radius_factor=max(1.0, (1 - 1 / DEFAULT_FOLDS) / share))


def _radius_without_folds(problem: Problem, radii: Vector, n_draws: int) -> float:
    """The largest radius at which the penalty, summed over the rows, has fallen to a nat per feature.

    That is the empirical Bayes estimate, for a prior whose log-density is the penalty. The penalty is 0 where
    beta vanishes too, so the search starts from its peak.
    """
    fits = fit_path(problem, radii, [math.inf], excused=SolveError)
    added = [problem.with_ball(fit.ball).evaluate(fit.coef, fit.intercept).added for fit in fits]
    penalties = n_draws * np.array(added)
    falling = np.arange(len(radii)) >= penalties.argmax()
    return float(
        radii[falling & (penalties <= problem.n_features * (problem.n_classes - 1))].max(initial=radii[-1])
    )


def select(
    problem: Problem,
    sample_weight: ArrayLike | None = None,
    *,
    radii: ArrayLike | None = None,
    kappas: Any = None,
    class_weight: Any = None,
    preprocessor: Any = None,
    raw: Any = None,
    fold_settings: FoldSettings | None = None,
    cv: Any = DEFAULT_FOLDS,
    groups: ArrayLike | None = None,
    scoring: Any = "neg_log_loss",
    solver: Any = "native",
    tol: float = FOLD_TOL,
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: bool = False,
    screened: bool = False,
) -> Selection:
    """``cross_validate`` on a problem, whose every setting but the radius and kappa carries into the folds.

    ``sample_weight`` is the problem's weights as they were given. With a ``preprocessor``, the problem holds
    its output on all of ``raw``, which only sets the grid's scale and shows the copies and the strays.
    ``screened`` says that the caller has looked for extreme cells, and found none.

    A fold's preprocessor may put out other features. The problem's costs, categories and constraints then
    follow the features' names, unless ``fold_settings`` gives them anew. It is called with the fold's fitted
    preprocessor, returns keywords for ``Problem.replace``, and must be picklable if there are workers::

        def settings(encoder):
            return {"costs": ..., "categories": ..., "bounds": ...}  # by position, or by output name

        select(problem.replace(**settings(encoder)), preprocessor=encoder, raw=frame, fold_settings=settings)
    """
    rng, labels = generator(random_state), problem.labels
    given_rows = problem.X if raw is None else raw
    problem = problem if callable(scoring) else problem.compressed()  # a scorer may expect dense rows
    weights = given_weights(problem, sample_weight)
    weights, strays = (weights, ()) if screened else _without_strays(problem, weights)
    steps = None if preprocessor is None else Preprocessing(preprocessor, raw, fold_settings)
    if strays and steps:
        rows = np.flatnonzero(weights)
        fitted = steps.fit(problem, rows, weights[rows])[0]
        problem = steps.problem(problem, fitted, fitted.transform(raw), labels, weights)
    elif strays:
        problem = problem.take(slice(None), weights)
    own_radii, own_kappas = radii is None or isinstance(radii, Integral), kappas is None
    own_extent = radii is None
    parallel.check_jobs(n_jobs)

    dominant = False
    if cv is None or isinstance(cv, Real):
        whole = Blocks.of(problem, weights, groups)
        share = np.bincount(whole.block).max() / len(whole.block)
        dominant = groups is not None and own_radii and share > LARGEST_GROUP_SHARE
        # Drawn rows carry weights, which a scorer of the user's own does not expect.
        blocks = whole if callable(scoring) or dominant else _drawn(whole, problem, groups is not None, rng)
        folds = stratified(blocks, problem.y, DEFAULT_FOLDS if cv is None else cv, rng)
        if groups is not None and own_radii:
            folds = [_with_radius_factor(fold) for fold in folds]
        # The grid and the slack go by the rows. Groups only say which of them share a fold.
        n_draws = len(blocks if groups is None else blocks.rows)
    else:
        whole = blocks = Blocks.of(problem, weights)
        folds = from_splitter(cv, given_rows, labels, weights, groups)
        n_draws = len(blocks)
    if any(np.unique(problem.y[fold.train]).size < problem.n_classes for fold in folds):
        raise TooFewRowsError(
            "A fold would train without one of the classes. Use a stratified splitter, or other groups."
        )

    factors = class_factors(problem, class_weight)
    weighted = sample_weight is not None or len(blocks) < len(whole)
    judge = Scoring.of(scoring, weighted, factors, n_draws)
    training = class_weighted(problem, class_weight)
    radii, kappas = candidates(training, radii, kappas, n_draws)
    if dominant:
        radii = np.array([_radius_without_folds(training, radii, n_draws)])
        warnings.warn(
            f"One group holds {percent(share)} of the rows, which leaves too few to choose a radius by. "
            "It is estimated from the fit on all rows, and the folds only score it.",
            stacklevel=3,
        )
    grid = Resampler(problem, radii, kappas, solver, check_tol(tol), factors, steps)
    by_loss, label = judge.scorer == "neg_log_loss", "Cross-validation" if progress else None

    def score_all(part: Resampler) -> list[FoldScores]:
        return list(parallel.run(partial(_score_fold, part, judge), folds, n_jobs, label))

    # With costs, kappa = inf may have no optimum, and the hinge loss has no probabilities to be surprised by.
    ordinary = by_loss and not dominant and problem.loss.smooth and problem.costs is None
    if ordinary and own_extent and (own_kappas or kappas.tolist() == [math.inf]):
        grid, results = search_grid(grid, folds, judge, n_draws, score_all)
        radii, kappas = grid.radii, grid.kappas
    else:
        results = score_all(grid)
    shape = (len(kappas), len(radii))
    scores, losses, errors, guarded = (values.reshape(shape) for values in FoldScores.means(results))
    if not np.isfinite(scores).any():
        raise InputError(
            f"The score {scoring!r} is undefined on a fold. Use stratified folds, or another score."
        )

    merits, nat = -guarded if by_loss and own_radii else scores, by_loss / n_draws
    at_kappa = [choose(*pair, own_radii * RADIUS_SLACK * nat) for pair in zip(merits, losses, strict=True)]
    chosen = (np.arange(len(kappas)), at_kappa)
    winner = choose(merits[chosen], losses[chosen], own_kappas * KAPPA_SLACK * nat)
    if own_radii and len(blocks) < len(whole):
        radii = rounded(radii * whole.noise / blocks.noise)
    return Selection(
        radii=radii,
        kappas=kappas,
        norm=problem.norm,
        scoring=f"neg_{problem.loss.name}_loss" if by_loss else str(scoring),
        fold_scores=np.array([result.scores.reshape(shape) for result in results]),
        scores=scores,
        best=(winner, at_kappa[winner]),
        best_radii=radii[at_kappa],
        error=float(errors[winner, at_kappa[winner]]),
        rows=int(np.count_nonzero(np.bincount(blocks.rows))),
        strays=strays,
    )


def cross_validate(
    X: Any,
    y: ArrayLike,
    *,
    radii: ArrayLike | None = None,
    kappas: Any = None,
    norm: float | str = 2,
    fit_intercept: bool = True,
    sample_weight: ArrayLike | None = None,
    class_weight: Any = None,
    positive: Any = None,
    costs: Any = None,
    categories: Any = None,
    bounds: Any = None,
    constraints: Any = None,
    preprocessor: Any = None,
    cv: Any = DEFAULT_FOLDS,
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
        costs, categories, bounds, constraints: As in ``Problem``. With a preprocessor they are about its
            output on all rows, and follow the names of that output into each fold.
        radii, kappas: The candidates. None gives a grid that follows the data's scale, and a list of one
            fixes that setting. An integer for ``radii`` is the number of radii in the default range.
            Among listed candidates the best score wins; in a default grid, the largest nearly as good.
            A kappa may differ by class, as in ``Problem``.
        class_weight: None, "balanced" or a dict. It weighs the rows in the fits, and not in the scores.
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
    # The labels and weights are checked before a preprocessor sees them.
    features = X if preprocessor is None else np.zeros((np.shape(X)[0], 1))
    problem = Problem(
        features, y, norm=norm, fit_intercept=fit_intercept, sample_weight=sample_weight, positive=positive
    )
    if preprocessor is not None:
        fitted, features = Preprocessing(preprocessor, X).fit(
            problem, None, given_weights(problem, sample_weight)
        )
        named = any(value is not None for value in (costs, categories, bounds, constraints))
        problem = problem.with_sample(features, y, sample_weight, output_names(fitted) if named else None)
    selection = select(
        problem.replace(costs=costs, categories=categories, bounds=bounds, constraints=constraints),
        sample_weight,
        radii=radii,
        kappas=kappas,
        class_weight=class_weight,
        preprocessor=preprocessor,
        raw=X,
        cv=cv,
        groups=groups,
        scoring=scoring,
        solver=solver,
        tol=tol,
        random_state=random_state,
        n_jobs=n_jobs,
        progress=progress,
    )
    warn_of(selection.strays, problem, "Their rows had no say in the choice. Mend them before the final fit.")
    return selection
