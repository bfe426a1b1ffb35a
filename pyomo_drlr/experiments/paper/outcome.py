"""An experiment's tables and figure, and how they are saved with the settings of the run."""

from __future__ import annotations

import json
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from ...report.figures import save_figure
from ...support.files import atomic_path
from ...support.wording import json_value
from ..machine import describe
from .trials import Runner

DPI = 100
CHECK_COLUMNS = ["study", "trial", "model", "radius", "kappa", "objective", "log_loss"]
IPOPT_COLUMNS = ["ipopt_objective", "ipopt_log_loss", "ipopt_agrees", "ipopt_error"]


@dataclass(frozen=True, eq=False)
class Outcome:
    """``tables`` are keyed by the suffix of their file's name. ``summary`` is lines for a terminal."""

    tables: Mapping[str, pd.DataFrame]
    figure: Figure
    summary: Sequence[str]


def plus_minus(mean: float, spread: float, digits: int) -> str:
    """Leaves out what is unknown, such as the spread of a single trial."""
    return " ± ".join(f"{value:.{digits}f}" for value in (mean, spread) if not math.isnan(value))


def _agreement(checks: pd.DataFrame) -> str:
    objective, loss = (
        (checks[f"ipopt_{name}"] - checks[name]).abs().max() for name in ("objective", "log_loss")
    )
    return (
        f"IPOPT confirms {checks['ipopt_agrees'].sum()} of {len(checks)} fits solved again. "
        f"Largest difference: {objective:.0e} in the objective, {loss:.0e} in the test log-loss."
    )


def publish(
    name: str, outcome: Outcome, runner: Runner, settings: Mapping[str, Any], folder: Path
) -> list[str]:
    """Write an experiment's files, and return the lines to print."""
    tables, lines = dict(outcome.tables), list(outcome.summary)
    if runner.checked:
        tables["_ipopt"] = pd.DataFrame(runner.checked, columns=CHECK_COLUMNS + IPOPT_COLUMNS)
        lines.append(_agreement(tables["_ipopt"]))
    for suffix, table in tables.items():
        with atomic_path(folder / f"{name}{suffix}.csv") as scratch:
            table.to_csv(scratch, index=False, float_format="%.9g")
    save_figure(outcome.figure, folder / f"{name}.png", DPI)

    seconds = time.perf_counter() - runner.started
    record = {
        **{key: json_value(value) for key, value in settings.items()},
        "machine": describe(),
        "wall_seconds": seconds,
        "cpu_seconds": runner.cpu_seconds,
        "trials_run": runner.trials_run,
        "trials_reused": runner.trials_reused,
    }
    with atomic_path(folder / f"{name}.json") as scratch:
        scratch.write_text(json.dumps(record, indent=2) + "\n")
    if runner.cpu_seconds:
        lines.append(
            f"{runner.trials} trials per setting: {runner.trials_run} run in {seconds:.0f} s, "
            f"{runner.trials_reused} reused. They cost {sum(runner.cpu_seconds.values()):.0f} s of CPU time."
        )
    return lines
