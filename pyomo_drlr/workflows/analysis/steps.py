"""``analyse``: read, encode, choose the ball, solve, bound the risk, and test."""

from __future__ import annotations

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
from ...learning.adaptation import adapted, least_distance
from ...learning.candidates import default_radii
from ...learning.evaluation import Comparison, compare
from ...learning.guarantees import guarantee
from ...learning.intervals import coefficient_intervals
from ...learning.resampling import fit_path
from ...learning.selection import Selection
from ...learning.validation import validate
from ...solvers.risk import risk_bounds
from ...support.errors import InputError, SolveError
from ...support.wording import option
from ...tables.drift import Reference
from ..performance import accuracy, class_scores, is_weighted
from ..saved_model import SavedModel
from ..shift import Drift, adaptation_table
from .fitting import SolveTime, final_fit, time_special_cases
from .result import Analysis
from .rows import column_rules, errors_in, held_out_rows, training_problem, training_rows, unlabelled_rows
from .settings import Settings
from .solvers import choose_solvers, try_solvers
from .tuning import Tuner

# Past these sizes, the path would cost more than the picture of it is worth.
PATH_NONZEROS, PATH_RANK = 2_000_000, 1000


def _compare(
    solution: Solution, problem: Problem, test: Problem, tuner: Tuner, known: Selection | None
) -> Comparison:
    """The test scores. A fit at which no flip pays is RLR's at its radius, which is not solved twice."""
    ball = solution.ball if known is None else solution.ball.replace(kappa=known.kappa)
    as_chosen, radius = replace(solution, ball=ball), tuner.baseline_radius(problem, known)
    found = compare(problem, test.X, test.labels, test.weights, solution=as_chosen, rlr_radius=radius)
    scores = {
        name: replace(found.scores[name], ccr=accuracy(test, margins, tuner.settings.decision))
        for name, margins in found.margins.items()
    }
    return replace(found, solutions={**found.solutions, "DRLR": solution}, scores=scores)


def _drift(source: str, X_new: Any, reference: Reference, problem: Problem, solution: Solution) -> Drift:
    distance = least_distance(problem, reference.encoding.transform(X_new), solution.coef)
    return Drift(source, X_new.shape[0], reference.drift(X_new), distance)


def _with_adaptation(drift: Drift, before: Problem, after: Problem, fit: Solution, encoding: Any) -> Drift:
    (unadapted,) = fit_path(before, [before.radius], excused=SolveError)
    changes = adaptation_table(before, after, unadapted, fit, encoding)
    return replace(drift, columns=drift.columns.join(changes), unadapted=unadapted)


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
        options: The fields of ``Settings``, such as ``target``, ``radius`` and ``adapt_to``.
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
        sample = training_rows(data, settings)
    tell(sample.notes)
    encoder = sample.encoder(settings.scale, settings.fit_intercept)
    with stopwatch.phase("encode"):
        encoding = encoder.fit(sample.X, sample_weight=sample.weights).encoding_
        rules = column_rules(sample, encoding, settings)
        problem = training_problem(sample, encoder, rules, settings)
        tell([*encoder.notes_, *encoding.notes(sample.X)])
    solver, risk_solver = choose_solvers(problem, settings)
    if notify and solver == "native" and settings.solver is None and settings.solution is None:
        notify(
            f"At this size the default solver is native. {option('solver', 'ipopt')} solves the Pyomo model, "
            "more slowly."
        )
    held_out, new_rows = None, None
    if test is not None:
        with stopwatch.phase("read"), errors_in("test data"):
            test_rows = held_out_rows(test, sample, encoding, settings)
            held_out = problem.with_sample(encoding.transform(test_rows.X), test_rows.y, test_rows.weights)
        tell(f"Test data: {note}" for note in test_rows.notes)
    if settings.adapt_to is not None:
        with stopwatch.phase("read"), errors_in("rows to adapt to"):
            new_rows, remarks = unlabelled_rows(sample, encoding, settings)
            encoded = encoding.transform(new_rows)
        tell(f"New rows: {note}" for note in remarks)

    tuner = Tuner(sample, rules, settings, tell)
    chosen, selection = tuner.choose_ball(problem, stopwatch)
    problem = chosen
    if new_rows is not None:
        with stopwatch.phase("drift"):
            problem = adapted(chosen, encoded)
    changed = problem is not chosen
    problem = tuner.with_finite_kappa(problem, stopwatch)
    solution = final_fit(problem, solver, settings, stopwatch, tell)
    if settings.radius == "cv" and not solution.coef.any():
        held = "" if sample.groups is None else " for unseen groups"
        found = f"Cross-validation found no fit that predicts clearly better{held}"
        tell([f"{found} than one that ignores the features."])
    for phase, seconds in solution.timing.items():
        stopwatch.add(phase, seconds)
    decision = settings.decision
    bound = partial(
        risk_bounds,
        problem,
        solution.coef,
        solution.intercept,
        risk_solver,
        threshold=decision.threshold,
        tee=settings.tee,
        time_limit=settings.time_limit,
    )
    with stopwatch.phase("risk"):
        risk, cost = bound(), None if decision.counts_errors else bound(error_costs=decision.error_costs)
    times = []
    if settings.solution is None:
        if settings.paper:
            with stopwatch.phase("special cases"):
                times = time_special_cases(problem, solver, settings)
        times.append(SolveTime.of(solution))
    times.append(SolveTime("(10)", risk.solver, risk.timing.total, "optimal"))

    bounds = intervals = comparison = drift = test_drift = None
    path: tuple[Solution, ...] = ()
    if settings.confidence is not None:
        if solution.radius > 0 and not solution.optimal:
            raise InputError(f"{option('confidence')} needs an optimum. {' '.join(solution.notes)}")
        with stopwatch.phase("calibrate"):
            bounds = guarantee(
                problem,
                settings.confidence,
                solution=solution,
                threshold=decision.threshold,
                **tuner.resampling,
            )
        if problem.n_classes > 2:
            tell(["The coefficients get no intervals, which need two classes."])
        elif solution.optimal:
            with stopwatch.phase("intervals"):
                intervals = coefficient_intervals(
                    problem, settings.confidence, solution=solution, **tuner.resampling
                )
    if held_out is not None:
        with stopwatch.phase("test"):
            comparison = _compare(solution, problem, held_out, tuner, selection)
            scores = class_scores(held_out, comparison.margins["DRLR"])
            validation = validate(held_out, scores, groups=test_rows.groups, **settings.judging)
    else:
        with stopwatch.phase("validate"):
            scores = class_scores(problem, problem.margins(solution.coef, solution.intercept))
            refitted = tuner.out_of_fold(problem, changed) if settings.out_of_fold else None
            validation = refitted or validate(
                problem, scores, source="training", groups=sample.groups, **settings.judging
            )
    if held_out is not None or new_rows is not None:
        with stopwatch.phase("drift"):
            reference = Reference.of(sample.X, encoding)
            if held_out is not None:
                test_drift = _drift("test", test_rows.X, reference, problem, solution)
                drift = test_drift = replace(test_drift, ignores_weights=is_weighted(held_out))
            if new_rows is not None:
                drift = _drift("adapt_to", new_rows, reference, problem, solution)
                drift = _with_adaptation(drift, chosen, problem, solution, encoding) if changed else drift
    if settings.with_path:
        with stopwatch.phase("path"):
            path = _path(problem)
    return Analysis(
        source=Path(data).name if isinstance(data, str | os.PathLike) else "data frame",
        settings=settings,
        sample=sample,
        model=SavedModel.from_fit(
            sample,
            encoding,
            solution,
            settings.fit_intercept,
            decision=decision,
            constraints=problem.constraints,
        ),
        problem=problem,
        solution=solution,
        risk=risk,
        cost=cost,
        selection=selection,
        guarantee=bounds,
        intervals=intervals,
        validation=validation,
        drift=drift,
        test_drift=test_drift,
        test=held_out,
        comparison=comparison,
        path=path,
        solve_times=tuple(times),
        timing=stopwatch.timing(),
        notes=(*notes, *solution.notes, *(comparison.notes if comparison else ())),
    )
