"""Experiment 2 (Figure 2): what the radius does to the distribution of the loss on new data."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ...core.arrays import Vector
from ...core.loss import log_loss
from ...learning.evaluation import cvar
from ...report.figures import new_figure, prepare
from ...report.plots import plot_lines
from ...support.text import table
from ..datasets.synthetic import sphere_beta
from .experiment1 import TEST_ROWS, simulate
from .fits import Fit, fit_radii
from .outcome import Outcome, plus_minus
from .trials import Runner, Study

RADII = (0.0, 0.005, 0.01, 0.05, 0.1, 0.5)
ROWS = 100
PERCENTS = np.arange(1.0, 101.0)
LOSSES = np.linspace(0, 4, 201)
ZOOM_PERCENT = 94


@dataclass(frozen=True)
class Tails(Study):
    kappa: float = 1.0
    name = "experiment2"

    def fits(self, rng: np.random.Generator) -> list[Fit]:
        beta = sphere_beta(rng)
        train, test = (simulate(rows, beta, 2, rng, self.kappa) for rows in (ROWS, TEST_ROWS))
        fits = fit_radii("DRLR", train, test, RADII)
        for fit in fits:
            losses = np.sort(log_loss(fit.test_margins()))
            fit.extra["cvar_curve"] = cvar(losses, PERCENTS / 100).tolist()
            fit.extra["cdf_curve"] = (np.searchsorted(losses, LOSSES, side="right") / len(losses)).tolist()
        return fits


def _mean_curves(fits: pd.DataFrame, y: str, x: str, grid: Vector) -> pd.DataFrame:
    return pd.concat(
        pd.DataFrame({"radius": radius, x: grid, y: np.mean(list(curves), axis=0), "trials": len(curves)})
        for radius, curves in fits.groupby("radius")[f"{y}_curve"]
    )


def _draw(cvars: pd.DataFrame, cdfs: pd.DataFrame) -> Figure:
    figure, axes = new_figure(1, 3, (3.7, 2.9))
    tail = ("percent", "cvar", "worst % of the test rows", "their mean log-loss (CVaR)")
    panels = [
        (cvars, *tail),
        (cvars[cvars["percent"] >= ZOOM_PERCENT], *tail),
        (cdfs, "log_loss", "cdf", "log-loss", "CDF"),
    ]
    for ax, (curves, x, y, xlabel, ylabel) in zip(axes, panels, strict=True):
        wide = curves.pivot(index=x, columns="radius", values=y)
        plot_lines(
            wide.index, {f"ε = {radius:g}": wide[radius] for radius in wide}, prepare(ax, xlabel, ylabel)
        )
    axes[1].get_legend().remove()
    return figure


def run(runner: Runner, kappa: float = 1.0) -> Outcome:
    fits = runner.run(Tails(kappa))
    cvars, cdfs = (
        _mean_curves(fits, "cvar", "percent", PERCENTS),
        _mean_curves(fits, "cdf", "log_loss", LOSSES),
    )
    fits["change"] = fits["log_loss"] - fits.groupby("trial")["log_loss"].transform("first")
    means = fits.groupby("radius", as_index=False).agg(
        coef_norm_mean=("coef_norm", "mean"),
        cvar_mean=("cvar", "mean"),
        log_loss_mean=("log_loss", "mean"),
        log_loss_change=("change", "mean"),
        log_loss_change_se=("change", "sem"),
        trials=("trial", "size"),
    )
    cells = [
        [f"{radius:g}", f"{size:.2f}", f"{tail:.2f}", f"{loss:.3f}", plus_minus(change, error, 4)]
        for radius, size, tail, loss, change, error, _ in means.to_numpy()
    ]
    header = ["radius", "|beta|", "CVaR at 5%", "log-loss", "change from radius 0"]
    tables = {"": cvars, "_cdf": cdfs, "_means": means}
    return Outcome(tables, _draw(cvars, cdfs), table([header, *cells], left=0))
