"""Running the trials of a study: seeded, in parallel, and kept on disk as they finish."""

from __future__ import annotations

import json
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

from ...support import parallel
from ...support.errors import SolveError
from ...support.files import atomic_path
from .fits import Fit, FitRow


class Study(ABC):
    """What one trial does. Subclasses are dataclasses, whose fields are all the settings that they have."""

    @property
    @abstractmethod
    def name(self) -> str:
        """Also seeds the trials, so that studies of one name see the same samples."""

    @abstractmethod
    def fits(self, rng: np.random.Generator) -> list[Fit]:
        """Draw a sample, and fit it."""

    def to_check(self, trial: int, solved: list[Fit]) -> list[Fit]:
        """Which of a trial's fits, given in random order, IPOPT solves again."""
        return solved[:2] if trial < 10 else []


def _trial(study: Study, seed: int, trial: int) -> dict[str, Any]:
    start = time.process_time()
    rng = np.random.default_rng([seed, trial, *study.name.encode()])
    try:
        fits = study.fits(rng)
    except SolveError as error:
        raise SolveError(f"Trial {trial} of {study.name}, seed {seed}: {error}") from error
    # Without an optimum, two solvers have nothing to agree on.
    solved = [fits[index] for index in rng.permutation(len(fits)) if fits[index].solution.optimal]
    checked = study.to_check(trial, solved)
    records = [fit.record() | (fit.ipopt_check() if fit in checked else {}) for fit in fits]
    return {"cpu_seconds": time.process_time() - start, "fits": records}


@cache
def _source_digest() -> str:
    """Grids, defaults and solvers are settings too, so a trial is reused only by the code that ran it."""
    package = Path(__file__).parents[2]
    return str(joblib.hash([path.read_bytes() for path in sorted(package.rglob("*.py"))]))


def _stored(path: Path) -> dict[str, Any] | None:
    try:
        result = json.loads(path.read_bytes())
        return {key: result[key] for key in ("cpu_seconds", "fits")}
    except (OSError, ValueError, TypeError, KeyError):  # absent or damaged: the trial runs again
        return None


class Runner:
    """Runs studies, and keeps each trial in ``store`` under a digest of all that decides it."""

    def __init__(self, store: Path, trials: int, seed: int = 0, n_jobs: int | None = None) -> None:
        self.store, self.trials, self.seed, self.n_jobs = store, trials, seed, n_jobs
        self.started = time.perf_counter()
        self.trials_run = self.trials_reused = 0
        self.cpu_seconds: dict[str, float] = defaultdict(float)  # by study, the trials reused included
        self.checked: list[FitRow] = []

    def run(self, study: Study, trials: Iterable[int] | None = None) -> pd.DataFrame:
        """A row per fit, with the number of its trial."""
        folder = self.store / f"{study.name}-{joblib.hash((study, self.seed, _source_digest()))}"
        paths = {
            trial: folder / f"{trial}.json" for trial in (range(self.trials) if trials is None else trials)
        }
        results = {trial: result for trial, path in paths.items() if (result := _stored(path))}
        pending = [trial for trial in paths if trial not in results]
        arriving = parallel.run(partial(_trial, study, self.seed), pending, self.n_jobs, study.name)
        for trial, result in zip(pending, arriving, strict=True):
            with atomic_path(paths[trial]) as scratch:
                scratch.write_text(json.dumps(result))
            results[trial] = result

        self.trials_run += len(pending)
        self.trials_reused += len(paths) - len(pending)
        self.cpu_seconds[study.name] += sum(result["cpu_seconds"] for result in results.values())
        records = [{"trial": trial, **fit} for trial in paths for fit in results[trial]["fits"]]
        self.checked += [{"study": study.name, **fit} for fit in records if "ipopt_agrees" in fit]
        return pd.DataFrame(records)
