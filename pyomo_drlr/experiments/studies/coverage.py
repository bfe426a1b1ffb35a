"""How often a guarantee and the coefficients' intervals hold on simulated samples, and how wide they are."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr, ndtri
from scipy.stats import binomtest
from sklearn.model_selection import train_test_split

from ...core.arrays import Matrix, Vector
from ...core.loss import Loss, log_loss
from ...core.problem import Problem
from ...learning.cross_validation import cross_validate
from ...learning.guarantees import guarantee
from ...learning.intervals import coefficient_intervals
from ...learning.scoring import is_right
from ...solvers.dispatch import solve
from ...support import parallel
from ...support.errors import InputError

CONFIDENCE = 0.95
HOLD_OUT = 0.3
POPULATION_ROWS = 100_000
TARGET_ROWS = 20_000  # of those, for the population's own fit. Each has both labels, so few are enough.
# Besides "cv", which cross-validation chooses. The last three are tried on the Gaussian source alone.
BALLS: dict[str, dict[str, Any]] = {
    "cv": {},
    "fixed": {"radius": 0.003, "kappa": 1.0},
    "sparse": {"radius": 0.02, "kappa": math.inf, "norm": math.inf},
    "bounded": {"radius": 0.01, "kappa": math.inf, "bounds": (0, 1.8)},
    "hinge": {"radius": 0.02, "kappa": 5.0, "loss": "hinge"},
}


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
    group: int = 1  # rows to a group, which share half the variance of their features and of their luck

    def normal(self, shape: tuple[int, ...], rng: np.random.Generator) -> Matrix:
        values = rng.standard_normal(shape)
        if self.group == 1:
            return values
        return (values + rng.standard_normal(shape)[np.arange(len(values)) // self.group]) / math.sqrt(2)

    def draw(self, n_rows: int, rng: np.random.Generator) -> tuple[Matrix, Vector, Vector]:
        """Features, each row's probability of the positive class, and weights."""
        X = self.normal((n_rows, self.features), rng)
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
    "grouped": Source(group=5),
}


@lru_cache(maxsize=1)
def _population(source: Source) -> tuple[Matrix, Vector, Vector]:
    return source.draw(POPULATION_ROWS, np.random.default_rng(0))


def _truth(source: Source, coef: Vector, intercept: float, loss: Loss = log_loss) -> tuple[float, float]:
    """The loss and the error rate in the population, with the labels integrated out."""
    X, chance, weights = _population(source)
    decisions = X @ coef + intercept
    losses = chance * loss(decisions) + (1 - chance) * loss(-decisions)
    errors = np.where(decisions > 0, 1 - chance, chance)
    return float(np.average(losses, weights=weights)), float(np.average(errors, weights=weights))


@lru_cache(maxsize=len(BALLS))
def _target(source: Source, ball: str, radius: float, kappa: float) -> Vector:
    """The coefficients of the same fit on the population."""
    X, chance, weights = (values[:TARGET_ROWS] for values in _population(source))
    rows = np.vstack([X, X]), np.repeat([True, False], len(X))
    shares = np.r_[weights * chance, weights * (1 - chance)]
    settings: dict[str, Any] = BALLS[ball] | {"radius": radius, "kappa": kappa}
    return solve(Problem(*rows, sample_weight=shares, **settings), "native").coef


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
    y = (rng.random(n_rows) if source.group == 1 else ndtr(source.normal((n_rows,), rng))) < chance
    groups = None if source.group == 1 else np.arange(n_rows) // source.group
    copies = np.arange(round(source.copied * n_rows))
    rows = np.r_[np.arange(n_rows), copies, copies]
    X, y, weights = X[rows], y[rows], weights[rows]
    records = []
    for ball in BALLS if name == "gaussian" else ("cv", "fixed"):
        record: dict[str, Any] = {"ball": ball, "source": name, "rows": n_rows, "refused": 0}
        records.append(record)
        try:
            problem = Problem(X, y, sample_weight=weights, **BALLS[ball])
            if ball == "cv":
                with warnings.catch_warnings():
                    warnings.filterwarnings("ignore", "Extreme cells")  # a heavy tail has one now and then
                    choice = cross_validate(X, y, sample_weight=weights, groups=groups)
                problem = problem.replace(radius=choice.radius, kappa=choice.kappa)
            bounds = guarantee(problem, CONFIDENCE, groups=groups)
        except InputError:
            record["refused"] = 1
            continue
        loss, risk = _truth(source, bounds.solution.coef, bounds.solution.intercept, problem.loss)
        intervals = coefficient_intervals(problem, CONFIDENCE, solution=bounds.solution, groups=groups)
        target = _target(source, ball, problem.radius, problem.kappa)
        # The solver's tolerance can leave a coefficient just off its bound, or off 0.
        held = (intervals.low - 1e-6 <= target) & (target <= intervals.high + 1e-6)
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
            hold_out_width=math.nan
            if source.tilt or source.copied or groups is not None
            else _hold_out_width(problem, run),
            first_coef_holds=100.0 * held[0],
            other_coefs_hold=100.0 * held[1:].mean(),
            first_coef_width=intervals.high[0] - intervals.low[0],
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
