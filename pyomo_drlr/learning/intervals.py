"""Confidence intervals for the coefficients, from refits in which each independent block has a random weight.

Exponential weights (Rubin's Bayesian bootstrap) leave no row out, so no refit loses a class or a rare level.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from ..core import validation
from ..core.arrays import Matrix, Vector
from ..core.constraints import Constraints
from ..core.keywords import positions
from ..core.problem import Problem
from ..core.results import Solution
from ..support import checks, parallel
from ..support.display import LISTED, Displayed, html_paragraph, html_table
from ..support.errors import InputError, SolveError
from .evidence import Evidence
from .folds import Blocks, generator
from .resampling import reached

MOST_REFITS = 100
REFITTED_CELLS = 50_000_000  # in all refits together. A larger table gets fewer refits, and wider intervals.
# A gap of this over the rows leaves a coefficient within a fifth of its standard error of the optimum.
GAP_TIMES_ROWS = 0.02
# The refits show a part of the estimate's bias. In simulation, twice that part keeps the level.
BIAS_FACTOR = 2.0
LEAST_SIGNAL = 0.01  # as a share of the coefficients' squared length, so that the larger radius is finite
MEANING = (
    "The intervals are for the coefficients that this penalised fit would reach on unlimited rows from the "
    "same source. Those are shrunk towards 0, so they are not unbiased effects."
)


@dataclass(frozen=True, eq=False)
class Intervals(Displayed):
    """An interval for each coefficient of the same problem on unlimited rows from the sample's source.

    Each holds on its own, and not all at once, with about the probability ``confidence``.

    Attributes:
        coef, low, high: The estimates and the ends of their intervals, in the order of ``feature_names``.
        samples: The coefficients of each refit, one to a line.
        effective_rows: The number of independent, equally weighted rows that the sample is worth.
        rarer_rows: How many of those hold the rarer class. The variance is known only as well as they allow.
        denoised: The coefficients at a radius that makes up for the penalty that noise has used up.
    """

    confidence: float
    feature_names: tuple[str, ...]
    coef: Vector
    samples: Matrix
    effective_rows: float
    rarer_rows: float
    constraints: Constraints | None = None
    denoised: Vector | None = None

    @property
    def refits(self) -> int:
        return len(self.samples)

    @property
    def low(self) -> Vector:
        return self._of_coefficients[0]

    @property
    def high(self) -> Vector:
        return self._of_coefficients[1]

    @property
    def _of_coefficients(self) -> Matrix:
        limits = self.constraints or Constraints.none(len(self.coef))
        return np.clip(self.ends(lambda coef: coef), limits.lower, limits.upper)

    def ends(self, quantity: Callable[[Any], Any]) -> Matrix:
        """For a linear function of the coefficients, the span of a t interval and the percentile interval.

        The first is Lam's cheap bootstrap (2022), which holds with few refits and grows with their bias. The
        second holds near 0 under a sparse penalty and near a bound, where many refits do not move at all.
        The t interval is taken around the estimate, and around the estimate less its bias.
        """
        estimate, samples = quantity(self.coef), quantity(self.samples)
        denoised = estimate if self.denoised is None else quantity(self.denoised)
        centres = np.array([estimate, denoised - BIAS_FACTOR * (samples.mean(axis=0) - estimate)])
        tail, rows = (1 - self.confidence) / 2, self.rarer_rows
        freedom = 1 / (1 / self.refits + 1 / (rows - 1))
        # The Bayesian bootstrap's variance is (rows - 1) / (rows + 1) of the unbiased estimate.
        variance = np.mean((samples - estimate) ** 2, axis=0) * (rows + 1) / (rows - 1)
        half = stdtrit(freedom, 1 - tail) * np.sqrt(variance)
        low, high = np.quantile(samples, [tail, 1 - tail], axis=0, method="weibull")
        return np.array([np.minimum(centres.min(0) - half, low), np.maximum(centres.max(0) + half, high)])

    def contrast(self, weights: Any) -> tuple[float, float, float]:
        """The estimate, low end and high end of a weighted sum of the coefficients.

        ``weights`` is one number per feature, or a dict by name or position in which the others are 0. For
        the odds ratio of one level against another, give them 1 and -1, and take ``exp`` of the result.
        """
        vector = np.zeros(len(self.coef))
        if hasattr(weights, "items"):
            given = dict(weights.items())
            vector[positions("the contrast", given, self.feature_names)] = validation.floats(
                "weights", list(given.values())
            )
        else:
            vector = validation.floats("weights", weights)
        if vector.shape != self.coef.shape or not np.isfinite(vector).all():
            raise InputError(f"A contrast needs a finite weight for each of the {len(self.coef)} features.")
        limits, used = self.constraints or Constraints.none(len(vector)), vector != 0
        possible = np.sort(vector[used] * [limits.lower[used], limits.upper[used]], axis=0).sum(axis=1)
        low, high = np.clip(self.ends(lambda coef: coef @ vector), *possible)
        return float(self.coef @ vector), float(low), float(high)

    def _lines(self) -> list[tuple[str, float, float, float]]:
        return list(zip(self.feature_names, self.coef.tolist(), *self._of_coefficients.tolist(), strict=True))

    def to_dict(self) -> dict[str, Any]:
        """The intervals as strict JSON values."""
        keys = ("feature", "coef", "low", "high")
        return {
            "confidence": self.confidence,
            "refits": self.refits,
            "effective_rows": self.effective_rows,
            "meaning": MEANING,
            "coefficients": [dict(zip(keys, line, strict=True)) for line in self._lines()],
        }

    def _html(self) -> str:
        more = f"These are the first {LISTED} of {len(self.coef):,}." * (len(self.coef) > LISTED)
        return html_table(self._lines()[:LISTED], ["", "coef", "low", "high"]) + html_paragraph(more, MEANING)


def _refit(problem: Problem, blocks: Blocks, start: Solution, tol: float, seed: int) -> Vector:
    factors = np.random.default_rng(seed).exponential(size=len(blocks))
    weights = np.bincount(blocks.rows, blocks.weights * factors[blocks.block], problem.n_rows)
    return reached(problem.take(slice(None), weights), "native", tol, SolveError, start).coef


def _denoised(problem: Problem, solution: Solution, samples: Matrix, tol: float) -> Vector:
    """The fit at a radius that shrinks the signal as hard as the problem's would on unlimited rows.

    A norm pulls on each coefficient by the radius over the length of them all, and noise adds to that length.
    """
    per_cost = problem.ball.metric.per_cost
    length = float(np.sum(per_cost(solution.coef) ** 2))
    if not (length and problem.radius):
        return solution.coef
    noise = float(np.sum(per_cost(samples - solution.coef) ** 2)) / len(samples)
    radius = problem.radius / math.sqrt(max(1 - noise / length, LEAST_SIGNAL))
    return reached(problem.replace(radius=radius), "native", tol, SolveError).coef


def coefficient_intervals(
    problem: Problem,
    confidence: float = 0.95,
    random_state: Any = 0,
    *,
    solution: Solution | None = None,
    groups: ArrayLike | None = None,
    refits: int | None = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Intervals:
    """Intervals for the coefficients that ``problem`` would have on unlimited rows, in the same ball.

    Args:
        refits: By default 100, and on large tables as few as 1 / (1 - confidence), which is the least.
        problem, confidence, random_state, solution, groups, n_jobs, progress: As in ``guarantee``.
    """
    if isinstance(problem, Problem) and problem.n_classes > 2:
        raise InputError(f"Intervals for the coefficients need two classes, and y has {problem.n_classes}.")
    evidence = Evidence(problem, confidence, groups, "An interval")
    fewest = round(1 / (1 - evidence.level))
    if refits is None:
        cells = max(problem.X.size, 1) * (1 + len(problem.ball.categories))  # which are solved in rounds
        refits = max(min(REFITTED_CELLS // cells, MOST_REFITS), fewest)
    wanted = f"a whole number, at least {fewest} at this confidence"
    count = checks.in_range("refits", refits, lambda n: fewest <= n < math.inf and n == int(n), wanted)
    solution = evidence.solved(solution)
    tol = min(1e-6, GAP_TIMES_ROWS / evidence.draws)
    task = partial(_refit, problem, evidence.blocks, solution, tol)
    seeds = generator(random_state).integers(2**63, size=int(count)).tolist()
    samples = np.array(list(parallel.run(task, seeds, n_jobs, "Intervals" if progress else None)))
    rarer = max(evidence.blocks.rarer_count(problem.y) * evidence.draws / len(evidence.blocks), 2.0)
    names, denoised = problem.feature_names, _denoised(problem, solution, samples, tol)
    return Intervals(
        evidence.level, names, solution.coef, samples, evidence.draws, rarer, problem.constraints, denoised
    )
