"""From a solved model back to coefficients and a dual point."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyomo.core as pyo
from scipy.special import expit, softmax

from ..core.arrays import Vector
from ..core.dual import DualPoint
from ..core.problem import Problem
from ..support.errors import InputError
from .attacks import copies_of, has_attacks, sample_digest
from .training import Model


def check_readable(problem: Problem, model: Model) -> None:
    """Refuse, before it is solved, a model from which this problem's coefficients cannot be read."""
    if not isinstance(model, pyo.Block) or not isinstance(beta := model.component("beta"), pyo.Var):
        raise InputError("model must be a Pyomo model with a variable beta. Start from build_model(problem).")
    if _shape(beta) != problem.coef_shape:
        classes = f" for each of {problem.n_classes} classes" * (problem.n_classes > 2)
        raise InputError(
            f"model.beta has {len(beta)} entries, but the problem has {problem.n_features} features"
            f"{classes}. Pass the problem that the model was built from."
        )
    if has_attacks(model) and model.attacked_sample != sample_digest(problem):
        raise InputError(
            "The model was built for other rows or categories than the problem's, so solve cannot add its "
            "attacks. Pass the problem that the model was built from."
        )
    objectives = len(list(model.component_data_objects(pyo.Objective, active=True)))
    if objectives != 1:
        raise InputError(f"The model has {objectives} active objectives. Leave exactly one active.")


def _shape(beta: Any) -> tuple[int, ...]:
    return tuple(len(set(part)) for part in zip(*beta, strict=True)) if beta.dim() == 2 else (len(beta),)


def read_classifier(model: Model) -> tuple[Vector, Any]:
    """The coefficients and the intercept. A variable that no solver touched counts as 0."""
    coef = np.array([beta.value or 0.0 for beta in model.beta.values()], dtype=float)
    intercept = model.component("intercept")
    if model.beta.dim() == 2:
        coef = coef.reshape(_shape(model.beta))
        offsets = [] if intercept is None else [part.value or 0.0 for part in intercept.values()]
        return coef, np.array(offsets or np.zeros(len(coef)), dtype=float)
    return coef, 0.0 if intercept is None else float(pyo.value(intercept, exception=False) or 0.0)


def active_objective(model: Model) -> Any:
    (objective,) = model.component_data_objects(pyo.Objective, active=True)
    return objective


def import_duals(model: Model) -> None:
    """Add the suffix ``dual``, if there is none, so that a solver's multipliers are loaded."""
    if model.component("dual") is None:
        model.dual = pyo.Suffix(direction=pyo.Suffix.IMPORT)


def read_dual(problem: Problem, model: Model) -> DualPoint | None:
    """The candidate dual point of an unedited model, or None if the solver left no multipliers."""
    if not len(model.dual):
        return None
    coef, intercept = read_classifier(model)
    if problem.n_classes > 2:
        return _dual_of_classes(problem, model, problem.margins(coef, intercept))
    kept, flipped = (
        np.abs(_duals(model, name, range(problem.n_rows))) for name in ("label_kept", "label_flipped")
    )
    margins, lines = problem.margins(coef, intercept), _line_multipliers(problem, model)
    if problem.ball.changes_levels:
        return _dual_of_attacks(problem, model, kept, flipped, lines)
    if not problem.loss.smooth:
        return DualPoint(_share(kept, problem.weights), _share(flipped, problem.weights), None, lines)
    # The multipliers of a row's constraints sum to its weight, and q is the flipped one's share.
    return DualPoint(expit(-margins), _share(flipped, kept + flipped), None, lines)


def _dual_of_classes(problem: Problem, model: Model, margins: Vector) -> DualPoint:
    kept = np.abs(_duals(model, "label_kept", range(problem.n_rows)))
    flipped = np.abs(_duals(model, "label_flipped", np.ndindex(margins.shape))).reshape(margins.shape)
    p = softmax(-margins, axis=1) * (np.arange(problem.n_classes) != problem.y[:, None])
    pairs = model.pair.values() if problem.radius > 0 else ()
    sums = [_duals(pair, "definition", model.features) for pair in pairs]
    return DualPoint(
        p, _share(flipped, (kept + flipped.sum(axis=1))[:, None]), np.array(sums) if sums else None
    )


def _dual_of_attacks(
    problem: Problem, model: Model, kept: Vector, flipped: Vector, lines: Vector | None
) -> DualPoint:
    """Each constraint on a row's s is a copy of that row, whose share is that of its multiplier."""
    plain = [(i, int(problem.y[i]), "") for i in range(problem.n_rows)]
    flips = [(i, -label, "") for i, label, _ in plain if flipped[i]]
    copies = copies_of(problem, [*plain, *flips, *model.attacks])
    masses = np.concatenate([kept, flipped[flipped > 0], np.abs(_duals(model, "attacked", model.attacks))])
    scores = problem.y * problem.margins(*read_classifier(model))
    unchanged = (copies.signs * scores[copies.rows])[: len(plain) + len(flips)]
    margins = np.append(unchanged, [margin.value for margin in model.attacked_margin.values()])
    levels = [
        -_duals(model, name, [(g, k) for k in range(len(category.levels))])
        for g, category in enumerate(problem.ball.categories)
        for name in ("above_lowest", "below_highest")
    ]
    bounded = len(problem.constraints.bounded) if problem.constraints else 0
    multipliers = np.insert(np.zeros(0) if lines is None else lines, bounded, np.concatenate(levels))
    shares = _share(masses, np.bincount(copies.rows, masses)[copies.rows])
    return DualPoint(expit(-margins), 0 * shares, None, multipliers, copies, shares)


def _line_multipliers(problem: Problem, model: Model) -> Vector | None:
    if not (constraints := problem.constraints):
        return None
    bounds = _duals(model, "coefficient_bounds", constraints.bounded.tolist())
    return -np.append(bounds, _duals(model, "linear_constraints", range(len(constraints.A))))


def _duals(block: Model, name: str, indices: Iterable[Any]) -> Vector:
    """The objective's slopes in the bounds of a constraint's entries. That of a missing entry is 0."""
    dual = block.model().dual
    found = {index: dual.get(entry, 0.0) for index, entry in (block.component(name) or {}).items()}
    return np.array([found.get(index, 0.0) for index in indices], dtype=float)


def _share(part: Vector, whole: Any) -> Vector:
    return np.divide(part, whole, out=np.zeros_like(part), where=whole > 0)
