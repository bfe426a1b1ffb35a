"""One self-contained HTML page about a fit or an audit. Its prose is in templates/."""

from __future__ import annotations

import base64
import math
from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import jinja2
from markupsafe import Markup

from ..core import results
from ..core.arrays import Vector
from ..core.scenario import WorstCase
from ..learning.intervals import MEANING
from ..learning.validation import ClassValidation, Validation
from ..support.errors import InputError
from ..support.files import StrPath, atomic_path
from ..support.text import printable
from ..support.version import VERSION
from ..support.wording import DOWN, UP, counted, names, number, option, percent
from ..workflows import attack_table, ball_phrases, coefficients, phrases, segments, shift, validation_phrases
from ..workflows.auditing import Audit
from . import evidence_plots, plots
from .figures import PANEL, svg

if TYPE_CHECKING:
    from ..workflows.analysis.result import Analysis

MOST_LISTED = 200  # rows per table, so that the page's size does not follow the data's
SMALL_PANEL = (3.7, 3.1)
# The sections below the summary, in order: the name of each one's template and anchor, and its link's text.
SECTIONS = {
    "quality": "Predictions",
    "drift": "Drift",
    "coefficients": "Coefficients",
    "data": "Data",
    "settings": "Settings",
    "shift": "Worst case",
    "attack": "Attacked rows",
    "certificate": "Certificate",
    "timings": "Timings",
}


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
    )
    environment.filters |= {
        "number": number,
        "percent": percent,
        "thousands": "{:,}".format,
        "gap": phrases.gap,
    }
    environment.globals |= {
        "counted": counted,
        "names": names,
        "option": option,
        "phrases": phrases,
        "ball_phrases": ball_phrases,
        "change_table": attack_table.change_table,
        "coefficients": coefficients,
        "UP": UP,
        "DOWN": DOWN,
        "segments": segments,
        "shift": shift,
        "validation_phrases": validation_phrases,
        "INTERVALS_MEANING": MEANING,
        "STRESS_TEST": results.STRESS_TEST,
        "MOST_LISTED": MOST_LISTED,
    }
    return environment.get_template("page.html")


def _picture(plot: Callable[..., Any], *data: Any, panel: tuple[float, float] = PANEL, **options: Any) -> str:
    drawing = svg(partial(plot, *data, **options), panel)
    return Markup("data:image/svg+xml;base64,") + base64.b64encode(drawing).decode()


def _pictures(audit: Audit, analysis: Analysis | None, effects: Vector) -> dict[str, str]:
    problem, features, weighted = audit.problem, audit.problem.feature_names, audit.performance.weighted
    main, small = analysis or audit, SMALL_PANEL
    marks = {one.noun: one.distance for one in main.drifts}
    named: dict[str, Any] = {"names": features, "classes": problem.classes}
    pictures = {
        "coefficients": _picture(
            plots.plot_coefficients, effects, unit=phrases.weighted("std. dev.", problem), **named
        ),
        "risk": _picture(
            plots.plot_risk_curve, audit.curve, radius=problem.radius, marks=marks, weighted=weighted
        ),
    }
    if isinstance(main.validation, ClassValidation):
        side = min(3.6 + 0.12 * problem.n_classes, 7.5)
        pictures["confusion"] = _picture(
            evidence_plots.plot_confusion, main.validation, panel=(side + 1, side)
        )
    else:
        pictures["calibration"] = _picture(
            evidence_plots.plot_calibration, main.validation, None, panel=small
        )
    if isinstance(main.validation, Validation) and main.validation.auc:
        pictures["roc"] = _picture(evidence_plots.plot_roc, main.validation, panel=small)
        pictures["precision"] = _picture(evidence_plots.plot_precision_recall, main.validation, panel=small)
    if analysis and analysis.test and analysis.comparison:
        test = analysis.test
        losses = {name: test.loss(margins) for name, margins in reversed(analysis.comparison.margins.items())}
        pictures["cdf"] = _picture(plots.plot_loss_cdf, losses, weights=test.weights)
        pictures["cvar"] = _picture(plots.plot_cvar, losses, weights=test.weights)
    if main.drift:
        pictures["drift"] = _picture(evidence_plots.plot_drift, main.drift)
        if main.drift.unadapted and main.drift.drifted:
            pictures["adaptation"] = _picture(evidence_plots.plot_adaptation, main.drift)
    for case in (audit.worst_error, audit.worst_loss):
        if len(case.attacked):
            pictures[case.loss] = _picture(plots.plot_worst_case, case)
    if analysis and analysis.selection:
        pictures["selection"] = _picture(plots.plot_cross_validation, analysis.selection, weighted=weighted)
    if analysis and len(analysis.path) > 1:
        pictures["path"] = _picture(plots.plot_path, analysis.path, radius=problem.radius, **named)
    return pictures


def _step_rows(case: WorstCase) -> list[list[str]]:
    furthest = case.distances.max()
    return [
        [name, f"{'+' * (step > 0 and case.problem.n_classes == 2)}{number(step * furthest)}", percent(share)]
        for name, step, share in case.steps().iloc[:MOST_LISTED].itertuples()
    ]


def _score_rows(audit: Audit, analysis: Analysis | None) -> list[list[str]]:
    entries = [("Training rows" if audit.on_training_rows else "These rows", audit.scores, audit.performance)]
    if analysis and analysis.comparison and analysis.test_performance:
        tested = reversed(analysis.comparison.scores.items())
        entries += [(f"Test rows, {name}", scores, analysis.test_performance) for name, scores in tested]
    return [
        [
            f"{name} (weighted)" if rows.weighted else name,
            percent(1 - scores.ccr),
            percent(rows.baseline),
            number(scores.log_loss),
            number(scores.cvar),
            "" if scores.auc is None else f"{scores.auc:.3f}",
        ]
        for name, scores, rows in entries
    ]


def _attack_rows(audit: Audit) -> list[list[str]]:
    return [
        [
            phrases.weighted(name, audit.problem),
            number(case.cost, 6),
            number(case.value, 6),
            number(case.supremum, 6, UP),
            phrases.gap(case.shortfall),
        ]
        for name, case in (
            ("error rate" if audit.decision.counts_errors else "cost per row", audit.worst_error),
            ("log-loss", audit.worst_loss),
        )
    ]


def _exceeded(analysis: Analysis | None) -> set[str]:
    """The upper bounds on the error rate that the test rows break."""
    return {
        check.bound
        for check in (analysis.bound_checks if analysis else ())
        if check.measure == "error" and check.verdict == "broken" and check.observed > check.upper
    }


def render(result: Analysis | Audit, source: str | None = None) -> str:
    """The page as text. ``source`` is the name under which it speaks of the data."""
    if isinstance(result, Audit):
        analysis, audit = None, result
    elif hasattr(type(result), "audit"):
        analysis, audit, source = result, result.audit, source or result.source
    else:
        raise InputError(
            f"A report is made from the result of analyse or audit, not a {type(result).__name__}."
        )
    problem, saved, encoding = audit.problem, audit.model, audit.encoding
    effects = coefficients.Contrasts.of(problem, encoding).effects(problem, audit.coef)
    guarantee, timing = analysis and analysis.guarantee, result.timing
    digits = coefficients.digits_for(saved.certificate.get("gap") if saved else None)
    return _template().render(
        audit=audit,
        analysis=analysis,
        main=result,
        even_loss=math.log(problem.n_classes),
        many=problem.n_classes > 2,
        SECTIONS={name: link for name, link in SECTIONS.items() if name != "drift" or result.drift},
        validation=result.validation,
        validated=validation_phrases.ROWS[result.validation.source] if analysis else audit.rows_name,
        two_balls=result.problem.ball != problem.ball and problem.radius > 0,
        source=source,
        notes=result.notes,
        version=VERSION,
        model=saved,
        label=saved and saved.schema.label.column,
        read=audit.sample and audit.sample.to_dict(),
        encoding=encoding,
        scaled=bool((encoding.scale != 1).any()),
        certificate=saved and saved.certificate,
        selection=analysis and analysis.selection,
        comparison=analysis and analysis.comparison,
        tested=analysis and analysis.test_performance,
        exceeded=_exceeded(analysis),
        guarantee=guarantee,
        weighted=partial(phrases.weighted, problem=problem),
        confidence=guarantee and f"{100 * guarantee.confidence:g}%",
        pictures=_pictures(audit, analysis, effects),
        intercepts=coefficients.intercepts(encoding, audit.coef, audit.intercept, digits),
        coefficient_table=coefficients.table(
            problem, encoding, audit.coef, MOST_LISTED, digits, analysis.intervals if analysis else None
        ),
        scores=_score_rows(audit, analysis),
        step_rows=_step_rows,
        attacks=_attack_rows(audit),
        timings=[[phase, f"{seconds:.3f}"] for phase, seconds in [*timing.items(), ("total", timing.total)]],
    )


def write_report(result: Analysis | Audit, path: StrPath, *, source: str | None = None) -> None:
    """Write the result of ``analyse`` or ``audit`` as one HTML page, which needs no network and no script."""
    page = render(result, source)
    with atomic_path(path) as scratch:
        scratch.write_text(page, encoding="utf-8")
