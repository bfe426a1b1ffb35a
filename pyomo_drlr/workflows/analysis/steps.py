"""``analyse``: read, encode, choose the ball, solve, bound the risk, and test."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...core.problem import Problem
from ...core.results import Solution, Stopwatch
from ...formulations.size import nonzeros
from ...learning.candidates import default_radii
from ...learning.evaluation import Comparison, compare, tuned_rlr_radius
from ...learning.guarantees import guarantee, reliable_radius
from ...learning.selection import Selection, fit_path, select
from ...solvers.risk import risk_bounds
from ...support.errors import InputError
from ...support.wording import option
from ..saved_model import SavedModel
from .fitting import SolveTime, Tell, final_fit, kappa_without_flips, time_special_cases
from .result import Analysis
from .rows import Rows, held_out_rows, training_rows
from .settings import Settings
from .solvers import choose_solvers, try_solvers

# Past these sizes, the path would cost more than the picture of it is worth.
PATH_NONZEROS, PATH_RANK = 2_000_000, 1000


def _selector(rows: Rows, settings: Settings) -> Callable[..., Selection]:
    """Cross-validation of a problem on these rows, with the encoder fitted inside each fold."""
    return partial(
        select,
        sample_weight=rows.weights,
        preprocessor=rows.sample.encoder(settings.scale, settings.fit_intercept),
        raw=rows.sample.X,
        cv=settings.folds,
        groups=rows.groups,
        random_state=settings.seed,
        n_jobs=settings.n_jobs,
        progress=settings.progress,
    )


def _resampling(rows: Rows, settings: Settings) -> dict[str, Any]:
    shared = {name: getattr(settings, name) for name in ("confidence", "n_jobs", "progress")}
    return {**shared, "random_state": settings.seed, "groups": rows.groups}


def _choose_ball(
    problem: Problem, rows: Rows, settings: Settings, stopwatch: Stopwatch
) -> tuple[Problem, Selection | None]:
    selection, kappa = None, settings.kappa
    radius: Any = settings.radius
    if settings.cross_validated:
        with stopwatch.phase("cross-validate"):
            radii, kappas = (None if isinstance(value, str) else [value] for value in (radius, kappa))
            selection = _selector(rows, settings)(problem, radii=radii, kappas=kappas)
        radius, kappa = selection.radius if radius == "cv" else radius, selection.kappa
    if radius == "reliable":
        with stopwatch.phase("calibrate"):
            radius = reliable_radius(problem.replace(kappa=kappa), **_resampling(rows, settings))
    problem = problem.replace(radius=radius, kappa=kappa)
    if settings.kappa == "cv" and kappa == math.inf:
        with stopwatch.phase("cross-validate"):
            problem = problem.replace(kappa=kappa_without_flips(problem))
    return problem, selection


def _baseline_radius(
    problem: Problem, rows: Rows, settings: Settings, known: Selection | None, tell: Tell
) -> float:
    """RLR's radius, from the cross-validation that was run already if that covers it."""
    if known is not None and len(known.radii) > 1 and math.inf in known.kappas:
        return known.best_radius(math.inf)
    tuned = tuned_rlr_radius(problem, _selector(rows, settings))
    if tuned is None:
        tell(["There are too few rows to cross-validate RLR, so it takes this fit's radius."])
    return problem.radius if tuned is None else tuned


def _compare(
    solution: Solution, problem: Problem, test: Problem, rlr_radius: float, known: Selection | None
) -> Comparison:
    """The test scores. A fit at which no flip pays is RLR's at its radius, which is not solved twice."""
    ball = solution.ball if known is None else solution.ball.replace(kappa=known.kappa)
    as_chosen = replace(solution, ball=ball)
    comparison = compare(
        problem, test.X, test.labels, test.weights, solution=as_chosen, rlr_radius=rlr_radius
    )
    return replace(comparison, solutions={**comparison.solutions, "DRLR": solution})


def _path(problem: Problem) -> tuple[Solution, ...]:
    if nonzeros(problem) > PATH_NONZEROS or min(problem.X.shape) > PATH_RANK:
        return ()
    radii = default_radii(problem, problem.n_rows)
    own = [problem.radius] if radii.min() / 1000 < problem.radius < radii.max() * 1000 else []
    return tuple(fit_path(problem, np.unique([*radii, *own])[::-1]))


def analyse(
    data: Any, test: Any = None, *, notify: Callable[[str], None] | None = None, **options: Any
) -> Analysis:
    """Fit a robust classifier to a table, as the solve command does.

    Args:
        data: A path, a ``Table`` or a data frame, with the label among its columns.
        test: Held-out rows in any of those forms, on which to score LR, RLR and DRLR.
        notify: Is given each note on the data as soon as it is known, ahead of the long work.
        options: The fields of ``Settings``, such as ``target``, ``radius`` and ``solver``.
    """
    settings, stopwatch = Settings.of(options), Stopwatch()
    notes: list[str] = []

    def tell(messages: Iterable[str]) -> None:
        for message in messages:
            notes.append(message)
            if notify:
                notify(message)

    try_solvers(settings)
    with stopwatch.phase("read"):
        rows = training_rows(data, settings)
    sample = rows.sample
    tell(sample.notes)
    encoder = sample.encoder(settings.scale, settings.fit_intercept)
    with stopwatch.phase("encode"):
        encoding = encoder.fit(sample.X, sample_weight=rows.weights).encoding_
        problem = rows.problem(encoding, settings)
        tell([*encoder.notes_, *encoding.notes(sample.X)])
    solver, risk_solver = choose_solvers(problem, settings)
    if notify and solver == "native" and settings.solver is None and settings.solution is None:
        notify(
            f"At this size the default solver is native. {option('solver', 'ipopt')} solves the Pyomo model, "
            "more slowly."
        )
    held_out = None
    if test is not None:
        with stopwatch.phase("read"):
            try:
                test_rows = held_out_rows(test, rows, encoding, settings)
                held_out = test_rows.problem(encoding, settings)
            except InputError as error:
                raise InputError(f"In the test data: {error}") from None
        tell(f"Test data: {note}" for note in test_rows.sample.notes)

    problem, selection = _choose_ball(problem, rows, settings, stopwatch)
    solution = final_fit(problem, solver, settings, stopwatch, tell)
    if settings.radius == "cv" and not solution.coef.any():
        held = "" if rows.groups is None else " for unseen groups"
        found = f"Cross-validation found no fit that predicts clearly better{held}"
        tell([f"{found} than one that ignores the features."])
    for phase, seconds in solution.timing.items():
        stopwatch.add(phase, seconds)
    risk = risk_bounds(
        problem,
        solution.coef,
        solution.intercept,
        risk_solver,
        tee=settings.tee,
        time_limit=settings.time_limit,
    )
    stopwatch.add("risk", risk.timing.total)
    times = []
    if settings.solution is None:
        if settings.paper:
            with stopwatch.phase("special cases"):
                times = time_special_cases(problem, solver, settings)
        times.append(SolveTime.of(solution))
    times.append(SolveTime("(10)", risk.solver, risk.timing.total, "optimal"))

    bounds, comparison = None, None
    path: tuple[Solution, ...] = ()
    if settings.confidence is not None:
        with stopwatch.phase("calibrate"):
            bounds = guarantee(problem, solution=solution, **_resampling(rows, settings))
    if held_out is not None:
        with stopwatch.phase("test"):
            radius = _baseline_radius(problem, rows, settings, selection, tell)
            comparison = _compare(solution, problem, held_out, radius, selection)
    if settings.with_path:
        with stopwatch.phase("path"):
            path = _path(problem)
    return Analysis(
        source=Path(data).name if isinstance(data, str | os.PathLike) else "data frame",
        settings=settings,
        sample=sample,
        model=SavedModel.from_fit(sample, encoding, solution, settings.fit_intercept),
        problem=problem,
        solution=solution,
        risk=risk,
        selection=selection,
        guarantee=bounds,
        test=held_out,
        comparison=comparison,
        path=path,
        solve_times=tuple(times),
        timing=stopwatch.timing(),
        notes=(*notes, *solution.notes, *(comparison.notes if comparison else ())),
    )
