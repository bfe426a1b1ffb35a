"""The paper's four solve times at 1000 rows, on each solver that is installed."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ...core.results import PAPER_MACHINE, PAPER_ROWS, PAPER_SECONDS
from ...report.figures import BLUE, RED, legend, new_figure, prepare
from ...solvers.dispatch import solve
from ...solvers.registry import available_solvers
from ...solvers.risk import risk_bounds
from ...support.text import table
from ..datasets.synthetic import axis_beta
from ..machine import describe
from .experiment1 import simulate
from .outcome import Outcome
from .published import RELIABLE_RADIUS
from .trials import Runner

TRAINING_SOLVERS = ("ipopt", "cyipopt", "ipopt_v2", "native")
RISK_SOLVERS = ("highs", "glpk", "cbc", "ipopt", "native")
REPEATS = 5


def _measure(call: Callable[[], Any], repeats: int) -> dict[str, float]:
    """Medians, after one run that loads the solver."""
    result = call()
    runs = []
    for _ in range(repeats):
        wall = time.perf_counter()
        result = call()
        runs.append((time.perf_counter() - wall, result.timing["solve"]))
    seconds, solving = np.median(runs, axis=0)
    value = result.objective if hasattr(result, "objective") else result.worst
    return {"seconds": seconds, "solver_seconds": solving, "value": value}


def _draw(times: pd.DataFrame) -> Figure:
    figure, ax = new_figure(panel=(7.4, 3.6))
    rows = times.iloc[::-1]
    labels = rows["problem"] + " " + rows["solver"]
    prepare(ax, f"seconds at N = {PAPER_ROWS}").set(xscale="log")
    handles = [
        *ax.plot(rows["seconds"], labels, "o", color=BLUE),
        *ax.plot(rows["solver_seconds"], labels, "|", color=BLUE),
        *ax.plot(rows["paper_seconds"], labels, "o", color=RED),
    ]
    legend(ax, handles, ["whole call", "solver alone", "paper"], loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def run(runner: Runner) -> Outcome:
    """Times are never reused, and are taken one at a time in this process."""
    sample = simulate(PAPER_ROWS, axis_beta(), math.inf, np.random.default_rng(runner.seed))
    robust = sample.replace(radius=RELIABLE_RADIUS[PAPER_ROWS])
    problems = {"(2)": robust.replace(radius=0), "(3)": robust.replace(kappa=math.inf), "(7)": robust}
    calls: dict[tuple[str, str], Callable[[], Any]] = {
        (label, solver): partial(solve, problem, solver)
        for label, problem in problems.items()
        for solver in TRAINING_SOLVERS
    }
    coef = solve(robust, "native").coef
    calls |= {("(10)", solver): partial(risk_bounds, robust, coef, 0.0, solver) for solver in RISK_SOLVERS}

    installed, repeats = available_solvers(), min(runner.trials, REPEATS)
    absent = dict.fromkeys(solver for _, solver in calls if solver not in installed)
    rows: list[dict[str, Any]] = [
        {"problem": label, "solver": solver, **_measure(call, repeats), "paper_seconds": PAPER_SECONDS[label]}
        for (label, solver), call in calls.items()
        if solver in installed
    ]
    machine = describe()
    times = pd.DataFrame(rows).assign(machine=machine, paper_machine=PAPER_MACHINE)
    cells = [
        [
            row["problem"],
            row["solver"],
            *(f"{row[key]:.2g}" for key in ("seconds", "solver_seconds", "paper_seconds")),
        ]
        for row in rows
    ]
    summary = [
        *table([["problem", "solver", "whole call (s)", "solver alone", "paper"], *cells], left=2),
        f"Here: {machine}. The paper: {PAPER_MACHINE}, YALMIP and IPOPT. (10) is both of its programs.",
    ]
    if absent:
        summary.append(f"Not installed: {', '.join(absent)}.")
    return Outcome({"": times}, _draw(times), summary)
