"""Experiment 3 (Figure 3): loss, CCR and the risk bounds against the radius, on one real data set."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ...core.risk_curve import RiskCurve
from ...report.figures import GREY, new_figure, prepare
from ...report.plots import plot_lines
from ...support.text import table
from .fits import Fit, fit_radii
from .outcome import Outcome
from .published import CLASSIFIER_RADIUS, CONFIDENCE, RISK_BOUNDS, RISK_RADIUS
from .real_data import RealData
from .trials import Runner, Study

RADII = (0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.003, 0.005, 0.01, 0.02, 0.05, 0.1)
BOUND_RADII = np.union1d(np.logspace(-5, 0, 101), [0.0, RISK_RADIUS])
MODELS = ("RLR", "DRLR")


@dataclass(frozen=True)
class Sweep(Study):
    """RLR and DRLR at each of ``RADII``, and the risk bounds of DRLR's fit at ``radius``."""

    data: RealData
    radius: float = CLASSIFIER_RADIUS

    @property
    def name(self) -> str:
        return self.data.name

    def fits(self, rng: np.random.Generator) -> list[Fit]:
        train, test = self.data.split(rng)
        radii = sorted({*RADII, self.radius})
        regularised = fit_radii("RLR", train.replace(kappa=math.inf), test, radii)
        robust = fit_radii("DRLR", train, test, radii)
        fixed = robust[radii.index(self.radius)]
        curve = RiskCurve(fixed.train, fixed.solution.coef, fixed.solution.intercept)
        fixed.extra.update(best=curve.best(BOUND_RADII).tolist(), worst=curve.worst(BOUND_RADII).tolist())
        return regularised + robust


def _curves(fits: pd.DataFrame) -> pd.DataFrame:
    """Each model's mean scores, and DRLR's lead over RLR at the same radius on the same split."""
    wide = fits.pivot(index=["radius", "trial"], columns="model", values=["log_loss", "ccr"])
    columns = {}
    for score in ("log_loss", "ccr"):
        for model in MODELS:
            columns[f"{model.lower()}_{score}"] = wide[score, model].groupby("radius").mean()
        paired = (wide[score, "DRLR"] - wide[score, "RLR"]).groupby("radius")
        columns |= {f"{score}_difference": paired.mean(), f"{score}_difference_se": paired.sem()}
    return pd.DataFrame(columns).assign(trials=paired.size()).reset_index()


def _bounds(fits: pd.DataFrame) -> pd.DataFrame:
    fixed = fits.dropna(subset="worst")
    best, worst = np.array(list(fixed["best"])), np.array(list(fixed["worst"]))
    risk = 1 - fixed[["ccr"]].to_numpy() / 100
    covered = (best <= risk + 1e-12) & (risk <= worst + 1e-12)
    columns = {"best": best, "worst": worst, "confidence": covered}
    return pd.DataFrame(
        {"radius": BOUND_RADII, "test_risk": risk.mean()}
        | {name: np.mean(rows, 0) for name, rows in columns.items()}
    ).assign(trials=len(fixed))


def _draw(curves: pd.DataFrame, bounds: pd.DataFrame, beside_paper: bool) -> Figure:
    figure, axes = new_figure(1, 3, (3.7, 2.9))
    for ax, score, label in zip(
        axes, ("log_loss", "ccr"), ("mean test log-loss", "mean CCR (%)"), strict=False
    ):
        lines = {model: curves[f"{model.lower()}_{score}"] for model in MODELS}
        plot_lines(curves["radius"], lines, prepare(ax, "radius ε", label)).set(xscale="log")
    shown = bounds[bounds["radius"] > 0]
    names = {
        "best": "lower bound",
        "worst": "upper bound",
        "test_risk": "test risk",
        "confidence": "confidence",
    }
    ax = prepare(axes[2], "radius ε of the bounds", "risk; confidence")
    plot_lines(shown["radius"], {label: shown[name] for name, label in names.items()}, ax).set(xscale="log")
    if beside_paper:
        ax.plot([RISK_RADIUS] * 2, RISK_BOUNDS, "_-", color=GREY)
        ax.annotate("paper", (RISK_RADIUS, RISK_BOUNDS[1]), (5, 0), textcoords="offset points", color=GREY)
    return figure


def run(runner: Runner, data: RealData, radius: float = CLASSIFIER_RADIUS) -> Outcome:
    fits = runner.run(Sweep(data, radius))
    curves, bounds = _curves(fits), _bounds(fits)
    beside_paper = data.name == "ionosphere"
    shown = {
        "at radius 0": bounds.iloc[0],
        "at 95% confidence": bounds.iloc[np.r_[np.flatnonzero(bounds["confidence"] >= CONFIDENCE), -1][0]],
        "at the paper's radius": bounds[bounds["radius"] == RISK_RADIUS].iloc[0],
    }
    cells = [
        [
            label,
            f"{row['radius']:.2g}",
            f"[{row['best']:.3f}, {row['worst']:.3f}]",
            f"{row['confidence']:.0%}",
        ]
        for label, row in shown.items()
    ]
    if beside_paper:
        cells.append(
            ["paper", f"{RISK_RADIUS:g}", "[{:.2f}, {:.2f}]".format(*RISK_BOUNDS), f"{CONFIDENCE:.0%}"]
        )
    header = [
        f"{data.name}, test risk {bounds['test_risk'].iloc[0]:.3f}",
        "radius",
        "risk bounds",
        "confidence",
    ]
    tables = {"": curves.assign(dataset=data.name), "_risk": bounds.assign(dataset=data.name)}
    return Outcome(tables, _draw(curves, bounds, beside_paper), table([header, *cells]))
