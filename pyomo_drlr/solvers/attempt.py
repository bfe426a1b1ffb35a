"""What a solver returns, before it is checked."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..core.arrays import Vector
from ..core.dual import DualPoint
from ..core.results import Certificate


@dataclass(frozen=True, eq=False)
class Attempt:
    """The point at which a solver stopped.

    Attributes:
        converged: Whether the solver itself claims an optimum.
        dual: Its multipliers, if it has any. They are only a candidate for the dual bound.
        certificate: Set by a solver whose stopping rule is the certificate, so that it is not computed twice.
        model_objective: Set if and only if the model was edited: the value of its own objective.
        model_bound: The solver's own bound on the optimum of an edited model.
        incumbent: Whether the solver, though it has not converged, calls this its best feasible point.
        violation: A domain, bound or constraint of an edited model that the point breaks, in words.
    """

    coef: Vector
    intercept: Any
    solver: str
    version: str
    termination: str
    converged: bool
    iterations: int | None = None
    dual: DualPoint | None = None
    certificate: Certificate | None = None
    model_objective: float | None = None
    model_bound: float | None = None
    incumbent: bool = False
    violation: str | None = None
