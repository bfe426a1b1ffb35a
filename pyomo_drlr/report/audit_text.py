"""An audit as text for the terminal. Each section is a function that yields blocks of lines."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..core.results import STRESS_TEST
from ..support.text import paragraph, table
from ..support.wording import DOWN, UP, number, option, percent
from ..workflows import attack_table, ball_phrases, phrases, segments
from .terminal import drift_lines, short_table, validation_lines

if TYPE_CHECKING:
    from ..workflows.auditing import Audit

LISTED_ROWS = 5
LISTED_SEGMENTS = 40


def _rows(audit: Audit) -> Iterator[list[str]]:
    if audit.sample is not None:
        yield paragraph(f"Read {audit.sample.summary()}.")
    yield validation_lines(audit, audit.rows_name, audit.performance.weighted)
    rule = phrases.decision(audit.decision, audit.problem.classes[1])
    yield paragraph(rule, phrases.performance(audit.performance))
    yield from map(paragraph, audit.warnings)
    if audit.drift:
        yield drift_lines(audit)


def _segments(audit: Audit) -> Iterator[list[str]]:
    if audit.by is not None:
        rest = max(len(audit.by) - LISTED_SEGMENTS, 0)
        more = f"{rest:,} more are in {option('json')}." * bool(rest)
        remarks = paragraph(more, segments.key(audit.by), phrases.weights_remark(audit.problem))
        yield short_table(*segments.table(audit.by, LISTED_SEGMENTS)) + remarks


def _bounds(audit: Audit) -> Iterator[list[str]]:
    problem, risk = audit.problem, audit.risk
    yield paragraph(f"Radius {ball_phrases.size(problem)}.", audit.ball_text)
    errors = percent(risk.best, DOWN), percent(risk.empirical), percent(risk.worst, UP)
    losses = "", number(audit.scores.log_loss, 4), number(audit.worst_loss.supremum, 4, UP)
    yield table(
        [
            ["", "Best case", "These rows", "Worst case"],
            [phrases.weighted("Error rate", problem), *errors],
            *([name, "", *figures] for name, *figures in phrases.error_table(audit)),
            [phrases.weighted("Log-loss", problem), *losses],
        ]
    )
    yield paragraph(
        phrases.errors_apart(problem), phrases.safe_side(risk), STRESS_TEST, phrases.breaking_point(audit)
    )


def _tipping_points(audit: Audit) -> Iterator[list[str]]:
    headings, rows = phrases.tipping_table(audit)
    if rows:
        yield table([headings, *rows], left=0)


def _attacks(audit: Audit) -> Iterator[list[str]]:
    for case in (audit.worst_error, audit.worst_loss):
        yield paragraph(case.describe(), case.describe_moves())
        if len(case.attacked):
            headings, rows, texts = attack_table.change_table(audit, case, LISTED_ROWS)
            rest = len(case.attacked) - len(rows)
            yield table([headings, *rows], left=texts) + [f"and {rest:,} more"] * bool(rest)


SECTIONS = (_rows, _segments, _bounds, _tipping_points, _attacks)


def audit_text(audit: Audit) -> str:
    return "\n\n".join("\n".join(lines) for section in SECTIONS for lines in section(audit))
