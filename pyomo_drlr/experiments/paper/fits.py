"""One fit of a trial: its scores on the test rows, and its check by IPOPT."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from ...core.arrays import Vector
from ...core.problem import Problem
from ...core.results import Solution
from ...learning.evaluation import scores
from ...learning.resampling import fit_path
from ...solvers.dispatch import solve
from ...support.errors import SolveError

TOL = 1e-6

FitRow: TypeAlias = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Fit:
    """``extra`` holds whatever else the experiment keeps of this fit, as JSON values."""

    model: str
    train: Problem
    test: Problem
    solution: Solution
    extra: FitRow = field(default_factory=dict)

    def test_margins(self, solution: Solution | None = None) -> Vector:
        solution = solution or self.solution
        return self.test.margins(solution.coef, solution.intercept)

    def record(self) -> FitRow:
        solution, scored = self.solution, scores(self.test_margins(), y=self.test.y)
        return {
            "model": self.model,
            "radius": solution.radius,
            "kappa": solution.kappa,
            "norm": solution.norm,
            "status": solution.status,
            "objective": solution.objective,
            "coef_norm": self.train.ball.dual_norm(solution.coef),
            "ccr": 100 * scored.ccr,
            "log_loss": scored.log_loss,
            "cvar": scored.cvar,
            **self.extra,
        }

    def ipopt_check(self) -> FitRow:
        """Solve the Pyomo model of the same problem with IPOPT, from a cold start, and compare."""
        ours = self.solution
        try:
            theirs = solve(self.train.with_ball(ours.ball), "ipopt", TOL)
        except SolveError as error:
            return {"ipopt_agrees": False, "ipopt_error": str(error)}
        return {
            "ipopt_agrees": abs(theirs.objective - ours.objective) <= TOL,
            "ipopt_objective": theirs.objective,
            "ipopt_log_loss": scores(self.test_margins(theirs)).log_loss,
        }


def fit_radii(model: str, train: Problem, test: Problem, radii: Any) -> list[Fit]:
    """A fit per radius, with the kappa and norm of ``train``. The path runs from the largest radius down."""
    solutions = fit_path(train, np.sort(radii)[::-1], tol=TOL)
    return [Fit(model, train, test, solution) for solution in reversed(solutions)]
