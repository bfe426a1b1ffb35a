"""Which solvers to use when the user names none. Nothing here imports Pyomo."""

from __future__ import annotations

from ..core.problem import Problem
from ..formulations.size import model_size

# Beyond these sizes a solve takes more than a few seconds; docs/performance.md has the measurements.
IPOPT_SIZE = 500_000
HIGHS_ROWS = 12_000


def is_linear(problem: Problem) -> bool:
    """Whether the training problem is a linear program."""
    return not problem.loss.smooth and (problem.norm != 2 or problem.radius == 0)


def default_solvers(problem: Problem) -> tuple[str, str]:
    """The solver for (7) and the one for (10): IPOPT and HiGHS, unless they would keep the user waiting."""
    entries, rows, features = model_size(problem)
    size = entries + 60 * rows + 200 * features
    training = "highs" if is_linear(problem) else "ipopt"
    risk = "highs" if problem.n_rows * max(problem.n_classes / 4, 1) <= HIGHS_ROWS else "native"
    return training if size <= IPOPT_SIZE else "native", risk
