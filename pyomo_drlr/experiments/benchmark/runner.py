"""Measuring each contender on each case, one at a time."""

from __future__ import annotations

import math
import pickle
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...core.problem import Problem
from .cases import Case
from .contenders import Contender
from .isolation import Stopped, isolated
from .methods import PLAIN, RISK
from .records import Record
from .worker import Protocol, lower_bound, time_contender

BOUND_SECONDS = 120.0  # a short limit on the solvers must not leave their answers unjudged


def _data_mb(problem: Problem) -> float:
    X = problem.X
    return float(X.data.nbytes + X.indices.nbytes + X.indptr.nbytes if problem.is_sparse else X.nbytes) / 1e6


def _lower_bound(path: Path, protocol: Protocol) -> float:
    limit = max(protocol.time_limit, BOUND_SECONDS)
    try:
        return float(isolated(lower_bound, (path, protocol.tol), limit, math.inf))
    except Stopped:
        return math.nan


def _measure(path: Path, contender: Contender, bound: float, protocol: Protocol) -> dict[str, Any]:
    try:
        found = isolated(
            time_contender, (path, contender, bound, protocol), protocol.time_limit, protocol.memory_limit
        )
    except Stopped as stop:
        return {"status": stop.status, "reason": str(stop)}
    if found["seconds"] > protocol.time_limit:
        return {"status": "time-out", "reason": f"over {protocol.time_limit:g} s"}
    # An objective below the lower bound means that the answer breaks a constraint.
    if abs(found["gap"]) <= protocol.tol or (contender.method.task == PLAIN and math.isnan(found["gap"])):
        return {**found, "status": "ok"}
    if math.isnan(found["gap"]):
        return {**found, "status": "unproved", "reason": "no lower bound was found"}
    return {**found, "status": "inaccurate", "reason": f"gap {found['gap']:.1e}"}


def conditions(contender: Contender, protocol: Protocol) -> dict[str, Any]:
    """The fields of a ``Record`` that say what was timed. It can be reused only while they are the same."""
    return {
        "solver": contender.label,
        "setting": contender.setting,
        "task": contender.method.task,
        "tol": protocol.tol,
    }


def run_case(
    case: Case, load: Callable[[Case], Problem], contenders: Sequence[Contender], protocol: Protocol
) -> Iterator[Record]:
    """Yield each contender's record as it finishes."""
    problem = load(case)
    size: dict[str, Any] = {
        "rows": problem.n_rows,
        "features": problem.n_features,
        "data_mb": _data_mb(problem),
    }
    obstacles = [contender.obstacle(case, problem, protocol.memory_limit) for contender in contenders]
    with tempfile.TemporaryDirectory(prefix="pyomo-drlr-") as folder:
        path = Path(folder, "problem.pickle")
        with path.open("wb") as file:
            pickle.dump(problem, file, protocol=5)
        del problem
        fits = any(contender.method.task not in (RISK, PLAIN) for contender in contenders)
        bound = _lower_bound(path, protocol) if fits else math.nan
        for contender, reason in zip(contenders, obstacles, strict=True):
            found = (
                {"status": "skipped", "reason": reason}
                if reason
                else _measure(path, contender, bound, protocol)
            )
            yield Record(
                **asdict(case),
                **size,
                **conditions(contender, protocol),
                version=contender.version(),
                **found,
            )
