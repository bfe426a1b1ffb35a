"""Measuring each solver on each case, one at a time."""

from __future__ import annotations

import math
import pickle
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...core.problem import Problem
from . import contenders, worker
from .cases import Case
from .isolation import Stopped, isolated
from .records import Options, Record

BOUND_SECONDS = 120.0  # a short limit on the solvers must not leave their answers unjudged


def _data_mb(problem: Problem) -> float:
    X = problem.X
    return float(X.data.nbytes + X.indices.nbytes + X.indptr.nbytes if problem.is_sparse else X.nbytes) / 1e6


def _lower_bound(path: Path, options: Options) -> float | None:
    limit = max(options.time_limit, BOUND_SECONDS)
    try:
        return float(isolated(f"{worker.__name__}:lower_bound", (path, options.tol), limit, math.inf))
    except Stopped:
        return None


def _measure(path: Path, name: str, bound: float | None, options: Options) -> dict[str, Any]:
    try:
        found = isolated(
            f"{worker.__name__}:time_solver",
            (path, name, bound, options),
            options.time_limit,
            options.memory_limit,
        )
    except Stopped as stop:
        return {"status": stop.status, "reason": str(stop)}
    if found["seconds"] > options.time_limit:
        return {"status": "time-out", "reason": f"over {options.time_limit:g} s"}
    if name == contenders.NOT_ROBUST or found["gap"] <= options.tol:
        return {**found, "status": "ok"}
    if bound is None:
        return {**found, "status": "unproved", "reason": "no lower bound was found"}
    return {**found, "status": "inaccurate", "reason": f"gap {found['gap']:.1e}"}


def run_case(
    case: Case, load: Callable[[Case], Problem], solvers: Sequence[str], options: Options
) -> Iterator[Record]:
    """Yield each solver's record as it finishes."""
    problem = load(case)
    shared = {
        **asdict(case),
        "rows": problem.n_rows,
        "features": problem.n_features,
        "data_mb": _data_mb(problem),
    }
    obstacles = {name: contenders.obstacle(name, problem, options.memory_limit) for name in solvers}
    with tempfile.TemporaryDirectory(prefix="pyomo-drlr-") as folder:
        path = Path(folder, "problem.pickle")
        with path.open("wb") as file:
            pickle.dump(problem, file, protocol=5)
        del problem
        bound = _lower_bound(path, options)
        for name, reason in obstacles.items():
            found = (
                {"status": "skipped", "reason": reason} if reason else _measure(path, name, bound, options)
            )
            yield Record(**shared, solver=name, **found)
