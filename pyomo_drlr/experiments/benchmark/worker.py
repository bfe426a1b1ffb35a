"""What runs in the child processes: one contender on one case, or the search for the case's lower bound."""

from __future__ import annotations

import math
import pickle
import statistics
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ...core.problem import Problem
from ...solvers.dispatch import solve
from ...support.errors import SolveError
from .contenders import Contender
from .isolation import peak_memory

REPEAT_SECONDS = 5.0  # a solve that is slower than this is timed well enough by one run
WARM_UP_ROWS, WARM_UP_COLUMNS = 40, 3
BOUND_SHARE = 0.01  # of the gap that is asked for, by which the lower bound itself may be off


@dataclass(frozen=True)
class Protocol:
    """How every contender is measured. Limits are per solve, in seconds and bytes."""

    tol: float
    repeats: int
    time_limit: float
    memory_limit: float
    threads: int | None = None  # None leaves BLAS as it is


def _load(path: Path) -> Problem:
    with path.open("rb") as file:
        problem: Problem = pickle.load(file)
    return problem


def lower_bound(start_clock: Callable[[], None], path: Path, tol: float) -> float:
    """A dual bound that is tight enough to judge a gap of ``tol``."""
    problem = _load(path)
    start_clock()
    try:
        solution = solve(problem, "native", BOUND_SHARE * tol)
    except SolveError as error:
        if error.solution is None:
            raise
        solution = error.solution  # any dual bound is valid, if less tight
    return float(solution.lower_bound or 0.0)


def _warm_up(contender: Contender, problem: Problem, tol: float) -> None:
    """Load the solver's libraries on a few rows of each class, in the columns with the fewest zeros."""
    groups = [np.flatnonzero(problem.y == label) for label in np.unique(problem.y)]
    rows = np.concatenate([group[: max(WARM_UP_ROWS // len(groups), 1)] for group in groups])
    small = problem.take(rows)
    columns = np.sort(np.argsort(np.ravel((small.X != 0).sum(axis=0)))[-WARM_UP_COLUMNS:])
    with suppress(Exception):  # only a failure on the case itself counts
        if problem.ball.categories:  # which cannot lose columns. One round loads all.
            contender.prepare(small)(1.0)
        else:
            contender.prepare(small.take_columns(columns))(tol)


def time_contender(
    start_clock: Callable[[], None], path: Path, contender: Contender, bound: float, protocol: Protocol
) -> dict[str, Any]:
    """The measured fields of a ``Record``, from the fastest repeat. ``bound`` is NaN if there is none."""
    problem = _load(path)
    call = contender.prepare(problem)
    _warm_up(contender, problem, protocol.tol)

    def timed(tol: float) -> dict[str, float]:
        start_clock()
        with peak_memory() as peak:
            start = time.perf_counter()
            answer = call(tol)
            seconds = time.perf_counter() - start
        objective = math.nan if answer.coef is None else problem.objective(answer.coef, answer.intercept)
        gap = answer.error if answer.coef is None else objective - bound
        return {
            "seconds": seconds,
            "build_seconds": answer.build_seconds,
            "solve_seconds": answer.solve_seconds,
            "iterations": answer.iterations,
            "memory_mb": peak[0] / 1e6,
            "objective": objective,
            "gap": answer.own_gap() if answer.own_gap else gap,
        }

    with threadpool_limits(protocol.threads):
        for factor in contender.method.tolerances:
            runs = [timed(factor * protocol.tol)]
            if not runs[0]["gap"] > protocol.tol:
                break
        while len(runs) < protocol.repeats and sum(run["seconds"] for run in runs) < REPEAT_SECONDS:
            runs.append(timed(factor * protocol.tol))
    return {
        **min(runs, key=lambda run: run["seconds"]),
        "memory_mb": runs[0]["memory_mb"],  # later runs reuse the memory of the first
        "median_seconds": statistics.median(run["seconds"] for run in runs),
        "repeats": len(runs),
    }
