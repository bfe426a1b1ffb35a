"""Experiment 1 (Figure 1): how often the worst-case loss bounds the loss on new data, by radius."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import binom

from ...core.arrays import Vector
from ...core.problem import Problem
from ...report.figures import BLUE, RED, legend, new_figure, prepare
from ...support.text import table
from ..datasets.synthetic import axis_beta, logistic_sample
from .fits import TOL, Fit, fit_radii
from .outcome import Outcome
from .published import CONFIDENCE, RELIABLE_RADIUS
from .trials import Runner, Study

RADII = np.logspace(-5, 0, 41)
TEST_ROWS = 10_000
SMALLEST_CCR_RANGE = 0.4  # in points, so that a flat curve looks flat


def simulate(rows: int, beta: Vector, norm: float, rng: np.random.Generator, kappa: float = 1.0) -> Problem:
    """A sample from the paper's model, which has no intercept. It may hold a single class."""
    X, y = logistic_sample(rows, beta, rng)
    return Problem(X, y, kappa=kappa, norm=norm, fit_intercept=False, classes=(-1, 1))


@dataclass(frozen=True)
class Reliability(Study):
    rows: int
    kappa: float = 1.0

    @property
    def name(self) -> str:
        return f"experiment1-n{self.rows}"

    def fits(self, rng: np.random.Generator) -> list[Fit]:
        train, test = (
            simulate(rows, axis_beta(), math.inf, rng, self.kappa) for rows in (self.rows, TEST_ROWS)
        )
        return fit_radii("DRLR", train, test, RADII)


def reliable_from(radii: Vector, slack: Vector) -> float:
    """The radius from which on ``slack`` is not negative, interpolated on a log scale, or else inf."""
    failing = np.flatnonzero(slack < 0)
    if not len(failing):
        return float(radii[0])
    if failing[-1] == len(radii) - 1:
        return math.inf
    pair = slice(failing[-1], failing[-1] + 2)
    return math.exp(np.interp(0, slack[pair], np.log(radii[pair])))


def quantile_interval(values: Vector, level: float) -> tuple[float, float, float]:
    """A quantile of positive values, and the order statistics that enclose the true one 95% of the time."""
    ordered = np.r_[0.0, np.sort(values), math.inf]
    low, high = binom.interval(0.95, len(values), level)
    return float(np.quantile(values, level, method="inverted_cdf")), ordered[int(low)], ordered[int(high) + 1]


def _draw(curves: pd.DataFrame) -> Figure:
    figure, axes = new_figure(2, len(RELIABLE_RADIUS), (3.7, 2.0))
    for (top, bottom), (rows, paper) in zip(axes.T, RELIABLE_RADIUS.items(), strict=True):
        curve = curves[curves["rows"] == rows]
        prepare(top, ylabel="reliability (%)").set(xscale="log", ylim=(-3, 103), title=f"N = {rows}")
        top.plot(curve["radius"], 100 * curve["reliability"], color=BLUE)
        marker = top.plot(paper, 100 * CONFIDENCE, "o", color=RED, fillstyle="none")
        prepare(bottom, "radius ε", "mean CCR (%)").set(xscale="log")
        # The CCR falls to 50% where beta vanishes, and on that scale its rise would not show. The axis ends
        # below the dip that can come before that fall, so that the curve leaves the panel only once.
        ccr = curve["ccr_mean"].to_numpy()
        bottom.plot(curve["radius"], ccr, color=BLUE)
        lowest = ccr[np.r_[True, np.diff(ccr) > 0] | np.r_[np.diff(ccr) > 0, False]].min()
        margin = max(ccr.max() - lowest, SMALLEST_CCR_RANGE) / 4
        bottom.set_ylim(lowest - 2 * margin, ccr.max() + margin)
    legend(axes[0, 0], marker, ["the paper's 95% point"], loc="center left")
    return figure


def run(runner: Runner, kappa: float = 1.0) -> Outcome:
    fits = pd.concat(runner.run(Reliability(rows, kappa)).assign(rows=rows) for rows in RELIABLE_RADIUS)
    # Where beta vanishes both sides are log 2, and which is larger would be a matter of rounding.
    fits["slack"] = fits["objective"] - fits["log_loss"] + TOL
    curves = fits.groupby(["rows", "radius"], as_index=False).agg(
        reliability=("slack", lambda slack: (slack >= 0).mean()),
        ccr_mean=("ccr", "mean"),
        ccr_se=("ccr", "sem"),
        objective_mean=("objective", "mean"),
        log_loss_mean=("log_loss", "mean"),
        trials=("trial", "size"),
    )
    found = []
    for rows, paper in RELIABLE_RADIUS.items():
        slacks = fits[fits["rows"] == rows].pivot(index="trial", columns="radius", values="slack").to_numpy()
        thresholds = np.array([reliable_from(RADII, slack) for slack in slacks])
        best = curves[curves["rows"] == rows].nlargest(1, "ccr_mean").iloc[0]
        found.append(
            (rows, *quantile_interval(thresholds, CONFIDENCE), paper, best["radius"], best["ccr_mean"])
        )
    names = ["rows", "radius", "radius_low", "radius_high", "paper_radius", "best_ccr_radius", "best_ccr"]
    radii = pd.DataFrame(found, columns=names).assign(trials=runner.trials)
    cells = [
        [str(rows), f"{radius:.2g}", f"{low:.2g} to {high:.2g}", f"{paper:g}", f"{ccr:.1f}% at {at:.2g}"]
        for rows, radius, low, high, paper, at, ccr in found
    ]
    summary = table([["N", "radius at 95%", "95% interval", "paper", "best mean CCR"], *cells], left=0)
    return Outcome({"": curves, "_radii": radii}, _draw(curves), summary)
