"""Categories that change level whole, as constraints of a model.

An attack sets some of a row's categories to their worst level, and may flip its label. There are too many
attacks to list, so a model starts with a few, and ``solve`` adds those that matter. Each is indexed by its
row, the label that it leaves, and the categories that it changes: (12, -1, '0 3').
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyomo.core as pyo
import scipy.sparse as sp

from ..core.categories import Copies
from ..core.problem import Problem
from .coefficients import linear
from .parameters import flip_cost

Attack = tuple[int, int, str]
FIRST_ATTACKS = 2  # that a new model has, one for each class


def add_categories(model: Any, problem: Problem) -> None:
    categories, costs = problem.ball.categories, problem.ball.category_costs.tolist()
    levels = [category.levels for category in categories]
    columns = [np.array(category.columns) for category in categories]
    X = sp.csr_array(problem.X)
    model.attacked_sample = sample_digest(problem)
    model.categories = pyo.Set(
        initialize=[g for g, cost in enumerate(costs) if cost < np.inf], doc="those that can change level"
    )
    model.levels = pyo.Set(initialize=[(g, k) for g in model.categories for k in range(len(levels[g]))])
    model.attacks = pyo.Set(dimen=3, doc="row, label and changed categories; solve adds those that matter")
    model.lowest = pyo.Var(model.categories, doc="at most the category's part of the score, at any level")
    model.highest = pyo.Var(model.categories, doc="at least that part")
    model.attacked_margin = pyo.Var(model.attacks, initialize=0.0, doc="m after the attack")

    def part(g: int, values: Any) -> Any:
        return linear(values[values != 0], columns[g][values != 0], model.beta)

    @model.Constraint(model.levels, doc="a level's part - lowest >= 0")
    def above_lowest(model: Any, g: int, k: int) -> Any:
        return part(g, levels[g][k]) - model.lowest[g] >= 0

    @model.Constraint(model.levels, doc="highest - a level's part >= 0")
    def below_highest(model: Any, g: int, k: int) -> Any:
        return model.highest[g] - part(g, levels[g][k]) >= 0

    @model.Constraint(model.attacks, doc="the worst part replaces the row's own, in each changed category")
    def attack_definition(model: Any, i: int, label: int, changed: str) -> Any:
        row, entries = np.zeros(X.shape[1]), slice(X.indptr[i], X.indptr[i + 1])
        row[X.indices[entries]] = X.data[entries]
        worst = model.lowest if label > 0 else model.highest
        shift = pyo.quicksum(worst[g] - part(g, row[columns[g]]) for g in _numbers(changed))
        score = float(problem.y[i]) * model.margin[i] + shift
        return model.attacked_margin[i, label, changed] == label * score

    @model.Constraint(model.attacks, doc="l(attacked m) - lambda (the attack's cost) <= s")
    def attacked(model: Any, i: int, label: int, changed: str) -> Any:
        cost = sum(costs[g] for g in _numbers(changed))
        if label != problem.y[i]:
            cost = cost + flip_cost(model, problem.y[i])
        loss = problem.loss.expression(model.attacked_margin[i, label, changed], pyo)
        return loss - cost * model.lam <= model.s[i]

    # One row of each class, with every category changed, keeps all these variables bounded.
    heaviest = [int((problem.weights * (problem.y == y)).argmax()) for y in (-1, 1)]
    everything = " ".join(map(str, model.categories))
    add_attacks(model, [(i, int(problem.y[i]), everything) for i in heaviest])


def add_attacks(model: Any, attacks: Iterable[Attack]) -> int:
    """Add those that are new, and count them."""
    before = len(model.attacks)
    for attack in attacks:
        if attack not in model.attacks and attack[0] in model.rows:
            model.attacks.add(attack)
            for constraint in (model.attack_definition, model.attacked):
                constraint[attack] = constraint.rule(model, attack)
    return len(model.attacks) - before


def has_attacks(model: Any) -> bool:
    return hasattr(model, "attacked_sample")


def sample_digest(problem: Problem) -> bytes:
    """Stands for all that the attacks depend on, apart from the model's parameters."""
    X, ball = sp.csr_array(problem.X).sorted_indices(), problem.ball
    arrays = X.data, X.indices, X.indptr, problem.y, problem.weights > 0, ball.category_costs
    return digest([repr(ball.categories), *(part.astype(float).tobytes() for part in arrays)])


def digest(parts: Iterable[Any]) -> bytes:
    return hashlib.sha256(repr(list(parts)).encode()).digest()


def attacks_of(copies: Copies) -> list[Attack]:
    """The copies that change a category. The others are in ``label_kept`` and ``label_flipped``."""
    return [
        (int(row), int(sign), " ".join(map(str, np.flatnonzero(changed))))
        for row, sign, changed in zip(copies.rows, copies.signs, copies.changed, strict=True)
        if changed.any()
    ]


def copies_of(problem: Problem, attacks: list[Attack]) -> Copies:
    rows, signs = (np.array([attack[k] for attack in attacks]) for k in (0, 1))
    changed = np.zeros((len(attacks), len(problem.ball.categories)), dtype=bool)
    for line, attack in zip(changed, attacks, strict=True):
        line[_numbers(attack[2])] = True
    flips = np.where(signs != problem.y[rows], problem.ball.flip_costs(problem.y[rows]), 0.0)
    costs = np.where(changed, problem.ball.category_costs, 0.0).sum(axis=1) + flips
    return Copies(rows, signs.astype(float), changed, costs)


def _numbers(changed: str) -> list[int]:
    return [int(g) for g in changed.split()]
