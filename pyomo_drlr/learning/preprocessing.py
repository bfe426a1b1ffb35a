"""A preprocessor fitted on some rows, and the problem on its output, whose columns may depend on the rows."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.arrays import Indices, Vector
from ..core.constraints import Constraints
from ..core.problem import Problem

# From a fitted preprocessor to the costs, categories, bounds and constraints of its output.
FoldSettings = Callable[[Any], Mapping[str, Any]]


def output_names(fitted: Any) -> Sequence[str] | None:
    with suppress(AttributeError):  # which a pipeline raises if one of its steps has no names
        return list(fitted.get_feature_names_out())
    return None


def _carried(whole: Problem, target: Problem) -> Problem:
    """``target`` with the settings that ``whole`` has for the features of the same names.

    A feature that is new costs 1 and is unbounded. A constraint on a feature that is gone is left out.
    """
    places = {name: j for j, name in enumerate(target.feature_names)}
    old = [j for j, name in enumerate(whole.feature_names) if name in places]
    new, count = [places[whole.feature_names[j]] for j in old], target.n_features
    if whole.costs is not None:
        costs = np.ones(count) if whole.costs.ndim == 1 else np.eye(count)
        costs[np.ix_(*[new] * costs.ndim)] = whole.costs[np.ix_(*[old] * costs.ndim)]
        moved, categories = dict(zip(old, new, strict=True)), []
        for category in whole.ball.categories:
            if columns := tuple(moved[j] for j in category.columns if j in moved):
                categories.append(replace(category, columns=columns))
        target = target.replace(costs=costs, categories=categories)
    if given := whole.constraints:
        free, kept = Constraints.none(count), ~np.delete(given.A, old, axis=1).any(axis=1)
        lower, upper, A = free.lower.copy(), free.upper.copy(), np.zeros((kept.sum(), count))
        lower[new], upper[new], A[:, new] = given.lower[old], given.upper[old], given.A[kept][:, old]
        target = target.with_constraints(Constraints(lower, upper, A, given.lb[kept], given.ub[kept]))
    return target


@dataclass(frozen=True, eq=False)
class Preprocessing:
    """A scikit-learn transformer that is not fitted, and the ``raw`` rows that it reads."""

    preprocessor: Any
    raw: Any
    settings: FoldSettings | None = None

    def rows(self, rows: Indices | None) -> Any:
        from sklearn.utils import _safe_indexing  # public and documented, despite the underscore

        return self.raw if rows is None else _safe_indexing(self.raw, rows)

    def fit(self, whole: Problem, rows: Indices | None, weights: Vector) -> tuple[Any, Any]:
        """A clone of the preprocessor fitted on these rows of ``whole`` (None is all), and its output."""
        from sklearn.base import clone
        from sklearn.utils.validation import has_fit_parameter

        fresh, labels = clone(self.preprocessor), whole.labels if rows is None else whole.labels[rows]
        weighted = (weights != 1).any() and has_fit_parameter(fresh, "sample_weight")
        extra = {"sample_weight": weights} if weighted else {}
        return fresh, fresh.fit_transform(self.rows(rows), labels, **extra)

    def problem(self, whole: Problem, fitted: Any, X: Any, labels: Any, weights: Vector) -> Problem:
        """The problem ``whole`` on ``X``, which is output of the preprocessor ``fitted``."""
        if self.settings is None and whole.costs is None and not whole.constraints:
            return whole.with_sample(X, labels, weights)
        plain = whole.with_constraints(None).replace(costs={}, categories=())
        target = plain.with_sample(X, labels, weights, output_names(fitted))
        return _carried(whole, target) if self.settings is None else target.replace(**self.settings(fitted))
