"""An audit as text for the terminal."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..core.results import STRESS_TEST
from ..support.text import paragraph, table
from ..support.wording import number, percent
from ..workflows import phrases

if TYPE_CHECKING:
    from ..workflows.auditing import Audit

LISTED_ROWS = 5


def _parts(audit: Audit) -> Iterator[list[str]]:
    problem, risk, scores = audit.problem, audit.risk, audit.scores
    if audit.sample is not None:
        yield paragraph(f"Read {audit.sample.summary()}.")
    yield paragraph(phrases.performance(audit), "" if scores.auc is None else f"Its AUC is {scores.auc:.3f}.")
    ball = f"Radius {problem.radius:g}, kappa {problem.kappa:g}, norm {problem.norm:g}."
    yield paragraph(ball, phrases.budget(problem))
    yield table(
        [
            ["", "Best case", "These rows", "Worst case"],
            ["Error rate", percent(risk.best), percent(risk.empirical), percent(risk.worst)],
            ["Log-loss", "", number(scores.log_loss, 4), number(audit.worst_loss.supremum, 4)],
        ]
    )
    yield paragraph(STRESS_TEST, phrases.breaking_point(audit))
    if audit.tipping_points:
        yield table([phrases.TIPPING_HEADINGS, *phrases.tipping_rows(audit)], left=0)
    for case in (audit.worst_error, audit.worst_loss):
        yield paragraph(case.describe(), case.describe_moves())
        if len(case.attacked):
            headings, rows = phrases.change_table(audit, case, LISTED_ROWS)
            rest = len(case.attacked) - len(rows)
            yield table([headings, *rows], left=3) + [f"and {rest:,} more"] * bool(rest)


def audit_text(audit: Audit) -> str:
    return "\n\n".join("\n".join(lines) for lines in _parts(audit))
