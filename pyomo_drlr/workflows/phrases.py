"""The sentences and tables that the HTML report, the notebook and the terminal share."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from scipy.special import expit

from ..core.results import PAPER_MACHINE, PAPER_ROWS, Solution
from ..support.wording import DOWN, UP, counted, number, percent, quoted, rounded
from .performance import is_weighted

if TYPE_CHECKING:
    from ..core.problem import Problem
    from ..core.scenario import WorstCase
    from .analysis.result import Analysis
    from .auditing import Audit
    from .performance import BoundCheck, Performance

NORMS = {
    1: "the changes in a row's features add up",
    2: "the straight-line distance between the row's old and new features",
    math.inf: "only the largest change in a row's features counts",
}
EQUATIONS = {
    "(2)": "plain logistic regression",
    "(3)": "regularised regression: features move, and no label flips",
    "(7)": "robust regression: features move, and labels may flip",
}
STATUSES = {
    "optimal": "the gap is within the tolerance",
    "unattained": "some rows are separable, so the best loss is only approached, by ever larger coefficients",
    "edited": "the solver converged on an edited model, which the certificate does not cover",
    "feasible": "the solver stopped at a limit on an edited model, and this is the best point that it found",
    "uncertified": "the gap exceeds the tolerance",
    "no_optimum": "the classes are separable, so without a radius no optimum exists",
}


def gap(value: float) -> str:
    """A gap or a shortfall, rounded up."""
    return f"{rounded(value, 2, UP):.1e}" if value else "0"


def weighted(noun: str, problem: Problem) -> str:
    """The name of a figure of the problem's rows, with "weighted" before it if their weights differ."""
    if not is_weighted(problem):
        return noun
    return f"Weighted {noun.lower()}" if noun == noun.capitalize() else f"weighted {noun}"


def weights_remark(problem: Problem) -> str:
    return "These figures are weighted." if is_weighted(problem) else ""


def share_of(share: float, rows: str, by_weight: bool) -> str:
    return f"{percent(share)} of {rows}{' (weighted)' if by_weight else ''}"


def error_range(lower: float, upper: float, between: str = "to") -> str:
    return f"{percent(lower, DOWN)} {between} {percent(upper, UP)}"


def budget(problem: Problem) -> str:
    """What the radius and kappa let the adversary do."""
    if problem.radius == 0:
        return "The radius is 0, so the adversary can change nothing."
    moves = f"move the rows by {number(problem.radius, 6)} on {weighted('average', problem)}"
    if problem.kappa == math.inf:
        return f"The adversary may {moves}, a few of them far or all of them a little. It may flip no labels."
    flips = share_of(min(problem.radius / problem.kappa, 1.0), "them", is_weighted(problem))
    return f"The adversary may {moves}, or flip the labels of {flips}, or do some of each."


def kappa_remark(analysis: Analysis) -> str:
    """Where kappa comes from, if cross-validation was free to allow label flips and did not."""
    if analysis.settings.kappa != "cv" or not analysis.selection or analysis.selection.kappa < math.inf:
        return ""
    if analysis.problem.kappa == math.inf:
        return "Label flips did not help. With every coefficient 0, only kappa inf rules them out."
    return (
        f"Label flips did not help, so kappa is {analysis.problem.kappa:g}, at which no flip pays on these "
        "rows. The classifier and its error range are those of kappa inf."
    )


def lambda_remark(solution: Solution) -> str:
    binds = "binds" if solution.norm_binds else "does not bind"
    return f"the slope in the radius; the norm constraint {binds}"


def solve_time_table(analysis: Analysis) -> tuple[list[str], list[list[str]]]:
    """The headings and rows of a table of solve times: two columns of text, then seconds."""
    headings = ["Problem", "Solver", f"Here, {counted(analysis.problem.n_rows, 'row')}"]
    rows = [
        [
            f"{'risk bounds' if timed.equation == '(10)' else 'fit'} {timed.equation}",
            timed.solver + ("" if timed.status == "optimal" else f" ({timed.status.replace('_', ' ')})"),
            f"{timed.seconds:.3f}",
            *([f"{timed.paper_seconds:g}"] if analysis.beside_paper else []),
        ]
        for timed in analysis.solve_times
    ]
    return headings + [f"Paper, {PAPER_ROWS:,} rows, {PAPER_MACHINE}"] * analysis.beside_paper, rows


def tipping_table(audit: Audit) -> tuple[list[str], list[list[str]]]:
    """The headings and rows of a table of error rates, each with the smallest radius that reaches it."""
    radius = audit.problem.radius
    headings = [weighted("Worst-case error", audit.problem), "Smallest radius", "Against this radius"]
    return headings, [
        [percent(error), "out of reach", ""]
        if needed == math.inf
        else [
            percent(error),
            _at_least(needed, 3),
            f"{_at_least(needed / radius, 2)} times" if radius else "",
        ]
        for error, needed in audit.tipping_points.items()
    ]


def _at_least(radius: float, digits: int) -> str:
    return number(radius, digits, DOWN)


def performance(of: Performance, rows: str = "these rows") -> str:
    """The error rate, beside the baseline of the same rows."""
    return (
        f"The classifier gets {share_of(of.error, rows, of.weighted)} wrong. Always answering the commoner "
        f"class would get {share_of(of.baseline, 'them', of.weighted)} wrong."
    )


def class_warnings(of: Performance, noun: str = "row") -> list[str]:
    """A warning for each class that the classifier misses."""
    return [
        f"Warning: the classifier catches {'almost ' if one.right else ''}none of the class "
        f"{quoted(one.label)}: {one.right:,} of {counted(one.rows, noun)}"
        + (f" ({percent(one.recall)}, weighted)" if of.weighted and one.right else "")
        + ". The overall error rate hides this."
        for one in of.missed_classes
    ]


def bounds(audit: Audit) -> str:
    """The range of the error rate and of the log-loss over the ball."""
    problem = audit.problem
    return (
        f"Whatever the adversary does, the {weighted('error rate', problem)} stays between "
        f"{error_range(audit.risk.best, audit.risk.worst, 'and')}, and the {weighted('mean', problem)} "
        f"log-loss (lower is better), now {number(audit.scores.log_loss, 4)}, stays at or below "
        f"{number(audit.worst_loss.supremum, 4, UP)}."
    )


def bound_remark(check: BoundCheck, analysis: Analysis) -> str:
    """What to say beside a bound that the test rows are outside of."""
    assert analysis.test is not None
    name, write = ("error rate", percent) if check.measure == "error" else ("log-loss", number)
    side = "above" if check.observed > check.upper else "below"
    limit = write(check.upper, rounding=UP) if side == "above" else write(check.lower, rounding=DOWN)
    in_ball = check.bound == "ball"
    bound = (
        f"the {'worst' if side == 'above' else 'best'} case in the ball"
        if in_ball
        else "the calibrated bound"
    )
    figure = f"{weighted(name, analysis.test)}, {write(check.observed)}, is {side} {bound}, {limit},"
    if check.verdict == "within_noise":
        rows = counted(analysis.test.n_rows, "row")
        return f"The test rows' {figure} but within the sampling noise of {rows}."
    if is_weighted(analysis.problem) and not is_weighted(analysis.test):
        cause = "The bound is weighted and the test rows are not, which may be the cause."
    elif in_ball:
        cause = "The ball does not cover them: the data have shifted further, or the model overfits."
    else:
        cause = "They probably come from another source than the training rows, so do not rely on the bound."
    return f"Warning: the test rows break a bound. Their {figure} by more than sampling noise. {cause}"


def breaking_point(audit: Audit) -> str:
    """The shift that makes the classifier no better than a constant answer."""
    needed, rate = audit.curve.radius_for(audit.baseline), weighted("error rate", audit.problem)
    if audit.baseline == 0:
        return "These rows are all of one class, so they test the classifier on that class alone."
    if needed == 0:
        return "Even without a shift, the classifier does no better than always answering the commoner class."
    if needed == math.inf:
        return f"No shift can push the {rate} up to {percent(audit.baseline)}."
    return (
        f"It takes a radius of {_at_least(needed, 3)} to push the {rate} up to the {percent(audit.baseline)} "
        "of always answering the commoner class."
    )


def attack(case: WorstCase) -> str:
    """What the adversary does, and what that achieves."""
    return f"{case.describe()} {weights_remark(case.problem)}".strip()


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
