"""What can be asked of an analysis."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...core.ball import Ball
from ...core.decision import Decision
from ...learning.evidence import check_confidence
from ...support.errors import InputError
from ...support.files import StrPath
from ...support.wording import option

# The paper's setting for Ionosphere, and the solvers that stand in for its own.
PAPER = {
    "radius": 0.003,
    "kappa": 1,
    "norm": 1,
    "scale": "none",
    "fit_intercept": False,
    "solver": "ipopt",
    "risk_solver": "highs",
}


@dataclass(frozen=True)
class Settings:
    """The keywords of ``analyse``. They mean what the solve command's flags of the same names mean.

    Attributes:
        read: Keywords of ``read_table``, for the training and the test file.
        target, positive, drop, numeric, categorical: As in ``label_table``.
        weights: A column of row weights. It is no feature.
        groups: A column whose equal values mark dependent rows, which resampling keeps together.
        radius: A number; "cv"; or "reliable", the smallest whose objective bounds the loss on new data.
        kappa: A number, "inf", "cv", or a dict with a number for each class.
        costs, frozen: What it costs to change some columns, where others cost 1; those that cannot change.
        exact_categories: Whether categories change level whole in the fit, and not only in its audit.
        increasing, decreasing: Columns with which the probability may only rise, or only fall.
        threshold, error_costs: The probability above which a row is positive; or the costs of a false
            positive and of a false negative, which set it. Neither changes the fit.
        adapt_to: Rows that the model will score, in any form that ``data`` takes. The fit leans less on the
            columns that have drifted in them. Their labels, if they have any, are not read.
        solver, risk_solver: None is IPOPT and HiGHS, or native where the problem is large.
        solver_options, tee, tol, time_limit: For the final fit. Resampling uses the native solver.
        paper: Take the paper's setting wherever no other is given, and time (2) and (3) as well.
        solution: Another solver's .sol file for the export of this same analysis, in place of the final fit.
        confidence: The probability at which to give bounds for new data, and intervals for the coefficients.
        out_of_fold: Without test rows, whether to validate by refits, or only on the training rows.
        with_path: Whether to fit the coefficient path as well, which the HTML report draws.
        with_model: Whether a Pyomo model will be built later. If none fits in memory, that is said at once.
    """

    read: Mapping[str, Any] = field(default_factory=dict)
    target: str | int | None = None
    positive: Any = None
    drop: Sequence[str | int] = ()
    numeric: Sequence[str | int] = ()
    categorical: Sequence[str | int] = ()
    weights: str | int | None = None
    groups: str | int | None = None
    scale: str = "standard"
    radius: float | str = "cv"
    kappa: Any = "cv"
    norm: float | str = 2
    costs: Mapping[str | int, float] | None = None
    frozen: Sequence[str | int] = ()
    exact_categories: bool = False
    increasing: Sequence[str | int] = ()
    decreasing: Sequence[str | int] = ()
    threshold: float | None = None
    error_costs: tuple[float, float] | None = None
    adapt_to: Any = field(default=None, repr=False, compare=False)
    fit_intercept: bool = True
    solver: Any = None
    risk_solver: Any = None
    solver_options: Mapping[str, Any] | None = None
    tee: bool = False
    tol: float = 1e-6
    time_limit: float | None = None
    paper: bool = False
    solution: StrPath | None = None
    confidence: float | None = None
    out_of_fold: bool = True
    folds: int = 5
    seed: int = 0
    n_jobs: int | None = None
    progress: bool = False
    with_path: bool = False
    with_model: bool = False
    decision: Decision = field(init=False)

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Settings:
        """The settings for these keywords, with the paper's as the defaults if they ask for that."""
        if options.get("solution") is not None and (options.get("solver") or options.get("solver_options")):
            raise InputError(
                f"{option('solution')} takes the place of the final fit, so leave out {option('solver')} "
                f"and {option('solver_options')}."
            )
        return cls(**{**(PAPER if options.get("paper") else {}), **options})

    def __post_init__(self) -> None:
        if isinstance(self.kappa, np.ndarray | list | tuple):
            raise InputError("kappa must be a number, 'cv', or a dict with a number for each class.")
        later = {
            "radius": self.radius in ("cv", "reliable"),
            "kappa": self.kappa == "cv" or isinstance(self.kappa, Mapping),
        }
        ball = Ball(1 if later["radius"] else self.radius, 1 if later["kappa"] else self.kappa, self.norm)
        vars(self).update(
            {name: getattr(ball, name) for name in ("radius", "kappa", "norm") if not later.get(name)},
            decision=Decision.chosen(self.threshold, self.error_costs),
        )
        if self.radius == 0 and self.kappa == "cv":
            vars(self)["kappa"] = math.inf  # with no budget, the price of a flip makes no difference
        if self.confidence is not None:
            check_confidence(self.confidence)
        elif self.radius == "reliable":
            raise InputError(f"A reliable radius needs a confidence, such as {option('confidence', 0.95)}.")

    @property
    def judging(self) -> dict[str, Any]:
        """The keywords of ``validate`` that say how to judge the scores."""
        level = {} if self.confidence is None else {"confidence": self.confidence}
        return {**self.decision.to_dict(), **level}

    @property
    def cross_validated(self) -> list[str]:
        """Which of the radius and kappa cross-validation chooses."""
        return [name for name in ("radius", "kappa") if getattr(self, name) == "cv"]
