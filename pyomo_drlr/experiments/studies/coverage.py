"""How often a guarantee holds on simulated samples, and how wide it is beside a hold-out interval."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri
from scipy.stats import binomtest
from sklearn.model_selection import train_test_split

from ...core.arrays import Matrix, Vector
from ...core.loss import log_loss
from ...core.problem import Problem
from ...learning.guarantees import guarantee
from ...learning.scoring import is_right
from ...learning.selection import cross_validate
from ...solvers.dispatch import solve
from ...support import parallel
from ...support.errors import InputError

CONFIDENCE = 0.95
HOLD_OUT = 0.3
POPULATION_ROWS = 100_000


@dataclass(frozen=True)
class Source:
    """Features, of which the first sets the log-odds, ``slope * x + offset``."""

    features: int = 10
    slope: float = 2.0
    offset: float = 0.0
    freedom: float = math.inf  # of a multivariate t
    flipped: float = 0.0  # share of wrong labels, however far from the boundary
    tilt: float = 0.0  # the rows carry the weights exp(tilt * x) of the second feature
    flags: float = 0.0  # above 0, the features are 0 or 1, and 1 with this probability
    copied: float = 0.0  # share of the rows that the sample holds three times

    def draw(self, n_rows: int, rng: np.random.Generator) -> tuple[Matrix, Vector, Vector]:
        """Features, each row's probability of the positive class, and weights."""
        X = rng.standard_normal((n_rows, self.features))
        if self.flags:
            X = np.less(X, ndtri(self.flags)).astype(np.float64)
        if self.freedom < math.inf:
            X /= np.sqrt(rng.chisquare(self.freedom, (n_rows, 1)) / self.freedom)
        chance = self.flipped + (1 - 2 * self.flipped) * expit(self.slope * X[:, 0] + self.offset)
        return X, chance, np.exp(self.tilt * X[:, 1])


SOURCES = {
    "gaussian": Source(),
    "heavy-tailed": Source(freedom=3, flipped=0.03),
    "imbalanced": Source(offset=-3.4),
    "no-signal": Source(slope=0.0),
    "40-features": Source(features=40),
    "weighted": Source(tilt=0.6),
    "flags-copied": Source(features=30, offset=-0.6, flags=0.1, copied=1.0),
    "flags-partly-copied": Source(features=30, offset=-0.6, flags=0.1, copied=0.5),
    "coarse": Source(features=4, offset=-0.6, flags=0.4),
    "coarse-copied": Source(features=4, offset=-0.6, flags=0.4, copied=1.0),
    "coarse-partly-copied": Source(features=4, offset=-0.6, flags=0.4, copied=0.5),
}


@lru_cache(maxsize=1)
def _population(source: Source) -> tuple[Matrix, Vector, Vector]:
    return source.draw(POPULATION_ROWS, np.random.default_rng(0))


def _truth(source: Source, coef: Vector, intercept: float) -> tuple[float, float]:
    """The log-loss and the error rate in the population, with the labels integrated out."""
    X, chance, weights = _population(source)
    decisions = X @ coef + intercept
    losses, errors = (
        log_loss(decisions) + (1 - chance) * decisions,
        np.where(decisions > 0, 1 - chance, chance),
    )
    return float(np.average(losses, weights=weights)), float(np.average(errors, weights=weights))


def _hold_out_width(problem: Problem, seed: int) -> float:
    """The alternative: give up some rows, and take a Clopper-Pearson interval on them."""
    rows = np.arange(problem.n_rows)
    train, test = map(
        problem.take, train_test_split(rows, test_size=HOLD_OUT, stratify=problem.y, random_state=seed)
    )
    fit = solve(train, "native")
    errors = int((~is_right(test.margins(fit.coef, fit.intercept), test.y)).sum())
    low, high = binomtest(errors, test.n_rows).proportion_ci(CONFIDENCE)
    return float(high - low)


def _run(seed: int, task: tuple[str, int, int]) -> list[dict[str, Any]]:
    name, n_rows, run = task
    source, rng = SOURCES[name], np.random.default_rng([seed, list(SOURCES).index(name), n_rows, run])
    X, chance, weights = source.draw(n_rows, rng)
    y = rng.random(n_rows) < chance
    copies = np.arange(round(source.copied * n_rows))
    rows = np.r_[np.arange(n_rows), copies, copies]
    X, y, weights = X[rows], y[rows], weights[rows]
    records = []
    for ball in ("cv", "fixed"):
        record: dict[str, Any] = {"ball": ball, "source": name, "rows": n_rows, "refused": 0}
        records.append(record)
        try:
            problem = Problem(X, y, radius=0.003, kappa=1.0, sample_weight=weights)
            if ball == "cv":
                with warnings.catch_warnings():
                    warnings.filterwarnings("ignore", "Extreme cells")  # a heavy tail has one now and then
                    choice = cross_validate(X, y, sample_weight=weights)
                problem = problem.replace(radius=choice.radius, kappa=choice.kappa)
            bounds = guarantee(problem, CONFIDENCE)
        except InputError:
            record["refused"] = 1
            continue
        loss, risk = _truth(source, bounds.solution.coef, bounds.solution.intercept)
        # The ceiling of a constant classifier can equal its loss, up to rounding.
        loss_holds, risk_holds = loss <= bounds.max_loss + 1e-12, bounds.min_risk <= risk <= bounds.max_risk
        record.update(
            loss_holds=100.0 * loss_holds,
            risk_holds=100.0 * risk_holds,
            both_hold=100.0 * (loss_holds and risk_holds),
            true_loss=loss,
            max_loss=bounds.max_loss,
            true_risk=risk,
            width=bounds.max_risk - bounds.min_risk,
            hold_out_width=math.nan if source.tilt or source.copied else _hold_out_width(problem, run),
        )
    return records


def study(
    sources: Sequence[str] | None, sizes: Sequence[int], runs: int, seed: int, n_jobs: int | None
) -> pd.DataFrame:
    """Per ball, source and size: the runs refused, and means over the others. Coverage is in percent."""
    if unknown := set(sources or ()) - set(SOURCES):
        raise InputError(f"There is no source {unknown.pop()!r}. Choose from {', '.join(SOURCES)}.")
    tasks = [(name, size, run) for name in sources or SOURCES for size in sizes for run in range(runs)]
    results = parallel.run(partial(_run, seed), tasks, n_jobs, "Runs")
    groups = pd.DataFrame([record for records in results for record in records]).groupby(
        ["ball", "source", "rows"], sort=False
    )
    return (
        groups.mean().assign(refused=groups["refused"].sum()).sort_index(level="ball", sort_remaining=False)
    )
