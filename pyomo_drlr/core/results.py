"""Frozen results, their JSON form, and the paper's solve times to set beside them."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, TypeAlias

from ..support.display import Displayed, html_attributes, html_paragraph, html_table
from ..support.wording import json_value
from .arrays import Vector
from .ball import Ball, InBall

PAPER_MACHINE = "3.4 GHz Xeon"
PAPER_ROWS = 1000
PAPER_SECONDS = {"(2)": 2.1, "(3)": 4.2, "(7)": 9.2, "(10)": 0.05}
STRESS_TEST = (
    "This range is a stress test: it covers every data set within that distance of these rows. "
    "It is not a confidence interval for new data."
)

Status: TypeAlias = Literal["optimal", "unattained", "edited", "feasible", "uncertified", "no_optimum"]


class Timing(Mapping[str, float], Displayed):
    """Seconds per phase, in the order in which the phases ran."""

    def __init__(self, seconds: Mapping[str, float] | None = None) -> None:
        self._seconds = dict(seconds or {})

    def __getitem__(self, phase: str) -> float:
        return self._seconds[phase]

    def __iter__(self) -> Iterator[str]:
        return iter(self._seconds)

    def __len__(self) -> int:
        return len(self._seconds)

    def __repr__(self) -> str:
        return f"Timing({', '.join(f'{phase}={seconds:.3g}' for phase, seconds in self.items())})"

    @property
    def total(self) -> float:
        return sum(self.values())

    def _html(self) -> str:
        return html_table(
            ((phase, f"{seconds:.3g}") for phase, seconds in self.items()), ["phase", "seconds"]
        )


class Stopwatch:
    """Collects a ``Timing``. A phase that runs twice adds up."""

    def __init__(self) -> None:
        self._seconds: dict[str, float] = {}

    def add(self, phase: str, seconds: float) -> None:
        self._seconds[phase] = self._seconds.get(phase, 0.0) + seconds

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self.add(name, time.perf_counter() - start)

    def timing(self) -> Timing:
        return Timing(self._seconds)

    def lap(self) -> Timing:
        """The timing so far, after which every phase starts again from zero."""
        timing, self._seconds = self.timing(), {}
        return timing


@dataclass(frozen=True)
class Residuals:
    """How far the coefficients and the dual point are from the KKT conditions of (7).

    There is no primal residual: lambda and s are recomputed from the coefficients, and so are feasible.
    """

    stationarity: float
    dual_feasibility: float
    complementarity: float


@dataclass(frozen=True)
class Certificate(Displayed):
    """The exact worst-case loss of some coefficients, and a bound that no coefficients can beat."""

    objective: float
    lower_bound: float
    kkt: Residuals
    lam: float

    @property
    def gap(self) -> float:
        return self.objective - self.lower_bound

    def _html(self) -> str:
        return html_attributes(self, "objective lower_bound gap")


@dataclass(frozen=True, eq=False)
class Solution(InBall, Displayed):
    """Coefficients, with the evidence for them.

    ``status`` says how good the coefficients are, and ``termination`` why the solver stopped, in its words.

    - ``optimal``: the gap is within ``tol``.
    - ``unattained``: the gap is within ``tol``, but the radius is 0 and some rows are separable, so the
      infimum is only approached and some coefficients are arbitrarily large.
    - ``edited``: the solver converged on an edited model, which our certificate does not cover.
      ``lower_bound``, ``gap`` and ``kkt`` are None, and ``model_objective`` is the edited model's own value.
      The point satisfies the model. ``model_bound`` is the solver's bound on its optimum, if it has one.
    - ``feasible``: as ``edited``, but the solver stopped at a limit, and this is the best point it found.
    - ``uncertified`` and ``no_optimum``: found only on the ``solution`` of a ``SolveError``.

    ``lam`` is the best lambda of (7) for these coefficients. At an optimum it is the slope of the optimal
    value in the radius. ``norm_binds`` says whether ||beta||* <= lambda holds with equality. If it does not,
    the worst case only flips labels. At radius 0 there is no such constraint, and it is False.
    """

    coef: Vector
    intercept: Any
    objective: float
    lower_bound: float | None
    kkt: Residuals | None
    status: Status
    ball: Ball
    tol: float
    solver: str
    solver_version: str
    termination: str
    iterations: int | None
    timing: Timing
    lam: float
    norm_binds: bool
    model_objective: float | None = None
    model_bound: float | None = None
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.coef.flags.writeable = False

    @property
    def gap(self) -> float | None:
        return None if self.lower_bound is None else self.objective - self.lower_bound

    @property
    def optimal(self) -> bool:
        return self.status == "optimal"

    @property
    def equation(self) -> str:
        """The paper's number for the problem solved, a key of ``PAPER_SECONDS``."""
        return self.ball.equation

    def to_dict(self) -> dict[str, Any]:
        """The solution as strict JSON values."""
        return {
            "radius": self.radius,
            "kappa": json_value(self.kappa),
            "norm": json_value(self.norm),
            "equation": self.equation,
            "status": self.status,
            "objective": self.objective,
            "lower_bound": self.lower_bound,
            "gap": self.gap,
            "tol": self.tol,
            "kkt": self.kkt and asdict(self.kkt),
            "model_objective": self.model_objective,
            "model_bound": self.model_bound,
            "lam": json_value(self.lam),
            "norm_binds": self.norm_binds,
            "coef": self.coef.tolist(),
            "intercept": json_value(self.intercept),
            "solver": self.solver,
            "solver_version": self.solver_version,
            "termination": self.termination,
            "iterations": self.iterations,
            "timing": dict(self.timing),
            "notes": list(self.notes),
        }

    def _html(self) -> str:
        names = "status objective lower_bound gap model_objective model_bound radius kappa norm lam coef"
        return html_attributes(self, f"{names} intercept solver iterations") + html_paragraph(*self.notes)


@dataclass(frozen=True)
class RiskBounds(Displayed):
    """The range of a classifier's error rate over the distributions within ``radius`` of the sample.

    Attributes:
        best, empirical, worst: Error rates at ``threshold``, or expected costs per row under ``error_costs``.
        exact: If False, the range is on the safe side: it may be wider than the true one.
        false_positives, false_negatives: The false alarms and the missed positives, as shares of all rows.
        worst_false_positives, worst_false_negatives: The most of each, with the whole radius spent on it.
    """

    best: float
    empirical: float
    worst: float
    radius: float
    solver: str
    timing: Timing = field(default_factory=Timing, compare=False)
    exact: bool = True
    threshold: float = 0.5
    error_costs: tuple[float, float] = (1.0, 1.0)
    false_positives: float | None = None
    false_negatives: float | None = None
    worst_false_positives: float | None = None
    worst_false_negatives: float | None = None

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "error_costs": list(self.error_costs), "timing": dict(self.timing)}

    def _html(self) -> str:
        shown = "best empirical worst worst_false_positives worst_false_negatives threshold radius solver"
        shown += " error_costs" * (self.error_costs != (1, 1)) + " exact" * (not self.exact)
        return html_attributes(self, shown) + html_paragraph(STRESS_TEST)
