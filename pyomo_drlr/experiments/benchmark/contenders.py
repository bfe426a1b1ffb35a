"""From a solver's name to the call that the benchmark times."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec

import numpy as np

from ...core.arrays import Vector
from ...core.problem import Problem
from ...solvers.dispatch import solve, solve_path, vanishing_radius
from ...support.errors import InputError
from . import literal, peers

NOT_ROBUST = "sklearn"
PATH_RADII = 20


@dataclass(frozen=True)
class Peer:
    """A solver from outside the package.

    ``tolerances`` are multiples of the gap that is asked for. A solver's own tolerance is not our gap, so
    they are tried in turn, and only the loosest that reaches the gap is timed.
    """

    load: Callable[[], peers.Fit]
    modules: tuple[str, ...] = ()
    install: str = 'pip install ".[peers]"'
    tolerances: tuple[float, ...] = (1,)


PEERS = {
    "clarabel": Peer(lambda: peers.conic("CLARABEL"), ("cvxpy", "clarabel"), tolerances=(100, 1, 0.01)),
    "ecos": Peer(lambda: peers.conic("ECOS"), ("cvxpy", "ecos"), tolerances=(100, 1, 0.01)),
    "dro": Peer(peers.dro_package, ("dro",), "pip install dro"),
    "literal": Peer(lambda: lambda problem, tol: literal.solve_literal(problem)),
    NOT_ROBUST: Peer(peers.newton_cholesky),
}


def check(name: str) -> None:
    """Refuse a solver that is unknown or not installed."""
    if name in PEERS:
        if not all(map(find_spec, PEERS[name].modules)):
            raise InputError(f"{name} is not installed. Run: {PEERS[name].install}")
        if name == "literal" and not literal.available():
            raise InputError("literal needs an ipopt executable on the PATH; conda-forge has one.")
        return
    solver, _, mode = name.partition(":")
    if mode not in ("", "path", "cold"):
        raise InputError(f"Unknown solver {name!r}. Only :path or :cold may follow a solver's name.")
    try:
        if solver != "native":
            from ...solvers.registry import find_solver

            find_solver(solver)
    except InputError as error:
        raise InputError(f"{error} The benchmark also knows {', '.join(PEERS)}.") from None


def obstacle(name: str, problem: Problem, memory_limit: float) -> str | None:
    """Why this solver should not even try this problem."""
    if name == NOT_ROBUST and 3 * 8 * problem.n_features**2 > memory_limit:
        return f"its {problem.n_features:,} x {problem.n_features:,} matrices do not fit in memory"
    if name == "dro" and problem.is_sparse:
        return "it takes dense data only"
    return None


def prepare(name: str, problem: Problem) -> peers.Fit:
    """The timed call. NAME:path and NAME:cold fit the same radii, as a path and one by one."""
    if name in PEERS:
        return PEERS[name].load()
    solver, _, mode = name.partition(":")
    radii = np.geomspace(vanishing_radius(problem), problem.radius, PATH_RADII).tolist() if mode else []

    def fit(given: Problem, tol: float) -> tuple[Vector, float]:
        # Checking the data is a part of the whole call, as it is for the peers.
        fresh = Problem(given.X, given.y, given.radius, given.kappa, given.norm, given.fit_intercept)
        if mode == "path":
            solutions = solve_path(fresh, radii, solver=solver, tol=tol)
        elif mode == "cold":
            solutions = [solve(fresh.replace(radius=radius), solver, tol) for radius in radii]
        else:
            solutions = [solve(fresh, solver, tol)]
        return solutions[-1].coef, solutions[-1].intercept

    return fit
