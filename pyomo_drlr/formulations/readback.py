"""From a solved model back to coefficients and a dual point."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyomo.core as pyo
from scipy.special import expit

from ..core.arrays import Vector
from ..core.dual import DualPoint
from ..core.problem import Problem
from ..support.errors import InputError
from .training import Model


def check_readable(problem: Problem, model: Model) -> None:
    """Refuse, before it is solved, a model from which this problem's coefficients cannot be read."""
    if not isinstance(model, pyo.Block) or not isinstance(beta := model.component("beta"), pyo.Var):
        raise InputError("model must be a Pyomo model with a variable beta. Start from build_model(problem).")
    if len(beta) != problem.n_features:
        raise InputError(
            f"model.beta has {len(beta)} entries, but the problem has {problem.n_features} features. "
            "Pass the problem that the model was built from."
        )
    objectives = len(list(model.component_data_objects(pyo.Objective, active=True)))
    if objectives != 1:
        raise InputError(f"The model has {objectives} active objectives. Leave exactly one active.")


def read_classifier(model: Model) -> tuple[Vector, float]:
    """The coefficients and the intercept. A variable that no solver touched counts as 0."""
    coef = np.array([beta.value or 0.0 for beta in model.beta.values()], dtype=float)
    intercept = model.component("intercept")
    return coef, 0.0 if intercept is None else float(pyo.value(intercept, exception=False) or 0.0)


def active_objective(model: Model) -> Any:
    (objective,) = model.component_data_objects(pyo.Objective, active=True)
    return objective


def import_duals(model: Model) -> None:
    """Add the suffix ``dual``, if there is none, so that a solver's multipliers are loaded."""
    if model.component("dual") is None:
        model.dual = pyo.Suffix(direction=pyo.Suffix.IMPORT)


def read_dual(problem: Problem, model: Model) -> DualPoint | None:
    """The candidate (p, q) of an unedited model, or None if the solver left no multipliers.

    The multipliers of a row's two constraints sum to its weight, and q is the flipped one's share.
    """
    q = np.zeros(problem.n_rows)
    for i, constraint in (model.component("label_flipped") or {}).items():
        if constraint not in model.dual:
            return None
        flipped, kept = abs(model.dual[constraint]), abs(model.dual.get(model.label_kept[i], 0.0))
        q[i] = flipped and flipped / (flipped + kept)
    return DualPoint(expit(-problem.margins(*read_classifier(model))), q)
