"""The ball as parameters of a model. Each refuses a value for which the model would state another problem."""

from __future__ import annotations

import math
from numbers import Real
from typing import Any

import pyomo.core as pyo

from ..core.problem import Problem
from ..support.errors import InputError

BALL = ("radius", "kappa", "norm")


def parameter(name: str, value: float, doc: str, low: float, high: float, reason: str) -> Any:
    """A mutable ``Param`` that takes values from ``low`` to ``high``, and gives ``reason`` for the rest."""

    def validate(_model: Any, new: Any) -> bool:
        if not isinstance(new, Real):
            raise InputError(f"model.{name} must be a number, not {new!r}.")
        if new != value and not low <= float(new) <= high:
            raise InputError(
                f"model.{name} cannot be set to {new:g}: {reason}. "
                f"Build a new model from problem.replace({name}=...)."
            )
        return True

    return pyo.Param(initialize=value, within=pyo.Any, validate=validate, mutable=True, doc=doc)


def add_ball(model: Any, problem: Problem, radii: tuple[float, float], largest_kappa: float) -> None:
    """Give a model ``radius``, ``kappa`` and ``norm``, whether or not its constraints use them.

    Without the parameter, ``model.kappa = 1`` would set a plain attribute, and change nothing.

    Args:
        radii: The range of radii for which the model holds, if it is built at a positive one.
        largest_kappa: The model has constraints for flips if kappa is at most this.
    """
    radius = (*radii, f"this model holds for radii from {radii[0]:g} to {radii[1]:g}")
    kappa = (0.0, largest_kappa, "this model's flips need a cost that is finite and within a solver's range")
    if problem.radius == 0:
        radius = (0.0, 0.0, "this model was built at radius 0, where nothing can move")
        kappa = (0.0, math.inf, "a cost is not negative")
    elif problem.kappa > largest_kappa:
        kappa = (math.inf, math.inf, "this model was built without label flips")
    norm = (problem.norm, problem.norm, "the constraints were written for another norm")
    model.radius = parameter("radius", problem.radius, "epsilon", *radius)
    model.kappa = parameter("kappa", problem.kappa, "cost of flipping a label", *kappa)
    model.norm = parameter("norm", problem.norm, "the norm that measures moves of the features", *norm)


def set_ball(model: Any, problem: Problem) -> None:
    """Move a model to the radius and kappa of a problem with the same sample, norm and ``equation``."""
    model.radius, model.kappa = problem.radius, problem.kappa


def posed_problem(problem: Problem, model: Any) -> Problem:
    """The problem's sample in the ball that the model's parameters state."""
    values = {}
    for name in BALL:
        part = getattr(model, name, None)
        if isinstance(part, pyo.Param) and not part.is_indexed():
            values[name] = pyo.value(part, exception=False)
        elif part is not None and model.component(name) is None:
            raise InputError(
                f"model.{name} was set to {part!r}, but this model has no such parameter, so that would "
                f"change nothing. Use build_model(problem.replace({name}=...))."
            )
    return problem.replace(**values)
