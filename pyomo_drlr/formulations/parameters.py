"""The ball as parameters of a model. Each refuses a value for which the model would state another problem."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import permutations
from numbers import Real
from typing import Any

import numpy as np
import pyomo.core as pyo

from ..core.problem import Problem
from ..support.errors import InputError

BALL = ("radius", "kappa", "norm")
Limits = tuple[float, float, str]


def parameter(name: str, value: Any, doc: str, limits: Callable[[float], Limits]) -> Any:
    """A mutable ``Param`` for a number, or for the entries of a matrix that are off its diagonal.

    Args:
        limits: From the value that an entry is built with, its lowest and highest value, and the reason.
    """
    entries = _entries(value)

    def validate(_model: Any, new: Any, *index: int) -> bool:
        built, label = entries[index or None], f"model.{name}{list(index) or ''}"
        low, high, reason = limits(built)
        if not isinstance(new, Real):
            raise InputError(f"{label} must be a number, not {new!r}.")
        if new != built and not low <= float(new) <= high:
            raise InputError(
                f"{label} cannot be set to {new:g}: {reason}. "
                f"Build a new model from problem.replace({name}=...)."
            )
        return True

    sets = [list(entries)] if np.ndim(value) else []
    return pyo.Param(*sets, initialize=entries, within=pyo.Any, validate=validate, mutable=True, doc=doc)


def _entries(value: Any) -> dict[Any, float]:
    if not np.ndim(value):
        return {None: value}
    return {pair: float(value[pair]) for pair in permutations(range(len(value)), 2)}


def add_ball(model: Any, problem: Problem, radii: tuple[float, float], largest_kappa: float) -> None:
    """Give a model ``radius``, ``kappa`` and ``norm``, whether or not its constraints use them.

    Without the parameter, ``model.kappa = 1`` would set a plain attribute, and change nothing.

    Args:
        radii: The range of radii for which the model holds, if it is built at a positive one.
        largest_kappa: The model has constraints for the flips that cost at most this.
    """

    def radius(built: float) -> Limits:
        if built == 0:
            return 0.0, 0.0, "this model was built at radius 0, where nothing can move"
        return *radii, f"this model holds for radii from {radii[0]:g} to {radii[1]:g}"

    def kappa(built: float) -> Limits:
        if problem.radius == 0:
            return 0.0, math.inf, "a cost is not negative"
        if built > largest_kappa:
            return math.inf, math.inf, "this model was built without label flips at that cost"
        return 0.0, largest_kappa, "this model's flips need a cost that is finite and within a solver's range"

    def norm(built: float) -> Limits:
        return built, built, "the constraints were written for another norm"

    by_class = ", from one class to another" * bool(np.ndim(problem.kappa))
    model.radius = parameter("radius", problem.radius, "epsilon", radius)
    model.kappa = parameter("kappa", problem.kappa, f"cost of flipping a label{by_class}", kappa)
    model.norm = parameter("norm", problem.norm, "the norm that measures moves of the features", norm)


def flip_cost(model: Any, y: float) -> Any:
    """The entry of ``model.kappa`` for flipping a label of -1 or +1."""
    return relabel_cost(model, int(y > 0), int(y < 0))


def relabel_cost(model: Any, label: int, new: int) -> Any:
    """The entry of ``model.kappa`` for changing a label, by the positions of the classes."""
    return 0.0 if label == new else model.kappa[label, new] if model.kappa.is_indexed() else model.kappa


def model_shape(problem: Problem) -> Any:
    """On one sample and norm, ``set_ball`` moves a model between the problems for which this is equal."""
    return problem.radius > 0, np.isfinite(problem.kappa).tolist()


def set_ball(model: Any, problem: Problem) -> None:
    """Move a model to the radius and kappa of a problem."""
    model.radius = problem.radius
    for index, cost in _entries(problem.kappa).items():
        model.kappa[index] = cost


def posed_problem(problem: Problem, model: Any) -> Problem:
    """The problem's sample in the ball that the model's parameters state."""
    values = {}
    for name in BALL:
        part = getattr(model, name, None)
        if isinstance(part, pyo.Param) and not part.is_indexed():
            values[name] = pyo.value(part, exception=False)
        elif isinstance(part, pyo.Param) and name == "kappa" and part.dim() == 2:
            classes = range(len(problem.classes))
            values[name] = [[pyo.value(part[k, to]) if k != to else 0.0 for to in classes] for k in classes]
        elif part is not None and model.component(name) is None:
            raise InputError(
                f"model.{name} was set to {part!r}, but this model has no such parameter, so that would "
                f"change nothing. Use build_model(problem.replace({name}=...))."
            )
    return problem.replace(**values)
