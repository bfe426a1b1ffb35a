"""The sentences and tables that the HTML report, the notebook and the terminal share."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.decision import Decision
from ..core.results import PAPER_MACHINE, PAPER_ROWS, RiskBounds, Solution
from ..support.wording import DOWN, UP, counted, number, option, percent, quoted, rounded
from .performance import is_weighted

if TYPE_CHECKING:
    from ..core.problem import Problem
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
ERRORS_APART = "False alarms and missed positives are shares of all rows, each under its own worst shift."
RADIUS_ESTIMATED = "The radius was estimated from all the rows, without cross-validation."
STATUSES = {
    "optimal": "the gap is within the tolerance",
    "unattained": "some rows are separable, so the best loss is only approached, by ever larger coefficients",
    "edited": "the solver converged on an edited model, which the certificate does not cover",
    "feasible": "the solver stopped at a limit on an edited model, and this is the best point that it found",
    "uncertified": "the gap exceeds the tolerance",
    "no_optimum": "columns that the ball does not hold back separate the classes, so no optimum exists",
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


def kappa_remark(analysis: Analysis) -> str:
    """Where kappa comes from, if cross-validation was free to allow label flips and did not."""
    if analysis.settings.kappa != "cv" or not analysis.selection or analysis.selection.kappa < math.inf:
        return ""
    if analysis.selection.kappas.min() < math.inf:
        reason = "Label flips did not help."
    elif analysis.problem.n_classes > 2:
        reason = "Label flips were not tried, which is the default with more than two classes."
    else:
        reason = "Label flips were not tried, since nothing suggested that labels are wrong."
    if analysis.problem.kappa < math.inf:
        return (
            f"{reason} Kappa is {analysis.problem.kappa:g}, at which no flip pays on these rows. "
            "The classifier and its error range are those of kappa inf."
        )
    if analysis.solution.coef.any():
        return f"{reason} Kappa inf rules them out."
    return f"{reason} With every coefficient 0, only kappa inf rules them out."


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
        f"The classifier gets {share_of(of.error, rows, of.weighted)} wrong. Always {of.constant_answer} "
        f"would get {share_of(of.baseline, 'them', of.weighted)} wrong. {constant_cost(of)}"
    ).strip()


def constant_cost(of: Performance) -> str:
    """The cost of the errors, if they have costs, beside that of a constant answer."""
    if of.cost is None or of.baseline_cost is None:
        return ""
    return (
        f"The classifier's errors cost {number(of.cost)} per row{' (weighted)' * of.weighted}, against "
        f"{number(of.baseline_cost)} for always giving the cheaper answer."
    )


def decision(of: Decision, positive: Any) -> str:
    """The threshold and the costs of errors, unless they are the usual ones."""
    costs = "A false alarm costs {:g}, and a missed positive {:g}. ".format(*of.error_costs)
    rule = f"The classifier answers {quoted(positive)} where its probability is above {of.threshold:.4g}."
    return "" if of == Decision() else costs * (not of.counts_errors) + rule


def class_warnings(of: Performance, noun: str = "row") -> list[str]:
    """A warning for each class that the classifier misses."""
    return [
        f"Warning: the classifier catches {'almost ' if one.right else ''}none of the class "
        f"{quoted(one.label)}: {one.right:,} of {counted(one.rows, noun)}"
        + (f" ({percent(one.recall)}, weighted)" if of.weighted and one.right else "")
        + ". The overall error rate hides this."
        for one in of.missed_classes
    ]


def safe_side(risk: RiskBounds) -> str:
    """The label of a range that holds, but that no adversary may reach."""
    if risk.exact:
        return ""
    if risk.false_positives is None:  # there are more than two classes
        return "The worst case is exact. The best case is on the safe side: the true one may be higher."
    return "The error bounds are on the safe side: the true range may be a little narrower."


def errors_apart(problem: Problem) -> str:
    return ERRORS_APART if problem.n_classes == 2 else ""


def error_table(result: Analysis | Audit) -> list[list[str]]:
    """For each kind of error, and for their cost: the figure on the rows as they are, and the worst case."""
    risk, cost = result.risk, result.cost
    if result.problem.n_classes > 2:
        return []
    rows: list[Any] = [
        ("False alarms", percent, risk.false_positives, risk.worst_false_positives),
        ("Missed positives", percent, risk.false_negatives, risk.worst_false_negatives),
        *([("Cost per row", number, cost.empirical, cost.worst)] if cost else []),
    ]
    return [
        [weighted(name, result.problem), write(now), write(worst, rounding=UP)]
        for name, write, now, worst in rows
    ]


def comparison_key(analysis: Analysis) -> str:
    """What the compared fits are, and why two of them are the same if they are."""
    assert analysis.comparison is not None and analysis.test is not None
    fits, test = analysis.comparison.solutions, analysis.test
    key = "DRLR is this fit, LR is plain logistic regression, and RLR is regularised regression."
    if fits["RLR"].coef is fits["DRLR"].coef:
        key += " RLR and DRLR are the same classifier here: they differ only in label flips, and it has none."
    elif not fits["DRLR"].radius:
        key += " LR and DRLR are the same problem here, since the radius is 0."
    elif not (fits["RLR"].coef.any() or fits["DRLR"].coef.any()):
        key += " RLR and DRLR both ignore the features here: at their radii, every coefficient is 0."
    elif np.allclose(fits["RLR"].coef, fits["DRLR"].coef, rtol=1e-3, atol=1e-4):
        key += " RLR and DRLR all but agree here, since label flips hardly pay at this kappa."
    if analysis.drift and (before := analysis.drift.unadapted):
        loss = test.weights @ test.loss(test.margins(before.coef, before.intercept))
        key += f" Both RLR and DRLR are adapted. Without adapting, this fit's log-loss would be {loss:.4f}."
    return key


def bounds(audit: Audit, fit: Analysis | None = None) -> str:
    """The range of the error rate and of the log-loss over the audit's ball, or over that of its ``fit``."""
    problem, risk = audit.problem, (fit or audit).risk
    return (
        f"Whatever the adversary does, the {weighted('error rate', problem)} stays between "
        f"{error_range(risk.best, risk.worst, 'and')}, and the {weighted('mean', problem)} "
        f"log-loss (lower is better), now {number(audit.scores.log_loss, 4)}, stays at or below "
        f"{number(fit.solution.objective if fit else audit.worst_loss.supremum, 4, UP)}. {safe_side(risk)}"
    ).strip()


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
        else "the bound for new data"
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
    if (cost := audit.performance.baseline_cost) is None:
        baseline, shown, measure, constant = (
            audit.baseline,
            percent(audit.baseline),
            "error rate",
            audit.performance.constant_answer,
        )
    else:
        baseline, shown, measure, constant = cost, number(cost), "cost per row", "giving the cheaper answer"
    needed, rate = audit.aim.radius_for(baseline), weighted(measure, audit.problem)
    if audit.baseline == 0:
        return "These rows are all of one class, so they test the classifier on that class alone."
    if needed == 0 and cost is None and audit.decision.cutoff:
        return (
            f"At this threshold the classifier errs no less often than always {constant}. "
            f"To judge it by what its errors cost, give {option('error_costs')}."
        )
    if needed == 0:
        return f"Even without a shift, the classifier does no better than always {constant}."
    if needed == math.inf:
        return f"No shift can push the {rate} up to {shown}."
    return (
        f"It takes a radius of {_at_least(needed, 3)} to push the {rate} up to the {shown} "
        f"of always {constant}."
    )
