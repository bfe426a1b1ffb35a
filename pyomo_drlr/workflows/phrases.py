"""Numbers, and the adversary's doings, in the words that the page, the notebook and the terminal share."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from scipy.special import expit

from ..support.wording import number, percent

if TYPE_CHECKING:
    from ..core.problem import Problem
    from ..core.scenario import WorstCase
    from .auditing import Audit

NORMS = {
    1: "the changes in a row's features add up",
    2: "the straight-line distance between the row's old and new features",
    math.inf: "only the largest change in a row's features counts",
}
STATUSES = {
    "optimal": "the gap is within the tolerance",
    "unattained": "some rows are separable, so the best loss is only approached, by ever larger coefficients",
    "edited": "the solver converged on an edited model, which the certificate does not cover",
    "uncertified": "the gap exceeds the tolerance",
    "no_optimum": "the classes are separable, so without a radius no optimum exists",
}
TIPPING_HEADINGS = ["Worst-case error", "Smallest radius", "Against this radius"]


def gap(value: float) -> str:
    """A small difference. One that rounding has made negative is 0."""
    return f"{value:.1e}" if value > 0 else "0"


def odds_ratio(coefficient: float) -> str:
    """exp(coefficient), with digits enough to show how it differs from 1."""
    if abs(coefficient) > 700:
        return f"e^{number(coefficient)}"
    digits = 3 - math.floor(math.log10(abs(coefficient))) if 1e-9 < abs(coefficient) < 0.1 else 4
    return number(math.exp(coefficient), digits)


def budget(problem: Problem) -> str:
    """What the radius and kappa let the adversary do."""
    if problem.radius == 0:
        return "The radius is 0, so the adversary can change nothing."
    moves = f"move the rows by {number(problem.radius)} on average"
    if problem.kappa == math.inf:
        return f"The adversary may {moves}, a few of them far or all of them a little. It may flip no labels."
    flips = percent(min(problem.radius / problem.kappa, 1.0))
    return f"The adversary may {moves}, or flip the labels of {flips} of them, or do some of each."


def tipping_rows(audit: Audit) -> list[list[str]]:
    """Error rates, each with the smallest radius that reaches it, and that as a multiple of the audit's."""
    radius = audit.problem.radius
    return [
        [percent(error), "out of reach", ""]
        if needed == math.inf
        else [percent(error), number(needed), f"{number(needed / radius, 2)} times" if radius else ""]
        for error, needed in audit.tipping_points.items()
    ]


def performance(audit: Audit) -> str:
    return (
        f"The classifier gets {percent(audit.risk.empirical)} of these rows wrong. Always answering the "
        f"commoner class would get {percent(audit.baseline)} wrong."
    )


def bounds(audit: Audit) -> str:
    """The range of the error rate and of the log-loss over the ball."""
    return (
        f"Whatever the adversary does, the error rate stays between {percent(audit.risk.best)} and "
        f"{percent(audit.risk.worst)}, and the mean log-loss (lower is better), now "
        f"{number(audit.scores.log_loss, 4)}, stays at or below {number(audit.worst_loss.supremum, 4)}."
    )


def breaking_point(audit: Audit) -> str:
    """The shift that makes the classifier no better than a constant answer."""
    needed = audit.curve.radius_for(audit.baseline)
    if audit.baseline == 0:
        return "These rows are all of one class, so they test the classifier on that class alone."
    if needed == 0:
        return "Even without a shift, the classifier is right no more often than that constant answer."
    if needed == math.inf:
        return f"No shift can push the error rate up to {percent(audit.baseline)}."
    return (
        f"It takes a radius of {number(needed)} to push the error rate up to the {percent(audit.baseline)} "
        "of always answering the commoner class."
    )


def change_table(audit: Audit, case: WorstCase, limit: int) -> tuple[list[str], list[list[str]]]:
    """The headings and first rows of a table of the attack: three columns of text, then numbers."""
    changes, points = case.changes(limit), case.attacked[:limit]
    lines = None if audit.sample is None else audit.sample.lines
    columns = {
        "Row (from 0)" if lines is None else str(lines.name or "index").capitalize(): [
            str(row) for row in (changes.index if lines is None else lines[changes.index])
        ],
        "Label": [str(label) for label in changes["label_before"]],
        "Attack": [
            action.replace("flip", f"flip to {label}")
            + ("" if share == 1 else f", {percent(share)} of the row")
            for action, label, share in zip(
                changes["action"].astype(str),
                changes["label"],
                changes["weight"] / case.problem.weights[changes.index],
                strict=True,
            )
        ],
        "Chance of its label": [
            f"{percent(expit(before))} to {percent(expit(after))}"
            for before, after in changes[["margin_before", "margin"]].clip(-30, 30).to_numpy()
        ],
        "Share of the budget": [percent(min(cost / case.problem.radius, 1.0)) for cost in changes["cost"]],
    }
    headings, cells = list(columns), list(columns.values())
    if (moved := changes["distance"].to_numpy() > 0).any():
        feature = int((case.direction * case.coef).argmax())
        traces = zip(moved, *case.trace(feature, points), strict=True)
        headings[3:3] = ["Distance", case.problem.feature_names[feature]]
        cells[3:3] = [
            [number(distance) if distance else "" for distance in changes["distance"]],
            [_shift(before, after) if goes else "" for goes, before, after in traces],
        ]
    return headings, [list(row) for row in zip(*cells, strict=True)]


def _shift(before: float, after: float) -> str:
    """Two values, with two digits of their difference and none of the rounding noise of decoding."""
    places = 1 - math.floor(math.log10(abs(after - before) or 1.0))
    return " to ".join(f"{round(float(value), max(places, 0)) + 0.0:,.12g}" for value in (before, after))
