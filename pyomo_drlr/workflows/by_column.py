"""Costs, whole categories and signs, from the file's own columns to the encoded features."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import Vector
from ..core.ball import Ball
from ..core.categories import Category
from ..core.problem import Problem
from ..support import checks
from ..support.errors import InputError
from ..support.wording import names, option, quoted, rounded
from ..tables.columns.labels import Label
from ..tables.encoding.mapping import Encoding
from ..tables.reading.cells import as_text, find_levels, tidy
from ..tables.reading.table import find_columns
from ..tables.schema import Schema
from .predictions import require_two_classes

Columns = Sequence[str | int]
# Whole categories take several arrays with a number for each row and category, too many for a bag of words.
MOST_LEVEL_CHOICES = 10_000_000


def used_columns(given: Any, keyword: str, encoding: Encoding, schema: Schema | None) -> list[str]:
    """The columns that a user means, by name or by position in the file. Each must be in the model."""
    everything = (schema and schema.columns) or encoding.columns
    found = find_columns(given, everything, option(keyword))
    if unused := [name for name in found if name not in encoding.spans]:
        raise InputError(
            f"{option(keyword)}: the model does not use {names(unused)}. "
            f"It uses {names(encoding.columns, 30)}."
        )
    return found


def column_costs(costs: Any, frozen: Columns, encoding: Encoding, schema: Schema | None) -> dict[str, float]:
    """The cost of each column that is named, where a frozen one has ``inf``."""
    if not hasattr(costs := {} if costs is None else costs, "items"):
        raise InputError("costs must be a dict from the table's columns to their costs.")
    given = [(name, math.inf) for name in used_columns(frozen, "frozen", encoding, schema)]
    for key, cost in costs.items():
        cost = checks.in_range(f"The cost of {quoted(key)}", cost, lambda value: value >= 0, "at least 0")
        given += [(name, cost) for name in used_columns([key], "costs", encoding, schema)]
    found = dict(given)
    if twice := [name for name, cost in given if found[name] != cost]:
        raise InputError(f"{quoted(twice[0])} is given two costs, or a cost while it is frozen. Give it one.")
    return found


def kappa_by_class(kappa: Any, label: Label) -> Any:
    """A dict by class, whose keys match as cells of the label column do, keyed by ``label.classes``."""
    if not isinstance(kappa, Mapping):
        return kappa
    spelled = label.spellings
    found = find_levels([tidy(as_text(key)) for key in kappa], spelled)
    if sorted(found) != list(range(len(spelled))):
        raise InputError(
            f"{option('kappa')} needs one cost for each of the classes {names(spelled, 30)}, "
            f"not for {names(kappa)}."
        )
    return {label.classes[at]: cost for at, cost in zip(found, kappa.values(), strict=True)}


def categories_of(encoding: Encoding) -> list[Category]:
    """Every variable that has levels: categorical columns, gap indicators and number columns of 0 and 1."""
    blocks = [*encoding.one_hot_blocks.values(), *(encoding.spans[name][:1] for name in encoding.binary)]
    return [
        Category(
            tuple(block), *((np.arange(2) - encoding.center[block[0]]) / encoding.scale[block[0]]).tolist()
        )
        for block in sorted(blocks, key=min)
        if len(block) > 1 or 0 < encoding.fill[block[0]] < 1  # or it had one level in training
    ]


def _length(category: Category, norm: float) -> float:
    """The norm of a change of level, which moves one 0/1 feature, or two of a one-hot block."""
    return float(abs(category.on - category.off) * min(len(category.columns), 2) ** (1 / norm))


def feature_costs(ball: Ball, n_features: int) -> Vector:
    """The cost per unit of each feature. For a category, it is that of a change of level over its norm."""
    costs = np.ones(n_features) if ball.costs is None else np.array(ball.feature_costs)
    for category in ball.categories:
        cost = costs[category.columns[0]] / _length(category, ball.norm)
        costs[list(category.columns)] = rounded(cost, 14)  # undoes the rounding of ``with_costs``
    return costs


def costs_by_column(problem: Problem, encoding: Encoding) -> dict[str, float]:
    """The costs that are not 1, by column. With a matrix of costs there are none."""
    if problem.costs is None or problem.costs.ndim == 2:
        return {}
    prices = feature_costs(problem.ball, problem.n_features)
    return {name: cost for name, span in encoding.spans.items() if (cost := float(prices[span].max())) != 1}


def ball_facts(problem: Problem, encoding: Encoding) -> dict[str, Any]:
    """The costs by column and the kind of ball, as strict JSON values."""
    costs = costs_by_column(problem, encoding)
    return {
        "costs": {name: cost for name, cost in costs.items() if cost < math.inf},
        "frozen": [name for name, cost in costs.items() if cost == math.inf],
        "exact_categories": bool(problem.ball.categories),
    }


def with_costs(
    ball: Ball, encoding: Encoding, costs: Mapping[str, float], whole: bool, norm: Any = None
) -> Ball:
    """The ball with new costs for some columns, and with categories that change ``whole`` or by fractions.

    A change of level costs the same either way, so by the triangle inequality the ball with whole categories
    lies inside the other.
    """
    prices, ball = feature_costs(ball, len(encoding.scale)), ball.replace(norm=norm)
    for name, cost in costs.items():
        prices[encoding.spans[name]] = cost
    categories = []
    for category in categories_of(encoding) if whole else ():
        if 0 < (cost := prices[list(category.columns)].max()) < math.inf:
            prices[list(category.columns)] = cost * _length(category, ball.norm)
            categories.append(category)
    return ball.replace(costs=prices, categories=categories)


@dataclass(frozen=True)
class ColumnRules:
    """What a fit is asked to respect. It goes by names, so that it applies to the encoding of any fold.

    Attributes:
        costs: By column, relative to 1.
        whole: Whether categories change level whole.
        bounds: By feature, on its coefficient.
        norm: The ball's, which sets the cost of a change of level.
    """

    costs: Mapping[str, float]
    whole: bool
    bounds: Mapping[str, tuple[float, float]]
    norm: Any

    def __bool__(self) -> bool:
        return bool(self.costs or self.whole or self.bounds)

    def keywords(self, encoder: Any) -> dict[str, Any]:
        """The keywords of ``Problem`` for the features of a fitted ``TableEncoder``."""
        encoding = encoder.encoding_
        ball = with_costs(Ball(0, 1, self.norm), encoding, self.costs, self.whole)
        bounds = {name: ends for name, ends in self.bounds.items() if name in encoding.feature_names}
        return {
            "costs": {} if ball.costs is None else ball.costs,
            "categories": ball.categories,
            "bounds": bounds,
        }


def sign_bounds(
    increasing: Columns, decreasing: Columns, encoding: Encoding, schema: Schema
) -> dict[str, tuple[float, float]]:
    """Bounds by feature that keep the score from falling, or from rising, as these columns grow."""
    bounds: dict[str, tuple[float, float]] = {}
    for keyword, given, ends in (
        ("increasing", increasing, (0.0, math.inf)),
        ("decreasing", decreasing, (-math.inf, 0.0)),
    ):
        for name in used_columns(given, keyword, encoding, schema):
            if name in encoding.levels and len(groups := encoding.levels[name].groups) > 2:
                raise InputError(
                    f"{option(keyword)}: the categories of {quoted(name)} ({names(groups)}) have no order. "
                    "Write them as numbers in the file."
                )
            if bounds.setdefault(encoding.feature_names[encoding.spans[name][0]], ends) != ends:
                raise InputError(f"{quoted(name)} cannot be both increasing and decreasing. Choose one.")
    return bounds


def signed_features(problem: Problem) -> dict[str, list[str]]:
    """The features that the problem's bounds make "increasing", and those that they make "decreasing"."""
    limits, features = problem.constraints, np.array(problem.feature_names, dtype=object)
    return {
        "increasing": features[limits.lower >= 0].tolist() if limits else [],
        "decreasing": features[limits.upper <= 0].tolist() if limits else [],
    }


def stress_ball(
    problem: Problem,
    encoding: Encoding,
    costs: Mapping[str, float],
    whole: bool | None = None,
    norm: Any = None,
) -> Ball:
    """The ball of a stress test: the problem's, with whole categories unless there are too many of them.

    With more than two classes, categories move by fractions.
    """
    ball = problem.ball
    require_two_classes(problem.n_classes, exact_categories=whole or None)
    if ball.costs is not None and ball.costs.ndim == 2:
        if costs or whole is not None:
            raise InputError("This model has a matrix of costs. To change its ball, give a whole new matrix.")
        return ball.replace(norm=norm)
    if whole is None and problem.n_classes == 2:
        whole = bool(ball.categories) or problem.n_rows * len(categories_of(encoding)) <= MOST_LEVEL_CHOICES
    return with_costs(ball, encoding, costs, bool(whole), norm)
