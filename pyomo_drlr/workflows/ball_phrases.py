"""A ball in words: what the adversary may change, at what cost, and how much that is in the file's units."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ..core.boundary import leads
from ..support.wording import listed, names, number, quoted
from .by_column import ball_facts, categories_of, signed_features, with_costs
from .coefficients import effects, influences
from .performance import is_weighted
from .phrases import share_of, weighted

if TYPE_CHECKING:
    from ..core.arrays import Vector
    from ..core.problem import Problem
    from ..tables.encoding.mapping import Encoding

MOST_KAPPAS = 6  # listed by class; of more, the range is given


def _cheapest_flips(problem: Problem) -> Vector:
    """For each class, the least cost of changing the label of one of its rows."""
    return leads(problem.ball.flip_matrix(problem.n_classes), np.arange(problem.n_classes))


def kappa(problem: Problem) -> str:
    costs = _cheapest_flips(problem)
    by_pair = (problem.ball.flip_matrix(problem.n_classes) > costs[:, None]).any()
    if by_pair or costs.min() == costs.max() or len(costs) > MOST_KAPPAS:
        return problem.ball.kappa_text
    *first, last = (
        f"{cost:g} for {quoted(label)}" for cost, label in zip(costs, problem.classes, strict=True)
    )
    return f"{', '.join(first)} and {last}"


def size(problem: Problem) -> str:
    """The radius, kappa and norm, to follow the word "radius"."""
    return f"{problem.radius:g}, kappa {kappa(problem)}, norm {problem.norm:g}"


def budget(problem: Problem) -> str:
    """What the radius and kappa let the adversary do."""
    if problem.radius == 0:
        return "The radius is 0, so the adversary can change nothing."
    moves = f"move the rows by {number(problem.radius, 6)} on {weighted('average', problem)}"
    kappas = _cheapest_flips(problem)
    if not problem.ball.allows_flips:
        return f"The adversary may {moves}, a few of them far or all of them a little. It may flip no labels."
    flips = share_of(min(problem.radius / min(kappas), 1.0), "them", is_weighted(problem))
    if min(kappas) < max(kappas):
        flips = f"up to {flips}, most cheaply in the class {quoted(problem.classes[int(np.argmin(kappas))])}"
    return f"The adversary may {moves}, or flip the labels of {flips}, or do some of each."


def in_file_units(problem: Problem, encoding: Encoding, coef: Vector) -> str:
    """The whole radius spent on one column: the most influential number, or category."""
    ball, influence = problem.ball, influences(effects(problem, coef))
    if ball.radius == 0 or (ball.costs is not None and ball.costs.ndim == 2):
        return ""
    columns = {j: name for name, span in encoding.spans.items() for j in span}
    costs, examples = np.ones(problem.n_features) if ball.costs is None else ball.costs, []
    moving = np.intersect1d(np.arange(problem.n_features)[ball.metric.moving], encoding.number_features)
    if measures := [j for j in moving.tolist() if columns[j] not in encoding.binary]:
        j = max(measures, key=influence.__getitem__)
        examples.append(
            f"moving every {quoted(columns[j])} by {number(ball.radius / costs[j] * encoding.scale[j], 2)}"
        )
    whole = ball if ball.categories else with_costs(ball, encoding, {}, True)
    if levels := [one.columns for one in whole.categories if whole.costs[one.columns[0]] < math.inf]:
        j = max(levels, key=lambda block: influence[list(block)].max())[0]
        rows = share_of(min(ball.radius / whole.costs[j], 1.0), "the rows", is_weighted(problem))
        examples.append(f"changing {quoted(columns[j])} in {rows}")
    return f"The radius is as much as {', or '.join(examples)}." if examples else ""


def costs(problem: Problem, encoding: Encoding) -> str:
    """The columns whose cost is not 1."""
    if problem.costs is not None and problem.costs.ndim == 2:
        return "Moves are priced by a matrix of costs."
    facts = ball_facts(problem, encoding)
    unusual = sorted(facts["costs"].items(), key=lambda item: -abs(math.log(item[1] or 1e-300)))
    frozen, others = facts["frozen"], [f"{quoted(name)} {cost:.3g}" for name, cost in unusual]
    sentences = [f"The adversary cannot change {names(frozen)}."] * bool(frozen)
    sentences += [f"Costs of a change, where 1 is usual: {listed(others, 5)}."] * bool(others)
    return " ".join(sentences)


def categories(problem: Problem, encoding: Encoding) -> str:
    """Which of the two balls this is. Where no category can change, they are the same."""
    if problem.ball.changes_levels:
        return "Categories change whole."
    frozen = set(problem.ball.frozen.tolist())
    if problem.radius > 0 and any(one.columns[0] not in frozen for one in categories_of(encoding)):
        reason = ": whole changes need two classes" * (problem.n_classes > 2)
        return f"Categories may move by fractions, as numbers do{reason}."
    return ""


def described(problem: Problem, encoding: Encoding, coef: Vector) -> str:
    """All that a reader needs to know of the ball, beside its size."""
    rules = [costs(problem, encoding), categories(problem, encoding)] if problem.radius else []
    return " ".join(filter(None, [budget(problem), *rules, in_file_units(problem, encoding, coef)]))


def constraints(problem: Problem, coef: Vector) -> str:
    """The signs that the fit was held to, and the coefficients that they keep at 0."""
    if not problem.constraints:
        return ""
    signed = dict(zip(("rise", "fall"), signed_features(problem).values(), strict=True))
    signs = ", and ".join(f"only {way} with {names(which)}" for way, which in signed.items() if which)
    held = [problem.feature_names[j] for j in problem.constraints.bounded if coef[j] == 0]
    return f"The probability may {signs}." + f" The coefficient is 0 for {names(held)}." * bool(held)
