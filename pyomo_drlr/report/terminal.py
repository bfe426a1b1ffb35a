"""An analysis as text for the terminal. Each section is a function that returns its title and lines."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..core.results import STRESS_TEST
from ..learning.intervals import MEANING
from ..learning.validation import ClassValidation
from ..support.text import paragraph, printable, shortened, table
from ..support.wording import DOWN, UP, counted, fixed, listed, option, percent, quoted
from ..tables.sample import class_sizes
from ..workflows import ball_phrases, coefficients, phrases, shift, validation_phrases
from ..workflows.phrases import error_range, gap, performance, weighted

if TYPE_CHECKING:
    from ..workflows.analysis.result import Analysis
    from ..workflows.auditing import Audit

TOP = 12
LONGEST_NAME = 44
LONGEST_CELL = 24
DRIFTED_COLUMNS = 6


def _paragraphs(messages: list[str]) -> list[str]:
    return [line for message in messages for line in paragraph(message)]


def _data(analysis: Analysis) -> list[str]:
    sample, facts = analysis.sample, analysis.sample.to_dict()
    label = sample.schema.label
    kinds = [
        f"{facts[f'{kind}_columns']:,} {kind}"
        for kind in ("numeric", "categorical")
        if facts[f"{kind}_columns"]
    ]
    scale = "standardised" if analysis.settings.scale == "standard" else "in the file's units"
    features = f"{analysis.problem.n_features:,}, {scale}, from {' and '.join(kinds)} columns"
    counts = sample.class_rows
    classes = (
        class_sizes(label.spellings, counts, 4)
        if label.positive is None
        else (
            f"positive class {quoted(label.positive)} ({counted(counts[1], 'row')}), "
            f"against {quoted(label.negative)} ({counts[0]:,})"
        )
    )
    rows = [
        ["rows", f"{facts['rows']:,} ({sample.description})"],
        ["features", features],
        ["label", f"{quoted(label.column)}: {classes}"],
    ]
    if sample.left_out:
        rows.append(
            ["left out", listed([f"{quoted(name)} ({why})" for name, why in sample.left_out.items()], 4)]
        )
    return [f"Data: {analysis.source}", *table(rows, left=2)]


def short_table(headings: list[str], rows: list[list[str]], left: int = 1) -> list[str]:
    """A table whose cells may hold users' long names."""
    lines = [
        [shortened(cell, LONGEST_CELL if at else LONGEST_NAME) for at, cell in enumerate(row)]
        for row in (headings, *rows)
    ]
    return table(lines, left=left)


def validation_lines(result: Analysis | Audit, rows: str, by_weight: bool) -> list[str]:
    """The title and lines of the validation, which is on these ``rows``."""
    found = result.validation
    headings, figures = validation_phrases.figures(found)
    if isinstance(found, ClassValidation):
        classes = short_table(*validation_phrases.by_class(found), 2) + paragraph(
            validation_phrases.CLASS_KEY
        )
    else:
        classes = short_table(*validation_phrases.confusion(found))
    return [
        f"Validation on {rows}{' (weighted)' * by_weight}: {validation_phrases.headline(found)}",
        *table([headings, *figures], left=4),
        *classes,
        *paragraph(result.validation_basis),
    ]


def drift_lines(result: Analysis | Audit) -> list[str]:
    """Which columns moved in the new rows, and how far those rows lie."""
    if not (drift := result.drift):
        return []
    headings, rows = drift.table(DRIFTED_COLUMNS)
    return [
        *paragraph(drift.summary()),
        *([*short_table(headings, rows, 2), *paragraph(drift.key)] if rows else []),
        *paragraph(shift.reach(result.drifts, result.problem.radius)),
        *paragraph(shift.LIMITS * (drift.unadapted is not None)),
    ]


def _validation(analysis: Analysis) -> list[str]:
    rows = validation_phrases.ROWS[analysis.validation.source]
    title, *lines = validation_lines(
        analysis, rows, (analysis.test_performance or analysis.performance).weighted
    )
    return [title, *paragraph(phrases.decision(analysis.model.decision, analysis.problem.classes[1])), *lines]


def _drift(analysis: Analysis) -> list[str]:
    return ["Drift", *drift_lines(analysis)] if analysis.drift else []


def _ball(analysis: Analysis) -> list[str]:
    problem, selection, settings = analysis.problem, analysis.selection, analysis.settings
    how = [phrases.RADIUS_ESTIMATED] * analysis.radius_estimated
    if selection:
        chosen = " and ".join(settings.cross_validated[analysis.radius_estimated :]).replace(
            "radius", "the radius"
        )
        thinned = (
            f" on {selection.rows:,} of the rows" if selection.rows < (problem.weights > 0).sum() else ""
        )
        did = f"chose {chosen}" if chosen else "scored this setting"
        how.append(
            f"Cross-validation {did} ({selection.n_folds} folds{thinned}, "
            f"{counted(selection.scores.size, 'candidate')}, native solver), with a held-out "
            f"{weighted('log-loss', problem)} of {-selection.score:.4f}."
        )
    if settings.radius == "reliable":
        how.append("The radius is the smallest whose worst-case loss bounds the loss on new data.")
    rules = analysis.ball_text, ball_phrases.constraints(problem, analysis.model.coef)
    return [
        f"Ball: radius {ball_phrases.size(problem)}",
        *_paragraphs([" ".join(how), phrases.kappa_remark(analysis), *rules]),
    ]


def _proof(analysis: Analysis) -> list[str]:
    solution = analysis.solution
    steps = "" if solution.iterations is None else f", {counted(solution.iterations, 'iteration')}"
    rows = [
        ["problem in the paper", solution.equation, phrases.EQUATIONS[solution.equation]],
        [
            weighted("worst-case log-loss", analysis.problem),
            fixed(solution.objective, 9, UP),
            "exact, for these coefficients",
        ],
        [
            "lower bound",
            fixed(solution.lower_bound or 0.0, 9, DOWN),
            "from the dual: no coefficients do better",
        ],
        ["gap", gap(solution.gap or 0.0), f"within the tolerance of {solution.tol:g}"],
    ]
    if solution.radius > 0:
        lam = coefficients.significant(solution.lam, coefficients.digits_for(solution.gap))
        rows.append(["lambda", lam, phrases.lambda_remark(solution)])
    if analysis.settings.solution is not None:
        steps += f", read from {Path(analysis.settings.solution).name}"
    verdict = "optimal, proved by the duality gap" if solution.optimal else "no optimum exists"
    title = f"Fit: {verdict} (solver {solution.solver} {solution.solver_version}{steps})"
    return [
        title,
        *table(rows, left=3),
        *_paragraphs([*solution.notes, *analysis.remarks("ball", "log_loss")]),
    ]


def _risk(analysis: Analysis) -> list[str]:
    risk = analysis.risk
    rows = [
        ["best case in the ball", percent(risk.best, DOWN)],
        ["on these rows", percent(risk.empirical)],
        ["worst case in the ball", percent(risk.worst, UP)],
        [f"always {analysis.performance.constant_answer}", percent(analysis.performance.baseline)],
    ]
    kinds = [[name.lower(), *figures] for name, *figures in phrases.error_table(analysis)]
    advice = "" if analysis.guarantee else f"For that, add {option('confidence', 0.95)}."
    return [
        f"{weighted('Error rate', analysis.problem)} on the training rows (solver {risk.solver})",
        *table(rows),
        *(table([["", "these rows", "worst case"], *kinds]) if kinds else []),
        *paragraph(
            phrases.errors_apart(analysis.problem),
            phrases.safe_side(risk),
            phrases.constant_cost(analysis.performance),
        ),
        *_paragraphs([*analysis.training_warnings, *analysis.remarks("ball", "error")]),
        *paragraph(STRESS_TEST, advice),
    ]


def _guarantee(analysis: Analysis) -> list[str]:
    if not (bounds := analysis.guarantee):
        return []
    rows = [
        ["", "bound", "estimate"],
        [
            weighted("log-loss", analysis.problem),
            f"at most {fixed(bounds.max_loss, 4, UP)}",
            f"{bounds.held_out_loss:.4f}",
        ],
        [
            weighted("error rate", analysis.problem),
            error_range(bounds.min_risk, bounds.max_risk),
            percent(bounds.held_out_risk),
        ],
    ]
    basis = (
        f"Judged from {bounds.refits} refits, for new rows from the same source as these. "
        "Each line has that confidence on its own. That is statistical evidence, not a theorem."
    )
    return [
        f"On new data, with {100 * bounds.confidence:g}% confidence",
        *table(rows, left=3),
        *_paragraphs([*analysis.remarks("guarantee"), basis]),
    ]


def _test(analysis: Analysis) -> list[str]:
    comparison, tested = analysis.comparison, analysis.test_performance
    if not (comparison and tested):
        return []
    rows = [["", "radius", "kappa", "accuracy", "log-loss", "AUC", "worst 5%"]]
    for name, score in comparison.scores.items():
        fit, measures = comparison.solutions[name], (score.log_loss, score.auc, score.cvar)
        ball = f"{fit.radius:g}", fit.ball.kappa_text if fit.radius else ""
        rows.append(
            [name, *ball, percent(score.ccr), *("none" if x is None else f"{x:.4f}" for x in measures)]
        )
    key = f"{phrases.comparison_key(analysis)} Worst 5% is the mean log-loss of the worst 5% of the rows."
    return [
        f"Test data: {counted(comparison.rows, 'row')}{', weighted' if tested.weighted else ''}",
        *table(rows),
        *_paragraphs([performance(tested, "the test rows"), *analysis.test_warnings]),
        *paragraph(key, *comparison.notes),
    ]


def _coefficients(analysis: Analysis, top: int) -> list[str]:
    model, used = analysis.model, int(np.count_nonzero(analysis.model.coef))
    headings, rows = analysis.coefficient_table(min(top, used))
    many, digits = analysis.problem.n_classes > 2, coefficients.digits_for(analysis.solution.gap)
    if model.fit_intercept:
        intercepts = coefficients.intercepts(model.encoding, model.coef, model.intercept, digits)
        for label, shown in zip(model.classes, intercepts, strict=False):
            rows.append(["(intercept)", *[str(label)] * many, shown, *[""] * (len(headings) - 2 - many)])
    more = []
    if used > top:
        more.append(f"{used - top:,} more: see them with {option('top', used)}, or in {option('json')}.")
    if zeros := model.coef.size - used:
        more.append(f"{counted(zeros, 'coefficient is', 'coefficients are')} exactly 0.")
    more += [coefficients.CLASS_KEY if many else coefficients.KEY, MEANING * bool(analysis.intervals)]
    which = "by class" if many else f"for {quoted(model.schema.label.positive)}"
    title = f"Coefficients {which}, in the file's units, most influential first"
    return [title, *short_table([heading.lower() for heading in headings], rows, 1 + many), *paragraph(*more)]


def _timing(analysis: Analysis) -> list[str]:
    headings, rows = phrases.solve_time_table(analysis)
    times = table([[heading[0].lower() + heading[1:] for heading in headings], *rows], left=2)
    phases = ", ".join(f"{phase}~{seconds:.3f}" for phase, seconds in analysis.timing.items())
    return ["Seconds", *times, *(line.replace("~", " ") for line in paragraph(f"By phase: {phases}."))]


def render(analysis: Analysis, top: int = TOP) -> str:
    """The whole report, with at most ``top`` coefficients."""
    findings = (_validation, _drift, _ball, _proof, _risk, _guarantee, _test)
    sections = (_data, *findings, partial(_coefficients, top=top), _timing)
    blocks = (section(analysis) for section in sections)
    return "\n\n".join("\n  ".join(map(printable, lines)) for lines in blocks if lines)
