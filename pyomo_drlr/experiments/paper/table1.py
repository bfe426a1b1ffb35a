"""Table 1: LR, RLR and DRLR on real data, beside the package's default fit and the majority class."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ...core.problem import Problem
from ...learning.cross_validation import cross_validate
from ...learning.estimators import DRLogisticRegressionCV
from ...report.figures import BLUE, RED, new_figure, prepare
from ...support.text import paragraph, table
from .fits import Fit, fit_radii
from .outcome import Outcome, plus_minus
from .published import TABLE1
from .real_data import RealData, standardise
from .trials import Runner, Study

CANDIDATE_RADII = np.outer(10.0 ** np.arange(-4, 1), [1, 2, 5]).ravel().round(4)  # 0.0001, 0.0002, ..., 5
NO_OPTIMUM_NOTE = (
    "The training rows are separable, wholly or in part. LR's scores are those of the point where its "
    "training loss came within tol of the infimum, and are arbitrary. Near-LR is the fairer baseline."
)
MODELS = ("LR", "near-LR", "RLR", "DRLR", "default")
PAIRS = (("RLR", "LR"), ("DRLR", "RLR"), ("default", "RLR"), ("default", "DRLR"))
STATISTICS = ("ccr_mean", "ccr_std", "cvar_mean", "cvar_std")

Balls: TypeAlias = dict[str, dict[str, float]]  # by model: radius, kappa and norm


@dataclass(frozen=True)
class Comparison(Study):
    """The ``MODELS`` on one split.

    ``radius`` fixes that of RLR and DRLR, which cross-validation otherwise chooses by ``scoring``.
    ``balls`` fixes every model's ball, as chosen in another trial.
    """

    data: RealData
    scoring: str
    radius: float | None = None
    balls: Balls | None = None

    @property
    def name(self) -> str:
        return self.data.name

    def to_check(self, trial: int, solved: list[Fit]) -> list[Fit]:
        if self.data.test is None:
            return super().to_check(trial, solved)
        # IPOPT needs as long for one MNIST fit as the native solver for a hundred.
        return [fit for fit in solved if trial == 0 and fit.model == "DRLR"]

    def _radius(self, train: Problem, seed: int) -> float:
        if self.radius is not None:
            return self.radius
        # From radius kappa / 2 on, half of the labels can be flipped, and beta is 0.
        radii = CANDIDATE_RADII[: max(1, np.searchsorted(CANDIDATE_RADII, train.kappa / 2))]
        return cross_validate(
            train.X,
            train.y,
            radii=radii,
            kappas=[train.kappa],
            norm=train.norm,
            fit_intercept=train.fit_intercept,
            scoring=self.scoring,
            random_state=seed,
        ).radius

    def _choose(self, train: Problem, standardised: Problem, seed: int) -> Balls:
        """Each model's ball, from the training rows alone."""
        default = DRLogisticRegressionCV(random_state=seed).fit(standardised.X, standardised.y).solution_
        return {
            "LR": {"radius": 0.0, "kappa": math.inf},
            "near-LR": {"radius": CANDIDATE_RADII[0], "kappa": math.inf},  # unlike LR, it has an optimum
            "RLR": {"radius": self._radius(train.replace(kappa=math.inf), seed), "kappa": math.inf},
            "DRLR": {"radius": self._radius(train, seed), "kappa": train.kappa},
            "default": {"radius": default.radius, "kappa": default.kappa, "norm": default.norm},
        }

    def fits(self, rng: np.random.Generator) -> list[Fit]:
        split = self.data.split(rng)
        # New problems, because the package's default takes none of the paper's settings.
        plain = [Problem(part.X, part.y, classes=(-1, 1)) for part in standardise(*split)]
        balls = self.balls or self._choose(split[0], plain[0], int(rng.integers(2**32)))
        fits = []
        for model, ball in balls.items():
            train, test = plain if model == "default" else split
            fits += fit_radii(model, train.replace(**ball), test, [ball["radius"]])
        majority = 1.0 if split[0].y.sum() > 0 else -1.0
        fits[0].extra["majority_ccr"] = 100 * float(np.mean(split[1].y == majority))
        return fits


def _trials(runner: Runner, study: Comparison, mnist_cv_every: int) -> pd.DataFrame:
    """MNIST's test images are apart from all training sets, so a trial can take over another's radii.

    On the other sets it cannot: one trial's training rows are another's test rows.
    """
    every = 1 if study.data.test is None else mnist_cv_every
    leaders = runner.run(study, range(0, runner.trials, every))
    frames = [leaders]
    for first in leaders["trial"].unique().tolist():
        if followers := range(first + 1, min(first + every, runner.trials)):
            chosen = leaders[leaders["trial"] == first].set_index("model")[["radius", "kappa", "norm"]]
            balls: Any = chosen.astype(float).to_dict("index")
            frames.append(runner.run(replace(study, balls=balls), followers))
    return pd.concat(frames).sort_values("trial", kind="stable").assign(dataset=study.name)


def _summarise(name: str, fits: pd.DataFrame) -> pd.DataFrame:
    rows = fits.groupby("model", sort=False).agg(
        ccr_mean=("ccr", "mean"),
        ccr_std=("ccr", "std"),
        cvar_mean=("cvar", "mean"),
        cvar_std=("cvar", "std"),
        log_loss_mean=("log_loss", "mean"),
        radius_median=("radius", "median"),
        coef_norm_median=("coef_norm", "median"),
        no_optimum_share=("status", lambda status: (status != "optimal").mean()),
    )
    rows.loc["majority", ["ccr_mean", "ccr_std"]] = fits["majority_ccr"].agg(["mean", "std"]).to_numpy()
    paper = pd.DataFrame(TABLE1[name], [f"paper_{statistic}" for statistic in STATISTICS]).T
    rows = rows.join(paper).reset_index().assign(dataset=name, trials=fits["trial"].nunique())
    first = ["dataset", "model", *STATISTICS, *paper]
    return rows[first + [column for column in rows if column not in first]]


def _differences(name: str, fits: pd.DataFrame) -> pd.DataFrame:
    """Differences between two models on the same splits."""
    wide = fits.pivot(index="trial", columns="model", values=["ccr", "cvar", "log_loss"])
    rows = []
    for model, other in PAIRS:
        row: dict[str, Any] = {"dataset": name, "model": model, "minus": other}
        for score in wide.columns.unique(0):
            paired = wide[score, model] - wide[score, other]
            row |= {f"{score}_difference": paired.mean(), f"{score}_se": paired.sem()}
        if model in TABLE1[name]:
            paper = dict(zip(STATISTICS, np.subtract(TABLE1[name][model], TABLE1[name][other]), strict=True))
            row |= {"paper_ccr_difference": paper["ccr_mean"], "paper_cvar_difference": paper["cvar_mean"]}
        rows.append(row)
    return pd.DataFrame(rows).assign(trials=len(wide))


def _draw(summary: pd.DataFrame) -> Figure:
    groups = summary[summary["model"] != "majority"].groupby("dataset", sort=False)
    figure, axes = new_figure(2, len(groups), (max(1.9, 4 / len(groups)), 2.3))
    x = np.arange(len(MODELS))
    for column, (name, rows) in zip(axes.reshape(2, -1).T, groups, strict=True):
        for ax, score, label in zip(column, ("ccr", "cvar"), ("CCR (%)", "CVaR at 5%"), strict=True):
            prepare(ax, ylabel=label if ax.get_subplotspec().is_first_col() else "").set_xticks(
                x, MODELS, rotation=40, ha="right", rotation_mode="anchor"
            )
            handles = [
                ax.errorbar(
                    x + shift,
                    rows[f"{who}{score}_mean"],
                    rows[f"{who}{score}_std"],
                    fmt="o",
                    ms=4,
                    color=colour,
                )
                for who, shift, colour in (("", -0.13, BLUE), ("paper_", 0.13, RED))
            ]
            ax.set_xlim(-0.5, len(MODELS) - 0.5)
        column[0].set_title(str(name), fontsize=10)
        # LR's CVaR on separable rows is arbitrary, and can be a thousand times that of the others.
        means = rows[["cvar_mean", "paper_cvar_mean"]]
        column[1].set(yscale="log", ylim=(min(means.min().min() / 2, 0.9), max(means.max().max() * 3, 11)))
        column[1].yaxis.set_major_formatter("{x:g}")
    figure.legend(
        handles, ["here (mean ± s.d.)", "paper"], loc="outside lower center", ncols=2, frameon=False
    )
    return figure


def _lines(summary: pd.DataFrame, differences: pd.DataFrame) -> list[str]:
    scores = [["data", "model", "CCR (%)", "paper", "CVaR", "paper"]] + [
        [row["dataset"], row["model"]]
        + [
            plus_minus(row[f"{who}{score}_mean"], row[f"{who}{score}_std"], digits)
            for score, digits in (("ccr", 1), ("cvar", 2))
            for who in ("", "paper_")
        ]
        for _, row in summary.iterrows()
    ]
    paired = [["data", "paired difference", "CCR ± s.e.", "CVaR ± s.e."]] + [
        [row["dataset"], f"{row['model']} - {row['minus']}"]
        + [plus_minus(row[f"{score}_difference"], row[f"{score}_se"], 2) for score in ("ccr", "cvar")]
        for _, row in differences.iterrows()
    ]
    lines = [*table(scores, left=2), "", *table(paired, left=2)]
    separable = summary[summary["no_optimum_share"] > 0]
    if len(separable):
        shares = ", ".join(
            f"{row['dataset']} {row['no_optimum_share']:.0%}" for _, row in separable.iterrows()
        )
        lines += ["", f"Trials in which LR has no optimum: {shares}.", *paragraph(NO_OPTIMUM_NOTE)]
    return lines


def run(
    runner: Runner,
    datasets: Sequence[RealData],
    scoring: str,
    mnist_cv_every: int,
    radius: float | None = None,
) -> Outcome:
    fits = {
        data.name: _trials(runner, Comparison(data, scoring, radius), mnist_cv_every) for data in datasets
    }
    summary = pd.concat(_summarise(*item) for item in fits.items())
    differences = pd.concat(_differences(*item) for item in fits.items())
    columns = ["dataset", "trial", "model", "radius", "kappa", "norm", "status", "ccr", "cvar", "log_loss"]
    tables = {"": summary, "_differences": differences, "_trials": pd.concat(fits.values())[columns]}
    return Outcome(tables, _draw(summary), _lines(summary, differences))
